//! Building a result from pieces of a few bytes, which are gathered on the stack first.
//!
//! A piece is written with one store of a fixed size, of which only a part is kept.

use taipan_meter::ByteBuf;

use crate::scan::{self, Block, Verdict, WIDTH};
use crate::text::encode_point;

const SIZE: usize = 256;

pub struct Stage<'a> {
    out: &'a mut ByteBuf,
    bytes: &'a mut [u8; SIZE + WIDTH],
    len: usize,
}

/// Appends to `out` all that `write` pushes.
#[inline(always)]
pub fn staged<T>(out: &mut ByteBuf, write: impl FnOnce(&mut Stage<'_>) -> T) -> T {
    let mut stage = Stage { out, bytes: &mut [0; SIZE + WIDTH], len: 0 };
    let result = write(&mut stage);
    stage.flush();
    result
}

/// Takes no `Stage`, whose length can then stay in a register.
#[inline(never)]
fn append(out: &mut ByteBuf, bytes: &[u8]) {
    out.extend_from_slice(bytes);
}

impl Stage<'_> {
    #[inline(always)]
    fn flush(&mut self) {
        append(self.out, &self.bytes[..self.len]);
        self.len = 0;
    }

    /// Pushes the first `count` of the bytes.
    #[inline(always)]
    pub fn push_some<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        const { assert!(N <= WIDTH) };
        if self.len > SIZE {
            std::hint::cold_path();
            self.flush();
        }
        if let Some(target) = self.bytes[self.len..].first_chunk_mut() {
            *target = bytes;
        }
        self.len += count;
    }

    #[inline(always)]
    pub fn push<const N: usize>(&mut self, bytes: [u8; N]) {
        self.push_some(bytes, N);
    }

    /// Pushes a code point as a text has it.
    #[inline(always)]
    pub fn push_point(&mut self, point: u32) {
        let (bytes, width) = encode_point(point);
        self.push_some(bytes, width);
    }

    /// Pushes the first `count` bytes of `source`.
    #[inline(always)]
    pub fn push_start(&mut self, source: &[u8], count: usize) {
        match source.first_chunk::<WIDTH>() {
            Some(block) if count <= WIDTH => self.push_some(*block, count),
            _ if count == 0 => {}
            _ if self.len + count <= SIZE => {
                self.bytes[self.len..][..count].copy_from_slice(&source[..count]);
                self.len += count;
            }
            _ => {
                self.flush();
                append(self.out, &source[..count]);
            }
        }
    }
}

/// Appends `source`, in which `rewrite` takes the place of each byte that passes `test`.
///
/// That is given the rest of the source. It returns how many bytes it has dealt with, of which only
/// the first may pass the test, or `None` to stop. Returns how many bytes were read.
#[inline(always)]
pub fn copy_rewriting(
    out: &mut ByteBuf,
    source: &[u8],
    test: impl Fn(Block) -> Verdict + Copy,
    mut rewrite: impl FnMut(&mut Stage<'_>, &[u8]) -> Option<usize>,
) -> usize {
    let mut copied = scan::count_before(source, test);
    out.extend_from_slice(&source[..copied]);
    if copied == source.len() {
        return copied;
    }
    let first = copied;
    staged(
        out,
        #[inline(always)]
        |stage| {
            for at in scan::positions(&source[first..], test) {
                let at = first + at;
                stage.push_start(&source[copied..], at - copied);
                let Some(width) = rewrite(stage, &source[at..]) else { return at };
                copied = at + width;
            }
            stage.push_start(&source[copied..], source.len() - copied);
            source.len()
        },
    )
}
