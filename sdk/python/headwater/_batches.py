"""From what a source yields to Arrow batches."""

import threading
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from copy import deepcopy
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from ._source import PermanentError, Scan
from ._values import to_array

_MAX_DELAY = 0.05  # about the longest that a row waits for others, in seconds
_BATCH_ROWS = 4096


def _runs(items: Iterable[Any], active: Callable[[], bool]) -> Generator[list[Any], None, None]:
    """Yields items in lists. Another thread draws them, so that a slow one holds up no other."""
    changed = threading.Condition()
    pending: list[Any] = []
    failure: BaseException | None = None
    full = ended = False

    def ready() -> bool:
        return ended or full

    def taken() -> bool:
        return ended or not full

    def draw() -> None:
        nonlocal failure, full, ended
        try:
            for item in items:
                with changed:
                    pending.append(item)
                    if len(pending) >= _BATCH_ROWS or not isinstance(item, tuple):
                        full = True
                        changed.notify()
                        changed.wait_for(taken)
                    if ended:
                        break
        except BaseException as error:  # noqa: BLE001 - raised again below
            failure = error
        with changed:
            ended = True
            changed.notify()

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        last = False
        while not last and active():
            with changed:
                changed.wait_for(ready, _MAX_DELAY)
                run, last, full = pending.copy(), ended, False
                pending.clear()
                changed.notify()
            if last and failure:
                raise failure
            yield run
    finally:
        with changed:
            ended = True
            changed.notify()
        drawer.join()


def batches(
    scan: Scan, items: Iterable[Any], active: Callable[[], bool]
) -> Generator[pa.RecordBatch, None, None]:
    """Yields batches of the scan's columns, for as long as the call is active."""
    fields = [scan.schema.field(name) for name in scan.columns]
    width, wanted = len(scan.schema), set(scan.columns)
    names = [name if name in wanted else None for name in scan.schema.names]

    def owned(item: Any) -> Any:
        """Returns a row as a tuple that the source cannot change."""
        if isinstance(item, pa.RecordBatch | pa.Table):
            return item
        if isinstance(item, Mapping):
            try:
                item = tuple(name and item[name] for name in names)
            except KeyError as missing:
                raise PermanentError(f"a row lacks the column {missing}") from None
        if not isinstance(item, tuple) or len(item) != width:
            raise PermanentError(f"a row must be a dict, or a tuple of {width} values")
        return deepcopy(item) if nested else item

    nested = any(pa.types.is_nested(field.type) for field in fields)
    with closing(_runs(map(owned, items), active)) as runs:
        for run in runs:
            for are_rows, group in groupby(run, lambda item: isinstance(item, tuple)):
                if are_rows:
                    yield _from_rows(list(group), scan.schema, fields)
                    continue
                for batch in group:
                    yield from _conform(batch, fields)


def _batch(columns: list[pa.Array], fields: list[pa.Field], rows: int) -> pa.RecordBatch:
    if not columns:  # it still has a number of rows
        return pa.record_batch({"rows": pa.nulls(rows)}).select([])
    return pa.record_batch(columns, schema=pa.schema(fields))


def _from_rows(rows: list[Any], schema: pa.Schema, fields: list[pa.Field]) -> pa.RecordBatch:
    columns = []
    for field in fields:
        values = list(map(itemgetter(schema.get_field_index(field.name)), rows))
        try:
            columns.append(to_array(values, field.type))
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise PermanentError(f"column {field.name} is {field.type}: {error}") from None
    return _batch(columns, fields, len(rows))


def _conform(given: pa.RecordBatch | pa.Table, fields: list[pa.Field]) -> Iterable[pa.RecordBatch]:
    """Picks columns by name, and casts them where that loses nothing."""
    for batch in given.to_batches() if isinstance(given, pa.Table) else [given]:
        columns = []
        for field in fields:
            if field.name not in batch.schema.names:
                raise PermanentError(f"a batch lacks the column {field.name}")
            try:
                columns.append(batch.column(field.name).cast(field.type))
            except pa.ArrowException as error:
                raise PermanentError(f"column {field.name} is {field.type}: {error}") from None
        yield _batch(columns, fields, batch.num_rows)
