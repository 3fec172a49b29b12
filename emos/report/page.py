"""The report as one HTML page that needs no network."""

from typing import Any

import jinja2

from emos.report import formats


def render_page(content: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("emos.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"number": formats.number, "percent": formats.percent, "interval": formats.interval}
    return environment.get_template("report.html").render(content)
