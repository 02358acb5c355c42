//! Functions so simple that a caller can do their work without a frame: getters, and an `__init__`
//! that only stores its arguments.
//!
//! The caller reads the function's own ops and their caches, so there is nothing more to reset.
//! Whatever those caches do not cover runs in a frame as usual.

use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::heap::Header;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::arguments::{Pattern, argument, count, leftover};
use super::attribute::word_of;
use super::call::{cached_constructor, code_of, construct};
use super::resolve::access::{NEW, OWN};
use crate::dispatch::{Carry, Next, finish, go};
use crate::frame::{Fp, flag, slot_offset};
use crate::op::{BORROWED, DYNAMIC, Input, Ip, OWNED};

/// What kind of leaf the ops from `entry` on are, in code whose locals are all parameters.
pub fn classify(entry: Ip) -> Leaf {
    let is_self =
        |ip: Ip, input| (ip.mode(input), ip.operands[input]) == (BORROWED, slot_offset(0));
    let is_store = |ip: &Ip| ip.kind == OpKind::StoreAttr && ip.mode(0) != OWNED && is_self(*ip, 1);
    let mut ops = std::iter::successors(Some(entry), |ip| is_store(ip).then(|| ip.next()));
    match entry.kind {
        OpKind::ReturnValue if is_self(entry, 0) => Leaf::Identity,
        OpKind::LoadAttr if is_self(entry, 0) && entry.next().kind == OpKind::ReturnValue => {
            if super::carry::consuming_input(entry).is_some() {
                Leaf::Getter
            } else {
                Leaf::No
            }
        }
        _ if ops.any(|ip| ip.kind == OpKind::ReturnValue && ip.literal(0) == Some(Word::NONE)) => {
            Leaf::Initializer
        }
        _ => Leaf::No,
    }
}

#[inline(always)]
fn entry_of(code: &Code) -> Ip {
    // SAFETY: a leaf is prepared.
    unsafe { Ip::new(code.launch.entry.get().cast()) }
}

/// What the code would return for this one argument, which keeps the result alive.
#[inline(always)]
pub fn result_for(vm: &Vm, code: &Code, object: Input) -> Option<Word> {
    let leaf = code.launch.leaf.get();
    if !matches!(leaf, Leaf::Getter | Leaf::Identity)
        || !Fp::may_call(vm)
        || code.launch.arity.get() != 1
    {
        return None;
    }
    if leaf == Leaf::Identity {
        return Some(object.word);
    }
    let entry = entry_of(code).entry().get();
    let is_cached = (entry.shape, entry.access) == (object.header()?.shape().bits(), OWN);
    is_cached.then(|| word_of(object, entry.offset.into()).word()).filter(|it| *it != Word::UNBOUND)
}

/// As [`construct`]. The arguments are only lent to the frame, unless it turns out to be needed.
pub fn construct_leaf<const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let found = cached_constructor(ip, fp).and_then(|(class, init)| {
        let launch = &code_of(init).launch;
        let fits = launch.leaf.get() == Leaf::Initializer
            && launch.arity.get() as usize == 1 + count::<P>(ip);
        let frame = fits.then(|| Fp::quick_room(vm, code_of(init)))??;
        Some((frame, entry_of(code_of(init)), class.quick_instance(vm)?))
    });
    let Some((frame, mut store, instance)) = found else {
        return construct::<P>(ip, fp, vm, carry);
    };
    frame.slot(0).set(instance);
    (0..count::<P>(ip))
        .for_each(|index| frame.slot(1 + index).set(argument::<P>(ip, fp, index).word));
    // SAFETY: the instance is new, and has the shape of any entry whose offset is used. It holds the
    // class, so the op's reference to that is not the last.
    unsafe {
        if ip.mode(0) & OWNED != 0 {
            let _ = Word(ip.cache[0].get()).release_is_last();
        }
        let header = instance.object::<Header>();
        while store.kind == OpKind::StoreAttr {
            let entry = &*store.entry().as_ptr();
            if entry.shape != header.shape().bits() {
                return finish_in_frame::<P>(ip, fp, vm, frame, store);
            }
            let place =
                std::ptr::from_ref(header).cast::<Word>().cast_mut().add(entry.offset.into());
            match entry.access {
                NEW => header.set_shape(ShapeId::from_bits(entry.data as u32)),
                OWN if *place == Word::UNBOUND => {}
                _ => return finish_in_frame::<P>(ip, fp, vm, frame, store),
            }
            place.write(store.input::<DYNAMIC>(frame, 0).word.retain());
            store = store.next();
        }
        for index in (0..count::<P>(ip)).rev() {
            if leftover::<P>(ip, fp, index).release_is_last() {
                return free_arguments::<P>(ip, fp, vm, instance, index);
            }
        }
    }
    finish::<DYNAMIC>(ip, fp, vm, instance, Word::UNBOUND)
}

/// Frees the argument at `dead`, and releases those before it.
#[inline(never)]
fn free_arguments<const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, instance: Word, dead: usize) -> Next {
    // SAFETY: the op owns them, and the count of that one has just reached zero.
    unsafe {
        taipan_object::heap::free(leftover::<P>(ip, fp, dead));
        (0..dead).rev().for_each(|index| leftover::<P>(ip, fp, index).release());
    }
    crate::dispatch::finish_and_settle::<DYNAMIC>(ip, fp, vm, instance, ip.next())
}

/// Pushes the frame after all, at the first store that has not been done.
#[inline(never)]
fn finish_in_frame<const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, frame: Fp, store: Ip) -> Next {
    (0..count::<P>(ip)).for_each(|index| _ = argument::<P>(ip, fp, index).take_word());
    // SAFETY: the guard has checked the cache, and the frame holds the instance.
    let (init, instance) = unsafe { (ip.cached::<Function>(1), frame.slot(0).get().retain()) };
    frame.held[0].set(instance);
    fp.ip.set(ip);
    frame.quick_push(
        vm,
        Some(fp),
        init.to_ref().into_word(),
        code_of(init),
        1 + count::<P>(ip),
        flag::INITIALIZER,
    );
    go(store, frame, vm)
}
