//! Characters, names, and the tokens that occur both in a DTD and in content.

/// Why there is no token.
#[derive(Clone, Copy)]
pub enum Flaw {
    /// The input ends inside the token.
    Partial,
    /// The input ends inside a character.
    PartialCharacter,
    /// The character at this offset cannot be there.
    Invalid(usize),
}

pub type Scan<T = ()> = Result<T, Flaw>;

/// Classes of ASCII bytes.
pub mod class {
    pub const VALID: u8 = 1;
    pub const SPACE: u8 = 1 << 1;
    pub const NAME_START: u8 = 1 << 2;
    /// All of a name's characters but the colon.
    pub const NAME: u8 = 1 << 3;
    /// Needs no attention in an attribute's value.
    pub const VALUE: u8 = 1 << 4;
    /// Needs no attention in text.
    pub const TEXT: u8 = 1 << 5;
    /// [`TEXT`], and the line feed.
    pub const LINES: u8 = 1 << 6;
}

static CLASSES: [u8; 256] = {
    use class::*;
    let mut classes = [0; 256];
    let mut byte = 0u8;
    while byte < 0x80 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => VALID | VALUE | TEXT | LINES | NAME | NAME_START,
            b'0'..=b'9' | b'-' | b'.' => VALID | VALUE | TEXT | LINES | NAME,
            b' ' => VALID | SPACE | VALUE | TEXT | LINES,
            b'\t' => VALID | SPACE | TEXT | LINES,
            b'\n' => VALID | SPACE | LINES,
            b'\r' => VALID | SPACE,
            b'<' | b'&' => VALID,
            b']' => VALID | VALUE,
            b'"' | b'\'' => VALID | TEXT | LINES,
            0..b' ' => 0,
            _ => VALID | VALUE | TEXT | LINES,
        };
        byte += 1;
    }
    classes
};

