//! Getting, setting and deleting attributes, and the descriptor protocol.

use crate::class::{Builtin, Class, Traits, flags};
use crate::heap::{Kind, Object};
use crate::native::Args;
use crate::types::*;
use crate::{AsName, Name, PyResult, Raised, Ref, Value, Vm};

impl Vm {
    /// `object.name`.
    #[inline]
    pub fn get_attr(&self, object: &Value, name: impl AsName) -> PyResult {
        self.get_interned_attr(object, &name.to_name(self))
    }

    /// As [`Vm::get_attr`], for a name that is known to be interned.
    pub fn get_interned_attr(&self, object: &Value, name: &Str) -> PyResult {
        self.search_attr(object, name, false)?.ok_or_else(|| self.no_attribute(object, name))
    }

    /// `None` in place of AttributeError.
    #[inline]
    pub fn find_attr(&self, object: &Value, name: impl AsName) -> PyResult<Option<Value>> {
        let found = self.search_attr(object, &name.to_name(self), true);
        Ok(self.suppress(Builtin::AttributeError, found)?.flatten())
    }

    /// As [`Vm::find_attr`], if the attribute is absent or needs no binding.
    #[inline]
    pub fn quick_attr(&self, object: &Value, name: &Str) -> Option<Option<Value>> {
        let shape = self.shapes.find(object.shape()).filter(|_| name.is_interned())?;
        let (traits, inherited) =
            (shape.class().known_traits(), shape.class().lookup_interned(name));
        if traits.has(Traits::FALLBACK_GET_ATTR) {
            return None;
        }
        if traits.has(Traits::TYPE_GET_ATTR)
            && inherited.as_ref().is_none_or(Value::is_unbound_method)
        {
            return match object.downcast::<Class>()?.lookup_interned(name) {
                Some(own) => (own.is_inert() || own.is_unbound_method()).then_some(Some(own)),
                None => inherited.is_none().then_some(None),
            };
        }
        if !traits.has(Traits::OBJECT_GET_ATTR) {
            return None;
        }
        if let Some(descriptor) = inherited.as_ref().filter(|it| !it.is_inert()) {
            let member = descriptor.payload::<SlotMember>()?;
            let applies = shape.class().is_subclass_of(&member.owner);
            return applies.then(|| shape.words(object.header()?)[member.index].get().map(Some))?;
        }
        let own = match self.existing_dict(object) {
            Some(dict) => dict.quick_get(&name.to_value())?,
            None => shape
                .position_of(name)
                .and_then(|position| shape.words(object.header()?)[position].get()),
        };
        Some(own.or(inherited))
    }

    /// `None` stands for the usual AttributeError, which is not worth making if `quietly`.
    fn search_attr(&self, object: &Value, name: &Str, quietly: bool) -> PyResult<Option<Value>> {
        let class = self.class_of(object);
        let traits = class.traits();
        if name.is(self.name(Name::__class__))
            && traits.has(Traits::TRUE_CLASS)
            && object.downcast::<Class>().is_none()
        {
            return Ok(Some(class.into()));
        }
        let found = if traits.has(Traits::OBJECT_GET_ATTR) {
            self.search_object(object, &class, name)
        } else if let Some(own) = object.downcast().filter(|_| traits.has(Traits::TYPE_GET_ATTR)) {
            self.search_class(own, name)
        } else if let Some(module) =
            object.payload().filter(|_| traits.has(Traits::MODULE_GET_ATTR))
        {
            self.search_module(object, module, name)
        } else {
            self.call_special(object, Name::__getattribute__, &[name.to_value()])
        };
        let found = match found {
            Ok(Some(value)) => return Ok(Some(value)),
            _ if traits.has(Traits::FALLBACK_GET_ATTR) => self
                .suppress(Builtin::AttributeError, found)
                .and_then(|_| self.call_special(object, Name::__getattr__, &[name.to_value()])),
            _ => found,
        };
        found.map_err(
            |raised| if quietly { raised } else { self.note_attribute(raised, object, name) },
        )
    }

