//! Copying and pickling an `Element`.

use taipan_object::prelude::*;

use super::element::{ELEMENT, Element, Node, to_node};

/// Python's own `Element` class lets an instance have any attribute, and its pickles hold those.
/// An element that is loaded with some becomes an instance of this class, which has room for them.
pub static ANNOTATED_ELEMENT: ClassDef = ClassDef::new("xml.etree.ElementTree.Element")
    .bases(&[ELEMENT.id()])
    .with_weak_references()
    .members(&[annotated::MEMBERS]);

const STATE_KEYS: [&str; 5] = ["tag", "_children", "attrib", "text", "tail"];

fn is_immutable(value: &Value) -> bool {
    value.is_none() || value.is_exactly(Builtin::Str)
}

/// `value` is a handle of the caller's own, besides the element's.
fn deep_copy(vm: &Vm, value: Value, memo: &Dict) -> PyResult {
    if is_immutable(&value) {
        return Ok(value);
    }
    // What only its element refers to cannot be in the memo.
    if value.reference_count() == Some(2) {
        if let Some(element) = value.exact_payload::<Element>(vm) {
            return deep_copy_element(vm, element, memo).map(Value::from);
        }
        let is_flat =
            |dict: &&Dict| dict.iter().all(|(key, item)| is_immutable(&key) && is_immutable(&item));
        if let Some(dict) = value.exact::<Dict>().filter(is_flat) {
            return Ok(vm.copy_dict(dict).into());
        }
    }
    vm.call(&vm.import_from("copy", "deepcopy")?, &[value, memo.to_value()])
}

fn deep_copy_element(vm: &Vm, element: &Native<Element>, memo: &Dict) -> PyResult<Node> {
    vm.descend()?;
    let tag = deep_copy(vm, element.tag.get_or_none(), memo)?;
    let attrib = element.attrib.get().map(|it| to_dict(vm, deep_copy(vm, it.into(), memo)?));
    let copy = vm.new_native(Element::new(tag, attrib.transpose()?));
    // Before the children, since one of them may refer back to it.
    memo.set(vm, &vm.value(element.to_value().id())?, copy.to_value())?;
    copy.text.set(deep_copy(vm, element.text.get_or_none(), memo)?);
    copy.tail.set(deep_copy(vm, element.tail.get_or_none(), memo)?);
    for child in element.each_child() {
        copy.push(vm, to_node(vm, deep_copy(vm, child.into(), memo)?)?)?;
    }
    if let Some(annotations) = element.annotations.get() {
        let annotations = to_dict(vm, deep_copy(vm, annotations.into(), memo)?)?;
        annotate(vm, &copy, &annotations)?;
    }
    Ok(copy)
}

fn to_dict(vm: &Vm, mapping: Value) -> PyResult<Ref<Dict>> {
    mapping.into_ref().or_else(|mapping| {
        let dict = vm.new_dict();
        dict.merge(vm, &mapping, true).map(|_| dict)
    })
}

/// Gives an element the attributes in `state` that are not its own fields.
fn annotate(vm: &Vm, element: &Native<Element>, state: &Dict) -> PyResult<()> {
    let object = element.to_value();
    for (name, value) in state.iter() {
        let name = name.as_str().ok_or_else(|| vm.type_error("keywords must be strings"))?;
        if STATE_KEYS.iter().any(|key| name.text() == *key) {
            continue;
        }
        if object.exact_payload::<Element>(vm).is_some() {
            vm.set_class(&object, vm.class(&ANNOTATED_ELEMENT))?;
            element.annotations.set(vm.new_dict());
        }
        vm.set_attr(&object, name, &value)?;
    }
    Ok(())
}

#[natives("Element")]
pub mod methods {
    #[method]
    fn __copy__(vm: &Vm, this: &Native<Element>) -> PyResult<Node> {
        vm.charge(size_of_val(&this.children.borrow()[..]))?;
        let copy = vm.new_native(Element {
            tag: this.tag.clone(),
            text: this.text.clone(),
            tail: this.tail.clone(),
            attrib: this.attrib.clone(),
            children: this.children.clone(),
            annotations: Field::empty(),
        });
        this.annotations.get().map_or(Ok(()), |it| annotate(vm, &copy, &it)).map(|()| copy)
    }

