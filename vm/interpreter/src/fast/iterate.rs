//! The steps of `for` loops.

use taipan_object::Word;
use taipan_object::prelude::*;

use super::{adapt, fall_back, leave};
use crate::dispatch::{Handler, Next, go, release_and_go, store, variant};
use crate::frame::Fp;
use crate::generator::Generator;
use crate::generic::Context;
use crate::op::{BORROWED, Ip, Mode};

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

fn step<I: Stepper, const D: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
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

fn generator(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let iterator = ip.input::<BORROWED>(fp, 0);
    match Generator::in_object(&iterator, &[Builtin::Generator])
        .filter(|generator| generator.can_resume())
    {
        Some(generator) => leave::resume(ip, fp, vm, generator, Word::NONE),
        None => adapt(ip, fp, vm),
    }
}

pub fn specialize(cx: Context<'_>) -> Option<Handler> {
    let mode = cx.ip.destination_mode();
    Some(match Builtin::ALL.get(cx.peek(0).shape().index())? {
        Builtin::RangeIterator => variant!(step<RangeIterator>: target(mode)),
        Builtin::ListIterator => variant!(step<ListIterator>: target(mode)),
        Builtin::TupleIterator => variant!(step<TupleIterator>: target(mode)),
        Builtin::Generator => generator,
        _ => return None,
    })
}
