// The profile, and what every view needs to show it.

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const profile = await unpack(document.getElementById("profile").textContent);

/** Makes an element from "tag.class.class". A child that is a string becomes a text node. */
function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function sum(items, weigh) {
  return items.reduce((total, item) => total + (weigh(item) ?? 0), 0);
}

function most(items, weigh) {
  return items.reduce((highest, item) => Math.max(highest, weigh(item) ?? 0), 0);
}

/** The items that weigh anything, heaviest first. */
function heaviest(items, weigh) {
  return items.filter((item) => weigh(item) > 0).sort((a, b) => weigh(b) - weigh(a));
}

const shortNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const fullNumber = new Intl.NumberFormat("en");
const compact = (count) => shortNumber.format(count);
const exact = (count) => fullNumber.format(count);
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const shareOfTime = (seconds) => (seconds ? percent(seconds, profile.seconds) : "");

function duration(seconds) {
  return seconds >= 1 ? `${seconds.toFixed(2)} s` : `${(seconds * 1000).toFixed(1)} ms`;
}

function size(bytes) {
  const [unit, name] = bytes >= 2 ** 30 ? [2 ** 30, "GiB"] : bytes >= 2 ** 20 ? [2 ** 20, "MiB"] : [1024, "KiB"];
  return `${(bytes / unit).toFixed(1)} ${name}`;
}

const hasCounts = Object.keys(profile.opcodes).length > 0;
const timeName = profile.clock === "cpu" ? "CPU time" : "wall-clock time";
const filesByName = new Map(profile.files.map((file) => [file.name, file]));
const textsOfLines = new Map();

function linesOf(file) {
  if (!textsOfLines.has(file)) textsOfLines.set(file, file.source?.replace(/\n$/, "").split("\n") ?? []);
  return textsOfLines.get(file);
}

for (const file of profile.files) Object.assign(file, { functions: [], seconds: 0 });
for (const owner of profile.functions) {
  Object.assign(owner, { file: profile.files[owner.file], sites: [] });
  owner.file.functions.push(owner);
  owner.file.seconds += owner.self_seconds;
}
for (const site of profile.sites) {
  site.owner = profile.functions[site.function];
  site.line = site.span?.line ?? site.owner.first_line;
  site.owner.sites.push(site);
}
profile.frames = profile.frames.map(([caller, owner, line, native]) => ({
  caller,
  owner: profile.functions[owner],
  line,
  native: profile.natives[native],
}));
const slowSites = profile.sites.filter((site) => site.is_worth_fixing);
const totalWaiting = sum(profile.costs, (cost) => cost.waiting_seconds);
/** Reading a few files takes less than this. */
const hasWaited = totalWaiting > 0.001;
const totalBytes = sum(profile.costs, (cost) => cost.bytes);

function trackName({ process, thread, task }) {
  return [process && `process ${process}`, thread, task].filter(Boolean).join(", ");
}

/** The indices in its first line between which a site stands. A span counts UTF-8 bytes. */
function extentOf({ span, owner, line }) {
  const text = linesOf(owner.file)[line - 1];
  if (text === undefined || span?.column == null) return [0, 0];
  const bytes = new TextEncoder().encode(text);
  const index = (column) => new TextDecoder().decode(bytes.subarray(0, column)).length;
  return [index(span.column), span.end_line === line ? index(span.end_column) : text.length];
}

function textOf(site) {
  return linesOf(site.owner.file)[site.line - 1]?.slice(...extentOf(site)) || site.opcode;
}

function typesOf({ types }) {
  const shown = types.slice(0, 3).map(({ name, share }) => `${name} ${Math.round(100 * share)}%`);
  return [...shown, ...(types.length > 3 ? [`${types.length - 3} more`] : [])].join(" · ");
}

/** Lets a long name wrap after its slashes and dots, and before a line's number. */
function breakable(name) {
  return name.split(/(?<=\/|\.(?!py\b))|(?=:\d)/).flatMap((part) => [part, element("wbr")]);
}

function card(heading, ...children) {
  return element("section.card", {}, element("h2", { tabIndex: -1 }, heading), ...children);
}

const remark = (...text) => element("p.faint", {}, ...text);
