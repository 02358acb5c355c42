//! `repr`, `str` and `format`.

use taipan_text::format::{self, ErrorClass, FormatError, Spec};
use taipan_text::{Text, TextBuf};

use crate::class::{Builtin, Class, ShapeId};
use crate::heap::Object;
use crate::types::Str;
use crate::{Name, PyResult, Raised, Ref, Value, Vm};

impl Vm {
    pub fn repr(&self, value: &Value) -> PyResult<Ref<Str>> {
        match value.as_small_int() {
            Some(number) => Ok(self.new_str(format::decimal_digits(&mut [0; 20], number))),
            None if let Some(string) = value.exact::<Str>().filter(|it| it.len() < 1 << 10) => {
                let mut out = TextBuf::with_capacity(string.byte_len() + 2);
                format::text_repr(&mut out, string);
                Ok(self.new_str(&out))
            }
            None => self.call_for_text(value, Name::__repr__),
        }
    }

    /// `str(value)`.
    pub fn str(&self, value: &Value) -> PyResult<Ref<Str>> {
        match value.exact::<Str>() {
            Some(string) => Ok(string.to_ref()),
            None if value.as_small_int().is_some() => self.repr(value),
            None => self.call_for_text(value, Name::__str__),
        }
    }

    /// `ascii(value)`.
    pub fn ascii(&self, value: &Value) -> PyResult<Ref<Str>> {
        let repr = self.repr(value)?;
        if repr.is_ascii() {
            return Ok(repr);
        }
        let mut escaped = TextBuf::new();
        format::escape_non_ascii(&mut escaped, &repr);
        self.try_new_str(&escaped)
    }

    fn call_for_text(&self, value: &Value, method: Name) -> PyResult<Ref<Str>> {
        let Some(result) = self.call_special(value, method, &[])? else {
            return Ok(self.new_formatted(&format!(
                "<{} object at {:#x}>",
                self.type_name(value),
                value.id()
            )));
        };
        result.into_ref().map_err(|result| {
            self.type_error(format!(
                "{} returned non-string (type {})",
                method.as_str(),
                self.type_name(&result)
            ))
        })
    }

    /// Appends `repr(value)`.
    pub fn write_repr(&self, out: &mut TextBuf, value: &Value) -> PyResult<()> {
        match value.exact::<Str>() {
            Some(string) => format::text_repr(out, string),
            None if self.write_plain(out, value) => {}
            None => out.push_text(&self.repr(value)?),
        }
        Ok(())
    }

    /// Appends `str(value)` for a small int, a float or a string of the exact type.
    #[inline]
    pub fn write_plain(&self, out: &mut TextBuf, value: &Value) -> bool {
        if let Some(string) = value.exact::<Str>() {
            out.push_text(string);
        } else if let Some(number) = value.as_small_int() {
            format::decimal(out, number);
        } else if let Some(number) = value.as_float().filter(|_| value.shape() == ShapeId::FLOAT) {
            format::float_repr(out, number);
        } else {
            return false;
        }
        true
    }

    /// `format(value, spec)`.
    pub fn format(&self, value: &Value, spec: &Str) -> PyResult<Ref<Str>> {
        if spec.is_empty() && (value.shape() == ShapeId::STR || value.shape() == ShapeId::INT) {
            return self.str(value);
        }
        let result = self.call_special(value, Name::__format__, &[spec.to_value()])?;
        let result = result.ok_or_else(|| {
            self.type_error(format!("Type {} doesn't define __format__", self.type_name(value)))
        })?;
        result.into_ref().map_err(|it| {
            self.type_error(format!("__format__ must return a str, not {}", self.type_name(&it)))
        })
    }

    /// Appends `format(value, spec)`, with no string in between for small ints, floats and strings.
    pub fn write_formatted(&self, out: &mut TextBuf, value: &Value, spec: &Text) -> PyResult<()> {
        if spec.is_empty() && self.write_plain(out, value) {
            return Ok(());
        }
        if !value.is_plainly_formatted() {
            out.push_text(&self.format(value, &self.new_str(spec))?);
            return Ok(());
        }
        let spec = self.parse_spec(spec, value)?;
        value.write_with_spec(out, &spec).map_err(|error| self.format_error(&error, value))
    }

    /// The spec for formatting `value`.
    #[inline]
    pub fn parse_spec(&self, spec: &Text, value: &Value) -> PyResult<Spec> {
        let spec = Spec::parse(spec).map_err(|error| self.format_error(&error, value))?;
        let is_local = spec.code == u32::from(b'n');
        Ok(Spec {
            locale: is_local.then(|| (self.hooks.runtime.number_locale)(self)).flatten(),
            ..spec
        })
    }

    /// Raises the exception for a failure to format `value`.
    #[cold]
    pub fn format_error(&self, error: &FormatError, value: &Value) -> Raised {
        let class = match error.class() {
            ErrorClass::Value => Builtin::ValueError,
            ErrorClass::Overflow => Builtin::OverflowError,
        };
        self.raise(class, error.message(&self.type_name(value)))
    }

    /// Runs `write` unless the container's `repr` is already in progress, further out.
    pub fn unless_recursive<T>(
        &self,
        container: &Value,
        write: impl FnOnce() -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        if self.reprs_in_progress.borrow().contains(&container.id()) {
            return Ok(None);
        }
        self.reprs_in_progress.borrow_mut().push(container.id());
        let result = self.metered(write);
        let mut in_progress = self.reprs_in_progress.borrow_mut();
        if let Some(index) = in_progress.iter().rposition(|id| *id == container.id()) {
            in_progress.remove(index);
        }
        result.map(Some)
    }

    /// The qualified name, after that of the module unless it is `builtins` or `__main__`.
    pub fn full_class_name(&self, class: &Class) -> String {
        if class.definition().is_some() {
            return class.to_string();
        }
        let module =
            class.namespace().get_name(Name::__module__).and_then(|it| it.into_ref::<Str>().ok());
        match module.filter(|module| module.text() != "builtins" && module.text() != "__main__") {
            Some(module) => format!("{module}.{}", class.qualified_name()),
            None => class.qualified_name().to_string(),
        }
    }
}

impl Value {
    /// Whether this is a small int, or a float or string of the exact type.
    #[inline]
    pub fn is_plainly_formatted(&self) -> bool {
        self.as_small_int().is_some() || matches!(self.shape(), ShapeId::FLOAT | ShapeId::STR)
    }

    /// Whether this is an exact `str` that the spec neither pads nor cuts.
    #[inline]
    pub fn is_unchanged_by(&self, spec: &Spec) -> bool {
        let fits = |len| spec.width <= len && spec.precision.is_none_or(|it| len <= it as usize);
        self.exact::<Str>().is_some_and(|text| fits(text.len()))
    }

    /// Writes nothing unless the value is an int, a float or a string.
    pub fn write_with_spec(&self, out: &mut TextBuf, spec: &Spec) -> Result<(), FormatError> {
        if let Some(number) = self.as_small_int() {
            format::int(out, number, spec)
        } else if let Some(number) = self.as_float() {
            format::float(out, number, spec)
        } else {
            self.as_str().map_or(Ok(()), |string| format::text(out, string, spec))
        }
    }
}
