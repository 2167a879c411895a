"""Failures that are explained to the user in a sentence, never with a traceback."""


class FarmError(Exception):
    """The farm could not do the work."""

    exit_code = 3


class InputError(FarmError):
    """Bad usage or bad input; nothing was run."""

    exit_code = 2


class UnknownRun(InputError):
    """No run has this id."""


class Unreachable(FarmError):
    """No head answered. It may be back soon."""


def explanation(error: BaseException) -> str:
    """A failure as a result's reason. One that the farm did not foresee keeps the name of its type."""
    return str(error) if isinstance(error, FarmError) else f"{type(error).__name__}: {error}"
