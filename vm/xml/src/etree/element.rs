//! `Element`: its tag, text and attributes.

use std::cell::RefCell;

use taipan_object::prelude::*;

use super::{children, copying, search};

pub static ELEMENT: ClassDef = ClassDef::new("xml.etree.ElementTree.Element")
    .doc("An element of XML: a tag, attributes, text, children, and the text that follows it.")
    .payload::<Element>()
    .subclassable()
    .with_weak_references()
    .members(&[
        object::MEMBERS,
        attributes::MEMBERS,
        children::methods::MEMBERS,
        copying::methods::MEMBERS,
        search::methods::MEMBERS,
    ]);

pub type Node = Ref<Native<Element>>;

/// An empty field reads as `None`, or for `attrib` as a new dict.
#[derive(Default, Payload)]
#[payload(ELEMENT)]
pub struct Element {
    pub tag: Field,
    pub text: Field,
    pub tail: Field,
    pub attrib: Field<Ref<Dict>>,
    pub children: RefCell<Vec<Node>>,
    /// Only for [`copying::ANNOTATED_ELEMENT`].
    pub annotations: Field<Ref<Dict>>,
}

impl Element {
    #[inline]
    pub fn new(tag: Value, attrib: Option<Ref<Dict>>) -> Element {
        Element { tag: Field::new(tag), attrib: attrib.into(), ..Element::default() }
    }

    #[inline(always)]
    pub fn child(&self, index: usize) -> Option<Node> {
        let children = self.children.borrow();
        if index < children.len() { Some(children[index].clone()) } else { None }
    }

    /// Sees the changes that are made along the way.
    pub fn each_child(&self) -> impl Iterator<Item = Node> {
        (0..).map_while(|index| self.child(index))
    }

    #[inline]
    pub fn push(&self, vm: &Vm, child: Node) -> PyResult<()> {
        let mut children = self.children.borrow_mut();
        vm.reserve(&mut children, 1).map(|()| children.push(child))
    }

    #[inline]
    pub fn has_tag(&self, vm: &Vm, tag: &Value) -> PyResult<bool> {
        let own = self.tag.get_or_none();
        match own.exact::<Str>().zip(tag.exact::<Str>()) {
            Some((own, tag)) => Ok(own.equals(tag)),
            None => vm.same_or_equal(&own, tag),
        }
    }

    pub fn attributes(&self, vm: &Vm) -> Ref<Dict> {
        self.attrib.get().unwrap_or_else(|| {
            let attrib = vm.new_dict();
            self.attrib.set(attrib.clone());
            attrib
        })
    }
}

pub fn to_node(vm: &Vm, value: Value) -> PyResult<Node> {
    value.into_ref().map_err(|other| {
        vm.type_error(format!("expected an Element, not \"{}\"", vm.type_name(&other)))
    })
}

fn to_attrib<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Dict> {
    value
        .downcast()
        .ok_or_else(|| vm.type_error(format!("attrib must be dict, not {}", vm.type_name(value))))
}

/// The attributes that a constructor was given. The dict may also come by name.
pub fn gather_attributes(
    vm: &Vm,
    attrib: Option<&Dict>,
    extra: Keywords<'_>,
) -> PyResult<Option<Ref<Dict>>> {
    let named =
        extra.get("attrib").filter(|_| attrib.is_none()).map(|it| to_attrib(vm, it)).transpose()?;
    let given = attrib.or(named).filter(|it| !it.is_empty());
    if given.is_none() && extra.len() == usize::from(named.is_some()) {
        return Ok(None);
    }
    let attributes = given.map_or_else(|| vm.new_dict(), |it| vm.copy_dict(it));
    for (name, value) in extra.iter().filter(|(name, _)| named.is_none() || name.text() != "attrib")
    {
        attributes.set(vm, &name.to_value(), value.clone())?;
    }
    Ok(Some(attributes))
}

fn assigned<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| vm.raise(Builtin::AttributeError, "can't delete element attribute"))
}

fn quick_get(_: &Vm, this: &Value, key: &Value) -> Option<Value> {
    let Some(attrib) = this.payload::<Element>()?.attrib.get() else { return Some(Value::NONE) };
    attrib.quick_get(key).map(Option::unwrap_or_default)
}

