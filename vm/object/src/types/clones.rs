//! Copying many values at once: the words in bulk, and then the counts of those that have one.

use std::mem::MaybeUninit;

use crate::{BYTES_PER_CHECK, Handle, PyResult, Value, Vm, Word};

/// From this length on, it pays to pass over immediates in groups.
pub(super) const LONG_RUN: usize = 16;

/// The items, less any long run at their end of small ints, of floats or of singletons. Those have no
/// counts to keep.
#[inline(always)]
pub(crate) fn before_last_immediates(mut items: &[Value]) -> &[Value] {
    if items.len() >= LONG_RUN {
        // A tag bit that all of them have shows that none is a pointer.
        while let Some((rest, group)) = items.split_last_chunk::<8>()
            && !Word(group.iter().fold(!0, |all, item| all & item.word().0)).is_object()
        {
            items = rest;
        }
    }
    items
}

/// `slots.write_clone_of_slice(items)`.
#[inline(always)]
pub(crate) fn write_clones(slots: &mut [MaybeUninit<Value>], items: &[Value]) {
    #[inline(never)]
    fn write_many(slots: &mut [MaybeUninit<Value>], items: &[Value]) {
        assert_eq!(slots.len(), items.len());
        // SAFETY: there is room for the copies, and each gets a reference of its own.
        unsafe {
            before_last_immediates(items).iter().for_each(|item| _ = item.word().retain());
            items.as_ptr().copy_to_nonoverlapping(slots.as_mut_ptr().cast(), items.len());
        }
    }
    if items.len() >= LONG_RUN {
        return write_many(slots, items);
    }
    assert_eq!(slots.len(), items.len());
    for (slot, item) in slots.iter_mut().zip(items) {
        slot.write(item.clone());
    }
}

/// `items.extend_from_slice(more)`.
#[inline(always)]
pub(crate) fn append_clones(items: &mut Vec<Value>, more: &[Value]) {
    items.reserve(more.len());
    write_clones(&mut items.spare_capacity_mut()[..more.len()], more);
    // SAFETY: so many have been written.
    unsafe { items.set_len(items.len() + more.len()) };
}

/// `items.to_vec()`.
#[inline(always)]
pub(crate) fn clones_of(items: &[Value]) -> Vec<Value> {
    let mut clones = Vec::with_capacity(items.len());
    append_clones(&mut clones, items);
    clones
}

/// Appends the first `unit` items so many times. The vector holds whole rounds of them already.
#[inline]
fn append_rounds(items: &mut Vec<Value>, unit: usize, rounds: usize) {
    let (mut len, total) = (items.len(), items.len() + unit * rounds);
    assert!(total <= items.capacity());
    for header in items[..unit].iter().filter_map(Value::header) {
        (0..rounds).for_each(|_| header.retain());
    }
    let words = items.as_mut_ptr().cast::<Word>();
    // SAFETY: there is room for the copies, which have just been counted.
    unsafe {
        if unit == 1 {
            let only = words.read();
            (len..total).for_each(|at| words.add(at).write(only));
            len = total;
        }
        while let count @ 1.. = len.min(total - len) {
            words.copy_to_nonoverlapping(words.add(len), count);
            len += count;
        }
        items.set_len(total);
    }
}

impl Vm {
    /// Makes `items` hold its contents `count` times.
    #[inline]
    pub fn repeat_values(&self, items: &mut Vec<Value>, count: usize) -> PyResult<()> {
        const MOST_AT_ONCE: usize = BYTES_PER_CHECK / size_of::<Value>();
        let (unit, total) = (items.len(), items.len().saturating_mul(count));
        if total <= unit {
            items.truncate(total);
            return Ok(());
        }
        self.reserve(items, total - unit)?;
        self.check_repetition(items, total)?;
        let mut rounds = count - 1;
        while total - items.len() > MOST_AT_ONCE {
            self.check_limits().inspect_err(|_| items.truncate(unit))?;
            let step = MOST_AT_ONCE.div_ceil(unit);
            append_rounds(items, unit, step);
            rounds -= step;
        }
        append_rounds(items, unit, rounds);
        Ok(())
    }
}
