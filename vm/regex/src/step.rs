//! The flat form that the matcher runs.

use memchr::memmem::Finder;

use crate::byte_set::ByteSet;
use crate::class::Folding;
use crate::tree::{Anchor, ClassId, Count};

/// An index into [`Program::steps`].
pub(crate) type Address = usize;

/// A word of state that backtracking restores. The marks come first, then [`Program::last_group`].
pub(crate) type Register = usize;

pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// Holds the number of the group that closed last.
    pub last_group: Register,
    pub registers: usize,
    pub start: Start,
    /// What a match starts with.
    pub first: Guard,
    /// A class of which every match starts with any number of members. If there is no match from one
    /// of a run of those, there is none from a later one.
    pub leading_run: Option<ClassId>,
    /// No match has fewer bytes.
    pub min_width: usize,
}

/// How a search finds the positions that are worth trying.
pub(crate) enum Start {
    Anywhere,
    Beginning,
    EachLine,
    Prefix(Box<Finder<'static>>),
    OneOfThree([u8; 3]),
    OneOf(ByteSet),
}

/// The bytes with which a path can go on; `None` if it may need none.
#[derive(Clone, Default)]
pub(crate) struct Guard(pub Option<Box<ByteSet>>);

impl Guard {
    #[inline(always)]
    pub fn admits(&self, subject: &[u8], position: usize) -> bool {
        self.0.as_ref().is_none_or(|set| subject.get(position).is_some_and(|&it| set.contains(it)))
    }
}

pub(crate) enum Step {
    Match,
    Fail,
    Byte(u8),
    Bytes(Box<[u8]>),
    Class(ClassId),
    Anchor(Anchor),
    Backreference(usize, Folding),
    /// Takes all the members that it can, and keeps them.
    Span {
        class: ClassId,
        count: Count,
    },
    /// Takes all the members that it can, and gives them back one by one.
    GreedySpan {
        class: ClassId,
        count: Count,
        next: Guard,
    },
    /// Takes as few members as it can, and more one by one.
    LazySpan {
        class: ClassId,
        count: Count,
        next: Guard,
    },
    Jump(Address),
    /// Tries the first path, then the second.
    Fork([(Address, Guard); 2]),
    JumpUnlessGroup(usize, Address),
    SavePosition(Register),
    CloseGroup(usize),
    RestorePosition(Register),
    LookBehind(usize),
    /// Notes how many choices are open.
    SaveChoices(Register),
    /// Forgets the choices made since the matching `SaveChoices`.
    Commit(Register),
    /// Clears a loop's count, and the register after it, which holds where its last round began.
    StartLoop(Register),
    /// Goes to `body` while rounds are owed, to `exit` when none may start, and otherwise on.
    TestLoop {
        counter: Register,
        count: Count,
        body: Address,
        exit: Address,
    },
    CountRound(Register),
}
