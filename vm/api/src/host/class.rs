//! Rust types as Python classes.

use std::any::Any;
use std::cell::{self, RefCell};
use std::marker::PhantomData;

use taipan_object::prelude::{Builtin, ClassDef, Payload};

use super::{Call, HostFn, Hosted};
use crate::{Error, FromPython, Function, IntoPython, Result, Value, Vm, raw};

/// A type whose values Python code holds as instances of a class.
///
/// ```
/// use taipan::{HostClass, Members, Vm};
///
/// struct Counter(i64);
///
/// impl HostClass for Counter {
///     const NAME: &str = "Counter";
///
///     fn describe(members: &mut Members<Self>) {
///         members
///             .constructor(|start: Option<i64>| Counter(start.unwrap_or(0)))
///             .method("add", |this: &mut Self, amount: i64| this.0 += amount)
///             .getter("total", |this: &Self| this.0);
///     }
/// }
///
/// let vm = Vm::new();
/// vm.set("Counter", vm.class::<Counter>()?)?;
/// vm.exec("counter = Counter(40); counter.add(2)")?;
/// assert_eq!(vm.eval::<i64>("counter.total")?, 42);
/// # Ok::<(), taipan::Error>(())
/// ```
pub trait HostClass: Send + Sized + 'static {
    /// With its module and a dot in front, if it is to have one.
    const NAME: &str;

    /// Called once for each VM that meets the type.
    fn describe(members: &mut Members<Self>);
}

/// A closure like a [`HostFn`], with `&T` or `&mut T` before its other parameters.
pub trait HostMethod<T, Signature>: Send + 'static {
    #[doc(hidden)]
    fn invoke<'vm>(&self, call: Call<'vm>) -> Result<Value<'vm>>;
}

/// What scripts can do with a [`HostClass`]. They see nothing else of it.
pub struct Members<T> {
    functions: Vec<(String, Function)>,
    /// The name, the getter and the setter.
    properties: Vec<(String, Function, Option<Function>)>,
    class: PhantomData<T>,
}

impl<T: HostClass> Members<T> {
    /// Lets scripts call the class, and subclass it. `body` returns a `T`, or a `Result` of one.
    pub fn constructor<Signature>(&mut self, body: impl HostFn<Signature>) -> &mut Self {
        let new = Function::variadic(short_name::<T>(), move |call| {
            let (class, call) = call.split_receiver()?;
            recast::<T>(body.invoke(call)?, &class)
        });
        self.functions.push(("__new__".into(), new));
        self
    }

    /// Special methods such as `__repr__`, `__len__` and `__add__` work as they do in Python.
    pub fn method<Signature>(
        &mut self,
        name: &str,
        body: impl HostMethod<T, Signature>,
    ) -> &mut Self {
        self.functions.push((name.into(), method_of(name, body).into_method()));
        self
    }

    /// A method that takes any arguments, as a [`Function::variadic`] does.
    pub fn variadic(
        &mut self,
        name: &str,
        body: impl for<'vm> Fn(&T, Call<'vm>) -> Result<Value<'vm>> + Send + 'static,
    ) -> &mut Self {
        let method = Function::variadic(&qualified::<T>(name), move |call| {
            let (receiver, call) = call.split_receiver()?;
            body(&*receiver.borrow::<T>()?, call)
        });
        self.functions.push((name.into(), method.into_method()));
        self
    }

    /// A static method.
    pub fn function<Signature>(&mut self, name: &str, body: impl HostFn<Signature>) -> &mut Self {
        self.functions.push((name.into(), Function::new(&qualified::<T>(name), body)));
        self
    }

    /// A read-only attribute.
    pub fn getter<Signature>(
        &mut self,
        name: &str,
        get: impl HostMethod<T, Signature>,
    ) -> &mut Self {
        self.properties.push((name.into(), method_of(name, get), None));
        self
    }

    /// An attribute that can also be assigned.
    pub fn property<Get, Set>(
        &mut self,
        name: &str,
        get: impl HostMethod<T, Get>,
        set: impl HostMethod<T, Set>,
    ) -> &mut Self {
        self.properties.push((name.into(), method_of(name, get), Some(method_of(name, set))));
        self
    }
}

fn method_of<T: HostClass, Signature>(name: &str, body: impl HostMethod<T, Signature>) -> Function {
    Function::variadic(&qualified::<T>(name), move |call| body.invoke(call))
}

fn short_name<T: HostClass>() -> &'static str {
    T::NAME.rsplit_once('.').map_or(T::NAME, |(_, name)| name)
}

fn qualified<T: HostClass>(member: &str) -> String {
    format!("{}.{member}", short_name::<T>())
}

