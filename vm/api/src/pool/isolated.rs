//! An isolated VM as a Rust host uses it. Values cross as copies, through serde.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex, Weak};
use std::{fmt, future};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::{Client, Status};
use super::{data, locked};
use crate::binding::{
    Foreign, Form, Item, Malformed, Packet, Reply, Request, Terms, Work, rule_inputs,
};
use crate::vm::UNNAMED;
use crate::{Error, Limits, Result};

/// A VM in a process of its own, from [`Pool::vm`](super::Pool::vm). Dropping it kills that.
///
/// Its methods are those of a [`Vm`](crate::Vm). An error of the kind
/// [`Worker`](crate::ErrorKind::Worker) means that the process is lost with all that it held. The
/// next call then gets a new one.
pub struct IsolatedVm {
    client: Client,
    terms: Cell<Terms>,
    /// The number of each rule that has been compiled, and whether it is still in use.
    rules: RefCell<Vec<(u64, Weak<[String]>)>>,
    last_rule: Cell<u64>,
}

/// An expression from [`IsolatedVm::compile`], for use with that VM.
#[derive(Clone, Debug)]
pub struct IsolatedRule {
    number: u64,
    source: String,
    reads: Arc<[String]>,
}

/// Lets any thread interrupt an [`IsolatedVm`]. A worker that does not stop is killed.
#[derive(Clone, Debug)]
pub struct Interrupter(Arc<Status>);

impl Interrupter {
    /// If the VM is idle, it takes effect in its next call.
    pub fn interrupt(&self) {
        self.0.interrupt();
    }
}

type Body = Box<dyn Fn(&Packet, &mut Packet) -> Result<()> + Send>;

struct HostFunction {
    name: String,
    body: Mutex<Body>,
}

impl Foreign for HostFunction {
    fn call(&self, arguments: &Packet, result: &mut Packet) -> Result<()> {
        locked(&self.body)(arguments, result)
    }

    fn describe(&self, result: &mut Packet) -> Result<()> {
        data::pack_arguments(&(&self.name, ()), result)
    }

    fn start(&self) -> Work {
        Box::pin(future::ready(Err(Malformed.into())))
    }
}

impl IsolatedVm {
    pub(super) fn new(client: Client, terms: Terms) -> IsolatedVm {
        IsolatedVm {
            client,
            terms: Cell::new(terms),
            rules: RefCell::default(),
            last_rule: Cell::new(0),
        }
    }

    fn ask(&self, request: Request<'_>, input: &Packet) -> Result<Packet> {
        let mut reply = Reply::default();
        self.client.serve(&request, &self.terms.get(), input, &mut reply, || ())?;
        reply.failures.pop().map_or(Ok(reply.values), Err)
    }

    fn value<T: DeserializeOwned>(&self, request: Request<'_>, input: &Packet) -> Result<T> {
        data::unpack(&mut self.ask(request, input)?.reader())
    }

    pub fn eval<T: DeserializeOwned>(&self, source: &str) -> Result<T> {
        self.value(
            Request::Run { source, filename: UNNAMED, form: Form::Expression },
            &Packet::default(),
        )
    }

    pub fn exec(&self, source: &str) -> Result<()> {
        self.value(
            Request::Run { source, filename: UNNAMED, form: Form::Statements },
            &Packet::default(),
        )
    }

    pub fn run<T: DeserializeOwned>(&self, source: &str) -> Result<T> {
        self.value(
            Request::Run { source, filename: UNNAMED, form: Form::Script },
            &Packet::default(),
        )
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.ask(Request::Get { name }, &Packet::default())?;
        if value.reader().is_empty() {
            Err(Error::undefined(name))
        } else {
            data::unpack(&mut value.reader())
        }
    }

    pub fn set(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let mut input = Packet::default();
        data::pack(&data::tree(value)?, &mut input);
        self.ask(Request::Set { name }, &input).map(drop)
    }

    pub fn contains(&self, name: &str) -> Result<bool> {
        self.value(Request::Contains { name }, &Packet::default())
    }

    pub fn remove(&self, name: &str) -> Result<bool> {
        self.value(Request::Remove { name }, &Packet::default())
    }

    /// `arguments` is a tuple.
    pub fn call<T: DeserializeOwned>(&self, name: &str, arguments: impl Serialize) -> Result<T> {
        let mut input = Packet::default();
        data::pack_arguments(&arguments, &mut input)?;
        input.push(Item::Dict(0));
        self.value(Request::Call { name }, &input)
    }

