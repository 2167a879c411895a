// @ts-check
// Each case's rate of arithmetic against its FLOPs for each byte, under its adapter's peaks.

/** @typedef {{gbps: number, gflops: Record<string, number>}} Peaks */
/** @typedef {{adapter: string, median_us: number, flops: number, traffic_bytes: number, bound: string, of_model: boolean}} Timed */

/**
 * @param {Timed[]} headlines
 * @param {string} adapter
 */
function roofline(headlines, adapter) {
  /** @type {Peaks} */
  const peaks = data.peaks[adapter] ?? { gbps: 1, gflops: {} };
  const rows = headlines.filter((row) => row.adapter === adapter && row.median_us && row.flops && row.traffic_bytes && !row.of_model);
  const points = {
    name: "cases",
    x: rows.map((row) => row.flops / row.traffic_bytes),
    y: rows.map((row) => row.flops / row.median_us / 1000),
    text: rows.map((row) => `${plain(caseName(row))}<br>bound by ${row.bound}`),
    mode: "markers",
    marker: { color: "#1c2430", size: 8, opacity: 0.7 },
    hovertemplate: "%{text}<br>%{y:.3~r} GFLOP/s<extra></extra>",
  };
  const ridges = Object.values(peaks.gflops).map((rate) => rate / peaks.gbps);
  const [first, last] = [Math.min(...points.x, ...ridges) / 2, Math.max(...points.x, ...ridges) * 2];
  const lowestFirst = Object.entries(peaks.gflops).sort(([, one], [, other]) => one - other);
  const roofs = lowestFirst.map(([kind, rate], index) => ({
    name: `${kind.replace("_", " ")}: ${figure(rate)} GFLOP/s`,
    x: [first, rate / peaks.gbps, last],
    y: [first * peaks.gbps, rate, rate],
    mode: "lines",
    line: { color: COLOURS[index], width: 1.5 },
    hoverinfo: "name",
  }));
  const traces = rows.length ? [...roofs, points] : [];
  const layout = { height: 420, xaxis: logAxis("FLOPs for each byte", along(traces, "x")), yaxis: logAxis("GFLOP/s", along(traces, "y")) };
  draw("roofline", traces, layout, "None of the chosen cases states FLOPs on this adapter.");
}
