"""Every case, by name. Each module of this package declares those of one theme in its list CASES."""

from importlib import import_module
from pkgutil import iter_modules

from ..case import Case

CASES: dict[str, Case] = {
    case.name: case for module in iter_modules(__path__) for case in import_module(f"{__name__}.{module.name}").CASES
}
