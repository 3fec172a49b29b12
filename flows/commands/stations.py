"""`emos stations`."""

import datetime as dt

from emos.core.stations import Station
from flows.display.console import show, show_json, table


def list_stations(stations: list[Station], now: dt.datetime, as_json: bool) -> None:
    if as_json:
        show_json([station.model_dump(by_alias=True) for station in stations])
        return
    rows = [[s.icao, s.city, s.timezone, "yes" if s.fetch else "", _markets(s, now)] for s in stations]
    show(table("Stations", ["ICAO", "City", "Time zone", "Fetched", "Markets today"], rows, text_columns=5))


def _markets(station: Station, now: dt.datetime) -> str:
    rules = {venue: market.rule_on(station.today(now)) for venue, market in station.markets.items()}
    return "\n".join(
        f"{venue}: °{rule.unit}, {rule.counts.replace('_', ' ')}" if rule else f"{venue}: not listed"
        for venue, rule in rules.items()
    )
