//! `iter` and `next`, and loops over iterables from Rust.

use std::cell::Cell;

use crate::class::Builtin;
use crate::heap::{Native, Object};
use crate::native::{Lent, NextFn};
use crate::types::*;
use crate::{Field, Name, PyResult, Raised, Ref, Value, Vm};

/// The items of an iterable. Makes the pending-call check as it goes.
pub struct Items<'vm> {
    vm: &'vm Vm,
    source: Source,
}

enum Source {
    List(Ref<List>, usize),
    Tuple(Ref<Tuple>, usize),
    Range(RangeIterator),
    Bytes(Ref<Bytes>, usize),
    /// With the size that the set must keep.
    Set(Ref<Set>, SetCursor, usize),
    Native(Value, NextFn),
    Other(Value),
}

impl Iterator for Items<'_> {
    type Item = PyResult;

    #[inline(always)]
    fn next(&mut self) -> Option<PyResult> {
        if let Err(raised) = self.vm.poll() {
            return Some(Err(raised));
        }
        match &mut self.source {
            Source::List(list, position) => list.get(*position).inspect(|_| *position += 1).map(Ok),
            Source::Tuple(tuple, position) => {
                tuple.get(*position).inspect(|_| *position += 1).cloned().map(Ok)
            }
            Source::Range(range) => range.next().map(Ok),
            Source::Bytes(bytes, position) => next_byte(bytes, position).map(Ok),
            Source::Set(set, cursor, len) if set.len() == *len => {
                set.next_entry(cursor).map(|(key, _)| Ok(key))
            }
            Source::Set(..) => {
                Some(Err(self.vm.runtime_error("Set changed size during iteration")))
            }
            Source::Native(iterator, next) => self.vm.call_next(*next, iterator).transpose(),
            Source::Other(iterator) => self.vm.next(iterator).transpose(),
        }
    }
}

#[inline(always)]
fn next_byte(bytes: &[u8], position: &mut usize) -> Option<Value> {
    bytes.get(*position).inspect(|_| *position += 1).map(|byte| Value::small_int((*byte).into()))
}

/// So many items of a native iterator are taken with no check between them.
const RUN: usize = 64;

/// Takes an item without running Python code or raising, or else changes nothing and returns false.
pub type Sink<'a> = &'a mut dyn FnMut(Lent) -> bool;

impl Items<'_> {
    /// The next item that `take` declines, under the rules of a [`Sink`].
    #[inline(always)]
    pub fn next_declined(
        &mut self,
        mut take: impl FnMut(&Value) -> bool,
    ) -> PyResult<Option<Value>> {
        let vm = self.vm;
        loop {
            let item = match &self.source {
                // Which items skip the pause depends on timing, and the use of fuel must not.
                Source::Native(source, _)
                    if source.is_exactly(Builtin::Generator) && !vm.is_metered() =>
                {
                    let drained = (vm.hooks.interpreter.drain)(vm, source, &mut |item| take(&item));
                    vm.suppress(Builtin::StopIteration, drained)?.flatten()
                }
                _ => self.next().transpose()?,
            };
            match item {
                Some(item) if take(&item) => {}
                other => return Ok(other),
            }
            if vm.is_metered() {
                continue;
            }
            if let Some(declined) = self.offer_run(&mut take) {
                return Ok(Some(declined));
            }
            if let Source::Native(iterator, next) = &self.source
                && !iterator.shape().is_builtin()
            {
                // The stack was checked for the last item.
                for _ in 0..RUN {
                    match next(vm, iterator) {
                        Ok(Some(item)) if take(&item) => {}
                        Ok(other) => return Ok(other),
                        Err(raised) => return vm.end_quietly(raised),
                    }
                }
            }
        }
    }

    /// Offers some items of a container with no checks between them, until one is declined.
    #[inline(always)]
    fn offer_run(&mut self, take: &mut impl FnMut(&Value) -> bool) -> Option<Value> {
        macro_rules! run_of {
            ($next:expr) => {{
                for _ in 0..RUN {
                    let item = $next?;
                    if !take(&item) {
                        return Some(item);
                    }
                }
                None
            }};
        }
        match &mut self.source {
            Source::List(list, position) => {
                run_of!(list.get(*position).inspect(|_| *position += 1))
            }
            Source::Tuple(tuple, position) => {
                run_of!(tuple.get(*position).inspect(|_| *position += 1).cloned())
            }
            Source::Set(set, cursor, len) if set.len() == *len => {
                run_of!(set.next_entry(cursor).map(|(key, _)| key))
            }
            Source::Range(range) => run_of!(range.next()),
            Source::Bytes(bytes, position) => run_of!(next_byte(bytes, position)),
            Source::Native(iterator, _) => run_of!(iterator.quick_next()),
            _ => None,
        }
    }
}

