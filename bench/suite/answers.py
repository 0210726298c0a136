"""Compares the answers of two engines."""

import csv
import math
from decimal import Decimal, InvalidOperation
from pathlib import Path

import duckdb
import pyarrow as pa

from .case import Case, Format

Cell = Decimal | float | str


def difference(case: Case, expected: Path, got: Path, rounds_decimals: bool) -> str:
    """Says how two answers differ, or returns "" if they agree."""
    if case.output:
        return _large_difference(case.output, case.sorted_by, expected, got)
    ordered = "ORDER BY" in case.sql
    wanted, rows = _small(expected, ordered), _small(got, ordered)
    if len(wanted) != len(rows):
        return f"{len(rows)} rows, not {len(wanted)}"
    for a, b in zip(wanted, rows, strict=True):
        if len(a) != len(b) or not all(_same(x, y, rounds_decimals) for x, y in zip(a, b, strict=True)):
            return f"({', '.join(map(str, b))}), not ({', '.join(map(str, a))})"
    return ""


def _small(path: Path, ordered: bool) -> list[list[Cell]]:
    with path.open(newline="") as file:
        rows = [[_cell(text) for text in row or [""]] for row in csv.reader(file)][1:]
    return rows if ordered else sorted(rows, key=lambda row: [(isinstance(cell, str), cell) for cell in row])


def _cell(text: str) -> Cell:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return text if not number.is_finite() else float(number) if "e" in text.lower() else number


def _same(a: Cell, b: Cell, rounds_decimals: bool) -> bool:
    if isinstance(a, str) or isinstance(b, str):
        return a == b
    if rounds_decimals and a % 1:
        return math.isclose(a, b, rel_tol=1e-5, abs_tol=0.01)
    if isinstance(a, float) or isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-6)  # Spark's SQL averages decimals to six places
    return a == b


def _large_difference(output: Format, sorted_by: str, expected: Path, got: Path) -> str:
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        wanted, rows = _large(db, output, expected), _large(db, output, got)
        if sorted(wanted.columns) != sorted(rows.columns):
            return f"columns {rows.columns}, not {wanted.columns}"
        cells = ", ".join(f'"{name}"::{kind}' for name, kind in zip(wanted.columns, wanted.types, strict=True))
        place = f"hash(row_number() OVER (), {sorted_by})" if sorted_by else "0"
        a, b = (
            table.select(f"hash({cells}) AS h, {place} AS p").aggregate("count(*), sum(h), sum(p)").fetchall()[0]
            for table in (wanted, rows)
        )
    if a[0] != b[0]:
        return f"{b[0]} rows, not {a[0]}"
    return "other values" if a[1] != b[1] else "another order" if a[2] != b[2] else ""


def _large(db: duckdb.DuckDBPyConnection, output: Format, path: Path) -> duckdb.DuckDBPyRelation:
    if output == "arrow":
        return db.from_arrow(pa.ipc.open_stream(pa.memory_map(str(path))).read_all())
    files = sorted(map(str, path.glob("part-*"))) if path.is_dir() else [str(path)]
    return db.sql(f"FROM read_{output.removesuffix('l')}({files})")
