//! Ops that change the heap.

use taipan_object::heap::Header;
use taipan_object::native::{FunctionDef, Lent};
use taipan_specializer::optimize::ir::Input;

use super::operand::{field, of_shape};
use super::prelude::*;
use crate::frame::Owned;

/// Changing a dict that caches depend on would discard streams, and perhaps this one.
#[inline(always)]
fn is_watched(value: &Value) -> bool {
    value.downcast().is_some_and(Dict::is_watched)
}

#[inline(always)]
const fn has_reference(kind: Kind) -> bool {
    matches!(kind, TAKEN | BARE | CARRIED_BARE)
}

/// # Safety
/// The op has so many registers, and then a native that has a shortcut. If it checks, its detail is a shape.
#[inline(always)]
unsafe fn take_shortcut<const COUNT: usize, const CHECKS: bool>(op: Run<'_>) -> Option<Owned> {
    // SAFETY: by the contract.
    let argument = |index| (index < COUNT).then(|| unsafe { Lent::new(op.register(0, index)) });
    // SAFETY: as above.
    require(!CHECKS || unsafe { op.detail::<Key>() } == Key::of(&*argument(0)?))?;
    // SAFETY: as above.
    let shortcut = unsafe { op.pointer::<FunctionDef>(1) }.shortcut?;
    shortcut(op.vm, argument(0), argument(1), argument(2)).map(Owned::of)
}

