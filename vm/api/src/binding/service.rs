//! All that a host can ask of a VM, as data.

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;
use taipan_runtime::Mode;

use super::{Form, Item, Options, Packet, Reader, Rest, foreign};
use crate::entry::State;
use crate::raw::{self, Object};
use crate::{Error, ErrorKind, Limits, Remote, Result, Rule, Value, Vm};

/// Unless it says otherwise, a request takes no input and gives no value.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "pool", derive(serde::Serialize, serde::Deserialize))]
pub enum Request<'a> {
    /// Takes a dict of globals to set first, or nothing. Gives a value.
    Run { source: &'a str, filename: &'a str, form: Form },
    /// Takes a tuple and a dict of arguments for a global function. Gives a value.
    Call { name: &'a str },
    /// Runs the source as a module, and calls a function of it with the input. Gives a value.
    Helper { module: &'a str, source: &'a str, function: &'a str },
    /// Gives a value, or nothing if there is no such name.
    Get { name: &'a str },
    /// Takes a value.
    Set { name: &'a str },
    /// Gives whether there was such a global.
    Remove { name: &'a str },
    /// Gives a bool.
    Contains { name: &'a str },
    /// The host numbers the rules. This takes the numbers of any that it has let go of.
    Compile { rule: u64, source: &'a str },
    /// Gives a tuple of the names that a record must have.
    Missing { rule: u64, source: &'a str },
    /// Takes, for each of so many records, a value or [`Item::Absent`] for each name that the rule
    /// reads. Gives a value for each, as a call of its own. One that fails gives `Absent` and a
    /// failure, and is the last unless it `keeps_going`.
    Map { rule: u64, source: &'a str, records: usize, keeps_going: bool },
    /// Gives an int.
    MemoryUsed,
    /// Runs exit callbacks and finalizers.
    Close,
}

/// What holds for one call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub limits: Limits,
    pub options: Options,
}

#[derive(Default)]
pub struct Reply {
    pub values: Packet,
    pub failures: Vec<Error>,
}

impl Reply {
    #[inline]
    pub fn clear(&mut self) {
        self.values.clear();
        self.failures.clear();
    }
}

/// A VM that answers requests. A host function may send one while another is being answered.
pub struct Service {
    vm: Vm,
    rules: RefCell<HashMap<u64, Arc<Rule>>>,
}

impl Service {
    /// `copier` is the source of a module whose `Copier` describes and rebuilds classes, as
    /// `taipan/_copier.py` does. Without one, only plain data crosses.
    pub fn new(vm: Vm, copier: Option<&'static str>, rest: Rest) -> Service {
        vm.known().copier_source.set(copier);
        vm.core.waits.rest.get_or_init(|| rest);
        Service { vm, rules: RefCell::default() }
    }

    pub fn vm(&self) -> &Vm {
        &self.vm
    }

    #[inline]
    pub fn remote(&self) -> &Remote {
        &self.vm.core.remote
    }

    /// Whether no request is being answered.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.vm.core.state.get() != State::Running
    }

    /// Adds to `reply`. `after_record` is called for each record of a [`Request::Map`].
    #[inline]
    pub fn serve(
        &self,
        request: &Request<'_>,
        terms: &Terms,
        input: &Packet,
        reply: &mut Reply,
        after_record: impl FnMut(),
    ) -> Result<()> {
        let vm = &self.vm;
        if self.is_idle() {
            vm.core.options.set(terms.options);
        }
        vm.on_script_time(|| match *request {
            Request::Map { rule, source, records, keeps_going } => {
                let rule = self.rule(rule, source, terms.limits)?;
                let batch = Batch { vm, rule: &rule, limits: &terms.limits, keeps_going };
                batch.run(records, input.reader(), reply, after_record)
            }
            Request::Close => vm.finalize(),
            _ => vm.within(terms.limits, || {
                vm.enter(|| self.answer(request, input.reader(), &mut reply.values))
            }),
        })
    }

    /// A worker that has taken another's place compiles the rule again.
    #[inline]
    fn rule(&self, number: u64, source: &str, limits: Limits) -> Result<Arc<Rule>> {
        if let Some(rule) = self.rules.borrow().get(&number) {
            return Ok(rule.clone());
        }
        let rule = Arc::new(self.vm.within(limits, || self.vm.compile(source))?);
        self.rules.borrow_mut().insert(number, rule.clone());
        Ok(rule)
    }

    fn answer(&self, request: &Request<'_>, mut input: Reader<'_>, out: &mut Packet) -> Result<()> {
        let vm = &self.vm;
        let next = |input: &mut Reader<'_>| vm.unpack(input).map(|value| vm.wrap(value));
        let result = match *request {
            Request::Run { source, filename, form } => {
                if !input.is_empty() {
                    vm.lift(vm.globals()?.merge(vm.raw(), &next(&mut input)?.raw, true))?;
                }
                match form {
                    Form::Script => vm.run_named(filename, source)?,
                    Form::Expression => vm.run_in(source, filename, Mode::Eval, &vm.globals()?)?,
                    Form::Statements => vm.run_in(source, filename, Mode::Exec, &vm.globals()?)?,
                }
            }
            Request::Call { name } => {
                let (function, positional) = (vm.get::<Value>(name)?, next(&mut input)?);
                let (named, positional) =
                    (next(&mut input)?, vm.lift(vm.raw().to_tuple(&positional.raw))?);
                let call = |args: raw::Args<'_>| vm.raw().call_with(&function.raw, args);
                vm.lift_value(vm.raw().with_unpacked(&positional, named.raw.downcast(), call))?
            }
            Request::Helper { module, source, function } => vm.with_copier(|_| {
                // This makes `__main__`.
                vm.globals()?;
                let class = vm.wrap(vm.raw().class(&foreign::CLASS).to_value());
                let module = vm.module(module)?.set("HostFunction", class)?.exec(source)?;
                module.into_value().call_method(function, (next(&mut input)?,))
            })?,
            Request::Get { name } => match vm.find(name)? {
                Some(value) => value,
                None => return Ok(()),
            },
            Request::Set { name } => return vm.set(name, next(&mut input)?),
            Request::Remove { name } => vm.value(vm.remove(name)?)?,
            Request::Contains { name } => vm.value(vm.contains(name)?)?,
            Request::Compile { rule, source } => {
                while !input.is_empty() {
                    self.rules.borrow_mut().remove(&input.int::<u64>()?);
                }
                return self.rule(rule, source, Limits::default()).map(drop);
            }
            Request::Missing { rule, source } => {
                vm.tuple(self.rule(rule, source, Limits::default())?.missing(vm)?)?
            }
            Request::MemoryUsed => vm.value(vm.memory_in_use())?,
            Request::Map { .. } | Request::Close => unreachable!("they make their own calls"),
        };
        vm.pack(&result.raw, out).map_err(uncopyable)
    }
}

#[cold]
fn uncopyable(mut error: Error) -> Error {
    error.0.is_uncopyable = error.kind() == ErrorKind::Exception;
    error
}

struct Batch<'a> {
    vm: &'a Vm,
    rule: &'a Rule,
    limits: &'a Limits,
    keeps_going: bool,
}

impl Batch<'_> {
    #[inline]
    fn run(
        &self,
        records: usize,
        mut input: Reader<'_>,
        Reply { values, failures }: &mut Reply,
        mut after_record: impl FnMut(),
    ) -> Result<()> {
        let Batch { vm, rule, limits, keeps_going } = *self;
        let mut left = records;
        while left > 0 {
            // Those of the record in progress.
            let (mut record, mut start) = (input, values.mark());
            left -= 1;
            let outcome = vm.enter_within(limits, || {
                loop {
                    let mut fields = record;
                    let field = |_| match fields.skip_absent() {
                        true => Ok(None),
                        false => vm.unpack(&mut fields).map(Some),
                    };
                    vm.pack(&rule.run(vm, field)?.raw, values).map_err(uncopyable)?;
                    if left == 0 || !vm.renew(limits) {
                        input = fields;
                        return Ok(());
                    }
                    (record, start, left) = (fields, values.mark(), left - 1);
                    after_record();
                }
            });
            // A limit may be found passed only after the result is in.
            if let Err(error) = outcome {
                let is_last = !keeps_going
                    || vm.raw().is_halted()
                    || matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Panic);
                values.truncate(start);
                values.push(Item::Absent);
                failures.push(error);
                if is_last {
                    break;
                }
                input = record;
                input.skip(rule.reads().len())?;
            }
            after_record();
        }
        Ok(())
    }
}
