//! `range`.

pub mod iterator;

use dashu_int::ops::DivRem;
use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use crate::slice;

pub static RANGE: ClassDef = ClassDef::builtin(Builtin::Range)
    .doc("The integers from start up to, but without, stop, a step apart.")
    .payload::<Range>()
    .with(flags::SEQUENCE)
    .members(&[methods::MEMBERS, comparisons::MEMBERS]);

/// The numbers of a range, in a form that is easy to compute with.
#[derive(Clone, Trace)]
struct Progression {
    start: IBig,
    step: IBig,
    len: IBig,
}

fn big(number: &Value) -> IBig {
    number.as_int().map(|number| number.to_big().into_owned()).unwrap_or_default()
}

impl Progression {
    fn of(range: &Range) -> Progression {
        Progression { start: big(&range.start), step: big(&range.step), len: big(&range.length) }
    }

    fn at(&self, position: &IBig) -> IBig {
        &self.start + position * &self.step
    }

    fn has_position(&self, position: &IBig) -> bool {
        (&IBig::ZERO..&self.len).contains(&position)
    }

    fn position_of(&self, number: IBig) -> Option<IBig> {
        let (position, remainder) = (number - &self.start).div_rem(&self.step);
        (remainder.is_zero() && self.has_position(&position)).then_some(position)
    }

    fn to_range(&self, vm: &Vm) -> PyResult {
        new_big_range(vm, [self.start.clone(), self.at(&self.len), self.step.clone()])
    }
}

/// The start, the step and the length, if the bounds and the length are all small ints.
#[inline]
fn small(range: &Range) -> Option<(i64, i64, usize)> {
    range.stop.as_small_int()?;
    Some((
        range.start.as_small_int()?,
        range.step.as_small_int()?,
        range.length.as_small_int()? as usize,
    ))
}

/// `range[key]`, where machine integers are enough. `None` leaves errors to the general case.
#[inline]
fn small_item(vm: &Vm, range: &Range, key: &Value) -> Option<PyResult> {
    let (start, step, len) = small(range)?;
    let at =
        |position: isize| Some(vm.new_int(start.checked_add(step.checked_mul(position as i64)?)?));
    if let Some(index) = key.as_small_int() {
        return at(wrap_index(index as isize, len)? as isize).map(Ok);
    }
    let slice = key.downcast::<Slice>()?;
    let bound = |value: &Value| {
        if value.is_none() { Some(None) } else { Some(Some(value.as_small_int()? as isize)) }
    };
    let stride = bound(&slice.step)?.map_or(Some(1), |stride| (stride != 0).then_some(stride))?;
    let clamp = |bound| Span::new(bound, None, stride, len).start;
    let stop = bound(&slice.stop)?
        .map_or(if stride < 0 { -1 } else { len as isize }, |it| clamp(Some(it)));
    Some(new_range(
        vm,
        at(clamp(bound(&slice.start)?))?,
        at(stop)?,
        vm.new_int(step.checked_mul(stride as i64)?),
    ))
}

/// From exact ints.
#[inline]
pub fn new_range(vm: &Vm, start: Value, stop: Value, step: Value) -> PyResult {
    if step.as_small_int() == Some(0) {
        return Err(vm.value_error("range() arg 3 must not be zero"));
    }
    let length = match (start.as_small_int(), stop.as_small_int(), step.as_small_int()) {
        (Some(start), Some(stop), Some(step @ (1 | -1))) => {
            vm.new_int(((stop - start) * step).max(0))
        }
        _ => length_of(vm, &start, &stop, &step)?,
    };
    Ok(vm.new_native(Range { start, stop, step, length }).into())
}

#[inline(never)]
fn length_of(vm: &Vm, start: &Value, stop: &Value, step: &Value) -> PyResult {
    if let (Some(start), Some(stop), Some(step)) =
        (start.as_small_int(), stop.as_small_int(), step.as_small_int())
        && let Some(numbers) = RangeIterator::new(start, stop, step)
    {
        return Ok(vm.new_int(numbers.state().2 as i64));
    }
    let (distance, step) = (big(stop) - big(start), big(step));
    let (length, _) = vm.big_divide(&(distance + &step - step.signum()), &step)?;
    Ok(vm.new_big_int(length.max(IBig::ZERO)))
}

fn new_big_range(vm: &Vm, bounds: [IBig; 3]) -> PyResult {
    let [start, stop, step] = bounds.map(|bound| vm.new_big_int(bound));
    new_range(vm, start, stop, step)
}

/// The length, start and step, with `None` for those that make no difference to the numbers.
fn essence(range: &Range) -> [Value; 3] {
    let len = range.length.as_small_int().unwrap_or(i64::MAX);
    let from_len = |least, part: &Value| if len >= least { part.clone() } else { Value::NONE };
    [range.length.clone(), from_len(1, &range.start), from_len(2, &range.step)]
}

crate::comparisons!(&Native<Range>, compare; __eq__ Equal, __ne__ NotEqual);

fn compare(vm: &Vm, range: &Range, comparison: Comparison, other: &Value) -> PyResult {
    other.payload::<Range>().map_or(Ok(Value::NOT_IMPLEMENTED), |other| {
        vm.compare_items(essence(range).into_iter(), comparison, essence(other).into_iter())
    })
}

/// Whether `==` with the value is sure to be that of ints.
fn is_plain_int(value: &Value) -> bool {
    value.is_exactly(Builtin::Int) || value.as_bool().is_some()
}

fn position_of(vm: &Vm, range: &Native<Range>, value: &Value) -> PyResult<Option<IBig>> {
    if is_plain_int(value) {
        return Ok(Progression::of(range).position_of(big(value)));
    }
    for (position, number) in vm.items(&range.to_value())?.enumerate() {
        if vm.same_or_equal(&number?, value)? {
            return Ok(Some(position.into()));
        }
    }
    Ok(None)
}

