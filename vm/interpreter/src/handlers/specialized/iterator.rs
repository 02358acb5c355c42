//! The turns of `for` loops.

use taipan_object::heap::free_emptied;
use taipan_object::native::FunctionDef;
use taipan_specializer::feedback::Iterator as Source;

use super::generator;
use super::prelude::*;
use super::unpack::scatter;
use crate::frame::{Fp, Generator};
use crate::handlers::dispatch::{finalize_and_go, release_and_go, store};
use crate::handlers::generic::{Flow, Outcome, end_loop};
use crate::handlers::unwind::{deliver, raise};
use crate::handlers::{Context, Failure, go_on};
use crate::stream::Ip;

pub(super) const FAMILY: Family = Family { kinds: &[OpKind::ForIter], observe, select };

/// An iterator whose turns can neither fail nor free anything.
pub(super) trait Simple: Payload {
    const SHAPE: ShapeId;
    fn turn(&self) -> Option<Value>;

    /// Asked after a turn that has given nothing.
    #[inline(always)]
    fn has_ended(&self) -> bool {
        true
    }

    /// Gives up the sequence.
    fn end(&self) -> Owned;
}

macro_rules! simple {
    ($($iterator:ident $class:ident: |$it:ident| $turn:expr, $sequence:expr $(, $has_ended:expr)?;)*) => {$(
        impl Simple for $iterator {
            const SHAPE: ShapeId = Builtin::$class.shape();

            #[inline(always)]
            fn turn(&self) -> Option<Value> {
                let $it = self;
                $turn
            }

            $(#[inline(always)]
            fn has_ended(&self) -> bool {
                let $it = self;
                $has_ended
            })?

            #[inline(always)]
            #[allow(unused_variables)]
            fn end(&self) -> Owned {
                let $it = self;
                $sequence.map_or(Owned::NOTHING, Owned::of)
            }
        }
    )*};
}

simple! {
    RangeIterator RangeIterator: |it| it.next(), None::<Value>;
    ListIterator ListIterator: |it| it.advance(), it.sequence.take();
    TupleIterator TupleIterator: |it| it.advance(), it.sequence.take();
    BytesIterator BytesIterator: |it| it.advance(), it.sequence.take();
    SetIterator SetIterator: |it| it.advance(), it.set.take(), !it.has_changed();
    StrIterator AsciiIterator: |it| it.advance(), it.text.take(), it.text.get().is_none_or(|text| it.offset.get() >= text.as_bytes().len());
}

#[inline(always)]
pub(super) fn as_simple<'a, I: Simple>(iterator: &Value) -> Option<&'a Native<I>> {
    // SAFETY: the shape says so, and the loop's slot keeps it alive.
    Key(<I as Simple>::SHAPE.bits()).fits(iterator).then(|| unsafe { iterator.word().object() })
}

/// The cache says whether the op at the loop's exit only drops the iterator.
#[handler]
fn simple<I: Simple, const D: Mode>(
    op: Op<bool>,
    _result: Output<D>,
    iterator: Input<BORROWED>,
) -> Next {
    let iterator = as_simple::<I>(&iterator)?;
    op.turn()?;
    let Some(item) = iterator.turn().map(Owned::of) else { return op.continue_with(end::<I>) };
    let Context { ip, fp, vm } = op.commit().0;
    // SAFETY: the op ends here.
    let old = unsafe { store::<D>(ip, fp, item) };
    release_and_go(ip, fp, vm, ip.body(), old, Owned::NOTHING)
}

#[handler]
fn end<I: Simple>(op: Op<bool>, _result: Output, iterator: Input<BORROWED>) -> Next {
    let iterator =
        as_simple::<I>(&iterator).filter(|iterator| iterator.has_ended()).or_decline()?;
    let drops = op.cache() && iterator.header().count() == 1 && iterator.header().is_pooled();
    let (Context { ip, fp, vm }, sequence) = (op.commit().0, iterator.end());
    if !drops {
        return release_and_go(ip, fp, vm, ip.jump(), sequence, Owned::NOTHING);
    }
    // SAFETY: the slot has the only reference, and the iterator holds nothing now.
    unsafe { free_emptied(vm, iterator) };
    release_and_go(ip.jump(), fp, vm, ip.jump().next(), sequence, Owned::NOTHING)
}

#[handler]
fn resume_generator(op: Op, _result: Output, iterator: Input<BORROWED>) -> Next {
    let generator = Generator::in_object(&iterator, &[Builtin::Generator])?;
    op.frame().count_turn().then_some(()).ok_or(Failure::Hot)?;
    generator::resume(op.cx(), generator, Word::NONE, false)
}

type NativeNext = OutOfLine<Keyed<Watched<FunctionDef>>>;

