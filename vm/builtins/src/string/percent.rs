//! The `%` operator, for text and for bytes.

use std::slice;

use taipan_object::prelude::*;
use taipan_text::Units;
use taipan_text::format::{self, Align, Spec};
use taipan_text::template::percent::{Count, Reader};

use super::Lend;
use crate::buffer::Buffer;
use crate::buffer::ByteString;
use crate::int;

pub(crate) fn format_text(vm: &Vm, template: &Text, operand: &Value) -> PyResult {
    let mut formatter = Formatter::new(vm, template.as_bytes(), operand, false);
    formatter.run()?;
    formatter.whole.take().map_or_else(|| vm.value(&*formatter.out), |whole| Ok(whole.into()))
}

pub(crate) fn format_bytes(
    vm: &Vm,
    template: ByteString<'_>,
    operand: &Value,
) -> PyResult<ByteBuf> {
    // Python code that the arguments run may change a `bytearray`.
    let template = ByteBuf::from(&*template.lend());
    let mut formatter = Formatter::new(vm, &template, operand, true);
    formatter.run()?;
    formatter.push_units(&[]);
    Ok(formatter.earlier_bytes)
}

struct Formatter<'a> {
    vm: &'a Vm,
    template: &'a [u8],
    reader: Reader<'a>,
    operand: &'a Value,
    /// The positional arguments that are left.
    arguments: &'a [Value],
    /// What `%(key)` has just looked up.
    keyed: Option<Value>,
    is_bytes: bool,
    out: TextBuf,
    /// For bytes, all of the result but the ASCII that is still in `out`.
    earlier_bytes: ByteBuf,
    /// An argument that is the whole result, and so is not copied.
    whole: Option<Ref<Str>>,
}

