"""Stations and the dated rules of their markets."""

import datetime as dt
import difflib
import functools
import re
import unicodedata
import zoneinfo
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from emos.core.errors import InputError
from emos.core.plain_yaml import describe, read_mapping
from emos.core.truths import METAR, TRUTH_COUNTED, Counts, Truth, ways_to_count
from emos.core.units import Unit

# Western China, the furthest anywhere, keeps its clocks three hours from the sun.
_FURTHEST_FROM_SOLAR_HOURS = 3.25
_Upper = BeforeValidator(lambda value: value.upper().lstrip("°") if isinstance(value, str) else value)
_Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Date = Annotated[dt.date, BeforeValidator(lambda value: dt.date.fromisoformat(str(value)))]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Rule(_Frozen):
    first: _Date | None = Field(None, alias="from")
    last: _Date | None = Field(None, alias="to")
    unit: Annotated[Unit, _Upper]
    counts: Annotated[Counts, _Lower]

    @property
    def truth(self) -> Truth:
        return TRUTH_COUNTED[self.counts]

    def holds_on(self, date: dt.date) -> bool:
        return (self.first or date) <= date <= (self.last or date)


class Market(_Frozen):
    slug: str = Field(pattern=r"^[A-Za-z0-9-]+$")
    rules: tuple[Rule, ...] = Field(min_length=1)

    @field_validator("rules")
    @classmethod
    def _in_order(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        ordered = tuple(sorted(rules, key=lambda rule: rule.first or dt.date.min))
        for rule in ordered:
            if rule.first and rule.last and rule.last < rule.first:
                raise ValueError(f"the rule from {rule.first} ends before it begins")
        for earlier, later in pairwise(ordered):
            if earlier.last is None or later.first is None or later.first <= earlier.last:
                raise ValueError(f"the rules from {earlier.first} and from {later.first} overlap")
        if len({rule.truth for rule in ordered}) > 1:
            raise ValueError("one market's rules cannot mix truths, such as METARs and climate reports")
        return ordered

    @property
    def truth(self) -> Truth:
        return self.rules[0].truth

    def rule_on(self, date: dt.date) -> Rule | None:
        return next((rule for rule in self.rules if rule.holds_on(date)), None)

    def lasts_until(self, date: dt.date) -> bool:
        return date <= (self.rules[-1].last or date)

    def nearest_rule(self, date: dt.date) -> Rule:
        return next((rule for rule in self.rules if date <= (rule.last or date)), self.rules[-1])


class Station(_Frozen):
    icao: str
    city: str = Field(min_length=1)
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    elevation_m: float = Field(ge=-500, le=6000)
    timezone: str
    fetch: bool = False
    markets: dict[str, Market] = {}

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return zoneinfo.ZoneInfo(name).key
        except (KeyError, ValueError, OSError) as error:
            raise ValueError(f"{name!r} is no time zone; write one such as Europe/London") from error

    @property
    def truths(self) -> list[Truth]:
        return list(dict.fromkeys(market.truth for market in self.markets.values())) or [METAR]

    @property
    def has_reports(self) -> bool:
        return any(truth.has_reports for truth in self.truths)

    @property
    def calendars(self) -> list[Truth]:
        """One truth for each kind of day that its forecasts are needed for. The clock's day is always one."""
        return list({truth.standard_time: truth for truth in (METAR, *self.truths)}.values())

    def today(self, now: dt.datetime) -> dt.date:
        return now.astimezone(zoneinfo.ZoneInfo(self.timezone)).date()

    def rule_for(self, truth: Truth, date: dt.date) -> Rule:
        """How `truth` is read on `date`: as its market does, or in the plain way where it has none."""
        for market in self.markets.values():
            if market.truth == truth:
                return market.nearest_rule(date)
        return Rule(unit=truth.plain_unit, counts=ways_to_count(truth)[0])


class Stations(Mapping[str, Station]):
    """Stations by ICAO code."""

    def __init__(self, stations: Iterable[Station]) -> None:
        self._by_icao = {station.icao: station for station in stations}

    def __getitem__(self, icao: str) -> Station:
        return self._by_icao[icao]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_icao)

    def __len__(self) -> int:
        return len(self._by_icao)

    @functools.cached_property
    def venues(self) -> dict[str, Truth]:
        """Each venue, with the truth that it usually settles on."""
        markets = [item for station in self.values() for item in station.markets.items()]
        return {venue: market.truth for venue, market in reversed(markets)}

    def truth_of(self, venue: str, icao: str) -> Truth:
        market = self[icao].markets.get(venue)
        return market.truth if market else self.venues.get(venue, METAR)

    def named(self, name: str) -> list[Station]:
        """The station with this ICAO code, or every station of this city."""
        wanted = _folded(name)
        found = [station for station in self.values() if wanted in _names(station)]
        if not found:
            known = sorted({name for station in self.values() for name in (station.icao, station.city)})
            close = difflib.get_close_matches(name.strip().title(), known, 1, 0.75)
            hint = f"Did you mean {close[0]}? " if close else ""
            raise InputError(
                f"Unknown station {name!r}. {hint}See `emos stations`, or add it to stations.yaml in the data folder."
            )
        return found

    def select(self, names: Iterable[str] = (), venues: Iterable[str] = ()) -> list[Station]:
        """Stations by name and by venue. With neither, all of them."""
        chosen = {found.icao: found for name in names for found in self.named(name)} or self._by_icao
        wanted = {venue.strip().lower() for venue in venues}
        if unknown := wanted - set(self.venues):
            raise InputError(f"Unknown venue {min(unknown)!r}. Choose from {', '.join(sorted(self.venues))}.")
        selected = [station for station in chosen.values() if not wanted or wanted & set(station.markets)]
        if not selected:
            raise InputError(f"{', '.join(sorted(wanted))} has no market at {', '.join(chosen)}.")
        return selected


