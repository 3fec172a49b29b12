"""`emos demo`. Its store is temporary and its stations are fictional, so it cannot touch real data."""

import datetime as dt
import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from emos.features.recipes import recipe_named
from emos.report.days import worst_misses
from emos.simulation import Simulation
from emos.trading.policy import Policy
from flows.commands.backtest import Replay, replay_report
from flows.commands.forecast import ladders_at
from flows.display.bins import show_bins
from flows.display.console import show
from flows.display.explanation import show_explanation
from flows.display.publish import publish
from flows.stages.fit import Question
from ingest.files.given import Given
from ingest.files.importing import import_tables
from ingest.files.tables import parse_tables
from ingest.store import Store

log = logging.getLogger(__name__)

_REPLAYED_DAYS = 90
# Careless enough to be traded against.
_MARKET_ERROR_C = 0.5
_CAVEAT = "The simulated market is made careless, so that there are trades to show. Real ones are harder to beat."


def demo(out: Path, as_json: bool) -> None:
    simulation, recipe = Simulation(market_error_c=_MARKET_ERROR_C), recipe_named()
    stations = simulation.station_table()
    with TemporaryDirectory(prefix="emos-simulated-") as temporary:
        folder = Path(temporary)
        store = Store(folder / "store")
        log.info("Importing simulated forecasts, observations and prices…")
        for name, table in simulation.tables().items():
            table.to_parquet(folder / f"{name}.parquet")
        import_tables(
            store, [one for path in folder.glob("*.parquet") for one in parse_tables(path, stations, Given())], stations
        )

        log.info("Fitting and replaying the simulated days…")
        now = dt.datetime.combine(simulation.last - dt.timedelta(days=2), dt.time(9), dt.UTC)
        last = now.date() - dt.timedelta(days=1)
        replay = Replay(last - dt.timedelta(days=_REPLAYED_DAYS - 1), last, 1, dt.time(12), recipe)
        report = replay_report(store, stations, replay, Policy(), simulated=True)
        shown = ladders_at(store, stations, Question(list(stations.values()), (), recipe, now), Policy())
    (worst,) = worst_misses(report.resolved, report.resolved.forecasts, stations, 1, issued=False)
    report.content.update(shown, explanation=worst, caveat=_CAVEAT)
    publish([report], out, as_json, shown)
    if not as_json:
        show("", _CAVEAT, "", "One ladder in full, as `emos forecast --station` shows it:", "")
        show_bins([max(shown["ladders"], key=lambda ladder: len(ladder["paper_trades"]))])
        show("The worst simulated miss, as `emos explain` tells it:", "")
        show_explanation(worst)
