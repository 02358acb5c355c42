//! Sums, products and lengths of many numbers.

use taipan_numeric::summation::{DotProduct, ExactSum, norm};
use taipan_object::prelude::*;

/// A float or an int of the exact type, as a float.
fn plain_number(value: &Value) -> Option<f64> {
    let whole = value.as_small_int().or(value.as_bool().map(i64::from));
    whole
        .map(|whole| whole as f64)
        .or(value.as_float().filter(|_| value.is_exactly(Builtin::Float)))
}

/// `sumprod`'s running total. Products with a float keep extra digits, until the first other one.
struct ProductSum {
    total: Value,
    precise: Option<DotProduct>,
    has_settled: bool,
}

impl ProductSum {
    fn add(&mut self, vm: &Vm, left: &Value, right: &Value) -> PyResult<()> {
        let has_float = left.is_exactly(Builtin::Float) || right.is_exactly(Builtin::Float);
        if let (Some(left), Some(right), true) =
            (plain_number(left), plain_number(right), has_float && !self.has_settled)
            && let Some(sum) = self.precise.unwrap_or_default().plus(left, right)
        {
            self.precise = Some(sum);
            return Ok(());
        }
        if self.precise.is_some() || left.as_small_int().and(right.as_small_int()).is_none() {
            self.settle(vm)?;
        }
        self.total =
            vm.binary(&self.total, Operator::Add, &vm.binary(left, Operator::Multiply, right)?)?;
        Ok(())
    }

    fn settle(&mut self, vm: &Vm) -> PyResult<()> {
        self.has_settled = true;
        if let Some(sum) = self.precise.take() {
            self.total = vm.binary(&self.total, Operator::Add, &vm.new_float(sum.total()))?;
        }
        Ok(())
    }
}

#[natives("math")]
pub(super) mod functions {
    /// The sum of the numbers, rounded once.
    #[function]
    fn fsum(vm: &Vm, seq: &Value) -> PyResult<f64> {
        let mut sum = ExactSum::default();
        for term in vm.items(seq)? {
            sum.add(vm.to_float(&term?)?)
                .map_err(|_| vm.overflow_error("intermediate overflow in fsum"))?;
        }
        sum.total().map_err(|_| vm.value_error("-inf + inf in fsum"))
    }

    /// `start` times each of the items.
    #[function(parameters = "iterable, /, *, start=1")]
    fn prod(vm: &Vm, iterable: &Value, #[keyword] start: Option<Value>) -> PyResult {
        let start = start.unwrap_or(Value::small_int(1));
        vm.items(iterable)?
            .try_fold(start, |product, item| vm.binary(&product, Operator::Multiply, &item?))
    }

    /// The sum of the products of the items of `p` and `q`, pair by pair.
    #[function]
    fn sumprod(vm: &Vm, p: &Value, q: &Value) -> PyResult {
        let (mut lefts, mut rights) = (vm.items(p)?, vm.items(q)?);
        let mut sum = ProductSum { total: Value::small_int(0), precise: None, has_settled: false };
        loop {
            match (lefts.next().transpose()?, rights.next().transpose()?) {
                (Some(left), Some(right)) => sum.add(vm, &left, &right)?,
                (None, None) => return sum.settle(vm).map(|()| sum.total),
                _ => return Err(vm.value_error("Inputs are not the same length")),
            }
        }
    }

    /// The distance from the origin to a point.
    #[function]
    fn hypot(vm: &Vm, coordinates: &[Value]) -> PyResult<f64> {
        if let [x, y] = coordinates {
            return Ok(norm(&mut [vm.to_float(x)?, vm.to_float(y)?]));
        }
        Ok(norm(&mut coordinates.iter().map(|it| vm.to_float(it)).collect::<PyResult<Vec<_>>>()?))
    }

    /// The distance between two points.
    #[function]
    fn dist(vm: &Vm, p: &Value, q: &Value) -> PyResult<f64> {
        let (p, q) = (vm.to_tuple(p)?, vm.to_tuple(q)?);
        if p.len() != q.len() {
            return Err(vm.value_error("both points must have the same number of dimensions"));
        }
        if let ([a, b], [c, d]) = (&p[..], &q[..]) {
            let across = vm.to_float(a)? - vm.to_float(c)?;
            return Ok(norm(&mut [across, vm.to_float(b)? - vm.to_float(d)?]));
        }
        let differences =
            p.iter().zip(q.iter()).map(|(p, q)| Ok(vm.to_float(p)? - vm.to_float(q)?));
        Ok(norm(&mut differences.collect::<PyResult<Vec<_>>>()?))
    }
}
