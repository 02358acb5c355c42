//! Comparisons, and a number's neighbours.

use std::cmp::Ordering;

use super::{Calculator, Conditions, Integers, Kind, Number, Outcome, Rounding};

fn directed(order: Ordering, is_negative: bool) -> Ordering {
    if is_negative { order.reverse() } else { order }
}

impl Integers<'_> {
    /// By value. Neither may be a NaN.
    #[inline]
    pub fn order(self, left: &Number, right: &Number) -> Outcome<Ordering> {
        if left.is_negative != right.is_negative && !(left.is_zero() && right.is_zero()) {
            return Ok(directed(Ordering::Greater, left.is_negative));
        }
        Ok(directed(self.order_magnitudes(left, right)?, left.is_negative))
    }

    #[inline]
    pub(super) fn order_magnitudes(self, left: &Number, right: &Number) -> Outcome<Ordering> {
        let size = |it: &Number| (it.kind, (!it.is_zero()).then(|| it.adjusted()));
        Ok(match size(left).cmp(&size(right)) {
            Ordering::Equal if left.exponent == right.exponent => {
                left.coefficient.cmp(&right.coefficient)
            }
            Ordering::Equal => self.align(left, right).map(|(left, right)| left.cmp(&right))?,
            order => order,
        })
    }

    /// By representation, so that only identical numbers are equal.
    pub fn total_order(self, left: &Number, right: &Number) -> Outcome<Ordering> {
        let order = self.total_order_of_magnitudes(left, right)?;
        Ok(right.is_negative.cmp(&left.is_negative).then(directed(order, left.is_negative)))
    }

    pub fn total_order_of_magnitudes(self, left: &Number, right: &Number) -> Outcome<Ordering> {
        Ok(self.order_magnitudes(left, right)?.then(left.exponent.cmp(&right.exponent)))
    }
}

impl Calculator<'_> {
    pub fn compare(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.propagate_nan([left, right])
            .unwrap_or_else(|| Ok(Number::integer(self.integers.order(left, right)? as i64)))
    }

    pub fn compare_signal(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.status |= Conditions::INVALID_OPERATION.when(left.is_nan() || right.is_nan());
        self.compare(left, right)
    }

    pub fn compare_total(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        Ok(Number::integer(self.integers.total_order(left, right)? as i64))
    }

    pub fn compare_total_magnitude(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        Ok(Number::integer(self.integers.total_order_of_magnitudes(left, right)? as i64))
    }

    pub fn max(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.choose(left, right, Ordering::Equal, Ordering::Greater)
    }

    pub fn min(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.choose(left, right, Ordering::Equal, Ordering::Less)
    }

    pub fn max_magnitude(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.choose(left, right, self.integers.order_magnitudes(left, right)?, Ordering::Greater)
    }

    pub fn min_magnitude(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.choose(left, right, self.integers.order_magnitudes(left, right)?, Ordering::Less)
    }

    /// The total order decides where `order` does not.
    fn choose(
        &mut self,
        left: &Number,
        right: &Number,
        order: Ordering,
        wanted: Ordering,
    ) -> Outcome<Number> {
        let takes_left = if left.kind == Kind::QuietNan && !right.is_nan() {
            false
        } else if right.kind == Kind::QuietNan && !left.is_nan() {
            true
        } else if let Some(nan) = self.propagate_nan([left, right]) {
            return nan;
        } else {
            order.then(self.integers.total_order(left, right)?) == wanted
        };
        self.fit(if takes_left { left } else { right }.clone())
    }

    pub fn next_plus(&mut self, number: &Number) -> Outcome<Number> {
        self.neighbour(number, false)
    }

    pub fn next_minus(&mut self, number: &Number) -> Outcome<Number> {
        self.neighbour(number, true)
    }

    fn neighbour(&mut self, number: &Number, is_below: bool) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([number]) {
            return nan;
        }
        if number.is_infinite() && number.is_negative != is_below {
            return self.largest(number.is_negative);
        }
        let rounding = if is_below { Rounding::Floor } else { Rounding::Ceiling };
        let mut directed = self.aside(self.settings.with_rounding(rounding));
        let rounded = directed.fit(number.clone())?;
        if directed.status.has(Conditions::INEXACT) {
            return Ok(rounded);
        }
        directed.add(&rounded, &Number::small(is_below, 1, self.settings.etiny() - 1))
    }

    pub fn next_toward(&mut self, number: &Number, target: &Number) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([number, target]) {
            return nan;
        }
        let next = match self.integers.order(number, target)? {
            Ordering::Equal => return Ok(number.with_sign(target.is_negative)),
            order => self.neighbour(number, order.is_gt())?,
        };
        if next.is_infinite() {
            self.note_rounding(true);
            self.status |= Conditions::OVERFLOW;
        } else if !next.is_normal(self.settings.emin) {
            self.note_rounding(true);
            self.status |= Conditions::UNDERFLOW | Conditions::SUBNORMAL;
            self.status |= Conditions::CLAMPED.when(next.is_zero());
        }
        Ok(next)
    }
}
