//! Gives back the pages of data that is built into the executable.

use std::ffi::{c_int, c_void};
use std::ops::Range;

/// The system maps the neighbours of a page that is read, up to so many bytes.
const MAPPED_TOGETHER: usize = 64 << 10;

/// Stops counting the bytes against the process's memory, until they are next read from its file.
/// Does nothing unless they are in a read-only segment of a loaded object.
pub fn release_constant(bytes: &'static [u8]) {
    let range = bytes.as_ptr_range();
    let mut wanted = range.start.expose_provenance()..range.end.addr();
    // SAFETY: the callback takes such a range.
    unsafe { libc::dl_iterate_phdr(Some(release_within), (&raw mut wanted).cast()) };
}

/// # Safety
/// For `dl_iterate_phdr`, with a pointer to a `Range<usize>` as its argument.
unsafe extern "C" fn release_within(
    object: *mut libc::dl_phdr_info,
    _: usize,
    wanted: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes an object. Read-only pages of a file come back as they were.
    unsafe {
        let (object, wanted) = (&*object, &*wanted.cast::<Range<usize>>());
        let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let read_only =
            headers.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0);
        let mut segments = read_only.map(|it| {
            let start = object.dlpi_addr.wrapping_add(it.p_vaddr) as usize;
            start..start + it.p_filesz as usize
        });
        let Some(segment) = segments.find(|it| it.contains(&wanted.start)) else { return 0 };
        let start = (wanted.start / MAPPED_TOGETHER * MAPPED_TOGETHER)
            .max(segment.start.next_multiple_of(MAPPED_TOGETHER));
        let end = wanted
            .end
            .next_multiple_of(MAPPED_TOGETHER)
            .min(segment.end / MAPPED_TOGETHER * MAPPED_TOGETHER);
        libc::madvise(
            std::ptr::with_exposed_provenance_mut(start),
            end.saturating_sub(start),
            libc::MADV_DONTNEED,
        );
    }
    1
}

#[cfg(test)]
mod tests {
    use super::release_constant;

    #[test]
    fn bytes_stay_as_they_were() {
        static BUILT_IN: [u8; 1 << 18] = [7; _];
        for bytes in [&BUILT_IN[..], vec![7; 1 << 18].leak()] {
            release_constant(bytes);
            assert!(std::hint::black_box(bytes).iter().all(|byte| *byte == 7));
        }
    }
}
