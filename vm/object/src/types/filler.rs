//! Writing a string or bytes of a known size straight into its place.

use std::mem::{self, MaybeUninit};

use crate::{BYTES_PER_CHECK, PyResult, Vm};

/// Invariant: all that came before the slice has been written.
pub struct Filler<'a>(&'a mut [MaybeUninit<u8>]);

/// Copies the first `N` bytes with one load and one store.
#[inline(always)]
fn put<const N: usize>(target: &mut [MaybeUninit<u8>], bytes: &[u8]) {
    let (target, bytes) = (target[..N].as_mut_ptr(), bytes[..N].as_ptr());
    // SAFETY: both have just been cut to that length.
    unsafe { target.cast::<[u8; N]>().write(bytes.cast::<[u8; N]>().read()) };
}

/// Fills `target` with the bytes.
///
/// Large objects all start at the same offset in a page. If the target lies just a little further into
/// its page than the source, the instruction that `memcpy` uses for long copies is fifteen times slower
/// on AMD's processors. So those are copied in parts that are too short for it.
#[inline]
pub(crate) fn copy_long(target: &mut [MaybeUninit<u8>], bytes: &[u8]) {
    const PART: usize = 2048;
    #[cold]
    fn copy_in_parts(target: &mut [MaybeUninit<u8>], bytes: &[u8]) {
        for (target, part) in target.chunks_mut(PART).zip(bytes.chunks(PART)) {
            target.write_copy_of_slice(part);
        }
    }
    assert_eq!(target.len(), bytes.len());
    match target.as_ptr().addr().wrapping_sub(bytes.as_ptr().addr()) % 4096 {
        1..32 if bytes.len() > PART => copy_in_parts(target, bytes),
        _ => _ = target.write_copy_of_slice(bytes),
    }
}

/// `bytes.to_vec()`, which the limits can refuse.
#[inline]
pub fn copy_of(bytes: &[u8]) -> Vec<u8> {
    taipan_meter::assure(bytes.len());
    let mut copy = Vec::with_capacity(bytes.len());
    Filler::run(&mut copy.spare_capacity_mut()[..bytes.len()], |out| out.push(bytes));
    // SAFETY: so many have been written.
    unsafe { copy.set_len(bytes.len()) };
    copy
}

impl<'a> Filler<'a> {
    /// Panics unless `fill` writes all of the target.
    #[inline(always)]
    pub(crate) fn run(target: &mut [MaybeUninit<u8>], fill: impl FnOnce(&mut Filler<'_>)) {
        let mut filler = Filler(target);
        fill(&mut filler);
        assert!(filler.0.is_empty(), "a result is shorter than was measured");
    }

    /// The caller writes all of it.
    #[inline(always)]
    fn take(&mut self, count: usize) -> &'a mut [MaybeUninit<u8>] {
        let part;
        (part, self.0) = mem::take(&mut self.0).split_at_mut(count);
        part
    }

