//! `sys.settrace` and `sys.setprofile`.

use taipan_object::Attention;
use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::monitor::Monitor;
use super::{Event, Reporter};
use crate::introspect::FrameObject;

pub const SYS: &[Member] = functions::MEMBERS;

/// One thread's functions.
#[derive(Default)]
pub struct Tracing {
    trace: Field,
    profile: Field,
}

type Choice = fn(&Tracing) -> &Field;

const TRACE: Choice = |tracing| &tracing.trace;
const PROFILE: Choice = |tracing| &tracing.profile;

fn install(vm: &Vm, choice: Choice, function: &Value) {
    let tracing = vm.thread_state::<Tracing>();
    choice(&tracing).replace(function.unless_none().cloned());
    let is_wanted = !tracing.trace.is_empty() || !tracing.profile.is_empty();
    vm.interrupts().set(Attention::TRACE, is_wanted);
    if is_wanted {
        super::start_stepping(vm);
    }
}

impl Reporter<'_> {
    /// A function that raises is removed.
    fn call_function(
        &self,
        choice: Choice,
        function: &Value,
        (event, name): (Event, &str),
        argument: Value,
    ) -> PyResult {
        let arguments =
            [FrameObject::of(self.vm, self.fp).into(), self.vm.intern(name).into(), argument];
        self.call_listener(event, function, &arguments)
            .inspect_err(|_| install(self.vm, choice, Value::none()))
    }

    pub(super) fn tell_tracer(&self, event: Event, details: &[Value]) -> PyResult<()> {
        let global = self.tracing.as_ref().and_then(|tracing| tracing.trace.get());
        let Some((global, frame)) = global.zip(self.fp.object()) else { return Ok(()) };
        let (name, argument) = match event {
            Event::Line if frame.traces_lines.get() => ("line", Value::NONE),
            Event::Instruction if frame.traces_opcodes.get() => ("opcode", Value::NONE),
            Event::Raise | Event::StopIteration => {
                let traceback =
                    details[0].downcast().map(|it: &Exception| it.traceback.get_or_none());
                let triple = (self.vm.class_of(&details[0]), details[0].clone(), traceback);
                ("exception", self.vm.value(triple)?)
            }
            _ => match call_or_return(event, details) {
                Some(found) => found,
                None => return Ok(()),
            },
        };
        let Some(function) = (name == "call").then_some(global).or_else(|| frame.trace.get())
        else {
            return Ok(());
        };
        let next = self.call_function(TRACE, &function, (event, name), argument);
        let next = next.inspect_err(|_| drop(frame.trace.take()))?;
        next.unless_none().inspect(|next| frame.trace.set((*next).clone()));
        Ok(())
    }

    pub(super) fn has_profiler(&self) -> bool {
        self.tracing.as_ref().is_some_and(|tracing| !tracing.profile.is_empty())
    }

    pub(super) fn tell_profiler(&self, event: Event, details: &[Value]) -> PyResult<()> {
        let Some(function) = self.tracing.as_ref().and_then(|tracing| tracing.profile.get()) else {
            return Ok(());
        };
        let native = |name| Ok(self.builtin_function(details)?.map(|function| (name, function)));
        let told = match event {
            Event::Call => native("c_call")?,
            Event::NativeReturn => native("c_return")?,
            Event::NativeRaise => native("c_exception")?,
            _ => call_or_return(event, details),
        };
        told.map_or(Ok(()), |(name, argument)| {
            self.call_function(PROFILE, &function, (event, name), argument).map(drop)
        })
    }

    /// From a call's callable and first argument. A method is shown bound.
    fn builtin_function(&self, details: &[Value]) -> PyResult<Option<Value>> {
        let Some(function) = details[0].downcast::<NativeFunction>() else { return Ok(None) };
        let shown = if function.is_unbound_method() && !details[1].is(&Monitor::of(self.vm).missing)
        {
            function.bind(self.vm, Some(&details[1]), Value::none())?
        } else {
            function.to_value()
        };
        Ok(Some(shown).filter(|shown| shown.is_exactly(Builtin::BuiltinFunction)))
    }
}

/// The name and the argument of an event that both kinds of function are told of.
fn call_or_return(event: Event, details: &[Value]) -> Option<(&'static str, Value)> {
    match event {
        Event::Start | Event::Resume | Event::Throw => Some(("call", Value::NONE)),
        Event::Return | Event::Yield => Some(("return", details[0].clone())),
        Event::Unwind => Some(("return", Value::NONE)),
        _ => None,
    }
}

#[natives("sys")]
mod functions {
    /// Set the function that is told of each call, and that returns one to be told of its lines.
    #[function]
    fn settrace(vm: &Vm, function: &Value) -> PyResult<()> {
        vm.audit("sys.settrace", || ()).map(|()| install(vm, TRACE, function))
    }

    /// As `settrace`, for every thread.
    #[function]
    fn _settraceallthreads(vm: &Vm, function: &Value) -> PyResult<()> {
        vm.audit("sys.settrace", || ()).map(|()| vm.visit_threads(|| install(vm, TRACE, function)))
    }

    /// Return what `settrace` set.
    #[function]
    fn gettrace(vm: &Vm) -> Value {
        vm.thread_state::<Tracing>().trace.get_or_none()
    }

    /// Set the function that is told of each call and return.
    #[function]
    fn setprofile(vm: &Vm, function: &Value) -> PyResult<()> {
        vm.audit("sys.setprofile", || ()).map(|()| install(vm, PROFILE, function))
    }

    /// As `setprofile`, for every thread.
    #[function]
    fn _setprofileallthreads(vm: &Vm, function: &Value) -> PyResult<()> {
        vm.audit("sys.setprofile", || ())
            .map(|()| vm.visit_threads(|| install(vm, PROFILE, function)))
    }

    /// Return what `setprofile` set.
    #[function]
    fn getprofile(vm: &Vm) -> Value {
        vm.thread_state::<Tracing>().profile.get_or_none()
    }

    /// Call `function(*arguments)` with tracing on, from inside a trace function.
    #[function]
    fn call_tracing(vm: &Vm, function: &Value, arguments: &Tuple) -> PyResult {
        crate::events::with_events(vm, true, || vm.call(function, arguments))
    }
}
