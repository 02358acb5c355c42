//! The recorder's counts and reasons.

#![allow(unsafe_code)]

use std::collections::BTreeMap;

use taipan_host::Host;
use taipan_perf::profile::Profile;
use taipan_perf::record::Recording;
use taipan_runtime::{Config, Mode, Pace, Runtime};

const MIXED: &str = include_str!("programs/mixed.py");

fn runtime(pace: Pace) -> Runtime {
    // SAFETY: values are dropped before the runtime, which is declared first.
    unsafe { Runtime::new(Config { pace, ..Config::default() }, Host::open()) }.unwrap()
}

fn run(runtime: &Runtime, source: &str, mode: Mode) -> String {
    let vm = runtime.vm();
    let outcome = runtime.evaluate(source, mode).and_then(|value| vm.str(&value));
    outcome
        .unwrap_or_else(|raised| panic!("{}", vm.describe(vm.catch(raised).as_value())))
        .to_string()
}

/// Of the call of the program's `main`.
fn profile(program: &str) -> Profile {
    profile_at(Pace::Usual, program)
}

fn profile_at(pace: Pace, program: &str) -> Profile {
    let runtime = runtime(pace);
    let mut recording = Recording::start(runtime.vm(), true).unwrap();
    run(&runtime, program, Mode::Exec);
    recording.restart(runtime.vm()).unwrap();
    run(&runtime, "main()", Mode::Eval);
    recording.finish(runtime.vm(), &|_| None)
}

/// What `sys.monitoring` sees of the call, which runs on the plain stream, one instruction at a time.
fn monitored(program: &str, key: &str) -> BTreeMap<String, u64> {
    let monitor = format!(
        "import collections, opcode, sys
counts, last = collections.Counter(), {{}}
def count(code, offset):
    if code.co_name != '<module>':
        frame, name = sys._getframe(1), opcode.opname[code.co_code[offset]]
        before, last[frame] = last.get(frame), name
        counts[{key}] += 1
def forget(*_):
    last.pop(sys._getframe(1), None)
events = sys.monitoring.events
sys.monitoring.use_tool_id(2, 'count')
sys.monitoring.register_callback(2, events.INSTRUCTION, count)
sys.monitoring.register_callback(2, events.EXCEPTION_HANDLED, forget)
sys.monitoring.set_events(2, events.INSTRUCTION | events.EXCEPTION_HANDLED)
main()
sys.monitoring.set_events(2, 0)"
    );
    let runtime = runtime(Pace::Usual);
    run(&runtime, program, Mode::Exec);
    run(&runtime, &monitor, Mode::Exec);
    let rows = run(&runtime, r"'\n'.join(f'{k}={v}' for k, v in counts.items())", Mode::Eval);
    let rows = rows.lines().filter_map(|row| row.split_once('='));
    rows.map(|(name, count)| (name.to_owned(), count.parse().unwrap())).collect()
}

fn opcode_counts(profile: &Profile) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for function in profile.functions.iter().filter(|it| it.name != "<module>") {
        // Monitoring is silent up to the first `RESUME`, and on every `RESUME`.
        let begun = function.instructions.iter().skip_while(|it| it.opcode != "RESUME");
        for instruction in begun.filter(|it| it.opcode != "RESUME") {
            *counts.entry(instruction.opcode.to_string()).or_default() += instruction.count;
        }
    }
    counts
}

fn check_opcode_counts(program: &str) {
    let stepped = monitored(program, "name");
    assert!(stepped["CALL"] > 100);
    for pace in [Pace::Usual, Pace::Eager, Pace::Chaos] {
        assert_eq!(opcode_counts(&profile_at(pace, program)), stepped, "{pace:?}");
    }
}

#[test]
fn inlined_calls_are_counted_through_exits_and_exceptions() {
    let program = "def half(number): return number // 2 if number > 0 else 0.5
def share(number): return half(number) // (number % 97)
def main():
    total = 0
    for number in range(-50, 3000):
        try:
            total += share(number) + int(str(number) if number % 89 else 'x')
        except (ZeroDivisionError, ValueError):
            total -= 1";
    check_opcode_counts(program);
    let profile = profile_at(Pace::Eager, &program.replace("97", "9700").replace("-50", "1"));
    let main = profile.functions.iter().find(|it| it.name == "main").unwrap();
    assert!(main.tier.contains(&"inlined: half, share".to_owned()), "{:?}", main.tier);
}

#[test]
fn opcode_counts_are_those_of_stepping() {
    check_opcode_counts(MIXED);
}

#[test]
fn the_ops_that_a_chain_of_generators_skips_are_counted() {
    check_opcode_counts(include_str!("programs/chains.py"));
}

#[test]
fn generators_that_are_made_without_a_call_are_counted() {
    let profile = profile(
        "def main(unused=None):
    class Node:
        def __iter__(self):
            yield unused
    def numbers(node):
        yield from node
    for _ in range(500):
        for _ in numbers(Node()):
            pass",
    );
    assert_eq!(profile.opcodes["RETURN_GENERATOR"], 1000);
    // The class's body has a closure too.
    assert_eq!(profile.opcodes["COPY_FREE_VARS"], 501);
    let site = profile.sites.iter().find(|site| site.opcode == "GET_YIELD_FROM_ITER").unwrap();
    assert!(site.misses < 10 && site.reason.is_none(), "{site:?}");
}

