//! `types.GenericAlias`, such as `list[int]`.

use taipan_object::prelude::*;

use super::substitute::{Substitution, parameters_of, spread};
use super::{UNION_OPERATORS, spelling};
use crate::shared::{attribute_name, combine_hashes};

#[derive(Payload)]
#[payload(GENERIC_ALIAS)]
pub(super) struct GenericAlias {
    origin: Value,
    arguments: Ref<Tuple>,
    parameters: Field<Ref<Tuple>>,
    /// Written with a star in front.
    is_unpacked: bool,
}

pub static GENERIC_ALIAS: ClassDef = ClassDef::new("types.GenericAlias")
    .doc("A class with type arguments, such as list[int].")
    .payload::<GenericAlias>()
    .subclassable()
    .with_weak_references()
    .members(&[methods::MEMBERS, UNION_OPERATORS]);

/// The attributes that do not come from the origin.
const OWN_ATTRIBUTES: &[&str] = &[
    "__class__",
    "__bases__",
    "__origin__",
    "__args__",
    "__unpacked__",
    "__parameters__",
    "__typing_unpacked_tuple_args__",
    "__mro_entries__",
    "__reduce_ex__",
    "__reduce__",
    "__copy__",
    "__deepcopy__",
];

impl GenericAlias {
    fn new(vm: &Vm, origin: &Value, subscript: &Value, is_unpacked: bool) -> GenericAlias {
        let arguments =
            subscript.clone().into_ref().unwrap_or_else(|_| vm.new_tuple(spread(subscript)));
        GenericAlias { origin: origin.clone(), arguments, parameters: Field::empty(), is_unpacked }
    }
}

pub(crate) fn new_alias(vm: &Vm, origin: &Value, arguments: &Value) -> PyResult {
    Ok(vm.new_native(GenericAlias::new(vm, origin, arguments, false)).into())
}

