"""The settings that a kernel takes. A default never changes, because series are named by what differs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

from longpole._base.errors import InputError
from longpole._base.units import parse_size
from longpole._base.wording import suggest


@dataclass(frozen=True)
class Parameter:
    default: str
    read: Callable[[str], str]
    """Checks a value, and gives it in one spelling, so that 1m and 1024k are one series."""
    quick: str | None = None
    """The default of the quick size, if that has another."""
    changes_work: bool = True
    """Otherwise its value makes no series of its own."""

    def usual(self, quick: bool) -> str:
        return self.quick if quick and self.quick else self.default


def takes(**parameters: Parameter) -> Mapping[str, Parameter]:
    return MappingProxyType(parameters)


def choice(*choices: str, quick: str | None = None) -> Parameter:
    """The first is the default."""

    def read(text: str) -> str:
        spellings = {name.lower(): name for name in choices}
        if text.lower() not in spellings:
            raise InputError(f'"{text}" is not one of {", ".join(choices)}.')
        return spellings[text.lower()]

    return Parameter(choices[0], read, quick)


def count(default: int, *, quick: int | None = None, least: int = 1) -> Parameter:
    def read(text: str) -> str:
        if not text.isdecimal() or int(text) < least:
            raise InputError(f'"{text}" is not a whole number of {least} or more.')
        return str(int(text))

    return Parameter(str(default), read, str(quick) if quick else None)


def size(default: str, *, quick: str | None = None) -> Parameter:
    def read(text: str) -> str:
        amount = parse_size(text)
        if not amount or amount % 4096:
            raise InputError(f'"{text}" is not a multiple of 4KiB, which direct I/O needs.')
        power = max(power for power in (1, 2, 3) if amount % 1024**power == 0)
        return f"{amount // 1024**power}{'KMG'[power - 1]}iB"

    return Parameter(default, read, quick)


def listed(parameter: Parameter) -> Parameter:
    """Also takes several values, with commas between them or two dots for a range."""

    def read(text: str) -> str:
        ranges = (word.split("..", 1) for word in text.split(","))
        return ",".join(
            dict.fromkeys("..".join(parameter.read(end.strip()) for end in ends) for ends in ranges)
        )

    return replace(parameter, read=read)


def read_settings(
    kernel: str, parameters: Mapping[str, Parameter], given: Mapping[str, str | int], quick: bool
) -> dict[str, str]:
    settings = {name: parameter.usual(quick) for name, parameter in parameters.items()}
    for name, value in given.items():
        if name not in parameters:
            raise InputError(f'the kernel {kernel} has no parameter "{name}". {suggest(name, parameters)}')
        try:
            settings[name] = parameters[name].read(str(value).strip())
        except InputError as error:
            raise InputError(f"parameter {name} of the kernel {kernel}: {error}") from None
    return settings
