//! Reversing a text without decoding it.

use taipan_meter::ByteBuf;

use crate::Text;
use crate::scan::{Block, WIDTH};

/// How far a byte can be from another of the same code point.
const REACH: usize = 3;

/// The text with the bytes of each code point in reverse, so that reversing all the bytes then gives
/// the code points in reverse.
pub fn mirror_each(text: &Text) -> ByteBuf {
    let len = text.byte_len();
    let mut bytes = ByteBuf::for_size(len + WIDTH + 2 * REACH);
    bytes.extend_from_slice(&[0; REACH]);
    bytes.extend_from_slice(text.as_bytes());
    bytes.extend_from_slice(&[0; WIDTH + REACH]);
    // Each block moves back over the padding, and so over nothing that the next one reads.
    for start in (0..len).step_by(WIDTH) {
        let Some(window) = bytes[start..].first_chunk_mut() else { break };
        let mirrored = mirror_block(window).bytes();
        if let Some(target) = window.first_chunk_mut() {
            *target = mirrored;
        }
    }
    bytes.truncate(len);
    bytes
}

/// Works on the middle of the window.
#[inline(always)]
fn mirror_block(window: &[u8; WIDTH + 2 * REACH]) -> Block {
    let from =
        |start: usize| Block::new(window[start..].first_chunk().copied().unwrap_or_default());
    let (back3, back2, back1, here) = (from(0), from(1), from(2), from(3));
    let starts_two = |block: Block| block.within(0xc0, 0xdf);
    let starts_three = |block: Block| block.within(0xe0, 0xef);
    let starts_four = |block: Block| block.at_least(0xf0);
    let mut block = (starts_two(here) | starts_four(back1)).choose(from(4), here);
    block = (starts_two(back1) | starts_four(back2)).choose(back1, block);
    block = starts_three(here).choose(from(5), block);
    block = starts_three(back2).choose(back2, block);
    block = starts_four(here).choose(from(6), block);
    starts_four(back3).choose(back3, block)
}
