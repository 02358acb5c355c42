//! From a code object to its streams, and to what a call needs to know about it.

mod encode;

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use taipan_bytecode::flags::{OPTIMIZED, VAR_ARGS, VAR_KEYWORDS};
use taipan_object::prelude::*;
use taipan_object::watch::CacheOwner;
use taipan_specializer::{self as specializer, Disabled, Form, OpKind, Program};

pub use encode::link;

use crate::frame::{Generator, slot_offset};
use crate::observers;
use crate::stream::{Ip, Linkage, Prepared, Stream};

/// About the most that verifying, lowering and linking need at once.
const SPACE_PER_BYTECODE_BYTE: usize = 48;

pub fn verified(vm: &Vm, code: &Code) -> PyResult<Program> {
    let program = specializer::verify(code.bytecode(), code.constants().len(), code.names().len());
    program.map_err(|fault| vm.system_error(format!("{}: {fault}", code.qualified_name)))
}

/// For code that has not been prepared.
#[cold]
pub fn prepare<'a>(vm: &Vm, code: &'a Code, linkage: &'static Linkage) -> PyResult<&'a Prepared> {
    let profiler = observers::profiler(vm);
    let form = match () {
        _ if vm.meters_new_code() => Form::Metered,
        _ if profiler.is_some_and(|it| it.counts(vm)) => Form::Probed,
        _ => Form::Fast,
    };
    vm.check_room_for_library(code.bytecode().instructions.len() * SPACE_PER_BYTECODE_BYTE)?;
    let disabled: Disabled = *vm.state();
    let lowered = specializer::lower(&verified(vm, code)?, form, None, disabled);
    let scratch = specializer::optimize::scratch_of_generator(&lowered).unwrap_or(0);
    let frame_size = slot_offset(lowered.slot_count + scratch as u32) as usize;
    let is_positional =
        code.outline.keyword_only_count == 0 && !code.has_flag(VAR_ARGS | VAR_KEYWORDS);
    let makes_generator = lowered.ops.iter().take(3).any(|op| op.kind == OpKind::ReturnGenerator);
    let launch = Launch {
        arity: if is_positional { code.outline.arg_count } else { u32::MAX },
        frame_size: frame_size as u32,
        generator_cell: makes_generator
            .then(|| vm.plan_with_tail::<Generator>(Generator::class_for(code), frame_size))
            .flatten(),
        ..code.launch.get()
    };
    // SAFETY: both come from this code, and the launch gets its entry before any call can read it.
    let prepared = unsafe {
        code.launch.set(launch);
        Prepared::attach(code, link(code, lowered, linkage, false), form, disabled)
    };
    start_calls_in(prepared, Some(&prepared.fast));
    prepared.wait(*vm.state());
    vm.note_growth(prepared.size());
    enlist(vm, prepared);
    profiler.inspect(|profiler| profiler.meet(vm, prepared));
    observers::listener(vm).inspect(|listener| listener.meet(vm, prepared));
    Ok(prepared)
}

/// With no stream, each call starts in the fast one, and asks the listeners at its `RESUME`.
pub fn start_calls_in(prepared: &Prepared, stream: Option<&Stream>) {
    prepared.invalidate();
    set_entries(prepared, stream);
}

pub fn start_calls_in_second_tier(prepared: &Prepared, stream: &Stream) {
    prepared.adopt(stream);
    // A module's code may be run with other names than its globals, so it comes in only at a loop.
    if prepared.code().has_flag(OPTIMIZED) {
        set_entries(prepared, Some(stream));
    }
}

fn set_entries(prepared: &Prepared, stream: Option<&Stream>) {
    let (code, fast) = (prepared.code(), &prepared.fast);
    assert!(stream.is_none_or(|it| !prepared.stream_at(it.op(0)).is_plain));
    let direct = stream.filter(|_| !prepared.is_intercepted.get());
    let first = direct.unwrap_or(fast).op(0);
    // A quick call has made the pending-call check already.
    let resume = direct.and_then(|stream| stream.ops().find(|ip| ip.kind != OpKind::Probe));
    let entry = resume.filter(|ip| ip.kind == OpKind::Resume).map_or(first, Ip::next);
    let generator_entry = direct.and_then(|stream| generator_entry(code, stream));
    prepared.first_op.set(first);
    // SAFETY: each is where calls start in a stream of this code.
    unsafe {
        code.launch.set(Launch {
            entry: entry.as_ptr(),
            generator_entry: generator_entry.map_or(std::ptr::null(), Ip::as_ptr),
            is_instrumented: direct.is_none() && !stream.is_some_and(|it| std::ptr::eq(it, fast)),
            ..code.launch.get()
        })
    };
}

/// The op that makes the code's generator, if only the copying of its closure comes before that.
fn generator_entry(code: &Code, stream: &Stream) -> Option<Ip> {
    let mut ops = stream.ops().skip_while(|ip| ip.kind == OpKind::ClearLocals).peekable();
    let copying = ops.next_if(|ip| ip.kind == OpKind::CopyFreeVars);
    let copied = copying.map_or(0, |ip| ip.short_arg());
    let has_room = code.outline.parameter_count() + usize::from(copied) <= code.local_count();
    ops.next().filter(|ip| {
        ip.kind == OpKind::ReturnGenerator
            && has_room
            && usize::from(copied) == code.free_variable_count()
            && copied == ip.short_arg()
            && copied != crate::stream::LinkedOp::WIDE
    })
}

/// The code that has run since the events that are on last changed.
#[derive(Default)]
struct Enlisted(RefCell<Vec<Weak<Prepared>>>);

pub fn enlist(vm: &Vm, prepared: &Prepared) {
    if !prepared.is_enlisted.replace(true) {
        let mut list = vm.state::<Enlisted>().0.borrow_mut();
        if list.len() == list.capacity() {
            list.retain(|prepared| prepared.strong_count() > 0);
            let len = list.len();
            list.reserve(len);
        }
        list.push(prepared.downgrade());
    }
}

pub fn enlisted(vm: &Vm) -> Vec<Rc<Prepared>> {
    vm.state::<Enlisted>().0.borrow().iter().filter_map(Weak::upgrade).collect()
}

/// Takes all code off the list, and visits it.
pub fn discharge_all(vm: &Vm, visit: impl Fn(&Prepared)) {
    for prepared in vm.state::<Enlisted>().0.take().iter().filter_map(Weak::upgrade) {
        prepared.is_enlisted.set(false);
        visit(&prepared);
    }
}
