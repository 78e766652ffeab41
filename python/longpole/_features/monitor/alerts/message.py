"""What an alert says."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from longpole._features.watch.result import Event, Member

_MOST_LINES = 12
_LONGEST_SUBJECT = 200


class Message(msgspec.Struct, frozen=True):
    """A webhook or a command gets this as JSON. Chat servers show its ``text``."""

    subject: str
    text: str
    event: dict[str, Any] | None = None


def message_of(event: "Event", store: Path) -> Message:
    from longpole._features.watch.wording import remarks  # it needs numpy

    where = f"--store {shlex.quote(str(store))}"
    changed = [
        f"{each.name}: {each.before or 'absent'} -> {each.after or 'absent'}" for each in event.environment
    ]
    commands = ["watch", f"runs show {event.run}"] if event.run else ["watch"]
    paragraphs = [
        event.summary,
        "\n".join(remarks(event)),
        _listed("What moved:", [_line(member) for member in event.members]),
        _listed("What changed in the environment at the same time:", changed),
        f"The bad runs have node {event.node} in common." if event.node else "",
        _listed("To see more:", [f"longpole {command} {where}" for command in commands]),
    ]
    subject = textwrap.shorten(
        f"longpole: {event.summary}", _LONGEST_SUBJECT, placeholder=" ...", break_on_hyphens=False
    )
    return Message(subject, "\n\n".join(filter(None, paragraphs)) + "\n", event.to_dict())


def message_of_fault(fault: Exception) -> Message:
    subject = " ".join(f"longpole: monitoring has stopped: {fault}".split())
    return Message(
        subject, f"{subject}\n\nUntil that is mended, no kernel runs and no new regression is found.\n"
    )


def _line(member: "Member") -> str:
    size = "" if member.change_percent is None else f" {member.change_percent:+.1f}%"
    since = f" since {member.time.astimezone():%Y-%m-%d %H:%M %Z}" if member.time else ""
    return f"{member.subject}: {member.name or 'failed runs'}{size} ({member.kind}){since}"


def _listed(title: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return "\n  ".join([title, *lines[:_MOST_LINES], *more]) if lines else ""
