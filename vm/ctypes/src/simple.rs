//! `_SimpleCData`: numbers, characters and untyped pointers.

use taipan_object::prelude::*;

use crate::ctype::{self, CType, Kind};
use crate::data::{self, This, type_of};
use crate::scalar::{CODES, Scalar};

pub static SIMPLE_TYPE: ClassDef = ctype::metaclass("_ctypes.PyCSimpleType")
    .doc("The metaclass of C's scalar types.")
    .members(&[ctype::common::MEMBERS, class_methods::MEMBERS]);

pub static SIMPLE: ClassDef = data::family("_ctypes._SimpleCData")
    .doc("The base of C's scalar types.")
    .members(&[methods::MEMBERS]);

fn declared_scalar(vm: &Vm, class: &Class) -> PyResult<Scalar> {
    let code = vm.find_attr(&class.to_value(), "_type_")?;
    let code = code.ok_or_else(|| vm.attribute_error("class must define a '_type_' attribute"))?;
    match code.as_str().map(|code| code.as_bytes()) {
        None => Err(vm.type_error("class must define a '_type_' string attribute")),
        Some(&[code]) => Scalar::of(code).ok_or_else(|| {
            vm.attribute_error(format!(
                "class must define a '_type_' attribute which must be\na single character string \
                 containing one of the\nsupported types: '{CODES}'."
            ))
        }),
        Some(_) => Err(vm.value_error(
            "class must define a '_type_' attribute which must be a string of length 1",
        )),
    }
}

fn describe(vm: &Vm, class: &Class, scalar: Scalar) -> PyResult<()> {
    let is_plain = class.base().is_some_and(|base| base.is(vm.class(&SIMPLE)));
    let kind = Kind::Simple { scalar: Untraced(scalar), is_plain };
    CType::new(class, kind, scalar.size(), scalar.align(), scalar.format()).install(vm).map(drop)
}

/// Makes the big-endian twin of a class.
fn add_twin(vm: &Vm, class: &Class, namespace: &Dict, scalar: Scalar) -> PyResult<()> {
    let namespace = vm.copy_dict(namespace);
    namespace.remove_name("__classcell__");
    let (metaclass, name) = (vm.class(&SIMPLE_TYPE).to_value(), format!("{}_be", class.name()));
    let arguments = [metaclass.clone(), vm.value(name)?, class.bases().into(), namespace.into()];
    let twin = vm.call_method(&metaclass, Name::__new__, &arguments)?;
    let Some(twin) = twin.downcast::<Class>() else { return Ok(()) };
    describe(vm, twin, scalar)?;
    for each in [class, twin] {
        each.set_own("__ctype_le__", Some(class.to_value()));
        each.set_own("__ctype_be__", Some(twin.to_value()));
    }
    Ok(())
}

#[natives("PyCSimpleType")]
mod class_methods {
    #[method]
    fn __init__(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<()> {
        let (namespace, scalar) = (ctype::namespace(vm, args)?, declared_scalar(vm, class)?);
        describe(vm, class, scalar)?;
        // A metaclass of the program's own would see a class that it has not asked for.
        let is_ours = vm.class_of(&class.to_value()).is(vm.class(&SIMPLE_TYPE));
        match scalar.swapped() {
            Some(swapped) if is_ours => add_twin(vm, class, namespace, swapped),
            _ => Ok(()),
        }
    }
}

#[inline]
fn scalar_of(vm: &Vm, data: &This) -> PyResult<Scalar> {
    type_of(vm, data).scalar().ok_or_else(|| data::wrong_family(vm, data, "a scalar type"))
}

#[natives("_SimpleCData")]
mod methods {
    #[method]
    fn __init__(vm: &Vm, data: &This, args: Args<'_>) -> PyResult<()> {
        match args.positional() {
            [] => Ok(()),
            [value] => set_value(vm, data, Some(value)),
            more => Err(
                vm.type_error(format!("__init__ expected at most 1 argument, got {}", more.len()))
            ),
        }
    }

    /// The value, as a Python object.
    #[getter]
    fn value(vm: &Vm, data: &This) -> PyResult {
        scalar_of(vm, data)?.read(vm, &data.region(), 0)
    }

    #[setter]
    fn set_value(vm: &Vm, data: &This, value: Option<&Value>) -> PyResult<()> {
        let value = value.ok_or_else(|| vm.type_error("can't delete attribute"))?;
        let kept = scalar_of(vm, data)?.write(vm, &data.region(), 0, value)?;
        kept.map_or(Ok(()), |kept| data.keep(vm, 0, kept))
    }

    /// Return what a call gives back for an output parameter.
    #[method]
    fn __ctypes_from_outparam__(vm: &Vm, data: &This) -> PyResult {
        type_of(vm, data).plain_scalar().map_or_else(|| Ok(data.to_value()), |_| value(vm, data))
    }

    #[method]
    fn __bool__(data: &This) -> bool {
        data.region().with_bytes(|bytes| bytes.iter().any(|byte| *byte != 0))
    }

    #[method]
    fn __repr__(vm: &Vm, data: &This) -> PyResult<String> {
        let (ctype, id) = (type_of(vm, data), data.to_value().id());
        Ok(match ctype.plain_scalar() {
            Some(_) => format!("{}({})", ctype.class, vm.repr(&value(vm, data)?)?),
            None => format!("<{} object at {id:#x}>", ctype.class),
        })
    }
}
