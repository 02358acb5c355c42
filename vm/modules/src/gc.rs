//! `gc`. The collector has no generations, and is paced by the growth of the heap.

use std::cell::Cell;

use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("gc", "Access to the collector of reference cycles.")
    .members(&[functions::MEMBERS]);

const GENERATIONS: usize = 3;

struct Settings {
    is_enabled: Cell<bool>,
    /// Only a first threshold of zero has an effect, which is to stop automatic collection.
    thresholds: Cell<[i32; GENERATIONS]>,
    debug: Cell<i32>,
    callbacks: Ref<List>,
    /// The number of calls of `collect`, and of the objects that they freed.
    totals: Cell<(usize, usize)>,
}

fn settings(vm: &Vm) -> &Settings {
    vm.state_or_else(|| Settings {
        is_enabled: Cell::new(vm.collects_automatically()),
        thresholds: Cell::new([2000, 10, 10]),
        debug: Cell::new(0),
        callbacks: vm.new_list(Vec::new()),
        totals: Cell::default(),
    })
}

fn set_enabled(vm: &Vm, is_enabled: bool) {
    settings(vm).is_enabled.set(is_enabled);
    vm.set_collects_automatically(is_enabled && settings(vm).thresholds.get()[0] != 0);
}

fn counts(vm: &Vm, entries: [(&str, usize); 3]) -> Value {
    let dict = vm.new_dict();
    entries.into_iter().for_each(|(name, count)| _ = dict.set_name(name, vm.new_int(count as i64)));
    dict.into()
}

fn notify(vm: &Vm, phase: &str, generation: usize, collected: usize) {
    for callback in settings(vm).callbacks.iter() {
        let details = counts(
            vm,
            [("generation", generation), ("collected", collected), ("uncollectable", 0)],
        );
        if let Err(raised) = vm.call(&callback, &[vm.new_str(phase).into(), details]) {
            let exception = vm.catch(raised);
            let message =
                format!("Exception ignored while calling GC callback {}", vm.describe(&callback));
            vm.report_unraisable(exception, &message, None);
        }
    }
}

fn check_generation(vm: &Vm, generation: i32) -> PyResult<usize> {
    usize::try_from(generation)
        .ok()
        .filter(|&it| it < GENERATIONS)
        .ok_or_else(|| vm.value_error("invalid generation"))
}

#[natives]
mod functions {
    #[constant]
    const DEBUG_STATS: i32 = 1;
    #[constant]
    const DEBUG_COLLECTABLE: i32 = 2;
    #[constant]
    const DEBUG_UNCOLLECTABLE: i32 = 4;
    #[constant]
    const DEBUG_SAVEALL: i32 = 32;
    #[constant]
    const DEBUG_LEAK: i32 = DEBUG_COLLECTABLE | DEBUG_UNCOLLECTABLE | DEBUG_SAVEALL;

    #[constant]
    fn garbage() -> Vec<Value> {
        Vec::new()
    }

    #[constant]
    fn callbacks(vm: &Vm) -> Ref<List> {
        settings(vm).callbacks.clone()
    }

    /// Free unreachable cycles, and return the number of objects in them.
    #[function]
    fn collect(
        vm: &Vm,
        #[named]
        #[default(2)]
        generation: i32,
    ) -> PyResult<usize> {
        let generation = check_generation(vm, generation)?;
        notify(vm, "start", generation, 0);
        let collected = vm.collect();
        vm.run_finalizers();
        settings(vm).totals.update(|(calls, total)| (calls + 1, total + collected));
        notify(vm, "stop", generation, collected);
        Ok(collected)
    }

    #[function]
    fn enable(vm: &Vm) {
        set_enabled(vm, true);
    }

    #[function]
    fn disable(vm: &Vm) {
        set_enabled(vm, false);
    }

    #[function]
    fn isenabled(vm: &Vm) -> bool {
        settings(vm).is_enabled.get()
    }

    #[function]
    fn get_threshold(vm: &Vm) -> (i32, i32, i32) {
        settings(vm).thresholds.get().into()
    }

    /// Stop automatic collection if the first threshold is zero. Other values have no effect.
    #[function]
    fn set_threshold(vm: &Vm, first: i32, second: Option<i32>, third: Option<i32>) {
        settings(vm)
            .thresholds
            .update(|[_, b, c]| [first, second.unwrap_or(b), third.unwrap_or(c)]);
        set_enabled(vm, isenabled(vm));
    }

    /// Return zeros, since allocations are not counted.
    #[function]
    fn get_count() -> (i32, i32, i32) {
        (0, 0, 0)
    }

    /// Return the totals of explicit collections, as those of the oldest generation.
    #[function]
    fn get_stats(vm: &Vm) -> Vec<Value> {
        let describe = |(calls, total)| {
            counts(vm, [("collections", calls), ("collected", total), ("uncollectable", 0)])
        };
        [(0, 0), (0, 0), settings(vm).totals.get()].map(describe).into()
    }

    #[function]
    fn get_debug(vm: &Vm) -> i32 {
        settings(vm).debug.get()
    }

    #[function]
    fn set_debug(vm: &Vm, flags: i32) -> PyResult<()> {
        if flags & !DEBUG_UNCOLLECTABLE != 0 {
            return Err(
                vm.not_implemented_error("the collector cannot report or save what it frees")
            );
        }
        settings(vm).debug.set(flags);
        Ok(())
    }

    /// Do nothing, since there is no permanent generation.
    #[function(alias = "unfreeze")]
    fn freeze() {}

    #[function]
    fn get_freeze_count() -> i32 {
        0
    }

    /// Return the objects that the collector examines, all of which count as the oldest generation.
    #[function]
    fn get_objects(
        vm: &Vm,
        #[named]
        #[or_none]
        generation: Option<i32>,
    ) -> PyResult<Vec<Value>> {
        let generation = check_generation(vm, generation.unwrap_or(2))?;
        Ok(if generation == GENERATIONS - 1 { vm.tracked_objects() } else { Vec::new() })
    }

    /// Return the objects that the given ones refer to directly.
    #[function]
    fn get_referents(vm: &Vm, objects: &[Value]) -> Vec<Value> {
        objects.iter().flat_map(|object| vm.referents(object)).collect()
    }

    /// Return the containers that refer directly to any of the given objects.
    #[function]
    fn get_referrers(vm: &Vm, objects: &[Value]) -> Vec<Value> {
        let is_wanted = |referent: &Value| objects.iter().any(|object| object.is(referent));
        vm.tracked_objects()
            .into_iter()
            .filter(|it| vm.referents(it).iter().any(is_wanted))
            .collect()
    }

    #[function]
    fn is_tracked(vm: &Vm, object: &Value) -> bool {
        vm.is_tracked(object)
    }

    #[function]
    fn is_finalized(vm: &Vm, object: &Value) -> bool {
        vm.is_finalized(object)
    }
}