impl Vm {
    /// `iter(iterable)`.
    pub fn iterate(&self, iterable: &Value) -> PyResult {
        if let Some(list) = iterable.exact::<List>() {
            return Ok(self.new_native(ListIterator::new(list.to_ref())).into());
        }
        if let Some(tuple) = iterable.exact::<Tuple>() {
            return Ok(self.new_native(TupleIterator::new(tuple.to_ref())).into());
        }
        if let Some(iterator) = iterable.payload::<Range>().and_then(|range| range.small_iterator())
        {
            return Ok(self.new_native(iterator).into());
        }
        if iterable.is_exactly(Builtin::Generator) {
            return Ok(iterable.clone());
        }
        if let Some(set) = iterable.exact::<Set>() {
            return Ok(self.new_native(SetIterator::new(set)).into());
        }
        if let Some(bytes) = iterable.exact::<Bytes>() {
            return Ok(self.new_native(BytesIterator::new(bytes.to_ref())).into());
        }
        let class = self.class_of(iterable);
        let iterator = match class.lookup(Name::__iter__) {
            Some(method) if !method.is_none() => self.call_descriptor(&method, iterable, &[])?,
            None if self.is_sequence(iterable) => {
                let iterator = SequenceIterator {
                    sequence: Field::new(iterable.clone()),
                    position: Cell::new(0),
                };
                return Ok(self.new_native(iterator).into());
            }
            _ => return Err(self.type_error(format!("'{class}' object is not iterable"))),
        };
        if !self.is_iterator(&iterator) {
            return Err(self.type_error(format!(
                "iter() returned non-iterator of type '{}'",
                self.type_name(&iterator)
            )));
        }
        Ok(iterator)
    }

    /// Whether the value has `__getitem__` and is not known to be a mapping.
    pub fn is_sequence(&self, value: &Value) -> bool {
        let class = self.class_of(value);
        let is_native_mapping =
            class.definition().is_some() && class.has(crate::class::flags::MAPPING);
        value.downcast::<Dict>().is_none()
            && !is_native_mapping
            && class.lookup(Name::__getitem__).is_some()
    }

    /// Whether `iter` has anything to try.
    pub fn is_iterable(&self, value: &Value) -> bool {
        self.shape_of(value).class().lookup(Name::__iter__).is_some() || self.is_sequence(value)
    }

    #[inline]
    pub fn is_iterator(&self, value: &Value) -> bool {
        let class = self.shape_of(value).class();
        class.native_next().is_some() || class.lookup(Name::__next__).is_some()
    }

    /// `None` in place of StopIteration.
    #[inline]
    pub fn next(&self, iterator: &Value) -> PyResult<Option<Value>> {
        self.relay_next(iterator).or_else(|raised| self.end_quietly(raised))
    }

    /// For an iterator that ends with its source, and lets through any StopIteration that ends that.
    #[inline(always)]
    pub fn relay_next(&self, iterator: &Value) -> PyResult<Option<Value>> {
        match iterator.quick_next() {
            None => self.next_by_class(iterator),
            item => Ok(item),
        }
    }

    /// [`Vm::relay_next`], once [`Value::quick_next`] has been tried.
    #[inline]
    pub fn next_by_class(&self, iterator: &Value) -> PyResult<Option<Value>> {
        match self.shape_of(iterator).class().native_next() {
            Some(next) => self.check_stack().and_then(|()| next(self, iterator)),
            None => self.next_by_method(iterator),
        }
    }

    #[inline(never)]
    fn next_by_method(&self, iterator: &Value) -> PyResult<Option<Value>> {
        let item = self.call_special(iterator, Name::__next__, &[])?.ok_or_else(|| {
            self.type_error(format!("'{}' object is not an iterator", self.type_name(iterator)))
        });
        item.map(Some)
    }

    /// Turns a StopIteration into the plain end of an iterator.
    pub fn end_quietly(&self, raised: Raised) -> PyResult<Option<Value>> {
        self.catch_only(raised, Builtin::StopIteration).map(|_| None)
    }

    /// Calls the `__next__` of a native class, which may let a StopIteration through.
    #[inline]
    pub fn call_next(&self, next: NextFn, iterator: &Value) -> PyResult<Option<Value>> {
        self.check_stack()?;
        next(self, iterator).or_else(|raised| self.end_quietly(raised))
    }

    /// `next(iterator)`, whose StopIteration keeps its value.
    pub fn next_or_raise(&self, iterator: &Value) -> PyResult {
        self.relay_next(iterator)?.ok_or_else(|| self.stop_iteration(Value::NONE))
    }

