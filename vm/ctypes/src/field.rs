//! `CField`: the descriptor of a field of a structure or a union.

use std::cell::Cell;

use taipan_object::prelude::*;

use crate::ctype::{CType, Kind, Type};
use crate::data::{Data, This};
use crate::raw::Scratch;
use crate::scalar::{Scalar, Sort};
use crate::slot::Slot;
use crate::text;

pub static FIELD: ClassDef = ClassDef::new("ctypes.CField")
    .doc("A field of a structure or a union.")
    .payload::<CField>()
    .members(&[methods::MEMBERS, attributes::MEMBERS]);

#[derive(Clone, Payload)]
#[payload(FIELD)]
pub struct CField {
    pub name: Ref<Str>,
    pub ctype: Type,
    pub offset: usize,
    /// Tells it from the other fields of its class, the inherited ones included.
    pub index: Cell<isize>,
    pub bits: Cell<Option<Bits>>,
    pub is_anonymous: Cell<bool>,
}

/// The part of an integer that a bit field takes. Invariant: it is not empty, and lies within it.
#[derive(Clone, Copy)]
pub struct Bits {
    pub size: u32,
    pub offset: u32,
    scalar: Scalar,
}

type Descriptor = Native<CField>;

impl Bits {
    fn new(vm: &Vm, name: &str, ctype: &CType, size: i64, offset: i64) -> PyResult<Bits> {
        let is_integer =
            |it: &Scalar| matches!(it.sort, Sort::Signed | Sort::Unsigned | Sort::Bool);
        let scalar = ctype.scalar().filter(is_integer).ok_or_else(|| {
            vm.type_error(format!("bit fields not allowed for type {}", ctype.class))
        })?;
        let room = scalar.size() as i64 * 8;
        let fault = match (size, offset) {
            (..=0 | 256.., _) => format!("bit size of field {name} out of range, got {size}"),
            (_, ..0 | 256..) => format!("bit offset of field {name} out of range, got {offset}"),
            _ if size + offset > room => {
                format!("bit field {name} overflows its type ({offset} + {size} > {room})")
            }
            _ => return Ok(Bits { size: size as u32, offset: offset as u32, scalar }),
        };
        Err(vm.value_error(fault))
    }

    fn whole(self, vm: &Vm, slot: &Slot<'_>) -> PyResult<u64> {
        Ok(self.scalar.reorder(slot.region.read(vm, slot.offset, self.scalar.size())?).word())
    }

    fn get(self, vm: &Vm, slot: &Slot<'_>) -> PyResult {
        self.scalar.integer(vm, self.whole(vm, slot)? >> self.offset, self.size)
    }

    fn set(self, vm: &Vm, slot: &Slot<'_>, value: &Value) -> PyResult<()> {
        let scalar = self.scalar;
        let value = match value.payload::<Data>() {
            Some(_) => &vm.get_attr(value, "value")?,
            None => value,
        };
        let new = scalar.reorder(scalar.encode(vm, value)?.0).word() << self.offset;
        let mask = u64::MAX >> (u64::BITS - self.size) << self.offset;
        let bytes = scalar.reorder(Scratch::of_word(self.whole(vm, slot)? & !mask | new & mask));
        slot.region.write(vm, slot.offset, &bytes.0[..scalar.size()])
    }
}

impl CField {
    /// An array of characters is read and written as a string.
    #[inline]
    fn string_width(&self) -> Option<usize> {
        if let Kind::Array { item, .. } = &self.ctype.kind { item.character_width() } else { None }
    }

    #[inline]
    fn get(&self, vm: &Vm, holder: &This) -> PyResult {
        let (region, offset) = (&holder.region(), self.offset);
        let slot = Slot { holder, index: self.index.get(), region, offset };
        match (self.bits.get(), self.string_width()) {
            (Some(bits), _) => bits.get(vm, &slot),
            (_, Some(width)) => text::read(vm, &region.part(vm, offset, self.byte_size())?, width),
            _ => slot.get(vm, &self.ctype),
        }
    }

    #[inline]
    pub fn set(&self, vm: &Vm, holder: &This, value: &Value) -> PyResult<()> {
        let region = &holder.region();
        let slot = Slot { holder, index: self.index.get(), region, offset: self.offset };
        match (self.bits.get(), self.string_width()) {
            (Some(bits), _) => bits.set(vm, &slot, value),
            (_, Some(width)) => self.set_string(vm, &slot, value, width),
            _ => slot.set(vm, &self.ctype, value),
        }
    }

    fn set_string(&self, vm: &Vm, slot: &Slot<'_>, value: &Value, width: usize) -> PyResult<()> {
        let (noun, units) = match (width, value.downcast::<Bytes>()) {
            (1, Some(bytes)) => ("bytes", text::before_terminator(bytes, 1)),
            (1, None) => {
                return Err(vm.type_error(format!("expected bytes, {} found", vm.type_name(value))));
            }
            _ => ("string", &text::widen(text::expect_str(vm, value)?)[..]),
        };
        let (len, room) = (units.len() / width, self.byte_size() / width);
        if len > room {
            return Err(vm.value_error(format!("{noun} too long ({len}, maximum length {room})")));
        }
        text::write(vm, &slot.region.part(vm, slot.offset, self.byte_size())?, units, width)
    }

