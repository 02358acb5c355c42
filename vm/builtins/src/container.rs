//! What lists, tuples and other containers have in common.

use std::ops::Range;

use taipan_object::BYTES_PER_CHECK;
use taipan_object::prelude::*;
pub use taipan_object::types::copy_of;

/// The right operand of `sequence * count`. A negative one counts as zero.
pub struct Count(pub usize);

impl FromArg<'_> for Count {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Count> {
        Ok(Count(vm.to_index(value, Builtin::OverflowError)?.max(0) as usize))
    }
}

/// Makes `items` hold its contents `count` times.
pub fn repeat<T: Clone>(vm: &Vm, items: &mut Vec<T>, count: usize) -> PyResult<()> {
    let total = items.len().checked_mul(count).ok_or_else(|| vm.memory_error())?;
    if let ([only], 1..) = (&items[..], count) {
        let only = only.clone();
        return vm.fill(items, count - 1, only);
    }
    vm.reserve(items, total.saturating_sub(items.len()))?;
    let original = items.len();
    // Each step copies whole rounds, and takes no longer than the limits can wait.
    let longest_step = (BYTES_PER_CHECK / size_of::<T>()).next_multiple_of(original.max(1));
    while items.len() < total {
        vm.check_limits().inspect_err(|_| items.truncate(original))?;
        items.extend_from_within(..items.len().min(total - items.len()).min(longest_step));
    }
    items.truncate(total);
    Ok(())
}

/// The `start` or `stop` of `index`.
#[derive(Clone, Copy)]
pub struct Bound(pub isize);

impl Bound {
    pub const START: Bound = Bound(0);
    pub const END: Bound = Bound(isize::MAX);

    /// May reach past `len`, since the sequence can grow during a search.
    pub fn until(self, stop: Bound, len: usize) -> Range<usize> {
        let position = |Bound(bound)| match usize::try_from(bound) {
            Ok(position) => position,
            Err(_) => len.saturating_add_signed(bound),
        };
        position(self)..position(stop)
    }
}

impl FromArg<'_> for Bound {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Bound> {
        if !vm.has_index(value) {
            return Err(vm.type_error("slice indices must be integers or have an __index__ method"));
        }
        vm.to_clamped_index(value).map(Bound)
    }
}

/// The first position in `range` whose item equals `wanted`. `item_at` is `None` past the end.
#[inline]
pub fn position(
    vm: &Vm,
    wanted: &Value,
    range: Range<usize>,
    item_at: impl Fn(usize) -> Option<Value>,
) -> PyResult<Option<usize>> {
    for (position, item) in range.map_while(|position| Some((position, item_at(position)?))) {
        if vm.same_or_equal(&item, wanted)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

pub fn count(vm: &Vm, wanted: &Value, mut items: impl Iterator<Item = Value>) -> PyResult<usize> {
    items.try_fold(0, |count, item| Ok(count + usize::from(vm.same_or_equal(&item, wanted)?)))
}

/// Appends the reprs of `items`, with commas between them.
pub fn write_items(vm: &Vm, out: &mut TextBuf, items: impl Iterator<Item = Value>) -> PyResult<()> {
    for (position, item) in items.enumerate() {
        if position > 0 {
            out.push_str(", ");
        }
        vm.write_repr(out, &item)?;
        vm.poll()?;
    }
    Ok(())
}

/// What `write` appends, between brackets; or `...` there for a container met inside itself.
pub fn bracketed(
    vm: &Vm,
    container: &impl Object,
    [open, close]: [&str; 2],
    write: impl FnOnce(&mut TextBuf) -> PyResult<()>,
) -> PyResult<TextBuf> {
    let mut out = TextBuf::with_capacity(64);
    out.push_str(open);
    if vm.unless_recursive(&container.to_value(), || write(&mut out))?.is_none() {
        out.push_str("...");
    }
    out.push_str(close);
    Ok(out)
}

/// Refuses keywords, unless `class` is a subclass of `base` whose own `__init__` may want them.
#[inline]
pub fn check_no_keywords(
    vm: &Vm,
    class: &Class,
    base: impl Into<ClassId>,
    keywords: Keywords<'_>,
) -> PyResult<()> {
    if keywords.is_empty() {
        return Ok(());
    }
    let base = vm.class(base);
    let initializer = |class: &Class| class.lookup(Name::__init__).map(|it| it.id());
    if initializer(class) != initializer(base) {
        return Ok(());
    }
    Err(vm.type_error(format!("{}() takes no keyword arguments", base.name())))
}

/// The third item of a `__reduce__` result.
pub fn pickled_state(vm: &Vm, object: &impl Object) -> PyResult {
    vm.call_method(&object.to_value(), "__getstate__", &[])
}

#[natives]
pub mod generic {
    /// Describe the types of the contents, for annotations.
    #[classmethod]
    fn __class_getitem__(vm: &Vm, class: &Value, #[name("object")] arguments: &Value) -> PyResult {
        (vm.hooks().intrinsics.generic_alias)(vm, class, arguments)
    }
}
