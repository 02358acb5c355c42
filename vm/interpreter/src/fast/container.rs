//! Subscripts, tuples, unpacking and comprehensions.

use taipan_bytecode::UnaryIntrinsic;
use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::prelude::*;
use taipan_object::protocol::quick_hash;
use taipan_specializer::OpKind;

use super::call::enter_method;
use super::carry::{finish_load, give_up, result_mode, with_relay};
use super::{adapt, fall_back, special};
use crate::dispatch::{
    Carry, Choice, Next, count, finish, finish_and_settle, go, release_and_step, settle, store,
    variant,
};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{BORROWED, DYNAMIC, Input, Ip, LITERAL, Mode, OWNED};

/// The operand as an `O`, if it has the shape of the builtin class.
#[inline(always)]
fn with_shape<'a, O: Object>(operand: Input, shape: ShapeId) -> Option<&'a O> {
    // SAFETY: callers name the shape of an `O`.
    operand
        .header()
        .filter(|header| header.shape() == shape)
        .map(|_| unsafe { operand.word.object() })
}

/// An operand, and its value if that is a small int and not negative. Any other has a value that is
/// larger than any length.
#[derive(Clone, Copy)]
struct Index(Word, usize);

impl Index {
    #[inline(always)]
    fn new(word: Word) -> Index {
        Index(word, (word.0 ^ 1).rotate_right(1) as usize)
    }

    /// The cache has the value of a literal.
    #[inline(always)]
    fn of<const MODE: Mode>(ip: Ip, operand: Input) -> Index {
        if MODE == LITERAL {
            Index(operand.word, ip.cache[0].get() as usize)
        } else {
            Index::new(operand.word)
        }
    }
}

#[inline(always)]
fn position(Index(word, value): Index, len: usize) -> Option<usize> {
    if value < len {
        return Some(value);
    }
    std::hint::cold_path();
    let from_end = word.is_int().then(|| len.wrapping_add_signed(word.int_value() as isize))?;
    (from_end < len && word.int_value() < 0).then_some(from_end)
}

/// A sequence that a small int can index with no call.
trait Indexed {
    type Sequence: Object;
    const SHAPE: ShapeId;
    /// A word that the sequence or the VM keeps alive.
    fn item(sequence: &Self::Sequence, vm: &Vm, index: Index) -> Option<Word>;
}

macro_rules! indexed {
    ($($name:ident $sequence:ident $shape:ident: |$it:ident, $vm:pat_param, $index:ident| $item:expr;)*) => {$(
        struct $name;

        impl Indexed for $name {
            type Sequence = $sequence;
            const SHAPE: ShapeId = ShapeId::$shape;

            #[inline(always)]
            fn item($it: &$sequence, $vm: &Vm, $index: Index) -> Option<Word> {
                $item
            }
        }
    )*};
}

#[inline(always)]
fn at<T>(items: &[T], index: Index) -> Option<&T> {
    // SAFETY: a position is less than the length.
    position(index, items.len()).map(|position| unsafe { items.get_unchecked(position) })
}

indexed! {
    // SAFETY: nothing changes the list meanwhile.
    OfList List LIST: |list, _, index| at(unsafe { list.items() }, index).map(Value::word);
    OfTuple Tuple TUPLE: |tuple, _, index| at(tuple, index).map(Value::word);
    OfBytes Bytes BYTES: |bytes, _, index| at(bytes, index).map(|byte| Word::small_int((*byte).into()));
    OfAscii Str STR: |text, vm, index| vm.known_latin1_char(*at(text.as_bytes(), index).filter(|_| text.is_ascii())?);
    OfText Str STR: |text, vm, index| {
        let byte = text.as_bytes().get(text.offset_of(position(index, text.len())?))?;
        vm.known_latin1_char(*byte).filter(|_| byte.is_ascii())
    };
}

fn load_indexed<S: Indexed, const A: Mode, const B: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (container, index) =
        (ip.input_or::<A>(fp, 0, carry), Index::of::<B>(ip, ip.input_or::<B>(fp, 1, carry)));
    match with_shape(container, S::SHAPE).and_then(|sequence| S::item(sequence, vm, index)) {
        Some(item) => finish_load::<D>(ip, fp, vm, item, Some(container)),
        None => give_up::<A, B>(ip, fp, vm, carry, adapt),
    }
}

