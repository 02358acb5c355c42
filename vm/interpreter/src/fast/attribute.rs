//! Attributes and methods, through inline caches.

use taipan_object::Word;
use taipan_object::class::ShapeId;

use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::call::{code_of, enter_method};
use super::carry::{finish_load, give_up, result_mode, with_relay};
use super::leaf;
use super::resolve::access::*;
use super::resolve::{self, Entry};
use super::shapes::{ShapeTable, TableRef};
use super::{adapt, fall_back};
use crate::dispatch::{Carry, Choice, Next, go, release_and_step, variant};
use crate::frame::Fp;
use crate::generic::{Context, MANAGER_METHODS, handler_for};
use crate::op::{DYNAMIC, Input, Ip, Mode, OWNED};

/// In place of a destination's mode: `LoadMethod`'s pair of slots.
pub const PAIR: Mode = 2;

#[inline(always)]
fn table(ip: Ip) -> TableRef {
    // SAFETY: only an op that has a table asks, and it points to that anew after each change.
    unsafe { TableRef::from_bits(ip.cache[1].get()) }
}

/// The entry for the object, from the op's cache or from the table that the cache points to.
#[inline(always)]
fn find_entry<'a, const ACCESS: u8>(ip: Ip, object: Input) -> Option<(&'a Entry, u8)> {
    // SAFETY: a handler is done with its entry before anything can reset the cache.
    let (header, own) = (object.header()?, unsafe { &*ip.entry().as_ptr() });
    match ACCESS {
        SEVERAL => {
            let find = |key: u64| {
                Some(table(ip).candidate(key as u32)).filter(|it| u64::from(it.shape) == key)
            };
            let by_version = || find(resolve::class_key(object.downcast()?));
            find(header.shape().bits().into())
                .or_else(by_version)
                .map(|entry| (entry, entry.access))
        }
        ON_CLASS | CLASS_METHOD => {
            (resolve::class_key(object.downcast()?) == own.shape.into()).then_some((own, ACCESS))
        }
        _ => (header.shape().bits() == own.shape).then_some((own, ACCESS)),
    }
}

/// In the op's table, the entry for an object that is not a class, if it has this access.
#[inline(always)]
fn usual_entry<'a>(ip: Ip, object: Input, access: u8) -> Option<&'a Entry> {
    let shape = object.header()?.shape().bits();
    Some(table(ip).candidate(shape)).filter(|entry| entry.shape == shape && entry.access == access)
}

#[inline(always)]
pub fn word_of<'a>(object: Input, offset: usize) -> &'a Field {
    // SAFETY: the object has the shape of the entry that the offset is from.
    unsafe { &*std::ptr::from_ref(object.word.object::<Field>()).add(offset) }
}

/// Where the entry says that the attribute's value is, for the accesses that have such a place.
#[inline(always)]
fn place<'a>(object: Input, entry: &Entry, access: u8, offset: usize) -> Option<&'a Field> {
    // SAFETY: by the entry's invariant; and a shape with a dict has one in that word.
    unsafe {
        match access {
            NONE => None,
            OWN | PRESENT => Some(word_of(object, offset)),
            IN_DICT => word_of(object, offset)
                .word()
                .object::<Dict>()
                .cell_at(entry.position.into(), Word(entry.data))?
                .as_ref(),
            _ => Some(Word(entry.data).object()),
        }
    }
}

/// The method that binds to the object, if the cache has one.
#[inline(always)]
pub fn cached_method<const ACCESS: u8>(ip: Ip, object: Input) -> Option<Word> {
    let entry = match ACCESS {
        ALIKE => is_alike(ip, object).then(|| table(ip).common()),
        SEVERAL => usual_entry(ip, object, METHOD),
        _ => find_entry::<METHOD>(ip, object).map(|(entry, _)| entry),
    };
    entry.map(|entry| Word(entry.data))
}

#[inline(always)]
fn is_alike(ip: Ip, object: Input) -> bool {
    object.header().is_some_and(|header| table(ip).is_alike(header.shape().bits()))
}

