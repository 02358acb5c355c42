//! Lines, indentation, and all the tokens but strings.

use taipan_builtins::codec;
use taipan_object::prelude::*;
use taipan_text::{search, unicode};

use super::Tokenizer;
use super::lexemes::{self, kind};
use super::strings::Template;

const MOST_INDENTS: usize = 100;
const MOST_BRACKETS: usize = 200;
const TAB_SIZE: usize = 8;

/// A row from 1, and a column in code points from 0. The column is -1 where there is none.
pub type Place = (i64, i64);

#[derive(Clone, Copy, Default)]
pub enum Phase {
    #[default]
    BeforeStatement,
    /// With whether the logical line has no statement.
    InLine(bool),
    /// As `InLine`, once the next physical line has been read.
    BeforeContinuation(bool),
    Done,
}

#[derive(Default)]
pub struct State {
    pub phase: Phase,
    pub row: i64,
    /// In bytes.
    pub offset: usize,
    /// The width of each open block's margin: with tabs as they are shown, and as one column each.
    indents: Vec<(usize, usize)>,
    pub brackets: Vec<u8>,
    pub templates: Vec<Template>,
}

pub struct Scanner<'a> {
    pub vm: &'a Vm,
    pub tokenizer: &'a Tokenizer,
    pub state: &'a mut State,
    pub line: Ref<Str>,
}

/// The width of some blanks, in the two ways that [`State::indents`] has it.
fn measure(margin: &[u8]) -> (usize, usize) {
    margin.iter().fold((0, 0), |(shown, count), blank| match blank {
        b'\x0c' => (0, 0),
        b'\t' => ((shown / TAB_SIZE + 1) * TAB_SIZE, count + 1),
        _ => (shown + 1, count + 1),
    })
}

