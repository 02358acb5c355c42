//! `enumerate`, `zip`, `map` and `filter`.

use std::cell::Cell;
use std::slice;

use taipan_object::native::Callee;
use taipan_object::prelude::*;

use super::{Applied, iterator_class, itself};
use crate::container;
use crate::dict::iterator::DictIterator;

pub static ENUMERATE: ClassDef = iterator_class::<Enumerate>("enumerate")
    .doc("Pair each item of an iterable with a count.")
    .subclassable()
    .members(&[itself::MEMBERS, enumerate::MEMBERS, container::generic::MEMBERS]);

pub static ZIP: ClassDef = iterator_class::<Zip>("zip")
    .doc(
        "Give tuples of one item from each iterable, until one of them ends.\n\n\
         >>> list(zip('xyz', [10, 20]))\n\
         [('x', 10), ('y', 20)]",
    )
    .subclassable()
    .members(&[itself::MEMBERS, zip::MEMBERS]);

pub static MAP: ClassDef = iterator_class::<Map>("map")
    .doc("Call a function with one item from each iterable, until one of them ends.")
    .subclassable()
    .members(&[itself::MEMBERS, map::MEMBERS]);

pub static FILTER: ClassDef = iterator_class::<Filter>("filter")
    .doc("Give the items that a function accepts, or with None those that are true.")
    .subclassable()
    .members(&[itself::MEMBERS, new_filter::MEMBERS, filter::MEMBERS]);

#[derive(Payload)]
#[payload(ENUMERATE)]
struct Enumerate {
    source: Value,
    count: Field,
}

impl Enumerate {
    fn over_container(vm: &Vm, iterable: &Value, start: Option<&Value>) -> Option<Value> {
        let count = Field::new(vm.new_int(start.map_or(Some(0), Value::as_small_int)?));
        Some(vm.new_native(Enumerate { source: super::fresh::of_any(vm, iterable)?, count }).into())
    }

    fn next_pair(vm: &Vm, this: &Value) -> Option<(Value, Value)> {
        let this = this.payload::<Enumerate>()?;
        this.count.count_with(|| this.source.quick_next()).or_else(|| this.pair_with_tuple(vm))
    }

    /// For a `zip` or a dict's items. Apart, so that the usual case saves no registers.
    #[inline(never)]
    fn pair_with_tuple(&self, vm: &Vm) -> Option<(Value, Value)> {
        self.count.count_with(|| {
            let pair = match self.source.exact_payload::<Zip>(vm) {
                Some(zip) => zip.quick_pair(),
                None => DictIterator::next_pair(vm, &self.source),
            };
            Some(vm.new_tuple_of::<2>(pair?.into()).into())
        })
    }

    fn has_ended(vm: &Vm, this: &Value) -> Option<bool> {
        let source = &this.payload::<Enumerate>()?.source;
        source.has_quickly_ended().or_else(|| match source.exact_payload::<Zip>(vm) {
            Some(_) => Zip::has_ended(vm, source),
            None => DictIterator::has_ended(vm, source),
        })
    }
}

#[natives("enumerate")]
mod enumerate {
    #[new(parameters = "iterable, start=0", query = Enumerate::over_container)]
    fn new(vm: &Vm, class: &Class, #[named] iterable: &Value, start: Option<&Value>) -> PyResult {
        let count = Field::new(start.map_or(Ok(Value::small_int(0)), |start| vm.index(start))?);
        vm.value(vm.new_instance(class, Enumerate { source: vm.iterate(iterable)?, count }))
    }

    #[method(pair = Enumerate::next_pair, ended = Enumerate::has_ended)]
    fn __next__(vm: &Vm, enumerate: &Native<Enumerate>) -> PyResult<Option<(Value, Value)>> {
        let Some(item) = vm.relay_next(&enumerate.source)? else { return Ok(None) };
        let count = enumerate.count.get_or_none();
        enumerate.count.set(match count.as_small_int() {
            Some(small) => vm.new_int(small + 1),
            None => vm.binary(&count, Operator::Add, &Value::small_int(1))?,
        });
        Ok(Some((count, item)))
    }

