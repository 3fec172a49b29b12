"""A report's answer, in a sentence or two."""

from typing import Any

from emos.evaluation.verdicts import MIN_DAYS
from emos.report.formats import interval, number

_STANDING = {"ahead": "is ahead of the market", "behind": "is behind the market"}
_ADDS = {
    "yes": "Pooled with the prices, it adds to them",
    "no": "Pooled with the prices, it makes them worse",
    "cannot tell": "It is not shown to add to the prices",
}
_PAYS = {
    "yes": "the paper trades paid after costs",
    "no": "the paper trades lost after costs",
    "cannot tell": "the paper trades are not shown to pay",
    "no trades": "no paper trade has settled",
}


def answer(pooled: dict[str, Any]) -> str:
    if not pooled["station_days"] and not pooled["events"]:
        return "No forecast has resolved yet."
    if pooled["adds_information"] is None:
        why = (
            "Same-day forecasts are never judged against the market"
            if pooled["events"]
            else "No event has both prices and a result"
        )
        return f"CRPS is {number(pooled['crps'])} °C over {pooled['station_days']:,} station-days. {why}."
    too_soon = pooled["lead_over_market"].days < MIN_DAYS
    undecided = (
        f"has under the {MIN_DAYS} days that a verdict needs" if too_soon else "cannot yet be told from the market"
    )
    standing = _STANDING.get(pooled["verdict"], undecided)
    return (
        f"The model {standing}: over {pooled['events']:,} events its Brier score is "
        f"{interval(pooled['brier_ratio_model'], '.3f')} times the market's. "
        f"{_ADDS[pooled['adds_information']]}, and {_PAYS[pooled['pays_after_costs']]}."
    )
