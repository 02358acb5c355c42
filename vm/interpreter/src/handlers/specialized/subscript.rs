//! Subscripts.

use std::cell::Cell;
use std::ptr::NonNull;

use taipan_object::native::{FunctionDef, Lent};
use taipan_object::protocol::quick_hash;
use taipan_specializer::feedback::{Container, FlatItems, Method};

use super::prelude::*;
use super::slice;

pub(super) const FAMILY: Family =
    Family { kinds: &[OpKind::Subscript, OpKind::StoreSubscr], observe, select };

/// An operand, and its value if that is a small int and not negative. Any other has a value that is
/// larger than any length.
#[derive(Clone, Copy)]
pub(super) struct Index(Word, usize);

impl Index {
    /// `cached` is from [`Index::cache`].
    #[inline(always)]
    fn of<const MODE: Mode>(operand: &Input<MODE>, cached: i32) -> Index {
        if MODE == LITERAL {
            Index(operand.word(), cached as usize)
        } else {
            Index::new(operand.word())
        }
    }

    #[inline(always)]
    pub(super) fn new(word: Word) -> Index {
        Index(word, (word.0 ^ 1).rotate_right(1) as usize)
    }

    fn cache(literal: Option<Word>) -> i32 {
        literal.filter(|it| it.is_int()).and_then(|it| it.int_value().try_into().ok()).unwrap_or(-1)
    }

    #[inline(always)]
    pub(super) fn position(self, len: usize) -> Option<usize> {
        let Index(word, value) = self;
        if value < len {
            return Some(value);
        }
        keep_apart();
        let from_end = word.is_int().then(|| len.wrapping_add_signed(word.int_value() as isize))?;
        (from_end < len && word.int_value() < 0).then_some(from_end)
    }

    #[inline(always)]
    pub(super) fn item<T>(self, items: &[T]) -> Option<&T> {
        // SAFETY: a position is less than the length.
        self.position(items.len()).map(|position| unsafe { items.get_unchecked(position) })
    }
}

/// A sequence that a small int can index with no call.
trait Indexed {
    type Sequence: Bare;
    /// A word that the sequence or the VM keeps alive.
    fn item(sequence: &Self::Sequence, vm: &Vm, index: Index) -> Option<Word>;
}

macro_rules! indexed {
    ($($name:ident $sequence:ident: |$it:ident, $vm:pat_param, $index:ident| $item:expr;)*) => {$(
        struct $name;

        impl Indexed for $name {
            type Sequence = $sequence;

            #[inline(always)]
            fn item($it: &$sequence, $vm: &Vm, $index: Index) -> Option<Word> {
                $item
            }
        }
    )*};
}

indexed! {
    // SAFETY: nothing changes the list meanwhile.
    OfList List: |list, _, index| index.item(unsafe { list.items() }).map(Value::word);
    OfTuple Tuple: |tuple, _, index| index.item(tuple).map(Value::word);
    OfBytes Bytes: |bytes, _, index| index.item(bytes).map(|byte| Word::small_int((*byte).into()));
    OfAscii Str: |text, vm, index| vm.known_latin1_char(*index.item(text.as_bytes()).filter(|_| text.is_ascii())?);
    OfText Str: |text, vm, index| {
        vm.known_latin1_char(text.code_point(index.position(text.len())?)?.try_into().ok()?)
    };
}

#[handler]
fn load_indexed<S: Indexed, const A: Mode, const B: Mode, const D: Mode>(
    op: Op<Forwarding<i32>>,
    result: Output<D>,
    container: Input<A>,
    index: Input<B>,
) -> Next {
    let item = S::item(container.builtin()?, op.vm, Index::of(&index, op.own_cache()))?;
    // SAFETY: the container or the VM keeps it alive.
    op.finish_load(result, &*unsafe { Lent::new(item) }, container)
}

#[handler]
fn store_indexed<const A: Mode, const B: Mode, const C: Mode>(
    op: Op<i32>,
    value: Input<A>,
    list: Input<B>,
    index: Input<C>,
) -> Next {
    let items = list.builtin::<List>()?;
    // SAFETY: nothing else uses the list meanwhile. An item is an owned word, as a field is.
    let item = unsafe {
        &*items
            .items_mut()
            .as_mut_ptr()
            .add(Index::of(&index, op.cache()).position(items.len())?)
            .cast()
    };
    let op = op.commit();
    let old = op.take(value).swap_into(item);
    op.step(old, list)
}

/// The cell of a key that is in the dict, and that can be found without running Python code.
#[inline(always)]
fn dict_cell<'a>(container: &Operand, key: &Value) -> Option<&'a Field> {
    // SAFETY: the handler uses it before the dict can change.
    unsafe { container.builtin::<Dict>()?.quick_cell(key)??.as_ref() }
}

