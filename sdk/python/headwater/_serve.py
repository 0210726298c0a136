"""The plugin protocol, for one source."""

import dataclasses
import inspect
import io
import os
import pickle
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any, NoReturn

import grpc
import pyarrow as pa
from google.protobuf.any_pb2 import Any as Detail
from google.protobuf.wrappers_pb2 import BytesValue, Int32Value

from . import _options
from . import plugin_pb2 as pb
from ._batches import batches
from ._source import Filter, PermanentError, Pushdown, RetryAfterError, Scan, Source

_PROTOCOL_VERSION = 1
_LIFELINE = 3
_CHUNK = 1 << 20
_FILTER_OPS = {
    *("=", "<>", "<", "<=", ">", ">=", "IN", "NOT IN"),
    *("STARTS WITH", "CONTAINS", "IS NULL", "IS NOT NULL", "AND", "OR"),
}
_PERMANENT = {
    PermanentError: grpc.StatusCode.INVALID_ARGUMENT,
    FileNotFoundError: grpc.StatusCode.NOT_FOUND,
    PermissionError: grpc.StatusCode.PERMISSION_DENIED,
}


def _retry_status(error: RetryAfterError) -> bytes:
    """Returns a google.rpc.Status, whose three fields are not worth another package."""
    detail = Detail()
    detail.Pack(pb.RetryAfter(milliseconds=round(error.seconds * 1000)))

    def field(number: int, value: bytes) -> bytes:
        return bytes([number << 3 | 2]) + BytesValue(value=value).SerializeToString()[1:]

    code = Int32Value(value=grpc.StatusCode.UNKNOWN.value[0]).SerializeToString()
    return code + field(2, (str(error) or "busy").encode()) + field(3, detail.SerializeToString())


@contextmanager
def _reported(context: grpc.ServicerContext) -> Iterator[None]:
    """Turns an exception into the status of the call."""
    try:
        yield
    except RetryAfterError as error:
        context.set_trailing_metadata((("grpc-status-details-bin", _retry_status(error)),))
        context.abort(grpc.StatusCode.UNKNOWN, str(error))
    except Exception as error:  # noqa: BLE001 - the engine shows it
        for kind, code in _PERMANENT.items():
            if isinstance(error, kind):
                context.abort(code, str(error))
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{type(error).__name__}: {error} (at {place.filename}:{place.lineno})"
        context.abort(grpc.StatusCode.UNKNOWN, message)


def _known(message: pb.Filter) -> bool:
    """A source is not offered a test from a later version of the protocol."""
    return message.op in _FILTER_OPS and all(map(_known, message.operands))


def _filter(message: pb.Filter) -> Filter:
    values = pa.ipc.open_stream(message.values).read_all()[0].to_pylist() if message.values else []
    return Filter(message.op, message.column, values, [_filter(f) for f in message.operands])


def _scan(message: pb.Scan) -> Scan:
    schema = pa.ipc.read_schema(pa.py_buffer(message.schema))
    return Scan(
        url=message.target.url,
        schema=schema,
        # The engine fills in input_file_name().
        columns=[name for name in message.columns if name in schema.names],
        filters=[_filter(f) for f in message.filters if _known(f)],
        limit=message.limit,
        partitions=message.min_partitions or max(message.parallelism, 1),
    )