def load_stations(user_file: Path | None = None) -> Stations:
    """The shipped stations, with the entries of `user_file` laid over them where it exists."""
    packaged = Path(__file__).parents[1] / "stations.yaml"
    path = packaged if packaged.exists() else Path(__file__).parents[2] / "stations.yaml"
    entries = read_mapping(path)
    if user_file is not None and user_file.exists():
        path = user_file
        entries = _overlay(entries, read_mapping(user_file))
    return Stations(_station(code.upper(), fields, path) for code, fields in entries.items())


def _overlay(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {name: _overlay(base.get(name), value) for name, value in changes.items()}


def _station(icao: str, fields: Any, path: Path) -> Station:
    if not re.fullmatch(r"[A-Z0-9]{3,8}", icao):
        raise InputError(f"{path}, entry {icao!r}: name each entry by its ICAO code, such as EGLC.")
    if not isinstance(fields, dict):
        raise InputError(f"{path}, entry {icao}: give its fields, such as `city: London`, indented below it.")
    try:
        station = Station.model_validate(fields | {"icao": icao})
    except ValidationError as error:
        raise InputError(f"{path}, entry {icao}, {describe(error)}.") from error
    if (hours := _hours_from_solar_time(station)) > _FURTHEST_FROM_SOLAR_HOURS:
        raise InputError(
            f"{path}, entry {icao}: the time zone {station.timezone} is {hours:.0f} hours from the longitude "
            f"{station.longitude:g}. Check both, and that latitude and longitude are not swapped. West is negative."
        )
    return station


def _hours_from_solar_time(station: Station) -> float:
    zone = zoneinfo.ZoneInfo(station.timezone)
    standard = min(dt.datetime(2026, month, 1, tzinfo=zone).utcoffset() or dt.timedelta(0) for month in (1, 7))
    return abs((standard / dt.timedelta(hours=1) - station.longitude / 15 + 12) % 24 - 12)


def _names(station: Station) -> set[str]:
    slugs = [market.slug for market in station.markets.values()]
    return {_folded(name) for name in (station.icao, station.city, *slugs)}


@functools.lru_cache(maxsize=4096)
def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