typed! {
    fn release(op) {
        op.release(op.register(0, 0))
    }

    /// The detail is the shape.
    fn store[const A: Kind, const PLACE: Kind, const CHECKS: bool](op) {
        require(!CHECKS || op.detail::<Key>().fits(&Lent::new(op.register(1, 0))))?;
        let (word, place) = (op.value::<A>(0)?.word(), op.place::<PLACE>(1)?);
        op.release(place.replace(if has_reference(A) { word } else { word.retain() }))
    }

    fn add_field[const A: Kind](op) {
        let word = op.value::<A>(0)?.word();
        op.place::<FIELD>(1)?.write(if has_reference(A) { word } else { word.retain() });
        op.register(1, 0).object::<Header>().set_shape(ShapeId::from_bits(op.detail()));
        op.release(Word::NONE)
    }

    fn insert(op) {
        #[inline(never)]
        fn set(dict: &Dict, key: Lent, value: Lent) -> bool {
            !dict.is_watched() && dict.quick_set(&key, &value)
        }
        let dict = of_shape::<Dict>(op.register(0, 0), ShapeId::DICT)?;
        require(set(dict, Lent::new(op.register(0, 1)), Lent::new(op.register(0, 2))))?;
        op.finalize()
    }

    /// With `GROWS`, for a list that is full.
    fn append[const A: Kind, const GROWS: bool](op) {
        #[inline(never)]
        fn grow(vm: &Vm, list: &List, item: Lent) -> bool {
            list.quick_push(vm, &item)
        }
        let (item, list) = (op.value::<A>(0)?, of_shape::<List>(op.register(1, 0), ShapeId::LIST)?);
        if GROWS {
            if !grow(op.vm, list, Lent::new(item.word())) {
                return op.pause();
            }
            return op.release(if A == TAKEN { item.word() } else { Word::NONE });
        }
        let items = list.items_mut();
        let Some(slot) = items.spare_capacity_mut().first_mut() else {
            return op.continue_with(append::<A, true>);
        };
        slot.write(Value::from_word(if has_reference(A) { item.word() } else { item.word().retain() }));
        items.set_len(items.len() + 1);
        op.go::<false>()
    }

    fn add_to_set(op) {
        #[inline(never)]
        fn add(set: &Set, key: Lent) -> Option<bool> {
            set.quick_add(&key)
        }
        add(of_shape::<Set>(op.register(1, 0), ShapeId::SET)?, op.value::<EITHER>(0)?)?;
        op.go::<false>()
    }

    /// The detail is the shape. The last part of the first input has a nibble for each word, after one for
    /// the references that are taken.
    fn instantiate[const COUNT: usize](op) {
        #[inline(never)]
        fn slowly(vm: &Vm, class: &Class) -> Word {
            vm.instantiate(class).expect("the class has no payload").into_word()
        }
        let class = op.pointer::<Class>(1);
        let instance = class.quick_instance(op.vm).unwrap_or_else(|| slowly(op.vm, class));
        for index in 0..COUNT {
            let word = op.part::<u16>(0, 3) >> (4 + 4 * index) & 15;
            field(instance, word.into()).write(op.take_part(index));
        }
        instance.object::<Header>().set_shape(ShapeId::from_bits(op.detail()));
        op.give::<KEPT>(instance)
    }

    fn tuple[const COUNT: usize, const OUTPUT: Kind](op) {
        #[inline(never)]
        fn slowly(vm: &Vm, count: usize, first: Word, second: Word, third: Word) -> Word {
            // SAFETY: the op has a reference to give for each.
            let items = [first, second, third].into_iter().take(count).map(|it| unsafe { Value::from_word(it) });
            vm.new_tuple_from(items).into_word()
        }
        let item = |index: usize| if index < COUNT { op.take_part(index) } else { Word::NONE };
        let quick = Tuple::quick(op.vm, COUNT, item);
        op.give::<OUTPUT>(quick.unwrap_or_else(|| slowly(op.vm, COUNT, item(0), item(1), item(2))))
    }

    /// The detail is the count.
    fn list[const OUTPUT: Kind](op) {
        #[inline(never)]
        fn make(vm: &Vm, count: usize, first: Word, second: Word, third: Word) -> Word {
            // SAFETY: the op has a reference to give for each, and there is one for each slot.
            unsafe {
                let items = [first, second, third].into_iter().map(|it| Value::from_word(it));
                let list = vm.new_list_with(count, |slots| slots.iter_mut().zip(items).for_each(|(slot, it)| _ = slot.write(it)));
                list.into_word()
            }
        }
        let count = op.detail::<u32>() as usize;
        let item = |index: usize| if index < count { op.take_part(index) } else { Word::NONE };
        op.give::<OUTPUT>(make(op.vm, count, item(0), item(1), item(2)))
    }

    fn empty[const IS_SET: bool, const OUTPUT: Kind](op) {
        #[inline(never)]
        fn make(vm: &Vm, is_set: bool) -> Word {
            if is_set { vm.new_set().into_word() } else { vm.new_dict().into_word() }
        }
        op.give::<OUTPUT>(make(op.vm, IS_SET))
    }

    fn query[const COUNT: usize, const CHECKS: bool, const OUTPUT: Kind](op) {
        op.give::<OUTPUT>(take_shortcut::<COUNT, CHECKS>(op)?.into_word())
    }

    /// An output that is lent stands for none.
    fn shortcut[const COUNT: usize, const CHECKS: bool, const OUTPUT: Kind](op) {
        require(COUNT == 0 || !is_watched(&Lent::new(op.register(0, 0))))?;
        let result = take_shortcut::<COUNT, CHECKS>(op)?.into_word();
        let old = if OUTPUT == LENT { result } else { op.output().replace(result) };
        if OUTPUT != KEPT {
            old.release();
        }
        op.finalize()
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    let ([a, b], output) = (encoding.kinds, encoding.output_kind);
    let (count, taken) = match op.inputs[0] {
        Input::Several { count, taken, .. } => (usize::from(count), taken),
        _ => (0, 0),
    };
    match op.action {
        Action::Release => release,
        Action::Store(shape) => {
            encoding.detail = shape.map_or(0, |it| it.0 as i32);
            variant!(store:
                of(a; REGISTER, TAKEN, CARRIED, CONSTANT, FIELD, ELEMENT, BARE, CARRIED_BARE),
                cases((b, shape);
                    (FIELD, Some(_)) => [FIELD, true],
                    (FIELD, _) => [FIELD, false],
                    (ELEMENT, _) => [ELEMENT, false],
                    _ => [CELL, false]))
        }
        Action::AddField(shape) => {
            encoding.detail = shape.0 as i32;
            variant!(add_field: of(encoding.stored(0); REGISTER, TAKEN, CONSTANT, BARE, CARRIED_BARE))
        }
        Action::Insert => insert,
        Action::Append => {
            variant!(append: of(encoding.stored(0); REGISTER, TAKEN, CONSTANT; else BARE), fixed(false))
        }
        Action::AddToSet => add_to_set,
        Action::Instantiate(class, shape, words) => {
            let nibbles = words[..count].iter().rfold(0, |all, word| (all | u16::from(*word)) << 4);
            encoding.set_part(0, 6, &(nibbles | u16::from(taken)).to_ne_bytes());
            encoding.detail = shape.0 as i32;
            encoding.set_pointer(1, class.get());
            variant!(instantiate: of(count; 0, 1, 2, 3))
        }
        Action::Tuple => variant!(tuple: of(count; 1, 2, 3), of(output; KEPT, REPLACING)),
        Action::List => {
            encoding.detail = count as i32;
            variant!(list: of(output; KEPT, REPLACING))
        }
        Action::Dict | Action::Set => {
            variant!(empty: flag(op.action == Action::Set), of(output; KEPT, REPLACING))
        }
        Action::Query(definition, shape) => {
            encoding.detail = shape.map_or(0, |it| it.0 as i32);
            encoding.set_pointer(1, definition.get());
            variant!(query: of(count; 0, 1, 2, 3), flag(shape.is_some()), of(output; KEPT, REPLACING))
        }
        Action::Shortcut(definition, shape) => {
            encoding.detail = shape.map_or(0, |it| it.0 as i32);
            encoding.set_pointer(1, definition.get());
            variant!(shortcut: of(count; 0, 1, 2, 3), flag(shape.is_some()), of(output; LENT, KEPT, REPLACING))
        }
        action => unreachable!("{action:?} has a group of its own"),
    }
}
