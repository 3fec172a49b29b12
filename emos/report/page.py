"""A report as one HTML page that needs no network."""

from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from emos.report import formats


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
        formats.interval,
        formats.market_name,
        formats.wait,
        formats.trade_advice,
        formats.portfolio_total,
        formats.profit_beside_control,
        formats.set_aside_lines,
    )
    environment.filters |= {helper.__name__: helper for helper in helpers}
    plotly = (resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return environment.get_template(template).render(content, data=formats.plain(content), plotly=Markup(plotly))