    #[method]
    fn __reduce__(vm: &Vm, enumerate: &Native<Enumerate>) -> PyResult {
        let arguments = (&enumerate.source, enumerate.count.get());
        vm.value((vm.class_of(&enumerate.to_value()), arguments))
    }
}

/// Iterators that advance together.
#[derive(Trace)]
struct Lockstep {
    sources: Vec<Value>,
    /// Whether they must end together too.
    is_strict: Cell<bool>,
}

impl Lockstep {
    fn new(vm: &Vm, iterables: &[Value], is_strict: bool) -> PyResult<Lockstep> {
        let mut sources = Vec::with_capacity(iterables.len());
        for iterable in iterables {
            sources.push(vm.iterate(iterable)?);
        }
        Ok(Lockstep { sources, is_strict: Cell::new(is_strict) })
    }

    /// The next item of one source. `name` is for messages.
    #[inline(always)]
    fn item(&self, vm: &Vm, name: &str, position: usize) -> PyResult<Option<Value>> {
        match self.sources[position].quick_next() {
            None => self.item_by_class(vm, name, position),
            item => Ok(item),
        }
    }

    #[inline(never)]
    fn item_by_class(&self, vm: &Vm, name: &str, position: usize) -> PyResult<Option<Value>> {
        if !self.is_strict.get() {
            return vm.next_by_class(&self.sources[position]);
        }
        match vm.next(&self.sources[position])? {
            None => self.check_ends(vm, name, position).map(|()| None),
            item => Ok(item),
        }
    }

    /// One item from each source.
    #[inline(always)]
    fn step(&self, vm: &Vm, name: &str) -> PyResult<Option<Ref<Tuple>>> {
        let count = self.sources.len();
        let items = vm.gather_tuple(
            count,
            #[inline(always)]
            |position| self.item(vm, name, position),
        )?;
        Ok((items.len() == count && count > 0).then_some(items))
    }

    #[cold]
    fn check_ends(&self, vm: &Vm, name: &str, ended: usize) -> PyResult<()> {
        let mismatch = |position: usize, relation: &str| {
            let earlier = if position == 1 { " 1".to_owned() } else { format!("s 1-{position}") };
            let ordinal = position + 1;
            vm.value_error(format!(
                "{name}() argument {ordinal} is {relation} than argument{earlier}"
            ))
        };
        if ended > 0 {
            return Err(mismatch(ended, "shorter"));
        }
        for (position, source) in self.sources.iter().enumerate().skip(1) {
            if vm.next(source)?.is_some() {
                return Err(mismatch(position, "longer"));
            }
        }
        Ok(())
    }

    fn reduce(&self, vm: &Vm, owner: &impl Object, leading: &[Value]) -> PyResult {
        let class = vm.class_of(&owner.to_value());
        let arguments = vm.new_tuple(&[leading, &self.sources].concat());
        match self.is_strict.get() {
            true => vm.value((class, arguments, true)),
            false => vm.value((class, arguments)),
        }
    }
}

#[derive(Payload)]
#[payload(ZIP)]
pub(crate) struct Zip(Lockstep);

impl Zip {
    fn over_containers(
        vm: &Vm,
        first: &Value,
        second: &Value,
        third: Option<&Value>,
    ) -> Option<Value> {
        let containers = [first, second].into_iter().chain(third);
        let sources = containers.map(|it| super::fresh::of_any(vm, it)).collect::<Option<_>>()?;
        Some(vm.new_native(Zip(Lockstep { sources, is_strict: Cell::new(false) })).into())
    }

    #[inline]
    pub(crate) fn next_pair(_: &Vm, this: &Value) -> Option<(Value, Value)> {
        this.payload::<Zip>()?.quick_pair()
    }

