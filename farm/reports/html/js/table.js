// Sortable tables. A long one is drawn a stretch at a time, as it is scrolled.

import { caseName } from "./data.js";
import { byId, element, emptyNote, naturalOrder } from "./elements.js";
import { go, linkTo, opening, view } from "./view.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [key] Names it in the address, if not its title.
 * @property {(row: Row) => string | number | null | undefined} value What it shows, and is sorted by.
 * @property {(value: number) => string} [format] For a column of numbers.
 * @property {"words" | "sentences" | "bar"} [look] Text that may wrap, or a number that is drawn as a share.
 * @property {(cell: HTMLElement, row: Row) => void} [fill] Shows more than the value.
 */

const CELLS_AT_A_TIME = 1500;

/** @type {Column<{op: string, case: string, adapter?: string}>} Its row opens the case. */
export const CASE_COLUMN = {
  title: "Case",
  value: caseName,
  fill(cell, row) {
    const pieces = caseName(row).split(/(?<=_)/).flatMap((piece) => [piece, element("wbr")]);
    cell.replaceChildren(element("a", { href: linkTo(opening(caseName(row), row.adapter)) }, ...pieces));
    cell.parentElement?.classList.add("opens");
  },
};

/**
 * @template Row
 * @param {string} id
 * @param {Column<NoInfer<Row>>[]} columns The first stays in view.
 * @param {Row[]} rows
 * @param {string} whenEmpty
 */
export function table(id, columns, rows, whenEmpty) {
  const holder = byId(id);
  if (!rows.length) return holder.replaceChildren(emptyNote(whenEmpty));

  const order = view.get(`sort-${id}`) ?? "";
  const sortedBy = columns.find((column) => [keyOf(column), `-${keyOf(column)}`].includes(order));
  const descending = sortedBy !== undefined && order !== keyOf(sortedBy);
  const headings = columns.map((column) => {
    const next = column === sortedBy && !descending ? `-${keyOf(column)}` : keyOf(column);
    const button = element("button", { type: "button", onclick: () => go({ [`sort-${id}`]: next }) }, column.title);
    const heading = element("th", { scope: "col", className: column.format ? "number" : "" }, button);
    if (column === sortedBy) heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    return heading;
  });

  const waiting = sortedBy ? sorted(rows, sortedBy, descending) : [...rows];
  const body = element("tbody", { onclick: openClickedCase });
  function drawMore() {
    body.append(...waiting.splice(0, Math.ceil(CELLS_AT_A_TIME / columns.length)).map((row) => line(row, columns)));
  }
  drawMore();
  holder.onscroll = () => {
    if (waiting.length && holder.scrollHeight - holder.scrollTop < 3 * holder.clientHeight) drawMore();
  };

  const focused = [...holder.querySelectorAll("thead button")].findIndex((button) => button.matches(":focus"));
  const left = holder.scrollLeft;
  holder.replaceChildren(element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body));
  holder.scrollTo(left, 0);
  headings[focused]?.querySelector("button")?.focus({ preventScroll: true });
}

/** @param {{key?: string, title: string}} column */
const keyOf = (column) => column.key ?? column.title.toLowerCase().replace(/[^a-z0-9]+/g, "-");

/**
 * Rows with no value come last either way.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} descending
 */
function sorted(rows, column, descending) {
  const valued = rows.map((row) => ({ row, value: column.value(row) }));
  valued.sort(({ value: a }, { value: b }) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return (descending ? -1 : 1) * (typeof a === "number" ? a - Number(b) : naturalOrder(a, String(b)));
  });
  return valued.map(({ row }) => row);
}

/**
 * @template Row
 * @param {Row} row
 * @param {Column<Row>[]} columns
 */
function line(row, columns) {
  const made = element("tr");
  for (const [index, column] of columns.entries()) {
    const value = column.value(row);
    const cell = made.appendChild(index ? element("td") : element("th", { scope: "row" }));
    cell.textContent = typeof value === "number" && column.format ? column.format(value) : String(value ?? "–");
    cell.className = `${column.look ?? ""} ${column.format ? "number" : ""}`;
    if (column.look === "bar") cell.style.setProperty("--share", `${100 * Math.min(1, Number(value ?? 0))}%`);
    column.fill?.(cell, row);
  }
  return made;
}

/** @param {MouseEvent} event A click anywhere in a case's row follows its link, unless it selected text to copy. */
function openClickedCase(event) {
  const clicked = /** @type {HTMLElement} */ (event.target);
  const link = clicked.closest("tr")?.querySelector("a");
  if (!link || clicked.closest("a") || getSelection()?.toString()) return;
  const target = new URLSearchParams(link.hash.slice(1));
  link.focus({ preventScroll: true });
  go(opening(target.get("case") ?? "", clicked.closest("td")?.dataset.adapter ?? target.get("on") ?? ""));
}
