//! The builtins that need no call at all.

use taipan_object::class::Traits;
use taipan_specializer::feedback::Intrinsic;

use super::super::compare::Branching;
use super::super::prelude::*;
use super::{Callee, native, pattern_of};
use crate::handlers::operands::form::*;
use crate::handlers::operands::pattern::*;

/// Passes if the callable is the builtin with this role, and something else holds it.
#[inline(always)]
fn is_builtin<const F: Form, const P: Pattern>(call: &Call<F, P>, role: Role) -> Option<()> {
    require(
        call.callable.downcast::<NativeFunction>()?.role() == role
            && !call.has_receiver()
            && !call.callable.is_unique(),
    )
}

#[inline(always)]
fn is_class<const F: Form, const P: Pattern>(call: &Call<F, P>, class: Builtin) -> Option<()> {
    require(call.callable.downcast::<Class>()?.is_builtin(class) && !call.has_receiver())
}

#[inline(always)]
pub fn quick_len(vm: &Vm, container: &Value) -> Option<usize> {
    if let Some(list) = container.exact::<List>() {
        return Some(list.len());
    }
    keep_apart();
    container.quick_len().or_else(|| {
        // An instance of a subclass that leaves `__len__` to `list`, `tuple` or `dict`.
        // SAFETY: no Python code runs here.
        let shape = unsafe { vm.peek_shape(container) }?;
        require(shape.class().known_traits().has(Traits::NATIVE_LEN))?;
        let tuple_len = || container.downcast::<Tuple>().map(|tuple| tuple.len());
        container
            .downcast()
            .map(List::len)
            .or_else(tuple_len)
            .or_else(|| container.downcast().map(Dict::len))
    })
}

#[handler(otherwise = native::function::<(), ANY_FORM, ANY>)]
fn len<const F: Form, const P: Pattern>(op: Op, result: Output, call: Call<F, P>) -> Next {
    is_builtin(&call, Role::Len)?;
    let [container] = call.arguments.split();
    let len = Owned::immediate(Word::small_int(quick_len(op.vm, &container)? as i64));
    let op = op.commit();
    op.release_shared(call.callable);
    op.finish(result, len, container)
}

/// `isinstance` for a class whose metaclass is `type`, if no `__class__` could say otherwise.
#[inline(always)]
fn has_class(actual: &Class, wanted: &Value) -> Option<bool> {
    let is_subclass = wanted.is_object(actual) || actual.is_subclass_of(wanted.exact()?);
    (is_subclass || actual.known_traits().has(Traits::TRUE_CLASS)).then_some(is_subclass)
}

#[inline(always)]
pub fn quick_is_instance(vm: &Vm, object: &Value, wanted: &Value) -> Option<bool> {
    // SAFETY: no Python code runs here.
    let actual = unsafe { vm.peek_shape(object) }?.class();
    match wanted.exact::<Tuple>() {
        Some(options) => options
            .iter()
            .map(|it| has_class(actual, it))
            .find(|it| *it != Some(false))
            .unwrap_or(Some(false)),
        None => has_class(actual, wanted),
    }
}

/// `WANTED` is what makes the answer true.
#[handler(otherwise = native::function::<(), ANY_FORM, ANY>)]
fn is_instance<const WANTED: bool, const FUSED: bool>(
    op: Op,
    result: Answer<FUSED>,
    call: Call<ANY_FORM, TWO>,
) -> Next {
    is_builtin(&call, Role::IsInstance)?;
    let [object, class] = call.arguments.split();
    let is_instance = quick_is_instance(op.vm, &object, &class)?;
    let op = op.commit();
    op.release_shared(call.callable);
    op.answer(result, is_instance == WANTED, class, object)
}

/// `type(object)`.
#[handler]
fn class_of(op: Op, result: Output, call: Call<ANY_FORM, ONE>) -> Next {
    is_class(&call, Builtin::Type)?;
    let [object] = call.arguments.split();
    let class = Owned::of(op.shape_of(&object).or_decline()?.class().to_ref());
    let op = op.commit();
    op.release_shared(call.callable);
    op.finish(result, class, object)
}

/// A call of `range` together with the `GetIter` after it, so that no range is made.
#[handler]
fn iterate_range<const P: Pattern>(
    op: Op,
    _result: Output,
    call: Call<ANY_FORM, P>,
    iterator: NextOutput,
) -> Next {
    is_class(&call, Builtin::Range)?;
    let bound = |index| call.arguments.peek(index).as_small_int();
    let numbers = match call.arguments.len() {
        1 => RangeIterator::new(0, bound(0)?, 1),
        2 => RangeIterator::new(bound(0)?, bound(1)?, 1),
        _ => RangeIterator::new(bound(0)?, bound(1)?, bound(2)?),
    }?;
    // SAFETY: the closure does nothing, and the iterator is new.
    let value = unsafe { Owned::new(op.vm.quick_native(|| numbers).or_decline()?) };
    let op = op.commit();
    op.release_shared(call.callable);
    op.finish(iterator.0, value, ())
}

pub(super) fn select(site: &Site<'_>, callee: Callee) -> Option<Specialization> {
    let Callee::Intrinsic(intrinsic) = callee else { return None };
    let (arguments, Branching { is_fused, is_inverted }) =
        (pattern_of(site.ip), Branching::of(site));
    Some(match intrinsic {
        Intrinsic::Len => {
            let handler = variant!(len: cases((form::of(site.ip), arguments); (PLAIN, ONE_OWNED) => [PLAIN, ONE_OWNED], _ => [ANY_FORM, ONE]));
            site.choose("len", handler, ())
        }
        Intrinsic::IsInstance => site
            .choose("is_instance", variant!(is_instance: flag(!is_inverted), flag(is_fused)), ())
            .absorbing_next(is_fused),
        Intrinsic::Type => site.choose("class_of", class_of, ()),
        Intrinsic::Range => {
            let handler = variant!(iterate_range: cases(site.ip.short_arg(); 1 => [ONE], 2 => [TWO], 3 => [THREE], _ => unreachable));
            site.choose("range", handler, ()).absorbing_next(true)
        }
    })
}