/// The cell of a key that is in the dict, and that can be found without running Python code.
#[inline(always)]
fn dict_cell<'a>(container: Input, key: Input) -> Option<&'a Field> {
    // SAFETY: the handler uses it before the dict can change.
    unsafe { with_shape::<Dict>(container, ShapeId::DICT)?.quick_cell(&key)??.as_ref() }
}

fn load_keyed<const A: Mode, const B: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (container, key) = (ip.input::<A>(fp, 0), ip.input::<B>(fp, 1));
    let Some(cell) = dict_cell(container, key) else { return adapt(ip, fp, vm) };
    // SAFETY: the value is alive.
    let old = store::<DYNAMIC>(ip, fp, unsafe { cell.word().retain() });
    release_all_and_go(ip, fp, vm, [old, key.leftover(), container.leftover()])
}

#[inline(always)]
fn release_all_and_go(ip: Ip, fp: Fp, vm: &Vm, [first, second, third]: [Word; 3]) -> Next {
    // SAFETY: the op owns all three.
    if unsafe { first.release_is_last() } {
        // SAFETY: as above.
        unsafe { taipan_object::heap::free(first) };
        settle(ip, fp, vm);
    }
    release_and_step(ip, fp, vm, second, third)
}

/// `StoreSubscr`, or with `ADDS` a comprehension's `MapAdd`, whose operands come in another order.
fn store_keyed<const ADDS: bool, const A: Mode, const B: Mode, const C: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let (first, second, third) = (ip.input::<A>(fp, 0), ip.input::<B>(fp, 1), ip.input::<C>(fp, 2));
    let (container, key, value) =
        if ADDS { (first, second, third) } else { (second, third, first) };
    let dict = with_shape::<Dict>(container, ShapeId::DICT);
    if !dict.is_some_and(|dict| dict.quick_set(&key, &value)) {
        return if ADDS { fall_back(ip, fp, vm) } else { adapt(ip, fp, vm) };
    }
    // SAFETY: the op owns them.
    [value, key, container].iter().for_each(|operand| unsafe { operand.leftover().release() });
    finish_and_settle::<LITERAL>(ip, fp, vm, Word::NONE, ip.next())
}

fn add_to_set(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (set, key) = (ip.input::<DYNAMIC>(fp, 0), ip.input::<DYNAMIC>(fp, 1));
    match with_shape::<Set>(set, ShapeId::SET).and_then(|set| set.quick_add(&key)) {
        Some(_) => release_and_step(ip, fp, vm, key.leftover(), Word::UNBOUND),
        None => fall_back(ip, fp, vm),
    }
}

/// `{}`, or a display whose keys can be hashed and compared with no call.
fn build_dict(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Option<Word> {
        let (dict, operand) =
            (vm.new_dict_with_capacity(ip.arg as usize), |it| ip.listed_input(fp, it));
        let mut pairs = (0..ip.arg as usize).map(|pair| (operand(2 * pair), operand(2 * pair + 1)));
        pairs.all(|(key, value)| dict.quick_set(&key, &value)).then(|| {
            // SAFETY: the op owns them.
            (0..2 * ip.arg as usize)
                .for_each(|index| unsafe { operand(index).leftover().release() });
            dict.into_word()
        })
    }
    match work(ip, fp, vm) {
        Some(dict) => finish_and_settle::<DYNAMIC>(ip, fp, vm, dict, ip.next()),
        None => fall_back(ip, fp, vm),
    }
}

fn store_indexed<const A: Mode, const B: Mode, const C: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (value, container, index) = (
        ip.input::<A>(fp, 0),
        ip.input_or::<B>(fp, 1, carry),
        Index::of::<C>(ip, ip.input::<C>(fp, 2)),
    );
    // SAFETY: nothing else uses the list meanwhile.
    let items =
        with_shape::<List>(container, ShapeId::LIST).map(|list| unsafe { list.items_mut() });
    match items.and_then(|items| {
        // SAFETY: a position is less than the length.
        position(index, items.len()).map(|position| unsafe { items.get_unchecked_mut(position) })
    }) {
        Some(item) => {
            let old = std::mem::replace(item, value.take()).into_word();
            release_and_step(ip, fp, vm, old, container.leftover())
        }
        None => give_up::<B, B>(ip, fp, vm, carry, adapt),
    }
}

