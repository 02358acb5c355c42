//! The part of `sys` that concerns frames.

use taipan_object::prelude::*;

use super::trace::Tracing;
use crate::frame::Fp;
use crate::generator::AsyncHooks;

pub static SYS: ModuleDef = ModuleDef::new("sys", "").members(&[functions::MEMBERS]);

pub fn coroutine_origin(vm: &Vm, coroutine: Fp) -> PyResult<Option<Value>> {
    let depth = vm.thread.coroutine_origin_depth.get();
    if depth == 0 {
        return Ok(None);
    }
    let callers = std::iter::successors(coroutine.caller.get(), |fp| fp.caller.get()).take(depth);
    let entries = callers.map(|fp| {
        let code = fp.code();
        vm.value((
            code.filename(),
            code.bytecode.location_at(fp.site().offset).line,
            code.name.clone(),
        ))
    });
    Ok(Some(vm.new_tuple_from(entries.collect::<PyResult<Vec<_>>>()?).into()))
}

#[natives("sys")]
mod functions {
    /// Return the frame that is `depth` calls up from the caller's.
    #[function]
    fn _getframe(vm: &Vm, #[default(0)] depth: i32) -> PyResult {
        super::super::frame_at(vm, depth.max(0) as usize)
            .ok_or_else(|| vm.value_error("call stack is not deep enough"))
    }

    /// Return the name of the module of the function that is `depth` calls up from the caller.
    #[function]
    fn _getframemodulename(
        vm: &Vm,
        #[named]
        #[default(0)]
        depth: i32,
    ) -> Option<Value> {
        Fp::all(vm).nth(depth.max(0) as usize)?.function().module.get()
    }

    /// Set the function that is told of each call, and that returns one to be told of its lines.
    #[function]
    fn settrace(vm: &Vm, function: &Value) {
        let tracing = vm.thread_state::<Tracing>();
        tracing.install(vm, &tracing.trace, function.unless_none().cloned());
    }

    /// Return what `settrace` set.
    #[function]
    fn gettrace(vm: &Vm) -> Value {
        vm.thread_state::<Tracing>().trace.get_or_none()
    }

    /// Set the function that is told of each call and return.
    #[function]
    fn setprofile(vm: &Vm, function: &Value) {
        let tracing = vm.thread_state::<Tracing>();
        tracing.install(vm, &tracing.profile, function.unless_none().cloned());
    }

    /// Return what `setprofile` set.
    #[function]
    fn getprofile(vm: &Vm) -> Value {
        vm.thread_state::<Tracing>().profile.get_or_none()
    }

    /// Call `function(*arguments)` with tracing on, from inside a trace function.
    #[function]
    fn call_tracing(vm: &Vm, function: &Value, arguments: &Tuple) -> PyResult {
        let is_reporting = &vm.thread_state::<Tracing>().is_reporting;
        let was_reporting = is_reporting.replace(false);
        let result = vm.call(function, arguments);
        is_reporting.set(was_reporting);
        result
    }

    /// Set what is called when an async generator is first iterated, and when it is finalized.
    #[function]
    fn set_asyncgen_hooks(
        vm: &Vm,
        #[named] firstiter: Option<&Value>,
        finalizer: Option<&Value>,
    ) -> PyResult<()> {
        let hooks = vm.thread_state::<AsyncHooks>();
        let changes = [
            ("finalizer", finalizer, &hooks.finalizer),
            ("firstiter", firstiter, &hooks.first_iteration),
        ];
        for (name, hook, _) in changes {
            if let Some(hook) = hook.filter(|hook| !hook.is_none() && !vm.is_callable(hook)) {
                return Err(
                    vm.type_error(format!("callable {name} expected, got {}", vm.type_name(hook)))
                );
            }
        }
        for (hook, field) in changes.into_iter().filter_map(|(_, hook, field)| Some((hook?, field)))
        {
            field.replace(hook.unless_none().cloned());
        }
        Ok(())
    }

    /// Return what `set_asyncgen_hooks` set.
    #[function]
    fn get_asyncgen_hooks(vm: &Vm) -> Ref<Tuple> {
        let hooks = vm.thread_state::<AsyncHooks>();
        let items = [hooks.first_iteration.get_or_none(), hooks.finalizer.get_or_none()];
        vm.new_tuple_instance(vm.class(&HOOK_PAIR), &items)
    }

    /// Set how many frames new coroutines record in `cr_origin`.
    #[function]
    fn set_coroutine_origin_tracking_depth(vm: &Vm, #[named] depth: i32) -> PyResult<()> {
        vm.thread
            .coroutine_origin_depth
            .set(usize::try_from(depth).map_err(|_| vm.value_error("depth must be >= 0"))?);
        Ok(())
    }

    /// Return what `set_coroutine_origin_tracking_depth` set.
    #[function]
    fn get_coroutine_origin_tracking_depth(vm: &Vm) -> usize {
        vm.thread.coroutine_origin_depth.get()
    }
}

static HOOK_PAIR: ClassDef =
    ClassDef::new("asyncgen_hooks").bases(&[Builtin::Tuple.id()]).members(&[hook_pair::MEMBERS]);

#[natives]
mod hook_pair {
    #[getter]
    fn firstiter(pair: &Tuple) -> Option<Value> {
        pair.first().cloned()
    }

    #[getter]
    fn finalizer(pair: &Tuple) -> Option<Value> {
        pair.get(1).cloned()
    }
}
