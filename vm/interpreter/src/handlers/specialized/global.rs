//! Globals, alone or paired with the call after them.
//!
//! A cache points to the value's cell in its dict, so rebinding a global resets nothing.

use taipan_bytecode::flags::OPTIMIZED;
use taipan_object::native::FunctionDef;
use taipan_specializer::feedback::{Callee, Fit, Held, Intrinsic, NativeForm};

use super::call::{self, quick_is_instance, quick_len, take_shortcut};
use super::prelude::*;
use crate::handlers::Context;

pub(super) const FAMILY: Family = {
    use OpKind::*;
    Family { kinds: &[LoadGlobal, LoadName, StoreGlobal, StoreName], observe, select }
};

type Cell = Watched<Field>;

#[handler]
fn load<const BY_NAME: bool, const D: Mode>(op: Op<Forwarding<Cell>>, result: Output<D>) -> Next {
    require(!BY_NAME || op.frame().names_are_globals())?;
    let value = op.own_cache().value();
    op.finish_load(result, &value, ())
}

#[handler]
fn store<const BY_NAME: bool>(op: Op<Cell>, value: Input) -> Next {
    require(!BY_NAME || op.frame().names_are_globals())?;
    let (cell, op) = (op.cache(), op.commit());
    let old = op.take(value).swap_into(cell.get());
    op.step(old, ())
}

/// The cache of a load that is fused with a call.
#[derive(Clone, Copy)]
struct Fused<T> {
    cell: Cell,
    expected: T,
}

/// Leaves the call to its own op.
#[handler]
fn load_alone<T: Copy>(op: Op<Fused<T>>, result: Output<TEMPORARY>) -> Next {
    let value = Owned::copy_of(&op.cache().cell.value());
    op.commit().finish(result, value, ())
}

#[handler(otherwise = load_alone)]
fn call_function<const DEFAULTS: bool, const P: Pattern>(
    op: Op<Fused<usize>>,
    call: FusedCall<P>,
) -> Next {
    let Fused { cell, expected: entry } = op.cache();
    let callable = cell.value();
    let target = op.target::<DEFAULTS>(callable.downcast()?, call.arguments.len())?;
    op.commit().enter(call.result, target, None, None, call.arguments).go_predicting(entry)
}

#[inline(always)]
fn native_role(cell: Cell) -> Option<Role> {
    cell.value().downcast().map(NativeFunction::role)
}

#[handler(otherwise = load_alone)]
fn len(op: Op<Fused<()>>, call: FusedCall<{ pattern::ONE_BORROWED }>) -> Next {
    require(native_role(op.cache().cell)? == Role::Len)?;
    let len = quick_len(&op, &call.arguments.peek(0))?;
    op.commit().finish(call.result, Owned::immediate(Word::small_int(len as i64)), ())
}

#[handler(otherwise = load_alone)]
fn shortcut<const P: Pattern>(op: Op<Fused<Watched<FunctionDef>>>, call: FusedCall<P>) -> Next {
    let Fused { cell, expected } = op.cache();
    require(std::ptr::eq(cell.value().downcast::<NativeFunction>()?.definition, expected.get()))?;
    let value = take_shortcut(op.vm, expected.get(), None, &call.arguments)?;
    op.commit().finalize_and_finish(call.result, value)
}

/// `if isinstance(local, Global)`, which is four ops. `WHEN` is the answer that takes the jump.
#[handler(otherwise = load_alone)]
fn class_test<const WHEN: bool>(op: Op<Fused<Cell>>) -> Next {
    let (Fused { cell, expected: class }, call) = (op.cache(), op.cx().ip.next().next());
    require(native_role(cell)? == Role::IsInstance)?;
    // SAFETY: the fusion says that this is the call, and `select` has seen its first argument's mode.
    let object = unsafe { Operand::listed(call, op.frame(), 1, BORROWED) };
    let answer = quick_is_instance(&op, &object, &class.value())?;
    op.commit().branch_at(call.next(), answer == WHEN, Owned::NOTHING, Owned::NOTHING)
}

/// The place of the global or the builtin that the op at `cx` names.
fn find(sample: &Sample<'_>, cx: Context<'_>, is_load: bool) -> Option<Cell> {
    let function = cx.fp.function();
    let watch = |namespace: &Value| sample.watch_name(namespace.exact()?, cx.name());
    watch(function.globals.as_value())?.or_else(|| is_load.then(|| watch(&function.builtins))??)
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (cx, code) = (**sample, sample.fp.code());
    let by_name = matches!(cx.ip.kind, OpKind::LoadName | OpKind::StoreName);
    require(
        code.has_one_home() && (!by_name || cx.fp.names_are_globals() && !code.has_flag(OPTIMIZED)),
    )?;
    let cell = find(sample, cx, cx.ip.kind.has_result())?;
    let held = match sample.fusion {
        Fusion::Pair => call::paired_callee(cx.ip.next(), &cell.value(), false).map(Held::Callee),
        Fusion::ClassTest if native_role(cell) == Some(Role::IsInstance) => {
            find(sample, Context { ip: cx.ip.next(), ..cx }, true).map(Held::ClassTest)
        }
        _ => None,
    };
    Some(Seen::Global(cell, held.unwrap_or(Held::Anything)))
}

fn select_fused(site: &Site<'_>, cell: Cell, held: Held<Pointers>) -> Option<Specialization> {
    let arguments = || call::pattern_of(site.ip.next());
    Some(match held {
        Held::Callee(Callee::Function { fit, entry, .. }) => {
            let handler = match fit {
                Fit::Exact => variant!(call_function: fixed(false), arguments(arguments())),
                _ => variant!(call_function: fixed(true), few_arguments(arguments())),
            };
            site.choose("call_function", handler, Fused { cell, expected: entry })
        }
        Held::Callee(Callee::Intrinsic(Intrinsic::Len)) if arguments() == pattern::ONE_BORROWED => {
            site.choose("len", len, Fused { cell, expected: () })
        }
        Held::Callee(Callee::Shortcut(NativeForm::Function, expected)) => site.choose(
            "shortcut",
            variant!(shortcut: few_arguments(arguments())),
            Fused { cell, expected },
        ),
        Held::ClassTest(expected) => {
            let call =
                Some(site.ip.next().next()).filter(|call| call.list()[1].mode() == BORROWED)?;
            let handler = variant!(class_test: flag(call.next().kind == OpKind::JumpIfTrue));
            site.choose("class_test", handler, Fused { cell, expected })
        }
        _ => return None,
    })
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Global(cell, held) = *feedback? else { return None };
    let by_name = matches!(site.ip.kind, OpKind::LoadName | OpKind::StoreName);
    if !site.ip.kind.has_result() {
        return Some(site.choose("store_global", variant!(store: flag(by_name)), cell));
    }
    select_fused(site, cell, held).or_else(|| {
        let handler = variant!(load: flag(by_name), load_target(site.output(ACCUMULATED)));
        Some(site.choose("load_global", handler, site.forwarding(cell)))
    })
}
