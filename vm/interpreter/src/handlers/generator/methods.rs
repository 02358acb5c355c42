//! The Python classes of generators and coroutines.

use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::protocol::check_throw_arguments;
use super::{Generator, State};
use crate::frame::{Fp, FrameObject, add_traceback};

pub(super) const fn class(builtin: Builtin, members: &'static [&'static [Member]]) -> ClassDef {
    ClassDef::builtin(builtin).payload::<Generator>().with_weak_references().members(members)
}

pub static GENERATOR: ClassDef = class(
    Builtin::Generator,
    &[shared::MEMBERS, stepping::MEMBERS, generator::MEMBERS[0], generator::MEMBERS[1]],
);
pub static COROUTINE: ClassDef =
    class(Builtin::Coroutine, &[shared::MEMBERS, coroutine::MEMBERS[0], coroutine::MEMBERS[1]]);
static COROUTINE_WRAPPER: ClassDef =
    ClassDef::new("coroutine_wrapper").payload::<CoroutineWrapper>().members(&[wrapper::MEMBERS]);

type This = Native<Generator>;

/// What `coroutine.__await__` returns.
#[derive(Payload)]
#[payload(COROUTINE_WRAPPER)]
struct CoroutineWrapper(Ref<This>);

/// The attributes that each class has under a prefix of its own.
macro_rules! introspection {
    ($code:ident $frame:ident $suspended:ident $delegate:ident) => {
        #[natives]
        mod introspection {
            #[getter]
            fn $code(vm: &Vm, this: &Native<Generator>) -> PyResult<Ref<Code>> {
                vm.audit_read(this, stringify!($code)).map(|()| this.code.clone())
            }

            #[getter]
            fn $frame(vm: &Vm, this: &Native<Generator>) -> PyResult<Option<Value>> {
                vm.audit_read(this, stringify!($frame))?;
                let is_alive = this.state() != State::Finished;
                Ok(is_alive.then(|| FrameObject::of(vm, this.frame()).into()))
            }

            #[getter]
            fn $suspended(this: &Native<Generator>) -> bool {
                this.state() == State::Suspended
            }

            #[getter]
            fn $delegate(this: &Native<Generator>) -> Option<Value> {
                Generator::delegate(this)
            }
        }
    };
}
pub(super) use introspection;

fn set_string(
    vm: &Vm,
    field: &Field<Ref<Str>>,
    attribute: &str,
    value: Option<&Value>,
) -> PyResult<()> {
    let string = value.and_then(Value::as_str);
    field.set(
        string
            .ok_or_else(|| vm.type_error(format!("{attribute} must be set to a string object")))?
            .to_ref(),
    );
    Ok(())
}

/// Reports a failure in a generator that is about to be freed.
fn report(vm: &Vm, this: &This, activity: &str, outcome: PyResult<()>) {
    let Err(raised) = outcome else { return };
    let exception = vm.catch(raised);
    if let Some(frame) = Fp::innermost(vm).filter(|_| exception.traceback.is_empty()) {
        add_traceback(vm, &exception, frame);
    }
    let message = format!("Exception ignored while {activity} {}", vm.describe(&this.to_value()));
    vm.report_unraisable(exception, &message, None);
}

pub(super) fn close_quietly(vm: &Vm, this: &This) {
    report(vm, this, "closing generator", Generator::close(this, vm).map(drop));
}

/// `warnings` can add where the coroutine was made. If it fails, a plain warning is still due.
fn warn_of_unawaited(vm: &Vm, this: &This) {
    let hook = vm.import("warnings").and_then(|it| vm.find_attr(&it, "_warn_unawaited_coroutine"));
    let outcome = hook.and_then(|hook| hook.map(|it| vm.call(&it, &[this.to_value()])).transpose());
    let has_warned = match outcome {
        Ok(result) => result.is_some(),
        Err(raised) => {
            let exception = vm.catch(raised);
            let is_the_warning = vm.is_a(exception.as_value(), Builtin::RuntimeWarning);
            report(vm, this, "finalizing coroutine", Err(vm.rethrow(exception)));
            is_the_warning
        }
    };
    if !has_warned {
        let message = format!("coroutine '{}' was never awaited", this.qualified_name());
        report(vm, this, "finalizing coroutine", vm.warn(Builtin::RuntimeWarning, &message));
    }
}

#[natives]
pub(super) mod shared {
    /// The name of the coroutine or generator.
    #[getter]
    fn __name__(this: &This) -> Ref<Str> {
        this.name()
    }

    #[setter]
    fn set___name__(vm: &Vm, this: &This, name: Option<&Value>) -> PyResult<()> {
        set_string(vm, &this.name, "__name__", name)
    }

