//! Traceback objects: one for each frame that an exception has passed through.

use taipan_bytecode::Location;
use taipan_object::prelude::*;

use super::{Fp, FrameObject};

type This = Native<Traceback>;

#[derive(Payload)]
#[payload(Builtin::Traceback)]
pub struct Traceback {
    pub(crate) next: Field<Ref<This>>,
    pub(crate) frame: Ref<Native<FrameObject>>,
    /// In bytes, as `tb_lasti` is.
    pub(crate) offset: i32,
    /// Set only if Python code made the traceback.
    pub(crate) line: Option<i32>,
}

pub fn add_traceback(vm: &Vm, exception: &Exception, fp: Fp) {
    // Listing all of a runaway recursion would take more time and memory than the limits allow.
    const MOST_AFTER_HALT: usize = 1000;
    if vm.is_halted() && vm.recursion_depth() > MOST_AFTER_HALT && !exception.traceback.is_empty() {
        return;
    }
    let next = exception.traceback.take().and_then(|next| next.into_ref().ok()).into();
    let traceback = Traceback {
        next,
        frame: FrameObject::of(vm, fp),
        offset: fp.shown_offset() as i32 * 2,
        line: None,
    };
    exception.traceback.set(vm.new_native(traceback).into());
}

impl Traceback {
    /// The next frame inwards.
    pub fn next(&self) -> Option<Ref<This>> {
        self.next.get()
    }

    pub fn frame(&self) -> &Ref<Native<FrameObject>> {
        &self.frame
    }

    pub fn code(&self) -> Ref<Code> {
        self.frame.code()
    }

    pub fn location(&self) -> Location {
        let of_offset = || {
            u32::try_from(self.offset / 2)
                .map_or(Location::NONE, |it| self.code().bytecode().location_at(it))
        };
        self.line.filter(|line| *line != -1).map_or_else(of_offset, Location::whole_line)
    }
}
