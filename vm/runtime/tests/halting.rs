//! A VM that has halted cannot be kept running, and works again afterwards.

#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use taipan_host::Host;
use taipan_object::prelude::*;
use taipan_runtime::{Config, Halt, Limits, Mode, Runtime};

const STUBBORN: &str = "
class Guard:
    def __del__(self):
        reached.append('finalizer')
def stubborn(work):
    guard = Guard()
    while True:
        try:
            work()
        except BaseException:
            reached.append('except')
        finally:
            reached.append('finally')
def spin():
    while True:
        pass
def hoard(make):
    kept = []
    while True:
        kept.append(make())
reached = []";

fn runtime() -> Runtime {
    // SAFETY: values are dropped before the runtime, which is declared first.
    let runtime = unsafe { Runtime::new(Config::default(), Host::open()) }.unwrap();
    runtime.vm().start_metering();
    assert!(runtime.evaluate(STUBBORN, Mode::Exec).is_ok());
    runtime
}

fn attempt(runtime: &Runtime, source: &str) {
    _ = runtime.evaluate(source, Mode::Eval).map_err(|raised| runtime.vm().catch(raised));
}

fn fuel(units: u64) -> Limits {
    Limits { fuel: Some(units), ..Limits::default() }
}

fn time(milliseconds: u64) -> Limits {
    Limits { time: Some(Duration::from_millis(milliseconds)), ..Limits::default() }
}

/// Why the expression halted.
fn halt_of(runtime: &Runtime, limits: Limits, source: &str) -> Option<Halt> {
    let vm = runtime.vm();
    let ((), reason) = runtime.within(&limits, || attempt(runtime, source));
    assert_eq!(vm.describe(&runtime.evaluate("reached", Mode::Eval).unwrap()), "[]");
    reason
}

#[test]
fn fuel_runs_out_in_python_and_in_native_loops() {
    let runtime = runtime();
    for work in ["spin", "lambda: sum(range(10**12))"] {
        assert_eq!(halt_of(&runtime, fuel(10_000), &format!("stubborn({work})")), Some(Halt::Fuel));
    }
}

#[test]
fn fuel_runs_out_in_code_that_ran_before_it_was_limited() {
    // SAFETY: values are dropped before the runtime, which is declared first.
    let runtime = unsafe { Runtime::new(Config::default(), Host::closed()) }.unwrap();
    assert!(runtime.evaluate(STUBBORN, Mode::Exec).is_ok());
    assert_eq!(halt_of(&runtime, time(5), "spin()"), Some(Halt::Time));
    assert_eq!(halt_of(&runtime, fuel(10_000), "spin()"), Some(Halt::Fuel));
}

#[test]
fn a_deadline_ends_with_its_call() {
    let runtime = runtime();
    assert_eq!(halt_of(&runtime, time(60_000), "1 + 1"), None);
    assert_eq!(halt_of(&runtime, time(5), "stubborn(spin)"), Some(Halt::Time));
    runtime.within(&time(1), || ());
    std::thread::sleep(Duration::from_millis(10));
    assert_eq!(halt_of(&runtime, Limits::default(), "sum(range(1000))"), None);
}

#[test]
fn a_deadline_holds_and_is_not_early_after_many_short_calls() {
    let runtime = runtime();
    for _ in 0..3 {
        (0..10_000).for_each(|_| _ = runtime.within(&time(20), || ()));
        let start = Instant::now();
        assert_eq!(halt_of(&runtime, time(20), "spin()"), Some(Halt::Time));
        assert!(start.elapsed() >= Duration::from_millis(20));
    }
}

#[test]
fn the_tighter_of_nested_limits_ends_the_halt() {
    let runtime = runtime();
    for (tight, loose, reason) in
        [(time(5), time(60_000), Halt::Time), (fuel(100), fuel(1 << 40), Halt::Fuel)]
    {
        let inner = |limits| runtime.within(&limits, || attempt(&runtime, "spin()")).1;
        assert_eq!(runtime.within(&loose, || inner(tight)), (Some(reason), None));
        assert_eq!(runtime.within(&tight, || inner(loose)), (Some(reason), Some(reason)));
    }
}

#[test]
fn a_program_cannot_raise_the_limit_on_depth() {
    let runtime = runtime();
    let source = "
import sys
sys.setrecursionlimit(10**6)
def depth():
    try:
        return 1 + depth()
    except RecursionError:
        return 1
assert depth() == 49";
    let limits = Limits { depth: Some(50), ..Limits::default() };
    assert!(runtime.within(&limits, || runtime.evaluate(source, Mode::Exec)).0.is_ok());
    assert_eq!(runtime.vm().recursion_limit(), 1000);
}

#[test]
fn fuel_does_not_depend_on_warmth() {
    let runtime = runtime();
    let source = "[abs(-n) for n in range(100) if n % 2]";
    let burned = |_| {
        let work = || {
            assert!(runtime.evaluate(source, Mode::Eval).is_ok());
            1_000_000 - runtime.vm().fuel()
        };
        runtime.within(&fuel(1_000_000), work).0
    };
    let (compiling, call, turns) = (source.len() as u64 / 4, 1, 100);
    assert_eq!([0, 1, 2].map(burned), [compiling + call + turns; 3]);
}

#[test]
fn every_kind_of_container_counts_as_memory() {
    let runtime = runtime();
    let limits = Limits { memory: Some(8 << 20), ..Limits::default() };
    for made in [
        "[0] * 999",
        "dict.fromkeys(range(999))",
        "set(range(999))",
        "n + 1 << 99999",
        "'x' * 10**9",
    ] {
        let source = format!("stubborn(lambda: hoard(lambda n=0: {made}))");
        assert_eq!(halt_of(&runtime, limits, &source), Some(Halt::Memory), "{made}");
    }
    let churn = "sum(len((x := [0] * 100_000, x.append(x))) for _ in range(100))";
    assert_eq!(halt_of(&runtime, limits, churn), None);
}

#[test]
fn a_host_can_take_over_code() {
    let runtime = runtime();
    let (vm, eval) = (runtime.vm(), |source| runtime.evaluate(source, Mode::Eval).unwrap());
    let function = eval("(f := lambda x, y=2: x * y)");
    let calls = || vm.describe(&eval("[f(n) for n in range(5)]"));
    assert_eq!(calls(), "[0, 2, 4, 6, 8]");
    let code = function.downcast::<Function>().unwrap().code();
    let evaluator = eval("lambda function, x, y: -x - y if x % 2 else NotImplemented");
    taipan_interpreter::intercept(vm, &code, Some(evaluator)).unwrap();
    assert_eq!(calls(), "[0, -3, 4, -5, 8]");
    taipan_interpreter::intercept(vm, &code, None).unwrap();
    assert_eq!(calls(), "[0, 2, 4, 6, 8]");
}
