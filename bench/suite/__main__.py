"""Measures Headwater beside DuckDB, Polars and Spark, and prints the results as Markdown."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from .case import ROOT, SIZES, Case, Data
from .cases import CASES
from .contenders import build
from .race import ENGINES, Race
from .report import Report, setting

TRANSPORT = "transport"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="CASE", help="a case's name, or a regular expression (default: all)")
    add("--list", action="store_true", help="print the names of the cases, and run nothing")
    add("--command", action="store_true", help="prepare the cases, and print Headwater's command lines")
    add("--only", default=",".join(ENGINES), metavar="ENGINES", help="some of %(default)s")
    add("--no-spark", action="store_true", help="leave out Spark, and files that it writes")
    add("--runs", type=int, default=3, metavar="N", help="timed turns of each engine (default: %(default)s)")
    add("--size", choices=SIZES, default="usual", help="1,000 rows, 6 million (default) or 60 million")
    add("--seed", type=int, default=1, help="for all data but TPC-H's (default: %(default)s)")
    add("--cores", type=int, default=2, metavar="N", help="that every engine is pinned to (default: %(default)s)")
    data = os.environ.get("HEADWATER_BENCH_DATA", ROOT / "bench/.data")
    add("--data", type=Path, default=data, metavar="DIR", help="default: $HEADWATER_BENCH_DATA, or bench/.data")
    arguments = parser.parse_args()

    only = set(arguments.only.lower().split(","))
    if unknown := only - ENGINES.keys():
        parser.error(f"--only takes some of {', '.join(ENGINES)}, not {', '.join(unknown)}")
    arguments.engines = [e for e in ENGINES if e in only and not (e == "spark" and arguments.no_spark)]
    if min(arguments.runs, arguments.cores) < 1:
        parser.error("--runs and --cores must be at least 1")
    try:
        arguments.names = select(arguments.patterns, arguments.size, "spark" in arguments.engines)
    except (re.error, LookupError) as error:
        parser.error(f"{error}; --list names the cases")
    if "spark" in arguments.engines and not (arguments.list or arguments.command or shutil.which("java")):
        parser.error("Spark needs Java 17 or later: install it, or pass --no-spark")
    return arguments


def select(patterns: list[str], size: str, with_spark: bool) -> list[str]:
    """Returns the names that are asked for, or else all that suit the run."""
    names, chosen = [*CASES, TRANSPORT], set[str]()
    for pattern in patterns:
        found = {pattern} if pattern in names else {name for name in names if re.search(pattern, name)}
        if not found:
            raise LookupError(f"no case matches {pattern}")
        chosen |= found
    if patterns:
        return [name for name in names if name in chosen]

    def suits(case: Case) -> bool:
        if not with_spark and any(table.needs_spark for table in case.tables):
            return False
        return {"tiny": case.size != "large", "usual": True, "large": case.scales}[size]

    return [name for name, case in CASES.items() if suits(case)] + [TRANSPORT] * (size == "usual")


def measure(race: Race, names: list[str]) -> bool:
    """Prints each result as it comes, and reports whether Headwater always ran and all answers agreed."""
    report, results = Report(list(race.engines), race.data.rows), []
    print(setting(race), report.header(), sep="\n", flush=True)
    for case in (CASES[name] for name in names if name != TRANSPORT):
        results.append(race.run(case, runs=max(21, race.runs) if case.size == "tiny" else 0))
        print(report.line(results[-1]), flush=True)
    print(*report.summary(results, race.start_ups), sep="\n", flush=True)
    if TRANSPORT in names:
        command = [str(build("bench/transport", race.data.folder / "bin")), "-rounds", str(race.runs)]
        print(f"\n```\n{subprocess.check_output(command, text=True)}```")
    return not any(result.wrong or "headwater" in result.errors for result in results)


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        print(*arguments.names, sep="\n")
        return 0
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    data = Data(arguments.data.resolve(), arguments.size, arguments.seed)
    cases, work = [CASES[name] for name in arguments.names if name != TRANSPORT], data.folder / "work"
    work.mkdir(parents=True, exist_ok=True)
    if arguments.command:
        race = Race(data, ["headwater"], 0, work / f"{data.size}-{data.seed}")
        for case in cases:
            print(race.headwater(case, race.site(case)).command_line())
        return 0
    with (
        tempfile.TemporaryDirectory(dir=work) as scratch,
        closing(Race(data, arguments.engines, arguments.runs, Path(scratch))) as race,
    ):
        for case in cases:
            race.site(case)  # so that no data is being made, or flushed to disk, between turns
        return 0 if measure(race, arguments.names) else 1


if __name__ == "__main__":
    sys.exit(main())
