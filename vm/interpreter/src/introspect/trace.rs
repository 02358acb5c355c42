//! The events of `sys.settrace` and `sys.setprofile`.
//!
//! While either is set, the pending-call check always fails, and frames that make it move to the
//! plain stream, whose ops report. So the fast stream has no checks of its own for tracing.

use std::cell::Cell;

use taipan_object::Attention;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::FrameObject;
use crate::frame::Fp;
use crate::generator::Generator;

#[derive(Default)]
pub(super) struct Tracing {
    pub trace: Field,
    pub profile: Field,
    /// One of the functions is running, and is not itself traced.
    pub is_reporting: Cell<bool>,
}

impl Tracing {
    pub fn install(&self, vm: &Vm, field: &Field, function: Option<Value>) {
        field.replace(function);
        if self.trace.is_empty() && self.profile.is_empty() {
            vm.interrupts().take(Attention::TRACE);
            return;
        }
        vm.interrupts().request(Attention::TRACE);
        Generator::break_chains(vm);
        for fp in Fp::all(vm) {
            fp.move_to_plain_stream();
            fp.object().inspect(|object| object.start_stepping());
        }
    }

    /// Calls a trace or profile function, and removes the one in `field` if that raises.
    fn call(&self, vm: &Vm, field: &Field, function: &Value, arguments: [Value; 3]) -> PyResult {
        self.is_reporting.set(true);
        let result = vm.call(function, &arguments);
        self.is_reporting.set(false);
        result.inspect_err(|_| self.install(vm, field, None))
    }

    fn tell_profiler(&self, vm: &Vm, fp: Fp, event: &str, argument: &Value) -> PyResult<()> {
        let Some(function) = self.profile.get() else { return Ok(()) };
        let arguments = [FrameObject::of(vm, fp).into(), vm.intern(event).into(), argument.clone()];
        self.call(vm, &self.profile, &function, arguments).map(drop)
    }

    fn tell_tracer(&self, vm: &Vm, fp: Fp, event: &str, argument: &Value) -> PyResult<()> {
        let local = || fp.object()?.trace.get();
        let Some(function) = self
            .trace
            .get()
            .and_then(|global| if event == "call" { Some(global) } else { local() })
        else {
            return Ok(());
        };
        let frame = FrameObject::of(vm, fp);
        match self.call(
            vm,
            &self.trace,
            &function,
            [frame.to_value(), vm.intern(event).into(), argument.clone()],
        ) {
            Ok(next) if next.is_none() => {}
            Ok(next) => frame.trace.set(next),
            Err(raised) => {
                frame.trace.take();
                return Err(raised);
            }
        }
        Ok(())
    }

    fn step(&self, vm: &Vm, fp: Fp, line: u32) -> PyResult<()> {
        let Some(frame) = fp.object().filter(|frame| !frame.trace.is_empty()) else {
            return Ok(());
        };
        let (offset, kind) = (fp.site().offset, fp.ip.get().next().kind);
        let (last_line, last_offset) = frame.last_step.replace((line, offset));
        if kind == OpKind::Resume {
            return Ok(());
        }
        // Going round a loop starts its line again, but going round an `await` does not.
        let starts_line = line != last_line || offset <= last_offset && kind != OpKind::Send;
        if starts_line && line != 0 && frame.traces_lines.get() {
            self.tell_tracer(vm, fp, "line", Value::none())?;
        }
        if frame.traces_opcodes.get() {
            self.tell_tracer(vm, fp, "opcode", Value::none())
        } else {
            Ok(())
        }
    }
}

pub enum Event<'a> {
    /// A function starts, or a generator resumes.
    Call {
        is_start: bool,
    },
    Step {
        line: u32,
    },
    /// Also a yield, and the end of a frame by an exception.
    Return(&'a Value),
    Exception(&'a Ref<Exception>),
}

#[cold]
pub fn report(vm: &Vm, fp: Fp, event: Event<'_>) -> PyResult<()> {
    let tracing = vm.thread_state::<Tracing>();
    if tracing.is_reporting.get() || tracing.trace.is_empty() && tracing.profile.is_empty() {
        return Ok(());
    }
    match event {
        Event::Call { is_start } => {
            let frame = FrameObject::of(vm, fp);
            frame.start_stepping();
            tracing.tell_tracer(vm, fp, "call", Value::none())?;
            if is_start {
                frame.last_step.set((0, 0));
            }
            tracing.tell_profiler(vm, fp, "call", Value::none())
        }
        Event::Step { line } => tracing.step(vm, fp, line),
        Event::Return(value) => {
            tracing.tell_tracer(vm, fp, "return", value)?;
            tracing.tell_profiler(vm, fp, "return", value)
        }
        Event::Exception(exception) => {
            let details = (
                vm.class_of(exception.as_value()),
                exception.clone(),
                exception.traceback.get_or_none(),
            );
            tracing.tell_tracer(vm, fp, "exception", &vm.value(details)?)
        }
    }
}

#[cold]
pub fn profile_native_call(vm: &Vm, fp: Fp, function: &NativeFunction, args: Args<'_>) -> PyResult {
    let tracing = vm.thread_state::<Tracing>();
    if tracing.is_reporting.get() || tracing.profile.is_empty() {
        return function.call(vm, args);
    }
    let shown = match args.positional().first().filter(|_| function.is_unbound_method()) {
        Some(receiver) => function.bind(vm, Some(receiver), Value::none())?,
        None => function.to_value(),
    };
    if !shown.is_exactly(Builtin::BuiltinFunction) {
        return function.call(vm, args);
    }
    tracing.tell_profiler(vm, fp, "c_call", &shown)?;
    let outcome = function.call(vm, args).map_err(|raised| vm.catch(raised));
    tracing.tell_profiler(
        vm,
        fp,
        if outcome.is_ok() { "c_return" } else { "c_exception" },
        &shown,
    )?;
    outcome.map_err(|exception| vm.rethrow(exception))
}
