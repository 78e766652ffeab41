"""A site's own program as a kernel: a command, and patterns for the numbers that it prints."""

import math
import re
import shlex
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.runs import Metric, Run
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.launchers import fill_in
from longpole._features.kernels.request import Custom, Pattern
from longpole._inputs.runs.measures import better_of, measure


class CustomKernel(Benchmark):
    has_quick_size = False
    single_threaded = False

    def __init__(self, name: str, definition: Custom) -> None:
        self.name, self.storage, self.world = name, definition.storage, definition.world
        self._definition = definition
        self._words = self._split(definition.command)
        self.summary = f"This site's: {shlex.join(self._words)}"
        self._check_pattern("valid", definition.valid, groups=None)
        self._check_pattern("world", definition.world, groups=1)
        for metric, pattern in definition.metrics.items():
            self._check_pattern(f"metrics.{metric}.pattern", pattern.pattern, groups=1)
        names = [Path(path).name for path in definition.inputs]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise self._mistake("inputs", f"has two files named {twice}, which would go to one directory")

    def _mistake(self, key: str, problem: str) -> InputError:
        return InputError(f'"{key}" of the kernel {self.name} {problem}.')

    def _split(self, command: str | tuple[str, ...]) -> list[str]:
        try:
            words = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise self._mistake("command", f"cannot be split into words: {error}") from None
        if not (words and words[0]):
            raise self._mistake("command", "is empty")
        if isinstance(command, str) and (sign := _shell_operator(command)):
            advice = 'Write it as ["sh", "-c", "..."]'
            raise self._mistake("command", f'has a "{sign}", but is run without a shell. {advice}')
        return words

    def _check_pattern(self, key: str, pattern: str | None, groups: int | None) -> None:
        try:
            found = re.compile(pattern or "").groups
        except re.error as error:
            raise self._mistake(key, f"is not a regular expression: {error}") from None
        if pattern is not None and groups not in (None, found):
            raise self._mistake(key, rf"needs one group around the number, such as (\S+), and has {found}")

    def programs(self, case: Case) -> tuple[str, ...]:
        return (self._words[0],)

    def is_launched(self, case: Case) -> bool:
        return self._definition.mpi

    def recipe(self, case: Case) -> Recipe:
        inputs = {Path(path).name: Path(path).expanduser() for path in self._definition.inputs}
        return Recipe(
            [case.program, *(fill_in(word, case) for word in self._words[1:])], inputs, disk_bytes=None
        )

    def parse(self, case: Case, output: str) -> Run:
        try:
            metrics = tuple(
                _metric(name, pattern, output) for name, pattern in self._definition.metrics.items()
            )
        except InputError as error:
            return Run(self.name, "failed", (), case.subject, cause=str(error))
        return Run(self.name, "ok", metrics, case.subject)

    def flaw(self, case: Case, output: str) -> str | None:
        valid = self._definition.valid
        if valid and not re.search(valid, output, re.MULTILINE):
            return f"The output does not match '{valid}', as that of a valid run does."
        return None


def _shell_operator(command: str) -> str | None:
    words = shlex.shlex(command, punctuation_chars=True)
    words.commenters = ""
    words.whitespace_split = True
    return next((word for word in words if not word.strip("|&;<>")), None)


def _metric(name: str, pattern: Pattern, output: str) -> Metric:
    found = re.findall(pattern.pattern, output, re.MULTILINE)
    if not found:
        raise InputError(f"Nothing in the output matches '{pattern.pattern}', the pattern of {name}.")
    try:
        value = float(re.sub(r"(?<=[\d.])[dD](?=[+-]?\d)", "e", found[-1]))  # Fortran's exponent
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f'The pattern of {name} found "{found[-1][:80]}", which is not a finite number.')
    scale = measure(pattern.unit)
    return Metric(name, scale.of(value), scale.unit, pattern.better or better_of(name, pattern.unit))
