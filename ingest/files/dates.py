"""Dates and times as people spell them. An order of day and month is never guessed."""

import datetime as dt
import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.timeline import instants
from ingest.files.cells import is_missing, require
from ingest.files.sheet import CellError, Sheet

_FIRST_YEAR, _LAST_YEAR = 1900, 2099
_MONTHS = "january february march april may june july august september october november december"
_SPREADSHEET_EPOCH = dt.date(1899, 12, 30)

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MAX_CHARACTERS = 80
_MAX_OFFSET_HOURS = 14

_ISO_CLOCK = r"(19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-5][0-9](\.[0-9]{1,6})?)?"
_ISO_INSTANT = _ISO_CLOCK + r"(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])"
_SINCE_1970 = r"[1-3][0-9]{9}([0-9]{3})?"
# A spreadsheet's count of days, with the time of day as its fraction.
_SERIAL_TIME = r"[3-6][0-9]{4}[.,][0-9]+"
# A run as weather centres name it, 2026030112, has as many digits as the seconds since 1970.
_DATE_AND_HOUR = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])"
_CLOCK = re.compile(
    r"(?P<date>.+?)(?:t|,?\s+)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?P<zone>.*)"
)
# A bare +1 may be what is left of +10:00, so one digit needs a zone's name before it or minutes after.
_OFFSET = re.compile(
    r"z|utc|gmt|(?![+-]\d$)(?:(?:utc|gmt) ?)?"
    r"(?P<sign>[+-])(?P<hours>\d\d|\d(?=:|$))(?::?(?P<minutes>[0-5]\d))?(?: utc)?"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]\s?(\d\d?)[-/.]\s?(\d\d?)\.?|(\d{4})(\d\d)(\d\d)|(\d{4})年(\d\d?)月(\d\d?)日")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_DAY_THEN_NAME = re.compile(r"(?P<day>\d\d?)(st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})\.?[-/, ]*(?P<year>\d{4}|\d\d)")
_NAME_THEN_DAY = re.compile(r"(?P<month>[a-z]{3,9})\.?[-/ ](?P<day>\d\d?)(st|nd|rd|th)?[-/, ]+(?P<year>\d{4}|\d\d)")


@dataclass(frozen=True)
class Calendar:
    """Reads one file's dates. `day_first` is None while nothing settles the order.

    `year_last` is false where a year of two digits may as well come first, as in 26/03/01.
    `zone` is that of the times that name none.
    """

    day_first: bool | None = None
    year_last: bool = True
    zone: ZoneInfo | None = None

    @classmethod
    def of(cls, sheet: Sheet, columns: list[str], day_first: bool | None, zone: ZoneInfo | None = None) -> "Calendar":
        """Take the order from the user, or else from any date in the file that has only one reading."""
        if day_first is not None:
            return cls(day_first, zone=zone)
        dates: list[re.Match[str]] = []
        for column in (column for column in columns if column in sheet.cells):
            texts = sheet.texts(column)
            plain = (_WEEKDAY.sub("", _plain(text)) for text in texts[~texts.str.match("[0-9]{4}")])
            dates += filter(None, map(_YEAR_LAST.match, plain))
        orders = {int(date[1]) > 12 for date in dates if (int(date[1]) > 12) != (int(date[3]) > 12)}
        if len(orders) > 1:
            raise InputError(
                f"{sheet.origin} has dates with the day first and with the month first, such as "
                f"{max(dates, key=lambda date: int(date[1]))[0]} and {max(dates, key=lambda date: int(date[3]))[0]}. "
                "Write them as 2026-03-01."
            )
        return cls(orders.pop() if orders else None, not _may_begin_with_year(dates), zone)

    def dates(self, texts: pd.Index) -> Array:
        def date(text: str) -> dt.date:
            day, clock, zone = self._split(text)
            if not re.fullmatch("[a-z]{0,5}", zone):
                _offset(zone, text)
            if clock:
                raise CellError(text, "has a time of day. Write the station's local date alone")
            return day

        return np.array([date(text) for text in texts], "datetime64[us]")

    def dates_of_any_time(self, texts: pd.Index) -> Array:
        return np.array([self._split(text)[0] for text in texts], "datetime64[us]")

    def instants(self, texts: pd.Index) -> Array:
        """NaT for a missing cell."""
        values = instants(_iso(texts, _ISO_INSTANT)).copy()
        if self.zone is not None:
            local = _iso(texts, _ISO_CLOCK).tz_localize(None).tz_localize(self.zone, ambiguous="NaT", nonexistent="NaT")
            values = np.where(local.isna(), values, instants(local))
        counted = np.asarray(texts.str.fullmatch(_SINCE_1970))
        values[counted] = _since_1970(texts[counted])
        others = np.isnat(values) & ~is_missing(texts)
        values[others] = [self._instant(text) for text in texts[others].tolist()]
        return np.asarray(values)

    def required_instants(self, texts: pd.Index) -> Array:
        require(texts, ~is_missing(texts), "is empty")
        return self.instants(texts)

    def _instant(self, text: str) -> np.datetime64:
        if re.fullmatch(_SERIAL_TIME, text):
            raise CellError(text, "looks like a spreadsheet's number for a time. Format its column as a date and time")
        day, clock, zone = self._split(text)
        ahead = _offset(zone, text) if zone else self._own_offset(dt.datetime.combine(day, dt.time(0)) + clock, text)
        return np.datetime64(day, "us") + np.timedelta64(clock - ahead)

    def _own_offset(self, wall: dt.datetime, text: str) -> dt.timedelta:
        if ":" not in text:
            raise CellError(text, "has no time of day and no time zone. Write it as 2026-03-01T12:00Z")
        if self.zone is None:
            raise CellError(text, "has no time zone. Add Z for UTC or an offset such as +09:00, or pass --zone")
        earlier, later = (self.zone.utcoffset(wall.replace(fold=fold)) for fold in (0, 1))
        if earlier is None or earlier != later:
            raise CellError(text, f"came twice or never in {self.zone}, as the clocks changed. Add its offset")
        return earlier

    def _split(self, text: str) -> tuple[dt.date, dt.timedelta, str]:
        if not text:
            raise CellError(text, "is empty")
        if len(text) > _MAX_CHARACTERS:
            raise CellError(text, "is too long for a date or time")
        weekday = _WEEKDAY.match(_plain(text))
        plain = _WEEKDAY.sub("", _plain(text))
        found = _CLOCK.fullmatch(plain)
        try:
            day = self._day(found["date"] if found else plain, text)
            if not _FIRST_YEAR <= day.year <= _LAST_YEAR:
                raise CellError(text, f"is not between {_FIRST_YEAR} and {_LAST_YEAR}")
            if weekday and weekday[1] != _WEEKDAYS[day.weekday()]:
                raise CellError(text, f"names the wrong day of the week: {day} is a {day:%A}")
            return (day, _time_of_day(found), found["zone"]) if found else (day, dt.timedelta(0), "")
        except ValueError as error:
            raise CellError(text, "is not a date or time. Write it as 2026-03-01 or 2026-03-01T12:00Z") from error

    def _day(self, plain: str, text: str) -> dt.date:
        if found := _YEAR_FIRST.fullmatch(plain):
            return dt.date(*map(int, filter(None, found.groups())))
        if found := _YEAR_LAST.fullmatch(plain):
            first, second = int(found[1]), int(found[3])
            if len(found[4]) == 2 and found[2] == "-":
                raise CellError(text, "may begin or end with its year. Write the year in full")
            if len(found[4]) == 2 and not self.year_last:
                raise CellError(
                    text,
                    "is ambiguous: it may begin or end with its year. Write the year in full or, "
                    "if it comes last, add --day-first or --month-first",
                )
            # Nobody writes the month first with dots.
            day_first = True if self.day_first is None and (found[2] == "." or first == second) else self.day_first
            if day_first is None:
                raise CellError(text, "may have the day or the month first. Add --day-first or --month-first")
            return dt.date(_year(found[4]), *((second, first) if day_first else (first, second)))
        if found := _DAY_THEN_NAME.fullmatch(plain) or _NAME_THEN_DAY.fullmatch(plain):
            month = [name.startswith(found["month"]) for name in _MONTHS.split()].index(True) + 1
            return dt.date(_year(found["year"]), month, int(found["day"]))
        # 20260 is more likely what is left of 20260301 than a spreadsheet's day in 1955.
        if re.fullmatch(r"(?!20)[2-6]\d{4}([.,]0+)?", plain):
            return _SPREADSHEET_EPOCH + dt.timedelta(days=int(plain[:5]))
        raise ValueError(plain)


