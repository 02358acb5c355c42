//! Calling anything from Rust.

use crate::class::{Builtin, Class, ShapeId, Traits};
use crate::heap::Object;
use crate::native::{Args, Role};
use crate::types::{Dict, Function, Method, NativeFunction, StaticMethod, Str, Tuple};
use crate::{AsName, Name, PyResult, Ref, Value, Vm};

impl Vm {
    #[inline]
    pub fn call(&self, callable: &Value, arguments: &[Value]) -> PyResult {
        self.call_with(callable, Args::new(arguments))
    }

    #[inline(always)]
    pub fn call_with(&self, callable: &Value, args: Args<'_>) -> PyResult {
        self.call_with_parts(callable, args.values(), args.names())
    }

    /// An `Args` would go through memory, and copying it from there stalls the processor.
    fn call_with_parts(
        &self,
        callable: &Value,
        values: &[Value],
        names: Option<&Tuple>,
    ) -> PyResult {
        match callable.downcast::<Function>() {
            Some(function) => (self.hooks.interpreter.call)(self, function, None, values, names),
            None => self.call_other(callable, values, names),
        }
    }

    #[inline(never)]
    fn call_other(&self, callable: &Value, values: &[Value], names: Option<&Tuple>) -> PyResult {
        let args = Args::from_parts(values, names);
        self.check_stack()?;
        if let Some(function) = callable.downcast::<NativeFunction>() {
            return function.call(self, args);
        }
        if let Some(method) = callable.downcast::<Method>() {
            return self.call_prepending(&method.function, &method.receiver, args);
        }
        let class = self.shape_of(callable).class();
        if let Some(made) = callable.downcast().filter(|_| class.traits().has(Traits::TYPE_CALL)) {
            return self.construct(made, args);
        }
        match class.lookup(Name::__call__) {
            Some(method) => self.call_descriptor_with(&method, callable, args),
            None => {
                Err(self
                    .type_error(format!("'{}' object is not callable", self.type_name(callable))))
            }
        }
    }

    /// `callable(first, *args)`.
    #[inline(always)]
    pub fn call_prepending(&self, callable: &Value, first: &Value, args: Args<'_>) -> PyResult {
        if let Some(function) = callable.downcast::<Function>() {
            return (self.hooks.interpreter.call)(
                self,
                function,
                Some(first),
                args.values(),
                args.names(),
            );
        }
        self.call_other_prepending(callable, first, args.values(), args.names())
    }

    fn call_other_prepending(
        &self,
        callable: &Value,
        first: &Value,
        values: &[Value],
        names: Option<&Tuple>,
    ) -> PyResult {
        let args = Args::from_parts(values, names);
        match callable.downcast::<NativeFunction>().filter(|function| function.is_unbound_method())
        {
            Some(function) => self.check_stack().and_then(|()| function.call_on(self, first, args)),
            None => args.prepending(first, |args| self.call_with(callable, args)),
        }
    }

    /// `callable(*positional, **keywords)`.
    pub fn call_with_dict(
        &self,
        callable: &Value,
        positional: &[Value],
        keywords: Option<&Dict>,
    ) -> PyResult {
        self.with_unpacked(positional, keywords, |args| self.call_with(callable, args))
    }