#[handler]
fn load_keyed<const A: Mode, const B: Mode>(
    op: Op,
    result: Output,
    dict: Input<A>,
    key: Input<B>,
) -> Next {
    let value = Owned::copy_of(&*peek_field(dict_cell(&dict, &key)?)?);
    op.commit().finish_binary(result, value, key, dict)
}

/// As [`dict_cell`], for a key that is always the same. Dicts that are made alike have it in the same
/// entry, so `guess` is where it was last.
#[inline(always)]
pub(super) fn guessed_cell<'a>(dict: &Dict, key: Word, guess: &Cell<u32>) -> Option<&'a Field> {
    #[inline(never)]
    fn search(dict: &Dict, key: Lent, guess: &Cell<u32>) -> Option<NonNull<Field>> {
        let (position, cell) = dict.quick_place(&key)?;
        guess.set(position as u32);
        NonNull::new(cell.cast_mut())
    }
    // SAFETY: the op has the key, and uses the cell before the dict can change.
    unsafe {
        match dict.cell_at(guess.get() as usize, key) {
            Some(cell) => Some(&*cell),
            None => search(dict, Lent::new(key), guess).map(|cell| cell.as_ref()),
        }
    }
}

#[handler]
fn load_named<const A: Mode>(
    op: Op<u32>,
    result: Output,
    dict: Input<A>,
    key: Input<LITERAL>,
) -> Next {
    // SAFETY: that is the cache, and any number is as good as another.
    let guess = unsafe { op.cx().ip.counter() };
    let value = Owned::copy_of(&*peek_field(guessed_cell(dict.builtin()?, key.word(), guess)?)?);
    op.commit().finish(result, value, dict)
}

#[handler]
fn store_keyed<const B: Mode>(op: Op, value: Input, dict: Input<B>, key: Input) -> Next {
    require(dict.builtin::<Dict>()?.quick_set(&key, &value))?;
    let op = op.commit();
    op.release(value);
    op.release(key);
    op.release(dict);
    op.finalize_and_step()
}

type Cache<T> = OutOfLine<Keyed<Watched<T>>>;

#[handler]
fn load_by_function(op: Op<Cache<Function>>, result: Output, container: Input, key: Input) -> Next {
    let target = op.target::<false>(op.cache().get(&container)?.get(), 2).ok().or_decline()?;
    let op = op.commit();
    let arguments = [op.take(container), op.take(key)];
    op.enter(result, target, None, None, arguments).go()
}

#[handler]
fn store_by_function(op: Op<Cache<Function>>, value: Input, container: Input, key: Input) -> Next {
    let target = op.target::<false>(op.cache().get(&container)?.get(), 3).ok().or_decline()?;
    let op = op.commit();
    let (result, arguments) = (op.no_result(), [op.take(container), op.take(key), op.take(value)]);
    op.enter(result, target, None, None, arguments).go()
}

#[handler(outlined)]
fn load_natively(op: Op<Cache<FunctionDef>>, _result: Output, container: Input) -> Next {
    let method = op.cache().get(&container)?.get();
    op.perform(|cx, [container, key]: [Value; 2]| method.call(cx.vm, &container, Args::new(&[key])))
}

#[handler(outlined)]
fn store_natively(op: Op<Cache<FunctionDef>>, _value: Input, container: Input) -> Next {
    let method = op.cache().get(&container)?.get();
    op.perform(|cx, [value, container, key]: [Value; 3]| {
        method.call(cx.vm, &container, Args::new(&[key, value])).map(drop)
    })
}

#[handler]
fn load_by_shortcut<const A: Mode>(
    op: Op<Cache<FunctionDef>>,
    result: Output,
    container: Input<A>,
    key: Input,
) -> Next {
    let shortcut = op.cache().get(&container)?.get().shortcut?;
    let item = shortcut(op.vm, Some(container.lend()), Some(key.lend()), None).map(Owned::of)?;
    op.commit().finish_binary(result, item, key, container)
}

#[handler]
fn store_by_shortcut<const B: Mode>(
    op: Op<Cache<FunctionDef>>,
    value: Input,
    container: Input<B>,
    key: Input,
) -> Next {
    let shortcut = op.cache().get(&container)?.get().shortcut?;
    let none = shortcut(op.vm, Some(container.lend()), Some(key.lend()), Some(value.lend()))
        .map(Owned::of)?;
    let op = op.commit();
    op.release(container);
    op.release(key);
    op.release(value);
    op.release(none);
    op.finalize_and_step()
}

