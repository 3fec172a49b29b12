"""Checks of plain arguments. Each refusal names the argument."""

import datetime as dt
import os
import re
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.units import Unit

Label: TypeAlias = str | int

UNIT_SPELLINGS = re.compile(r"(?:°|deg(?:rees?)?[ _]?)?(?:(?P<C>c|celsius)|(?P<F>f|fahrenheit))", re.IGNORECASE)
# Outside these a date is a slip, and would make a history of millions of days.
_FIRST_YEAR, _LAST_YEAR = np.datetime64("1750"), np.datetime64("2250")
_LARGEST_INTEGER = 2**63 - 1


def refusal(argument: str, wanted: str, given: object) -> InputError:
    is_long = isinstance(given, Mapping) or bool(getattr(given, "ndim", False))
    shown = f"this {type(given).__name__}" if is_long else reprlib.repr(given)
    return InputError(f"{argument} must be {wanted}, not {shown}.")


def unit_named(name: object, argument: str = "unit") -> Unit:
    if not (found := isinstance(name, str) and UNIT_SPELLINGS.fullmatch(name.strip())):
        raise refusal(argument, "'C' or 'F'", name)
    return "C" if found["C"] else "F"


def is_whole(value: Any, least: float, most: float) -> bool:
    is_number = isinstance(value, int | float | np.number) and not isinstance(
        value, bool | np.timedelta64 | np.complexfloating
    )
    return bool(is_number and least <= value <= most and not value % 1)


def whole_number(argument: str, value: Any, least: int, most: int) -> int:
    if not is_whole(value, least, most):
        raise refusal(argument, f"a whole number from {least:,} to {most:,}", value)
    return int(value)


def flag(argument: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refusal(argument, "True or False", value)
    return bool(value)


def text(argument: str, value: object) -> str:
    if not isinstance(value, str):
        raise refusal(argument, "a name", value)
    return value


def label(argument: str, value: Any) -> Label:
    """Of a column, as a type that JSON can hold."""
    if isinstance(value, str):
        return str(value)
    if not is_whole(value, -_LARGEST_INTEGER, _LARGEST_INTEGER):
        raise refusal(argument, "given by column name", value)
    return int(value)


def listed(argument: str, values: object, wanted: str) -> list[Any]:
    if not isinstance(values, Iterable) or isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) < 1:
        raise refusal(argument, wanted, values)
    return list(values.to_numpy() if isinstance(values, pd.DataFrame) else values)


def labels(argument: str, values: object) -> list[Label]:
    """One name, or several."""
    given = [values] if isinstance(values, str) else listed(argument, values, "a list of column names")
    names = [label(argument, value) for value in given]
    if len(set(map(str, names))) < len(names):
        raise InputError(f"{argument} names a column twice.")
    return names


def numbers(argument: str, values: Any) -> Array:
    """An array of floats, with NaN for what is missing. Truth values and times are not numbers."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "fiuOU":
            return np.asarray(np.where(pd.isna(array), np.nan, array) if array.dtype == object else array, float)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{argument} must hold numbers: {str(error)[:100]}") from error
    raise InputError(f"{argument} must hold numbers, not {array.dtype}.")


def generator(seed: object) -> np.random.Generator:
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(whole_number("seed", seed, 0, _LARGEST_INTEGER))


def dates(argument: str, values: pd.Series) -> Array:
    """The calendar dates, whatever their times and zone."""
    try:
        times = values if values.dtype.kind == "M" else pd.to_datetime(values.astype(str), format="ISO8601")
        days: Array = times.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{argument}: Dates must be dates, such as 2026-03-01. {str(error).split('. ')[0]}") from error
    if not ((days >= _FIRST_YEAR) & (days < _LAST_YEAR)).all():
        raise InputError(f"{argument}: Dates must be given, in the years {_FIRST_YEAR} to {_LAST_YEAR}.")
    return days.astype("datetime64[us]")


def date(argument: str, value: object) -> np.datetime64:
    if not isinstance(value, str | dt.date | np.datetime64):
        raise refusal(argument, "a date, such as '2026-03-01'", value)
    day: np.datetime64 = dates(argument, pd.Series([value], dtype=object))[0]
    return day


def file_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise refusal("path", "the name of a file", path)
    return Path(path)


def write_text(path: object, content: str) -> None:
    file = file_path(path)
    try:
        file.write_text(content, encoding="utf-8")
    except (OSError, ValueError) as error:
        raise InputError(f"path cannot be written: {error}") from error
