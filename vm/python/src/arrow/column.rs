//! A rule's results as an Arrow column, whose type is found from the values.

use std::sync::Arc;

use arrow_array::builder::NullBufferBuilder;
use arrow_array::ffi::to_ffi;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, LargeBinaryArray, LargeStringArray,
    NullArray, PrimitiveArray,
};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{PyTraverseError, PyVisit};
use taipan::binding::Item;

use crate::Object;
use crate::errors::conversion_error;
use crate::mapping::Results;
use crate::unpack::{Unpacker, checked_date, malformed};

const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;
/// A float holds any int up to this exactly.
const EXACT_IN_FLOAT: u64 = 1 << 53;
const DECIMAL_DIGITS: u8 = 38;

/// The results of `Rule.map`, for `pyarrow.array`, `polars.Series` or `pandas.Series.from_arrow`.
#[pyclass(frozen, module = "taipan")]
pub struct Column {
    array: ArrayRef,
    /// The exception of each record that failed, by its position. The column has a null there.
    #[pyo3(get)]
    errors: Py<PyDict>,
}

#[pymethods]
impl Column {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Object<'py>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface leaves any cast to the consumer.
        drop(requested_schema);
        let exported = to_ffi(&self.array.to_data());
        let (array, schema) = exported.map_err(|error| conversion_error(py, &error.to_string()))?;
        let schema = PyCapsule::new_with_value(py, schema, c"arrow_schema")?;
        Ok((schema, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }

    fn __len__(&self) -> usize {
        self.array.len()
    }

    fn __repr__(&self) -> String {
        format!("<taipan.Column of {} x {}>", self.array.len(), self.array.data_type())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.errors)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Null,
    Bool,
    Int,
    Float,
    Decimal,
    Str,
    Bytes,
    Date,
    Naive,
    Aware,
    Time,
    Delta,
}

impl Kind {
    fn name(self) -> &'static str {
        const NAMES: [&str; 12] = [
            "None",
            "bool",
            "int",
            "float",
            "Decimal",
            "str",
            "bytes",
            "date",
            "naive datetime",
            "aware datetime",
            "time",
            "timedelta",
        ];
        NAMES[self as usize]
    }
}

pub struct ColumnBuilder<'py> {
    kind: Kind,
    /// For each row: a number, the bits of a float, or an index into `texts` or `decimals`.
    words: Vec<i64>,
    nulls: NullBufferBuilder,
    text: Vec<u8>,
    /// Where each string ends in `text`.
    ends: Vec<usize>,
    /// Each coefficient and exponent.
    decimals: Vec<(i128, i32)>,
    errors: Bound<'py, PyDict>,
}

impl<'py> ColumnBuilder<'py> {
    pub fn new(py: Python<'py>) -> Self {
        let (nulls, errors) = (NullBufferBuilder::new(0), PyDict::new(py));
        ColumnBuilder {
            kind: Kind::Null,
            words: Vec::new(),
            nulls,
            text: Vec::new(),
            ends: Vec::new(),
            decimals: Vec::new(),
            errors,
        }
    }

    #[cold]
    fn refusal(&self, reason: &str) -> PyErr {
        conversion_error(self.errors.py(), &format!("an Arrow column cannot hold {reason}"))
    }

    fn decimal(&mut self, coefficient: i128, exponent: i32) -> i64 {
        self.decimals.push((coefficient, exponent));
        self.decimals.len() as i64 - 1
    }

    /// An int as a word of a column of floats or of decimals.
    fn widened(&mut self, number: i64, kind: Kind) -> i64 {
        if kind == Kind::Float {
            (number as f64).to_bits() as i64
        } else {
            self.decimal(number.into(), 0)
        }
    }

