//! Tells threads and asyncio tasks apart.

use std::collections::HashMap;

use taipan_modules::asyncio::running_task_name;
use taipan_object::prelude::*;

use crate::profile::Track;

#[derive(Default)]
pub struct Tracks {
    /// By the id of a thread and the name of a task.
    numbers: HashMap<(u64, Option<String>), u32>,
    /// The last name that each thread was seen to have.
    thread_names: HashMap<u64, Ref<Str>>,
}

impl Tracks {
    pub fn running(&mut self, vm: &Vm) -> u32 {
        let id = vm.thread_id();
        if vm.has_started_threads() {
            self.thread_names.extend(thread_name(vm).map(|name| (id, name)));
        }
        let count = self.numbers.len() as u32;
        *self.numbers.entry((id, running_task_name(vm))).or_insert(count)
    }

    /// In the order of their numbers.
    pub fn list(&self, vm: &Vm, process: Option<u32>) -> Vec<Track> {
        let mut tracks = vec![Track::default(); self.numbers.len()];
        for ((id, task), number) in &self.numbers {
            let thread = match self.thread_names.get(id) {
                Some(name) => name.to_string(),
                None if *id == vm.main_thread_id() => "MainThread".into(),
                None => format!("thread {id}"),
            };
            tracks[*number as usize] = Track { process, thread, task: task.clone() };
        }
        tracks
    }
}

/// What `threading` calls the running thread, as far as that can be read with no Python code.
fn thread_name(vm: &Vm) -> Option<Ref<Str>> {
    let threading = (vm.hooks().runtime.loaded_module)(vm, &vm.intern("threading"));
    let threading = threading.map_err(|raised| vm.catch(raised)).ok()??;
    let active = threading.payload::<Module>()?.namespace.get_name("_active")?;
    let id = Value::small_int(i32::try_from(vm.thread_id()).ok()?);
    let thread = active.downcast::<Dict>()?.quick_get(&id)??;
    vm.quick_attr(&thread, &vm.intern("_name"))??.into_ref().ok()
}