#[inline(never)]
pub fn load<const ACCESS: u8, const A: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let object = ip.input_or::<A>(fp, 0, carry);
    if ACCESS == ALIKE {
        if !is_alike(ip, object) {
            return give_up::<A, A>(ip, fp, vm, carry, adapt);
        }
        let (access, offset) = (if D == PAIR { METHOD } else { PRESENT }, ip.entry().get().offset);
        return load_by::<A, D>(ip, fp, vm, carry, table(ip).common(), access, offset.into());
    }
    if ACCESS == SEVERAL {
        let access = if D == PAIR { METHOD } else { OWN };
        let Some(entry) = usual_entry(ip, object, access) else {
            return load_by_any::<A, D>(ip, fp, vm, carry);
        };
        return load_by::<A, D>(ip, fp, vm, carry, entry, access, entry.offset.into());
    }
    match find_entry::<ACCESS>(ip, object) {
        Some((entry, _)) => load_by::<A, D>(ip, fp, vm, carry, entry, ACCESS, entry.offset.into()),
        None => give_up::<A, A>(ip, fp, vm, carry, adapt),
    }
}

#[inline(never)]
fn load_by_any<const A: Mode, const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    match find_entry::<SEVERAL>(ip, ip.input_or::<A>(fp, 0, carry)) {
        Some((entry, access)) => {
            load_by::<A, D>(ip, fp, vm, carry, entry, access, entry.offset.into())
        }
        None => give_up::<A, A>(ip, fp, vm, carry, adapt),
    }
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
        COMPUTED | DESCRIBED | MISSING => return give_up::<A, A>(ip, fp, vm, carry, compute),
        UNSHADOWED | UNSHADOWED_METHOD
            // SAFETY: a shape with a dict has one in that word.
            if may_shadow(ip, fp, unsafe { word_of(object, offset).word().object() }) =>
        {
            NONE
        }
        UNSHADOWED_METHOD => METHOD,
        _ => access,
    };
    let found = match access {
        METHOD => Word(entry.data),
        // SAFETY: the shape is that of a tuple.
        ITEM => unsafe { object.word.object::<Tuple>() }
            .get(usize::from(entry.position))
            .map_or(Word::UNBOUND, Value::word),
        _ => place(object, entry, access, offset).map_or(Word::UNBOUND, Field::word),
    };
    if access != METHOD && access != PRESENT && found == Word::UNBOUND {
        return give_up::<A, A>(ip, fp, vm, carry, adapt);
    }
    let second_slot = fp.at(ip.destination + size_of::<Word>() as i32);
    match access {
        METHOD if D != PAIR => give_up::<A, A>(ip, fp, vm, carry, compute),
        CLASS_METHOD | INSTANCE_CLASS_METHOD | PROPERTY if (D == PAIR) == (access == PROPERTY) => {
            give_up::<A, A>(ip, fp, vm, carry, fall_back)
        }
        METHOD | CLASS_METHOD => {
            second_slot.set(object.take_word());
            finish_load::<OWNED>(ip, fp, vm, found, None)
        }
        INSTANCE_CLASS_METHOD => {
            // SAFETY: no Python code runs here, and an instance has a shape.
            let class = unsafe { vm.peek_shape(&object).unwrap_unchecked() }.class();
            second_slot.set(class.to_ref().into_word());
            finish_load::<OWNED>(ip, fp, vm, found, Some(object))
        }
        PROPERTY => {
            // SAFETY: the class holds the getter.
            let Some(getter) = (unsafe { found.downcast() }) else {
                return give_up::<A, A>(ip, fp, vm, carry, fall_back);
            };
            if let Some(result) = leaf::result_for(vm, code_of(getter), object) {
                return finish_load::<D>(ip, fp, vm, result, Some(object));
            }
            match enter_method(ip, fp, vm, getter, [object], 0) {
                Some((frame, entry)) => go(entry, frame, vm),
                None => give_up::<A, A>(ip, fp, vm, carry, fall_back),
            }
        }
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

/// For an op whose entry for the object names something to call or to bind.
fn compute(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    fn call_getter(cx: Context<'_>) -> PyResult {
        let (vm, object) = (cx.vm, cx.peek(0));
        let is_table = cx.ip.entry().get().access == SEVERAL;
        let found = if is_table {
            find_entry::<SEVERAL>(cx.ip, object)
        } else {
            find_entry::<COMPUTED>(cx.ip, object)
        };
        let (Entry { access, data, .. }, object) =
            (*found.expect("the guard found it").0, object.take());
        // SAFETY: by the entry's invariant.
        let target = || unsafe { Word(data).object::<Field>() }.get_or_none();
        let value = match access {
            COMPUTED => {
                // SAFETY: as above.
                (unsafe { Word(data).object::<Native<GetSet>>() }.accessors.0.0)(vm, &object)
            }
            // SAFETY: as above.
            METHOD | UNSHADOWED_METHOD => vm.bind(
                &unsafe { Value::from_word(Word(data).retain()) },
                Some(&object),
                &vm.class_of(&object),
            ),
            DESCRIBED => vm.bind(&target(), Some(&object), &vm.class_of(&object)),
            _ => vm.call_descriptor(&target(), &object, &[cx.name().to_value()]),
        };
        value.map_err(|raised| vm.note_attribute(raised, &object, cx.name()))
    }
    handler_for!(computing => |cx, []: [Value; 0]| call_getter(cx));
    handler_for!(computing_method => |cx, []: [Value; 0]| Ok((call_getter(cx)?, None)));
    match ip.kind {
        OpKind::LoadAttr => computing(ip, fp, vm, Carry::NOTHING),
        _ => computing_method(ip, fp, vm, Carry::NOTHING),
    }
}

fn store<const ACCESS: u8, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let object = ip.input_or::<B>(fp, 1, carry);
    if ACCESS == ALIKE {
        if !is_alike(ip, object) {
            return give_up::<B, B>(ip, fp, vm, carry, adapt);
        }
        let offset = ip.entry().get().offset.into();
        return store_by::<A, B>(ip, fp, vm, carry, table(ip).common(), OWN, offset);
    }
    if ACCESS == SEVERAL {
        return match usual_entry(ip, object, OWN) {
            Some(entry) => store_by::<A, B>(ip, fp, vm, carry, entry, OWN, entry.offset.into()),
            None => store_by_any::<A, B>(ip, fp, vm, carry),
        };
    }
    match find_entry::<ACCESS>(ip, object) {
        Some((entry, _)) => store_by::<A, B>(ip, fp, vm, carry, entry, ACCESS, entry.offset.into()),
        None => give_up::<B, B>(ip, fp, vm, carry, adapt),
    }
}

