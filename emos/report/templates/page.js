// Opens what a link names, fits the tables, and draws each chart when it comes into view or is printed.
(() => {
  const STALE_MS = 25 * 3600e3;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const isShown = (element) => !element.parentElement.closest("details:not([open])");

  // A table that is too wide becomes a list of labelled values, so that no column is ever hidden.
  function stack(box) {
    const [head, ...rows] = box.querySelectorAll("tr");
    for (const cell of rows.flatMap((row) => [...row.cells])) cell.dataset.label = head.cells[cell.cellIndex].textContent.trim();
    box.classList.add("stacked");
  }

  // All are measured before any is changed, since each change makes the browser lay the page out again.
  function fitTables() {
    const boxes = all(".table").filter(isShown).filter((box) => box.dataset.width !== String(box.clientWidth));
    for (const box of boxes) box.classList.remove("stacked");
    for (const [box, width, needed] of boxes.map((box) => [box, box.clientWidth, box.scrollWidth])) {
      box.dataset.width = width;
      if (needed > width) stack(box);
    }
  }

  function reveal() {
    const target = document.getElementById(location.hash.slice(1));
    for (let part = target?.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
    fitTables();
    target?.scrollIntoView();
  }

  function layOut(charts) {
    fitTables();
    all(charts).filter(isShown).forEach(drawChart);
  }

  // The browser does not wait for a redraw at the paper's width, so the page takes that width first.
  function setPrinting(printing) {
    document.documentElement.classList.toggle("printing", printing);
    layOut(".chart");
  }

  const watcher = new IntersectionObserver((entries) => {
    for (const entry of entries.filter((one) => one.isIntersecting)) drawChart(entry.target);
  }, { rootMargin: "600px" });
  all(".chart").forEach((element) => watcher.observe(element));

  for (const warning of all("[data-decided-at]")) warning.hidden = Date.now() - Date.parse(warning.dataset.decidedAt) < STALE_MS;
  reveal();
  addEventListener("hashchange", reveal);
  addEventListener("toggle", fitTables, true);
  addEventListener("resize", () => layOut(".js-plotly-plot"));
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => layOut(".js-plotly-plot"));
})();
