//! Tests, each with its branch.

use taipan_object::native::{FunctionDef, Lent};
use taipan_object::protocol::holds;
use taipan_specializer::optimize::ir::Test;

use super::super::branch::quick_truth;
use super::super::call::quick_is_instance;
use super::super::compare::equal;
use super::super::membership::search;
use super::arithmetic::{are_ints, convert_constants, is_exact, real};
use super::load::native_len;
use super::operand::of_shape;
use super::prelude::*;
use crate::machine::keep_apart;
use crate::stream::Pointers;

typed! {
    fn ints[const C: usize, const A: Kind, const B: Kind](op) {
        let (left, right) = (op.word::<A>(0)?, op.word::<B>(1)?);
        require(are_ints::<A, B>(left, right))?;
        op.branch(holds(Comparison::ALL[C], Some((left.0 as i64).cmp(&(right.0 as i64)))))
    }

    fn reals[const C: usize, const A: Kind, const B: Kind](op) {
        let ((left, left_int), (right, right_int)) = (real::<A>(op, 0)?, real::<B>(op, 1)?);
        require((left_int.is_none() || is_exact(left)) && (right_int.is_none() || is_exact(right)))?;
        // The comparison may be the opposite of the program's, which is not so for a NaN.
        require(!(A == BARE && left.is_nan() || B == BARE && right.is_nan()))?;
        op.branch(match Comparison::ALL[C] {
            Comparison::Less => left < right,
            Comparison::LessOrEqual => left <= right,
            comparison => (left == right) == (comparison == Comparison::Equal),
        })
    }

    fn same[const WHEN: bool, const A: Kind, const B: Kind](op) {
        op.branch((op.value::<A>(0)?.word() == op.value::<B>(1)?.word()) == WHEN)
    }

    fn truth[const WHEN: bool, const A: Kind](op) {
        let value = op.value::<A>(0)?;
        if value.word() == Word::bool(!WHEN) {
            return op.branch(false);
        }
        keep_apart();
        if value.word() == Word::bool(WHEN) {
            return op.branch(true);
        }
        keep_apart();
        match quick_truth(op.vm, &value) {
            Some(truth) => op.branch(truth == WHEN),
            None if A == CARRIED => op.continue_with(truth_of_native::<WHEN, REGISTER>),
            None => op.continue_with(truth_of_native::<WHEN, A>),
        }
    }

    fn truth_of_native[const WHEN: bool, const A: Kind](op) {
        op.branch((native_len(op.vm, op.value::<A>(0)?)? > 0) == WHEN)
    }

    fn equality[const WHEN: bool](op) {
        #[inline(never)]
        fn compare(vm: &Vm, left: Lent, right: Lent) -> Option<bool> {
            equal(vm, &left, &right)
        }
        let (left, right) = (op.value::<EITHER>(0)?, op.value::<EITHER>(1)?);
        let text = |it: &Lent| of_shape::<Str>(it.word(), ShapeId::STR);
        let glance = text(&left).zip(text(&right)).and_then(|(left, right)| left.glance(right));
        op.branch(glance.or_else(|| compare(op.vm, left, right))? == WHEN)
    }

    fn contains[const WHEN: bool](op) {
        #[inline(never)]
        fn find(vm: &Vm, item: Lent, container: Lent) -> Option<bool> {
            search(vm, &item, &container)
        }
        op.branch(find(op.vm, op.value::<EITHER>(0)?, op.value::<EITHER>(1)?)? == WHEN)
    }

    /// With no call, for a small int among others in a list or a set.
    fn contains_int[const WHEN: bool, const A: Kind](op) {
        let (item, container) = (op.value::<A>(0)?, op.word::<REGISTER>(1)?);
        if let Some(list) = of_shape::<List>(container, ShapeId::LIST) {
            match list.items().iter().find(|it| it.is(&item) || !it.word().both_ints(item.word())) {
                None => return op.branch(!WHEN),
                Some(found) if found.is(&item) => return op.branch(WHEN),
                Some(_) => {}
            }
        } else if let Some(is_found) = of_shape::<Set>(container, ShapeId::SET).and_then(|it| it.has_int(&item)) {
            return op.branch(is_found == WHEN);
        }
        op.continue_with(contains::<WHEN>)
    }

    fn is_instance[const WHEN: bool](op) {
        let (object, class) = (op.value::<EITHER>(0)?, op.value::<EITHER>(1)?);
        op.branch(quick_is_instance(op.vm, &object, &class)? == WHEN)
    }

    /// The keys take the place of the inputs, so the object's register is in that of the output.
    fn shapes[const WHEN: bool, const COUNT: usize, const IS_IN_HEAP: bool](op) {
        let object = Lent::new(op.output().read());
        let key = if IS_IN_HEAP { Key::of_object(&object) } else { Some(Key::of(&object)) };
        let Some(key) = key else { return op.branch(!WHEN) };
        let keys = op.part::<[Key; COUNT]>(0, 0);
        op.branch(keys.iter().fold(false, |is_found, it| is_found | (*it == key)) == WHEN)
    }

    /// These three are only ever guards, which jump when they fail.
    fn version(op) {
        let class = op.word::<REGISTER>(0)?.downcast::<Class>();
        op.branch(class.and_then(Key::of_class) != Some(op.part(1, 0)))
    }

    fn code(op) {
        let function = op.word::<REGISTER>(0)?.downcast::<Function>();
        op.branch(!function.is_some_and(|it| std::ptr::eq(it.peek_code(), op.pointer(1))))
    }

    fn native(op) {
        let function = op.word::<REGISTER>(0)?.downcast::<NativeFunction>();
        let is_wanted = |it: &NativeFunction| std::ptr::eq(it.definition, op.pointer::<FunctionDef>(1));
        op.branch(!function.is_some_and(is_wanted))
    }
}

