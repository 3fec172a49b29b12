"""The time now. Commands take it from here, or from a clock that they are given."""

import datetime as dt


def utc_now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)
