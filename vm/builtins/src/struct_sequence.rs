//! Tuples with named items, such as `sys.version_info`.
//!
//! An instance may also have hidden values, which have a name but no index. They are its fields.

use taipan_object::native::{GetFn, Member};
use taipan_object::prelude::*;

/// Defines a `static` [`ClassDef`]. `unnamed` counts further items that have only an index, and
/// `sealed` keeps Python code from making instances.
#[macro_export]
macro_rules! struct_sequence {
    ($(
        #[doc = $doc:literal]
        $visibility:vis static $class:ident = $name:literal [$($item:ident)*]
        $(unnamed $unnamed:literal)? $(hidden [$($hidden:ident)*])? $(sealed $($never:lifetime)?)?;
    )*) => {$(
        #[doc = $doc]
        $visibility static $class: ::taipan_object::native::ClassDef = {
            use ::taipan_object::{class::Builtin, native::{ClassDef, Member}};
            use $crate::struct_sequence as support;
            const ITEMS: &[&str] = &[$(stringify!($item)),*];
            const HIDDEN: &[&str] = &[$($(stringify!($hidden)),*)?];
            const UNNAMED: usize = 0 $(+ $unnamed)?;
            const LENGTH: usize = ITEMS.len() + UNNAMED;
            static FACTS: [Member; 4] = [
                Member::Constant { name: "__match_args__", make: |vm| support::names(vm, ITEMS) },
                support::count::<LENGTH>("n_sequence_fields"),
                support::count::<{ LENGTH + HIDDEN.len() }>("n_fields"),
                support::count::<UNNAMED>("n_unnamed_fields"),
            ];
            static ITEM_GETTERS: [Member; ITEMS.len()] = support::getters(ITEMS, false);
            static HIDDEN_GETTERS: [Member; HIDDEN.len()] = support::getters(HIDDEN, true);
            static MEMBERS: &[&[Member]] =
                &[support::METHODS, &FACTS, &ITEM_GETTERS, &HIDDEN_GETTERS $(, support::sealed() $($never)?)?];
            const BASES: &[::taipan_object::native::ClassId] = &[Builtin::Tuple.id()];
            ClassDef::new($name).doc($doc.trim_ascii()).bases(BASES).fields(HIDDEN).members(MEMBERS)
        };
    )*};
}

/// An instance, from its items followed by its hidden values.
pub fn new(vm: &Vm, class: &'static ClassDef, values: &[Value]) -> Value {
    let (items, hidden) = values.split_at(values.len() - class.fields.len());
    assemble(vm, vm.class(class), items, hidden)
}

fn assemble(vm: &Vm, class: &Class, items: &[Value], hidden: &[Value]) -> Value {
    let instance = Value::from(vm.new_tuple_instance(class, items));
    for (index, value) in hidden.iter().enumerate() {
        instance.set_field(index, Some(value.clone()));
    }
    instance
}

fn item<const INDEX: usize>(_: &Vm, instance: &Value) -> PyResult {
    Ok(instance.downcast::<Tuple>().and_then(|items| items.get(INDEX)).cloned().unwrap_or_default())
}

fn hidden<const INDEX: usize>(_: &Vm, instance: &Value) -> PyResult {
    Ok(instance.field(INDEX).unwrap_or_default())
}

macro_rules! accessors {
    ($($index:literal)*) => { &[$((item::<$index>, hidden::<$index>)),*] };
}

const ACCESSORS: &[(GetFn, GetFn)] =
    accessors!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

#[doc(hidden)]
pub const fn getters<const N: usize>(names: &[&'static str], are_hidden: bool) -> [Member; N] {
    let mut members = [const { count::<0>("") }; N];
    let mut index = 0;
    while index < N {
        let get = if are_hidden { ACCESSORS[index].1 } else { ACCESSORS[index].0 };
        members[index] = Member::Getter { name: names[index], doc: "", get };
        index += 1;
    }
    members
}

#[doc(hidden)]
pub const fn count<const COUNT: usize>(name: &'static str) -> Member {
    Member::Constant { name, make: |vm| vm.new_int(COUNT as i64) }
}

#[doc(hidden)]
pub fn names(vm: &Vm, names: &[&str]) -> Value {
    vm.new_tuple_from(names.iter().map(|name| vm.intern(*name).into())).into()
}

#[doc(hidden)]
pub const fn sealed() -> &'static [Member] {
    sealed::MEMBERS
}

#[doc(hidden)]
pub const METHODS: &[Member] = methods::MEMBERS;

fn hidden_names(class: &Class) -> &'static [&'static str] {
    class.definition().map_or(&[], |definition| definition.fields)
}

