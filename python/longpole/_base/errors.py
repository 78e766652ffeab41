"""Errors whose message is fit to show a user, each with its exit code."""

from longpole._base.runs import HUNG


class LongpoleError(Exception):
    """The work could not be done. The message names the cause."""

    exit_code = 1


class InputError(LongpoleError, ValueError):
    """An argument or a file is not what was needed."""

    exit_code = 2


class HungError(LongpoleError):
    def __init__(self, place: object, seconds: float) -> None:
        super().__init__(f"{place} did not answer within {seconds:.0f} s, so its file system {HUNG}.")
