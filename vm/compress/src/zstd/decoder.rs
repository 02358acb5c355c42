//! Decompressing.

use std::ptr::NonNull;
use std::sync::Arc;

use zstd_sys as z;

use super::{
    DecoderDigest, Error, Key, Setting, WRONG_SETTING, check, input_buffer, output_buffer,
};
use crate::Totals;

/// Invariant: the context is live, and so is each dictionary that it has been given.
pub struct Decoder {
    context: NonNull<z::ZSTD_DCtx>,
    digests: Vec<Arc<DecoderDigest>>,
    contents: Vec<Arc<[u8]>>,
    pub totals: Totals,
}

// SAFETY: the context is owned, and may be used from any one thread at a time.
unsafe impl Send for Decoder {}

impl Decoder {
    /// `None` if there is no memory.
    pub fn new() -> Option<Decoder> {
        // SAFETY: it only allocates.
        let context = NonNull::new(unsafe { z::ZSTD_createDCtx() })?;
        Some(Decoder { context, digests: vec![], contents: vec![], totals: Totals::default() })
    }

    pub fn set(&mut self, setting: Setting, value: i32) -> Result<(), Error> {
        let Key::Decoder(key) = setting.key else { return Err(WRONG_SETTING) };
        // SAFETY: the context is live, and checks the value.
        check(unsafe { z::ZSTD_DCtx_setParameter(self.context.as_ptr(), key, value) }).map(drop)
    }

    pub fn use_digest(&mut self, digest: Arc<DecoderDigest>) -> Result<(), Error> {
        let pointer = digest.0.as_ptr();
        self.digests.push(digest);
        // SAFETY: the digest is kept for as long as the context.
        check(unsafe { z::ZSTD_DCtx_refDDict(self.context.as_ptr(), pointer) }).map(drop)
    }

    /// A prefix serves only the first frame.
    pub fn use_content(&mut self, content: Arc<[u8]>, is_prefix: bool) -> Result<(), Error> {
        let (start, len) = (content.as_ptr().cast(), content.len());
        self.contents.push(content);
        let load = if is_prefix {
            z::ZSTD_DCtx_refPrefix
        } else {
            z::ZSTD_DCtx_loadDictionary_byReference
        };
        // SAFETY: the content is kept for as long as the context.
        check(unsafe { load(self.context.as_ptr(), start, len) }).map(drop)
    }

    /// Gives up the frame that is under way.
    pub fn abandon_frame(&mut self) {
        let session = z::ZSTD_ResetDirective::ZSTD_reset_session_only;
        // SAFETY: the context is live.
        unsafe { z::ZSTD_DCtx_reset(self.context.as_ptr(), session) };
    }

    /// With all of the window, which is touched only as far as output has been made.
    pub fn footprint(&self) -> usize {
        // SAFETY: the context is live.
        unsafe { z::ZSTD_sizeof_DCtx(self.context.as_ptr()) }
    }

    /// Says whether a frame has ended.
    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<bool, Error> {
        let (mut input, mut output) = (input_buffer(input), output_buffer(output));
        let context = self.context.as_ptr();
        // SAFETY: the context is live, and both buffers describe slices that outlast the call. No
        // setting is offered that would make it keep them.
        let wanted = check(unsafe { z::ZSTD_decompressStream(context, &mut output, &mut input) })?;
        self.totals.add(input.pos, output.pos);
        Ok(wanted == 0)
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // SAFETY: the context is live, and is not used again.
        unsafe { z::ZSTD_freeDCtx(self.context.as_ptr()) };
    }
}
