//! Ops that change the heap.

use taipan_object::heap::Header;
use taipan_object::native::{FunctionDef, Lent};
use taipan_specializer::optimize::ir::Input;

use super::operand::of_shape;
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

typed! {
    fn release(op) {
        op.release(op.register(0, 0))
    }

    fn store[const A: Kind, const PLACE: Kind](op) {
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

    fn instantiate(op) {
        #[inline(never)]
        fn slowly(vm: &Vm, class: &Class) -> Word {
            vm.instantiate(class).expect("the class has no payload").into_word()
        }
        let class = op.pointer::<Class>(0);
        require(class.next_shape() == Some(ShapeId::from_bits(op.detail())))?;
        op.give::<KEPT>(class.quick_instance(op.vm).unwrap_or_else(|| slowly(op.vm, class)))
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

    fn dict[const OUTPUT: Kind](op) {
        #[inline(never)]
        fn make(vm: &Vm) -> Word {
            vm.new_dict().into_word()
        }
        op.give::<OUTPUT>(make(op.vm))
    }

    fn shortcut[const COUNT: usize, const OUTPUT: Kind](op) {
        let argument = |index| (index < COUNT).then(|| Lent::new(op.register(0, index)));
        require(!argument(0).is_some_and(|first| is_watched(&first)))?;
        let shortcut = op.pointer::<FunctionDef>(1).shortcut?;
        let result = shortcut(op.vm, argument(0), argument(1), argument(2)).map(Owned::of)?;
        let old = op.output().replace(result.into_word());
        if OUTPUT == REPLACING {
            old.release();
        }
        op.finalize()
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    let ([a, b], output) = (encoding.kinds, encoding.output_kind);
    let count =
        if let Input::Several { count, .. } = op.inputs[0] { count.into() } else { 0_usize };
    match op.action {
        Action::Release => release,
        Action::Store => variant!(store:
            of(a; REGISTER, TAKEN, CARRIED, CONSTANT, FIELD, ELEMENT, BARE, CARRIED_BARE),
            of(b; FIELD, ELEMENT, CELL)),
        Action::AddField(shape) => {
            encoding.detail = shape.0 as i32;
            variant!(add_field: of(encoding.stored(0); REGISTER, TAKEN, CONSTANT, BARE, CARRIED_BARE))
        }
        Action::Insert => insert,
        Action::Instantiate(class, shape) => {
            encoding.detail = shape.0 as i32;
            encoding.set_pointer(0, class.get());
            instantiate
        }
        Action::Tuple => variant!(tuple: of(count; 1, 2, 3), of(output; KEPT, REPLACING)),
        Action::List => {
            encoding.detail = count as i32;
            variant!(list: of(output; KEPT, REPLACING))
        }
        Action::Dict => variant!(dict: of(output; KEPT, REPLACING)),
        Action::Shortcut(definition) => {
            encoding.set_pointer(1, definition.get());
            variant!(shortcut: of(count; 0, 1, 2, 3), of(output; KEPT, REPLACING))
        }
        action => unreachable!("{action:?} has a group of its own"),
    }
}
