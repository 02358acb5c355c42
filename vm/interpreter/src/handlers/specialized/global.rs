//! Globals, alone or fused with the ops after them.
//!
//! The cache of a global that has never been rebound is its value, which needs no guard. Any other
//! cache points to the value's cell in its dict, so rebinding a variable resets nothing.

use taipan_bytecode::flags::OPTIMIZED;
use taipan_object::native::{FunctionDef, Lent};
use taipan_specializer::feedback::{Callee, Fit, Held, Intrinsic, NativeForm};

use super::attribute;
use super::call::{self, quick_is_instance, quick_len, take_shortcut};
use super::prelude::*;
use crate::handlers::Context;
use crate::handlers::enter::Guess;
use crate::handlers::generic::known_constant;

pub(super) const FAMILY: Family = {
    use OpKind::*;
    let kinds = &[LoadGlobal, LoadName, StoreGlobal, StoreName, LoadCommonConstant];
    Family { kinds, observe, select }
};

type Cell = Watched<Field>;

/// Where a site has a global.
trait Source: Copy {
    fn read(self) -> Lent;
}

impl Source for Cell {
    #[inline(always)]
    fn read(self) -> Lent {
        self.value()
    }
}

impl Source for Constant {
    #[inline(always)]
    fn read(self) -> Lent {
        self.value()
    }
}

#[handler]
fn load<S: Source, const BY_NAME: bool, const D: Mode>(
    op: Op<Forwarding<S>>,
    result: Output<D>,
) -> Next {
    require(!BY_NAME || op.frame().names_are_globals())?;
    let value = op.own_cache().read();
    op.finish_load(result, &value, ())
}

#[handler]
fn store<const BY_NAME: bool>(op: Op<Cell>, value: Input) -> Next {
    require(!BY_NAME || op.frame().names_are_globals())?;
    let (cell, op) = (op.cache(), op.commit());
    let old = op.take(value).swap_into(cell.get());
    op.step(old, ())
}

/// The cache of a load that is fused with the ops after it.
#[derive(Clone, Copy)]
#[repr(C)]
struct Fused<T> {
    constant: Constant,
    detail: T,
}

/// Leaves the rest to their own ops.
#[handler]
fn load_alone<T: Copy>(op: Op<Fused<T>>, result: Output<TEMPORARY>) -> Next {
    let value = Owned::copy_of(&op.cache().constant.value());
    op.commit().finish(result, value, ())
}

#[handler(otherwise = load_alone)]
fn call_function<const DEFAULTS: bool, const P: Pattern>(
    op: Op<Fused<usize>>,
    call: FusedCall<P>,
) -> Next {
    // SAFETY: the site has seen that it is a function, and the guess is last in the cache.
    let (function, entry) =
        unsafe { (op.cache().constant.value().word().object(), Guess::of(op.cx().ip)) };
    let target = op.target::<DEFAULTS>(function, call.arguments.len())?;
    op.commit().enter(call.result, target, None, None, call.arguments).go_predicting(entry)
}

#[handler(otherwise = load_alone)]
fn len(op: Op<Fused<()>>, call: FusedCall<{ pattern::ONE_BORROWED }>) -> Next {
    let len = quick_len(op.vm, &call.arguments.peek(0))?;
    op.commit().finish(call.result, Owned::immediate(Word::small_int(len as i64)), ())
}

#[handler(otherwise = load_alone)]
fn shortcut<const P: Pattern>(op: Op<Fused<Watched<FunctionDef>>>, call: FusedCall<P>) -> Next {
    let value = take_shortcut(op.vm, op.cache().detail.get(), None, &call.arguments)?;
    op.commit().finalize_and_finish(call.result, value)
}

/// `if isinstance(local, Global)`, which is four ops. `WHEN` is the answer that takes the jump.
#[handler(otherwise = load_alone)]
fn class_test<const WHEN: bool>(op: Op<Fused<Constant>>) -> Next {
    let (class, call) = (op.cache().detail, op.cx().ip.next().next());
    // SAFETY: the fusion says that this is the call, and `select` has seen its first argument's mode.
    let object = unsafe { Operand::listed(call, op.frame(), 1, BORROWED) };
    let answer = quick_is_instance(op.vm, &object, &class.value())?;
    op.commit().branch_at(call.next(), answer == WHEN, Owned::NOTHING, Owned::NOTHING)
}

/// `module.name` or `Class.name`.
#[handler(otherwise = load_alone)]
fn load_attribute(op: Op<Fused<Cell>>, result: NextOutput) -> Next {
    let value = Owned::copy_of(&*peek_field(op.cache().detail.get())?);
    op.commit().finish(result.0, value, ())
}

/// The same before a call. If it `BINDS`, the class is the first argument.
#[handler(otherwise = load_alone)]
fn load_method<const BINDS: bool>(op: Op<Fused<Cell>>, result: NextOutput) -> Next {
    let Fused { constant, detail: cell } = op.cache();
    let callable = Owned::copy_of(&*peek_field(cell.get())?);
    let receiver = if BINDS { Owned::copy_of(&constant.value()) } else { Owned::NOTHING };
    op.commit().finish_method(result.into_method_slots(), callable, receiver, ())
}