fn flat_items(container: &Value, method: Method<Pointers>) -> Option<FlatItems> {
    let Method::Native { definition, .. } = method else { return None };
    let flat = definition.get().flat?(container)?;
    let offset = std::ptr::from_ref(flat).addr().checked_sub(container.word().0 as usize)?;
    let code = Some(flat.try_borrow().ok()?.code).filter(|code| FlatItems::CODES.contains(code))?;
    Some(FlatItems { word: (offset / size_of::<Word>()).try_into().ok()?, code })
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let is_load = sample.ip.kind == OpKind::Subscript;
    let [container, key] = [0, 1].map(|index| sample.peek(usize::from(!is_load) + index));
    let is_indexed = key.word().is_int();
    Some(Seen::Container(match (container.shape(), is_load) {
        (ShapeId::LIST, _) if is_indexed => Container::List,
        (ShapeId::TUPLE, true) if is_indexed => Container::Tuple,
        (ShapeId::BYTES, true) if is_indexed => Container::Bytes,
        (ShapeId::STR, true) if is_indexed && container.as_str()?.is_ascii() => Container::Ascii,
        (ShapeId::STR, true) if is_indexed => Container::Text,
        (ShapeId::LIST | ShapeId::TUPLE | ShapeId::STR, true)
            if key.shape() == ShapeId::SLICE && !key.is_owned() =>
        {
            Container::Sliced
        }
        (ShapeId::DICT, true) => dict_cell(&container, &key).map(|_| Container::Dict)?,
        (ShapeId::DICT, false) => quick_hash(&key).map(|_| Container::Dict)?,
        _ => {
            let name = if is_load { Name::__getitem__ } else { Name::__setitem__ };
            let method = sample.watch_method(&sample.vm.class_of(&container), name)?;
            Container::Other(
                Key::of_object(&container)?,
                method,
                flat_items(&container, method).filter(|_| is_indexed),
            )
        }
    }))
}

fn select_indexed<S: Indexed>(site: &Site<'_>, name: &'static str) -> Specialization {
    let variant = |[a, b, _]: [Mode; 3]| {
        variant!(load_indexed<S>:
            cases((a, b);
                (ACCUMULATED, LITERAL) => [ACCUMULATED, LITERAL],
                (ACCUMULATED, _) => [ACCUMULATED, IN_SLOT],
                (BORROWED, ACCUMULATED) => [BORROWED, ACCUMULATED],
                (BORROWED, LITERAL) => [BORROWED, LITERAL],
                (BORROWED, _) => [BORROWED, IN_SLOT],
                (_, ACCUMULATED) => [DYNAMIC, ACCUMULATED],
                _ => [DYNAMIC, DYNAMIC]),
            load_target(site.output(ACCUMULATED)))
    };
    site.choose_by_modes(name, variant, site.forwarding(Index::cache(site.ip.literal(1))))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let Seen::Container(container) = *feedback? else { return None };
    let (is_load, [a, b, _]) = (site.ip.kind == OpKind::Subscript, site.modes());
    Some(match container {
        Container::List if is_load => select_indexed::<OfList>(site, "list"),
        Container::List => site.choose_by_modes(
            "list",
            |[a, b, c]| variant!(store_indexed: source(a), object(b), of(c; LITERAL; else IN_SLOT)),
            Index::cache(site.ip.literal(2)),
        ),
        Container::Tuple => select_indexed::<OfTuple>(site, "tuple"),
        Container::Bytes => select_indexed::<OfBytes>(site, "bytes"),
        Container::Ascii => select_indexed::<OfAscii>(site, "str"),
        Container::Text => site.choose(
            "str",
            load_indexed::<OfText, DYNAMIC, DYNAMIC, DYNAMIC>,
            site.forwarding(0),
        ),
        Container::Sliced => site.choose("slice", slice::load_by_object, ()),
        Container::Dict if is_load && b == LITERAL => site.choose_by_modes(
            "dict_by_literal",
            |[a, ..]| variant!(load_named: object(a)),
            0_u32,
        ),
        Container::Dict if is_load => {
            let variant = |[a, b, _]: [Mode; 3]| variant!(load_keyed: object(a), of(b; BORROWED; else DYNAMIC));
            let entry = site.modes_with(ACCUMULATED).filter(|[a, ..]| *a == ACCUMULATED);
            site.choose_both("dict", variant(site.modes()), entry.map(variant), ())
        }
        // The store could free the dict if that were only borrowed from an attribute that it replaces.
        Container::Dict => {
            site.choose("dict", variant!(store_keyed: of(b; BORROWED; else DYNAMIC)), ())
        }
        Container::Other(key, Method::Python(target), _) => {
            let handler = if is_load { load_by_function } else { store_by_function };
            site.choose("python_method", handler, site.out_of_line(Keyed { key, target }))
        }
        Container::Other(key, Method::Native { definition: target, is_quick }, _) => {
            let (name, handler): (_, Handler<_>) = match (is_quick, is_load) {
                (true, true) => {
                    ("shortcut", variant!(load_by_shortcut: of(a; BORROWED; else DYNAMIC)))
                }
                (true, false) => {
                    ("shortcut", variant!(store_by_shortcut: of(b; BORROWED; else DYNAMIC)))
                }
                (false, true) => ("native_method", load_natively),
                (false, false) => ("native_method", store_natively),
            };
            site.choose(name, handler, site.out_of_line(Keyed { key, target }))
        }
    })
}
