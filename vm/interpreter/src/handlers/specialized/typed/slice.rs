//! Slices.

use taipan_object::native::Lent;
use taipan_specializer::optimize::ir::Bounds;

use super::super::slice::{short_span_of, slice_of};
use super::operand::of_shape;
use super::prelude::*;
use crate::frame::{Fp, Owned};
use crate::stream::Ip;

#[inline(never)]
fn cut(vm: &Vm, sequence: Lent, start: Word, stop: Word, step: Word) -> Option<Value> {
    slice_of(vm, &sequence, [start, stop, step])
}

/// The start or the stop, which come after the sequence in an input.
///
/// # Safety
/// The input has three registers.
#[inline(always)]
unsafe fn bound(op: Run<'_>, input: usize, index: usize, is_given: bool) -> Word {
    // SAFETY: by the contract.
    if is_given { unsafe { op.register(input, index) } } else { Word::NONE }
}

typed! {
    fn slice[const HAS_START: bool, const HAS_STOP: bool, const OUTPUT: Kind](op) {
        let (start, stop) = (bound(op, 0, 1, HAS_START), bound(op, 0, 2, HAS_STOP));
        let slice = cut(op.vm, op.value::<REGISTER>(0)?, start, stop, op.word::<EITHER>(1)?);
        op.give::<OUTPUT>(slice.map(Owned::of)?.into_word())
    }

    fn slice_by[const OUTPUT: Kind](op) {
        let (sequence, slice) = (op.value::<EITHER>(0)?, op.word::<EITHER>(1)?.downcast::<Slice>()?);
        let slice = cut(op.vm, sequence, slice.start.word(), slice.stop.word(), slice.step.word());
        op.give::<OUTPUT>(slice.map(Owned::of)?.into_word())
    }

    /// The detail has a bit for each bound that is given, and one for whether the source is spent.
    fn copy_slice[const IS_BACKWARD: bool](op) {
        /// # Safety
        /// The op is this one.
        #[inline(never)]
        unsafe fn copy<const IS_BACKWARD: bool>(ip: Ip, fp: Fp, vm: &Vm) -> Option<()> {
            // SAFETY: each input has a sequence and its bounds, in registers.
            let (source, target, is_source_spent, from, to) = unsafe {
                let op = Run::resumed(ip, fp, vm);
                let flag = |bit: usize| op.detail::<u32>() >> bit & 1 != 0;
                let list = |input| of_shape::<List>(op.register(input, 0), ShapeId::LIST);
                let span = |input: usize, list: &List, step| {
                    let (start, stop) = (bound(op, input, 1, flag(2 * input)), bound(op, input, 2, flag(2 * input + 1)));
                    short_span_of(list.len(), [start, stop, Word::small_int(step)])
                };
                let (source, target) = (list(0)?, list(1)?);
                (source, target, flag(4), span(0, source, if IS_BACKWARD { -1 } else { 1 })?, span(1, target, 1)?)
            };
            // A source that died with the load would have been finalized before the store.
            require(from.count == to.count && (!is_source_spent || source.header().count() > 1))?;
            target.copy_span(vm, to.start as usize, source, from);
            Some(())
        }
        copy::<IS_BACKWARD>(op.ip, op.fp, op.vm)?;
        op.finalize()
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    let output = encoding.output_kind;
    match op.action {
        Action::Slice(Bounds { has_start, has_stop }) => {
            variant!(slice: flag(has_start), flag(has_stop), of(output; KEPT, REPLACING))
        }
        Action::CopySlice { bounds, is_backward, is_source_spent } => {
            let flags =
                bounds.iter().flat_map(|it| [it.has_start, it.has_stop]).chain([is_source_spent]);
            encoding.detail = flags.rfold(0, |all, it| all << 1 | i32::from(it));
            variant!(copy_slice: flag(is_backward))
        }
        _ => variant!(slice_by: of(output; KEPT, REPLACING)),
    }
}
