// Draws one chart from the page's JSON.
const drawChart = (() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const column = (rows, name) => rows.map((row) => row[name]);
  // Plotly reads tags and templates in labels, and names come from users and feeds.
  const text = (label) => String(label).replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const LABEL_PX = 27, DAY_MS = 864e5;
  // Left alone, an axis of a few days repeats each date at several hours.
  const calendar = (dates) => {
    const days = (Date.parse(dates.at(-1)) - Date.parse(dates[0])) / DAY_MS;
    return { type: "date", tickformat: days > 365 ? "%b %Y" : "%d %b", hoverformat: "%d %b %Y", dtick: days < 7 ? DAY_MS : undefined };
  };
  const percent = { tickformat: ".0%", hoverformat: ".1%" };
  const rule = (x0, x1, y0, y1, xref = "paper") => (
    { type: "line", xref, x0, x1, y0, y1, layer: "below", line: { color: colour("quiet"), width: 1, dash: "dot" } }
  );
  const line = (name, x, y, hue, symbol = "circle", dash = "solid") => (
    { name, x, y, mode: x.length > 40 ? "lines" : "lines+markers", line: { color: colour(hue), width: 2, dash }, marker: { symbol, size: 6 } }
  );
  const whiskers = (rows, value, hue) => ({
    array: rows.map((row) => row.high - row[value]), arrayminus: rows.map((row) => row[value] - row.low),
    color: colour(hue), thickness: 1, width: 2,
  });
  const diagram = (name, rows, hue, symbol, counted) => ({
    name, x: column(rows, "forecast"), y: column(rows, "observed"), mode: counted ? "markers+text" : "markers",
    text: rows.map((row) => `${row.count} `), textposition: "top left", textfont: { size: 10, color: colour("quiet") },
    marker: { color: colour(hue), size: 8, symbol: rows.map((row) => symbol + (row.too_small ? "-open" : "")) },
    error_y: counted ? whiskers(rows, "observed", hue) : undefined, cliponaxis: false,
  });
  const square = () => ({
    xaxis: { ...percent, range: [-0.08, 1.02], title: { text: "said" } },
    yaxis: { ...percent, range: [-0.03, 1.05], title: { text: "happened" } }, shapes: [rule(0, 1, 0, 1, "x")],
  });

  const charts = {
    ladder({ bins, no_market, unit }, element) {
      const x = bins.map((one) => one.label.replace(/°./, "").replace(" to ", "–"));
      // A slanted label ends under the next bar. So labels stay level, on two lines, and are thinned if need be.
      const step = Math.ceil(bins.length * LABEL_PX / element.clientWidth);
      const tickvals = x.filter((_, n) => n % step === 0);
      const ticks = { tickvals, ticktext: tickvals.map((label) => label.replace("–", "–<br>")), tickangle: 0, ticks: "outside", tickcolor: colour("line") };
      const points = (name, key, hue, symbol) => (
        { name, x, y: column(bins, key), mode: "markers", cliponaxis: false, marker: { color: colour(hue), symbol, size: 9, line: { width: 2, color: colour(hue) } } }
      );
      const model = { name: "model", type: "bar", x, y: column(bins, "p_model"), marker: { color: colour("model"), opacity: 0.55 } };
      const others = no_market ? [] : [points("market", "p_market", "market", "diamond-tall"), points("pool", "p_pooled", "pool", "circle-open")].filter((one) => one.y[0] !== undefined);
      return [[model, ...others], { xaxis: { type: "category", showgrid: false, ...ticks, title: { text: `°${unit}`, standoff: 2 } }, yaxis: { ...percent, rangemode: "tozero" }, hovermode: "x unified" }];
    },
    days({ dates, low, centre, high, market, observed, unit }) {
      const points = (name, y, hue, symbol, size) => ({ name, x: dates, y, mode: "markers", marker: { color: colour(hue), symbol, size, line: { width: symbol === "line-ew" ? 2 : 0, color: colour(hue) } } });
      const band = {
        name: "80% band", type: "bar", x: dates, base: low, y: high.map((top, n) => top - low[n]), width: DAY_MS, customdata: low.map((bottom, n) => `${bottom} to ${high[n]}`),
        hovertemplate: "%{customdata}", marker: { color: colour("model"), opacity: 0.3, line: { width: 0 } },
      };
      const priced = market.some((value) => value !== null) ? [points("market", market, "market", "diamond-tall", 7)] : [];
      return [
        [band, points("forecast", centre, "model", "line-ew", 4), ...priced, points("observed", observed, "ink", "circle", 4)],
        { xaxis: calendar(dates), yaxis: { title: { text: `°${unit}` } }, hovermode: "x unified" },
      ];
    },
    weekly: (weeks) => [[
      line("model", weeks.week, weeks.brier_model, "model"),
      line("market", weeks.week, weeks.brier_market, "market", "diamond-tall", "dash"),
      line("fair price", weeks.week, weeks.brier_fair, "other", "square", "dashdot"),
      line("pool", weeks.week, weeks.brier_pooled, "pool", "circle-open", "dot"),
    ], { xaxis: calendar(weeks.week), yaxis: { hoverformat: ".3f" }, hovermode: "x unified" }],
    running({ dates, lead, low, high }) {
      const edge = { x: dates, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
      return [[
        { ...edge, y: low, showlegend: false },
        { ...edge, y: high, name: "band", fill: "tonexty", fillcolor: colour("band") },
        line("lead over the market", dates, lead, "model"),
      ], { xaxis: calendar(dates), yaxis: { hoverformat: ".3f" }, shapes: [rule(0, 1, 0, 0)] }];
    },
    reliability({ raw, model, market }) {
      if (!model) return [[diagram("model", raw, "model", "circle", true)], square()];
      const same = JSON.stringify(raw) === JSON.stringify(model);
      return [[
        diagram("market", market, "market", "diamond-tall", false),
        ...(same ? [] : [diagram("before", raw, "other", "square", false)]),
        diagram(same ? "model (no recalibration adopted)" : "after", model, "model", "circle", true),
      ], square()];
    },
    audit: (rows) => [[diagram("forecasts", rows, "model", "circle", true)], square()],
    pit(counts, element) {
      const [y0, y1] = JSON.parse(element.dataset.band);
      const chance = { type: "rect", xref: "paper", x0: 0, x1: 1, y0, y1, layer: "below", fillcolor: colour("chance"), line: { width: 0 } };
      const level = counts.reduce((sum, count) => sum + count, 0) / counts.length;
      const bars = { type: "bar", name: "days", x: counts.map((_, n) => (n + 0.5) / counts.length), y: counts, marker: { color: colour("model"), opacity: 0.55 } };
      return [[bars], { xaxis: { ...percent, range: [0, 1], title: { text: "percentile of the forecast" } }, bargap: 0.06, shapes: [chance, rule(0, 1, level, level)] }];
    },
    leads(rows) {
      const of = (name) => rows.filter((row) => row.baseline === name);
      const names = [...new Set(column(rows, "baseline"))];
      const fullest = names.map(of).sort((a, b) => b.reduce((n, row) => n + row.station_days, 0) - a.reduce((n, row) => n + row.station_days, 0))[0];
      const styles = [["quiet", "square"], ["market", "triangle-up"], ["pool", "cross"], ["other", "x"], ["ink", "star"]];
      return [[
        line("model", column(fullest, "lead"), column(fullest, "crps_model"), "model"),
        ...names.map((name, n) => line(text(name), column(of(name), "lead"), column(of(name), "crps_baseline"), ...styles[n % styles.length], "dash")),
      ], { xaxis: { dtick: 1, title: { text: "days ahead" } }, yaxis: { rangemode: "tozero", hoverformat: ".3f", title: { text: "°C" } } }];
    },
    sources(rows) {
      const sorted = [...rows].sort((a, b) => a.weight - b.weight);
      const bars = (key, hue) => ({ type: "bar", orientation: "h", name: "", y: column(sorted, "source").map(text), x: column(sorted, key), marker: { color: colour(hue), opacity: 0.7 } });
      return [[bars("weight", "model"), { ...bars("bias_c", "market"), xaxis: "x2" }], {
        showlegend: false, barmode: "overlay", yaxis: { type: "category", dtick: 1, showgrid: false },
        xaxis: { ...percent, domain: [0, 0.46], title: { text: "weight" } },
        xaxis2: { domain: [0.54, 1], hoverformat: "+.2f", title: { text: "bias, °C" } },
      }];
    },
    tiers: (rows) => [[
      line("the tier said", column(rows, "tier"), column(rows, "confidence"), "quiet", "square", "dash"),
      line("the probability said", column(rows, "tier"), column(rows, "said"), "market", "diamond-tall", "dot"),
      { ...line("were right", column(rows, "tier"), column(rows, "accuracy"), "model"), error_y: whiskers(rows, "accuracy", "model") },
    ], { xaxis: { dtick: 1, title: { text: "tier" } }, yaxis: percent }],
    bankroll: ({ dates, bankroll, control_bankroll }) => [[
      line("pool", dates, bankroll, "pool"), line("control", dates, control_bankroll, "market", "diamond-tall", "dash"),
    ], {
      xaxis: calendar(dates), yaxis: { hoverformat: ",.0f" }, shapes: [rule(0, 1, data.policy.bankroll, data.policy.bankroll)],
    }],
  };

  return (element) => {
    // A chart is drawn again only for another width or colour scheme.
    const look = `${element.clientWidth} ${colour("ink")}`;
    if (element.dataset.look === look) return;
    element.dataset.look = look;
    const [traces, own] = charts[element.dataset.chart](element.dataset.path.split(".").reduce((part, key) => part[key], data), element);
    const layout = {
      width: element.clientWidth, height: element.clientHeight,
      margin: { l: 8, r: 12, t: 8, b: 8, pad: 0 }, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)", dragmode: false,
      font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("ink") },
      hoverlabel: { bgcolor: colour("paper"), font: { color: colour("ink") } },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" }, ...own,
    };
    for (const axis of ["xaxis", "yaxis", "xaxis2"].filter((name) => name in own || name !== "xaxis2")) {
      layout[axis] = { gridcolor: colour("line"), zerolinecolor: colour("line"), automargin: true, fixedrange: true, ticklabelstandoff: 4, ...own[axis] };
    }
    Plotly.react(element, traces, layout, { displayModeBar: false });
  };
})();