    fn byte_size(&self) -> usize {
        self.ctype.size.get()
    }
}

#[inline]
fn instance<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a This> {
    value.payload().ok_or_else(|| vm.type_error("not a ctype instance"))
}

#[natives("CField")]
mod methods {
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        vm: &Vm,
        class: &Class,
        #[keyword] name: Ref<Str>,
        #[name("type")] item: &Value,
        byte_size: isize,
        byte_offset: usize,
        index: isize,
        #[name("_internal_use")] is_internal: bool,
        #[or_none] bit_size: Option<i64>,
        #[or_none] bit_offset: Option<i64>,
    ) -> PyResult<Ref<Descriptor>> {
        if !is_internal {
            return Err(vm.type_error(format!("cannot create {class} object")));
        }
        let shown = vm.describe(name.as_value());
        let ctype = CType::find(vm, item)
            .ok_or_else(|| vm.type_error(format!("type of field {shown} must be a C type")))?;
        let size = ctype.size.get();
        if byte_size != size as isize {
            return Err(vm.value_error(format!(
                "byte size of field {shown} ({byte_size}) does not match type size ({size})"
            )));
        }
        let bits = match (bit_size, bit_offset) {
            (None, None) => None,
            (Some(size), Some(offset)) => Some(Bits::new(vm, &shown, &ctype, size, offset)?),
            _ => {
                let message = format!("field {shown}: bit_offset must be specified if bit_size is");
                return Err(vm.value_error(message));
            }
        };
        let (index, bits, is_anonymous) = (index.into(), bits.into(), false.into());
        vm.new_instance(
            class,
            CField { name, ctype, offset: byte_offset, index, bits, is_anonymous },
        )
    }

    #[method]
    fn __get__(vm: &Vm, field: &Descriptor, holder: &Value, _owner: Option<&Value>) -> PyResult {
        if holder.is_none() { Ok(field.to_value()) } else { field.get(vm, instance(vm, holder)?) }
    }

    #[method]
    fn __set__(vm: &Vm, field: &Descriptor, holder: &Value, value: &Value) -> PyResult<()> {
        field.set(vm, instance(vm, holder)?, value)
    }

    #[method]
    fn __delete__(vm: &Vm, _: &Descriptor, holder: &Value) -> PyResult<()> {
        instance(vm, holder).and_then(|_| Err(vm.type_error("can't delete attribute")))
    }

    #[method]
    fn __repr__(vm: &Vm, field: &Descriptor) -> String {
        let extent = match field.bits.get() {
            Some(bits) => format!("bit_size={}, bit_offset={}", bits.size, bits.offset),
            None => format!("size={}", field.byte_size()),
        };
        let (name, class) = (vm.describe(field.name.as_value()), &field.ctype.class);
        format!("<ctypes.CField {name} type={class}, ofs={}, {extent}>", field.offset)
    }
}

#[natives("CField")]
mod attributes {
    /// The field's name.
    #[getter]
    fn name(field: &Descriptor) -> Ref<Str> {
        field.name.clone()
    }

    /// The field's C type.
    #[getter(name = "type")]
    fn class(field: &Descriptor) -> Ref<Class> {
        field.ctype.class.clone()
    }

    /// Where the field, or the integer that holds its bits, starts.
    #[getter]
    fn byte_offset(field: &Descriptor) -> usize {
        field.offset
    }

    /// The same as `byte_offset`.
    #[getter]
    fn offset(field: &Descriptor) -> usize {
        field.offset
    }

    /// The size of the field's type.
    #[getter]
    fn byte_size(field: &Descriptor) -> usize {
        field.byte_size()
    }

    /// The same as `byte_size`, but for a bit field `bit_size << 16 | bit_offset`.
    #[getter]
    fn size(field: &Descriptor) -> usize {
        field.bits.get().map_or(field.byte_size(), |bits| (bits.size << 16 | bits.offset) as usize)
    }

    /// How many bits the field takes.
    #[getter]
    fn bit_size(field: &Descriptor) -> u128 {
        field.bits.get().map_or(field.byte_size() as u128 * 8, |bits| bits.size.into())
    }

    /// How many bits of its integer lie below a bit field.
    #[getter]
    fn bit_offset(field: &Descriptor) -> u32 {
        field.bits.get().map_or(0, |bits| bits.offset)
    }

    /// Whether the field was declared with a number of bits.
    #[getter]
    fn is_bitfield(field: &Descriptor) -> bool {
        field.bits.get().is_some()
    }

    /// Whether the field is listed in `_anonymous_`.
    #[getter]
    fn is_anonymous(field: &Descriptor) -> bool {
        field.is_anonymous.get()
    }
}
