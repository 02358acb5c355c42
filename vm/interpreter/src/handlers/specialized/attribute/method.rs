//! Loads of methods, alone or paired with the call after them.

use taipan_object::heap::Header;
use taipan_specializer::feedback::Polymorphism::{Monomorphic, Uniform as AllAlike};
use taipan_specializer::feedback::{Callee, Fit, NativeForm};

use super::super::call::{self, take_shortcut};
use super::super::prelude::*;
use super::load::{Found, compute};
use super::resolve::Resolver;
use super::table::Table;
use super::{Access, Attributes, InDict, Uniform};
use crate::handlers::Failure;
use crate::handlers::generic::MANAGER_METHODS;

pub const METHODS: Family =
    Family { kinds: &[OpKind::LoadMethod, OpKind::LoadSpecial], observe, select };
pub const SUPER: Family =
    Family { kinds: &[OpKind::LoadSuperMethod], observe: observe_super, select: select_super };

type Method = Watched<Header>;

/// A cache that can find a function which binds to the object.
trait Methods: Copy {
    /// Whether it finds the same function for every object.
    const HAS_ONE: bool = true;

    fn method_for(self, object: &Value) -> Option<Method>;

    /// What the op does when there is none.
    #[inline(always)]
    fn otherwise<const A: Mode>(op: Op<'_, Self>) -> Next {
        op.fail(Failure::Miss)
    }
}

impl Methods for Keyed<Method> {
    #[inline(always)]
    fn method_for(self, object: &Value) -> Option<Method> {
        self.get(object)
    }
}

impl Methods for OutOfLine<Uniform<Method>> {
    #[inline(always)]
    fn method_for(self, object: &Value) -> Option<Method> {
        self.get(object)
    }
}

impl Methods for Table {
    const HAS_ONE: bool = false;

    #[inline(always)]
    fn method_for(self, object: &Value) -> Option<Method> {
        match *self.get(Key::of_object(object)?)? {
            Access::Method { function, dict: None } => Some(function),
            _ => None,
        }
    }

    #[inline(always)]
    fn otherwise<const A: Mode>(op: Op<'_, Table>) -> Next {
        op.continue_with(any::<A>)
    }
}

#[handler]
fn load<C: Methods, const A: Mode>(op: Op<C>, result: MethodSlots, object: Input<A>) -> Next {
    let Some(method) = op.cache().method_for(&object) else { return C::otherwise::<A>(op) };
    let op = op.commit();
    let receiver = op.take(object);
    op.finish_method(result, Owned::copy_of(&method.value()), receiver, ())
}

/// A function of a module, or another callable in an object's dict.
#[handler]
fn in_dict<const A: Mode>(
    op: Op<OutOfLine<Keyed<InDict>>>,
    result: MethodSlots,
    object: Input<A>,
) -> Next {
    let place = op.cache().get(&object)?;
    // SAFETY: the guard has checked the shape.
    let callable = peek_field(unsafe { place.cell(&object) }?)?;
    op.commit().finish_method(result, Owned::copy_of(&callable), Owned::NOTHING, object)
}

#[handler]
fn any<const A: Mode>(op: Op<Table>, result: MethodSlots, object: Input<A>) -> Next {
    match Found::of(op.cx(), op.cache(), &object)? {
        Found::Value(callable) => {
            op.commit().finish_method(result, Owned::copy_of(&callable), Owned::NOTHING, object)
        }
        Found::ClassMethod(function) if object.downcast::<Class>().is_none() => {
            let class = Owned::of(op.shape_of(&object)?.class().to_ref());
            op.commit().finish_method(result, Owned::copy_of(&function), class, object)
        }
        Found::Method(function) | Found::ClassMethod(function) => {
            let op = op.commit();
            let receiver = op.take(object);
            op.finish_method(result, Owned::copy_of(&function), receiver, ())
        }
        _ if A == ACCUMULATED => op.fail(Failure::Decline),
        _ => op.continue_with(computed),
    }
}

#[handler(outlined)]
fn computed(op: Op<Table>, _result: MethodSlots, object: Input) -> Next {
    let access = *op.cache().find(&object)?;
    op.perform(|cx, [object]: [Value; 1]| Ok((compute(cx, access, &object)?, None)))
}

#[handler(otherwise = load::<C, A>)]
fn call_function<C: Methods, const A: Mode, const DEFAULTS: bool, const P: Pattern>(
    op: Op<C>,
    _result: MethodSlots,
    object: Input<A>,
    call: FusedCall<P>,
) -> Next {
    let method = op.cache().method_for(&object)?;
    // SAFETY: the class holds it. Where there is one method, the site has seen that it is a function.
    let function = unsafe {
        if C::HAS_ONE { Some(method.word().object()) } else { method.word().downcast() }
    }?;
    let target = op.target::<DEFAULTS>(function, 1 + call.arguments.len())?;
    let op = op.commit();
    let receiver = op.take(object);
    op.enter(call.result, target, None, Some(receiver), call.arguments).go()
}