#[handler]
fn native<const D: Mode>(
    op: Op<NativeNext>,
    _result: Output<D>,
    iterator: Input<BORROWED>,
) -> Next {
    let next = op.cache().get(&iterator)?.get().next?;
    op.turn()?;
    let Context { ip, fp, vm } = op.commit().0;
    // SAFETY: the op is the one in progress.
    unsafe { fp.move_to(ip) };
    let (item, has_raised) = match next(vm, &iterator) {
        Ok(item) => (item.map_or(Owned::NOTHING, Owned::of), false),
        Err(_) => (Owned::NOTHING, true),
    };
    if item.word() == Word::UNBOUND || fp.ip() != ip {
        return end_turn(fp, vm, item, has_raised);
    }
    // SAFETY: the op ends here.
    finalize_and_go(ip, fp, vm, ip.body(), unsafe { store::<D>(ip, fp, item) })
}

/// For a loop that is over, or whose frame has moved to the plain stream.
#[inline(never)]
fn end_turn(fp: Fp, vm: &Vm, item: Owned, has_raised: bool) -> Next {
    #[inline(never)]
    fn work(fp: Fp, vm: &Vm, item: Owned, has_raised: bool) -> Next {
        if item.word() != Word::UNBOUND {
            return deliver(vm, item.into_value(), Ip::body);
        }
        let stop = has_raised
            .then(|| end_loop(Context { ip: fp.ip(), fp, vm }, Raised::already_pending(vm)));
        stop.transpose().map_or_else(|raised| raise(vm, raised), |_| Flow::Jump.apply(fp, vm))
    }
    go_on(work(fp, vm, item, has_raised), vm)
}

/// As [`native`], together with the op that unpacks each item into two locals.
#[handler(otherwise = native::<TEMPORARY>)]
fn unpacking(op: Op<NativeNext>, _result: Output<TEMPORARY>, iterator: Input<BORROWED>) -> Next {
    let next = op.cache().get(&iterator)?.get().next_pair?;
    op.turn()?;
    let (first, second) =
        next(op.vm, &iterator).map(|(first, second)| (Owned::of(first), Owned::of(second)))?;
    let Context { ip, fp, vm } = op.commit().0;
    let unpack = ip.body();
    // SAFETY: the fusion says that the body starts by unpacking into two locals.
    let (first, second) = unsafe {
        (scatter::<LOCAL>(unpack, fp, 0, first), scatter::<LOCAL>(unpack, fp, 1, second))
    };
    release_and_go(unpack, fp, vm, unpack.next(), first, second)
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let iterator = sample.peek(0);
    Some(Seen::Iterator(match Builtin::ALL.get(iterator.shape().index()) {
        Some(Builtin::RangeIterator) => Source::Range,
        Some(Builtin::ListIterator) => Source::List,
        Some(Builtin::TupleIterator) => Source::Tuple,
        Some(Builtin::AsciiIterator) => Source::Ascii,
        Some(Builtin::SetIterator) => Source::Set,
        Some(Builtin::BytesIterator) => Source::Bytes,
        Some(Builtin::Generator) => Source::Generator,
        _ => {
            let class =
                Some(sample.vm.class_of(&iterator)).filter(|it| it.native_next().is_some())?;
            let next = class.lookup(Name::__next__)?.downcast::<NativeFunction>()?.definition;
            next.next?;
            sample.watch(&class);
            Source::Native {
                shape: Key::of(&iterator),
                next: Watched::of_static(next),
                gives_pairs: next.next_pair.is_some(),
                is_foreseeable: next.has_ended.and_then(|it| it(sample.vm, &iterator)).is_some(),
            }
        }
    }))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Iterator(source) = *feedback? else { return None };
    let (unpacks, drops) = match site.fusion {
        Fusion::Loop { unpacks, drops } => (unpacks, drops),
        _ => (false, false),
    };
    let mode = site.ip.destination_mode();
    Some(match source {
        Source::Range => site.choose("range", variant!(simple<RangeIterator>: target(mode)), drops),
        Source::List => site.choose("list", variant!(simple<ListIterator>: target(mode)), drops),
        Source::Tuple => site.choose("tuple", variant!(simple<TupleIterator>: target(mode)), drops),
        Source::Ascii => site.choose("str", variant!(simple<StrIterator>: target(mode)), drops),
        Source::Set => site.choose("set", variant!(simple<SetIterator>: target(mode)), drops),
        Source::Bytes => site.choose("bytes", variant!(simple<BytesIterator>: target(mode)), drops),
        Source::Generator => site.choose("generator", resume_generator, ()),
        Source::Native { shape: key, next: target, gives_pairs, .. } => {
            let cache = site.out_of_line(Keyed { key, target });
            match gives_pairs && unpacks {
                true => site.choose("unpacking", unpacking, cache),
                false => site.choose("native", variant!(native: target(mode)), cache),
            }
        }
    })
}
