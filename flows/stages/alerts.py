"""One short message when a trade appears, a held position's forecast moves, or a feed goes stale."""

import datetime as dt
import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emos.core.errors import EmosError
from emos.core.quotes import MAX_PRICE_AGE
from emos.core.targets import TARGETS
from emos.report.health import STALE_OBSERVATION, STALE_RUN
from flows.display.text import printable
from flows.folder import DataFolder
from flows.stages.desk import Scope, positions_at, ticket_at
from flows.stages.fit import Question
from ingest.forecasts.sources import retired_sources
from ingest.store import Snapshot, Store, Transaction, alerts, schema
from ingest.transport.notifier import Notifier

log = logging.getLogger(__name__)

# In the chance that a held position wins.
MOVE = 0.10
# Some airports are silent all night, so this holds only for all the stations together.
_STALE_REPORTS = dt.timedelta(hours=6)
_STALE_BOOKS: dt.timedelta = MAX_PRICE_AGE.astype(dt.timedelta)
_MOST_LINES = 10
_UNPROVEN = "The record has not shown that such trades pay."


@dataclass(frozen=True)
class Notice:
    """A `subject` is told once. One with a `chance` is told instead whenever that has moved by `MOVE`."""

    subject: str
    words: str
    chance: float = math.nan
    caveat: str = ""

    def line(self, told: Mapping[str, float]) -> str | None:
        if math.isnan(self.chance):
            return None if self.subject in told else self.words
        was = told.get(self.subject, self.chance)
        return f"{self.words}: now {self.chance:.0%}, was {was:.0%}." if abs(self.chance - was) >= MOVE else None


def alert(workspace: DataFolder, notifiers: Sequence[Notifier], asked: Question, feeds: Collection[str]) -> None:
    """What holds now and has not been told, so a message that could not be sent is made anew by the next look."""
    now, scope = asked.now, Scope(asked.stations, asked.venues, recipe=asked.recipe)
    codes = [station.icao for station in asked.stations]
    notices = workspace.store.read(lambda snapshot: list(_stale_feeds(snapshot, feeds, codes, now)))
    try:
        notices += _positions(positions_at(workspace, now, scope))
        notices += _trades(ticket_at(workspace, now, scope))
    except EmosError as error:
        log.warning(f"No alert could be made of the trades. {error}")
    for notifier in notifiers:
        tell(workspace.store, notifier, notices, now)


def tell(store: Store, notifier: Notifier, notices: Sequence[Notice], now: dt.datetime) -> None:
    """It is recorded before it is sent, so that neither a kill nor a second run at once can repeat it."""

    def claim(transaction: Transaction) -> dict[Notice, str]:
        told = alerts.last_told(transaction, notifier.number)
        lines = {one: line for one in notices if (line := one.line(told))}
        kept = {one.subject: one.chance for one in notices if one in lines or one.subject not in told}
        alerts.record(transaction, notifier.number, kept, now)
        return lines

    lines = store.write("Alert", claim)
    if lines and not notifier.send("emos", _message(lines)):
        subjects = [one.subject for one in lines]
        store.write("Take back an alert", lambda change: alerts.take_back(change, notifier.number, subjects, now))
        log.warning(f"An alert to address {notifier.number} of `notify` was not sent. The next look tries again.")


def _message(lines: Mapping[Notice, str]) -> str:
    shown = list(lines.values())[:_MOST_LINES]
    if left := len(lines) - len(shown):
        shown.append(f"And {left} more: see `emos trades`, `emos positions` and `emos status`.")
    shown += dict.fromkeys(one.caveat for one in lines if one.caveat)
    return "\n".join(" ".join(printable(line).split()) for line in shown)


def _trades(ticket: dict[str, Any]) -> Iterator[Notice]:
    for trade in (one for one in ticket["trades"] if not one["stale"]):
        what = f"{abs(trade['shares']):g} {trade['side']} at {trade['price']:.3f}, limit {trade['limit_price']:.3f}"
        yield Notice(
            f"{trade['action']} {_subject(trade)}",
            f"{trade['action'].capitalize()} {what}, fair {trade['fair_value']:.3f}: {_name(trade)}.",
            caveat="" if ticket["record"][trade["target"]]["pays_after_costs"] == "yes" else _UNPROVEN,
        )


def _positions(held: dict[str, Any]) -> Iterator[Notice]:
    for one in held["positions"]:
        # Without prices the chance is the model's alone, and a change to that is no move.
        if not math.isnan(one["chance"] + one["mark"]):
            yield Notice(f"hold {_subject(one)}", f"Your {one['side']} on {_name(one)}", one["chance"])


def _subject(one: dict[str, Any]) -> str:
    return " ".join(str(one[name]) for name in ("side", "venue", "station", "target", "date", "bin"))


def _name(one: dict[str, Any]) -> str:
    return f"{one['city']} {TARGETS[one['target']].word} {one['bin']}, {one['date']:%a %d %b}, {one['venue']}"


def _stale_feeds(snapshot: Snapshot, feeds: Collection[str], codes: list[str], now: dt.datetime) -> Iterator[Notice]:
    """A subject holds the time of the feed's last data, so each silence is told once."""
    watched = set(feeds) - set(retired_sources(now))
    runs, books = (
        alerts.newest_runs(snapshot, codes, now),
        alerts.newest_rows(snapshot, schema.PRICES, "venue", codes, now),
    )
    reports = alerts.newest_rows(snapshot, schema.REPORTS, "station", codes, now)
    heard = [(f"run of {name}", time, STALE_RUN) for name, time in runs.items() if name in watched]
    heard += [(f"book from {name}", time, _STALE_BOOKS) for name, time in books.items() if name in watched]
    heard += [(f"report at {icao}", time, STALE_OBSERVATION) for icao, time in reports.items()]
    heard += [("report at any station", time, _STALE_REPORTS) for time in reports.nlargest(1)]
    for what, time, limit in heard:
        if now - time > limit:
            words = f"Stale: no {what} since {time:%Y-%m-%d %H:%M} UTC."
            yield Notice(words, words)