def _iso(texts: pd.Index, pattern: str) -> pd.DatetimeIndex:
    """All at once, which is quick. NaT where a text does not fit the pattern, or is no real time."""
    return pd.to_datetime(texts.where(texts.str.fullmatch(pattern)), format="ISO8601", utc=True, errors="coerce")


def _since_1970(texts: pd.Index) -> Array:
    """Seconds, or milliseconds."""
    doubt = "may be a date and an hour, or seconds since 1970. Write it as 2026-03-01T12:00Z"
    require(texts, ~np.asarray(texts.str.fullmatch(_DATE_AND_HOUR)), doubt)
    return np.asarray(texts.str.ljust(13, "0").astype("int64")).astype("datetime64[ms]")


def _plain(text: str) -> str:
    return " ".join(text.lower().removeprefix("'").split())


def _time_of_day(clock: re.Match[str]) -> dt.timedelta:
    hour, minute, second = int(clock["hour"]), int(clock["minute"]), float((clock["second"] or "0").replace(",", "."))
    if hour > 23 or minute > 59 or second >= 60:
        raise ValueError("no such time")
    if (hour > 12 and clock["half"] == "am") or (hour == 0 and clock["half"] == "pm"):
        raise ValueError("the hour is in the other half of the day")
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    return dt.timedelta(hours=hour, minutes=minute, seconds=second)


def _offset(zone: str, text: str) -> dt.timedelta:
    """How far the zone is ahead of UTC."""
    found = _OFFSET.fullmatch(zone)
    if not found or int(found["hours"] or 0) > _MAX_OFFSET_HOURS:
        raise CellError(text, "has a time zone that is ambiguous. Write Z, or an offset such as +09:00")
    ahead = dt.timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    return -ahead if found["sign"] == "-" else ahead


def _may_begin_with_year(dates: list[re.Match[str]]) -> bool:
    """Days vary more than years do. So the year is last if the first number varies more, or cannot be a year."""
    short = [date for date in dates if len(date[4]) == 2]
    readable = all(len(date[1]) == 2 and int(date[3]) <= 12 and 1 <= int(date[4]) <= 31 for date in short)
    return bool(short) and readable and len({date[1] for date in short}) <= len({date[4] for date in short})


def _year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 69 else 1900)
