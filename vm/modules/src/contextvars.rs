//! `_contextvars`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use taipan_builtins::shared::GENERIC;
use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("_contextvars", "Variables whose values belong to a context.")
        .members(&[functions::MEMBERS])
        .classes(&[&CONTEXT, &VARIABLE, &TOKEN]);

static CONTEXT: ClassDef = ClassDef::new("_contextvars.Context")
    .doc("A mapping from context variables to their values.")
    .payload::<Context>()
    .with_weak_references()
    .members(&[context::MEMBERS]);

pub static VARIABLE: ClassDef = ClassDef::new("_contextvars.ContextVar")
    .doc("A variable that has a value of its own in each context.")
    .payload::<Variable>()
    .members(&[variable::MEMBERS, GENERIC]);

static TOKEN: ClassDef = ClassDef::new("_contextvars.Token")
    .doc("Undoes one assignment to a context variable.")
    .payload::<Token>()
    .members(&[token::MEMBERS, GENERIC]);

static MISSING: ClassDef =
    ClassDef::new("Token.MISSING").payload::<Missing>().members(&[missing::MEMBERS]);

#[derive(Default, Payload)]
#[payload(CONTEXT)]
struct Context {
    /// Copies of a context share this until one of them changes. Empty stands for no values.
    values: Field<Ref<Dict>>,
    is_entered: Cell<bool>,
}

#[derive(Payload)]
#[payload(VARIABLE)]
struct Variable {
    name: Ref<Str>,
    default: Field,
}

#[derive(Payload)]
#[payload(TOKEN)]
struct Token {
    context: Ref<Native<Context>>,
    variable: Ref<Native<Variable>>,
    old_value: Field,
    is_used: Cell<bool>,
}

#[derive(Payload)]
#[payload(MISSING)]
struct Missing;

#[derive(Default)]
struct Current {
    context: Field<Ref<Native<Context>>>,
    /// Counts the times that the thread has switched contexts, or changed its own.
    changes: Rc<Cell<u64>>,
}

impl Current {
    fn note_change(&self) {
        self.changes.update(|count| count + 1);
    }

    fn switch(&self, context: Option<Ref<Native<Context>>>) -> Option<Ref<Native<Context>>> {
        self.note_change();
        self.context.replace(context)
    }
}

/// A context variable that native code reads often, and that remembers its latest value.
pub struct NativeVariable<O: Object> {
    variable: Value,
    latest: RefCell<Option<Reading<O>>>,
}

/// Holds for as long as the same thread runs, and its count of changes stays the same.
struct Reading<O: Object> {
    value: Ref<O>,
    thread: u64,
    changes: Rc<Cell<u64>>,
    changes_then: u64,
}

impl<O: Object> NativeVariable<O> {
    pub fn new(vm: &Vm, name: &str) -> Self {
        let variable = vm.new_native(Variable { name: vm.new_str(name), default: Field::empty() });
        NativeVariable { variable: variable.into(), latest: RefCell::new(None) }
    }

    /// `None` unless the current context has an `O` for it.
    #[inline(always)]
    pub fn get(&self, vm: &Vm) -> PyResult<Option<Ref<O>>> {
        if let Some(latest) = &*self.latest.borrow()
            && latest.thread == vm.thread_id()
            && latest.changes.get() == latest.changes_then
        {
            return Ok(Some(latest.value.clone()));
        }
        self.look_up(vm)
    }

    #[inline(never)]
    fn look_up(&self, vm: &Vm) -> PyResult<Option<Ref<O>>> {
        let value = current(vm).get(vm, &self.variable)?.and_then(|it| it.into_ref().ok());
        let (thread, changes) = (vm.thread_id(), vm.thread_state::<Current>().changes.clone());
        let changes_then = changes.get();
        self.latest.replace(value.clone().map(|value| Reading {
            value,
            thread,
            changes,
            changes_then,
        }));
        Ok(value)
    }

    pub fn set(&self, vm: &Vm, value: Ref<O>) -> PyResult<()> {
        current(vm).assign(vm, &self.variable, Some(value.into()))
    }
}

fn current(vm: &Vm) -> Ref<Native<Context>> {
    let current = &vm.thread_state::<Current>().context;
    current.get().unwrap_or_else(|| {
        let context = vm.new_native(Context::default());
        current.set(context.clone());
        context
    })
}