    /// Tells an AttributeError raised by Python code what was asked of whom.
    #[cold]
    pub fn note_attribute(&self, raised: Raised, object: &Value, name: &Str) -> Raised {
        match self.catch_only(raised, Builtin::AttributeError) {
            Ok(error) if (0..2).all(|index| error.as_value().field(index).is_none()) => {
                self.with_fields(self.rethrow(error), [name.to_value(), object.clone()])
            }
            Ok(error) => self.rethrow(error),
            Err(raised) => raised,
        }
    }

    #[inline]
    fn is_data_descriptor(&self, value: &Value) -> bool {
        value.header().is_some_and(|header| header.kind() != Kind::Function)
            && !value.is_inert()
            && {
                let traits = self.class_of(value).traits();
                traits.has(Traits::DATA_DESCRIPTOR) && traits.has(Traits::DESCRIPTOR)
            }
    }

    fn search_object(&self, object: &Value, class: &Class, name: &Str) -> PyResult<Option<Value>> {
        let inherited = class.lookup_interned(name);
        if let Some(accessor) = inherited.as_ref().and_then(Value::payload::<GetSet>) {
            return accessor.get(self, object).map(Some);
        }
        if !inherited.as_ref().is_some_and(|it| self.is_data_descriptor(it))
            && let Some(own) = self.own_attribute(object, name)?
        {
            return Ok(Some(own));
        }
        inherited.map(|it| self.bind(&it, Some(object), class)).transpose()
    }

    fn search_class(&self, class: &Class, name: &Str) -> PyResult<Option<Value>> {
        let object = class.to_value();
        let metaclass = self.class_of(&object);
        let inherited = metaclass.lookup_interned(name);
        if let Some(accessor) = inherited.as_ref().and_then(Value::payload::<GetSet>) {
            return accessor.get(self, &object).map(Some);
        }
        if !inherited.as_ref().is_some_and(|it| self.is_data_descriptor(it))
            && let Some(own) = class.lookup_interned(name)
        {
            return self.bind(&own, None, class).map(Some);
        }
        inherited.map(|it| self.bind(&it, Some(&object), &metaclass)).transpose()
    }

    fn search_module(
        &self,
        object: &Value,
        module: &crate::heap::Native<Module>,
        name: &Str,
    ) -> PyResult<Option<Value>> {
        let found = self.search_object(object, &self.class_of(object), name);
        if let Some(value) = self.suppress(Builtin::AttributeError, found)?.flatten() {
            return Ok(Some(value));
        }
        module
            .namespace
            .get_name(Name::__getattr__)
            .map(|hook| self.call(&hook, &[name.to_value()]))
            .transpose()
    }

    /// `object.__getattribute__`.
    pub fn object_get_attr(&self, object: &Value, name: &Str) -> PyResult {
        let name = self.intern_str(name);
        let found = self.search_object(object, &self.class_of(object), &name)?;
        found.ok_or_else(|| self.no_instance_attribute(object, &name))
    }

    /// `type.__getattribute__`.
    pub fn type_get_attr(&self, class: &Class, name: &Str) -> PyResult {
        let name = self.intern_str(name);
        self.search_class(class, &name)?.ok_or_else(|| self.no_attribute(&class.to_value(), &name))
    }

    /// `module.__getattribute__`.
    pub fn module_get_attr(&self, module: &crate::heap::Native<Module>, name: &Str) -> PyResult {
        let (object, name) = (module.to_value(), self.intern_str(name));
        self.search_module(&object, module, &name)?.ok_or_else(|| self.no_attribute(&object, &name))
    }

    #[cold]
    fn no_instance_attribute(&self, object: &Value, name: &Str) -> Raised {
        let message = format!("'{}' object has no attribute '{name}'", self.type_name(object));
        self.missing_attribute(object, name, message)
    }

    #[cold]
    fn no_attribute(&self, object: &Value, name: &Str) -> Raised {
        if let Some(class) = object.downcast::<Class>() {
            return self.missing_attribute(
                object,
                name,
                format!("type object '{class}' has no attribute '{name}'"),
            );
        }
        let Some(module) = object.payload::<Module>() else {
            return self.no_instance_attribute(object, name);
        };
        match self.describe_lack(module, name) {
            Ok(message) => self.missing_attribute(object, name, message),
            Err(raised) => raised,
        }
    }