static BASE: ClassDef = ClassDef::new("host_object")
    .doc("An object of the program that this VM is embedded in.")
    .payload::<Instance>()
    .with_weak_references()
    .subclassable();

/// The data is `None` once it has moved to another instance.
#[derive(Payload)]
#[payload(BASE)]
#[trace(outside_size = Instance::size)]
struct Instance(#[trace(skip)] Hosted<RefCell<Option<Box<dyn Any + Send>>>>);

impl Instance {
    fn size(&self) -> usize {
        self.0.try_borrow().map_or(0, |data| data.as_deref().map_or(0, size_of_val))
    }
}

fn instantiate<'vm>(class: &Value<'vm>, data: Option<Box<dyn Any + Send>>) -> Result<Value<'vm>> {
    let vm = class.vm;
    let class = class.raw.downcast().ok_or_else(|| class.mismatch("a class"))?;
    vm.raw().note_growth(data.as_deref().map_or(0, size_of_val));
    vm.lift_value(vm.raw().new_instance(class, Instance(Hosted::new(vm, RefCell::new(data)))))
}

/// Moves what a constructor made into an instance of the subclass that was called.
fn recast<'vm, T: HostClass>(made: Value<'vm>, class: &Value<'vm>) -> Result<Value<'vm>> {
    made.borrow_mut::<T>()?;
    let is_new = made.raw.reference_count() == Some(1);
    match made.raw.payload::<Instance>() {
        Some(instance) if is_new && !class.raw.is(made.vm.raw().class_of(&made.raw).as_value()) => {
            instantiate(class, instance.0.take())
        }
        _ => Ok(made),
    }
}

impl Vm {
    /// The class of a host type, for scripts to call, subclass or name in `isinstance`.
    pub fn class<T: HostClass>(&self) -> Result<Value<'_>> {
        struct Made<T>(raw::Field, PhantomData<T>);
        let Made::<T>(made, _) =
            self.raw().state_or_else(|| Made(raw::Field::empty(), PhantomData));
        if let Some(class) = made.get() {
            return Ok(self.wrap(class));
        }
        let mut members =
            Members { functions: Vec::new(), properties: Vec::new(), class: PhantomData };
        T::describe(&mut members);
        self.enter(|| {
            let namespace = self.dict(members.functions)?;
            for (name, get, set) in members.properties {
                let property = self.builtin_class(Builtin::Property).call::<Value>((get, set))?;
                namespace.set_item(name, property)?;
            }
            namespace.set_item("__module__", T::NAME.rsplit_once('.').map_or("host", |it| it.0))?;
            namespace.set_item("__slots__", self.wrap(self.raw().empty_tuple()))?;
            let class = self.new_class(short_name::<T>(), self.builtin_class(&BASE), namespace)?;
            made.set(class.raw.clone());
            Ok(class)
        })
    }

    pub(crate) fn new_class(&self, name: &str, base: Value, members: Value) -> Result<Value<'_>> {
        self.builtin_class(Builtin::Type).call((name, (base,), members))
    }

    fn builtin_class(&self, class: impl Into<raw::ClassId>) -> Value<'_> {
        self.wrap(raw::Object::to_value(self.raw().class(class)))
    }
}

impl Value<'_> {
    /// The data of an instance of a host class.
    pub fn borrow<T: HostClass>(&self) -> Result<cell::Ref<'_, T>> {
        let data = self.data::<T>()?.try_borrow().map_err(|_| in_use::<T>())?;
        cell::Ref::filter_map(data, |data| data.as_ref()?.downcast_ref())
            .map_err(|_| self.mismatch(short_name::<T>()))
    }

    pub fn borrow_mut<T: HostClass>(&self) -> Result<cell::RefMut<'_, T>> {
        let data = self.data::<T>()?.try_borrow_mut().map_err(|_| in_use::<T>())?;
        cell::RefMut::filter_map(data, |data| data.as_mut()?.downcast_mut())
            .map_err(|_| self.mismatch(short_name::<T>()))
    }

    fn data<T: HostClass>(&self) -> Result<&RefCell<Option<Box<dyn Any + Send>>>> {
        let instance = self.raw.payload::<Instance>();
        instance.map(|instance| &*instance.0).ok_or_else(|| self.mismatch(short_name::<T>()))
    }
}

fn in_use<T: HostClass>() -> Error {
    Error::new("RuntimeError", format!("the {} is in use by the host", short_name::<T>()))
}

impl<T: HostClass> IntoPython for T {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        instantiate(&vm.class::<T>()?, Some(Box::new(self)))
    }
}

/// A copy of the instance's data.
impl<T: HostClass + Clone> FromPython<'_> for T {
    fn from_python(value: Value<'_>) -> Result<T> {
        value.borrow::<T>().map(|data| data.clone())
    }
}
