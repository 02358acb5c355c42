//! Entering the interpreter from Rust.

use taipan_object::Word;
use taipan_object::prelude::*;

use super::{Accumulator, Next, dispatch};
use crate::frame::{Fp, Owned, Room};
use crate::machine::stack_pointer;

/// How much native stack the handlers of one loop may leave behind before they return to it. A loop
/// keeps the limit of the one outside it while that is in this range, since setting one is atomic.
const LEAST_SLACK: usize = 2 << 10;
const MOST_SLACK: usize = 12 << 10;

/// Runs handlers until `frame`, which returns to Rust, returns, yields or raises.
#[inline]
pub(super) fn execute(vm: &Vm, frame: Fp, mut next: Next) -> PyResult {
    let outer_limit = vm.interrupts().stack_limit();
    let slack = stack_pointer().wrapping_sub(outer_limit);
    let needs_limit = cfg!(tail_calls) && !(LEAST_SLACK..=MOST_SLACK).contains(&slack);
    if needs_limit {
        std::hint::cold_path();
        vm.interrupts().set_stack_limit(stack_pointer() - (MOST_SLACK - LEAST_SLACK));
    }
    let run = || {
        while let Some(ip) = next {
            // SAFETY: an op's own handler suits it.
            next = unsafe {
                dispatch::call(ip.handler(), ip, Fp::running(vm), vm, Accumulator::EMPTY)
            };
        }
    };
    // Further out it would become an exception, with these frames still on the stack.
    assert!(taipan_object::meter::catch(run).is_ok(), "a specialized handler was refused memory");
    if needs_limit && Fp::innermost(vm).is_some() {
        vm.interrupts().set_stack_limit(outer_limit);
    }
    // SAFETY: the frame has left its result there, and nothing has been pushed since.
    let result = unsafe { frame.take_held(0) };
    match result.word() {
        Word::UNBOUND => Err(Raised::already_pending(vm)),
        _ => Ok(result.into_value()),
    }
}

pub fn call(
    vm: &Vm,
    function: &Function,
    first: Option<&Value>,
    values: &[Value],
    names: Option<&Tuple>,
) -> PyResult {
    let quick = match (first, values, names) {
        (Some(only), [], None) | (None, [only], None) => call_exactly(vm, function, [only]),
        (Some(first), [second], None) | (None, [first, second], None) => {
            call_exactly(vm, function, [first, second])
        }
        _ => None,
    };
    quick.unwrap_or_else(|| call_any(vm, function, first, values, names))
}

#[inline(never)]
fn call_any(
    vm: &Vm,
    function: &Function,
    first: Option<&Value>,
    values: &[Value],
    names: Option<&Tuple>,
) -> PyResult {
    if let (None, None) = (first, names)
        && let Some(result) = call_exactly(vm, function, values)
    {
        return result;
    }
    vm.check_stack()?;
    let frame = Fp::push(vm, function, first, Args::from_parts(values, names))?;
    frame.return_to_rust();
    execute(vm, frame, Some(frame.ip()))
}

/// Unless the function takes other arguments than these, or the VM wants attention.
#[inline(always)]
fn call_exactly<'a>(
    vm: &Vm,
    function: &Function,
    arguments: impl IntoIterator<Item = &'a Value, IntoIter: ExactSizeIterator>,
) -> Option<PyResult> {
    // SAFETY: the frame takes a reference before any Python code runs.
    let code = unsafe { function.peek_code() };
    let arguments = arguments.into_iter();
    let count = arguments.len();
    // Only code that is prepared has an arity, and so a size of frame.
    if code.launch.get().arity as usize != count {
        return None;
    }
    let room = Room::find(vm, code)?;
    Some(vm.check_stack().and_then(|()| {
        // SAFETY: the arity says that these are the code's parameters.
        let (frame, entry) = unsafe {
            arguments.enumerate().for_each(|(index, it)| room.put(index, Owned::copy_of(it)));
            room.push(vm, Fp::innermost(vm), Owned::of(function.to_ref()), count)
        };
        frame.return_to_rust();
        execute(vm, frame, Some(entry))
    }))
}

pub fn run(vm: &Vm, function: &Function, namespace: &Value) -> PyResult {
    vm.check_stack()?;
    let frame = Fp::push(vm, function, None, Args::new(&[]))?;
    frame.set_namespace(namespace.clone());
    frame.return_to_rust();
    execute(vm, frame, Some(frame.ip()))
}
