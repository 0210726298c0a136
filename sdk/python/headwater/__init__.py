"""Write a Headwater source in Python: subclass Source, and call serve."""

from ._options import option
from ._serve import serve
from ._source import Filter, PermanentError, Pushdown, Repeats, RetryAfterError, Row, Scan, Source

__all__ = [
    "Filter",
    "PermanentError",
    "Pushdown",
    "Repeats",
    "RetryAfterError",
    "Row",
    "Scan",
    "Source",
    "option",
    "serve",
]
