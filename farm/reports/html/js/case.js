// One case, in a dialog: its samples, its configurations and its history.

import { CASES, adapterName, caseName, data, details, unique } from "./data.js";
import { byId, figure, showNote } from "./elements.js";
import { ADAPTER_COLUMN, RESULT, configurationName } from "./listings.js";
import { COLOURS, GREY, draw, labelledRows, logAxis, plain } from "./plot.js";
import { table } from "./table.js";
import { go, opening, view } from "./view.js";

/** @import {CaseHistory, Result} from "./data.js" */
/** @import {Filter} from "./filter.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("case"));
// The case and the adapters that the charts show.
let charted = "";

export function connectCase() {
  byId("close").onclick = () => dialog.close();
  // The backdrop counts as the dialog itself, whose children cover the rest of it.
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  dialog.onclose = () => !dialog.open && view.has("case") && go(opening(""));
}

/** @param {Filter} filter Only its adapters count. */
export async function showCase(filter) {
  const name = view.get("case") ?? "";
  const all = CASES.get(name);
  if (!all) {
    charted = "";
    return dialog.close();
  }
  const wanted = unique([...view.getAll("on"), ...filter.adapters]);
  const rows = wanted.flatMap((adapter) => all.filter((row) => row.adapter === adapter));
  const absent = rows.length ? "" : "This case has no results on the chosen adapters.";
  byId("case-name").textContent = name;
  if (!dialog.open) dialog.showModal();
  showConfigurations(rows, absent);

  const subject = JSON.stringify([name, wanted]);
  if (subject === charted) return;
  charted = subject;
  dialog.scrollTo(0, 0);
  const { samples, histories } = await details();
  if (subject !== charted) return;
  const adapters = unique(rows.map((row) => row.adapter));
  const own = histories.filter((each) => caseName(each) === name);
  showSamples(rows, adapters, samples, absent || whyUntimed(rows));
  showHistory(adapters.flatMap((id) => own.filter((each) => each.adapter === id)), adapters, absent || whyNoHistory(rows));
}

/** @param {Result[]} rows */
function whyUntimed(rows) {
  const statuses = unique(rows.map((row) => (row.status === "ok" ? "only checked" : row.status)));
  return `This case has no time here: ${statuses.join(", ")}.`;
}

/** @param {Result[]} rows */
function whyNoHistory(rows) {
  if (!rows.some((row) => row.median_us)) return "No run in the history has a time for it.";
  if (data.runs.every((run) => run.experiment)) return "Experiments are kept out of the history, and no other run has timed it.";
  return "No run in the history has a headline time for it. Experiments are kept out, and a failure has none.";
}

/** @type {(rows: Result[], whenEmpty: string) => void} */
function showConfigurations(rows, whenEmpty) {
  table("configurations", [
    ADAPTER_COLUMN,
    RESULT.time,
    RESULT.headline,
    RESULT.configuration,
    { title: "Separate samples, µs", key: "selection", value: (row) => row.selection_us, format: figure },
    RESULT.status,
    RESULT.roofShare,
    RESULT.timing,
    ...(rows.some(remarks) ? [{ title: "Notes", value: remarks, look: /** @type {const} */ ("sentences") }] : []),
  ], rows, whenEmpty);
}

/** @param {Result} row */
const remarks = (row) => [row.reason, row.warnings].filter(Boolean).join("\n");

/** @type {(rows: Result[], adapters: string[], samples: number[][], whenEmpty: string) => void} */
function showSamples(rows, adapters, samples, whenEmpty) {
  const timed = rows.filter((row) => row.median_us);
  const traces = timed.map((row, index) => ({
    type: "box",
    orientation: "h",
    x: samples[data.results.indexOf(row)],
    y0: index + 0.14,
    width: 0.32,
    boxpoints: "all",
    jitter: 0.8,
    pointpos: 0,
    fillcolor: "transparent",
    line: { width: 1 },
    marker: { color: row.headline ? COLOURS[adapters.indexOf(row.adapter) % COLOURS.length] : GREY, size: 4, opacity: 0.5 },
    hoveron: "points",
    hovertemplate: "%{x:,.4~r} µs<extra></extra>",
  }));
  const labels = timed.map((row) => {
    const time = `${figure(Number(row.median_us))} µs, ${row.cache}`;
    return `<b>${plain(adapterName(row))}</b><br>${row.headline ? "★ " : ""}${time} · ${plain(configurationName(row))}`;
  });
  draw("samples", traces, { ...labelledRows(labels, 64), showlegend: false, xaxis: logAxis("µs", traces, "x") }, whenEmpty);
}

/** @type {(histories: CaseHistory[], adapters: string[], whenEmpty: string) => void} */
function showHistory(histories, adapters, whenEmpty) {
  const timed = histories.filter(({ points }) => points.some(([, time]) => time));
  const shown = timed.slice(0, COLOURS.length);
  showNote("history-note", timed.length > shown.length ? `These are the first ${shown.length} of ${timed.length} adapters.` : "");
  /** @param {number} seconds */
  const moment = (seconds) => new Date(1000 * seconds).toISOString();
  const traces = shown.flatMap((each) => {
    const { points, steps } = each;
    const known = points.filter(([, time]) => time);
    const common = { name: plain(adapterName(each)), legendgroup: each.adapter };
    const line = {
      ...common,
      x: points.map(([when]) => moment(when)),
      y: points.map(([, time]) => time),
      mode: "lines+markers",
      line: { color: COLOURS[adapters.indexOf(each.adapter) % COLOURS.length] },
    };
    const marks = {
      ...common,
      x: steps.map((step) => moment(step.at)),
      // A step to a failure has no time, so it is drawn at the last one known.
      y: steps.map((step) => (known.findLast(([when]) => when <= step.at) ?? known[0])[1]),
      text: steps.map((step) => step.lines.map(plain).join("<br>")),
      mode: "markers",
      marker: { symbol: "diamond-open", size: 16, color: "#d1342f", line: { width: 2 } },
      showlegend: false,
      hoverinfo: "text",
    };
    return [line, marks];
  });
  const xaxis = { type: "date", title: { text: "UTC" }, automargin: true };
  draw("history", traces, { height: 300, xaxis, yaxis: logAxis("µs", traces, "y") }, whenEmpty);
}
