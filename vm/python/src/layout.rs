//! Shortcuts past PyO3 and the stable ABI.
//!
//! Most read the fields of CPython's decimals and dates where they lie. The stable ABI has no call for
//! that, and their text or their pickled state would cost more than most rules do.
//!
//! Invariant: a layout is used only after samples have shown this interpreter to have it, and only on
//! instances of the class that was sampled. Anything else gets `None`, and goes the slow way.

#![allow(unsafe_code)]

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use taipan::binding::Item;

use crate::Object;
use crate::pack::state_item;

/// libmpdec keeps 19 digits in each word.
const RADIX: u128 = 10_000_000_000_000_000_000;
const NEGATIVE: u8 = 1;
const SPECIAL: u8 = 2 | 4 | 8;

#[repr(C)]
struct RawDecimal {
    head: PyObject,
    hash: isize,
    flags: u8,
    exponent: i64,
    digits: i64,
    length: i64,
    capacity: i64,
    words: *const u64,
    inline: [u64; 4],
}

/// As in `datetime.h`. A `date` ends after four bytes of the state, and a naive `datetime` at `fold`.
#[repr(C)]
struct RawMoment {
    head: PyObject,
    hash: isize,
    has_zone: u8,
    state: [u8; 10],
    fold: u8,
    zone: *mut PyObject,
}

fn sized_class(
    py: Python<'_>,
    module: &str,
    name: &str,
    size: usize,
) -> PyResult<Option<Py<PyType>>> {
    let class = py.import(module)?.getattr(name)?.cast_into::<PyType>()?;
    Ok((class.getattr("__basicsize__")?.extract::<usize>()? == size).then(|| class.unbind()))
}

#[inline(always)]
fn instance<T>(object: &Object<'_>, class: &Py<PyType>) -> Option<*mut T> {
    // SAFETY: both are live objects. Unlike `isinstance`, this asks no Python code.
    let is_instance = unsafe { ffi::PyObject_TypeCheck(object.as_ptr(), class.as_ptr().cast()) };
    (is_instance != 0).then(|| object.as_ptr().cast())
}

pub struct Decimals {
    class: Py<PyType>,
    /// Returns a new zero each time.
    new_zero: Py<PyAny>,
}

impl Decimals {
    #[inline]
    pub fn get(py: Python<'_>) -> Option<&'static Decimals> {
        static SAMPLED: PyOnceLock<Option<Decimals>> = PyOnceLock::new();
        SAMPLED.get_or_init(py, || Decimals::sample(py).ok().flatten()).as_ref()
    }

    fn sample(py: Python<'_>) -> PyResult<Option<Decimals>> {
        let Some(class) = sized_class(py, "_decimal", "Decimal", size_of::<RawDecimal>())? else {
            return Ok(None);
        };
        let new_zero = class.bind(py).call0()?.getattr("copy_abs")?.unbind();
        let decimals = Decimals { class, new_zero };
        let read =
            |text: &str| PyResult::Ok(decimals.read(&decimals.class.bind(py).call1((text,))?));
        let samples =
            [("-12.50", true, 1250, -2), ("3.0000000000000000007E+25", false, 3 * RADIX + 7, 6)];
        for (text, is_negative, coefficient, exponent) in samples {
            if read(text)? != Some(Item::decimal(is_negative, coefficient, exponent)) {
                return Ok(None);
            }
            let made = decimals.make(py, is_negative, coefficient, exponent)?;
            if made.map(|it| it.to_string()).as_deref() != Some(text) {
                return Ok(None);
            }
        }
        Ok([read("NaN")?, read("sNaN")?, read("Inf")?].eq(&[None; 3]).then_some(decimals))
    }

    /// A finite one of up to 38 digits.
    #[inline]
    pub fn read(&self, number: &Object<'_>) -> Option<Item> {
        // SAFETY: the class's instances are of this size, and a `Decimal` never changes.
        let raw = unsafe { &*instance::<RawDecimal>(number, &self.class)? };
        let coefficient = match raw.length {
            _ if raw.flags & SPECIAL != 0 || raw.words != raw.inline.as_ptr() => return None,
            1 => raw.inline[0].into(),
            2 => u128::from(raw.inline[1]) * RADIX + u128::from(raw.inline[0]),
            _ => return None,
        };
        Some(Item::decimal(raw.flags & NEGATIVE != 0, coefficient, raw.exponent.try_into().ok()?))
    }

    #[inline]
    pub fn make<'py>(
        &self,
        py: Python<'py>,
        is_negative: bool,
        coefficient: u128,
        exponent: i32,
    ) -> PyResult<Option<Object<'py>>> {
        let (high, low) = match coefficient {
            ..RADIX => (0, coefficient as u64),
            _ if coefficient < RADIX * RADIX => {
                ((coefficient / RADIX) as u64, (coefficient % RADIX) as u64)
            }
            _ => return Ok(None),
        };
        let number = self.new_zero.bind(py).call0()?;
        // SAFETY: it is a live object.
        let is_unshared = unsafe { ffi::Py_REFCNT(number.as_ptr()) } == 1;
        let Some(raw) = instance::<RawDecimal>(&number, &self.class).filter(|_| is_unshared) else {
            return Ok(None);
        };
        // SAFETY: the class's instances are of this size, and nothing else has seen this one yet.
        let raw = unsafe { &mut *raw };
        if raw.words != raw.inline.as_ptr() {
            return Ok(None);
        }
        let digits = |word: u64| i64::from(word.checked_ilog10().unwrap_or(0)) + 1;
        (raw.length, raw.digits) =
            if high == 0 { (1, digits(low)) } else { (2, 19 + digits(high)) };
        (raw.inline[0], raw.inline[1], raw.exponent) = (low, high, exponent.into());
        raw.flags |= u8::from(is_negative) * NEGATIVE;
        Ok(Some(number))
    }
}

