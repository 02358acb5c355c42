//! Training dictionaries, and digests: the tables that are built from one, for many streams to share.

use std::ptr::NonNull;

use zstd_sys as z;

use super::{Error, check};

/// Zero if the content has no header.
pub fn dictionary_id(content: &[u8]) -> u32 {
    // SAFETY: it reads within the slice.
    unsafe { z::ZSTD_getDictID_fromDict(content.as_ptr().cast(), content.len()) }
}

/// Invariant: the pointer is live, and has its own copy of the content.
pub struct EncoderDigest(pub(super) NonNull<z::ZSTD_CDict>);

/// Invariant: as for [`EncoderDigest`].
pub struct DecoderDigest(pub(super) NonNull<z::ZSTD_DDict>);

// SAFETY: a digest is only read once it is made.
unsafe impl Send for EncoderDigest {}
// SAFETY: as above.
unsafe impl Sync for EncoderDigest {}
// SAFETY: as above.
unsafe impl Send for DecoderDigest {}
// SAFETY: as above.
unsafe impl Sync for DecoderDigest {}

impl EncoderDigest {
    /// The memory that the digest of so many bytes will need.
    pub fn forecast(len: usize, level: i32) -> usize {
        // SAFETY: it is arithmetic.
        unsafe { z::ZSTD_estimateCDictSize(len, level) }
    }

    pub fn new(content: &[u8], level: i32) -> Option<EncoderDigest> {
        // SAFETY: it copies the slice.
        let digest = unsafe { z::ZSTD_createCDict(content.as_ptr().cast(), content.len(), level) };
        NonNull::new(digest).map(EncoderDigest)
    }

    pub fn footprint(&self) -> usize {
        // SAFETY: the pointer is live.
        unsafe { z::ZSTD_sizeof_CDict(self.0.as_ptr()) }
    }
}

impl DecoderDigest {
    pub fn new(content: &[u8]) -> Option<DecoderDigest> {
        // SAFETY: it copies the slice.
        let digest = unsafe { z::ZSTD_createDDict(content.as_ptr().cast(), content.len()) };
        NonNull::new(digest).map(DecoderDigest)
    }

    pub fn footprint(&self) -> usize {
        // SAFETY: the pointer is live.
        unsafe { z::ZSTD_sizeof_DDict(self.0.as_ptr()) }
    }
}

impl Drop for EncoderDigest {
    fn drop(&mut self) {
        // SAFETY: the pointer is live, and every context that used it has gone.
        unsafe { z::ZSTD_freeCDict(self.0.as_ptr()) };
    }
}

impl Drop for DecoderDigest {
    fn drop(&mut self) {
        // SAFETY: the pointer is live, and every context that used it has gone.
        unsafe { z::ZSTD_freeDDict(self.0.as_ptr()) };
    }
}

/// Samples, one after the other. Invariant: the sizes add up to the length, and `count` is theirs.
pub struct Samples<'a> {
    joined: &'a [u8],
    sizes: Vec<usize>,
    count: u32,
}

impl<'a> Samples<'a> {
    /// `None` if the sizes do not fit the bytes.
    pub fn new(joined: &'a [u8], sizes: Vec<usize>) -> Option<Samples<'a>> {
        let total = sizes.iter().try_fold(0usize, |total, &size| total.checked_add(size))?;
        let count = sizes.len().try_into().ok()?;
        (total == joined.len()).then_some(Samples { joined, sizes, count })
    }

    /// Fills the start of `output` with a dictionary, and gives its length.
    pub fn train(&self, output: &mut [u8]) -> Result<usize, Error> {
        let (start, room) = (output.as_mut_ptr().cast(), output.len());
        let (joined, sizes) = (self.joined.as_ptr().cast(), self.sizes.as_ptr());
        // SAFETY: the sizes describe the samples, and it writes within `output`.
        check(unsafe { z::ZDICT_trainFromBuffer(start, room, joined, sizes, self.count) })
    }

    /// As [`Samples::train`], with content that has been chosen already.
    pub fn finalize(&self, content: &[u8], level: i32, output: &mut [u8]) -> Result<usize, Error> {
        let settings =
            z::ZDICT_params_t { compressionLevel: level, notificationLevel: 0, dictID: 0 };
        // SAFETY: the sizes describe the samples, and it writes within `output`.
        check(unsafe {
            z::ZDICT_finalizeDictionary(
                output.as_mut_ptr().cast(),
                output.len(),
                content.as_ptr().cast(),
                content.len(),
                self.joined.as_ptr().cast(),
                self.sizes.as_ptr(),
                self.count,
                settings,
            )
        })
    }
}
