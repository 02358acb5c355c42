//! Splitting lines into fields.

use std::cell::Cell;

use taipan_builtins::float;
use taipan_builtins::iterator::{iterator_class, itself};
use taipan_object::prelude::*;
use taipan_text::{encode_point, scan};

use super::dialect::{Dialect, Quoting, SPACE, is_line_break};
use super::{error, settings};

pub(super) static READER: ClassDef =
    iterator_class::<Reader>("_csv.reader").members(&[itself::MEMBERS, methods::MEMBERS]);

#[derive(Payload)]
#[payload(READER)]
struct Reader {
    lines: Value,
    dialect: Ref<Native<Dialect>>,
    lines_read: Cell<u64>,
}

pub(super) fn new(vm: &Vm, lines: Value, dialect: Ref<Native<Dialect>>) -> Value {
    vm.new_native(Reader { lines, dialect, lines_read: Cell::new(0) }).into()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    RowStart,
    FieldStart,
    Bare,
    /// In a bare field that an escaped line break has carried on to the next line.
    Continued,
    Quoted,
    /// After a quote in a quoted field, which ends it unless another follows.
    AfterQuote,
    Escaped {
        in_quotes: bool,
    },
    RowEnd,
}

/// What a character means in a dialect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Delimiter,
    Quote,
    Escape,
    LineBreak,
    Plain,
}

/// A row in the making.
struct Row<'a> {
    vm: &'a Vm,
    dialect: &'a Dialect,
    place: Place,
    fields: Vec<Value>,
    field: TextBuf,
    field_len: isize,
    field_limit: isize,
    was_quoted: bool,
}

