//! Entering the interpreter from Rust.

use taipan_object::Word;
use taipan_object::prelude::*;

use crate::dispatch::{Carry, Next};
use crate::frame::{Fp, flag};

/// Runs handlers until `frame`, which has [`flag::ENTRY`], returns, yields or raises.
#[inline]
pub fn execute(vm: &Vm, frame: Fp, mut next: Next) -> PyResult {
    while let Some(ip) = next {
        next = ip.handler.get()(ip, Fp::running(vm), vm, Carry::NOTHING);
    }
    match frame.held[0].get() {
        Word::UNBOUND => Err(Raised::already_pending(vm)),
        // SAFETY: the frame left its result there.
        result => Ok(unsafe { Value::from_word(result) }),
    }
}

pub fn call(vm: &Vm, function: &Function, first: Option<&Value>, args: Args<'_>) -> PyResult {
    vm.check_stack()?;
    let skipped = usize::from(first.is_some());
    let count = skipped + args.values().len();
    // SAFETY: the frame takes a reference before any Python code runs.
    let code = unsafe { function.peek_code() };
    if args.names().is_none()
        && code.launch.arity.get() as usize == count
        && let Some(frame) = Fp::quick_room(vm, code)
    {
        first.inspect(|first| frame.slot(0).set((*first).clone().into_word()));
        for (index, value) in args.values().iter().enumerate() {
            frame.slot(skipped + index).set(value.clone().into_word());
        }
        let entry = frame.quick_push(
            vm,
            Fp::innermost(vm),
            function.to_ref().into_word(),
            code,
            count,
            flag::ENTRY,
        );
        return execute(vm, frame, Some(entry));
    }
    let frame = Fp::push(vm, function, first, args)?;
    frame.set_flag(flag::ENTRY, true);
    execute(vm, frame, Some(frame.ip.get()))
}

pub fn run(vm: &Vm, function: &Function, namespace: &Value) -> PyResult {
    vm.check_stack()?;
    let frame = Fp::push(vm, function, None, Args::new(&[]))?;
    frame.namespace.set(namespace.clone().into_word());
    frame.set_flag(flag::ENTRY | flag::HAS_NAMESPACE, true);
    execute(vm, frame, Some(frame.ip.get()))
}
