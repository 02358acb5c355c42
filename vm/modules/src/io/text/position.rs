//! `tell` and `seek`, whose positions must also say what state the decoder is in.

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::TextWrapper;
use super::codec::DecoderState;

/// How to get back to a place in the text. Where decoding can simply start, it equals the offset.
#[derive(Default)]
pub(super) struct Cookie {
    /// A byte offset at which the decoder held no input.
    offset: u64,
    flags: u64,
    /// How many bytes to decode from there.
    feed: u64,
    /// How many bytes of the text that they give have been read already.
    skip: u64,
    /// Whether the decoder gives that text only when told that the input has ended.
    is_final: u64,
}

impl Cookie {
    fn pack(&self) -> IBig {
        let words = [self.is_final, self.skip, self.feed, self.flags, self.offset];
        words.into_iter().fold(IBig::ZERO, |packed, word| (packed << 64) + word)
    }

    pub fn unpack(vm: &Vm, packed: &IBig) -> PyResult<Cookie> {
        if packed >> (64 * 5) != IBig::ZERO {
            return Err(vm.overflow_error("int too big to convert"));
        }
        let word = |index: usize| u64::try_from(packed >> (64 * index) & IBig::from(u64::MAX));
        let [offset, flags, feed, skip, is_final] = std::array::from_fn(|it| word(it).unwrap_or(0));
        Ok(Cookie { offset, flags, feed, skip, is_final })
    }
}

impl TextWrapper {
    /// The caller has flushed.
    pub(super) fn position(&self, vm: &Vm) -> PyResult {
        let end = self.buffer.call(vm, "tell", &[])?;
        let Some(snapshot) = self.snapshot.borrow().0.clone() else { return Ok(end) };
        let offset =
            vm.to_integer::<u64>(&end, "C long")?.saturating_sub(snapshot.input.len() as u64);
        let start = Cookie { offset, flags: snapshot.flags, ..Cookie::default() };
        if self.consumed.get() == 0 {
            return vm.value(start.pack());
        }
        let current = self.decoder.state(vm)?;
        let found = self.locate(vm, start, &snapshot.input).map_err(|raised| vm.catch(raised));
        self.decoder.restore(vm, current)?;
        vm.value(found.map_err(|failure| vm.rethrow(failure))?.pack())
    }

    fn restart_decoder(&self, vm: &Vm, cookie: &Cookie) -> PyResult<()> {
        if cookie.offset == 0 && cookie.flags == 0 && cookie.feed == 0 {
            return self.decoder.reset(vm);
        }
        self.decoder.restore(vm, DecoderState { input: Vec::new(), flags: cookie.flags })
    }

    /// Moves `cookie`, which is at the start of `input`, to the end of the text that has been read.
    fn locate(&self, vm: &Vm, mut cookie: Cookie, input: &[u8]) -> PyResult<Cookie> {
        let consumed = self.consumed.get();
        let decoded = self.decoded.get().map_or(1, |text| text.byte_len().max(1));
        let from_start = |count: usize| {
            self.decoder.restore(vm, DecoderState { input: Vec::new(), flags: cookie.flags })?;
            Ok::<_, Raised>(self.decoder.decode(vm, &input[..count], false)?.byte_len())
        };
        // Guess from the ratio of bytes to text, and back off until that is not too far.
        let (mut fed, mut retreat) = (input.len() * consumed / decoded, 1);
        let mut produced = loop {
            let produced = from_start(fed)?;
            let held = self.decoder.state(vm)?.input.len();
            if fed == 0 || produced <= consumed && held == 0 {
                break produced;
            }
            fed = fed.saturating_sub(if produced <= consumed { held } else { retreat });
            retreat *= 2;
        };
        // Then go on by single bytes, moving the cookie whenever the decoder holds none.
        let (start, mut anchor) = (cookie.offset, (0, 0));
        loop {
            let state = self.decoder.state(vm)?;
            if state.input.is_empty() && produced <= consumed && cookie.is_final == 0 {
                (anchor, cookie.flags) = ((fed, produced), state.flags);
            }
            if produced >= consumed {
                break;
            }
            if cookie.is_final != 0 {
                return Err(vm.raise(Builtin::OSError, "can't reconstruct logical file position"));
            }
            let next = input.get(fed..=fed).unwrap_or_default();
            produced += self.decoder.decode(vm, next, next.is_empty())?.byte_len();
            (fed, cookie.is_final) = (fed + next.len(), next.is_empty().into());
        }
        let (feed, skip) = ((fed - anchor.0) as u64, (consumed - anchor.1) as u64);
        Ok(Cookie { offset: start + anchor.0 as u64, feed, skip, ..cookie })
    }

    /// The caller has flushed.
    pub(super) fn move_to(&self, vm: &Vm, cookie: &Cookie) -> PyResult<()> {
        self.buffer.call(vm, "seek", &[vm.value(cookie.offset)?])?;
        self.discard_input();
        if self.decoder.exists() {
            self.restart_decoder(vm, cookie)?;
        }
        let mut input = Vec::new();
        if cookie.skip > 0 {
            let bytes = self.buffer.call(vm, "read", &[vm.value(cookie.feed)?])?;
            input = Buffer::new(vm, &bytes)?.bytes().to_vec();
            let text = self.decoder.decode(vm, &input, cookie.is_final != 0)?;
            let skipped = text.as_bytes().get(..cookie.skip as usize).and_then(Text::from_bytes);
            if skipped.is_none() {
                return Err(vm.raise(Builtin::OSError, "can't restore logical file position"));
            }
            self.set_decoded(text, cookie.skip as usize);
        }
        self.snapshot.replace(Untraced(Some(DecoderState { input, flags: cookie.flags })));
        self.restart_encoder(vm, cookie.offset == 0 && cookie.flags == 0)
    }

    /// The caller has flushed.
    pub(super) fn move_to_end(&self, vm: &Vm) -> PyResult {
        self.discard_input();
        self.decoder.reset(vm)?;
        let end = self.buffer.call(vm, "seek", &[Value::small_int(0), Value::small_int(2)])?;
        self.restart_encoder(vm, end.as_small_int() == Some(0)).map(|()| end)
    }
}
