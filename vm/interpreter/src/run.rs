//! Entering the interpreter from Rust.

use taipan_object::Word;
use taipan_object::prelude::*;

use crate::dispatch::{Carry, Next};
use crate::frame::{Fp, flag};

/// Runs handlers until `frame`, which has [`flag::ENTRY`], returns, yields or raises.
#[inline]
pub fn execute(vm: &Vm, frame: Fp, mut next: Next) -> PyResult {
    let run = || {
        while let Some(ip) = next {
            next = ip.handler.get()(ip, Fp::running(vm), vm, Carry::NOTHING);
        }
    };
    // Further out it would become an exception, with these frames still on the stack.
    assert!(taipan_object::meter::catch(run).is_ok(), "a fast handler was refused memory");
    match frame.held[0].get() {
        Word::UNBOUND => Err(Raised::already_pending(vm)),
        // SAFETY: the frame left its result there.
        result => Ok(unsafe { Value::from_word(result) }),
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
    frame.set_flag(flag::ENTRY, true);
    execute(vm, frame, Some(frame.ip.get()))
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
    if code.launch.arity.get() as usize != count {
        return None;
    }
    let frame = Fp::quick_room(vm, code)?;
    Some(vm.check_stack().and_then(|()| {
        arguments.enumerate().for_each(|(index, it)| frame.slot(index).set(it.clone().into_word()));
        let function = function.to_ref().into_word();
        execute(
            vm,
            frame,
            Some(frame.quick_push(vm, Fp::innermost(vm), function, code, count, flag::ENTRY)),
        )
    }))
}

pub fn run(vm: &Vm, function: &Function, namespace: &Value) -> PyResult {
    vm.check_stack()?;
    let frame = Fp::push(vm, function, None, Args::new(&[]))?;
    frame.namespace.set(namespace.clone().into_word());
    frame.set_flag(flag::ENTRY | flag::HAS_NAMESPACE, true);
    execute(vm, frame, Some(frame.ip.get()))
}
