//! Programs that would run or grow without end, each in some other part of the native code.
//!
//! One VM runs them all in turn, which shows that it works again after each.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use taipan::{Capability, ErrorKind, Limits, Remote, Vm};

const MEMORY_LIMIT: usize = 16 << 20;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    /// Stops a program that the limit has missed before it fills the machine.
    static BRAKE: Cell<Option<(isize, &'static Remote)>> = const { Cell::new(None) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

/// The system's allocator, with a count of what each thread holds. The VM knows nothing of it.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    HELD.set(HELD.get() + change);
    PEAK.set(PEAK.get().max(HELD.get()));
    if let Some((_, remote)) = BRAKE.get().filter(|(most, _)| change > 0 && HELD.get() > *most) {
        BRAKE.set(None);
        remote.interrupt();
    }
}

// SAFETY: every call is passed on as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}

fn prepared() -> Vm {
    let vm = Vm::builder().allow(Capability::Threads).build().unwrap();
    vm.exec(include_str!("prelude.py")).unwrap();
    vm
}

/// Lists the programs that `limits` do not stop as `expected`, or that take over `most` bytes.
fn escapes(
    vm: &Vm,
    programs: impl Iterator<Item = String>,
    (limits, expected): (Limits, ErrorKind),
    most: usize,
) -> Vec<String> {
    let remote = &*Box::leak(Box::new(vm.remote()));
    let escape = |program: String| {
        eprintln!("{program}");
        let before = HELD.get();
        PEAK.set(before);
        BRAKE.set(before.checked_add_unsigned(most).map(|most| (most, remote)));
        let outcome = vm.within(limits, || vm.exec(&program));
        BRAKE.set(None);
        let taken = (PEAK.get() - before) as usize;
        vm.exec("it = None; sys.setrecursionlimit(1000); __import__('gc').collect()").unwrap();
        let is_stopped = outcome.as_ref().is_err_and(|error| error.kind() == expected);
        (!is_stopped || taken > most).then(|| format!("{program}: {outcome:?}, {taken} bytes"))
    };
    programs.filter_map(escape).collect()
}

fn lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(String::from)
}

#[test]
fn time_runs_out_in_all_work_and_all_waits() {
    let limits = Limits { time: Some(Duration::from_millis(50)), ..Limits::default() };
    // Repeated, since a fast machine finishes some in time.
    let work = include_str!("work.txt").lines().map(|line| format!("while True: {line}"));
    let programs = work.chain(lines(include_str!("waits.txt")));
    let escapes = escapes(&prepared(), programs, (limits, ErrorKind::TimeLimit), usize::MAX);
    assert!(escapes.is_empty(), "{escapes:#?}");
}

#[test]
fn fuel_runs_out_in_all_work() {
    let limits = Limits { fuel: Some(50_000), ..Limits::default() };
    let programs = lines(include_str!("work.txt"));
    let escapes = escapes(&prepared(), programs, (limits, ErrorKind::FuelLimit), usize::MAX);
    assert!(escapes.is_empty(), "{escapes:#?}");
}

#[test]
fn memory_runs_out_before_much_more_is_taken_and_all_is_freed() {
    // Whatever the process keeps for good is made first.
    drop(prepared());
    let (before, vm) = (HELD.get(), prepared());
    let limits = Limits { memory: Some(vm.memory_in_use() + MEMORY_LIMIT), ..Limits::default() };
    let (programs, most) = (lines(include_str!("memory.txt")), limits.memory.unwrap() * 2);
    let escapes = escapes(&vm, programs, (limits, ErrorKind::MemoryLimit), most);
    assert!(escapes.is_empty(), "{escapes:#?}");
    drop(vm);
    // The test runner keeps what was printed.
    assert!(HELD.get() - before < 64 << 10, "{} bytes are left", HELD.get() - before);
}

#[test]
fn an_import_that_was_cut_short_is_done_again() {
    for start in ["pass", "import importlib"] {
        let vm = Vm::builder().max_fuel(u64::MAX).build().unwrap();
        vm.exec(start).unwrap();
        for fuel in (1..).map(|step| step * step * 200) {
            let limits = Limits { fuel: Some(fuel), ..Limits::default() };
            match vm.within(limits, || vm.exec("import textwrap")) {
                Ok(()) => break,
                Err(error) => assert_eq!(error.kind(), ErrorKind::FuelLimit, "{error}"),
            }
        }
        assert_eq!(vm.eval::<String>("textwrap.fill('a b', 1)").unwrap(), "a\nb");
    }
}

#[test]
fn dropping_a_vm_ends_its_threads() {
    let (vm, token) = (prepared(), std::sync::Arc::new(()));
    let held = token.clone();
    vm.define("keep", move || drop(held.clone())).unwrap();
    vm.exec("threading.Thread(target=lambda k=keep: held_lock().acquire()).start()").unwrap();
    drop(vm);
    assert_eq!(std::sync::Arc::strong_count(&token), 1);
}

/// Classes, modules and streams are made at first use, which a halt can cut short anywhere.
#[test]
fn a_new_vm_works_after_a_halt_at_any_point() {
    let program = "
import _io, _collections, _struct
class Pair(_collections.deque, object): pass
try:
    _io.StringIO().fileno()
except OSError as error:
    answer = f'{error!r} {isinstance(1, (str, int))} {sorted({(1, 2.5): 0})} {list[int] | None}'";
    for fuel in 0..40 {
        let vm = Vm::builder().max_fuel(fuel).build().unwrap();
        assert!(vm.exec(program).err().is_none_or(|error| error.kind() == ErrorKind::FuelLimit));
        vm.set_limits(Limits::default());
        vm.exec(program).unwrap();
        let answer = "UnsupportedOperation('fileno') True [(1, 2.5)] list[int] | None";
        assert_eq!(vm.get::<String>("answer").unwrap(), answer);
    }
}

#[test]
fn code_without_a_loop_is_stopped_too() {
    let vm = Vm::new();
    let remote = vm.remote();
    vm.define("stop", move || remote.interrupt()).unwrap();
    let program = format!("stop()\n{}reached = True", "'abc'.count('b')\n".repeat(300));
    assert_eq!(vm.exec(&program).unwrap_err().kind(), ErrorKind::Interrupted);
    assert!(!vm.contains("reached").unwrap());
}

#[test]
fn a_long_concatenation_is_stopped_midway() {
    let vm = Vm::new();
    let remote = &*Box::leak(Box::new(vm.remote()));
    for (item, program) in [
        ("'x'", "result = long + long"),
        ("b'x'", "result = long + long"),
        ("[0]", "result = long + long"),
        ("[0]", "result += long"),
    ] {
        vm.exec(&format!("long = {item} * 2**21; result = long[:0]")).unwrap();
        // The interrupt comes with the allocation, which is after the check of its size.
        BRAKE.set(Some((HELD.get() + (1 << 20), remote)));
        assert_eq!(vm.exec(program).unwrap_err().kind(), ErrorKind::Interrupted);
        assert!(vm.eval::<bool>("len(result) < len(long)").unwrap(), "{item}: {program}");
    }
}