#[test]
fn pair_counts_are_those_of_stepping() {
    let stepped = monitored(MIXED, "f'{before} {name}'");
    let pairs = profile(MIXED).opcode_pairs;
    let branches =
        ["FOR_ITER", "SEND", "POP_JUMP_IF_FALSE", "JUMP_BACKWARD", "LOAD_ATTR", "BINARY_OP"];
    let checked: Vec<_> = pairs.iter().filter(|pair| branches.contains(&&*pair.first)).collect();
    assert!(checked.len() > 20);
    for pair in checked {
        assert_eq!(
            Some(&pair.count),
            stepped.get(&format!("{} {}", pair.first, pair.second)),
            "{pair:?}"
        );
    }
}

#[test]
fn counts_go_on_while_a_frame_is_traced() {
    let traced = "import sys
def main():
    total = 0
    for index in range(100):
        total = total + index
        if index == 50:
            sys._getframe().f_locals['total'] = 0";
    assert_eq!(profile(traced).opcodes["FOR_ITER"], 101);
    assert_eq!(profile(traced).opcodes["COMPARE_OP"], 100);
}

#[test]
fn calls_that_are_traced_from_their_start_are_counted() {
    let profile = profile(
        "import sys
def negate(number): return -abs(number)
def main():
    for tracer in None, lambda *_: None, None:
        sys.settrace(tracer)
        for number in range(10): negate(number)",
    );
    let negate = profile.functions.iter().find(|it| it.name == "negate").unwrap();
    let counts: Vec<u64> = negate.instructions.iter().map(|it| it.count).collect();
    assert_eq!((negate.calls, counts), (30, vec![30; 6]));
}

#[test]
fn handlers_are_counted_as_they_change() {
    let profile = profile(
        "def main():
    for item in [1] * 100 + ['a'] * 100:
        if item == item:
            pass",
    );
    let count = |name| profile.handlers.iter().find(|it| it.name == name).map_or(0, |it| it.count);
    let site = profile.sites.iter().find(|site| site.opcode == "COMPARE_OP").unwrap();
    assert_eq!((site.count, site.deoptimizations), (200, 1));
    assert_eq!(count("CompareOp.generic"), site.misses);
    let fused = [count("CompareOp.ints+JumpIfTrue"), count("CompareOp.strings+JumpIfTrue")];
    let other = [count("CompareOp.ints+JumpIfFalse"), count("CompareOp.strings+JumpIfFalse")];
    assert_eq!(fused.iter().chain(&other).sum::<u64>(), site.hits);
    // The runs of the warm-up, and those until a miss is sampled.
    assert!((6..50).contains(&site.misses), "{}", site.misses);
}

#[test]
fn ops_that_a_fused_handler_runs_are_counted_and_are_no_misses() {
    let profile = profile(
        "import math
def same(item): return item
def main():
    items = [1]
    for item in range(1000):
        math.pi, len(items), same(item), items.count(item)
        if isinstance(item, str): pass",
    );
    assert_eq!(["CALL", "LOAD_ATTR"].map(|name| profile.opcodes[name]), [4002, 2000]);
    let count = |name| profile.handlers.iter().find(|it| it.name == name).map_or(0, |it| it.count);
    assert!(count("LoadGlobal.len") > 950, "{:?}", profile.handlers);
    assert!(count("Call.generic") + count("LoadAttr.generic") < 100, "{:?}", profile.handlers);
    assert!(profile.sites.iter().all(|site| site.reason.is_none()), "{:?}", profile.sites);
}

/// The source text and the reason of the one slow site, for a loop over `items`.
fn slowest(setup: &str, body: &str) -> (String, String) {
    let program = format!(
        "{setup}
class Steady:
    def __init__(self):
        self.weight = 1
def main():
    steady, total = Steady(), 0
    for _ in range(100):
        for item in items:
            total += steady.weight
            {body}"
    );
    let sites = profile(&program).sites;
    let slow: Vec<_> = sites.iter().filter(|site| site.reason.is_some()).collect();
    let [site] = slow[..] else { return (format!("{} slow sites", slow.len()), String::new()) };
    let span = site.span.unwrap();
    let line = program.lines().nth(span.line as usize - 1).unwrap();
    let columns = span.column.unwrap() as usize..span.end_column.unwrap() as usize;
    (line[columns].to_owned(), site.reason.clone().unwrap_or_default())
}

#[test]
fn a_planted_site_is_found_with_its_reason() {
    let classes =
        |count| format!("items = [type(f'C{{n}}', (), {{'x': n}})() for n in range({count})]");
    let point = "class Point:\n    def __init__(self): self.x = 1\n";
    let cases = [
        (classes(6), "item.x", "6 classes seen here"),
        (classes(30), "item.x", "30 classes seen here"),
        ("items = [1, 2.5] * 3".into(), "item * 2", "int and float alternate"),
        (
            format!("{point}    def __getattr__(self, name): return 1\nitems = [Point()] * 6"),
            "item.y",
            "Point defines __getattr__",
        ),
        (
            format!("{point}items = [Point()] * 6\nitems[0].__dict__ = {{'x': 2}}"),
            "item.x",
            "the __dict__ of a Point was replaced or read, or has grown too large",
        ),
    ];
    for (setup, body, reason) in cases {
        assert_eq!(slowest(&setup, body), (body.to_owned(), reason.to_owned()));
    }
    assert_eq!(slowest("items = [1, 2, 3]", "item * 2").0, "0 slow sites");
}
