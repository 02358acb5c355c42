//! The string being searched, and stepping through it by characters.

use taipan_text::Text;

/// The string up to where the search must end. What precedes the start is seen by look-behind.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// One character to a byte. This is also the fast way to search ASCII text.
    Bytes(&'a [u8]),
    Text(&'a Text),
}

impl<'a> Subject<'a> {
    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        match self {
            Subject::Bytes(bytes) => bytes,
            Subject::Text(text) => text.as_bytes(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Bytes,
    Utf8,
}

/// A subject whose encoding is known at compile time.
#[derive(Clone, Copy)]
pub(crate) struct Characters<'a, const UTF8: bool>(pub &'a [u8]);

impl<const UTF8: bool> Characters<'_, UTF8> {
    /// The character at `position`, and the position after it.
    #[inline(always)]
    pub fn next(self, position: usize) -> Option<(u32, usize)> {
        let byte = *self.0.get(position)?;
        if !UTF8 || byte.is_ascii() {
            return Some((byte.into(), position + 1));
        }
        let point = Text::from_trusted_bytes(&self.0[position..]).code_points().next()?;
        Some((point, position + byte.leading_ones() as usize))
    }

    /// The position of the character before `position`.
    #[inline(always)]
    pub fn back(self, position: usize) -> Option<usize> {
        if UTF8 {
            self.0[..position].iter().rposition(|&byte| byte & 0xc0 != 0x80)
        } else {
            position.checked_sub(1)
        }
    }

    pub fn back_by(self, position: usize, count: usize) -> Option<usize> {
        if UTF8 {
            (0..count).try_fold(position, |position, _| self.back(position))
        } else {
            position.checked_sub(count)
        }
    }

    /// Whether `is_word` holds on exactly one side of `position`.
    #[inline]
    pub fn is_boundary(self, position: usize, is_word: impl Fn(u32) -> bool) -> bool {
        let word_at = |position| self.next(position).is_some_and(|(point, _)| is_word(point));
        self.back(position).is_some_and(word_at) != word_at(position)
    }
}
