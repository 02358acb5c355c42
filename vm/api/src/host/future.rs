//! Rust futures that Python code awaits.
//!
//! Awaiting one polls it with the waker of the task that is running. If it is not ready, it yields
//! itself up the chain of coroutines, and the task returns `Pending`.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::future::try_join_all;
use taipan_object::prelude::{ClassDef, Payload, Untraced, natives};

use super::Hosted;
use crate::task::Coroutine;
use crate::vm::Home;
use crate::{Error, Function, IntoPython, Object, Result, Value, Vm, raw};

/// A future's output, with its type hidden.
type Output = Box<dyn FnOnce(&Vm) -> Result<raw::Value>>;
type Work = Pin<Box<dyn Future<Output = Output>>>;

static CLASS: ClassDef = ClassDef::new("host_future")
    .doc("Work of the host's, which starts when it is awaited.")
    .payload::<HostFuture>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(CLASS)]
struct HostFuture {
    home: Untraced<Home>,
    /// `None` once it has finished.
    work: Untraced<Hosted<RefCell<Option<Work>>>>,
}

/// The future moves with the VM, so it must be `Send`, apart from what points back to the VM.
pub(super) fn awaitable(
    vm: &Vm,
    future: impl Future<Output: IntoPython + 'static> + 'static,
) -> Value<'_> {
    let work: Work = Box::pin(async {
        let output = future.await;
        Box::new(|vm: &Vm| vm.import_value(output)) as Output
    });
    let work = Untraced(Hosted::new(vm, RefCell::new(Some(work))));
    vm.wrap(vm.raw().new_native(HostFuture { home: Untraced(vm.home()), work }))
}

pub(crate) fn is_host_future(value: &Value<'_>) -> bool {
    value.raw.payload::<HostFuture>().is_some()
}

impl HostFuture {
    fn poll(&self, vm: &Vm) -> Result<Poll<raw::Value>> {
        let refusal = |reason| Error::new("RuntimeError", format!("cannot await: {reason}"));
        let waker = vm.core.waker.take();
        vm.core.waker.set(waker.clone());
        let waker = waker.ok_or_else(|| refusal("the host is not running this code as a task"))?;
        let mut work = self.work.take().ok_or_else(|| refusal("it was already awaited"))?;
        let Poll::Ready(output) = work.as_mut().poll(&mut Context::from_waker(&waker)) else {
            self.work.replace(Some(work));
            return Ok(Poll::Pending);
        };
        output(vm).map(Poll::Ready)
    }
}

type This = raw::Native<HostFuture>;

#[natives("host_future")]
mod methods {
    use raw::{Object as _, PyResult};

    #[method(alias = "__iter__")]
    fn __await__(this: &This) -> raw::Value {
        this.to_value()
    }

    #[method]
    fn send(this: &This, _value: &raw::Value) -> PyResult {
        __next__(this)
    }

    #[method]
    fn __next__(this: &This) -> PyResult {
        let vm = &this.home.lend();
        match vm.call_host(|| this.poll(vm))? {
            Poll::Ready(result) => Err(vm.raw().stop_iteration(result)),
            Poll::Pending => Ok(this.to_value()),
        }
    }
}

impl Function {
    /// `await gather(a, b, ...)` runs coroutines and host futures side by side, and gives a list of
    /// their results. If one raises, the others are dropped. It needs no event loop.
    pub fn gather() -> Function {
        Function::variadic("gather", |call| {
            call.allow_at_most(usize::MAX)?;
            let vm = call.vm;
            let children = call.positional().map(|it| Ok(drive(vm.home(), Coroutine::new(&it)?)));
            Ok(awaitable(vm, try_join_all(children.collect::<Result<Vec<_>>>()?)))
        })
    }
}

fn drive(home: Home, coroutine: Coroutine) -> impl Future<Output = Result<Object>> {
    poll_fn(move |context| {
        let vm = home.lend();
        coroutine.resume(&vm, context.waker())?.map(|result| Ok(result.keep()))
    })
}
