//! `for` loops and unpacking.

use taipan_object::class::Traits;
use taipan_object::prelude::*;

use super::{Context, Flow};
use crate::frame::Generator;
use crate::handlers::unwind::deliver;
use crate::observers;
use crate::stream::mode::LOCAL;
use crate::stream::{Event, Ip};

pub fn get_iterator(cx: Context<'_>, [iterable]: [Value; 1]) -> PyResult {
    if iterable.is_exactly(Builtin::Generator) { Ok(iterable) } else { cx.vm.iterate(&iterable) }
}

pub fn for_iter(cx: Context<'_>, [iterator]: [Value; 1]) -> PyResult<Flow> {
    cx.vm.check_pending()?;
    let generator = Generator::in_object(&iterator, &[Builtin::Generator]);
    if let Some(generator) = generator.filter(|generator| generator.can_resume()) {
        // SAFETY: it can resume, and the loop's slot keeps it alive.
        return unsafe { generator.enter(cx.vm, Ok(Value::NONE), false) }.map(Flow::Moved);
    }
    let item = cx.vm.relay_next(&iterator).or_else(|raised| end_loop(cx, raised).map(|()| None))?;
    Ok(item.map_or(Flow::Jump, |item| Flow::Moved(deliver(cx.vm, item, Ip::body))))
}

/// Listeners are told of the StopIteration that ends the loop.
pub fn end_loop(cx: Context<'_>, raised: Raised) -> PyResult<()> {
    let stop = cx.vm.catch_only(raised, Builtin::StopIteration)?;
    observers::report(cx.vm, cx.fp, Event::Raise, stop.as_value())
}

/// Stores items in the destinations of the op that the frame is at.
fn scatter(cx: Context<'_>, items: impl IntoIterator<Item = Value>) {
    for (destination, item) in cx.fp.ip().list().iter().zip(items) {
        // SAFETY: a local owns its old value, and a temporary holds nothing.
        unsafe {
            let old = cx.fp.at(destination.offset()).replace(item.into_word());
            if destination.mode() == LOCAL {
                old.release();
            }
        }
    }
}

/// The first items, up to `most`.
fn collect(vm: &Vm, iterable: &Value, most: usize) -> PyResult<Vec<Value>> {
    // SAFETY: copying the items runs no Python code.
    if let Some(items) = unsafe { iterable.plain_items() } {
        return Ok(items[..items.len().min(most)].to_vec());
    }
    if !vm.is_iterable(iterable) {
        return Err(
            vm.type_error(format!("cannot unpack non-iterable {} object", vm.type_name(iterable)))
        );
    }
    vm.items(iterable)?.take(most).collect()
}

/// The items of an instance of a subclass, such as a named tuple, that iterates as a tuple does.
fn inherited_items<'a>(vm: &Vm, iterable: &'a Value) -> Option<&'a [Value]> {
    let tuple = iterable.downcast::<Tuple>()?;
    vm.class_of(iterable).traits().has(Traits::NATIVE_ITER).then_some(tuple)
}

pub fn unpack(cx: Context<'_>, [iterable]: [Value; 1]) -> PyResult<()> {
    let expected = cx.arg() as usize;
    // SAFETY: storing the items runs no Python code.
    let items = unsafe { iterable.plain_items() }.or_else(|| inherited_items(cx.vm, &iterable));
    if let Some(items) = items.filter(|items| items.len() == expected) {
        scatter(cx, items.iter().cloned());
        return Ok(());
    }
    let items = collect(cx.vm, &iterable, expected + 1)?;
    if items.len() < expected {
        return Err(cx.vm.value_error(format!(
            "not enough values to unpack (expected {expected}, got {})",
            items.len()
        )));
    }
    if items.len() > expected {
        let has_length = [Builtin::List, Builtin::Tuple, Builtin::Dict]
            .iter()
            .any(|class| iterable.is_exactly(*class));
        let got = iterable
            .quick_len()
            .filter(|_| has_length)
            .map(|len| format!(", got {len}"))
            .unwrap_or_default();
        return Err(cx
            .vm
            .value_error(format!("too many values to unpack (expected {expected}{got})")));
    }
    scatter(cx, items);
    Ok(())
}

pub fn unpack_starred(cx: Context<'_>, [iterable]: [Value; 1]) -> PyResult<()> {
    let (before, after) = (cx.arg() as usize & 0xff, cx.arg() as usize >> 8);
    let collected;
    // SAFETY: storing the items runs no Python code.
    let items = match unsafe { iterable.plain_items() } {
        Some(items) => items,
        None => {
            collected = collect(cx.vm, &iterable, usize::MAX)?;
            &collected[..]
        }
    };
    if items.len() < before + after {
        let (expected, got) = (before + after, items.len());
        return Err(cx.vm.value_error(format!(
            "not enough values to unpack (expected at least {expected}, got {got})"
        )));
    }
    let (first, rest) = items.split_at(before);
    let (starred, last) = rest.split_at(rest.len() - after);
    let starred = cx.vm.new_list(starred.to_vec()).into();
    scatter(cx, first.iter().cloned().chain([starred]).chain(last.iter().cloned()));
    Ok(())
}