class _Services:
    def __init__(self, source: type[Source[Any]], description: pb.DescribeResponse) -> None:
        self.source = source
        self.options = _options.describe(source)
        self.description = description
        description.source.options.extend(self.options.values())
        self.computes: set[grpc.ServicerContext] = set()

    def open(self, target: pb.Target) -> Source[Any]:
        return self.source(**_options.parse(self.options, target.options))

    def schema(self, request: pb.SchemaRequest) -> pb.SchemaResponse:
        schema = self.open(request.target).schema(request.target.url)
        return pb.SchemaResponse(schema=schema.serialize().to_pybytes())

    def plan(self, request: pb.GetPartitionsRequest) -> pb.GetPartitionsResponse:
        source, scan = self.open(request.scan.target), _scan(request.scan)
        answers = [source.pushdown(f) for f in scan.filters]
        taken = [f for f, answer in zip(scan.filters, answers, strict=True) if answer]
        partitions = source.partitions(dataclasses.replace(scan, filters=taken))
        for i, offered in enumerate(request.scan.filters):
            if not _known(offered):
                answers.insert(i, Pushdown.UNAPPLIED)
        return pb.GetPartitionsResponse(
            partitions=[pb.Partition(spec=pickle.dumps(p)) for p in partitions],
            filters=[pb.Pushdown.Name(answer) for answer in answers],
            repeats=pb.Repeatability.Name(source.repeats),
            max_concurrency=source.max_concurrency,
        )

    def locate(self, request: pb.GetPreferredLocationsRequest) -> pb.GetPreferredLocationsResponse:
        source, response = self.open(request.target), pb.GetPreferredLocationsResponse()
        for partition in request.partitions:
            hosts = source.hosts(request.target.url, pickle.loads(partition.spec))
            response.partitions.add(locations=[pb.Location(host=host) for host in hosts])
        return response

    def compute(
        self, request: pb.ComputeRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.ComputeResponse]:
        self.computes.add(context)
        try:
            with _reported(context):
                yield from self.stream(request, context.is_active)
        finally:
            self.computes.discard(context)

    def stream(
        self, request: pb.ComputeRequest, active: Callable[[], bool]
    ) -> Iterator[pb.ComputeResponse]:
        scan = _scan(request.scan)
        items = self.open(request.scan.target).read(scan, pickle.loads(request.partition.spec))
        sink, rows = io.BytesIO(), 0
        writer = pa.ipc.new_stream(sink, pa.schema(map(scan.schema.field, scan.columns)))
        with closing(batches(scan, items, active)) as stream:
            for batch in stream:
                writer.write_batch(batch)
                rows += batch.num_rows
                sink.seek(0)
                while chunk := sink.read(_CHUNK):
                    yield pb.ComputeResponse(ipc=chunk)
                sink.seek(0)
                sink.truncate()
                if 0 < scan.limit <= rows:
                    break
        yield pb.ComputeResponse(end=pb.End(count=rows))

    def start(self, socket: str) -> grpc.Server:
        def unary(handle: Callable[[Any], Any], request_type: Any) -> Any:
            def call(request: Any, context: grpc.ServicerContext) -> Any:
                with _reported(context):
                    return handle(request).SerializeToString()

            return grpc.unary_unary_rpc_method_handler(call, request_type.FromString)

        services = {
            "PluginService": {
                "Describe": unary(lambda _: self.description, pb.DescribeRequest),
                "Status": unary(
                    lambda _: pb.StatusResponse(computes=len(self.computes)), pb.StatusRequest
                ),
            },
            "SourceService": {
                "Schema": unary(self.schema, pb.SchemaRequest),
                "GetPartitions": unary(self.plan, pb.GetPartitionsRequest),
                "GetPreferredLocations": unary(self.locate, pb.GetPreferredLocationsRequest),
                "Compute": grpc.unary_stream_rpc_method_handler(
                    self.compute, pb.ComputeRequest.FromString, pb.ComputeResponse.SerializeToString
                ),
            },
        }
        # gRPC answers the heartbeat, an unknown call, without a thread of the pool.
        server = grpc.server(
            ThreadPoolExecutor(max_workers=1024),
            handlers=[
                grpc.method_handlers_generic_handler(f"{pb.DESCRIPTOR.package}.{name}", methods)
                for name, methods in services.items()
            ],
            options=[("grpc.max_receive_message_length", -1)],
        )
        server.add_insecure_port(f"unix:{socket}")
        server.start()
        return server


def serve(
    source: type[Source[Any]], *, name: str, version: str, schemes: Sequence[str] = ()
) -> NoReturn:
    """Runs a source, for URLs with the given schemes or else its name, until the engine is done.

    What it prints goes to the engine's log. With the argument --debug it waits for an engine
    to attach, so that it can run under a debugger.
    """
    started = os.environ.pop("HEADWATER_PLUGIN", None) == "headwater"
    if not started and "--debug" not in sys.argv[1:]:
        sys.exit(
            f"{name}: this is a Headwater plugin, which runner starts when a pipeline needs it.\n"
            "To install it, link to it from a folder of HEADWATER_PLUGIN_PATH.\n"
            "To debug it, run it with --debug."
        )
    description = pb.DescribeResponse(
        name=name,
        version=version,
        summary=inspect.cleandoc(source.__doc__ or "").partition("\n")[0],
        schemes=schemes or [name],
        source=pb.Part(locates=source.hosts is not Source.hosts),
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    folder = os.environ["PLUGIN_UNIX_SOCKET_DIR"] if started else tempfile.mkdtemp()
    socket = os.path.join(folder, "plugin")
    _server = _Services(source, description).start(socket)  # it stops if it is collected
    with suppress(KeyboardInterrupt):
        if started:
            print(f"1|{_PROTOCOL_VERSION}|unix|{socket}|grpc", flush=True)
            while os.read(_LIFELINE, 1):
                pass
        else:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            print(f"To use this process, run runner with\n\n\tHEADWATER_ATTACH={name}={socket}")
            signal.pause()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # without waiting for computes that no one wants
