// The source as a heat map, beside the files.

/** What a line's colour can show, and the member of a line that has it. */
const LINE_MEASURES = [
  ["own time", "seconds"],
  ["total time", "total_seconds"],
  hasCounts && ["runs", "count"],
  hasWaited && ["waiting", "waiting_seconds"],
  totalBytes > 0 && ["memory", "bytes"],
].filter(Boolean);
const DEFAULT_MEASURE = profile.samples < 20 && hasCounts ? "count" : "seconds";

const filesByCost = profile.files
  .map((file) => [file, most(file.lines, (line) => line.count)])
  .sort(([a, runsOfA], [b, runsOfB]) => b.seconds - a.seconds || runsOfB - runsOfA)
  .map(([file]) => file);

function hottestPlace(file) {
  return linePlace(file, heaviest(file.lines, (line) => line[DEFAULT_MEASURE])[0]?.number);
}

/** A list that sets one part of the address. `options` are pairs of a label and a value. */
function picker(label, key, options) {
  const select = element("select", {}, options.map(([text, value]) => new Option(text, value)));
  select.onchange = () => goTo({ ...currentPlace(), [key]: select.value, zoom: undefined });
  return { select, label: element("label.faint", {}, label, " ", select) };
}

function lineRow(file, number, code, line) {
  const figure = (text, style = "") => element(`span.figure${style}`, {}, text);
  const cells = [
    figure(shareOfTime(line?.seconds)),
    figure(shareOfTime(line?.total_seconds), ".faint.optional"),
    hasCounts && figure(line?.count > 0 && compact(line.count), ".faint"),
    line ? element("a.figure", { href: addressOf(linePlace(file, number)) }, String(number)) : figure(String(number), ".faint"),
    code,
  ];
  return element(line ? "div.line.ran" : "div.line", {}, cells);
}

/** By number, each line that is shown: its row, and its figures if it ran. */
function fillListing(listing, file) {
  const titles = [["Own"], ["Total", ".optional"], hasCounts && ["Runs"], ["Line"]].filter(Boolean);
  const heading = titles.map(([title, style = ""]) => element(`span.figure${style}`, {}, title));
  listing.replaceChildren(element("div.line.titles", {}, heading));
  const ran = new Map(file.lines.map((line) => [line.number, line]));
  const slow = Map.groupBy(slowSites.filter((site) => site.owner.file === file), (site) => site.line);
  // An excerpt may have only one end of a long string.
  const classes = file.is_excerpt ? null : classify(file.source ?? "");
  const rows = new Map();
  const add = (number, code) => {
    if (number > 1 && !rows.has(number - 1)) listing.append(element("div.gap.faint", {}, "⋯"));
    const line = ran.get(number);
    rows.set(number, { line, row: listing.appendChild(lineRow(file, number, code, line)) });
  };
  let start = 0;
  linesOf(file).forEach((text, index) => {
    const own = classes?.slice(start, start + text.length) ?? classify(text);
    if (text || !file.is_excerpt) add(index + 1, coloured(text, own, slow.get(index + 1) ?? []));
    start += text.length + 1;
  });
  for (const { number } of file.lines) if (number > linesOf(file).length) add(number, element("code"));
  return rows;
}

function fileList() {
  const list = element("div.files");
  const entries = new Map(
    filesByCost.map((file) => {
      const parts = [element("span", {}, breakable(file.name)), element("b", {}, shareOfTime(file.seconds))];
      return [file, element("a.entry", { title: file.path }, parts)];
    }),
  );
  const { box, update } = filterBox("Filter files", (matches) => {
    const found = filesByCost.filter((file) => matches(`${file.package} ${file.name}`));
    const filter = box.value;
    for (const file of found) entries.get(file).href = addressOf({ ...hottestPlace(file), filter });
    list.replaceChildren(...(found.length ? found.map((file) => entries.get(file)) : [remark("No file matches.")]));
  });
  return {
    aside: element("aside.card", {}, element("h2", {}, "Files"), element("div.tools", {}, box), list),
    show(chosen, filter) {
      update(filter);
      for (const [file, entry] of entries) entry.ariaCurrent = String(file === chosen);
      const top = entries.get(chosen).offsetTop - list.scrollTop;
      if (top < 0 || top > list.clientHeight - 28) list.scrollTop += top - list.clientHeight / 3;
    },
  };
}

function sourceView(panel) {
  if (!profile.files.length) {
    panel.append(card("Source", remark("No code was seen to run.")));
    return () => {};
  }
  const files = fileList();
  const colour = picker("Click a line for its instructions. Colour by", "colour", LINE_MEASURES);
  const [listing, note] = [element("div.listing"), remark()];
  const section = card("", element("div.tools", {}, colour.label), note, listing);
  panel.append(element("div.source", {}, files.aside, section));
  let shown, rows, details;

  function showFile(file) {
    shown = file;
    rows = fillListing(listing, file);
    section.firstChild.replaceChildren(...breakable(file.name));
    section.firstChild.title = file.path;
    note.hidden = file.source !== null && !file.is_excerpt;
    note.textContent = file.source === null
      ? "Its source could not be found."
      : "Only the lines that cost something are here. --unabridged keeps the whole file.";
  }

  listing.onclick = (event) => {
    const number = event.target.closest(".ran")?.querySelector("a");
    if (!number || event.ctrlKey || event.metaKey) return;
    if (event.target !== number && !getSelection().isCollapsed) return;
    event.preventDefault();
    event.stopPropagation();
    const place = { ...currentPlace(), ...linePlace(shown, number.textContent) };
    goTo({ ...place, closed: number.ariaExpanded === "true" ? "yes" : undefined }, number);
  };

  return (place) => {
    const file = filesByName.get(place.file) ?? filesByCost[0];
    if (file !== shown) showFile(file);
    files.show(file, place.filter);
    const measure = LINE_MEASURES.find(([, it]) => it === place.colour)?.[1] ?? DEFAULT_MEASURE;
    colour.select.value = measure;
    const hottest = most(profile.files, (it) => most(it.lines, (line) => line[measure])) || 1;
    const chosen = rows.get(Number(place.line));
    details?.remove();
    for (const entry of rows.values()) {
      if (!entry.line) continue;
      entry.row.style.setProperty("--heat", ((entry.line[measure] ?? 0) / hottest) ** 0.6);
      entry.row.querySelector("a").ariaExpanded = String(entry === chosen && !place.closed);
    }
    if (chosen?.line && !place.closed) chosen.row.after((details = lineDetails(file, chosen.line)));
    if (document.activeElement === colour.select) return null;
    if (chosen && !chosen.line) chosen.row.tabIndex = -1;
    return chosen ? (chosen.row.querySelector("a") ?? chosen.row) : place.file && section.firstChild;
  };
}
