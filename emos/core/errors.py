"""The errors that a user can act on. The command line prints their text and no traceback."""


class EmosError(Exception):
    """Something is wrong, and the message says what to do."""


class InputError(EmosError, ValueError):
    """A file, table or argument is invalid or ambiguous."""


class NotEnoughDataError(EmosError):
    """The records are valid but too few for the job."""


def own_fault(error: Exception) -> str:
    """The words for any other exception."""
    return f"a fault in emos itself: {error!r:.300}. Set EMOS_DEBUG=1 to see where, and please report it."
