// One line of source, and what opens under it.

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
  const [indent] = text.match(/^[ \t]*/);
  const parts = [indent && element("span.indent", {}, indent)];
  for (let start = indent.length, end = start + 1; start < text.length; end++) {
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

const INSTRUCTION_TITLES = ["Offset", "Instruction", "Handler", "Runs", "Time", "Hits", "Types"];

function instructionRows(instruction, site) {
  const { offset, opcode, argument, count, seconds, handler } = instruction;
  const named = hasCounts ? link({ view: "opcodes", of: opcode }, opcode) : opcode;
  const ranBy = handler ? link({ view: "handlers", of: handler }, handler) : hasCounts && term("folded");
  const cells = [
    element("td.number.faint", {}, String(offset)),
    element("td.name", {}, named, " ", element("span.faint", {}, argument)),
    element("td.name", {}, ranBy),
    element("td.number", {}, hasCounts && exact(count)),
    element("td.number", {}, shareOfTime(seconds)),
    element("td.number", {}, site && percent(site.hits, site.count)),
    element("td.name", {}, site && typesOf(site)),
  ];
  cells.forEach((cell, index) => (cell.dataset.title = INSTRUCTION_TITLES[index]));
  if (!site?.reason) return [element("tr", {}, cells)];
  const figures = [`(${exact(site.misses)} misses, ${exact(site.deoptimizations)} `, term("deoptimizations"), ")"];
  const why = element("td.reason", { colSpan: 6 }, site.reason, " ", element("span.faint", {}, figures));
  const style = site.is_worth_fixing ? "tr.slow" : "tr";
  return [element(style, {}, cells), element(style, {}, element("td"), why)];
}

function instructionsTable(owner, number) {
  const own = owner.instructions.filter((it) => it.line === number);
  if (!own.length) return null;
  const sites = new Map(owner.sites.map((site) => [site.offset, site]));
  const titles = [
    element("th.number", {}, "Offset"),
    element("th.name", {}, `In ${owner.name}`),
    element("th", {}, term("handler", "Handler")),
    element("th.number", {}, "Runs"),
    element("th.number", {}, "Time"),
    element("th.number", {}, term("hits", "Hits")),
    element("th", {}, "Types"),
  ];
  const rows = own.flatMap((it) => instructionRows(it, sites.get(it.offset)));
  return element("table.wide", {}, element("thead", {}, element("tr", {}, titles)), element("tbody", {}, rows));
}

/** The time of each native function that the line calls, and of the collections that it sets off. */
function calleesOf(file, number) {
  const times = new Map();
  for (const { frame, seconds = 0, is_collector } of profile.costs) {
    const { owner, line, native } = profile.frames[frame];
    const name = is_collector ? "the collector" : native?.name;
    if (name && line === number && owner.file === file) times.set(name, seconds + (times.get(name) ?? 0));
  }
  return heaviest([...times], ([, seconds]) => seconds);
}

function lineDetails(file, line) {
  const facts = [
    hasCounts && `${exact(line.count)} ${line.count === 1 ? "run" : "runs"}`,
    line.seconds && `${duration(line.seconds)} of its own`,
    line.total_seconds > (line.seconds ?? 0) && `${duration(line.total_seconds)} with callees`,
    ...calleesOf(file, line.number).map(([name, seconds]) => `${duration(seconds)} in ${name}`),
    line.waiting_seconds && `${duration(line.waiting_seconds)} waiting`,
    line.bytes && `${size(line.bytes)} allocated`,
  ];
  const tables = file.functions.map((owner) => instructionsTable(owner, line.number)).filter(Boolean);
  const isLeftOut = !tables.length && hasCounts && profile.is_abridged;
  return element(
    "div.details",
    {},
    element("p", {}, facts.filter(Boolean).join(" · ")),
    tables,
    isLeftOut && remark("It costs so little that its instructions were left out. --unabridged keeps them."),
  );
}
