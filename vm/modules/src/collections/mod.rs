//! `_collections`.

mod default_dict;
mod deque;
mod deque_iterator;
mod ordered_dict;
mod ordered_view;

use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_collections", "The native parts of `collections`.")
    .members(&[functions::MEMBERS])
    .classes(&[
        &deque::DEQUE,
        &deque_iterator::FORWARD,
        &deque_iterator::BACKWARD,
        &default_dict::DEFAULT_DICT,
        &ordered_dict::ORDERED_DICT,
        &TUPLE_GETTER,
    ]);

pub static TUPLE_GETTER: ClassDef = ClassDef::builtin(Builtin::TupleField)
    .payload::<TupleField>()
    .members(&[tuple_getter::MEMBERS]);

#[natives("_tuplegetter")]
mod tuple_getter {
    #[new]
    fn new(vm: &Vm, _class: &Class, index: isize, doc: Value) -> Ref<Native<TupleField>> {
        vm.new_native(TupleField { index, doc: Field::new(doc) })
    }

    #[method]
    fn __get__(
        vm: &Vm,
        this: &Native<TupleField>,
        instance: &Value,
        _owner: Option<&Value>,
    ) -> PyResult {
        match instance.downcast::<Tuple>() {
            Some(tuple) => tuple
                .get(this.index as usize)
                .cloned()
                .ok_or_else(|| vm.index_error("tuple index out of range")),
            None if instance.is_none() => Ok(this.to_value()),
            None => Err(vm.type_error(format!(
                "descriptor for index '{}' for tuple subclasses doesn't apply to '{}' object",
                this.index,
                vm.type_name(instance)
            ))),
        }
    }

    #[method]
    fn __set__(vm: &Vm, _this: &Value, _instance: &Value, _value: &Value) -> PyResult<()> {
        Err(vm.attribute_error("can't set attribute"))
    }

    #[method]
    fn __delete__(vm: &Vm, _this: &Value, _instance: &Value) -> PyResult<()> {
        Err(vm.attribute_error("can't delete attribute"))
    }

    #[getter]
    fn __doc__(this: &Native<TupleField>) -> Value {
        this.doc.get_or_none()
    }

    #[setter(name = "__doc__")]
    fn set_doc(this: &Native<TupleField>, doc: Value) {
        this.doc.set(doc);
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<TupleField>) -> PyResult {
        vm.value((vm.class(&TUPLE_GETTER), (this.index, this.doc.get())))
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<TupleField>) -> PyResult<String> {
        Ok(format!("_tuplegetter({}, {})", this.index, vm.repr(&this.doc.get_or_none())?))
    }
}

#[natives]
mod functions {
    /// Add one to the count in `mapping` of each item.
    #[function]
    fn _count_elements(vm: &Vm, mapping: &Value, iterable: &Value) -> PyResult<()> {
        let (class, dict_class) = (vm.class_of(mapping), vm.class(Builtin::Dict));
        let is_inherited = |name| {
            class.lookup(name).zip(dict_class.lookup(name)).is_some_and(|(own, base)| own.is(&base))
        };
        let plain = mapping
            .downcast::<Dict>()
            .filter(|_| is_inherited(Name::get) && is_inherited(Name::__setitem__));
        let (zero, one) = (Value::small_int(0), Value::small_int(1));
        for key in vm.items(iterable)? {
            let key = key?;
            if let Some(dict) = plain {
                let raise = |count: Value| Some(vm.new_int(count.as_small_int()? + 1));
                if dict.quick_change(&key, raise).is_some() {
                    continue;
                }
                let hash = vm.hash_key(&key, "dict key")?;
                let count = dict.get_hashed(vm, &key, hash)?;
                let count = count.map_or_else(
                    || Ok(one.clone()),
                    |count| vm.binary(&count, Operator::Add, &one),
                )?;
                dict.set_hashed(vm, &key, hash, count)?;
            } else {
                let count = vm.call_method(mapping, Name::get, &[key.clone(), zero.clone()])?;
                vm.set_item(mapping, &key, &vm.binary(&count, Operator::Add, &one)?)?;
            }
        }
        Ok(())
    }
}
