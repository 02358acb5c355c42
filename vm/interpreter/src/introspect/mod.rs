//! What Python code can see of the interpreter: frames, tracebacks and listings.

mod frame;
mod listing;
mod locals;
mod sys;
mod tier;
mod traceback;

use taipan_bytecode::local_kind;
use taipan_object::prelude::*;

pub use frame::FRAME;
pub use listing::{argument, listing, warmed_listing};
pub use locals::locals;
pub use sys::SYS;
pub use tier::{hot_code, keep_listings, optimized_listing, tier_notes};
pub use traceback::TRACEBACK;

use crate::frame::{Fp, FrameObject};

pub fn frame_at(vm: &Vm, depth: usize) -> Option<Value> {
    Fp::all(vm).nth(depth).map(|fp| FrameObject::of(vm, fp).into())
}

pub fn function_at(vm: &Vm, depth: usize) -> Option<Ref<Function>> {
    Fp::all(vm).nth(depth).map(|fp| fp.function().to_ref())
}

pub fn super_arguments(vm: &Vm) -> PyResult<(Ref<Class>, Value)> {
    let complain = |complaint: &str| vm.runtime_error(format!("super(): {complaint}"));
    let fp = Fp::innermost(vm).ok_or_else(|| complain("no current frame"))?;
    let code = fp.code();
    if code.outline.arg_count == 0 {
        return Err(complain("no arguments"));
    }
    let instance = locals::read(fp, 0).ok_or_else(|| complain("arg[0] deleted"))?;
    let is_class_cell = |index: &usize| {
        code.bytecode().local_kinds[*index] & local_kind::FREE != 0
            && code.local_names()[*index].is_object(vm.name(Name::__class__))
    };
    let index = (0..code.local_count())
        .find(is_class_cell)
        .ok_or_else(|| complain("__class__ cell not found"))?;
    let class = locals::read(fp, index).ok_or_else(|| complain("empty __class__ cell"))?;
    let class = class.into_ref().map_err(|other| {
        complain(&format!("__class__ is not a type ({})", vm.type_name(&other)))
    })?;
    Ok((class, instance))
}
