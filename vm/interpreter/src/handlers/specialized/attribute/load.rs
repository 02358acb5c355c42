//! `LoadAttr`.

use taipan_object::native::Lent;
use taipan_specializer::feedback::Polymorphism::{Monomorphic, Uniform as AllAlike};

use super::super::prelude::*;
use super::resolve::Resolver;
use super::table::Table;
use super::{Access, Attributes, InDict, Uniform, dict_of, word_of};
use crate::handlers::{Context, Failure};

pub const LOADS: Family = Family { kinds: &[OpKind::LoadAttr], observe, select };

#[handler]
fn inline<const MAY_BE_EMPTY: bool, const A: Mode, const D: Mode>(
    op: Op<Forwarding<Keyed<u32>>>,
    result: Output<D>,
    object: Input<A>,
) -> Next {
    let word = op.own_cache().get(&object)?;
    // SAFETY: the guard has checked the shape, which says whether the word can be empty.
    let value = unsafe { Lent::new(word_of(&object, word).word()) };
    require(!MAY_BE_EMPTY || value.word() != Word::UNBOUND)?;
    op.finish_load(result, &value, object)
}

#[handler]
fn uniform<const A: Mode, const D: Mode>(
    op: Op<Forwarding<OutOfLine<Uniform<u32>>>>,
    result: Output<D>,
    object: Input<A>,
) -> Next {
    let word = op.own_cache().get(&object)?;
    // SAFETY: the guard has checked the shape.
    let value = peek_field(unsafe { word_of(&object, word) })?;
    op.finish_load(result, &value, object)
}

#[handler]
fn in_dict<const A: Mode, const D: Mode>(
    op: Op<Forwarding<OutOfLine<Keyed<InDict>>>>,
    result: Output<D>,
    object: Input<A>,
) -> Next {
    let place = op.own_cache().get(&object)?;
    // SAFETY: the guard has checked the shape.
    let value = peek_field(unsafe { place.cell(&object) }?)?;
    op.finish_load(result, &value, object)
}

#[handler]
fn item<const A: Mode>(op: Op<Keyed<u32>>, result: Output, object: Input<A>) -> Next {
    let index = op.cache().get(&object)?;
    let value = Owned::copy_of(object.downcast::<Tuple>()?.get(index as usize)?);
    op.commit().finish(result, value, object)
}

#[handler]
fn shared<const IS_CLASS: bool, const A: Mode>(
    op: Op<Keyed<Watched<Field>>>,
    result: Output,
    object: Input<A>,
) -> Next {
    let Keyed { key, target: cell } = op.cache();
    require(
        Some(key)
            == if IS_CLASS { Key::of_class(object.downcast()?) } else { Key::of_object(&object) },
    )?;
    let value = Owned::copy_of(&*peek_field(cell.get()).or_decline()?);
    op.commit().finish(result, value, object)
}

#[handler]
fn property<const A: Mode>(
    op: Op<Keyed<Watched<Field>>>,
    result: Output,
    object: Input<A>,
) -> Next {
    let getter = op.cache().get(&object)?.value();
    let target =
        getter.downcast().and_then(|getter| op.target::<false>(getter, 1).ok()).or_decline()?;
    let op = op.commit();
    let arguments = [op.take(object)];
    op.enter(result, target, None, None, arguments).go()
}

/// What an access finds without running Python code.
pub(super) enum Found {
    Value(Lent),
    /// A function that binds to the object.
    Method(Lent),
    /// A function that binds to the object's class, or to the object if that is one.
    ClassMethod(Lent),
    Getter(Lent),
    /// It takes a call to get.
    Computed,
}

impl Found {
    #[inline(always)]
    pub(super) fn of(cx: Context<'_>, table: Table, object: &Value) -> Option<Found> {
        #[inline(never)]
        fn search(dict: &Dict, name: &Value) -> Option<Option<Lent>> {
            // SAFETY: the cell is in the dict.
            Some(dict.quick_cell(name)?.and_then(|cell| peek_field(unsafe { &*cell })))
        }
        // SAFETY: each word is from the access for the object's shape.
        unsafe {
            let own = |word: u8| search(dict_of(object, word), cx.name_as_value());
            Some(match *table.find(object)? {
                Access::Inline { word, .. } => Found::Value(peek_field(word_of(object, word))?),
                Access::InDict { word, position, key } => {
                    Found::Value(peek_field(InDict { word, position, key }.cell(object)?)?)
                }
                Access::Item(index) => Found::Value(Lent::new(
                    object.downcast::<Tuple>()?.get(usize::from(index))?.word(),
                )),
                Access::Hashed(word) => Found::Value(own(word)??),
                Access::Shared { dict: Some(word), .. }
                | Access::Method { dict: Some(word), .. }
                    if let Some(shadow) = own(word)? =>
                {
                    Found::Value(shadow)
                }
                Access::Shared { cell, .. } => Found::Value(peek_field(cell.get())?),
                Access::Method { function, .. } => Found::Method(function.value()),
                Access::ClassMethod(cell) => Found::ClassMethod(peek_field(cell.get())?),
                Access::Property(cell) => Found::Getter(cell.value()),
                _ => Found::Computed,
            })
        }
    }
}