#[handler(otherwise = load::<Keyed<Method>, A>)]
fn shortcut<const A: Mode, const P: Pattern>(
    op: Op<Keyed<Method>>,
    _result: MethodSlots,
    object: Input<A>,
    call: FusedCall<P>,
) -> Next {
    let method = op.cache().get(&object)?;
    // SAFETY: the class holds it, and the site has seen that it is native.
    let definition = unsafe { method.word().object::<NativeFunction>() }.definition;
    let value = take_shortcut(op.vm, definition, Some(object.lend()), &call.arguments)?;
    let op = op.commit();
    op.release(object);
    op.finalize_and_finish(call.result, value)
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (object, is_special) = (sample.peek(0), sample.ip.kind == OpKind::LoadSpecial);
    let name = if is_special {
        sample.vm.name(MANAGER_METHODS[sample.arg() as usize])
    } else {
        sample.name()
    };
    let resolver = Resolver::new(sample, &object, name);
    let (key, access) =
        if is_special { resolver.method(resolver.class().lookup(name)) } else { resolver.load() }?;
    let callee = match access {
        Access::Method { function, dict: None } if sample.fusion == Fusion::Pair => {
            let function = function.value();
            let applies = function
                .downcast()
                .is_none_or(|it: &NativeFunction| it.applies_to(resolver.class()));
            call::paired_callee(sample.ip.next(), &function, true).filter(|_| applies)
        }
        _ => None,
    };
    Some(Seen::Attributes(Attributes::new(key, access, callee)))
}

fn select_with<C: Methods>(
    site: &Site<'_>,
    name: &'static str,
    callee: Option<Callee<Pointers>>,
    cache: C,
) -> Specialization {
    let arguments = || call::pattern_of(site.ip.next());
    match callee {
        Some(Callee::Function { fit: Fit::Exact, .. }) => site.choose_by_modes(
            "call_function",
            |[a, ..]| variant!(call_function<C>: object(a), fixed(false), cases(arguments();
                NONE => [NONE], ONE_BORROWED => [ONE_BORROWED], ONE => [ONE], TWO_BORROWED => [TWO_BORROWED], TWO => [TWO], THREE => [THREE], _ => [ANY])),
            cache,
        ),
        Some(Callee::Function { .. }) => {
            site.choose_by_modes("call_function", |[a, ..]| variant!(call_function<C>: object(a), fixed(true), fixed(ANY)), cache)
        }
        _ => site.choose_by_modes(name, |[a, ..]| variant!(load<C>: object(a)), cache),
    }
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Attributes(attributes) = feedback? else { return None };
    // Only a table takes values that are not in the heap.
    let has_numbers = attributes.entries().iter().any(|(key, _)| key.may_be_immediate());
    Some(match (attributes.polymorphism(), attributes.callee) {
        (
            Monomorphic(key, Access::Method { function, dict: None }),
            Some(Callee::Shortcut(NativeForm::Method, _)),
        ) if !has_numbers => {
            let arguments = call::pattern_of(site.ip.next());
            let variant = |[a, ..]: [Mode; 3]| variant!(shortcut: object(a), cases(arguments; NONE => [NONE], ONE_BORROWED => [ONE_BORROWED], ONE => [ONE], TWO_BORROWED | TWO => [TWO], _ => unreachable));
            site.choose_by_modes("shortcut", variant, Keyed { key, target: function })
        }
        (Monomorphic(key, Access::Method { function, dict: None }), callee) if !has_numbers => {
            select_with(site, "method", callee, Keyed { key, target: function })
        }
        (AllAlike(keys, Access::Method { function, dict: None }), callee) if !has_numbers => {
            select_with(
                site,
                "uniform",
                callee,
                site.out_of_line(Uniform { keys, target: function }),
            )
        }
        (Monomorphic(shape, Access::InDict { word, position, key }), _) => {
            let cache =
                site.out_of_line(Keyed { key: shape, target: InDict { word, position, key } });
            site.choose_by_modes("in_dict", |[a, ..]| variant!(in_dict: object(a)), cache)
        }
        (Monomorphic(..), _) => site.choose_by_modes(
            "table",
            |[a, ..]| variant!(any: object(a)),
            Table::new(site, attributes),
        ),
        (_, callee) => select_with(site, "polymorphic", callee, Table::new(site, attributes)),
    })
}

#[derive(Clone, Copy)]
struct AfterClass {
    class: Watched<Class>,
    methods: Table,
}

/// `super().method`.
#[handler]
fn load_super(
    op: Op<OutOfLine<AfterClass>>,
    result: MethodSlots,
    inputs: Inputs<{ pattern::THREE }>,
) -> Next {
    let (AfterClass { class: expected, methods }, [callable, class, instance]) =
        (*op.cache(), inputs.split());
    require(
        class.word() == expected.word() && callable.downcast::<Class>()?.is_builtin(Builtin::Super),
    )?;
    let method = methods.method_for(&instance)?;
    let op = op.commit();
    // The VM holds the first, and the instance's class the second.
    op.release_shared(callable);
    op.release_shared(class);
    let receiver = op.take(instance);
    op.finish_method(result, Owned::copy_of(&method.value()), receiver, ())
}

fn observe_super(sample: &Sample<'_>) -> Option<Feedback> {
    let (start, instance, name) =
        (sample.peek(1), sample.peek(2), sample.name_at(sample.arg() >> 1));
    let (start, resolver) = (start.downcast::<Class>()?, Resolver::new(sample, &instance, name));
    require(instance.downcast::<Class>().is_none())?;
    let (key, access) = resolver.method(resolver.class().lookup_after(start, name))?;
    Some(Seen::Super(sample.watch(start), Attributes::new(key, access, None)))
}

fn select_super(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Super(class, attributes) = feedback? else { return None };
    let cache = AfterClass { class: *class, methods: Table::new(site, attributes) };
    Some(site.choose("method", load_super, site.out_of_line(cache)))
}
