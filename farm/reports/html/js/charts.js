// The charts over all cases: bandwidth, the roofline and the tunables.

import { adapterName, caseName, data, groups, unique } from "./data.js";
import { figure, naturalOrder, selectById, showNote } from "./elements.js";
import { COLOURS, draw, labelledRows, logAxis, plain } from "./plot.js";
import { view } from "./view.js";

/** @import {Result, Subject} from "./data.js" */
/** @import {Filter} from "./filter.js" */
/** @typedef {Result & {median_us: number, traffic_bytes: number}} Plotted */

const MAX_TUNABLES = 8;

/** @type {(row: Result) => row is Plotted} */
const canBePlotted = (row) => Boolean(row.headline && row.median_us && row.traffic_bytes && !row.of_model);

/** @param {Subject[]} rows Points that name their case, and open it. */
const asCases = (rows) => ({
  text: rows.map((row) => `${plain(caseName(row))}<br>${plain(adapterName(row))}`),
  customdata: rows.map((row) => /** @type {[string, string]} */ ([caseName(row), row.adapter])),
});

/** @param {Filter} filter */
export function showCharts(filter) {
  const timed = new Set(filter.results.filter((row) => row.median_us).map((row) => row.adapter));
  const adapters = filter.adapters.filter((id) => timed.has(id)).slice(0, COLOURS.length);
  const more = `Bandwidth and tunables are drawn for the first ${adapters.length} of ${timed.size} adapters. Choose others in the filter.`;
  showNote("charts-note", timed.size > adapters.length ? more : "");
  showBandwidth(filter, adapters);
  showRoofline(filter);
  showTunables(filter, adapters);
}

/** @type {(filter: Filter, adapters: string[]) => void} */
function showBandwidth(filter, adapters) {
  const all = data.results.filter(canBePlotted);
  const byAdapter = groups(all.filter(filter.passes), (row) => row.adapter);
  /** @type {(row: Plotted, time?: number) => number} */
  const rate = (row, time = row.median_us) => row.traffic_bytes / time / 1000;
  const traces = adapters.flatMap((adapter, index) => {
    const rows = byAdapter.get(adapter) ?? [];
    const roofed = rows.filter((row) => row.roof_us && row.bound !== "compute").sort((a, b) => a.traffic_bytes - b.traffic_bytes);
    // Cases of one size can have different roofs, since some only read; the line takes the highest.
    const sizes = [...groups(roofed, (row) => String(row.traffic_bytes)).values()];
    const common = { name: plain(data.labels[adapter]), legendgroup: adapter };
    const roof = {
      ...common,
      x: sizes.map(([first]) => first.traffic_bytes),
      y: sizes.map((same) => Math.max(...same.map((row) => rate(row, row.roof_us)))),
      mode: "lines",
      line: { color: COLOURS[index], width: 1.5, dash: "dot" },
      showlegend: false,
      hoverinfo: "skip",
    };
    const points = {
      ...common,
      ...asCases(rows),
      x: rows.map((row) => row.traffic_bytes),
      y: rows.map((row) => rate(row)),
      mode: "markers",
      marker: { color: COLOURS[index], size: rows.length > 200 ? 4 : 7, opacity: 0.8 },
      hovertemplate: "%{text}<br>%{y:.3~r} GB/s<extra></extra>",
    };
    return [roof, points];
  });
  const xaxis = { ...logAxis("bytes that must be moved", traces, "x"), exponentformat: "SI", ticksuffix: "B" };
  const layout = { height: 440, xaxis, yaxis: logAxis("GB/s", traces, "y") };
  draw("bandwidth", traces, layout, filter.whyEmpty(all, "No case that moves any bytes was timed."));
}

