//! Taking text through `format!` and back with its lone surrogates, which a `String` cannot hold.
//!
//! `Display` writes a surrogate as U+FFFD, followed by a private-use *tag* that says which one it
//! was. [`Text::from_formatted`] undoes that.

use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::codec::is_surrogate;
use crate::{Text, TextBuf};

const MARK: char = char::REPLACEMENT_CHARACTER;
/// What a surrogate's tag has added to it.
const TAG_OFFSET: u32 = 0x10_f000 - 0xd800;
/// The tag of a U+FFFD that stands for itself, though what follows looks like a tag.
const LITERAL: char = '\u{10f800}';

fn is_tag(point: u32) -> bool {
    (0xd800 + TAG_OFFSET..=LITERAL.into()).contains(&point)
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(plain) = self.as_str().filter(|it| it.is_ascii() || !it.contains(MARK)) {
            return out.pad(plain);
        }
        let (mut tagged, mut points) = (String::new(), self.code_points().peekable());
        while let Some(point) = points.next() {
            tagged.push(char::from_u32(point).unwrap_or(MARK));
            if is_surrogate(point) {
                tagged.extend(char::from_u32(point + TAG_OFFSET));
            } else if point == MARK.into() && points.peek().copied().is_some_and(is_tag) {
                tagged.push(LITERAL);
            }
        }
        out.pad(&tagged)
    }
}

impl Text {
    /// The text that was formatted into `formatted`.
    pub fn from_formatted(formatted: &Text) -> Cow<'_, Text> {
        // A tag starts with this byte, which is rare.
        if memchr::memchr(0xf4, formatted.as_bytes()).is_none() {
            return Cow::Borrowed(formatted);
        }
        let mut points = formatted.code_points().peekable();
        let restore = || {
            let point = points.next()?;
            let tag = points.next_if(|next| point == MARK.into() && is_tag(*next));
            Some(tag.filter(|tag| *tag != LITERAL.into()).map_or(point, |tag| tag - TAG_OFFSET))
        };
        Cow::Owned(std::iter::from_fn(restore).collect())
    }
}

impl TextBuf {
    pub fn push_formatted(&mut self, formatted: &str) {
        self.push_text(&Text::from_formatted(Text::new(formatted)));
    }
}

impl From<String> for TextBuf {
    fn from(formatted: String) -> TextBuf {
        Text::from_formatted(Text::new(&formatted)).into_owned()
    }
}

impl Write for TextBuf {
    fn write_str(&mut self, formatted: &str) -> fmt::Result {
        self.push_formatted(formatted);
        Ok(())
    }
}

impl fmt::Display for TextBuf {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, out)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string_lossy(), out)
    }
}

impl fmt::Debug for TextBuf {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_formatting() {
        let points = [0x61, 0xd800, 0xdfff, 0xfffd, 0x10_f000, 0x10_f800, 0x10_f801];
        for (first, second) in points.iter().flat_map(|it| points.map(|other| (*it, other))) {
            let text = TextBuf::from_iter([0xfffd, first, second]);
            assert_eq!(TextBuf::from(format!("{text}")), text);
        }
    }
}
