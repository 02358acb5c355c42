//! Runs steps at one position, with backtracking.
//!
//! Open choices are on one stack. Each write to a register is logged on another, and a choice
//! records the log's length, so that going back to it restores every register.

use std::ops::Range;

use crate::class::{Class, Folding};
use crate::properties;
use crate::search::{Mode, Query};
use crate::step::{Address, Program, Register, Step};
use crate::subject::Characters;
use crate::tree::Anchor;

/// The poll callback ended the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

const UNSET: usize = usize::MAX;

/// The steps and scanned bytes between polls.
const POLL_INTERVAL: usize = 1 << 16;

/// Working space, which holds the groups after a match. Reuse saves allocation.
#[derive(Default)]
pub struct Scratch {
    registers: Vec<usize>,
    last_group: Register,
    choices: Vec<Choice>,
    log: Vec<(Register, usize)>,
    /// Kept between runs, so that many short ones are also polled.
    work_since_poll: usize,
}

impl Scratch {
    /// The bytes that a group matched. Group 0 is the whole match.
    #[inline]
    pub fn group(&self, group: usize) -> Option<Range<usize>> {
        let (start, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        (start <= end && end != UNSET).then_some(start..end)
    }

    /// The group that closed last.
    pub fn last_group(&self) -> Option<usize> {
        Some(self.registers[self.last_group]).filter(|&group| group != UNSET)
    }

    #[inline(always)]
    fn set(&mut self, register: Register, value: usize) {
        self.log.push((register, std::mem::replace(&mut self.registers[register], value)));
    }

    #[inline(always)]
    fn undo_to(&mut self, length: usize) {
        while self.log.len() > length
            && let Some((register, value)) = self.log.pop()
        {
            self.registers[register] = value;
        }
    }

    #[inline(always)]
    fn offer(&mut self, address: Address, position: usize, retry: Retry) {
        self.choices.push(Choice { address, position, log_length: self.log.len(), retry });
    }

    fn size(&self) -> usize {
        size_of_val(&self.choices[..]) + size_of_val(&self.log[..])
    }
}

struct Choice {
    address: Address,
    position: usize,
    log_length: usize,
    retry: Retry,
}

#[derive(Clone, Copy)]
enum Retry {
    /// Go on from the address.
    Resume,
    /// The greedy span at the address gives back members, but none before `floor`.
    Shrink { floor: usize },
    /// The lazy span at the address takes more members, up to `allowance`.
    Grow { allowance: usize },
}

pub(crate) struct Matcher<'a, const UTF8: bool> {
    steps: &'a [Step],
    classes: &'a [Class],
    subject: Characters<'a, UTF8>,
    /// A match ends at this position or later.
    earliest_end: usize,
    scratch: &'a mut Scratch,
    poll: &'a mut dyn FnMut(usize) -> Result<(), Interrupted>,
}

impl<'a, const UTF8: bool> Matcher<'a, UTF8> {
    #[inline]
    pub fn new(
        program: &'a Program,
        classes: &'a [Class],
        query: Query<'a>,
        scratch: &'a mut Scratch,
        poll: &'a mut dyn FnMut(usize) -> Result<(), Interrupted>,
    ) -> Self {
        scratch.registers.clear();
        scratch.registers.resize(program.registers, UNSET);
        scratch.last_group = program.last_group;
        scratch.choices.clear();
        scratch.log.clear();
        let subject = Characters(query.subject.as_bytes());
        let required_end = if query.mode == Mode::Whole { subject.0.len() } else { 0 };
        let earliest_end = required_end.max(query.start + usize::from(query.must_advance));
        Matcher { steps: &program.steps, classes, subject, earliest_end, scratch, poll }
    }

    /// Tries for a match that begins at `start`. A failure leaves every register unset.
    pub fn attempt(&mut self, start: usize) -> Result<bool, Interrupted> {
        let mut state = (0, start);
        loop {
            if let Some(end) = self.advance(state)? {
                self.scratch.registers[..2].copy_from_slice(&[start, end]);
                return Ok(true);
            }
            let Some(resumed) = self.backtrack() else { return Ok(false) };
            state = resumed;
        }
    }

    #[inline(always)]
    fn charge(&mut self, work: usize) -> Result<(), Interrupted> {
        self.scratch.work_since_poll += work;
        if self.scratch.work_since_poll >= POLL_INTERVAL {
            self.scratch.work_since_poll = 0;
            (self.poll)(self.scratch.size())?;
        }
        Ok(())
    }

