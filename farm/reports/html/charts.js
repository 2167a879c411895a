// The charts. Each takes the results that pass the filter.

// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555"];
const colour = (adapter) => COLOURS[Object.keys(data.labels).indexOf(adapter) % COLOURS.length];
// Plotly reads tags and %{...} in its text.
const plain = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
const lines = (text) => plain(text).replaceAll("\n", "<br>");
const legendName = (adapter) => plain(data.labels[adapter]);
const caseName = (row) => `${row.op} ${row.case}`;
const unique = (values) => [...new Set(values)];

function logAxis(title, values) {
  const known = values.filter(Boolean);
  const span = known.reduce((a, b) => Math.max(a, b), 0) / known.reduce((a, b) => Math.min(a, b), Infinity);
  // Plotly's own choice labels every digit of a decade, and the labels collide.
  const dtick = span > 300 ? 1 : span > 4 ? "D2" : undefined;
  return { type: "log", title: { text: title }, automargin: true, minorloglabels: "complete", dtick };
}
const along = (traces, axis) => traces.flatMap((trace) => trace[axis]);

function groups(rows, key) {
  const found = new Map();
  for (const row of rows) {
    if (!found.has(key(row))) found.set(key(row), []);
    found.get(key(row)).push(row);
  }
  return found;
}
const byAdapter = (rows) => [...groups(rows, (row) => row.adapter)];

function draw(id, traces, layout, whenEmpty) {
  const holder = document.getElementById(id);
  Plotly.purge(holder);
  holder.replaceChildren();
  if (!traces.length) return void element(holder, "p", whenEmpty, "note");
  const common = {
    height: 360,
    margin: { l: 60, r: 10, t: 10, b: 45 },
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2430" },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" },
    hovermode: "closest",
  };
  const buttons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  Plotly.newPlot(holder, traces, { ...common, ...layout }, { responsive: true, displaylogo: false, modeBarButtons: buttons });
  return holder;
}

function heatmap(headlines, metric, choose) {
  const cases = [...groups(headlines, caseName)];
  const adapters = unique(headlines.map((row) => row.adapter));
  const everywhere = groups(data.results.filter((row) => row.headline && row.median_us), caseName);
  const share = (row) =>
    metric === "roof" ? row.roof_share : Math.min(...everywhere.get(caseName(row)).map((other) => other.median_us)) / row.median_us;
  const cells = (show) => cases.map(([, rows]) => adapters.map((adapter) => show(rows.find((row) => row.adapter === adapter))));
  const trace = {
    type: "heatmap",
    z: cells((row) => (row?.median_us && share(row) ? 100 * share(row) : null)),
    text: cells((row) => (!row ? "" : row.median_us ? `${figure(row.median_us)} µs${row.partial ? ", partial" : ""}` : row.status)),
    texttemplate: adapters.length <= 8 ? "%{text}" : "",
    hovertext: cells((row) => (row ? `${plain(caseName(row))}<br>${legendName(row.adapter)}` : "")),
    hovertemplate: "%{hovertext}<br>%{text}, %{z:.0f}%<extra></extra>",
    hoverongaps: false,
    textfont: { size: 11 },
    colorscale: [[0, "#d6604d"], [0.25, "#f7c4a5"], [0.5, "#f7f3e8"], [1, "#67a9cf"]],
    zmin: 0,
    zmax: 100,
    xgap: 2,
    ygap: 2,
    colorbar: { ticksuffix: "%", thickness: 10, len: 200, lenmode: "pixels", y: 1, yanchor: "top", outlinewidth: 0 },
  };
  const axis = (labels) => ({ tickvals: labels.map((_, index) => index), ticktext: labels, automargin: true, showgrid: false, zeroline: false, ticks: "" });
  const layout = {
    height: 110 + 20 * cases.length,
    margin: { l: 10, r: 10, t: 50, b: 10 },
    xaxis: { ...axis(adapters.map((adapter) => legendName(adapter).replace(/(.{6,}?),? (?=.{6})/g, "$1<br>"))), side: "top", tickfont: { size: 11 } },
    yaxis: { ...axis(cases.map(([name]) => plain(name))), autorange: "reversed", tickfont: { size: 11 } },
  };
  draw("heatmap", cases.length ? [trace] : [], layout, "No results.")?.on("plotly_click", (event) => choose(cases[event.points[0].y][0]));
}