impl Context {
    fn values(&self, vm: &Vm) -> Ref<Dict> {
        self.values.get().unwrap_or_else(|| vm.new_dict())
    }

    fn get(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        if key.payload::<Variable>().is_none() {
            return Err(
                vm.type_error(format!("a ContextVar key was expected, got {}", vm.repr(key)?))
            );
        }
        self.values.get().map_or(Ok(None), |values| values.get(vm, key))
    }

    fn assign(&self, vm: &Vm, variable: &Value, value: Option<Value>) -> PyResult<()> {
        let values = match self.values.take() {
            Some(values) if values.as_value().reference_count() == Some(1) => values,
            shared => shared.map_or_else(|| vm.new_dict(), |values| vm.copy_dict(&values)),
        };
        self.values.set(values.clone());
        vm.thread_state::<Current>().note_change();
        match value {
            Some(value) => values.set(vm, variable, value),
            None => values.remove(vm, variable).map(drop),
        }
    }

    fn copy(&self, vm: &Vm) -> Ref<Native<Context>> {
        vm.new_native(Context { values: self.values.clone(), ..Context::default() })
    }
}

fn undo(vm: &Vm, variable: &Native<Variable>, token: &Native<Token>) -> PyResult<()> {
    let complain = |class, complaint| {
        vm.raise(class, format!("{} {complaint}", vm.describe(&token.to_value())))
    };
    if token.is_used.get() {
        return Err(complain(Builtin::RuntimeError, "has already been used once"));
    } else if !token.variable.is(variable) {
        return Err(complain(Builtin::ValueError, "was created by a different ContextVar"));
    } else if !token.context.is(&current(vm)) {
        return Err(complain(Builtin::ValueError, "was created in a different Context"));
    }
    token.is_used.set(true);
    token.context.assign(vm, &variable.to_value(), token.old_value.get())
}

#[natives("Context")]
mod context {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    #[new]
    fn new(vm: &Vm, _class: &Class, args: Args<'_>) -> PyResult<Ref<Native<Context>>> {
        match args.is_empty() {
            true => Ok(vm.new_native(Context::default())),
            false => Err(vm.type_error("Context() does not accept any arguments")),
        }
    }

    /// Call a function with this as the current context.
    #[method]
    fn run(vm: &Vm, this: &Native<Context>, args: Args<'_>) -> PyResult {
        let Some((function, rest)) = args.split_first() else {
            return Err(vm.type_error("run() missing 1 required positional argument"));
        };
        if this.is_entered.replace(true) {
            return Err(vm.runtime_error(format!(
                "cannot enter context: {} is already entered",
                vm.describe(&this.to_value())
            )));
        }
        let current = vm.thread_state::<Current>();
        let outer = current.switch(Some(this.to_ref()));
        let result = vm.call_with(function, rest);
        current.switch(outer);
        this.is_entered.set(false);
        result
    }

    #[method]
    fn copy(vm: &Vm, this: &Native<Context>) -> Ref<Native<Context>> {
        this.copy(vm)
    }

    #[method(parameters = "key, default=None, /")]
    fn get(
        vm: &Vm,
        this: &Native<Context>,
        key: &Value,
        default: Option<Value>,
    ) -> PyResult<Option<Value>> {
        Ok(this.get(vm, key)?.or(default))
    }

    #[method]
    fn __getitem__(vm: &Vm, this: &Native<Context>, key: &Value) -> PyResult {
        this.get(vm, key)?.ok_or_else(|| vm.key_error(key))
    }

    #[method]
    fn __contains__(vm: &Vm, this: &Native<Context>, key: &Value) -> PyResult<bool> {
        Ok(this.get(vm, key)?.is_some())
    }

    #[method]
    fn __len__(vm: &Vm, this: &Native<Context>) -> usize {
        this.values(vm).len()
    }

    #[method]
    fn __iter__(vm: &Vm, this: &Native<Context>) -> PyResult {
        vm.iterate(this.values(vm).as_value())
    }

    #[method]
    fn keys(vm: &Vm, this: &Native<Context>) -> PyResult {
        vm.call_method(this.values(vm).as_value(), "keys", &[])
    }

    #[method]
    fn values(vm: &Vm, this: &Native<Context>) -> PyResult {
        vm.call_method(this.values(vm).as_value(), "values", &[])
    }

