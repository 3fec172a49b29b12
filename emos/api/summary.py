"""A fit in words and small tables."""

import textwrap

import numpy as np
import pandas as pd

from emos.api.preparing import features_for
from emos.api.reading import ONLY_STATION, Columns
from emos.core.timeline import DAY
from emos.model.equations import CONSTANT, TIMES
from emos.model.fit import Fit, Level
from emos.model.layout import BLOCK_OF_LEVEL

_MOST_SHOWN, _MOST_NAMED = 8, 6
_RECENT = 30 * DAY
_WIDTH = 100
_MEANINGS = {
    "intercept": "added to μ, °C",
    "offset": "taken off each source, °C",
    "skill": "how far recent skill moves the weights",
    "mean": "terms of μ",
    "variance": "terms of σ²: °C², and factors on the sources' and the members' variance",
    "scale": "terms of ln σ",
    "nu": "degrees of freedom",
}


class Text(str):
    """Shown as it reads, without quotes."""

    __repr__ = str.__str__


def heading(columns: Columns, fit: Fit, history: pd.DataFrame) -> list[str]:
    stations = history["station"].nunique()
    sources = [name for name in columns.sources if fit.recipe.uses(name)]
    return [
        f"emos.Model: {fit.recipe.label}, in °{columns.unit}, lead {columns.lead}",
        f"sources: {_some(sources)}" + f"; predictors: {_some(columns.predictors)}" * bool(columns.predictors),
        f"fitted on {fit.rows:,} rows{f' at {stations:,} stations' * (stations > 1)}, {fit.first_date} to "
        f"{fit.last_date}{', and NOT converged' * (not fit.converged)}",
    ]


def parameters(fit: Fit) -> pd.DataFrame:
    level_of, rows = {block: level for level, block in BLOCK_OF_LEVEL.items()}, []
    for block, values in fit.parameters.items():
        for name, value in values.items():
            site, _, term = name.partition(TIMES)
            own = (site.rpartition("/")[0], term or CONSTANT) if block == "site" else ("", name)
            rows.append((level_of.get(block, "L0"), block, *own, value))
    table = pd.DataFrame(rows, columns=["level", "block", "station", "name", "value"])
    return table.sort_values("level", kind="stable", ignore_index=True)


def described(columns: Columns, fit: Fit, history: pd.DataFrame) -> Text:
    table = parameters(fit)
    crps_c = np.mean(list(fit.training_crps_c.values()))
    top, *rest = heading(columns, fit, history)
    by_lead, own = (table[table["level"] == level] for level in ("L1", "L2"))
    shared = table[table["block"].isin(_MEANINGS)].groupby("block", sort=False)
    sections = {
        top: [*rest, f"CRPS on those rows {crps_c:.3f} °C, which flatters: emos.backtest gives a fair one"],
        "Sources, as means over the last 30 days": [_sources(columns, fit, history)],
        "L0, shared by all stations": [_line(f"{block} ({_MEANINGS[block]})", rows) for block, rows in shared],
        f"L1, by lead: {'used' if len(by_lead) else 'left out'}. A table has one lead, so it has nothing to gain": (
            [_line("factors on the terms of σ²", by_lead)] if len(by_lead) else []
        ),
        f"L2, by station: {_verdict(fit.levels, len(own))}": [_stations(own)] if len(own) else [],
    }
    blocks = ("\n".join([title, *(textwrap.indent(line, "  ") for line in lines)]) for title, lines in sections.items())
    return Text("\n\n".join(blocks))


def _some(names: list[str] | list[str | int]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(map(str, names[:_MOST_NAMED])) + f" and {more} more" * (more > 0)


def _line(title: str, rows: pd.DataFrame) -> str:
    names = rows["name"].str.replace(r"^(a|nu|power)$|^\d+/", "", regex=True)
    values = ", ".join(f"{name} {value:.3f}".strip() for name, value in zip(names, rows["value"], strict=True))
    return f"{title}: {values}" if len(title + values) < _WIDTH - 4 else f"{title}:\n  {values}"


def _verdict(levels: tuple[Level, ...], parameters: int) -> str:
    level = next((level for level in levels if level.name == "L2"), None)
    used = "used" if parameters else "left out"
    if level is None:
        return f"{used}, with no test on held-out days"
    if not level.gain_c:
        return f"{used}, for there is nothing to tell apart"
    shrunk = f", with a ridge of {level.ridge:,.0f}" if level.ridge else ""
    return f"{used}. On held-out days it gained {level.gain_c:+.4f} °C of CRPS{shrunk}"


def _sources(columns: Columns, fit: Fit, history: pd.DataFrame) -> str:
    features = features_for(history, columns, fit.recipe)
    station, date = features.days["station"], features.days["date"]
    recent = features.rows(date.index[date > date.groupby(station).transform("max") - _RECENT])
    biases_c = recent.bias_c.groupby(recent.days["station"]).mean()
    table = {"weight": fit.predict(recent).weights.mean(), "runs warm by, °C": biases_c.mean()}
    if fit.recipe.debias == "none":
        del table["runs warm by, °C"]
    elif len(biases_c) > 1:
        table |= {"least at a station": biases_c.min(), "most": biases_c.max()}
    return str(pd.DataFrame(table).to_string(float_format="{:.2f}".format, na_rep="–"))


def _stations(own: pd.DataFrame) -> str:
    """Those that differ most from the rest."""
    table = own.pivot(index="name", columns="station", values="value").rename_axis(index=None, columns=None)
    shown = table[(table**2).sum().nlargest(_MOST_SHOWN).index].sort_index(axis=1)
    text = shown.to_string(float_format="{:+.3f}".format, header=list(table) != [ONLY_STATION])
    left = table.shape[1] - shown.shape[1]
    return str(text + f"\nand {left:,} stations that differ less: see model.parameters" * (left > 0))