#[inline]
pub fn is_in(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// For characters beyond ASCII, by the fifth edition of XML 1.0.
fn starts_name(point: u32) -> bool {
    matches!(point, 0xc0..=0xd6 | 0xd8..=0xf6 | 0xf8..=0x2ff | 0x370..=0x37d | 0x37f..=0x1fff
        | 0x200c..=0x200d | 0x2070..=0x218f | 0x2c00..=0x2fef | 0x3001..=0xd7ff | 0xf900..=0xfdcf
        | 0xfdf0..=0xfffd | 0x10000..=0xeffff)
}

fn continues_name(point: u32) -> bool {
    starts_name(point) || matches!(point, 0xb7 | 0x300..=0x36f | 0x203f..=0x2040)
}

pub enum Reference<'a> {
    /// `None` for a number that is no character of XML.
    Character(Option<char>),
    Entity(&'a [u8]),
}

pub struct Scanner<'a> {
    pub text: &'a [u8],
    pub at: usize,
    /// Whether no more input follows `text`.
    pub is_final: bool,
    /// Whether a colon in a name ends its prefix.
    pub has_namespaces: bool,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    #[inline(always)]
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.at]
    }

    pub fn invalid<T>(&self) -> Scan<T> {
        Err(Flaw::Invalid(self.at))
    }

    #[inline(always)]
    pub fn peek(&self) -> Scan<u8> {
        self.text.get(self.at).copied().ok_or(Flaw::Partial)
    }

    #[inline(always)]
    pub fn accept(&mut self, wanted: u8) -> Scan<bool> {
        let is_there = self.peek()? == wanted;
        self.at += usize::from(is_there);
        Ok(is_there)
    }

    #[inline(always)]
    pub fn expect(&mut self, wanted: u8) -> Scan {
        if self.accept(wanted)? { Ok(()) } else { self.invalid() }
    }

    /// Says whether there was anything to skip.
    #[inline(always)]
    pub fn skip(&mut self, class: u8) -> bool {
        let len = self.rest().iter().take_while(|byte| is_in(**byte, class)).count();
        self.at += len;
        len > 0
    }

    /// The next character, which is not ASCII, and its length.
    #[inline]
    fn peek_wide(&self) -> Scan<(u32, usize)> {
        let (len, least) = match self.peek()? {
            0xc0..0xe0 => (2, 0x80),
            0xe0..0xf0 => (3, 0x800),
            0xf0..0xf5 => (4, 0x10000),
            _ => return self.invalid(),
        };
        let bytes = self.rest().get(..len).ok_or(Flaw::PartialCharacter)?;
        let (mut point, mut strays) = (u32::from(bytes[0]) & (0x7f >> len), 0);
        for byte in &bytes[1..] {
            point = point << 6 | u32::from(byte & 0x3f);
            strays |= byte & 0xc0 ^ 0x80;
        }
        let is_forbidden = matches!(point, 0xd800..0xe000 | 0xfffe | 0xffff | 0x110000..);
        if strays != 0 || point < least || is_forbidden { self.invalid() } else { Ok((point, len)) }
    }

    /// Passes any one character that XML allows.
    #[inline(always)]
    pub fn character(&mut self) -> Scan {
        self.at += if is_in(self.peek()?, class::VALID) { 1 } else { self.peek_wide()?.1 };
        Ok(())
    }

    /// Passes characters up to and including `end`.
    pub fn through(&mut self, end: u8) -> Scan {
        while !self.accept(end)? {
            self.character()?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn is_at_name(&self) -> Scan<bool> {
        Ok(match self.peek()? {
            b':' => !self.has_namespaces,
            byte @ 0..0x80 => is_in(byte, class::NAME_START),
            _ => starts_name(self.peek_wide()?.0),
        })
    }

    /// Passes what can continue a name. With namespaces, that stops at a colon.
    #[inline(always)]
    pub fn name_characters(&mut self) -> Scan {
        loop {
            self.skip(class::NAME);
            self.at += match self.peek()? {
                b':' if !self.has_namespaces => 1,
                0..0x80 => return Ok(()),
                _ => match self.peek_wide()? {
                    (point, len) if continues_name(point) => len,
                    _ => return Ok(()),
                },
            };
        }
    }

    /// A name with no prefix.
    #[inline(always)]
    pub fn name(&mut self) -> Scan<&'a [u8]> {
        let start = self.at;
        if !self.is_at_name()? {
            return self.invalid();
        }
        self.name_characters().map(|()| self.since(start))
    }

    #[inline(always)]
    pub fn qualified_name(&mut self) -> Scan<&'a [u8]> {
        let start = self.at;
        self.name()?;
        if self.accept(b':')? {
            self.name()?;
        }
        Ok(self.since(start))
    }

    /// What follows `&`.
    pub fn reference(&mut self) -> Scan<Reference<'a>> {
        if !self.accept(b'#')? {
            let name = self.name()?;
            self.expect(b';')?;
            return Ok(Reference::Entity(name));
        }
        let radix = if self.accept(b'x')? { 16 } else { 10 };
        let mut number = None::<u32>;
        while let Some(digit) = char::from(self.peek()?).to_digit(radix) {
            number = Some(number.unwrap_or(0).saturating_mul(radix).saturating_add(digit));
            self.at += 1;
        }
        let number = number.ok_or(Flaw::Invalid(self.at))?;
        self.expect(b';')?;
        let is_allowed = matches!(number, 0x9 | 0xa | 0xd | 0x20..0xfffe | 0x10000..);
        Ok(Reference::Character(char::from_u32(number).filter(|_| is_allowed)))
    }

    /// What follows `<!-`.
    pub fn comment(&mut self) -> Scan<&'a [u8]> {
        self.expect(b'-')?;
        let start = self.at;
        loop {
            self.through(b'-')?;
            if self.accept(b'-')? {
                self.expect(b'>')?;
                return Ok(&self.text[start..self.at - "-->".len()]);
            }
        }
    }

    /// What follows `<?`: the target and the data.
    pub fn instruction(&mut self) -> Scan<(&'a [u8], &'a [u8])> {
        let target = self.name()?;
        if target.eq_ignore_ascii_case(b"xml") && target != b"xml" {
            return self.invalid();
        }
        if !self.skip(class::SPACE) {
            self.expect(b'?')?;
            self.expect(b'>')?;
            return Ok((target, b""));
        }
        let start = self.at;
        loop {
            self.through(b'?')?;
            if self.accept(b'>')? {
                return Ok((target, &self.text[start..self.at - "?>".len()]));
            }
        }
    }

    /// What follows a carriage return.
    pub fn finish_line(&mut self) -> Scan {
        if self.is_at_end() && self.is_final { Ok(()) } else { self.accept(b'\n').map(drop) }
    }
}