    #[method]
    fn __deepcopy__(vm: &Vm, this: &Native<Element>, memo: &Dict) -> PyResult<Node> {
        deep_copy_element(vm, this, memo)
    }

    #[method]
    fn __sizeof__(this: &Native<Element>) -> usize {
        size_of::<Native<Element>>() + this.children.borrow().capacity() * size_of::<Node>()
    }

    #[method]
    fn __getstate__(vm: &Vm, this: &Native<Element>) -> PyResult<Ref<Dict>> {
        let state = this.annotations.get().map_or_else(|| vm.new_dict(), |it| vm.copy_dict(&it));
        let children = vm.value(this.each_child().map(Value::from).collect::<Vec<_>>())?;
        let attrib = this.attrib.get().unwrap_or_else(|| vm.new_dict()).into();
        let values = [
            this.tag.get_or_none(),
            children,
            attrib,
            this.text.get_or_none(),
            this.tail.get_or_none(),
        ];
        STATE_KEYS.into_iter().zip(values).for_each(|(key, value)| _ = state.set_name(key, value));
        Ok(state)
    }

    #[method]
    fn __setstate__(vm: &Vm, this: &Native<Element>, state: &Value) -> PyResult<()> {
        // A subclass of Python's own class that has `__slots__` is pickled with a second dict.
        let (state, slots) = match state.downcast::<Tuple>().map(|it| &it[..]) {
            Some([state, slots]) => (state, slots.downcast::<Dict>()),
            _ => (state, None),
        };
        let Some(state) = state.exact::<Dict>() else {
            let found = vm.repr(state)?;
            return Err(
                vm.type_error(format!("Don't know how to unpickle \"{found}\" as an Element"))
            );
        };
        let [tag, children, attrib, text, tail] = STATE_KEYS.map(|key| state.get_name(key));
        this.tag.set(tag.ok_or_else(|| vm.type_error("tag may not be NULL"))?);
        this.text.replace(text);
        this.tail.replace(tail);
        if let Some(children) = children {
            let children = children
                .downcast::<List>()
                .ok_or_else(|| vm.type_error("'_children' is not a list"))?;
            vm.charge(children.len() * size_of::<Node>())?;
            this.children
                .replace(children.iter().map(|it| to_node(vm, it)).collect::<PyResult<_>>()?);
        }
        if let Some(attrib) = attrib {
            this.attrib.set(to_dict(vm, attrib)?);
        }
        [Some(state), slots].into_iter().flatten().try_for_each(|it| annotate(vm, this, it))
    }
}

#[natives("Element")]
mod annotated {
    #[method]
    fn __getattr__(vm: &Vm, this: &Native<Element>, name: &Str) -> PyResult {
        this.annotations.get().and_then(|it| it.get_name(name)).ok_or_else(|| {
            let object = this.to_value();
            let message = format!("'{}' object has no attribute '{name}'", vm.type_name(&object));
            vm.missing_attribute(&object, name, message)
        })
    }

    #[method]
    fn __setattr__(vm: &Vm, this: &Native<Element>, name: &Str, value: &Value) -> PyResult<()> {
        match this.annotations.get().filter(|_| vm.class(&ELEMENT).lookup(name).is_none()) {
            Some(annotations) => annotations.set(vm, &name.to_value(), value.clone()),
            None => vm.object_set_attr(&this.to_value(), &vm.intern_str(name), Some(value)),
        }
    }

    #[method]
    fn __delattr__(vm: &Vm, this: &Native<Element>, name: &Str) -> PyResult<()> {
        match this.annotations.get().and_then(|it| it.remove_name(name)) {
            Some(_) => Ok(()),
            None => vm.object_set_attr(&this.to_value(), &vm.intern_str(name), None),
        }
    }

    /// Names the ordinary class, which is the one that can be looked up.
    #[method]
    fn __reduce__(vm: &Vm, this: &Native<Element>) -> PyResult {
        let state = vm.call_method(&this.to_value(), "__getstate__", &[])?;
        vm.value((vm.class(&ELEMENT), (this.tag.get_or_none(),), state))
    }
}
