//! `-X check_heap` finds the faults that it is for.

#![allow(unsafe_code)]

use taipan_host::Host;
use taipan_object::prelude::*;
use taipan_runtime::{Config, Mode, Runtime};

fn checked() -> Runtime {
    // SAFETY: values are dropped before the runtime, which is declared first.
    unsafe { Runtime::new(Config { check_heap: true, ..Config::default() }, Host::closed()) }
        .unwrap()
}

#[test]
fn a_cycle_dies_at_the_next_chance() {
    let source = "
class Knot:
    def __del__(self):
        dead.append(True)
dead, knot = [], Knot()
knot.end = knot
del knot
for _ in range(9):
    dead.append([])";
    let runtime = checked();
    assert!(runtime.evaluate(source, Mode::Exec).is_ok());
    let has_died = runtime.evaluate("True in dead", Mode::Eval).ok();
    assert_eq!(has_died.and_then(|it| it.as_bool()), Some(true));
}

#[test]
#[should_panic(expected = "1 objects leaked")]
fn a_leak_is_found_when_the_vm_is_dropped() {
    let runtime = checked();
    std::mem::forget(runtime.vm().new_list(Vec::new()));
}

#[test]
#[should_panic(expected = "a list has too low a count")]
#[allow(unsafe_code)]
fn a_reference_without_a_count_is_found() {
    let runtime = checked();
    let inner = runtime.vm().new_list(Vec::new()).into_word();
    // SAFETY: none. The panic comes before either copy is dropped.
    let copies = [(); 2].map(|()| unsafe { Value::from_word(inner) });
    std::mem::forget(runtime.vm().new_list(copies.into()));
}
