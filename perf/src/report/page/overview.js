// What costs most, by each measure.

const OVERVIEW_ROWS = 8;

/** A card of the heaviest rows, unless there is none. */
function rankingCard(heading, items, weigh, columns) {
  const rows = heaviest(items, weigh);
  return rows.length > 0 && card(heading, sortableTable(rows, columns, OVERVIEW_ROWS));
}

function packagesCard() {
  const packages = [...Map.groupBy(profile.files, (file) => file.package)].map(([name, files]) => ({
    name,
    seconds: sum(files, (file) => file.seconds),
    place: { view: "source", file: heaviest(files, (file) => file.seconds)[0]?.name, filter: name },
  }));
  const collector = { name: "(collector)", seconds: profile.collector_seconds };
  return rankingCard("Packages", [...packages, collector], (row) => row.seconds, [
    timeColumn("Own time", (row) => row.seconds, "own time"),
    textColumn("Package", (row) => row.name, (row) => (row.place ? link(row.place, row.name) : term("collector", row.name))),
  ]);
}

function filesCard() {
  return rankingCard("Files", profile.files, (file) => file.seconds, [
    timeColumn("Own time", (file) => file.seconds, "own time"),
    textColumn("File", (file) => file.name, (file) => link(hottestPlace(file), breakable(file.name))),
  ]);
}

function nativesCard() {
  const callers = new Map();
  for (const { frame, seconds = 0, is_collector } of profile.costs) {
    const { native, owner, line } = profile.frames[frame];
    if (!native || is_collector) continue;
    const lines = callers.get(native) ?? callers.set(native, new Map()).get(native);
    const key = `${owner.file.name}:${line}`;
    lines.set(key, { place: [owner.file, line], seconds: seconds + (lines.get(key)?.seconds ?? 0) });
  }
  const place = (native) => heaviest([...(callers.get(native)?.values() ?? [])], (it) => it.seconds)[0]?.place;
  return rankingCard([term("native", "Native"), " callees"], profile.natives.filter(place), (row) => row.seconds, [
    timeColumn("Time", (row) => row.seconds),
    textColumn("Function", (row) => row.name, (row) => breakable(row.name)),
    { ...placeColumn(place), title: "Costliest caller" },
  ]);
}

function tracksCard() {
  const rows = profile.tracks.map((track, index) => ({ name: trackName(track), index, seconds: 0, waiting: 0 }));
  for (const { track, seconds = 0, waiting_seconds = 0 } of profile.costs) {
    rows[track].seconds += seconds;
    rows[track].waiting += waiting_seconds;
  }
  return rankingCard("Threads and tasks", rows, (row) => row.seconds + row.waiting * 1e-9, [
    timeColumn("Time", (row) => row.seconds),
    numberColumn("Waiting", (row) => row.waiting, duration, "waiting"),
    textColumn("Flame graph of", (row) => row.name, (row) => link({ view: "flame", track: row.index }, row.name)),
  ]);
}

function peerCard({ name, seconds, is_coarse, functions }) {
  const ratio = ({ self_seconds: [ours, theirs] }) => ours && theirs / ours;
  const label = (row) => (row.function === null ? breakable(row.name) : functionLink(profile.functions[row.function]));
  const section = card(
    `Against ${name}, largest difference first`,
    remark(
      `The program took ${duration(profile.seconds)} on Taipan and ${duration(seconds)} on the peer.`,
      is_coarse && " The peer can be sampled only at calls and loops, so on it a function with neither gives its time to its caller.",
    ),
    sortableTable(
      functions,
      [
        textColumn("Function", (row) => row.name, label),
        textColumn("File", (row) => row.file, (row) => breakable(row.file), "td.name.faint"),
        numberColumn("Own on Taipan", (row) => row.self_seconds[0], duration, "own time"),
        numberColumn("Own on peer", (row) => row.self_seconds[1], duration, "own time"),
        numberColumn("Speed-up", ratio, (it) => `${it.toFixed(2)}x`),
        numberColumn("Total on Taipan", (row) => row.total_seconds[0], duration, "total time"),
        numberColumn("Total on peer", (row) => row.total_seconds[1], duration, "total time"),
      ],
      OVERVIEW_ROWS,
    ),
  );
  section.classList.add("spanning");
  return section;
}

function overviewView(panel) {
  const lines = allLines().filter((line) => line.seconds || line.waiting_seconds || line.bytes);
  const linesCard = (heading, weigh, column) =>
    rankingCard(heading, lines, weigh, [column, placeColumn(placeOfLine), sourceColumn(placeOfLine)]);
  const [own, waiting, bytes] = [(it) => it.seconds, (it) => it.waiting_seconds, (it) => it.bytes];
  const siteColumns = [timeColumn("Time", own), placeColumn(placeOfSite), siteColumn()];
  const cards = [
    !profile.samples && card("Time", remark("The run was too short to sample.")),
    packagesCard(),
    filesCard(),
    rankingCard("Functions", profile.functions, (row) => row.self_seconds, functionColumns()),
    linesCard("Lines", own, timeColumn("Own time", own, "own time")),
    nativesCard(),
    rankingCard([term("slow site", "Slow sites")], slowSites, (it) => it.seconds + it.count * 1e-15, siteColumns),
    hasWaited && linesCard([term("waiting", "Waiting")], waiting, numberColumn("Time", waiting, duration)),
    linesCard(["Memory ", term("allocated")], bytes, numberColumn("Size", bytes, size)),
    profile.tracks.length > 1 && tracksCard(),
  ];
  panel.append(element("div.columns", {}, profile.peers.map(peerCard), cards));
  return () => {};
}
