"""Runs cases on every engine in turns."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from .answers import difference
from .case import Case, Data, Input, Site
from .contenders import Contender, Headwater, Peer, PeerProcess, RunError
from .peers import DuckDB, Engine, Polars, Query, Spark, compile_scala
from .tables import EMPTY

ENGINES = {"headwater": "Headwater", "duckdb": "DuckDB", "polars": "Polars", "spark": "Spark"}
START_UP = Case("start-up", [EMPTY], "")


@dataclass
class Result:
    """What a case gave, by engine."""

    case: Case
    seconds: dict[str, float] = field(default_factory=dict)
    memory: dict[str, int] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)
    checked: bool = False
    start_up: float = 0
    """The seconds of an empty pipeline, on the same cores: before the case or between its turns, whichever is less."""


@dataclass
class Race:
    data: Data
    engines: Collection[str]
    runs: int
    scratch: Path
    start_ups: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    _sparks: dict[str, PeerProcess] = field(default_factory=dict)

    def site(self, case: Case) -> Site:
        """Makes the tables of a case."""
        data = replace(self.data, size=case.size or self.data.size)
        paths = {table: table.make(data) for table in case.tables}
        inputs = {t.name: Input(str(path), t.format, t.schema, path.is_dir()) for t, path in paths.items()}
        variables = {"rows": str(data.rows), "cores": str(len(os.sched_getaffinity(0)))}
        if paths:
            variables["folder"] = str(paths[case.tables[0]].parent)
        return Site(inputs, self.scratch / case.name, variables)

    def headwater(self, case: Case, site: Site) -> Headwater:
        return Headwater(case, replace(site, out=site.out / "headwater"), self.data.folder / "bin")

    def run(self, case: Case, runs: int = 0) -> Result:
        result, ready = Result(case), dict[str, Contender]()
        with ExitStack() as stack:
            site = stack.enter_context(case.service(self.site(case)))
            stack.callback(shutil.rmtree, site.out, ignore_errors=True)
            # An empty pipeline is slowed by the writes of the turn before it, so it is also timed ahead of them all.
            empty = partial(self.headwater, replace(START_UP, one_core=case.one_core), self.site(START_UP))
            calm, idle = empty(), empty()
            for _ in range(runs or self.runs):
                calm.turn()
            for name in self.engines:
                try:
                    if contender := self._contender(name, case, site, stack):
                        result.memory[name] = contender.warm_up()
                        ready[name] = contender
                except RunError as error:
                    result.errors[name] = str(error)
            _check(result, ready)
            timed = {name: c for name, c in ready.items() if case.raced or name == "headwater"}
            for _ in range(runs or self.runs):
                idle.turn()
                for name, contender in list(timed.items()):
                    try:
                        contender.turn()
                    except RunError as error:
                        result.errors[name] = str(error)
                        del timed[name]
            result.seconds = {name: c.seconds() for name, c in timed.items() if name not in result.wrong}
            result.start_up = min(calm.seconds(), idle.seconds())
            self.start_ups["headwater"].append(result.start_up)
        return result

    def _contender(self, name: str, case: Case, site: Site, stack: ExitStack) -> Contender | None:
        if name == "headwater":
            return self.headwater(case, site)
        query = Query(case.name, case.sql, replace(site, out=site.out / name), case.output, case.cached)
        if name == "duckdb" and case.sql:
            process = stack.enter_context(closing(self._start(name, DuckDB)))
            return Peer(process, replace(query, memory_mib=case.allowance >> 20))
        if name == "polars" and case.polars and case.raced:
            return Peer(stack.enter_context(closing(self._start(name, Polars))), query, ["streaming", "in-memory"])
        if name == "spark" and case.spark is not False and (case.sql or case.spark) and case.raced:
            sql = "" if callable(case.spark) else case.spark or case.sql
            return Peer(self._spark(site.spark_master), replace(query, sql=sql))
        return None

    def _start(self, name: str, start: Callable[[], Engine]) -> PeerProcess:
        process = PeerProcess(start, self.scratch / f"{name}.log")
        self.start_ups[name].append(process.start_up)
        return process

    def _spark(self, master: str) -> PeerProcess:
        """One JVM serves case after case, so that it is as warm as can be."""
        if master not in self._sparks:
            self.close()
            start = partial(Spark, master, compile_scala(self.data.folder / "bin"), self.scratch)
            self._sparks[master] = self._start("spark", start)
        return self._sparks[master]

    def close(self) -> None:
        while self._sparks:
            self._sparks.popitem()[1].close()


def _check(result: Result, ready: dict[str, Contender]) -> None:
    """Holds every answer against that of the first peer."""
    judge = next((name for name in ready if name != "headwater"), "")
    for name in ready.keys() - {judge} if judge else ():
        result.checked = True
        if how := difference(result.case, ready[judge].answer, ready[name].answer, "polars" in (name, judge)):
            result.wrong[name] = f"differs from {ENGINES[judge]}: {how}"
