// Draws the page from its address, at first and whenever that changes. Only the tab in view is drawn.

import { connectCase, showCase } from "./case.js";
import { showCharts } from "./charts.js";
import { data, hasFailed } from "./data.js";
import { byId, element, selectById, showNote } from "./elements.js";
import { connectFilter, currentFilter, showFilter } from "./filter.js";
import { showHeatmap } from "./heatmap.js";
import { showCliffs, showFailures, showRanking, showResults, showSetup } from "./listings.js";
import { showModels } from "./models.js";
import { TABS, go, linkTo, readAddress, view } from "./view.js";

/** @import {Filter} from "./filter.js" */

/** @type {Record<string, ((filter: Filter) => void)[]>} */
const TAB_CONTENTS = {
  overview: [showRanking, showHeatmap],
  cliffs: [showCliffs],
  failures: [showFailures],
  results: [showResults],
  charts: [showCharts],
  models: [showModels],
  setup: [showSetup],
};
const tabLinks = new Map(Object.keys(TABS).map((tab) => [tab, element("a")]));
// The view that the tab was drawn for. Opening and closing a case leaves the tab alone, with its scrolling and its focus.
let drawnView = "";

function showPage() {
  const unknown = readAddress();
  showNote("unknown", unknown.length ? `The address asks for what this report does not have: ${unknown.join(", ")}.` : "");
  const filter = currentFilter();
  const tab = view.get("tab") ?? "overview";
  showFilter(filter);
  showTabs(tab, filter);
  const tabView = linkTo({ case: "", on: "", "sort-configurations": "" });
  if (tabView !== drawnView) {
    drawnView = tabView;
    for (const show of TAB_CONTENTS[tab]) show(filter);
  }
  showCase(filter);
}

/** @type {(current: string, filter: Filter) => void} */
function showTabs(current, filter) {
  /** @type {Record<string, number>} */
  const counts = { cliffs: data.cliffs.filter(filter.passes).length, failures: filter.results.filter(hasFailed).length };
  for (const [tab, link] of tabLinks) {
    link.textContent = TABS[tab] + (counts[tab] ? ` (${counts[tab].toLocaleString("en")})` : "");
    link.href = linkTo({ tab });
    if (tab === current) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  for (const part of document.querySelectorAll("[data-tabs]")) {
    part.toggleAttribute("hidden", !part.matches(`[data-tabs~="${current}"]`));
  }
}

byId("tabs").append(...tabLinks.values());
selectById("by").append(...Object.keys(data.rankings).sort().map((by) => new Option(by, by)));
for (const [id, key] of Object.entries({ by: "by", colour: "colour", "roofline-adapter": "roofline" })) {
  selectById(id).onchange = () => go({ [key]: selectById(id).value });
}
connectFilter();
connectCase();
addEventListener("popstate", showPage);
// A browser may put back what the controls held when the page was left.
addEventListener("pageshow", showPage);
showPage();