    /// Makes a closure a global function, which runs in this process. It takes a tuple of the
    /// positional arguments.
    pub fn define<Arguments: DeserializeOwned, Output: Serialize>(
        &self,
        name: &str,
        body: impl Fn(Arguments) -> Result<Output> + Send + 'static,
    ) -> Result<()> {
        let body = move |arguments: &Packet, result: &mut Packet| {
            let mut reader = arguments.reader();
            let arguments = data::unpack_arguments(&mut reader)?;
            if !reader.is_empty() {
                return Err(Error::new("TypeError", "a host function takes no keyword arguments"));
            }
            data::tree(&body(arguments)?).map(|output| data::pack(&output, result))
        };
        let mut input = Packet::default();
        let function = HostFunction { name: name.to_owned(), body: Mutex::new(Box::new(body)) };
        let handle = input.add_handle(Arc::new(function));
        input.push(Item::Function { handle });
        self.ask(Request::Set { name }, &input).map(drop)
    }

    pub fn compile(&self, source: &str) -> Result<IsolatedRule> {
        let (rule, mut dropped) = (self.last_rule.get(), Packet::default());
        self.last_rule.set(rule + 1);
        for (number, _) in
            self.rules.borrow_mut().extract_if(.., |(_, reads)| reads.strong_count() == 0)
        {
            dropped.push(Item::Int(number as i64));
        }
        self.ask(Request::Compile { rule, source }, &dropped)?;
        let reads =
            rule_inputs(source).ok_or(Malformed)?.into_iter().map(|input| input.name).collect();
        self.rules.borrow_mut().push((rule, Arc::downgrade(&reads)));
        Ok(IsolatedRule { number: rule, source: source.to_owned(), reads })
    }

    pub fn memory_in_use(&self) -> Result<usize> {
        self.value(Request::MemoryUsed, &Packet::default())
    }

    /// Changes the limits of later calls. That on memory cannot be above the pool's.
    pub fn set_limits(&self, limits: Limits) {
        self.terms.update(|terms| Terms { limits, ..terms });
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.client.status().clone())
    }

    /// That of its worker, unless that has been lost.
    pub fn process_id(&self) -> Option<i32> {
        self.client.status().process_id()
    }
}

impl IsolatedRule {
    /// Evaluates the rule for a struct or a map. Only the fields that it reads go to the worker.
    pub fn eval<T: DeserializeOwned>(&self, vm: &IsolatedVm, record: &impl Serialize) -> Result<T> {
        self.map(vm, [record])?.pop().ok_or(Malformed)?
    }

    /// Evaluates it for each record, as a call of its own, in one exchange with the worker.
    pub fn map<T: DeserializeOwned>(
        &self,
        vm: &IsolatedVm,
        records: impl IntoIterator<Item: Serialize>,
    ) -> Result<Vec<Result<T>>> {
        let is_ours =
            |(_, reads): &(u64, Weak<[String]>)| Weak::ptr_eq(reads, &Arc::downgrade(&self.reads));
        vm.rules.borrow().iter().any(is_ours).then_some(()).ok_or_else(Error::foreign)?;
        let (mut input, mut count, mut reply) = (Packet::default(), 0, Reply::default());
        for record in records {
            let not_a_record = |_| Error::new("TypeError", "a record must be a struct or a map");
            let fields = data::tree(&record)?.into_map().map_err(not_a_record)?;
            for name in self.reads.iter() {
                match fields.iter().find(|(key, _)| key.as_text() == Some(name)) {
                    Some((_, value)) => data::pack(value, &mut input),
                    None => input.push(Item::Absent),
                }
            }
            count += 1;
        }
        let request = Request::Map {
            rule: self.number,
            source: &self.source,
            records: count,
            keeps_going: true,
        };
        vm.client.serve(&request, &vm.terms.get(), &input, &mut reply, || ())?;
        let (mut values, mut failures) = (reply.values.reader(), reply.failures.into_iter());
        let mut results = Vec::new();
        while results.len() < count && !values.is_empty() {
            let mut value = values;
            values.skip(1)?;
            results.push(if value.skip_absent() {
                Err(failures.next().ok_or(Malformed)?)
            } else {
                data::unpack(&mut value)
            });
        }
        // An interrupt ends the whole batch.
        match results.len() < count {
            true => Err(results.pop().and_then(Result::err).ok_or(Malformed)?),
            false => Ok(results),
        }
    }
}

impl Drop for IsolatedVm {
    fn drop(&mut self) {
        _ = self.ask(Request::Close, &Packet::default());
    }
}

impl fmt::Debug for IsolatedVm {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("IsolatedVm")
            .field("process_id", &self.process_id())
            .finish_non_exhaustive()
    }
}