pub struct Moments {
    date: Py<PyType>,
    datetime: Py<PyType>,
}

impl Moments {
    #[inline]
    pub fn get(py: Python<'_>) -> Option<&'static Moments> {
        static SAMPLED: PyOnceLock<Option<Moments>> = PyOnceLock::new();
        SAMPLED.get_or_init(py, || Moments::sample(py).ok().flatten()).as_ref()
    }

    fn sample(py: Python<'_>) -> PyResult<Option<Moments>> {
        let date = sized_class(py, "_datetime", "date", size_of::<PyObject>() + 16)?;
        let datetime = sized_class(py, "_datetime", "datetime", size_of::<RawMoment>())?;
        let Some((date, datetime)) = date.zip(datetime) else { return Ok(None) };
        let (moments, state) = (Moments { date, datetime }, [7, 234, 0x83, 4, 5, 6, 7, 1, 2, 3]);
        let utc = py.import("_datetime")?.getattr("timezone")?.getattr("utc")?;
        let day = moments.date.bind(py).call1((2026, 3, 4))?;
        let moment = moments.datetime.bind(py).call1((&state[..], &utc))?;
        let is_right = moments.date(&day) == state_item(&[7, 234, 3, 4])
            && moments
                .fields(&moment)
                .is_some_and(|it| (Some(it.0), it.1) == (state_item(&state), utc.as_ptr()));
        Ok(is_right.then_some(moments))
    }

    #[inline]
    pub fn date(&self, date: &Object<'_>) -> Option<Item> {
        let raw = instance::<RawMoment>(date, &self.date)?;
        // SAFETY: every instance has these four bytes.
        state_item(&unsafe { (&raw const (*raw).state).cast::<[u8; 4]>().read() })
    }

    /// The zone is null for a naive one.
    #[inline(always)]
    fn fields(&self, moment: &Object<'_>) -> Option<(Item, *mut PyObject)> {
        let raw = instance::<RawMoment>(moment, &self.datetime)?;
        // SAFETY: every instance has the fields up to `fold`, and the zone if it says so.
        let (mut state, fold, zone) = unsafe {
            (
                (*raw).state,
                (*raw).fold,
                if (*raw).has_zone == 1 { (*raw).zone } else { std::ptr::null_mut() },
            )
        };
        state[2] |= fold << 7;
        Some((state_item(&state)?, zone))
    }

    #[inline]
    pub fn datetime<'py>(&self, moment: &Object<'py>) -> Option<(Item, Option<Object<'py>>)> {
        let (item, zone) = self.fields(moment)?;
        // SAFETY: by the sample, it is null or an object that `moment` keeps alive.
        Some((item, unsafe { Bound::from_borrowed_ptr_or_opt(moment.py(), zone) }))
    }
}

/// Calls with the arguments before the first `None`. PyO3 would make a tuple, under the stable ABI.
#[inline]
pub fn call_with_few<'py>(
    function: &Object<'py>,
    arguments: [Option<Object<'py>>; 3],
) -> PyResult<Object<'py>> {
    let end = std::ptr::null_mut::<PyObject>();
    let [a, b, c] = arguments.each_ref().map(|it| it.as_ref().map_or(end, Bound::as_ptr));
    // SAFETY: the objects are alive and a null ends the list. The result is a new reference, or null.
    unsafe {
        let result = ffi::PyObject_CallFunctionObjArgs(function.as_ptr(), a, b, c, end);
        Bound::from_owned_ptr_or_err(function.py(), result)
    }
}
