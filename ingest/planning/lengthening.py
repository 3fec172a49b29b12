"""Adding to the history with spare quota, a bounded amount at a time and the most recent days first."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ingest.markets.venues import VENUES
from ingest.planning.fetcher import OBSERVATION_FEEDS, Fetcher
from ingest.planning.outcomes import Outcome
from ingest.transport.jobs import ONE_DAY, Cost, Job, Wanted

_STRETCH = dt.timedelta(days=30)
# The rest of each quota is kept for the forecasts of the hours to come.
_QUOTA_SHARE = 0.5
# Nothing waits for this history, so a busy host is left until the next run.
_BUSY_WAIT_SECONDS = 10
# Each is about a minute at the providers' rate limits.
_FOR_OLDER_DAYS = Cost(requests=160, bytes=60_000_000, calls=550)
_FOR_EVERY_CYCLE = Cost(requests=300, bytes=40_000_000, calls=900)


def lengthen(daily: Fetcher) -> tuple[Cost, list[str]]:
    """After the `daily` run's own fetch: what was asked for, and what went wrong.

    Older days come by each source's cheapest history. Then the cycles which that history lacks are filled in.
    """
    settings, now = daily.wanted.settings, daily.clock()
    impatient = {"prefer_grib": False, "busy_wait_seconds": min(settings.busy_wait_seconds, _BUSY_WAIT_SECONDS)}
    oldest = now.date() - settings.history_days * ONE_DAY
    everything = Wanted(daily.wanted.stations, oldest, now.date(), now, settings.model_copy(update=impatient))
    older_days = replace(everything, last=daily.wanted.first - ONE_DAY, frugal=True)
    weather = [one for one in daily.sources if one not in VENUES]
    models = [one for one in weather if one not in OBSERVATION_FEEDS]
    quotas = daily.quotas and replace(daily.quotas, share=_QUOTA_SHARE)
    spent, problems = _fetch(
        Fetcher(daily.store, daily.stations, older_days, weather, daily.clock, quotas), _FOR_OLDER_DAYS
    )
    more, others = _fetch(
        Fetcher(daily.store, daily.stations, everything, models, daily.clock, quotas), _FOR_EVERY_CYCLE
    )
    return spent + more, problems + others


def _fetch(whole: Fetcher, allowance: Cost) -> tuple[Cost, list[str]]:
    """A stretch of days at a time, so that the sources and the observations reach back alike."""
    spent = Cost(0, 0)
    for stretch in _newest_first(whole.wanted):
        # A feed that fails would otherwise take the whole allowance, run after run.
        working = [one for one in whole.sources if whole.tallies[one].outcome is not Outcome.FAILED]
        part = replace(whole, wanted=stretch, sources=working, tallies=whole.tallies)
        jobs = [job for job in part.plan() if not job.bulky]
        # Observations come first, because no run teaches anything without them.
        jobs.sort(key=lambda job: job.source not in OBSERVATION_FEEDS)
        affordable, spent = _within(allowance, spent, jobs)
        part.run(affordable)
        if len(affordable) < len(jobs):
            break
    return spent, [problem for tally in whole.tallies.values() for problem in tally.problems]


def _newest_first(wanted: Wanted) -> Iterator[Wanted]:
    last = wanted.last
    while last >= wanted.first:
        yield replace(wanted, first=max(wanted.first, last - _STRETCH + ONE_DAY), last=last)
        last -= _STRETCH


def _within(allowance: Cost, spent: Cost, jobs: Sequence[Job]) -> tuple[Sequence[Job], Cost]:
    """The first jobs, as far as the allowance goes, and what is spent with them."""
    for count, job in enumerate(jobs):
        if (spent + job.cost).exceeds(allowance):
            return jobs[:count], spent
        spent += job.cost
    return jobs, spent
