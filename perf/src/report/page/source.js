// The source as a heat map, beside the slow sites and the files.

const SITES_LISTED = 8;
const KEYWORDS = `False None True and as assert async await break class continue def del elif else except
  finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`;
const TOKENS = new RegExp(
  [
    String.raw`(?<comment>#.*)`,
    String.raw`(?<string>(?<long>"""|''')(?:\\[^]|[^\\])*?\k<long>|(?<short>["'])(?:\\[^]|[^\\\n])*?\k<short>)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.split(/\s+/).join("|")})\b)`,
    String.raw`(?<literal>\b\d[\w.]*)`,
  ].join("|"),
  "g",
);

/** The class of each character of the source. */
function classify(source) {
  const classes = Array(source.length).fill("");
  for (const { 0: token, index, groups } of source.matchAll(TOKENS)) {
    const kind = ["comment", "string", "keyword", "literal"].find((name) => groups[name]);
    classes.fill(kind, index, index + token.length);
  }
  return classes;
}

function coloured(text, classes, sites) {
  const isSlow = Array(text.length).fill(false);
  for (const site of sites) isSlow.fill(true, ...extentOf(site));
  const parts = [];
  for (let start = 0, end = 1; start < text.length; end++) {
    if (end < text.length && classes[end] === classes[start] && isSlow[end] === isSlow[start])
      continue;
    const part = text.slice(start, end);
    const isPlain = !classes[start] && !isSlow[start];
    parts.push(
      isPlain
        ? part
        : element(isSlow[start] ? "mark" : "span", { className: classes[start] }, part),
    );
    start = end;
  }
  return element("code", {}, parts);
}

function instructionRow(instruction, site) {
  const { offset, opcode, argument, count, seconds, handler } = instruction;
  const cells = [
    element("td.number.faint", {}, String(offset)),
    element("td.name", { title: argument }, opcode, " ", element("span.faint", {}, argument)),
    element(handler ? "td.name" : "td.faint", {}, handler ?? "folded"),
    element("td.number", {}, exact(count)),
    element("td.number", {}, shareOfTime(seconds)),
    element("td.number", {}, site && percent(site.hits, site.count)),
    element("td.name", { title: site ? typesOf(site) : "" }, site && typesOf(site)),
  ];
  if (!site?.reason) return [element("tr", {}, cells)];
  const figures = `${exact(site.misses)} misses, ${exact(site.deoptimizations)} deoptimizations`;
  const why = element(
    "td.reason",
    { colSpan: 6 },
    site.reason,
    " ",
    element("span.faint", {}, `(${figures})`),
  );
  return [element("tr.slow", {}, cells), element("tr.slow", {}, element("td"), why)];
}

function instructionsOf(file, number) {
  const rows = profile.functions.flatMap((owner) => {
    const own = owner.file === file ? owner.instructions.filter((it) => it.line === number) : [];
    if (!own.length) return [];
    const sites = new Map(
      profile.sites.filter((it) => it.owner === owner).map((it) => [it.offset, it]),
    );
    const titles = [
      ["th.number", "Offset"],
      ["th", `In ${owner.name}`],
      ["th", "Handler"],
      ["th.number", "Runs"],
      ["th.number", "Time"],
      ["th.number", "Hits"],
      ["th", "Types"],
    ];
    const heading = element(
      "tr",
      {},
      titles.map(([style, title]) => element(style, {}, title)),
    );
    return [heading, ...own.flatMap((it) => instructionRow(it, sites.get(it.offset)))];
  });
  return element("div.instructions", {}, element("table", {}, rows));
}

const source = {
  file: null,
  /** The member of a line that its colour shows. */
  measure: profile.samples >= 20 ? "seconds" : "count",
  /** By number, each line that ran: its figures and its element. */
  lines: new Map(),
  listing: element("div.listing"),
  heading: element("h2"),
  fileButtons: new Map(),
};