    /// Makes no call for a short piece.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        #[inline(always)]
        fn copy_ends<const N: usize>(target: &mut [MaybeUninit<u8>], bytes: &[u8]) {
            let last = bytes.len() - N;
            put::<N>(target, bytes);
            put::<N>(&mut target[last..], &bytes[last..]);
        }
        let target = self.take(bytes.len());
        match bytes.len() {
            33.. => copy_long(target, bytes),
            16.. => copy_ends::<16>(target, bytes),
            8.. => copy_ends::<8>(target, bytes),
            4.. => copy_ends::<4>(target, bytes),
            len @ 1.. => {
                target[len / 2].write(bytes[len / 2]);
                copy_ends::<1>(target, bytes);
            }
            0 => {}
        }
    }

    #[inline]
    pub fn push_repeated(&mut self, unit: &[u8], mut count: usize) {
        while let part @ 1.. = count.min(BYTES_PER_CHECK) {
            let before = self.0.len();
            match unit {
                [byte] => self.take(part).fill(MaybeUninit::new(*byte)),
                _ => (0..part).for_each(|_| self.push(unit)),
            }
            self.check_since(before);
            count -= part;
        }
    }

    /// As [`Filler::push`], for a result that can be much larger than its input.
    #[inline(always)]
    pub fn push_metered(&mut self, bytes: &[u8]) {
        let before = self.0.len();
        self.push(bytes);
        self.check_since(before);
    }

    /// Stops at each mebibyte if a limit has been passed, as a growing buffer does.
    #[inline(always)]
    fn check_since(&self, left_before: usize) {
        if left_before ^ self.0.len() >= BYTES_PER_CHECK {
            taipan_meter::checkpoint();
        }
    }

    /// Pushes what `convert` gives for each byte.
    #[inline(always)]
    pub fn push_mapped(&mut self, bytes: &[u8], mut convert: impl FnMut(u8) -> u8) {
        // In blocks, since a profile of short strings keeps the compiler from vectorizing a loop.
        let ((blocks, rest), (targets, last)) =
            (bytes.as_chunks::<16>(), self.take(bytes.len()).as_chunks_mut::<16>());
        for (target, block) in targets.iter_mut().zip(blocks) {
            target.write_copy_of_slice(&block.map(&mut convert));
        }
        last.iter_mut().zip(rest).for_each(|(target, byte)| _ = target.write(convert(*byte)));
    }

    /// Pushes the bytes, and lets `change` edit that copy.
    #[inline(always)]
    pub fn push_edited(&mut self, bytes: &[u8], change: impl FnOnce(&mut [u8])) {
        change(self.take(bytes.len()).write_copy_of_slice(bytes));
    }

    /// Pushes so many zeros, and lets `write` replace them.
    #[inline(always)]
    pub fn push_written(&mut self, count: usize, write: impl FnOnce(&mut [u8])) {
        let target = self.take(count);
        target.fill(MaybeUninit::new(0));
        // SAFETY: all of it has just been written.
        write(unsafe { target.assume_init_mut() });
    }

    pub fn push_reversed(&mut self, bytes: &[u8]) {
        let (start, words) = bytes.as_rchunks();
        for (target, word) in
            self.take(8 * words.len()).as_chunks_mut::<8>().0.iter_mut().zip(words.iter().rev())
        {
            put::<8>(target, &u64::from_le_bytes(*word).to_be_bytes());
        }
        start.iter().rev().for_each(|byte| self.push(&[*byte]));
    }

    /// Pushes the bytes that a span selects.
    pub fn push_span(&mut self, bytes: &[u8], span: super::Span) {
        match span.step {
            _ if span.count == 0 => {}
            -1 => self.push_reversed(&bytes[span.start as usize + 1 - span.count..][..span.count]),
            _ => {
                for (target, at) in self.take(span.count).iter_mut().zip(span.indices()) {
                    target.write(bytes[at]);
                }
            }
        }
    }
}

/// Appends to a vector that has room, with no call for a short piece. False if it has none.
#[inline(always)]
fn append_within_capacity(buffer: &mut Vec<u8>, bytes: &[u8]) -> bool {
    let Some(room) = buffer.spare_capacity_mut().get_mut(..bytes.len()) else { return false };
    Filler::run(room, |out| out.push(bytes));
    // SAFETY: so many have been written.
    unsafe { buffer.set_len(buffer.len() + bytes.len()) };
    true
}

impl Vm {
    /// `buffer.extend_from_slice(bytes)`, under the limits.
    #[inline(always)]
    pub fn append_bytes(&self, buffer: &mut Vec<u8>, bytes: &[u8]) -> PyResult<()> {
        if !append_within_capacity(buffer, bytes) {
            self.reserve(buffer, bytes.len())?;
            buffer.extend_from_slice(bytes);
        }
        Ok(())
    }

    /// A vector of the `len` bytes that `fill` pushes.
    #[inline]
    pub fn build_vec(&self, len: usize, fill: impl FnOnce(&mut Filler<'_>)) -> PyResult<Vec<u8>> {
        self.check_room_for_library(len)?;
        if len >= BYTES_PER_CHECK {
            self.burn_for_bytes(len);
        }
        let mut bytes = Vec::with_capacity(len);
        Filler::run(&mut bytes.spare_capacity_mut()[..len], fill);
        // SAFETY: so many have been written.
        unsafe { bytes.set_len(len) };
        Ok(bytes)
    }
}
