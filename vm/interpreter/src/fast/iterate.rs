//! The steps of `for` loops.

use taipan_bytecode::flags::{ASYNC_GENERATOR, COROUTINE};
use taipan_object::Word;
use taipan_object::class::{ShapeId, Traits};
use taipan_object::heap::{Header, Kind, free_emptied};
use taipan_object::native::FunctionDef;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::call::code_of;
use super::unpack::{ALL, scatter};
use super::{adapt, fall_back, leave};
use crate::dispatch::{
    Carry, Choice, Next, finish, finish_and_settle, finish_call_out, go_on, release_and_go, store,
    variant,
};
use crate::frame::Fp;
use crate::generator::Generator;
use crate::generic::{Context, Flow, Outcome};
use crate::op::{BORROWED, DYNAMIC, Input, Ip, LITERAL, Mode, OWNED};
use crate::unwind::{deliver, raise};

/// An iterator whose steps can neither fail nor free anything.
trait Stepper: Payload {
    const CLASS: Builtin;
    fn step(&self) -> Option<Value>;
    /// Asked after a step that has given nothing.
    #[inline(always)]
    fn has_ended(&self) -> bool {
        true
    }
    /// Gives up the sequence.
    #[inline(always)]
    fn end(&self) -> Word {
        Word::UNBOUND
    }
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

            #[inline(always)]
            fn end(&self) -> Word {
                self.sequence.take().map_or(Word::UNBOUND, Handle::into_word)
            }
        }
    )*};
}

indexed_steppers!(ListIterator TupleIterator);

impl Stepper for StrIterator {
    const CLASS: Builtin = Builtin::AsciiIterator;

    #[inline(always)]
    fn step(&self) -> Option<Value> {
        self.advance()
    }

    #[inline(always)]
    fn has_ended(&self) -> bool {
        self.text.get().is_none_or(|text| self.offset.get() >= text.as_bytes().len())
    }

    #[inline(always)]
    fn end(&self) -> Word {
        self.text.take().map_or(Word::UNBOUND, Handle::into_word)
    }
}

impl Stepper for SetIterator {
    const CLASS: Builtin = Builtin::SetIterator;

    #[inline(always)]
    fn step(&self) -> Option<Value> {
        self.advance()
    }

    #[inline(always)]
    fn has_ended(&self) -> bool {
        !self.has_changed()
    }

    #[inline(always)]
    fn end(&self) -> Word {
        self.set.take().map_or(Word::UNBOUND, Handle::into_word)
    }
}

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

/// Usually also does the op at the loop's exit, which drops the iterator.
#[inline(never)]
fn end<I: Stepper>(ip: Ip, fp: Fp, vm: &Vm, iterator: &Native<I>) -> Next {
    if !iterator.has_ended() {
        return fall_back(ip, fp, vm);
    }
    let (exit, sequence) = (ip.jump(), iterator.end());
    if ip.cache[0].get() != DROPS_AT_EXIT
        || iterator.header().count() > 1
        || !iterator.header().is_pooled()
    {
        return release_and_go(ip, fp, vm, exit, sequence, Word::UNBOUND);
    }
    // SAFETY: the slot has the only reference, and the iterator holds nothing now.
    unsafe { free_emptied(vm, iterator) };
    release_and_go(exit, fp, vm, exit.next(), sequence, Word::UNBOUND)
}

/// In the cache of an op whose exit starts by dropping the iterator.
const DROPS_AT_EXIT: u64 = 1;

fn drops_at_exit(ip: Ip) -> bool {
    let exit = ip.jump();
    (exit.kind, exit.mode(0), exit.operands[0], exit.destination_mode())
        == (OpKind::Move, OWNED, ip.operands[0], LITERAL)
}

fn generator(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let iterator = ip.input::<BORROWED>(fp, 0);
    match Generator::in_object(&iterator, &[Builtin::Generator]) {
        Some(generator) => leave::resume(ip, fp, vm, generator, Word::NONE, false),
        None => adapt(ip, fp, vm),
    }
}

/// An iterator of a native class. The cache has its shape and the definition of its `__next__`.
#[inline(never)]
fn native<const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let iterator = ip.input::<BORROWED>(fp, 0);
    if !has_cached_shape(ip, iterator) {
        return adapt(ip, fp, vm);
    }
    if vm.interrupts().any() {
        return fall_back(ip, fp, vm);
    }
    fp.ip.set(ip);
    // SAFETY: `specialize` found the function, and definitions are static.
    let next = unsafe { ip.cached::<FunctionDef>(1).next.unwrap_unchecked() };
    let (item, has_raised) = match next(vm, &iterator) {
        Ok(item) => (item.map_or(Word::UNBOUND, Value::into_word), false),
        Err(_) => (Word::UNBOUND, true),
    };
    if item == Word::UNBOUND || fp.ip.get() != ip {
        return end_step(fp, vm, item, has_raised);
    }
    finish_and_settle::<D>(ip, fp, vm, item, ip.body())
}

