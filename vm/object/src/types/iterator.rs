//! `range`, and the iterators that `for` loops step without a call.

use std::cell::Cell;

use super::{Bytes, List, Set, Str, Tuple};
use crate::class::{Builtin, ShapeId};
use crate::native::{Lent, Role};
use crate::prelude::{Native, Object, Payload};
use crate::{Field, Handle, PyResult, Ref, Value, Vm, Word};

/// All four are exact ints, and the step is not zero.
#[derive(Payload)]
#[payload(Builtin::Range)]
pub struct Range {
    pub start: Value,
    pub stop: Value,
    pub step: Value,
    pub length: Value,
}

impl Range {
    /// `None` unless the bounds fit in 63 bits.
    #[inline]
    pub fn small_iterator(&self) -> Option<RangeIterator> {
        RangeIterator::new(
            self.start.as_small_int()?,
            self.stop.as_small_int()?,
            self.step.as_small_int()?,
        )
    }
}

/// Invariant: the `remaining` numbers all fit in 63 bits.
#[derive(Payload, Clone)]
#[payload(Builtin::RangeIterator)]
pub struct RangeIterator {
    /// Tagged, so that stepping needs no shifts.
    next: Cell<Word>,
    doubled_step: i64,
    remaining: Cell<u64>,
}

impl RangeIterator {
    /// `None` unless the bounds fit in 63 bits and the step is not zero.
    #[inline]
    pub fn new(start: i64, stop: i64, step: i64) -> Option<RangeIterator> {
        let (next, _, _) = (Word::int(start)?, Word::int(stop)?, Word::int(step)?);
        let distance = (if step < 0 { start - stop } else { stop - start }).max(0) as u64;
        let count = match step.unsigned_abs() {
            0 => return None,
            1 => distance,
            stride => distance.div_ceil(stride),
        };
        Some(RangeIterator {
            next: Cell::new(next),
            doubled_step: step * 2,
            remaining: Cell::new(count),
        })
    }

    #[inline(always)]
    pub fn next(&self) -> Option<Value> {
        self.remaining.set(self.remaining.get().checked_sub(1)?);
        let next = self.next.get();
        self.next.set(Word(next.0.wrapping_add_signed(self.doubled_step)));
        Some(Value::immediate(next))
    }

    /// The next number, the step, and how many numbers are left.
    pub fn state(&self) -> (i64, i64, u64) {
        (self.next.get().int_value(), self.doubled_step / 2, self.remaining.get())
    }

    pub fn skip(&self, count: u64) {
        let count = count.min(self.remaining.get());
        self.remaining.set(self.remaining.get() - count);
        self.next.set(Word(
            self.next.get().0.wrapping_add(count.wrapping_mul(self.doubled_step as u64)),
        ));
    }
}

macro_rules! indexed_iterators {
    ($($name:ident over $sequence:ty: |$items:ident, $index:ident| $get:expr;)*) => {$(
        #[derive(Payload)]
        #[payload(Builtin::$name)]
        pub struct $name {
            /// Empty once the iterator is exhausted.
            pub sequence: Field<Ref<$sequence>>,
            pub position: Cell<usize>,
        }

        impl $name {
            #[inline]
            pub fn new(sequence: Ref<$sequence>) -> $name {
                $name { sequence: Field::new(sequence), position: Cell::new(0) }
            }

            #[inline(always)]
            fn items(&self) -> Option<&$sequence> {
                // SAFETY: nothing changes the field during the borrow.
                (!self.sequence.is_empty()).then(|| unsafe { self.sequence.word().object() })
            }

            #[inline(always)]
            fn has_next(&self) -> bool {
                self.items().is_some_and(|items| self.position.get() < items.len())
            }

            #[inline]
            pub fn remaining(&self) -> usize {
                self.items().map_or(0, |items| items.len().saturating_sub(self.position.get()))
            }

            /// As `next`, but keeps the sequence at the end, so that it frees nothing.
            #[inline(always)]
            pub fn advance(&self) -> Option<Value> {
                let ($items, $index) = (self.items()?, self.position.get());
                let item = $get?;
                self.position.set($index + 1);
                Some(item)
            }

            #[inline]
            pub fn next(&self) -> Option<Value> {
                self.advance().or_else(|| {
                    self.sequence.take();
                    None
                })
            }
        }
    )*};
}

