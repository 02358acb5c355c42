//! Addresses at which C can call Python.

use std::ffi::c_void;
use std::io::{self, Write};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use libffi_sys::{self as ffi, ffi_cif, ffi_closure};
use taipan_host::NativeCode;
use taipan_object::prelude::*;

use super::call::{Descriptions, WHEREABOUTS, Whereabouts};
use super::servers::{self, Mailbox};
use super::{Interface, Region, Scratch, object_at};

/// Does the work of a closure. It takes the closure's owner, and must not unwind.
pub type Handler = fn(&Vm, &Value, &mut Invocation);

/// What libffi hands to [`enter`].
struct Context {
    cif: ffi_cif,
    descriptions: Descriptions,
    interface: Interface,
    vm: *const Vm,
    grant: NativeCode,
    /// The `id` of the object that holds the closure.
    owner: u64,
    handler: Handler,
    mailbox: Arc<Mailbox>,
}

/// Invariant: it owns both allocations, and `code` leads to `context`.
pub struct Closure {
    allocation: NonNull<ffi_closure>,
    context: NonNull<Context>,
    code: usize,
}

/// One call from C. Invariant: its pointers are valid, since the caller waits.
pub struct Invocation {
    context: *const Context,
    arguments: *mut *mut c_void,
    pub grant: NativeCode,
    pub result: Scratch,
    /// The calling thread's.
    pub errno: i32,
}

// SAFETY: the thread that made it waits, and the context is used only by one that has the turn.
unsafe impl Send for Invocation {}

impl Invocation {
    /// The region is valid until the handler returns.
    pub fn argument(&self, vm: &Vm, index: usize) -> PyResult<Region> {
        // SAFETY: see the invariant. There is an argument for each parameter.
        let (size, start) = unsafe {
            ((&(*self.context).interface.parameters)[index].size(), *self.arguments.add(index))
        };
        Region::at(vm, self.grant, start.expose_provenance(), size)
    }

    /// The thread has the turn.
    pub(super) fn run(&mut self, vm: &Vm) {
        // SAFETY: see the invariant.
        let (owner, handler) = unsafe { ((*self.context).owner, (*self.context).handler) };
        handler(vm, &object_at(self.grant, owner), self);
    }
}

/// # Safety
/// Only libffi calls it, for a closure that [`Closure::new`] has prepared.
unsafe extern "C" fn enter(
    _: *mut ffi_cif,
    result: *mut c_void,
    arguments: *mut *mut c_void,
    context: *mut c_void,
) {
    let context = context.cast_const().cast::<Context>();
    // SAFETY: the program answers for the closure being alive. It may die in the handler, so it is
    // not used after that.
    let (vm, grant, result_size) = unsafe {
        let result = &(*context).interface.result;
        let is_void = result.description == &raw mut ffi::ffi_type_void;
        let size = if is_void { 0 } else { result.size().max(size_of::<ffi::ffi_arg>()) };
        ((*context).vm, (*context).grant, size)
    };
    let (errno, whereabouts) = (grant.swap_errno(0), WHEREABOUTS.get());
    let mut invocation =
        Invocation { context, arguments, grant, result: Scratch::default(), errno };
    match whereabouts {
        // SAFETY: the call is further down this thread's stack, and borrows the VM.
        Whereabouts::InCall(call) if unsafe { (*call).vm } == vm => unsafe {
            let (call, vm) = (&*call, &*vm);
            WHEREABOUTS.set(Whereabouts::InPython);
            let was_away = call.absence.take().map(|absence| vm.come_back(absence)).is_some();
            invocation.run(vm);
            call.absence.set(if was_away { vm.step_aside() } else { None });
            WHEREABOUTS.set(whereabouts);
        },
        // The thread may have the turn and be in the middle of anything.
        Whereabouts::InPython => {
            let message = "ctypes: a callback was not run, since it interrupted Python code\n";
            _ = io::stderr().write_all(message.as_bytes());
        }
        // SAFETY: the handler has not run yet.
        _ => invocation = unsafe { (*context).mailbox.clone() }.submit(invocation),
    }
    // SAFETY: libffi gives room for the result, and for a whole register if that is more.
    unsafe { ptr::copy(invocation.result.0[..result_size].as_ptr(), result.cast(), result_size) };
    grant.swap_errno(invocation.errno);
}

impl Closure {
    /// `owner` must hold the closure, and the result must be a scalar or void.
    pub fn new(
        vm: &Vm,
        grant: NativeCode,
        interface: Interface,
        owner: &Value,
        handler: Handler,
    ) -> PyResult<Closure> {
        WHEREABOUTS.set(Whereabouts::InPython);
        let mailbox = servers::open(vm)?;
        let mut code = ptr::null_mut();
        // SAFETY: the size is that of a closure.
        let allocation = unsafe { ffi::ffi_closure_alloc(size_of::<ffi_closure>(), &mut code) };
        let allocation = NonNull::new(allocation.cast()).ok_or_else(|| vm.memory_error())?;
        let (cif, descriptions, owner) = (ffi_cif::default(), Descriptions::new(), owner.id());
        let context = Context { cif, descriptions, interface, vm, grant, owner, handler, mailbox };
        let context = NonNull::from(Box::leak(Box::new(context)));
        let closure = Closure { allocation, context, code: code.expose_provenance() };
        // SAFETY: the context stays where it is until the closure is freed.
        let status = unsafe {
            let context = context.as_ptr();
            (*context).cif = (*context).interface.prepare(vm, &mut (*context).descriptions)?;
            let cif = &raw mut (*context).cif;
            ffi::ffi_prep_closure_loc(allocation.as_ptr(), cif, Some(enter), context.cast(), code)
        };
        if status != ffi::ffi_status_FFI_OK {
            return Err(vm.runtime_error(format!("ffi_prep_closure failed with {status}")));
        }
        Ok(closure)
    }

    pub fn code(&self) -> usize {
        self.code
    }
}

impl Drop for Closure {
    fn drop(&mut self) {
        // SAFETY: see the invariant.
        unsafe {
            ffi::ffi_closure_free(self.allocation.as_ptr().cast());
            drop(Box::from_raw(self.context.as_ptr()));
        }
    }
}
