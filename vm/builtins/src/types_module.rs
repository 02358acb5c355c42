//! `_types`, which names the builtin classes that `builtins` does not.

use taipan_object::prelude::*;

use crate::mapping_proxy::MAPPING_PROXY;
use crate::namespace::SIMPLE_NAMESPACE;
use crate::typing::{GENERIC_ALIAS, UNION};

pub static TYPES_MODULE: ModuleDef =
    ModuleDef::new("_types", "Names for the builtin classes.").init(add_classes);

/// Only C extensions make capsules, so there are no instances.
#[derive(Payload)]
#[payload(CAPSULE)]
struct Capsule;

static CAPSULE: ClassDef = ClassDef::new("PyCapsule").payload::<Capsule>();

static NAMES: &[(&str, ClassId)] = &[
    ("AsyncGeneratorType", Builtin::AsyncGenerator.id()),
    ("BuiltinFunctionType", Builtin::BuiltinFunction.id()),
    ("BuiltinMethodType", Builtin::BuiltinFunction.id()),
    ("CapsuleType", CAPSULE.id()),
    ("CellType", Builtin::Cell.id()),
    ("ClassMethodDescriptorType", Builtin::ClassMethodDescriptor.id()),
    ("CodeType", Builtin::Code.id()),
    ("CoroutineType", Builtin::Coroutine.id()),
    ("EllipsisType", Builtin::Ellipsis.id()),
    ("FrameType", Builtin::Frame.id()),
    ("FunctionType", Builtin::Function.id()),
    ("GeneratorType", Builtin::Generator.id()),
    ("GenericAlias", GENERIC_ALIAS.id()),
    ("GetSetDescriptorType", Builtin::GetSet.id()),
    ("LambdaType", Builtin::Function.id()),
    ("MappingProxyType", MAPPING_PROXY.id()),
    ("MemberDescriptorType", Builtin::Member.id()),
    ("MethodDescriptorType", Builtin::MethodDescriptor.id()),
    ("MethodType", Builtin::Method.id()),
    ("MethodWrapperType", Builtin::MethodWrapper.id()),
    ("ModuleType", Builtin::Module.id()),
    ("NoneType", Builtin::NoneType.id()),
    ("NotImplementedType", Builtin::NotImplementedType.id()),
    ("SimpleNamespace", SIMPLE_NAMESPACE.id()),
    ("TracebackType", Builtin::Traceback.id()),
    ("UnionType", UNION.id()),
    ("WrapperDescriptorType", Builtin::WrapperDescriptor.id()),
];

fn add_classes(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    for (name, class) in NAMES {
        namespace.set_name(*name, vm.class(*class).to_value());
    }
    Ok(())
}
