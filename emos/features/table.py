"""The model's inputs, as tables that share their rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from emos.core.records import DATE, INSTANT, LABEL, NUMBER, require_columns

# What a history gives for each day that has a run. Variances are in °C².
DAY = {
    "date": DATE,
    "lead": "int64",
    "decided_at": INSTANT,
    "observed_c": NUMBER,
    "observed_at": INSTANT,
    "teaches": "bool",
    "disputed": "bool",
    **dict.fromkeys(("verified_days", "sources", "usual_sources"), NUMBER),
    **dict.fromkeys(("between_variance", "within_variance", "absence_variance"), NUMBER),
}
# What its caller adds: the series that the day belongs to, the unit it settles in, and its highest report so far.
SITE = {"site": LABEL, "unit": LABEL, "floor_c": NUMBER, "chance_of_less": NUMBER}

# How each table's columns are spelled in `predictors.csv` and in the store.
_PREFIXES = {
    "raw_c": "raw:",
    "raw_variance": "raw_variance:",
    "age_hours": "age_hours:",
    "set_aside_c": "set_aside:",
    "bias_c": "bias:",
    "corrected_c": "forecast:",
    "log_skill": "skill:",
    "log_voice": "voice:",
    "mean_terms": "mean:",
    "site_terms": "own:",
    "day_so_far": "today:",
    "scale_terms": "scale:",
}
_SPELLED = {"between_variance": "variance:between", "within_variance": "variance:within"}


@dataclass(frozen=True)
class Features:
    """`days` has the columns of `DAY` and `SITE`. A table that a recipe does not make has no columns."""

    days: pd.DataFrame
    # [row, source]: the newest run as it came, and what was too far from the others to be used.
    raw_c: pd.DataFrame
    raw_variance: pd.DataFrame
    age_hours: pd.DataFrame
    set_aside_c: pd.DataFrame
    # [row, source]: `corrected_c` is NaN for a source that takes no part.
    bias_c: pd.DataFrame
    corrected_c: pd.DataFrame
    log_skill: pd.DataFrame
    log_voice: pd.DataFrame
    # [row, term]: the linear terms of μ, those on which each site has its own coefficients, and those of log σ.
    mean_terms: pd.DataFrame
    site_terms: pd.DataFrame
    scale_terms: pd.DataFrame
    # [row, sign]: what the day's reports say, on same-day rows that have them.
    day_so_far: pd.DataFrame

    def __post_init__(self) -> None:
        require_columns(self.days, DAY | SITE)

    def __len__(self) -> int:
        return len(self.days)

    def rows(self, labels: pd.Index) -> "Features":
        positions = self.days.index.get_indexer(labels)
        return Features(**{name: table.take(positions) for name, table in vars(self).items()})

    def head(self, count: int) -> "Features":
        return Features(**{name: table.iloc[:count] for name, table in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        """One after another, numbered from 0. A source that a part lacks is NaN there."""
        return cls(
            **{name: pd.concat([vars(part)[name] for part in parts], ignore_index=True) for name in vars(parts[0])}
        )

    def flat(self) -> pd.DataFrame:
        """One wide table, for a file."""
        prefixed = [vars(self)[name].add_prefix(prefix) for name, prefix in _PREFIXES.items()]
        return pd.concat([self.days.rename(columns=_SPELLED), *prefixed], axis=1)

    @classmethod
    def from_flat(cls, flat: pd.DataFrame) -> "Features":
        """A column that was empty throughout may have been left out."""
        tables = {}
        for name, prefix in _PREFIXES.items():
            columns = {column: column.removeprefix(prefix) for column in flat if column.startswith(prefix)}
            tables[name] = flat[list(columns)].rename(columns=columns).astype(float)
        days = flat.rename(columns={spelled: name for name, spelled in _SPELLED.items()})
        days = days.reindex(columns=list(DAY | SITE))
        return cls(days.assign(disputed=days["disputed"].eq(True), teaches=days["teaches"].eq(True)), **tables)
