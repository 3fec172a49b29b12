"""Matching a venue's listing to the station table, and saying what does not match."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from emos.core.stations import Station
from emos.core.targets import Target
from ingest.markets.events import Event, Skipped, Venue, conflict, title_of
from ingest.transport.jobs import NOTE


@dataclass(frozen=True)
class Listing:
    """One target's events that a venue lists from `first` to `last`, for the `wanted` among the `known` stations."""

    venue: Venue
    target: Target
    wanted: Sequence[Station]
    known: Mapping[str, Station]
    first: dt.date
    last: dt.date
    listed: Sequence[Event | Skipped]

    def usable(self, problems: list[str]) -> list[Event]:
        """The events to store, each under the station that its own text names. The rest are reported."""
        events = [event for slug in dict.fromkeys(map(self._slug, self.wanted)) for event in self._under(slug)]
        usable = []
        for event in events:
            reason = event.reason if isinstance(event, Skipped) else self._objection(event, events)
            if reason:
                problems.append(f"{title_of(event)} is left out: {reason}")
            elif isinstance(event, Event):
                usable.append(event)
                problems += self._notes(event)
        return usable

    def unlisted(self) -> list[Station]:
        """The wanted stations with nothing under their slug, usable or not."""
        return [station for station in self.wanted if not self._under(self._slug(station))]

    def other_slug(self, station: Station) -> str | None:
        """A slug that no wanted station has, and whose event settles on this one."""
        slugs = set(map(self._slug, self.wanted))
        found = (one.slug for one in self.listed if isinstance(one, Event) and one.icao == station.icao)
        return next((slug for slug in found if slug not in slugs), None)

    def absence(self, station: Station, when: str) -> str:
        text = f"no event is listed for {station.icao} {when} under the slug {self._slug(station)}"
        if other := self.other_slug(station):
            return f"{text}, but {other} settles there. Make that its slug in stations.yaml"
        return f"{text}. The market may have ended, or its slug in stations.yaml may be out of date"

    def asked_for(self, event: Event) -> list[Station]:
        return [station for station in self.wanted if self._slug(station) == event.slug]

    def _slug(self, station: Station) -> str | None:
        market = station.markets.get(self.venue.name)
        return self.venue.spelled(market.slug, self.target) if market else None

    def _under(self, slug: str | None) -> list[Event | Skipped]:
        return [one for one in self.listed if one.slug == slug and self.first <= (one.date or self.first) <= self.last]

    def _objection(self, event: Event, events: Sequence[Event | Skipped]) -> str | None:
        rivals = [one for one in events if isinstance(one, Event) and one.date == event.date]
        if sum(one.slug == event.slug for one in rivals) > 1:
            return "it is listed twice"
        if not self._has_moved(event):
            return conflict(event, self.venue.name, self._with_slug(event))
        if self._has_market_on(self.known[event.icao], event.date):
            return f"it settles on {event.icao}, which has a market of its own in stations.yaml"
        if sum(one.icao == event.icao for one in rivals) > 1:
            return f"it settles on {event.icao}, as another event does"
        return None

    def _notes(self, event: Event) -> list[str]:
        stored = f"{NOTE}{self.venue.name}'s {title_of(event)} settles on {event.icao}, and is stored there."
        if self._has_moved(event):
            slug = self.venue.spelled(self.asked_for(event)[0].markets[self.venue.name].slug)
            rule = f"{{from: {event.date}, unit: {event.unit}, counts: {event.counts}}}"
            return [
                f"{stored} To forecast it, give {event.icao} `fetch: true` and `markets: {{{self.venue.name}: "
                f"{{slug: {slug}, rules: [{rule}]}}}}` in stations.yaml, and end the other station's rule."
            ]
        if all(station.icao != event.icao for station in self.wanted):
            return [
                f"{stored} To forecast it, fetch it: add --station {event.icao}, or `fetch: true` in stations.yaml."
            ]
        return []

    def _with_slug(self, event: Event) -> list[Station]:
        stations = dict(self.known) | {station.icao: station for station in self.wanted}
        return [station for station in stations.values() if self._slug(station) == event.slug]

    def _has_moved(self, event: Event) -> bool:
        """Whether the event names a known station that the table does not give it on its date."""
        expected = [one.icao for one in self._with_slug(event) if self._has_market_on(one, event.date)]
        return event.icao in self.known and event.icao not in expected

    def _has_market_on(self, station: Station, date: dt.date) -> bool:
        return self.venue.name in station.markets and station.markets[self.venue.name].rule_on(date) is not None
