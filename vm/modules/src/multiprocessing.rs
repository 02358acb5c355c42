//! `_multiprocessing` and `_posixshmem`: semaphores and memory that processes share by name.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use hashbrown::HashMap;
use taipan_builtins::os::OrRaise;
use taipan_host::{Fd, Semaphore};
use taipan_object::prelude::*;

use crate::system::{c_string, files, processes, to_seconds};
use crate::thread::waiting::duration;
use crate::time::Deadline;

pub static MODULE: ModuleDef =
    ModuleDef::new("_multiprocessing", "The native half of multiprocessing.")
        .members(&[functions::MEMBERS])
        .classes(&[&LOCK]);

pub static SHARED_MEMORY_MODULE: ModuleDef =
    ModuleDef::new("_posixshmem", "Shared memory with a name.").members(&[memory::MEMBERS]);

static LOCK: ClassDef = ClassDef::new("_multiprocessing.SemLock")
    .doc("A semaphore or a reentrant lock between processes.")
    .payload::<Lock>()
    .subclassable()
    .members(&[methods::MEMBERS]);

const REENTRANT: i32 = 0;
const COUNTING: i32 = 1;

#[derive(Payload)]
#[payload(LOCK)]
struct Lock {
    semaphore: Untraced<Rc<Semaphore>>,
    kind: i32,
    maximum: i32,
    /// `None` if the name was removed at once.
    name: Value,
    /// Acquisitions less releases, in this process.
    count: Cell<i32>,
    last_thread: Cell<u64>,
}

type This = Native<Lock>;

/// The open semaphores by handle, which is all that finds one whose name has been removed.
#[derive(Default)]
struct Handles(RefCell<HashMap<usize, Weak<Semaphore>>>);

fn wrap(
    vm: &Vm,
    class: &Class,
    semaphore: Rc<Semaphore>,
    [kind, maximum]: [i32; 2],
    name: Value,
) -> PyResult<Ref<This>> {
    // The system reuses the addresses of closed semaphores, so the table does not grow for ever.
    vm.state::<Handles>().0.borrow_mut().insert(semaphore.address(), Rc::downgrade(&semaphore));
    let (semaphore, count, last_thread) = (Untraced(semaphore), Cell::new(0), Cell::new(0));
    vm.new_instance(class, Lock { semaphore, kind, maximum, name, count, last_thread })
}

