// The sampled stacks as a flame graph, with callers above their callees.

const ROW_HEIGHT = 24;
/** In pixels. A narrower box could not be seen, or has no room for its name or its link. */
const NARROWEST = 1.5;
const NARROWEST_WITH_NAME = 30;
const NARROWEST_WITH_LINK = 90;

/** What a box's width can show: its name, the member of a cost that has it, and how to write it. */
const WIDTHS = [
  [timeName, "seconds", duration],
  hasWaited && ["waiting", "waiting_seconds", duration],
  totalBytes > 0 && ["memory", "bytes", size],
].filter(Boolean);

/** The boxes, the first of which holds all the others. The index of a box is its id in the URL. */
function callTree(member, track) {
  const boxes = [];
  function boxIn(parent, subject, name) {
    if (parent?.children.has(subject)) return parent.children.get(subject);
    const depth = parent ? parent.depth + 1 : 0;
    const box = { id: boxes.length, name, parent, depth, total: 0, own: 0, children: new Map(), lines: new Map() };
    parent?.children.set(subject, box);
    boxes.push(box);
    return box;
  }
  const root = boxIn(null, null, "all");
  // For each frame, the box of its function and that of its native callee, if it has one.
  const ends = [];
  for (const { caller, owner, native } of profile.frames) {
    const name = owner.name === "<module>" ? owner.file.name : owner.name;
    const box = Object.assign(boxIn(caller === null ? root : ends[caller].at(-1), owner, name), { owner });
    ends.push(native ? [box, boxIn(box, native, native.name)] : [box]);
  }
  const totals = profile.frames.map(() => 0);
  const owns = [...totals];
  for (const cost of profile.costs) {
    const weight = track === undefined || cost.track === Number(track) ? (cost[member] ?? 0) : 0;
    const innermost = ends[cost.frame].at(-1);
    (cost.is_collector ? boxIn(innermost, "collector", "(collector)") : innermost).own += weight;
    totals[cost.frame] += weight;
    if (!cost.is_collector) owns[cost.frame] += weight;
  }
  for (let index = totals.length - 1; index >= 0; index--) {
    const { caller, line } = profile.frames[index];
    if (caller !== null) totals[caller] += totals[index];
    const weights = ends[index].map((box) => box.lines.get(line) ?? box.lines.set(line, { own: 0, total: 0 }).get(line));
    weights.forEach((weight) => (weight.total += totals[index]));
    weights.at(-1).own += owns[index];
  }
  for (const box of boxes.toReversed()) {
    box.total += box.own;
    if (box.parent) box.parent.total += box.total;
  }
  return boxes;
}

/** The box's file and its hottest line. A native function has those of its caller. */
function sourceOf(box) {
  const owner = box.owner ?? box.parent?.owner;
  if (!owner || !box.lines.size) return box.parent && sourceOf(box.parent);
  const [[line]] = [...box.lines].sort(([, a], [, b]) => b.own - a.own || b.total - a.total);
  return [owner.file, line];
}

function flameView(panel) {
  const width = picker("Width is", "width", WIDTHS);
  const tracks = profile.tracks.map((track, index) => [trackName(track), index]);
  const track = picker("in", "track", [["every thread and task", ""], ...tracks]);
  const [chosenBar, graph] = [element("p.chosen"), element("div.flame")];
  const hint = element("span.faint", {}, "Colour is a box's own share. Click a box to zoom, and its ↗ for its source.");
  const tools = element("div.tools", {}, width.label, tracks.length > 1 && track.label, hint);
  panel.append(card("Flame graph", tools, chosenBar, graph));
  let boxes, treeKey;

  function draw(place) {
    const [, member, show] = WIDTHS.find(([, it]) => it === place.width) ?? WIDTHS[0];
    [width.select.value, track.select.value] = [member, place.track ?? ""];
    if (treeKey !== `${member} ${place.track}`) boxes = callTree(member, place.track);
    treeKey = `${member} ${place.track}`;
    const [root] = boxes;
    const zoomed = boxes[Number(place.zoom)]?.total ? boxes[Number(place.zoom)] : root;
    const hottest = most(boxes, (box) => box.own);
    const describe = ({ name, total, own }) =>
      `${name}: ${show(total)} (${percent(total, root.total)}), of which its own is ${show(own)} (${percent(own, root.total)})`;
    const pixels = graph.clientWidth;
    graph.replaceChildren();
    graph.style.height = "0";
    if (!root.total) return chosenBar.replaceChildren("Nothing was sampled here.");
    chosenBar.replaceChildren(describe(zoomed), " ", sourceOf(zoomed) ? lineLink(...sourceOf(zoomed)) : "");

    function addBox(box, left, share) {
      const href = addressOf({ ...place, zoom: box.id || undefined });
      const zoom = element("a.zoom", { href, title: describe(box), ariaLabel: box.name });
      if (share * pixels >= NARROWEST_WITH_NAME) zoom.append(box.name);
      const made = element("div.box", {}, zoom);
      const source = share * pixels >= NARROWEST_WITH_LINK && sourceOf(box);
      if (source) {
        const title = `Source of ${box.name}`;
        made.append(element("a.to-source", { href: addressOf(linePlace(...source)), title, ariaLabel: title }, "↗"));
      }
      Object.assign(made.style, { left: `${100 * left}%`, width: `${100 * share}%`, top: `${box.depth * ROW_HEIGHT}px` });
      made.style.setProperty("--heat", Math.sqrt(box.own / hottest));
      return graph.appendChild(made).firstChild;
    }

    const callers = [];
    for (let caller = zoomed.parent; caller; caller = caller.parent) callers.push(caller);
    for (const caller of callers.reverse()) addBox(caller, 0, 1);
    const waiting = [[zoomed, 0]];
    let [deepest, first] = [0, null];
    while (waiting.length) {
      let [box, left] = waiting.pop();
      const added = addBox(box, left, box.total / zoomed.total);
      first ??= added;
      deepest = Math.max(deepest, box.depth);
      const placed = heaviest([...box.children.values()], (child) => child.total).map((child) => {
        left += child.total / zoomed.total;
        return [child, left - child.total / zoomed.total];
      });
      waiting.push(...placed.filter(([child]) => (child.total / zoomed.total) * pixels >= NARROWEST).reverse());
    }
    graph.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
    return first;
  }

  addEventListener("resize", () => panel.hidden || draw(currentPlace()));
  return (place) => {
    const wasInGraph = graph.contains(document.activeElement);
    const zoomed = draw(place);
    return !tools.contains(document.activeElement) && (place.zoom || place.track || wasInGraph) && zoomed;
  };
}
