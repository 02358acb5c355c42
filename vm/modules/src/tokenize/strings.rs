//! String literals, and the text of f-strings and t-strings.

use taipan_object::prelude::*;

use super::lexemes::kind;
use super::scanner::{Place, Scanner};

/// An f-string or t-string that has begun.
pub struct Template {
    /// The type of its first token.
    kind: i32,
    is_raw: bool,
    quote: &'static [u8],
    start: Place,
    /// For each open replacement field, the number of open brackets with its own.
    pub fields: Vec<usize>,
    pub is_in_text: bool,
}

/// Text that has been passed over, and the lines that it lies on.
struct Passage {
    text: TextBuf,
    start: Place,
    lines: Ref<Str>,
}

/// How many bytes come before the closing quote.
fn body_len(rest: &[u8], quote: &[u8]) -> usize {
    let mut at = 0;
    while let Some(skipped) = rest.get(at..).and_then(|it| memchr::memchr2(b'\\', quote[0], it)) {
        at += skipped;
        if rest[at..].starts_with(quote) {
            return at;
        }
        at += if rest[at] == b'\\' { 2 } else { 1 };
    }
    rest.len()
}

/// How many bytes come before the closing quote, a brace, or the escape of a character's name.
fn text_len(rest: &[u8], quote: &[u8], is_raw: bool) -> usize {
    let mut at = 0;
    loop {
        at += match &rest[at..] {
            [b'\\', b'N', b'{', ..] if !is_raw => return at,
            [b'\\'] | [b'\\', b'{' | b'}', ..] => 1,
            [b'\\', ..] => 2,
            [] | [b'{' | b'}', ..] => return at,
            more if more.starts_with(quote) => return at,
            _ => 1,
        };
    }
}

impl Scanner<'_> {
    /// Passes over `skipped` bytes and then all that `measure` allows, which may take several lines.
    fn pass(
        &mut self,
        mut skipped: usize,
        (quote, opened_at): (&[u8], Place),
        measure: impl Fn(&[u8]) -> usize,
    ) -> PyResult<Passage> {
        let (start, mut text, mut earlier) = (self.ahead(0), TextBuf::new(), TextBuf::new());
        loop {
            let len = skipped + measure(&self.rest()[skipped..]);
            text.push_text(Text::from_trusted_bytes(&self.rest()[..len]));
            self.state.offset += len;
            if !self.rest().is_empty() {
                break;
            }
            earlier.push_text(&self.line);
            let is_continued = |ending: &[u8]| self.line.as_bytes().ends_with(ending);
            let can_go_on = quote.len() == 3 || is_continued(b"\\\n") || is_continued(b"\\\r\n");
            let row = self.state.row;
            if !can_go_on || !self.read_line()? {
                let noun = if quote.len() == 3 { "triple-quoted string" } else { "string" };
                let message = format!("unterminated {noun} literal (detected at line {row})");
                return Err(self.error_at(Builtin::SyntaxError, &message, opened_at));
            }
            skipped = 0;
        }
        if earlier.is_empty() {
            return Ok(Passage { text, start, lines: self.line.clone() });
        }
        earlier.push_text(&self.line);
        Ok(Passage { text, start, lines: self.vm.try_new_str(&earlier)? })
    }

    /// Makes a token of the passage and the next `len` bytes.
    fn finish_passage(&mut self, kind: i32, mut passage: Passage, len: usize) -> PyResult<()> {
        passage.text.push_text(Text::from_trusted_bytes(&self.rest()[..len]));
        self.emit(kind, passage.text, [passage.start, self.ahead(len)], &passage.lines)?;
        self.state.offset += len;
        Ok(())
    }

    /// A quote comes after so many letters.
    pub fn string(&mut self, prefix_len: usize) -> PyResult<()> {
        let (prefix, quoted) = self.rest().split_at(prefix_len);
        let quotes: [&[u8]; _] = [b"\"\"\"", b"'''", b"\""];
        let quote = quotes.into_iter().find(|it| quoted.starts_with(it)).unwrap_or(b"'");
        let has = |letter: u8| prefix.iter().any(|it| it.eq_ignore_ascii_case(&letter));
        let (start, opening_len) = (self.ahead(0), prefix_len + quote.len());
        if !has(b'f') && !has(b't') {
            let passage = self.pass(opening_len, (quote, start), |rest| body_len(rest, quote))?;
            return self.finish_passage(kind::STRING, passage, quote.len());
        }
        let kind = if has(b't') { kind::T_STRING_START } else { kind::F_STRING_START };
        let template = Template {
            kind,
            is_raw: has(b'r'),
            quote,
            start,
            fields: Vec::new(),
            is_in_text: true,
        };
        self.state.templates.push(template);
        self.take(kind, opening_len)
    }

    /// The text of the innermost template, up to and with what ends that.
    pub fn template_text(&mut self) -> PyResult<()> {
        let Some(template) = self.state.templates.last() else { return Ok(()) };
        let Template { kind, is_raw, quote, start, .. } = *template;
        let is_in_field = !template.fields.is_empty();
        let passage = self.pass(0, (quote, start), |rest| text_len(rest, quote, is_raw))?;
        let next = self.rest()[0];
        // An escape of a brace or of a name ends the token, as it does in CPython.
        if let ([b'{', b'{', ..] | [b'}', b'}', ..], false) = (self.rest(), is_in_field) {
            return self.finish_passage(kind + 1, passage, 1).map(|()| self.state.offset += 1);
        }
        if next == b'\\' {
            let len = memchr::memchr(b'}', self.rest()).map_or("\\N{".len(), |brace| brace + 1);
            return self.finish_passage(kind + 1, passage, len);
        }
        if !passage.text.is_empty() || is_in_field && next == b'}' {
            self.finish_passage(kind + 1, passage, 0)?;
            // The text is given out before the error.
            if next == b'}' && !is_in_field {
                return Ok(());
            }
        }
        match next {
            b'{' => {
                self.operator(1)?;
                let depth = self.state.brackets.len();
                if let Some(template) = self.state.templates.last_mut() {
                    template.fields.push(depth);
                    template.is_in_text = false;
                }
                Ok(())
            }
            b'}' if is_in_field => self.operator(1),
            b'}' => Err(self.error("f-string: single '}' is not allowed")),
            _ => {
                self.state.templates.pop();
                self.take(kind + 2, quote.len())
            }
        }
    }
}
