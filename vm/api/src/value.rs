//! Python values, while their VM is at hand.

use std::fmt;

use taipan_object::prelude::{Args, Builtin};

use crate::{Arguments, Error, FromPython, IntoPython, Object, Result, Vm, raw};

/// Any Python object. It borrows its VM; [`Value::keep`] gives a handle that does not.
#[derive(Clone)]
pub struct Value<'vm> {
    pub(crate) vm: &'vm Vm,
    pub(crate) raw: raw::Value,
}

/// What builtin type a [`Value`] is of. An instance of a subclass counts as one of its base.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum View<'a> {
    None,
    Bool(bool),
    Int(i64),
    /// An `int` that does not fit in an `i64`.
    BigInt,
    Float(f64),
    Str(&'a str),
    /// A `str` that has a lone surrogate, and so is not valid UTF-8.
    Surrogates,
    Bytes(&'a [u8]),
    List,
    Tuple,
    Dict,
    Set,
    FrozenSet,
    Other,
}

/// How a generator answered [`Value::send`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step<Y, R = ()> {
    Yielded(Y),
    Returned(R),
}

/// The items of an iterable. Taking each is a call of its own, and an error is the last item.
#[derive(Debug)]
pub struct Iter<'vm>(Option<Value<'vm>>);

impl<'vm> Value<'vm> {
    pub fn vm(&self) -> &'vm Vm {
        self.vm
    }

    pub fn keep(&self) -> Object {
        self.vm.core.roots.add(self.raw.clone())
    }

    #[inline]
    pub fn extract<T: FromPython<'vm>>(&self) -> Result<T> {
        self.vm.enter(|| self.clone().to())
    }

    /// [`Value::extract`], for inside a call.
    #[inline(always)]
    pub(crate) fn to<T: FromPython<'vm>>(self) -> Result<T> {
        T::from_python(self)
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        let raw = &self.raw;
        if let Some(number) = raw.as_float() {
            View::Float(number)
        } else if let Some(truth) = raw.as_bool() {
            View::Bool(truth)
        } else if let Some(number) = raw.as_int() {
            let fitting = number.small().or_else(|| (&*number.to_big()).try_into().ok());
            fitting.map_or(View::BigInt, View::Int)
        } else if raw.is_none() {
            View::None
        } else {
            self.view_object()
        }
    }

    fn view_object(&self) -> View<'_> {
        let (raw, vm) = (&self.raw, self.vm.raw());
        if let Some(text) = raw.as_str() {
            return text.text().as_str().map_or(View::Surrogates, View::Str);
        } else if let Some(bytes) = raw.downcast::<raw::Bytes>() {
            return View::Bytes(bytes);
        }
        let containers = [
            (Builtin::List, View::List),
            (Builtin::Dict, View::Dict),
            (Builtin::Tuple, View::Tuple),
            (Builtin::Set, View::Set),
            (Builtin::FrozenSet, View::FrozenSet),
        ];
        let found = containers.into_iter().find(|&(class, _)| vm.is_a(raw, class));
        found.map_or(View::Other, |(_, view)| view)
    }

    pub fn is_none(&self) -> bool {
        self.raw.is_none()
    }

    /// Python's `is`.
    pub fn is(&self, other: &Value<'_>) -> bool {
        self.raw.is(&other.raw)
    }

    pub fn type_name(&self) -> String {
        self.vm.raw().type_name(&self.raw)
    }

    /// Python's `bool`.
    pub fn is_true(&self) -> Result<bool> {
        self.vm.enter(|| self.vm.lift(self.vm.raw().is_true(&self.raw)))
    }

    pub fn repr(&self) -> Result<String> {
        self.apply(|vm| vm.repr(&self.raw).map(Into::into))
    }

    /// Python's `str`.
    pub fn str(&self) -> Result<String> {
        self.apply(|vm| vm.str(&self.raw).map(Into::into))
    }

    pub fn attr<T: FromPython<'vm>>(&self, name: &str) -> Result<T> {
        self.apply(|vm| vm.get_attr(&self.raw, name))
    }

    pub fn set_attr(&self, name: &str, value: impl IntoPython) -> Result<()> {
        let vm = self.vm;
        vm.enter(|| vm.lift(vm.raw().set_attr(&self.raw, name, &vm.import_value(value)?)))
    }

    /// `self[key]`.
    pub fn item<T: FromPython<'vm>>(&self, key: impl IntoPython) -> Result<T> {
        self.vm.enter(|| {
            let key = self.vm.import_value(key)?;
            self.apply(|vm| vm.get_item(&self.raw, &key))
        })
    }

    pub fn set_item(&self, key: impl IntoPython, value: impl IntoPython) -> Result<()> {
        let vm = self.vm;
        vm.enter(|| {
            let (key, value) = (vm.import_value(key)?, vm.import_value(value)?);
            vm.lift(vm.raw().set_item(&self.raw, &key, &value))
        })
    }

    #[inline]
    pub fn call<T: FromPython<'vm>>(&self, arguments: impl Arguments) -> Result<T> {
        let vm = self.vm;
        vm.enter(
            #[inline(always)]
            || {
                let called = arguments.lend(vm, |values| vm.raw().call(&self.raw, values.0))?;
                vm.lift_value(called)?.to()
            },
        )
    }

    pub fn call_with_keywords<T: FromPython<'vm>>(
        &self,
        arguments: impl Arguments,
        keywords: impl IntoIterator<Item = (impl AsRef<str>, impl IntoPython)>,
    ) -> Result<T> {
        let vm = self.vm;
        vm.enter(|| {
            let named = keywords.into_iter().map(|(name, it)| (name.as_ref().to_owned(), it));
            let named = vm.dict(named)?;
            let called = arguments.lend(vm, |values| {
                let call = |args: Args<'_>| vm.raw().call_with(&self.raw, args);
                vm.raw().with_unpacked(values.0, named.raw.downcast(), call)
            })?;
            vm.lift_value(called)?.to()
        })
    }

    pub fn call_method<T: FromPython<'vm>>(
        &self,
        name: &str,
        arguments: impl Arguments,
    ) -> Result<T> {
        let vm = self.vm;
        vm.enter(|| {
            let called = arguments.lend(vm, |it| vm.raw().call_method(&self.raw, name, it.0))?;
            vm.lift_value(called)?.to()
        })
    }

    /// Iterates, as `for` does.
    pub fn iter(&self) -> Result<Iter<'vm>> {
        self.apply(|vm| vm.iterate(&self.raw)).map(|iterator| Iter(Some(iterator)))
    }

    /// The keys and values of a `dict`.
    pub fn entries(&self) -> Result<Vec<(Value<'vm>, Value<'vm>)>> {
        let vm = self.vm;
        let dict = self.raw.downcast::<raw::Dict>().ok_or_else(|| self.mismatch("dict"))?;
        // An OrderedDict has an order of its own.
        if vm.raw().plain_dict(&self.raw).is_none() {
            let pairs = || self.call_method::<Value>("items", ())?.iter();
            return vm.enter(|| {
                pairs()?.map(|pair| vm.count_copy(size_of_val(&pair)).and(pair)?.to()).collect()
            });
        }
        vm.count_copy(dict.len() * size_of::<[Value; 2]>())?;
        Ok(dict.iter().map(|(key, value)| (vm.wrap(key), vm.wrap(value))).collect())
    }

    /// Resumes a generator with a value, which must be `()` the first time.
    pub fn send<Y: FromPython<'vm>, R: FromPython<'vm>>(
        &self,
        value: impl IntoPython,
    ) -> Result<Step<Y, R>> {
        let vm = self.vm;
        vm.enter(|| {
            let sent = vm.raw().call_method(&self.raw, "send", &[vm.import_value(value)?]);
            self.step_from(sent)
        })
    }

    /// Raises an error inside a generator, where it is waiting.
    pub fn throw<Y: FromPython<'vm>, R: FromPython<'vm>>(
        &self,
        error: Error,
    ) -> Result<Step<Y, R>> {
        let vm = self.vm;
        vm.enter(|| {
            let exception = vm.raw().catch(vm.raise(error));
            self.step_from(vm.raw().call_method(&self.raw, "throw", &[exception.into()]))
        })
    }

    fn step_from<Y: FromPython<'vm>, R: FromPython<'vm>>(
        &self,
        resumed: raw::PyResult,
    ) -> Result<Step<Y, R>> {
        let vm = self.vm;
        match resumed {
            Ok(item) => vm.wrap(item).to().map(Step::Yielded),
            Err(raised) => {
                let stop = vm.lift(vm.raw().catch_only(raised, Builtin::StopIteration))?;
                vm.wrap(stop.as_value().field(0).unwrap_or_default()).to().map(Step::Returned)
            }
        }
    }

    /// The TypeError for a conversion that wanted something else.
    #[cold]
    pub fn mismatch(&self, expected: &str) -> Error {
        let found = if self.is_none() { "None".to_owned() } else { self.type_name() };
        Error::new("TypeError", format!("expected {expected}, not {found}"))
    }

    fn apply<T: FromPython<'vm>>(
        &self,
        operation: impl FnOnce(&raw::Vm) -> raw::PyResult,
    ) -> Result<T> {
        self.vm.enter(|| self.vm.lift_value(operation(self.vm.raw()))?.to())
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.repr().unwrap_or_else(|_| format!("<{} object>", self.type_name())))
    }
}

impl<'vm> Iterator for Iter<'vm> {
    type Item = Result<Value<'vm>>;

    fn next(&mut self) -> Option<Self::Item> {
        let Value { vm, raw } = self.0.take()?;
        let item = vm.enter(|| vm.lift(vm.raw().next(&raw))).transpose()?;
        self.0 = item.is_ok().then(|| vm.wrap(raw));
        Some(item.map(|item| vm.wrap(item)))
    }
}
