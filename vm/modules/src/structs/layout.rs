//! Reading a format string.

use taipan_builtins::buffer::Scalar;
use taipan_object::meter::PushMetered;

#[derive(Clone, Copy)]
pub(super) enum Content {
    Scalar(Scalar),
    /// Two floats.
    Complex(Scalar),
    /// Bytes that are padded with zeros.
    Bytes,
    /// As `Bytes`, after one that gives their number.
    CountedBytes,
}

/// Values of one type that follow each other.
pub(super) struct Run {
    pub code: u8,
    pub content: Content,
    pub offset: usize,
    /// Of one value.
    pub size: usize,
    pub count: usize,
}

#[derive(Default)]
pub(super) struct Layout {
    pub runs: Vec<Run>,
    pub size: usize,
    pub value_count: usize,
    /// Whether the byte order is not the machine's.
    pub is_swapped: bool,
}

const TOO_LONG: &str = "total struct size too long";

fn content_of(code: u8, is_native: bool) -> Option<Content> {
    Some(match code {
        b's' | b'x' => Content::Bytes,
        b'p' => Content::CountedBytes,
        b'F' | b'D' => Content::Complex(Scalar::native(code.to_ascii_lowercase())?),
        b'n' | b'N' | b'P' if !is_native => return None,
        b'l' | b'L' if !is_native => Content::Scalar(Scalar { size: 4, ..Scalar::native(code)? }),
        _ => Content::Scalar(Scalar::native(code)?),
    })
}

impl Layout {
    /// An error is the message of a `struct.error`.
    pub fn parse(mut format: &[u8]) -> Result<Layout, &'static str> {
        if format.contains(&0) {
            return Err("embedded null character");
        }
        let order = format.first().copied().filter(|order| b"@=<>!".contains(order));
        format = &format[usize::from(order.is_some())..];
        let foreign_orders: &[u8] = if cfg!(target_endian = "little") { b">!" } else { b"<" };
        let is_swapped = order.is_some_and(|order| foreign_orders.contains(&order));
        let mut layout = Layout { is_swapped, ..Layout::default() };
        while let [first, rest @ ..] = format {
            if matches!(first, 9..=13 | b' ') {
                format = rest;
                continue;
            }
            let (digits, rest) =
                format.split_at(format.iter().take_while(|it| it.is_ascii_digit()).count());
            let append = |count: usize, digit: &u8| {
                count.checked_mul(10)?.checked_add((digit - b'0').into())
            };
            let count = if digits.is_empty() {
                1
            } else {
                digits.iter().try_fold(0, append).ok_or(TOO_LONG)?
            };
            let code;
            (code, format) =
                rest.split_first().ok_or("repeat count given without format specifier")?;
            layout.add(*code, count, order.is_none_or(|order| order == b'@'))?;
        }
        Ok(layout)
    }

    fn add(&mut self, code: u8, repeat: usize, is_native: bool) -> Result<(), &'static str> {
        let content = content_of(code, is_native).ok_or("bad char in struct format")?;
        let (alignment, size, count) = match content {
            Content::Scalar(scalar) => (scalar.size(), scalar.size(), repeat),
            Content::Complex(part) => (part.size(), 2 * part.size(), repeat),
            Content::Bytes | Content::CountedBytes => (1, repeat, 1),
        };
        let offset = self.size.next_multiple_of(if is_native { alignment } else { 1 });
        let end = size.checked_mul(count).and_then(|bytes| bytes.checked_add(offset));
        self.size = end.filter(|end| isize::try_from(*end).is_ok()).ok_or(TOO_LONG)?;
        if code != b'x' {
            self.value_count += count;
            self.runs.push_metered(Run { code, content, offset, size, count });
        }
        Ok(())
    }
}
