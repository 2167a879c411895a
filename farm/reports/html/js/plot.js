// What all the charts share. Plotly takes long to start, so it is started for the first of them.

import { embedded } from "./data.js";
import { byId, element, emptyNote } from "./elements.js";
import { go, opening } from "./view.js";

/**
 * @typedef {Record<string, unknown>} Settings
 * @typedef {Settings & {x: unknown[], y?: unknown[], customdata?: [string, string][]}} Trace
 *   `customdata` is the case and the adapter that a click on each point opens.
 * @typedef {{points: {customdata?: [string, string]}[]}} Click
 * @typedef {object} Plotly
 * @property {(holder: Element) => void} purge
 * @property {(holder: Element, traces: Trace[], layout: Settings, options: Settings) =>
 *   Promise<{on: (event: string, listener: (click: Click) => void) => void}>} newPlot
 */

// Okabe and Ito's colours, which colour-blind readers can tell apart.
export const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
export const GREY = "#8a94a3";
const LEGEND_LINE_PX = 20;

/** @param {string} text Plotly reads tags and %{...} in its text. */
export const plain = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

const isNarrow = () => matchMedia("(max-width: 800px)").matches;
const globals = /** @type {{Plotly?: Plotly}} */ (window);

function plotly() {
  if (!globals.Plotly) document.head.append(element("script", { text: embedded("plotly") }));
  return /** @type {Plotly} */ (globals.Plotly);
}

/**
 * @param {string} id
 * @param {Trace[]} traces
 * @param {Settings & {height: number}} layout
 * @param {string} whenEmpty
 */
export function draw(id, traces, layout, whenEmpty) {
  const holder = byId(id);
  globals.Plotly?.purge(holder);
  holder.replaceChildren();
  holder.style.height = "";
  if (!traces.some((trace) => trace.x.length)) return holder.append(emptyNote(whenEmpty));

  const entries = layout.showlegend === false ? 0 : traces.filter((trace) => trace.showlegend !== false).length;
  const height = layout.height + LEGEND_LINE_PX * Math.ceil(entries / (isNarrow() ? 1 : 3));
  const common = {
    margin: { l: 10, r: 10, t: 26, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2430" },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal", itemsizing: "constant" },
    hovermode: "closest",
    // A finger that crosses a chart means to scroll the page.
    dragmode: matchMedia("(any-pointer: coarse)").matches ? false : "zoom",
  };
  const modeBarButtons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  // On a phone, the buttons would cover the legend.
  const options = { responsive: true, displaylogo: false, modeBarButtons, displayModeBar: isNarrow() ? false : "hover" };
  holder.style.height = `${height}px`;
  plotly()
    .newPlot(holder, traces, { ...common, ...layout, height }, options)
    .then((chart) => chart.on("plotly_click", ({ points: [{ customdata }] }) => customdata && go(opening(...customdata))));
}

/**
 * @param {string} title
 * @param {Trace[]} traces
 * @param {"x" | "y"} axis
 */
export function logAxis(title, traces, axis) {
  const values = traces.flatMap((trace) => trace[axis] ?? []).map(Number).filter(Boolean);
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  const span = values.reduce((a, b) => Math.max(a, b), 0) / least;
  // An axis that fitted nearly equal values would make their noise look like a trend.
  const range = values.length && span < 1.1 ? [least / 1.1, least * span * 1.1].map(Math.log10) : undefined;
  // Plotly's own choice labels every digit of a decade, and the labels collide.
  const dtick = span > (axis === "x" && isNarrow() ? 30 : 300) ? 1 : span > 4 ? "D2" : undefined;
  return { type: "log", title: { text: title }, automargin: true, minorloglabels: "complete", exponentformat: "none", dtick, range };
}

/**
 * The layout of a chart with a row at each whole y. Labels stand above their rows, since a phone has no room beside them.
 * @param {string[]} labels
 * @param {number} rowHeight
 */
export function labelledRows(labels, rowHeight) {
  const place = { xref: "paper", x: 0, xanchor: "left", yanchor: "top", align: "left", showarrow: false, bgcolor: "#fffc" };
  return {
    height: 90 + rowHeight * labels.length,
    // A line of the grid is drawn above each label.
    yaxis: { range: [labels.length - 0.6, -0.65], tick0: 0.38, dtick: 1, gridcolor: "#c5cedb", showticklabels: false, zeroline: false, fixedrange: true },
    annotations: labels.map((text, y) => ({ ...place, text, y: y - 0.6 })),
  };
}
