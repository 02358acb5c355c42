//! Expressions that are compiled once and evaluated many times.
//!
//! A rule becomes a function whose parameters are the names that a record gives, so that they are
//! fast locals. Its other names stay globals, and behave just as they do in `eval`. Records that
//! give other names get another function.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

use crate::{Arguments, Error, FromPython, IntoPython, Object, Result, Value, Vm, raw};

const FILENAME: &str = "<rule>";
const MOST_VARIANTS: usize = 256;

/// A rule that reads no more names than this is evaluated without allocating.
const FEW_NAMES: usize = 8;

/// For each name that a rule reads, whether a record gives it, and the value if so.
pub(crate) struct Slots<'a> {
    values: &'a mut [raw::Value],
    given: &'a mut [bool],
}

impl Slots<'_> {
    #[inline(always)]
    pub fn give(&mut self, index: usize, value: raw::Value) {
        (self.values[index], self.given[index]) = (value, true);
    }
}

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
        self.run(vm, |slots| crate::serde::pick_fields(vm, &self.reads, record, slots))
    }

    /// Evaluates the rule with what `field` gives for each of [`Rule::reads`], by its index there.
    /// A name that gets `None` is left to the globals and builtins.
    #[inline]
    pub fn eval_with<'vm, T: FromPython<'vm>, F: IntoPython>(
        &self,
        vm: &'vm Vm,
        mut field: impl FnMut(usize) -> Option<F>,
    ) -> Result<T> {
        self.run(vm, |mut slots| {
            for index in 0..self.reads.len() {
                if let Some(value) = field(index) {
                    slots.give(index, vm.import_value(value)?);
                }
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn run<'vm, T: FromPython<'vm>>(
        &self,
        vm: &'vm Vm,
        fill: impl FnOnce(Slots<'_>) -> Result<()>,
    ) -> Result<T> {
        vm.enter(|| {
            let (mut few, mut many);
            let (values, given): (&mut [_], &mut [_]) = match self.reads.len() {
                count @ ..=FEW_NAMES => {
                    few = ([raw::Value::NONE; FEW_NAMES], [false; FEW_NAMES]);
                    (&mut few.0[..count], &mut few.1[..count])
                }
                count => {
                    many = (vec![raw::Value::NONE; count], vec![false; count]);
                    (&mut many.0, &mut many.1)
                }
            };
            fill(Slots { values: &mut *values, given: &mut *given })?;
            let mut count = 0;
            for (index, _) in given.iter().enumerate().filter(|(_, is_given)| **is_given) {
                values.swap(count, index);
                count += 1;
            }
            let function = match &self.usual {
                Some(usual) if fits(usual, given) => self.function.bind(vm)?,
                _ => self.variant(vm, given)?,
            };
            vm.lift_value(vm.raw().call(&function.raw, &values[..count]))?.to()
        })
    }

    fn variant<'vm>(&self, vm: &'vm Vm, given: &[bool]) -> Result<Value<'vm>> {
        // Another VM must not leave its functions here.
        self.function.bind(vm)?;
        let variants = || self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, function)) = variants().iter().find(|(taken, _)| fits(taken, given)) {
            return function.bind(vm);
        }
        let names = self.reads.iter().zip(given).filter(|(_, is_given)| **is_given);
        let names: Vec<&str> = names.map(|(name, _)| name.as_str()).collect();
        let function = function_of(vm, &self.source, &names)?;
        let mut variants = variants();
        variants.truncate(MOST_VARIANTS - 1);
        variants.push_front((given.into(), function.clone()));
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

/// For so few, this is quicker than the call that `==` makes.
#[inline(always)]
fn fits(taken: &[bool], given: &[bool]) -> bool {
    taken.iter().zip(given).all(|(is_taken, is_given)| is_taken == is_given)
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
