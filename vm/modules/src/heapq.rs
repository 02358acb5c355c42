//! `_heapq`. Items move exactly as in `heapq.py`, since programs print heaps.

use std::cmp::Ordering;

use taipan_object::prelude::*;
use taipan_object::protocol::quick_order;

pub static MODULE: ModuleDef =
    ModuleDef::new("_heapq", "Priority queues kept in lists.").members(&[functions::MEMBERS]);

/// A list with its greatest item on top if `MAX`, and otherwise its least.
struct Heap<'a, const MAX: bool> {
    vm: &'a Vm,
    items: &'a List,
}

impl<const MAX: bool> Heap<'_, MAX> {
    fn item(&self, index: usize) -> PyResult {
        self.items.get(index).ok_or_else(|| self.vm.index_error("index out of range"))
    }

    fn outranks(&self, first: &Value, second: &Value) -> PyResult<bool> {
        let (low, high) = if MAX { (second, first) } else { (first, second) };
        self.vm.compare_bool(low, Comparison::Less, high)
    }

    fn belongs_above(&self, first: usize, second: usize) -> PyResult<bool> {
        let length = self.items.len();
        let answer = self.outranks(&self.item(first)?, &self.item(second)?)?;
        if self.items.len() != length {
            return Err(self.vm.runtime_error("list changed size during iteration"));
        }
        Ok(answer)
    }

    fn swap(&self, first: usize, second: usize) {
        self.items.edit(|items| items.swap(first, second));
    }

    /// As [`Heap::belongs_above`], if that runs no Python code.
    #[inline(always)]
    fn quickly_above(items: &[Value], first: usize, second: usize) -> Option<bool> {
        let order = quick_order(items.get(first)?, items.get(second)?)?;
        Some(order == Some(if MAX { Ordering::Greater } else { Ordering::Less }))
    }

    fn raise(&self, mut index: usize, top: usize) -> PyResult<()> {
        let has_stopped = self.items.edit(|items| {
            while index > top && Self::quickly_above(items, index, (index - 1) / 2)? {
                items.swap(index, (index - 1) / 2);
                index = (index - 1) / 2;
            }
            Some(())
        });
        while has_stopped.is_none() && index > top && self.belongs_above(index, (index - 1) / 2)? {
            self.swap(index, (index - 1) / 2);
            index = (index - 1) / 2;
        }
        Ok(())
    }

    /// Sinks an item all the way and then raises it, which takes fewer comparisons than stopping.
    fn settle(&self, top: usize) -> PyResult<()> {
        self.vm.spend(1)?;
        let (mut index, length) = (top, self.items.len());
        self.items.edit(|items| {
            while let Some(is_left) = Self::quickly_above(items, 2 * index + 1, 2 * index + 2) {
                let child = 2 * index + 2 - usize::from(is_left);
                items.swap(index, child);
                index = child;
            }
        });
        while 2 * index + 1 < length {
            let left = 2 * index + 1;
            let child = if left + 1 == length || self.belongs_above(left, left + 1)? {
                left
            } else {
                left + 1
            };
            self.swap(index, child);
            index = child;
        }
        self.raise(index, top)
    }

    fn replace_top(&self, item: Value) -> PyResult {
        let top =
            self.items.set(0, item).ok_or_else(|| self.vm.index_error("index out of range"))?;
        self.settle(0).map(|()| top)
    }
}

macro_rules! functions {
    ($($max:literal $push:ident $pop:ident $replace:ident $pushpop:ident $heapify:ident,)*) => {
        #[natives]
        mod functions {$(
            /// Add an item to the heap.
            #[function]
            fn $push(vm: &Vm, items: &List, item: Value) -> PyResult<()> {
                items.push(vm, item)?;
                Heap::<$max> { vm, items }.raise(items.len() - 1, 0)
            }

            /// Remove and return the top item.
            #[function]
            fn $pop(vm: &Vm, items: &List) -> PyResult {
                let last = items.pop().ok_or_else(|| vm.index_error("index out of range"))?;
                if items.is_empty() { Ok(last) } else { Heap::<$max> { vm, items }.replace_top(last) }
            }

            /// Remove and return the top item, and then add `item`.
            #[function]
            fn $replace(vm: &Vm, items: &List, item: Value) -> PyResult {
                Heap::<$max> { vm, items }.replace_top(item)
            }

            /// Add `item`, and then remove and return the top item.
            #[function]
            fn $pushpop(vm: &Vm, items: &List, item: Value) -> PyResult {
                let heap = Heap::<$max> { vm, items };
                match items.get(0) {
                    Some(top) if heap.outranks(&top, &item)? => heap.replace_top(item),
                    _ => Ok(item),
                }
            }

            /// Make a list a heap, in linear time.
            #[function]
            fn $heapify(vm: &Vm, items: &List) -> PyResult<()> {
                (0..items.len() / 2).rev().try_for_each(|index| Heap::<$max> { vm, items }.settle(index))
            }
        )*}
    };
}

functions! {
    false heappush heappop heapreplace heappushpop heapify,
    true heappush_max heappop_max heapreplace_max heappushpop_max heapify_max,
}
