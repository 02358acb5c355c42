//! Rust futures that Python code awaits.
//!
//! Awaiting one polls it with the waker of the task that is running. If it is not ready, it yields
//! itself up the chain of coroutines, and the task returns `Pending`. Under a running event loop it
//! yields a future of that loop instead, which the loop's inbox completes.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use futures_util::future::try_join_all;
use taipan_object::prelude::{ClassDef, Payload, Untraced, natives};

use super::Hosted;
use crate::script::Coroutine;
use crate::vm::Home;
use crate::waiting::Inbox;
use crate::{Error, Function, IntoPython, Object, Result, Step, Value, Vm, raw};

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

/// As [`awaitable`], for work that the host does for the script, whose time may be left uncounted.
pub(crate) fn host_work(
    vm: &Vm,
    future: impl Future<Output: IntoPython + 'static> + 'static,
) -> Value<'_> {
    let awaited = Rc::downgrade(&vm.core.waits.awaited);
    awaitable(vm, async move {
        let _awaited = awaited.upgrade();
        future.await
    })
}

/// The future moves with the VM, so it must be `Send`, apart from what points back to the VM.
pub(crate) fn awaitable(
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

fn refusal(reason: &str) -> Error {
    Error::new("RuntimeError", format!("cannot await: {reason}"))
}

impl HostFuture {
    /// Gives its result, or else what to yield if that is not itself.
    fn resume(&self, vm: &Vm) -> Result<Step<Option<raw::Value>, raw::Value>> {
        let waits = &vm.core.waits;
        let event_loop = raw::running_loop(vm.raw()).filter(|_| !waits.is_polling.get());
        let Some(event_loop) = event_loop.map(|it| vm.wrap(it)) else {
            let waker = waits.waker.take();
            waits.waker.set(waker.clone());
            let waker =
                waker.ok_or_else(|| refusal("the host is not running this code as a task"))?;
            return Ok(self.poll(vm, &waker)?.map_or(Step::Yielded(None), Step::Returned));
        };
        let inbox = event_loop.attr::<Inbox>("_inbox");
        let inbox =
            inbox.map_err(|_| refusal("this kind of event loop cannot wait for the host"))?;
        let (number, waker) = inbox.new_waker();
        Ok(match self.poll(vm, &waker)? {
            Some(result) => Step::Returned(result),
            None => {
                Step::Yielded(Some(event_loop.call_method::<Value>("_new_waiter", (number,))?.raw))
            }
        })
    }

    fn poll(&self, vm: &Vm, waker: &Waker) -> Result<Option<raw::Value>> {
        let mut work = self.work.take().ok_or_else(|| refusal("it was already awaited"))?;
        let was_polling = vm.core.waits.is_polling.replace(true);
        let progress = vm.shield(|| Ok(work.as_mut().poll(&mut Context::from_waker(waker))));
        vm.core.waits.is_polling.set(was_polling);
        let Poll::Ready(output) = progress? else {
            self.work.replace(Some(work));
            return Ok(None);
        };
        output(vm).map(Some)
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
        match vm.call_host(|| this.resume(vm))? {
            Step::Returned(result) => Err(vm.raw().stop_iteration(result)),
            Step::Yielded(request) => Ok(request.unwrap_or_else(|| this.to_value())),
        }
    }

    /// Drops the host's future, which cancels its work.
    #[method]
    fn close(this: &This) -> PyResult<()> {
        this.home.lend().call_host(|| {
            this.work.take();
            Ok(())
        })
    }

    #[method]
    fn throw(
        vm: &raw::Vm,
        this: &This,
        exception: &raw::Value,
        _value: Option<&raw::Value>,
        _traceback: Option<&raw::Value>,
    ) -> PyResult {
        close(this)?;
        Err(vm.throw(vm.to_exception(exception)?))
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
