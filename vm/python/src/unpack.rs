//! Makes the host's objects from a packet.
//!
//! A script can forge the shapes in one, and a worker any of it. So nothing is taken on trust, nothing
//! is called that the packet chooses, and the work is held to the time limit.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::NaiveDate;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString,
    PyTuple,
};
use pyo3::{IntoPyObjectExt, intern};
use taipan::binding::{DEEPEST, Day, Item, Malformed, Reader, too_deep};

use crate::Object;
use crate::classes::{Library, Method, Recipe, decimal_class};
use crate::errors::{as_conversion, conversion_error, raise};
use crate::host::{Host, Kept};
use crate::layout::Decimals;

const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;
/// Keys can be made to collide, so the clock is read after so many have been added to a table.
const KEYS_PER_CHECK: usize = 256;

pub struct Unpacker<'a, 'py> {
    py: Python<'py>,
    host: &'a Host,
    pub reader: Reader<'a>,
    max_time: Option<Duration>,
    started: Option<Instant>,
}

enum Fault {
    Malformed,
    Raised(PyErr),
}

impl From<Malformed> for Fault {
    fn from(_: Malformed) -> Fault {
        Fault::Malformed
    }
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Fault {
        Fault::Raised(error)
    }
}

type Made<'py> = Result<Object<'py>, Fault>;

pub fn malformed(py: Python<'_>) -> PyErr {
    conversion_error(py, &Malformed.to_string())
}

/// `None` unless Python has such a date.
pub fn checked_date(Day { year, month, day }: Day) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year.into(), month.into(), day.into())
        .filter(|_| (1..=9999).contains(&year))
}

/// As a pickle has it, which `date` does not check.
fn date_state(day: Day, fold: bool) -> Result<[u8; 4], Malformed> {
    let [high, low] = checked_date(day).map(|_| day.year.to_be_bytes()).ok_or(Malformed)?;
    Ok([high, low, day.month | u8::from(fold) << 7, day.day])
}

fn time_state(microseconds: i64, fold: bool) -> Result<[u8; 6], Malformed> {
    let (seconds, [.., high, middle, low]) =
        (microseconds / 1_000_000, (microseconds % 1_000_000).to_be_bytes());
    let [hour, minute, second] =
        [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|it| it as u8);
    let state = [hour | u8::from(fold) << 7, minute, second, high, middle, low];
    (0..MICROSECONDS_PER_DAY).contains(&microseconds).then_some(state).ok_or(Malformed)
}

#[inline]
fn new_str<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyString>> {
    PyString::from_bytes(py, text).or_else(|_| {
        PyString::from_encoded_object(
            &PyBytes::new(py, text),
            Some(c"utf-8"),
            Some(c"surrogatepass"),
        )
    })
}

impl<'a, 'py> Unpacker<'a, 'py> {
    #[inline(always)]
    pub fn new(
        py: Python<'py>,
        host: &'a Host,
        reader: Reader<'a>,
        max_time: Option<Duration>,
    ) -> Self {
        Unpacker { py, host, reader, max_time, started: None }
    }

