"""The parts that every command's result is made of."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

_INTERNAL = "internal"


class Result:
    """Base of the frozen dataclasses that the library returns."""

    def to_dict(self) -> dict[str, Any]:
        """The object that ``--json`` prints: plain types only, with None for what is not finite."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {f.name: _plain(getattr(self, f.name)) for f in fields if _INTERNAL not in f.metadata}


class Reportable(Result):
    """A result that ``page.py``, in its own folder, can draw."""

    if TYPE_CHECKING:  # Some have fields of these names.

        @property
        def sources(self) -> tuple[str, ...]: ...
        @property
        def warnings(self) -> "tuple[Caveat, ...]": ...


def internal(default: Any = dataclasses.MISSING) -> Any:
    """A field of a result that views and other features need, and that the JSON leaves out."""
    return dataclasses.field(default=default, repr=False, compare=False, metadata={_INTERNAL: True})


def _plain(value: object) -> object:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


@dataclass(frozen=True)
class Estimate(Result):
    """A value with its 95% confidence interval. An end that is unbounded or unknown is None."""

    value: float
    low: float | None
    high: float | None


def clearly_below(a: Estimate, b: Estimate) -> bool:
    """Whether the two intervals are apart, with ``a`` the lower."""
    return a.high is not None and b.low is not None and a.high < b.low


@dataclass(frozen=True)
class Caveat(Result):
    """A warning: what was observed and what to try. Scripts match on ``code``; the wording may change."""

    code: str
    message: str
    advice: str | None = None

    def __str__(self) -> str:
        return f"{self.message} {self.advice}" if self.advice else self.message
