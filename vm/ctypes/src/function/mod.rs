//! `CFuncPtr`: pointers to C functions, and to Python functions that C can call.

mod call;
mod callback;
mod directions;
mod signature;

use std::cell::Cell;

use taipan_object::prelude::*;

use self::signature::{Parameters, Returned};
use crate::ctype::{self, CType, Kind};
use crate::data::{self, Data, Instance, This, type_of};
use crate::library::{self, Export};
use crate::scalar;

pub const MOST_ARGUMENTS: usize = 1024;

pub const CDECL: i32 = 1;
pub const KEEPS_TURN: i32 = 4;
pub const USES_ERRNO: i32 = 8;
/// It means something only on Windows.
pub const USES_LAST_ERROR: i32 = 16;

pub static FUNCTION_TYPE: ClassDef = ctype::metaclass("_ctypes.PyCFuncPtrType")
    .doc("The metaclass of function pointer types.")
    .members(&[ctype::common::MEMBERS, class_methods::MEMBERS]);

pub static FUNCTION: ClassDef = data::family("_ctypes.CFuncPtr")
    .doc("The base of function pointer types.")
    .members(&[methods::MEMBERS, attributes::MEMBERS]);

/// What a class says about its functions.
#[derive(Trace)]
pub struct Prototype {
    flags: i32,
    parameters: Option<Ref<Native<Parameters>>>,
    returned: Option<Ref<Native<Returned>>>,
}

/// What has been set on one function.
#[derive(Default, Trace)]
pub struct Overrides {
    parameters: Field<Ref<Native<Parameters>>>,
    returned: Field<Ref<Native<Returned>>>,
    error_check: Field,
    /// `paramflags`.
    directions: Field<Ref<Tuple>>,
}

fn overrides(function: &Data) -> &Overrides {
    function.overrides.get_or_init(Box::default)
}

/// That of its class, with its own changes.
#[inline]
fn prototype_of(vm: &Vm, function: &This) -> PyResult<Prototype> {
    let (ctype, own) = (type_of(vm, function), function.overrides.get());
    let Kind::Function(shared) = &ctype.kind else {
        return Err(data::wrong_family(vm, function, "a function pointer type"));
    };
    Ok(Prototype {
        flags: shared.flags,
        parameters: own.and_then(|it| it.parameters.get()).or_else(|| shared.parameters.clone()),
        returned: own.and_then(|it| it.returned.get()).or_else(|| shared.returned.clone()),
    })
}

#[natives("PyCFuncPtrType")]
mod class_methods {
    #[method]
    fn __init__(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<()> {
        let declared = |name: &str| class.namespace().get_name(name);
        let flags = declared("_flags_").and_then(|flags| flags.as_small_int());
        let flags = flags
            .ok_or_else(|| vm.type_error("class must define _flags_ which must be an integer"))?;
        let prototype = Prototype {
            flags: flags as i32,
            parameters: declared("_argtypes_").map(|it| Parameters::new(vm, &it)).transpose()?,
            returned: declared("_restype_")
                .map(|it| Returned::new(vm, "_restype_", &it))
                .transpose()?,
        };
        CType::of_address(class, Kind::Function(prototype), "X{}").install(vm).map(drop)
    }
}

fn bind_export(
    vm: &Vm,
    function: &This,
    export: &Tuple,
    directions: Option<&Value>,
) -> PyResult<()> {
    let [name, library] = &export[..] else {
        return Err(vm.type_error("illegal func_spec argument"));
    };
    function.point_at(vm, library::find_export(vm, library, name, Export::Function)?)?;
    if let Some(directions) = directions.and_then(Value::unless_none) {
        let directions = directions
            .downcast::<Tuple>()
            .ok_or_else(|| vm.type_error("paramflags must be a tuple or None"))?;
        if let Some(parameters) = prototype_of(vm, function)?.parameters {
            directions::check(vm, directions, &parameters)?;
        }
        overrides(function).directions.set(directions.to_ref());
    }
    function.keep(vm, 0, library.clone())
}

#[natives("CFuncPtr")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<Instance> {
        let function = Data::new(vm, &CType::concrete(vm, class)?)?;
        match args.positional() {
            [] => {}
            [export, rest @ ..] if let Some(export) = export.downcast::<Tuple>() => {
                bind_export(vm, &function, export, rest.first())?;
            }
            [address] if address.as_int().is_some() => {
                function.point_at(vm, scalar::wrapped(vm, address)? as usize)?;
            }
            [callable] if vm.is_callable(callable) => {
                let (callback, code) = callback::new(vm, callable, prototype_of(vm, &function)?)?;
                function.point_at(vm, code)?;
                function.keep(vm, 0, callback)?;
            }
            _ => return Err(vm.type_error("argument must be callable or integer function address")),
        }
        Ok(function)
    }

    #[method]
    fn __call__(vm: &Vm, function: &This, args: Args<'_>) -> PyResult {
        let (prototype, own) = (prototype_of(vm, function)?, function.overrides.get());
        let error_check = own.and_then(|own| own.error_check.get());
        let bound = match (own.and_then(|own| own.directions.get()), &prototype.parameters) {
            (Some(directions), Some(parameters)) => {
                Some(directions::bind(vm, &directions, parameters, args)?)
            }
            _ if args.names().is_some() => {
                return Err(
                    vm.type_error("a function without paramflags takes no keyword arguments")
                );
            }
            _ => None,
        };
        let arguments = bound.as_ref().map_or(args.positional(), |bound| &bound.arguments);
        let result = call::call(vm, function.pointee(vm)?, &prototype, arguments)?;
        if let Some(error_check) = error_check {
            let arguments = vm.new_tuple(arguments).to_value();
            let verdict =
                vm.call(&error_check, &[result.clone(), function.to_value(), arguments.clone()])?;
            if !verdict.is(&arguments) {
                return Ok(verdict);
            }
        }
        match &bound {
            Some(bound) => bound.outputs(vm, result),
            None => Ok(result),
        }
    }

    #[method]
    fn __bool__(vm: &Vm, function: &This) -> PyResult<bool> {
        Ok(function.pointee(vm)? != 0)
    }

    #[method]
    fn __repr__(vm: &Vm, function: Value) -> String {
        format!("<{} object at {:#x}>", vm.type_name(&function), function.id())
    }
}

