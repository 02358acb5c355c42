//! `for` loops and unpacking.

use taipan_object::prelude::*;

use super::{Context, Flow};
use crate::events::{self, Event};
use crate::generator::Generator;
use crate::op::{BORROWED, Ip};
use crate::unwind::deliver;

pub fn get_iterator(cx: Context<'_>, [iterable]: [Value; 1]) -> PyResult {
    if iterable.is_exactly(Builtin::Generator) { Ok(iterable) } else { cx.vm.iterate(&iterable) }
}

pub fn for_iter(cx: Context<'_>, [iterator]: [Value; 1]) -> PyResult<Flow> {
    cx.vm.check_pending()?;
    let generator = Generator::in_object(&iterator, &[Builtin::Generator]);
    if let Some(generator) = generator.filter(|generator| generator.can_resume()) {
        return Generator::enter(generator, cx.vm, Ok(Value::NONE), false).map(Flow::Moved);
    }
    let item = cx.vm.relay_next(&iterator).or_else(|raised| end_loop(cx, raised))?;
    Ok(item.map_or(Flow::Jump, |item| Flow::Moved(deliver(cx.vm, item, Ip::body))))
}

/// Listeners are told of the StopIteration that ends the loop.
fn end_loop(cx: Context<'_>, raised: Raised) -> PyResult<Option<Value>> {
    let stop = cx.vm.catch_only(raised, Builtin::StopIteration)?;
    if events::are_wanted(cx.vm) {
        events::report(cx.vm, cx.fp, Event::Raise, Some(stop.as_value()))?;
    }
    Ok(None)
}

/// Stores items in the destinations of the op that the frame is at.
fn scatter(cx: Context<'_>, items: impl IntoIterator<Item = Value>) {
    for (destination, item) in cx.fp.ip.get().list().iter().zip(items) {
        let slot = cx.fp.at(destination.offset());
        if destination.mode() == BORROWED {
            // SAFETY: a local owns its value.
            unsafe { slot.replace(item.into_word()).release() };
        } else {
            slot.set(item.into_word());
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

pub fn unpack(cx: Context<'_>, [iterable]: [Value; 1]) -> PyResult<()> {
    let expected = cx.ip.arg as usize;
    // SAFETY: storing the items runs no Python code.
    if let Some(items) = unsafe { iterable.plain_items() }.filter(|items| items.len() == expected) {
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
    let (before, after) = (cx.ip.arg as usize & 0xff, cx.ip.arg as usize >> 8);
    let mut items = collect(cx.vm, &iterable, usize::MAX)?;
    if items.len() < before + after {
        let (expected, got) = (before + after, items.len());
        return Err(cx.vm.value_error(format!(
            "not enough values to unpack (expected at least {expected}, got {got})"
        )));
    }
    let starred = cx.vm.new_list(items.drain(before..items.len() - after).collect());
    items.insert(before, starred.into());
    scatter(cx, items);
    Ok(())
}
