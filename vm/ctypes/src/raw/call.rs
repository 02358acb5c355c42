//! Calling a C function.

use std::cell::Cell;
use std::ffi::c_void;
use std::{mem, ptr};

use libffi_sys::{self as ffi, ffi_cif, ffi_type};
use smallvec::SmallVec;
use taipan_host::NativeCode;
use taipan_object::Absence;
use taipan_object::prelude::*;

use super::{AbiType, servers};

/// A signature as libffi needs it.
pub struct Interface {
    pub(super) result: AbiType,
    pub(super) parameters: SmallVec<[AbiType; 8]>,
    /// For a variadic function, how many parameters come before the dots.
    fixed: Option<usize>,
}

pub(super) type Descriptions = SmallVec<[*mut ffi_type; 8]>;

/// What a call does besides calling.
pub struct Conduct<'a> {
    pub keeps_turn: bool,
    /// Swapped with the real one before the call and after it.
    pub errno: Option<&'a Cell<i32>>,
}

/// A call that a thread is in.
pub(super) struct Call {
    pub vm: *const Vm,
    /// Empty while the thread has the turn.
    pub absence: Cell<Option<Absence>>,
}

#[derive(Clone, Copy)]
pub(super) enum Whereabouts {
    /// The thread has never used `ctypes`.
    Foreign,
    InPython,
    InCall(*const Call),
}

thread_local! {
    pub(super) static WHEREABOUTS: Cell<Whereabouts> = const { Cell::new(Whereabouts::Foreign) };
}

impl Interface {
    pub fn new(result: AbiType) -> Interface {
        Interface { result, parameters: SmallVec::new(), fixed: None }
    }

    #[inline]
    pub fn add_parameter(&mut self, parameter: AbiType) {
        self.parameters.push(parameter);
    }

    pub fn make_variadic(&mut self, fixed: usize) {
        self.fixed = Some(fixed);
    }

    /// The result points into `descriptions` and `self`.
    pub(super) fn prepare(&self, vm: &Vm, descriptions: &mut Descriptions) -> PyResult<ffi_cif> {
        descriptions.extend(self.parameters.iter().map(|it| it.description));
        let (count, types) = (descriptions.len() as u32, descriptions.as_mut_ptr());
        let (abi, result) = (ffi::ffi_abi_FFI_DEFAULT_ABI, self.result.description);
        let mut cif = ffi_cif::default();
        // SAFETY: there are `count` valid descriptions.
        let status = unsafe {
            match self.fixed {
                Some(fixed) => {
                    ffi::ffi_prep_cif_var(&mut cif, abi, fixed as u32, count, result, types)
                }
                None => ffi::ffi_prep_cif(&mut cif, abi, count, result, types),
            }
        };
        match status {
            ffi::ffi_status_FFI_OK => Ok(cif),
            ffi::ffi_status_FFI_BAD_ARGTYPE => Err(vm.runtime_error(
                "ffi_prep_cif_var failed: a variadic argument cannot be a float, or narrower than \
                 an int",
            )),
            _ => Err(vm.runtime_error("ffi_prep_cif failed")),
        }
    }

    /// `arguments` has the address of a value for each parameter, and `result` that of room for the
    /// result, in whole registers.
    pub fn call(
        &self,
        vm: &Vm,
        grant: NativeCode,
        code: usize,
        arguments: &mut [usize],
        result: usize,
        conduct: Conduct<'_>,
    ) -> PyResult<()> {
        assert_eq!(arguments.len(), self.parameters.len());
        if code == 0 {
            return Err(vm.value_error("NULL function pointer"));
        }
        let mut descriptions = Descriptions::new();
        let mut cif = self.prepare(vm, &mut descriptions)?;
        servers::revive(vm)?;
        let swap_errno = || conduct.errno.inspect(|it| it.set(grant.swap_errno(it.get())));
        // SAFETY: until it comes back, the thread touches only `errno`, which is its own.
        let absence = if conduct.keeps_turn { None } else { unsafe { vm.step_aside() } };
        let call = Call { vm, absence: Cell::new(absence) };
        WHEREABOUTS.set(Whereabouts::InCall(&call));
        swap_errno();
        // SAFETY: the program answers for the function and its signature. No callback unwinds.
        unsafe {
            let code: *const c_void = ptr::with_exposed_provenance(code);
            let code = mem::transmute::<*const c_void, unsafe extern "C" fn()>(code);
            let result = ptr::with_exposed_provenance_mut(result);
            ffi::ffi_call(&mut cif, Some(code), result, arguments.as_mut_ptr().cast());
        }
        swap_errno();
        WHEREABOUTS.set(Whereabouts::InPython);
        call.absence.take().into_iter().for_each(|absence| vm.come_back(absence));
        Ok(())
    }
}
