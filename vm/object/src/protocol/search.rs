//! Comparing many items at a time, as far as that runs no Python code.

use std::ops::Range;

use crate::class::ShapeId;
use crate::heap::Header;
use crate::types::{List, Str, Tuple};
use crate::{Handle, PyResult, Value, Vm};

/// So many items are compared between two checks of the limits.
const RUN: usize = 1 << 12;
/// In bytes.
const LONGEST_GLANCE: usize = 256;

/// `left is right or left == right`, if it shows at once. This calls nothing for short strings.
#[inline(always)]
pub fn glance_equal(left: &Value, right: &Value) -> Option<bool> {
    let (ours, theirs) = (left.word(), right.word());
    if ours == theirs || ours.both_ints(theirs) {
        return Some(ours == theirs);
    }
    if ours.both_floats(theirs) {
        return Some(ours.float_value() == theirs.float_value());
    }
    match (left.exact::<Str>(), right.exact::<Str>()) {
        (Some(left), Some(right)) => {
            (left.byte_len() <= LONGEST_GLANCE).then(|| left.equals(right))
        }
        _ => (left.is_none() && differs_from_none(right)
            || right.is_none() && differs_from_none(left))
        .then_some(false),
    }
}

#[inline(always)]
fn differs_from_none(value: &Value) -> bool {
    use ShapeId as S;
    value
        .header()
        .map(Header::shape)
        .is_none_or(|it| matches!(it, S::STR | S::TUPLE | S::LIST | S::DICT))
}

/// `left == right` for two short tuples, if a glance at their items settles it.
#[inline(always)]
pub(super) fn glance_at_items(left: &[Value], right: &[Value]) -> Option<bool> {
    const MOST_ITEMS: usize = 16;
    let len = Some(left.len()).filter(|len| *len == right.len() && *len <= MOST_ITEMS)?;
    for at in 0..len {
        if !glance_equal(&left[at], &right[at])? {
            return Some(false);
        }
    }
    Some(true)
}

/// As [`glance_equal`], and also for flat tuples.
#[inline(always)]
fn look_equal(left: &Value, right: &Value) -> Option<bool> {
    glance_equal(left, right)
        .or_else(|| glance_at_items(left.exact::<Tuple>()?, right.exact::<Tuple>()?))
}

/// How many items from the start are the same words, in whole groups.
#[inline(always)]
fn count_same<const GROUP: usize>(left: &[Value], right: &[Value]) -> usize {
    // SAFETY: a value is one word.
    let words = |group: &[Value; GROUP]| unsafe { &*group.as_ptr().cast::<[u64; GROUP]>() };
    let groups = left.as_chunks().0.iter().zip(right.as_chunks().0);
    GROUP * groups.take_while(|(ours, theirs)| words(ours) == words(theirs)).count()
}

/// How many pairs from the start are equal at a glance.
#[inline]
pub(super) fn count_equal(left: &[Value], right: &[Value]) -> usize {
    let (left, right) = (&left[..left.len().min(RUN)], &right[..right.len().min(RUN)]);
    let same = count_same::<64>(left, right);
    let same = same + count_same::<4>(&left[same..], &right[same..]);
    let rest = left[same..].iter().zip(&right[same..]);
    same + rest.take_while(|(ours, theirs)| look_equal(ours, theirs) == Some(true)).count()
}

/// How many items from the start differ from `wanted` at a glance.
#[inline]
fn count_different(items: &[Value], wanted: &Value) -> usize {
    let (items, word) = (&items[..items.len().min(RUN)], wanted.word());
    let is_other_int = |it: &Value| it.word().is_int() & (it.word() != word);
    let are_other_ints =
        |group: &&[Value; 4]| group.iter().fold(true, |all, it| all & is_other_int(it));
    let ints = if word.is_int() {
        4 * items.as_chunks().0.iter().take_while(are_other_ints).count()
    } else {
        0
    };
    ints + items[ints..].iter().take_while(|item| look_equal(item, wanted) == Some(false)).count()
}

/// A list or a tuple, whose items can be lent for as long as no Python code runs.
pub trait Sequence {
    /// # Safety
    /// The borrow ends before anything changes the sequence.
    unsafe fn lend(&self) -> &[Value];
}

impl Sequence for List {
    #[inline(always)]
    unsafe fn lend(&self) -> &[Value] {
        // SAFETY: by the contract.
        unsafe { self.items() }
    }
}

impl Sequence for Tuple {
    #[inline(always)]
    unsafe fn lend(&self) -> &[Value] {
        self
    }
}

impl Vm {
    /// The first position in `range` whose item equals `wanted`.
    pub fn position_in(
        &self,
        sequence: &impl Sequence,
        wanted: &Value,
        mut range: Range<usize>,
    ) -> PyResult<Option<usize>> {
        loop {
            // SAFETY: the borrow ends before the comparison, which may change the sequence.
            let items = unsafe { sequence.lend() };
            let rest = items.get(range.start..range.end.min(items.len())).unwrap_or_default();
            let skipped = count_different(rest, wanted);
            let Some(item) = rest.get(skipped).cloned() else { return Ok(None) };
            if self.same_or_equal(&item, wanted)? {
                return Ok(Some(range.start + skipped));
            }
            range.start += skipped + 1;
            self.check_limits()?;
        }
    }

    /// How many items equal `wanted`.
    pub fn count_in(&self, sequence: &impl Sequence, wanted: &Value) -> PyResult<usize> {
        let (mut count, mut start) = (0, 0);
        loop {
            // SAFETY: the borrow ends before the comparison, which may change the sequence.
            let rest = unsafe { sequence.lend() }.get(start..).unwrap_or_default();
            let verdicts = rest.iter().take(RUN).map_while(|item| look_equal(item, wanted));
            let (seen, equal) =
                verdicts.fold((0, 0), |(seen, equal), it| (seen + 1, equal + usize::from(it)));
            let Some(item) = rest.get(seen).cloned() else { return Ok(count + equal) };
            count += equal + usize::from(self.same_or_equal(&item, wanted)?);
            start += seen + 1;
            self.check_limits()?;
        }
    }
}
