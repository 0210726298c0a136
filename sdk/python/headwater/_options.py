"""A source's dataclass fields, as the options that users give."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_type_hints

from . import plugin_pb2 as pb

# The protocol's name for each type, and how to read text that the engine has checked.
_TYPES: dict[type, tuple[str, Callable[[str], object]]] = {
    str: ("text", str),
    int: ("integer", int),
    float: ("number", float),
    bool: ("boolean", lambda text: text.lower() in ("1", "t", "true")),
}


def option(
    default: Any = dataclasses.MISSING,
    *,
    name: str = "",
    help: str = "",
    secret: bool = False,
    one_of: Sequence[str] = (),
) -> Any:
    """Declares a field that is a str, int, float or bool. Without a default it is required."""
    metadata = {"name": name, "help": help, "secret": secret, "one_of": one_of}
    return dataclasses.field(default=default, metadata=metadata, repr=not secret, kw_only=True)


def describe(source: type) -> dict[str, pb.Option]:
    """Returns the option of each field."""
    if any(isinstance(value, dataclasses.Field) for value in vars(source).values()):
        raise TypeError(f"{source.__name__} has options, so it must be a @dataclass")
    options = {}
    for field in dataclasses.fields(source) if dataclasses.is_dataclass(source) else ():
        kind = get_type_hints(source)[field.name]
        if kind not in _TYPES:
            raise TypeError(f"the option {field.name} must be a str, int, float or bool")
        required = field.default is dataclasses.MISSING
        options[field.name] = declared = pb.Option(
            type=_TYPES[kind][0],
            required=required,
            default_value="" if required else str(field.default),
            **field.metadata,
        )
        declared.name = declared.name or field.name
    return options


def parse(options: Mapping[str, pb.Option], given: Mapping[str, str]) -> dict[str, object]:
    """Returns the arguments of the source's constructor."""
    parsers = dict(_TYPES.values())
    values = {}
    for field, declared in options.items():
        if (text := given.get(declared.name)) is not None:
            spelled = {choice.lower(): choice for choice in declared.one_of}
            values[field] = parsers[declared.type](spelled.get(text.lower(), text))
    return values