#[natives("SemLock")]
mod methods {
    #[constant]
    const SEM_VALUE_MAX: i32 = i32::MAX;

    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] kind: i32,
        value: i32,
        maxvalue: i32,
        name: &Str,
        unlink: bool,
    ) -> PyResult<Ref<This>> {
        if ![REENTRANT, COUNTING].contains(&kind) {
            return Err(vm.value_error("unrecognized kind"));
        }
        let (processes, path) = (processes(vm)?, c_string(vm, &name.to_value())?);
        let semaphore = processes.open_semaphore(&path, Some(value as u32)).or_raise(vm)?;
        if unlink {
            processes.remove_semaphore(&path).or_raise(vm)?;
        }
        let name = if unlink { Value::NONE } else { name.to_value() };
        wrap(vm, class, semaphore.into(), [kind, maxvalue], name)
    }

    /// Open again what another object stood for.
    #[classmethod]
    fn _rebuild(
        vm: &Vm,
        class: &Class,
        handle: usize,
        kind: i32,
        maxvalue: i32,
        name: Value,
    ) -> PyResult<Ref<This>> {
        let semaphore = match name.unless_none() {
            Some(name) => {
                processes(vm)?.open_semaphore(&c_string(vm, name)?, None).or_raise(vm)?.into()
            }
            None => {
                let open = vm.state::<Handles>().0.borrow().get(&handle).and_then(Weak::upgrade);
                open.ok_or_else(|| vm.value_error("no semaphore with this handle is open"))?
            }
        };
        wrap(vm, class, semaphore, [kind, maxvalue], name)
    }

    /// Take one, and say whether that was possible in time.
    #[method]
    fn acquire(
        vm: &Vm,
        lock: &This,
        #[named]
        #[default(true)]
        block: bool,
        #[or_none] timeout: Option<&Value>,
    ) -> PyResult<bool> {
        let timeout = timeout.map(|it| duration(vm, to_seconds(vm, it)?)).transpose()?;
        let semaphore: &Semaphore = &lock.semaphore;
        let mut is_taken = lock.kind == REENTRANT && _is_mine(vm, lock)
            || semaphore.acquire(Some(Duration::ZERO)).or_raise(vm)?;
        if block && !is_taken {
            let deadline = Deadline::after(vm, timeout)?;
            is_taken = crate::waits::timed(
                vm,
                deadline,
                |timeout| semaphore.acquire(timeout),
                |it| *it != Ok(false),
            )?
            .or_raise(vm)?;
        }
        if is_taken {
            lock.count.update(|count| count.wrapping_add(1));
            lock.last_thread.set(vm.thread_id());
        }
        Ok(is_taken)
    }

    /// Give one back.
    #[method]
    fn release(vm: &Vm, lock: &This) -> PyResult<()> {
        if lock.kind == REENTRANT && !_is_mine(vm, lock) {
            let message = "attempt to release recursive lock not owned by thread";
            return Err(vm.raise(Builtin::AssertionError, message));
        } else if lock.kind == COUNTING && _get_value(vm, lock)? >= lock.maximum {
            return Err(vm.value_error("semaphore or lock released too many times"));
        } else if lock.kind == COUNTING || lock.count.get() == 1 {
            lock.semaphore.release().or_raise(vm)?;
        }
        lock.count.update(|count| count.wrapping_sub(1));
        Ok(())
    }

    #[method]
    fn __enter__(vm: &Vm, lock: &This) -> PyResult<bool> {
        acquire(vm, lock, true, None)
    }

    #[method]
    fn __exit__(vm: &Vm, lock: &This, _exception: &[Value]) -> PyResult<()> {
        release(vm, lock)
    }

    /// Return how many this process has taken and not given back.
    #[method]
    fn _count(lock: &This) -> i32 {
        lock.count.get()
    }

    /// Say whether this thread holds it.
    #[method]
    fn _is_mine(vm: &Vm, lock: &This) -> bool {
        lock.count.get() > 0 && lock.last_thread.get() == vm.thread_id()
    }

    /// Return how many are left.
    #[method]
    fn _get_value(vm: &Vm, lock: &This) -> PyResult<i32> {
        lock.semaphore.value().or_raise(vm)
    }

    /// Say whether none are left.
    #[method]
    fn _is_zero(vm: &Vm, lock: &This) -> PyResult<bool> {
        Ok(_get_value(vm, lock)? == 0)
    }

    /// Forget what the parent process had taken.
    #[method]
    fn _after_fork(lock: &This) {
        lock.count.set(0);
    }

    #[getter]
    fn handle(lock: &This) -> usize {
        lock.semaphore.address()
    }

    #[getter]
    fn kind(lock: &This) -> i32 {
        lock.kind
    }

    #[getter]
    fn maxvalue(lock: &This) -> i32 {
        lock.maximum
    }

    #[getter]
    fn name(lock: &This) -> Value {
        lock.name.clone()
    }
}

#[natives]
mod functions {
    #[constant]
    fn flags(vm: &Vm) -> Value {
        vm.new_dict().into()
    }

    /// Remove the name of a semaphore.
    #[function]
    fn sem_unlink(vm: &Vm, name: &Str) -> PyResult<()> {
        processes(vm)?.remove_semaphore(&c_string(vm, &name.to_value())?).or_raise(vm)
    }
}

#[natives]
mod memory {
    /// Open or make shared memory, and return its descriptor.
    #[function]
    fn shm_open(
        vm: &Vm,
        #[named] path: &Str,
        flags: i32,
        #[default(511)] mode: u32,
    ) -> PyResult<Fd> {
        let path = path.to_value();
        files(vm)?.open_shared_memory(&c_string(vm, &path)?, flags, mode).or_raise_for(vm, &[&path])
    }

    /// Remove the name of shared memory.
    #[function]
    fn shm_unlink(vm: &Vm, path: &Str) -> PyResult<()> {
        let path = path.to_value();
        files(vm)?.remove_shared_memory(&c_string(vm, &path)?).or_raise_for(vm, &[&path])
    }
}
