//! Calls to Rust.

use taipan_object::class::Traits;
use taipan_object::native::{Binding, FunctionDef, Lent};
use taipan_specializer::feedback::NativeForm;

use super::super::prelude::*;
use super::{Callee, keyword_names, pattern_of};
use crate::handlers::operands::form::*;

pub(super) fn form_of(function: &NativeFunction, has_receiver: bool) -> Option<NativeForm> {
    match (has_receiver, &function.receiver, function.definition.binding) {
        (true, ..) => function.is_unbound_method().then_some(NativeForm::Method),
        (_, None, _) | (_, _, Binding::New) => Some(NativeForm::Unbound),
        (_, _, Binding::Method | Binding::Slot) => Some(NativeForm::BoundMethod),
        _ => Some(NativeForm::Function),
    }
}

/// Makes the call with its arguments lined up, and then releases all of its operands.
#[inline(always)]
fn call_out<const F: Form, const P: Pattern>(
    op: Committed<'_>,
    result: Output,
    call: Call<F, P>,
    native: impl FnOnce(&[Value], Option<&Tuple>) -> PyResult,
) -> Next {
    let names = (P == pattern::ANY && op.0.ip.kind == OpKind::CallKw)
        .then(|| keyword_names(op.0.ip))
        .flatten();
    op.save_place(&result);
    let value = native(call.arguments.line_up(), names).map_or(Owned::NOTHING, Owned::of);
    // A sample can name the callee only while the op holds it.
    op.0.vm.sample_if_due();
    op.release_all(call.arguments);
    op.release(call.receiver);
    op.release(call.callable);
    op.finish_call_out(result, value)
}

/// A function, or a method that is bound already.
#[handler]
pub(super) fn function<C: Copy, const F: Form, const P: Pattern>(
    op: Op<C>,
    result: Output,
    call: Call<F, P>,
) -> Next {
    let callable = call.callable.lend();
    let function =
        callable.exact::<NativeFunction>().filter(|it| it.definition.binding != Binding::New)?;
    let receiver = function.receiver.as_ref().filter(|_| !call.has_receiver())?;
    let vm = op.vm;
    call_out(op.commit(), result, call, |values, names| {
        (function.definition.entry)(vm, receiver, values, names)
    })
}

#[handler]
fn method<C: Copy, const P: Pattern>(op: Op<C>, result: Output, call: Call<LOADED, P>) -> Next {
    #[inline(never)]
    fn applies(vm: &Vm, function: &NativeFunction, receiver: &Value) -> bool {
        function.is_unbound_method()
            && receiver.word() != Word::UNBOUND
            && function.applies_to(&vm.class_of(receiver))
    }
    let (callable, receiver, vm) = (call.callable.lend(), *call.receiver, op.vm);
    let function = callable.downcast::<NativeFunction>()?;
    require(
        receiver.word().is_object() && function.usually_takes(&receiver)
            || applies(vm, function, &receiver),
    )?;
    call_out(op.commit(), result, call, |values, names| {
        (function.definition.entry)(vm, &receiver, values, names)
    })
}

#[handler]
fn unbound(op: Op, result: Output, call: Call) -> Next {
    #[inline(never)]
    fn invoke(
        vm: &Vm,
        function: &NativeFunction,
        values: &[Value],
        names: Option<&Tuple>,
    ) -> PyResult {
        function.call(vm, Args::from_parts(values, names))
    }
    let (callable, vm) = (call.callable.lend(), op.vm);
    let function = callable.downcast::<NativeFunction>().filter(|_| !call.has_receiver())?;
    call_out(op.commit(), result, call, |values, names| invoke(vm, function, values, names))
}

/// A class whose `__new__` has work to do, whether that is native or not.
#[handler]
fn class<C: Copy, const P: Pattern>(op: Op<C>, result: Output, call: Call<ANY_FORM, P>) -> Next {
    #[inline(never)]
    fn construct(vm: &Vm, class: &Class, values: &[Value], names: Option<&Tuple>) -> PyResult {
        vm.construct(class, Args::from_parts(values, names))
    }
    let (callable, vm) = (call.callable.lend(), op.vm);
    let class = callable.downcast::<Class>().filter(|_| !call.has_receiver())?;
    let has_own_new = || {
        let (own, meta) = (class.known_traits(), op.shape_of(&callable)?.class().known_traits());
        require(own.are_known() && !own.has(Traits::PLAIN_NEW) && meta.has(Traits::TYPE_CALL))
    };
    require(class.definition().is_some()).or_else(has_own_new)?;
    call_out(op.commit(), result, call, |values, names| construct(vm, class, values, names))
}

#[handler]
fn object(op: Op<OutOfLine<Keyed<Watched<FunctionDef>>>>, result: Output, call: Call) -> Next {
    /// The object may be in a local, which the call could overwrite through `f_locals`.
    #[inline(never)]
    fn invoke(
        vm: &Vm,
        method: &FunctionDef,
        object: Lent,
        values: &[Value],
        names: Option<&Tuple>,
    ) -> PyResult {
        (method.entry)(vm, &object, values, names)
    }
    let method = op.cache().get(&call.callable).filter(|_| !call.has_receiver())?.get();
    let (callable, vm) = (call.callable.lend(), op.vm);
    call_out(op.commit(), result, call, |values, names| invoke(vm, method, callable, values, names))
}

