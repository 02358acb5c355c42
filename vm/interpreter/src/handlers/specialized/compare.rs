//! Comparisons, alone or fused with the branch after them.

use std::cmp::Ordering;

use taipan_object::class::Traits;
use taipan_object::protocol::{holds, method_names, quick_equal, quick_order};
use taipan_specializer::feedback::{Numbers, Operation};

use super::operator;
use super::prelude::*;

pub(super) const FAMILY: Family = Family { kinds: &[OpKind::CompareOp], observe, select };

/// How a test goes with the op after it.
pub(super) struct Branching {
    pub is_fused: bool,
    /// Whether it is fused with a branch that is taken when the test fails.
    pub is_inverted: bool,
}

impl Branching {
    pub fn of(site: &Site<'_>) -> Branching {
        let is_fused = site.fusion == Fusion::Branch;
        Branching { is_fused, is_inverted: is_fused && site.ip.next().kind == OpKind::JumpIfFalse }
    }
}

#[handler]
fn ints<const C: usize, const FUSED: bool, const A: Mode, const B: Mode>(
    op: Op,
    result: Answer<FUSED>,
    left: Input<A>,
    right: Input<B>,
) -> Next {
    require(are_ints(&left, &right))?;
    let order = (left.word().0 as i64).cmp(&(right.word().0 as i64));
    op.commit().answer_for_numbers(result, holds(Comparison::ALL[C], Some(order)))
}

/// Floats, and ints that are floats exactly. None is a NaN, since those are boxed.
#[handler]
fn reals<const C: usize, const FUSED: bool, const A: Mode, const B: Mode>(
    op: Op,
    result: Answer<FUSED>,
    left: Input<A>,
    right: Input<B>,
) -> Next {
    let (left, right) = (left.word(), right.word());
    let (left, right) = if left.both_floats(right) {
        (left.float_value(), right.float_value())
    } else {
        keep_apart();
        (real(left)?, real(right)?)
    };
    op.commit().answer_for_numbers(result, holds(Comparison::ALL[C], left.partial_cmp(&right)))
}

#[inline(always)]
fn real(word: Word) -> Option<f64> {
    if word.is_float() {
        return Some(word.float_value());
    }
    (word.is_int() && word.int_value().unsigned_abs() < 1 << 53).then(|| word.int_value() as f64)
}

/// Whether `==` and `!=` on the value can only go by identity.
#[inline(always)]
fn has_plain_equality(vm: &Vm, value: &Value) -> bool {
    // SAFETY: no Python code runs here.
    unsafe { vm.peek_shape(value) }
        .is_some_and(|shape| shape.class().known_traits().has(Traits::OBJECT_EQ))
}

#[inline(always)]
pub(super) fn equal(vm: &Vm, left: &Value, right: &Value) -> Option<bool> {
    if let (Some(left), Some(right)) = (left.exact::<Str>(), right.exact::<Str>()) {
        return Some(left.equals(right));
    }
    if left.word().is_object() && has_plain_equality(vm, left) && has_plain_equality(vm, right) {
        Some(left.is(right))
    } else {
        quick_equal(left, right)
    }
}

/// Strings, flat tuples, plain objects. `WANTED` is the equality that makes the answer true.
#[handler]
fn equality<const WANTED: bool, const FUSED: bool>(
    op: Op,
    result: Answer<FUSED>,
    left: Input,
    right: Input,
) -> Next {
    let is_equal = equal(op.vm, &left, &right)?;
    op.commit().answer(result, is_equal == WANTED, left, right)
}

/// As [`equality`], for a site that has seen strings. Most are told apart without a call.
#[handler]
fn strings<const WANTED: bool, const FUSED: bool, const A: Mode, const B: Mode>(
    op: Op,
    result: Answer<FUSED>,
    left: Input<A>,
    right: Input<B>,
) -> Next {
    match left.builtin::<Str>().and_then(|left| left.glance(right.builtin()?)) {
        Some(is_equal) => op.commit().answer(result, is_equal == WANTED, left, right),
        None if A == ACCUMULATED => op.fail(crate::handlers::Failure::Decline),
        None => op.continue_with(equality::<WANTED, FUSED>),
    }
}

