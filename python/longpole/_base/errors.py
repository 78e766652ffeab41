"""Errors whose message is fit to show a user, each with its exit code."""


class LongpoleError(Exception):
    """The work could not be done. The message names the cause."""

    exit_code = 1


class InputError(LongpoleError, ValueError):
    """An argument or a file is not what was needed."""

    exit_code = 2
