"""From Python's values to an Arrow array, without the rounding that pyarrow allows."""

from collections.abc import Iterable, Mapping
from datetime import datetime, time, timedelta
from typing import Any

import pyarrow as pa

_MICROSECONDS = {"s": 1_000_000, "ms": 1_000}


def to_array(values: list[Any], kind: pa.DataType) -> pa.Array:
    """Raises an error if the type would drop a fraction, or a part of a time."""
    if pa.types.is_signed_integer(kind):
        return pa.array(values).cast(kind)  # the cast checks, and is faster than _check
    array = pa.array(values, kind)
    _check(values, kind)
    return array


def _check(given: Iterable[Any], kind: pa.DataType) -> None:
    values = (value for value in given if value is not None)
    rounded: Iterable[Any] = ()
    if pa.types.is_integer(kind):
        rounded = (v for v in values if v != int(v))
    elif pa.types.is_date(kind):
        rounded = (v for v in values if isinstance(v, datetime) and v.time() != time())
    elif step := _MICROSECONDS.get(getattr(kind, "unit", "")):
        rounded = (v for v in values if _microseconds(v) % step)
    elif pa.types.is_map(kind):
        pairs = (p for v in values for p in (v.items() if isinstance(v, Mapping) else v))
        _check(pairs, kind.field(0).type)
    elif pa.types.is_struct(kind):
        rows = list(values)
        for i, field in enumerate(kind):
            _check((_member(row, i, field.name) for row in rows), field.type)
    elif pa.types.is_dictionary(kind):
        _check(values, kind.value_type)
    elif pa.types.is_nested(kind):
        _check((element for v in values for element in v), kind.value_type)
    for value in rounded:
        raise TypeError(f"{value} would be rounded")


def _microseconds(value: Any) -> int:
    return int(getattr(value, "microseconds" if isinstance(value, timedelta) else "microsecond", 0))


def _member(row: Any, position: int, name: str) -> Any:
    """A struct is a tuple, a dict, or a list of names and values."""
    return row[position] if isinstance(row, tuple) else dict(row).get(name)