/// Strings, tuples and boxed numbers. The cache has the [`order_bit`] of each order that makes the
/// answer true.
#[handler]
fn ordered<const FUSED: bool>(
    op: Op<u8>,
    result: Answer<FUSED>,
    left: Input,
    right: Input,
) -> Next {
    let truth = op.cache() & order_bit(quick_order(&left, &right).flatten()?) != 0;
    op.commit().answer(result, truth, left, right)
}

#[inline(always)]
fn order_bit(order: Ordering) -> u8 {
    1 << (order as i8 + 1)
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (left, right, comparison) =
        (sample.peek(0), sample.peek(1), Comparison::from_arg(sample.arg())?);
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    Some(Seen::Operation(match (left.shape(), right.shape()) {
        _ if left.word().both_ints(right.word()) => Operation::Numbers(Numbers::Ints),
        _ if real(left.word()).and(real(right.word())).is_some() => {
            Operation::Numbers(Numbers::Mixed)
        }
        (ShapeId::STR, ShapeId::STR) if is_equality => Operation::Strings,
        _ if is_equality && equal(sample.vm, &left, &right).is_some() => Operation::Equatable,
        (shape, _) if quick_order(&left, &right).flatten().is_some() => match shape {
            ShapeId::INT | ShapeId::FLOAT => Operation::BoxedNumbers,
            _ => Operation::Ordered,
        },
        // The generic handler is as quick for these.
        (ShapeId::STR | ShapeId::TUPLE | ShapeId::LIST, _) => return None,
        _ => operator::observe_native(sample, [method_names(comparison).0])?,
    }))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    use Comparison::*;
    let Seen::Operation(operation) = *feedback? else { return None };
    let Branching { is_fused, is_inverted } = Branching::of(site);
    // No order is missing from these types, so a branch on failure is one on the opposite.
    let comparison = Comparison::from_arg(site.ip.short_arg().into())?;
    let comparison = if is_inverted { comparison.opposite() } else { comparison };
    macro_rules! for_numbers {
        ($handler:ident) => { for_numbers!($handler: Less LessOrEqual Equal NotEqual Greater GreaterOrEqual) };
        ($handler:ident: $($name:ident)*) => {
            match comparison {
                $(
                    $name if is_fused => site.choose_by_modes(
                        stringify!($handler),
                        |[a, b, _]| variant!($handler: fixed($name as usize), fixed(true), numbers(a, b)),
                        (),
                    ),
                    $name => site.choose(stringify!($handler), $handler::<{ $name as usize }, false, DYNAMIC, DYNAMIC>, ()),
                )*
            }
        };
    }
    let wanted = comparison == Equal;
    let chosen = match operation {
        Operation::Numbers(Numbers::Ints) => for_numbers!(ints),
        Operation::Numbers(_) => for_numbers!(reals),
        Operation::Strings if is_fused => {
            let variant = |[a, b, _]: [Mode; 3]| variant!(strings: flag(wanted), fixed(true), object(a), of(b; LITERAL; else DYNAMIC));
            let entry = site.modes_with(ACCUMULATED).filter(|[a, ..]| *a == ACCUMULATED);
            site.choose_both("strings", variant(site.modes()), entry.map(variant), ())
        }
        Operation::Strings | Operation::Equatable => {
            site.choose("equality", variant!(equality: flag(wanted), flag(is_fused)), ())
        }
        Operation::Ordered | Operation::BoxedNumbers => {
            let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
            let bits = orders.filter(|it| holds(comparison, Some(*it))).map(order_bit).sum();
            site.choose("ordered", variant!(ordered: flag(is_fused)), bits)
        }
        Operation::Method(shapes, method) => return Some(operator::select(site, shapes, method)),
    };
    Some(chosen.absorbing_next(is_fused))
}
