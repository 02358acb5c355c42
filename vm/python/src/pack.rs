//! Copies the host's objects into a packet.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString,
    PyTuple,
};
use taipan::binding::{DEEPEST, Day, Item, Packet, too_deep};

use crate::Object;
use crate::classes::{Calendrical, Kind, Library, decimal_class};
use crate::errors::{as_conversion, conversion_error};
use crate::host::Host;
use crate::layout::{Decimals, Moments};

/// Longer keys of a dict are seldom seen twice.
const LONGEST_KEY: usize = 32;

impl Host {
    #[inline(always)]
    pub fn pack(self: &Arc<Host>, object: &Object<'_>, out: &mut Packet) -> PyResult<()> {
        self.pack_at(object, out, 0)
    }

    #[inline(always)]
    pub fn pack_at(
        self: &Arc<Host>,
        object: &Object<'_>,
        out: &mut Packet,
        depth: usize,
    ) -> PyResult<()> {
        if let Ok(number) = object.cast_exact::<PyFloat>() {
            out.push(Item::Float(number.value().to_bits()));
        } else if object.is_exact_instance_of::<PyInt>()
            && let Ok(number) = object.extract()
        {
            out.push(Item::Int(number));
        } else if let Ok(text) = object.cast_exact::<PyString>() {
            pack_str(text, Item::Str, out)?;
        } else {
            return self.pack_object(object, out, depth);
        }
        Ok(())
    }

    fn pack_object(
        self: &Arc<Host>,
        object: &Object<'_>,
        out: &mut Packet,
        depth: usize,
    ) -> PyResult<()> {
        if object.is_none() {
            out.push(Item::None);
        } else if let Ok(truth) = object.cast::<PyBool>() {
            out.push(Item::Bool(truth.is_true()));
        } else if depth == DEEPEST {
            return Err(conversion_error(object.py(), &too_deep()));
        } else {
            let packed =
                self.kind(object).and_then(|kind| self.pack_as(kind, object, out, depth + 1));
            return packed.map_err(|error| as_conversion(object.py(), error));
        }
        Ok(())
    }

    #[inline(always)]
    fn pack_as(
        self: &Arc<Host>,
        kind: Kind,
        object: &Object<'_>,
        out: &mut Packet,
        depth: usize,
    ) -> PyResult<()> {
        let py = object.py();
        match kind {
            Kind::Decimal => match Decimals::get(py).and_then(|it| it.read(object)) {
                Some(item) => out.push(item),
                None => pack_decimal(object, out)?,
            },
            Kind::Date if let Some(item) = Moments::get(py).and_then(|it| it.date(object)) => {
                out.push(item)
            }
            Kind::DateTime
                if let Some((item, zone)) = Moments::get(py).and_then(|it| it.datetime(object)) =>
            {
                out.push(item);
                match zone {
                    None => out.push(Item::None),
                    Some(zone) if zone.is(&Library::get(py)?.utc) => out.push(Item::Utc),
                    Some(zone) => self.pack_at(&zone, out, depth)?,
                }
            }
            Kind::Date | Kind::DateTime | Kind::Time | Kind::Delta => {
                self.pack_time(&kind, object, out, depth)?
            }
            Kind::FixedZone if object.is(&Library::get(py)?.utc) => out.push(Item::Utc),
            Kind::FixedZone => {
                out.push(Item::FixedZone);
                self.pack_at(&object.call_method0(intern!(py, "__getinitargs__"))?, out, depth)?;
            }
            Kind::Fields(fields) if !(fields.is_record && object.is_callable()) => {
                let shape = out.add_shape(&fields.shape);
                out.push(Item::Instance { shape, fields: fields.names().len() });
                for name in fields.names() {
                    self.pack_at(&object.getattr(name)?, out, depth)?;
                }
            }
            Kind::Constants => {
                if let Kind::Constant(shape) = self.constant(object)? {
                    let shape = out.add_shape(&shape);
                    out.push(Item::Constant { shape });
                }
            }
            Kind::Mapping => self.pack_mapping(object, out, depth)?,
            Kind::Awaitable => {
                let pending = py.import("taipan._tools")?.call_method1("Pending", (object,))?;
                let handle = out.add_handle(Arc::new(self.keep(pending)));
                out.push(Item::Awaitable { handle });
            }
            Kind::Converted => self.pack_at(&self.convert(object)?, out, depth)?,
            Kind::Base | Kind::Fields(_) | Kind::Constant(_) => {
                self.pack_base(object, out, depth)?
            }
        }
        Ok(())
    }