function bandwidth(headlines) {
  const rate = (row, time) => row.traffic_bytes / time / 1000;
  const traces = byAdapter(headlines.filter((row) => row.median_us && row.traffic_bytes && !row.of_model)).flatMap(([adapter, rows]) => {
    // Cases of one size can have different roofs, since some only read; the line takes the highest.
    const sizes = [...groups(rows.filter((row) => row.roof_us && row.bound !== "compute"), (row) => row.traffic_bytes)].sort(([a], [b]) => a - b);
    const common = { name: legendName(adapter), legendgroup: adapter };
    const roof = {
      ...common,
      x: sizes.map(([size]) => size),
      y: sizes.map(([, same]) => Math.max(...same.map((row) => rate(row, row.roof_us)))),
      mode: "lines",
      line: { color: colour(adapter), width: 1.5, dash: "dot" },
      showlegend: false,
      hovertemplate: "roof: %{y:.3~r} GB/s<extra></extra>",
    };
    const points = {
      ...common,
      x: rows.map((row) => row.traffic_bytes),
      y: rows.map((row) => rate(row, row.median_us)),
      text: rows.map((row) => plain(caseName(row))),
      mode: "markers",
      marker: { color: colour(adapter), size: 8, opacity: 0.8 },
      hovertemplate: "%{text}<br>%{y:.3~r} GB/s<extra></extra>",
    };
    return [roof, points];
  });
  const xaxis = { ...logAxis("bytes that must be moved", along(traces, "x")), exponentformat: "SI", ticksuffix: "B" };
  draw("bandwidth", traces, { height: 450, xaxis, yaxis: logAxis("GB/s", along(traces, "y")) }, "No timed results.");
}

function samples(headlines) {
  const traces = headlines.filter((row) => row.samples.length).map((row) => ({
    type: "box",
    y: row.samples,
    name: `${legendName(row.adapter)} (${row.cache}, ${row.timer})`,
    boxpoints: "all",
    jitter: 0.6,
    pointpos: 0,
    fillcolor: "transparent",
    marker: { color: colour(row.adapter), size: 4, opacity: 0.5 },
  }));
  draw("samples", traces, { showlegend: true, xaxis: { showticklabels: false }, yaxis: logAxis("µs", along(traces, "y")) }, "This case was not timed.");
}

function timeline(histories) {
  const traces = histories.flatMap(({ adapter, points, steps }) => {
    const timed = points.filter(([, time]) => time);
    // A step to a failure has no time, so it is drawn at the last one known.
    const height = (at) => (timed.findLast(([when]) => when <= at) ?? timed[0])?.[1];
    const common = { name: legendName(adapter), legendgroup: adapter };
    const line = { ...common, x: points.map(([when]) => when), y: points.map(([, time]) => time), mode: "lines+markers", line: { color: colour(adapter) } };
    const marks = {
      ...common,
      x: steps.map((step) => step.at),
      y: steps.map((step) => height(step.at)),
      text: steps.map((step) => lines(step.lines.join("\n"))),
      mode: "markers",
      marker: { symbol: "diamond-open", size: 16, color: "#d1342f", line: { width: 2 } },
      showlegend: false,
      hoverinfo: "text",
    };
    return [line, marks];
  });
  const layout = { showlegend: true, xaxis: { type: "date", title: { text: "UTC" }, automargin: true }, yaxis: logAxis("µs", along(traces, "y")) };
  draw("history", traces, layout, "No history: experiments are kept out of it.");
}

// One point for each value of each setting that a case was timed with in several values.
function sensitivities(rows) {
  const tried = rows.flatMap((row) => row.tried).filter((each) => each.median_us);
  const fastest = (some) => Math.min(...some.map((each) => each.median_us));
  const settings = tried.flatMap((each) =>
    Object.entries({ ...each.tunables, variant: each.variant }).map(([name, value]) => ({ name, value, median_us: each.median_us })),
  );
  return [...groups(settings, (each) => each.name)].flatMap(([name, all]) => {
    const values = [...groups(all, (each) => each.value)];
    const point = ([value, some]) => ({ ...rows[0], setting: `${rows[0].op}\n${name}\n${value}`, cost: fastest(some) / fastest(all) });
    return values.length > 1 ? values.map(point) : [];
  });
}

function tunables(results) {
  const points = [...groups(results, (row) => JSON.stringify([row.adapter, row.op, row.case])).values()].flatMap(sensitivities);
  const traces = byAdapter(points).map(([adapter, own]) => ({
    type: "box",
    name: legendName(adapter),
    x: own.map((point) => lines(point.setting)),
    y: own.map((point) => point.cost),
    text: own.map((point) => plain(point.case)),
    boxpoints: "all",
    pointpos: 0,
    marker: { color: colour(adapter), size: 5 },
  }));
  const order = unique(points.map((point) => point.setting)).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const xaxis = { type: "category", categoryarray: order.map(lines), automargin: true };
  const layout = { boxmode: "group", showlegend: true, xaxis, yaxis: { title: { text: "time over the best" }, ticksuffix: "×", automargin: true } };
  draw("tunables", traces, layout, "No case was timed in more than one configuration. A case file's tunableSpace, or farm tune, gives several.");
}