impl Scanner<'_> {
    pub fn rest(&self) -> &[u8] {
        &self.line.as_bytes()[self.state.offset..]
    }

    /// The place of what is so many bytes ahead.
    pub fn ahead(&self, bytes: usize) -> Place {
        (self.state.row, self.line.index_at(self.state.offset + bytes) as i64)
    }

    fn bare_line(&self) -> &Text {
        let breaks = self.line.as_bytes().iter().rev().take_while(|it| **it == b'\n').count();
        &self.line.text()[..self.line.byte_len() - breaks]
    }

    #[cold]
    pub fn error_at(&self, class: Builtin, message: &str, (row, column): Place) -> Raised {
        let vm = self.vm;
        match vm.value(("<string>", row, column + 1, self.bare_line())) {
            Ok(details) => {
                vm.raise_call(vm.class(class), &[vm.new_formatted(message).into(), details])
            }
            Err(raised) => raised,
        }
    }

    pub fn error(&self, message: &str) -> Raised {
        self.error_at(Builtin::SyntaxError, message, self.ahead(0))
    }

    pub fn emit(
        &self,
        kind: i32,
        text: impl IntoValue,
        [start, end]: [Place; 2],
        line: &Str,
    ) -> PyResult<()> {
        self.tokenizer.found.push(self.vm, self.vm.value((kind, text, start, end, line))?)
    }

    /// Makes a token of the next `len` bytes.
    pub fn take(&mut self, kind: i32, len: usize) -> PyResult<()> {
        let text = self.line.part(self.vm, &self.line.text()[self.state.offset..][..len]);
        self.emit(kind, text, [self.ahead(0), self.ahead(len)], &self.line)?;
        self.state.offset += len;
        Ok(())
    }

    /// False at the end of the source.
    pub fn read_line(&mut self) -> PyResult<bool> {
        let vm = self.vm;
        let line = vm.suppress(Builtin::StopIteration, vm.call(&self.tokenizer.readline, &[]))?;
        let refuse = |noun: &str| vm.type_error(format!("readline() returned a non-{noun} object"));
        self.line = match (line, &self.tokenizer.encoding) {
            (None, _) => vm.empty_str().to_ref(),
            (Some(line), None) => line.into_ref().map_err(|_| refuse("string"))?,
            (Some(line), Some(encoding)) => {
                let bytes = line.downcast::<Bytes>().ok_or_else(|| refuse("bytes"))?;
                codec::decode(vm, bytes, encoding.to_utf8(vm)?, "replace")?
            }
        };
        (self.state.row, self.state.offset) = (self.state.row + 1, 0);
        if search::find(self.rest(), b"\0").is_some() {
            return Err(self.error("source code cannot contain null bytes"));
        }
        vm.poll().map(|()| !self.line.is_empty())
    }

    fn continue_line(&mut self) -> PyResult<()> {
        if self.read_line()? {
            return Ok(());
        }
        let message = "unexpected EOF in multi-line statement";
        Err(self.error_at(Builtin::SyntaxError, message, (self.state.row - 1, -1)))
    }

    /// Finds any number of tokens, and returns the next phase.
    pub fn step(&mut self, phase: Phase) -> PyResult<Phase> {
        match phase {
            Phase::BeforeStatement if self.read_line()? => self.start_line().map(Phase::InLine),
            Phase::BeforeStatement | Phase::Done => self.finish().map(|()| Phase::Done),
            Phase::BeforeContinuation(is_blank) => {
                self.continue_line().map(|()| Phase::InLine(is_blank))
            }
            Phase::InLine(_) if self.state.templates.last().is_some_and(|it| it.is_in_text) => {
                self.template_text().map(|()| phase)
            }
            Phase::InLine(is_blank) => self.token(is_blank),
        }
    }

    fn finish(&self) -> PyResult<()> {
        let row = self.state.row;
        let place = if self.tokenizer.is_lossless { (row, 0) } else { (row - 1, -1) };
        let mut kinds = self.state.indents.iter().map(|_| kind::DEDENT).chain([kind::END_MARKER]);
        kinds.try_for_each(|kind| self.emit(kind, "", [place; 2], self.vm.empty_str()))
    }

    /// Skips to the first token, and returns whether the line is blank.
    fn start_line(&mut self) -> PyResult<bool> {
        // Of lines that hold only a backslash, the first indent counts.
        let mut level = None;
        loop {
            let margin = &self.line.as_bytes()[..lexemes::blanks_len(self.rest())];
            level = level.or((!margin.is_empty()).then(|| measure(margin)));
            self.state.offset = margin.len();
            match self.rest() {
                b"\\\n" | b"\\\r\n" => self.continue_line()?,
                [] | [b'#' | b'\r' | b'\n', ..] => return Ok(true),
                _ => return self.indent(level.unwrap_or_default()).map(|()| false),
            }
        }
    }

    fn indent(&mut self, level: (usize, usize)) -> PyResult<()> {
        let open = |state: &State| state.indents.last().copied().unwrap_or_default();
        let (row, is_lossless, depth) =
            (self.state.row, self.tokenizer.is_lossless, self.state.indents.len());
        let end = if is_lossless { self.ahead(0) } else { (row, -1) };
        if level.0 > open(self.state).0 && level.1 > open(self.state).1 {
            self.state.indents.push(level);
            if self.state.indents.len() >= MOST_INDENTS {
                let message = "too many levels of indentation";
                return Err(self.error_at(Builtin::IndentationError, message, self.ahead(0)));
            }
            let (len, start) = if is_lossless { (self.state.offset, (row, 0)) } else { (0, end) };
            self.emit(kind::INDENT, &self.line.text()[..len], [start, end], &self.line)?;
        }
        while level.0 < open(self.state).0 {
            self.state.indents.pop();
            self.emit(kind::DEDENT, "", [end; 2], &self.line)?;
        }
        if self.state.indents.len() < depth && level.0 != open(self.state).0 {
            let place = (row, self.bare_line().count_code_points() as i64);
            let message = "unindent does not match any outer indentation level";
            return Err(self.error_at(Builtin::IndentationError, message, place));
        }
        if level != open(self.state) {
            let message = "inconsistent use of tabs and spaces in indentation";
            return Err(self.error_at(Builtin::TabError, message, self.ahead(0)));
        }
        Ok(())
    }

    fn token(&mut self, is_blank: bool) -> PyResult<Phase> {
        self.state.offset += lexemes::blanks_len(self.rest());
        let rest = self.rest();
        match rest {
            [] => return self.end_line(0, is_blank),
            [b'\n', ..] => return self.end_line(1, is_blank),
            [b'\r', b'\n', ..] => return self.end_line(2, is_blank),
            [b'\\', b'\n', ..] | [b'\\', b'\r', b'\n', ..] => {
                return Ok(Phase::BeforeContinuation(is_blank));
            }
            [b'\\', ..] => {
                Err(self.error("unexpected character after line continuation character"))
            }
            [b'#', ..] => {
                let len = memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len());
                if self.tokenizer.is_lossless {
                    self.take(kind::COMMENT, len)?;
                } else {
                    self.state.offset += len;
                }
                Ok(())
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            _ => match rest.split_at(lexemes::name_len(rest)) {
                (prefix, [b'"' | b'\'', ..]) if lexemes::is_string_prefix(prefix) => {
                    self.string(prefix.len())
                }
                ([], _) => self.operator(lexemes::operator_len(rest)),
                (name, _) => self.name(name.len()),
            },
        }
        .map(|()| Phase::InLine(is_blank))
    }

    fn end_line(&mut self, len: usize, is_blank: bool) -> PyResult<Phase> {
        let (start, is_in_brackets) = (self.ahead(0), !self.state.brackets.is_empty());
        let ends_statement = !is_blank && !is_in_brackets;
        if self.tokenizer.is_lossless {
            let kind = if ends_statement { kind::NEWLINE } else { kind::BLANK_LINE };
            let (text, end) =
                (Text::from_trusted_bytes(&self.rest()[..len]), start.1 + len.max(1) as i64);
            self.emit(kind, text, [start, (start.0, end)], &self.line)?;
        } else if ends_statement {
            self.emit(kind::NEWLINE, "", [start; 2], &self.line)?;
        }
        Ok(if is_in_brackets {
            Phase::BeforeContinuation(is_blank)
        } else {
            Phase::BeforeStatement
        })
    }

    fn name(&mut self, len: usize) -> PyResult<()> {
        let name = Text::from_trusted_bytes(&self.rest()[..len]);
        if !self.tokenizer.is_lossless && !unicode::is_identifier(name) {
            let fits = |(at, point): &(usize, u32)| {
                unicode::is_identifier(&TextBuf::from_iter(
                    (*at > 0).then_some('_'.into()).into_iter().chain([*point]),
                ))
            };
            let (_, point) =
                name.code_points().enumerate().find(|it| !fits(it)).unwrap_or_default();
            return Err(self.error(&format!(
                "invalid character '{}' (U+{point:04X})",
                self.vm.new_char(point)
            )));
        }
        self.take(kind::NAME, len)
    }

    fn number(&mut self) -> PyResult<()> {
        let (number, after) = self.rest().split_at(lexemes::number_len(self.rest()));
        let is_invalid = match self.tokenizer.is_lossless {
            true => lexemes::continues_number(number, after),
            false => lexemes::is_stuck_to_number(after),
        };
        if is_invalid {
            return Err(
                self.error(&format!("invalid {} literal", lexemes::radix_of(self.rest()).1))
            );
        }
        if !self.tokenizer.is_lossless && lexemes::has_leading_zeros(number) {
            return Err(self.error("leading zeros in decimal integer literals are not permitted"));
        }
        self.take(kind::NUMBER, number.len())
    }

    pub fn operator(&mut self, mut len: usize) -> PyResult<()> {
        let (first, depth) = (self.rest()[0], self.state.brackets.len());
        if let (b':' | b'}', Some(template)) = (first, self.state.templates.last_mut())
            && template.fields.last() == Some(&depth)
        {
            (len, template.is_in_text) = (1, true);
            template.fields.pop_if(|_| first == b'}');
        }
        if let Some(pair) = b"([{".iter().position(|opener| *opener == first) {
            if depth >= MOST_BRACKETS {
                return Err(self.error("too many nested parentheses"));
            }
            self.state.brackets.push(b")]}"[pair]);
        } else if b")]}".contains(&first) {
            if self.state.brackets.pop() != Some(first) && !self.tokenizer.is_lossless {
                return Err(self.error(&format!("unmatched '{}'", char::from(first))));
            }
        } else if first.is_ascii_control() {
            return Err(self.error(&format!("invalid non-printable character U+{first:04X}")));
        }
        let is_exact = !self.tokenizer.is_lossless;
        self.take(
            if is_exact { lexemes::exact_kind(&self.rest()[..len]) } else { kind::OPERATOR },
            len,
        )
    }
}
