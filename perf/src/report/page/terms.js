// The words that the page uses in a sense of its own.

const TERMS = {
  "own time":
    "Time in a function's own lines and in the native functions that they call. It leaves out the Python functions that they call, and the collector.",
  "total time": "Own time, and that of everything that is called from there.",
  waiting:
    "Time in a call that blocks, such as a sleep, a read, or a wait for another thread. It is not CPU time. The waits of several threads add up.",
  allocated:
    "Memory that had to be got for a line: new pages for objects, and the buffers of lists, dicts and sets. An object that takes the place of a dead one needs none.",
  collector: "The search for objects that only cycles of references keep alive.",
  native: "A builtin, or another function or class that is written in Rust and not in Python.",
  opcode: "One of CPython 3.14's instructions, as dis shows them. Their counts are exact.",
  handler:
    "The code that Taipan really ran for an instruction. BinaryOp.ints takes only small ints, and BinaryOp.generic takes anything, more slowly.",
  folded:
    "The instruction became part of a neighbour, as the load of a local does. So it has no handler and takes no time of its own.",
  site: "An instruction that can specialize, such as an attribute, a call or an operator.",
  specialized:
    "A site picks a quick handler for the kinds of operands that it has met. The share that is specialized is all hits over all runs of sites.",
  hits: "The runs of a site that its specialized handler finished. The rest are misses, which the generic handler ran.",
  deoptimizations: "How often a site gave up a specialized handler, because its operands changed.",
  "slow site":
    "A site that something keeps from its quickest handler, and that takes at least 1% of the run.",
};

/** A word that explains itself when pointed at, and leads to that explanation. */
function term(name, text = name) {
  const href = addressOf({ view: "terms", term: name });
  return element("a.term", { href, title: TERMS[name] }, text);
}

function termsView(panel) {
  const entries = new Map(Object.keys(TERMS).map((name) => [name, element("dt", { tabIndex: -1 }, name)]));
  const rows = [...entries].flatMap(([name, entry]) => [entry, element("dd", {}, TERMS[name])]);
  panel.append(card("Terms", element("dl", {}, rows)));
  return (place) => entries.get(place.term);
}
