//! Packing values into a layout, and unpacking them.

use taipan_builtins::buffer::{ByteString, Meaning, Scalar};
use taipan_builtins::complex::to_complex;
use taipan_object::prelude::*;

use super::error;
use super::layout::{Content, Layout, Run};

/// The run and the offset of each value of a layout.
struct Places<'a> {
    runs: &'a [Run],
    /// How many values of the first run have been passed.
    passed: usize,
}

impl<'a> Iterator for Places<'a> {
    type Item = (&'a Run, usize);

    #[inline(always)]
    fn next(&mut self) -> Option<(&'a Run, usize)> {
        loop {
            let (run, later) = self.runs.split_first()?;
            if self.passed < run.count {
                self.passed += 1;
                return Some((run, run.offset + (self.passed - 1) * run.size));
            }
            (self.runs, self.passed) = (later, 0);
        }
    }
}

impl Layout {
    fn places(&self) -> Places<'_> {
        Places { runs: &self.runs, passed: 0 }
    }

    #[inline]
    fn ordered(&self, scalar: Scalar, bits: u64) -> u64 {
        if self.is_swapped { scalar.swap(bits) } else { bits }
    }

    /// `bytes` are at least as long as the layout.
    pub fn unpack(&self, vm: &Vm, bytes: &[u8]) -> PyResult<Ref<Tuple>> {
        if self.value_count == 0 {
            return Ok(vm.empty_tuple());
        }
        let mut places = self.places();
        vm.gather_tuple(
            self.value_count,
            #[inline(always)]
            |_| {
                Ok(places.next().map(
                    #[inline(always)]
                    |(run, offset)| match run.content {
                        Content::Scalar(scalar) => {
                            scalar.decode(vm, self.load(scalar, &bytes[offset..]))
                        }
                        _ => self.unpack_compound(vm, run, &bytes[offset..][..run.size]),
                    },
                ))
            },
        )
    }

    #[inline(always)]
    fn load(&self, scalar: Scalar, bytes: &[u8]) -> u64 {
        self.ordered(scalar, scalar.load(bytes))
    }

    #[inline(never)]
    fn unpack_compound(&self, vm: &Vm, run: &Run, bytes: &[u8]) -> Value {
        match (run.content, bytes) {
            (Content::Complex(part), _) => {
                let [real, imaginary] =
                    [0, part.size()].map(|at| part.decode_float(self.load(part, &bytes[at..])));
                vm.new_complex(real, imaginary)
            }
            (Content::CountedBytes, [count, rest @ ..]) => {
                vm.new_bytes(&rest[..rest.len().min((*count).into())]).into()
            }
            _ => vm.new_bytes(bytes).into(),
        }
    }

    /// `function` is for the message about a wrong number of values.
    pub fn pack(&self, vm: &Vm, function: &str, values: &[Value]) -> PyResult<Ref<Bytes>> {
        if values.len() != self.value_count {
            let (expected, given) = (self.value_count, values.len());
            return Err(error(
                vm,
                format!("{function} expected {expected} items for packing (got {given})"),
            ));
        }
        let mut outcome = Ok(());
        let packed = vm.build_bytes(self.size, |out| {
            out.push_written(self.size, |room| outcome = self.pack_all(vm, values, room))
        });
        outcome.and(packed)
    }

    #[inline(always)]
    fn pack_all(&self, vm: &Vm, values: &[Value], room: &mut [u8]) -> PyResult<()> {
        for ((run, offset), value) in self.places().zip(values) {
            let room = &mut room[offset..][..run.size];
            match run.content {
                Content::Scalar(scalar) if let Some(bits) = scalar.quick_encode(value) => {
                    scalar.store(room, self.ordered(scalar, bits))
                }
                _ => self.pack_one(vm, run, value, room)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn pack_one(&self, vm: &Vm, run: &Run, value: &Value, room: &mut [u8]) -> PyResult<()> {
        let code = char::from(run.code);
        let store =
            |scalar: Scalar, room: &mut [u8], bits| scalar.store(room, self.ordered(scalar, bits));
        let copy = |room: &mut [u8]| {
            let refuse = || error(vm, format!("argument for '{code}' must be a bytes object"));
            let bytes = ByteString::of(value).ok_or_else(refuse)?.bytes();
            let count = bytes.len().min(room.len());
            room[..count].copy_from_slice(&bytes[..count]);
            Ok(count)
        };
        match (run.content, room) {
            (Content::Scalar(scalar), room) => {
                store(scalar, room, bits_of(vm, code, scalar, value)?)
            }
            (Content::Complex(part), room) => {
                let number =
                    to_complex(vm, value).map_err(|raised| wrong_type(vm, raised, "complex"))?;
                // In the machine's own order, a part that is too large becomes infinite.
                let is_cast = part.size == 4 && !self.is_swapped;
                let bits =
                    |it: f64| float_bits(vm, part, if is_cast { (it as f32).into() } else { it });
                store(part, room, bits(number.re)?);
                store(part, &mut room[part.size()..], bits(number.im)?);
            }
            (Content::CountedBytes, [count, rest @ ..]) => *count = copy(rest)?.min(255) as u8,
            (_, room) => drop(copy(room)?),
        }
        Ok(())
    }
}

#[cold]
fn wrong_type(vm: &Vm, raised: Raised, wanted: &str) -> Raised {
    vm.catch(raised);
    error(vm, format!("required argument is not a {wanted}"))
}

fn float_bits(vm: &Vm, scalar: Scalar, number: f64) -> PyResult<u64> {
    let code = if scalar.size == 2 { 'e' } else { 'f' };
    scalar
        .encode_float(number)
        .ok_or_else(|| vm.overflow_error(format!("float too large to pack with {code} format")))
}

#[inline]
fn bits_of(vm: &Vm, code: char, scalar: Scalar, value: &Value) -> PyResult<u64> {
    match scalar.meaning {
        Meaning::Float => {
            let number = vm.to_float(value).map_err(|raised| wrong_type(vm, raised, "float"))?;
            if value.as_int().is_some() && scalar.encode_float(number).is_none() {
                return Err(error(vm, "int too large to convert"));
            }
            float_bits(vm, scalar, number)
        }
        Meaning::Bool | Meaning::Byte => scalar
            .encode(vm, value)?
            .map_err(|_| error(vm, "char format requires a bytes object of length 1")),
        _ if !vm.has_index(value) => Err(error(vm, "required argument is not an integer")),
        _ => vm.with_index(value, |number| {
            // A pointer may be given with either sign.
            let is_signed = code == 'P' && number.is_negative();
            let scalar =
                if is_signed { Scalar { meaning: Meaning::Signed, ..scalar } } else { scalar };
            scalar.encode_int(number).map_err(|_| {
                if code == 'P' {
                    return error(vm, "int too large to convert");
                }
                let (least, greatest) = scalar.limits();
                error(vm, format!("'{code}' format requires {least} <= number <= {greatest}"))
            })
        }),
    }
}
