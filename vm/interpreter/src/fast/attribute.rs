//! Attributes and methods, through inline caches.

use std::cell::Cell;

use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::call::enter_method;
use super::carry::{finish_load, give_up, result_mode, with_relay};
use super::resolve::access::*;
use super::resolve::{self, Entry, ShapeTable};
use super::{adapt, fall_back};
use crate::dispatch::{Carry, Choice, Next, go, predicted, release_and_go, variant};
use crate::frame::Fp;
use crate::generic::{Context, handler_for};
use crate::op::{Input, Ip, Mode, OWNED};

/// In place of a destination's mode: `LoadMethod`'s pair of slots.
const PAIR: Mode = 2;

/// The entry for the object, from the op's cache or from the table that the cache points to. In
/// a table, that may be a gap.
#[inline(always)]
fn find_entry<'a, const ACCESS: u8>(ip: Ip, object: Input) -> Option<(&'a Entry, u8)> {
    // SAFETY: a handler is done with its entry before anything can reset the cache.
    let read = |entry: &Cell<Entry>| unsafe { &*entry.as_ptr() };
    let (header, own) = (object.header()?, read(ip.entry()));
    match ACCESS {
        SEVERAL => {
            // SAFETY: the table lives as long as the op.
            let entry = read(unsafe { ip.cached::<ShapeTable>(1) }.probe(resolve::key_of(header)));
            Some((entry, entry.access))
        }
        ON_CLASS | CLASS_METHOD => {
            (resolve::class_key(object.downcast()?) == own.shape.into()).then_some((own, ACCESS))
        }
        _ => (header.shape().bits() == own.shape).then_some((own, ACCESS)),
    }
}

#[inline(always)]
fn word_of<'a>(object: Input, offset: usize) -> &'a Field {
    // SAFETY: the object has the shape of the entry that the offset is from.
    unsafe { &*std::ptr::from_ref(object.word.object::<Field>()).add(offset) }
}

/// Related classes mostly agree on where an attribute is, so an op with a table keeps a guess.
#[inline(always)]
fn offset_of<const ACCESS: u8>(ip: Ip, entry: &Entry) -> usize {
    let offset = entry.offset.into();
    if ACCESS == SEVERAL { predicted(offset, ip.entry().get().offset.into()) } else { offset }
}

/// Where the entry says that the attribute's value is, for the accesses that have such a place.
#[inline(always)]
fn place<'a>(object: Input, entry: &Entry, access: u8, offset: usize) -> Option<&'a Field> {
    // SAFETY: by the entry's invariant; and a shape with a dict has one in that word.
    unsafe {
        match access {
            NONE => None,
            OWN => Some(word_of(object, offset)),
            IN_DICT => word_of(object, offset)
                .word()
                .object::<Dict>()
                .cell_at(entry.position.into(), Word(entry.data))?
                .as_ref(),
            _ => Some(Word(entry.data).object()),
        }
    }
}

fn load<const ACCESS: u8, const A: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let Some((entry, access)) = find_entry::<ACCESS>(ip, ip.input_or::<A>(fp, 0, carry)) else {
        return give_up::<A, A>(ip, fp, vm, carry, adapt);
    };
    match ACCESS {
        SEVERAL if D == PAIR && access == METHOD => {
            load_by::<A, D>(ip, fp, vm, carry, entry, METHOD, 0)
        }
        SEVERAL if D != PAIR && access == OWN => {
            load_by::<A, D>(ip, fp, vm, carry, entry, OWN, offset_of::<ACCESS>(ip, entry))
        }
        SEVERAL => load_by_any::<A, D>(ip, fp, vm, carry, entry),
        _ => load_by::<A, D>(ip, fp, vm, carry, entry, ACCESS, entry.offset.into()),
    }
}

#[inline(never)]
fn load_by_any<const A: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
    entry: &Entry,
) -> Next {
    load_by::<A, D>(ip, fp, vm, carry, entry, entry.access, entry.offset.into())
}