#[inline(never)]
fn store_by_any<const A: Mode, const B: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    match find_entry::<SEVERAL>(ip, ip.input_or::<B>(fp, 1, carry)) {
        Some((entry, access)) => {
            store_by::<A, B>(ip, fp, vm, carry, entry, access, entry.offset.into())
        }
        None => give_up::<B, B>(ip, fp, vm, carry, adapt),
    }
}

#[inline(always)]
fn store_by<const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
    entry: &Entry,
    access: u8,
    offset: usize,
) -> Next {
    let (value, object) = (ip.input::<A>(fp, 0), ip.input_or::<B>(fp, 1, carry));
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
    release_and_step(ip, fp, vm, old, object.leftover())
}

/// Puts the entry in the op's cache, or beside the others that it has, and returns the access.
fn remember(cx: Context<'_>, new: Entry) -> u8 {
    let old = cx.ip.entry().get();
    if old.access == NONE || old.access != SEVERAL && old.shape == new.shape {
        cx.ip.entry().set(new);
        return new.access;
    }
    let entries: &[Entry] = if old.access == SEVERAL { &[new] } else { &[old, new] };
    let table = cx.fp.prepared().change_shape_table(cx.ip, |table| table.add(entries));
    cx.ip.entry().set(Entry { access: SEVERAL, data: table.to_bits(), ..new });
    let usual = if cx.ip.kind == OpKind::LoadMethod { METHOD } else { OWN };
    let common = table.common();
    let is_alike = table.is_alike(new.shape) && new.position != MAY_BE_EMPTY;
    if is_alike && (common.access, common.offset) == (usual, new.offset) { ALIKE } else { SEVERAL }
}