/// The comparison on which the op jumps, as one of the first four.
fn normalize(comparison: Comparison, when: bool, encoding: &mut Encoding) -> Comparison {
    use Comparison::*;
    match if when { comparison } else { comparison.opposite() } {
        Greater => {
            encoding.swap_inputs();
            Less
        }
        GreaterOrEqual => {
            encoding.swap_inputs();
            LessOrEqual
        }
        comparison => comparison,
    }
}

fn select_shapes(keys: [Key; 4], when: bool, encoding: &mut Encoding) -> Handler {
    encoding.output = u16::from_ne_bytes([encoding.inputs[0][0], encoding.inputs[0][1]]);
    encoding
        .inputs
        .as_flattened_mut()
        .copy_from_slice(keys.map(|it| it.0.to_ne_bytes()).as_flattened());
    let (is_one, is_in_heap) = (keys == [keys[0]; 4], !keys.iter().any(|it| it.may_be_immediate()));
    variant!(shapes: flag(when), cases(is_one; true => [1], false => [4]), flag(is_in_heap))
}

pub(super) fn select(test: Test<Pointers>, when: bool, encoding: &mut Encoding) -> Handler {
    match test {
        Test::Ints(comparison) => {
            let (comparison, [a, b]) =
                (normalize(comparison, when, encoding) as usize, encoding.kinds);
            variant!(ints: of(comparison; 0, 1, 2, 3),
                of(a; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT, CELL, LENGTH),
                of(b; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT, CELL, LENGTH))
        }
        Test::Reals(comparison) => {
            convert_constants(encoding);
            let comparison = normalize(comparison, when, encoding) as usize;
            variant!(reals: of(comparison; 0, 1, 2, 3),
                of(encoding.stored(0); REGISTER, CONSTANT, FIELD, ELEMENT; else BARE),
                of(encoding.stored(1); REGISTER, CONSTANT, FIELD, ELEMENT; else BARE))
        }
        Test::Same => variant!(same: flag(when),
            of(encoding.kinds[0]; REGISTER, CARRIED, FIELD, ELEMENT; else EITHER),
            of(encoding.stored(1); REGISTER, CONSTANT, FIELD, ELEMENT, CELL)),
        Test::Truth => {
            variant!(truth: flag(when), of(encoding.kinds[0]; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT))
        }
        Test::Equal => variant!(equality: flag(when)),
        Test::Contains if encoding.stored(1) == REGISTER => {
            variant!(contains_int: flag(when), of(encoding.stored(0); REGISTER, CONSTANT))
        }
        Test::Contains => variant!(contains: flag(when)),
        Test::IsInstance => variant!(is_instance: flag(when)),
        Test::Shapes(keys) => select_shapes(keys, when, encoding),
        _ if when => unreachable!("{test:?} is only a guard"),
        Test::Version(wanted) => {
            encoding.set_part(1, 0, &wanted.0.to_ne_bytes());
            version
        }
        Test::Code(wanted) => {
            encoding.set_pointer(1, wanted.get());
            code
        }
        Test::Native(wanted) => {
            encoding.set_pointer(1, wanted.get());
            native
        }
    }
}
