// The filter by case, operator and adapter: its controls, what passes it, and why nothing does.

import { ADAPTER_IDS, CASES, OPERATORS, caseName, data } from "./data.js";
import { byId, counted, element, selectById } from "./elements.js";
import { searcher } from "./search.js";
import { go, view } from "./view.js";

/** @import {Result, Subject} from "./data.js" */

/**
 * @typedef {object} Filter
 * @property {boolean} active
 * @property {string[]} adapters
 * @property {(row: Subject) => boolean} passes
 * @property {Result[]} results Those that pass.
 * @property {(all: Subject[], none: string) => string} whyEmpty For a list of which nothing passes. `none` is the
 *   reason if it is empty without the filter too.
 */

const TYPING_PAUSE_MS = 150;
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const adapterBoxes = ADAPTER_IDS.map((id) => element("input", { type: "checkbox", value: id }));

/** @returns {Filter} */
export function currentFilter() {
  const [search, op, chosen] = [view.get("search")?.trim() ?? "", view.get("op"), view.getAll("adapter")];
  const finds = searcher(search);
  const found = new Set([...CASES].filter(([, [first]]) => finds(first)).map(([name]) => name));
  const adapters = ADAPTER_IDS.filter((id) => !chosen.length || chosen.includes(id));
  /** @param {Subject} row */
  const passesAsCase = (row) => (!op || row.op === op) && (!search || found.has(caseName(row)));
  /** @param {Subject} row */
  const passes = (row) => (!chosen.length || chosen.includes(row.adapter)) && passesAsCase(row);
  const results = data.results.filter(passes);

  function whyNoResults() {
    if (!data.results.length) return "These runs have no finished results.";
    if (!found.size) return `No case matches “${search}”.${/[*?]/.test(search) ? " A glob must match a whole name." : ""}`;
    if (!data.results.some(passesAsCase)) return `“${search}” matches ${counted(found.size, "case")}, but none of ${op}.`;
    return `The chosen cases have no results on ${adapters.map((id) => data.labels[id]).join(" or ")}.`;
  }

  /** @type {Filter["whyEmpty"]} */
  function whyEmpty(all, none) {
    if (!results.length) return whyNoResults();
    return all.length ? "The filter hides all that there is to show here." : none;
  }
  return { active: Boolean(search || op || chosen.length), adapters, passes, results, whyEmpty };
}

export function connectFilter() {
  let pause = 0;
  searchBox.oninput = () => {
    const search = searchBox.value;
    clearTimeout(pause);
    pause = window.setTimeout(() => go({ search }, true), TYPING_PAUSE_MS);
  };
  selectById("op").append(new Option("All operators", ""), ...OPERATORS.map((op) => new Option(op, op)));
  selectById("op").onchange = () => go({ op: selectById("op").value });
  byId("adapter-choices").append(...adapterBoxes.map((box) => element("label", {}, box, data.labels[box.value])));
  byId("adapter-choices").onchange = () => go({ adapter: adapterBoxes.filter((box) => box.checked).map((box) => box.value) });
  byId("clear").onclick = () => {
    clearTimeout(pause);
    go({ search: "", op: "", adapter: "" });
    selectById("op").focus();
  };

  const menu = byId("adapter-menu");
  addEventListener("click", (event) => event.composedPath().includes(menu) || menu.removeAttribute("open"));
  addEventListener("keydown", (event) => event.key === "Escape" && menu.removeAttribute("open"));
}

/** @param {Filter} filter */
export function showFilter(filter) {
  const [search, chosen] = [view.get("search") ?? "", view.getAll("adapter")];
  // Setting it would move the caret.
  if (searchBox.value !== search) searchBox.value = search;
  selectById("op").value = view.get("op") ?? "";
  for (const box of adapterBoxes) box.checked = chosen.includes(box.value);
  const all = counted(ADAPTER_IDS.length, "adapter");
  byId("adapter-summary").textContent = chosen.length ? `${filter.adapters.length} of ${all}` : "All adapters";
  const passing = filter.active ? `${filter.results.length.toLocaleString("en")} of ` : "";
  byId("count").textContent = passing + counted(data.results.length, "result");
  byId("clear").hidden = !filter.active;
}