    fn describe_lack(&self, module: &Module, name: &Str) -> PyResult<String> {
        let owner = module.namespace.get_name(Name::__name__).map(Value::into_ref::<Str>);
        let Some(Ok(owner)) = owner else { return Ok(format!("module has no attribute '{name}'")) };
        let (runtime, lack) = (&self.hooks.runtime, format!("has no attribute '{name}'"));
        if let Some(advice) = (runtime.shadowing_advice)(self, module, owner.as_value())? {
            return Ok(format!("module '{owner}' {lack} ({advice})"));
        }
        let cause = "(most likely due to a circular import)";
        if let Some(origin) = self.unfinished_module_origin(module)? {
            let origin = origin.as_str().map(|it| format!(" from '{it}'")).unwrap_or_default();
            return Ok(format!("partially initialized module '{owner}'{origin} {lack} {cause}"));
        }
        let child = (runtime.loaded_module)(self, &self.new_formatted(&format!("{owner}.{name}")))?;
        let child = child.as_ref().and_then(Value::payload::<Module>);
        Ok(match child.map(|it| self.unfinished_module_origin(it)).transpose()?.flatten() {
            Some(_) => format!("cannot access submodule '{name}' of module '{owner}' {cause}"),
            None => format!("module '{owner}' {lack}"),
        })
    }

    /// For a module that is still being imported, its `__file__` or `None`.
    pub fn unfinished_module_origin(&self, module: &Module) -> PyResult<Option<Value>> {
        let Some(spec) = module.namespace.get_name("__spec__") else { return Ok(None) };
        let is_unfinished =
            self.find_attr(&spec, "_initializing")?.map_or(Ok(false), |it| self.is_true(&it))?;
        Ok(is_unfinished.then(|| module.namespace.get_name("__file__").unwrap_or_default()))
    }

    /// What a class attribute becomes when it is read through `instance`, or through the class.
    #[inline]
    pub fn bind(&self, attribute: &Value, instance: Option<&Value>, class: &Class) -> PyResult {
        match (attribute.header().map(|header| header.kind()), instance) {
            (Some(Kind::Function), Some(instance)) => {
                Ok(self.new_method(attribute.clone(), instance.clone()).into())
            }
            (Some(Kind::Function), None) => Ok(attribute.clone()),
            _ if attribute.is_inert() => Ok(attribute.clone()),
            _ => self.bind_descriptor(attribute, instance, class),
        }
    }

    fn bind_descriptor(
        &self,
        attribute: &Value,
        instance: Option<&Value>,
        class: &Class,
    ) -> PyResult {
        if let Some(function) = attribute.downcast::<NativeFunction>() {
            let is_bound = function.receiver.is_some();
            return if is_bound {
                Ok(attribute.clone())
            } else {
                function.bind(self, instance, &class.to_value())
            };
        }
        if let Some(instance) = instance {
            if let Some(member) = attribute.payload::<SlotMember>() {
                return member.get(self, instance);
            }
            if let Some(accessor) = attribute.payload::<GetSet>() {
                return accessor.get(self, instance);
            }
            if let Some(getter) =
                attribute.exact::<crate::heap::Native<Property>>().and_then(|it| it.getter.get())
            {
                return self.call(&getter, std::slice::from_ref(instance));
            }
        }
        if let Some(method) = attribute.exact_payload::<ClassMethod>(self) {
            return Ok(self.new_method(method.callable.get_or_none(), class.to_value()).into());
        }
        if let Some(method) = attribute.exact_payload::<StaticMethod>(self) {
            return Ok(method.callable.get_or_none());
        }
        match self.class_of(attribute).lookup(Name::__get__) {
            Some(get) => self.call(
                &get,
                &[attribute.clone(), instance.cloned().unwrap_or_default(), class.to_value()],
            ),
            None => Ok(attribute.clone()),
        }
    }

    #[inline]
    pub fn set_attr(&self, object: &Value, name: impl AsName, value: &Value) -> PyResult<()> {
        self.change_attr(object, &name.to_name(self), Some(value))
    }

    pub fn delete_attr(&self, object: &Value, name: impl AsName) -> PyResult<()> {
        self.change_attr(object, &name.to_name(self), None)
    }

