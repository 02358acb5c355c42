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

/// A rule that reads no more names than this is evaluated without allocating.
const FEW_NAMES: usize = 8;

/// Builtins that are taken for the builtin when they are passed to a function of the script's or the
/// host's, since records seldom have such a field.
const SELDOM_FIELDS: [&str; 10] =
    ["abs", "bool", "dict", "float", "int", "len", "repr", "sorted", "str", "tuple"];

/// Where a variant of a rule finds a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Record,
    Vm,
    /// The name is a field that the record lacks, and a builtin must not stand in for it.
    Nowhere,
}

/// An expression from [`Vm::compile`]. Like an [`Object`], it borrows nothing.
pub struct Rule {
    source: String,
    reads: Vec<String>,
    /// Those that it does not also assign.
    free: Vec<String>,
    /// Those that a builtin has too, and that the rule uses as data: the `id` of `id != 7`.
    lookalikes: Vec<String>,
    names: Vec<String>,
    /// Takes `names`.
    function: Object,
    /// A bit for each of `reads` that is among those, if that function is the variant for them.
    usual: Option<u32>,
    variants: Mutex<VecDeque<(Box<[Origin]>, Object)>>,
}

impl Rule {
    pub(crate) fn new(vm: &Vm, source: &str, declared: Option<&[&str]>) -> Result<Rule> {
        let inputs = vm.lift(raw::formula_inputs(vm.raw(), source, FILENAME))?;
        let (mut free, mut lookalikes) = (Vec::new(), Vec::new());
        for input in inputs.iter().filter(|input| !input.is_assigned) {
            free.push(input.name.clone());
            lookalikes.extend(is_lookalike(vm, input)?.then(|| input.name.clone()));
        }
        let needed = undefined(vm, &free, &lookalikes)?;
        let names = declared.unwrap_or(&needed);
        if let Some(missing) = declared.and_then(|it| needed.iter().find(|name| !it.contains(name)))
        {
            return Err(Error::undefined(missing));
        }
        let (mut unmatched, mut usual) = (names.iter().peekable(), 0);
        for (index, input) in inputs.iter().enumerate().take(FEW_NAMES) {
            usual |= u32::from(unmatched.next_if(|name| **name == input.name).is_some()) << index;
        }
        let is_variant =
            unmatched.next().is_none() && lookalikes.iter().all(|it| names.contains(&it.as_str()));
        Ok(Rule {
            source: source.to_owned(),
            reads: inputs.iter().map(|input| input.name.clone()).collect(),
            names: names.iter().map(|&name| name.to_owned()).collect(),
            function: function_of(vm, source, names, &[])?,
            usual: is_variant.then_some(usual),
            variants: Mutex::default(),
            free,
            lookalikes,
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The names that the rule needs, in the order in which it first has them: those that were
    /// no globals when it was compiled, and that it does not use as builtins. After [`Vm::compile_with`], those given.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The names that a record must give, with the VM's globals as they are now.
    pub fn missing(&self, vm: &Vm) -> Result<Vec<&str>> {
        vm.enter(|| undefined(vm, &self.free, &self.lookalikes))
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
        vm.enter(|| {
            let (mut few, mut many);
            let fields: &mut [_] = match self.reads.len() {
                ..=FEW_NAMES => {
                    few = [const { None }; FEW_NAMES];
                    &mut few
                }
                count => {
                    many = vec![None; count];
                    &mut many
                }
            };
            crate::serde::pick_fields(vm, &self.reads, record, fields)?;
            self.run(vm, |index| Ok(fields[index].take()))?.to()
        })
    }

    /// Evaluates the rule with what `field` gives for each of [`Rule::reads`], by its index there.
    /// A name that gets `None` is left to the VM.
    #[inline]
    pub fn eval_with<'vm, T: FromPython<'vm>, F: IntoPython>(
        &self,
        vm: &'vm Vm,
        mut field: impl FnMut(usize) -> Option<F>,
    ) -> Result<T> {
        let import = |value| vm.import_value(value);
        vm.enter(|| self.run(vm, |index| field(index).map(import).transpose())?.to())
    }

    /// For inside a call. It asks for the field of each of `reads` once, in order.
    #[inline(always)]
    pub(crate) fn run<'vm>(
        &self,
        vm: &'vm Vm,
        mut field: impl FnMut(usize) -> Result<Option<raw::Value>>,
    ) -> Result<Value<'vm>> {
        if self.reads.len() > FEW_NAMES {
            let fields = (0..self.reads.len()).map(field).collect::<Result<Vec<_>>>()?;
            let values = Vec::from_iter(fields.iter().flatten().cloned());
            return self.run_variant(vm, &|index| fields[index].is_some(), &values);
        }
        let (mut values, mut given) = (SmallVec::<[_; FEW_NAMES]>::new(), 0);
        for index in 0..self.reads.len() {
            if let Some(value) = field(index)? {
                values.push(value);
                given |= 1 << index;
            }
        }
        if self.usual != Some(given) {
            return self.run_variant(vm, &|index| given >> index & 1 == 1, &values);
        }
        vm.lift_value(vm.raw().call(&self.function.bind(vm)?.raw, &values))
    }

    #[inline(never)]
    fn run_variant<'vm>(
        &self,
        vm: &'vm Vm,
        is_given: &dyn Fn(usize) -> bool,
        values: &[raw::Value],
    ) -> Result<Value<'vm>> {
        // Another VM must not leave its functions here.
        self.function.bind(vm)?;
        let globals = vm.globals()?;
        let origin = |index: usize| match &self.reads[index] {
            _ if is_given(index) => Origin::Record,
            name if self.lookalikes.contains(name) && globals.get_name(&**name).is_none() => {
                Origin::Nowhere
            }
            _ => Origin::Vm,
        };
        let origins = || (0..self.reads.len()).map(origin);
        let from = |wanted| {
            let names = self.reads.iter().zip(origins()).filter(|(_, origin)| *origin == wanted);
            Vec::from_iter(names.map(|(name, _)| name.as_str()))
        };
        let variants = || self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = |(taken, _): &&(Box<[Origin]>, Object)| taken.iter().copied().eq(origins());
        let known = variants().iter().find(fits).map(|(_, function)| function.bind(vm));
        let function = known.unwrap_or_else(|| {
            let made =
                function_of(vm, &self.source, &from(Origin::Record), &from(Origin::Nowhere))?;
            let mut variants = variants();
            variants.truncate(MOST_VARIANTS - 1);
            variants.push_front((origins().collect(), made.clone()));
            made.bind(vm)
        })?;
        let outcome = vm.raw().call(&function.raw, values);
        vm.lift_value(
            outcome.map_err(|raised| as_undefined(vm.raw(), raised, &from(Origin::Nowhere))),
        )
    }
}

