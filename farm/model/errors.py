"""Failures that are explained to the user in a sentence, never with a traceback."""


class FarmError(Exception):
    """The farm could not do the work."""

    exit_code = 3


class InputError(FarmError):
    """Bad usage or bad input; nothing was run."""

    exit_code = 2
