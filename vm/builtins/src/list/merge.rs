//! A stable natural merge sort whose comparison may fail or contradict itself.
//!
//! It spends moves to save comparisons, which run Python code. Runs are merged in the order that
//! Munro and Wild's powersort gives.

use std::ops::Range;

/// Short runs are extended by insertion to between half this length and this.
const LONGEST_INSERTED: usize = 64;
/// After one run has supplied so many items in a row, a merge searches ahead in it.
const STREAK: usize = 7;

/// After an error the items are in no particular order, and some may be repeated.
pub(super) fn merge_sort<T: Copy, E>(
    items: &mut [T],
    precedes: impl FnMut(&T, &T) -> Result<bool, E>,
) -> Result<(), E> {
    let mut sorter = Sorter { precedes, spare: Vec::new() };
    let len = items.len();
    let least_run = len.div_ceil((len / LONGEST_INSERTED + 1).next_power_of_two());
    // The start of each waiting run, and the depth in the merge tree of the boundary after it.
    let mut waiting: Vec<(usize, u32)> = Vec::new();
    let mut run = 0..sorter.make_run(items, least_run)?;
    loop {
        let next = run.end..run.end + sorter.make_run(&mut items[run.end..], least_run)?;
        let depth = if next.is_empty() { 0 } else { boundary_depth(&run, &next, len) };
        while let Some((start, _)) = waiting.pop_if(|(_, deeper)| *deeper > depth) {
            sorter.merge(&mut items[start..run.end], run.start - start)?;
            run.start = start;
        }
        if next.is_empty() {
            return Ok(());
        }
        waiting.push((run.start, depth));
        run = next;
    }
}

/// How often `0..len` must be halved to part the midpoints of two runs.
fn boundary_depth(left: &Range<usize>, right: &Range<usize>, len: usize) -> u32 {
    let midpoint =
        |run: &Range<usize>| ((((run.start + run.end) as u128) << 63) / len as u128) as u64;
    (midpoint(left) ^ midpoint(right)).leading_zeros() + 1
}

/// The first position in `range` that fails `test`, given that those that pass come first.
fn bisect<E>(
    mut range: Range<usize>,
    mut test: impl FnMut(usize) -> Result<bool, E>,
) -> Result<usize, E> {
    while !range.is_empty() {
        let middle = range.start + range.len() / 2;
        match test(middle)? {
            true => range.start = middle + 1,
            false => range.end = middle,
        }
    }
    Ok(range.start)
}

/// How many leading items pass `test`, in time logarithmic in the answer.
fn gallop<T, E>(items: &[T], mut test: impl FnMut(&T) -> Result<bool, E>) -> Result<usize, E> {
    let (mut passed, mut probe) = (0, 0);
    while probe < items.len() && test(&items[probe])? {
        (passed, probe) = (probe + 1, probe * 2 + 1);
    }
    bisect(passed..probe.min(items.len()), |position| test(&items[position]))
}

struct Sorter<T, F> {
    precedes: F,
    spare: Vec<T>,
}

impl<T: Copy, E, F: FnMut(&T, &T) -> Result<bool, E>> Sorter<T, F> {
    /// Sorts a prefix of at least `least` items, if there are so many, and returns its length.
    fn make_run(&mut self, items: &mut [T], least: usize) -> Result<usize, E> {
        if items.len() < 2 {
            return Ok(items.len());
        }
        let natural = self.natural_run(items)?;
        let len = least.min(items.len()).max(natural);
        for sorted in natural..len {
            let item = items[sorted];
            let place = bisect(0..sorted, |at| Ok(!(self.precedes)(&item, &items[at])?))?;
            items.copy_within(place..sorted, place + 1);
            items[place] = item;
        }
        Ok(len)
    }

    fn ascent_end(&mut self, items: &[T], mut end: usize) -> Result<usize, E> {
        while end < items.len() && !(self.precedes)(&items[end], &items[end - 1])? {
            end += 1;
        }
        Ok(end)
    }

    /// The length of the prefix that ascends, once a descending one has been turned round.
    fn natural_run(&mut self, items: &mut [T]) -> Result<usize, E> {
        let mut end = self.ascent_end(items, 1)?;
        if end == items.len() || end > 1 && (self.precedes)(&items[0], &items[end - 1])? {
            return Ok(end);
        }
        // Each group of equal items is reversed twice, and so keeps its order.
        let mut group = 0;
        loop {
            items[group..end].reverse();
            (group, end) = (end, end + 1);
            let mut descends = false;
            while end < items.len() {
                descends = (self.precedes)(&items[end], &items[end - 1])?;
                if descends || (self.precedes)(&items[end - 1], &items[end])? {
                    break;
                }
                end += 1;
            }
            if !descends {
                break;
            }
        }
        items[group..end].reverse();
        items[..end].reverse();
        self.ascent_end(items, end)
    }

    /// Merges the sorted runs on both sides of `middle`.
    fn merge(&mut self, items: &mut [T], middle: usize) -> Result<(), E> {
        let Sorter { precedes, spare } = self;
        let mut merged = gallop(&items[..middle], |item| Ok(!precedes(&items[middle], item)?))?;
        spare.clear();
        spare.extend_from_slice(&items[merged..middle]);
        let (mut left, mut right) = (&spare[..], middle);
        let (mut left_streak, mut right_streak) = (0, 0);
        while let (Some(ours), Some(&theirs)) = (left.first(), items.get(right)) {
            if left_streak == STREAK {
                let count = gallop(left, |item| Ok(!precedes(&theirs, item)?))?;
                items[merged..merged + count].copy_from_slice(&left[..count]);
                (left, merged, left_streak) = (&left[count..], merged + count, 0);
            } else if right_streak == STREAK {
                let count = gallop(&items[right..], |item| precedes(item, ours))?;
                items.copy_within(right..right + count, merged);
                (right, merged, right_streak) = (right + count, merged + count, 0);
            } else if precedes(&theirs, ours)? {
                items[merged] = theirs;
                (right, merged) = (right + 1, merged + 1);
                (left_streak, right_streak) = (0, right_streak + 1);
            } else {
                items[merged] = *ours;
                (left, merged) = (&left[1..], merged + 1);
                (left_streak, right_streak) = (left_streak + 1, 0);
            }
        }
        items[merged..right].copy_from_slice(left);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::merge_sort;

    fn scrambled(len: usize, distinct: usize) -> Vec<(usize, usize)> {
        (0..len).map(|at| ((at * at * 7919 + at / 50) % distinct, at)).collect()
    }

    #[test]
    fn equal_items_keep_their_order() {
        for (len, distinct) in [(0, 1), (1, 1), (9, 2), (63, 5), (64, 64), (1000, 7), (5000, 4999)]
        {
            let mut descending = scrambled(len, distinct);
            descending.sort_by_key(|(key, _)| usize::MAX - key);
            for mut items in [scrambled(len, distinct), descending] {
                let mut expected = items.clone();
                expected.sort_by_key(|(key, _)| *key);
                merge_sort(&mut items, |left, right| Ok::<_, ()>(left.0 < right.0)).unwrap();
                assert_eq!(items, expected);
            }
        }
    }

    #[test]
    fn contradictions_lose_no_item() {
        let (mut items, mut calls) = (Vec::from_iter(0..3000), 0_u64);
        let contradict = |_: &i32, _: &i32| {
            calls += 1;
            Ok::<_, ()>(calls * calls % 23 < 11)
        };
        merge_sort(&mut items, contradict).unwrap();
        items.sort_unstable();
        assert_eq!(items, Vec::from_iter(0..3000));
    }
}
