//! Rich comparison and truth.

use std::cmp::Ordering;

use dashu_int::IBig;

use super::Comparison;
use super::rank::order_by_rank;
use super::search::{Sequence, count_equal, glance_at_items, glance_equal};
use crate::class::{Class, ShapeId, Traits};
use crate::heap::{Header, Kind, Object};
use crate::types::{Bytes, Dict, Int, List, Str, Tuple};
use crate::{Handle, Name, PyResult, Value, Vm, Word};

/// Whether the comparison is true of two values in this order. `None` is unordered, as NaN is.
#[inline(always)]
pub fn holds(comparison: Comparison, order: Option<Ordering>) -> bool {
    match comparison {
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Equal => order.is_some_and(Ordering::is_eq),
        Comparison::NotEqual => order.is_none_or(Ordering::is_ne),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    }
}

/// Exact, though neither type can hold every value of the other.
pub fn compare_int_with_float(int: Int<'_>, float: f64) -> Option<Ordering> {
    match int {
        Int::Small(small) if small.unsigned_abs() < 1 << 53 => (small as f64).partial_cmp(&float),
        _ if !float.is_finite() => 0.0.partial_cmp(&float),
        // The int is so large that a fraction cannot matter.
        _ => Some((*int.to_big()).cmp(&IBig::try_from(float.trunc()).ok()?)),
    }
}

/// The order of two numbers, strings or shallow tuples of exact builtin types, if telling it runs no
/// Python code. Within that, `None` is unordered.
#[inline(always)]
pub fn quick_order(left: &Value, right: &Value) -> Option<Option<Ordering>> {
    if left.word().both_ints(right.word()) {
        return Some(Some(left.word().int_value().cmp(&right.word().int_value())));
    }
    if left.word().both_floats(right.word()) {
        return Some(left.word().float_value().partial_cmp(&right.word().float_value()));
    }
    match left.exact::<Tuple>() {
        Some(left) => tuple_order(left, right.exact::<Tuple>()?).map(Some),
        None => scalar_order(left, right),
    }
}

/// `None` unless the first items that differ are in some order.
#[inline(never)]
pub fn tuple_order(left: &[Value], right: &[Value]) -> Option<Ordering> {
    order_of_items(left, right, MOST_QUICK_ITEMS, |ours, theirs| match ours.exact::<Tuple>() {
        Some(ours) => inner_tuple_order(ours, theirs.exact::<Tuple>()?),
        None => scalar_order(ours, theirs)?,
    })
}

/// Such as the point in `(distance, (x, y))`.
#[inline(never)]
fn inner_tuple_order(left: &[Value], right: &[Value]) -> Option<Ordering> {
    order_of_items(left, right, 16, |ours, theirs| scalar_order(ours, theirs)?)
}

#[inline(always)]
fn order_of_items(
    left: &[Value],
    right: &[Value],
    most: usize,
    of_objects: impl Fn(&Value, &Value) -> Option<Ordering>,
) -> Option<Ordering> {
    if left.len() > most {
        return None;
    }
    for (ours, theirs) in left.iter().zip(right).filter(|(ours, theirs)| !ours.is(theirs)) {
        let order = match (ours.word(), theirs.word()) {
            (a, b) if a.both_ints(b) => a.int_value().cmp(&b.int_value()),
            (a, b) if a.both_floats(b) => a.float_value().partial_cmp(&b.float_value())?,
            _ => of_objects(ours, theirs)?,
        };
        if order.is_ne() {
            return Some(order);
        }
    }
    Some(left.len().cmp(&right.len()))
}

/// The first bytes usually settle it, with no call.
#[inline(always)]
fn bytes_order(left: &[u8], right: &[u8]) -> Ordering {
    match (left, right) {
        ([ours, ..], [theirs, ..]) if ours != theirs => ours.cmp(theirs),
        _ if let (Some(ours), Some(theirs)) = (left.first_chunk(), right.first_chunk())
            && ours != theirs =>
        {
            u64::from_be_bytes(*ours).cmp(&u64::from_be_bytes(*theirs))
        }
        _ => left.cmp(right),
    }
}

