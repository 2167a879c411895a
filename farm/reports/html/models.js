// @ts-check
// Whole models: their totals, and what those are made of.

/** @typedef {{op: string, nodes: number, us: number}} Share */
/**
 * @typedef {object} Total
 * @property {string} model
 * @property {string} adapter
 * @property {string} status
 * @property {string | null} reason
 * @property {boolean} whole
 * @property {number | null} total_us
 * @property {Share[]} operators
 * @property {object[]} losses
 * @property {object[]} uncovered
 */
/** @typedef {{title: string, value: (row: any) => unknown, format?: (value: number) => string}} Column */

/** @param {number} value Rounded down, so that only the whole is 100%. */
const covered = (value) => `${Math.min(Math.floor(1000 * value), value < 1 ? 999 : 1000) / 10}%`;

/** @param {Total} total */
function extent(total) {
  if (total.status !== "ok") return `${total.status}: ${total.reason}`;
  return total.whole ? "whole" : "PARTIAL";
}

/** @param {Total[]} totals */
function showModels(totals) {
  document.getElementById("models-section")?.toggleAttribute("hidden", !totals.length);
  if (!totals.length) return;
  /** @type {Column[]} */
  const subject = [
    { title: "Model", value: (row) => row.model },
    { title: "Adapter", value: (row) => data.labels[row.adapter] },
  ];
  /** @type {(a: Total, b: Total) => number} */
  const fastestFirst = (a, b) => a.model.localeCompare(b.model) || Number(b.whole) - Number(a.whole) || (a.total_us ?? Infinity) - (b.total_us ?? Infinity);
  table("models", [
    ...subject,
    { title: "Total, µs", value: (row) => row.total_us, format: figure },
    { title: "95% interval", value: (row) => row.interval?.map(figure).join("–") },
    { title: "Cache", value: (row) => row.cache },
    { title: "Covers", value: extent },
    ...[["Nodes", "nodes"], ["Bytes", "bytes"], ["FLOPs", "flops"]].map(([title, key]) => ({ title, value: (/** @type {any} */ row) => row.covered?.[key], format: covered })),
  ], [...totals].sort(fastestFirst), "");
  operatorShares(totals.filter((total) => total.total_us));
  /** @type {(key: "losses" | "uncovered", most?: number) => object[]} */
  const within = (key, most) => totals.flatMap((total) => total[key].slice(0, most).map((each) => ({ ...each, model: total.model, adapter: total.adapter })));
  table("losses", [
    { title: "Furthest from the roof", value: caseName },
    ...subject,
    { title: "Nodes", value: (row) => row.nodes, format: String },
    { title: "Lost in all, µs", value: (row) => row.lost_us, format: figure },
  ], within("losses", 5), "No case of a model was timed.");
  table("uncovered", [
    { title: "Not covered", value: (row) => row.op },
    ...subject,
    { title: "Nodes", value: (row) => row.nodes, format: String },
    { title: "About MB", value: (row) => row.bytes && row.bytes / 1e6, format: figure },
    { title: "About MFLOP", value: (row) => row.flops && row.flops / 1e6, format: figure },
    { title: "Reason", value: (row) => row.reason },
  ], within("uncovered"), "Every node is covered.");
}

/** @param {Total[]} totals */
function operatorShares(totals) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const total of totals) {
    for (const each of total.operators) weights.set(each.op, (weights.get(each.op) ?? 0) + each.us / (total.total_us ?? 1));
  }
  // The last colour is for all the others.
  const named = [...weights].sort(([, a], [, b]) => b - a).slice(0, COLOURS.length - 1).map(([op]) => op);
  const traces = [...named, ...(weights.size > named.length ? [null] : [])].map((op, index) => {
    const times = totals.map((total) =>
      total.operators.filter((each) => (op ? each.op === op : !named.includes(each.op))).reduce((sum, each) => sum + each.us, 0),
    );
    return {
      type: "bar",
      orientation: "h",
      name: plain(op ?? "others"),
      y: totals.map((total) => `${plain(total.model)}<br>${plain(data.labels[total.adapter])}`),
      x: times.map((us, n) => (100 * us) / (totals[n].total_us ?? Number.NaN)),
      customdata: times.map(figure),
      marker: { color: COLOURS[index] },
      hovertemplate: "%{customdata} µs",
    };
  });
  const layout = {
    barmode: "stack",
    height: 130 + 40 * totals.length,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
    showlegend: true,
    xaxis: { title: { text: "share of the total" }, ticksuffix: "%", range: [0, 100], automargin: true },
    yaxis: { type: "category", automargin: true, autorange: "reversed" },
  };
  draw("operators", traces, layout, "No model was timed.");
}
