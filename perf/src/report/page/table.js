// Tables that can be sorted.

// A column has a title, a value to sort a row by, and a cell to show for it. The cell is also
// given the highest value of a column of numbers. `explained` names the term for its title.

const textColumn = (title, value, show = value, style = "td.name") => ({
  title,
  value,
  cell: (row) => element(style, {}, show(row)),
});

const numberColumn = (title, value, show = exact, explained = undefined) => ({
  title,
  value: (row) => value(row) ?? 0,
  explained,
  isNumber: true,
  cell: (row) => element("td.number", {}, value(row) ? show(value(row)) : ""),
});

const shareColumn = (title, value, whole, explained = undefined) => ({
  ...numberColumn(title, value, exact, explained),
  cell(row, highest) {
    const cell = element("td.number.share", {}, value(row) ? percent(value(row), whole) : "");
    cell.style.setProperty("--share", percent(value(row) ?? 0, highest));
    return cell;
  },
});

const timeColumn = (title, value, explained) => shareColumn(title, value, profile.seconds, explained);

/** `place` gives a row's file and line. */
const placeColumn = (place) =>
  textColumn(
    "Line",
    (row) => `${place(row)[0].name} ${String(place(row)[1]).padStart(9)}`,
    (row) => lineLink(...place(row)),
  );

const sourceColumn = (place) =>
  textColumn("Source", (row) => linesOf(place(row)[0])[place(row)[1] - 1]?.trim().slice(0, 200) ?? "");

const MORE_ROWS = 500;

/** The rows keep their order until a heading is clicked. A column that is `false` is left out. */
function sortableTable(rows, wanted, firstRows = 200) {
  const columns = wanted.filter(Boolean);
  const body = element("tbody");
  const more = element("button.more", { onclick: () => fill(shown + MORE_ROWS) });
  const highest = columns.map((column) => column.isNumber && most(rows, column.value));
  let ordered = rows;
  let shown = firstRows;

  function cell(row, column, index) {
    const made = column.cell(row, highest[index]);
    made.dataset.title = column.title;
    return made;
  }

  function fill(count) {
    shown = count;
    const cells = (row) => columns.map((column, index) => cell(row, column, index));
    body.replaceChildren(...ordered.slice(0, shown).map((row) => element("tr", {}, cells(row))));
    more.textContent = `Show more of the ${exact(rows.length)}`;
    more.hidden = shown >= rows.length;
  }

  function sortBy({ value, isNumber }, heading) {
    const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.ariaSort = isDescending ? "descending" : "ascending";
    const compare = ([a], [b]) => ((a > b) - (a < b)) * (isDescending ? -1 : 1);
    ordered = rows.map((row) => [value(row), row]).sort(compare).map(([, row]) => row);
    fill(shown);
  }

  const headings = columns.map((column) => {
    const onclick = () => sortBy(column, heading);
    const button = element("button", { onclick, title: TERMS[column.explained] ?? "" }, column.title);
    const heading = element(column.isNumber ? "th.number" : "th", {}, button);
    return heading;
  });
  fill(firstRows);
  const head = element("thead", {}, element("tr", {}, headings));
  return element("div", {}, element(columns.length > 3 ? "table.wide" : "table", {}, head, body), more);
}

/** A box whose text is kept in the URL. `apply` gets a test for the text of an item. */
function filterBox(label, apply) {
  const box = element("input", { type: "search", placeholder: label, ariaLabel: label });
  let applied;
  function update(filter = "") {
    if (box.value !== filter) box.value = filter;
    if (applied === filter) return;
    applied = filter;
    const words = filter.toLowerCase().split(/\s+/);
    apply((text) => words.every((word) => text.toLowerCase().includes(word)));
  }
  box.oninput = () => {
    amendPlace({ filter: box.value });
    update(box.value);
  };
  return { box, update };
}