    /// The dotted path of the coroutine or generator within its module.
    #[getter]
    fn __qualname__(this: &This) -> Ref<Str> {
        this.qualified_name()
    }

    #[setter]
    fn set___qualname__(vm: &Vm, this: &This, name: Option<&Value>) -> PyResult<()> {
        set_string(vm, &this.qualified_name, "__qualname__", name)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &This) -> String {
        let (value, name) = (this.to_value(), this.qualified_name());
        format!("<{} object {name} at {:#x}>", vm.type_name(&value), value.id())
    }

    #[classmethod]
    fn __class_getitem__(vm: &Vm, class: &Value, arguments: &Value) -> PyResult {
        (vm.hooks().intrinsics.generic_alias)(vm, class, arguments)
    }
}

#[natives("generator")]
mod stepping {
    /// Resume with `value` as the result of the suspended expression, and return the next item.
    #[method]
    pub fn send(vm: &Vm, this: &This, value: Value) -> PyResult {
        this.resume(vm, Ok(value))?.into_result(vm)
    }

    /// Raise an exception where it is suspended, and return the next item.
    #[method]
    pub fn throw(vm: &Vm, this: &This, exception: &[Value]) -> PyResult {
        check_throw_arguments(vm, "throw", exception.len())?;
        Generator::throw(this, vm, exception, true)?.into_result(vm)
    }

    /// Raise GeneratorExit where it is suspended.
    #[method]
    fn close(vm: &Vm, this: &This) -> PyResult {
        Generator::close(this, vm)
    }
}

mod generator {
    use super::*;

    introspection!(gi_code gi_frame gi_suspended gi_yieldfrom);
    pub const MEMBERS: [&[Member]; 2] = [introspection::MEMBERS, own::MEMBERS];

    #[natives("generator")]
    mod own {
        #[method]
        fn __iter__(this: &This) -> Value {
            this.to_value()
        }

        #[method]
        fn __next__(vm: &Vm, this: &This) -> PyResult<Option<Value>> {
            this.resume(vm, Ok(Value::NONE))?.into_step(vm)
        }

        #[method]
        fn __del__(vm: &Vm, this: &This) {
            close_quietly(vm, this);
        }

        #[getter]
        fn gi_running(this: &This) -> bool {
            this.state() == State::Running
        }
    }
}

mod coroutine {
    use super::*;

    introspection!(cr_code cr_frame cr_suspended cr_await);
    pub const MEMBERS: [&[Member]; 2] = [introspection::MEMBERS, own::MEMBERS];

    #[natives("coroutine")]
    mod own {
        #[method]
        fn __await__(vm: &Vm, this: &This) -> Value {
            vm.new_native(CoroutineWrapper(this.to_ref())).into()
        }

        #[method]
        fn __del__(vm: &Vm, this: &This) {
            match this.state() {
                State::Created => warn_of_unawaited(vm, this),
                _ => close_quietly(vm, this),
            }
        }

        /// Pass `value` into coroutine code, which runs until it is next suspended.
        #[method]
        fn send(vm: &Vm, this: &This, value: Value) -> PyResult {
            stepping::send(vm, this, value)
        }

        /// Raise an exception in coroutine code, at the `await` where it is suspended.
        #[method]
        fn throw(vm: &Vm, this: &This, exception: &[Value]) -> PyResult {
            stepping::throw(vm, this, exception)
        }

        /// End it, by raising GeneratorExit inside coroutine code that has started.
        #[method]
        fn close(vm: &Vm, this: &This) -> PyResult {
            Generator::close(this, vm)
        }

        #[getter]
        fn cr_running(this: &This) -> bool {
            this.state() == State::Running
        }

        #[getter]
        fn cr_origin(this: &This) -> Value {
            this.extra.get_or_none()
        }
    }
}

#[natives("coroutine_wrapper")]
mod wrapper {
    #[method]
    fn __iter__(this: &Native<CoroutineWrapper>) -> Value {
        this.to_value()
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<CoroutineWrapper>) -> PyResult<Option<Value>> {
        this.0.resume(vm, Ok(Value::NONE))?.into_step(vm)
    }

    #[method]
    fn send(vm: &Vm, this: &Native<CoroutineWrapper>, value: Value) -> PyResult {
        stepping::send(vm, &this.0, value)
    }

    #[method]
    fn throw(vm: &Vm, this: &Native<CoroutineWrapper>, exception: &[Value]) -> PyResult {
        stepping::throw(vm, &this.0, exception)
    }

    #[method]
    fn close(vm: &Vm, this: &Native<CoroutineWrapper>) -> PyResult {
        Generator::close(&this.0, vm)
    }
}