impl<'a> Formatter<'a> {
    #[inline(always)]
    fn new(vm: &'a Vm, template: &'a [u8], operand: &'a Value, is_bytes: bool) -> Formatter<'a> {
        let arguments = operand.downcast::<Tuple>().map_or(slice::from_ref(operand), |it| it);
        let (reader, out) = (Reader(template), TextBuf::with_capacity(template.len() + 112));
        let earlier_bytes = ByteBuf::new();
        Formatter {
            vm,
            template,
            reader,
            operand,
            arguments,
            keyed: None,
            is_bytes,
            out,
            earlier_bytes,
            whole: None,
        }
    }

    /// Appends a part of the template, or for bytes any data.
    #[inline]
    fn push_units(&mut self, units: &[u8]) {
        if !self.is_bytes {
            return self.out.push_short(Text::wrap(units));
        }
        self.earlier_bytes.extend_from_slice(self.out.as_bytes());
        self.earlier_bytes.extend_from_slice(units);
        self.out.clear();
    }

    fn run(&mut self) -> PyResult<()> {
        loop {
            let literal = self.reader.literal();
            self.push_units(literal);
            if !self.reader.skip(b'%') {
                break;
            }
            match self.reader.skip(b'%') {
                true => self.out.push_str("%"),
                false if self.plain_directive() => {}
                false => self.directive()?,
            }
        }
        if !self.arguments.is_empty() && !self.has_mapping() {
            let noun = if self.is_bytes { "bytes" } else { "string" };
            return Err(self
                .vm
                .type_error(format!("not all arguments converted during {noun} formatting")));
        }
        Ok(())
    }

    /// Writes a bare `%s` of a plain value or `%d` of a small int, unless it could be the whole result.
    #[inline(always)]
    fn plain_directive(&mut self) -> bool {
        let ([code, rest @ ..], [argument, later @ ..]) = (self.reader.0, self.arguments) else {
            return false;
        };
        let is_plain = match code {
            b's' => !(self.is_bytes || rest.is_empty() && self.out.is_empty()),
            b'd' => argument.as_small_int().is_some(),
            _ => false,
        };
        let is_written = is_plain && self.vm.write_plain(&mut self.out, argument);
        if is_written {
            (self.reader.0, self.arguments) = (rest, later);
        }
        is_written
    }

    fn has_mapping(&self) -> bool {
        let operand = self.operand;
        operand.is_exactly(Builtin::Dict)
            || operand.downcast::<Tuple>().is_none()
                && operand.as_str().is_none()
                && !(self.is_bytes && ByteString::of(operand).is_some())
                && self.vm.class_of(operand).lookup(Name::__getitem__).is_some()
    }

    fn next_argument(&mut self) -> PyResult {
        let argument = self.keyed.take().or_else(|| self.arguments.split_off_first().cloned());
        argument.ok_or_else(|| self.vm.type_error("not enough arguments for format string"))
    }

    fn look_up_key(&mut self) -> PyResult<()> {
        let vm = self.vm;
        if !self.has_mapping() {
            return Err(vm.type_error("format requires a mapping"));
        }
        let key = self.reader.key().map_err(|message| vm.value_error(message))?;
        let key = if self.is_bytes { vm.value(key) } else { vm.value(Text::wrap(key)) }?;
        (self.keyed, self.arguments) = (Some(vm.get_item(self.operand, &key)?), &[]);
        Ok(())
    }

    /// A width or a precision, which an argument may make negative.
    #[inline(always)]
    fn count(&mut self, noun: &str, most: usize, c_type: &str) -> PyResult<isize> {
        let vm = self.vm;
        if let Count::Given(count) =
            self.reader.count(most).ok_or_else(|| vm.value_error(format!("{noun} too big")))?
        {
            return Ok(count as isize);
        }
        let argument = self.next_argument()?;
        let count = argument.as_int().ok_or_else(|| vm.type_error("* wants int"))?.small();
        let count = count.map(|count| count as isize).filter(|count| count.unsigned_abs() <= most);
        count.ok_or_else(|| {
            vm.overflow_error(format!("Python int too large to convert to {c_type}"))
        })
    }

    fn spec(&mut self) -> PyResult<Spec> {
        let mut spec = self.reader.flags();
        let width = self.count("width", isize::MAX as usize, "C ssize_t")?;
        spec.width = width.unsigned_abs();
        if width < 0 {
            spec.align = Some(Align::Left);
        }
        if self.reader.skip(b'.') {
            let noun = if self.is_bytes { "prec" } else { "precision" };
            spec.precision = Some(self.count(noun, i32::MAX as usize, "C int")?.max(0) as u32);
        }
        if spec.zero_padded && spec.align.is_none() {
            spec.fill = b'0'.into();
        }
        spec.code = self.reader.code().map_err(|message| self.vm.value_error(message))?.into();
        Ok(spec)
    }

    fn directive(&mut self) -> PyResult<()> {
        if self.reader.skip(b'(') {
            self.look_up_key()?;
        }
        let (vm, spec) = (self.vm, self.spec()?);
        let argument = &self.next_argument()?;
        let is_bare = spec.width == 0 && spec.precision.is_none();
        match (spec.code as u8, self.is_bytes) {
            (b's', false)
                if self.reader.0.is_empty()
                    && self.out.is_empty()
                    && argument.is_unchanged_by(&spec) =>
            {
                self.whole = argument.as_str().map(Str::to_ref);
                Ok(())
            }
            (b's', false) if is_bare && vm.write_plain(&mut self.out, argument) => Ok(()),
            (b's', false) => self.text(&vm.str(argument)?, &spec),
            (b'r', false) => self.text(&vm.repr(argument)?, &spec),
            (b'r' | b'a', _) => self.text(&vm.ascii(argument)?, &spec),
            (b's' | b'b', true) => self.bytes(&bytes_of(vm, argument)?.bytes(), &spec),
            (b'c', true) => {
                self.bytes(&[byte_of(vm, argument)?], &Spec { precision: None, ..spec })
            }
            (b'c', false) => {
                let character = TextBuf::from_iter([point_of(vm, argument)?]);
                self.text(&character, &Spec { precision: None, ..spec })
            }
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', _) => self.integer(argument, &spec),
            (b'e' | b'E' | b'f' | b'F' | b'g' | b'G', _) => self.float(argument, &spec),
            _ => Err(self.unsupported_code()),
        }
    }

    fn text(&mut self, text: &Text, spec: &Spec) -> PyResult<()> {
        let align = spec.align.or(Some(Align::Right));
        let spec = Spec { width: spec.width, precision: spec.precision, align, ..Spec::EMPTY };
        format::text(&mut self.out, text, &spec)
            .map_err(|error| self.vm.format_error(&error, self.operand))
    }

    fn bytes(&mut self, data: &[u8], spec: &Spec) -> PyResult<()> {
        let data = &data[..spec.precision.map_or(data.len(), |most| data.len().min(most as usize))];
        let padding = Spec { width: spec.width.saturating_sub(data.len()), ..*spec };
        if spec.align == Some(Align::Left) {
            self.push_units(data);
            return self.text(Text::new(""), &padding);
        }
        self.text(Text::new(""), &padding).map(|()| self.push_units(data))
    }

    fn integer(&mut self, argument: &Value, spec: &Spec) -> PyResult<()> {
        let (vm, code) = (self.vm, char::from(spec.code as u8));
        let is_decimal = matches!(code, 'd' | 'i' | 'u');
        let converted = match argument.as_int() {
            Some(_) => Some(argument.clone()),
            None if is_decimal
                && (vm.has_index(argument)
                    || vm.class_of(argument).lookup("__int__").is_some()) =>
            {
                vm.suppress(Builtin::TypeError, int::convert(vm, argument))?
            }
            None => vm.suppress(Builtin::TypeError, vm.index(argument))?,
        };
        let written = match converted.as_ref().and_then(Value::as_int) {
            Some(Int::Small(small)) => format::percent_int(&mut self.out, small, spec),
            Some(number) if is_decimal => {
                let digits = int::decimal_digits(vm, number)?;
                format::percent_decimal_int(&mut self.out, number.is_negative(), &digits, spec)
            }
            Some(Int::Big(big)) => format::percent_big_int(&mut self.out, big, spec),
            None => {
                let (wanted, found) = (
                    if is_decimal { "a real number" } else { "an integer" },
                    vm.type_name(argument),
                );
                return Err(
                    vm.type_error(format!("%{code} format: {wanted} is required, not {found}"))
                );
            }
        };
        written.map_err(|error| vm.format_error(&error, argument))
    }

    fn float(&mut self, argument: &Value, spec: &Spec) -> PyResult<()> {
        let vm = self.vm;
        let number = vm.to_float(argument).map_err(|raised| match self.is_bytes {
            true => {
                vm.catch(raised);
                vm.type_error(format!("float argument required, not {}", vm.type_name(argument)))
            }
            false => raised,
        })?;
        format::float(&mut self.out, number, spec)
            .map_err(|error| vm.format_error(&error, argument))
    }

    #[cold]
    fn unsupported_code(&self) -> Raised {
        let (before, rest) = self.template.split_at(self.template.len() - self.reader.0.len() - 1);
        let (index, point) = match self.is_bytes {
            true => (before.len(), rest[0].into()),
            false => (
                Text::wrap(before).count_units(),
                Text::wrap(rest).units().next().unwrap_or_default(),
            ),
        };
        let shown = char::from_u32(point).filter(|it| ('\x1f'..='~').contains(it)).unwrap_or('?');
        self.vm.value_error(format!(
            "unsupported format character '{shown}' ({point:#x}) at index {index}"
        ))
    }
}

fn bytes_of(vm: &Vm, argument: &Value) -> PyResult<Buffer> {
    if ByteString::of(argument).is_none()
        && let Some(bytes) = crate::buffer::convert::call_bytes(vm, argument)?
    {
        return Ok(bytes.into());
    }
    let view = crate::buffer::View::find(vm, argument, crate::buffer::request::ANY)?;
    view.ok_or_else(|| {
        let found = vm.type_name(argument);
        vm.type_error(format!(
            "%b requires a bytes-like object, or an object that implements __bytes__, not '{found}'"
        ))
    })?
    .gather(vm)
}

fn point_of(vm: &Vm, argument: &Value) -> PyResult<u32> {
    let found = match argument.as_str() {
        Some(text) if text.len() == 1 => return Ok(text.code_point(0).unwrap_or_default()),
        Some(text) => format!("a string of length {}", text.len()),
        None => match vm.suppress(Builtin::TypeError, vm.to_clamped_index(argument))? {
            Some(point @ 0..0x110000) => return Ok(point as u32),
            Some(_) => return Err(vm.overflow_error("%c arg not in range(0x110000)")),
            None => vm.full_class_name(&vm.class_of(argument)),
        },
    };
    Err(vm.type_error(format!("%c requires an int or a unicode character, not {found}")))
}

fn byte_of(vm: &Vm, argument: &Value) -> PyResult<u8> {
    let found = match ByteString::of(argument) {
        Some(bytes) => match *bytes.lend() {
            [byte] => return Ok(byte),
            ref other => format!("a {} object of length {}", bytes.class_name(), other.len()),
        },
        None if vm.has_index(argument) => {
            let byte = u8::try_from(vm.to_clamped_index(argument)?);
            return byte.map_err(|_| vm.overflow_error("%c arg not in range(256)"));
        }
        None => vm.full_class_name(&vm.class_of(argument)),
    };
    Err(vm
        .type_error(format!("%c requires an integer in range(256) or a single byte, not {found}")))
}
