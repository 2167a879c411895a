// Ties the controls to the tables and charts.

const control = (id) => document.getElementById(id);
const data = JSON.parse(control("data").textContent);

const CASE_COLUMNS = [
  { title: "Operator", value: (row) => row.op },
  { title: "Case", value: (row) => row.case },
  { title: "Adapter", value: (row) => data.labels[row.adapter] },
];
const CONFIGURATION = { title: "Configuration", value: (row) => [row.variant, row.configuration].filter(Boolean).join(": ") };
const ROOF_SHARE = { title: "Share of the roof", value: (row) => row.roof_share, format: percent, bar: true };

function showRanking() {
  const ranking = data.rankings[control("by").value];
  const name = (row) => (ranking.by === "adapter" ? data.labels[row.name] : row.name) + (row.software ? " (software)" : "");
  const means = `Geometric means over the ${ranking.shared_cases} of ${ranking.cases} cases that every side timed.`;
  control("ranking-note").textContent = [means, ...ranking.warnings].join(" ");
  table("ranking", [
    { title: "Side", value: name },
    { title: "Time, µs", value: (row) => row.time_us, format: figure },
    { title: "Over the fastest", value: (row) => row.relative_time, format: (value) => `${value.toFixed(2)}×` },
    ROOF_SHARE,
    { title: "Cases timed", value: (row) => row.timed, format: (value) => `${value} of ${ranking.cases}` },
    { title: "Failed", value: (row) => row.failed, format: String },
  ], ranking.standings, "No results.");
  table("cliffs", [
    { title: "Cliff", value: caseName },
    CASE_COLUMNS[2],
    ROOF_SHARE,
    { title: "On the other adapters", value: (row) => row.others_share, format: percent, bar: true },
  ], ranking.cliffs, "No cliffs: no case is far below the roof on one adapter only.");
}

function passes(row) {
  const [op, adapter, search] = ["op", "adapter", "search"].map((id) => control(id).value);
  return (!op || row.op === op) && (!adapter || row.adapter === adapter) && caseName(row).toLowerCase().includes(search.toLowerCase());
}

function showCase(name = control("case").value) {
  control("case").value = name;
  const chosen = (row) => passes(row) && caseName(row) === name;
  samples(data.results.filter((row) => row.headline && chosen(row)));
  timeline(data.histories.filter(chosen));
}

function showFiltered() {
  const results = data.results.filter(passes);
  const headlines = results.filter((row) => row.headline);
  const cases = unique(results.map(caseName));
  const chosen = control("case").value;
  control("count").textContent = `${results.length} of ${data.results.length} results`;
  control("case").replaceChildren(...cases.map((name) => new Option(name, name)));
  heatmap(headlines, control("metric").value, showCase);
  bandwidth(headlines);
  if (control("adapter").value in data.peaks) control("roofline-adapter").value = control("adapter").value;
  roofline(headlines, control("roofline-adapter").value);
  showCase(cases.includes(chosen) ? chosen : cases[0]);
  tunables(results);
  const notRight = results.filter((row) => row.status !== "ok").sort((a, b) => (a.status === "skipped") - (b.status === "skipped"));
  table("failures", [
    ...CASE_COLUMNS,
    CONFIGURATION,
    { title: "Status", value: (row) => row.status },
    { title: "Reason", value: (row) => row.reason },
  ], notRight, "None.");
  table("results", [
    ...CASE_COLUMNS,
    CONFIGURATION,
    { title: "Status", value: (row) => row.status + (row.partial ? `, only ${row.partial}` : "") + (row.roof_drifted ? ", roof drifted" : "") },
    { title: "Cache", value: (row) => row.cache },
    { title: "Timer", value: (row) => row.timer },
    { title: "Time, µs", value: (row) => row.median_us, format: figure },
    { title: "GB/s", value: (row) => row.gbps, format: figure },
    { title: "GFLOP/s", value: (row) => row.gflops, format: figure },
    ROOF_SHARE,
    { title: "Bound by", value: (row) => row.bound },
  ], results, "No results.");
}

control("op").append(...unique(data.results.map((row) => row.op)).sort().map((op) => new Option(op, op)));
control("adapter").append(...data.adapters.map(({ id }) => new Option(data.labels[id], id)));
control("roofline-adapter").append(...Object.keys(data.peaks).map((id) => new Option(data.labels[id], id)));
control("roofline-section").hidden = !Object.keys(data.peaks).length;
control("by").oninput = showRanking;
control("case").oninput = () => showCase();
for (const id of ["search", "op", "adapter", "metric", "roofline-adapter"]) control(id).oninput = showFiltered;
showRanking();
showModels(data.models);
showFiltered();
