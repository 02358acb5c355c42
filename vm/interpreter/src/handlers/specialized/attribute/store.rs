//! `StoreAttr`.

use taipan_object::heap::Header;
use taipan_object::native::Lent;
use taipan_specializer::feedback::Polymorphism::{Monomorphic, Uniform as AllAlike};

use super::super::prelude::*;
use super::resolve::Resolver;
use super::table::Table;
use super::{Access, Attributes, InDict, Uniform, dict_of, word_of};
use crate::handlers::Failure;

pub const STORES: Family = Family { kinds: &[OpKind::StoreAttr], observe, select };

#[inline(always)]
fn replace<const A: Mode, const B: Mode>(
    op: Committed<'_>,
    field: &Field,
    value: Input<A>,
    object: Input<B>,
) -> Next {
    let old = op.take(value).swap_into(field);
    op.step(old, object)
}

/// # Safety
/// The word and the shape are from an [`Access::Added`] for the object's shape.
#[inline(always)]
unsafe fn add<const A: Mode, const B: Mode>(
    op: Committed<'_>,
    word: u32,
    shape: Key,
    value: Input<A>,
    object: Input<B>,
) -> Next {
    // SAFETY: the new shape uses this one more word, which held nothing.
    unsafe {
        std::ptr::from_ref(word_of(&object, word))
            .cast::<Word>()
            .cast_mut()
            .write(op.take(value).into_word());
        object.word().object::<Header>().set_shape(ShapeId::from_bits(shape.0));
    }
    op.step(object, ())
}

#[handler]
fn inline<const A: Mode, const B: Mode>(
    op: Op<Keyed<u32>>,
    value: Input<A>,
    object: Input<B>,
) -> Next {
    let word = op.cache().get(&object)?;
    // SAFETY: the guard has checked the shape.
    replace(op.commit(), unsafe { word_of(&object, word) }, value, object)
}

#[handler]
fn added<const A: Mode, const B: Mode>(
    op: Op<Keyed<(u32, Key)>>,
    value: Input<A>,
    object: Input<B>,
) -> Next {
    let (word, shape) = op.cache().get(&object)?;
    // SAFETY: the guard has checked the shape.
    unsafe { add(op.commit(), word, shape, value, object) }
}

#[handler]
fn uniform<const B: Mode>(op: Op<OutOfLine<Uniform<u32>>>, value: Input, object: Input<B>) -> Next {
    let word = op.cache().get(&object)?;
    // SAFETY: the guard has checked the shape.
    replace(op.commit(), unsafe { word_of(&object, word) }, value, object)
}

#[handler(otherwise = any::<B>)]
fn polymorphic<const B: Mode>(op: Op<Table>, value: Input, object: Input<B>) -> Next {
    match *op.cache().get(Key::of_object(&object)?)? {
        // SAFETY: the access is for the object's shape.
        Access::Inline { word, .. } => {
            replace(op.commit(), unsafe { word_of(&object, word) }, value, object)
        }
        // SAFETY: as above.
        Access::Added { word, shape } => unsafe {
            add(op.commit(), word.into(), shape, value, object)
        },
        _ => op.continue_with(any::<B>),
    }
}

#[handler]
fn any<const B: Mode>(op: Op<Table>, value: Input, object: Input<B>) -> Next {
    #[inline(never)]
    fn set(dict: &Dict, name: &Value, value: Lent) -> bool {
        dict.quick_set(name, &value)
    }
    match *op.cache().get(Key::of_object(&object)?)? {
        Access::InDict { word, position, key } => {
            // SAFETY: the access is for the object's shape.
            let (dict, cell) =
                unsafe { (dict_of(&object, word), InDict { word, position, key }.cell(&object)) };
            let cell = cell.filter(|_| !dict.is_watched())?;
            replace(op.commit(), cell, value, object)
        }
        Access::Hashed(_) if B == ACCUMULATED => op.fail(Failure::Decline),
        Access::Hashed(word) => {
            // SAFETY: as above.
            require(set(unsafe { dict_of(&object, word) }, op.cx().name_as_value(), value.lend()))
                .or_decline()?;
            let op = op.commit();
            op.release(value);
            op.release(object);
            op.finalize_and_step()
        }
        Access::Property(setter) => {
            let setter = setter.value();
            let target = setter
                .downcast()
                .and_then(|setter| op.target::<false>(setter, 2).ok())
                .or_decline()?;
            let op = op.commit();
            let (result, arguments) = (op.no_result(), [op.take(object), op.take(value)]);
            op.enter(result, target, None, None, arguments).go()
        }
        _ => op.fail(Failure::Miss),
    }
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (key, access) = Resolver::new(sample, &sample.peek(1), sample.name()).store()?;
    Some(Seen::Attributes(Attributes::new(key, access, None)))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Attributes(attributes) = feedback? else { return None };
    let is_inline = |(_, access): &(Key, Access)| {
        matches!(access, Access::Inline { .. } | Access::Added { .. })
    };
    Some(match attributes.polymorphism() {
        Monomorphic(key, Access::Inline { word, .. }) => site.choose_by_modes(
            "inline",
            |[a, b, _]| variant!(inline: source(a), object(b)),
            Keyed { key, target: word.into() },
        ),
        Monomorphic(key, Access::Added { word, shape }) => site.choose_by_modes(
            "added",
            |[a, b, _]| variant!(added: source(a), object(b)),
            Keyed { key, target: (word.into(), shape) },
        ),
        AllAlike(keys, Access::Inline { word, .. }) => {
            let cache = site.out_of_line(Uniform { keys, target: word.into() });
            site.choose_by_modes("uniform", |[_, b, _]| variant!(uniform: object(b)), cache)
        }
        _ if attributes.entries().iter().any(is_inline) => site.choose_by_modes(
            "polymorphic",
            |[_, b, _]| variant!(polymorphic: object(b)),
            Table::new(site, attributes),
        ),
        _ => site.choose_by_modes(
            "table",
            |[_, b, _]| variant!(any: object(b)),
            Table::new(site, attributes),
        ),
    })
}