/// `__getitem__` or `__setitem__` in Python. The cache has the container's shape and the method.
fn python_method<const STORES: bool>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let input = |index| ip.input::<DYNAMIC>(fp, index);
    if !has_cached_shape(ip, input(STORES.into())) {
        return adapt(ip, fp, vm);
    }
    // SAFETY: the class resets the cache before it gives up the method.
    let method = unsafe { ip.cached(1) };
    let entered = match STORES {
        true => enter_method(ip, fp, vm, method, [input(1), input(2), input(0)], 0),
        false => enter_method(ip, fp, vm, method, [input(0), input(1)], 0),
    };
    match entered {
        Some((frame, entry)) => go(entry, frame, vm),
        None => fall_back(ip, fp, vm),
    }
}

#[inline(always)]
fn has_cached_shape(ip: Ip, container: Input) -> bool {
    container.header().is_some_and(|header| u64::from(header.shape().bits()) == ip.cache[0].get())
}

fn specialize_method<const STORES: bool>(cx: Context<'_>, container: &Value) -> Option<Choice> {
    let class = cx.vm.class_of(container);
    let method = class
        .lookup(if STORES { Name::__setitem__ } else { Name::__getitem__ })
        .filter(Value::is_unbound_method)?;
    class.watch(&cx.fp.prepared().watcher(cx.ip));
    if let Some(native) = method.downcast::<NativeFunction>() {
        let applies = native.applies_to(&class) && container.header().is_some();
        return applies.then(|| special::specialize_item(cx, container, native.definition));
    }
    cx.ip.cache[0].set(container.shape().bits().into());
    cx.ip.cache[1].set(method.word().0);
    Some(variant!(python_method: fixed(STORES)))
}

pub fn specialize_load(cx: Context<'_>) -> Option<Choice> {
    let (ip, container, key) = (cx.ip, cx.peek(0), cx.peek(1));
    macro_rules! indexing {
        ($sequence:ident, $name:literal) => {{
            ip.cache[0].set(Index::new(key.word).1 as u64);
            Some(with_relay(ip, |[a, b, _]| {
                variant!(load_indexed<$sequence>: carried_slot(a), carried_number(b), carried_target(result_mode(ip)))
            }).named($name))
        }};
    }
    match container.shape() {
        ShapeId::LIST if key.word.is_int() => indexing!(OfList, "list"),
        ShapeId::TUPLE if key.word.is_int() => indexing!(OfTuple, "tuple"),
        ShapeId::STR if key.word.is_int() => {
            match container.as_str()?.is_ascii() && !ip.warmth.get().is_restless() {
                true => indexing!(OfAscii, "str"),
                false => indexing!(OfText, "str"),
            }
        }
        ShapeId::BYTES if key.word.is_int() => indexing!(OfBytes, "bytes"),
        ShapeId::LIST | ShapeId::TUPLE | ShapeId::STR
            if key.shape() == ShapeId::SLICE && !key.is_owned() =>
        {
            Some(super::slice::for_slice_object())
        }
        ShapeId::DICT => dict_cell(container, key)
            .map(|_| variant!(load_keyed: slot(ip.mode(0)), source(ip.mode(1))).named("dict")),
        _ => specialize_method::<false>(cx, &container),
    }
}

pub fn specialize_store(cx: Context<'_>) -> Option<Choice> {
    let (ip, container, key) = (cx.ip, cx.peek(1), cx.peek(2));
    match container.shape() {
        ShapeId::LIST if key.word.is_int() => Some(with_relay(ip, |[a, b, c]| {
            ip.cache[0].set(Index::new(key.word).1 as u64);
            variant!(store_indexed: source(a), carried_slot(b), number(c)).named("list")
        })),
        ShapeId::DICT => {
            quick_hash(&key).map(|_| variant!(store_keyed: fixed(false), source(ip.mode(0)), slot(ip.mode(1)), of(ip.mode(2) => BORROWED | DYNAMIC)).named("dict"))
        }
        _ => specialize_method::<true>(cx, &container),
    }
}

