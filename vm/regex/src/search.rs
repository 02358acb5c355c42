//! Chooses the positions at which the matcher is tried.

use crate::class::Class;
use crate::matcher::{Interrupted, Matcher, Scratch};
use crate::step::{Program, Start};
use crate::subject::{Characters, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The first match at or after the start.
    Search,
    /// A match that begins at the start.
    Prefix,
    /// A match from the start to the end.
    Whole,
}

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub subject: Subject<'a>,
    /// The offset of a character, or of the end. Nothing matches beyond that.
    pub start: usize,
    pub mode: Mode,
    /// Refuses an empty match at `start`, so that iteration makes progress.
    pub must_advance: bool,
}

pub(crate) fn run<const UTF8: bool>(
    program: &Program,
    classes: &[Class],
    query: Query,
    scratch: &mut Scratch,
    poll: &mut dyn FnMut(usize) -> Result<(), Interrupted>,
) -> Result<bool, Interrupted> {
    let subject = Characters::<UTF8>(query.subject.as_bytes());
    let last_start = subject.0.len().checked_sub(program.min_width);
    let Some(last_start) = last_start.filter(|&last| query.start <= last) else { return Ok(false) };
    let mut matcher = Matcher::<UTF8>::new(program, classes, query, scratch, poll);
    if query.mode != Mode::Search {
        return matcher.attempt(query.start);
    }
    let mut position = query.start;
    loop {
        let rest = &subject.0[position..];
        let skipped = match &program.start {
            Start::Anywhere => Some(0),
            Start::Beginning => (position == 0).then_some(0),
            Start::EachLine if matches!(subject.0[..position], [] | [.., b'\n']) => Some(0),
            Start::EachLine => memchr::memchr(b'\n', rest).map(|at| at + 1),
            Start::Prefix(finder) => finder.find(rest),
            Start::OneOfThree([first, second, third]) => {
                memchr::memchr3(*first, *second, *third, rest)
            }
            Start::OneOf(bytes) => rest.iter().position(|&byte| bytes.contains(byte)),
        };
        let candidate = skipped.map(|skipped| position + skipped);
        let Some(candidate) = candidate.filter(|&it| it <= last_start) else { return Ok(false) };
        if matcher.attempt(candidate)? {
            return Ok(true);
        }
        let Some((_, next)) = subject.next(candidate) else { return Ok(false) };
        let skip_run = |class: usize| classes[class].skip(subject, candidate, usize::MAX).max(next);
        position = program.leading_run.map_or(next, skip_run);
    }
}
