//! Works out how an attribute of an object can be reached without a lookup.

use taipan_object::class::{Shape, Traits};
use taipan_object::heap::Kind;

use super::super::prelude::*;
use super::Access;

/// Finds one attribute. Every class that it looks at is watched from then on.
pub(super) struct Resolver<'a> {
    sample: &'a Sample<'a>,
    object: &'a Value,
    class: Ref<Class>,
    name: &'a Str,
}

/// The place of an attribute of one module or class, for an op that uses globals, and whether it is
/// a class method. The op is reset before that changes.
pub fn of_constant(
    sample: &Sample<'_>,
    owner: &Value,
    name: &Str,
) -> Option<(Watched<Field>, bool)> {
    if let Some(module) = owner.exact_payload::<Module>(sample.vm) {
        require(sample.vm.class_of(owner).lookup(name).is_none())?;
        return Some((sample.watch_name(&module.namespace, name)??, false));
    }
    let class = owner.downcast::<Class>()?;
    let (key, access) = Resolver::new(sample, owner, name).load()?;
    sample.watch(class);
    match access {
        Access::Shared { cell, dict: None } if key.is_of_class() => Some((cell, false)),
        Access::ClassMethod(cell) if key.is_of_class() => Some((cell, true)),
        _ => None,
    }
}

