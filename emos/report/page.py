"""A report as one HTML page that needs no network."""

from importlib import resources
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from scipy import special

from emos.report import formats, reasons

# These are only written out as text, so the charts need no copy of them.
_NOT_CHARTED = ("misses", "trades", "health")


def render_page(content: dict[str, Any], template: str = "report.html") -> str:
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
        formats.market_name,
        formats.wait,
        formats.trade_advice,
        formats.portfolio_total,
        formats.profit_beside_control,
        formats.set_aside_lines,
        reasons.provenance,
        reasons.in_short,
        reasons.sections,
        band_of_chance,
    )
    environment.filters |= {helper.__name__: helper for helper in helpers}
    plotly = (resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    data = formats.plain({name: value for name, value in content.items() if name not in _NOT_CHARTED})
    return environment.get_template(template).render(content, data=data, plotly=Markup(plotly))


def band_of_chance(counts: list[float]) -> list[int]:
    """The central 95% of a binomial: where a bar of the PIT lies if days are calibrated and independent."""
    days = round(sum(counts))
    at_most = special.bdtr(np.arange(days + 1), days, 1 / len(counts))
    return [int(np.searchsorted(at_most, level)) for level in (0.025, 0.975)]