#[inline(never)]
fn end_step(fp: Fp, vm: &Vm, item: Word, has_raised: bool) -> Next {
    #[inline(never)]
    fn work(fp: Fp, vm: &Vm, item: Word, has_raised: bool) -> Next {
        if item != Word::UNBOUND {
            // SAFETY: the op owns it.
            return deliver(vm, unsafe { Value::from_word(item) }, Ip::body);
        }
        let stop =
            has_raised.then(|| vm.catch_only(Raised::already_pending(vm), Builtin::StopIteration));
        match stop.transpose().map(drop) {
            Ok(()) => Flow::Jump.apply(fp, vm),
            Err(raised) => raise(vm, raised),
        }
    }
    go_on(work(fp, vm, item, has_raised), vm)
}

/// As [`native`], together with the op that unpacks each item into two locals.
fn pairs(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let iterator = ip.input::<BORROWED>(fp, 0);
    let is_ready = has_cached_shape(ip, iterator) && !vm.interrupts().any();
    // SAFETY: as for `native`.
    let next = || unsafe { ip.cached::<FunctionDef>(1).next_pair.unwrap_unchecked() };
    let pair = is_ready.then(|| next()(vm, &iterator)).flatten();
    let Some((first, second)) = pair.map(|(first, second)| (first.into_word(), second.into_word()))
    else {
        return native::<OWNED>(ip, fp, vm, Carry::NOTHING);
    };
    let unpack = ip.body();
    let old = [scatter::<ALL>(unpack, fp, 0, first), scatter::<ALL>(unpack, fp, 1, second)];
    release_and_go(unpack, fp, vm, unpack.next(), old[0], old[1])
}

fn unpacks_pairs(ip: Ip) -> bool {
    let unpack = ip.body();
    let takes_item = unpack.kind == OpKind::UnpackSequence
        && ip.destination_mode() == OWNED
        && (unpack.mode(0), unpack.operands[0]) == (OWNED, ip.destination);
    takes_item && matches!(unpack.list(), [a, b] if a.mode() == BORROWED && b.mode() == BORROWED)
}

#[inline(always)]
fn has_cached_shape(ip: Ip, object: Input) -> bool {
    object.header().is_some_and(|header| u64::from(header.shape().bits()) == ip.cache[0].get())
}

/// An object whose `__iter__` is a generator function. The cache has its shape and the function.
fn start_generator(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let iterable = ip.input::<DYNAMIC>(fp, 0);
    // SAFETY: the class resets the cache before it gives up the method.
    let function = has_cached_shape(ip, iterable).then(|| unsafe { ip.cached::<Function>(1) });
    let Some(function) = function.filter(|function| makes_iterator(function)) else {
        return adapt(ip, fp, vm);
    };
    // SAFETY: the function and the parameter are filled in at once.
    let Some(generator) = (unsafe { Generator::start(vm, function, 1) }) else {
        return fall_back(ip, fp, vm);
    };
    generator.frame().function.set(function.to_ref().into_word());
    generator.frame().slot(0).set(iterable.take_word());
    finish::<DYNAMIC>(ip, fp, vm, generator.into_word(), Word::UNBOUND)
}

#[inline(always)]
fn makes_iterator(function: &Function) -> bool {
    Generator::can_start(function, 1) && !code_of(function).has_flag(COROUTINE | ASYNC_GENERATOR)
}

/// An instance of a native class. The cache has its shape and the definition of its `__iter__`.
fn start_native<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let iterable = ip.input::<A>(fp, 0);
    if !has_cached_shape(ip, iterable) {
        return get_iterator(ip, fp, vm, Carry::NOTHING);
    }
    fp.ip.set(ip);
    // SAFETY: definitions are static. The slot is the operand's own, or is free.
    unsafe {
        let slot = fp.at(ip.destination).as_ptr();
        let word = iterable.take_word();
        slot.write(word);
        let iterator =
            (ip.cached::<FunctionDef>(1).entry)(vm, &Value::borrow_words(slot, 1)[0], &[], None);
        let iterator = iterator.ok().map(Value::into_word);
        word.release();
        finish_call_out::<OWNED>(ip, fp, vm, iterator)
    }
}