indexed_iterators! {
    ListIterator over List: |list, index| list.get(index);
    TupleIterator over Tuple: |tuple, index| tuple.get(index).cloned();
    BytesIterator over Bytes: |bytes, index| bytes.get(index).map(|it| Value::small_int((*it).into()));
}

/// Also the payload of the iterator over a string that is not ASCII.
#[derive(Payload)]
#[payload(Builtin::AsciiIterator)]
pub struct StrIterator {
    /// Empty once the iterator is exhausted.
    pub text: Field<Ref<Str>>,
    /// In bytes.
    pub offset: Cell<usize>,
}

impl StrIterator {
    /// The next character, if it is in ASCII and the VM has its string already.
    #[inline(always)]
    fn peek(&self) -> Option<Word> {
        let byte = Str::ascii_at(&self.text, self.offset.get())?;
        // SAFETY: there is a byte, so the field holds a string.
        unsafe { self.text.peek() }.vm().known_latin1_char(byte)
    }

    /// `None` changes nothing, and need not be the end.
    #[inline(always)]
    pub fn advance(&self) -> Option<Value> {
        let character = self.peek()?;
        self.offset.update(|offset| offset + 1);
        // SAFETY: the VM keeps it alive.
        Some(unsafe { Value::from_word(character.retain()) })
    }
}

#[derive(Payload, Clone)]
#[payload(Builtin::SetIterator)]
pub struct SetIterator {
    /// Empty once the iterator is exhausted.
    pub set: Field<Ref<Set>>,
    position: Cell<usize>,
    /// No set has the size that this gets after a change is noticed.
    expected_len: Cell<usize>,
    yielded: Cell<usize>,
}

impl SetIterator {
    #[inline]
    pub fn new(set: &Set) -> SetIterator {
        SetIterator {
            set: Field::new(set.to_ref()),
            position: Cell::new(0),
            expected_len: Cell::new(set.len()),
            yielded: Cell::new(0),
        }
    }

    /// `None` once the iterator is exhausted, or the set has another size.
    #[inline(always)]
    fn unchanged_set(&self) -> Option<&Set> {
        // SAFETY: nothing changes the field during the borrow.
        let set = (!self.set.is_empty()).then(|| unsafe { self.set.word().object::<Set>() })?;
        (set.len() == self.expected_len.get()).then_some(set)
    }

    #[inline(always)]
    pub fn has_changed(&self) -> bool {
        !self.set.is_empty() && self.unchanged_set().is_none()
    }

    pub fn remaining(&self) -> usize {
        self.unchanged_set().map_or(0, |set| set.len().saturating_sub(self.yielded.get()))
    }

    /// As `next`, but `None` changes nothing and need not be the end.
    #[inline(always)]
    pub fn advance(&self) -> Option<Value> {
        let set = self.unchanged_set()?;
        let position = set.next_position(self.position.get())?;
        self.position.set(position + 1);
        self.yielded.update(|count| count + 1);
        set.entry_at(position).map(|(key, _)| key)
    }

    #[inline]
    pub fn next(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if self.has_changed() {
            self.expected_len.set(usize::MAX);
            return Err(vm.runtime_error("Set changed size during iteration"));
        }
        Ok(self.advance().or_else(|| {
            self.set.take();
            None
        }))
    }
}

/// Iterates over an object that has only `__getitem__`.
#[derive(Payload)]
#[payload(Builtin::SequenceIterator)]
pub struct SequenceIterator {
    /// Empty once the iterator is exhausted.
    pub sequence: Field,
    pub position: Cell<usize>,
}

impl SequenceIterator {
    pub fn next(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(sequence) = self.sequence.get() else { return Ok(None) };
        let index = vm.new_int(self.position.get() as i64);
        let method = vm.shape_of(&sequence).class().lookup(crate::Name::__getitem__);
        let native = method.as_ref().and_then(Value::downcast::<super::NativeFunction>);
        let indexing =
            native.filter(|it| it.role() == Role::Indexing && it.usually_takes(&sequence));
        let item = if let Some(shortcut) = indexing.and_then(|it| it.definition.shortcut) {
            // SAFETY: both values are held until the shortcut has returned.
            let [sequence, index] = [&sequence, &index].map(|it| unsafe { Lent::new(it.word()) });
            shortcut(vm, Some(sequence), Some(index), None)
        } else {
            let item = vm.get_item(&sequence, &index);
            vm.suppress(Builtin::StopIteration, vm.suppress(Builtin::IndexError, item))?.flatten()
        };
        match item {
            Some(_) => self.position.set(self.position.get() + 1),
            None => drop(self.sequence.take()),
        }
        Ok(item)
    }
}

