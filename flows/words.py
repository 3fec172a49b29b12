"""Dates, times and targets as a user writes them, on the command line or in Python."""

import datetime as dt

from emos.core.errors import InputError

LONGEST_LEAD_DAYS = 15


def date(text: str) -> dt.date:
    try:
        day = dt.date.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is not a date. Write it as 2026-03-01.") from None
    if not 1900 <= day.year <= 2099:
        raise InputError(f"{text} is not between 1900 and 2099.")
    return day


def clock(text: str) -> dt.time:
    try:
        hour, minute = map(int, text.upper().removesuffix("Z").split(":"))
        return dt.time(hour, minute, tzinfo=dt.UTC if text.upper().endswith("Z") else None)
    except ValueError:
        raise InputError(
            f"{text!r} is not a time of day. Write it as 12:00 for local time, or 09:00Z for UTC."
        ) from None


def target(text: str) -> str:
    if (name := text.strip().lower()) not in ("tmax", "tmin"):
        raise InputError(f"{text!r} is not a target. Choose tmax for the day's high, or tmin for its low.")
    return name


def moment(text: str) -> dt.datetime:
    try:
        found = dt.datetime.fromisoformat(text.upper())
    except ValueError:
        raise InputError(f"{text!r} is not a time. Write it as 2026-03-01T12:00Z.") from None
    if found.tzinfo is None:
        raise InputError(f"{text} has no time zone. Add Z for UTC, or an offset such as +09:00.")
    date(found.date().isoformat())
    return found
