// The views of opcodes and handlers. Each of them, and each pair, leads to the lines that run it.

const pairName = (pair) => `${pair.first} ${pair.second}`;

/** `entry` has a name, a count and its lines. */
function usesCard({ name, count, lines }) {
  const rows = lines.map(([owner, line, runs]) => ({ owner: profile.functions[owner], line, runs }));
  const place = (row) => [row.owner.file, row.line];
  const rest = count - sum(rows, (row) => row.runs);
  const columns = [
    numberColumn("Runs", (row) => row.runs),
    shareColumn("Share", (row) => row.runs, count),
    placeColumn(place),
    textColumn("Function", (row) => row.owner.name, (row) => breakable(row.owner.name)),
    sourceColumn(place),
  ];
  const unlisted = rows.length
    ? `${exact(rest)} more runs are on lines that each have fewer.`
    : "This profile was saved before Taipan recorded these lines.";
  return card(
    `Lines that run ${name}, ${exact(count)} times in all`,
    rows.length > 0 && sortableTable(rows, columns, 12),
    rest > 0 && remark(unlisted),
  );
}

function countsView(panel, view, title, entries, pairs, ...moreColumns) {
  const countColumns = (heading, rows) => [
    textColumn(heading, (row) => row.name, (row) => link({ view, of: row.name }, row.name)),
    numberColumn("Runs", (row) => row.count),
    shareColumn("Share", (row) => row.count, sum(rows, (row) => row.count)),
  ];
  const named = pairs.map((pair) => ({ ...pair, name: pairName(pair) }));
  const uses = element("div.uses");
  const hint = () => remark("Click one for the lines that run it.");
  panel.append(
    uses,
    element(
      "div.columns",
      {},
      card(`${title}s`, hint(), sortableTable(entries, [...countColumns(title, entries), ...moreColumns])),
      card("Pairs of neighbours", hint(), sortableTable(named, countColumns("Pair", named))),
    ),
  );
  let shown;
  return (place) => {
    const chosen = [...entries, ...named].find((entry) => entry.name === place.of);
    if (chosen !== shown) uses.replaceChildren(...(chosen ? [usesCard(chosen)] : []));
    shown = chosen;
    return uses.querySelector("h2");
  };
}

function opcodesView(panel) {
  const entries = Object.entries(profile.opcodes).map(([name, count]) => ({
    name,
    count,
    lines: profile.opcode_lines[name] ?? [],
  }));
  return countsView(panel, "opcodes", "Opcode", heaviest(entries, (it) => it.count), profile.opcode_pairs);
}

function handlersView(panel) {
  const time = timeColumn("Time", (row) => row.seconds);
  return countsView(panel, "handlers", "Handler", profile.handlers, profile.handler_pairs, time);
}