impl Value {
    /// The next item of an iterator over a list, a tuple, a range, bytes or ASCII. `None` changes
    /// nothing.
    #[inline(always)]
    pub fn quick_next(&self) -> Option<Value> {
        match self.simple_iterator()? {
            Simple::List(iterator) => iterator.advance(),
            Simple::Tuple(iterator) => iterator.advance(),
            Simple::Range(iterator) => iterator.next(),
            Simple::Bytes(iterator) => iterator.advance(),
            Simple::Ascii(iterator) => iterator.advance(),
        }
    }

    /// As [`Value::quick_next`], for two iterators of which neither advances unless both do.
    #[inline(always)]
    pub fn quick_next_with(&self, other: &Value) -> Option<(Value, Value)> {
        if !other.has_quick_next() || self.is(other) {
            return None;
        }
        Some((self.quick_next()?, other.quick_next()?))
    }

    /// Whether [`Value::quick_next`] would give an item.
    #[inline(always)]
    pub fn has_quick_next(&self) -> bool {
        let Some(iterator) = self.simple_iterator() else { return false };
        match iterator {
            Simple::List(iterator) => iterator.has_next(),
            Simple::Tuple(iterator) => iterator.has_next(),
            Simple::Range(iterator) => iterator.remaining.get() > 0,
            Simple::Bytes(iterator) => iterator.has_next(),
            Simple::Ascii(iterator) => iterator.peek().is_some(),
        }
    }

    /// Whether an iterator that [`Value::quick_next`] can step has no more items.
    #[inline]
    pub fn has_quickly_ended(&self) -> Option<bool> {
        match self.simple_iterator()? {
            Simple::Ascii(it) => Some(Str::ascii_at(&it.text, it.offset.get()).is_none()),
            _ => Some(!self.has_quick_next()),
        }
    }

    #[inline(always)]
    fn simple_iterator(&self) -> Option<Simple<'_>> {
        const LIST: ShapeId = Builtin::ListIterator.shape();
        const TUPLE: ShapeId = Builtin::TupleIterator.shape();
        const RANGE: ShapeId = Builtin::RangeIterator.shape();
        const BYTES: ShapeId = Builtin::BytesIterator.shape();
        const ASCII: ShapeId = Builtin::AsciiIterator.shape();
        let (shape, word) = (self.header()?.shape(), self.word());
        // SAFETY: the shape says what the payload is, and the handle keeps it alive.
        unsafe {
            match shape {
                LIST => Some(Simple::List(word.object())),
                TUPLE => Some(Simple::Tuple(word.object())),
                RANGE => Some(Simple::Range(word.object())),
                BYTES => Some(Simple::Bytes(word.object())),
                ASCII => Some(Simple::Ascii(word.object())),
                _ => None,
            }
        }
    }
}

/// An iterator that can be stepped without a call.
enum Simple<'a> {
    List(&'a Native<ListIterator>),
    Tuple(&'a Native<TupleIterator>),
    Range(&'a Native<RangeIterator>),
    Bytes(&'a Native<BytesIterator>),
    Ascii(&'a Native<StrIterator>),
}

impl Field {
    /// As [`Value::quick_next`], for the iterator that the field holds, if any.
    #[inline(always)]
    pub fn quick_next(&self) -> Option<Value> {
        if self.is_empty() {
            return None;
        }
        // SAFETY: the field is not empty, and stepping changes no field that holds an iterator.
        unsafe { self.peek() }.quick_next()
    }

    /// For a field that holds a small int: gives that with an item, if there is one, and adds one to it.
    #[inline(always)]
    pub fn count_with(&self, item: impl FnOnce() -> Option<Value>) -> Option<(Value, Value)> {
        let count = Some(self.word()).filter(|count| count.is_int())?;
        let (next, item) = (Word((count.0 as i64).checked_add(2)? as u64), item()?);
        // An int needs no release.
        std::mem::forget(self.replace(Some(Value::immediate(next))));
        Some((Value::immediate(count), item))
    }
}
