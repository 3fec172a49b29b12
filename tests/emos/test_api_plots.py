import numpy as np

import emos
from tests.support.browser import opened
from tests.support.own_data import two_stations

MARKUP = '</script><img src="x" onerror="throw 1">&amp;'


def test_the_plots_draw_their_numbers_in_a_notebook_with_no_network(tmp_path):
    data = (two_stations() * 1.8 + 32).assign_coords(station=["a", MARKUP])
    forecasts = emos.fit(data.isel(date=slice(60)), ["one", "many"], unit="F").predict(data)
    own, bins = forecasts.sel(station=MARKUP), [(None, 57), (58, 61), (62, None)]
    plots = [
        emos.plot_pit(forecasts),
        emos.plot_reliability(forecasts),
        emos.plot_ladder(own.isel(date=-1), bins, prices=[0.2, 0.3, 0.5]),
        emos.plot_days(forecasts, MARKUP),
    ]
    # A notebook puts each cell's HTML into its own page, as this does.
    cells = "".join(plot._repr_html_() for plot in plots)
    (path := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cells}', encoding="utf-8")
    with opened(path) as page:
        charts = [page.frame_locator("iframe").nth(number).locator(".js-plotly-plot") for number in range(4)]
        pit, reliability, ladder, days = (
            chart.evaluate("(chart) => Object.fromEntries(chart.data.map((trace) => [trace.name, trace.y]))")
            for chart in charts
        )
        assert all(chart.evaluate("document.documentElement.scrollHeight <= innerHeight") for chart in charts)
        text = charts[3].evaluate("document.querySelector('main').innerText")
    assert pit["days"] == np.histogram(emos.pit(forecasts, rounded=True), 10, (0, 1))[0].tolist()
    assert reliability["model"][0] < 0.05 < reliability["model"][2]
    assert ladder == {
        "model": emos.bin_probabilities(own.isel(date=-1), bins).values.tolist(),
        "market": [0.2, 0.3, 0.5],
    }
    np.testing.assert_allclose(days["observed"], data["observed"].sel(station=MARKUP), atol=0.051)
    assert MARKUP in text and "had seen 61 of their days" in text
    assert all(len(repr(plot)) < 150 for plot in plots)