#[inline(always)]
fn load_by<const A: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
    entry: &Entry,
    access: u8,
    offset: usize,
) -> Next {
    let object = ip.input_or::<A>(fp, 0, carry);
    let access = match access {
        COMPUTED if D == PAIR => return give_up::<A, A>(ip, fp, vm, carry, fall_back),
        COMPUTED => return give_up::<A, A>(ip, fp, vm, carry, compute),
        // SAFETY: a shape with a dict has one in that word.
        UNSHADOWED | UNSHADOWED_METHOD
            if may_shadow(ip, fp, unsafe { word_of(object, offset).word().object() }) =>
        {
            NONE
        }
        UNSHADOWED_METHOD => METHOD,
        _ => access,
    };
    let found = match access {
        METHOD => Word(entry.data),
        _ => place(object, entry, access, offset).map_or(Word::UNBOUND, Field::word),
    };
    if access != METHOD && found == Word::UNBOUND {
        return give_up::<A, A>(ip, fp, vm, carry, adapt);
    }
    let second_slot = fp.at(ip.destination + size_of::<Word>() as i32);
    match access {
        METHOD | CLASS_METHOD | PROPERTY if (D == PAIR) == (access == PROPERTY) => {
            give_up::<A, A>(ip, fp, vm, carry, fall_back)
        }
        METHOD | CLASS_METHOD => {
            second_slot.set(object.take_word());
            finish_load::<OWNED>(ip, fp, vm, found, None)
        }
        // SAFETY: the class holds the getter.
        PROPERTY => match unsafe { found.downcast() }
            .and_then(|getter| enter_method(ip, fp, vm, getter, [object], 0))
        {
            Some((frame, entry)) => go(entry, frame, vm),
            None => give_up::<A, A>(ip, fp, vm, carry, fall_back),
        },
        _ if D == PAIR => {
            second_slot.set(Word::UNBOUND);
            finish_load::<OWNED>(ip, fp, vm, found, Some(object))
        }
        _ => finish_load::<D>(ip, fp, vm, found, Some(object)),
    }
}

#[inline(never)]
fn may_shadow(ip: Ip, fp: Fp, dict: &Dict) -> bool {
    dict.quick_cell(&fp.code().names[ip.arg as usize]) != Some(None)
}

/// For an op whose entry for the object is `COMPUTED`.
fn compute(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    handler_for!(computing => |cx: Context<'_>, []: [Value; 0]| {
        let object = cx.peek(0);
        let found = if cx.ip.entry().get().access == SEVERAL { find_entry::<SEVERAL>(cx.ip, object) } else { find_entry::<COMPUTED>(cx.ip, object) };
        // SAFETY: by the entry's invariant.
        let getter = unsafe { Word(found.expect("the guard found it").0.data).object::<Native<GetSet>>() };
        (getter.accessors.0.0)(cx.vm, &object.take())
    });
    computing(ip, fp, vm, Carry::NOTHING)
}

fn store<const ACCESS: u8, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (value, object) = (ip.input::<A>(fp, 0), ip.input_or::<B>(fp, 1, carry));
    let Some((entry, access)) = find_entry::<ACCESS>(ip, object) else {
        return give_up::<B, B>(ip, fp, vm, carry, adapt);
    };
    let offset = offset_of::<ACCESS>(ip, entry);
    let old = if access == NEW {
        // SAFETY: the new shape uses this one more word, which held nothing.
        unsafe {
            std::ptr::from_ref(word_of(object, offset))
                .cast::<Word>()
                .cast_mut()
                .write(value.take_word());
            object
                .word
                .object::<taipan_object::heap::Header>()
                .set_shape(ShapeId::from_bits(entry.data as u32));
        }
        Word::UNBOUND
    } else {
        let Some(field) = place(object, entry, access, offset) else {
            return give_up::<B, B>(ip, fp, vm, carry, adapt);
        };
        field.exchange(value.take())
    };
    release_and_go(ip, fp, vm, ip.next(), old, object.leftover())
}

