"""A table of the user's own trades: which way each went, and what it cost."""

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.timeline import in_utc
from ingest.files import cells
from ingest.files.dates import Calendar
from ingest.files.sheet import Sheet
from ingest.store import schema
from ingest.store.fills import repeats

_BUY, _SELL = "buy|bought|purchase", "sell|sold|sale"
_MOST_REPEATS = np.iinfo(schema.FILLS.columns["repeat"]).max
_WAYS_TO_SELL = "Write a sale with negative shares, or name the column of buy and sell with --column action=NAME"


def fill_columns(sheet: Sheet, calendar: Calendar) -> dict[str, object]:
    side, shares = sheet.labels("side", _sides), _signed_shares(sheet)
    price = sheet.parsed("price", cells.probabilities)
    sheet.check(np.isnan(price), "price is empty")
    fee = sheet.parsed("fee", cells.amounts) if "fee" in sheet.cells else np.full(len(shares), np.nan)
    sheet.check(fee < 0, "fee is below 0. Write what you paid")
    sheet.check(fee > np.abs(shares), "fee is more than its shares can ever pay. Write it in dollars, not cents")
    time = in_utc(sheet.parsed("time", calendar.required_instants))
    return {"side": side, "time": time, "shares": shares, "price": price, "fee": fee}


def with_repeats(sheet: Sheet, fills: pd.DataFrame) -> pd.DataFrame:
    repeat = repeats(fills)
    sheet.check((repeat > _MOST_REPEATS).to_numpy(), f"over {_MOST_REPEATS:,} fills are alike. Add up their shares")
    return fills.assign(repeat=repeat.astype("int16"))


def _signed_shares(sheet: Sheet) -> Array:
    decimal_commas = bool(sheet.matches("price", ".*,.*").any())
    shares = sheet.parsed("shares", lambda texts: cells.amounts(texts, decimal_commas))
    if "action" in sheet.cells:
        sold = sheet.parsed("action", _is_sale)
        sheet.check(~sold & (shares < 0), "action says buy, but negative shares are a sale")
        shares = np.where(sold, -np.abs(shares), shares)
    else:
        _refuse_unmarked_sales(sheet, shares)
    return shares


def _refuse_unmarked_sales(sheet: Sheet, shares: Array) -> None:
    """Whatever its column is called, a sale is never read as a purchase."""
    for name in sheet.cells.columns.difference(list(schema.FILLS.columns), sort=False):
        words = set(sheet.texts(name).str.lower())
        if name in ("is_buy", "buy", "bought") and words <= {*cells.YES, *cells.NO}:
            marks = "|".join(cells.NO)
        elif name in ("is_sell", "is_sale", "sell", "sold") and words <= {*cells.YES, *cells.NO}:
            marks = "|".join(cells.YES)
        else:
            marks = "s" if words <= {"b", "s"} else rf"([a-z]+[ _-])?({_SELL})([ _-](yes|no|limit|market|to close))?"
        sheet.check(
            sheet.matches(name, marks) & (shares > 0),
            f"{sheet.headings[name]} marks a sale, but its shares are positive. {_WAYS_TO_SELL}",
        )


def _sides(texts: pd.Index) -> Array:
    sides = texts.str.lower()
    cells.require(
        texts,
        ~np.asarray(sides.str.contains(f"{_BUY}|{_SELL}")),
        "says which way the trade went, but side is the contract: yes or no. If another column has that, "
        "pass --column action=side --column side=NAME",
    )
    cells.require(texts, np.asarray(sides.isin(["yes", "y", "no", "n"])), "is not yes or no")
    return np.where(sides.str.startswith("y"), "yes", "no").astype(object)


def _is_sale(texts: pd.Index) -> Array:
    sold = np.asarray(texts.str.fullmatch(f"s|{_SELL}", case=False))
    cells.require(texts, sold | np.asarray(texts.str.fullmatch(f"b|{_BUY}", case=False)), "is not buy or sell")
    return sold
