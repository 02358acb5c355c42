//! The iterators over sequences, and the builtin classes that wrap other iterators.

pub mod adapters;
mod applied;
pub(crate) mod fresh;
mod reversed;
pub mod sequence;

pub use applied::Applied;
pub use reversed::{REVERSED, Reversed};
use taipan_object::prelude::*;

/// A class of iterators, which Python code cannot call unless its members have a `__new__`.
pub const fn iterator_class<T: Payload>(name: &'static str) -> ClassDef {
    ClassDef::new(name).payload::<T>()
}

/// The `__iter__` of every iterator.
#[natives]
pub mod itself {
    #[method(role = Itself)]
    fn __iter__(iterator: Value) -> Value {
        iterator
    }
}

/// Looking it up can run Python code, so read the iterator's state afterwards.
pub(crate) fn builtin(vm: &Vm, name: &str) -> PyResult {
    let running = (vm.hooks().interpreter.function)(vm, 0);
    let builtins = running.map_or_else(|| vm.value(vm.builtins()), |it| Ok(it.builtins.clone()))?;
    let found = vm.find_item(&builtins, vm.intern(name).as_value())?;
    found.ok_or_else(|| vm.attribute_error(name))
}

/// The `__reduce__` of an iterator that `iter(iterable)` and then `__setstate__(state)` rebuild.
pub fn reduce_with_iter(vm: &Vm, iterable: Value, state: Option<Value>) -> PyResult {
    rebuilt_by(vm, builtin(vm, "iter")?, iterable, state)
}

fn rebuilt_by(vm: &Vm, maker: Value, argument: Value, state: Option<Value>) -> PyResult {
    match state {
        Some(state) => vm.value((maker, (argument,), state)),
        None => vm.value((maker, (argument,))),
    }
}

/// The `__reduce__` of an iterator that is rebuilt from a list of what `next` has left to give.
pub fn reduce_by_listing(vm: &Vm, mut next: impl FnMut() -> PyResult<Option<Value>>) -> PyResult {
    let rest: PyResult<Vec<Value>> = std::iter::from_fn(|| next().transpose()).collect();
    reduce_with_iter(vm, vm.value(rest)?, None)
}

/// The `__reduce__` of an iterator at a position in a sequence. `empty` stands in after the end.
pub fn reduce_position(
    vm: &Vm,
    place: impl FnOnce() -> Option<(Value, usize)>,
    empty: impl IntoValue,
) -> PyResult {
    let maker = builtin(vm, "iter")?;
    match place() {
        Some((sequence, position)) => rebuilt_by(vm, maker, sequence, Some(vm.value(position)?)),
        None => rebuilt_by(vm, maker, vm.value(empty)?, None),
    }
}

/// The argument of the `__setstate__` that goes with [`reduce_position`].
pub struct Position(pub usize);

impl FromArg<'_> for Position {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Position> {
        value.as_int().ok_or_else(|| vm.type_error("an integer is required"))?;
        Ok(Position(vm.to_integer::<isize>(value, "C ssize_t")?.max(0) as usize))
    }
}
