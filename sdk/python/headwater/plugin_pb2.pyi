from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Pushdown(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PUSHDOWN_UNSPECIFIED: _ClassVar[Pushdown]
    PUSHDOWN_INEXACT: _ClassVar[Pushdown]
    PUSHDOWN_EXACT: _ClassVar[Pushdown]

class Repeatability(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REPEATABILITY_UNSPECIFIED: _ClassVar[Repeatability]
    REPEATABILITY_SAME_ORDER: _ClassVar[Repeatability]
    REPEATABILITY_UNREPEATABLE: _ClassVar[Repeatability]
PUSHDOWN_UNSPECIFIED: Pushdown
PUSHDOWN_INEXACT: Pushdown
PUSHDOWN_EXACT: Pushdown
REPEATABILITY_UNSPECIFIED: Repeatability
REPEATABILITY_SAME_ORDER: Repeatability
REPEATABILITY_UNREPEATABLE: Repeatability

class DescribeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("name", "version", "summary", "schemes", "source", "sink", "driver", "formats", "lane_version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    SCHEMES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SINK_FIELD_NUMBER: _ClassVar[int]
    DRIVER_FIELD_NUMBER: _ClassVar[int]
    FORMATS_FIELD_NUMBER: _ClassVar[int]
    LANE_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: str
    summary: str
    schemes: _containers.RepeatedScalarFieldContainer[str]
    source: Part
    sink: Part
    driver: Part
    formats: _containers.RepeatedCompositeFieldContainer[Format]
    lane_version: int
    def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., summary: _Optional[str] = ..., schemes: _Optional[_Iterable[str]] = ..., source: _Optional[_Union[Part, _Mapping]] = ..., sink: _Optional[_Union[Part, _Mapping]] = ..., driver: _Optional[_Union[Part, _Mapping]] = ..., formats: _Optional[_Iterable[_Union[Format, _Mapping]]] = ..., lane_version: _Optional[int] = ...) -> None: ...

class StatusRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StatusResponse(_message.Message):
    __slots__ = ("computes",)
    COMPUTES_FIELD_NUMBER: _ClassVar[int]
    computes: int
    def __init__(self, computes: _Optional[int] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("options", "locates", "releases")
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    LOCATES_FIELD_NUMBER: _ClassVar[int]
    RELEASES_FIELD_NUMBER: _ClassVar[int]
    options: _containers.RepeatedCompositeFieldContainer[Option]
    locates: bool
    releases: bool
    def __init__(self, options: _Optional[_Iterable[_Union[Option, _Mapping]]] = ..., locates: _Optional[bool] = ..., releases: _Optional[bool] = ...) -> None: ...

class Option(_message.Message):
    __slots__ = ("name", "type", "default_value", "help", "one_of", "required", "secret")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    ONE_OF_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    default_value: str
    help: str
    one_of: _containers.RepeatedScalarFieldContainer[str]
    required: bool
    secret: bool
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., default_value: _Optional[str] = ..., help: _Optional[str] = ..., one_of: _Optional[_Iterable[str]] = ..., required: _Optional[bool] = ..., secret: _Optional[bool] = ...) -> None: ...

class Format(_message.Message):
    __slots__ = ("name", "suffixes", "any_storage", "source", "sink")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUFFIXES_FIELD_NUMBER: _ClassVar[int]
    ANY_STORAGE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SINK_FIELD_NUMBER: _ClassVar[int]
    name: str
    suffixes: _containers.RepeatedScalarFieldContainer[str]
    any_storage: bool
    source: Part
    sink: Part
    def __init__(self, name: _Optional[str] = ..., suffixes: _Optional[_Iterable[str]] = ..., any_storage: _Optional[bool] = ..., source: _Optional[_Union[Part, _Mapping]] = ..., sink: _Optional[_Union[Part, _Mapping]] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ("url", "options", "format", "root", "storage_socket")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    URL_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    ROOT_FIELD_NUMBER: _ClassVar[int]
    STORAGE_SOCKET_FIELD_NUMBER: _ClassVar[int]
    url: str
    options: _containers.ScalarMap[str, str]
    format: str
    root: Root
    storage_socket: str
    def __init__(self, url: _Optional[str] = ..., options: _Optional[_Mapping[str, str]] = ..., format: _Optional[str] = ..., root: _Optional[_Union[Root, _Mapping]] = ..., storage_socket: _Optional[str] = ...) -> None: ...

class RetryAfter(_message.Message):
    __slots__ = ("milliseconds",)
    MILLISECONDS_FIELD_NUMBER: _ClassVar[int]
    milliseconds: int
    def __init__(self, milliseconds: _Optional[int] = ...) -> None: ...

class End(_message.Message):
    __slots__ = ("count",)
    COUNT_FIELD_NUMBER: _ClassVar[int]
    count: int
    def __init__(self, count: _Optional[int] = ...) -> None: ...

class SchemaRequest(_message.Message):
    __slots__ = ("target",)
    TARGET_FIELD_NUMBER: _ClassVar[int]
    target: Target
    def __init__(self, target: _Optional[_Union[Target, _Mapping]] = ...) -> None: ...

class SchemaResponse(_message.Message):
    __slots__ = ("schema",)
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    schema: bytes
    def __init__(self, schema: _Optional[bytes] = ...) -> None: ...

class Scan(_message.Message):
    __slots__ = ("target", "schema", "columns", "filters", "limit", "min_partitions", "parallelism")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    MIN_PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    PARALLELISM_FIELD_NUMBER: _ClassVar[int]
    target: Target
    schema: bytes
    columns: _containers.RepeatedScalarFieldContainer[str]
    filters: _containers.RepeatedCompositeFieldContainer[Filter]
    limit: int
    min_partitions: int
    parallelism: int
    def __init__(self, target: _Optional[_Union[Target, _Mapping]] = ..., schema: _Optional[bytes] = ..., columns: _Optional[_Iterable[str]] = ..., filters: _Optional[_Iterable[_Union[Filter, _Mapping]]] = ..., limit: _Optional[int] = ..., min_partitions: _Optional[int] = ..., parallelism: _Optional[int] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("op", "column", "values", "operands")
    OP_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    OPERANDS_FIELD_NUMBER: _ClassVar[int]
    op: str
    column: str
    values: bytes
    operands: _containers.RepeatedCompositeFieldContainer[Filter]
    def __init__(self, op: _Optional[str] = ..., column: _Optional[str] = ..., values: _Optional[bytes] = ..., operands: _Optional[_Iterable[_Union[Filter, _Mapping]]] = ...) -> None: ...

class Partition(_message.Message):
    __slots__ = ("spec", "rows", "bytes", "path", "start", "length")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    spec: bytes
    rows: int
    bytes: int
    path: str
    start: int
    length: int
    def __init__(self, spec: _Optional[bytes] = ..., rows: _Optional[int] = ..., bytes: _Optional[int] = ..., path: _Optional[str] = ..., start: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class GetPartitionsRequest(_message.Message):
    __slots__ = ("scan",)
    SCAN_FIELD_NUMBER: _ClassVar[int]
    scan: Scan
    def __init__(self, scan: _Optional[_Union[Scan, _Mapping]] = ...) -> None: ...

class GetPartitionsResponse(_message.Message):
    __slots__ = ("partitions", "filters", "repeats", "state", "max_concurrency")
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    REPEATS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    MAX_CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    partitions: _containers.RepeatedCompositeFieldContainer[Partition]
    filters: _containers.RepeatedScalarFieldContainer[Pushdown]
    repeats: Repeatability
    state: bytes
    max_concurrency: int
    def __init__(self, partitions: _Optional[_Iterable[_Union[Partition, _Mapping]]] = ..., filters: _Optional[_Iterable[_Union[Pushdown, str]]] = ..., repeats: _Optional[_Union[Repeatability, str]] = ..., state: _Optional[bytes] = ..., max_concurrency: _Optional[int] = ...) -> None: ...

class Location(_message.Message):
    __slots__ = ("host", "rack")
    HOST_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    host: str
    rack: str
    def __init__(self, host: _Optional[str] = ..., rack: _Optional[str] = ...) -> None: ...

class Locations(_message.Message):
    __slots__ = ("locations",)
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    locations: _containers.RepeatedCompositeFieldContainer[Location]
    def __init__(self, locations: _Optional[_Iterable[_Union[Location, _Mapping]]] = ...) -> None: ...

class GetPreferredLocationsRequest(_message.Message):
    __slots__ = ("target", "partitions")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    target: Target
    partitions: _containers.RepeatedCompositeFieldContainer[Partition]
    def __init__(self, target: _Optional[_Union[Target, _Mapping]] = ..., partitions: _Optional[_Iterable[_Union[Partition, _Mapping]]] = ...) -> None: ...

class GetPreferredLocationsResponse(_message.Message):
    __slots__ = ("partitions",)
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    partitions: _containers.RepeatedCompositeFieldContainer[Locations]
    def __init__(self, partitions: _Optional[_Iterable[_Union[Locations, _Mapping]]] = ...) -> None: ...

class ComputeRequest(_message.Message):
    __slots__ = ("scan", "state", "partition", "memory", "lane", "hints")
    SCAN_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    LANE_FIELD_NUMBER: _ClassVar[int]
    HINTS_FIELD_NUMBER: _ClassVar[int]
    scan: Scan
    state: bytes
    partition: Partition
    memory: int
    lane: int
    hints: _containers.RepeatedCompositeFieldContainer[Filter]
    def __init__(self, scan: _Optional[_Union[Scan, _Mapping]] = ..., state: _Optional[bytes] = ..., partition: _Optional[_Union[Partition, _Mapping]] = ..., memory: _Optional[int] = ..., lane: _Optional[int] = ..., hints: _Optional[_Iterable[_Union[Filter, _Mapping]]] = ...) -> None: ...

class ComputeResponse(_message.Message):
    __slots__ = ("ipc", "counters", "end")
    class CountersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    IPC_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    ipc: bytes
    counters: _containers.ScalarMap[str, int]
    end: End
    def __init__(self, ipc: _Optional[bytes] = ..., counters: _Optional[_Mapping[str, int]] = ..., end: _Optional[_Union[End, _Mapping]] = ...) -> None: ...

class ReleaseRequest(_message.Message):
    __slots__ = ("target", "state")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    target: Target
    state: bytes
    def __init__(self, target: _Optional[_Union[Target, _Mapping]] = ..., state: _Optional[bytes] = ...) -> None: ...

class ReleaseResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Output(_message.Message):
    __slots__ = ("target", "schema", "mode", "partition_by", "partitions", "run_id", "run_host", "run_pid", "state")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    PARTITION_BY_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_HOST_FIELD_NUMBER: _ClassVar[int]
    RUN_PID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    target: Target
    schema: bytes
    mode: str
    partition_by: _containers.RepeatedScalarFieldContainer[str]
    partitions: int
    run_id: str
    run_host: str
    run_pid: int
    state: bytes
    def __init__(self, target: _Optional[_Union[Target, _Mapping]] = ..., schema: _Optional[bytes] = ..., mode: _Optional[str] = ..., partition_by: _Optional[_Iterable[str]] = ..., partitions: _Optional[int] = ..., run_id: _Optional[str] = ..., run_host: _Optional[str] = ..., run_pid: _Optional[int] = ..., state: _Optional[bytes] = ...) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ("output",)
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    output: Output
    def __init__(self, output: _Optional[_Union[Output, _Mapping]] = ...) -> None: ...

class CheckResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BeginRequest(_message.Message):
    __slots__ = ("output",)
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    output: Output
    def __init__(self, output: _Optional[_Union[Output, _Mapping]] = ...) -> None: ...

class BeginResponse(_message.Message):
    __slots__ = ("state",)
    STATE_FIELD_NUMBER: _ClassVar[int]
    state: bytes
    def __init__(self, state: _Optional[bytes] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("output", "partition", "number", "memory", "lane")
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    LANE_FIELD_NUMBER: _ClassVar[int]
    output: Output
    partition: int
    number: int
    memory: int
    lane: int
    def __init__(self, output: _Optional[_Union[Output, _Mapping]] = ..., partition: _Optional[int] = ..., number: _Optional[int] = ..., memory: _Optional[int] = ..., lane: _Optional[int] = ...) -> None: ...

class WriteRequest(_message.Message):
    __slots__ = ("attempt", "ipc", "end")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    IPC_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    attempt: Attempt
    ipc: bytes
    end: End
    def __init__(self, attempt: _Optional[_Union[Attempt, _Mapping]] = ..., ipc: _Optional[bytes] = ..., end: _Optional[_Union[End, _Mapping]] = ...) -> None: ...

class WriteResponse(_message.Message):
    __slots__ = ("receipt",)
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    receipt: bytes
    def __init__(self, receipt: _Optional[bytes] = ...) -> None: ...

class CommitRequest(_message.Message):
    __slots__ = ("output", "receipts")
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    output: Output
    receipts: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, output: _Optional[_Union[Output, _Mapping]] = ..., receipts: _Optional[_Iterable[bytes]] = ...) -> None: ...

class CommitResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AbortRequest(_message.Message):
    __slots__ = ("output",)
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    output: Output
    def __init__(self, output: _Optional[_Union[Output, _Mapping]] = ...) -> None: ...

class AbortResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Root(_message.Message):
    __slots__ = ("scheme", "authority", "work_dir", "options")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SCHEME_FIELD_NUMBER: _ClassVar[int]
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    WORK_DIR_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    scheme: str
    authority: str
    work_dir: str
    options: _containers.ScalarMap[str, str]
    def __init__(self, scheme: _Optional[str] = ..., authority: _Optional[str] = ..., work_dir: _Optional[str] = ..., options: _Optional[_Mapping[str, str]] = ...) -> None: ...

class FileInfo(_message.Message):
    __slots__ = ("path", "is_dir", "size", "block_size", "version", "local_path")
    PATH_FIELD_NUMBER: _ClassVar[int]
    IS_DIR_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    LOCAL_PATH_FIELD_NUMBER: _ClassVar[int]
    path: str
    is_dir: bool
    size: int
    block_size: int
    version: str
    local_path: str
    def __init__(self, path: _Optional[str] = ..., is_dir: _Optional[bool] = ..., size: _Optional[int] = ..., block_size: _Optional[int] = ..., version: _Optional[str] = ..., local_path: _Optional[str] = ...) -> None: ...

class StatRequest(_message.Message):
    __slots__ = ("root", "path")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    root: Root
    path: str
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., path: _Optional[str] = ...) -> None: ...

class StatResponse(_message.Message):
    __slots__ = ("file",)
    FILE_FIELD_NUMBER: _ClassVar[int]
    file: FileInfo
    def __init__(self, file: _Optional[_Union[FileInfo, _Mapping]] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("root", "folder")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    root: Root
    folder: str
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., folder: _Optional[str] = ...) -> None: ...

class ListResponse(_message.Message):
    __slots__ = ("files",)
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[FileInfo]
    def __init__(self, files: _Optional[_Iterable[_Union[FileInfo, _Mapping]]] = ...) -> None: ...

class Block(_message.Message):
    __slots__ = ("offset", "length", "locations")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    offset: int
    length: int
    locations: _containers.RepeatedCompositeFieldContainer[Location]
    def __init__(self, offset: _Optional[int] = ..., length: _Optional[int] = ..., locations: _Optional[_Iterable[_Union[Location, _Mapping]]] = ...) -> None: ...

class BlockLocationsRequest(_message.Message):
    __slots__ = ("root", "file")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    root: Root
    file: FileInfo
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., file: _Optional[_Union[FileInfo, _Mapping]] = ...) -> None: ...

class BlockLocationsResponse(_message.Message):
    __slots__ = ("blocks",)
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    blocks: _containers.RepeatedCompositeFieldContainer[Block]
    def __init__(self, blocks: _Optional[_Iterable[_Union[Block, _Mapping]]] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ("root", "file", "offset", "length")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    root: Root
    file: FileInfo
    offset: int
    length: int
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., file: _Optional[_Union[FileInfo, _Mapping]] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class ReadResponse(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class CreateRequest(_message.Message):
    __slots__ = ("root", "path", "exclusive", "data", "end")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIVE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    root: Root
    path: str
    exclusive: bool
    data: bytes
    end: End
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., path: _Optional[str] = ..., exclusive: _Optional[bool] = ..., data: _Optional[bytes] = ..., end: _Optional[_Union[End, _Mapping]] = ...) -> None: ...

class CreateResponse(_message.Message):
    __slots__ = ("local_path",)
    LOCAL_PATH_FIELD_NUMBER: _ClassVar[int]
    local_path: str
    def __init__(self, local_path: _Optional[str] = ...) -> None: ...

class RenameRequest(_message.Message):
    __slots__ = ("root", "from_path", "to_path")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    FROM_PATH_FIELD_NUMBER: _ClassVar[int]
    TO_PATH_FIELD_NUMBER: _ClassVar[int]
    root: Root
    from_path: str
    to_path: str
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., from_path: _Optional[str] = ..., to_path: _Optional[str] = ...) -> None: ...

class RenameResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ExchangeRequest(_message.Message):
    __slots__ = ("root", "a", "b")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    root: Root
    a: str
    b: str
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., a: _Optional[str] = ..., b: _Optional[str] = ...) -> None: ...

class ExchangeResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DeleteRequest(_message.Message):
    __slots__ = ("root", "path", "recursive")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    RECURSIVE_FIELD_NUMBER: _ClassVar[int]
    root: Root
    path: str
    recursive: bool
    def __init__(self, root: _Optional[_Union[Root, _Mapping]] = ..., path: _Optional[str] = ..., recursive: _Optional[bool] = ...) -> None: ...

class DeleteResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
