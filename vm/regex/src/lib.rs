//! A backtracking engine for the programs that Python 3.14's `re._compiler` emits.
//!
//! A program is checked and decoded to a tree (`decode`), which is lowered once for each kind of
//! subject to flat steps (`lower`). Each choice is then given the set of bytes that can follow it
//! (`lookahead`), so that most hopeless alternatives are never tried. The steps run on explicit
//! stacks (`matcher`). All positions are byte offsets.

mod byte_set;
mod class;
mod decode;
mod lookahead;
mod lower;
mod matcher;
pub mod properties;
mod search;
mod step;
mod subject;
mod tree;

use std::cell::OnceCell;

pub use decode::InvalidProgram;
pub use matcher::{Interrupted, Scratch};
pub use search::{Mode, Query};
pub use subject::Subject;

use step::Program;
use subject::Encoding;

/// The version of the program format, which `re` checks.
pub const MAGIC: u32 = 20230612;
/// The repeat count that means "without limit".
pub const MAX_REPEAT: u32 = u32::MAX;
pub const MAX_GROUPS: u32 = i32::MAX as u32 / 2;

pub struct Regex {
    tree: tree::Tree,
    for_bytes: OnceCell<Program>,
    for_text: OnceCell<Program>,
}

impl Regex {
    /// `groups` counts the capturing groups, without the whole match.
    pub fn new(code: &[u32], groups: usize) -> Result<Regex, InvalidProgram> {
        let tree = decode::decode(code, groups)?;
        Ok(Regex { tree, for_bytes: OnceCell::new(), for_text: OnceCell::new() })
    }

    /// Whether one byte shows that no match begins at `start`. False before the first run.
    #[inline]
    pub fn rules_out(&self, subject: Subject, start: usize) -> bool {
        let program = match subject {
            Subject::Bytes(_) => self.for_bytes.get(),
            Subject::Text(_) => self.for_text.get(),
        };
        program.is_some_and(|program| !program.first.admits(subject.as_bytes(), start))
    }

    /// Tells whether there is a match, and leaves its groups in `scratch`.
    ///
    /// `poll` is called now and then with the bytes of scratch space in use, and can end the run.
    pub fn run(
        &self,
        query: Query,
        scratch: &mut Scratch,
        poll: &mut dyn FnMut(usize) -> Result<(), Interrupted>,
    ) -> Result<bool, Interrupted> {
        match query.subject {
            Subject::Bytes(_) => {
                let program =
                    self.for_bytes.get_or_init(|| lower::lower(&self.tree, Encoding::Bytes));
                search::run::<false>(program, &self.tree.classes, query, scratch, poll)
            }
            Subject::Text(_) => {
                let program =
                    self.for_text.get_or_init(|| lower::lower(&self.tree, Encoding::Utf8));
                search::run::<true>(program, &self.tree.classes, query, scratch, poll)
            }
        }
    }
}
