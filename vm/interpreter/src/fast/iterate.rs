//! The steps of `for` loops.

use taipan_object::Word;
use taipan_object::class::Traits;
use taipan_object::heap::Kind;
use taipan_object::native::NextFn;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::{adapt, fall_back, leave};
use crate::dispatch::{Carry, Choice, Next, finish, go, release_and_go, store, variant};
use crate::frame::Fp;
use crate::generator::Generator;
use crate::generic::{Context, Flow, handler_for};
use crate::op::{BORROWED, DYNAMIC, Ip, Mode, OWNED};
use crate::unwind::deliver;

/// An iterator whose steps can neither fail nor free anything.
trait Stepper: Payload {
    const CLASS: Builtin;
    fn step(&self) -> Option<Value>;
    /// Lets go of the sequence.
    fn end(&self) {}
}

impl Stepper for RangeIterator {
    const CLASS: Builtin = Builtin::RangeIterator;

    #[inline(always)]
    fn step(&self) -> Option<Value> {
        self.next()
    }
}

macro_rules! indexed_steppers {
    ($($iterator:ident)*) => {$(
        impl Stepper for $iterator {
            const CLASS: Builtin = Builtin::$iterator;

            #[inline(always)]
            fn step(&self) -> Option<Value> {
                self.advance()
            }

            fn end(&self) {
                self.sequence.take();
            }
        }
    )*};
}

indexed_steppers!(ListIterator TupleIterator);

fn step<I: Stepper, const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let iterator = ip.input::<BORROWED>(fp, 0);
    if iterator.header().is_none_or(|header| header.shape() != <I as Stepper>::CLASS.shape()) {
        return adapt(ip, fp, vm);
    }
    if vm.interrupts().any() {
        return fall_back(ip, fp, vm);
    }
    // SAFETY: the shape says so.
    let iterator = unsafe { iterator.word.object::<Native<I>>() };
    match iterator.step().map(Value::into_word) {
        Some(item) => {
            release_and_go(ip, fp, vm, ip.body(), store::<D>(ip, fp, item), Word::UNBOUND)
        }
        None => end::<I>(ip, fp, vm, iterator),
    }
}

#[inline(never)]
fn end<I: Stepper>(ip: Ip, fp: Fp, vm: &Vm, iterator: &I) -> Next {
    iterator.end();
    crate::dispatch::settle(ip, fp, vm);
    go(ip.jump(), fp, vm)
}

fn generator(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let iterator = ip.input::<BORROWED>(fp, 0);
    match Generator::in_object(&iterator, &[Builtin::Generator]) {
        Some(generator) => leave::resume(ip, fp, vm, generator, Word::NONE, false),
        None => adapt(ip, fp, vm),
    }
}

/// An iterator of a native class. The cache has its shape and its `__next__`.
fn native(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    handler_for!(stepping => |cx: Context<'_>, []: [Value; 0]| {
        // SAFETY: `specialize` put it there.
        let next = unsafe { std::mem::transmute::<*const (), NextFn>(std::ptr::with_exposed_provenance(cx.ip.cache[1].get() as usize)) };
        let item = cx.vm.call_next(next, &cx.ip.input::<BORROWED>(cx.fp, 0))?;
        Ok(item.map_or(Flow::Jump, |item| Flow::Moved(deliver(cx.vm, item, Ip::body))))
    });
    if u64::from(ip.input::<BORROWED>(fp, 0).shape().bits()) != ip.cache[0].get() {
        return adapt(ip, fp, vm);
    }
    if vm.interrupts().any() { fall_back(ip, fp, vm) } else { stepping(ip, fp, vm, Carry::NOTHING) }
}

fn get_iterator(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(vm: &Vm, iterable: &Value) -> Option<Value> {
        let shape = iterable.header()?.shape();
        // SAFETY: no Python code runs here.
        let traits =
            || unsafe { vm.peek_shape(iterable) }.map(|shape| shape.class().known_traits());
        Some(match shape.kind() {
            Kind::List | Kind::Tuple
                if !shape.is_builtin() && !traits()?.has(Traits::NATIVE_ITER) =>
            {
                return None;
            }
            Kind::List => {
                vm.new_native(ListIterator::new(iterable.downcast().map(List::to_ref)?)).into()
            }
            Kind::Tuple => {
                vm.new_native(TupleIterator::new(iterable.downcast().map(Tuple::to_ref)?)).into()
            }
            _ if shape == Builtin::Generator.shape() => iterable.clone(),
            _ => vm.new_native(iterable.payload::<Range>()?.small_iterator()?).into(),
        })
    }
    let iterable = ip.input::<DYNAMIC>(fp, 0);
    match work(vm, &iterable).map(Value::into_word) {
        Some(iterator) => finish::<DYNAMIC>(ip, fp, vm, iterator, iterable.leftover()),
        None => fall_back(ip, fp, vm),
    }
}

/// A call of `range` together with the `GetIter` after it, so that no range is made.
fn iterate_range(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Option<Value> {
        let bound = |index| ip.listed_input(fp, index).as_small_int();
        let (start, stop) = if ip.arg == 1 { (0, bound(0)?) } else { (bound(0)?, bound(1)?) };
        Some(
            vm.new_native(RangeIterator::new(
                start,
                stop,
                if ip.arg == 3 { bound(2)? } else { 1 },
            )?)
            .into(),
        )
    }
    let callable = ip.input::<DYNAMIC>(fp, 0);
    match (callable.word.0 == ip.cache[0].get())
        .then(|| work(ip, fp, vm))
        .flatten()
        .map(Value::into_word)
    {
        Some(iterator) => finish::<DYNAMIC>(ip.next(), fp, vm, iterator, callable.leftover()),
        None => adapt(ip, fp, vm),
    }
}

/// For a call with no receiver.
pub fn specialize_range(ip: Ip, class: &Class) -> Option<Choice> {
    let next = ip.next();
    let is_iterated = next.kind == OpKind::GetIter
        && next.mode(0) == OWNED
        && ip.destination_mode() == OWNED
        && next.operands[0] == ip.destination;
    (class.is_builtin(Builtin::Range)
        && is_iterated
        && ip.mode(1) == BORROWED
        && (1..=3).contains(&ip.arg))
    .then(|| {
        ip.cache[0].set(Word::from_address(class).0);
        variant!(iterate_range).named("range").absorbing_next(true)
    })
}

pub fn choose(ip: Ip) -> Option<Choice> {
    (ip.kind == OpKind::GetIter).then(|| variant!(get_iterator))
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let mode = cx.ip.destination_mode();
    Some(match Builtin::ALL.get(cx.peek(0).shape().index()).unwrap_or(&Builtin::Object) {
        Builtin::RangeIterator => variant!(step<RangeIterator>: target(mode)).named("range"),
        Builtin::ListIterator => variant!(step<ListIterator>: target(mode)).named("list"),
        Builtin::TupleIterator => variant!(step<TupleIterator>: target(mode)).named("tuple"),
        Builtin::Generator => variant!(generator),
        _ => {
            let next = cx.vm.class_of(&cx.peek(0)).native_next()?;
            cx.ip.cache[0].set(cx.peek(0).shape().bits().into());
            cx.ip.cache[1].set((next as *const ()).expose_provenance() as u64);
            variant!(native)
        }
    })
}
