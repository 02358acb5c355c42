//! Compressing.

use std::ptr::NonNull;
use std::sync::Arc;

use zstd_sys as z;

use super::{
    EncoderDigest, Error, Key, Setting, UNKNOWN_SIZE, WRONG_SETTING, check, input_buffer,
    output_buffer,
};
use crate::Totals;

/// What follows the input of a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Continue = 0,
    EndBlock = 1,
    EndFrame = 2,
}

/// The most that so many bytes compress to.
pub fn compressed_bound(len: usize) -> usize {
    // SAFETY: it is arithmetic.
    unsafe { z::ZSTD_compressBound(len) }
}

/// Invariant: the context is live, and so is each dictionary that it has been given.
pub struct Encoder {
    context: NonNull<z::ZSTD_CCtx>,
    settings: Vec<(z::ZSTD_cParameter, i32)>,
    digests: Vec<Arc<EncoderDigest>>,
    contents: Vec<Arc<[u8]>>,
    pledged: Option<u64>,
    pub totals: Totals,
}

// SAFETY: the context is owned, and may be used from any one thread at a time.
unsafe impl Send for Encoder {}

impl Encoder {
    /// `None` if there is no memory.
    pub fn new() -> Option<Encoder> {
        Some(Encoder {
            // SAFETY: it only allocates.
            context: NonNull::new(unsafe { z::ZSTD_createCCtx() })?,
            settings: Vec::new(),
            digests: Vec::new(),
            contents: Vec::new(),
            pledged: None,
            totals: Totals::default(),
        })
    }

    pub fn set(&mut self, setting: Setting, value: i32) -> Result<(), Error> {
        let Key::Encoder(key) = setting.key else { return Err(WRONG_SETTING) };
        // SAFETY: the context is live, and checks the value.
        check(unsafe { z::ZSTD_CCtx_setParameter(self.context.as_ptr(), key, value) })?;
        self.settings.push((key, value));
        Ok(())
    }

    pub fn use_digest(&mut self, digest: Arc<EncoderDigest>) -> Result<(), Error> {
        let pointer = digest.0.as_ptr();
        self.digests.push(digest);
        // SAFETY: the digest is kept for as long as the context.
        check(unsafe { z::ZSTD_CCtx_refCDict(self.context.as_ptr(), pointer) }).map(drop)
    }

    /// A prefix serves only the first frame.
    pub fn use_content(&mut self, content: Arc<[u8]>, is_prefix: bool) -> Result<(), Error> {
        let (start, len) = (content.as_ptr().cast(), content.len());
        self.contents.push(content);
        let load = if is_prefix {
            z::ZSTD_CCtx_refPrefix
        } else {
            z::ZSTD_CCtx_loadDictionary_byReference
        };
        // SAFETY: the content is kept for as long as the context.
        check(unsafe { load(self.context.as_ptr(), start, len) }).map(drop)
    }

    /// Says how long the content of the next frame will be.
    pub fn pledge(&mut self, size: Option<u64>) -> Result<(), Error> {
        let number = size.unwrap_or(UNKNOWN_SIZE);
        // SAFETY: the context is live.
        check(unsafe { z::ZSTD_CCtx_setPledgedSrcSize(self.context.as_ptr(), number) })?;
        self.pledged = size;
        Ok(())
    }

    /// Gives up the frame that is under way.
    pub fn abandon_frame(&mut self) {
        let session = z::ZSTD_ResetDirective::ZSTD_reset_session_only;
        // SAFETY: the context is live.
        unsafe { z::ZSTD_CCtx_reset(self.context.as_ptr(), session) };
        self.pledged = None;
    }

    pub fn footprint(&self) -> usize {
        // SAFETY: the context is live.
        unsafe { z::ZSTD_sizeof_CCtx(self.context.as_ptr()) }
    }

    /// About how much memory the next frame will need, if it is made without worker threads.
    pub fn forecast(&self) -> usize {
        const SIZE_HINT: z::ZSTD_cParameter = z::ZSTD_cParameter::ZSTD_c_experimentalParam7;
        let contents: usize = self.contents.iter().map(|content| content.len()).sum();
        let digests: usize = self.digests.iter().map(|digest| digest.footprint()).sum();
        let size = self.pledged.map(|size| size.saturating_add(1 + (contents + digests) as u64));
        let hint = size.and_then(|size| Some((SIZE_HINT, i32::try_from(size).ok()?)));
        // SAFETY: the parameters are live from their making to their freeing, and check each value.
        let estimate = unsafe {
            let Some(parameters) = NonNull::new(z::ZSTD_createCCtxParams()) else {
                return usize::MAX;
            };
            let parameters = parameters.as_ptr();
            for &(key, value) in self.settings.iter().chain(&hint) {
                z::ZSTD_CCtxParams_setParameter(parameters, key, value);
            }
            let estimate = z::ZSTD_estimateCStreamSize_usingCCtxParams(parameters);
            z::ZSTD_freeCCtxParams(parameters);
            estimate
        };
        // A dictionary's tables are built once, and may be copied for each frame.
        estimate.saturating_mul(1 + self.contents.len()).saturating_add(digests)
    }

    /// Says whether all that the mode asks for has come out.
    pub fn step(&mut self, input: &[u8], output: &mut [u8], mode: Mode) -> Result<bool, Error> {
        self.run(input, &mut output_buffer(output), mode)
    }

    /// As [`Encoder::step`], into the spare capacity of `output`.
    pub fn append(
        &mut self,
        input: &[u8],
        output: &mut Vec<u8>,
        mode: Mode,
    ) -> Result<bool, Error> {
        let mut buffer = output_buffer(output.spare_capacity_mut());
        let is_done = self.run(input, &mut buffer, mode)?;
        // SAFETY: so many bytes of the spare capacity have been written.
        unsafe { output.set_len(output.len() + buffer.pos) };
        Ok(is_done)
    }

    fn run(
        &mut self,
        input: &[u8],
        output: &mut z::ZSTD_outBuffer,
        mode: Mode,
    ) -> Result<bool, Error> {
        let directive = match mode {
            Mode::Continue => z::ZSTD_EndDirective::ZSTD_e_continue,
            Mode::EndBlock => z::ZSTD_EndDirective::ZSTD_e_flush,
            Mode::EndFrame => z::ZSTD_EndDirective::ZSTD_e_end,
        };
        let (context, mut input) = (self.context.as_ptr(), input_buffer(input));
        // SAFETY: the context is live, and both buffers describe slices that outlast the call. No
        // setting is offered that would make it keep them.
        let held =
            check(unsafe { z::ZSTD_compressStream2(context, output, &mut input, directive) })?;
        self.totals.add(input.pos, output.pos);
        let is_done = held == 0 && input.pos == input.size;
        if is_done && mode == Mode::EndFrame {
            self.pledged = None;
        }
        Ok(is_done)
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // SAFETY: the context is live, and its workers have ended before the dictionaries go.
        unsafe { z::ZSTD_freeCCtx(self.context.as_ptr()) };
    }
}
