//! `typing.Union`, such as `int | None`.

use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::alias::GenericAlias;
use super::substitute::{Substitution, parameters_of, spread};
use super::type_alias::TypeAlias;
use super::{checked_type, in_typing, spellings};

#[derive(Payload)]
#[payload(UNION)]
struct Union {
    /// At least two, all different.
    members: Ref<Tuple>,
    hashable: Ref<Set>,
    unhashable: Vec<Value>,
    parameters: Field<Ref<Tuple>>,
}

pub static UNION: ClassDef = ClassDef::new("typing.Union")
    .doc("A choice of types, such as int | str.")
    .payload::<Union>()
    .with_weak_references()
    .members(&[methods::MEMBERS, CHECKED_OPERATORS, in_typing::MEMBERS]);

/// `|` between classes, aliases, unions and `None`.
pub(crate) const UNION_OPERATORS: &[Member] = operators::MEMBERS;
/// `|` with anything that `typing` accepts as a type, such as a string.
pub(super) const CHECKED_OPERATORS: &[Member] = checked_operators::MEMBERS;

fn is_plain_type(value: &Value) -> bool {
    value.is_none()
        || value.downcast::<Class>().is_some()
        || value.payload::<GenericAlias>().is_some()
        || value.payload::<Union>().is_some()
        || value.payload::<TypeAlias>().is_some()
}

fn is_among(vm: &Vm, wanted: &Value, candidates: &[Value]) -> PyResult<bool> {
    vm.contains(vm.new_tuple(candidates).as_value(), wanted)
}

/// Flattens and drops repeats. A choice of one type is that type.
fn new_union(vm: &Vm, options: &[Value]) -> PyResult {
    let (mut members, hashable, mut unhashable) = (Vec::new(), vm.new_frozen_set(), Vec::new());
    for option in options {
        let flat = match option.payload::<Union>() {
            Some(union) => union.members.to_vec(),
            None if option.is_none() => vec![vm.class_of(option).into()],
            None if is_plain_type(option) => vec![option.clone()],
            None => vec![checked_type(vm, option, "Union[arg, ...]: each arg must be a type.")?],
        };
        for member in flat {
            let is_new = match vm.suppress(Builtin::Exception, vm.hash(&member))? {
                Some(hash) => hashable.add_hashed(vm, &member, hash)?,
                None if is_among(vm, &member, &unhashable)? => false,
                None => {
                    unhashable.push(member.clone());
                    true
                }
            };
            members.extend(is_new.then_some(member));
        }
    }
    match &members[..] {
        [] => Err(vm.type_error("Cannot take a Union of no types.")),
        [only] => Ok(only.clone()),
        _ => {
            let (members, parameters) = (vm.new_tuple_from(members), Field::empty());
            Ok(vm.new_native(Union { members, hashable, unhashable, parameters }).into())
        }
    }
}

#[natives]
mod operators {
    #[method]
    fn __or__(vm: &Vm, left: Value, value: Value) -> PyResult {
        let are_types = is_plain_type(&left) && is_plain_type(&value);
        if are_types { new_union(vm, &[left, value]) } else { Ok(Value::NOT_IMPLEMENTED) }
    }

    #[method]
    fn __ror__(vm: &Vm, right: Value, value: Value) -> PyResult {
        __or__(vm, value, right)
    }
}

#[natives]
mod checked_operators {
    #[method]
    fn __or__(vm: &Vm, left: Value, value: Value) -> PyResult {
        new_union(vm, &[left, value])
    }

    #[method]
    fn __ror__(vm: &Vm, right: Value, value: Value) -> PyResult {
        new_union(vm, &[value, right])
    }
}

#[natives("Union")]
mod methods {
    /// Return the union of the types.
    #[classmethod]
    fn __class_getitem__(vm: &Vm, _: &Class, options: &Value) -> PyResult {
        new_union(vm, spread(options))
    }

    #[method]
    fn __repr__(vm: &Vm, union: &Native<Union>) -> PyResult<String> {
        spellings(vm, &union.members, " | ")
    }

    #[method]
    fn __hash__(vm: &Vm, union: &Native<Union>) -> PyResult<i64> {
        union.unhashable.iter().try_for_each(|member| vm.hash(member).map(drop))?;
        match union.unhashable.len() {
            0 => Ok(union.hashable.frozen_hash()),
            count => Err(vm.type_error(format!("union contains {count} unhashable elements"))),
        }
    }

    #[method]
    fn __eq__(vm: &Vm, union: &Native<Union>, value: &Value) -> PyResult {
        let Some(other) = value.payload::<Union>() else { return Ok(Value::NOT_IMPLEMENTED) };
        let mut is_equal = union.unhashable.len() == other.unhashable.len()
            && vm.same_or_equal(union.hashable.as_value(), other.hashable.as_value())?;
        for member in &union.unhashable {
            is_equal = is_equal && is_among(vm, member, &other.unhashable)?;
        }
        Ok(is_equal.into())
    }

    /// Keeps `iter` from trying `__getitem__`.
    #[constant]
    fn __iter__() {}

    #[method]
    fn __getitem__(vm: &Vm, union: &Native<Union>, key: &Value) -> PyResult {
        let substitution =
            Substitution::new(vm, &union.to_value(), __parameters__(vm, union)?, key)?;
        new_union(vm, &substitution.apply(vm, &union.members)?)
    }

    #[method]
    fn __instancecheck__(vm: &Vm, union: &Native<Union>, instance: &Value) -> PyResult<bool> {
        vm.is_instance(instance, union.members.as_value())
    }

    #[method]
    fn __subclasscheck__(vm: &Vm, union: &Native<Union>, subclass: &Value) -> PyResult<bool> {
        vm.is_subclass(subclass, union.members.as_value())
    }

    #[method]
    fn __mro_entries__(vm: &Vm, union: &Value, _bases: &Value) -> PyResult {
        Err(vm.type_error(format!("Cannot subclass {}", vm.repr(union)?)))
    }

    #[getter]
    fn __args__(union: &Native<Union>) -> Ref<Tuple> {
        union.members.clone()
    }

    #[getter(alias = "__qualname__")]
    fn __name__(_: &Value) -> &'static str {
        "Union"
    }

    #[getter]
    fn __origin__(vm: &Vm, union: &Value) -> Ref<Class> {
        vm.class_of(union)
    }

    /// The type variables in the members.
    #[getter]
    fn __parameters__(vm: &Vm, union: &Native<Union>) -> PyResult<Ref<Tuple>> {
        parameters_of(vm, &union.members, &union.parameters)
    }
}
