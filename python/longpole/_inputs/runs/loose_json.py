"""JSON that a program printed piece by piece, and that no JSON parser would take."""

import re

_TOKEN = re.compile(r'"([^"\n]*)"\s*:\s*(?:"((?:[^"\\\n]|\\.)*)"|(-?\d[\d.]*(?:[eE][-+]?\d+)?))|([{}])')


def objects_in(text: str) -> list[dict[str, str]]:
    """The plain members of every object, in the order in which the objects open.

    Only braces and members count, so stray lines, commas and missing brackets do no harm.
    Of duplicate keys the first holds.
    """
    objects: list[dict[str, str]] = []
    still_open: list[dict[str, str]] = []
    for key, string, number, brace in _TOKEN.findall(text):
        if brace == "{":
            objects.append({})
            still_open.append(objects[-1])
        elif brace and len(still_open) > 1:
            still_open.pop()
        elif key and still_open:
            still_open[-1].setdefault(key, string or number)
    return objects