    fn has_ended(_: &Vm, this: &Value) -> Option<bool> {
        let Lockstep { sources, is_strict } = &this.payload::<Zip>()?.0;
        let [first, second] = &sources[..] else { return None };
        let ends = [first.has_quickly_ended()?, second.has_quickly_ended()?];
        let may_differ = first.is(second) || is_strict.get() && ends[0] != ends[1];
        (!may_differ).then_some(ends[0] || ends[1])
    }

    /// How many pairs are left, if that shows at once.
    pub(crate) fn pair_count(vm: &Vm, this: &Value) -> Option<usize> {
        let [first, _] = &this.exact_payload::<Zip>(vm)?.0.sources[..] else { return None };
        let keys = first.payload::<ListIterator>().map(|it| it.remaining());
        keys.or_else(|| first.payload::<TupleIterator>().map(|it| it.remaining()))
    }

    #[inline(always)]
    fn quick_pair(&self) -> Option<(Value, Value)> {
        let [first, second] = &self.0.sources[..] else { return None };
        first.quick_next_with(second)
    }
}

#[natives("zip")]
mod zip {
    #[new(query = Zip::over_containers)]
    fn new(
        vm: &Vm,
        class: &Class,
        iterables: &[Value],
        #[default(false)] strict: bool,
    ) -> PyResult {
        vm.value(vm.new_instance(class, Zip(Lockstep::new(vm, iterables, strict)?)))
    }

    #[method(pair = Zip::next_pair, ended = Zip::has_ended)]
    fn __next__(vm: &Vm, zip: &Native<Zip>) -> PyResult<Option<Ref<Tuple>>> {
        zip.0.step(vm, "zip")
    }

    #[method]
    fn __reduce__(vm: &Vm, zip: &Native<Zip>) -> PyResult {
        zip.0.reduce(vm, zip, &[])
    }

    #[method]
    fn __setstate__(zip: &Native<Zip>, state: bool) {
        zip.0.is_strict.set(state);
    }
}

#[derive(Payload)]
#[payload(MAP)]
struct Map {
    function: Callee,
    arguments: Lockstep,
}

#[natives("map")]
mod map {
    #[new(parameters = "function, iterable, /, *iterables, strict=False")]
    fn new(
        vm: &Vm,
        class: &Class,
        arguments: &[Value],
        #[default(false)] strict: bool,
    ) -> PyResult {
        let Some((function, iterables @ [_, ..])) = arguments.split_first() else {
            return Err(vm.type_error("map() must have at least two arguments."));
        };
        let arguments = Lockstep::new(vm, iterables, strict)?;
        vm.value(vm.new_instance(class, Map { function: Callee::new(vm, function), arguments }))
    }

    #[method]
    fn __next__(vm: &Vm, map: &Native<Map>) -> PyResult<Option<Value>> {
        let Map { function, arguments } = &**map;
        if let [_] = arguments.sources[..] {
            return arguments.item(vm, "map", 0)?.map(|it| function.call(vm, &[it])).transpose();
        }
        arguments.step(vm, "map")?.map(|items| function.call(vm, &items)).transpose()
    }

    #[method]
    fn __reduce__(vm: &Vm, map: &Native<Map>) -> PyResult {
        map.arguments.reduce(vm, map, slice::from_ref(map.function.callable()))
    }

    #[method]
    fn __setstate__(map: &Native<Map>, state: bool) {
        map.arguments.is_strict.set(state);
    }
}

#[derive(Payload)]
#[payload(FILTER)]
struct Filter(Applied);

crate::applied_constructor!(new_filter, "filter", "function, iterable, /", Filter);

#[natives("filter")]
mod filter {
    #[method]
    fn __next__(vm: &Vm, filter: &Native<Filter>) -> PyResult<Option<Value>> {
        filter.0.next_judged(vm, true)
    }

    #[method]
    fn __reduce__(vm: &Vm, filter: &Native<Filter>) -> PyResult {
        let Applied { function, source, .. } = &filter.0;
        vm.value((vm.class_of(&filter.to_value()), (function.callable(), source)))
    }
}
