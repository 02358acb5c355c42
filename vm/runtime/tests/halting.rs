//! A VM that has halted cannot be kept running, and works again afterwards.

use taipan_host::Host;
use taipan_object::Halt;
use taipan_object::prelude::*;
use taipan_runtime::{Config, Mode, Runtime};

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
    let runtime = Runtime::new(Config::default(), Host::open()).unwrap();
    runtime.vm().start_metering();
    assert!(runtime.evaluate(STUBBORN, Mode::Exec).is_ok());
    runtime
}

/// Why the expression halted.
fn halt_of(runtime: &Runtime, source: &str) -> Option<Halt> {
    let vm = runtime.vm();
    runtime.evaluate(source, Mode::Eval).err().map(|raised| vm.catch(raised));
    let reason = vm.halt_reason();
    vm.end_halt();
    vm.set_fuel(u64::MAX);
    assert_eq!(vm.describe(&runtime.evaluate("reached", Mode::Eval).unwrap()), "[]");
    reason
}

#[test]
fn fuel_runs_out_in_python_and_in_native_loops() {
    let runtime = runtime();
    for work in ["spin", "lambda: sum(range(10**12))"] {
        runtime.vm().set_fuel(10_000);
        assert_eq!(halt_of(&runtime, &format!("stubborn({work})")), Some(Halt::Fuel));
    }
}

#[test]
fn fuel_does_not_depend_on_warmth() {
    let runtime = runtime();
    let burned = |_| {
        runtime.vm().set_fuel(1_000_000);
        assert!(runtime.evaluate("[abs(-n) for n in range(100) if n % 2]", Mode::Eval).is_ok());
        1_000_000 - runtime.vm().fuel()
    };
    assert_eq!([0, 1, 2].map(burned), [101; 3]);
}

#[test]
fn every_kind_of_container_counts_as_memory() {
    let runtime = runtime();
    runtime.vm().set_memory_limit(Some(8 << 20));
    for made in [
        "[0] * 999",
        "dict.fromkeys(range(999))",
        "set(range(999))",
        "n + 1 << 99999",
        "'x' * 10**9",
    ] {
        let source = format!("stubborn(lambda: hoard(lambda n=0: {made}))");
        assert_eq!(halt_of(&runtime, &source), Some(Halt::Memory), "{made}");
    }
    let churn = "sum(len((x := [0] * 100_000, x.append(x))) for _ in range(100))";
    assert_eq!(halt_of(&runtime, churn), None);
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
