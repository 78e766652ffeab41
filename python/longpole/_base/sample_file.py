"""What the writer and the reader of longpole's own sample files agree on.

The first line is ``# longpole samples VERSION``. Then come ``# key: value`` lines, each value a JSON
string, and then the header and the rows. No other line holds a ``#``. ``crates/samples`` writes those.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote_from_bytes

SIGNATURE = "# longpole samples"
VERSION = 1

COLUMNS = (
    *("round", "rank", "host", "target", "op", "bytes", "offset", "concurrency", "api", "cache"),
    *("stripe_count", "stripe_size", "start", "seconds", "open_seconds", "sync_seconds", "close_seconds"),
    "error",
)

TIMED_OUT = "timeout"
"""The ``error`` of a request that never returned. Its ``seconds`` is a lower bound."""

# What starts a formula, where a spreadsheet may start a cell: some split at semicolons too.
_FORMULA = re.compile(r"""((?:^|[,;])[\s"'\\]*)([=+@-])""")
_UNSAFE_IN_CELL = re.compile("[#%\\\\\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]")


def header_text(settings: Mapping[str, str]) -> str:
    """What precedes the names of the columns."""
    lines = [f"# {key}: {_json_string(value)}" for key, value in settings.items()]
    return "\n".join([f"{SIGNATURE} {VERSION}", *lines, ""])


def _json_string(text: str) -> str:
    return _FORMULA.sub(lambda match: f"{match[1]}\\u{ord(match[2]):04x}", json.dumps(text))


def cell(name: str) -> str:
    """``name`` as a harmless CSV cell, from which ``urllib.parse.unquote`` gets it back."""
    text = _UNSAFE_IN_CELL.sub(lambda match: _percent(match[0]), name)
    text = "%2A" if text == "*" else text  # A bare star is the target of a request that went to several.
    text = _FORMULA.sub(lambda match: f"{match[1]}%{ord(match[2]):02X}", text)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _percent(character: str) -> str:
    return quote_from_bytes(character.encode(errors="surrogateescape"))


@dataclass(frozen=True)
class OstFacts:
    """What the header says about one OST. The notes have a key of their own, since they change."""

    label: str
    server: str | None
    notes: tuple[str, ...]

    def as_settings(self, index: int) -> dict[str, str]:
        name = f"{self.label} on {self.server}" if self.server else self.label
        return {f"ost_{index}": name, f"ost_{index}_notes": "; ".join(self.notes)}

    @classmethod
    def in_settings(cls, settings: Mapping[str, str], index: str) -> "OstFacts | None":
        label, _, server = settings.get(f"ost_{index}", "").partition(" on ")
        notes = filter(None, settings.get(f"ost_{index}_notes", "").split("; "))
        return cls(label, server or None, tuple(notes)) if label else None
