//! A call from Python to C.

use smallvec::SmallVec;
use taipan_host::NativeCode;
use taipan_object::prelude::*;

use super::signature::{Converter, Returned};
use super::{CDECL, Errno, KEEPS_TURN, MOST_ARGUMENTS, Prototype, USES_ERRNO};
use crate::argument::{self, ARGUMENT_ERROR, Adapted, Passed};
use crate::ctype::{CType, Kind};
use crate::data::{Data, type_of};
use crate::grant;
use crate::raw::{self, AbiType, Conduct, Interface, Region, Scratch};
use crate::scalar::{Scalar, Sort};

/// Where libffi finds an argument, or leaves the result.
enum Place {
    Scalar(Scratch),
    Record(Region),
}

impl Place {
    #[inline]
    fn address(&mut self, grant: NativeCode) -> usize {
        match self {
            Place::Scalar(bytes) => std::ptr::from_mut(bytes).expose_provenance(),
            Place::Record(region) => region.address(grant),
        }
    }
}

fn check_count(vm: &Vm, flags: i32, declared: usize, given: usize) -> PyResult<()> {
    let takes_more = flags & CDECL != 0 || declared == 0;
    if given < declared || given > declared && !takes_more {
        let bound = if takes_more { "at least " } else { "" };
        let plural = if declared == 1 { "" } else { "s" };
        return Err(vm.type_error(format!(
            "this function takes {bound}{declared} argument{plural} ({given} given)"
        )));
    }
    if given > MOST_ARGUMENTS {
        let message = format!("too many arguments ({given}), maximum is {MOST_ARGUMENTS}");
        return Err(vm.raise(&ARGUMENT_ERROR, message));
    }
    Ok(())
}

/// Also returns what must outlive the call.
#[inline]
fn place(
    vm: &Vm,
    converter: Option<&Converter>,
    value: &Value,
    position: usize,
) -> PyResult<(AbiType, Place, Option<Value>)> {
    let adapted =
        converter.map_or_else(|| Ok(Adapted::Value(value.clone())), |it| it.adapt(vm, value));
    Ok(match argument::pass(vm, adapted?, position)? {
        Passed::Scalar(argument) => {
            (AbiType::of_scalar(argument.scalar()), Place::Scalar(argument.bytes()), argument.kept)
        }
        Passed::Record(record) => {
            let ctype = type_of(vm, &record);
            let copy = Region::new(vm, ctype.size.get(), ctype.align.get())?;
            copy.copy_from(vm, 0, &record.region(), copy.len())?;
            (ctype.abi(vm)?, Place::Record(copy), Some(record.into()))
        }
    })
}

#[inline]
fn result_place(vm: &Vm, returned: Option<&Returned>) -> PyResult<(AbiType, Place)> {
    let small = Place::Scalar(Scratch::default());
    let Some(ctype) = returned.and_then(|it| it.ctype.as_ref()) else {
        let is_void = returned.is_some_and(|it| it.given.is_none());
        return Ok((
            if is_void { AbiType::void() } else { AbiType::of_scalar(Scalar::INT) },
            small,
        ));
    };
    let place = match ctype.kind {
        Kind::Array { .. } => return Err(vm.type_error("a C function cannot return an array")),
        Kind::Record { .. } => Place::Record(Region::new(vm, ctype.size.get(), ctype.align.get())?),
        _ => small,
    };
    Ok((ctype.abi(vm)?, place))
}

#[inline]
fn typed_result(vm: &Vm, grant: NativeCode, ctype: &CType, mut place: Place) -> PyResult {
    if let (Some(scalar), Place::Scalar(bytes)) = (ctype.plain_scalar(), &place) {
        let value = scalar.decode(vm, *bytes)?;
        if scalar.sort == Sort::Object {
            // A function that returns an object hands over a reference to it.
            raw::release(grant, &value);
        }
        return Ok(value);
    }
    Data::copy_of(vm, ctype, &Region::at(vm, grant, place.address(grant), ctype.size.get())?)
}

#[inline]
fn convert_result(
    vm: &Vm,
    grant: NativeCode,
    returned: Option<&Returned>,
    place: Place,
) -> PyResult {
    let value = match (returned.map(|it| (&it.ctype, &it.given)), place) {
        (Some((Some(ctype), _)), place) => typed_result(vm, grant, ctype, place)?,
        (None, Place::Scalar(bytes)) => Scalar::INT.decode(vm, bytes)?,
        (Some((None, convert)), Place::Scalar(bytes)) if !convert.is_none() => {
            vm.call(convert, &[Scalar::INT.decode(vm, bytes)?])?
        }
        _ => Value::NONE,
    };
    match returned.and_then(|it| it.check.as_ref()) {
        Some(check) => vm.call(check, &[value]),
        None => Ok(value),
    }
}

pub fn call(vm: &Vm, code: usize, prototype: &Prototype, arguments: &[Value]) -> PyResult {
    let (grant, flags) = (grant(vm)?, prototype.flags);
    let converters = prototype.parameters.as_ref().map_or(&[][..], |it| &it.each);
    check_count(vm, flags, converters.len(), arguments.len())?;
    vm.audit("ctypes.call_function", || (code, vm.new_tuple(arguments)))?;
    let returned = prototype.returned.as_ref().map(|returned| -> &Returned { returned });
    let (result_type, mut result) = result_place(vm, returned)?;
    let mut interface = Interface::new(result_type);
    if (1..arguments.len()).contains(&converters.len()) {
        interface.make_variadic(converters.len());
    }
    let mut places = SmallVec::<[(Place, Option<Value>); 8]>::new();
    for (index, value) in arguments.iter().enumerate() {
        let placed = place(vm, converters.get(index), value, index + 1);
        let (abi, place, kept) = placed.map_err(|raised| argument::blame(vm, raised, index + 1))?;
        interface.add_parameter(abi);
        places.push((place, kept));
    }
    let mut addresses = SmallVec::<[usize; 8]>::new();
    addresses.extend(places.iter_mut().map(|(place, _)| place.address(grant)));
    let errno = (flags & USES_ERRNO != 0).then(|| vm.thread_state::<Errno>());
    let conduct =
        Conduct { keeps_turn: flags & KEEPS_TURN != 0, errno: errno.as_ref().map(|it| &it.0) };
    interface.call(vm, grant, code, &mut addresses, result.address(grant), conduct)?;
    if let Some(reason) = vm.halt_reason() {
        return Err(vm.halt(reason));
    }
    convert_result(vm, grant, returned, result)
}
