//! Python functions, the cells that they close over, and bound methods.

use std::cell::OnceCell;

use super::{Code, Dict, Module, Str, Tuple};
use crate::class::Builtin;
use crate::heap::{Header, Object, Visitor, core_object};
use crate::prelude::Trace;
use crate::{Field, Name, PyResult, Ref, Value, Vm};

/// Invariant: `code` is never empty, and `closure` holds one cell for each of its free variables
/// by the time that it runs.
#[repr(C)]
pub struct Function {
    header: Header,
    code: Field<Ref<Code>>,
    pub globals: Ref<Dict>,
    /// Usually a dict, but any mapping is allowed.
    pub builtins: Value,
    closure: Field<Ref<Tuple>>,
    pub defaults: Field<Ref<Tuple>>,
    pub keyword_defaults: Field<Ref<Dict>>,
    /// `__module__`.
    pub module: Field,
    extras: OnceCell<Box<FunctionExtras>>,
}

/// What most functions never set. An empty name or doc is the code's.
#[derive(Trace, Default)]
pub struct FunctionExtras {
    pub name: Field<Ref<Str>>,
    pub qualified_name: Field<Ref<Str>>,
    pub doc: Field,
    pub annotations: Field,
    pub annotate: Field,
    pub type_parameters: Field,
}

core_object!(Function, Function);

impl Function {
    #[inline]
    pub fn code(&self) -> Ref<Code> {
        self.code.get().expect("a function always has code")
    }

    /// # Safety
    /// The borrow ends before any Python code runs.
    #[inline(always)]
    pub unsafe fn peek_code(&self) -> &Code {
        // SAFETY: a function always has code, which only Python code replaces.
        unsafe { self.code.word().object() }
    }

    /// Assigns `__code__`, which leaves the name and the doc as they were.
    pub fn set_code(&self, vm: &Vm, code: Ref<Code>) -> PyResult<()> {
        let (have, need) =
            (self.closure().map_or(0, |cells| cells.len()), code.free_variable_count());
        if have != need {
            let name = self.name();
            return Err(vm.value_error(format!(
                "{name}() requires a code object with {have} free vars, not {need}"
            )));
        }
        self.extras().name.set(self.name());
        self.extras().qualified_name.set(self.qualified_name());
        self.extras().doc.set(self.doc());
        code.will_run_in(&self.globals, &self.builtins);
        self.code().forget_functions();
        self.code.set(code);
        Ok(())
    }

    /// Assigns `__defaults__`.
    pub fn set_defaults(&self, defaults: Option<Ref<Tuple>>) {
        self.code().forget_functions();
        self.defaults.replace(defaults);
    }

    #[inline]
    pub fn closure(&self) -> Option<Ref<Tuple>> {
        self.closure.get()
    }

    /// The cells, which the collector never takes away.
    ///
    /// # Safety
    /// The borrow ends before any Python code runs.
    #[inline(always)]
    pub unsafe fn peek_closure(&self) -> &[Value] {
        // SAFETY: the function owns the tuple.
        if self.closure.is_empty() { &[] } else { unsafe { self.closure.word().object::<Tuple>() } }
    }

    /// Only for a new function. False unless every item is a cell.
    pub fn set_closure(&self, cells: Ref<Tuple>) -> bool {
        let is_valid = self.closure.is_empty()
            && cells.iter().all(|cell| cell.downcast::<ClosureCell>().is_some());
        if is_valid {
            self.closure.set(cells);
        }
        is_valid
    }

    pub fn extras(&self) -> &FunctionExtras {
        self.extras.get_or_init(Box::default)
    }

    /// The name and the qualified name, each empty if it is the code's.
    #[inline]
    pub fn changed_names(&self) -> (Field<Ref<Str>>, Field<Ref<Str>>) {
        match self.extras.get() {
            Some(extras) => (extras.name.clone(), extras.qualified_name.clone()),
            None => (Field::empty(), Field::empty()),
        }
    }

    #[inline(always)]
    pub fn has_changed_names(&self) -> bool {
        self.extras.get().is_some_and(|it| !it.name.is_empty() || !it.qualified_name.is_empty())
    }

    pub fn name(&self) -> Ref<Str> {
        self.extras
            .get()
            .and_then(|extras| extras.name.get())
            .unwrap_or_else(|| self.code().name.clone())
    }

    pub fn qualified_name(&self) -> Ref<Str> {
        let own = self.extras.get().and_then(|extras| extras.qualified_name.get());
        own.unwrap_or_else(|| self.code().qualified_name.clone())
    }

    pub fn doc(&self) -> Value {
        self.extras.get().and_then(|extras| extras.doc.get()).unwrap_or_else(|| {
            let code = self.code();
            let has_doc = code.has_flag(taipan_bytecode::flags::HAS_DOCSTRING);
            has_doc.then(|| code.constants().first().cloned()).flatten().unwrap_or_default()
        })
    }
}

// SAFETY: each field is visited once, and `code` and `closure` are never cleared.
unsafe impl Trace for Function {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.code.trace(visitor);
        self.globals.trace(visitor);
        self.builtins.trace(visitor);
        self.closure.trace(visitor);
        self.defaults.trace(visitor);
        self.keyword_defaults.trace(visitor);
        self.module.trace(visitor);
        self.extras.trace(visitor);
    }

    fn clear_references(&self) {
        self.defaults.take();
        self.keyword_defaults.take();
        self.module.take();
        self.extras.clear_references();
    }
}

#[derive(Trace)]
#[repr(C)]
pub struct ClosureCell {
    header: Header,
    pub contents: Field,
}

core_object!(ClosureCell, Cell);

/// A callable with its first argument bound.
#[derive(Trace)]
#[repr(C)]
pub struct Method {
    header: Header,
    pub function: Value,
    pub receiver: Value,
}

core_object!(Method, Method);

impl Vm {
    /// Its builtins are `globals["__builtins__"]`, or else those of the running frame.
    pub fn new_function(&self, code: Ref<Code>, globals: Ref<Dict>) -> PyResult<Ref<Function>> {
        let builtins = match globals.get_name(Name::__builtins__) {
            Some(given) => {
                given.payload::<Module>().map(|module| module.namespace.to_value()).unwrap_or(given)
            }
            None => match (self.hooks.interpreter.function)(self, 0) {
                Some(running) => running.builtins.clone(),
                None => self.builtins()?.into(),
            },
        };
        let module = globals.get_name(Name::__name__).into();
        Ok(self.new_function_in(code, globals, builtins, module))
    }

    /// As [`Vm::new_function`], for a caller that has looked at the globals already.
    #[inline]
    pub fn new_function_in(
        &self,
        code: Ref<Code>,
        globals: Ref<Dict>,
        builtins: Value,
        module: Field,
    ) -> Ref<Function> {
        code.will_run_in(&globals, &builtins);
        self.place_instance(self.class(Builtin::Function), |header| Function {
            header,
            code: Field::new(code),
            module,
            globals,
            builtins,
            closure: Field::empty(),
            defaults: Field::empty(),
            keyword_defaults: Field::empty(),
            extras: OnceCell::new(),
        })
    }

    #[inline]
    pub fn new_cell(&self, contents: Option<Value>) -> Ref<ClosureCell> {
        self.place(
            true,
            ClosureCell { header: Header::new(Builtin::Cell.shape()), contents: contents.into() },
        )
    }

    #[inline]
    pub fn new_method(&self, function: Value, receiver: Value) -> Ref<Method> {
        self.place(
            true,
            Method { header: Header::new(Builtin::Method.shape()), function, receiver },
        )
    }
}
