//! `gc`.

use std::cell::Cell;

use taipan_builtins::os::host;
use taipan_host::Clock;
use taipan_object::heap::{GENERATIONS, Observer, is_public};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("gc", "Access to the collector of reference cycles.")
    .members(&[functions::MEMBERS]);

const STATS: i32 = 1;
const COLLECTABLE: i32 = 2;
const UNCOLLECTABLE: i32 = 4;
const SAVE_ALL: i32 = 32;

struct Settings {
    debug: Cell<i32>,
    /// When the collection in progress did, in seconds.
    began: Cell<f64>,
    callbacks: Ref<List>,
    garbage: Ref<List>,
}

fn settings(vm: &Vm) -> &Settings {
    vm.state_or_else(|| {
        vm.heap.generations.observer.set(Some(&OBSERVER));
        let empty = || vm.new_list(Vec::new());
        Settings {
            debug: Cell::new(0),
            began: Cell::new(0.0),
            callbacks: empty(),
            garbage: empty(),
        }
    })
}

static OBSERVER: Observer = Observer {
    start: |vm, generation| {
        notify(vm, "start", generation, 0);
        explain(vm, STATS, || format!("collecting generation {generation}..."));
        let size = |generation| vm.tracked_objects(Some(generation)).len();
        explain(vm, STATS, || {
            format!("objects in each generation: {} {} {}", size(0), size(1), size(2))
        });
        explain(vm, STATS, || format!("objects in permanent generation: {}", vm.frozen_count()));
        settings(vm).began.set(seconds(vm));
    },
    claim: |vm, garbage| {
        let is_saving = settings(vm).debug.get() & SAVE_ALL != 0;
        for object in garbage.iter().filter(|object| is_public(object)) {
            let describe = || format!("collectable <{} {:#x}>", vm.type_name(object), object.id());
            explain(vm, COLLECTABLE, describe);
            if is_saving {
                let saved = settings(vm).garbage.push(vm, object.clone());
                ignore(vm, saved, || "saving garbage".into());
            }
        }
        is_saving
    },
    stop: |vm, generation, collected| {
        explain(vm, STATS, || {
            let elapsed = seconds(vm) - settings(vm).began.get();
            format!("done, {collected} unreachable, 0 uncollectable, {elapsed:.4}s elapsed")
        });
        notify(vm, "stop", generation, collected);
    },
};

fn seconds(vm: &Vm) -> f64 {
    host(vm).clocks().now(Clock::MONOTONIC).unwrap_or(0) as f64 / 1e9
}

fn ignore<T>(vm: &Vm, outcome: PyResult<T>, activity: impl FnOnce() -> String) {
    if let Err(raised) = outcome {
        let exception = vm.catch(raised);
        vm.report_unraisable(exception, &format!("Exception ignored while {}", activity()), None);
    }
}

/// Writes a line to `sys.stderr`, if the debug flag is set.
fn explain(vm: &Vm, flag: i32, message: impl FnOnce() -> String) {
    if settings(vm).debug.get() & flag != 0 {
        let line = vm.new_formatted(&format!("gc: {}\n", message())).into();
        let stream = vm.import("sys").and_then(|sys| vm.get_attr(&sys, "stderr"));
        let written = stream.and_then(|stream| vm.call_method(&stream, "write", &[line]));
        ignore(vm, written, || "describing a collection".into());
    }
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
        let outcome = vm.call(&callback, &[vm.new_str(phase).into(), details]);
        ignore(vm, outcome, || format!("calling GC callback {}", vm.describe(&callback)));
    }
}

fn valid_generation(generation: isize) -> Option<usize> {
    usize::try_from(generation).ok().filter(|generation| *generation < GENERATIONS)
}

#[natives]
mod functions {
    #[constant]
    const DEBUG_STATS: i32 = STATS;
    #[constant]
    const DEBUG_COLLECTABLE: i32 = COLLECTABLE;
    #[constant]
    const DEBUG_UNCOLLECTABLE: i32 = UNCOLLECTABLE;
    #[constant]
    const DEBUG_SAVEALL: i32 = SAVE_ALL;
    #[constant]
    const DEBUG_LEAK: i32 = COLLECTABLE | UNCOLLECTABLE | SAVE_ALL;

    #[constant]
    fn garbage(vm: &Vm) -> Ref<List> {
        settings(vm).garbage.clone()
    }

    #[constant]
    fn callbacks(vm: &Vm) -> Ref<List> {
        settings(vm).callbacks.clone()
    }

    /// Free the unreachable cycles up to a generation, and return the number of objects in them.
    #[function]
    fn collect(
        vm: &Vm,
        #[named]
        #[default(2)]
        generation: isize,
    ) -> PyResult<usize> {
        let generation =
            valid_generation(generation).ok_or_else(|| vm.value_error("invalid generation"))?;
        let collected = vm.collect_generation(generation);
        vm.heap.generations.expect_cycles();
        Ok(collected)
    }

