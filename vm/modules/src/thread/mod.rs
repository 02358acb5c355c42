//! `_thread`.

mod except_hook;
mod handle;
mod local;
mod lock;
pub(crate) mod waiting;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use hashbrown::HashMap;
use taipan_builtins::os::{OrRaise, fs_decode, host};
use taipan_host::Capability;
use taipan_object::prelude::*;

use handle::ThreadHandle;
pub use lock::Lock;

pub static MODULE: ModuleDef = ModuleDef::new("_thread", "Threads that take turns, and locks.")
    .members(&[functions::MEMBERS, except_hook::functions::MEMBERS])
    .classes(&[
        &except_hook::ARGUMENTS,
        &handle::HANDLE,
        &local::LOCAL,
        &lock::LOCK,
        &lock::REENTRANT_LOCK,
    ])
    .init(|vm, namespace| {
        // `threading` calls these if they are there.
        if host(vm).processes().is_err() {
            namespace.remove_name("get_native_id");
            namespace.remove_name("set_name");
        }
        Ok(())
    });

const DEFAULT_STACK_SIZE: usize = 8 << 20;
const SMALLEST_STACK_SIZE: usize = 32 << 10;
/// Added to the size that a program asks for, which it chose for CPython.
const STACK_RESERVE: usize = 256 << 10;

/// A thread's handle, and whether it is a daemon.
type Running = (Ref<Native<ThreadHandle>>, bool);

#[derive(Default)]
struct Threads {
    /// Zero for the default.
    stack_size: Cell<usize>,
    /// Each running thread other than the main one, by its id.
    running: RefCell<BTreeMap<u64, Running>>,
    /// The handles that `threading` has made for threads that it did not start, such as the main one.
    adopted: RefCell<BTreeMap<u64, Ref<Native<ThreadHandle>>>>,
    /// The system's number for each thread that has had a turn, once there are several.
    native_ids: RefCell<HashMap<u64, i32>>,
    is_finalizing: Cell<bool>,
}

fn record_native_id(vm: &Vm) {
    if let Ok(id) = host(vm).processes().and_then(|processes| processes.thread_id()) {
        vm.state::<Threads>().native_ids.borrow_mut().insert(vm.thread_id(), id);
    }
}

/// The system's number for a running thread.
pub fn native_id(vm: &Vm, thread: u64) -> Option<i32> {
    record_native_id(vm);
    vm.state::<Threads>().native_ids.borrow().get(&thread).copied()
}

/// Counts all other threads as ended, as they are in the child of a `fork`.
pub fn forget_others(vm: &Vm) {
    let threads = vm.state::<Threads>();
    waiting::forget_waiters();
    threads.native_ids.take();
    let others = threads.running.take().into_iter().filter(|(id, _)| *id != vm.thread_id());
    others.for_each(|(_, (handle, _))| handle.finish());
    let mut others = threads.adopted.take();
    threads.adopted.borrow_mut().extend(others.remove_entry(&vm.thread_id()));
    others.values().for_each(|handle| handle.finish());
}

/// The lock of `_imp`. A `fork` holds it, so that the child finds no import half done.
pub fn import_lock(vm: &Vm) -> &Lock {
    struct ImportLock(Lock);
    &vm.state_or_else(|| ImportLock(Lock::reentrant())).0
}

/// Stops daemon threads where they are, and lets no more start.
pub fn finalize(vm: &Vm) {
    vm.state::<Threads>().is_finalizing.set(true);
    vm.abandon_other_threads();
}

pub fn is_finalizing(vm: &Vm) -> bool {
    vm.state::<Threads>().is_finalizing.get()
}

struct Task {
    function: Value,
    positional: Ref<Tuple>,
    keywords: Option<Ref<Dict>>,
}

impl Task {
    fn run(self, vm: &Vm) {
        let outcome = vm.call_with_dict(&self.function, &self.positional, self.keywords.as_deref());
        if let Err(raised) = vm.suppress(Builtin::SystemExit, outcome) {
            let exception = vm.catch(raised);
            let message =
                format!("Exception ignored in thread started by {}", vm.describe(&self.function));
            vm.report_unraisable(exception, &message, None);
        }
    }
}

