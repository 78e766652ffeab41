"""Takes the configuration's secrets out of what a job printed, before others can read it."""

import re
from collections.abc import Iterable, Mapping, Sequence

HIDDEN = "[hidden]"

_SECRET_NAME = r"[\w-]*(?:key|token|secret|credential|auth|passw|passphrase|pass\b)[\w-]*"
_VALUE = r"""("[^"]*"|'[^']*'|[^\s;&|"']+)"""
_ASSIGNMENT = re.compile(rf"(?<![\w-])([\w-]+)={_VALUE}")
_SECRET_OPTION = re.compile(rf"(?<!\S)(-{_SECRET_NAME})\s+{_VALUE}", re.IGNORECASE)
_WORD = re.compile(r"""[^\s;&|"'`()=]+""")
_HARMLESS = re.compile(r"[/~$-].*|\.\.?/.*|[\d.]+", re.DOTALL)
"""A path, a variable, an option or a number."""
_SHORTEST, _SHORTEST_NAMED = 8, 6
"""Shorter values would match ordinary output. They are still hidden after ``NAME=`` in messages."""


class Mask:
    def __init__(
        self, setup: Sequence[str], commands: Sequence[str] = (), environment: Mapping[str, str] | None = None
    ) -> None:
        """``environment`` is the job's own, which has the values that ``setup`` read from elsewhere."""
        text = "\n".join([*setup, *commands])
        given = [(name, value.strip("\"'")) for name, value in _ASSIGNMENT.findall(text)]
        given += [(name, value.strip("\"'")) for name, value in _SECRET_OPTION.findall(text)]
        names = {name for name, _ in given}
        given += [
            (name, value)
            for name, value in (environment or {}).items()
            if name in names or (_is_secret_name(name) and _could_be_secret(value))
        ]
        self._values = {value for name, value in given if _is_secret(name, value)}
        # A secret may look like a path or a number. A program that lists its environment would show it.
        self._variables = sorted(name for name, _ in _ASSIGNMENT.findall("\n".join(setup)))
        lines = [line.strip() for block in setup for line in block.splitlines()]
        arguments = [_WORD.findall(line)[1:] for line in lines if not line.startswith("module ")]
        self._setup = {line for line in lines if len(_WORD.findall(line)) > 1}
        self._setup |= {word for words in arguments for word in words if _could_be_secret(word)} - names

    def output(self, text: str) -> str:
        """What a kernel printed. It must stay fit to be parsed again, so only values are hidden."""
        for name in self._variables:
            text = re.sub(
                rf"(?m)^((?:declare -x |export )?{name}=).{{{_SHORTEST_NAMED},}}", rf"\1{HIDDEN}", text
            )
        return _without(self._values, text)

    def message(self, text: str) -> str:
        """A job's log, or a run's cause. The shell quotes its lines in errors, and under ``set -x``."""
        text = re.sub(r"(?m)^\++ .*", f"+ {HIDDEN}", _without(self._values | self._setup, text))
        return re.sub(rf"\b([A-Z][A-Z\d_]+)={_VALUE}", rf"\1={HIDDEN}", text)


def _is_secret(name: str, value: str) -> bool:
    if _is_secret_name(name):
        return len(value) >= _SHORTEST_NAMED
    return not name.startswith("-") and _could_be_secret(value)


def _is_secret_name(name: str) -> bool:
    return bool(re.fullmatch(_SECRET_NAME, name, re.IGNORECASE))


def _could_be_secret(value: str) -> bool:
    return len(value) >= _SHORTEST and not _HARMLESS.fullmatch(value)


def _without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text
