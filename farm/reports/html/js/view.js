// What the reader has chosen. It is kept in the address's fragment and nowhere else: a control changes the address,
// and the page is then drawn from that. So reloading, Back and a pasted link cannot disagree with the controls.

import { ADAPTER_IDS, CASES, OPERATORS, data } from "./data.js";

/** @typedef {Record<string, string | string[]>} Changes An empty value removes its key. */

/** @type {Record<string, string>} */
export const TABS = {
  overview: "Overview",
  cliffs: "Cliffs",
  failures: "Failures",
  results: "Results",
  charts: "Charts",
  ...(data.models.length ? { models: "Models" } : {}),
  setup: "Setup",
};

/** @type {Map<string, string[]>} The values that a key may have. */
const CHOICES = new Map([
  ["tab", Object.keys(TABS)],
  ["by", Object.keys(data.rankings)],
  ["colour", ["roof", "speed"]],
  ["op", OPERATORS],
  ["adapter", ADAPTER_IDS],
  ["roofline", ADAPTER_IDS],
  ["case", [...CASES.keys()]],
  ["on", ADAPTER_IDS],
]);

/** The address, without what this report does not have. */
export let view = new URLSearchParams();

/** Returns the parts that were left out, as from a link to another report. */
export function readAddress() {
  view = new URLSearchParams();
  const unknown = [];
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    if (CHOICES.get(key)?.includes(value) ?? true) view.append(key, value);
    else if (value) unknown.push(`${key} “${value}”`);
  }
  return unknown;
}

/** @param {Changes} changes */
export function linkTo(changes) {
  const changed = new URLSearchParams(view);
  for (const [key, values] of Object.entries(changes)) {
    changed.delete(key);
    for (const value of [values].flat().filter(Boolean)) changed.append(key, value);
  }
  return `#${changed}`;
}

/**
 * @param {Changes} changes
 * @param {boolean} typing A stretch of typing is one step for Back.
 */
export function go(changes, typing = false) {
  const address = new URL(linkTo(changes), location.href);
  if (typing && history.state?.typing) history.replaceState({ typing }, "", address);
  else history.pushState({ typing }, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** @type {(name: string, adapter?: string) => Changes} That adapter's samples come first. */
export const opening = (name, adapter = "") => ({ case: name, on: adapter });
