//! `sys.settrace` and `sys.setprofile`.

use std::cell::Cell;

use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::Reporter;
use super::monitor::Monitor;
use crate::frame::{Fp, FrameObject};
use crate::stream::{Event, Events};

pub const SYS: &[Member] = functions::MEMBERS;

/// One thread's functions, and what its listeners are being told.
#[derive(Default)]
pub struct Tracing {
    trace: Field,
    profile: Field,
    /// A listener is running, and is not itself listened to.
    pub is_busy: Cell<bool>,
    pub subject: Cell<Option<(Event, Fp)>>,
}

type Choice = fn(&Tracing) -> &Field;

const TRACE: Choice = |tracing| &tracing.trace;
const PROFILE: Choice = |tracing| &tracing.profile;

/// Set once any frame has asked for its opcodes to be traced.
#[derive(Default)]
struct TracesOpcodes(Cell<bool>);

pub fn trace_opcodes(vm: &Vm) {
    if !vm.state::<TracesOpcodes>().0.replace(true) {
        take_effect(vm);
    }
}

fn install(vm: &Vm, choice: Choice, function: &Value) {
    choice(&vm.thread_state::<Tracing>()).replace(function.unless_none().cloned());
    take_effect(vm);
}

fn install_everywhere(vm: &Vm, choice: Choice, function: &Value) {
    vm.visit_threads(|| {
        drop(choice(&vm.thread_state::<Tracing>()).replace(function.unless_none().cloned()))
    });
    take_effect(vm);
}

fn take_effect(vm: &Vm) {
    use Event::*;
    let (monitor, mut traces, mut profiles) = (Monitor::of(vm), false, false);
    vm.visit_threads(|| {
        let tracing = vm.thread_state::<Tracing>();
        traces |= !tracing.trace.is_empty();
        profiles |= !tracing.profile.is_empty();
    });
    let of_frames = Events::of(&[Line, Return, Yield, StopIteration, Raise, Unwind])
        | Events::of(&[Instruction]).only_if(vm.state::<TracesOpcodes>().0.get());
    monitor.of_traced_frames.set(of_frames.only_if(traces));
    let of_code = Events::of(&[Start, Resume, Throw]).only_if(traces || profiles)
        | Events::of(&[Return, Yield, Unwind, Call]).only_if(profiles);
    if monitor.of_functions.replace(of_code) == of_code {
        monitor.publish(vm)
    } else {
        monitor.take_effect(vm)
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
        let Some(global) = self.tracing.trace.get() else { return Ok(()) };
        let is_call = matches!(event, Event::Start | Event::Resume | Event::Throw);
        if !is_call && self.fp.object().is_none() {
            return Ok(());
        }
        let frame = FrameObject::of(self.vm, self.fp);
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
        let Some(function) = is_call.then_some(global).or_else(|| frame.trace.get()) else {
            return Ok(());
        };
        let next = self.call_function(TRACE, &function, (event, name), argument);
        let next = next.inspect_err(|_| drop(frame.trace.take()))?;
        if !next.is_none() {
            frame.trace.set(next);
            super::move_to_plain_stream(self.fp);
        }
        Ok(())
    }

    pub(super) fn tell_profiler(&self, event: Event, details: &[Value]) -> PyResult<()> {
        let Some(function) = self.tracing.profile.get() else { return Ok(()) };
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
        vm.audit("sys.settrace", || ()).map(|()| install_everywhere(vm, TRACE, function))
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
        vm.audit("sys.setprofile", || ()).map(|()| install_everywhere(vm, PROFILE, function))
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
