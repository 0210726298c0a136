"""Prints results as Markdown."""

import os
import platform
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import psutil

from .case import ROOT, Command, Target
from .race import ENGINES, Race, Result

MEAN = Target("geometric mean against the faster of DuckDB and Polars", 2, 1.25)
WORST = Target("the worst single case against it", 1, 0.7)
SPARK_SQL = Target("geometric mean against warm Spark SQL", 15, 8)
MEMORY = Target("peak memory, all processes, against DuckDB", 1, 1.5, lower_is_better=True)
BUDGET = Target("peak memory when spilling, against 1.25x the budget + 150 MB", 1, 1, lower_is_better=True)
TINY = Target("a whole tiny pipeline, start-up included", 25, 50, " ms", lower_is_better=True)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def setting(race: Race) -> str:
    """Describes the versions, the hardware and the data."""
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    commit, go = _output("git", "describe", "--always", "--dirty"), _output("go", "env", "GOVERSION")
    return (
        f"Headwater {commit} ({go}), DuckDB {version('duckdb')}, Polars {version('polars')}, "
        f"Spark {version('pyspark')}.\n"
        f"{len(os.sched_getaffinity(0))} cores of {cpu[1] if cpu else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release()}.\n"
        f"Size {race.data.size} ({race.data.rows:,} rows), seed {race.data.seed}, medians of {race.runs}. "
        "A ratio is the peer's time over Headwater's.\n"
    )


@dataclass
class Report:
    engines: Sequence[str]
    rows: int

    def net(self, result: Result) -> float:
        """Returns Headwater's time, start-up apart. No more than half is taken off, lest noise flatter a short run."""
        whole, command = result.seconds["headwater"], result.case.headwater
        if isinstance(command, Command) and command.times_itself:
            return whole
        return whole - min(result.start_up, whole / 2)

    def ratio(self, result: Result, *peers: str) -> float | None:
        times = [result.seconds[peer] for peer in peers if peer in result.seconds]
        return min(times) / self.net(result) if times and "headwater" in result.seconds else None

    def header(self) -> str:
        names = [ENGINES[engine] for engine in self.engines]
        titles = ["whole process ms", *(f"{name} ms" for name in names), "against the faster", "against Spark"]
        titles += [f"{name} MB" for name in names]
        return f"{_row(['case'.ljust(24), *titles, 'answers'])}\n|---|{'--:|' * len(titles)}---|"

    def line(self, result: Result) -> str:
        whole = result.seconds.get("headwater")
        times = {**result.seconds, "headwater": whole and self.net(result)}
        ratios = self.ratio(result, "duckdb", "polars"), self.ratio(result, "spark")
        cells = [f"{s * 1000:.0f}" if s else "" for s in (whole, *map(times.get, self.engines))]
        cells += [f"{ratio:.2f}x" if ratio else "" for ratio in ratios]
        cells += [f"{result.memory[e] / 1e6:.0f}" if result.memory.get(e) else "" for e in self.engines]
        faults = [f"{ENGINES[e]} failed" for e in result.errors] + [f"{ENGINES[e]} DIFFERS" for e in result.wrong]
        verdict = ", ".join(faults) or ("agree" if result.checked else "unchecked")
        return _row([result.case.name.ljust(24), *(cell.rjust(6) for cell in cells), verdict])

    def _figures(self, results: Sequence[Result]) -> Iterator[tuple[Target, str, float]]:
        timed = {result.case.name: result for result in results if "headwater" in result.seconds}
        for name, result in timed.items():
            case, memory = result.case, result.memory
            if not case.against_spark and (ratio := self.ratio(result, "duckdb", "polars")):
                yield MEAN, name, ratio
                yield WORST, name, ratio
                if memory["headwater"] and memory.get("duckdb"):
                    yield MEMORY, name, memory["headwater"] / memory["duckdb"]
            if ratio := self.ratio(result, "spark"):
                yield case.against_spark or SPARK_SQL, name, ratio
            if case.rate:
                yield case.rate, name, self.rows / self.net(result) / 1e6
            if case.memory_mib:
                yield BUDGET, name, memory["headwater"] / case.allowance
            if case.versus and case.versus.case in timed:
                yield case.versus.target, name, self.net(result) / self.net(timed[case.versus.case])
            if case.size == "tiny":
                yield TINY, name, result.seconds["headwater"] * 1000

    def summary(self, results: Sequence[Result], start_ups: Mapping[str, Sequence[float]]) -> Iterator[str]:
        figures = defaultdict[Target, dict[str, float]](dict)
        for target, name, figure in self._figures(results):
            figures[target][name] = figure
        yield "\n| target | measured | goal | floor | meets | cases | the worst of them |"
        yield "|---|--:|--:|--:|---|--:|---|"
        for target, cases in figures.items():
            sign = -1 if target.lower_is_better else 1
            _, worst = min((sign * figure, name) for name, figure in cases.items())
            value = cases[worst] if target in (WORST, BUDGET) else geometric_mean(cases.values())
            meets = "goal" if sign * value >= sign * target.goal else "floor"
            numbers = (f"{n:.3g}{target.unit}" for n in (value, target.goal, target.floor))
            verdict = meets if sign * value >= sign * target.floor else "NEITHER"
            yield _row([target.title, *numbers, verdict, str(len(cases)), f"{worst}, {cases[worst]:.3g}{target.unit}"])
        starts = {name: median(times) for name, times in start_ups.items()}
        yield "\nStart-up: " + ", ".join(f"{ENGINES[e]} {s * 1000:.0f} ms" for e, s in starts.items() if s) + "."
        for result in results:
            for engine, fault in (result.errors | result.wrong).items():
                yield f"\n- {result.case.name}, {ENGINES[engine]}: {' '.join(fault.split())[:400]}"
