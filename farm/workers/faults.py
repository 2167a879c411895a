"""The few ways in which a call to another process fails, whatever carries it."""

from farm.model.errors import FarmError


class Died(FarmError):
    """The process crashed, lost its device, or could not be reached."""


class DiedIdle(Died):
    """The process died, and had not been heard to begin the job."""


class Hung(FarmError):
    """The process did not answer by its deadline."""


class CardBusy(Exception):
    """Another process has held the card for too long."""


class Abandoned(Exception):
    """The caller no longer wants the answer."""
