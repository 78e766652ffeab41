"""Says which key of a TOML document is wrong, and what was probably meant.

msgspec decides what is valid, but it speaks of JSON, suggests nothing, and hides the keys of a dict.
"""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import inspect

from longpole._base.errors import InputError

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
_SCALARS: dict[type, tuple[tuple[type, ...], str]] = {
    inspect.StrType: ((str,), "text in quotes"),
    inspect.BoolType: ((bool,), "true or false"),
    inspect.IntType: ((int,), "a whole number"),
    inspect.FloatType: ((int, float), "a number"),
}
_LISTS = (inspect.VarTupleType, inspect.ListType)


class Mistake(InputError):
    def __init__(self, key: Key, complaint: str) -> None:
        super().__init__(complaint)
        self.key = key


@contextmanager
def blaming(*key: str | int) -> Iterator[None]:
    """Ties an InputError of the block to this key."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake((*key, *mistake.key), str(mistake)) from None
    except InputError as error:
        raise Mistake(key, str(error)) from None


def place_of(key: Key, document: Mapping[str, Any]) -> str:
    """Such as: key "nodes" of [[kernel]] 3 (ior)."""
    table = ""
    match key:
        case (str(kind), int(position), *rest) if isinstance(document[kind][position], dict):
            name = document[kind][position].get("name")
            table, key = f"[[{kind}]] {position + 1}" + (f" ({name})" if name else ""), tuple(rest)
    dotted = ".".join(part for part in key if isinstance(part, str))
    return " of ".join(filter(None, (dotted and f'key "{dotted}"', table)))


def suggest(word: str, known: Iterable[str]) -> str:
    known = list(known)
    likely = [name for name in known if word in _OTHER_NAMES.get(name, "").split()]
    likely += difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.65)
    return f'Did you mean "{likely[0]}"?' if likely else f"Choose from: {', '.join(known)}."


def check_shape(value: object, kind: inspect.Type) -> None:
    """Raises a Mistake for the first key that is unknown, missing, or of the wrong type."""
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    options = tuple(option.type if isinstance(option, inspect.Metadata) else option for option in options)
    tables = [option for option in options if isinstance(option, inspect.StructType)]
    if tables and isinstance(value, dict):
        return _check_table(value, _tagged(value, tables))
    for option in options:
        if isinstance(option, _LISTS) and isinstance(value, list):
            return _check_items(enumerate(value), option.item_type)
        if isinstance(option, inspect.DictType) and isinstance(value, dict):
            return _check_items(value.items(), option.value_type)
        if isinstance(option, inspect.LiteralType) and value not in option.values:
            raise Mistake((), f"{_toml(value)} is unknown. {suggest(str(value), map(str, option.values))}")
        if isinstance(option, inspect.LiteralType | inspect.AnyType) or _is_scalar(value, option):
            return None
    raise Mistake((), f"expected {_described(kind)}, not {_toml(value)}.{_fix(value, options)}")


def _check_items(items: Iterable[tuple[str | int, object]], kind: inspect.Type) -> None:
    for key, item in items:
        with blaming(key):
            check_shape(item, kind)


def _tagged(table: dict[str, object], kinds: Sequence[inspect.StructType]) -> inspect.StructType:
    if (field := kinds[0].tag_field) is None:
        return kinds[0]
    by_tag = {str(kind.tag): kind for kind in kinds}
    if field not in table:
        raise Mistake((field,), f"it is missing. {suggest('', by_tag)}")
    if (tag := str(table[field])) not in by_tag:
        raise Mistake((field,), f'"{tag}" is unknown. {suggest(tag, by_tag)}')
    return by_tag[tag]


def _check_table(table: dict[str, object], kind: inspect.StructType) -> None:
    fields = {field.encode_name: field for field in kind.fields}
    for key, value in table.items():
        if key in fields:
            _check_items([(key, value)], fields[key].type)
        elif key in ("version", "store"):
            raise Mistake((key,), "it does not belong to a table. Move it to the top of the file.")
        elif key != kind.tag_field:
            raise Mistake((key,), f"there is no such key. {suggest(key, fields)}")
    for key, field in fields.items():
        if field.required and key not in table:
            raise Mistake((key,), f"it is missing. Add it, as {_described(field.type)}.")
    try:
        msgspec.convert(table, kind.cls)
    except msgspec.ValidationError as error:  # a table's own checks
        raise Mistake((), f"{error}.") from None


def _is_scalar(value: Any, kind: inspect.Type) -> bool:
    types, _ = _SCALARS.get(type(kind), ((), ""))
    least = getattr(kind, "ge", None)
    return type(value) in types and (least is None or value >= least)


def _described(kind: inspect.Type) -> str:
    if isinstance(kind, inspect.UnionType):
        return " or ".join(dict.fromkeys(filter(None, map(_described, kind.types))))
    if isinstance(kind, _LISTS):
        return "a list"
    if isinstance(kind, inspect.StructType | inspect.DictType):
        return "a table"
    _, words = _SCALARS.get(type(kind), ((), ""))
    least = getattr(kind, "ge", None)
    return words if least is None else f"{words} of {least} or more"


def _fix(value: object, options: Sequence[inspect.Type]) -> str:
    for option in options:
        if isinstance(option, _LISTS) and isinstance(value, dict):
            return " Put double brackets around the table's name."
        if isinstance(option, _LISTS) and _is_scalar(value, option.item_type):
            return f" Write [{_toml(value)}]."
        if isinstance(option, inspect.StrType) and type(value) in (int, float):
            return f' Write "{value}".'
        if isinstance(value, str) and (value.isdecimal() or value in ("true", "false")):
            return " Leave out the quotes."
    return ""


def _toml(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return json.dumps(value, default=str, ensure_ascii=False)
