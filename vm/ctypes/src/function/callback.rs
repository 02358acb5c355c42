//! A call from C to Python.

use std::cell::OnceCell;

use smallvec::SmallVec;
use taipan_object::prelude::*;

use super::signature::{Converter, Parameters};
use super::{Errno, Prototype, USES_ERRNO};
use crate::ctype::Kind;
use crate::data::Data;
use crate::grant;
use crate::raw::{self, AbiType, Closure, Interface, Invocation};
use crate::scalar::{Scalar, Sort};

static CALLBACK: ClassDef = ClassDef::new("_ctypes.CThunkObject").payload::<Callback>();

#[derive(Payload)]
#[payload(CALLBACK)]
struct Callback {
    callable: Value,
    parameters: Ref<Native<Parameters>>,
    /// `None` for void.
    result: Untraced<Option<Scalar>>,
    uses_errno: bool,
    closure: Untraced<OnceCell<Closure>>,
}

/// Returns the address that C calls, after the object that must stay alive for as long as it may.
pub fn new(vm: &Vm, callable: &Value, prototype: Prototype) -> PyResult<(Value, usize)> {
    let grant = grant(vm)?;
    let parameters = prototype
        .parameters
        .ok_or_else(|| vm.type_error("cannot construct instance of this class: no argtypes"))?;
    let result = prototype.returned.filter(|returned| !returned.given.is_none()).map(|returned| {
        let scalar = returned.ctype.as_ref().and_then(|ctype| ctype.scalar());
        scalar.ok_or_else(|| vm.type_error("invalid result type for callback function"))
    });
    let result = result.transpose()?;
    let mut interface = Interface::new(result.map_or_else(AbiType::void, AbiType::of_scalar));
    for parameter in &parameters.each {
        let abi = parameter.ctype.as_ref().map(|ctype| ctype.abi(vm)).transpose()?;
        interface.add_parameter(abi.unwrap_or_else(|| AbiType::of_scalar(Scalar::INT)));
    }
    let callback = vm.new_native(Callback {
        callable: callable.clone(),
        parameters,
        result: Untraced(result),
        uses_errno: prototype.flags & USES_ERRNO != 0,
        closure: Untraced(OnceCell::new()),
    });
    let closure = Closure::new(vm, grant, interface, callback.as_value(), handle)?;
    let code = callback.closure.get_or_init(|| closure).code();
    Ok((callback.into(), code))
}

fn receive(vm: &Vm, parameter: &Converter, invocation: &Invocation, index: usize) -> PyResult {
    let Some(ctype) = &parameter.ctype else {
        let shown = vm.describe(&parameter.class);
        return Err(vm.type_error(format!("cannot build parameter of type {shown}")));
    };
    let region = invocation.argument(vm, index)?;
    match (ctype.plain_scalar(), &ctype.kind) {
        (Some(scalar), _) => scalar.read(vm, &region, 0),
        (_, Kind::Array { .. }) => {
            Data::at(vm, ctype, region.read(vm, 0, region.len())?.word() as usize)
        }
        _ => Data::copy_of(vm, ctype, &region),
    }
}

impl Callback {
    fn call(&self, vm: &Vm, invocation: &mut Invocation) -> PyResult {
        let mut arguments = SmallVec::<[Value; 8]>::new();
        for (index, parameter) in self.parameters.each.iter().enumerate() {
            arguments.push(receive(vm, parameter, invocation, index)?);
        }
        let errno = self.uses_errno.then(|| vm.thread_state::<Errno>());
        let mut swap_errno =
            || errno.iter().for_each(|it| invocation.errno = it.0.replace(invocation.errno));
        swap_errno();
        let result = vm.call(&self.callable, &arguments);
        swap_errno();
        result
    }

    fn give_back(&self, vm: &Vm, invocation: &mut Invocation, value: &Value) -> PyResult<()> {
        let Some(scalar) = *self.result else { return Ok(()) };
        let kept;
        (invocation.result, kept) = scalar.encode(vm, value)?;
        let Some(kept) = kept else { return Ok(()) };
        // Nothing tells when C has done with it.
        raw::retain(invocation.grant, &kept);
        match scalar.sort {
            Sort::Object => Ok(()),
            _ => vm.warn(Builtin::RuntimeWarning, "memory leak in callback function."),
        }
    }

    fn report(&self, vm: &Vm, raised: Raised, activity: &str) {
        let exception = vm.catch(raised);
        let shown = vm.metered(|| Ok(vm.describe(&self.callable)));
        let shown = shown.map_err(|raised| vm.catch(raised)).unwrap_or_default();
        let message =
            format!("Exception ignored while {activity} ctypes callback function {shown}");
        let reported = vm.metered(|| {
            vm.report_unraisable(exception, &message, None);
            Ok(())
        });
        _ = reported.map_err(|raised| vm.catch(raised));
    }
}

fn handle(vm: &Vm, callback: &Value, invocation: &mut Invocation) {
    let Some(callback) = callback.payload::<Callback>() else { return };
    match vm.metered(|| callback.call(vm, invocation)) {
        Err(raised) => callback.report(vm, raised, "calling"),
        Ok(value) => vm
            .metered(|| callback.give_back(vm, invocation, &value))
            .unwrap_or_else(|raised| callback.report(vm, raised, "converting result of")),
    }
}