#[natives("CFuncPtr")]
mod attributes {
    /// The types of the parameters.
    #[getter]
    fn argtypes(vm: &Vm, function: &This) -> PyResult<Option<Value>> {
        Ok(prototype_of(vm, function)?.parameters.map(|it| it.given.clone()))
    }

    #[setter]
    fn set_argtypes(vm: &Vm, function: &This, value: Option<&Value>) -> PyResult<()> {
        let own = overrides(function);
        let new =
            value.and_then(Value::unless_none).map(|it| Parameters::new(vm, it)).transpose()?;
        if let (Some(directions), Some(new)) = (own.directions.get(), &new) {
            directions::check(vm, &directions, new)?;
        }
        own.parameters.replace(new);
        Ok(())
    }

    /// The type of the result, None for no result, or a function of an int.
    #[getter]
    fn restype(vm: &Vm, function: &This) -> PyResult<Option<Value>> {
        Ok(prototype_of(vm, function)?.returned.map(|it| it.given.clone()))
    }

    #[setter]
    fn set_restype(vm: &Vm, function: &This, value: Option<&Value>) -> PyResult<()> {
        let new = value.map(|value| Returned::new(vm, "restype", value)).transpose()?;
        overrides(function).returned.replace(new);
        Ok(())
    }

    /// Called with the result, the function and the arguments. What it returns is the result.
    #[getter]
    fn errcheck(function: &This) -> Value {
        overrides(function).error_check.get_or_none()
    }

    #[setter]
    fn set_errcheck(vm: &Vm, function: &This, value: Option<&Value>) -> PyResult<()> {
        if value.is_some_and(|value| !vm.is_callable(value)) {
            return Err(vm.type_error("the errcheck attribute must be callable"));
        }
        overrides(function).error_check.replace(value.cloned());
        Ok(())
    }
}

/// A thread's copy of `errno`, which no call but that of a foreign function changes.
#[derive(Default)]
struct Errno(Cell<i32>);

#[natives("_ctypes")]
pub mod functions {
    /// Return `errno` as the last function with `use_errno` left it.
    #[function]
    fn get_errno(vm: &Vm) -> PyResult<i32> {
        vm.audit("ctypes.get_errno", || ())?;
        Ok(vm.thread_state::<Errno>().0.get())
    }

    /// Set `errno` for the next function with `use_errno`, and return its old value.
    #[function]
    fn set_errno(vm: &Vm, value: i32) -> PyResult<i32> {
        vm.audit("ctypes.set_errno", || (value,))?;
        Ok(vm.thread_state::<Errno>().0.replace(value))
    }

    /// Call the function at an address, and return the int that it returns.
    #[function(alias = "call_cdeclfunction")]
    fn call_function(vm: &Vm, address: usize, arguments: &Tuple) -> PyResult {
        let prototype = Prototype { flags: CDECL, parameters: None, returned: None };
        call::call(vm, address, &prototype, arguments)
    }
}
