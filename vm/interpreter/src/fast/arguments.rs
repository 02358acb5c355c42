//! The arguments of a call, for handlers that have a variant for each way that few can be held.

use taipan_object::Word;

use crate::frame::Fp;
use crate::op::{BORROWED, DYNAMIC, Input, Ip, Mode, OWNED};

/// The number of arguments in the high four bits, and then the modes of the first and the rest.
pub type Pattern = u8;

/// For a handler that reads both from the op.
pub const ANY: Pattern = 0xff;

/// One of those that the `arguments` axis of `variant!` lists.
pub fn pattern_of(ip: Ip) -> Pattern {
    let mode = |index: usize| ip.list().get(index).map_or(DYNAMIC, |listed| listed.mode());
    match ip.list().len() {
        count @ ..=2 => (count as u8) << 4 | mode(0) << 2 | mode(1),
        count @ ..=4 => {
            let is_uniform = (mode(0) == BORROWED || mode(0) == OWNED && count == 3)
                && (1..count).all(|index| mode(index) == mode(0));
            let common = if is_uniform { mode(0) } else { DYNAMIC };
            (count as u8) << 4 | common << 2 | common
        }
        _ => ANY,
    }
}

#[inline(always)]
pub fn count<const P: Pattern>(ip: Ip) -> usize {
    if P == ANY { ip.arg as usize } else { usize::from(P >> 4) }
}

#[inline(always)]
const fn mode(pattern: Pattern, index: usize) -> Mode {
    if index == 0 { pattern >> 2 & 3 } else { pattern & 3 }
}

#[inline(always)]
pub fn argument<const P: Pattern>(ip: Ip, fp: Fp, index: usize) -> Input {
    match mode(P, index) {
        // It is in its own position of the stack, after the receiver's.
        OWNED => ip.input_after(fp, 1, index + 1),
        mode => ip.listed_input_as(fp, index, mode),
    }
}

#[inline(always)]
pub fn leftover<const P: Pattern>(ip: Ip, fp: Fp, index: usize) -> Word {
    match mode(P, index) {
        DYNAMIC => ip.listed_leftover(fp, index),
        _ => argument::<P>(ip, fp, index).leftover(),
    }
}

/// Copies the first `count` to the slots after the receiver's, where the owned ones already are.
#[inline(always)]
pub fn line_up<const P: Pattern>(ip: Ip, fp: Fp, count: usize) -> *const Word {
    let first = fp.at(ip.operands[1]).as_ptr().wrapping_add(1);
    for index in (0..count).filter(|index| mode(P, *index) != OWNED) {
        // SAFETY: the frame has a slot for each argument.
        unsafe { first.add(index).write(argument::<P>(ip, fp, index).word) };
    }
    first
}

/// # Safety
/// The op has not taken its arguments, and is done with them.
#[inline(always)]
pub unsafe fn release<const P: Pattern>(ip: Ip, fp: Fp) {
    for index in (0..count::<P>(ip)).rev() {
        // SAFETY: the op owns what is left over.
        unsafe { leftover::<P>(ip, fp, index).release() };
    }
}

/// The receiver, or `UNBOUND`.
#[inline(always)]
pub fn receiver(ip: Ip, fp: Fp) -> Word {
    if ip.mode(1) & OWNED != 0 { fp.at(ip.operands[1]).get() } else { Word::UNBOUND }
}
