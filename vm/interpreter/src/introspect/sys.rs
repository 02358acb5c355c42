//! The part of `sys` that concerns frames.

use taipan_object::prelude::*;

use crate::events;
use crate::frame::Fp;
use crate::handlers::generator::AsyncHooks;

pub static SYS: ModuleDef = ModuleDef::new("sys", "").members(&[functions::MEMBERS, events::SYS]);

fn by_thread(vm: &Vm, find: impl Fn() -> Option<Value>) -> PyResult<Ref<Dict>> {
    let (mut found, dict) = (Vec::new(), vm.new_dict());
    vm.visit_threads(|| found.extend(find().map(|value| (vm.thread_id(), value))));
    found.into_iter().try_for_each(|(id, value)| dict.set(vm, &vm.value(id)?, value))?;
    Ok(dict)
}

#[natives("sys")]
mod functions {
    /// Return the frame that is `depth` calls up from the caller's.
    #[function]
    fn _getframe(vm: &Vm, #[default(0)] depth: i32) -> PyResult {
        let frame = super::super::frame_at(vm, depth.max(0) as usize)
            .ok_or_else(|| vm.value_error("call stack is not deep enough"))?;
        vm.audit("sys._getframe", || (frame.clone(),)).map(|()| frame)
    }

    /// Return the name of the module of the function that is `depth` calls up from the caller.
    #[function]
    fn _getframemodulename(
        vm: &Vm,
        #[named]
        #[default(0)]
        depth: i32,
    ) -> PyResult<Option<Value>> {
        vm.audit("sys._getframemodulename", || (depth,))?;
        Ok(Fp::all(vm).nth(depth.max(0) as usize).and_then(|fp| fp.function().module.get()))
    }

    /// Return each thread's innermost frame, by the thread's id.
    #[function]
    fn _current_frames(vm: &Vm) -> PyResult<Ref<Dict>> {
        vm.audit("sys._current_frames", || ())?;
        by_thread(vm, || super::super::frame_at(vm, 0))
    }

    /// Return the exception that each thread is handling, or None, by the thread's id.
    #[function]
    fn _current_exceptions(vm: &Vm) -> PyResult<Ref<Dict>> {
        vm.audit("sys._current_exceptions", || ())?;
        by_thread(vm, || Some(vm.handled_exception().map_or(Value::NONE, Value::from)))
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
        for (name, hook, field) in changes {
            let Some(hook) = hook else { continue };
            vm.audit(&format!("sys.set_asyncgen_hooks_{name}"), || ())?;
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
