// The heading and the tabs.

// A view fills its panel when it is first shown. It returns a function that shows a place in it,
// and that gives the element to focus there, if the place is more than the view itself.
const views = new Map(
  [
    ["overview", "Overview", overviewView],
    ["source", "Source", sourceView],
    ["flame", "Flame graph", flameView],
    ["functions", "Functions", functionsView],
    ["lines", "Lines", linesView],
    hasCounts && ["sites", "Sites", sitesView],
    hasCounts && ["opcodes", "Opcodes", opcodesView],
    hasCounts && ["handlers", "Handlers", handlersView],
    ["terms", "Terms", termsView],
  ]
    .filter(Boolean)
    .map(([view, title, make]) => {
      const tab = element("a", { role: "tab", href: addressOf({ view }) }, title);
      const panel = element("main", { role: "tabpanel", ariaLabel: title, hidden: true });
      return [view, { make, tab, panel }];
    }),
);

function show(place) {
  const chosen = views.get(place.view) ?? views.get("overview");
  const isOnTabs = tabList.contains(document.activeElement);
  const isNewView = chosen.panel.hidden;
  for (const { tab, panel } of views.values()) {
    tab.ariaSelected = String(tab === chosen.tab);
    tab.tabIndex = tab === chosen.tab ? 0 : -1;
    panel.hidden = panel !== chosen.panel;
  }
  const target = (chosen.show ??= chosen.make(chosen.panel))(place);
  // A tab leads back to where the reader was in its view.
  chosen.tab.href = addressOf(place);
  if (isNewView && !target) scrollTo(0, 0);
  if (isOnTabs || (isNewView && !target && location.hash)) chosen.tab.focus({ preventScroll: true });
  return isOnTabs && isUsingKeys ? null : target;
}

/** Arrow keys must leave the focus on the tabs, so that the next one works too. */
let isUsingKeys = false;
addEventListener("pointerdown", () => (isUsingKeys = false));

function moveAmongTabs(event) {
  const tabs = [...tabList.children];
  const index = tabs.indexOf(event.target);
  const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
  isUsingKeys = next !== undefined;
  if (!isUsingKeys || event.altKey || event.metaKey) return;
  event.preventDefault();
  const tab = tabs.at(next % tabs.length);
  tab.focus();
  tab.click();
}

function pageHeading() {
  const figures = [
    [duration(profile.seconds), timeName, `From ${exact(profile.samples)} samples`],
    hasWaited && [duration(totalWaiting), term("waiting")],
    profile.collections > 0 && [percent(profile.collector_seconds, profile.seconds), term("collector")],
    hasCounts && [compact(sum(Object.values(profile.opcodes), (count) => count)), "instructions"],
    profile.site_runs > 0 && [percent(profile.site_hits, profile.site_runs), term("specialized")],
  ];
  const total = ([figure, label, title = ""]) =>
    element("div.total", { title }, element("b", {}, figure), element("span.faint", {}, label));
  const command = profile.command.join(" ");
  document.title = `${command} · Taipan profile`;
  return element(
    "header",
    {},
    element("div.title", {}, element("span.faint", {}, "Taipan profile"), element("h1", { title: command }, breakable(command))),
    element("div.totals", {}, figures.filter(Boolean).map(total)),
  );
}

const tabList = element(
  "nav",
  { role: "tablist", onkeydown: moveAmongTabs },
  [...views.values()].map((view) => view.tab),
);
document.body.append(pageHeading(), tabList, ...[...views.values()].map((view) => view.panel));
followAddress(show);
