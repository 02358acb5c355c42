// The sampled stacks as a flame graph, with callers above their callees.

const ROW_HEIGHT = 22;
/** As a share of the width. A narrower box could not be seen. */
const NARROWEST = 0.001;
const NARROWEST_WITH_NAME = 0.025;

function callTree() {
  const root = { seconds: 0, depth: 0, children: new Map() };
  for (const { frames, seconds } of profile.stacks) {
    let node = root;
    root.seconds += seconds;
    for (const frame of frames) {
      const owner = profile.functions[frame.function];
      if (!node.children.has(owner)) {
        node.children.set(owner, {
          owner,
          parent: node,
          seconds: 0,
          depth: node.depth + 1,
          children: new Map(),
        });
      }
      node = node.children.get(owner);
      node.seconds += seconds;
    }
  }
  return root;
}

function flameView() {
  const root = callTree();
  if (!root.seconds)
    return element("section.card", {}, element("h2", {}, "The run was too short to sample."));
  const hottest = most(profile.functions, (owner) => owner.self_seconds);
  const graph = element("div.flame");
  const status = element("span.faint", {}, "Click a call to zoom in, or its caller to zoom out.");

  function addBox(node, left, width) {
    const { owner, seconds, depth } = node;
    const name = owner?.name ?? "all";
    const figures = `${name}: ${duration(seconds)}, ${percent(seconds, root.seconds)} `;
    const describe = () =>
      status.replaceChildren(figures, owner ? linkTo(owner.file, owner.first_line) : "");
    const box = element("button", {
      title: figures,
      onclick: () => draw(node),
      onpointerenter: describe,
      onfocus: describe,
    });
    if (width >= NARROWEST_WITH_NAME) box.append(name);
    Object.assign(box.style, {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${depth * ROW_HEIGHT}px`,
    });
    box.style.setProperty("--heat", Math.sqrt((owner?.self_seconds ?? 0) / hottest));
    graph.append(box);
  }

  function draw(focus) {
    graph.replaceChildren();
    for (let caller = focus.parent; caller; caller = caller.parent) addBox(caller, 0, 1);
    const waiting = [[focus, 0]];
    let deepest = 0;
    while (waiting.length) {
      let [node, left] = waiting.pop();
      addBox(node, left, node.seconds / focus.seconds);
      deepest = Math.max(deepest, node.depth);
      for (const child of [...node.children.values()].sort((a, b) => b.seconds - a.seconds)) {
        const width = child.seconds / focus.seconds;
        if (width >= NARROWEST) waiting.push([child, left]);
        left += width;
      }
    }
    graph.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
  }

  draw(root);
  const heading = element("h2", {}, "Width is time with callees; colour is own time");
  return element("section.card", {}, element("div.row", {}, heading, status), graph);
}