/// Puts the entry in the op's cache, or beside the others that it has, and returns the access.
fn remember(cx: Context<'_>, new: Entry) -> u8 {
    let old = cx.ip.entry().get();
    if old.access == NONE || old.access != SEVERAL && old.shape == new.shape {
        cx.ip.entry().set(new);
        return new.access;
    }
    let pointer = cx.fp.prepared().shape_table(cx.ip);
    // SAFETY: the table lives as long as the op.
    let table = unsafe { &*pointer };
    if old.access != SEVERAL {
        table.add(old);
    }
    table.add(new);
    cx.ip.entry().set(Entry { access: SEVERAL, data: Word::from_address(pointer).0, ..new });
    SEVERAL
}

pub fn specialize_load(cx: Context<'_>) -> Option<Choice> {
    let ip = cx.ip;
    let entry = resolve::for_load(cx.vm, &cx.peek(0), cx.name(), &cx.fp.prepared().watcher(ip))?;
    let destination = if ip.kind == OpKind::LoadMethod { PAIR } else { result_mode(ip) };
    macro_rules! pick {
        ($($access:ident)*) => {
            match remember(cx, entry) {
                $($access => Some(with_relay(ip, |[a, ..]| {
                    variant!(load: fixed($access), carried_slot(a), of(destination => CARRIED | BORROWED | OWNED | PAIR))
                }).named(NAMES[$access as usize])),)*
                _ => unreachable!("a load has no other access"),
            }
        };
    }
    pick!(OWN IN_DICT SHARED METHOD PROPERTY ON_CLASS CLASS_METHOD UNSHADOWED UNSHADOWED_METHOD COMPUTED SEVERAL)
}

pub fn specialize_store(cx: Context<'_>) -> Option<Choice> {
    let ip = cx.ip;
    let entry = resolve::for_store(cx.vm, &cx.peek(1), cx.name(), &cx.fp.prepared().watcher(ip))?;
    macro_rules! pick {
        ($($access:ident)*) => {
            match remember(cx, entry) {
                $($access => Some(with_relay(ip, |[a, b, _]| variant!(store: fixed($access), source(a), carried_slot(b))).named(NAMES[$access as usize])),)*
                _ => unreachable!("a store has no other access"),
            }
        };
    }
    pick!(OWN IN_DICT NEW SEVERAL)
}

/// `super().method`. The op's own cache word is the class, and its table has the instances' shapes.
fn load_super_method(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let [callable, class, instance] = ip.three_inputs(fp);
    let is_expected = class.word.0 == ip.cache[0].get()
        && callable.downcast().is_some_and(|it: &Class| it.is_builtin(Builtin::Super));
    let Some((entry, METHOD)) = find_entry::<SEVERAL>(ip, instance).filter(|_| is_expected) else {
        return adapt(ip, fp, vm);
    };
    let (first, second) = (callable.leftover(), class.leftover());
    fp.at(ip.destination + size_of::<Word>() as i32).set(instance.take_word());
    // SAFETY: by the entry's invariant.
    fp.at(ip.destination).set(unsafe { Word(entry.data).retain() });
    release_and_go(ip, fp, vm, ip.next(), first, second)
}

pub fn specialize_super(cx: Context<'_>) -> Option<Choice> {
    let (ip, class, instance) = (cx.ip, cx.peek(1), cx.peek(2));
    let (start, searched) = (class.downcast::<Class>()?, cx.vm.class_of(&instance));
    let shape =
        instance.header().filter(|_| instance.downcast::<Class>().is_none())?.shape().bits();
    let method =
        searched.lookup_after(start, cx.name_at(ip.arg >> 1)).filter(Value::is_unbound_method)?;
    searched.watch(&cx.fp.prepared().watcher(ip));
    let pointer = cx.fp.prepared().shape_table(ip);
    // SAFETY: the table lives as long as the op.
    let table = unsafe { &*pointer };
    if ip.cache[0].replace(class.word.0) != class.word.0 {
        table.clear();
    }
    ip.cache[1].set(Word::from_address(pointer).0);
    table.add(Entry { shape, access: METHOD, data: method.word().0, ..Entry::default() });
    Some(variant!(load_super_method).named(NAMES[METHOD as usize]))
}
