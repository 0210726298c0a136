"""What the author of a source implements, and is given."""

from __future__ import annotations

import enum
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, TypeVar

import pyarrow as pa

P = TypeVar("P")

Row = tuple[Any, ...] | Mapping[str, Any]
"""A value for each column of the schema, in order; or for each of the scan's columns, by name."""


class PermanentError(Exception):
    """Trying again cannot help, so the engine gives up at once."""


class RetryAfterError(Exception):
    """The call is made again after a delay, at no cost in attempts."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Pushdown(enum.IntEnum):
    """How far a source applies a filter: not at all, to some rows that fail, or to all."""

    UNAPPLIED = 0
    INEXACT = 1
    EXACT = 2


class Repeats(enum.IntEnum):
    """What reading a partition a second time gives."""

    ANY_ORDER = 0
    SAME_ORDER = 1
    UNREPEATABLE = 2


@dataclass(frozen=True)
class Filter:
    """A condition on a row. A null passes none but IS NULL, and strings compare byte by byte."""

    op: str
    """=, <>, <, <=, >, >=, IN, NOT IN, STARTS WITH, CONTAINS, IS NULL, IS NOT NULL, AND or OR."""
    column: str
    values: Sequence[Any]
    operands: Sequence[Filter]
    """The parts of AND and OR."""


@dataclass(frozen=True)
class Scan:
    """One read of a URL. A source is free to ignore all but that."""

    url: str
    schema: pa.Schema
    columns: Sequence[str]
    """The columns that the engine needs, which may be none."""
    filters: Sequence[Filter]
    """The filters that the source took on."""
    limit: int
    """If positive, this many rows are enough."""
    partitions: int
    """How many partitions suit the user and the machine."""

    def split(self, start: int, stop: int) -> list[range]:
        """Cuts range(start, stop) into as many ranges as suit the scan, none empty."""
        if start >= stop:
            return []
        count = min(self.partitions, stop - start)
        cuts = (start + (stop - start) * i // count for i in range(count + 1))
        return [range(a, b) for a, b in pairwise(cuts)]


class Source(ABC, Generic[P]):
    """A table in partitions of type P, which are pickled.

    A source is a dataclass, whose fields are its options. Each call is made on a new
    instance, on any thread and perhaps in a new process, so a partition must say all that
    read needs. The first line of the docstring is the plugin's summary.
    """

    repeats = Repeats.ANY_ORDER
    max_concurrency = 0
    """If positive, at most this many partitions are read at once."""

    @abstractmethod
    def schema(self, url: str) -> pa.Schema:
        """Returns the columns, reading as little as it can."""

    @abstractmethod
    def partitions(self, scan: Scan) -> Iterable[P]:
        """Cuts a scan into partitions that hold each row once."""

    @abstractmethod
    def read(self, scan: Scan, partition: P) -> Iterable[Row | pa.RecordBatch | pa.Table]:
        """Yields the rows of one partition, singly or in batches of any size."""

    def pushdown(self, condition: Filter) -> Pushdown:
        """Says how far the source applies a filter."""
        return Pushdown.UNAPPLIED

    def hosts(self, url: str, partition: P) -> Sequence[str]:
        """Returns the hosts on which a partition is cheap to read, best first."""
        return ()
