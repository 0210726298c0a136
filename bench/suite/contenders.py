"""Runs one case on one engine, and measures its time and memory."""

import multiprocessing
import os
import shlex
import shutil
import subprocess
import textwrap
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median

import psutil

from .case import ROOT, Case, Command, Site
from .peers import ANSWER, Engine, Query, serve


class RunError(Exception):
    """An engine could not run a case."""


class Contender(ABC):
    """One engine, set up for one case."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.answer = site.out / ANSWER

    @abstractmethod
    def warm_up(self) -> int:
        """Runs the case off the clock, leaves the answer, and returns the peak memory in bytes."""

    @abstractmethod
    def turn(self) -> None:
        """Runs the case on the clock."""

    @abstractmethod
    def seconds(self) -> float:
        """Returns the median of the turns."""

    def _clear(self) -> None:
        shutil.rmtree(self.site.out, ignore_errors=True)
        self.site.out.mkdir(parents=True)


def peak_memory(pid: int, during: Callable[[], object]) -> int:
    """Samples a process and its descendants. Proportional set sizes count a page that they share once."""
    done, peak = threading.Event(), 0

    def sample() -> None:
        nonlocal peak
        family, listed = [], 0.0
        while not done.wait(0.004):
            with suppress(psutil.Error, OSError, IndexError):
                if time.monotonic() - listed > 0.02:
                    family, listed = [pid, *(p.pid for p in psutil.Process(pid).children(True))], time.monotonic()
                sizes = (Path(f"/proc/{p}/smaps_rollup").read_text().split("\nPss:")[1] for p in family)
                peak = max(peak, sum(int(size.split()[0]) for size in sizes) << 10)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        during()
    finally:
        done.set()
        sampler.join()
    return peak


@cache
def build(package: str, folder: Path) -> Path:
    """Compiles a Go program of this repository, once in a run."""
    program = folder / Path(package).name
    command = ["go", "build", "-o", str(program), f"./{package}"]
    if subprocess.run(command, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}).returncode:
        raise SystemExit(f"bench: {package} does not compile")
    return program


class Headwater(Contender):
    """A whole process for each run."""

    def __init__(self, case: Case, site: Site, programs: Path) -> None:
        super().__init__(site)
        self.times: list[float] = []
        self._clear()
        command = case.headwater if isinstance(case.headwater, Command) else self._pipeline(case, case.headwater)
        self.times_itself = command.times_itself
        self.stdout = site.out / "stdout" if case.output and isinstance(case.headwater, str) else self.answer
        self.argv = [str(build(command.package, programs)), *map(site.expand, shlex.split(command.arguments))]
        if case.memory_mib:
            self.argv += ["--memory", f"{case.memory_mib}MiB"]
        if case.one_core:
            self.argv[:0] = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]

    def _pipeline(self, case: Case, steps: str) -> Command:
        last = f"write: {{url: '{self.answer}', format: {case.output}}}" if case.output else "print: csv"
        steps = f"- from: {case.tables[0].name}\n{textwrap.dedent(steps).strip()}\n- {last}\n"
        reads = (f"  {n}: [read: {{url: '{t.url}', format: {t.format}}}]\n" for n, t in self.site.inputs.items())
        file = self.site.out.with_suffix(".yaml")
        file.write_text(f"datasets:\n{''.join(reads)}  answer:\n{textwrap.indent(steps, '    ')}")
        checkpoints = " --checkpoint-dir $out/checkpoints" if "checkpoint:" in steps else ""
        return Command("cmd/runner", f"run {shlex.quote(str(file))}{checkpoints}")

    def command_line(self) -> str:
        out, stdout = shlex.quote(str(self.site.out)), shlex.quote(str(self.stdout))
        return f"rm -rf {out}/*; {shlex.join(self.argv)} > {stdout}"

    def _run(self, watch: bool) -> tuple[float, int]:
        self._clear()
        with self.stdout.open("wb") as stdout, (self.site.out / "stderr").open("w+") as stderr:
            began = time.perf_counter()
            process = subprocess.Popen(self.argv, stdout=stdout, stderr=stderr, cwd=ROOT)
            peak = peak_memory(process.pid, process.wait) if watch else 0
            process.wait()
            seconds = time.perf_counter() - began
            stderr.seek(0)
            said = stderr.read()
        if process.returncode:
            raise RunError(said.strip() or f"exit status {process.returncode}")
        return float(said.split()[-1]) if self.times_itself else seconds, peak

    def warm_up(self) -> int:
        return self._run(watch=True)[1]

    def turn(self) -> None:
        self.times.append(self._run(watch=False)[0])

    def seconds(self) -> float:
        return median(self.times)


class PeerProcess:
    """A process that holds a peer, ready for queries."""

    def __init__(self, start: Callable[[], Engine], log: Path) -> None:
        context, began = multiprocessing.get_context("spawn"), time.perf_counter()
        self.log = log
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(start, theirs, log), daemon=True)
        self.process.start()
        theirs.close()
        self.pid = self.process.pid or 0
        self._reply()
        self.start_up = time.perf_counter() - began

    def _reply(self) -> float:
        try:
            reply = self.pipe.recv()
        except EOFError:
            raise RunError(f"the process ended: {self.log.read_text()[-500:]}") from None
        if isinstance(reply, str):
            raise RunError(reply)
        return float(reply)

    def ask(self, query: Query) -> float:
        self.pipe.send(query)
        return self._reply()

    def settle(self) -> None:
        """Waits up to a second for a JVM to finish compiling, which would slow the next engine's turn."""
        children = psutil.Process(self.pid).children(recursive=True)
        for _ in range(20):
            if all(child.cpu_percent(0.05) < 30 for child in children[:1]):
                return

    def close(self) -> None:
        with suppress(OSError):
            self.pipe.send(None)
        self.process.join()


class Peer(Contender):
    """A query in a warm process. Of several variants, such as Polars's engines, the fastest counts."""

    def __init__(self, process: PeerProcess, query: Query, variants: Sequence[str] = ("",)) -> None:
        super().__init__(query.site)
        self.process, self.query = process, query
        self.times: dict[str, list[float]] = {variant: [] for variant in variants}

    def _run(self, variant: str) -> float:
        self._clear()
        seconds = self.process.ask(replace(self.query, variant=variant))
        self.process.settle()
        return seconds

    def warm_up(self) -> int:
        first, *others = self.times
        peak = peak_memory(self.process.pid, lambda: self._run(first))
        for variant in others:
            self._run(variant)
        return peak

    def turn(self) -> None:
        for variant, times in self.times.items():
            times.append(self._run(variant))
        best = min(map(min, self.times.values()))
        self.times = {variant: times for variant, times in self.times.items() if min(times) < 1.5 * best}

    def seconds(self) -> float:
        return min(map(median, self.times.values()))