#[natives("Element")]
mod object {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Node> {
        vm.new_instance(class, Element::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        this: &Native<Element>,
        tag: Value,
        attrib: Option<&Dict>,
        extra: Keywords<'_>,
    ) -> PyResult<()> {
        if let Some(attributes) = gather_attributes(vm, attrib, extra)? {
            this.attrib.set(attributes);
        }
        this.tag.set(tag);
        this.text.take();
        this.tail.take();
        Ok(())
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Element>) -> PyResult<String> {
        let object = this.to_value();
        match vm.unless_recursive(&object, || vm.repr(&this.tag.get_or_none()))? {
            Some(tag) => Ok(format!("<Element {tag} at {:#x}>", object.id())),
            None => Err(vm.runtime_error(format!(
                "reentrant call inside {}.__repr__",
                vm.type_name(&object)
            ))),
        }
    }

    /// Make an element with a copy of these attributes.
    #[method]
    fn makeelement(vm: &Vm, _: &Native<Element>, tag: Value, attrib: &Dict) -> Node {
        vm.new_native(Element::new(tag, Some(vm.copy_dict(attrib))))
    }

    /// Remove the children, the attributes, the text and the tail.
    #[method]
    fn clear(this: &Native<Element>) {
        this.children.take();
        this.attrib.take();
        this.text.take();
        this.tail.take();
    }

    /// What kind of element this is.
    #[getter]
    fn tag(this: &Native<Element>) -> Value {
        this.tag.get_or_none()
    }

    #[setter]
    fn set_tag(vm: &Vm, this: &Native<Element>, value: Option<&Value>) -> PyResult<()> {
        assigned(vm, value).map(|it| this.tag.set(it.clone()))
    }

    /// The text before the first child, or None.
    #[getter]
    fn text(this: &Native<Element>) -> Value {
        this.text.get_or_none()
    }

    #[setter]
    fn set_text(vm: &Vm, this: &Native<Element>, value: Option<&Value>) -> PyResult<()> {
        assigned(vm, value).map(|it| this.text.set(it.clone()))
    }

    /// The text after the end tag, or None.
    #[getter]
    fn tail(this: &Native<Element>) -> Value {
        this.tail.get_or_none()
    }

    #[setter]
    fn set_tail(vm: &Vm, this: &Native<Element>, value: Option<&Value>) -> PyResult<()> {
        assigned(vm, value).map(|it| this.tail.set(it.clone()))
    }
}

#[natives("Element")]
mod attributes {
    /// The dict of attributes.
    #[getter]
    fn attrib(vm: &Vm, this: &Native<Element>) -> Ref<Dict> {
        this.attributes(vm)
    }

    #[setter]
    fn set_attrib(vm: &Vm, this: &Native<Element>, value: Option<&Value>) -> PyResult<()> {
        to_attrib(vm, assigned(vm, value)?).map(|it| this.attrib.set(it.to_ref()))
    }

    /// Return the value of an attribute, or `default`.
    #[method(shortcut = super::quick_get, parameters = "/, key, default=None")]
    fn get(
        vm: &Vm,
        this: &Native<Element>,
        #[named] key: &Value,
        default: Option<Value>,
    ) -> PyResult<Option<Value>> {
        Ok(this.attrib.get().map(|it| it.get(vm, key)).transpose()?.flatten().or(default))
    }

    /// Give an attribute a value.
    #[method]
    fn set(vm: &Vm, this: &Native<Element>, key: &Value, value: Value) -> PyResult<()> {
        this.attributes(vm).set(vm, key, value)
    }

    /// Return a list of the attributes' names.
    #[method]
    fn keys(this: &Native<Element>) -> Vec<Value> {
        this.attrib.get().map(|it| it.iter().map(|(name, _)| name).collect()).unwrap_or_default()
    }

    /// Return a list of each attribute's name and value.
    #[method]
    fn items(vm: &Vm, this: &Native<Element>) -> Vec<Value> {
        let pair = |(name, value)| vm.new_tuple_of([name, value]).into();
        this.attrib.get().map(|it| it.iter().map(pair).collect()).unwrap_or_default()
    }
}