/// For a call that has at most three arguments, counting the receiver.
#[inline(always)]
pub fn take_shortcut<const P: Pattern>(
    vm: &Vm,
    definition: &FunctionDef,
    receiver: Option<Lent>,
    arguments: &Inputs<P>,
) -> Option<Owned> {
    let (shortcut, lend) = (definition.shortcut?, |index| arguments.get(index).map(Operand::lend));
    let result = match receiver {
        Some(_) => shortcut(vm, receiver, lend(0), lend(1)),
        None => shortcut(vm, lend(0), lend(1), lend(2)),
    };
    result.map(Owned::of)
}

#[inline(always)]
fn finish_shortcut<const F: Form, const P: Pattern>(
    op: Committed<'_>,
    result: Output,
    call: Call<F, P>,
    value: Owned,
) -> Next {
    op.release_all(call.arguments);
    if F == LOADED {
        op.release(call.receiver);
    }
    op.release(call.callable);
    op.finalize_and_finish(result, value)
}

type Definition = Watched<FunctionDef>;

#[inline(always)]
fn expected<'a>(op: &Op<'_, Definition>, callable: &'a Value) -> Option<&'a NativeFunction> {
    callable
        .downcast()
        .filter(|function: &&NativeFunction| std::ptr::eq(function.definition, op.cache().get()))
}

#[handler]
fn function_shortcut<const IS_BOUND: bool, const F: Form, const P: Pattern>(
    op: Op<Definition>,
    result: Output,
    call: Call<F, P>,
) -> Next {
    let own_receiver =
        expected(&op, &call.callable).filter(|_| !call.has_receiver())?.receiver.as_ref()?;
    // SAFETY: the op holds the function, and so its receiver.
    let receiver = IS_BOUND.then(|| unsafe { Lent::new(own_receiver.word()) });
    match take_shortcut(op.vm, op.cache().get(), receiver, &call.arguments) {
        Some(value) => finish_shortcut(op.commit(), result, call, value),
        None => op.continue_with(function::<_, ANY_FORM, { pattern::ANY }>),
    }
}

#[handler]
fn method_shortcut<const P: Pattern>(
    op: Op<Definition>,
    result: Output,
    call: Call<LOADED, P>,
) -> Next {
    expected(&op, &call.callable).filter(|_| call.has_receiver())?;
    match take_shortcut(op.vm, op.cache().get(), Some(call.receiver.lend()), &call.arguments) {
        Some(value) => finish_shortcut(op.commit(), result, call, value),
        None => op.continue_with(method::<_, { pattern::ANY }>),
    }
}

#[handler]
fn class_shortcut<const P: Pattern>(
    op: Op<OutOfLine<(Watched<Class>, Definition)>>,
    result: Output,
    call: Call<ANY_FORM, P>,
) -> Next {
    let (expected, new) = *op.cache();
    require(call.callable.word() == expected.word() && !call.has_receiver())?;
    match take_shortcut(op.vm, new.get(), None, &call.arguments) {
        Some(value) => finish_shortcut(op.commit(), result, call, value),
        None => op.continue_with(class::<_, { pattern::ANY }>),
    }
}

pub(super) fn select(site: &Site<'_>, callee: Callee) -> Option<Specialization> {
    // Only the variant for any number of arguments looks for keywords.
    let arguments = if site.ip.kind == OpKind::Call { pattern_of(site.ip) } else { pattern::ANY };
    let form = form::of(site.ip);
    Some(match callee {
        Callee::Native(NativeForm::Method) => {
            site.choose("native_method", variant!(method<()>: few_arguments(arguments)), ())
        }
        Callee::Native(NativeForm::Class) => {
            site.choose("native_class", variant!(class<()>: few_arguments(arguments)), ())
        }
        Callee::Native(NativeForm::Unbound) => site.choose("native_unbound", unbound, ()),
        Callee::Native(_) => {
            let handler =
                variant!(function<()>: of(form; PLAIN; else ANY_FORM), few_arguments(arguments));
            site.choose("native_function", handler, ())
        }
        Callee::NativeObject(key, target) => {
            site.choose("native_object", object, site.out_of_line(Keyed { key, target }))
        }
        Callee::Shortcut(NativeForm::Method, definition) => {
            let handler = variant!(method_shortcut: cases(arguments;
                NONE => [NONE], ONE_OWNED => [ONE_OWNED], ONE_BORROWED | ONE => [ONE], TWO_BORROWED | TWO => [TWO], _ => unreachable));
            site.choose("shortcut", handler, definition)
        }
        Callee::Shortcut(native_form, definition) => {
            let handler = variant!(function_shortcut:
                cases((native_form, form);
                    (NativeForm::BoundMethod, _) => [true, ANY_FORM],
                    (_, PLAIN) => [false, PLAIN],
                    _ => [false, ANY_FORM]),
                few_arguments(arguments));
            site.choose("shortcut", handler, definition)
        }
        Callee::ClassShortcut(class, new) => site.choose(
            "shortcut",
            variant!(class_shortcut: few_arguments(arguments)),
            site.out_of_line((class, new)),
        ),
        _ => return None,
    })
}
