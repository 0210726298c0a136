"""DuckDB, Polars and Spark, each as it runs in a process of its own. None loads another's library."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Protocol

from .case import ROOT, Case, Format, Rows, Scans, Site

ANSWER = "answer"
"""The file or folder under a site's `out` that holds the answer."""


@dataclass(frozen=True)
class Query:
    """The part of a case that is sent to a peer. Functions stay behind, and are found by the case's name."""

    case: str
    sql: str
    site: Site
    output: Format | None = None
    cached: str = ""
    memory_mib: int = 0
    variant: str = ""

    def declaration(self) -> Case:
        from .cases import CASES

        return CASES[self.case]


class Engine(Protocol):
    def prepare(self, query: Query) -> None:
        """Does what comes before the clock starts, once for a case."""

    def run(self, query: Query) -> Rows:
        """Returns a small answer, or writes a large one."""


class DuckDB:
    def __init__(self) -> None:
        import duckdb

        self.db = duckdb.connect(config={"threads": len(os.sched_getaffinity(0))})
        self.db.execute("SET TimeZone = 'UTC'; SET enable_external_file_cache = false; SET enable_progress_bar = false")

    def prepare(self, query: Query) -> None:
        readers = {
            "parquet": "read_parquet('{}')",
            "csv": "read_csv('{}')",
            "jsonl": "read_ndjson('{}')",
            "text": "read_csv('{}', columns={{line: 'VARCHAR'}}, delim='\t', quote='', auto_detect=false)",
        }
        for name, table in query.site.inputs.items():
            self.db.execute(f"CREATE VIEW {name} AS FROM {readers[table.format].format(table.glob)}")
        self.db.execute(f"SET temp_directory = '{query.site.out}.spill'")
        if query.memory_mib:
            self.db.execute(f"SET memory_limit = '{query.memory_mib}MiB'")
        if query.cached:
            self.db.execute(f"CREATE TABLE cached AS {query.cached}")

    def run(self, query: Query) -> Rows:
        sql, answer = query.site.expand(query.sql), query.site.out / ANSWER
        if query.output is None:
            return self.db.execute(sql).fetchall()
        if query.output == "arrow":
            import pyarrow as pa

            batches = self.db.execute(sql).to_arrow_reader(1 << 16)
            assert batches is not None
            with pa.ipc.new_stream(str(answer), batches.schema) as stream:
                for batch in batches:
                    stream.write_batch(batch)
        else:
            self.db.execute(f"COPY ({sql}) TO '{answer}' (FORMAT {query.output.removesuffix('l')})")
        return []


class Polars:
    def __init__(self) -> None:
        import polars as pl

        pl.select(1)

    def prepare(self, query: Query) -> None:
        query.declaration()

    def run(self, query: Query) -> Rows:
        import polars as pl

        build, answer = query.declaration().polars, query.site.out / ANSWER
        assert build is not None
        with pl.Config(engine_affinity="streaming" if query.variant == "streaming" else "in-memory"):
            frame = build(Scans(query.site))
            match query.output:
                case "parquet":
                    frame.sink_parquet(answer, compression="snappy")
                case "csv":
                    frame.sink_csv(answer)
                case "jsonl":
                    frame.sink_ndjson(answer)
                case "arrow":
                    frame.collect().write_ipc_stream(answer)
                case _:
                    return frame.collect().rows()
        return []


class Spark:
    def __init__(self, master: str, jar: Path, scratch: Path) -> None:
        from pyspark.sql import SparkSession

        cores = len(os.sched_getaffinity(0))
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable  # its workers need pyarrow
        settings: dict[str, bool | float | int | str | None] = {
            "spark.master": master or f"local[{cores}]",
            "spark.driver.memory": "6g",
            "spark.driver.extraClassPath": str(jar),
            "spark.local.dir": str(scratch),
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": 2 * cores,
            "spark.sql.warehouse.dir": str(scratch / "warehouse"),
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        self.session = SparkSession.builder.config(map=settings).getOrCreate()
        self.session.sql("SELECT 1").collect()

    def prepare(self, query: Query) -> None:
        self.session.catalog.clearCache()
        if query.cached:
            self._open(query.site)
            self.session.sql(query.cached).createOrReplaceTempView("cached")
            self.session.sql("CACHE TABLE cached")

    def _open(self, site: Site) -> None:
        for name, table in site.inputs.items():
            reader = self.session.read.format(table.format.removesuffix("l")).option("header", True)
            frame = (reader.schema(table.schema) if table.schema else reader).load(table.url)
            (frame.toDF("line") if table.format == "text" else frame).createOrReplaceTempView(name)

    def run(self, query: Query) -> Rows:
        if not query.sql:
            code = query.declaration().spark
            assert callable(code)
            return code(self.session, query.site)
        if not query.cached:
            self._open(query.site)  # a view holds its listing of files, which the others make each time
        for statement in query.site.expand(query.sql).split(";"):
            frame = self.session.sql(statement)
        if query.output is None:
            return frame.collect()
        frame.write.save(str(query.site.out / ANSWER), query.output.removesuffix("l"), header=True)
        return []


def compile_scala(folder: Path) -> Path:
    """Returns the jar of the RDD programs, made by the compiler that comes with Spark."""
    import pyspark

    source, jar = ROOT / "bench/Rdd.scala", folder / f"rdd-{pyspark.__version__}.jar"
    if not jar.exists() or jar.stat().st_mtime < source.stat().st_mtime:
        jars = Path(pyspark.__file__).parent / "jars/*"
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["java", "-cp", jars, "scala.tools.nsc.Main", "-usejavacp", "-d", jar, source], check=True)
    return jar


def serve(start: Callable[[], Engine], pipe: Connection, log: Path) -> None:
    """Answers each query with its seconds, or with an error's text, until the pipe is closed."""
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    engine, prepared = start(), None
    pipe.send(0.0)
    while query := pipe.recv():
        try:
            if prepared != query.case:
                engine.prepare(query)
                prepared = query.case
            began = time.perf_counter()
            rows = engine.run(query)
            seconds = time.perf_counter() - began
            if query.output is None:
                _save(rows, query.site.out / ANSWER)
            pipe.send(seconds)
        except Exception as error:
            pipe.send(f"{type(error).__name__}: {error}")


def _save(rows: Rows, path: Path) -> None:
    """Writes CSV in which an exponent marks a double, so that every other number can be compared exactly."""
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [["header"], *([f"{v:.17e}" if isinstance(v, float) else v for v in r] for r in rows)]
        )
