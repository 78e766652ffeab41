"""Says which key of a TOML document is wrong, and what was probably meant.

msgspec decides what is valid, but it speaks of JSON, suggests nothing, and hides the keys of a dict.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from longpole._base.errors import InputError
from longpole._base.wording import suggest

Key = tuple[str | int, ...]
"""The way to a value, such as ("kernel", 2, "nodes")."""

_OTHER_NAMES = {
    "every": "period interval frequency schedule",
    "partition": "queue",
    "account": "project allocation",
    "time_limit": "time walltime timeout",
    "directories": "dir dirs path paths",
    "ranks_per_node": "ranks ppn tasks ntasks",
    "parameters": "params options",
    "max_queued": "max_jobs",
    "name": "kernel",
}
_TOML_TYPES = {
    "str": "text in quotes",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "array": "a list",
    "object": "a table",
}


class ConfigError(InputError):
    def __init__(self, key: Key, complaint: str) -> None:
        super().__init__(complaint)
        self.key = key


@contextmanager
def at_key(*key: str | int) -> Iterator[None]:
    """Ties an InputError of the block to this key."""
    try:
        yield
    except ConfigError as mistake:
        raise ConfigError((*key, *mistake.key), str(mistake)) from None
    except InputError as error:
        raise ConfigError(key, str(error)) from None


def place_of(key: Key, document: Mapping[str, Any]) -> str:
    """Such as: key "nodes" of [[kernel]] 3 (ior)."""
    table = ""
    match key:
        case (str(kind), int(position), *rest) if isinstance(document[kind][position], dict):
            name = document[kind][position].get("name")
            table, key = f"[[{kind}]] {position + 1}" + (f" ({name})" if name else ""), tuple(rest)
    dotted = ".".join(part for part in key if isinstance(part, str))
    return " of ".join(filter(None, (dotted and f'key "{dotted}"', table)))


def converted(value: Any, kind: Any) -> Any:
    """Raises a ConfigError for the first key that is unknown, missing, or of the wrong type."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        complaint = str(error)
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    configs = [member.__struct_config__ for member in members if hasattr(member, "__struct_config__")]
    if isinstance(value, dict) and configs and (field := configs[0].tag_field):
        with at_key(field):
            converted(value.get(field, ""), Literal[tuple(config.tag for config in configs)])
    for member in members:
        for key, item, item_kind in _items(value, member):
            with at_key(key):
                converted(item, item_kind)
        if get_origin(member) is Literal:
            raise ConfigError((), f"{_toml(value)} is unknown. {suggest(str(value), get_args(member))}")
    if missing := re.match(r"Object missing required field `(\w+)`", complaint):
        raise ConfigError((missing[1],), "it is missing. Add it.")
    if expected := re.match(r"Expected `(.*?)`(?: >= (\d+))?", complaint):
        names = [name for name in expected[1].split(" | ") if name in _TOML_TYPES]
        wanted = " or ".join(map(_TOML_TYPES.__getitem__, names)) + f" of {expected[2]} or more" * bool(
            expected[2]
        )
        raise ConfigError((), f"expected {wanted}, not {_toml(value)}.{_fix(value, names)}")
    raise ConfigError((), f"{complaint}.")  # a table's own checks


def _items(value: object, kind: Any) -> Iterator[tuple[str | int, object, object]]:
    """What ``value`` holds if it is a ``kind``, each with its key and its type."""
    if isinstance(value, list) and get_origin(kind) is tuple:
        yield from ((position, item, get_args(kind)[0]) for position, item in enumerate(value))
    elif isinstance(value, dict) and get_origin(kind) is dict:
        yield from ((key, item, get_args(kind)[1]) for key, item in value.items())
    elif isinstance(value, dict) and (config := getattr(kind, "__struct_config__", None)):
        if value.get(config.tag_field) != config.tag:
            return
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
        for key, item in value.items():
            if key in fields:
                yield key, item, fields[key]
            elif key in ("version", "store"):
                raise ConfigError((key,), "it does not belong to a table. Move it to the top of the file.")
            elif key != config.tag_field:
                meant = next((name for name in fields if key in _OTHER_NAMES.get(name, "").split()), key)
                raise ConfigError((key,), f"there is no such key. {suggest(meant, fields)}")


def _fix(value: object, expected: Sequence[str]) -> str:
    if isinstance(value, dict | list):
        return " Put double brackets around the table's name." * (
            isinstance(value, dict) and "array" in expected
        )
    if "str" in expected and type(value) in (int, float):
        return f' Write "{value}".'
    if isinstance(value, str) and (value.isdecimal() or value in ("true", "false")) and expected != ["array"]:
        return " Leave out the quotes."
    return f" Write [{_toml(value)}]." * (expected == ["array"])


def _toml(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return json.dumps(value, default=str, ensure_ascii=False)
