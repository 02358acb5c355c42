//! Turns the bytes of a file into text, as the language defines: by BOM, coding cookie or UTF-8.

use std::borrow::Cow;

use ruff_text_size::Ranged;
use taipan_bytecode::Location;

use crate::CompileError;

pub enum Decoded<'a> {
    Text(Cow<'a, str>),
    /// The cookie names a codec that the caller must look up.
    NeedsCodec(&'a str),
}

pub fn decode<'a>(bytes: &'a [u8], filename: &str) -> Result<Decoded<'a>, Box<CompileError>> {
    let after_bom = bytes.strip_prefix(b"\xef\xbb\xbf");
    let body = after_bom.unwrap_or(bytes);
    let cookie = coding_cookie(body);
    match cookie.map(canonical_name) {
        None | Some("utf-8") => {}
        Some(name) if after_bom.is_some() => {
            let message = format!("encoding problem: {name} with BOM");
            let cookie_at = memchr::memmem::find(body, b"coding").unwrap_or_default();
            let mut error = undecodable(body, cookie_at, message);
            (error.offset, error.end_offset) =
                (0, error.text.as_ref().map_or(0, |it| it.len() as i32 + 1));
            return Err(error);
        }
        Some("iso-8859-1") => {
            return Ok(Decoded::Text(body.iter().copied().map(char::from).collect()));
        }
        Some(name) => return Ok(Decoded::NeedsCodec(name)),
    }
    str::from_utf8(body).map(|text| Decoded::Text(text.into())).map_err(|fault| {
        let at = fault.valid_up_to();
        let (line, byte) = (1 + memchr::memchr_iter(b'\n', &body[..at]).count(), body[at]);
        let message = if cookie.is_some() || after_bom.is_some() {
            format!("(unicode error) 'utf-8' codec can't decode byte {byte:#04x} on line {line}")
        } else {
            format!(
                "Non-UTF-8 code starting with '\\x{byte:02x}' in file {filename} on line {line}, \
                 but no encoding declared; see https://peps.python.org/pep-0263/ for details"
            )
        };
        undecodable(body, at, message)
    })
}

/// An error at a byte, which quotes as much of its line as can be read.
fn undecodable(body: &[u8], at: usize, message: String) -> Box<CompileError> {
    let offset = String::from_utf8_lossy(&body[..at]).len();
    let text = String::from_utf8_lossy(body);
    let mut error = LineIndex::new(&text).error(offset, offset, message);
    error.text = error.text.map(|line| line.trim_end_matches(['\r', '\n']).to_owned());
    error
}

/// The encoding named in a comment on the first line, or on the second after no code.
fn coding_cookie(body: &[u8]) -> Option<&str> {
    let mut rest = body;
    for _ in 0..2 {
        let end = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        match rest[..end].trim_ascii_start() {
            [] => {}
            [b'#', comment @ ..] => {
                let mut starts = memchr::memmem::find_iter(comment, b"coding");
                if let Some(name) = starts.find_map(|at| name_after_coding(&comment[at + 6..])) {
                    return Some(name);
                }
            }
            _ => return None,
        }
        rest = rest[end..].strip_prefix(b"\r\n").or(rest.get(end + 1..))?;
    }
    None
}

fn name_after_coding(rest: &[u8]) -> Option<&str> {
    let [b':' | b'=', rest @ ..] = rest else { return None };
    let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte);
    let name = rest.trim_ascii_start().split(is_separator).next()?;
    str::from_utf8(name).ok().filter(|name| !name.is_empty())
}

/// Editors add suffixes such as `-unix` to the two common names.
fn canonical_name(name: &str) -> &str {
    let plain = name.to_ascii_lowercase().replace('_', "-") + "-";
    if plain.starts_with("utf-8-") {
        "utf-8"
    } else if ["latin-1-", "iso-8859-1-", "iso-latin-1-"].iter().any(|it| plain.starts_with(it)) {
        "iso-8859-1"
    } else {
        name
    }
}

pub fn normalize_newlines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// Converts byte offsets to lines and columns.
pub(crate) struct LineIndex<'s> {
    pub text: &'s str,
    starts: Vec<usize>,
}

impl<'s> LineIndex<'s> {
    pub fn new(text: &'s str) -> Self {
        let later = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        LineIndex { text, starts: std::iter::once(0).chain(later).collect() }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.starts[self.line_of(offset) - 1]
    }

    /// The line that holds `offset`, without its newline.
    pub fn line_at(&self, offset: usize) -> &'s str {
        self.text[self.line_start(offset)..].split('\n').next().unwrap_or_default()
    }

    pub fn locate(&self, start: usize, end: usize) -> Location {
        let line = self.line_of(start);
        let ends_here = self.starts.get(line).is_none_or(|&next| end < next);
        let end_line = if ends_here { line } else { self.line_of(end) };
        Location {
            line: line as i32,
            end_line: end_line as i32,
            column: (start - self.starts[line - 1]) as i32,
            end_column: (end - self.starts[end_line - 1]) as i32,
        }
    }

    pub fn error_at(&self, place: impl Ranged, message: impl Into<String>) -> Box<CompileError> {
        self.error(place.start().into(), place.end().into(), message)
    }

    /// An error that quotes its line, with offsets in characters.
    pub fn error(&self, start: usize, end: usize, message: impl Into<String>) -> Box<CompileError> {
        let characters = |at: usize| {
            let at = self.text.floor_char_boundary(at);
            self.text[self.line_start(at)..at].chars().count() as i32
        };
        let location = Location {
            column: characters(start),
            end_column: characters(end),
            ..self.locate(start, end)
        };
        let mut error = CompileError::at(location, message);
        error.text = Some(format!("{}\n", self.line_at(start)));
        error
    }
}