#[natives("GenericAlias")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, origin: &Value, args: &Value) -> PyResult {
        vm.value(vm.new_instance(class, GenericAlias::new(vm, origin, args, false)))
    }

    #[method]
    fn __repr__(vm: &Vm, alias: &Native<GenericAlias>) -> PyResult<String> {
        let spell = |argument: &Value| match argument.exact::<List>() {
            Some(list) => {
                let item =
                    |at| list.get(at).ok_or_else(|| vm.index_error("list index out of range"));
                let items = (0..list.len()).map(|at| spelling(vm, &item(at)?));
                Ok(format!("[{}]", items.collect::<PyResult<Vec<_>>>()?.join(", ")))
            }
            None => spelling(vm, argument),
        };
        let origin = spelling(vm, &alias.origin)?;
        let arguments = alias.arguments.iter().map(spell).collect::<PyResult<Vec<_>>>()?;
        let arguments = if arguments.is_empty() { "()".to_owned() } else { arguments.join(", ") };
        Ok(format!("{}{origin}[{arguments}]", if alias.is_unpacked { "*" } else { "" }))
    }

    #[method]
    fn __hash__(vm: &Vm, alias: &Native<GenericAlias>) -> PyResult<i64> {
        Ok(combine_hashes(vm.hash(&alias.origin)?, vm.hash(alias.arguments.as_value())?))
    }

    #[method]
    fn __eq__(vm: &Vm, alias: &Native<GenericAlias>, value: &Value) -> PyResult {
        let Some(other) = value.payload::<GenericAlias>() else {
            return Ok(Value::NOT_IMPLEMENTED);
        };
        if alias.is_unpacked != other.is_unpacked
            || !vm.same_or_equal(&alias.origin, &other.origin)?
        {
            return Ok(Value::FALSE);
        }
        vm.compare(alias.arguments.as_value(), Comparison::Equal, other.arguments.as_value())
    }

    #[method]
    fn __call__(vm: &Vm, alias: &Native<GenericAlias>, args: Args<'_>) -> PyResult {
        let instance = vm.call_with(&alias.origin, args)?;
        let marked = vm.set_attr(&instance, "__orig_class__", &alias.to_value());
        vm.suppress(Builtin::TypeError, vm.suppress(Builtin::AttributeError, marked))?;
        Ok(instance)
    }

    #[method]
    fn __getattribute__(vm: &Vm, alias: &Native<GenericAlias>, name: &Value) -> PyResult {
        let name = attribute_name(vm, name)?;
        if OWN_ATTRIBUTES.iter().any(|own| name.text() == *own) {
            return vm.object_get_attr(&alias.to_value(), name);
        }
        vm.get_attr(&alias.origin, name)
    }

    #[method]
    fn __getitem__(vm: &Vm, alias: &Native<GenericAlias>, key: &Value) -> PyResult {
        let substitution =
            Substitution::new(vm, &alias.to_value(), __parameters__(vm, alias)?, key)?;
        let arguments = vm.new_tuple_from(substitution.apply(vm, &alias.arguments)?);
        let result = GenericAlias::new(vm, &alias.origin, arguments.as_value(), alias.is_unpacked);
        Ok(vm.new_native(result).into())
    }

    /// Yields the unpacked form, which is what `*alias` means.
    #[method]
    fn __iter__(vm: &Vm, alias: Ref<Native<GenericAlias>>) -> Ref<Native<Unpacker>> {
        vm.new_native(Unpacker(Field::new(alias)))
    }

    #[method]
    fn __mro_entries__(vm: &Vm, alias: &Native<GenericAlias>, _bases: &Value) -> PyResult {
        vm.value((&alias.origin,))
    }

    #[method]
    fn __instancecheck__(vm: &Vm, _: &Value, _instance: &Value) -> PyResult {
        Err(vm.type_error("isinstance() argument 2 cannot be a parameterized generic"))
    }

    #[method]
    fn __subclasscheck__(vm: &Vm, _: &Value, _subclass: &Value) -> PyResult {
        Err(vm.type_error("issubclass() argument 2 cannot be a parameterized generic"))
    }

    #[method]
    fn __reduce__(vm: &Vm, alias: &Native<GenericAlias>) -> PyResult {
        if alias.is_unpacked {
            let packed = new_alias(vm, &alias.origin, alias.arguments.as_value())?;
            let iterator = vm.iterate(&packed)?;
            return vm.value((vm.import_from("builtins", "next")?, (iterator,)));
        }
        vm.value((vm.class_of(&alias.to_value()), (&alias.origin, __args__(alias))))
    }

    #[method]
    fn __dir__(vm: &Vm, alias: &Native<GenericAlias>) -> PyResult<Vec<Value>> {
        let names = vm.new_set();
        let dir = vm.import_from("builtins", "dir")?;
        names.update(vm, &vm.call(&dir, std::slice::from_ref(&alias.origin))?)?;
        let class = vm.class(&GENERIC_ALIAS);
        for own in OWN_ATTRIBUTES.iter().filter(|own| class.lookup(**own).is_some()) {
            names.add(vm, vm.intern(*own).as_value())?;
        }
        vm.to_vec(names.as_value())
    }

    #[getter]
    fn __origin__(alias: &Native<GenericAlias>) -> &Value {
        &alias.origin
    }

    #[getter]
    fn __args__(alias: &Native<GenericAlias>) -> Ref<Tuple> {
        alias.arguments.clone()
    }

    #[getter]
    fn __unpacked__(alias: &Native<GenericAlias>) -> bool {
        alias.is_unpacked
    }

    /// The type variables in the arguments.
    #[getter]
    fn __parameters__(vm: &Vm, alias: &Native<GenericAlias>) -> PyResult<Ref<Tuple>> {
        parameters_of(vm, &alias.arguments, &alias.parameters)
    }

    #[getter]
    fn __typing_unpacked_tuple_args__(vm: &Vm, alias: &Native<GenericAlias>) -> Option<Ref<Tuple>> {
        let is_tuple = alias.origin.is_object(vm.class(Builtin::Tuple));
        (alias.is_unpacked && is_tuple).then(|| __args__(alias))
    }
}

/// Empty once it has yielded.
#[derive(Payload)]
#[payload(UNPACKER)]
struct Unpacker(Field<Ref<Native<GenericAlias>>>);

static UNPACKER: ClassDef = ClassDef::new("generic_alias_iterator")
    .payload::<Unpacker>()
    .members(&[unpacker::MEMBERS, crate::iterator::itself::MEMBERS]);

#[natives("generic_alias_iterator")]
mod unpacker {
    #[method]
    fn __next__(vm: &Vm, unpacker: &Native<Unpacker>) -> Option<Ref<Native<GenericAlias>>> {
        let alias = unpacker.0.take()?;
        Some(vm.new_native(GenericAlias::new(vm, &alias.origin, alias.arguments.as_value(), true)))
    }

    #[method]
    fn __reduce__(vm: &Vm, unpacker: &Native<Unpacker>) -> PyResult {
        let iter = vm.import_from("builtins", "iter")?;
        vm.value((iter, (unpacker.0.get().map_or_else(|| vm.empty_tuple().into(), Value::from),)))
    }
}
