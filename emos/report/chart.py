"""One of the report's charts on a page of its own, which a notebook shows in a frame."""

import base64
import gzip
import html
from dataclasses import dataclass
from typing import Any

from emos.report.page import render_page

# Plotly is in every page, so a notebook holds it packed, at two fifths of the size.
_LOADER = (
    "<script>new Response(new Blob([Uint8Array.from(atob('{packed}'), (byte) => byte.charCodeAt(0))]).stream()"
    ".pipeThrough(new DecompressionStream('gzip'))).text().then((page) => (document.write(page), document.close()))"
    "</script>"
)
_FRAME = (
    '<iframe sandbox="allow-scripts" title="{title}" style="width: 100%; max-width: 860px; height: 450px; border: 0" '
    'srcdoc="{loader}"></iframe>'
)


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """`kind` names a chart in charts.js, and `values` are what it draws."""

    kind: str
    title: str
    values: Any
    note: str = ""

    def __repr__(self) -> str:
        return f"<{self.title}: a chart for a notebook. Elsewhere, .save('chart.html')>"

    def page(self) -> str:
        return render_page(vars(self), "chart.html")

    def _repr_html_(self) -> str:
        """The frame keeps the page's styles and scripts apart from the notebook's."""
        packed = base64.b64encode(gzip.compress(self.page().encode(), compresslevel=4, mtime=0)).decode()
        return _FRAME.format(title=html.escape(self.title), loader=html.escape(_LOADER).format(packed=packed))