    /// The word to add for a value of another kind than the column's so far.
    #[inline(never)]
    fn reconcile(&mut self, kind: Kind, word: i64) -> PyResult<i64> {
        let is_exact = |number: &i64| number.unsigned_abs() <= EXACT_IN_FLOAT;
        match (self.kind, kind) {
            (Kind::Null, _) => {}
            (Kind::Float, Kind::Int) if is_exact(&word) => return Ok(self.widened(word, self.kind)),
            (Kind::Decimal, Kind::Int) => return Ok(self.widened(word, self.kind)),
            (Kind::Int, Kind::Float | Kind::Decimal)
                if kind == Kind::Decimal || self.words.iter().all(is_exact) =>
            {
                for row in 0..self.words.len() {
                    self.words[row] = self.widened(self.words[row], kind);
                }
            }
            (earlier, _) => {
                return Err(self.refusal(&format!("both {} and {}", earlier.name(), kind.name())));
            }
        }
        self.kind = kind;
        Ok(word)
    }

    #[inline(never)]
    fn read_other(&mut self, unpacker: &mut Unpacker<'_, 'py>) -> PyResult<(Kind, i64)> {
        let (py, mut reader) = (self.errors.py(), unpacker.reader);
        let days = |day| {
            checked_date(day).map(|it| i64::from(it.to_epoch_days())).ok_or_else(|| malformed(py))
        };
        let item = *reader.item().map_err(|_| malformed(py))?;
        let read = match item {
            Item::None => (Kind::Null, 0),
            Item::Str(len) | Item::Bytes(len) => {
                let text = reader.text(len).map_err(|_| malformed(py))?;
                let kind = if let Item::Str(_) = item { Kind::Str } else { Kind::Bytes };
                if kind == Kind::Str && str::from_utf8(text).is_err() {
                    return Err(self.refusal("a lone surrogate"));
                }
                self.text.extend_from_slice(text);
                self.ends.push(self.text.len());
                (kind, self.ends.len() as i64 - 1)
            }
            Item::Decimal { is_negative, exponent, low, high: high @ ..0x8000_0000_0000_0000 } => {
                let magnitude = i128::from(high) << 64 | i128::from(low);
                (
                    Kind::Decimal,
                    self.decimal(if is_negative { -magnitude } else { magnitude }, exponent),
                )
            }
            Item::Date(day) => (Kind::Date, days(day)?),
            Item::Delta { days, microseconds }
                if let Some(whole) = i64::from(days).checked_mul(MICROSECONDS_PER_DAY)
                    && let Some(total) = whole.checked_add(microseconds) =>
            {
                (Kind::Delta, total)
            }
            Item::Time { microseconds: time @ 0..MICROSECONDS_PER_DAY, .. }
                if let Ok(Item::None) = reader.item() =>
            {
                (Kind::Time, time)
            }
            Item::DateTime { day, microseconds: time @ 0..MICROSECONDS_PER_DAY, .. } => {
                let reading = days(day)? * MICROSECONDS_PER_DAY + time;
                match reader.item() {
                    Ok(Item::None) => (Kind::Naive, reading),
                    Ok(Item::Utc) => (Kind::Aware, reading),
                    _ => {
                        let offset = py
                            .import("taipan._records")?
                            .call_method1("offset_of", (unpacker.value()?,))?;
                        return Ok((Kind::Aware, reading - offset.extract::<i64>()?));
                    }
                }
            }
            _ => {
                return Err(self.refusal(&format!("this {}", unpacker.value()?.get_type().name()?)));
            }
        };
        unpacker.reader = reader;
        Ok(read)
    }

    fn primitives<T: ArrowPrimitiveType>(
        &mut self,
        value: impl Fn(i64) -> T::Native,
    ) -> PrimitiveArray<T> {
        let values = Vec::from_iter(std::mem::take(&mut self.words).into_iter().map(value));
        PrimitiveArray::new(values.into(), self.nulls.finish())
    }

    fn rows(&self) -> impl Iterator<Item = Option<usize>> {
        (0..self.words.len())
            .map(|row| self.nulls.is_valid(row).then_some(self.words[row] as usize))
    }

