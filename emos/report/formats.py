"""Numbers as people read them."""

import math

from emos.scores.intervals import Estimate

NOTHING = "–"


def number(value: float | None, spec: str = ".3f") -> str:
    return NOTHING if value is None or not math.isfinite(value) else format(value, spec)


def percent(value: float | None) -> str:
    """Never 0% or 100% for something that is merely unlikely or likely."""
    if value is not None and (0 < value < 0.0005 or 0.9995 <= value < 1):
        return "<0.1%" if value < 0.5 else ">99.9%"
    return number(value, ".1%")


def chance(value: float) -> str:
    return "<1%" if value < 0.01 else ">99%" if value > 0.99 else f"{value:.0%}"


def cents(price: float | None) -> str:
    """A price or an edge of a share that pays 1, with its tenth only where it has one."""
    return number(None if price is None else price * 100, ".1f").removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def interval(estimate: Estimate, spec: str = "+.3f", *, note: bool = False) -> str:
    if math.isnan(estimate.low):
        return number(estimate.value, spec)
    crossing = ", which crosses zero" * (note and estimate.crosses_zero)
    return f"{estimate.value:{spec}} [{estimate.low:{spec}}, {estimate.high:{spec}}]{crossing}"
