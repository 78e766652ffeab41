"""The lines of strace, as whole calls. They need -T, and one of -ttt, -tt and -r."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from longpole._base.errors import InputError
from longpole._inputs.source import Source

USAGE = "strace -f -ttt -T -o FILE COMMAND"
EXIT = "+++"
"""The name of a thread's end. Its result is the exit code, or None after a signal."""

_PID = r"(?:\[pid +(\d+)(?:<[^>]*>)?\] +|(\d+)(?:<[^>]*>)? +)?"
# -ttt or -r, or -tt. Then -r beside one of those, -n and -i.
_TIME = r"(?:(\d\d):(\d\d):)?(\d{1,10})\.(\d{3,9})"
_EXTRAS = r"(?: +\(\+ *[\d.]+\))?(?: +\[[ \da-f?]+\]){0,2}"
_LINE = re.compile(rf"{_PID}{_TIME}{_EXTRAS} +([\w<+-].*)")
_UNTIMED = re.compile(rf"{_PID}(?:[\d:.]+ +)?(?:\(\+.*?\) +)?(?:\[[ \da-f?]+\] +)*\w+\(.*\) += ")
_CALL = re.compile(
    r"(\w+)\((.*)\) += (-?\d{1,20}|0x[0-9a-f]{1,16}|\?)"  # name(arguments) = result
    r"(?:<.*?>)?(?: (E[A-Z0-9_]+))?(?: .*?)??"  # its path, the error, and any comment
    r"(?: <(\d{1,9})\.(\d{1,9})>)?"
)
_SURE_CALL = re.compile(
    rf"^ *{_PID}(?:{_TIME}{_EXTRAS} +\w+\(.*\) += .* <[\d.]+>$|(?:[\d:.]+{_EXTRAS} +)?(?:\[[ \da-f?]+\] +)*"
    r"(?:execve|mmap|open|close|p?read|p?write)\w{0,2}\()",
    re.M,
)
_BROKEN = re.compile(r"\d\.\d{6} +(?:\w+\(|<\.\.\. )")
_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*"|-?\w+ /\* ([A-Z][A-Z\d_|]+) \*/')
_DAY = 86_400 * 10**9
_RESUMED = re.compile(r"<\.\.\. \w+ resumed> ?")
_UNFINISHED = re.compile(r" ?<(?:unfinished|detached) \.\.\.>$")
_ATTACHED = re.compile(r"strace: Process \d+ (?:at|de)tached.*")
_EXITED = re.compile(r"\+\+\+ (?:exited with (\d{1,3})|killed by|superseded by)")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-f]{2})|([0-3]?[0-7]{1,2})|(.))")
_CONTROLS = bytes.maketrans(b"fnrtv", b"\f\n\r\t\v")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|(?<=\w)<(?:->(?=[\w\[])|[^>\\]|\\.)*>|[][(){},]')


@dataclass
class Call:
    """Times are in nanoseconds. The first process has no pid in what strace prints to a terminal."""

    pid: int | None
    start: int
    length: int | None
    name: str
    text: str = ""
    result: int | None = None
    error: str | None = None

    @cached_property
    def arguments(self) -> list[str]:
        found, depth, begin = [], 0, 0
        for token in _TOKEN.finditer(self.text):
            depth += (token[0] in "[({") - (token[0] in "])}")
            if token[0] == "," and not depth:
                found.append(self.text[begin : token.start()].strip())
                begin = token.end()
        return [*found, self.text[begin:].strip()]


def holds_calls(text: str) -> bool:
    return ") " in text and " = " in text and bool(_SURE_CALL.search(text))


def unescaped(text: str) -> str:
    """A path as strace prints it, in the spelling of our traces."""
    raw = _ESCAPE.sub(_escaped_byte, text.encode(errors="surrogateescape"))
    return raw.replace(b"\\", rb"\x5c").decode(errors="backslashreplace")


def _escaped_byte(match: re.Match[bytes]) -> bytes:
    hexadecimal, octal, letter = match.groups()
    return (
        letter.translate(_CONTROLS) if letter else bytes([int(octal, 8) if octal else int(hexadecimal, 16)])
    )


class Lines:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._now: int | None = None
        self.is_relative = False
        """With -r alone, each time counts from the line before."""
        self.skipped = 0
        """Lines that begin like a call and are none, as when the program's own output broke into them."""

    def calls(self) -> list[Call]:
        """In the order of their starts, so that a thread's creation comes before its first call."""
        calls, untimed = [], False
        unfinished: dict[int | None, tuple[int, str]] = {}
        for line in self._lines():
            if not (match := _LINE.fullmatch(line)):
                untimed = untimed or bool(_UNTIMED.match(line))
                self.skipped += bool(_BROKEN.search(line) or _UNTIMED.match(line))
                continue
            pid = int(match[1] or match[2]) if match[1] or match[2] else None
            start, text = self._time(*match.group(3, 4, 5, 6)), match[7]
            if resumed := _RESUMED.match(text):
                # The pid appears and vanishes as a second process does.
                owner = pid if pid in unfinished else None if pid else next(iter(unfinished), None)
                start, head = unfinished.pop(owner, (start, ""))
                text = head + text[resumed.end() :]
            if cut := _UNFINISHED.search(text):
                unfinished[pid] = start, text[: cut.start()]
            elif call := _parse(pid, start, text):
                calls.append(call)
            else:
                self.skipped += not text.startswith("---")
        self._check(calls, untimed)
        return sorted(calls, key=lambda call: call.start)

    def _time(self, hours: str | None, minutes: str, whole: str, fraction: str) -> int:
        time = _nanoseconds(whole, fraction)
        if hours:
            time += (int(hours) * 60 + int(minutes)) * 60 * 10**9
            time += round(((self._now or time) - time) / _DAY) * _DAY
        elif len(whole) < 9:
            time, self.is_relative = time + (self._now or 0), True
        self._now = time
        return time

    def _lines(self) -> Iterator[str]:
        """Without -o, strace announces a new process in the middle of a line."""
        head = ""
        for block in self._source.lines():
            for line in block.decode(errors="surrogateescape").split("\n")[:-1]:
                if notice := "strace: Process" in line and _ATTACHED.search(line):
                    head += line[: notice.start()]
                else:
                    yield (head + line).strip()
                    head = ""

    def _check(self, calls: list[Call], untimed: bool) -> None:
        name = self._source.name
        if not calls and not untimed:
            raise InputError(
                f"{name} is not a trace. A trace is the folder that `longpole trace --out` names, "
                f"a Darshan DXT log, or the output of: {USAGE}"
            )
        if any(call.text.startswith("-100, ") for call in calls):
            raise InputError(f"{name} has numbers for the names of flags. Record it without -X raw.")
        if all(call.length is None for call in calls):
            lacking = "how long its calls took (-T)" if calls else "when its calls began (-ttt)"
            raise InputError(f"{name} does not say {lacking}. Record it with: {USAGE}")


def _parse(pid: int | None, start: int, text: str) -> Call | None:
    if ended := _EXITED.match(text):
        return Call(pid, start, None, EXIT, result=int(ended[1]) if ended[1] else None)
    if not (match := _CALL.fullmatch(text)):
        return None
    name, arguments, result, error, whole, fraction = match.groups()
    if " /* " in arguments:  # -X verbose
        arguments = _CONSTANT.sub(lambda found: found[1] or found[0], arguments)
    number = None if result == "?" else int(result, 16 if "x" in result else 10)
    return Call(pid, start, _nanoseconds(whole, fraction) if whole else None, name, arguments, number, error)


def _nanoseconds(whole: str, fraction: str) -> int:
    return int(whole + fraction.ljust(9, "0"))
