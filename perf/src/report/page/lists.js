// The views that list functions, lines and sites.

const allLines = () => profile.files.flatMap((file) => file.lines.map((line) => ({ file, ...line })));
const placeOfLine = (row) => [row.file, row.number];
const placeOfSite = (site) => [site.owner.file, site.line];

const functionColumns = () => [
  timeColumn("Own time", (row) => row.self_seconds, "own time"),
  timeColumn("Total time", (row) => row.total_seconds, "total time"),
  textColumn("Function", (row) => row.name, functionLink),
  textColumn("File", (row) => row.file.name, (row) => breakable(row.file.name), "td.name.faint"),
];

const siteColumn = () =>
  textColumn("Source, and why it is slow", textOf, (site) => [
    textOf(site).slice(0, 200),
    element("div.reason", {}, site.reason),
  ]);

/** `describe` gives the text of a row that the filter looks in. */
function listView(panel, heading, rows, describe, columns, ...remarks) {
  const holder = element("div");
  const { box, update } = filterBox("Filter by name or file", (matches) => {
    const found = rows.filter((row) => matches(describe(row)));
    holder.replaceChildren(found.length ? sortableTable(found, columns) : remark("Nothing matches."));
  });
  const section = card(heading, element("div.tools", {}, box), ...remarks, holder);
  panel.append(section);
  return (place) => {
    update(place.filter);
    return place.filter && section.firstChild;
  };
}

function functionsView(panel) {
  const rows = profile.functions.toSorted(
    (a, b) => b.self_seconds - a.self_seconds || b.total_seconds - a.total_seconds || b.count - a.count,
  );
  return listView(panel, "Functions", rows, (row) => `${row.name} ${row.file.name}`, [
    ...functionColumns(),
    hasCounts && numberColumn("Calls", (row) => row.calls),
    hasCounts && numberColumn("Instructions", (row) => row.count),
  ]);
}

function linesView(panel) {
  const rows = allLines().sort((a, b) => (b.seconds ?? 0) - (a.seconds ?? 0) || b.count - a.count);
  return listView(panel, "Lines", rows, (row) => row.file.name, [
    timeColumn("Own time", (row) => row.seconds, "own time"),
    hasWaited && numberColumn("Waiting", (row) => row.waiting_seconds, duration, "waiting"),
    totalBytes > 0 && numberColumn("Allocated", (row) => row.bytes, size, "allocated"),
    hasCounts && numberColumn("Runs", (row) => row.count),
    placeColumn(placeOfLine),
    sourceColumn(placeOfLine),
  ]);
}

function sitesView(panel) {
  const columns = [
    timeColumn("Time", (site) => site.seconds),
    placeColumn(placeOfSite),
    siteColumn(),
    textColumn("Handler, and types seen", (site) => site.handler, (site) => [
      site.handler,
      element("div.faint", {}, typesOf(site)),
    ]),
    numberColumn("Runs", (site) => site.count),
    numberColumn("Hits", (site) => site.hits, exact, "hits"),
    numberColumn("Deopts", (site) => site.deoptimizations, exact, "deoptimizations"),
  ];
  const describe = (site) => `${site.owner.name} ${site.owner.file.name} ${site.opcode}`;
  const words = remark(
    ["A ", term("site"), " is an instruction that can be ", term("specialized"), ". Its ", term("hits")],
    " are the runs that took the quick way. Those that are worth fixing come first.",
  );
  return listView(panel, "Sites", profile.sites, describe, columns, words);
}
