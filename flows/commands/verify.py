"""`emos verify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emos.core.errors import EmosError, InputError, NotEnoughDataError
from emos.core.records import FORECAST_KEY
from emos.core.settlement.observed import with_observed
from emos.core.targets import TMAX
from emos.evaluation.resolved import VERDICT_LEAD
from emos.layers.classes import class_outcomes, class_probabilities
from emos.layers.recalibration import try_maps
from emos.pipeline.fidelity import check_fidelity
from emos.pipeline.outlook import Outlook
from flows.display.console import show, show_json
from flows.display.scores import show_trial
from flows.folder import DataFolder
from ingest.files.saved import read_backtest
from ingest.store import issued, schema


def verify(workspace: DataFolder, folder: Path | None, targets: Sequence[str], study: bool, as_json: bool) -> None:
    """With no target named, a backtest is checked whole, and of what was issued the highs are."""
    saved = (
        read_backtest(folder)
        if folder
        else workspace.store.read(lambda snapshot: issued.read_issued(snapshot, every_issue=True))
    )
    if targets or not folder:
        saved = saved.where(lambda rows: rows["target"].isin(targets or [TMAX.name]))
    if saved.forecasts.empty:
        raise NotEnoughDataError(
            f"{folder} holds no forecast of that target."
            if folder
            else "No forecast has been issued. `emos run` issues them; or name a backtest's folder."
        )
    if study and saved.forecasts["target"].nunique() > 1:
        raise InputError("Each target has its own recalibration. Choose one with --target.")
    fidelity = check_fidelity(saved)
    if fidelity.failed:
        gaps = ", ".join(f"{column} by up to {fidelity.largest_gaps[column]:.2g}" for column in fidelity.failed)
        raise EmosError(f"The saved fits do not reproduce the record: {gaps}. It was changed, or is damaged.")
    content: dict[str, Any] = dict(vars(fidelity))
    if study:
        content["recalibration"] = _study(workspace, saved, was_issued=folder is None)
    if as_json:
        show_json(content)
        return
    largest = max(fidelity.largest_gaps.values())
    show(
        f"The saved fits reproduce {fidelity.forecasts:,} forecasts and {fidelity.bins:,} bins, "
        f"to within {largest:.1g}."
    )
    if study:
        show_trial(content["recalibration"], "date")


def _study(workspace: DataFolder, saved: Outlook, *, was_issued: bool) -> dict[str, Any]:
    forecasts = saved.forecasts
    if was_issued:
        forecasts = forecasts[forecasts["lead"] == VERDICT_LEAD].drop_duplicates(FORECAST_KEY, keep="last")
        observations = workspace.store.read(lambda snapshot: snapshot.read(schema.OBSERVATIONS))
        forecasts = with_observed(
            forecasts, observations[observations["target"].isin(forecasts["target"])], workspace.stations
        )
    forecasts = forecasts.dropna(subset="observed_c")
    return try_maps(
        class_probabilities(forecasts), class_outcomes(forecasts), forecasts["date"].to_numpy()
    ).model_dump()
