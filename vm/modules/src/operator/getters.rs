//! `attrgetter`, `itemgetter` and `methodcaller`.

use taipan_object::prelude::*;

use crate::arguments::describe_call;

pub static ATTRIBUTE_GETTER: ClassDef = ClassDef::new("operator.attrgetter")
    .doc("A function that returns the named attributes of its argument. A name may be dotted.")
    .payload::<AttributeGetter>()
    .members(&[attribute_getter::MEMBERS]);

pub static ITEM_GETTER: ClassDef = ClassDef::new("operator.itemgetter")
    .doc("A function that returns the given items of its argument.")
    .payload::<ItemGetter>()
    .members(&[item_getter::MEMBERS]);

pub static METHOD_CALLER: ClassDef = ClassDef::new("operator.methodcaller")
    .doc("A function that calls the named method of its argument.")
    .payload::<MethodCaller>()
    .members(&[method_caller::MEMBERS]);

#[derive(Payload)]
#[payload(ATTRIBUTE_GETTER)]
struct AttributeGetter {
    names: Ref<Tuple>,
    /// Each name, split at its dots.
    paths: Vec<Vec<Ref<Str>>>,
}

#[derive(Payload)]
#[payload(ITEM_GETTER)]
struct ItemGetter {
    keys: Ref<Tuple>,
}

#[derive(Payload)]
#[payload(METHOD_CALLER)]
struct MethodCaller {
    /// The name, and then the positional arguments.
    arguments: Ref<Tuple>,
    name: Ref<Str>,
    keywords: Ref<Dict>,
}

/// One result stands alone, and several make a tuple.
fn gather<T>(vm: &Vm, parts: &[T], get: impl Fn(&T) -> PyResult) -> PyResult {
    match parts {
        [only] => get(only),
        [first, second] => vm.value((get(first)?, get(second)?)),
        _ => Ok(vm.new_tuple_from(parts.iter().map(get).collect::<PyResult<Vec<_>>>()?).into()),
    }
}

fn quick_attribute(vm: &Vm, this: &Value, object: &Value) -> Option<Value> {
    let [path] = &this.payload::<AttributeGetter>()?.paths[..] else { return None };
    let [name] = &path[..] else { return None };
    vm.quick_attr(object, name)?
}

fn quick_item(_: &Vm, this: &Value, container: &Value) -> Option<Value> {
    let [key] = &this.payload::<ItemGetter>()?.keys[..] else { return None };
    if let Some(dict) = container.exact::<Dict>() {
        return dict.quick_get(key)?;
    }
    let index = usize::try_from(key.as_small_int()?).ok()?;
    match container.exact::<Tuple>() {
        Some(tuple) => tuple.get(index).cloned(),
        None => container.exact::<List>()?.get(index),
    }
}

fn describe(
    vm: &Vm,
    this: Value,
    positional: &[Value],
    keywords: Option<&Dict>,
) -> PyResult<TextBuf> {
    let class = vm.type_name(&this);
    let text = vm.unless_recursive(&this, || describe_call(vm, &class, positional, keywords))?;
    Ok(text.unwrap_or_else(|| format!("{class}(...)").into()))
}

#[natives("attrgetter")]
mod attribute_getter {
    #[new]
    fn new(
        vm: &Vm,
        _class: &Class,
        attr: Value,
        attrs: &[Value],
    ) -> PyResult<Ref<Native<AttributeGetter>>> {
        let names = vm.new_tuple(&[&[attr], attrs].concat());
        let split = |name: &Value| {
            let name =
                name.as_str().ok_or_else(|| vm.type_error("attribute name must be a string"))?;
            Ok(name
                .as_bytes()
                .split(|&byte| byte == b'.')
                .map(|part| vm.intern(Text::from_trusted_bytes(part)))
                .collect())
        };
        let paths = names.iter().map(split).collect::<PyResult<_>>()?;
        Ok(vm.new_native(AttributeGetter { names, paths }))
    }

    #[getter]
    fn __text_signature__(_: &Value) -> &'static str {
        "(obj, /)"
    }

    #[method(query = quick_attribute)]
    fn __call__(vm: &Vm, this: &Native<AttributeGetter>, obj: &Value) -> PyResult {
        gather(vm, &this.paths, |path| {
            path.iter().try_fold(obj.clone(), |owner, name| vm.get_interned_attr(&owner, name))
        })
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<AttributeGetter>) -> PyResult<TextBuf> {
        describe(vm, this.to_value(), &this.names, None)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<AttributeGetter>) -> PyResult {
        vm.value((vm.class(&ATTRIBUTE_GETTER), &*this.names))
    }
}

#[natives("itemgetter")]
mod item_getter {
    #[new]
    fn new(vm: &Vm, _class: &Class, item: Value, items: &[Value]) -> Ref<Native<ItemGetter>> {
        vm.new_native(ItemGetter { keys: vm.new_tuple(&[&[item], items].concat()) })
    }

    #[getter]
    fn __text_signature__(_: &Value) -> &'static str {
        "(obj, /)"
    }

    #[method(query = quick_item)]
    fn __call__(vm: &Vm, this: &Native<ItemGetter>, obj: &Value) -> PyResult {
        gather(vm, &this.keys, |key| vm.get_item(obj, key))
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<ItemGetter>) -> PyResult<TextBuf> {
        describe(vm, this.to_value(), &this.keys, None)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<ItemGetter>) -> PyResult {
        vm.value((vm.class(&ITEM_GETTER), &*this.keys))
    }
}

#[natives("methodcaller")]
mod method_caller {
    #[new]
    fn new(
        vm: &Vm,
        _class: &Class,
        name: Value,
        args: &[Value],
        kwargs: Keywords<'_>,
    ) -> PyResult<Ref<Native<MethodCaller>>> {
        let arguments = vm.new_tuple(&[std::slice::from_ref(&name), args].concat());
        let name = vm.intern_str(
            name.as_str().ok_or_else(|| vm.type_error("method name must be a string"))?,
        );
        Ok(vm.new_native(MethodCaller { arguments, name, keywords: kwargs.to_dict(vm)? }))
    }

    #[getter]
    fn __text_signature__(_: &Value) -> &'static str {
        "(obj, /)"
    }

    #[method]
    fn __call__(vm: &Vm, this: &Native<MethodCaller>, obj: &Value) -> PyResult {
        vm.call_with_dict(
            &vm.get_interned_attr(obj, &this.name)?,
            &this.arguments[1..],
            Some(&this.keywords),
        )
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<MethodCaller>) -> PyResult<TextBuf> {
        describe(vm, this.to_value(), &this.arguments, Some(&this.keywords))
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<MethodCaller>) -> PyResult {
        let mut maker = vm.class(&METHOD_CALLER).to_value();
        if !this.keywords.is_empty() {
            maker = vm.call_with_dict(
                &vm.import_from("functools", "partial")?,
                &[maker],
                Some(&this.keywords),
            )?;
        }
        vm.value((maker, &*this.arguments))
    }
}
