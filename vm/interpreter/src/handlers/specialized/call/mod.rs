//! `Call` and `CallKw`.

mod builtin;
mod native;
mod python;

use taipan_object::class::Traits;
use taipan_object::heap::Kind;
use taipan_specializer::feedback::{
    Constructor, Fit, Intrinsic, Method as Special, NativeForm, Receiver,
};

pub(super) use builtin::{quick_is_instance, quick_len};
pub(super) use native::take_shortcut;

use super::prelude::*;
use crate::handlers::enter::missing_defaults;
use crate::stream::Ip;

type Callee = taipan_specializer::feedback::Callee<Pointers>;

pub(super) const FAMILY: Family =
    Family { kinds: &[OpKind::Call, OpKind::CallKw], observe, select };

pub(super) fn pattern_of(call: Ip) -> Pattern {
    pattern::of(&call.list()[1..][..call.short_arg().into()])
}

/// The names of a call's keywords, unless they are not a constant that suits its arguments.
#[inline(always)]
fn keyword_names<'a>(call: Ip) -> Option<&'a Tuple> {
    let names = call.listed_literal(1 + usize::from(call.short_arg()))?;
    // SAFETY: the code holds its constants.
    unsafe { names.downcast::<Tuple>() }
        .filter(|names| (1..=call.short_arg().into()).contains(&names.len()))
}

/// The function that a callable stands for, and the receiver if it is a bound method.
#[inline(always)]
fn unwrap_method(callable: &Value, has_receiver: bool) -> Option<(&Function, Option<&Value>)> {
    match callable.downcast::<Method>().filter(|_| !has_receiver) {
        Some(method) => Some((method.function.downcast()?, Some(&method.receiver))),
        None => Some((callable.downcast()?, None)),
    }
}

/// Passes if the keywords name the parameters that their arguments would go to without them.
#[inline(always)]
fn are_in_order(call: Ip, code: &Code, skipped: usize) -> Option<()> {
    let (given, names) = (skipped + usize::from(call.short_arg()), keyword_names(call)?);
    let first = Some(given - names.len())
        .filter(|it| *it >= code.outline.positional_only_count as usize)?;
    let parameters = code.local_names().get(first..given)?;
    require(parameters.iter().zip(names.iter()).all(|(parameter, name)| parameter.is(name)))
}

/// How the call's arguments fill the function's parameters after the first `skipped`.
fn fit(call: Ip, function: &Function, skipped: usize) -> Option<Fit> {
    let (code, has_keywords) = (function.code(), call.kind == OpKind::CallKw);
    match missing_defaults(function, skipped + usize::from(call.short_arg())) {
        Some([]) if !has_keywords => Some(Fit::Exact),
        Some(_) if !has_keywords => Some(Fit::Defaults),
        Some(_) if are_in_order(call, &code, skipped).is_some() => Some(Fit::KeywordsInOrder),
        _ => (!code.launch.get().entry.is_null()).then_some(Fit::Any),
    }
}

fn python_callee(call: Ip, callable: &Value, has_receiver: bool) -> Option<Callee> {
    let (function, bound) = unwrap_method(callable, has_receiver)?;
    let (code, receiver) = match bound {
        Some(_) => (function.code(), Receiver::Bound),
        None => (function.code(), if has_receiver { Receiver::Loaded } else { Receiver::Absent }),
    };
    let fit = fit(call, function, usize::from(receiver != Receiver::Absent))?;
    let launch = code.launch.get();
    Some(Callee::Function {
        receiver,
        fit,
        makes_generator: !launch.generator_entry.is_null(),
        entry: launch.entry.addr(),
    })
}

fn native_callee(call: Ip, function: &NativeFunction, has_receiver: bool) -> Option<Callee> {
    let form = native::form_of(function, has_receiver)?;
    let (count, definition) =
        (call.short_arg() + u16::from(form != NativeForm::Function), function.definition);
    Some(match (function.role(), form, count) {
        _ if call.kind == OpKind::CallKw || form == NativeForm::Unbound => Callee::Native(form),
        (Role::Len, NativeForm::Function, 1) => Callee::Intrinsic(Intrinsic::Len),
        (Role::IsInstance, NativeForm::Function, 2) => Callee::Intrinsic(Intrinsic::IsInstance),
        (_, _, ..=3) if definition.shortcut.is_some() => {
            Callee::Shortcut(form, Watched::of_static(definition))
        }
        _ => Callee::Native(form),
    })
}

