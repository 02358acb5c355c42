//! Subscripts, `len` and `in`.

use crate::class::{Builtin, Class};
use crate::types::{Dict, List, Set, Slice, Span, Str, Tuple};
use crate::{Name, PyResult, Value, Vm};

/// The position that an index, which may count from the end, names in a sequence.
#[inline(always)]
pub fn wrap_index(index: isize, len: usize) -> Option<usize> {
    if (index as usize) < len {
        return Some(index as usize);
    }
    std::hint::cold_path();
    Some(len.wrapping_add_signed(index)).filter(|position| index < 0 && *position < len)
}

impl Vm {
    /// `container[key]`.
    pub fn get_item(&self, container: &Value, key: &Value) -> PyResult {
        if let Some(list) = container.exact() {
            return self.list_item(list, key);
        }
        if let Some(dict) = container.exact::<Dict>() {
            return dict.get(self, key)?.ok_or_else(|| self.key_error(key));
        }
        if let Some(tuple) = container.exact() {
            return self.tuple_item(tuple, key);
        }
        if let Some(string) = container.exact() {
            return self.str_item(string, key);
        }
        match self.call_special(container, Name::__getitem__, std::slice::from_ref(key))? {
            Some(item) => Ok(item),
            None => self.subscript_class(container, key),
        }
    }

    fn subscript_class(&self, container: &Value, key: &Value) -> PyResult {
        let Some(class) = container.downcast::<Class>() else {
            return Err(self.type_error(format!(
                "'{}' object is not subscriptable",
                self.type_name(container)
            )));
        };
        if class.is_builtin(Builtin::Type) {
            return (self.hooks.intrinsics.generic_alias)(self, container, key);
        }
        match self.find_attr(container, Name::__class_getitem__)?.filter(|method| !method.is_none())
        {
            Some(method) => self.call(&method, std::slice::from_ref(key)),
            None => Err(self.type_error(format!("type '{class}' is not subscriptable"))),
        }
    }

    /// `None` in place of KeyError.
    pub fn find_item(&self, mapping: &Value, key: &Value) -> PyResult<Option<Value>> {
        match mapping.exact::<Dict>() {
            Some(dict) => dict.get(self, key),
            None => self.suppress(Builtin::KeyError, self.get_item(mapping, key)),
        }
    }

    /// The key as an index into a sequence of the kind that `noun` names.
    #[inline]
    pub fn sequence_index(&self, key: &Value, noun: &str) -> PyResult<isize> {
        match key.as_small_int() {
            Some(index) => Ok(index as isize),
            None if self.has_index(key) => self.to_index(key, Builtin::IndexError),
            None => Err(self.type_error(format!(
                "{noun} indices must be integers or slices, not {}",
                self.type_name(key)
            ))),
        }
    }

    /// `list.__getitem__`.
    pub fn list_item(&self, list: &List, key: &Value) -> PyResult {
        if let Some(slice) = key.downcast::<Slice>() {
            return Ok(list.slice(self, slice.resolve(self, || list.len())?).into());
        }
        let position = wrap_index(self.sequence_index(key, "list")?, list.len());
        position
            .and_then(|position| list.get(position))
            .ok_or_else(|| self.index_error("list index out of range"))
    }

    /// `tuple.__getitem__`.
    pub fn tuple_item(&self, tuple: &Tuple, key: &Value) -> PyResult {
        if let Some(slice) = key.downcast::<Slice>() {
            return Ok(tuple.slice(self, slice.resolve(self, || tuple.len())?).into());
        }
        let position = wrap_index(self.sequence_index(key, "tuple")?, tuple.len());
        position
            .map(|position| tuple[position].clone())
            .ok_or_else(|| self.index_error("tuple index out of range"))
    }

    /// `str.__getitem__`.
    pub fn str_item(&self, string: &Str, key: &Value) -> PyResult {
        if let Some(slice) = key.downcast::<Slice>() {
            return Ok(string.slice(self, slice.resolve(self, || string.len())?).into());
        }
        if !self.has_index(key) {
            return Err(self.type_error(format!(
                "string indices must be integers, not '{}'",
                self.type_name(key)
            )));
        }
        let position = wrap_index(self.to_index(key, Builtin::IndexError)?, string.len());
        let point = position.and_then(|position| string.code_point(position));
        point
            .map(|point| self.new_char(point).into())
            .ok_or_else(|| self.index_error("string index out of range"))
    }

