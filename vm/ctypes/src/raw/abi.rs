//! Tells libffi how a value is passed.

use std::cell::UnsafeCell;
use std::ptr;
use std::rc::Rc;

use libffi_sys::{self as ffi, ffi_type};

use crate::scalar::{Scalar, Sort};

/// On every system, a larger structure is passed in memory whatever its fields.
pub const MOST_BYTES_IN_REGISTERS: usize = 64;

/// A real or integer scalar somewhere in a structure.
pub struct Leaf {
    pub offset: usize,
    pub size: usize,
    pub is_real: bool,
}

struct Aggregate {
    description: UnsafeCell<ffi_type>,
    _elements: Vec<*mut ffi_type>,
    _owners: Vec<AbiType>,
}

/// Invariant: `description` is one of libffi's own, or is in `_owner`.
#[derive(Clone)]
pub struct AbiType {
    pub(super) description: *mut ffi_type,
    _owner: Option<Rc<Aggregate>>,
}

macro_rules! primitive {
    ($name:ident) => {
        AbiType { description: &raw mut ffi::$name, _owner: None }
    };
}

impl AbiType {
    pub fn void() -> AbiType {
        primitive!(ffi_type_void)
    }

    #[inline]
    pub fn of_scalar(scalar: Scalar) -> AbiType {
        AbiType::primitive(scalar.sort, scalar.size())
    }

    #[inline]
    fn primitive(sort: Sort, size: usize) -> AbiType {
        use Sort::*;
        match (sort, size) {
            (Address | String | WideString | Object, _) => primitive!(ffi_type_pointer),
            (Real, 4) => primitive!(ffi_type_float),
            (Real, 8) => primitive!(ffi_type_double),
            (Real, _) => primitive!(ffi_type_longdouble),
            (Complex, 8) => primitive!(ffi_type_complex_float),
            (Complex, 16) => primitive!(ffi_type_complex_double),
            (Complex, _) => primitive!(ffi_type_complex_longdouble),
            (Unsigned | Bool, 1) => primitive!(ffi_type_uint8),
            (Unsigned, 2) => primitive!(ffi_type_uint16),
            (Unsigned, 4) => primitive!(ffi_type_uint32),
            (_, 1) => primitive!(ffi_type_sint8),
            (_, 2) => primitive!(ffi_type_sint16),
            (_, 4) => primitive!(ffi_type_sint32),
            _ => primitive!(ffi_type_sint64),
        }
    }

    fn aggregate(size: usize, align: u16, owners: Vec<AbiType>) -> AbiType {
        let mut elements: Vec<_> =
            owners.iter().map(|it| it.description).chain([ptr::null_mut()]).collect();
        let description = UnsafeCell::new(ffi_type {
            size,
            alignment: align,
            type_: ffi::FFI_TYPE_STRUCT,
            elements: elements.as_mut_ptr(),
        });
        let owner = Rc::new(Aggregate { description, _elements: elements, _owners: owners });
        AbiType { description: owner.description.get(), _owner: Some(owner) }
    }

    /// libffi knows no unions, bit fields or packing. So it gets a plain structure that the calling
    /// convention treats alike: a row of units, each of them real only if all that is in it is.
    pub fn of_record(size: usize, align: u16, leaves: &[Leaf]) -> AbiType {
        let unit = leaves.iter().map(|leaf| leaf.size).max().unwrap_or(1);
        let is_irregular = |leaf: &Leaf| {
            !leaf.offset.is_multiple_of(leaf.size) || unit > size_of::<u64>() && leaf.size != unit
        };
        if leaves.is_empty() || leaves.iter().any(is_irregular) {
            let byte = vec![primitive!(ffi_type_uint8)];
            let too_large = AbiType::aggregate(2 * MOST_BYTES_IN_REGISTERS, 1, byte);
            return AbiType::aggregate(size, align, vec![too_large]);
        }
        // libffi would look for such a result in the wrong register, were it wrapped.
        if unit > size_of::<u64>() && size == unit {
            return primitive!(ffi_type_longdouble);
        }
        let last = leaves.iter().map(|leaf| leaf.offset / unit).max().unwrap_or(0);
        let elements = (0..=last).map(|position| {
            let mut inside = leaves.iter().filter(|leaf| leaf.offset / unit == position);
            let sort = if inside.all(|leaf| leaf.is_real) { Sort::Real } else { Sort::Unsigned };
            AbiType::primitive(if unit < size_of::<f32>() { Sort::Unsigned } else { sort }, unit)
        });
        AbiType::aggregate(size, align, elements.collect())
    }

    pub(super) fn size(&self) -> usize {
        // SAFETY: see the invariant.
        unsafe { (*self.description).size }
    }
}