pub fn specialize_load(cx: Context<'_>) -> Option<Choice> {
    let ip = cx.ip;
    let entry = resolve::for_load(cx.vm, &cx.peek(0), cx.name(), &cx.fp.prepared().watcher(ip))?;
    let destination = if ip.kind == OpKind::LoadMethod { PAIR } else { result_mode(ip) };
    let access = match remember(cx, entry) {
        OWN if entry.position != MAY_BE_EMPTY => PRESENT,
        access => access,
    };
    if let Some(chosen) = (entry.access == METHOD && ip.kind == OpKind::LoadMethod)
        .then(|| super::method::specialize(cx, access, Word(entry.data)))
        .flatten()
    {
        return Some(chosen);
    }
    macro_rules! pick {
        ($($access:ident)*) => {
            match access {
                $($access => Some(with_relay(ip, |[a, ..]| {
                    variant!(load: fixed($access), carried_slot(a), of(destination => CARRIED | BORROWED | OWNED | PAIR))
                }).named(NAMES[$access as usize])),)*
                _ => unreachable!("a load has no other access"),
            }
        };
    }
    pick!(OWN IN_DICT SHARED METHOD PROPERTY ON_CLASS CLASS_METHOD UNSHADOWED UNSHADOWED_METHOD COMPUTED SEVERAL ITEM INSTANCE_CLASS_METHOD DESCRIBED MISSING ALIKE PRESENT)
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
    pick!(OWN IN_DICT NEW SEVERAL ALIKE)
}

/// `super().method`. The op's own cache word is the class, and its table has the instances' shapes.
fn load_super_method<const C: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (callable, class, instance) =
        (ip.input::<OWNED>(fp, 0), ip.input::<OWNED>(fp, 1), ip.input::<C>(fp, 2));
    let is_expected = class.word.0 == ip.cache[0].get()
        && callable.downcast().is_some_and(|it: &Class| it.is_builtin(Builtin::Super));
    let Some(entry) = usual_entry(ip, instance, METHOD).filter(|_| is_expected) else {
        return adapt(ip, fp, vm);
    };
    let (first, second) = (callable.leftover(), class.leftover());
    fp.at(ip.destination + size_of::<Word>() as i32).set(instance.take_word());
    // SAFETY: by the entry's invariant.
    fp.at(ip.destination).set(unsafe { Word(entry.data).retain() });
    release_and_step(ip, fp, vm, first, second)
}

pub fn specialize_super(cx: Context<'_>) -> Option<Choice> {
    let (ip, class, instance) = (cx.ip, cx.peek(1), cx.peek(2));
    let is_owned = ip.mode(0) == OWNED && ip.mode(1) == OWNED;
    let (start, searched) =
        (class.downcast::<Class>().filter(|_| is_owned)?, cx.vm.class_of(&instance));
    let shape =
        instance.header().filter(|_| instance.downcast::<Class>().is_none())?.shape().bits();
    let method =
        searched.lookup_after(start, cx.name_at(ip.arg >> 1)).filter(Value::is_unbound_method)?;
    searched.watch(&cx.fp.prepared().watcher(ip));
    let table = cx.fp.prepared().change_shape_table(ip, |table| {
        if ip.cache[0].replace(class.word.0) != class.word.0 {
            *table = ShapeTable::default();
        }
        table.add(&[Entry { shape, access: METHOD, data: method.word().0, ..Entry::default() }])
    });
    ip.cache[1].set(table.to_bits());
    Some(variant!(load_super_method: slot(ip.mode(2))).named(NAMES[METHOD as usize]))
}

/// `LoadSpecial`, whose entry is always a method.
fn load_special(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let manager = ip.input::<DYNAMIC>(fp, 0);
    match find_entry::<METHOD>(ip, manager) {
        Some((entry, _)) => load_by::<DYNAMIC, PAIR>(ip, fp, vm, Carry::NOTHING, entry, METHOD, 0),
        None => adapt(ip, fp, vm),
    }
}

pub fn specialize_special(cx: Context<'_>) -> Option<Choice> {
    let (shape, class) = (cx.peek(0).header()?.shape().bits(), cx.vm.class_of(&cx.peek(0)));
    let method =
        class.lookup(MANAGER_METHODS[cx.ip.arg as usize]).filter(Value::is_unbound_method)?;
    class.watch(&cx.fp.prepared().watcher(cx.ip));
    cx.ip.entry().set(Entry { shape, access: METHOD, data: method.word().0, ..Entry::default() });
    Some(variant!(load_special).named(NAMES[METHOD as usize]))
}