/// What a load that is fused with `call` has found, if its handler can make that call.
pub(super) fn paired_callee(call: Ip, callable: &Value, has_receiver: bool) -> Option<Callee> {
    require(call.short_arg() < 16)?;
    if let Some(function) = callable.downcast() {
        return native_callee(call, function, has_receiver);
    }
    callable.downcast::<Function>()?;
    python_callee(call, callable, has_receiver).filter(|callee| {
        matches!(
            callee,
            Callee::Function { fit: Fit::Exact | Fit::Defaults, makes_generator: false, .. }
        )
    })
}

fn native_class(sample: &Sample<'_>, class: &Class) -> Callee {
    let (is_positional, count) = (sample.ip.kind == OpKind::Call, sample.ip.short_arg());
    let new = class.namespace().get_name(Name::__new__);
    let quick_new = new
        .and_then(|new| Some(new.downcast::<NativeFunction>()?.definition))
        .filter(|it| it.shortcut.is_some());
    match (count, quick_new) {
        _ if !is_positional => Callee::Native(NativeForm::Class),
        (1, _) if class.is_builtin(Builtin::Type) => Callee::Intrinsic(Intrinsic::Type),
        (1..=3, _) if class.is_builtin(Builtin::Range) && sample.fusion == Fusion::Iterate => {
            Callee::Intrinsic(Intrinsic::Range)
        }
        (..=3, Some(new)) => Callee::ClassShortcut(sample.watch(class), Watched::of_static(new)),
        _ => Callee::Native(NativeForm::Class),
    }
}

fn python_class(sample: &Sample<'_>, class: &Class) -> Option<Callee> {
    let metaclass = sample.vm.class_of(&class.to_value());
    require(metaclass.traits().has(Traits::TYPE_CALL))?;
    if !class.traits().has(Traits::PLAIN_NEW) {
        return Some(Callee::Native(NativeForm::Class));
    }
    sample.watch(&metaclass);
    let constructor = match sample.watch_method(class, Name::__init__)? {
        Special::Python(init) => Constructor::Initializer(init, fit(sample.ip, init.get(), 1)?),
        Special::Native { definition, .. } => (definition.get().role == Role::ObjectInit
            && sample.ip.list().len() == 1)
            .then_some(Constructor::Empty)?,
    };
    Some(Callee::Class(sample.watch(class), constructor))
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (ip, callable) = (sample.ip, sample.peek(0));
    let has_receiver = ip.mode(1) == OWNED && sample.peek_listed(0).word() != Word::UNBOUND;
    let are_strings = |names: &Tuple| names.iter().all(|name| name.as_str().is_some());
    require(
        ip.short_arg() < 256
            && (ip.kind == OpKind::Call || keyword_names(ip).is_some_and(are_strings)),
    )?;
    let callee = match callable.header()?.kind() {
        Kind::Function | Kind::Method => python_callee(ip, &callable, has_receiver)?,
        Kind::NativeFunction => native_callee(ip, callable.downcast()?, has_receiver)?,
        _ if has_receiver => return None,
        Kind::Class => match callable.exact::<Class>().filter(|class| class.definition().is_some())
        {
            Some(class) => native_class(sample, class),
            None => python_class(sample, callable.downcast()?)?,
        },
        _ => match sample.watch_method(&sample.vm.class_of(&callable), Name::__call__)? {
            Special::Python(method) => Callee::PythonObject(Key::of(&callable), method),
            Special::Native { definition, .. } => {
                Callee::NativeObject(Key::of(&callable), definition)
            }
        },
    };
    Some(Seen::Callee(callee))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Callee(callee) = *feedback? else { return None };
    python::select(site, callee)
        .or_else(|| native::select(site, callee))
        .or_else(|| builtin::select(site, callee))
}
