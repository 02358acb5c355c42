// The heading and the tabs. A view is made when it is first shown.

const views = new Map(
  Object.entries({
    Source: sourceView,
    "Flame graph": flameView,
    Sites: sitesView,
    Functions: functionsView,
    Lines: linesView,
    Opcodes: opcodesView,
    Handlers: handlersView,
  }).map(([name, make]) => {
    const tab = element("button", { role: "tab", onclick: () => showView(name) }, name);
    return [name, { make, tab, panel: element("main", { role: "tabpanel", hidden: true }) }];
  }),
);

function showView(chosen) {
  for (const [name, { make, tab, panel }] of views) {
    tab.ariaSelected = String(name === chosen);
    panel.hidden = name !== chosen;
    if (name === chosen && !panel.hasChildNodes()) panel.append(make());
  }
}

function pageHeading() {
  const figures = [
    [duration(profile.seconds), `in ${exact(profile.samples)} samples`],
    [compact.format(sum(Object.values(profile.opcodes), (count) => count)), "instructions"],
    [
      percent(
        sum(profile.sites, (it) => it.hits),
        sum(profile.sites, (it) => it.count),
      ),
      "specialized",
    ],
    [exact(slowSites.length), slowSites.length === 1 ? "slow site" : "slow sites"],
  ];
  const command = profile.command.join(" ");
  document.title = `${command} · Taipan profile`;
  return element(
    "header",
    {},
    element(
      "div.title",
      {},
      element("span.faint", {}, "Taipan profile"),
      element("h1", { title: command }, command),
    ),
    figures.map(([figure, label]) =>
      element("div.total", {}, element("b", {}, figure), element("span.faint", {}, label)),
    ),
  );
}

/** The page opens on the worst site if that matters, or else on the hottest line. */
function showWorst() {
  const lines = profile.files.flatMap((file) =>
    file.lines.map((line) => [file, line.number, line[source.measure]]),
  );
  const hottest = lines.reduce((best, line) => (line[2] > best[2] ? line : best), lines[0]);
  const worst = slowSites.find((site) => site.seconds >= 0.02 * profile.seconds);
  const [file, number] = worst ? [worst.owner.file, worst.line] : (hottest ?? []);
  if (file) showLine(file, number);
}

document.body.append(
  pageHeading(),
  element(
    "nav",
    { role: "tablist" },
    [...views.values()].map((view) => view.tab),
  ),
  ...[...views.values()].map((view) => view.panel),
);
showView("Source");
showWorst();