/// `range(stop)` and `range(start, stop)`.
fn up_to(vm: &Vm, first: &Value, second: Option<&Value>) -> Option<Value> {
    let (start, stop) = match second {
        Some(stop) => (first.as_small_int()?, stop.as_small_int()?),
        None => (0, first.as_small_int()?),
    };
    let [start, stop, step, length] =
        [start, stop, 1, (stop - start).max(0)].map(|it| vm.new_int(it));
    Some(vm.new_native(Range { start, stop, step, length }).into())
}

/// `reversed(range)`, if the numbers are small.
pub(crate) fn reverse_small(vm: &Vm, range: &Value) -> Option<Value> {
    let (start, step, len) = small(range.payload()?)?;
    let numbers = RangeIterator::new(start + (len as i64 - 1) * step, start - step, -step)?;
    Some(vm.new_native(numbers).into())
}

#[natives("range")]
mod methods {
    #[new(query = super::up_to)]
    fn new(
        vm: &Vm,
        _: &Class,
        first: &Value,
        stop: Option<&Value>,
        step: Option<&Value>,
    ) -> PyResult {
        let (start, stop) = match stop {
            Some(stop) => (vm.index(first)?, vm.index(stop)?),
            None => (Value::small_int(0), vm.index(first)?),
        };
        new_range(vm, start, stop, step.map_or(Ok(Value::small_int(1)), |step| vm.index(step))?)
    }

    #[getter]
    fn start(range: &Native<Range>) -> &Value {
        &range.start
    }

    #[getter]
    fn stop(range: &Native<Range>) -> &Value {
        &range.stop
    }

    #[getter]
    fn step(range: &Native<Range>) -> &Value {
        &range.step
    }

    #[method(query = crate::shortcuts::range_len)]
    fn __len__(vm: &Vm, range: &Native<Range>) -> PyResult<isize> {
        vm.to_integer(&range.length, "C ssize_t")
    }

    #[method]
    fn __bool__(range: &Native<Range>) -> bool {
        range.length.as_small_int() != Some(0)
    }

    #[method]
    fn __getitem__(vm: &Vm, range: &Native<Range>, key: &Value) -> PyResult {
        if let Some(item) = small_item(vm, range, key) {
            return item;
        }
        let numbers = Progression::of(range);
        if let Some(slice) = key.downcast() {
            let (start, stop, step) = slice::indices(vm, slice, &numbers.len)?;
            let step = vm.big_multiply(&step, &numbers.step)?;
            return new_big_range(vm, [numbers.at(&start), numbers.at(&stop), step]);
        }
        if !vm.has_index(key) {
            vm.sequence_index(key, "range")?;
        }
        let index = vm.to_big_int(key)?;
        let position = if index < IBig::ZERO { index + &numbers.len } else { index };
        match numbers.has_position(&position) {
            true => Ok(vm.new_big_int(numbers.at(&position))),
            false => Err(vm.index_error("range object index out of range")),
        }
    }

    #[method]
    fn __contains__(vm: &Vm, range: &Native<Range>, key: &Value) -> PyResult<bool> {
        let small = [&range.start, key, &range.stop, &range.step].map(Value::as_small_int);
        if let [Some(start), Some(number), Some(stop), Some(step)] = small {
            let span = if step > 0 { start..stop } else { stop + 1..start + 1 };
            return Ok(span.contains(&number) && (step == 1 || (number - start) % step == 0));
        }
        Ok(position_of(vm, range, key)?.is_some())
    }

    #[method]
    fn __iter__(vm: &Vm, range: &Native<Range>) -> Value {
        iterator::over(vm, Progression::of(range))
    }

    /// Iterate from the last number to the first.
    #[method]
    fn __reversed__(vm: &Vm, range: &Native<Range>) -> Value {
        if let Some(iterator) = reverse_small(vm, &range.to_value()) {
            return iterator;
        }
        let numbers = Progression::of(range);
        let start = numbers.at(&(&numbers.len - 1));
        iterator::over(vm, Progression { start, step: -numbers.step, len: numbers.len })
    }

    #[method]
    fn __hash__(vm: &Vm, range: &Native<Range>) -> PyResult<i64> {
        vm.hash_items(&essence(range))
    }

    #[method]
    fn __repr__(vm: &Vm, range: &Native<Range>) -> PyResult<String> {
        let (start, stop) = (vm.repr(&range.start)?, vm.repr(&range.stop)?);
        Ok(match range.step.as_small_int() {
            Some(1) => format!("range({start}, {stop})"),
            _ => format!("range({start}, {stop}, {})", vm.repr(&range.step)?),
        })
    }

    #[method]
    fn __reduce__(vm: &Vm, range: &Native<Range>) -> PyResult {
        vm.value((vm.class(Builtin::Range), (&range.start, &range.stop, &range.step)))
    }

    /// How many of the numbers equal `value`.
    #[method]
    fn count(vm: &Vm, range: &Native<Range>, value: &Value) -> PyResult<usize> {
        if is_plain_int(value) {
            return Ok(position_of(vm, range, value)?.is_some().into());
        }
        let mut numbers = vm.items(&range.to_value())?;
        numbers.try_fold(0, |count, it| Ok(count + usize::from(vm.same_or_equal(&it?, value)?)))
    }

    /// The position of `value`.
    #[method]
    fn index(vm: &Vm, range: &Native<Range>, value: &Value) -> PyResult<IBig> {
        position_of(vm, range, value)?.ok_or_else(|| match is_plain_int(value) {
            true => vm.value_error("range.index(x): x not in range"),
            false => vm.value_error("sequence.index(x): x not in sequence"),
        })
    }
}
