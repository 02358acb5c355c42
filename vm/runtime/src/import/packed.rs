//! The second copy of its code that a cache has after the standard one, where no other reader looks.
//!
//! That copy has its functions packed, and so loads in less time and memory. After it come its length,
//! a checksum of both copies, and a mark. So a change to either leaves only the standard one in use.

use taipan_bytecode::marshal::write_packed;
use taipan_object::prelude::*;

use crate::marshal;

/// Changes with the format.
const MARK: &[u8] = b"Tpk1";

fn checksum(data: &[u8]) -> [u8; 4] {
    zlib_rs::crc32::crc32(0, data).to_le_bytes()
}

fn find(data: &[u8]) -> Option<&[u8]> {
    let (checked, sum) = data.strip_suffix(MARK)?.split_last_chunk()?;
    let (copies, len) = checked.split_last_chunk()?;
    let start = copies.len().checked_sub(u32::from_le_bytes(*len) as usize)?;
    (checksum(checked) == *sum).then(|| &copies[start..])
}

/// The value in a `.pyc` file, given what follows its header.
pub fn load(vm: &Vm, data: &[u8]) -> PyResult {
    match find(data) {
        Some(packed) => marshal::load_packed(vm, packed).map(Value::from),
        None => marshal::load(vm, data),
    }
}

/// What goes after `standard`, which is the code as `marshal` writes it. Nothing does if a loader has
/// made code that no compiler would.
pub fn trailer(vm: &Vm, code: &Code, standard: &[u8]) -> PyResult<Vec<u8>> {
    fn is_from(code: &Code, file: &Str) -> bool {
        let mut inner = code.constants().iter().filter_map(Value::downcast);
        code.filename().equals(file) && inner.all(|inner| is_from(inner, file))
    }
    let unit = vm.suppress(Builtin::Exception, code.to_unit(vm))?;
    let Some(unit) = unit.filter(|_| is_from(code, &code.filename())) else {
        return Ok(Vec::new());
    };
    let packed = write_packed(&unit);
    let len = (packed.len() as u32).to_le_bytes();
    let sum = checksum(&[standard, &packed, &len].concat());
    Ok([&packed[..], &len, &sum, MARK].concat())
}
