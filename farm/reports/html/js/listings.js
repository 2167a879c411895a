// The plain tables: the ranking, cliffs, failures, results, adapters and runs.

import { adapterName, caseName, data, groups, hasFailed } from "./data.js";
import { byId, counted, figure, percent, selectById } from "./elements.js";
import { CASE_COLUMN, table } from "./table.js";
import { view } from "./view.js";

/** @import {Rank, Result} from "./data.js" */
/** @import {Filter} from "./filter.js" */
/** @import {Column} from "./table.js" */

/** @type {Column<{adapter: string}>} */
export const ADAPTER_COLUMN = { title: "Adapter", value: adapterName, look: "words" };
/** @type {Column<{roof_share?: number | null}>} */
const ROOF_SHARE = { title: "Share of the roof", value: (row) => row.roof_share, format: percent, look: "bar" };

/** @param {Result} row */
export const configurationName = (row) => [row.variant, row.configuration].filter(Boolean).join(": ");

/** @satisfies {Record<string, Column<Result>>} */
export const RESULT = {
  time: { title: "Time, µs", key: "time", value: (row) => row.median_us, format: figure },
  headline: {
    title: "★",
    key: "headline",
    value: (row) => (row.headline ? "★" : null),
    fill(cell, row) {
      cell.textContent = row.headline ? "★" : "";
      cell.title = row.headline ? "The headline: it stands for this case on this adapter" : "";
      cell.parentElement?.classList.toggle("outranked", !row.headline);
    },
  },
  configuration: { title: "Configuration", value: configurationName, look: "words" },
  status: {
    title: "Status",
    value: (row) => [row.status, row.partial && `only ${row.partial}`, row.roof_drifted && "roof drifted"].filter(Boolean).join(", "),
    fill: (cell, row) => cell.classList.toggle("failed", hasFailed(row)),
  },
  roofShare: ROOF_SHARE,
  timing: { title: "Timed", value: (row) => row.cache && `${row.cache}, ${row.timer}` },
};

/** @param {Filter} filter */
export function showRanking(filter) {
  const ranking = data.rankings[view.get("by") ?? "adapter"];
  selectById("by").value = ranking.by;
  const shared = `${ranking.shared_cases.toLocaleString("en")} of ${counted(ranking.cases, "case")}`;
  const notes = [
    ranking.shared_cases ? `Geometric means over the ${shared} that every side timed.` : "",
    ranking.shared_cases && ranking.standings.some((side) => !side.timed) ? "A side that timed nothing is left out." : "",
    filter.active ? "The filter does not apply here." : "",
    ...ranking.warnings,
  ];
  byId("ranking-note").textContent = notes.join(" ");
  /** @param {Rank} side */
  const kind = (side) => (side.software ? " (software)" : side.partly_software ? " (GPU and software)" : "");
  table("ranking", [
    { title: "Side", value: (side) => (ranking.by === "adapter" ? data.labels[side.name] : side.name) + kind(side) },
    { title: "Time, µs", key: "time", value: (side) => side.time_us, format: figure },
    { title: "Over the fastest", value: (side) => side.relative_time, format: (ratio) => `${ratio < 10 ? ratio.toFixed(2) : figure(ratio)}×` },
    ROOF_SHARE,
    { title: "Cases timed", value: (side) => side.timed, format: (count) => `${count.toLocaleString("en")} of ${ranking.cases.toLocaleString("en")}` },
    { title: "Failed", value: (side) => side.failed, format: String },
  ], ranking.standings, data.models.length ? "There are only models' totals." : "There is nothing to rank.");
}

/** @param {Filter} filter */
export function showCliffs(filter) {
  const none = data.adapters.length > 1 ? "No case is far below the roof on one adapter only." : "It takes a second adapter to find a cliff.";
  table("cliffs", [
    CASE_COLUMN,
    ADAPTER_COLUMN,
    ROOF_SHARE,
    { title: "On the others", value: (cliff) => cliff.others_share, format: percent, look: "bar" },
  ], data.cliffs.filter(filter.passes), filter.whyEmpty(data.cliffs, none));
}

/** @param {Filter} filter */
export function showFailures(filter) {
  const all = [...data.results.filter(hasFailed), ...data.results.filter((row) => row.status === "skipped")];
  table("failures", [
    CASE_COLUMN,
    ADAPTER_COLUMN,
    RESULT.status,
    { title: "Reason", value: (row) => row.reason, look: "sentences" },
    RESULT.configuration,
  ], all.filter(filter.passes), filter.whyEmpty(all, "Nothing failed, and nothing was skipped."));
}

/** @param {Filter} filter */
export function showResults(filter) {
  table("results", [
    CASE_COLUMN,
    ADAPTER_COLUMN,
    RESULT.time,
    RESULT.headline,
    RESULT.configuration,
    RESULT.status,
    ROOF_SHARE,
    { title: "GB/s", value: (row) => row.gbps, format: figure },
    { title: "GFLOP/s", value: (row) => row.gflops, format: figure },
    { title: "Bound by", value: (row) => row.bound },
    RESULT.timing,
  ], [...groups(filter.results, caseName).values()].flat(), filter.whyEmpty([], ""));
}

export function showSetup() {
  table("adapters", [
    { title: "Adapter", value: (adapter) => data.labels[adapter.id] },
    { title: "Device", value: (adapter) => adapter.device + (adapter.software ? " (software)" : ""), look: "words" },
    { title: "Driver", value: (adapter) => adapter.driver, look: "words" },
    { title: "Back end", value: (adapter) => adapter.backend },
    { title: "Runtime", value: (adapter) => adapter.runtime },
    { title: "Machine", value: (adapter) => (adapter.guest ? `guest: ${adapter.guest}` : adapter.host), look: "words" },
    { title: "Id", value: (adapter) => adapter.id },
  ], data.adapters, "No adapter has a finished result.");
  table("runs", [
    { title: "Run", value: (run) => run.run },
    { title: "Started, UTC", value: (run) => new Date(run.created_at).toISOString().slice(0, 16).replace("T", " ") },
    { title: "Title", value: (run) => run.title, look: "sentences" },
    { title: "Kind", value: (run) => run.kind + (run.experiment ? ", experiment" : "") },
    { title: "State", value: (run) => run.state },
    { title: "Commit", value: (run) => run.commit && run.commit.slice(0, 10) + (run.dirty ? " with changes" : "") },
  ], data.runs, "No run was named.");
}
