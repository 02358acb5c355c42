//! Strings of `char` and of `wchar_t`. A width is the size of one of those.

use taipan_object::prelude::*;

use crate::grant;
use crate::raw::Region;

pub const WIDE: usize = 4;

pub fn widen(string: &Str) -> ByteBuf {
    let mut units = ByteBuf::for_size((string.len() + 1) * WIDE);
    string.text().code_points().for_each(|point| units.extend_from_slice(&point.to_le_bytes()));
    units
}

/// `bytes` or a `str`, by the width.
pub fn decode(vm: &Vm, units: &[u8], width: usize) -> PyResult {
    if width == 1 {
        return vm.value(units);
    }
    let mut text = TextBuf::with_capacity(units.len() / WIDE);
    for point in units.as_chunks().0.iter().copied().map(u32::from_le_bytes) {
        if point > char::MAX.into() {
            let message = format!("character U+{point:x} is not in range [U+0000; U+10ffff]");
            return Err(vm.value_error(message));
        }
        text.push(point);
    }
    vm.value(text)
}

pub fn string_at(vm: &Vm, address: usize, width: usize) -> PyResult {
    Region::of_string(vm, grant(vm)?, address, width)?.with_bytes(|units| decode(vm, units, width))
}

/// What comes before the first NUL.
pub fn before_terminator(units: &[u8], width: usize) -> &[u8] {
    let end = match width {
        1 => memchr::memchr(0, units),
        _ => units.as_chunks().0.iter().position(|unit| *unit == [0; WIDE]).map(|at| at * WIDE),
    };
    &units[..end.unwrap_or(units.len())]
}

pub fn read(vm: &Vm, region: &Region, width: usize) -> PyResult {
    region.with_bytes(|units| decode(vm, before_terminator(units, width), width))
}

/// Adds a terminator if there is room for one.
pub fn write(vm: &Vm, region: &Region, units: &[u8], width: usize) -> PyResult<()> {
    region.write(vm, 0, units)?;
    if units.len() + width <= region.len() {
        region.write(vm, units.len(), &[0; WIDE][..width])?;
    }
    Ok(())
}

pub fn expect_str<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Str> {
    value.as_str().ok_or_else(|| {
        vm.type_error(format!(
            "unicode string expected instead of {} instance",
            vm.type_name(value)
        ))
    })
}
