//! Expressions that are compiled once and evaluated many times.
//!
//! A rule becomes a function whose parameters are the names that a record gives, so that they are
//! fast locals. Its other names stay globals, and behave just as they do in `eval`. Records that
//! give other names get another function.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use smallvec::SmallVec;

use crate::{Arguments, Error, FromPython, IntoPython, Object, Result, Value, Vm, raw};

const FILENAME: &str = "<rule>";
const MOST_VARIANTS: usize = 256;

/// For each name that a rule reads, the value that a record gives it, if it does.
pub(crate) type Slots = SmallVec<[Option<raw::Value>; 8]>;

/// An expression from [`Vm::compile`]. Like an [`Object`], it borrows nothing.
pub struct Rule {
    source: String,
    reads: Vec<String>,
    /// Those that it does not also assign.
    free: Vec<String>,
    names: Vec<String>,
    /// Takes `names`.
    function: Object,
    /// Which of `reads` those are, if they are in the same order and there are no others.
    usual: Option<Box<[bool]>>,
    variants: Mutex<VecDeque<(Box<[bool]>, Object)>>,
}

impl Rule {
    pub(crate) fn new(vm: &Vm, source: &str, declared: Option<&[&str]>) -> Result<Rule> {
        let inputs = vm.lift(raw::formula_inputs(vm.raw(), source, FILENAME))?;
        let free = inputs.iter().filter(|input| !input.is_assigned);
        let free: Vec<String> = free.map(|input| input.name.clone()).collect();
        let needed = undefined(vm, &free)?;
        let names = declared.unwrap_or(&needed);
        if let Some(missing) = declared.and_then(|it| needed.iter().find(|name| !it.contains(name)))
        {
            return Err(Error::undefined(missing));
        }
        let mut unmatched = names.iter().peekable();
        let usual = inputs.iter().map(|it| unmatched.next_if(|name| **name == it.name).is_some());
        Ok(Rule {
            source: source.to_owned(),
            reads: inputs.iter().map(|input| input.name.clone()).collect(),
            names: names.iter().map(|&name| name.to_owned()).collect(),
            function: function_of(vm, source, names)?,
            usual: Some(usual.collect()).filter(|_| unmatched.next().is_none()),
            variants: Mutex::default(),
            free,
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The names that the rule needs, in the order in which it first has them: those that were
    /// neither globals nor builtins when it was compiled. After [`Vm::compile_with`], those given.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The names that a record must give, with the VM's globals as they are now.
    pub fn missing(&self, vm: &Vm) -> Result<Vec<&str>> {
        vm.enter(|| undefined(vm, &self.free))
    }

    /// Every name that the rule reads, and that a record may therefore give: `len` as well as `qty`.
    pub fn reads(&self) -> &[String] {
        &self.reads
    }

    /// Evaluates the rule with one argument for each of [`Rule::names`]. This is the fastest way.
    #[inline]
    pub fn call<'vm, T: FromPython<'vm>>(
        &self,
        vm: &'vm Vm,
        arguments: impl Arguments,
    ) -> Result<T> {
        self.function.call(vm, arguments)
    }

    /// Evaluates the rule for a struct or a map, whose fields come before globals and builtins.
    /// Only the fields that the rule reads are converted.
    #[inline]
    pub fn eval<'vm, T: FromPython<'vm>>(&self, vm: &'vm Vm, record: &impl Serialize) -> Result<T> {
        vm.enter(|| self.run(vm, crate::serde::pick_fields(vm, &self.reads, record)?)?.to())
    }

    /// Evaluates the rule with what `field` gives for each of [`Rule::reads`], by its index there.
    /// A name that gets `None` is left to the globals and builtins.
    #[inline]
    pub fn eval_with<'vm, T: FromPython<'vm>, F: IntoPython>(
        &self,
        vm: &'vm Vm,
        mut field: impl FnMut(usize) -> Option<F>,
    ) -> Result<T> {
        vm.enter(|| {
            let mut slots = Slots::new();
            for index in 0..self.reads.len() {
                slots.push(field(index).map(|value| vm.import_value(value)).transpose()?);
            }
            self.run(vm, slots)?.to()
        })
    }

    #[inline]
    fn run<'vm>(&self, vm: &'vm Vm, mut slots: Slots) -> Result<Value<'vm>> {
        let function = match &self.usual {
            Some(usual) if fits(usual, &slots) => self.function.bind(vm)?,
            _ => self.variant(vm, &slots)?,
        };
        let mut arguments = SmallVec::<[raw::Value; 8]>::new();
        slots.iter_mut().filter_map(Option::take).for_each(|value| arguments.push(value));
        vm.lift_value(vm.raw().call(&function.raw, &arguments))
    }

    fn variant<'vm>(&self, vm: &'vm Vm, slots: &[Option<raw::Value>]) -> Result<Value<'vm>> {
        // Another VM must not leave its functions here.
        self.function.bind(vm)?;
        let variants = || self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, function)) = variants().iter().find(|(given, _)| fits(given, slots)) {
            return function.bind(vm);
        }
        let given = self.reads.iter().zip(slots).filter(|(_, slot)| slot.is_some());
        let names: Vec<&str> = given.map(|(name, _)| name.as_str()).collect();
        let function = function_of(vm, &self.source, &names)?;
        let mut variants = variants();
        variants.truncate(MOST_VARIANTS - 1);
        variants.push_front((slots.iter().map(Option::is_some).collect(), function.clone()));
        function.bind(vm)
    }
}

fn undefined<'a>(vm: &Vm, names: &'a [String]) -> Result<Vec<&'a str>> {
    let mut undefined = Vec::new();
    for name in names {
        if vm.find(name)?.is_none() {
            undefined.push(name.as_str());
        }
    }
    Ok(undefined)
}

#[inline]
fn fits(given: &[bool], slots: &[Option<raw::Value>]) -> bool {
    given.iter().zip(slots).all(|(is_given, slot)| *is_given == slot.is_some())
}

fn function_of(vm: &Vm, source: &str, parameters: &[&str]) -> Result<Object> {
    let code = vm.lift(raw::compile_formula(vm.raw(), source, FILENAME, parameters))?;
    let name = vm.raw().intern(FILENAME);
    let parts = raw::CodeParts { name: name.clone(), qualified_name: name, ..code.to_parts() };
    let code = vm.lift(vm.raw().new_code(parts))?;
    Ok(vm.lift_value(vm.raw().new_function(code, vm.globals()?))?.keep())
}

impl fmt::Debug for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Rule").field(&self.source).finish()
    }
}
