// Sortable tables. Cells are set as text, so a name can never become markup.

const MAX_ROWS = 2000;
const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 });
const percent = (value) => `${figure(100 * value)}%`;

function element(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// A column is {title, value(row)}, with `format` if it is a number and `bar` to draw that number as a share.
/**
 * @param {string} id
 * @param {Column[]} columns
 * @param {object[]} rows
 * @param {string} whenEmpty
 */
function table(id, columns, rows, whenEmpty) {
  const holder = document.getElementById(id);
  holder.replaceChildren();
  if (!rows.length) return element(holder, "p", whenEmpty, "note");

  const sortedBy = columns[holder.dataset.column];
  const direction = holder.dataset.order === "descending" ? -1 : 1;
  const grid = element(holder, "table");
  const heading = grid.createTHead().insertRow();
  columns.forEach((column, index) => {
    const cell = element(heading, "th", "", column.format ? "number" : "");
    if (column === sortedBy) cell.setAttribute("aria-sort", holder.dataset.order);
    element(cell, "button", column.title).onclick = () => {
      holder.dataset.order = column === sortedBy && direction === 1 ? "descending" : "ascending";
      holder.dataset.column = index;
      table(id, columns, rows, whenEmpty);
    };
  });

  const body = grid.createTBody();
  for (const row of (sortedBy ? sorted(rows, sortedBy, direction) : rows).slice(0, MAX_ROWS)) {
    const line = body.insertRow();
    for (const column of columns) fill(line.insertCell(), column, column.value(row));
  }
  if (rows.length > MAX_ROWS) element(holder, "p", `The first ${MAX_ROWS} of ${rows.length}; filter or sort to see others.`, "note");
}

function sorted(rows, column, direction) {
  return [...rows].sort((one, other) => {
    const [a, b] = [column.value(one), column.value(other)];
    if (a == null || b == null) return (a == null) - (b == null);
    return direction * (column.format ? a - b : a.localeCompare(b, "en", { numeric: true }));
  });
}

function fill(cell, column, value) {
  cell.textContent = value == null ? "–" : column.format ? column.format(value) : value;
  cell.classList.toggle("number", Boolean(column.format));
  if (column.bar && value != null) {
    cell.classList.add("bar");
    cell.style.setProperty("--share", `${100 * Math.min(1, value)}%`);
  }
}