    /// `container[start:stop:step]`, with no slice object where the container is a plain sequence.
    pub fn get_slice(&self, container: &Value, bounds: [&Value; 3]) -> PyResult {
        if let Some(list) = container.exact::<List>() {
            return Ok(list.slice(self, Span::resolve(self, bounds, || list.len())?).into());
        }
        if let Some(string) = container.exact::<Str>() {
            return Ok(string.slice(self, Span::resolve(self, bounds, || string.len())?).into());
        }
        if let Some(tuple) = container.exact::<Tuple>() {
            return Ok(tuple.slice(self, Span::resolve(self, bounds, || tuple.len())?).into());
        }
        if let Some(bytes) = container.exact::<crate::types::Bytes>() {
            return Ok(bytes.slice(self, Span::resolve(self, bounds, || bytes.len())?)?.into());
        }
        let [start, stop, step] = bounds.map(Value::clone);
        self.get_item(container, self.new_slice(start, stop, step).as_value())
    }

    /// `container[start:stop:step] = value`.
    pub fn set_slice(&self, container: &Value, bounds: [&Value; 3], value: &Value) -> PyResult<()> {
        if let Some(list) = container.exact() {
            return self.set_list_slice(list, bounds, Some(value));
        }
        let [start, stop, step] = bounds.map(Value::clone);
        self.set_item(container, self.new_slice(start, stop, step).as_value(), value)
    }

    pub fn set_item(&self, container: &Value, key: &Value, value: &Value) -> PyResult<()> {
        if let Some(list) = container.exact() {
            return self.set_list_item(list, key, Some(value));
        }
        if let Some(dict) = container.exact::<Dict>() {
            return dict.set(self, key, value.clone());
        }
        let result =
            self.call_special(container, Name::__setitem__, &[key.clone(), value.clone()])?;
        if result.is_some() {
            return Ok(());
        }
        if self.class_of(container).lookup(Name::__delitem__).is_some() {
            return Err(self.attribute_error("__setitem__"));
        }
        self.try_as_sequence(container, key)?;
        let name = self.type_name(container);
        Err(self.type_error(format!("'{name}' object does not support item assignment")))
    }

    pub fn delete_item(&self, container: &Value, key: &Value) -> PyResult<()> {
        if let Some(list) = container.exact() {
            return self.set_list_item(list, key, None);
        }
        if let Some(dict) = container.exact::<Dict>() {
            return dict.remove(self, key)?.map(drop).ok_or_else(|| self.key_error(key));
        }
        let result = self.call_special(container, Name::__delitem__, std::slice::from_ref(key))?;
        if result.is_some() {
            return Ok(());
        }
        let class = self.class_of(container);
        if class.definition().is_none() && class.lookup(Name::__setitem__).is_some() {
            return Err(self.attribute_error("__delitem__"));
        }
        let verb = if self.try_as_sequence(container, key)? { "doesn't" } else { "does not" };
        let name = self.type_name(container);
        Err(self.type_error(format!("'{name}' object {verb} support item deletion")))
    }

    /// Before CPython refuses to change an item, it works out the index if the container could be a
    /// sequence, and a program can see that. Says whether it would.
    #[cold]
    fn try_as_sequence(&self, container: &Value, key: &Value) -> PyResult<bool> {
        let class = self.class_of(container);
        let is_sequence = self.has_index(key)
            && (class.definition().is_none() || class.lookup(Name::__len__).is_some());
        if is_sequence {
            self.sequence_index(key, "sequence")?;
        }
        Ok(is_sequence)
    }

    /// `list.__setitem__`, or with `None` `list.__delitem__`.
    pub fn set_list_item(&self, list: &List, key: &Value, value: Option<&Value>) -> PyResult<()> {
        if let Some(slice) = key.downcast::<Slice>() {
            return self.set_list_slice(list, [&slice.start, &slice.stop, &slice.step], value);
        }
        let old = wrap_index(self.sequence_index(key, "list")?, list.len()).and_then(|position| {
            match value {
                Some(value) => list.set(position, value.clone()),
                None => list.remove(position),
            }
        });
        old.map(drop).ok_or_else(|| self.index_error("list assignment index out of range"))
    }