fn start(vm: &Vm, task: Task, handle: &Native<ThreadHandle>, is_daemon: bool) -> PyResult<u64> {
    host(vm).require(Capability::Threads).or_raise(vm)?;
    if is_finalizing(vm) {
        return Err(vm.raise(
            Builtin::PythonFinalizationError,
            "can't create new thread at interpreter shutdown",
        ));
    } else if handle.id.get().is_some() {
        return Err(vm.runtime_error("thread already started"));
    }
    // Only `importlib` locks modules while they load, so from now on it does all importing.
    vm.import("_frozen_importlib")?;
    let (threads, own_handle) = (vm.state::<Threads>(), handle.to_ref());
    let stack_size = if threads.stack_size.get() == 0 {
        DEFAULT_STACK_SIZE
    } else {
        threads.stack_size.get() + STACK_RESERVE
    };
    record_native_id(vm);
    let started = vm.spawn_thread(stack_size, move |vm| {
        record_native_id(vm);
        task.run(vm);
        local::release(vm);
        vm.run_finalizers();
        vm.state::<Threads>().running.borrow_mut().remove(&vm.thread_id());
        vm.state::<Threads>().native_ids.borrow_mut().remove(&vm.thread_id());
        vm.state::<Threads>().adopted.borrow_mut().remove(&vm.thread_id());
        own_handle.finish();
    });
    let id = started.map_err(|_| vm.runtime_error("can't start new thread"))?;
    handle.id.set(Some(id));
    threads.running.borrow_mut().insert(id, (handle.to_ref(), is_daemon));
    Ok(id)
}

#[natives]
mod functions {
    #[constant]
    const TIMEOUT_MAX: f64 = waiting::LONGEST_TIMEOUT;

    #[constant(name = "_NAME_MAXLEN")]
    const LONGEST_NAME: usize = 15;

    #[constant]
    fn error(vm: &Vm) -> Value {
        vm.class(Builtin::RuntimeError).to_value()
    }

    #[constant(name = "LockType")]
    fn lock_class(vm: &Vm) -> Value {
        vm.class(&lock::LOCK).to_value()
    }

    /// Return a new lock that is not held.
    #[function(alias = "allocate")]
    fn allocate_lock(vm: &Vm) -> Ref<Native<lock::Lock>> {
        vm.new_native(lock::Lock::default())
    }

    /// Call a function in a new thread, and return the thread's identifier.
    #[function(alias = "start_new")]
    fn start_new_thread(
        vm: &Vm,
        function: Value,
        args: Value,
        kwargs: Option<Value>,
    ) -> PyResult<u64> {
        if !vm.is_callable(&function) {
            return Err(vm.type_error("first arg must be callable"));
        }
        let positional: Ref<Tuple> =
            args.into_ref().map_err(|_| vm.type_error("2nd arg must be a tuple"))?;
        let keywords: Option<Ref<Dict>> = kwargs
            .map(Value::into_ref)
            .transpose()
            .map_err(|_| vm.type_error("optional 3rd arg must be a dictionary"))?;
        vm.audit("_thread.start_new_thread", || (&function, positional.clone(), keywords.clone()))?;
        start(
            vm,
            Task { function, positional, keywords },
            &vm.new_native(ThreadHandle::default()),
            true,
        )
    }

    /// Call a function in a new thread, and return a handle that can wait for it.
    #[function]
    fn start_joinable_thread(
        vm: &Vm,
        #[named] function: Value,
        #[or_none] handle: Option<Ref<Native<ThreadHandle>>>,
        #[default(true)] daemon: bool,
    ) -> PyResult<Ref<Native<ThreadHandle>>> {
        if !vm.is_callable(&function) {
            return Err(vm.type_error("thread function must be callable"));
        }
        vm.audit("_thread.start_joinable_thread", || {
            (&function, i32::from(daemon), handle.clone())
        })?;
        let handle = handle.unwrap_or_else(|| vm.new_native(ThreadHandle::default()));
        start(vm, Task { function, positional: vm.empty_tuple(), keywords: None }, &handle, daemon)
            .map(|_| handle)
    }