/// Those of the items, then the hidden ones.
fn all_names(vm: &Vm, class: &Class) -> PyResult<Vec<Value>> {
    let mut names = vm.to_vec(&class.lookup(Name::__match_args__).unwrap_or_default())?;
    names.extend(hidden_names(class).iter().map(|name| Value::from(vm.intern(*name))));
    Ok(names)
}

fn hidden_values(vm: &Vm, instance: &Value) -> impl Iterator<Item = Value> {
    (0..vm.class_of(instance).field_count()).map(|index| instance.field(index).unwrap_or_default())
}

fn number(class: &Class, name: &str) -> usize {
    class.lookup(name).and_then(|count| count.as_small_int()).unwrap_or(0) as usize
}

#[natives]
mod sealed {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        Err(vm.type_error(format!("cannot create '{class}' instances")))
    }
}

#[natives("structseq")]
mod methods {
    #[new(parameters = "sequence, dict={}")]
    fn new(vm: &Vm, class: &Class, #[named] sequence: &Value, dict: Option<&Value>) -> PyResult {
        if !vm.is_iterable(sequence) {
            return Err(vm.type_error("constructor requires a sequence"));
        }
        let mut values = vm.to_vec(sequence)?;
        let not_a_dict = || vm.type_error(format!("{class}() takes a dict as second arg, if any"));
        let dict = dict.map(|dict| dict.downcast::<Dict>().ok_or_else(not_a_dict)).transpose()?;
        let (least, most) = (number(class, "n_sequence_fields"), number(class, "n_fields"));
        let given = values.len();
        if !(least..=most).contains(&given) {
            let expected = match () {
                () if least == most => format!("a {least}"),
                () if given < least => format!("an at least {least}"),
                () => format!("an at most {most}"),
            };
            return Err(vm.type_error(format!(
                "{class}() takes {expected}-sequence ({given}-sequence given)"
            )));
        }
        let mut unused = dict.map_or(0, Dict::len);
        for name in &hidden_names(class)[given - least..] {
            let value = dict.and_then(|dict| dict.get_name(*name)).inspect(|_| unused -= 1);
            values.push(value.unwrap_or_default());
        }
        if unused > 0 {
            return Err(
                vm.type_error(format!("{class}() got duplicate or unexpected field name(s)"))
            );
        }
        // Items without a name are older forms of the first hidden values, such as whole seconds.
        let (items, hidden) = values.split_at_mut(least);
        let unnamed = &items[least - number(class, "n_unnamed_fields")..];
        for (value, older) in hidden.iter_mut().zip(unnamed).filter(|(value, _)| value.is_none()) {
            *value = older.clone();
        }
        Ok(assemble(vm, class, items, hidden))
    }

    #[method]
    fn __repr__(vm: &Vm, instance: &Tuple) -> PyResult<String> {
        let class = vm.class_of(&instance.to_value());
        let mut parts = Vec::new();
        for (name, item) in all_names(vm, &class)?.iter().zip(instance.iter()) {
            parts.push(format!("{}={}", vm.str(name)?, vm.repr(item)?));
        }
        Ok(format!("{class}({})", parts.join(", ")))
    }

    #[method]
    fn __reduce__(vm: &Vm, instance: &Tuple) -> PyResult {
        let (object, hidden) = (instance.to_value(), vm.new_dict());
        let class = vm.class_of(&object);
        for (name, value) in hidden_names(&class).iter().zip(hidden_values(vm, &object)) {
            hidden.set_name(*name, value);
        }
        vm.value((class, (vm.new_tuple(instance), hidden)))
    }

    /// Return a copy with new values for the named fields.
    #[method]
    fn __replace__(vm: &Vm, instance: &Tuple, changes: Keywords<'_>) -> PyResult {
        let object = instance.to_value();
        let class = vm.class_of(&object);
        if number(&class, "n_unnamed_fields") > 0 {
            return Err(vm.type_error(format!(
                "__replace__() is not supported for {class} because it has unnamed field(s)"
            )));
        }
        let mut values: Vec<_> =
            instance.iter().cloned().chain(hidden_values(vm, &object)).collect();
        let changes = changes.to_dict(vm)?;
        for (name, value) in all_names(vm, &class)?.iter().zip(&mut values) {
            if let Some(new) = changes.remove(vm, name)? {
                *value = new;
            }
        }
        if !changes.is_empty() {
            let names = vm.repr(vm.new_list(vm.to_vec(changes.as_value())?).as_value())?;
            return Err(vm.type_error(format!("got unexpected field name(s): {names}")));
        }
        let (items, hidden) = values.split_at(instance.len());
        Ok(assemble(vm, &class, items, hidden))
    }
}