/// For `GetIter` and `GetYieldFromIter`, on what their first handlers do not take.
pub fn specialize_start(cx: Context<'_>) -> Option<Choice> {
    let (ip, iterable) = (cx.ip, cx.peek(0));
    let class = iterable.header().map(|_| cx.vm.class_of(&iterable))?;
    let method = class.lookup(Name::__iter__).filter(|_| !ip.warmth.get().is_restless())?;
    let (chosen, target) = match method.downcast::<NativeFunction>() {
        Some(native) if ip.kind == OpKind::GetIter && ip.destination_mode() == OWNED => {
            let is_fit = native.is_unbound_method() && class.definition().is_some();
            (
                is_fit.then(|| variant!(start_native: slot(ip.mode(0))))?,
                Word::from_address(native.definition),
            )
        }
        _ => {
            method.downcast().filter(|function| makes_iterator(function))?;
            (variant!(start_generator), method.word())
        }
    };
    class.watch(&cx.fp.prepared().watcher(ip));
    ip.cache[0].set(iterable.shape().bits().into());
    ip.cache[1].set(target.0);
    Some(chosen)
}

/// For the sequences that most loops are over.
fn iterate_sequence<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let iterable = ip.input::<A>(fp, 0);
    // SAFETY: the shape says what the operand is, and taking it does not use the heap.
    let iterator = unsafe {
        match iterable.header().map(Header::shape) {
            Some(ShapeId::LIST) => {
                vm.quick_native(|| ListIterator::new(Ref::from_word(iterable.take_word())))
            }
            Some(ShapeId::TUPLE) => {
                vm.quick_native(|| TupleIterator::new(Ref::from_word(iterable.take_word())))
            }
            _ => None,
        }
    };
    match iterator {
        Some(iterator) => finish::<DYNAMIC>(ip, fp, vm, iterator, Word::UNBOUND),
        None => get_iterator(ip, fp, vm, carry),
    }
}

#[inline(never)]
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
        None => adapt(ip, fp, vm),
    }
}

/// A call of `range` together with the `GetIter` after it, so that no range is made.
fn iterate_range<const COUNT: usize>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (callable, bound) =
        (ip.input::<DYNAMIC>(fp, 0), |index| ip.listed_input(fp, index).as_small_int());
    let numbers = || match COUNT {
        1 => RangeIterator::new(0, bound(0)?, 1),
        2 => RangeIterator::new(bound(0)?, bound(1)?, 1),
        _ => RangeIterator::new(bound(0)?, bound(1)?, bound(2)?),
    };
    let Some(numbers) = (callable.word.0 == ip.cache[0].get()).then(numbers).flatten() else {
        return adapt(ip, fp, vm);
    };
    // SAFETY: the closure does nothing.
    match unsafe { vm.quick_native(|| numbers) } {
        Some(iterator) => finish::<DYNAMIC>(ip.next(), fp, vm, iterator, callable.leftover()),
        None => fall_back(ip, fp, vm),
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
        variant!(iterate_range: of(ip.arg => 1 | 2 | 3)).named("range").absorbing_next(true)
    })
}

pub fn choose(ip: Ip) -> Option<Choice> {
    (ip.kind == OpKind::GetIter)
        .then(|| variant!(iterate_sequence: slot(ip.mode(0))).named("get_iterator"))
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let mode = cx.ip.destination_mode();
    let class = Builtin::ALL.get(cx.peek(0).shape().index()).unwrap_or(&Builtin::Object);
    macro_rules! stepping {
        ($iterator:ident, $name:literal) => {{
            cx.ip.cache[0].set(if drops_at_exit(cx.ip) { DROPS_AT_EXIT } else { 0 });
            variant!(step<$iterator>: target(mode)).named($name)
        }};
    }
    Some(match class {
        Builtin::RangeIterator => stepping!(RangeIterator, "range"),
        Builtin::ListIterator => stepping!(ListIterator, "list"),
        Builtin::TupleIterator => stepping!(TupleIterator, "tuple"),
        Builtin::AsciiIterator => stepping!(StrIterator, "str"),
        Builtin::SetIterator => stepping!(SetIterator, "set"),
        Builtin::Generator => variant!(generator),
        _ => {
            let class =
                Some(cx.vm.class_of(&cx.peek(0))).filter(|it| it.native_next().is_some())?;
            let method = class.lookup(Name::__next__)?.downcast::<NativeFunction>()?.definition;
            method.next?;
            cx.ip.cache[0].set(cx.peek(0).shape().bits().into());
            cx.ip.cache[1].set(Word::from_address(method).0);
            match method.next_pair.filter(|_| unpacks_pairs(cx.ip)) {
                Some(_) => variant!(pairs),
                None => variant!(native: target(mode)),
            }
        }
    })
}