#[handler(otherwise = any::<A>)]
fn polymorphic<const A: Mode, const D: Mode>(
    op: Op<Forwarding<Table>>,
    result: Output<D>,
    object: Input<A>,
) -> Next {
    let word = match *op.own_cache().get(Key::of_object(&object)?)? {
        Access::Inline { word, .. } => Some(word),
        _ => None,
    }?;
    // SAFETY: the access is for the object's shape.
    let value = peek_field(unsafe { word_of(&object, word) })?;
    op.finish_load(result, &value, object)
}

#[handler]
fn any<const A: Mode>(op: Op<Forwarding<Table>>, result: Output, object: Input<A>) -> Next {
    match Found::of(op.cx(), op.own_cache(), &object)? {
        Found::Value(value) => op.commit().finish(result, Owned::copy_of(&value), object),
        Found::Getter(getter) => {
            let target = getter
                .downcast()
                .and_then(|getter| op.target::<false>(getter, 1).ok())
                .or_decline()?;
            let op = op.commit();
            let arguments = [op.take(object)];
            op.enter(result, target, None, None, arguments).go()
        }
        _ if A == ACCUMULATED => op.fail(Failure::Decline),
        _ => op.continue_with(computed),
    }
}

/// Gets the value, for an access that binds or calls something.
pub(super) fn compute(cx: Context<'_>, access: Access, object: &Value) -> PyResult {
    let (vm, class) = (cx.vm, || cx.vm.class_of(object));
    let value = match access {
        Access::Accessor(accessor) => (accessor.get().accessors.0.0)(vm, object),
        // The caller has seen that no dict hides it.
        Access::Method { function, .. } => {
            vm.bind(&function.value().clone(), Some(object), &class())
        }
        Access::Descriptor(cell) => vm.bind(&cell.get().get_or_none(), Some(object), &class()),
        Access::ClassDescriptor(cell) if let Some(class) = object.downcast() => {
            vm.bind(&cell.get().get_or_none(), None, class)
        }
        Access::Fallback(cell) => {
            vm.call_descriptor(&cell.get().get_or_none(), object, &[cx.name().to_value()])
        }
        _ => return vm.get_interned_attr(object, cx.name()),
    };
    value.map_err(|raised| vm.note_attribute(raised, object, cx.name()))
}

#[handler(outlined)]
fn computed(op: Op<Forwarding<Table>>, _result: Output, object: Input) -> Next {
    let access = *op.own_cache().find(&object)?;
    op.perform(|cx, [object]: [Value; 1]| compute(cx, access, &object))
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (key, access) = Resolver::new(sample, &sample.peek(0), sample.name()).load()?;
    Some(Seen::Attributes(Attributes::new(key, access, None)))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Attributes(attributes) = feedback? else { return None };
    let output = site.output(ACCUMULATED);
    Some(match attributes.polymorphism() {
        Monomorphic(key, Access::Inline { word, may_be_empty }) => site.choose_by_modes(
            "inline",
            |[a, ..]| variant!(inline: flag(may_be_empty), object(a), load_target(output)),
            site.forwarding(Keyed { key, target: word.into() }),
        ),
        AllAlike(keys, Access::Inline { word, .. }) => site.choose_by_modes(
            "uniform",
            |[a, ..]| variant!(uniform: object(a), load_target(output)),
            site.forwarding(site.out_of_line(Uniform { keys, target: word.into() })),
        ),
        Monomorphic(shape, Access::InDict { word, position, key }) => site.choose_by_modes(
            "in_dict",
            |[a, ..]| variant!(in_dict: object(a), load_target(output)),
            site.forwarding(
                site.out_of_line(Keyed { key: shape, target: InDict { word, position, key } }),
            ),
        ),
        Monomorphic(key, Access::Item(index)) => site.choose_by_modes(
            "item",
            |[a, ..]| variant!(item: object(a)),
            Keyed { key, target: index.into() },
        ),
        Monomorphic(key, Access::Shared { cell, dict: None }) => site.choose_by_modes(
            "shared",
            |[a, ..]| variant!(shared: flag(key.is_of_class()), object(a)),
            Keyed { key, target: cell },
        ),
        Monomorphic(key, Access::Property(getter)) => site.choose_by_modes(
            "property",
            |[a, ..]| variant!(property: object(a)),
            Keyed { key, target: getter },
        ),
        _ => {
            let (table, mut accesses) = (
                site.forwarding(Table::new(site, attributes)),
                attributes.entries().iter().map(|it| it.1),
            );
            let is_computed = |it| {
                matches!(
                    it,
                    Access::Accessor(_)
                        | Access::Descriptor(_)
                        | Access::ClassDescriptor(_)
                        | Access::Fallback(_)
                        | Access::Method { dict: None, .. }
                )
            };
            if accesses.clone().all(is_computed) {
                site.choose("computed", computed, table)
            } else if accesses.any(|it| matches!(it, Access::Inline { .. })) {
                site.choose_by_modes(
                    "polymorphic",
                    |[a, ..]| variant!(polymorphic: object(a), load_target(output)),
                    table,
                )
            } else {
                site.choose_by_modes("table", |[a, ..]| variant!(any: object(a)), table)
            }
        }
    })
}