fn build_tuple<const N: usize>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    // SAFETY: taking an operand does not use the heap.
    match unsafe {
        Tuple::quick(vm, count::<N>(ip), |index| ip.listed_input(fp, index).take_word())
    } {
        Some(tuple) => finish::<DYNAMIC>(ip, fp, vm, tuple, Word::UNBOUND),
        None => fall_back(ip, fp, vm),
    }
}

fn build_list(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Word {
        // SAFETY: there is an operand for each slot.
        let list = unsafe {
            vm.new_list_with(ip.arg as usize, |slots| {
                (0..)
                    .zip(slots)
                    .for_each(|(index, slot)| _ = slot.write(ip.listed_input(fp, index).take()))
            })
        };
        list.into_word()
    }
    finish::<DYNAMIC>(ip, fp, vm, work(ip, fp, vm), Word::UNBOUND)
}

/// Turns a list that only the op holds into a tuple, as `tuple(generator)` and `(*a, b)` end.
fn freeze_list(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let operand = ip.input::<OWNED>(fp, 0);
    let list = with_shape::<List>(operand, ShapeId::LIST)
        .filter(|it| operand.is_last_reference() && !it.is_empty());
    // SAFETY: the items move to the tuple, and nothing else can see the list.
    let tuple = list.and_then(|list| unsafe {
        let items = list.items_mut();
        let tuple = Tuple::quick(vm, items.len(), |index| items.get_unchecked(index).word())?;
        items.set_len(0);
        Some(tuple)
    });
    match tuple {
        Some(tuple) => finish::<DYNAMIC>(ip, fp, vm, tuple, operand.word),
        None => fall_back(ip, fp, vm),
    }
}

/// The vector must have room.
#[inline(always)]
pub fn push_within_capacity(items: &mut Vec<Value>, item: Value) {
    debug_assert!(items.len() < items.capacity());
    // SAFETY: there is room.
    unsafe {
        items.as_mut_ptr().add(items.len()).write(item);
        items.set_len(items.len() + 1);
    }
}

fn append<const B: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    // SAFETY: nothing else uses the list meanwhile.
    let items = with_shape::<List>(ip.input::<BORROWED>(fp, 0), ShapeId::LIST)
        .map(|list| unsafe { list.items_mut() });
    let Some(items) = items else { return fall_back(ip, fp, vm) };
    if items.len() == items.capacity() {
        return grow_and_retry(ip, fp, vm, items);
    }
    push_within_capacity(items, ip.input::<B>(fp, 1).take());
    go(ip.next(), fp, vm)
}

/// Makes room in a full list, if it is so short that there is sure to be memory.
#[inline(never)]
pub fn grow_and_retry(ip: Ip, fp: Fp, vm: &Vm, items: &mut Vec<Value>) -> Next {
    #[inline(never)]
    fn work(vm: &Vm, items: &mut Vec<Value>) {
        // Moving a few words is quicker than asking the allocator to resize them.
        let len = items.len();
        let (larger, _, capacity) = Vec::with_capacity((len * 2).max(4)).into_raw_parts();
        vm.note_growth(len.max(4) * size_of::<Value>());
        // SAFETY: these are the parts of a vector with room for the items, which move there.
        unsafe {
            items.as_ptr().copy_to_nonoverlapping(larger, len);
            std::mem::replace(items, Vec::from_raw_parts(larger, len, capacity)).set_len(0);
        }
    }
    if items.len() > 256 {
        return fall_back(ip, fp, vm);
    }
    work(vm, items);
    go(ip, fp, vm)
}

pub fn choose(ip: Ip) -> Option<Choice> {
    Some(match ip.kind {
        OpKind::BuildTuple if ip.arg > 0 => variant!(build_tuple: upto4(ip.arg)),
        OpKind::BuildList => variant!(build_list),
 OpKind::CallIntrinsic1 if ip.arg == UnaryIntrinsic::ListToTuple as u32 && ip.mode(0) == OWNED => variant!(freeze_list),
        OpKind::BuildMap => variant!(build_dict),
        OpKind::MapAdd => variant!(store_keyed: fixed(true), of(ip.mode(0) => BORROWED | DYNAMIC), fixed(DYNAMIC), fixed(DYNAMIC)).named("dict"),
        OpKind::SetAdd => variant!(add_to_set),
        OpKind::ListAppend if ip.mode(0) == BORROWED => variant!(append: source(ip.mode(1))),
        _ => return None,
    })
}
