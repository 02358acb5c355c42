//! Copies the VM's values into a packet, within the limits of the call.

use super::classes::Layout;
use super::{DEEPEST, Day, Item, Packet, foreign, too_deep};
use crate::raw::time::{self, Plain, Reading};
use crate::raw::{self, Builtin, Int, Value};
use crate::{Bytes, Error, Result, Vm};

/// About what an object costs on its way, and then in the host.
pub(crate) const BYTES_PER_OBJECT: usize = 64;
/// Longer keys of a dict are seldom seen twice.
const LONGEST_KEY: usize = 32;

impl Vm {
    /// For inside a call.
    #[inline(always)]
    pub(super) fn pack(&self, value: &Value, out: &mut Packet) -> Result<()> {
        self.pack_at(value, out, 0)
    }

    #[inline(always)]
    fn pack_at(&self, value: &Value, out: &mut Packet, depth: usize) -> Result<()> {
        if let Some(number) = value.as_small_int() {
            out.push(Item::Int(number));
        } else if let Some(number) = value.as_float().filter(|_| value.is_exactly(Builtin::Float)) {
            out.push(Item::Float(number.to_bits()));
        } else if let Some(truth) = value.as_bool() {
            out.push(Item::Bool(truth));
        } else {
            return self.pack_object(value, out, depth);
        }
        Ok(())
    }

    #[inline]
    fn pack_text(&self, item: fn(usize) -> Item, text: &[u8], out: &mut Packet) -> Result<()> {
        // A short one is within what was counted for its place.
        if text.len() > LONGEST_KEY {
            self.count_copy(text.len())?;
        }
        out.push_text(item, text);
        Ok(())
    }

    fn pack_object(&self, value: &Value, out: &mut Packet, depth: usize) -> Result<()> {
        if let Some(text) = value.exact::<raw::Str>() {
            return self.pack_text(Item::Str, text.as_bytes(), out);
        } else if value.is_none() {
            out.push(Item::None);
            return Ok(());
        } else if depth == DEEPEST {
            return Err(Error::new("ValueError", too_deep()));
        }
        let class = self.raw().class_of(value);
        let is_native = class.definition().is_some();
        if is_native && self.pack_builtin(value, out, depth + 1)? {
            return Ok(());
        }
        let mut layout = self.layout(class.as_value(), false)?;
        if let Layout::Constants = *layout {
            layout = self.layout(value, true)?;
        }
        match &*layout {
            Layout::Fields(shape, names) => {
                self.count_copy((names.len() + 1) * BYTES_PER_OBJECT)?;
                let shape = out.add_shape(shape);
                out.push(Item::Instance { shape, fields: names.len() });
                for name in names {
                    self.pack_at(
                        &self.lift(self.raw().get_interned_attr(value, name))?,
                        out,
                        depth + 1,
                    )?;
                }
            }
            Layout::Constant(shape) => {
                let shape = out.add_shape(shape);
                out.push(Item::Constant { shape });
            }
            _ if !is_native && self.pack_builtin(value, out, depth + 1)? => {}
            _ => {
                let name =
                    class.name().text().to_string_lossy().chars().take(100).collect::<String>();
                let message = format!("a '{name}' object cannot be copied into or out of a Vm");
                return Err(Error::new("TypeError", message));
            }
        }
        Ok(())
    }

    fn pack_items(
        &self,
        item: fn(usize) -> Item,
        items: impl Iterator<Item = Value>,
        out: &mut Packet,
        depth: usize,
    ) -> Result<()> {
        // The copier may run the script's code, which can change the container.
        let (start, mut count) = (out.mark(), 0);
        out.push(Item::Absent);
        for part in items {
            self.count_copy(BYTES_PER_OBJECT)?;
            self.pack_at(&part, out, depth)?;
            count += 1;
        }
        out.amend(start, item(count));
        Ok(())
    }

