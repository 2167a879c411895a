// Each case's headline on each adapter. It is a table, so its headings can stay in view and its numbers cannot overprint.

import { caseName, data, groups, hasFailed } from "./data.js";
import { byId, element, figure, percent, selectById } from "./elements.js";
import { CASE_COLUMN, table } from "./table.js";
import { view } from "./view.js";

/** @import {Result} from "./data.js" */
/** @import {Filter} from "./filter.js" */
/** @import {Column} from "./table.js" */
/** @typedef {{op: string, case: string, cells: Result[]}} HeatRow */

// With more adapters, a cell's share goes under its time.
const ROOMY_ADAPTERS = 4;
const CLIFFS_BY_CASE = groups(data.cliffs, caseName);

/** @param {Filter} filter */
export function showHeatmap(filter) {
  const colouring = view.get("colour") ?? "roof";
  selectById("colour").value = colouring;
  const cases = groups(filter.results.filter((row) => row.headline), caseName);
  const rows = [...cases.values()].map((cells) => ({ op: cells[0].op, case: cells[0].case, cells }));
  const columns = filter.adapters.map((adapter) => heatColumn(adapter, colouring === "roof" ? "roof_share" : "speed_share"));
  byId("heatmap").classList.toggle("crowded", columns.length > ROOMY_ADAPTERS);
  byId("heatmap").style.setProperty("--adapters", String(columns.length));
  table("heatmap", [CASE_COLUMN, ...columns], rows, filter.whyEmpty([], ""));
}

/**
 * @param {string} adapter
 * @param {"roof_share" | "speed_share"} share
 * @returns {Column<HeatRow>}
 */
function heatColumn(adapter, share) {
  /** @param {HeatRow} row */
  const own = (row) => row.cells.find((result) => result.adapter === adapter);
  return {
    title: data.labels[adapter],
    key: adapter,
    value: (row) => own(row)?.[share],
    fill(cell, row) {
      const result = own(row);
      cell.dataset.adapter = adapter;
      if (result?.median_us) showTime(cell, result, result.median_us, result[share]);
      else if (result) showUntimed(cell, result);
    },
  };
}

/** @type {(cell: HTMLElement, result: Result, time: number, share: number | undefined) => void} */
function showTime(cell, result, time, share) {
  const isCliff = CLIFFS_BY_CASE.get(caseName(result))?.some((cliff) => cliff.adapter === result.adapter);
  const remarks = [isCliff && "cliff", result.partial && "partial", share && percent(share)];
  cell.replaceChildren(`${figure(time)} µs `, element("small", {}, remarks.filter(Boolean).join(", ")));
  if (!share) return;
  const [end, distance] = share < 0.5 ? ["--poor", 0.5 - share] : ["--good", Math.min(1, share) - 0.5];
  cell.style.backgroundColor = `color-mix(in srgb, var(${end}) ${Math.round(200 * distance)}%, var(--middling))`;
}

/** @type {(cell: HTMLElement, result: Result) => void} */
function showUntimed(cell, result) {
  cell.textContent = result.status === "ok" ? "not timed" : result.status;
  cell.title = result.reason ?? "";
  cell.classList.toggle("failed", hasFailed(result));
}
