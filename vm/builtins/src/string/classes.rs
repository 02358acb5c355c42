//! Classes of ASCII characters, tested a block at a time.

use taipan_text::scan::{Block, Verdict};

#[inline(always)]
pub(crate) fn digits(block: Block) -> Verdict {
    block.within(b'0', b'9')
}

#[inline(always)]
pub(crate) fn letters(block: Block) -> Verdict {
    block.within(b'a', b'z') | block.within(b'A', b'Z')
}

#[inline(always)]
pub(crate) fn letters_or_digits(block: Block) -> Verdict {
    letters(block) | digits(block)
}
