//! A stable natural merge sort whose comparison may fail or contradict itself.
//!
//! It spends moves to save comparisons, which run Python code. Runs are merged in the order that
//! Munro and Wild's powersort gives, and a merge gallops as Peters describes for timsort. Which pairs
//! are compared decides where a NaN ends up, so that must not change.

use std::ops::Range;

/// Short runs are extended by insertion to between half this length and this.
const LONGEST_INSERTED: usize = 64;
/// Searching ahead in a run pays if it passes over so many items.
const STREAK: usize = 7;

/// After an error the items are all there, sorted in part.
pub(super) fn merge_sort<T: Copy, E>(
    items: &mut [T],
    precedes: impl FnMut(&T, &T) -> Result<bool, E>,
) -> Result<(), E> {
    let mut sorter = Sorter { precedes, spare: Vec::new(), streak: STREAK };
    let len = items.len();
    let least_run = len.div_ceil((len / LONGEST_INSERTED + 1).next_power_of_two());
    // The start of each waiting run, and the depth in the merge tree of the boundary after it.
    let mut waiting: Vec<(usize, u32)> = Vec::new();
    let mut run = 0..sorter.make_run(items, least_run)?;
    while run.end < len {
        let next = run.end..run.end + sorter.make_run(&mut items[run.end..], least_run)?;
        let depth = boundary_depth(&run, &next, len);
        while let Some((start, _)) = waiting.pop_if(|(_, deeper)| *deeper > depth) {
            sorter.merge(&mut items[start..run.end], run.start - start)?;
            run.start = start;
        }
        waiting.push((run.start, depth));
        run = next;
    }
    // At the end, the last run but one joins the shorter of its neighbours.
    while let Some((middle, _)) = waiting.pop() {
        match waiting.last() {
            Some(&(start, _)) if middle - start < run.len() => {
                sorter.merge(&mut items[start..run.start], middle - start)?;
            }
            _ => {
                sorter.merge(&mut items[middle..], run.start - middle)?;
                run.start = middle;
            }
        }
    }
    Ok(())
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

/// How many leading items pass `test`, in time logarithmic in the distance from one end.
fn gallop<T, E>(
    items: &[T],
    from_end: bool,
    mut test: impl FnMut(&T) -> Result<bool, E>,
) -> Result<usize, E> {
    let len = items.len();
    let (mut passed, mut probe) = (0, 0);
    while probe < len && test(&items[if from_end { len - 1 - probe } else { probe }])? != from_end {
        (passed, probe) = (probe + 1, probe * 2 + 1);
    }
    let probe = probe.min(len);
    let undecided = if from_end { len - probe..len - passed } else { passed..probe };
    bisect(undecided, |position| test(&items[position]))
}

struct Sorter<T, F> {
    precedes: F,
    spare: Vec<T>,
    /// After one run has supplied so many items in a row, a merge searches ahead. It adapts.
    streak: usize,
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
        let Sorter { precedes, spare, streak } = self;
        let (left, right) = items.split_at(middle);
        // What is in place at either end stays there.
        let start = gallop(left, false, |item| Ok(!precedes(&right[0], item)?))?;
        if start == middle {
            return Ok(());
        }
        let end = middle + gallop(right, true, |item| precedes(item, &left[middle - 1]))?;
        let (items, middle) = (&mut items[start..end], middle - start);
        spare.clear();
        match items.len() - middle {
            0 => Ok(()),
            right_len if middle <= right_len => {
                spare.extend_from_slice(&items[..middle]);
                let stayed = middle..items.len();
                Merge::<T, false> { items, moved: spare, stayed }.run(precedes, streak)
            }
            _ => {
                spare.extend_from_slice(&items[middle..]);
                Merge::<T, true> { items, moved: spare, stayed: 0..middle }.run(precedes, streak)
            }
        }
    }
}

/// The shorter run has been moved out, and the gap that it left is filled from one end.
struct Merge<'a, T, const FROM_END: bool> {
    items: &'a mut [T],
    /// What is left of each run. The gap is as long as the first, and lies next to the second.
    moved: &'a [T],
    stayed: Range<usize>,
}

impl<T: Copy, const FROM_END: bool> Merge<'_, T, FROM_END> {
    fn run<E>(
        mut self,
        precedes: &mut impl FnMut(&T, &T) -> Result<bool, E>,
        streak: &mut usize,
    ) -> Result<(), E> {
        let outcome = self.interleave(precedes, streak);
        if outcome.is_ok() {
            self.take(Run::Stayed, self.stayed.len());
        }
        self.take(Run::Moved, self.moved.len());
        outcome
    }

    /// The last of the moved items is known to come after all that stayed.
    #[inline]
    fn is_done(&self) -> bool {
        self.stayed.is_empty() || self.moved.len() <= 1
    }

    #[inline(always)]
    fn rest(&self, run: Run) -> &[T] {
        if run == Run::Moved { self.moved } else { &self.items[self.stayed.clone()] }
    }

    #[inline(always)]
    fn next(&self, run: Run) -> &T {
        &self.rest(run)[if FROM_END { self.rest(run).len() - 1 } else { 0 }]
    }

    #[inline(always)]
    fn take(&mut self, run: Run, count: usize) {
        let (Range { start, end }, gap) = (self.stayed.clone(), self.moved.len());
        let target = if FROM_END { end + gap - count } else { start - gap };
        if run == Run::Moved {
            let (front, back) = self.moved.split_at(if FROM_END { gap - count } else { count });
            let taken;
            (taken, self.moved) = if FROM_END { (back, front) } else { (front, back) };
            self.items[target..target + count].copy_from_slice(taken);
        } else {
            let taken = if FROM_END { end - count..end } else { start..start + count };
            self.stayed = if FROM_END { start..taken.start } else { taken.end..end };
            self.items.copy_within(taken, target);
        }
    }

    fn interleave<E>(
        &mut self,
        precedes: &mut impl FnMut(&T, &T) -> Result<bool, E>,
        streak: &mut usize,
    ) -> Result<(), E> {
        let [left, right] =
            if FROM_END { [Run::Stayed, Run::Moved] } else { [Run::Moved, Run::Stayed] };
        self.take(Run::Stayed, 1);
        while !self.is_done() {
            let mut wins = [0; 2];
            while wins[0].max(wins[1]) < *streak {
                if precedes(self.next(right), self.next(left))? {
                    self.take(Run::Stayed, 1);
                    wins = [wins[0] + 1, 0];
                } else {
                    self.take(Run::Moved, 1);
                    wins = [0, wins[1] + 1];
                }
                if self.is_done() {
                    return Ok(());
                }
            }
            *streak += 1;
            loop {
                *streak = (*streak - 1).max(1);
                for (side, (run, other)) in [(left, right), (right, left)].into_iter().enumerate() {
                    let (rest, key) = (self.rest(run), self.next(other));
                    let before = gallop(rest, FROM_END, |item| match run == left {
                        true => Ok(!precedes(key, item)?),
                        false => precedes(item, key),
                    })?;
                    wins[side] = if FROM_END { rest.len() - before } else { before };
                    for (run, count) in [(run, wins[side]), (other, 1)] {
                        self.take(run, count);
                        if self.is_done() {
                            return Ok(());
                        }
                    }
                }
                if wins[0].max(wins[1]) < STREAK {
                    break;
                }
            }
            *streak += 1;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Run {
    Moved,
    Stayed,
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
