//! How `pickle` and `copy` take apart an object whose class says nothing about it.

use taipan_object::prelude::*;

use crate::shared::attribute_name;

/// `object.__getstate__()`.
pub fn object_state(vm: &Vm, object: &Value) -> PyResult {
    state(vm, object, false)
}

/// If `must_be_whole`, the default state must hold all that the object does.
fn state(vm: &Vm, object: &Value, must_be_whole: bool) -> PyResult {
    let method = vm.get_attr(object, "__getstate__")?;
    if is_objects_own(vm, &method, object) {
        return default_state(vm, object, must_be_whole);
    }
    vm.call(&method, &[])
}

/// Whether this is a method that `object` defines, bound to `receiver`.
fn is_objects_own(vm: &Vm, method: &Value, receiver: &Value) -> bool {
    method.downcast::<NativeFunction>().is_some_and(|method| {
        method.definition.name == "__getstate__"
            && method.owner.as_ref().is_some_and(|owner| owner.is(vm.class(Builtin::Object)))
            && method.receiver.as_ref().is_some_and(|bound| bound.is(receiver))
    })
}

fn slot_names(vm: &Vm, class: &Class) -> PyResult<Vec<Value>> {
    let names = match class.namespace().get_name("__slotnames__") {
        Some(names) => names,
        None => vm.call(&vm.import_from("copyreg", "_slotnames")?, &[class.to_value()])?,
    };
    match names.downcast::<List>() {
        Some(names) => Ok(names.to_vec()),
        None if names.is_none() => Ok(Vec::new()),
        None => Err(vm.type_error(format!(
            "{class}.__slotnames__ should be a list or None, not {}",
            vm.type_name(&names)
        ))),
    }
}

fn default_state(vm: &Vm, object: &Value, must_be_whole: bool) -> PyResult {
    let class = vm.class_of(object);
    let names = slot_names(vm, &class)?;
    let has_payload = !std::ptr::eq(class.layout(), vm.class(Builtin::Object).layout());
    if must_be_whole && (has_payload || class.field_count() > names.len()) {
        return Err(vm.type_error(format!("cannot pickle '{class}' object")));
    }
    let attributes = vm.instance_dict(object).filter(|dict| !dict.is_empty());
    let slots = vm.new_dict();
    for name in &names {
        if let Some(value) = vm.find_attr(object, attribute_name(vm, name)?)? {
            slots.set(vm, name, value)?;
        }
    }
    if slots.is_empty() { vm.value(attributes) } else { vm.value((attributes, slots)) }
}

type NewArguments = (Ref<Tuple>, Option<Ref<Dict>>);

fn new_arguments(vm: &Vm, object: &Value) -> PyResult<Option<NewArguments>> {
    let wrong = |expectation: &str, found: Value| {
        vm.type_error(format!("{expectation}, not '{}'", vm.type_name(&found)))
    };
    let Some(pair) = vm.call_special(object, "__getnewargs_ex__", &[])? else {
        let Some(positional) = vm.call_special(object, "__getnewargs__", &[])? else {
            return Ok(None);
        };
        let positional = positional.into_ref();
        let positional = positional.map_err(|it| wrong("__getnewargs__ should return a tuple", it));
        return Ok(Some((positional?, None)));
    };
    let pair: Ref<Tuple> =
        pair.into_ref().map_err(|it| wrong("__getnewargs_ex__ should return a tuple", it))?;
    let [positional, keywords] = &pair[..] else {
        let count = pair.len();
        return Err(vm.value_error(format!(
            "__getnewargs_ex__ should return a tuple of len 2, not {count}"
        )));
    };
    let positional = positional.clone().into_ref().map_err(|it| {
        wrong("first item of the tuple returned by __getnewargs_ex__ must be a tuple", it)
    })?;
    let keywords = keywords.clone().into_ref().map_err(|it| {
        wrong("second item of the tuple returned by __getnewargs_ex__ must be a dict", it)
    })?;
    Ok(Some((positional, Some(keywords))))
}

/// For protocol 2 and later.
fn reduce_to_new(vm: &Vm, object: &Value) -> PyResult {
    let class = vm.class_of(object).to_value();
    let arguments = new_arguments(vm, object)?;
    let (list, dict) = (object.downcast::<List>(), object.downcast::<Dict>());
    let must_be_whole = arguments.is_none() && list.is_none() && dict.is_none();
    let (maker, arguments) = match arguments {
        Some((positional, Some(keywords))) if !keywords.is_empty() => {
            ("__newobj_ex__", vec![class, positional.into(), keywords.into()])
        }
        Some((positional, _)) => ("__newobj__", [&[class], &positional[..]].concat()),
        None => ("__newobj__", vec![class]),
    };
    let maker = vm.import_from("copyreg", maker)?;
    let state = state(vm, object, must_be_whole)?;
    let items = list.map(|_| vm.iterate(object)).transpose()?;
    let pairs = dict.map(|_| vm.iterate(&vm.call_method(object, "items", &[])?)).transpose()?;
    vm.value((maker, vm.new_tuple_from(arguments), state, items, pairs))
}

fn reduce(vm: &Vm, object: &Value, protocol: i32) -> PyResult {
    if protocol >= 2 {
        return reduce_to_new(vm, object);
    }
    let arguments = [object.clone(), Value::small_int(protocol)];
    vm.call(&vm.import_from("copyreg", "_reduce_ex")?, &arguments)
}

#[natives("object")]
pub(super) mod methods {
    /// Describe the object to pickle, for a protocol.
    #[method]
    fn __reduce_ex__(vm: &Vm, object: &Value, protocol: i32) -> PyResult {
        let (class, base) = (vm.class_of(object), vm.class(Builtin::Object));
        let inherits =
            |name| class.lookup(name).zip(base.lookup(name)).is_some_and(|(a, b)| a.is(&b));
        // Then nothing could see the two lookups below, or make them find another method.
        let is_plain = class.as_value().is_exactly(Builtin::Type)
            && inherits("__reduce__")
            && inherits("__getattribute__");
        if !is_plain && let Some(method) = vm.find_attr(object, "__reduce__")? {
            let chosen = vm.get_attr(class.as_value(), "__reduce__")?;
            if !base.lookup("__reduce__").is_some_and(|it| it.is(&chosen)) {
                return vm.call(&method, &[]);
            }
        }
        reduce(vm, object, protocol)
    }

    /// Describe the object to pickle.
    #[method]
    fn __reduce__(vm: &Vm, object: &Value) -> PyResult {
        reduce(vm, object, 0)
    }

    /// Return the attributes that pickle saves.
    #[method]
    fn __getstate__(vm: &Vm, object: &Value) -> PyResult {
        default_state(vm, object, false)
    }
}