/// The place of the global or the builtin that the op at `cx` names, and its value if that is constant.
fn find(sample: &Sample<'_>, cx: Context<'_>) -> Option<(Cell, Option<Constant>)> {
    let (function, name) = (cx.fp.function(), cx.name());
    for namespace in [function.globals.as_value(), &function.builtins] {
        let namespace = namespace.exact::<Dict>()?;
        if let Some(cell) = sample.watch_name(namespace, name)? {
            // SAFETY: the op has just been registered with the dict, which has promised to reset it.
            let constant = || unsafe { Constant::new(&cell.value()) };
            return Some((cell, namespace.assume_constant(name).then(constant)));
        }
    }
    None
}

fn observe_use(sample: &Sample<'_>, value: &Value) -> Option<Held<Pointers>> {
    let next = Context { ip: sample.ip.next(), ..**sample };
    match (sample.fusion, next.ip.kind) {
        (Fusion::Pair, _) => call::paired_callee(next.ip, value, false).map(Held::Callee),
        (Fusion::ClassTest, _) => {
            require(value.downcast::<NativeFunction>()?.role() == Role::IsInstance)?;
            find(sample, next)?.1.map(Held::ClassTest)
        }
        (Fusion::Forward(_), OpKind::LoadAttr | OpKind::LoadMethod) => {
            let (cell, binds) = attribute::of_constant(sample, value, next.name())?;
            let module = value.exact_payload::<Module>(sample.vm);
            let is_constant = module.is_some_and(|it| it.namespace.assume_constant(next.name()));
            (!binds || next.ip.kind == OpKind::LoadMethod).then_some(Held::Attribute {
                cell,
                binds,
                is_constant,
            })
        }
        _ => None,
    }
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (cx, code) = (**sample, sample.fp.code());
    let by_name = matches!(cx.ip.kind, OpKind::LoadName | OpKind::StoreName);
    require(
        code.has_one_home() && (!by_name || cx.fp.names_are_globals() && !code.has_flag(OPTIMIZED)),
    )?;
    if !cx.ip.kind.has_result() {
        let globals = cx.fp.function().globals.as_value().exact::<Dict>()?;
        globals.declare_variable(cx.name());
        return sample.watch_name(globals, cx.name())?.map(Seen::Variable);
    }
    Some(match find(sample, cx)? {
        (_, Some(constant)) => {
            let held = (!by_name).then(|| observe_use(sample, &constant.value())).flatten();
            Seen::Constant(constant, held.unwrap_or(Held::Anything))
        }
        (cell, None) => Seen::Variable(cell),
    })
}

fn select_fused(
    site: &Site<'_>,
    constant: Constant,
    held: Held<Pointers>,
) -> Option<Specialization> {
    let arguments = || call::pattern_of(site.ip.next());
    Some(match held {
        Held::Callee(Callee::Function { fit, entry, .. }) => {
            let handler = match fit {
                Fit::Exact => variant!(call_function: fixed(false), arguments(arguments())),
                _ => variant!(call_function: fixed(true), few_arguments(arguments())),
            };
            site.choose("call_function", handler, Fused { constant, detail: entry })
        }
        Held::Callee(Callee::Intrinsic(Intrinsic::Len)) if arguments() == pattern::ONE_BORROWED => {
            site.choose("len", len, Fused { constant, detail: () })
        }
        Held::Callee(Callee::Shortcut(NativeForm::Function, detail)) => site.choose(
            "shortcut",
            variant!(shortcut: few_arguments(arguments())),
            Fused { constant, detail },
        ),
        Held::ClassTest(detail) => {
            let call =
                Some(site.ip.next().next()).filter(|call| call.list()[1].mode() == BORROWED)?;
            let handler = variant!(class_test: flag(call.next().kind == OpKind::JumpIfTrue));
            site.choose("class_test", handler, Fused { constant, detail })
        }
        Held::Attribute { cell: detail, binds, .. } => {
            let is_called = site.ip.next().kind == OpKind::LoadMethod;
            let handler =
                if is_called { variant!(load_method: flag(binds)) } else { load_attribute };
            site.choose("attribute", handler, Fused { constant, detail })
        }
        _ => return None,
    })
}

fn select_load<S: Source>(site: &Site<'_>, name: &'static str, source: S) -> Specialization {
    let by_name = site.ip.kind == OpKind::LoadName;
    let handler = variant!(load<S>: flag(by_name), load_target(site.output(ACCUMULATED)));
    site.choose(name, handler, site.forwarding(source))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    if site.ip.kind == OpKind::LoadCommonConstant {
        let value = known_constant(site.prepared.code().vm(), site.ip.short_arg().into())?;
        // SAFETY: it lasts as long as the VM.
        return Some(select_load(site, "constant", unsafe { Constant::new(&value) }));
    }
    Some(match *feedback? {
        Seen::Constant(constant, held) => select_fused(site, constant, held)
            .unwrap_or_else(|| select_load(site, "constant", constant)),
        Seen::Variable(cell) if site.ip.kind.has_result() => select_load(site, "load_global", cell),
        Seen::Variable(cell) => site.choose(
            "store_global",
            variant!(store: flag(site.ip.kind == OpKind::StoreName)),
            cell,
        ),
        _ => return None,
    })
}