    /// Turns `*positional, **keywords` into [`Args`].
    #[inline]
    pub fn with_unpacked<T>(
        &self,
        positional: &[Value],
        keywords: Option<&Dict>,
        with: impl FnOnce(Args<'_>) -> PyResult<T>,
    ) -> PyResult<T> {
        let Some(keywords) = keywords.filter(|keywords| !keywords.is_empty()) else {
            return with(Args::new(positional));
        };
        let (values, names) = self.flatten(positional, keywords)?;
        with(Args::with_names(&values, Some(&names)))
    }

    /// The values and the names of an [`Args`].
    fn flatten(&self, positional: &[Value], keywords: &Dict) -> PyResult<(Ref<Tuple>, Ref<Tuple>)> {
        let mut keys = keywords.iter().map(|(name, _)| name);
        let names =
            self.new_tuple_from((0..keywords.len()).map(|_| keys.next().unwrap_or_default()));
        if names.iter().any(|name| name.as_str().is_none()) {
            return Err(self.type_error("keywords must be strings"));
        }
        let mut values = positional.iter().cloned().chain(keywords.iter().map(|(_, value)| value));
        let count = positional.len() + names.len();
        Ok((self.new_tuple_from((0..count).map(|_| values.next().unwrap_or_default())), names))
    }

    /// `callable(*positional, name=value, ...)`.
    pub fn call_with_keywords(
        &self,
        callable: &Value,
        positional: &[Value],
        keywords: &[(&str, Value)],
    ) -> PyResult {
        let names = self.new_tuple_from(keywords.iter().map(|(name, _)| self.intern(*name).into()));
        let values: Vec<Value> =
            positional.iter().chain(keywords.iter().map(|(_, value)| value)).cloned().collect();
        self.call_with(callable, Args::with_names(&values, Some(&names)))
    }

    /// Binds an attribute of the object's class to the object, and calls it.
    #[inline]
    pub fn call_descriptor(
        &self,
        attribute: &Value,
        object: &Value,
        arguments: &[Value],
    ) -> PyResult {
        self.call_descriptor_with(attribute, object, Args::new(arguments))
    }

    #[inline(always)]
    pub fn call_descriptor_with(
        &self,
        attribute: &Value,
        object: &Value,
        args: Args<'_>,
    ) -> PyResult {
        if attribute.is_unbound_method() {
            return self.call_prepending(attribute, object, args);
        }
        self.bind_and_call(attribute, object, args)
    }

    #[inline(never)]
    fn bind_and_call(&self, attribute: &Value, object: &Value, args: Args<'_>) -> PyResult {
        self.call_with(&self.bind(attribute, Some(object), &self.class_of(object))?, args)
    }

    /// Calls a special method, which is looked up in the class alone. `None` if there is none.
    #[inline]
    pub fn call_special(
        &self,
        object: &Value,
        name: impl AsName,
        arguments: &[Value],
    ) -> PyResult<Option<Value>> {
        let method = self.shape_of(object).class().lookup(name);
        method.map(|method| self.call_descriptor(&method, object, arguments)).transpose()
    }

    /// Calls the method of an operator. One that cannot be bound counts as not implemented.
    #[inline]
    pub(super) fn call_operator(&self, method: &Value, object: &Value, other: &Value) -> PyResult {
        let arguments = std::slice::from_ref(other);
        if method.is_unbound_method() {
            return self.call_prepending(method, object, Args::new(arguments));
        }
        let bound = self.bind(method, Some(object), &self.class_of(object));
        self.suppress(crate::class::Builtin::AttributeError, bound)?
            .map_or(Ok(Value::NOT_IMPLEMENTED), |bound| self.call(&bound, arguments))
    }

    /// A special method, bound to the object.
    pub fn lookup_special(&self, object: &Value, name: impl AsName) -> PyResult<Option<Value>> {
        let class = self.class_of(object);
        class.lookup(name).map(|method| self.bind(&method, Some(object), &class)).transpose()
    }

    /// `object.name(*arguments)`.
    pub fn call_method(&self, object: &Value, name: impl AsName, arguments: &[Value]) -> PyResult {
        match self.load_method(object, &name.to_name(self))? {
            (method, true) => self.call_prepending(&method, object, Args::new(arguments)),
            (callable, false) => self.call(&callable, arguments),
        }
    }

    /// `object.name` for an interned name. With `true`, the result is not yet bound to the object.
    pub fn load_method(&self, object: &Value, name: &Str) -> PyResult<(Value, bool)> {
        let class = self.class_of(object);
        if class.traits().has(Traits::OBJECT_GET_ATTR)
            && let Some(method) = class.lookup_interned(name).filter(Value::is_unbound_method)
        {
            return Ok(self
                .own_attribute(object, name)?
                .map_or((method, true), |own| (own, false)));
        }
        Ok((self.get_interned_attr(object, name)?, false))
    }

    pub fn is_callable(&self, value: &Value) -> bool {
        self.shape_of(value).class().lookup(Name::__call__).is_some()
    }

    /// `type.__call__`.
    #[inline]
    pub fn construct(&self, class: &Class, args: Args<'_>) -> PyResult {
        let Some((new, init)) = class.native_constructor().get() else {
            return self.construct_by_lookup(class, args);
        };
        let version = class.version();
        let instance = new(self, class.to_ref().as_value(), args.values(), args.names())?;
        let is_as_planned =
            self.shape_of(&instance).class().is(class) && class.version() == version;
        match init {
            Some(init) if is_as_planned => {
                drop(init(self, &instance, args.values(), args.names())?)
            }
            // A native `__new__` may give an instance of a subclass, as `str(x)` and `OSError(2, "")` do.
            _ if !is_as_planned => self.initialize(class, &instance, args)?,
            _ => {}
        }
        Ok(instance)
    }

    fn construct_by_lookup(&self, class: &Class, args: Args<'_>) -> PyResult {
        let class_value = class.to_value();
        if class_value.shape() == ShapeId::TYPE
            && let ([object], true) = (args.positional(), args.names().is_none())
            && class.is_builtin(Builtin::Type)
        {
            return Ok(self.class_of(object).into());
        }
        let (new, version) = (class.lookup(Name::__new__), class.version());
        let new =
            new.ok_or_else(|| self.type_error(format!("cannot create '{class}' instances")))?;
        let instance = match new.downcast::<NativeFunction>() {
            Some(native) if native.definition.binding == crate::native::Binding::New => {
                native.call_on(self, &class_value, args)?
            }
            _ => {
                let unwrapped =
                    new.exact_payload::<StaticMethod>(self).map(|it| it.callable.get_or_none());
                let new = unwrapped.map_or_else(|| self.bind(&new, None, class), Ok)?;
                self.call_prepending(&new, &class_value, args)?
            }
        };
        if class.version() == version && new.downcast::<NativeFunction>().is_some() {
            remember_native_constructor(class, &new);
        }
        self.initialize(class, &instance, args).map(|()| instance)
    }

    #[inline]
    fn initialize(&self, class: &Class, instance: &Value, args: Args<'_>) -> PyResult<()> {
        let actual = self.shape_of(instance).class();
        let has_work = !actual.traits().has(Traits::IDLE_INIT) && actual.is_subclass_of(class);
        let Some(init) = has_work.then(|| actual.lookup(Name::__init__)).flatten() else {
            return Ok(());
        };
        self.check_init_result(&self.call_descriptor_with(&init, instance, args)?)
    }

    pub fn check_init_result(&self, result: &Value) -> PyResult<()> {
        if result.is_none() {
            return Ok(());
        }
        Err(self
            .type_error(format!("__init__() should return None, not '{}'", self.type_name(result))))
    }

    /// Imports a module by its absolute name.
    pub fn import(&self, module: &str) -> PyResult {
        (self.hooks.runtime.import)(self, module)
    }

    /// `from module import name`.
    pub fn import_from(&self, module: &str, name: &str) -> PyResult {
        self.get_attr(&self.import(module)?, name)
    }
}

/// `new` has just passed its checks for this class, which forgets it whenever it changes.
fn remember_native_constructor(class: &Class, new: &Value) {
    let init = class.lookup(Name::__init__).filter(|_| !class.is_builtin(Builtin::Type));
    if let (Some(new), Some(init)) = (
        new.downcast::<NativeFunction>()
            .filter(|it| it.definition.binding == crate::native::Binding::New),
        init.as_ref()
            .and_then(Value::downcast::<NativeFunction>)
            .filter(|it| it.is_unbound_method() && it.applies_to(class)),
    ) {
        let has_work = init.role() != Role::ObjectInit || new.role() == Role::ObjectNew;
        class
            .native_constructor()
            .set(Some((new.definition.entry, has_work.then_some(init.definition.entry))));
    }
}

impl Value {
    /// Whether, as a class attribute, binding it and calling equals calling with the instance first.
    #[inline]
    pub fn is_unbound_method(&self) -> bool {
        self.downcast::<Function>().is_some()
            || self.downcast().is_some_and(NativeFunction::is_unbound_method)
    }
}
