"""An explanation in words and small tables, which the terminal and the page both show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from emos.core.targets import TARGETS
from emos.core.units import from_celsius
from emos.report.flags import favours_an_open_end
from emos.report.formats import number, percent

# Less than this prints as 0.00.
_VISIBLE_C = 0.005
_LEAST_PROBABILITY_SHOWN = 0.01
_MOST_CHANGES_NAMED = 3
_MEANINGS = {
    "sources": "corrected and weighted",
    "intercept": "a constant for all stations",
    "offsets": "each source's fixed offset",
    "residual": "the latest error carries over",
    "revision": "how the day before was revised",
    "station: sources": "which sources do better here",
    "station: season": "this station's time of year",
    "station: constant": "a constant for this station",
    "constant": "the base, for all stations",
    "between": "disagreement between the sources",
    "within": "spread within the ensembles",
    "scale: station": "the size of errors here, over months",
    "scale: recent": "the last days' errors against those",
    "scale: disagreement": "how unusual the disagreement is",
    "scale: surprise": "the size of the latest error",
    "lead": "this lead against the others",
    "absence": "usual sources that are missing",
    "reports: constant": "for this time of day",
    "reports: excess": "forecast beyond the reports",
    "reports: positive excess": "the same, if above zero",
    "reports: fall": "the move back from the extreme",
    "reports: trend": "the last three hours' change",
    "reports: usual rise": "what lately came after now",
    "reports: runs' rise": "what the runs still expect",
    "reports: log fall": "the fall, on a log scale",
    "reports: log usual rise": "usual rise, on a log scale",
    "reports: log excess": "the excess, on a log scale",
    "reports: excess × log usual rise": "excess counts if rise is usual",
    "reports: excess × day-ahead scale": "excess, weighed by the σ ahead",
    "reports: day-ahead scale": "how much of the σ above is kept",
    "reports: unit scale": "a constant for this time of day",
}
_FORECASTERS = {"p_model": "model", "p_market": "market", "p_fair": "fair", "p_pooled": "pool"}


@dataclass(frozen=True)
class Section:
    """The first `text_columns` hold words, and the rest numbers."""

    title: str
    note: str
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    text_columns: int = 1


def provenance(why: dict[str, Any]) -> str:
    when = (
        f"{why['decided_at_local']:%Y-%m-%d %H:%M} local ({why['decided_at']:%H:%M} UTC), lead {why['lead']}, "
        f"by {why['recipe']}"
    )
    return f"Issued {when}." if why["issued"] else f"Replayed, never issued: from what was public at {when}."


def in_short(why: dict[str, Any]) -> str:
    """The forecast, what happened, and where the blame lies."""
    (low_c, high_c), word = why["interval_80_c"], TARGETS[why["target"]].word
    sentences = [
        f"The forecast {word} was {_degrees(why['centre_c'], why['unit'])}, with an 80% chance of "
        f"{low_c:.1f} to {high_c:.1f} °C."
    ]
    if not math.isnan(why["floor_c"]):
        sentences.append(f"The day had already reached {_degrees(why['floor_c'], why['unit'])}.")
    sentences += _what_happened(why) if why["outcome"] else [f"The day's {word} is not known yet."]
    for market in why["markets"]:
        sentences += [
            f"On {market['venue']} {one['label']} paid: the model gave it {percent(one['p_model'])}"
            + ("." if market["no_market"] else f" and the market {percent(one['p_market'])}.")
            for one in market["bins"]
            if one["won"]
        ]
    sentences += ["The sources were far apart, so one of them is wrong."] * bool(why["disputed"])
    sentences += ["It is provisional, with under 60 observed days behind it."] * bool(why["provisional"])
    return " ".join(sentences)


def sections(why: dict[str, Any]) -> list[Section]:
    shape = f"a Student-t with ν = {why['nu']:.1f}" if why["family"] == "t" else f"a {why['family']} distribution"
    mu_note = "L0 is shared by all stations, and L2 is this station's."
    sigma_note = f"σ is the scale of {shape}. Each term is the change after those above, and L1 is by lead."
    no_market = Section("The market", "There was no ladder with usable prices.")
    return [
        _sources(why),
        _terms("The centre, μ", why["terms"], why["mu_c"], mu_note),
        _terms("The scale, σ", why["sigma_terms"], why["sigma_c"], sigma_note),
        _changes(why),
        *([_market(market, why) for market in why["markets"]] or [no_market]),
    ]


def _degrees(celsius: float, unit: str) -> str:
    return f"{celsius:.1f} °C" + (f" ({from_celsius(celsius, unit):.1f} °F)" if unit == "F" else "")


def _what_happened(why: dict[str, Any]) -> list[str]:
    outcome, (low_c, high_c) = why["outcome"], why["interval_80_c"]
    observed_c, was_cooler = outcome["observed_c"], outcome["error_c"] > 0
    observed = f"The day reached {_degrees(observed_c, why['unit'])}"
    if low_c <= observed_c <= high_c:
        return [f"{observed}, within that range."]
    way, chance = ("cooler", outcome["chance_at_most"]) if was_cooler else ("warmer", outcome["chance_at_least"])
    missed = f"{observed}, {abs(outcome['error_c']):.1f} °C {way}; that or {way} had a chance of {percent(chance)}."
    nearest = min(why["sources"], key=lambda source: abs(source["corrected_c"] - observed_c))
    all_missed = all((source["corrected_c"] > observed_c) == was_cooler for source in why["sources"])
    blame = f"Every source was too {'warm' if was_cooler else 'cool'}" if all_missed else "The sources lay either side"
    return [
        missed,
        f"{blame} once corrected; the nearest was {nearest['source']}, at {nearest['corrected_c']:.1f} °C with "
        f"{nearest['weight']:.0%} of the weight.",
    ]


def _sources(why: dict[str, Any]) -> Section:
    sources, specs = why["sources"], {"raw_c": ".1f", "correction_c": "+z.1f", "corrected_c": ".1f"}
    headers = ["source", "run, UTC", "age", "raw", "correction", "corrected", "weight"]
    rows = [
        [one["source"], f"{one['run']:%d %b %H:%M}", f"{one['age_hours']:.0f} h"]
        + [format(one[name], spec) for name, spec in specs.items()]
        + [f"{one['weight']:.0%}"]
        for one in sources
    ]
    means = [format(sum(one["weight"] * one[name] for one in sources), spec) for name, spec in specs.items()]
    total = ["weighted", "", "", *means, "100%"]
    note = (
        "A run is dated by its start or, where that is not known, by when it was public. The correction takes off "
        "the source's past errors here."
    )
    if why["before"]:
        before_c = {one["source"]: one["corrected_c"] for one in why["before"]["sources"]}
        for row, one in zip(rows, sources, strict=True):
            row.append(number(one["corrected_c"] - before_c.get(one["source"], math.nan), "+z.1f"))
        headers, total = [*headers, "moved"], [*total, ""]
        note += " Moved is the corrected value's change since the forecast before."
    for one in why["unused_sources"]:
        note += f" Not used: {one['source']}, {one['raw_c']:.1f} °C, {one['reason']}."
    return Section("The sources, °C", note, headers, [*rows, total])


def _terms(title: str, terms: list[dict[str, Any]], total_c: float, note: str) -> Section:
    shown = [term for term in terms if abs(term["value_c"]) >= _VISIBLE_C]
    rows = [
        [term["level"], _name(term), _meaning(term["name"]), format(term["value_c"], "+.2f" if position else ".2f")]
        for position, term in enumerate(shown)
    ]
    if idle := [f"{_name(term)} ({term['level']})" for term in terms if term not in shown]:
        note += f" Next to nothing: {', '.join(idle)}."
    return Section(title, note, ["level", "term", "meaning", "°C"], [*rows, ["", "sum", "", f"{total_c:.2f}"]], 3)


def _name(term: dict[str, Any]) -> str:
    """Beside its level, it needs no prefix."""
    return str(term["name"]).removeprefix("reports: ")


def _meaning(name: str) -> str:
    if name.removeprefix("station: ").startswith("predictor "):
        return "its departure from the usual"
    return _MEANINGS.get(name, "")


def _changes(why: dict[str, Any]) -> Section:
    title, before = "Since the forecast before", why["before"]
    if not before:
        return Section(title, "There is no earlier forecast of this day.")
    note = (
        f"At {before['decided_at']:%Y-%m-%d %H:%M} UTC, lead {before['lead']}, μ was {before['mu_c']:.2f} and σ "
        f"{before['sigma_c']:.2f} °C. Since then σ has moved by {why['sigma_c'] - before['sigma_c']:+.2f} and μ by "
        f"{why['mu_c'] - before['mu_c']:+.2f}"
    )
    largest = sorted(before["changes"], key=lambda term: -abs(term["value_c"]))[:_MOST_CHANGES_NAMED]
    named = [f"{term['name']} {term['value_c']:+.2f}" for term in largest if abs(term["value_c"]) >= _VISIBLE_C]
    note += f", most of all from {', '.join(named)}." if named else "."
    then, now = ({one["source"]: one["run"] for one in forecast["sources"]} for forecast in (before, why))
    newer = sum(source in then and run > then[source] for source, run in now.items())
    note += f" Sources with a newer run: {newer} of {len(now)}."
    for word, sources in (("Joined", now.keys() - then.keys()), ("Gone", then.keys() - now.keys())):
        note += f" {word}: {', '.join(sorted(sources))}." * bool(sources)
    return Section(title, note)


def _market(market: dict[str, Any], why: dict[str, Any]) -> Section:
    shown = {"p_model": "model"} if market["no_market"] else _FORECASTERS
    rows = [
        [one["label"] + " paid" * bool(one["won"]), *(percent(one[name]) for name in shown)]
        for one in market["bins"]
        if one["won"] or any(one[name] >= _LEAST_PROBABILITY_SHOWN for name in shown)
    ]
    if market["no_market"]:
        note = f"No prices: {market['no_market']}."
    else:
        note = (
            f"The prices implied {_degrees(market['centre_c'], why['unit'])} with a standard deviation of "
            f"{market['spread_c']:.1f} °C, against the model's {why['centre_c']:.1f} and {why['spread_c']:.1f}. "
            "Fair is the best forecast from the prices alone, and the pool adds the model to it."
        )
        if favours_an_open_end([one["p_market"] for one in market["bins"]]):
            note += " The prices favoured an open end, so the temperature that they imply is rough."
    note += f" Bins under {_LEAST_PROBABILITY_SHOWN:.0%} are left out." * (len(rows) < len(market["bins"]))
    return Section(f"The market: {market['venue']}", note, ["bin", *shown.values()], rows)