impl<'a> Resolver<'a> {
    pub fn new(sample: &'a Sample<'a>, object: &'a Value, name: &'a Str) -> Resolver<'a> {
        let class = sample.vm.class_of(object);
        sample.watch(&class);
        Resolver { sample, object, class, name }
    }

    /// For an attribute of a class, or a part of one. A class keeps those until its version changes,
    /// and then resets what watches it.
    fn hold<T>(&self, part: &T) -> Watched<T> {
        // SAFETY: the class is either watched, or guarded by its version.
        unsafe { Watched::new(part) }
    }

    fn cell(&self, class: &Class, name: &Str) -> Option<Watched<Field>> {
        // SAFETY: nothing has changed since the lookup.
        unsafe { class.lookup_cell(name).as_ref() }.map(|cell| self.hold(cell))
    }

    fn has(&self, wanted: Traits) -> bool {
        self.class.traits().has(wanted)
    }

    /// Whether a class attribute's own class has the trait.
    fn is(&self, attribute: &Value, wanted: Traits) -> bool {
        self.sample.watch(&self.sample.vm.class_of(attribute)).get().traits().has(wanted)
    }

    /// After an AttributeError from a getter, `__getattr__` would get its turn.
    fn has_fallback(&self) -> bool {
        self.has(Traits::FALLBACK_GET_ATTR) || self.has(Traits::MODULE_GET_ATTR)
    }

    fn shape(&self) -> Option<&'a Shape> {
        // SAFETY: no Python code runs here.
        unsafe { self.sample.vm.peek_shape(self.object) }
    }

    /// The attribute word at `position`. `None` if objects of the shape differ in size.
    fn word(&self, position: usize) -> Option<u8> {
        let header = self.object.header().filter(|header| header.has_fixed_size())?;
        (header.attributes_offset() / size_of::<Word>() + position).try_into().ok()
    }

    fn own(&self) -> Option<Access> {
        let shape = self.shape()?;
        let Some(dict) = shape.dict_position() else {
            let word = self.word(shape.position_of(self.name)?)?;
            return Some(Access::Inline { word, may_be_empty: false });
        };
        let position = self.sample.vm.instance_dict(self.object)?.position_of(self.name)?;
        // The name is one of the code's own, and so outlives the op.
        let key = self.hold(self.name.header());
        Some(Access::InDict { word: self.word(dict)?, position: position.try_into().ok()?, key })
    }

    fn slot(&self, descriptor: &Value) -> Option<Access> {
        let member =
            descriptor.payload::<SlotMember>().filter(|it| self.class.is_subclass_of(&it.owner))?;
        Some(Access::Inline { word: self.word(member.index)?, may_be_empty: true })
    }

    fn accessor(&self, descriptor: &Value) -> Option<Access> {
        let accessor =
            descriptor.payload::<GetSet>().filter(|it| self.class.is_subclass_of(&it.owner))?;
        (!self.has_fallback()).then(|| Access::Accessor(self.hold(accessor)))
    }

    fn descriptor(&self, attribute: &Value) -> Option<Access> {
        require(self.is(attribute, Traits::DESCRIPTOR) && !self.has_fallback())?;
        self.cell(&self.class, self.name).map(Access::Descriptor)
    }

    pub fn load(&self) -> Option<(Key, Access)> {
        let (key, attribute) = (Key::of(self.object), self.class.lookup(self.name));
        if self.has(Traits::TYPE_GET_ATTR) {
            // A getter of the metaclass comes first, whichever of its classes this is.
            let getter = attribute.as_ref().and_then(|it| self.accessor(it));
            let comes_first = |it: &Value| self.is(it, Traits::DATA_DESCRIPTOR);
            require(getter.is_some() || !attribute.as_ref().is_some_and(comes_first))?;
            return getter.map(|getter| (key, getter)).or_else(|| self.load_from_class());
        }
        require(self.has(Traits::OBJECT_GET_ATTR) || self.has(Traits::MODULE_GET_ATTR))?;
        require(self.object.shape().kind() != Kind::Class)?;
        let shape = self.shape()?;
        let access = match attribute {
            _ if self.name.is(self.sample.vm.name(Name::__class__))
                && self.class.tells_its_class() =>
            {
                // SAFETY: the shape lives as long as its class.
                Access::Shared { cell: self.hold(unsafe { &*shape.class_cell() }), dict: None }
            }
            Some(descriptor) if self.is(&descriptor, Traits::DATA_DESCRIPTOR) => {
                self.through(&descriptor)?
            }
            _ if shape.position_of(self.name).is_some() => self.own()?,
            Some(attribute) => self.own().or_else(|| self.inherited(&attribute))?,
            None => self.own().or_else(|| {
                require(shape.dict_position().is_none() && self.has(Traits::OBJECT_GET_ATTR))?;
                self.cell(&self.class, self.sample.vm.name(Name::__getattr__)).map(Access::Fallback)
            })?,
        };
        Some((key, access))
    }

    fn through(&self, descriptor: &Value) -> Option<Access> {
        if let Some(field) =
            descriptor.payload::<TupleField>().filter(|_| self.object.shape().kind() == Kind::Tuple)
        {
            return field.index.try_into().ok().map(Access::Item);
        }
        match descriptor.exact::<Native<Property>>().filter(|_| !self.has_fallback()) {
            Some(property) => Some(Access::Property(self.hold(&property.getter))),
            None => self
                .slot(descriptor)
                .or_else(|| self.accessor(descriptor))
                .or_else(|| self.descriptor(descriptor)),
        }
    }

    /// For an attribute of the class that is not a data descriptor, and that the object lacks.
    fn inherited(&self, attribute: &Value) -> Option<Access> {
        let vm = self.sample.vm;
        let dict = match self.shape()?.dict_position() {
            Some(position) => Some(self.word(position)?),
            None => None,
        };
        if attribute.is_unbound_method() {
            return Some(Access::Method { function: self.hold(attribute.header()?), dict });
        }
        if let Some(method) = attribute.exact_payload::<StaticMethod>(vm) {
            return Some(Access::Shared { cell: self.hold(&method.callable), dict });
        }
        if !self.is(attribute, Traits::DESCRIPTOR) {
            return Some(Access::Shared { cell: self.cell(&self.class, self.name)?, dict });
        }
        require(dict.is_none())?;
        let method = attribute.exact_payload::<ClassMethod>(vm);
        method
            .map(|it| Access::ClassMethod(self.hold(&it.callable)))
            .or_else(|| self.descriptor(attribute))
    }

    fn load_from_class(&self) -> Option<(Key, Access)> {
        let (vm, class) = (self.sample.vm, self.object.downcast::<Class>()?);
        let attribute = class.lookup(self.name)?;
        let is_bound_native =
            attribute.downcast().is_some_and(|it: &NativeFunction| it.receiver.is_some());
        let access = if let Some(method) = attribute.exact_payload::<ClassMethod>(vm) {
            Access::ClassMethod(self.hold(&method.callable))
        } else if let Some(method) = attribute.exact_payload::<StaticMethod>(vm) {
            Access::Shared { cell: self.hold(&method.callable), dict: None }
        } else if attribute.is_unbound_method()
            || is_bound_native
            || !self.is(&attribute, Traits::DESCRIPTOR)
        {
            Access::Shared { cell: self.cell(class, self.name)?, dict: None }
        } else {
            require(!self.has_fallback())?;
            Access::ClassDescriptor(self.cell(class, self.name)?)
        };
        Some((Key::of_class(class)?, access))
    }

    /// For a special method, which is looked up in the class alone.
    pub fn method(&self, found: Option<Value>) -> Option<(Key, Access)> {
        let function = self.hold(found.filter(Value::is_unbound_method)?.header()?);
        Some((Key::of_object(self.object)?, Access::Method { function, dict: None }))
    }

    pub fn class(&self) -> &Class {
        &self.class
    }

    pub fn store(&self) -> Option<(Key, Access)> {
        let (id, shape) = (self.object.header()?.shape(), self.shape()?);
        require(self.has(Traits::OBJECT_SET_ATTR) && id.kind() != Kind::Class)?;
        let access =
            match self.class.lookup(self.name).filter(|it| self.is(it, Traits::DATA_DESCRIPTOR)) {
                Some(descriptor) => match descriptor.exact::<Native<Property>>() {
                    Some(property) => Access::Property(self.hold(&property.setter)),
                    None => self.slot(&descriptor)?,
                },
                None if let Some(dict) = shape.dict_position() => {
                    let is_plain = !self.sample.vm.instance_dict(self.object)?.is_watched();
                    self.own().filter(|_| is_plain).or(self.word(dict).map(Access::Hashed))?
                }
                None => self.own().or_else(|| {
                    require(shape.position_of(self.name).is_none())?;
                    let (next, position) = self.sample.vm.shape_after_adding(id, self.name)?;
                    Some(Access::Added { word: self.word(position)?, shape: Key(next.bits()) })
                })?,
            };
        Some((Key(id.bits()), access))
    }
}