function lineElement(file, number, code, line) {
  const cells = [
    element("span.figure", {}, line && shareOfTime(line.seconds)),
    element(
      "span.figure.faint",
      { title: line ? `${exact(line.count)} runs` : "" },
      line && compact.format(line.count),
    ),
    element("span.figure.faint", {}, String(number)),
    code,
  ];
  if (!line) return element("div.line.idle", {}, cells);
  const details = element("details", {}, element("summary.line", {}, cells));
  details.ontoggle = () =>
    details.children.length > 1 || details.append(instructionsOf(file, number));
  source.lines.set(number, { line, details });
  return details;
}

function paintHeat() {
  const weigh = (line) => line[source.measure];
  const hottest = most(profile.files, (file) => most(file.lines, weigh)) || 1;
  for (const { line, details } of source.lines.values()) {
    details.style.setProperty("--heat", (weigh(line) / hottest) ** 0.6);
  }
}

function showFile(file) {
  if (source.file === file) return;
  source.file = file;
  source.lines.clear();
  source.heading.textContent = fileName(file) + (file.source === null ? " (no source)" : "");
  source.heading.title = file.path;
  for (const [other, button] of source.fileButtons) button.ariaCurrent = String(other === file);
  const titles = ["Time", "Runs", "Line"].map((title) => element("span.figure", {}, title));
  source.listing.replaceChildren(element("div.line.titles", {}, titles));
  source.listing.scrollTop = 0;

  const ran = new Map(file.lines.map((line) => [line.number, line]));
  const slow = Map.groupBy(
    slowSites.filter((site) => site.owner.file === file),
    (site) => site.line,
  );
  const classes = classify(file.source ?? "");
  let start = 0;
  file.text.forEach((text, index) => {
    const code = coloured(
      text,
      classes.slice(start, start + text.length),
      slow.get(index + 1) ?? [],
    );
    source.listing.append(lineElement(file, index + 1, code, ran.get(index + 1)));
    start += text.length + 1;
  });
  for (const line of file.lines.filter((it) => it.number > file.text.length)) {
    source.listing.append(lineElement(file, line.number, element("code"), line));
  }
  paintHeat();
}

function showLine(file, number) {
  showView("Source");
  showFile(file);
  const details = source.lines.get(number)?.details;
  if (!details) return;
  details.open = true;
  source.listing.scrollTop = details.offsetTop - source.listing.clientHeight / 4;
}

function siteButton(site) {
  const place = element("span.faint", {}, `${fileName(site.owner.file)}:${site.line}`);
  return element(
    "button.entry.site",
    { onclick: () => showLine(site.owner.file, site.line) },
    element(
      "span.row",
      {},
      element("code", {}, textOf(site) || site.opcode),
      element("b", {}, shareOfTime(site.seconds)),
    ),
    element("span.reason", {}, site.reason),
    place,
  );
}

function fileButton(file) {
  const row = element(
    "span.row",
    {},
    element("span", {}, fileName(file)),
    element("b", {}, shareOfTime(file.seconds)),
  );
  const button = element(
    "button.entry.file",
    { onclick: () => showFile(file), title: file.path },
    row,
  );
  source.fileButtons.set(file, button);
  return button;
}

function measurePicker() {
  const picker = element("select", {}, new Option("time", "seconds"), new Option("runs", "count"));
  picker.value = source.measure;
  picker.onchange = () => {
    source.measure = picker.value;
    paintHeat();
  };
  return element("label.faint", {}, "Click a line for its instructions. Colour by ", picker);
}

function sourceView() {
  const sites = slowSites.slice(0, SITES_LISTED).map(siteButton);
  const files = profile.files.toSorted((a, b) => b.seconds - a.seconds).map(fileButton);
  const side = element(
    "aside.card",
    {},
    element("h2", {}, "Slow sites"),
    sites.length ? sites : element("p.faint", {}, "None was found."),
    element("h2", {}, "Files"),
    files,
  );
  const bar = element("div.row", {}, source.heading, measurePicker());
  return element("div.source", {}, side, element("section.card", {}, bar, source.listing));
}
