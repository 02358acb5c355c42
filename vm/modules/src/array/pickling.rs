//! Copying arrays, and pickling them so that a machine with other C types can read them.

use taipan_builtins::buffer::{Meaning, Scalar};
use taipan_builtins::codec;
use taipan_object::prelude::*;

use super::kind::{Kind, TYPE_CODES};
use super::{ARRAY, Array, This};
use crate::arguments::single_character;

/// The machine formats come in pairs: little-endian, then big-endian. The first is for bytes, where
/// it is unsigned, then signed.
const FORMATS: [(Meaning, u8); 9] = [
    (Meaning::Unsigned, 1),
    (Meaning::Unsigned, 2),
    (Meaning::Signed, 2),
    (Meaning::Unsigned, 4),
    (Meaning::Signed, 4),
    (Meaning::Unsigned, 8),
    (Meaning::Signed, 8),
    (Meaning::Float, 4),
    (Meaning::Float, 8),
];
const SIGNED_BYTE: usize = 1;
/// These are numbered after the pairs.
const TEXT_FORMATS: [&str; 4] = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"];
const IS_BIG_ENDIAN: bool = cfg!(target_endian = "big");

fn machine_format(kind: Kind) -> usize {
    match FORMATS.iter().position(|format| *format == (kind.scalar.meaning, kind.scalar.size)) {
        _ if kind.is_text => 2 * FORMATS.len() + 2 + usize::from(IS_BIG_ENDIAN),
        Some(0) => 0,
        Some(pair) => 2 * pair + usize::from(IS_BIG_ENDIAN),
        None => SIGNED_BYTE,
    }
}

/// The items of a foreign format, and a kind that can hold them.
fn translate(vm: &Vm, kind: Kind, format: usize, bytes: &[u8]) -> PyResult<(Kind, Value)> {
    let Some(&(meaning, size)) = FORMATS.get(format / 2) else {
        let encoding = TEXT_FORMATS[format - 2 * FORMATS.len()];
        return Ok((kind, codec::decode(vm, bytes, encoding, "surrogatepass")?.into()));
    };
    let scalar =
        Scalar { meaning: if format == SIGNED_BYTE { Meaning::Signed } else { meaning }, size };
    if !bytes.len().is_multiple_of(scalar.size()) {
        return Err(vm.value_error("string length is not a multiple of itemsize"));
    }
    let must_swap = (format % 2 == 1) != IS_BIG_ENDIAN;
    let bits = bytes.chunks(scalar.size()).map(|item| scalar.load(item));
    let items =
        bits.map(|bits| scalar.decode(vm, if must_swap { scalar.swap(bits) } else { bits }));
    let mut kinds = TYPE_CODES.chars().filter_map(|code| Kind::of(code.into()));
    let fitting = kinds.find(|it| it.scalar == scalar && !it.is_text && meaning != Meaning::Float);
    Ok((fitting.unwrap_or(kind), vm.new_list(items.collect()).into()))
}

#[natives("array")]
pub(super) mod functions {
    /// Rebuild a pickled array.
    #[function]
    fn _array_reconstructor(
        vm: &Vm,
        arraytype: &Class,
        typecode: &Value,
        mformat_code: i32,
        items: &Bytes,
    ) -> PyResult<Ref<This>> {
        if !arraytype.is_subclass_of(vm.class(&ARRAY)) {
            return Err(vm.type_error(format!("{arraytype} is not a subtype of array.array")));
        }
        let code = single_character(vm, typecode).map_err(|found| {
            vm.type_error(format!(
                "_array_reconstructor() argument 2 must be a unicode character, not {found}"
            ))
        })?;
        let kind = Kind::of(code)
            .ok_or_else(|| vm.value_error("second argument must be a valid type code"))?;
        let format = usize::try_from(mformat_code)
            .ok()
            .filter(|it| *it < 2 * FORMATS.len() + TEXT_FORMATS.len());
        let (kind, source) = match format {
            Some(format) if format == machine_format(kind) => (kind, items.to_value()),
            Some(format) => translate(vm, kind, format, items)?,
            None => {
                return Err(vm.value_error("third argument must be a valid machine format code."));
            }
        };
        let array = Array::new(kind, Default::default());
        array.fill_from(vm, &source)?;
        vm.new_instance(arraytype, array)
    }
}

#[natives("array")]
pub(super) mod methods {
    #[method]
    fn __copy__(vm: &Vm, array: &This) -> Ref<This> {
        array.like(vm, taipan_builtins::container::copy_of(&array.memory.bytes()))
    }

    #[method]
    fn __deepcopy__(vm: &Vm, array: &This, _memo: &Value) -> Ref<This> {
        __copy__(vm, array)
    }

    #[method]
    fn __reduce_ex__(vm: &Vm, array: Ref<This>, protocol: i64) -> PyResult {
        let (class, state) =
            (vm.class_of(array.as_value()), vm.find_attr(array.as_value(), Name::__dict__)?);
        if protocol < 3 {
            return vm.value((
                class,
                (array.kind.code, array.items(vm).collect::<PyResult<Vec<_>>>()?),
                state,
            ));
        }
        let rebuild = vm.import_from("array", "_array_reconstructor")?;
        vm.value((
            rebuild,
            (class, array.kind.code, machine_format(*array.kind), &*array.memory.bytes()),
            state,
        ))
    }
}
