//! The current context, and the templates that others are made from.

use taipan_modules::contextvars::NativeVariable;
use taipan_object::prelude::*;

use super::context::Context;
use crate::arithmetic::{Conditions, Rounding, Settings};

type ContextRef = Ref<Native<Context>>;

const WIDEST_INTERCHANGE_FORMAT: isize = 512;

struct State {
    current: NativeVariable<Native<Context>>,
    default: ContextRef,
    basic: ContextRef,
    extended: ContextRef,
}

#[inline(always)]
fn state(vm: &Vm) -> &State {
    vm.state_or_else(|| new_state(vm))
}

#[cold]
fn new_state(vm: &Vm) -> State {
    let template = |settings, traps| vm.new_native(Context::new(settings, traps));
    let errors = Conditions::ANY_INVALID | Conditions::DIVISION_BY_ZERO | Conditions::OVERFLOW;
    let short = Settings { precision: 9, ..Settings::DEFAULT };
    State {
        current: NativeVariable::new(vm, "current_context"),
        default: template(Settings::DEFAULT, errors),
        basic: template(
            short.with_rounding(Rounding::HalfUp),
            errors | Conditions::UNDERFLOW | Conditions::CLAMPED,
        ),
        extended: template(short, Conditions::NONE),
    }
}

pub(super) fn default_template(vm: &Vm) -> &Context {
    &state(vm).default
}

#[inline(always)]
pub(super) fn current(vm: &Vm) -> PyResult<ContextRef> {
    let state = state(vm);
    state.current.get(vm)?.map_or_else(|| begin_with_default(vm, state), Ok)
}

#[cold]
fn begin_with_default(vm: &Vm, state: &State) -> PyResult<ContextRef> {
    let context = vm.new_native(state.default.without_flags());
    state.current.set(vm, context.clone()).map(|()| context)
}

/// What a `context` argument stands for.
#[inline]
pub(super) fn given_or_current(vm: &Vm, given: Option<&Value>) -> PyResult<ContextRef> {
    let Some(given) = given else { return current(vm) };
    given.clone().into_ref().map_err(|_| vm.type_error("optional argument must be a context"))
}

static MANAGER: ClassDef =
    ClassDef::new("decimal.ContextManager").payload::<Manager>().members(&[manager::MEMBERS]);

#[derive(Payload)]
#[payload(MANAGER)]
struct Manager {
    inner: ContextRef,
    outer: ContextRef,
}

#[natives("ContextManager")]
mod manager {
    #[method]
    fn __enter__(vm: &Vm, this: &Native<Manager>) -> PyResult<ContextRef> {
        state(vm).current.set(vm, this.inner.clone()).map(|()| this.inner.clone())
    }

    #[method]
    fn __exit__(vm: &Vm, this: &Native<Manager>, _details: &[Value]) -> PyResult<()> {
        state(vm).current.set(vm, this.outer.clone())
    }
}

#[natives]
pub(super) mod functions {
    #[constant]
    const IEEE_CONTEXT_MAX_BITS: isize = WIDEST_INTERCHANGE_FORMAT;

    #[constant]
    fn DefaultContext(vm: &Vm) -> ContextRef {
        state(vm).default.clone()
    }

    #[constant]
    fn BasicContext(vm: &Vm) -> ContextRef {
        state(vm).basic.clone()
    }

    #[constant]
    fn ExtendedContext(vm: &Vm) -> ContextRef {
        state(vm).extended.clone()
    }

    /// Return the context of this thread or task.
    #[function]
    fn getcontext(vm: &Vm) -> PyResult<ContextRef> {
        current(vm)
    }

    /// Set the context of this thread or task. One of the three templates is copied first.
    #[function]
    fn setcontext(vm: &Vm, context: Value) -> PyResult<()> {
        let state = state(vm);
        let mut context: ContextRef =
            context.into_ref().map_err(|_| vm.type_error("argument must be a context"))?;
        if [&state.default, &state.basic, &state.extended].iter().any(|it| it.is(&context)) {
            context = vm.new_native(context.without_flags());
        }
        state.current.set(vm, context)
    }

    /// Return a context manager that makes a copy of `ctx`, with these changes, the current context.
    #[function(parameters = "ctx=None, **kwargs")]
    fn localcontext(
        vm: &Vm,
        #[named]
        #[or_none]
        ctx: Option<&Value>,
        #[or_none] prec: Option<&Value>,
        #[or_none] rounding: Option<&Value>,
        #[or_none] Emin: Option<&Value>,
        #[or_none] Emax: Option<&Value>,
        #[or_none] capitals: Option<&Value>,
        #[or_none] clamp: Option<&Value>,
        #[or_none] flags: Option<&Value>,
        #[or_none] traps: Option<&Value>,
    ) -> PyResult<Ref<Native<Manager>>> {
        let inner = given_or_current(vm, ctx)?.duplicate(vm);
        let changes = [prec, rounding, Emin, Emax, capitals, clamp, flags, traps];
        Context::configure(&inner, vm, changes)?;
        Ok(vm.new_native(Manager { inner, outer: current(vm)? }))
    }

    /// Return the context of the IEEE 754 interchange format that has so many bits.
    #[function]
    fn IEEEContext(vm: &Vm, bits: isize) -> PyResult<ContextRef> {
        if !(1..=WIDEST_INTERCHANGE_FORMAT).contains(&bits) || bits % 32 != 0 {
            return Err(vm.value_error(format!(
                "argument must be a multiple of 32, with a maximum of {WIDEST_INTERCHANGE_FORMAT}"
            )));
        }
        let (precision, emax) = (9 * bits as i64 / 32 - 2, 3 << (bits / 16 + 3));
        let settings =
            Settings { precision, emax, emin: 1 - emax, clamp: true, ..Settings::DEFAULT };
        Ok(vm.new_native(Context::new(settings, Conditions::NONE)))
    }
}
