//! `slice`.

use taipan_object::prelude::*;

pub static SLICE: ClassDef = ClassDef::builtin(Builtin::Slice)
    .doc("The positions that start:stop:step selects.")
    .members(&[methods::MEMBERS, comparisons::MEMBERS]);

fn parts(slice: &Slice) -> [Value; 3] {
    [slice.start.clone(), slice.stop.clone(), slice.step.clone()]
}

crate::comparisons!(&Slice, compare);

fn compare(vm: &Vm, slice: &Slice, comparison: Comparison, other: &Value) -> PyResult {
    other.downcast().map_or(Ok(Value::NOT_IMPLEMENTED), |other| {
        vm.compare_items(parts(slice).into_iter(), comparison, parts(other).into_iter())
    })
}

/// The start, stop and step that select from a sequence of any length, however large.
pub(crate) fn indices(vm: &Vm, slice: &Slice, len: &IBig) -> PyResult<(IBig, IBig, IBig)> {
    let number = |bound: &Value| match bound.unless_none() {
        Some(bound) if !vm.has_index(bound) => {
            Err(vm.type_error("slice indices must be integers or None or have an __index__ method"))
        }
        bound => bound.map(|bound| vm.to_big_int(bound)).transpose(),
    };
    let step = number(&slice.step)?.unwrap_or(IBig::ONE);
    if step.is_zero() {
        return Err(vm.value_error("slice step cannot be zero"));
    }
    let descends = step < IBig::ZERO;
    let lowest = -IBig::from(descends);
    let highest = len + &lowest;
    let clamp = |bound: IBig| {
        let position = if bound < IBig::ZERO { bound + len } else { bound };
        position.clamp(lowest.clone(), highest.clone())
    };
    let (first, last) = if descends { (&highest, &lowest) } else { (&lowest, &highest) };
    let start = number(&slice.start)?.map_or_else(|| first.clone(), clamp);
    let stop = number(&slice.stop)?.map_or_else(|| last.clone(), clamp);
    Ok((start, stop, step))
}

#[natives("slice")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        first: Value,
        stop: Option<Value>,
        step: Option<Value>,
    ) -> Ref<Slice> {
        match stop {
            Some(stop) => vm.new_slice(first, stop, step.unwrap_or_default()),
            None => vm.new_slice(Value::NONE, first, Value::NONE),
        }
    }

    #[getter]
    fn start(slice: &Slice) -> &Value {
        &slice.start
    }

    #[getter]
    fn stop(slice: &Slice) -> &Value {
        &slice.stop
    }

    #[getter]
    fn step(slice: &Slice) -> &Value {
        &slice.step
    }

    #[method]
    fn __repr__(vm: &Vm, slice: &Slice) -> PyResult<TextBuf> {
        let mut out = TextBuf::from("slice(");
        crate::container::write_items(vm, &mut out, parts(slice).into_iter())?;
        out.push_str(")");
        Ok(out)
    }

    #[method]
    fn __hash__(vm: &Vm, slice: &Slice) -> PyResult<i64> {
        vm.hash_bounds(&parts(slice))
    }

    #[method]
    fn __reduce__(vm: &Vm, slice: &Slice) -> PyResult {
        vm.value((vm.class(Builtin::Slice), vm.new_tuple_from(parts(slice))))
    }

    /// The start, stop and step of the range of positions selected from `length` items.
    #[method]
    fn indices(vm: &Vm, slice: &Slice, length: IBig) -> PyResult<(IBig, IBig, IBig)> {
        if length < IBig::ZERO {
            return Err(vm.value_error("length should not be negative"));
        }
        super::indices(vm, slice, &length)
    }
}
