//! The handlers of the second tier, and the choice of one for each typed op.
//!
//! Invariant: the optimizer has proved what a handler does not check. A register holds a live value
//! or a float as the op's operand says, a field belongs to its object's shape, and a constant or a cell
//! outlasts the stream's use. A handler changes nothing before its last chance to exit.

mod arithmetic;
mod branch;
mod flat;
mod iterate;
mod load;
mod operand;
mod slice;
mod store;

use taipan_specializer::optimize::ir::Action;

pub use operand::{Encoding, word_of};

use crate::handlers::dispatch::go_checked;
use crate::handlers::{Accumulator, Handler, Next, Typed, require};
use crate::observers::Countdown;
use crate::stream::{Ip, TypedOp, Watched};

/// What the file of a group of handlers needs.
mod prelude {
    pub use taipan_object::Word;
    pub use taipan_object::class::ShapeId;
    pub use taipan_object::prelude::*;
    pub use taipan_specializer::optimize::ir::Action;

    pub(super) use super::super::variant::variant;
    pub(super) use super::operand::kind::*;
    pub(super) use super::operand::{Encoding, Kind, Run};
    pub(super) use super::typed;
    pub use crate::handlers::{Handler, require};
    pub use crate::stream::{Key, TypedOp};
}

/// Declares handlers. In each, `?` takes the op's exit, and the body is `unsafe` by the invariant above.
macro_rules! typed {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident $([$($generics:tt)*])? ($op:ident) $body:block
    )*) => {$(
        $(#[$attribute])*
        #[inline(never)]
        fn $name $(<$($generics)*>)? (
            ip: $crate::handlers::Typed,
            fp: $crate::frame::Fp,
            vm: &taipan_object::Vm,
            accumulator: $crate::handlers::Accumulator,
        ) -> $crate::handlers::Next {
            let $op = $crate::handlers::specialized::typed::operand::Run::new(ip, fp, vm, accumulator);
            // SAFETY: the optimizer has proved what the body does not check.
            #[allow(unused_unsafe)]
            unsafe { taipan_interpreter_macros::guarded!($op.exit(), $body) }
        }
    )*};
}
use typed;

typed! {
    fn jump(op) {
        op.branch(true)
    }

    fn exit(op) {
        op.exit()
    }

    fn probe(op) {
        let countdown = op.pointer::<Countdown>(0);
        require(countdown.get() > 1)?;
        countdown.update(|left| left - 1);
        op.branch(false)
    }

    fn burn(op) {
        require(!op.vm.may_have_passed_limit() && op.vm.try_burn(1))?;
        op.branch(false)
    }
}

fn check_stack(ip: Typed, fp: crate::frame::Fp, vm: &taipan_object::Vm, _: Accumulator) -> Next {
    go_checked(ip.ip().next(), fp, vm)
}

/// The handler for the op, with the operands that it expects. It stands for `original`.
pub fn select(op: &TypedOp, original: Ip, jump: i32) -> (Handler, Encoding) {
    let mut encoding = Encoding::of(op, jump);
    let handler = match op.action {
        Action::Ints(_)
        | Action::Floats(_)
        | Action::Numbers(_)
        | Action::Wide(_)
        | Action::Count
        | Action::Negate
        | Action::SquareRoot
        | Action::Math(_)
        | Action::Update { .. }
        | Action::Compensate => arithmetic::select(op, &mut encoding),
        Action::Branch(test, when) => branch::select(test, when, &mut encoding),
        Action::Copy
        | Action::Field { .. }
        | Action::FreeVariable(_)
        | Action::Item(_)
        | Action::Lookup
        | Action::Length => load::select(op, &mut encoding),
        Action::Slice(_) | Action::SliceBy | Action::CopySlice { .. } => {
            slice::select(op, &mut encoding)
        }
        Action::Iterate
        | Action::Range(_)
        | Action::Turn(..)
        | Action::Finish(_)
        | Action::Poll
        | Action::Unpack { .. } => iterate::select(op, &mut encoding),
        Action::FlatItem(..) | Action::FlatStore(..) => flat::select(op, &mut encoding),
        Action::Jump => self::jump,
        Action::Exit => exit,
        Action::CheckStack => check_stack,
        Action::Probe => {
            // SAFETY: that is the cache of every probe, and lives as long as its code.
            encoding.set_pointer(0, unsafe { original.cache::<Watched<Countdown>>() }.get());
            probe
        }
        Action::Burn => burn,
        _ => store::select(op, &mut encoding),
    };
    (handler, encoding)
}
