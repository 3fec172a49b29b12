"""Dates and times as people spell them. An order of day and month is never guessed."""

import datetime as dt
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.arrays import Array
from ingest.files.cells import is_missing, require
from ingest.files.sheet import CellError, Sheet

_FIRST_YEAR, _LAST_YEAR = 1900, 2099
_MONTHS = "january february march april may june july august september october november december"
_SPREADSHEET_EPOCH = dt.date(1899, 12, 30)

_ISO_INSTANT = (
    r"(19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?(Z|[+-][0-9]{2}:[0-9]{2})"
)
_CLOCK = re.compile(
    r"(?P<date>.+?)(?:t|,?\s+)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?P<zone>.*)"
)
_OFFSET = re.compile(r"(?:z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]\s?(\d\d?)[-/.]\s?(\d\d?)\.?|(\d{4})(\d\d)(\d\d)|(\d{4})年(\d\d?)月(\d\d?)日")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_DAY_THEN_NAME = re.compile(r"(?P<day>\d\d?)(st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})\.?[-/, ]*(?P<year>\d{4}|\d\d)")
_NAME_THEN_DAY = re.compile(r"(?P<month>[a-z]{3,9})\.?[-/ ](?P<day>\d\d?)(st|nd|rd|th)?[-/, ]+(?P<year>\d{4}|\d\d)")


@dataclass(frozen=True)
class Calendar:
    """Reads one file's dates. `day_first` is None while nothing settles the order."""

    day_first: bool | None = None

    @classmethod
    def of(cls, sheet: Sheet, columns: list[str], day_first: bool | None) -> "Calendar":
        """Take the order from the user, or else from any date in the file that has only one reading."""
        if day_first is not None:
            return cls(day_first)
        for column in (column for column in columns if column in sheet.cells):
            texts = sheet.cells[column].cat.categories
            for text in texts[texts.str.match(r"[0-9]{1,2}[-/.]")]:
                if (found := _YEAR_LAST.match(text)) and (int(found[1]) > 12) != (int(found[3]) > 12):
                    return cls(int(found[1]) > 12)
        return cls()

    def dates(self, texts: pd.Index) -> Array:
        def date(text: str) -> dt.date:
            day, clock, _ = self._split(text)
            if clock:
                raise CellError(text, "has a time of day. Write the station's local date alone")
            return day

        return np.array([date(text) for text in texts], "datetime64[us]")

    def dates_of_any_time(self, texts: pd.Index) -> Array:
        return np.array([self._split(text)[0] for text in texts], "datetime64[us]")

    def instants(self, texts: pd.Index) -> Array:
        """NaT for a missing cell."""
        iso = texts.where(texts.str.fullmatch(_ISO_INSTANT))
        values = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce").to_numpy("datetime64[us]", copy=True)
        others = np.isnat(values) & ~is_missing(texts)
        values[others] = [self._instant(text) for text in texts[others]]
        return np.asarray(values)

    def required_instants(self, texts: pd.Index) -> Array:
        require(texts, ~is_missing(texts), "is empty")
        return self.instants(texts)

    def _instant(self, text: str) -> np.datetime64:
        if re.fullmatch(r"[0-9]{10}([0-9]{3})?", text):
            return np.datetime64(int(text), "s") if len(text) == 10 else np.datetime64(int(text), "ms")
        day, clock, zone = self._split(text)
        if not zone:
            raise CellError(text, "has no time zone. Add Z for UTC, or an offset such as +09:00")
        offset = _OFFSET.fullmatch(zone)
        if not offset or int(offset["hours"] or 0) > 14:
            raise CellError(text, "has a time zone that is ambiguous. Write Z, or an offset such as +09:00")
        ahead = dt.timedelta(hours=int(offset["hours"] or 0), minutes=int(offset["minutes"] or 0))
        return np.datetime64(day, "us") + np.timedelta64(clock - (-ahead if offset["sign"] == "-" else ahead))

    def _split(self, text: str) -> tuple[dt.date, dt.timedelta, str]:
        plain = _WEEKDAY.sub("", " ".join(text[:80].lower().removeprefix("'").split()))
        found = _CLOCK.fullmatch(plain)
        try:
            day = self._day(found["date"] if found else plain, text)
            if not _FIRST_YEAR <= day.year <= _LAST_YEAR:
                raise CellError(text, f"is not between {_FIRST_YEAR} and {_LAST_YEAR}")
            if not found:
                return day, dt.timedelta(0), ""
            hour, second = int(found["hour"]), float((found["second"] or "0").replace(",", "."))
            if found["half"] and hour <= 12:
                hour = hour % 12 + 12 * (found["half"] == "pm")
            clock = dt.time(hour, int(found["minute"]), int(second))
        except ValueError as error:
            raise CellError(text, "is not a date or time. Write it as 2026-03-01 or 2026-03-01T12:00Z") from error
        return day, dt.timedelta(hours=clock.hour, minutes=clock.minute, seconds=second), found["zone"]

    def _day(self, plain: str, text: str) -> dt.date:
        if found := _YEAR_FIRST.fullmatch(plain):
            return dt.date(*map(int, filter(None, found.groups())))
        if found := _YEAR_LAST.fullmatch(plain):
            first, second = int(found[1]), int(found[3])
            if len(found[4]) == 2 and found[2] == "-":
                raise CellError(text, "may begin or end with its year. Write the year in full")
            # Nobody writes the month first with dots.
            day_first = True if self.day_first is None and (found[2] == "." or first == second) else self.day_first
            if day_first is None:
                raise CellError(text, "may have the day or the month first. Add --day-first or --month-first")
            return dt.date(_year(found[4]), *((second, first) if day_first else (first, second)))
        if found := _DAY_THEN_NAME.fullmatch(plain) or _NAME_THEN_DAY.fullmatch(plain):
            month = [name.startswith(found["month"]) for name in _MONTHS.split()].index(True) + 1
            return dt.date(_year(found["year"]), month, int(found["day"]))
        if re.fullmatch(r"[2-6]\d{4}([.,]0+)?", plain):
            return _SPREADSHEET_EPOCH + dt.timedelta(days=int(plain[:5]))
        raise ValueError(plain)


def _year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 69 else 1900)