/// Whether a builtin has the input's name, though the rule does not use it as that builtin.
fn is_lookalike(vm: &Vm, input: &raw::Input) -> Result<bool> {
    let (name, builtins) = (&*input.name, vm.lift(vm.raw().builtins())?);
    let is_function_like = name.starts_with(|first: char| first.is_ascii_lowercase());
    let Some(builtin) = builtins.get_name(name).filter(|_| is_function_like) else {
        return Ok(false);
    };
    for role in &input.roles {
        let suits_builtin = match role {
            raw::Role::Value => false,
            raw::Role::Owner(attribute) => {
                let found = vm.lift(vm.raw().find_attr(&builtin, &**attribute))?;
                found.is_some_and(|it| attribute.starts_with("__") || vm.raw().is_callable(&it))
            }
            raw::Role::Argument(function) => {
                SELDOM_FIELDS.contains(&name)
                    && function.as_deref().is_none_or(|it| builtins.get_name(it).is_none())
            }
        };
        if !suits_builtin {
            return Ok(true);
        }
    }
    Ok(false)
}

fn undefined<'a>(vm: &Vm, names: &'a [String], lookalikes: &[String]) -> Result<Vec<&'a str>> {
    let (globals, builtins) = (vm.globals()?, vm.lift(vm.raw().builtins())?);
    let is_undefined = |name: &&String| {
        globals.get_name(name.as_str()).is_none()
            && (builtins.get_name(name.as_str()).is_none() || lookalikes.contains(name))
    };
    Ok(names.iter().filter(is_undefined).map(String::as_str).collect())
}

/// Words the error of reading one of a variant's unbound locals as that of any other missing field.
#[cold]
fn as_undefined(vm: &raw::Vm, raised: raw::Raised, unbound: &[&str]) -> raw::Raised {
    let exception = vm.catch(raised);
    let message =
        exception.args.get().and_then(|it| it.first()?.clone().into_ref::<raw::Str>().ok());
    let message = message.filter(|_| vm.is_a(exception.as_value(), raw::Builtin::NameError));
    let message = message.as_ref().and_then(|it| it.text().as_str()).unwrap_or_default();
    let Some(name) = unbound.iter().find(|name| message.contains(&format!("variable '{name}' ")))
    else {
        return vm.rethrow(exception);
    };
    let raised = vm.raise(raw::Builtin::NameError, format!("name '{name}' is not defined"));
    let note = format!("The record has no field '{name}'. For the builtin, make it a global.");
    let reworded = vm.catch(vm.with_note(raised, &note));
    reworded.traceback.replace(exception.traceback.get());
    vm.rethrow(reworded)
}

fn function_of(vm: &Vm, source: &str, parameters: &[&str], unbound: &[&str]) -> Result<Object> {
    let code = vm.lift(raw::compile_formula(vm.raw(), source, FILENAME, parameters, unbound))?;
    let name = vm.raw().intern(FILENAME);
    let parts = raw::CodeParts { name: name.clone(), qualified_name: name, ..code.to_parts() };
    let code = vm.lift(vm.raw().new_code(parts))?;
    vm.note_source(&code, source)?;
    Ok(vm.lift_value(vm.raw().new_function(code, vm.globals()?))?.keep())
}

impl fmt::Debug for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Rule").field(&self.source).finish()
    }
}
