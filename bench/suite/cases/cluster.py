"""TPC-H on the Spark cluster of examples/spark, which runs on the same cores as the drivers."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..case import ROOT, Case, Command, Site, Target
from . import tpch

ON_SPARK = Target("on a Spark cluster, against Spark SQL there, start-up apart", 2, 2)
SCRIPT = ROOT / "examples/spark/cluster.sh"


@contextmanager
def cluster(site: Site) -> Iterator[Site]:
    """Both applications stay up between their turns, so each is granted half of what the workers offer."""
    import pyspark

    cores = site.variables["cores"]
    os.environ.update(SPARK_HOME=str(Path(pyspark.__file__).parent), SPARK_LOCAL_IP="127.0.0.1")
    env = {**os.environ, "SPARK_MASTER_OPTS": f"-Dspark.deploy.defaultCores={cores}"}
    with subprocess.Popen([SCRIPT, "--cores", cores], stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            assert process.stdout is not None
            if not (url := process.stdout.readline().strip()):
                sys.exit(f"bench: {SCRIPT} failed")
            yield replace(site, variables={**site.variables, "master": url}, spark_master=url)
        finally:
            process.terminate()


def on_spark(number: int) -> Case:
    case = next(case for case in tpch.CASES if case.name == f"tpch-q{number}")
    arguments = f"-master $master -cores $cores -data $folder examples/tpch/q{number}.yaml"
    return replace(
        case,
        name=f"cluster-{case.name}",
        headwater=Command("bench/cluster", arguments, times_itself=True),
        sql="",
        polars=None,
        spark=case.sql,
        against_spark=ON_SPARK,
        service=cluster,
    )


CASES = [on_spark(1), on_spark(3)]