/** @param {Filter} filter */
function showRoofline(filter) {
  const all = data.results.filter(canBePlotted).filter((row) => row.flops && row.adapter in data.peaks);
  const byAdapter = groups(all.filter(filter.passes), (row) => row.adapter);
  const offered = filter.adapters.filter((id) => byAdapter.has(id));
  const adapter = offered.find((id) => id === view.get("roofline")) ?? offered[0];
  const select = selectById("roofline-adapter");
  select.replaceChildren(...offered.map((id) => new Option(data.labels[id], id, false, id === adapter)));
  select.hidden = !offered.length;

  const rows = byAdapter.get(adapter) ?? [];
  const points = {
    ...asCases(rows),
    x: rows.map((row) => Number(row.flops) / row.traffic_bytes),
    y: rows.map((row) => Number(row.flops) / row.median_us / 1000),
    mode: "markers",
    marker: { color: "#1c2430", size: 7, opacity: 0.7 },
    showlegend: false,
    hovertemplate: "%{text}<br>%{y:.3~r} GFLOP/s<extra></extra>",
  };
  const traces = rows.length ? [...peakLines(adapter, points.x), points] : [];
  const layout = { height: 420, xaxis: logAxis("FLOPs for each byte", traces, "x"), yaxis: logAxis("GFLOP/s", traces, "y") };
  draw("roofline", traces, layout, filter.whyEmpty(all, "No timed case has both FLOPs and its adapter's peaks."));
}

/**
 * @param {string} adapter
 * @param {number[]} intensities The cases' FLOPs for each byte, which the lines must span.
 */
function peakLines(adapter, intensities) {
  const { gbps, gflops } = data.peaks[adapter];
  const spanned = [...intensities, ...Object.values(gflops).map((rate) => rate / gbps)];
  const [first, last] = [Math.min(...spanned) / 2, Math.max(...spanned) * 2];
  const lowestFirst = Object.entries(gflops).sort(([, one], [, other]) => one - other);
  return lowestFirst.map(([kind, rate], index) => ({
    name: `${kind.replace("_", " ")}: ${figure(rate)} GFLOP/s`,
    x: [first, rate / gbps, last],
    y: [first * gbps, rate, rate],
    mode: "lines",
    line: { color: COLOURS[index], width: 1.5 },
    hoverinfo: "name",
  }));
}

/** @type {(filter: Filter, adapters: string[]) => void} */
function showTunables(filter, adapters) {
  const passing = data.sensitivities.filter((point) => filter.passes(point) && adapters.includes(point.adapter));
  const dearestFirst = groups(passing.sort((a, b) => b.cost - a.cost), (point) => `${point.op} ${point.setting}`);
  const points = [...dearestFirst.values()].slice(0, MAX_TUNABLES).flat();
  const more = `These are the ${MAX_TUNABLES} of ${dearestFirst.size} tunables that matter most; choose an operator to see its own.`;
  showNote("tunables-note", dearestFirst.size > MAX_TUNABLES ? more : "");

  /** @param {typeof points[number]} point */
  const label = (point) => `${point.op} ${point.setting} = ${point.value}`;
  const labels = unique(points.map(label)).sort(naturalOrder);
  const traces = adapters.map((adapter, index) => {
    const own = points.filter((point) => point.adapter === adapter);
    const lane = (0.5 * (index + 0.5)) / adapters.length - 0.18;
    return {
      ...asCases(own),
      name: plain(data.labels[adapter]),
      x: own.map((point) => point.cost),
      y: own.map((point) => labels.indexOf(label(point)) + lane),
      mode: "markers",
      marker: { color: COLOURS[index], size: 7, opacity: 0.6 },
      hovertemplate: "%{text}<br>%{x:.2f}×<extra></extra>",
    };
  });
  const xaxis = { title: { text: "time over the best" }, ticksuffix: "×", automargin: true };
  const layout = { ...labelledRows(labels.map(plain), 44 + 6 * adapters.length), xaxis };
  const none = "No case was timed in more than one configuration. A case file's tunableSpace, or farm tune, gives several.";
  draw("tunables", traces, layout, filter.whyEmpty(data.sensitivities, none));
}