#[inline(never)]
fn scalar_order(left: &Value, right: &Value) -> Option<Option<Ordering>> {
    if let (Some(left), Some(right)) = (left.exact::<Str>(), right.exact::<Str>()) {
        return Some(Some(bytes_order(left.as_bytes(), right.as_bytes())));
    }
    const BOOL: ShapeId = crate::class::Builtin::Bool.shape();
    Some(match (left.shape(), right.shape()) {
        (ShapeId::FLOAT, ShapeId::FLOAT) => left.as_float()?.partial_cmp(&right.as_float()?),
        (ShapeId::INT | BOOL, ShapeId::INT | BOOL) => Some(left.as_int()?.cmp(&right.as_int()?)),
        (ShapeId::INT, ShapeId::FLOAT) => compare_int_with_float(left.as_int()?, right.as_float()?),
        (ShapeId::FLOAT, ShapeId::INT) => {
            compare_int_with_float(right.as_int()?, left.as_float()?).map(Ordering::reverse)
        }
        (ShapeId::BYTES, ShapeId::BYTES) => {
            Some(left.downcast::<Bytes>()?[..].cmp(right.downcast::<Bytes>()?))
        }
        (shape, _) if shape.kind() == Kind::Native => Some(order_by_rank(left, right)?),
        _ => return None,
    })
}

/// That of `str` or `int`, for an instance of a subclass that compares as they do.
#[inline(always)]
fn shape_for_equality(value: &Value) -> ShapeId {
    let inherits =
        |header: &Header| header.vm().shape_of(value).class().known_traits().has(Traits::NATIVE_EQ);
    match value.header().filter(|header| !header.shape().is_builtin()) {
        Some(header) if header.kind() == Kind::Str && inherits(header) => ShapeId::STR,
        Some(header) if header.kind() == Kind::BigInt && inherits(header) => ShapeId::INT,
        _ => value.shape(),
    }
}

#[inline]
fn quick_scalar_equal(left: &Value, right: &Value) -> Option<bool> {
    let is_scalar = |shape| matches!(shape, ShapeId::STR | ShapeId::INT | ShapeId::FLOAT);
    match (shape_for_equality(left), shape_for_equality(right)) {
        (ShapeId::STR, ShapeId::STR) => Some(left.as_str()?.equals(right.as_str()?)),
        (ShapeId::INT, ShapeId::INT) => Some(left.as_int()? == right.as_int()?),
        (ShapeId::STR, ShapeId::INT) | (ShapeId::INT, ShapeId::STR) => Some(false),
        (shape, _) if right.is_none() && is_scalar(shape) => Some(false),
        (_, shape) if left.is_none() && is_scalar(shape) => Some(false),
        _ => scalar_order(left, right).map(|order| order == Some(Ordering::Equal)),
    }
}

/// The value as a tuple that compares as `tuple` does.
#[inline]
fn plain_tuple(value: &Value) -> Option<&Tuple> {
    let tuple = value.downcast::<Tuple>()?;
    (value.shape().is_builtin()
        || tuple.vm().shape_of(value).class().known_traits().has(Traits::NATIVE_EQ))
    .then_some(tuple)
}

/// Longer work is left to code that the limits can stop.
const MOST_QUICK_ITEMS: usize = 1 << 10;

/// `left == right` for numbers, strings and shallow tuples of them, without running Python code.
#[inline(never)]
pub fn quick_equal(left: &Value, right: &Value) -> Option<bool> {
    // A glance takes an object for equal to itself, which NaN is not.
    if !left.is(right)
        && let Some(verdict) = glance_equal(left, right)
    {
        return Some(verdict);
    }
    if let (Some(left), Some(right)) = (left.exact::<Tuple>(), right.exact::<Tuple>())
        && let Some(verdict) = glance_at_items(left, right)
    {
        return Some(verdict);
    }
    quick_equal_within(4, &mut { MOST_QUICK_ITEMS }, left, right)
}

fn quick_equal_within(depth: u32, items: &mut usize, left: &Value, right: &Value) -> Option<bool> {
    let (Some(left), Some(right)) = (plain_tuple(left), plain_tuple(right)) else {
        return quick_scalar_equal(left, right);
    };
    *items = items.checked_sub(left.len())?;
    for (ours, theirs) in left.iter().zip(right.iter()) {
        let look_closer = || quick_equal_within(depth.checked_sub(1)?, items, ours, theirs);
        if !glance_equal(ours, theirs).or_else(look_closer)? {
            return Some(false);
        }
    }
    Some(left.len() == right.len())
}

