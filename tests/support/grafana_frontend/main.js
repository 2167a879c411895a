// Bundles Grafana's packages and loads them into jsdom. Each line of input then opens a dashboard, as JSON.

import { createInterface } from "node:readline";
import { JSDOM } from "jsdom";
import { bundle } from "./bundle.js";

const { window } = new JSDOM("", { url: "http://localhost/", runScripts: "outside-only" });
const grafanaBootData = { settings: {}, user: {}, navTree: [] };
// Grafana's own messages go to stderr, since stdout carries the answers.
const messages = new console.Console(process.stderr);
Object.assign(window, { fetch, TextEncoder, TextDecoder, structuredClone, grafanaBootData, console: messages });
// jsdom has none, and a module makes one as it loads.
window.IntersectionObserver = class {};
window.eval(await bundle());

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await window.harness.open(window.JSON.parse(line)).catch((error) => ({ error: error.stack }));
  console.log(JSON.stringify(answer));
}
window.close();
