"""The options in a command line that a tool has echoed."""

import re

from longpole._base.errors import InputError
from longpole._base.units import parse_size
from longpole._inputs.runs.measures import size_name


def options_in(command: str | None, take_a_value: str) -> dict[str, str]:
    """Single letters may be joined, as in ``-Fe``. Long options and ``-O name=value`` go by their names."""
    options: dict[str, str] = {}
    words = (word.strip("'\"") for word in (command or "").split())
    for word in words:
        if word.startswith("--"):
            name, _, value = word[2:].partition("=")
            options[name] = value or "1"
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                if letter not in take_a_value:
                    options[letter] = "1"
                    continue
                options[letter] = word[end:].removeprefix("=") or next(words, "")
                if letter == "O":
                    options |= dict(re.findall(r"([\w.]+)=([^,]*)", options[letter]))
                break
    return {name: value for name, value in options.items() if value != "0"}


def one_spelling(size: str | None) -> str | None:
    """The same name for 262144 bytes, 256k and 256 KiB."""
    if not size:
        return None
    try:
        if not re.search(r"\.\d*[1-9]", size):
            return size_name(parse_size(size.removesuffix("bytes")))
    except InputError:
        pass
    return size.replace(" ", "")
