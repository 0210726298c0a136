"""Text and Parquet on the cluster of examples/hdfs, which runs on the same cores as the engines."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..case import ROOT, Case, Site, Target
from ..tables import BOOKS
from . import tpch

ON_HDFS = Target("on HDFS, against warm Spark on the same cluster", 3, 3)
SCRIPT = ROOT / "examples/hdfs/cluster.sh"


@contextmanager
def cluster(site: Site) -> Iterator[Site]:
    """Has Hadoop's own client copy the tables to a new cluster."""
    if not shutil.which("mvn"):
        sys.exit("bench: the HDFS cases need Java and Maven")
    classpath = subprocess.check_output([SCRIPT, "--classpath"], text=True).strip()
    with (
        tempfile.TemporaryDirectory() as conf,
        subprocess.Popen(
            [SCRIPT, "--replication", "1", "--conf-dir", conf], stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            assert process.stdout is not None
            if not (url := process.stdout.readline().strip()):
                sys.exit(f"bench: {SCRIPT} failed")
            java = ["java", "-cp", f"{conf}:{classpath}", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
            files = [table.url for table in site.inputs.values()]
            subprocess.run([*java, "org.apache.hadoop.fs.FsShell", "-put", *files, "/"], check=True)
            inputs = {name: replace(t, url=f"{url}/{Path(t.url).name}") for name, t in site.inputs.items()}
            yield replace(site, inputs=inputs, variables={**site.variables, "folder": url})
        finally:
            process.terminate()


def on_hdfs(case: Case, name: str) -> Case:
    """DuckDB and Polars cannot read HDFS, so Spark alone is timed and gives the right answer."""
    return replace(case, name=name, sql="", polars=None, spark=case.sql, against_spark=ON_HDFS, service=cluster)


TEXT_SCAN = Case(
    "text-scan",
    [BOOKS],
    """
    - filter: contains(line, 'ab')
    - aggregate: {compute: [count(*) AS n, sum(length(line)) AS letters]}
    """,
    "SELECT count(*), sum(length(line)) FROM books WHERE contains(line, 'ab')",
)
TPCH = {case.name: case for case in tpch.CASES}

CASES = [
    on_hdfs(TEXT_SCAN, "hdfs-text-scan"),
    on_hdfs(TPCH["tpch-q1"], "hdfs-tpch-q1"),
    on_hdfs(TPCH["tpch-q6"], "hdfs-tpch-q6"),
]
