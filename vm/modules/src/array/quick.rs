//! The shortcuts of subscripts, for arrays of numbers.

use taipan_object::prelude::*;

use super::Array;

pub(super) fn flat(array: &Value) -> Option<&Flat> {
    Some(array.payload::<Array>()?.memory.flat())
}

macro_rules! subscripts {
    ($($code:literal $integer:ty),*) => {
        #[inline(always)]
        pub(super) fn get(vm: &Vm, array: &Value, index: &Value) -> Option<Value> {
            let (array, index) = (array.payload::<Array>()?, index.as_small_int()?);
            let memory = &array.memory;
            if array.kind.letter == b'd' {
                return Some(vm.new_float(f64::from_ne_bytes(memory.item(index)?)));
            }
            get_other(vm, array, index)
        }

        /// Apart, so that the commonest kind does not go through a table of jumps.
        #[inline(never)]
        fn get_other(vm: &Vm, array: &Array, index: i64) -> Option<Value> {
            let memory = &array.memory;
            Some(match array.kind.letter {
                b'f' => vm.new_float(f32::from_ne_bytes(memory.item(index)?).into()),
                $($code => vm.new_int(i64::try_from(<$integer>::from_ne_bytes(memory.item(index)?)).ok()?),)*
                _ => return None,
            })
        }

        #[inline(always)]
        pub(super) fn set(_: &Vm, array: &Value, index: &Value, value: &Value) -> Option<Value> {
            let (array, index) = (array.payload::<Array>()?, index.as_small_int()?);
            let memory = &array.memory;
            if array.kind.letter == b'd' {
                return memory.set_item(index, value.as_float()?.to_ne_bytes()).map(|()| Value::NONE);
            }
            set_other(array, index, value.clone())
        }

        #[inline(never)]
        fn set_other(array: &Array, index: i64, value: Value) -> Option<Value> {
            let memory = &array.memory;
            match array.kind.letter {
                b'f' => memory.set_item(index, (value.as_float()? as f32).to_ne_bytes()),
                $($code => memory.set_item(index, <$integer>::try_from(value.as_small_int()?).ok()?.to_ne_bytes()),)*
                _ => None,
            }
            .map(|()| Value::NONE)
        }
    };
}

subscripts! {
    b'b' i8, b'B' u8, b'h' i16, b'H' u16, b'i' i32, b'I' u32,
    b'l' std::ffi::c_long, b'L' std::ffi::c_ulong, b'q' i64, b'Q' u64
}
