//! What a specialized handler checks before it commits.

/// Why a handler leaves a run to the generic one.
#[derive(Clone, Copy)]
pub enum Failure {
    /// The operands are not those that it was chosen for, which may be a reason to choose again.
    Miss,
    /// It says nothing about the next run, as when a free list is empty.
    Decline,
    /// The op is the turn of a loop that has become hot.
    Hot,
}

/// What `?` takes in a handler.
pub trait Guard {
    type Passed;
    fn check(self) -> Result<Self::Passed, Failure>;
}

impl<T> Guard for Option<T> {
    type Passed = T;

    #[inline(always)]
    fn check(self) -> Result<T, Failure> {
        self.ok_or(Failure::Miss)
    }
}

impl<T> Guard for Result<T, Failure> {
    type Passed = T;

    #[inline(always)]
    fn check(self) -> Result<T, Failure> {
        self
    }
}

pub trait OrDecline<T> {
    fn or_decline(self) -> Result<T, Failure>;
}

impl<T> OrDecline<T> for Option<T> {
    #[inline(always)]
    fn or_decline(self) -> Result<T, Failure> {
        self.ok_or(Failure::Decline)
    }
}

#[inline(always)]
pub fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