    /// Takes one whole value, which has the time limit to itself.
    #[inline(always)]
    pub fn value(&mut self) -> PyResult<Object<'py>> {
        self.started = None;
        self.value_at(0).map_err(|fault| match fault {
            Fault::Malformed => malformed(self.py),
            Fault::Raised(error) => as_conversion(self.py, error),
        })
    }

    /// Takes the arguments of a call, if they are a few plain positional ones and nothing follows.
    #[inline(always)]
    pub fn few_arguments(&mut self) -> Option<PyResult<[Option<Object<'py>>; 3]>> {
        let (mut inside, mut arguments) = (self.reader, [None, None, None]);
        let Ok(&Item::Tuple(count @ ..=3)) = inside.item() else { return None };
        if inside.items_left() != count {
            return None;
        }
        self.reader = inside;
        let taken = arguments[..count]
            .iter_mut()
            .try_for_each(|it| self.value().map(|value| *it = Some(value)));
        Some(taken.map(|()| arguments))
    }

    #[inline(always)]
    fn value_at(&mut self, depth: usize) -> Made<'py> {
        Ok(match *self.reader.item()? {
            Item::Float(bits) => PyFloat::new(self.py, f64::from_bits(bits)).into_any(),
            Item::Int(number) => number.into_bound_py_any(self.py)?,
            Item::Bool(truth) => PyBool::new(self.py, truth).to_owned().into_any(),
            Item::Str(len) => new_str(self.py, self.reader.text(len)?)?.into_any(),
            _ if depth > DEEPEST => return Err(conversion_error(self.py, &too_deep()).into()),
            ref item => return self.object(item, depth + 1),
        })
    }

    fn check_time(&mut self) -> PyResult<()> {
        let elapsed = self.started.get_or_insert_with(Instant::now).elapsed();
        match self.max_time.is_some_and(|limit| elapsed > limit) {
            true => Err(raise(self.py, "TimeLimitError", ("the time limit was reached",))),
            false => Ok(()),
        }
    }

    fn pace(&mut self, index: usize) -> PyResult<()> {
        if index % KEYS_PER_CHECK == KEYS_PER_CHECK - 1 { self.check_time() } else { Ok(()) }
    }

    #[inline]
    fn tuple(&mut self, count: usize, depth: usize) -> Result<Bound<'py, PyTuple>, Fault> {
        Ok(match count {
            1 => (self.value_at(depth)?,).into_pyobject(self.py)?,
            2 => (self.value_at(depth)?, self.value_at(depth)?).into_pyobject(self.py)?,
            _ => PyTuple::new(self.py, self.all(count, depth)?)?,
        })
    }

    fn all(&mut self, count: usize, depth: usize) -> Result<Vec<Object<'py>>, Fault> {
        let mut parts = Vec::with_capacity(self.reader.count(count)?.min(1 << 16));
        for _ in 0..count {
            parts.push(self.value_at(depth)?);
        }
        Ok(parts)
    }

    fn object(&mut self, item: &Item, depth: usize) -> Made<'py> {
        let py = self.py;
        Ok(match *item {
            Item::None => py.None().into_bound(py),
            Item::Key(len) => {
                let text = self.reader.text(len)?;
                self.host.key(py, text, || new_str(py, text))?.into_any()
            }
            Item::Decimal { is_negative, exponent, low, high } => {
                decimal(py, is_negative, u128::from(high) << 64 | u128::from(low), exponent)?
            }
            Item::Tuple(count) => self.tuple(count, depth)?.into_any(),
            Item::List(count) => PyList::new(py, self.all(count, depth)?)?.into_any(),
            Item::Dict(count) => {
                let dict = PyDict::new(py);
                for index in 0..count {
                    dict.set_item(self.value_at(depth)?, self.value_at(depth)?)?;
                    self.pace(index)?;
                }
                dict.into_any()
            }
            _ => return self.rarity(item, depth),
        })
    }

    #[inline(never)]
    fn rarity(&mut self, item: &Item, depth: usize) -> Made<'py> {
        let py = self.py;
        Ok(match *item {
            Item::Set(count) | Item::FrozenSet(count) => {
                let set = PySet::empty(py)?;
                for index in 0..count {
                    set.add(self.value_at(depth)?)?;
                    self.pace(index)?;
                }
                match item {
                    Item::Set(_) => set.into_any(),
                    _ => py.get_type::<PyFrozenSet>().call1((set,))?,
                }
            }
            Item::Bytes(len) => PyBytes::new(py, self.reader.text(len)?).into_any(),
            Item::ByteArray(len) => PyByteArray::new(py, self.reader.text(len)?).into_any(),
            Item::BigInt(len) => {
                let (bytes, signed) = (PyBytes::new(py, self.reader.text(len)?), PyDict::new(py));
                signed.set_item("signed", true)?;
                py.get_type::<PyInt>().call_method(
                    "from_bytes",
                    (bytes, "little"),
                    Some(&signed),
                )?
            }
            Item::DecimalText(len) => {
                decimal_class(py)?.call1((new_str(py, self.reader.text(len)?)?,))?
            }
            Item::Instance { shape, fields } => {
                let recipe = self.recipe(shape, depth)?;
                self.follow(&recipe, fields, depth)?
            }
            Item::Constant { shape } => {
                let recipe = self.recipe(shape, depth)?;
                self.follow(&recipe, 0, depth)?
            }
            Item::Function { handle } => {
                let handle: &dyn Any = &**self.reader.handle(handle)?;
                handle.downcast_ref::<Kept>().ok_or(Malformed)?.find(py)?
            }
            _ => return self.time(item, depth),
        })
    }

    fn time(&mut self, item: &Item, depth: usize) -> Made<'py> {
        let (py, library) = (self.py, Library::get(self.py)?);
        Ok(match *item {
            Item::Date(day) => {
                library.date.class.bind(py).call1((PyBytes::new(py, &date_state(day, false)?),))?
            }
            Item::DateTime { day, fold, microseconds } => {
                let mut state = [0; 10];
                state[..4].copy_from_slice(&date_state(day, fold)?);
                state[4..].copy_from_slice(&time_state(microseconds, false)?);
                library
                    .datetime
                    .class
                    .bind(py)
                    .call1((PyBytes::new(py, &state), self.value_at(depth)?))?
            }
            Item::Time { fold, microseconds } => {
                let state = PyBytes::new(py, &time_state(microseconds, fold)?);
                library.time.class.bind(py).call1((state, self.value_at(depth)?))?
            }
            Item::Delta { days, microseconds } => {
                library.delta.class.bind(py).call1((days, 0, microseconds))?
            }
            Item::Utc => library.utc.bind(py).clone(),
            Item::FixedZone => {
                let arguments =
                    self.value_at(depth)?.cast_into::<PyTuple>().map_err(|_| Malformed)?;
                library.timezone.bind(py).call1(arguments)?
            }
            _ => return Err(Fault::Malformed),
        })
    }

    fn recipe(&mut self, shape: u32, depth: usize) -> Result<Arc<Recipe>, Fault> {
        let shape = self.reader.shape(shape)?;
        if let Some(recipe) = self.host.known_recipe(self.py, shape) {
            return Ok(recipe);
        }
        // Making a class costs the host far more than describing one costs the guest.
        self.check_time()?;
        let mut inner = Unpacker { reader: shape.packet().reader(), ..*self };
        Ok(self.host.learn_recipe(shape, inner.value_at(depth)?)?)
    }

    fn follow(&mut self, recipe: &Recipe, fields: usize, depth: usize) -> Made<'py> {
        let (py, target) = (self.py, recipe.target.bind(self.py));
        if fields != recipe.names.len() {
            return Err(Fault::Malformed);
        }
        let (values, new) = (self.tuple(fields, depth)?, intern!(py, "__new__"));
        Ok(match recipe.method {
            Method::Constant => target.clone(),
            Method::Call => self.check_time().and_then(|()| target.call1(values))?,
            Method::Tuple => py.get_type::<PyTuple>().call_method1(new, (target, values))?,
            Method::Fill => {
                let object = py.get_type::<PyAny>();
                let instance = object.call_method1(new, (target,))?;
                let set = object.getattr(intern!(py, "__setattr__"))?;
                for (name, value) in recipe.names.iter().zip(values) {
                    set.call1((&instance, name, value))?;
                }
                instance
            }
        })
    }
}

fn decimal(
    py: Python<'_>,
    is_negative: bool,
    coefficient: u128,
    exponent: i32,
) -> PyResult<Object<'_>> {
    match Decimals::get(py)
        .map(|it| it.make(py, is_negative, coefficient, exponent))
        .transpose()?
        .flatten()
    {
        Some(number) => Ok(number),
        None => {
            let sign = if is_negative { "-" } else { "" };
            decimal_class(py)?.call1((format!("{sign}{coefficient}E{exponent}"),))
        }
    }
}
