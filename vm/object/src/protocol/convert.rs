//! Turning values into machine numbers: `__index__` and `__float__`.

use dashu_int::IBig;

use crate::class::{Builtin, ShapeId};
use crate::types::Int;
use crate::{Name, PyResult, Value, Vm};

impl Vm {
    #[inline]
    pub fn has_index(&self, value: &Value) -> bool {
        value.as_int().is_some() || self.class_of(value).lookup(Name::__index__).is_some()
    }

    /// `operator.index`: an exact `int`.
    #[inline]
    pub fn index(&self, value: &Value) -> PyResult {
        if value.is_exactly(Builtin::Int) {
            return Ok(value.clone());
        }
        self.with_index(value, |number| Ok(number.to_value(self)))
    }

    #[inline]
    pub fn with_index<T>(
        &self,
        value: &Value,
        with: impl FnOnce(Int<'_>) -> PyResult<T>,
    ) -> PyResult<T> {
        match value.as_int() {
            Some(number) => with(number),
            None => with(self.call_index(value)?.as_int().expect("the result was checked")),
        }
    }

    fn call_index(&self, value: &Value) -> PyResult {
        let result = self.call_special(value, Name::__index__, &[])?.ok_or_else(|| {
            self.type_error(format!(
                "'{}' object cannot be interpreted as an integer",
                self.type_name(value)
            ))
        })?;
        let complaint = || format!("__index__ returned non-int (type {})", self.type_name(&result));
        result.as_int().ok_or_else(|| self.type_error(complaint()))?;
        if result.shape() != ShapeId::INT {
            self.warn_of_subclass_result(&complaint(), "int")?;
        }
        Ok(result)
    }

    /// For `__int__` and its kin, when they return an instance of a subclass.
    pub fn warn_of_subclass_result(&self, complaint: &str, class: &str) -> PyResult<()> {
        let message = format!(
            "{complaint}.  The ability to return an instance of a strict subclass of {class} is \
             deprecated, and may be removed in a future version of Python."
        );
        self.warn(Builtin::DeprecationWarning, &message)
    }

    pub fn to_big_int(&self, value: &Value) -> PyResult<IBig> {
        self.with_index(value, |number| Ok(number.to_big().into_owned()))
    }

    /// `c_type` names `T` in the OverflowError.
    #[inline]
    pub fn to_integer<T>(&self, value: &Value, c_type: &str) -> PyResult<T>
    where
        T: TryFrom<i64> + for<'a> TryFrom<&'a IBig>,
    {
        self.with_index(value, |number| {
            let converted = match number {
                Int::Small(small) => T::try_from(small).ok(),
                Int::Big(big) => T::try_from(big).ok(),
            };
            converted.ok_or_else(|| {
                self.out_of_range(number.is_negative() && T::try_from(-1).is_err(), c_type)
            })
        })
    }

    /// As [`Vm::to_integer`], where a negative number is a ValueError.
    pub fn to_unsigned<T>(&self, value: &Value, c_type: &str) -> PyResult<T>
    where
        T: TryFrom<i64> + for<'a> TryFrom<&'a IBig>,
    {
        let number = self.index(value)?;
        if number.as_int().is_some_and(|number| number.is_negative()) {
            return Err(self.value_error("Cannot convert negative int"));
        }
        self.to_integer(&number, c_type)
    }

    #[cold]
    fn out_of_range(&self, needs_sign: bool, c_type: &str) -> crate::Raised {
        if needs_sign {
            return self.overflow_error("can't convert negative int to unsigned");
        }
        self.overflow_error(format!("Python int too large to convert to {c_type}"))
    }

    /// An index that raises `class`, usually IndexError or OverflowError, if it does not fit.
    #[inline]
    pub fn to_index(&self, value: &Value, class: Builtin) -> PyResult<isize> {
        self.with_index(value, |number| {
            number.small().and_then(|small| isize::try_from(small).ok()).ok_or_else(|| {
                self.raise(
                    class,
                    format!("cannot fit '{}' into an index-sized integer", self.type_name(value)),
                )
            })
        })
    }

    /// The nearest `isize`.
    pub fn to_clamped_index(&self, value: &Value) -> PyResult<isize> {
        self.with_index(value, |number| {
            Ok(number.clamped().clamp(isize::MIN as i64, isize::MAX as i64) as isize)
        })
    }

    #[inline]
    pub fn int_to_float(&self, number: Int<'_>) -> PyResult<f64> {
        match number {
            Int::Small(small) => Ok(small as f64),
            Int::Big(big) => Some(big.to_f64().value())
                .filter(|float| float.is_finite())
                .ok_or_else(|| self.overflow_error("int too large to convert to float")),
        }
    }

    /// A real number, as `math` functions take one.
    #[inline]
    pub fn to_float(&self, value: &Value) -> PyResult<f64> {
        if let Some(number) = value.as_float().or(value.as_small_int().map(|small| small as f64)) {
            return Ok(number);
        }
        self.call_float(value)?.ok_or_else(|| {
            self.type_error(format!("must be real number, not {}", self.type_name(value)))
        })
    }

    /// Through `__float__` or else `__index__`. `None` if the value has neither.
    pub fn call_float(&self, value: &Value) -> PyResult<Option<f64>> {
        let Some(result) = self.call_special(value, Name::__float__, &[])? else {
            return self
                .has_index(value)
                .then(|| self.with_index(value, |number| self.int_to_float(number)))
                .transpose();
        };
        let complaint = || {
            format!(
                "{}.__float__ returned non-float (type {})",
                self.type_name(value),
                self.type_name(&result)
            )
        };
        let number = result.as_float().ok_or_else(|| self.type_error(complaint()))?;
        if result.shape() != ShapeId::FLOAT {
            self.warn_of_subclass_result(&complaint(), "float")?;
        }
        Ok(Some(number))
    }
}
