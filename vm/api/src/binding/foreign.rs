//! The functions and awaitables of a host that works in packets.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use taipan_object::prelude::{Args, ClassDef, Payload, Untraced, natives};

use super::outward::BYTES_PER_OBJECT;
use super::{Item, Packet};
use crate::host::{Hosted, host_work};
use crate::raw::{self, Field, Object};
use crate::vm::Home;
use crate::{Error, ErrorKind, IntoPython, Result, Value, Vm};

const SHORT_ARGUMENT: usize = 6;

/// Dropping it cancels it.
pub type Work = Pin<Box<dyn Future<Output = Result<Packet>> + Send>>;
pub type Handle = Arc<dyn Foreign>;

/// An object of the host's. A script can do only this with it.
pub trait Foreign: Any + Send + Sync {
    /// `arguments` has a tuple, and then a dict if there are keywords.
    fn call(&self, arguments: &Packet, result: &mut Packet) -> Result<()>;

    /// Gives a tuple of a function's name, its docstring, and what the copier's `attribute` needs.
    fn describe(&self, result: &mut Packet) -> Result<()>;

    /// Starts an awaitable.
    fn start(&self) -> Work;
}

pub(super) static CLASS: ClassDef = ClassDef::new("host_function")
    .payload::<Function>()
    .with_weak_references()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(CLASS)]
struct Function {
    home: Untraced<Home>,
    handle: Untraced<Hosted<Handle>>,
    description: Field,
}

pub(super) fn function(vm: &Vm, handle: &Handle) -> raw::Value {
    let (home, handle) = (Untraced(vm.home()), Untraced(Hosted::new(vm, handle.clone())));
    vm.raw().new_native(Function { home, handle, description: Field::empty() }).into()
}

pub(super) fn handle_of(value: &raw::Value) -> Option<Handle> {
    Some(Arc::clone(&value.payload::<Function>()?.handle.0))
}

pub(super) fn awaitable(vm: &Vm, handle: &Handle) -> raw::Value {
    let handle = handle.clone();
    host_work(vm, async move { Finished(handle.start().await) }).raw
}

struct Finished(Result<Packet>);

impl IntoPython for Finished {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        let packet = self.0.map_err(|error| vm.heed(error))?;
        vm.unpack(&mut packet.reader()).map(|value| vm.wrap(value))
    }
}

impl Vm {
    #[cold]
    fn heed(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::Interrupted {
            self.core.remote.interrupt();
        }
        error
    }

    /// Stops the clock for the host's own work, if the call's terms say so.
    #[inline(always)]
    fn leave_time_to_host(&self) {
        if !self.core.options.get().counts_host_time {
            // Fixes the deadline, which may so far be only a length of time.
            self.raw().time_left();
            self.core.waits.host_since.set(Some(Instant::now()));
        }
    }

    /// Starts the clock again, and says whether it had been stopped.
    #[inline(always)]
    pub(super) fn take_time_from_host(&self) -> bool {
        let since = self.core.waits.host_since.take();
        since.inspect(|since| self.raw().postpone_deadline(since.elapsed())).is_some()
    }

    /// For a call that a host function makes, whose own time counts.
    #[inline(always)]
    pub(super) fn on_script_time<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_stopped = self.take_time_from_host();
        let outcome = work();
        if was_stopped {
            self.leave_time_to_host();
        }
        outcome
    }

    #[inline(always)]
    fn pack_arguments(&self, args: Args<'_>, out: &mut Packet) -> Result<()> {
        out.push(Item::Tuple(args.positional().len()));
        if args.values().len() > 8 {
            self.count_copy(args.values().len() * BYTES_PER_OBJECT)?;
        }
        for argument in args.positional() {
            // A short string is often a key to the host, which then need not hash it again.
            match argument.exact::<raw::Str>().filter(|it| it.byte_len() <= SHORT_ARGUMENT) {
                Some(text) => out.push_text(Item::Key, text.as_bytes()),
                None => self.pack(argument, out)?,
            }
        }
        if !args.keywords().is_empty() {
            out.push(Item::Dict(args.keywords().iter().count()));
            for (name, argument) in args.keywords().iter() {
                self.pack(&name.to_value(), out).and_then(|()| self.pack(argument, out))?;
            }
        }
        Ok(())
    }
}

impl Function {
    #[inline(always)]
    fn call(&self, vm: &Vm, args: Args<'_>) -> Result<raw::Value> {
        let spare = &vm.known().spare_packets;
        let mut packets = spare.take().unwrap_or_default();
        let [arguments, result] = &mut *packets;
        vm.pack_arguments(args, arguments)?;
        vm.leave_time_to_host();
        let outcome = self.handle.call(arguments, result);
        vm.take_time_from_host();
        outcome.map_err(|error| vm.heed(error))?;
        // The script may end without another check, though the host has used up its time.
        vm.lift(vm.raw().check_limits())?;
        let value = vm.unpack(&mut result.reader());
        packets.iter_mut().for_each(Packet::clear);
        spare.set(Some(packets));
        value
    }

    fn describe<'vm>(&self, vm: &'vm Vm) -> Result<Value<'vm>> {
        if self.description.is_empty() {
            let mut packet = Packet::default();
            self.handle.describe(&mut packet).map_err(|error| vm.heed(error))?;
            self.description.set(vm.unpack(&mut packet.reader())?);
        }
        Ok(vm.wrap(self.description.get_or_none()))
    }

    fn part(&self, index: usize) -> raw::PyResult {
        let vm = &self.home.lend();
        vm.call_host(|| Ok(self.describe(vm)?.item::<Value>(index)?.raw))
    }

    fn attribute(&self, name: &str) -> raw::PyResult {
        let vm = &self.home.lend();
        vm.call_host(|| {
            let arguments = (name, self.describe(vm)?);
            Ok(vm.with_copier(|copier| copier.call_method::<Value>("attribute", arguments))?.raw)
        })
    }
}

type This = raw::Native<Function>;

#[natives("host_function")]
mod methods {
    use raw::PyResult;

    #[method]
    fn __call__(this: &This, args: Args<'_>) -> PyResult {
        let vm = &this.home.lend();
        vm.call_host(|| this.call(vm, args))
    }

    #[method]
    fn __repr__(vm: &raw::Vm, this: &This) -> PyResult<String> {
        Ok(format!("<host function {}>", vm.str(&this.part(0)?)?))
    }

    #[getter]
    fn __name__(this: &This) -> PyResult {
        this.part(0)
    }

    #[getter]
    fn __qualname__(this: &This) -> PyResult {
        this.part(0)
    }

    #[getter]
    fn __doc__(this: &This) -> PyResult {
        this.part(1)
    }

    #[getter]
    fn __signature__(this: &This) -> PyResult {
        this.attribute("__signature__")
    }

    /// What `inspect.iscoroutinefunction` looks for.
    #[getter]
    fn _is_coroutine_marker(this: &This) -> PyResult {
        this.attribute("_is_coroutine_marker")
    }
}