/// The method, and the one that is tried on the other operand.
pub fn method_names(comparison: Comparison) -> (Name, Name) {
    match comparison {
        Comparison::Less => (Name::__lt__, Name::__gt__),
        Comparison::LessOrEqual => (Name::__le__, Name::__ge__),
        Comparison::Equal => (Name::__eq__, Name::__eq__),
        Comparison::NotEqual => (Name::__ne__, Name::__ne__),
        Comparison::Greater => (Name::__gt__, Name::__lt__),
        Comparison::GreaterOrEqual => (Name::__ge__, Name::__le__),
    }
}

impl Vm {
    /// `left < right` and so on.
    pub fn compare(&self, left: &Value, comparison: Comparison, right: &Value) -> PyResult {
        match quick_order(left, right) {
            Some(order) => Ok(holds(comparison, order).into()),
            None => self.compare_objects(left, comparison, right),
        }
    }

    #[inline(never)]
    fn compare_objects(&self, left: &Value, comparison: Comparison, right: &Value) -> PyResult {
        if let (Some(left), Some(right)) = (left.exact::<Tuple>(), right.exact::<Tuple>()) {
            return self.compare_sequences(left, comparison, right);
        }
        if let (Some(left), Some(right)) = (left.exact::<List>(), right.exact::<List>()) {
            return self.compare_lists(left, comparison, right);
        }
        self.compare_by_class(left, comparison, right)
    }

    fn compare_by_class(&self, left: &Value, comparison: Comparison, right: &Value) -> PyResult {
        let (left_class, right_class) = (self.class_of(left), self.class_of(right));
        let is_default = |class: &Class| class.traits().has(Traits::OBJECT_EQ);
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        if is_equality && is_default(&left_class) && is_default(&right_class) {
            return Ok((left.is(right) == (comparison == Comparison::Equal)).into());
        }
        let (name, reflected) = method_names(comparison);
        let attempt = |receiver: &Value, class: &Class, name: Name, other: &Value| {
            let result = class.lookup(name).map(|it| self.call_operator(&it, receiver, other));
            result.filter(|it| !it.as_ref().is_ok_and(Value::is_not_implemented))
        };
        // The first attempt may change the class of either operand.
        let answer = match !left_class.is(&right_class) && right_class.is_subclass_of(&left_class) {
            false => attempt(left, &left_class, name, right)
                .or_else(|| attempt(right, &self.class_of(right), reflected, left)),
            true => attempt(right, &right_class, reflected, left)
                .or_else(|| attempt(left, &self.class_of(left), name, right)),
        };
        if let Some(answer) = answer {
            return answer;
        }
        match comparison {
            Comparison::Equal => Ok(left.is(right).into()),
            Comparison::NotEqual => Ok((!left.is(right)).into()),
            _ => Err(self.type_error(format!(
                "'{}' not supported between instances of '{left_class}' and '{right_class}'",
                comparison.text()
            ))),
        }
    }

    /// The truth of [`Vm::compare`].
    #[inline]
    pub fn compare_bool(
        &self,
        left: &Value,
        comparison: Comparison,
        right: &Value,
    ) -> PyResult<bool> {
        match quick_order(left, right) {
            Some(order) => Ok(holds(comparison, order)),
            None => self.is_true(&self.compare_objects(left, comparison, right)?),
        }
    }

    /// `left is right or left == right`, as containers compare.
    #[inline]
    pub fn same_or_equal(&self, left: &Value, right: &Value) -> PyResult<bool> {
        glance_equal(left, right).map_or_else(|| self.equal_on_a_closer_look(left, right), Ok)
    }

    fn equal_on_a_closer_look(&self, left: &Value, right: &Value) -> PyResult<bool> {
        match quick_equal(left, right) {
            Some(equal) => self.check_limits().map(|()| equal),
            None => {
                self.spend(1)?;
                self.is_true(&self.compare(left, Comparison::Equal, right)?)
            }
        }
    }