    /// What the copier, or else the VM's `default`, makes of an object that cannot cross as it is.
    pub fn convert<'py>(&self, object: &Object<'py>) -> PyResult<Object<'py>> {
        let py = object.py();
        self.copier(py)?.call_method1(intern!(py, "convert"), (object, self.fallback(py)))
    }

    fn pack_base(
        self: &Arc<Host>,
        object: &Object<'_>,
        out: &mut Packet,
        depth: usize,
    ) -> PyResult<()> {
        let py = object.py();
        if let Ok(list) = object.cast_exact::<PyList>() {
            self.pack_items(Item::List, list.iter().map(Ok), out, depth)?;
        } else if object.is_instance_of::<PyDict>() {
            self.pack_mapping(object, out, depth)?;
        } else if let Some(item) = collection_of(object) {
            self.pack_items(item, object.try_iter()?, out, depth)?;
        } else if let Ok(text) = object.cast::<PyString>() {
            pack_str(text, Item::Str, out)?;
        } else if let Ok(number) = object.cast::<PyFloat>() {
            out.push(Item::Float(number.value().to_bits()));
        } else if object.is_instance_of::<PyInt>() {
            let int = py.get_type::<PyInt>();
            let size = int.call_method1("bit_length", (object,))?.extract::<usize>()? / 8 + 1;
            let signed = PyDict::new(py);
            signed.set_item("signed", true)?;
            let bytes = int.call_method("to_bytes", (object, size, "little"), Some(&signed))?;
            out.push_text(Item::BigInt, bytes.cast::<PyBytes>()?.as_bytes());
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            out.push_text(Item::Bytes, bytes.as_bytes());
        } else if let Ok(bytes) = object.cast::<PyByteArray>() {
            out.push_text(Item::ByteArray, &bytes.to_vec());
        } else if object.is_callable() {
            let handle = out.add_handle(Arc::new(self.keep(object.clone())));
            out.push(Item::Function { handle });
        } else {
            self.pack_at(&self.convert(object)?, out, depth)?;
        }
        Ok(())
    }

    #[inline]
    fn pack_items<'py>(
        self: &Arc<Host>,
        item: fn(usize) -> Item,
        parts: impl Iterator<Item = PyResult<Object<'py>>>,
        out: &mut Packet,
        depth: usize,
    ) -> PyResult<()> {
        let (start, mut count) = (out.mark(), 0);
        out.push(Item::Absent);
        for part in parts {
            self.pack_at(&part?, out, depth)?;
            count += 1;
        }
        out.amend(start, item(count));
        Ok(())
    }

    fn pack_mapping(
        self: &Arc<Host>,
        mapping: &Object<'_>,
        out: &mut Packet,
        depth: usize,
    ) -> PyResult<()> {
        let (start, mut count) = (out.mark(), 0);
        out.push(Item::Absent);
        let mut add = |key: &Object<'_>, value: &Object<'_>| {
            count += 1;
            match key.cast_exact::<PyString>() {
                Ok(key) => pack_str(key, key_item, out)?,
                Err(_) => self.pack_at(key, out, depth)?,
            }
            self.pack_at(value, out, depth)
        };
        if let Ok(dict) = mapping.cast_exact::<PyDict>() {
            let len = dict.len();
            for (key, value) in dict.iter().take(len) {
                add(&key, &value)?;
                // Converting a value runs Python code.
                if dict.len() != len {
                    return Err(conversion_error(
                        dict.py(),
                        "a dict changed while it was being copied",
                    ));
                }
            }
        } else {
            for key in mapping.try_iter()? {
                let key = key?;
                add(&key, &mapping.get_item(&key)?)?;
            }
        }
        out.amend(start, Item::Dict(count));
        Ok(())
    }

    fn pack_time(
        self: &Arc<Host>,
        kind: &Kind,
        object: &Object<'_>,
        out: &mut Packet,
        depth: usize,
    ) -> PyResult<()> {
        /// The first protocol that keeps `fold`.
        const PROTOCOL: u8 = 4;
        let (py, library) = (object.py(), Library::get(object.py())?);
        let reduce = |class: &Calendrical| class.reduce.bind(py).clone();
        let reduced = match kind {
            Kind::Date => reduce(&library.date).call1((object,)),
            Kind::Delta => reduce(&library.delta).call1((object,)),
            Kind::Time => reduce(&library.time).call1((object, PROTOCOL)),
            _ => reduce(&library.datetime).call1((object, PROTOCOL)),
        };
        let arguments = reduced?.cast_into::<PyTuple>()?.get_item(1)?.cast_into::<PyTuple>()?;
        if let Kind::Delta = kind {
            let (days, seconds, microseconds): (i32, i64, i64) = arguments.extract()?;
            out.push(Item::Delta { days, microseconds: seconds * 1_000_000 + microseconds });
            return Ok(());
        }
        let state = arguments.get_borrowed_item(0)?;
        let item = state_item(state.cast::<PyBytes>()?.as_bytes());
        out.push(item.ok_or_else(|| conversion_error(py, "the state of a date is unknown"))?);
        match arguments.len() {
            _ if let Kind::Date = kind => {}
            1 => out.push(Item::None),
            _ => self.pack_at(&*arguments.get_borrowed_item(1)?, out, depth)?,
        }
        Ok(())
    }
}