    /// Return a handle for a thread that is already running.
    #[function]
    fn _make_thread_handle(vm: &Vm, ident: u64) -> Ref<Native<ThreadHandle>> {
        let handle = vm.new_native(ThreadHandle::default());
        handle.id.set(Some(ident));
        vm.state::<Threads>().adopted.borrow_mut().insert(ident, handle.clone());
        handle
    }

    /// Wait for every thread that is not a daemon.
    #[function]
    fn _shutdown(vm: &Vm) -> PyResult<()> {
        let is_awaited =
            |(handle, is_daemon): &&Running| !is_daemon && handle.is_running_elsewhere(vm);
        let next = || {
            vm.state::<Threads>()
                .running
                .borrow()
                .values()
                .find(is_awaited)
                .map(|(handle, _)| handle.clone())
        };
        std::iter::from_fn(next).try_for_each(|handle| handle.join(vm, None))
    }

    /// Return a number that no other thread of this VM has.
    #[function]
    fn get_ident(vm: &Vm) -> u64 {
        vm.thread_id()
    }

    /// Return the number that the operating system knows the thread by.
    #[function]
    fn get_native_id(vm: &Vm) -> PyResult<i32> {
        host(vm).processes().and_then(|processes| processes.thread_id()).or_raise(vm)
    }

    /// Set the name that the operating system shows for this thread. A long one is cut short.
    #[function]
    fn set_name(vm: &Vm, #[named] name: &Str) -> PyResult<()> {
        let encoded = taipan_builtins::codec::encode(vm, name, "utf-8", "replace")?;
        let bytes = encoded.iter().copied().take_while(|&byte| byte != 0).take(LONGEST_NAME);
        let name = std::ffi::CString::new(bytes.collect::<Vec<_>>()).unwrap_or_default();
        host(vm).processes().and_then(|processes| processes.name_thread(&name)).or_raise(vm)
    }

    /// Return the name that the operating system shows for this thread.
    #[function]
    fn _get_name(vm: &Vm) -> PyResult<Ref<Str>> {
        let name = host(vm).processes().and_then(|processes| processes.thread_name());
        Ok(fs_decode(vm, &name.or_raise(vm)?))
    }

    #[function]
    fn _get_main_thread_ident(vm: &Vm) -> u64 {
        vm.main_thread_id()
    }

    #[function(alias = "_is_main_interpreter")]
    fn daemon_threads_allowed() -> bool {
        true
    }

    /// Return the number of running threads other than the main one.
    #[function]
    fn _count(vm: &Vm) -> usize {
        vm.state::<Threads>().running.borrow().len()
    }

    /// End the calling thread, by raising SystemExit.
    #[function(alias = "exit_thread")]
    fn exit(vm: &Vm) -> PyResult<()> {
        Err(vm.raise_with(Builtin::SystemExit, &[]))
    }

    /// Act as if the main thread had received a signal.
    #[function]
    fn interrupt_main(vm: &Vm, #[default(taipan_host::sys::SIGINT)] signum: i32) -> PyResult<()> {
        if !(1..taipan_host::SIGNAL_LIMIT).contains(&signum) {
            return Err(vm.value_error("signal number out of range"));
        }
        host(vm).signals().or_raise(vm)?.simulate(signum);
        vm.poll()
    }

    /// Set the stack size of new threads, or the default for zero. Return the earlier setting.
    #[function]
    fn stack_size(vm: &Vm, #[default(0)] size: isize) -> PyResult<usize> {
        match usize::try_from(size) {
            Ok(size @ (0 | SMALLEST_STACK_SIZE..)) => {
                Ok(vm.state::<Threads>().stack_size.replace(size))
            }
            Ok(_) => Err(vm.value_error(format!("size not valid: {size} bytes"))),
            Err(_) => Err(vm.value_error("size must be 0 or a positive value")),
        }
    }
}
