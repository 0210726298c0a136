"""What a benchmark case declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from polars import LazyFrame
    from pyspark.sql import SparkSession

ROOT = Path(__file__).parents[2]
SIZES = {"tiny": 1_000, "usual": 6_000_000, "large": 60_000_000}

Format = Literal["parquet", "csv", "jsonl", "text", "arrow", "table"]
Rows = Sequence[Sequence[object]]


@dataclass(frozen=True)
class Data:
    """One set of tables. Each is made when a case first needs it, and kept."""

    folder: Path
    size: str
    seed: int

    @property
    def rows(self) -> int:
        return SIZES[self.size]


@dataclass(frozen=True)
class Table:
    name: str
    make: Callable[[Data], Path]
    """Returns the file or folder, which it makes unless it is there."""
    format: Format = "parquet"
    schema: str = ""
    """The columns of CSV or JSON Lines, for Spark, which would read the file twice to infer them."""
    needs_spark: bool = False


@dataclass(frozen=True)
class Input:
    url: str
    format: Format
    schema: str
    is_folder: bool

    @property
    def glob(self) -> str:
        return f"{self.url}/*.{self.format}" if self.is_folder else self.url


@dataclass(frozen=True)
class Site:
    """Where one engine runs one case."""

    inputs: Mapping[str, Input]
    out: Path
    """A folder that is empty at the start of each run."""
    variables: Mapping[str, str]
    spark_master: str = ""

    def expand(self, text: str) -> str:
        """Fills in $out, the variables, and the URL of each table."""
        urls = {name: table.url for name, table in self.inputs.items()}
        return Template(text).substitute(urls, out=self.out, **self.variables)


@dataclass(frozen=True)
class Command:
    """A Go program of this repository, and its arguments."""

    package: str
    arguments: str
    times_itself: bool = False
    """It ends its stderr with the seconds that the measured part took."""


@dataclass(frozen=True)
class Target:
    """A line of the summary."""

    title: str
    goal: float
    floor: float
    unit: str = "x"
    lower_is_better: bool = False


@dataclass(frozen=True)
class Versus:
    """Counts toward a target: this case's time over that of another case."""

    case: str
    target: Target


@dataclass(frozen=True)
class Case:
    name: str
    tables: Sequence[Table]
    headwater: str | Command
    """A command, or the steps of a pipeline that starts from the first table. Every table is a dataset."""
    sql: str = ""
    """For DuckDB and Spark. Every table is a view, and the last statement gives the answer."""
    polars: Callable[[Scans], LazyFrame] | None = None
    spark: str | Callable[[SparkSession, Site], Rows] | Literal[False] = ""
    """Spark's own SQL or code, where `sql` does not suit it."""

    output: Format | None = None
    """The format of a large answer. A small one is collected, or printed as CSV."""
    sorted_by: str = ""
    """The columns whose order in a large answer is checked."""
    cached: str = ""
    """A query whose rows DuckDB and Spark hold as the table `cached` before the clock starts."""
    memory_mib: int = 0
    one_core: bool = False
    size: str = ""
    """Overrides the size of the run."""
    scales: bool = False
    """Whether the case is in a whole run at the large size."""
    raced: bool = True
    """If not, no peer is timed, and DuckDB only gives the right answer."""
    versus: Versus | None = None
    against_spark: Target | None = None
    """The target that Spark's time counts toward, in place of the means over the query cases."""
    rate: Target | None = None
    """The target that Headwater's millions of rows a second count toward."""
    service: Callable[[Site], AbstractContextManager[Site]] = field(default=nullcontext)
    """Runs what the case needs, such as a cluster, and gives the site with its URLs, variables or master."""

    @property
    def allowance(self) -> int:
        """The bytes that all processes together may use under the budget, or 0 without one."""
        return self.memory_mib and int(1.25 * self.memory_mib * 2**20 + 150e6)


@dataclass(frozen=True)
class Scans:
    """Gives a Polars query its tables: `t.sales` is a new scan."""

    site: Site

    def __getattr__(self, name: str) -> LazyFrame:
        import polars as pl

        table = self.site.inputs[name]
        match table.format:
            case "csv":
                return pl.scan_csv(table.glob, try_parse_dates=True)
            case "jsonl":
                return pl.scan_ndjson(table.glob)
            case "text":
                return pl.scan_lines(table.glob)
        return pl.scan_parquet(table.glob)
