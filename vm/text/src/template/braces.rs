//! `str.format` templates. An error is the message of a `ValueError`.

use memchr::{memchr, memchr2};

use crate::{Text, unicode};

pub type Error = &'static str;

/// Literal text and the replacement field that follows it.
pub struct Piece<'a> {
    pub literal: &'a Text,
    pub field: Option<Field<'a>>,
}

pub struct Field<'a> {
    pub name: &'a Text,
    pub conversion: Option<u32>,
    pub spec: &'a Text,
    pub spec_has_fields: bool,
}

/// Reads one piece off the front of `template`.
#[inline]
pub fn next_piece<'a>(template: &mut &'a Text) -> Result<Option<Piece<'a>>, Error> {
    let (text, bytes) = (*template, template.as_bytes());
    let Some(at) = bytes.iter().position(|byte| matches!(byte, b'{' | b'}')) else {
        *template = &text[bytes.len()..];
        return Ok((!text.is_empty()).then_some(Piece { literal: text, field: None }));
    };
    match bytes[at..] {
        [brace, next, ..] if brace == next => {
            *template = &text[at + 2..];
            Ok(Some(Piece { literal: &text[..=at], field: None }))
        }
        [b'}', ..] => Err("Single '}' encountered in format string"),
        [_] => Err("Single '{' encountered in format string"),
        _ => {
            *template = &text[at + 1..];
            Ok(Some(Piece { literal: &text[..at], field: Some(field(template)?) }))
        }
    }
}

fn field<'a>(template: &mut &'a Text) -> Result<Field<'a>, Error> {
    let end = name_end(template.as_bytes())?;
    let mut field = Field {
        name: &template[..end],
        conversion: None,
        spec: Text::new(""),
        spec_has_fields: false,
    };
    let mut points = template[end..].code_points();
    let mut delimiter = points.next().and_then(char::from_u32);
    if delimiter == Some('!') {
        field.conversion =
            Some(points.next().ok_or("end of string while looking for conversion specifier")?);
        delimiter = points.next().map(|point| char::from_u32(point).unwrap_or_default());
    }
    *template = points.rest();
    match delimiter {
        Some('}') => return Ok(field),
        Some(':') | None => {}
        Some(_) => return Err("expected ':' after conversion specifier"),
    }
    let mut depth = 1usize;
    for (at, byte) in template.as_bytes().iter().enumerate() {
        depth = depth + usize::from(*byte == b'{') - usize::from(*byte == b'}');
        field.spec_has_fields |= depth > 1;
        if depth == 0 {
            (field.spec, *template) = (&template[..at], &template[at + 1..]);
            return Ok(field);
        }
    }
    Err("unmatched '{' in format spec")
}

fn name_end(bytes: &[u8]) -> Result<usize, Error> {
    const UNCLOSED: Error = "expected '}' before end of string";
    let mut at = 0;
    loop {
        match bytes.get(at).ok_or(UNCLOSED)? {
            b'{' => return Err("unexpected '{' in field name"),
            b'}' | b':' | b'!' => return Ok(at),
            b'[' => at += memchr(b']', &bytes[at..]).ok_or(UNCLOSED)?,
            _ => at += 1,
        }
    }
}

/// What selects an argument or an item.
pub enum Key<'a> {
    Number(usize),
    Name(&'a Text),
}

pub enum Accessor<'a> {
    Attribute(&'a Text),
    Item(Key<'a>),
}

fn key(text: &Text) -> Result<Key<'_>, Error> {
    let mut number = None;
    for point in text.code_points() {
        let Some(digit) = unicode::decimal_value(point) else {
            return Ok(Key::Name(text));
        };
        let grown = number
            .unwrap_or(0isize)
            .checked_mul(10)
            .and_then(|tens| tens.checked_add(digit.into()));
        number = Some(grown.ok_or("Too many decimal digits in format string")?);
    }
    Ok(number.map_or(Key::Name(text), |number| Key::Number(number.unsigned_abs())))
}

#[inline]
fn until_accessor<'a>(name: &mut &'a Text) -> &'a Text {
    let (text, end) = (*name, memchr2(b'.', b'[', name.as_bytes()).unwrap_or(name.byte_len()));
    *name = &text[end..];
    &text[..end]
}

/// Reads the argument's key off the front of a field name.
#[inline]
pub fn first_key<'a>(name: &mut &'a Text) -> Result<Key<'a>, Error> {
    key(until_accessor(name))
}

/// Reads one `.attribute` or `[item]` off the front of what is left of a field name.
pub fn next_accessor<'a>(name: &mut &'a Text) -> Result<Option<Accessor<'a>>, Error> {
    let text = *name;
    let accessor = match text.as_bytes().first() {
        None => return Ok(None),
        Some(b'.') => {
            *name = &text[1..];
            Accessor::Attribute(until_accessor(name))
        }
        Some(b'[') => {
            let end = memchr(b']', text.as_bytes()).ok_or("Missing ']' in format string")?;
            *name = &text[end + 1..];
            Accessor::Item(key(&text[1..end])?)
        }
        Some(_) => return Err("Only '.' or '[' may follow ']' in format field specifier"),
    };
    match accessor {
        Accessor::Attribute(name) | Accessor::Item(Key::Name(name)) if name.is_empty() => {
            Err("Empty attribute in format string")
        }
        _ => Ok(Some(accessor)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_escapes_and_nested_fields() {
        let mut template = Text::new("a{{b{0[:]!r:>{w}}}");
        assert_eq!(next_piece(&mut template).unwrap().unwrap().literal, "a{");
        let field = next_piece(&mut template).unwrap().unwrap().field.unwrap();
        assert_eq!([field.name, field.spec], ["0[:]", ">{w}"].map(Text::new));
        assert_eq!((field.conversion, field.spec_has_fields), (Some('r'.into()), true));
        assert_eq!(
            next_piece(&mut template).err(),
            Some("Single '}' encountered in format string")
        );
    }
}