    /// Compares two sequences as tuples compare.
    pub fn compare_items(
        &self,
        mut left: impl Iterator<Item = Value>,
        comparison: Comparison,
        mut right: impl Iterator<Item = Value>,
    ) -> PyResult {
        self.check_stack()?;
        loop {
            match (left.next(), right.next()) {
                (Some(ours), Some(theirs)) if self.same_or_equal(&ours, &theirs)? => {}
                (Some(ours), Some(theirs)) => {
                    return match comparison {
                        Comparison::Equal | Comparison::NotEqual => {
                            Ok(holds(comparison, None).into())
                        }
                        _ => self.compare(&ours, comparison, &theirs),
                    };
                }
                (ours, theirs) => {
                    return Ok(
                        holds(comparison, Some(ours.is_some().cmp(&theirs.is_some()))).into()
                    );
                }
            }
        }
    }

    pub fn compare_lists(&self, left: &List, comparison: Comparison, right: &List) -> PyResult {
        if left.len() != right.len()
            && matches!(comparison, Comparison::Equal | Comparison::NotEqual)
        {
            return Ok(holds(comparison, None).into());
        }
        self.compare_sequences(left, comparison, right)
    }

    /// Compares two tuples, or two lists whose lengths do not settle it.
    pub fn compare_sequences<S: Sequence>(
        &self,
        left: &S,
        comparison: Comparison,
        right: &S,
    ) -> PyResult {
        self.check_stack()?;
        // SAFETY: no borrow lasts into a comparison that may change either sequence.
        let both = || unsafe { (left.lend(), right.lend()) };
        let pair_at = |at: usize| Some((both().0.get(at)?.clone(), both().1.get(at)?.clone()));
        let mut position = 0;
        while let (Some(ours), Some(theirs)) = (both().0.get(position..), both().1.get(position..))
        {
            position += count_equal(ours, theirs);
            match pair_at(position) {
                Some((ours, theirs)) if self.same_or_equal(&ours, &theirs)? => position += 1,
                _ => break,
            }
            self.check_limits()?;
        }
        // Comparing may have changed either list, so the pair is read again.
        match (pair_at(position), comparison) {
            (None, _) => Ok(holds(comparison, Some(both().0.len().cmp(&both().1.len()))).into()),
            (Some(_), Comparison::Equal | Comparison::NotEqual) => {
                Ok(holds(comparison, None).into())
            }
            (Some((ours, theirs)), _) => self.compare(&ours, comparison, &theirs),
        }
    }

    #[inline]
    pub fn is_true(&self, value: &Value) -> PyResult<bool> {
        match value.word() {
            Word::TRUE => Ok(true),
            Word::FALSE | Word::NONE => Ok(false),
            word if word.is_int() => Ok(word != Word::small_int(0)),
            _ => self.truth_by_class(value),
        }
    }

    fn truth_by_class(&self, value: &Value) -> PyResult<bool> {
        if let Some(len) = value.quick_len().or_else(|| self.native_len(value)) {
            return Ok(len > 0);
        }
        if value.shape() == ShapeId::FLOAT {
            return Ok(value.as_float() != Some(0.0));
        }
        // Zero needs no box.
        if value.shape() == ShapeId::INT {
            return Ok(true);
        }
        let class = self.class_of(value);
        if class.traits().has(Traits::ALWAYS_TRUE) {
            return Ok(true);
        }
        let Some(method) = class.lookup(Name::__bool__) else { return Ok(self.len(value)? > 0) };
        if method.is_none() {
            return Err(self.type_error(format!("'{class}' cannot be interpreted as a boolean")));
        }
        let result = self.call_descriptor(&method, value, &[])?;
        result.as_bool().ok_or_else(|| {
            self.type_error(format!(
                "__bool__ should return bool, returned {}",
                self.type_name(&result)
            ))
        })
    }
}

impl Value {
    /// The length of a container of an exact builtin type.
    #[inline(always)]
    pub fn quick_len(&self) -> Option<usize> {
        match self.header()?.shape() {
            ShapeId::LIST => self.downcast().map(List::len),
            ShapeId::STR => self.as_str().map(Str::len),
            ShapeId::TUPLE => self.downcast::<Tuple>().map(|tuple| tuple.len()),
            ShapeId::DICT => self.downcast().map(Dict::len),
            ShapeId::SET | ShapeId::FROZEN_SET => self.downcast().map(crate::types::Set::len),
            ShapeId::BYTES => self.downcast::<Bytes>().map(|bytes| bytes.len()),
            _ => None,
        }
    }
}
