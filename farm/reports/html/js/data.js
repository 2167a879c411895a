// The data that content.py put into the page.

/**
 * @typedef {{op: string, case: string, adapter: string}} Subject A case on an adapter.
 * @typedef {Subject & {status: string, configuration: string, variant?: string, reason?: string, warnings?: string,
 *   headline?: true, cache?: string, timer?: string, median_us?: number, selection_us?: number, roof_us?: number,
 *   roof_share?: number, speed_share?: number, roof_drifted?: true, bound?: string, traffic_bytes?: number,
 *   flops?: number, gbps?: number, gflops?: number, of_model?: true, partial?: string}} Result
 * @typedef {Subject & {roof_share: number, others_share: number}} Cliff
 * @typedef {Subject & {setting: string, value: string, cost: number}} Sensitivity
 * @typedef {Subject & {points: [number, number | null][], steps: {at: number, lines: string[]}[]}} CaseHistory
 * @typedef {{name: string, software: boolean, partly_software: boolean, time_us: number | null,
 *   relative_time: number | null, roof_share: number | null, timed: number, failed: number}} Rank
 * @typedef {{by: string, cases: number, shared_cases: number, standings: Rank[], warnings: string[]}} Ranking
 * @typedef {{id: string, device: string, driver: string, backend: string, runtime: string, host: string,
 *   software: boolean, guest: string | null}} Adapter
 * @typedef {{run: string, title: string, kind: string, state: string, experiment: boolean, created_at: string,
 *   commit: string | null, dirty: boolean}} Run
 * @typedef {{gbps: number, gflops: Record<string, number>}} Peaks
 * @typedef {{op: string, case: string, nodes: number, lost_us: number}} Loss
 * @typedef {{op: string, reason: string, nodes: number, bytes: number | null, flops: number | null}} Uncovered
 * @typedef {{model: string, adapter: string, status: string, reason: string | null, whole: boolean,
 *   total_us: number | null, interval: [number, number] | null, cache: string | null,
 *   covered: Record<"nodes" | "bytes" | "flops", number | null> | null,
 *   operators: {op: string, us: number | null}[], losses: Loss[], uncovered: Uncovered[]}} Total
 */

/** @param {string} id */
export const embedded = (id) => document.getElementById(id)?.textContent ?? "";

/**
 * @type {{runs: Run[], labels: Record<string, string>, adapters: Adapter[], rankings: Record<string, Ranking>,
 *   cliffs: Cliff[], results: Result[], sensitivities: Sensitivity[], models: Total[], peaks: Record<string, Peaks>}}
 */
export const data = JSON.parse(embedded("data"));
for (const name of ["results", "sensitivities", "cliffs"]) Reflect.set(data, name, asRows(Reflect.get(data, name)));

/** @param {{count: number, columns: Record<string, {values: unknown[], picks: number[]}>}} packed By page.py. */
function asRows({ count, columns }) {
  /** @type {Record<string, unknown>[]} */
  const rows = Array.from({ length: count }, () => ({}));
  for (const [field, { values, picks }] of Object.entries(columns)) {
    for (let index = 0; index < count; index++) rows[index][field] = values[picks[index]] ?? undefined;
  }
  return rows;
}

/** @typedef {{samples: number[][], histories: CaseHistory[]}} Details `samples` is in the order of `data.results`. */
/** @type {Promise<Details> | undefined} */
let unpacked;

export function details() {
  if (!unpacked) {
    const text = atob(embedded("details"));
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    unpacked = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }
  return unpacked;
}

/** @param {{op: string, case: string}} row */
export const caseName = (row) => `${row.op} ${row.case}`;

/** @param {{adapter: string}} row */
export const adapterName = (row) => data.labels[row.adapter];

/** @param {Result} row */
export const hasFailed = (row) => row.status !== "ok" && row.status !== "skipped";

/** @type {<T>(values: T[]) => T[]} */
export const unique = (values) => [...new Set(values)];

/**
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string} key
 */
export function groups(rows, key) {
  /** @type {Map<string, T[]>} */
  const found = new Map();
  for (const row of rows) {
    const name = key(row);
    if (!found.get(name)?.push(row)) found.set(name, [row]);
  }
  return found;
}

export const CASES = groups(data.results, caseName);
export const OPERATORS = unique(data.results.map((row) => row.op)).sort();
export const ADAPTER_IDS = data.adapters.map((adapter) => adapter.id);