    /// Follows one path until it fails, or to the end of a match.
    #[inline(always)]
    fn advance(
        &mut self,
        (mut address, mut position): (Address, usize),
    ) -> Result<Option<usize>, Interrupted> {
        let (steps, classes, subject) = (self.steps, self.classes, self.subject);
        macro_rules! or_fail {
            ($option:expr) => {
                match $option {
                    Some(value) => value,
                    None => return Ok(None),
                }
            };
        }
        self.charge(1)?;
        loop {
            let current = address;
            address += 1;
            match steps[current] {
                Step::Match => return Ok((position >= self.earliest_end).then_some(position)),
                Step::Fail => return Ok(None),
                Step::Byte(byte) => {
                    or_fail!(subject.0.get(position).filter(|&&found| found == byte));
                    position += 1;
                }
                Step::Bytes(ref literal) => {
                    let found = or_fail!(subject.0[position..].get(..literal.len()));
                    // Most literals are short and differ early, where a call to `memcmp` loses.
                    or_fail!(
                        found.iter().zip(literal).all(|(left, right)| left == right).then_some(())
                    );
                    position += literal.len();
                }
                Step::Class(class) => position = or_fail!(classes[class].accept(subject, position)),
                Step::Anchor(anchor) => or_fail!(self.is_at(anchor, position).then_some(())),
                Step::Backreference(group, folding) => {
                    let group = or_fail!(self.scratch.group(group));
                    self.charge(group.len())?;
                    position = or_fail!(self.accept_again(group, folding, position));
                }
                Step::Span { class, count } | Step::GreedySpan { class, count, .. } => {
                    let floor =
                        or_fail!(classes[class].accept_exactly(subject, position, count.min));
                    let end = classes[class].skip(subject, floor, count.max - count.min);
                    self.charge(end - position)?;
                    position = end;
                    if end > floor && matches!(steps[current], Step::GreedySpan { .. }) {
                        self.scratch.offer(current, end, Retry::Shrink { floor });
                    }
                }
                Step::LazySpan { class, count, .. } => {
                    position =
                        or_fail!(classes[class].accept_exactly(subject, position, count.min));
                    self.scratch.offer(
                        current,
                        position,
                        Retry::Grow { allowance: count.max - count.min },
                    );
                }
                Step::Jump(target) => address = target,
                Step::Fork([(first, ref first_guard), (second, ref second_guard)]) => {
                    self.charge(1)?;
                    let second_can_match = second_guard.admits(subject.0, position);
                    address = if first_guard.admits(subject.0, position) {
                        if second_can_match {
                            self.scratch.offer(second, position, Retry::Resume);
                        }
                        first
                    } else {
                        or_fail!(second_can_match.then_some(second))
                    };
                }
                Step::JumpUnlessGroup(group, target) => {
                    if self.scratch.group(group).is_none() {
                        address = target;
                    }
                }
                Step::SavePosition(register) => self.scratch.set(register, position),
                Step::CloseGroup(group) => {
                    self.scratch.set(2 * group + 1, position);
                    self.scratch.set(self.scratch.last_group, group);
                }
                Step::RestorePosition(register) => position = self.scratch.registers[register],
                Step::LookBehind(count) => position = or_fail!(subject.back_by(position, count)),
                Step::SaveChoices(register) => {
                    self.scratch.set(register, self.scratch.choices.len())
                }
                Step::Commit(register) => {
                    self.scratch.choices.truncate(self.scratch.registers[register])
                }
                Step::StartLoop(counter) => {
                    self.scratch.set(counter, 0);
                    self.scratch.set(counter + 1, UNSET);
                }
                Step::TestLoop { counter, count, body, exit } => {
                    self.charge(1)?;
                    let rounds = self.scratch.registers[counter];
                    let made_no_progress = self.scratch.registers[counter + 1] == position;
                    if rounds < count.min {
                        address = body;
                    } else if rounds == count.max || made_no_progress {
                        address = exit;
                    }
                }
                Step::CountRound(counter) => {
                    self.scratch.set(counter, self.scratch.registers[counter] + 1)
                }
            }
        }
    }

    /// Goes back to the latest choice that has something left to try.
    #[inline(always)]
    fn backtrack(&mut self) -> Option<(Address, usize)> {
        while let Some(Choice { address, position, log_length, retry }) = self.scratch.choices.pop()
        {
            self.scratch.undo_to(log_length);
            let retried = match retry {
                Retry::Resume => return Some((address, position)),
                Retry::Shrink { floor } => self.shrink(address, position, floor),
                Retry::Grow { allowance } => self.grow(address, position, allowance),
            };
            if let Some(position) = retried {
                return Some((address + 1, position));
            }
        }
        self.scratch.undo_to(0);
        None
    }

    #[inline]
    fn shrink(&mut self, span: Address, mut position: usize, floor: usize) -> Option<usize> {
        let Step::GreedySpan { next, .. } = &self.steps[span] else { return None };
        while position > floor {
            position = self.subject.back(position)?;
            if next.admits(self.subject.0, position) {
                self.scratch.offer(span, position, Retry::Shrink { floor });
                return Some(position);
            }
        }
        None
    }

    #[inline]
    fn grow(&mut self, span: Address, mut position: usize, allowance: usize) -> Option<usize> {
        let Step::LazySpan { class, next, .. } = &self.steps[span] else { return None };
        for allowance in (0..allowance).rev() {
            self.scratch.work_since_poll += 1;
            position = self.classes[*class].accept(self.subject, position)?;
            if next.admits(self.subject.0, position) {
                self.scratch.offer(span, position, Retry::Grow { allowance });
                return Some(position);
            }
        }
        None
    }

    #[inline]
    fn is_at(&self, anchor: Anchor, position: usize) -> bool {
        let (before, after) = self.subject.0.split_at(position);
        match anchor {
            Anchor::Start => before.is_empty(),
            Anchor::LineStart => matches!(before, [] | [.., b'\n']),
            Anchor::End => after.is_empty(),
            Anchor::EndOrFinalNewline => matches!(after, [] | [b'\n']),
            Anchor::LineEnd => matches!(after, [] | [b'\n', ..]),
            Anchor::AsciiBoundary(wanted) => {
                self.subject.is_boundary(position, properties::is_ascii_word) == wanted
            }
            Anchor::UnicodeBoundary(wanted) => {
                self.subject.is_boundary(position, properties::is_word) == wanted
            }
        }
    }

    /// The position after another copy of the text in `group`.
    fn accept_again(
        &self,
        mut group: Range<usize>,
        folding: Folding,
        mut position: usize,
    ) -> Option<usize> {
        while !group.is_empty() {
            let (wanted, found);
            (wanted, group.start) = self.subject.next(group.start)?;
            (found, position) = self.subject.next(position)?;
            if folding.apply(wanted) != folding.apply(found) {
                return None;
            }
        }
        Some(position)
    }
}