    /// Turn automatic collection on.
    #[function]
    fn enable(vm: &Vm) {
        vm.heap.generations.is_enabled.set(true);
    }

    /// Turn automatic collection off.
    #[function]
    fn disable(vm: &Vm) {
        vm.heap.generations.is_enabled.set(false);
    }

    /// Return whether automatic collection is on.
    #[function]
    fn isenabled(vm: &Vm) -> bool {
        vm.heap.generations.is_enabled.get()
    }

    /// Return what `set_threshold` set.
    #[function]
    fn get_threshold(vm: &Vm) -> (usize, usize, usize) {
        vm.heap.generations.thresholds.get().into()
    }

    /// Set how often the young generations are collected. A first threshold of zero means never.
    #[function]
    fn set_threshold(vm: &Vm, first: i32, second: Option<i32>, third: Option<i32>) {
        let (old, new) = (vm.heap.generations.thresholds.get(), [Some(first), second, third]);
        let chosen = |index: usize| new[index].map_or(old[index], |it| it.max(0) as usize);
        vm.heap.generations.thresholds.set(std::array::from_fn(chosen));
        vm.start_generations_afresh();
    }

    /// Return each generation's progress towards its threshold.
    #[function]
    fn get_count(vm: &Vm) -> (usize, usize, usize) {
        vm.heap.generations.counts().into()
    }

    /// Return the totals of the collections of each generation.
    #[function]
    fn get_stats(vm: &Vm) -> Vec<Value> {
        let entries = vm.heap.generations.totals().map(|totals| {
            let collections = ("collections", totals.collections);
            counts(vm, [collections, ("collected", totals.collected), ("uncollectable", 0)])
        });
        entries.into()
    }

    /// Return what `set_debug` set.
    #[function]
    fn get_debug(vm: &Vm) -> i32 {
        settings(vm).debug.get()
    }

    /// Set the `DEBUG_` flags.
    #[function]
    fn set_debug(vm: &Vm, flags: i32) {
        settings(vm).debug.set(flags);
    }

    /// Hide every object that exists now from later collections.
    #[function]
    fn freeze(vm: &Vm) {
        vm.set_frozen(true);
    }

    /// Undo `freeze`.
    #[function]
    fn unfreeze(vm: &Vm) {
        vm.set_frozen(false);
    }

    /// Return the number of objects that `freeze` hides.
    #[function]
    fn get_freeze_count(vm: &Vm) -> usize {
        vm.frozen_count()
    }

    /// Return the objects that the collector examines, or those of one generation.
    #[function]
    fn get_objects(
        vm: &Vm,
        #[named]
        #[or_none]
        generation: Option<isize>,
    ) -> PyResult<Vec<Value>> {
        vm.audit("gc.get_objects", || (generation.unwrap_or(-1),))?;
        let checked = generation.filter(|it| *it != -1).map(|generation| {
            valid_generation(generation).ok_or_else(|| {
                vm.value_error(match generation {
                    ..0 => "generation parameter cannot be negative",
                    _ => "generation parameter must be less than the number of available generations (3)",
                })
            })
        });
        // CPython soon stops tracking a tuple of atoms. Here a function's first call can make some,
        // which a program that counts objects would take for a leak.
        let has_only_atoms = |tuple: &Tuple| !tuple.iter().any(|item| vm.is_tracked(item));
        let mut objects = vm.tracked_objects(checked.transpose()?);
        objects.retain(|object| !object.exact().is_some_and(has_only_atoms));
        Ok(objects)
    }

    /// Return the objects that the given ones refer to directly.
    #[function]
    fn get_referents(vm: &Vm, objects: &[Value]) -> PyResult<Vec<Value>> {
        vm.audit("gc.get_referents", || (vm.new_tuple(objects),))?;
        Ok(objects.iter().flat_map(|object| vm.referents(object)).collect())
    }

    /// Return the containers that refer directly to any of the given objects.
    #[function]
    fn get_referrers(vm: &Vm, objects: &[Value]) -> PyResult<Vec<Value>> {
        vm.audit("gc.get_referrers", || (vm.new_tuple(objects),))?;
        let is_wanted = |referent: &Value| objects.iter().any(|object| object.is(referent));
        let mut referrers = vm.tracked_objects(None);
        referrers.retain(|it| vm.referents(it).iter().any(is_wanted));
        Ok(referrers)
    }

    /// Return whether the collector examines the object.
    #[function]
    fn is_tracked(vm: &Vm, object: &Value) -> bool {
        vm.is_tracked(object)
    }

    /// Return whether the object's `__del__` has run.
    #[function]
    fn is_finalized(vm: &Vm, object: &Value) -> bool {
        vm.is_finalized(object)
    }
}
