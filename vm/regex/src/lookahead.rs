//! Finds the bytes with which each path can start, and uses them to rule out choices.

use memchr::memmem::Finder;

use crate::byte_set::ByteSet;
use crate::class::Class;
use crate::step::{Address, Guard, Register, Start, Step};
use crate::subject::Encoding;
use crate::tree::{Anchor, ClassId};

/// The steps that are visited for one guard, which keeps the whole analysis linear.
const GUARD_BUDGET: usize = 200;

/// Fills in every guard, and gives the way to search and the guard of the whole.
pub(crate) fn add_guards(
    steps: &mut [Step],
    classes: &[Class],
    encoding: Encoding,
) -> (Start, Guard) {
    let class_bytes = classes.iter().map(|class| class.first_bytes(encoding)).collect();
    let mut analysis = Analysis { class_bytes, visited_in: vec![0; steps.len()], walk: 0 };
    for address in 0..steps.len() {
        let mut guard = |at| Guard(analysis.first_bytes(steps, at, GUARD_BUDGET).map(Box::new));
        steps[address] = match steps[address] {
            Step::Fork([(first, _), (second, _)]) => {
                Step::Fork([first, second].map(|at| (at, guard(at))))
            }
            Step::LazySpan { class, count, .. } => {
                Step::LazySpan { class, count, next: guard(address + 1) }
            }
            Step::GreedySpan { class, count, .. } => match guard(address + 1) {
                // What follows cannot start with a member, so giving one back never helps.
                Guard(Some(next)) if next.is_disjoint(analysis.class_bytes[class]) => {
                    Step::Span { class, count }
                }
                next => Step::GreedySpan { class, count, next },
            },
            _ => continue,
        };
    }
    let first = analysis.first_bytes(steps, 0, usize::MAX);
    (start(steps, first), Guard(first.map(Box::new)))
}

/// See [`Program::leading_run`](crate::step::Program::leading_run). The marks come before `last_group`.
pub(crate) fn leading_run(steps: &[Step], last_group: Register) -> Option<ClassId> {
    let opens_group = |step: &&Step| matches!(step, Step::SavePosition(mark) if *mark < last_group);
    let (Step::Span { class, count } | Step::GreedySpan { class, count, .. }) =
        steps.iter().find(|step| !opens_group(step))?
    else {
        return None;
    };
    // Only these steps can tell where the run began.
    let reads_group =
        |step: &Step| matches!(step, Step::Backreference(..) | Step::JumpUnlessGroup(..));
    (count.max == usize::MAX && !steps.iter().any(reads_group)).then_some(*class)
}

struct Analysis {
    class_bytes: Vec<ByteSet>,
    /// The last walk that reached each step.
    visited_in: Vec<usize>,
    walk: usize,
}

impl Analysis {
    /// A set such that the path from `start` fails, with no effect, unless its next byte is in it.
    fn first_bytes(&mut self, steps: &[Step], start: Address, budget: usize) -> Option<ByteSet> {
        self.walk += 1;
        let (mut bytes, mut pending) = (ByteSet::default(), vec![start]);
        for _ in 0..budget {
            let Some(address) = pending.pop() else { return Some(bytes) };
            if std::mem::replace(&mut self.visited_in[address], self.walk) == self.walk {
                continue;
            }
            let next = address + 1;
            match steps[address] {
                Step::Fail => {}
                Step::Byte(byte) => bytes.insert(byte),
                Step::Bytes(ref literal) => bytes.insert(literal[0]),
                Step::Class(class) => bytes = bytes.union(self.class_bytes[class]),
                Step::Span { class, count }
                | Step::GreedySpan { class, count, .. }
                | Step::LazySpan { class, count, .. } => {
                    bytes = bytes.union(self.class_bytes[class]);
                    pending.extend((count.min == 0).then_some(next));
                }
                Step::Jump(target) => pending.push(target),
                Step::Fork([(first, _), (second, _)]) => pending.extend([first, second]),
                Step::JumpUnlessGroup(_, target) => pending.extend([next, target]),
                Step::TestLoop { body, exit, .. } => pending.extend([body, exit]),
                Step::Anchor(_)
                | Step::SavePosition(_)
                | Step::CloseGroup(_)
                | Step::SaveChoices(_)
                | Step::StartLoop(_)
                | Step::CountRound(_) => pending.push(next),
                Step::Match
                | Step::Backreference(..)
                | Step::RestorePosition(_)
                | Step::LookBehind(_)
                | Step::Commit(_) => return None,
            }
        }
        None
    }
}

fn start(steps: &[Step], first: Option<ByteSet>) -> Start {
    let is_transparent = |step: &&Step| match step {
        Step::Anchor(anchor) => *anchor != Anchor::Start,
        _ => matches!(step, Step::SavePosition(_) | Step::CloseGroup(_)),
    };
    match steps.iter().find(|step| !is_transparent(step)) {
        Some(Step::Anchor(_)) => return Start::Beginning,
        Some(Step::Bytes(prefix)) => return Start::Prefix(Finder::new(prefix).into_owned().into()),
        _ => {}
    }
    let mut leading = steps.iter().take_while(is_transparent);
    match (first, first.map(|bytes| Vec::from_iter(bytes.iter().take(4))).as_deref()) {
        (_, Some(&[only])) => Start::OneOfThree([only; 3]),
        _ if leading.any(|step| matches!(step, Step::Anchor(Anchor::LineStart))) => Start::EachLine,
        (_, Some(&[first, second])) => Start::OneOfThree([first, second, second]),
        (_, Some(&[first, second, third])) => Start::OneOfThree([first, second, third]),
        (Some(bytes), _) => Start::OneOf(bytes),
        (None, _) => Start::Anywhere,
    }
}
