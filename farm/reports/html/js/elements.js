// Elements, and numbers as text. Text is never set as markup, so a name cannot become any.

const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} value */
export const figure = (value) => THREE_DIGITS.format(value);
/** @param {number} value */
export const percent = (value) => `${value < 0.1 ? Number((100 * value).toPrecision(2)) : Math.round(100 * value)}%`;
/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const selectById = (id) => /** @type {HTMLSelectElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "autocomplete">>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} reason Why a table or a chart has nothing to show. */
export const emptyNote = (reason) => element("p", { className: "empty" }, reason);

/** @type {(id: string, text: string) => void} It is hidden without a text. */
export function showNote(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}
