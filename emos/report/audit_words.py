"""An audit in words and rows, which the terminal and the page both show."""

from typing import Any

from emos.evaluation.findings import MIN_GROUPS, MIN_ROWS, TOLERANCE
from emos.report.formats import counted
from emos.scores.calibration import MIN_FORECASTS

_NEEDED = f"It takes {MIN_ROWS} rows, on {MIN_GROUPS} separate dates or questions"
_MEANINGS = {
    "too extreme": "The high ones come true less often than they say, and the low ones more often",
    "too timid": "The high ones come true more often than they say, and the low ones less often",
}
_SCORES = {
    "brier": "Brier",
    "brier_skill": "Skill against the base rate",
    "log_loss": "Log loss",
    "ece": "ECE",
    "auc": "ROC AUC",
    **{part: f"Brier's {part}" for part in ("reliability", "resolution", "uncertainty")},
}


def calibration_in_words(content: dict[str, Any]) -> str:
    said = f"say {content['mean_forecast']:.1%} on average, and {content['base_rate']:.1%} came true"
    if content["too_few_to_judge"]:
        return f"Cannot tell whether the forecasts are calibrated: there are too few. {_NEEDED}."
    if content["calibrated"] == "yes":
        return f"Calibrated: overall the forecasts are within {100 * TOLERANCE:.0f} points of the truth. They {said}."
    if content["calibrated"] == "cannot tell":
        return (
            "Cannot tell whether the forecasts are calibrated: no error is proven, but it takes more of them to rule "
            f"out one of {100 * TOLERANCE:.0f} points. They {said}."
        )
    error = content["error"]
    size = f"{error.way} by about {counted(round(error.points), 'point')}"
    if error.band:
        return f"Not calibrated: the forecasts from {error.band[0]:.0%} to {error.band[1]:.0%} are {size}."
    name = f" ({content['confidence']})" * (content["confidence"] != error.way)
    return f"Not calibrated: the forecasts are {size}{name}. {_MEANINGS.get(error.way, f'They {said}')}."


def market_in_words(content: dict[str, Any]) -> str:
    if not (market := content.get("market")):
        return "Cannot tell whether they beat the market: no row has a market_prob."
    rows = counted(market["n"], "row")
    if market["too_few_to_judge"]:
        return f"Cannot tell whether they beat the market: it has a price on {rows}, which is too few. {_NEEDED}."
    opening = {
        "ahead": "Ahead of the market",
        "behind": "Behind the market",
        "cannot tell": "Cannot tell whether they beat the market",
    }[content["verdict"]]
    chance = " The gap could be chance." * (content["verdict"] == "cannot tell")
    return (
        f"{opening}: on the {rows} with a price, their Brier score is {market['forecasts_brier']:.4f} and the "
        f"market's is {market['brier']:.4f}. Lower is better.{chance}"
    )


def caveats(content: dict[str, Any]) -> list[str]:
    small = f"Under {MIN_FORECASTS} resolved forecasts: the sample is too small to rely on the scores."
    constituents = f"Read as constituents: {', '.join(content['constituents'])}."
    return [small] * content["sample_too_small"] + [constituents] * bool(content["constituents"])


def named_scores(content: dict[str, Any]) -> dict[str, float]:
    by_event = {f"By event: {name.replace('_', ' ')}": value for name, value in content.get("multiclass", {}).items()}
    return {label: content[name] for name, label in _SCORES.items()} | by_event
