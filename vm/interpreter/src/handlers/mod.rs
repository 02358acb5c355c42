//! What each op does.
//!
//! Each op holds a pointer to its handler, which ends by jumping to the next op's. Every op has a
//! handler in `generic`, which is all of its meaning. Hot ops swap that for one in `specialized`,
//! which does one common case and otherwise falls back.

pub mod adapt;
mod bind;
mod dispatch;
mod enter;
pub mod generator;
pub mod generic;
mod guard;
mod op;
mod operands;
mod quick_bind;
pub mod run;
pub mod specialized;
pub mod tier;
pub mod unwind;

use taipan_object::prelude::*;

pub use dispatch::{Accumulator, Handler, Next, Typed, erase, go_on};
pub use guard::{Failure, Guard, OrDecline, require};
pub use op::{Committed, Op};
pub use operands::Reader;

use crate::frame::Fp;
use crate::link;
use crate::stream::{Ip, LinkedOp, Prepared};

/// An op, and the frame that is running it.
#[derive(Clone, Copy)]
pub struct Context<'vm> {
    pub ip: Ip,
    pub fp: Fp,
    pub vm: &'vm Vm,
}

impl<'vm> Context<'vm> {
    #[inline(always)]
    pub fn arg(self) -> u32 {
        #[cold]
        #[inline(never)]
        fn wide(ip: Ip, fp: Fp) -> u32 {
            fp.prepared().stream_at(ip).arg(ip)
        }
        match self.ip.short_arg() {
            LinkedOp::WIDE => wide(self.ip, self.fp),
            arg => arg.into(),
        }
    }

    /// The name that the op's argument indexes.
    #[inline]
    pub fn name(self) -> &'vm Str {
        self.name_at(self.arg())
    }

    #[inline(always)]
    pub fn name_as_value(self) -> &'vm Value {
        &self.fp.code().names()[self.arg() as usize]
    }

    #[inline]
    pub fn name_at(self, index: u32) -> &'vm Str {
        self.fp.code().names()[index as usize].as_str().expect("names are strings")
    }
}

#[inline]
pub fn prepare<'a>(vm: &Vm, code: &'a Code) -> PyResult<&'a Prepared> {
    Prepared::of(code).map_or_else(|| link::prepare(vm, code, &adapt::LINKAGE), Ok)
}
