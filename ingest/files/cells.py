"""Numbers and names as people spell them. Each parser takes a column's distinct texts."""

import difflib
import re
import string
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.stations import Stations
from emos.core.targets import TMAX, TMIN
from emos.core.units import is_placeholder
from ingest.files.sheet import CellError

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "m", "-", "–", "—", "\\n"})
YES, NO = ("1", "true", "yes", "y", "t", "won", "win"), ("0", "false", "no", "n", "f", "lost", "loss")
TARGET_SPELLINGS = {TMAX.name: "t?_?max(imum)?|high(est)?", TMIN.name: "t?_?min(imum)?|low(est)?"}
# What arithmetic in single precision can leave, as in 1.0000001.
FLOAT_ERROR = 1e-6
_MAX_NAME_LENGTH = 64
_LARGEST_AMOUNT = 1e9
_UNITS = {"c": "C", "celsius": "C", "degc": "C", "f": "F", "fahrenheit": "F", "degf": "F"}


def is_missing(texts: pd.Index) -> Array:
    return np.asarray(texts.str.lower().isin(MISSING))


def numbers(texts: pd.Index, marks: str = "°$") -> Array:
    """A comma is a decimal comma, for no temperature or price reaches a thousand."""
    plain = texts.str.replace("[−–]", "-", regex=True).str.replace(",", ".").str.removeprefix("'")
    plain = plain.str.replace(marks, "", regex=True).str.strip()
    valid = np.asarray(plain.str.fullmatch(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf)", case=False))
    require(texts, valid | is_missing(texts), "is not a number")
    return np.asarray(plain.where(valid, "nan").astype(float))


def quantities(texts: pd.Index) -> Array:
    values = _large_numbers(texts, marks="[°%]$")
    require(texts, ~is_placeholder(values), "stands for a missing value, by its looks. Leave it empty")
    return values


def amounts(texts: pd.Index, decimal_commas_elsewhere: bool = False) -> Array:
    """Shares, or dollars. An accountant writes −40 as (40)."""
    values = _large_numbers(texts, r"\$|^\(|\)$", decimal_commas_elsewhere)
    require(texts, np.asarray(texts.str.fullmatch(r"[^()]*|\([$0-9.][^()−–-]*\)")), "is not a number")
    require(texts, ~(np.abs(values) > _LARGEST_AMOUNT), "is too large")
    return np.where(texts.str.startswith("("), -values, values)


def _large_numbers(texts: pd.Index, marks: str, decimal_commas_elsewhere: bool = False) -> Array:
    """Numbers of any size. 1,013 and 1.013 each have two readings, between which the other cells decide."""

    def having(pattern: str) -> Array:
        return np.asarray(texts.str.contains(pattern))

    comma, point = (having(rf"^[^0-9.,]*[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}[^0-9.,e]*$") for mark in ",.")
    decimal_commas, decimal_points = (
        (having(f"[{mark}][^.,]*$") & ~doubtful).any() for mark, doubtful in ((",", comma), (".", point))
    )
    advice = "or a thousands mark. Write thousands as 1013, and decimals as 1.0130"
    require(texts, ~comma | (decimal_commas and not decimal_points), f"may have a decimal comma {advice}")
    require(texts, ~point | (not (decimal_commas or decimal_commas_elsewhere)), f"may have a decimal point {advice}")
    # A mark before three digits parts thousands if it is a space, or if the other mark follows.
    thousands = r"(?<=[0-9])([\s']|,(?=[0-9,]+\.)|\.(?=[0-9.]+,))(?=[0-9]{3}(?![0-9]))"
    plain = pd.Index([re.sub(thousands, "", text) for text in texts.tolist()], dtype=str)
    try:
        return numbers(plain, marks)
    except CellError as error:
        raise CellError(texts[plain == error.text][0], error.cause) from None


def probabilities(texts: pd.Index) -> Array:
    hundredths = np.asarray(texts.str.contains(r"[0-9]\s*[%¢]$"))
    values = numbers(texts, marks=r"^\$|[%¢$]$")
    values = np.where(hundredths, np.round(values / 100, 14), values)
    outside = (values < -FLOAT_ERROR) | (values > 1 + FLOAT_ERROR)
    require(texts, ~outside, "is not between 0 and 1. Write 31 cents as 0.31 or 31%")
    return np.asarray(np.clip(values, 0, 1))


def bin_ends(texts: pd.Index) -> Array:
    """NaN for an open end.

    Programs write an empty cell as NaN, NA or null, so those are open ends too. But beside empty
    cells they mean something else, and #N/A and M always stand for a value that was lost.
    """
    missing = is_missing(texts) & (texts != "")
    lost = missing & (texts.str.lower().isin(["#n/a", "m"]) | ("" in texts))
    require(texts, ~lost, "may be an open end or a lost value. Leave an open end empty")
    degrees = numbers(texts)
    whole = np.round(degrees) + 0.0
    return np.where(np.isclose(degrees, whole, rtol=FLOAT_ERROR, atol=FLOAT_ERROR), whole, degrees)


def units(texts: pd.Index) -> Array:
    found = texts.str.lower().str.replace("[° ]|rees?|\N{REPLACEMENT CHARACTER}", "", regex=True).map(_UNITS)
    require(texts, np.asarray(found.notna()), "is not a unit. Write C or F")
    return np.asarray(found, object)


def targets(texts: pd.Index) -> Array:
    """An empty cell is the high, except beside lows, where it may stand for the cell above."""
    high, low = (np.asarray(texts.str.fullmatch(TARGET_SPELLINGS[one.name], case=False)) for one in (TMAX, TMIN))
    require(texts, high | low | ((texts == "") & ~low.any()), "is not tmax, the day's high, or tmin, its low")
    return np.where(low, TMIN.name, TMAX.name).astype(object)


def names(texts: pd.Index) -> Array:
    """Sources, predictors and venues, in lower case."""
    require(texts, np.asarray(texts != ""), "is empty")
    lower = texts.str.lower()
    bare = lower.str.strip(".,;: ")
    require(
        texts,
        np.asarray((bare == lower) | ~bare.isin(lower)),
        "differs from another name in its column only by punctuation. Write both alike, or so that they differ more",
    )
    return _labels(texts, texts)


def _labels(texts: pd.Index, labels: pd.Index) -> Array:
    require(texts, ~np.asarray(texts.str.contains("\N{REPLACEMENT CHARACTER}")), "is garbled. Save the file as UTF-8")
    plain = [text.isprintable() and len(text) <= _MAX_NAME_LENGTH for text in texts]
    require(texts, np.array(plain, bool), f"is not one line of at most {_MAX_NAME_LENGTH} characters")
    return np.asarray(labels.str.lower(), object)


def members(texts: pd.Index) -> Array:
    """`1`, `01` and `1.0` are one member, and a blank is member 0."""
    labels = texts.where(~is_missing(texts), "0").str.replace(r"^0*([0-9]+)([.,]0*)?$", r"\1", regex=True)
    return _labels(texts, labels)


def venues(stations: Stations) -> Callable[[pd.Index], Array]:
    """Any name will do, except a misspelling of a known venue, which would split its ladders."""

    def checked(texts: pd.Index) -> Array:
        for text, name in zip(texts, found := names(texts), strict=True):
            close = difflib.get_close_matches(name.strip(string.punctuation), stations.venues, 1, 0.85)
            if close and name not in stations.venues:
                raise CellError(text, f"looks like {close[0]}. Write that, or a name that differs more")
        return found

    return checked


def station_codes(stations: Stations) -> Callable[[pd.Index], Array]:
    def code(text: str) -> str:
        if not text:
            raise CellError(text, "is empty. If the row holds a total, units or a note, remove it or begin it with #")
        try:
            found = stations.named(text)
        except InputError as error:
            raise CellError(text, "is unknown. See `emos stations`, or add it to your stations.yaml") from error
        if len(found) > 1:
            raise CellError(text, f"could be {' or '.join(station.icao for station in found)}. Write the ICAO code")
        return found[0].icao

    return each(code, object)


def each(parse: Callable[[str], Any], dtype: Any) -> Callable[[pd.Index], Array]:
    return lambda texts: np.array([parse(text) for text in texts], dtype)


def require(texts: pd.Index, valid: Array, cause: str) -> None:
    if not valid.all():
        raise CellError(texts[int(valid.argmin())], cause)
