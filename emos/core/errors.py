"""The errors that a user can act on. The command line prints their text and no traceback."""


class EmosError(Exception):
    """Something is wrong, and the message says what to do."""


class InputError(EmosError, ValueError):
    """A file, table or argument is invalid or ambiguous."""


class NotEnoughDataError(EmosError):
    """The records are valid but too few for the job."""