    #[inline]
    pub fn items(&self, iterable: &Value) -> PyResult<Items<'_>> {
        let source = if let Some(list) = iterable.exact::<List>() {
            Source::List(list.to_ref(), 0)
        } else if let Some(tuple) = iterable.exact::<Tuple>() {
            Source::Tuple(tuple.to_ref(), 0)
        } else if let Some(range) =
            iterable.downcast::<Native<Range>>().and_then(|range| range.small_iterator())
        {
            Source::Range(range)
        } else if let Some(set) = iterable.exact::<Set>() {
            Source::Set(set.to_ref(), SetCursor::default(), set.len())
        } else if let Some(bytes) = iterable.exact::<Bytes>() {
            Source::Bytes(bytes.to_ref(), 0)
        } else {
            let iterator = self.iterate(iterable)?;
            match self.class_of(&iterator).native_next() {
                Some(next) => Source::Native(iterator, next),
                None => Source::Other(iterator),
            }
        };
        Ok(Items { vm: self, source })
    }

    /// Appends all the items of a builtin container at once. `None` for any other iterable.
    #[inline]
    fn append_contents(&self, list: &List, source: &Value) -> Option<PyResult<()>> {
        // Only a source that cannot change lets other code run meanwhile.
        let poll = |count: usize| self.burn(count as u32);
        Some(if let Some(dict) = source.exact::<Dict>() {
            DictPart::Keys.append_all(self, dict, list)
        } else if let Some(text) = source.exact::<Str>() {
            list.extend_with(
                self,
                text.len(),
                text.code_points().map(|it| self.new_char(it).into()),
                poll,
            )
        } else if let Some(bytes) = source.exact::<Bytes>() {
            list.extend_with(
                self,
                bytes.len(),
                bytes.iter().map(|it| Value::small_int((*it).into())),
                poll,
            )
        } else if let Some(set) = source.exact::<Set>() {
            list.extend_with(self, set.len(), set.entries().map(|(key, _)| key), |count| {
                self.spend(count)
            })
        } else if let Some(range) = source.payload::<Range>() {
            let range = range.small_iterator()?;
            list.extend_with(
                self,
                range.state().2 as usize,
                std::iter::from_fn(|| range.next()),
                poll,
            )
        } else {
            let (dict, part) = (self.hooks.intrinsics.dict_view)(self, source)?;
            part.append_all(self, &dict, list)
        })
    }

    /// `list.extend`, for an iterable that is not an exact list or tuple.
    pub(crate) fn append_items(&self, list: &List, iterable: &Value) -> PyResult<()> {
        let is_generator = iterable.is_exactly(Builtin::Generator);
        if let Some(done) = (!is_generator).then(|| self.append_contents(list, iterable)).flatten()
        {
            return done;
        }
        let mut items = self.items(iterable)?;
        let hint = if is_generator { 0 } else { self.length_hint(iterable, 0)? };
        // A hint that no list could meet is taken for a mistake.
        list.reserve(self, if list.len() + hint > isize::MAX as usize { 0 } else { hint })?;
        if let Source::Native(iterator, next) = &items.source
            && !iterator.is_exactly(Builtin::Generator)
        {
            self.check_stack()?;
            loop {
                self.poll()?;
                match next(self, iterator) {
                    Ok(Some(item)) => list.push(self, item)?,
                    Ok(None) => return Ok(()),
                    Err(raised) => return self.end_quietly(raised).map(drop),
                }
            }
        }
        let push =
            |item: &Value| list.len() < list.capacity() && list.push(self, item.clone()).is_ok();
        while let Some(item) = items.next_declined(push)? {
            list.push(self, item)?;
        }
        Ok(())
    }

    pub fn to_vec(&self, iterable: &Value) -> PyResult<Vec<Value>> {
        // SAFETY: the items are copied at once.
        if let Some(items) = unsafe { iterable.plain_items() } {
            return self.check_room_for_library(size_of_val(items)).map(|()| clones_of(items));
        }
        let list = self.new_list(Vec::new());
        list.extend(self, iterable)?;
        Ok(list.take())
    }

    /// `tuple(iterable)`.
    pub fn to_tuple(&self, iterable: &Value) -> PyResult<Ref<Tuple>> {
        if let Some(tuple) = iterable.exact::<Tuple>() {
            return Ok(tuple.to_ref());
        }
        // SAFETY: the items are copied at once.
        match unsafe { iterable.plain_items() } {
            Some(items) => self.check_room(size_of_val(items)).map(|()| self.new_tuple(items)),
            None => {
                let items = self.to_vec(iterable)?;
                self.check_room(2 * size_of_val(&*items)).map(|()| self.new_tuple_from(items))
            }
        }
    }

    /// `operator.length_hint`.
    pub fn length_hint(&self, value: &Value, default: usize) -> PyResult<usize> {
        if let Some(len) = self.suppress(Builtin::TypeError, self.find_len(value))?.flatten() {
            return Ok(len);
        }
        let hint = self
            .suppress(Builtin::TypeError, self.call_special(value, Name::__length_hint__, &[]))?;
        let Some(hint) = hint.flatten().filter(|hint| !hint.is_not_implemented()) else {
            return Ok(default);
        };
        if hint.as_int().is_none() {
            return Err(self.type_error(format!(
                "__length_hint__ must be an integer, not {}",
                self.type_name(&hint)
            )));
        }
        let hint: isize = self.to_integer(&hint, "C ssize_t")?;
        usize::try_from(hint).map_err(|_| self.value_error("__length_hint__() should return >= 0"))
    }
}
