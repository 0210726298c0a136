"""Headwater against itself: with one core, with ten times the data, and with next to none."""

from dataclasses import replace

from ..case import Case, Target, Versus
from .groupings import BY_CUSTOMER, FIVE
from .joins import DENSE
from .text import WORD_COUNT

CORES = Target("2 cores against 1", 1.9, 1.7)
DATA = Target("time at 10x the data, sort aside", 10, 12, lower_is_better=True)
SCALED: list[Case] = [FIVE, BY_CUSTOMER, DENSE, WORD_COUNT]
UNRACED = [replace(case, raced=False, scales=False) for case in SCALED]

CASES = [
    *(replace(c, name=f"{c.name}-1core", one_core=True, versus=Versus(c.name, CORES)) for c in UNRACED),
    *(replace(c, name=f"{c.name}-10x", size="large", versus=Versus(c.name, DATA)) for c in UNRACED),
    replace(UNRACED[0], name="tiny-pipeline", size="tiny"),
]
