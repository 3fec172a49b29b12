"""A report as one HTML page that needs no network."""

from collections.abc import Sequence
from importlib import resources
from operator import itemgetter
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from scipy import special

from emos.core.targets import TARGETS
from emos.report import formats, phrases, reasons
from emos.report.writing import plain

# These are only written out as text, so the charts need no copy of them.
_NOT_CHARTED = ("misses", "trades", "health")


def render_page(content: dict[str, Any], template: str) -> str:
    return _render(_environment(), template, content, _charted(content))


def render_report(contents: Sequence[dict[str, Any]], files: Sequence[str], targets_in_files: Sequence[str]) -> str:
    """The coming days of all the targets together, and then each target's record."""
    environment, parts = _environment(), []
    words = {name: target.word for name, target in TARGETS.items()}
    shared = {"files": files, "words": words, "in_files": [words[name] for name in targets_in_files]}
    for position, content in enumerate(contents):
        word, closing_hour = words[content["target"]], TARGETS[content["target"]].closing_hour
        place = {"word": word, "anchor": f"{word}-" if position else "", "root": f"targets.{position}."}
        html = environment.get_template("record.html").render(
            content | shared | place, closing_time=f"{closing_hour:02}:00"
        )
        parts.append(
            {"word": word, "html": Markup(html), "answer": content["answer"], "portfolio": content["portfolio"]}
        )
    ladders = sorted((one for content in contents for one in content["ladders"]), key=itemgetter("city", "station"))
    records = [_charted(content | {"ladders": None}) for content in contents]
    data = {"ladders": plain(ladders), "policy": contents[0]["policy"], "targets": records}
    return _render(environment, "report.html", contents[0] | shared | {"ladders": ladders, "parts": parts}, data)


def _charted(content: dict[str, Any]) -> Any:
    return plain({name: value for name, value in content.items() if name not in _NOT_CHARTED})


def _render(environment: jinja2.Environment, template: str, content: dict[str, Any], data: Any) -> str:
    plotly = (resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return environment.get_template(template).render(content, data=data, plotly=Markup(plotly))


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("emos.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (
        formats.number,
        formats.percent,
        formats.chance,
        formats.interval,
        phrases.market_name,
        phrases.wait,
        phrases.trade_advice,
        phrases.portfolio_total,
        phrases.profit_beside_control,
        phrases.set_aside_lines,
        reasons.provenance,
        reasons.in_short,
        reasons.sections,
        band_of_chance,
    )
    environment.filters |= {helper.__name__: helper for helper in helpers}
    return environment


def band_of_chance(counts: list[float]) -> list[int]:
    """The central 95% of a binomial: where a bar of the PIT lies if days are calibrated and independent."""
    days = round(sum(counts))
    at_most = special.bdtr(np.arange(days + 1), days, 1 / len(counts))
    return [int(np.searchsorted(at_most, level)) for level in (0.025, 0.975)]