    #[method]
    fn items(vm: &Vm, this: &Native<Context>) -> PyResult {
        vm.call_method(this.values(vm).as_value(), "items", &[])
    }

    #[method]
    fn __eq__(vm: &Vm, this: &Native<Context>, other: &Value) -> PyResult {
        let Some(other) = other.payload::<Context>() else { return Ok(Value::NOT_IMPLEMENTED) };
        vm.compare(this.values(vm).as_value(), Comparison::Equal, other.values(vm).as_value())
    }
}

#[natives("ContextVar")]
mod variable {
    #[new]
    fn new(
        vm: &Vm,
        _class: &Class,
        name: Value,
        #[keyword] default: Option<Value>,
    ) -> PyResult<Ref<Native<Variable>>> {
        vm.hash(&name)?;
        let name =
            name.into_ref().map_err(|_| vm.type_error("context variable name must be a str"))?;
        Ok(vm.new_native(Variable { name, default: default.into() }))
    }

    #[getter]
    fn name(this: &Native<Variable>) -> Ref<Str> {
        this.name.clone()
    }

    /// Return the value in the current context, or else `default`, or else the variable's default.
    #[method]
    fn get(vm: &Vm, this: &Native<Variable>, default: Option<Value>) -> PyResult {
        let value =
            current(vm).get(vm, &this.to_value())?.or(default).or_else(|| this.default.get());
        value.ok_or_else(|| vm.raise_with(Builtin::LookupError, &[this.to_value()]))
    }

    /// Set the value in the current context, and return a token that can undo this.
    #[method]
    fn set(vm: &Vm, this: &Native<Variable>, value: Value) -> PyResult<Ref<Native<Token>>> {
        let context = current(vm);
        let old_value = context.get(vm, &this.to_value())?.into();
        context.assign(vm, &this.to_value(), Some(value))?;
        Ok(vm.new_native(Token {
            context,
            variable: this.to_ref(),
            old_value,
            is_used: Cell::new(false),
        }))
    }

    /// Undo the assignment that gave the token.
    #[method]
    fn reset(vm: &Vm, this: &Native<Variable>, token: &Value) -> PyResult<()> {
        match token.payload() {
            Some(token) => undo(vm, this, token),
            None => {
                Err(vm
                    .type_error(format!("expected an instance of Token, got {}", vm.repr(token)?)))
            }
        }
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Variable>) -> PyResult<String> {
        let default = this.default.get().map(|it| vm.repr(&it)).transpose()?;
        let default = default.map(|text| format!(" default={text}")).unwrap_or_default();
        Ok(format!(
            "<ContextVar name={}{default} at {:#x}>",
            vm.repr(this.name.as_value())?,
            this.to_value().id()
        ))
    }
}

#[natives("Token")]
mod token {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    #[constant(name = "MISSING")]
    fn missing(vm: &Vm) -> Value {
        struct Singleton(Value);
        vm.state_or_else(|| Singleton(vm.new_native(Missing).into())).0.clone()
    }

    #[new]
    fn new(vm: &Vm, _class: &Class, _: Args<'_>) -> PyResult<()> {
        Err(vm.runtime_error("Tokens can only be created by ContextVars"))
    }

    #[getter]
    fn var(this: &Native<Token>) -> Ref<Native<Variable>> {
        this.variable.clone()
    }

    #[getter]
    fn old_value(vm: &Vm, this: &Native<Token>) -> Value {
        this.old_value.get().unwrap_or_else(|| missing(vm))
    }

    #[method]
    fn __enter__(this: Value) -> Value {
        this
    }

    #[method]
    fn __exit__(
        vm: &Vm,
        this: &Native<Token>,
        _class: &Value,
        _exception: &Value,
        _traceback: &Value,
    ) -> PyResult<()> {
        undo(vm, &this.variable, this)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Token>) -> PyResult<String> {
        let used = if this.is_used.get() { " used" } else { "" };
        Ok(format!(
            "<Token{used} var={} at {:#x}>",
            vm.repr(this.variable.as_value())?,
            this.to_value().id()
        ))
    }
}

#[natives]
mod missing {
    #[method]
    fn __repr__(_this: &Value) -> &'static str {
        "<Token.MISSING>"
    }
}

#[natives]
pub(crate) mod functions {
    /// Return a copy of the current context, in constant time.
    #[function]
    pub fn copy_context(vm: &Vm) -> Value {
        current(vm).copy(vm).into()
    }
}
