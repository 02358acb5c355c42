// The profile, and what every view needs to show it.

const profile = JSON.parse(document.getElementById("profile").textContent);

/** Makes an element from "tag.class.class". A child that is a string becomes a text node. */
function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function sum(items, weigh) {
  return items.reduce((total, item) => total + weigh(item), 0);
}

function most(items, weigh) {
  return items.reduce((highest, item) => Math.max(highest, weigh(item)), 0);
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const exact = (count) => count.toLocaleString("en");
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const shareOfTime = (seconds) => (seconds ? percent(seconds, profile.seconds) : "");
const fileName = ({ path }) =>
  path
    .split("/")
    .slice(path.endsWith("/__init__.py") ? -2 : -1)
    .join("/");

function duration(seconds) {
  return seconds >= 1 ? `${seconds.toFixed(2)} s` : `${(seconds * 1000).toFixed(1)} ms`;
}

for (const file of profile.files) {
  file.text = file.source?.replace(/\n$/, "").split("\n") ?? [];
  file.seconds = sum(file.lines, (line) => line.seconds);
}
for (const owner of profile.functions) {
  owner.file = profile.files[owner.file];
  if (owner.name === "<module>") owner.name = fileName(owner.file);
}
for (const site of profile.sites) {
  site.owner = profile.functions[site.function];
  site.line = site.span?.line ?? site.owner.first_line;
}
const slowSites = profile.sites.filter((site) => site.reason);

/** The indices in its first line between which a site stands. A span counts UTF-8 bytes. */
function extentOf({ span, owner, line }) {
  const text = owner.file.text[line - 1];
  if (text === undefined || span?.column == null) return [0, 0];
  const bytes = new TextEncoder().encode(text);
  const index = (column) => new TextDecoder().decode(bytes.subarray(0, column)).length;
  return [index(span.column), span.end_line === line ? index(span.end_column) : text.length];
}

function textOf(site) {
  return site.owner.file.text[site.line - 1]?.slice(...extentOf(site)) ?? "";
}

function typesOf(site) {
  return site.types.map(({ name, share }) => `${name} ${Math.round(100 * share)}%`).join(" · ");
}

function linkTo(file, line) {
  const onclick = () => showLine(file, line);
  return element("button.link", { onclick, title: file.path }, `${fileName(file)}:${line}`);
}
