// The views that are tables.

const FIRST_ROWS = 200;

// A column has a title, a value to sort a row by, and a cell to show for it. The cell is also
// given the highest value of a column of numbers.
const textColumn = (title, value, style = "td.name") => ({
  title,
  value,
  cell: (row) => element(style, { title: value(row) }, value(row)),
});

const numberColumn = (title, value, show = exact) => ({
  title,
  value,
  isNumber: true,
  cell: (row) => element("td.number", {}, show(value(row))),
});

const placeColumn = (place) => ({
  title: "Place",
  value: (row) => `${fileName(place(row)[0])} ${String(place(row)[1]).padStart(9)}`,
  cell: (row) => element("td", {}, linkTo(...place(row))),
});

const shareColumn = (title, value, whole) => ({
  title,
  value,
  isNumber: true,
  cell(row, highest) {
    const cell = element("td.number.share", {}, value(row) ? percent(value(row), whole) : "");
    cell.style.setProperty("--share", percent(value(row), highest));
    return cell;
  },
});

const timeColumn = (title, value) => shareColumn(title, value, profile.seconds);

/** The rows keep their order until a heading is clicked. */
function sortableTable(caption, rows, columns) {
  const body = element("tbody");
  const more = element(
    "button.link.more",
    { onclick: () => fill(Infinity) },
    `Show all ${exact(rows.length)}`,
  );
  const highest = columns.map((column) => column.isNumber && most(rows, column.value));
  let ordered = rows;
  let shown = FIRST_ROWS;

  function fill(count) {
    shown = count;
    body.replaceChildren();
    for (const row of ordered.slice(0, shown)) {
      body.append(
        element(
          "tr",
          {},
          columns.map((column, index) => column.cell(row, highest[index])),
        ),
      );
    }
    more.hidden = shown >= rows.length;
  }

  function sortBy({ value, isNumber }, heading) {
    const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.ariaSort = isDescending ? "descending" : "ascending";
    const compare = (a, b) => (value(a) > value(b)) - (value(a) < value(b));
    ordered = rows.toSorted((a, b) => (isDescending ? compare(b, a) : compare(a, b)));
    fill(shown);
  }

  const headings = columns.map((column) => {
    const heading = element(
      column.isNumber ? "th.number" : "th",
      {},
      element("button", {}, column.title),
    );
    heading.onclick = () => sortBy(column, heading);
    return heading;
  });
  fill(FIRST_ROWS);
  const table = element("table", {}, element("thead", {}, element("tr", {}, headings)), body);
  return element("section.card", {}, element("h2", {}, caption), table, more);
}

/** Has a second, fainter line under each value. */
const twoLineColumn = (title, value, remark, remarkStyle) => ({
  title,
  value,
  cell: (row) =>
    element(
      "td.two-lines",
      {},
      element("code", { title: value(row) }, value(row)),
      element(remarkStyle, { title: remark(row) }, remark(row)),
    ),
});

function sitesView() {
  return sortableTable("Instructions that can specialize, the slow ones first", profile.sites, [
    timeColumn("Time", (site) => site.seconds),
    placeColumn((site) => [site.owner.file, site.line]),
    twoLineColumn(
      "Source, and why it is slow",
      (site) => textOf(site) || site.opcode,
      (site) => site.reason ?? "",
      "div.reason",
    ),
    twoLineColumn("Handler, and types seen", (site) => site.handler, typesOf, "div.faint"),
    numberColumn("Runs", (site) => site.count),
    numberColumn("Misses", (site) => site.misses),
    numberColumn("Deopts", (site) => site.deoptimizations),
  ]);
}

function functionsView() {
  const rows = profile.functions.toSorted(
    (a, b) => b.self_seconds - a.self_seconds || b.calls - a.calls,
  );
  return sortableTable("Functions", rows, [
    timeColumn("Own time", (row) => row.self_seconds),
    timeColumn("With callees", (row) => row.total_seconds),
    textColumn("Function", (row) => row.name),
    placeColumn((row) => [row.file, row.first_line]),
    numberColumn("Calls", (row) => row.calls),
    numberColumn("Instructions", (row) => sum(row.instructions, (it) => it.count)),
  ]);
}

function linesView() {
  const rows = profile.files.flatMap((file) => file.lines.map((line) => ({ file, ...line })));
  rows.sort((a, b) => b.seconds - a.seconds || b.count - a.count);
  return sortableTable("Lines", rows, [
    timeColumn("Own time", (row) => row.seconds),
    numberColumn("Runs", (row) => row.count),
    placeColumn((row) => [row.file, row.number]),
    textColumn("Source", (row) => row.file.text[row.number - 1]?.trim() ?? "", "td.name.wide"),
  ]);
}

function pairsTable(pairs) {
  return sortableTable("Pairs of neighbours", pairs, [
    textColumn("First", (pair) => pair.first),
    textColumn("Second", (pair) => pair.second),
    numberColumn("Runs", (pair) => pair.count),
  ]);
}

function countColumns(title, rows) {
  return [
    textColumn(title, (row) => row.name),
    numberColumn("Runs", (row) => row.count),
    shareColumn(
      "Share",
      (row) => row.count,
      sum(rows, (row) => row.count),
    ),
  ];
}

function opcodesView() {
  const rows = Object.entries(profile.opcodes).map(([name, count]) => ({ name, count }));
  rows.sort((a, b) => b.count - a.count);
  const opcodes = sortableTable("CPython 3.14 opcodes", rows, countColumns("Opcode", rows));
  return element("div.pair", {}, opcodes, pairsTable(profile.opcode_pairs));
}

function handlersView() {
  const columns = [
    ...countColumns("Handler", profile.handlers),
    timeColumn("Time", (row) => row.seconds),
  ];
  const handlers = sortableTable("Handlers that ran", profile.handlers, columns);
  return element("div.pair", {}, handlers, pairsTable(profile.handler_pairs));
}
