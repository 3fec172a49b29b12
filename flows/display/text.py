"""Making a feed's, a file's or a user's text harmless where it is shown."""

import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_MARKUP = re.compile(r"[\\`*_{}\[\]<>#!|~&$]")
_ADDRESS = re.compile(r"://|www\.|@", re.IGNORECASE)
_ENDS_CODE = re.compile(r"[\\`|]")


def printable(text: str) -> str:
    """Escape sequences must not reach the terminal."""
    return _CONTROL.sub(" ", text)


def without_passwords(text: str) -> str:
    return _USER_AND_PASSWORD.sub("", text)


def for_the_record(text: str) -> str:
    """As it may be kept on a server that others read."""
    return printable(without_passwords(text))


def in_markdown(text: str) -> str:
    """For a table's cell, or the rest of a line."""
    return " ".join(map(_word_in_markdown, for_the_record(text).split()))


def _word_in_markdown(word: str) -> str:
    # Prefect's pages make a link of an address however it is escaped, unless it is code.
    if _ADDRESS.search(word):
        return f"`{_ENDS_CODE.sub(' ', word)}`"
    return _MARKUP.sub(r"\\\g<0>", word)