impl Row<'_> {
    #[inline]
    fn token(&self, point: u32) -> Token {
        match self.dialect {
            dialect if point == dialect.delimiter => Token::Delimiter,
            dialect if Some(point) == dialect.quote && dialect.quoting != Quoting::None => {
                Token::Quote
            }
            dialect if Some(point) == dialect.escape => Token::Escape,
            _ if is_line_break(point) => Token::LineBreak,
            _ => Token::Plain,
        }
    }

    #[inline]
    fn keep(&mut self, point: u32, next: Place) -> PyResult<Place> {
        self.lengthen_field(1)?;
        self.field.push(point);
        Ok(next)
    }

    #[inline]
    fn lengthen_field(&mut self, count: usize) -> PyResult<()> {
        self.field_len += count as isize;
        if self.field_len > self.field_limit.max(0) {
            let limit = self.field_limit;
            return Err(error(self.vm, format!("field larger than field limit ({limit})")));
        }
        Ok(())
    }

    fn end_field(&mut self, next: Place) -> PyResult<Place> {
        let (vm, was_quoted) = (self.vm, std::mem::take(&mut self.was_quoted));
        self.fields.push_metered(match (self.dialect.quoting, was_quoted, self.field.is_empty()) {
            (Quoting::NotNull | Quoting::Strings, false, true) => Value::NONE,
            (Quoting::NonNumeric | Quoting::Strings, false, false) => {
                float::convert(vm, &vm.value(&*self.field)?)?
            }
            _ => vm.value(&*self.field)?,
        });
        self.field.clear();
        self.field_len = 0;
        Ok(next)
    }

    #[inline]
    fn after(&mut self, point: u32) -> PyResult<Place> {
        use Place::*;
        let dialect = self.dialect;
        match (self.place, self.token(point)) {
            (Quoted, Token::Quote) => Ok(if dialect.doubles_quotes { AfterQuote } else { Bare }),
            (Quoted, Token::Escape) => Ok(Escaped { in_quotes: true }),
            (Quoted | Escaped { in_quotes: true }, _) | (AfterQuote, Token::Quote) => {
                self.keep(point, Quoted)
            }
            (Escaped { .. }, Token::LineBreak) => self.keep(point, Continued),
            (Escaped { .. }, _) => self.keep(point, Bare),
            (RowStart | RowEnd, Token::LineBreak) => Ok(RowEnd),
            (RowEnd, _) => Err(error(
                self.vm,
                "new-line character seen in unquoted field - do you need to open the file with newline=''?",
            )),
            (RowStart | FieldStart, Token::Quote) => {
                self.was_quoted = true;
                Ok(Quoted)
            }
            (RowStart | FieldStart, _) if point == SPACE && dialect.skips_spaces => Ok(FieldStart),
            (_, Token::Delimiter) => self.end_field(FieldStart),
            (_, Token::LineBreak) => self.end_field(RowEnd),
            (AfterQuote, _) if dialect.is_strict => {
                let [delimiter, quote] =
                    [Some(dialect.delimiter), dialect.quote].map(TextBuf::from_iter);
                Err(error(self.vm, format!("'{delimiter}' expected after '{quote}'")))
            }
            (AfterQuote, _) => self.keep(point, Bare),
            (_, Token::Escape) => Ok(Escaped { in_quotes: false }),
            (Continued, _) => self.keep(point, Continued),
            _ => self.keep(point, Bare),
        }
    }

    /// Returns whether the row is complete.
    fn read_line(&mut self, line: &Text) -> PyResult<bool> {
        use Place::*;
        let first_byte = |point: Option<u32>| point.map_or(b'\n', |it| encode_point(it).0[0]);
        let [delimiter, quote, escape] =
            [Some(self.dialect.delimiter), self.dialect.quote, self.dialect.escape].map(first_byte);
        let mut rest = line;
        while let Some((point, size)) = rest.first() {
            (self.place, rest) = (self.after(point)?, &rest[size..]);
            // Inside a field, all is kept up to the next character that may mean something.
            let (stop, other_stop) = match self.place {
                Bare => (delimiter, b'\r'),
                Quoted => (quote, quote),
                _ => continue,
            };
            let len = scan::count_before(rest.as_bytes(), move |block| {
                block.is(stop) | block.is(other_stop) | block.is(escape) | block.is(b'\n')
            });
            self.lengthen_field(rest[..len].count_code_points())?;
            self.field.push_short(&rest[..len]);
            rest = &rest[len..];
        }
        self.place = match self.place {
            FieldStart | Bare | AfterQuote => self.end_field(RowEnd)?,
            Escaped { in_quotes } => {
                self.keep('\n'.into(), if in_quotes { Quoted } else { Bare })?
            }
            other => other,
        };
        Ok(matches!(self.place, RowStart | RowEnd))
    }

    /// What is left when the input ends in the middle of a row.
    fn finish(mut self) -> PyResult<Option<Vec<Value>>> {
        if self.field.is_empty() && self.place != Place::Quoted {
            return Ok(None);
        }
        if self.dialect.is_strict {
            return Err(error(self.vm, "unexpected end of data"));
        }
        self.end_field(Place::RowEnd).map(|_| Some(self.fields))
    }
}

#[natives("reader")]
mod methods {
    #[method]
    fn __next__(vm: &Vm, reader: &Native<Reader>) -> PyResult<Option<Vec<Value>>> {
        let mut row = Row {
            vm,
            dialect: &reader.dialect,
            place: Place::RowStart,
            fields: Vec::new(),
            field: TextBuf::with_capacity(64),
            field_len: 0,
            field_limit: settings(vm).field_limit.get(),
            was_quoted: false,
        };
        while let Some(line) = vm.next(&reader.lines)? {
            let text = line.as_str().ok_or_else(|| {
                let found = vm.type_name(&line);
                error(vm, format!("iterator should return strings, not {found} (the file should be opened in text mode)"))
            })?;
            reader.lines_read.set(reader.lines_read.get() + 1);
            if row.read_line(text)? {
                return Ok(Some(row.fields));
            }
            vm.poll()?;
        }
        row.finish()
    }

    #[getter]
    fn dialect(reader: &Native<Reader>) -> Value {
        reader.dialect.to_value()
    }

    /// How many lines have been read.
    #[getter]
    fn line_num(reader: &Native<Reader>) -> u64 {
        reader.lines_read.get()
    }
}