/// From the bytes that the pickle of a `date`, a `time` or a `datetime` holds.
#[inline]
pub fn state_item(state: &[u8]) -> Option<Item> {
    const FOLD: u8 = 0x80;
    let day = |[high, low, month, day]: [u8; 4]| Day {
        year: u16::from_be_bytes([high, low]),
        month: month & !FOLD,
        day,
    };
    let clock = |[hour, minute, second, high, middle, low]: [u8; 6]| {
        let seconds = (i64::from(hour & !FOLD) * 60 + i64::from(minute)) * 60 + i64::from(second);
        seconds * 1_000_000 + i64::from(u32::from_be_bytes([0, high, middle, low]))
    };
    Some(match state.len() {
        4 => Item::Date(day(*state.first_chunk()?)),
        6 => Item::Time { fold: state[0] & FOLD != 0, microseconds: clock(*state.first_chunk()?) },
        10 => Item::DateTime {
            day: day(*state.first_chunk()?),
            fold: state[2] & FOLD != 0,
            microseconds: clock(*state.last_chunk()?),
        },
        _ => return None,
    })
}

pub fn key_item(len: usize) -> Item {
    if len <= LONGEST_KEY { Item::Key(len) } else { Item::Str(len) }
}

#[inline(always)]
fn pack_str(
    text: &Bound<'_, PyString>,
    item: impl FnOnce(usize) -> Item,
    out: &mut Packet,
) -> PyResult<()> {
    match text.to_str() {
        Ok(text) => out.push_text(item, text.as_bytes()),
        Err(_) => out.push_text(item, with_surrogates(text)?.as_bytes()),
    }
    Ok(())
}

#[cold]
fn with_surrogates<'py>(text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyBytes>> {
    let class = text.py().get_type::<PyString>();
    Ok(class.call_method1("encode", (text, "utf-8", "surrogatepass"))?.cast_into()?)
}

fn collection_of(object: &Object<'_>) -> Option<fn(usize) -> Item> {
    Some(match () {
        () if object.is_instance_of::<PyList>() => Item::List,
        () if object.is_instance_of::<PyTuple>() => Item::Tuple,
        () if object.is_instance_of::<PySet>() => Item::Set,
        () if object.is_instance_of::<PyFrozenSet>() => Item::FrozenSet,
        () => return None,
    })
}

#[cold]
fn pack_decimal(number: &Object<'_>, out: &mut Packet) -> PyResult<()> {
    let text = decimal_class(number.py())?.call_method1("__str__", (number,))?;
    pack_str(text.cast()?, Item::DecimalText, out)
}
