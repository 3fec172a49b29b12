"""How much a run has to do. The first of each UTC day is a full run, and the others are looks."""

import datetime as dt
from dataclasses import dataclass

import pandas as pd

from emos.core.quotes import MAX_PRICE_AGE
from emos.core.stations import Station
from emos.core.targets import TMAX, TMIN
from emos.features.recipes import Recipe
from ingest.planning.fetcher import Fetcher
from ingest.store import Snapshot, looks
from ingest.transport.jobs import Wanted


@dataclass(frozen=True)
class News:
    """The stations to issue for, all that have a low ladder, and the `rows` that record this run."""

    due: list[Station]
    with_lows: list[Station]
    rows: pd.DataFrame

    @property
    def targets(self) -> list[str]:
        """Those that are listed."""
        return [TMAX.name, TMIN.name] if self.with_lows else [TMAX.name]


@dataclass(frozen=True)
class Watch:
    """`earlier` has each station's last row of today, under the same recipe and feeds. In a full run it is empty."""

    fetcher: Fetcher
    asked: str
    earlier: pd.DataFrame

    @classmethod
    def of(cls, snapshot: Snapshot, fetcher: Fetcher, recipe: Recipe) -> "Watch":
        """A run is full unless each of its stations has had one today, and has lost nothing since."""
        wanted, asked = fetcher.wanted, " ".join([recipe.label, *sorted(fetcher.sources)])
        codes = [station.icao for station in wanted.stations]
        earlier = looks.latest_today(snapshot, asked, codes, wanted.now)
        is_look = (looks.fetched_counts(snapshot, codes, wanted.first) >= earlier["fetched"].reindex(codes)).all()
        return cls(fetcher, asked, earlier if is_look else earlier.iloc[:0])

    @property
    def is_full(self) -> bool:
        return len(self.earlier) == 0

    @property
    def caught_up(self) -> set[str]:
        """The feeds whose work for the day is done. One that failed last time is fetched as in a full run."""
        return set() if self.is_full else set(self.fetcher.sources) - set(" ".join(self.earlier["behind"]).split())

    def news(self, snapshot: Snapshot, now: dt.datetime) -> News:
        """After the fetch. A station is due if a run has arrived or a ladder has been listed since its last row."""
        fetcher, wanted = self.fetcher, self.fetcher.wanted
        codes = [station.icao for station in wanted.stations]
        ladders = looks.priced_ladders(snapshot, fetcher.sources, now)
        inputs = looks.inputs(snapshot, ladders, codes, now)
        if not self.is_full:
            inputs = inputs.mask(inputs.index.isin(_with_old_quotes(ladders, wanted)), self.earlier["inputs"])
        changed = inputs != self.earlier["inputs"].reindex(codes)
        last_low = ladders[ladders["target"] == TMIN.name].groupby("station")["date"].max().dt.date
        rows = pd.DataFrame({"inputs": inputs, "fetched": looks.fetched_counts(snapshot, codes, wanted.first)})
        behind = " ".join(sorted(source for source, tally in fetcher.tallies.items() if tally.broke_off))
        return News(
            [one for one in wanted.stations if changed[one.icao]],
            [one for one in wanted.stations if last_low.get(one.icao, dt.date.min) >= one.today(now)],
            rows.reset_index(names="station").assign(time=wanted.now, asked=self.asked, behind=behind),
        )


def _with_old_quotes(ladders: pd.DataFrame, wanted: Wanted) -> list[str]:
    """Where a book did not come just now, a new run would be traded and judged against prices that never saw it."""
    old = ladders[ladders["quoted_at"].between(pd.Timestamp(wanted.now) - MAX_PRICE_AGE, wanted.now, inclusive="left")]
    last_date = old.groupby("station")["date"].max().dt.date
    return [one.icao for one in wanted.stations if last_date.get(one.icao, dt.date.min) > one.today(wanted.now)]