    /// They all get the scale of the finest.
    fn finish_decimals(&self) -> Option<ArrayRef> {
        let numbers = || self.rows().map(|index| index.map(|index| self.decimals[index]));
        let scale =
            numbers().flatten().map(|(_, exponent)| exponent.saturating_neg()).max()?.max(0);
        let scaled = |(coefficient, exponent): (i128, i32)| {
            let scaled = coefficient
                .checked_mul(10_i128.checked_pow(exponent.checked_add(scale)? as u32)?)?;
            (scaled.unsigned_abs() < 10_u128.pow(DECIMAL_DIGITS.into())).then_some(scaled)
        };
        let values = numbers().map(|number| number.map_or(Some(None), |it| scaled(it).map(Some)));
        let array: PrimitiveArray<Decimal128Type> = values.collect::<Option<_>>()?;
        Some(Arc::new(array.with_precision_and_scale(DECIMAL_DIGITS, scale.try_into().ok()?).ok()?))
    }

    pub fn finish(mut self) -> PyResult<Column> {
        let text = |index: usize| {
            &self.text[index.checked_sub(1).map_or(0, |it| self.ends[it])..self.ends[index]]
        };
        let texts = || LargeBinaryArray::from_iter(self.rows().map(|index| index.map(text)));
        let array: ArrayRef = match self.kind {
            Kind::Null => Arc::new(NullArray::new(self.words.len())),
            Kind::Bool => {
                Arc::new(BooleanArray::from_iter(self.rows().map(|it| it.map(|it| it == 1))))
            }
            Kind::Str => Arc::new(
                LargeStringArray::try_from_binary(texts())
                    .map_err(|_| malformed(self.errors.py()))?,
            ),
            Kind::Bytes => Arc::new(texts()),
            Kind::Decimal => self.finish_decimals().ok_or_else(|| {
                self.refusal("these Decimals in 38 digits; round them in the rule")
            })?,
            Kind::Int => Arc::new(self.primitives::<Int64Type>(|word| word)),
            Kind::Float => {
                Arc::new(self.primitives::<Float64Type>(|word| f64::from_bits(word as u64)))
            }
            Kind::Date => Arc::new(self.primitives::<Date32Type>(|word| word as i32)),
            Kind::Naive => Arc::new(self.primitives::<TimestampMicrosecondType>(|word| word)),
            Kind::Aware => Arc::new(
                self.primitives::<TimestampMicrosecondType>(|word| word).with_timezone("UTC"),
            ),
            Kind::Time => Arc::new(self.primitives::<Time64MicrosecondType>(|word| word)),
            Kind::Delta => Arc::new(self.primitives::<DurationMicrosecondType>(|word| word)),
        };
        Ok(Column { array, errors: self.errors.unbind() })
    }
}

impl<'py> Results<'py> for ColumnBuilder<'py> {
    #[inline(always)]
    fn add(&mut self, unpacker: &mut Unpacker<'_, 'py>) -> PyResult<()> {
        let start = unpacker.reader;
        let (kind, mut word) = match unpacker.reader.item() {
            Ok(&Item::Float(bits)) => (Kind::Float, bits as i64),
            Ok(&Item::Int(number)) => (Kind::Int, number),
            Ok(&Item::Bool(truth)) => (Kind::Bool, truth.into()),
            _ => {
                unpacker.reader = start;
                self.read_other(unpacker)?
            }
        };
        if kind != self.kind && kind != Kind::Null {
            word = self.reconcile(kind, word)?;
        }
        self.words.push(word);
        self.nulls.append(kind != Kind::Null);
        Ok(())
    }

    fn add_failure(&mut self, exception: Object<'py>) -> PyResult<()> {
        self.errors.set_item(self.words.len(), exception)?;
        self.words.push(0);
        self.nulls.append_null();
        Ok(())
    }

    fn count(&self) -> usize {
        self.words.len()
    }
}