    /// Sets, or with `None` deletes, the attribute with this interned name.
    pub fn change_attr(&self, object: &Value, name: &Str, value: Option<&Value>) -> PyResult<()> {
        if self.class_of(object).traits().has(Traits::OBJECT_SET_ATTR) {
            return self.object_set_attr(object, name, value);
        }
        match value {
            Some(value) => {
                self.call_special(object, Name::__setattr__, &[name.to_value(), value.clone()])
            }
            None => self.call_special(object, Name::__delattr__, &[name.to_value()]),
        }
        .map(drop)
    }

    /// Lets a data descriptor of the object's class take the store, and says whether one did.
    pub fn set_through_descriptor(
        &self,
        object: &Value,
        name: &Str,
        value: Option<&Value>,
    ) -> PyResult<bool> {
        let Some(descriptor) = self.class_of(object).lookup(name).filter(|it| !it.is_inert())
        else {
            return Ok(false);
        };
        if let Some(member) = descriptor.payload::<SlotMember>() {
            member.set(self, object, value)?;
        } else if let Some(accessor) = descriptor.payload::<GetSet>() {
            accessor.set(self, object, value)?;
        } else if let Some(value) = value
            && let Some(setter) =
                descriptor.exact::<crate::heap::Native<Property>>().and_then(|it| it.setter.get())
        {
            self.call_prepending(&setter, object, Args::new(std::slice::from_ref(value)))?;
        } else if self.class_of(&descriptor).traits().has(Traits::DATA_DESCRIPTOR) {
            let method = if value.is_some() { Name::__set__ } else { Name::__delete__ };
            let arguments = [object.clone(), value.cloned().unwrap_or_default()];
            self.call_special(&descriptor, method, &arguments[..1 + usize::from(value.is_some())])?
                .ok_or_else(|| self.attribute_error(method.as_str()))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `object.__setattr__`, or with `None` `object.__delattr__`.
    pub fn object_set_attr(
        &self,
        object: &Value,
        name: &Str,
        value: Option<&Value>,
    ) -> PyResult<()> {
        let name = self.intern_str(name);
        if self.set_through_descriptor(object, &name, value)? {
            return Ok(());
        }
        let is_done = match value {
            Some(value) => self.set_own_attribute(object, &name, value.clone())?,
            None => match self.instance_dict(object) {
                Some(dict) => dict.remove(self, name.as_value())?.is_some(),
                None => false,
            },
        };
        if is_done { Ok(()) } else { Err(self.cannot_set(object, &name)) }
    }

    #[cold]
    fn cannot_set(&self, object: &Value, name: &Str) -> Raised {
        let class = self.class_of(object);
        if class.has(flags::HAS_DICT) {
            return self.no_instance_attribute(object, name);
        }
        if class.lookup(name).is_some() {
            return self
                .attribute_error(format!("'{class}' object attribute '{name}' is read-only"));
        }
        let has_default_setter = class.traits().has(Traits::OBJECT_SET_ATTR);
        let hint =
            if has_default_setter { " and no __dict__ for setting new attributes" } else { "" };
        self.missing_attribute(
            object,
            name,
            format!("'{class}' object has no attribute '{name}'{hint}"),
        )
    }

    /// The class whose MRO `super(class, instance)` searches.
    pub fn super_search_class(&self, class: &Class, instance: &Value) -> PyResult<Ref<Class>> {
        let as_class = instance.downcast::<Class>();
        let candidates = as_class.map(Object::to_ref).into_iter().chain([self.class_of(instance)]);
        if let Some(found) =
            candidates.into_iter().find(|candidate| candidate.is_subclass_of(class))
        {
            return Ok(found);
        }
        let claimed =
            self.find_attr(instance, Name::__class__)?.and_then(|it| it.into_ref::<Class>().ok());
        claimed.filter(|claimed| claimed.is_subclass_of(class)).ok_or_else(|| {
            let found = as_class.map_or_else(
                || format!("instance of {}", self.type_name(instance)),
                |it| format!("type {it}"),
            );
            self.type_error(format!(
                "super(type, obj): obj ({found}) is not an instance or subtype of type ({class})."
            ))
        })
    }
}

impl Class {
    /// Where `super` finds a name: in the part of this class's MRO that follows `start`.
    pub fn lookup_after(&self, start: &Class, name: &Str) -> Option<Value> {
        let mut is_past = false;
        self.find_in_mro(|class| {
            let found = is_past.then(|| class.namespace().get_name(name)).flatten();
            is_past |= class.is(start);
            found
        })
    }
}
