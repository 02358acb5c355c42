use std::time::Duration;

use taipan::{Error, ErrorKind, Limits, Object, Serde, Value, Vm};

use crate::{failure, shown};

const STUBBORN: &str =
    "while True:\n    try:\n        while True: pass\n    except BaseException: pass";

#[test]
fn each_limit_stops_a_call_and_leaves_the_vm_usable() {
    for (builder, source, kind, type_name) in [
        (
            Vm::builder().max_time(Duration::from_millis(300)),
            STUBBORN,
            ErrorKind::TimeLimit,
            "TimeoutError",
        ),
        (Vm::builder().max_fuel(10_000), STUBBORN, ErrorKind::FuelLimit, "TimeoutError"),
        (Vm::builder().max_memory(8 << 20), "'x' * 10**8", ErrorKind::MemoryLimit, "MemoryError"),
        (
            Vm::builder().max_depth(20),
            "(f := lambda n: n and f(n - 1))(30)",
            ErrorKind::Exception,
            "RecursionError",
        ),
    ] {
        let vm = builder.build().unwrap();
        for _ in 0..2 {
            let error = failure(&vm, source);
            assert_eq!((error.kind(), error.type_name()), (kind, type_name));
            assert_eq!(error.frames()[0].function, "<module>");
            assert_eq!(shown(&vm, "sum(range(100))"), "4950");
        }
    }
}

#[test]
fn a_limit_holds_wherever_a_script_gets_to_run() -> Result<(), Error> {
    let vm = Vm::builder().max_fuel(10_000).build()?;
    vm.define("forgive", |vm: &Vm, work: Object| work.call::<()>(vm, ()).is_ok())?;
    vm.exec(
        "def spin(*_):\n    while True: pass\nclass Trap(Exception): __str__ = __repr__ = spin",
    )?;
    for source in ["raise Trap", "forgive(spin)", "type('D', (), {'__del__': spin})()"] {
        assert_eq!(failure(&vm, source).kind(), ErrorKind::FuelLimit, "{source}");
    }
    assert_eq!(vm.eval::<Value>("Trap()")?.repr().unwrap_err().kind(), ErrorKind::FuelLimit);
    vm.exec("last = type('D', (), {'__del__': spin})()")
}

#[test]
fn within_gives_several_calls_one_budget() -> Result<(), Error> {
    let vm = Vm::builder().max_fuel(1000).build()?;
    let work = || vm.exec("for _ in range(600): pass");
    work().and(work())?;
    let error = vm.within(vm.limits(), || work().and(work())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::FuelLimit);
    vm.within(Limits::default(), || work().and(work()))
}

#[test]
fn hot_loops_and_inlined_calls_burn_as_much_fuel_as_cold_ones() -> Result<(), Error> {
    let vm = Vm::builder().max_fuel(200_000).build()?;
    vm.exec("def step(n): return n + 1\ndef spin():\n    global turns\n    while True: turns = step(turns)")?;
    let turns = || {
        assert_eq!(failure(&vm, "turns = 0; spin()").kind(), ErrorKind::FuelLimit);
        vm.get::<i64>("turns")
    };
    let starting_cold = turns()?;
    assert!((99_990..100_000).contains(&starting_cold), "{starting_cold}");
    assert_eq!([turns()?, turns()?], [starting_cold; 2]);
    Ok(())
}

#[test]
fn a_small_value_cannot_make_the_host_copy_a_huge_one() -> Result<(), Error> {
    let vm = Vm::builder().max_memory(8 << 20).build()?;
    let error = vm.eval::<Vec<String>>("['x' * 10**6] * 10**5").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MemoryLimit);
    vm.exec("tree = 'x' * 1000\nfor _ in range(60): tree = [tree, tree]")?;
    let error = vm.get::<Serde<serde_json::Value>>("tree").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MemoryLimit);
    vm.define("size", |text: String| text.len())?;
    assert_eq!(shown(&vm, "sum(size('x' * 10**6) for _ in range(20))"), "20000000");
    Ok(())
}

#[test]
fn output_has_a_limit_that_no_script_catches() -> Result<(), Error> {
    let output = taipan::Capture::new();
    let vm = Vm::builder().max_output(6).stdout(output.clone()).build()?;
    vm.exec("print('12345')")?;
    let error = failure(&vm, "try: print('abcdefgh')\nexcept BaseException: pass");
    assert_eq!((error.kind(), &*output.take()), (ErrorKind::OutputLimit, "12345\nabcdef"));
    Ok(())
}
