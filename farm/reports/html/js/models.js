// Whole models: their totals, and what those are made of.

import { adapterName, data } from "./data.js";
import { figure, naturalOrder } from "./elements.js";
import { ADAPTER_COLUMN } from "./listings.js";
import { COLOURS, GREY, draw, labelledRows, plain } from "./plot.js";
import { CASE_COLUMN, table } from "./table.js";

/** @import {Total} from "./data.js" */
/** @import {Filter} from "./filter.js" */
/** @import {Column} from "./table.js" */

const LOSSES_SHOWN = 5;
// Among the results, a total is a case of the operator "model".
const TOTALS = data.models.map((total) => ({ ...total, op: "model", case: total.model })).sort(fullestThenFastest);

/** @type {Column<{model: string}>} */
const MODEL_COLUMN = { title: "Model", value: (row) => row.model, look: "words" };

/** @param {number} value Rounded down, so that only the whole is 100%. */
const coverage = (value) => `${Math.min(Math.floor(1000 * value), value < 1 ? 999 : 1000) / 10}%`;

/** @type {(a: Total, b: Total) => number} */
function fullestThenFastest(a, b) {
  const covered = (b.covered?.nodes ?? 0) - (a.covered?.nodes ?? 0);
  return naturalOrder(a.model, b.model) || Number(!a.total_us) - Number(!b.total_us) || covered || Number(a.total_us) - Number(b.total_us);
}

/** @param {Total} total */
function extent(total) {
  if (total.status !== "ok") return `${total.status}: ${total.reason}`;
  return total.whole ? "whole" : "PARTIAL";
}

/** @param {Filter} filter */
export function showModels(filter) {
  const totals = TOTALS.filter(filter.passes);
  /** @param {string} none */
  const whyEmpty = (none) => (totals.length ? none : filter.whyEmpty(TOTALS, none));
  table("models", [
    { ...CASE_COLUMN, title: "Model" },
    ADAPTER_COLUMN,
    { title: "Total, µs", key: "total", value: (total) => total.total_us, format: figure },
    { title: "Covers", value: extent, look: "words" },
    { title: "Nodes", value: (total) => total.covered?.nodes, format: coverage },
    { title: "Bytes", value: (total) => total.covered?.bytes, format: coverage },
    { title: "FLOPs", value: (total) => total.covered?.flops, format: coverage },
    { title: "95% interval", value: (total) => total.interval?.map(figure).join("–") },
    { title: "Cache", value: (total) => total.cache },
  ], totals, whyEmpty(""));

  showOperatorShares(totals.filter((total) => total.total_us), whyEmpty("None of these totals was timed."));

  const losses = totals.flatMap(({ model, adapter, losses }) => losses.slice(0, LOSSES_SHOWN).map((each) => ({ ...each, model, adapter })));
  table("losses", [
    CASE_COLUMN,
    { title: "Lost in all, µs", key: "lost", value: (loss) => loss.lost_us, format: figure },
    { title: "Nodes", value: (loss) => loss.nodes, format: String },
    ADAPTER_COLUMN,
    MODEL_COLUMN,
  ], losses, whyEmpty("No case of these models has a time beyond its roof."));

  const uncovered = totals.flatMap(({ model, adapter, uncovered }) => uncovered.map((each) => ({ ...each, model, adapter })));
  const unknown = totals.some((total) => !total.covered);
  table("uncovered", [
    { title: "Operator", value: (row) => row.op },
    MODEL_COLUMN,
    ADAPTER_COLUMN,
    { title: "Nodes", value: (row) => row.nodes, format: String },
    { title: "About MB", value: (row) => row.bytes && row.bytes / 1e6, format: figure },
    { title: "About MFLOP", value: (row) => row.flops && row.flops / 1e6, format: figure },
    { title: "Reason", value: (row) => row.reason, look: "sentences" },
  ], uncovered, whyEmpty(unknown ? "A total failed before its coverage was known." : "Every node is covered."));
}

/** @type {(totals: Total[], whenEmpty: string) => void} */
function showOperatorShares(totals, whenEmpty) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const total of totals) {
    for (const { op, us } of total.operators) weights.set(op, (weights.get(op) ?? 0) + Number(us) / Number(total.total_us));
  }
  const heaviestFirst = [...weights].sort(([, a], [, b]) => b - a).map(([op]) => op);
  const parts = heaviestFirst.slice(0, COLOURS.length).map((op, index) => ({ name: op, ops: [op], color: COLOURS[index] }));
  if (weights.size > parts.length) parts.push({ name: "others", ops: heaviestFirst.slice(COLOURS.length), color: GREY });

  const traces = parts.map(({ name, ops, color }) => {
    const times = totals.map((total) => total.operators.reduce((sum, { op, us }) => sum + (ops.includes(op) ? Number(us) : 0), 0));
    return {
      type: "bar",
      orientation: "h",
      name: plain(name),
      x: times.map((us, row) => (100 * us) / Number(totals[row].total_us)),
      y: totals.map((_, row) => row + 0.14),
      width: 0.3,
      hovertext: times.map(figure),
      marker: { color },
      hovertemplate: "%{hovertext} µs",
    };
  });
  const labels = totals.map((total) => `<b>${plain(total.model)}</b>${total.whole ? "" : ", partial"}<br>${plain(adapterName(total))}`);
  const xaxis = { title: { text: "share of the total" }, ticksuffix: "%", range: [0, 100], automargin: true };
  draw("operators", traces, { ...labelledRows(labels, 64), barmode: "stack", xaxis }, whenEmpty);
}
