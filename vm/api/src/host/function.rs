//! Rust closures as Python functions.

use std::fmt;

use taipan_object::prelude::{Args, ClassDef, Payload, Untraced, natives};

use super::{AsyncHostFn, HostFn, Hosted};
use crate::vm::Home;
use crate::{Error, FromPython, IntoPython, Result, Value, Vm, raw};

type Body = Box<dyn for<'vm> Fn(Call<'vm>) -> Result<Value<'vm>> + Send>;

/// A closure that Python code can call, and can pass wherever a function goes.
pub struct Function {
    name: String,
    body: Body,
    /// Whether, in a class, it is bound to the instance.
    is_method: bool,
}

/// The arguments of a [`Function::variadic`].
#[derive(Clone, Copy)]
pub struct Call<'vm> {
    pub(super) vm: &'vm Vm,
    name: &'vm str,
    pub(super) args: Args<'vm>,
}

impl Function {
    /// From a closure whose parameters are [`FromPython`] and whose result is [`IntoPython`].
    ///
    /// A first parameter of type `&Vm` lets it call back. Parameters are positional, and the last
    /// ones may be left out if they are `Option`s. An `Err` that it returns is raised.
    pub fn new<Signature>(name: &str, body: impl HostFn<Signature>) -> Function {
        Function::variadic(name, move |call| body.invoke(call))
    }

    /// From a closure that returns a future. Python code gets something to `await`, which it can do
    /// inside a [`Task`](crate::Task).
    pub fn new_async<Signature>(name: &str, body: impl AsyncHostFn<Signature>) -> Function {
        Function::variadic(name, move |call| body.invoke(call))
    }

    /// From a closure that takes any arguments, keywords included.
    pub fn variadic(
        name: &str,
        body: impl for<'vm> Fn(Call<'vm>) -> Result<Value<'vm>> + Send + 'static,
    ) -> Function {
        Function { name: name.to_owned(), body: Box::new(body), is_method: false }
    }

    pub(super) fn into_method(self) -> Function {
        Function { is_method: true, ..self }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Function").field(&self.name).finish()
    }
}

impl<'vm> Call<'vm> {
    pub fn vm(self) -> &'vm Vm {
        self.vm
    }

    pub fn positional(self) -> impl ExactSizeIterator<Item = Value<'vm>> {
        self.args.positional().iter().map(move |value| self.vm.wrap(value.clone()))
    }

    /// The names, which are `str`s, and the values.
    pub fn keywords(self) -> impl Iterator<Item = (Value<'vm>, Value<'vm>)> {
        use raw::Object;
        let wrap = move |value| self.vm.wrap(value);
        self.args.keywords().iter().map(move |(name, it)| (wrap(name.to_value()), wrap(it.clone())))
    }

    /// Converts a positional argument.
    #[inline]
    pub fn argument<T: FromPython<'vm>>(self, index: usize) -> Result<T> {
        let place = || format!("{}() argument {}", self.name, index + 1);
        match self.args.positional().get(index) {
            Some(value) => self.vm.wrap(value.clone()).to().map_err(|error| error.at(place())),
            None => T::if_omitted()
                .ok_or_else(|| Error::new("TypeError", format!("{} is missing", place()))),
        }
    }

    /// Converts a keyword argument, if it was given.
    pub fn keyword<T: FromPython<'vm>>(self, name: &str) -> Result<Option<T>> {
        let given = self.args.keywords().get(name).map(|value| self.vm.wrap(value.clone()).to());
        given.transpose().map_err(|error| error.at(format!("{}() argument '{name}'", self.name)))
    }

    #[inline]
    pub(super) fn allow_at_most(self, most: usize) -> Result<()> {
        let (name, given) = (self.name, self.args.positional().len());
        let complaint = if !self.args.keywords().is_empty() {
            format!("{name}() takes no keyword arguments")
        } else if given > most {
            let plural = if most == 1 { "" } else { "s" };
            format!("{name}() takes at most {most} argument{plural} ({given} given)")
        } else {
            return Ok(());
        };
        Err(Error::new("TypeError", complaint))
    }

    /// The instance or class that a method was called on, and the call without it.
    pub(super) fn split_receiver(self) -> Result<(Value<'vm>, Call<'vm>)> {
        let missing = || format!("unbound method {}() needs an argument", self.name);
        let (first, args) =
            self.args.split_first().ok_or_else(|| Error::new("TypeError", missing()))?;
        Ok((self.vm.wrap(first.clone()), Call { args, ..self }))
    }
}

impl IntoPython for Function {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        let (home, function) = (Untraced(vm.home()), Untraced(Hosted::new(vm, self)));
        Ok(vm.wrap(vm.raw().new_native(HostFunction { home, function })))
    }
}

static CLASS: ClassDef = ClassDef::new("host_function")
    .doc("A function of the program that this VM is embedded in.")
    .payload::<HostFunction>()
    .with_weak_references()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(CLASS)]
struct HostFunction {
    home: Untraced<Home>,
    function: Untraced<Hosted<Function>>,
}

type This = raw::Native<HostFunction>;

#[natives("host_function")]
mod methods {
    use raw::{Object, PyResult};

    #[method]
    fn __call__(this: &This, args: Args<'_>) -> PyResult {
        let (vm, function) = (&this.home.lend(), &this.function);
        vm.call_host(|| vm.import_value((function.body)(Call { vm, name: &function.name, args })))
    }

    #[method]
    fn __get__(
        vm: &raw::Vm,
        this: &This,
        instance: &raw::Value,
        _owner: Option<&raw::Value>,
    ) -> raw::Value {
        match instance.unless_none().filter(|_| this.function.is_method) {
            Some(instance) => vm.new_method(this.to_value(), instance.clone()).into(),
            None => this.to_value(),
        }
    }

    #[method]
    fn __repr__(this: &This) -> String {
        format!("<host function {}>", this.function.name)
    }

    #[getter]
    fn __name__(this: &This) -> String {
        this.function.name.rsplit('.').next().unwrap_or_default().to_owned()
    }

    #[getter]
    fn __qualname__(this: &This) -> String {
        this.function.name.clone()
    }
}
