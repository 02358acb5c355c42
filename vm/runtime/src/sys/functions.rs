//! The functions of `sys` that read or change the VM's state.

use std::cell::Cell;
use std::time::Duration;

use taipan_builtins::int::max_str_digits;
use taipan_object::prelude::*;

use crate::{config, prompt, report};

pub use natives::MEMBERS;

/// The lowest limit that can be put on the digits of an `int` as text.
pub const FEWEST_DIGITS: usize = 640;

/// Libraries set these around the import of an extension, before they fall back on Python.
#[derive(Default)]
struct LoaderFlags(Cell<Option<i32>>);

#[natives("sys")]
mod natives {
    /// Return the flags with which a C extension would be loaded.
    #[function]
    fn getdlopenflags(vm: &Vm) -> i32 {
        vm.state::<LoaderFlags>().0.get().unwrap_or(taipan_host::sys::RTLD_NOW)
    }

    /// Set the flags with which a C extension would be loaded.
    #[function]
    fn setdlopenflags(vm: &Vm, flags: i32) {
        vm.state::<LoaderFlags>().0.set(Some(flags));
    }

    /// Return the exception being handled, or None.
    #[function]
    fn exception(vm: &Vm) -> Option<Ref<Exception>> {
        vm.handled_exception()
    }

    /// Return the class, the value and the traceback of the exception being handled.
    #[function]
    fn exc_info(vm: &Vm) -> Ref<Tuple> {
        vm.new_tuple_from(
            vm.handled_exception().map(|it| report::exception_triple(vm, &it)).unwrap_or_default(),
        )
    }

    /// Raise SystemExit.
    #[function]
    fn exit(vm: &Vm, #[or_none] status: Option<Value>) -> PyResult<()> {
        let arguments = status
            .as_ref()
            .and_then(Value::downcast::<Tuple>)
            .map_or(status.as_slice(), |items| items);
        Err(vm.raise_call(vm.class(Builtin::SystemExit), arguments))
    }

    #[function]
    fn getrecursionlimit(vm: &Vm) -> usize {
        vm.recursion_limit()
    }

    /// Set how deeply Python calls may nest.
    #[function]
    fn setrecursionlimit(vm: &Vm, limit: i32) -> PyResult<()> {
        let depth = vm.recursion_depth();
        if limit < 1 {
            return Err(vm.value_error("recursion limit must be greater or equal than 1"));
        } else if limit as usize <= depth {
            let message = format!(
                "cannot set the recursion limit to {limit} at the recursion depth {depth}: the limit is too low"
            );
            return Err(vm.raise(Builtin::RecursionError, message));
        }
        vm.set_recursion_limit((limit as usize).min(vm.deepest_allowed()));
        Ok(())
    }

    #[function]
    fn get_int_max_str_digits(vm: &Vm) -> usize {
        max_str_digits(vm).get()
    }

    /// Limit the digits in conversions between int and str. Zero is no limit.
    #[function]
    fn set_int_max_str_digits(vm: &Vm, #[named] maxdigits: i32) -> PyResult<()> {
        let limit =
            usize::try_from(maxdigits).ok().filter(|&limit| limit == 0 || limit >= FEWEST_DIGITS);
        max_str_digits(vm).set(
            limit.ok_or_else(|| {
                vm.value_error(format!("maxdigits must be >= {FEWEST_DIGITS} or 0"))
            })?,
        );
        Ok(())
    }

    #[function]
    fn getswitchinterval(vm: &Vm) -> f64 {
        vm.switch_interval().get().as_secs_f64()
    }

    /// Set how many seconds a thread runs while others wait for their turn.
    #[function]
    fn setswitchinterval(vm: &Vm, interval: f64) -> PyResult<()> {
        let interval = Duration::try_from_secs_f64(interval).ok().filter(|_| interval > 0.0);
        vm.switch_interval().set(
            interval.ok_or_else(|| vm.value_error("switch interval must be strictly positive"))?,
        );
        Ok(())
    }

    /// Return the one string that stands for all equal interned strings.
    #[function]
    fn intern(vm: &Vm, string: &Str) -> PyResult<Ref<Str>> {
        let value = string.to_value();
        if !value.is_exactly(Builtin::Str) {
            return Err(
                vm.type_error(format!("can't intern subclass of string {}", vm.type_name(&value)))
            );
        }
        Ok(vm.intern_str(string))
    }

    #[function]
    fn _is_interned(string: &Str) -> bool {
        string.is_interned()
    }

    /// Return the number of references to an object. Values that are not counted give a large one.
    #[function]
    fn getrefcount(object: &Value) -> u32 {
        object.reference_count().unwrap_or(u32::MAX)
    }

    /// Return the size of an object in bytes.
    #[function]
    fn getsizeof(vm: &Vm, #[named] object: &Value, default: Option<Value>) -> PyResult {
        let size = vm.call_special(object, "__sizeof__", &[]).and_then(|size| {
            match size.as_ref().map(Value::as_int) {
                None => Err(vm.type_error(format!(
                    "Type {} doesn't define __sizeof__",
                    vm.type_name(object)
                ))),
                Some(None) => Err(vm.type_error("an integer is required")),
                Some(Some(size)) if size.is_negative() => {
                    Err(vm.value_error("__sizeof__() should return >= 0"))
                }
                Some(Some(size)) => Ok(size.to_value(vm)),
            }
        });
        match default {
            Some(default) => Ok(vm.suppress(Builtin::TypeError, size)?.unwrap_or(default)),
            None => size,
        }
    }

    #[function(alias = "getfilesystemencoding")]
    fn getdefaultencoding() -> &'static str {
        "utf-8"
    }

    #[function]
    fn getfilesystemencodeerrors() -> &'static str {
        "surrogateescape"
    }

    #[function]
    fn is_finalizing(vm: &Vm) -> bool {
        taipan_modules::thread::is_finalizing(vm)
    }

    /// Return True, since threads take turns.
    #[function]
    fn _is_gil_enabled() -> bool {
        true
    }

    /// Return the number of processors that `-X cpu_count` gives, or -1.
    #[function]
    fn _get_cpu_count_config(vm: &Vm) -> i32 {
        config(vm).cpu_count.unwrap_or(-1)
    }

    /// Return False, since no other process can attach to this one.
    #[function]
    fn is_remote_debug_enabled() -> bool {
        false
    }

    /// Return False, since Python frames are not on the native stack.
    #[function]
    fn is_stack_trampoline_active() -> bool {
        false
    }

    /// Return whether the object is never freed.
    #[function]
    fn _is_immortal(object: &Value) -> bool {
        object.reference_count().is_none()
    }

    /// Show a prompt for `__main__`, until the input ends.
    #[function]
    fn _baserepl(vm: &Vm) -> PyResult<()> {
        prompt::run_basic(vm)
    }

    /// Do nothing, since no cache keeps an object alive.
    #[function(alias = "_clear_type_cache")]
    fn _clear_internal_caches() {}

    /// Remove the descriptors through which a class that is being replaced refers to itself.
    #[function]
    fn _clear_type_descriptors(vm: &Vm, class: &Class) -> PyResult<()> {
        if class.definition().is_some() {
            return Err(vm.type_error("argument is immutable"));
        }
        class.set_own("__dict__", None);
        class.set_own("__weakref__", None);
        Ok(())
    }
}