    fn set_list_slice(
        &self,
        list: &List,
        bounds: [&Value; 3],
        value: Option<&Value>,
    ) -> PyResult<()> {
        let step = self.slice_bound(bounds[2])?.unwrap_or(1).max(-isize::MAX);
        if step == 0 {
            return Err(self.value_error("slice step cannot be zero"));
        }
        let (start, stop) = (self.slice_bound(bounds[0])?, self.slice_bound(bounds[1])?);
        let Some(value) = value else {
            return self.delete_span(list, Span::new(start, stop, step, list.len()));
        };
        let collected;
        // SAFETY: no Python code runs from here on, and the source is not the list that changes.
        let new = match unsafe { value.plain_items() }.filter(|_| !value.is_object(list)) {
            Some(items) => items,
            None if !self.is_iterable(value) => {
                return Err(self.type_error("must assign iterable to extended slice"));
            }
            None => {
                collected = self.to_vec(value)?;
                &collected
            }
        };
        let span = Span::new(start, stop, step, list.len());
        if let Some(range) = span.contiguous() {
            return list.splice(self, range, new);
        }
        if new.len() != span.count {
            let (given, needed) = (new.len(), span.count);
            return Err(self.value_error(format!(
                "attempt to assign sequence of size {given} to extended slice of size {needed}"
            )));
        }
        span.indices().zip(new).for_each(|(position, item)| drop(list.set(position, item.clone())));
        Ok(())
    }

    fn delete_span(&self, list: &List, span: Span) -> PyResult<()> {
        if let Some(range) = span.contiguous() {
            return list.splice(self, range, &[]);
        }
        let (first, last) = (span.indices().next(), span.indices().next_back());
        let (mut doomed, mut left, mut position) = (first.min(last).unwrap_or(0), span.count, 0);
        list.edit(|items| {
            items.retain(|_| {
                let is_doomed = position == doomed && left > 0;
                if is_doomed {
                    (doomed, left) = (doomed.wrapping_add(span.step.unsigned_abs()), left - 1);
                }
                position += 1;
                !is_doomed
            })
        });
        Ok(())
    }

    pub fn len(&self, value: &Value) -> PyResult<usize> {
        self.find_len(value)?.ok_or_else(|| {
            self.type_error(format!("object of type '{}' has no len()", self.type_name(value)))
        })
    }

    /// `None` if the value has no `__len__`.
    #[inline]
    pub fn find_len(&self, value: &Value) -> PyResult<Option<usize>> {
        if let Some(len) = value.quick_len().or_else(|| self.native_len(value)) {
            return Ok(Some(len));
        }
        let Some(result) = self.call_special(value, Name::__len__, &[])? else { return Ok(None) };
        let result = self.index(&result)?;
        if result.as_int().is_some_and(|len| len.is_negative()) {
            return Err(self.value_error("__len__() should return >= 0"));
        }
        Ok(Some(self.to_index(&result, Builtin::OverflowError)? as usize))
    }

    /// `item in container`.
    pub fn contains(&self, container: &Value, item: &Value) -> PyResult<bool> {
        if let Some(dict) = container.exact::<Dict>() {
            return dict.contains(self, item);
        }
        // A set may be looked for in a set, as if it were frozen.
        if let Some(set) = container.exact::<Set>().filter(|_| item.downcast::<Set>().is_none()) {
            return set.contains(self, item);
        }
        if let (Some(text), Some(part)) = (container.exact::<Str>(), item.as_str()) {
            return Ok(taipan_text::search::find(text.as_bytes(), part.as_bytes()).is_some());
        }
        if let Some(list) = container.exact::<List>() {
            return Ok(self.position_in(list, item, 0..usize::MAX)?.is_some());
        }
        if let Some(tuple) = container.exact::<Tuple>() {
            return Ok(self.position_in(tuple, item, 0..usize::MAX)?.is_some());
        }
        let class = self.class_of(container);
        match class.lookup(Name::__contains__) {
            Some(method) if method.is_none() => {
                return Err(self.type_error(format!("'{class}' object is not a container")));
            }
            Some(method) => {
                let item = std::slice::from_ref(item);
                return self.is_true(&self.call_descriptor(&method, container, item)?);
            }
            None if !self.is_iterable(container)
                || class.lookup(Name::__iter__).is_some_and(|it| it.is_none()) =>
            {
                return Err(self.type_error(format!(
                    "argument of type '{class}' is not a container or iterable"
                )));
            }
            None => {}
        }
        for candidate in self.items(container)? {
            if self.same_or_equal(&candidate?, item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
