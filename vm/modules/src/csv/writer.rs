//! Joining fields into lines.

use taipan_object::prelude::*;

use super::dialect::{Dialect, Quoting, SPACE, is_line_break};
use super::error;

pub(super) static WRITER: ClassDef =
    ClassDef::new("_csv.writer").payload::<Writer>().members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(WRITER)]
struct Writer {
    write: Value,
    dialect: Ref<Native<Dialect>>,
}

pub(super) fn new(vm: &Vm, write: Value, dialect: Ref<Native<Dialect>>) -> Value {
    vm.new_native(Writer { write, dialect }).into()
}

fn is_number(vm: &Vm, value: &Value) -> bool {
    let class = vm.class_of(value);
    vm.has_index(value)
        || ["__float__", "__int__", "__complex__"].iter().any(|name| class.lookup(*name).is_some())
}

impl Dialect {
    fn is_special(&self, point: u32) -> bool {
        point == self.delimiter
            || is_line_break(point)
            || [self.quote, self.escape].contains(&Some(point))
            || self.line_end.code_points().any(|other| other == point)
    }

    /// Whether a special character is written after an escape. If not, it needs quotes.
    fn is_escaped(&self, point: u32) -> bool {
        self.quoting == Quoting::None
            || Some(point) == self.escape
            || Some(point) == self.quote && !self.doubles_quotes
    }

    /// An empty field that would otherwise be lost is quoted, if that keeps its meaning.
    fn check_may_quote_empty(&self, vm: &Vm, is_null: bool, complaint: &str) -> PyResult<()> {
        match self.quoting {
            Quoting::None => Err(error(vm, complaint)),
            Quoting::Strings | Quoting::NotNull if is_null => Err(error(vm, complaint)),
            _ => Ok(()),
        }
    }

    fn write_field(&self, vm: &Vm, out: &mut TextBuf, field: &Value) -> PyResult<()> {
        let mut is_quoted = match self.quoting {
            Quoting::All => true,
            Quoting::NonNumeric => field.as_str().is_some() || !is_number(vm, field),
            Quoting::Strings => field.as_str().is_some(),
            Quoting::NotNull => !field.is_none(),
            Quoting::Minimal | Quoting::None => false,
        };
        let text = match field.as_str() {
            Some(text) => text.to_ref(),
            None if field.is_none() => vm.empty_str().to_ref(),
            None => vm.str(field)?,
        };
        if text.is_empty() && self.delimiter == SPACE && self.skips_spaces {
            let complaint =
                "empty field must be quoted if delimiter is a space and skipinitialspace is true";
            self.check_may_quote_empty(vm, field.is_none(), complaint)?;
            is_quoted = true;
        }
        let mut special = text.code_points().filter(|point| self.is_special(*point)).peekable();
        let is_plain = special.peek().is_none();
        let quote =
            self.quote.filter(|_| is_quoted || special.any(|point| !self.is_escaped(point)));
        quote.inspect(|quote| out.push(*quote));
        if is_plain {
            out.push_text(&text)
        } else {
            self.write_escaped(vm, out, &text)?
        }
        quote.inspect(|quote| out.push(*quote));
        Ok(())
    }

    fn write_escaped(&self, vm: &Vm, out: &mut TextBuf, text: &Text) -> PyResult<()> {
        for point in text.code_points() {
            if self.is_special(point) && self.is_escaped(point) {
                out.push(
                    self.escape
                        .ok_or_else(|| error(vm, "need to escape, but no escapechar set"))?,
                );
            } else if Some(point) == self.quote {
                out.push(point);
            }
            out.push(point);
        }
        Ok(())
    }
}

#[natives("writer")]
mod methods {
    /// Write one row, and return what the file's `write` returns.
    #[method]
    fn writerow(vm: &Vm, writer: &Native<Writer>, row: &Value) -> PyResult {
        let fields = vm.suppress(Builtin::TypeError, vm.items(row))?;
        let fields = fields
            .ok_or_else(|| error(vm, format!("iterable expected, not {}", vm.type_name(row))))?;
        let (dialect, mut line, mut last) = (&writer.dialect, TextBuf::with_capacity(128), None);
        for field in fields {
            if last.is_some() {
                line.push(dialect.delimiter);
            }
            dialect.write_field(vm, &mut line, last.insert(field?))?;
        }
        if let Some(only) = last.filter(|_| line.is_empty()) {
            dialect.check_may_quote_empty(
                vm,
                only.is_none(),
                "single empty field record must be quoted",
            )?;
            line = [dialect.quote; 2].into_iter().flatten().collect();
        }
        line.push_text(&dialect.line_end);
        vm.call(&writer.write, &[vm.value(line)?])
    }

    /// Write each of the rows.
    #[method]
    fn writerows(vm: &Vm, writer: &Native<Writer>, rows: &Value) -> PyResult<()> {
        vm.items(rows)?.try_for_each(|row| writerow(vm, writer, &row?).map(drop))
    }

    #[getter]
    fn dialect(writer: &Native<Writer>) -> Value {
        writer.dialect.to_value()
    }
}