    /// Says whether the value is of a kind that has an item of its own, or of a subclass of one.
    fn pack_builtin(&self, value: &Value, out: &mut Packet, depth: usize) -> Result<bool> {
        let vm = self.raw();
        if let Some(number) = raw::as_decimal(value) {
            match (u128::try_from(number.coefficient()), i32::try_from(number.exponent())) {
                (Ok(coefficient), Ok(exponent)) if number.is_finite() => {
                    out.push(Item::decimal(number.is_negative(), coefficient, exponent));
                }
                _ => {
                    let text = self.lift(vm.value(number.clone()).and_then(|it| vm.str(&it)))?;
                    self.pack_text(Item::DecimalText, text.as_bytes(), out)?;
                }
            }
        } else if let Some(plain) = Plain::of(value) {
            self.pack_time(plain, out, depth)?;
        } else if let Some(list) = value.downcast::<raw::List>() {
            self.pack_items(Item::List, list.iter(), out, depth)?;
        } else if let Some(tuple) = value.downcast::<raw::Tuple>() {
            self.pack_items(Item::Tuple, tuple.iter().cloned(), out, depth)?;
        } else if value.downcast::<raw::Dict>().is_some() {
            let entries = self.wrap(value.clone()).entries()?;
            self.count_copy(entries.len() * 2 * BYTES_PER_OBJECT)?;
            out.push(Item::Dict(entries.len()));
            for (key, value) in entries {
                match key.raw.exact::<raw::Str>().filter(|it| it.byte_len() <= LONGEST_KEY) {
                    Some(key) => out.push_text(Item::Key, key.as_bytes()),
                    None => self.pack_at(&key.raw, out, depth)?,
                }
                self.pack_at(&value.raw, out, depth)?;
            }
        } else if let Some(set) = value.downcast::<raw::Set>() {
            let item = if vm.is_a(value, Builtin::Set) { Item::Set } else { Item::FrozenSet };
            self.pack_items(item, set.entries().map(|(item, _)| item), out, depth)?;
        } else if value.is(&time::utc(vm)) {
            out.push(Item::Utc);
        } else if vm.has_class(value, time::fixed_zone_class(vm)) {
            out.push(Item::FixedZone);
            self.pack_at(&self.lift(vm.call_method(value, "__getinitargs__", &[]))?, out, depth)?;
        } else {
            return self.pack_scalar(value, out);
        }
        Ok(true)
    }

    fn pack_scalar(&self, value: &Value, out: &mut Packet) -> Result<bool> {
        if let Some(text) = value.as_str() {
            self.pack_text(Item::Str, text.as_bytes(), out)?;
        } else if let Some(number) = value.as_float() {
            out.push(Item::Float(number.to_bits()));
        } else if let Some(number) = value.as_int() {
            match number {
                Int::Small(number) => out.push(Item::Int(number)),
                Int::Big(big) if let Ok(number) = big.try_into() => out.push(Item::Int(number)),
                Int::Big(big) => self.pack_text(Item::BigInt, &big.to_le_bytes(), out)?,
            }
        } else if let Some(bytes) = value.downcast::<raw::Bytes>() {
            self.pack_text(Item::Bytes, bytes, out)?;
        } else if self.raw().is_a(value, &taipan_builtins::bytes::BYTE_ARRAY) {
            let Bytes(bytes) = self.wrap(value.clone()).to()?;
            out.push_text(Item::ByteArray, &bytes);
        } else if let Some(handle) = foreign::handle_of(value) {
            let handle = out.add_handle(handle);
            out.push(Item::Function { handle });
        } else if crate::host::is_host_future(&self.wrap(value.clone())) {
            return Err(Error::new(
                "TypeError",
                "a call of the host's async function was not awaited",
            ));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn pack_time(&self, plain: Plain, out: &mut Packet, depth: usize) -> Result<()> {
        let calendar = |[year, month, day]: [i32; 3]| Day {
            year: year as u16,
            month: month as u8,
            day: day as u8,
        };
        let (item, zone) = match plain {
            Plain::Date(day) => (Item::Date(calendar(day)), None),
            Plain::Delta(microseconds) => (Item::delta(microseconds), None),
            Plain::DateTime(day, Reading { microseconds, fold, zone }) => {
                (Item::DateTime { day: calendar(day), fold, microseconds }, Some(zone))
            }
            Plain::Time(Reading { microseconds, fold, zone }) => {
                (Item::Time { fold, microseconds }, Some(zone))
            }
        };
        out.push(item);
        zone.map_or(Ok(()), |zone| self.pack_at(&zone, out, depth))
    }
}
