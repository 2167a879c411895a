// The part of a query that Grafana's server does, in Go: it picks the step, asks Prometheus and makes a frame of each series.

import { dataFrameToJSON, renderLegendFormat, toDataFrame } from "@grafana/data";

/** Answers one of the front end's HTTP requests. */
export async function answer(prometheus, scrapeMs, { url, params, data }) {
  const resource = url.split("/resources/")[1];
  if (resource) {
    return ask(prometheus, resource, params ?? data);
  }
  const run = async (query) => [query.refId, { frames: await framesOf(prometheus, scrapeMs, query, data) }];
  return { results: Object.fromEntries(await Promise.all(data.queries.map(run))) };
}

async function framesOf(prometheus, scrapeMs, query, { from, to }) {
  const step = Math.max(query.intervalMs, scrapeMs) / 1000;
  const rateInterval = Math.max(step + scrapeMs / 1000, (4 * scrapeMs) / 1000);
  const expr = query.expr.replaceAll("$__rate_interval", `${rateInterval}s`);
  const [start, end] = [from, to].map((ms) => Math.floor(ms / 1000 / step) * step);
  const { data } = query.instant
    ? await ask(prometheus, "api/v1/query", { query: expr, time: to / 1000 })
    : await ask(prometheus, "api/v1/query_range", { query: expr, start, end, step });
  const meta = { custom: { resultType: data.resultType }, executedQueryString: `Expr: ${expr}\nStep: ${step}s` };
  const series = data.result.map((each) => fieldsOf(each, query.legendFormat));
  // An empty answer still has a frame, which carries the query's text.
  return (series.length ? series : [[]]).map((fields) =>
    dataFrameToJSON(toDataFrame({ refId: query.refId, meta, fields })),
  );
}

function fieldsOf({ metric, value, values = [value] }, legend) {
  const config = legend ? { displayNameFromDS: renderLegendFormat(legend, metric) } : {};
  return [
    { name: "Time", type: "time", values: values.map(([seconds]) => 1000 * seconds) },
    {
      name: metric.__name__ ?? "Value",
      type: "number",
      labels: metric,
      config,
      values: values.map(([, text]) => Number(text)),
    },
  ];
}

async function ask(prometheus, path, parameters) {
  const response = await fetch(`${prometheus}/${path}?${new URLSearchParams(parameters)}`);
  const body = JSON.parse(await response.text());
  if (body.status !== "success") {
    throw new Error(`${body.error}, in ${JSON.stringify(parameters)}`);
  }
  return body;
}
