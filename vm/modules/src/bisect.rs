//! `_bisect`.

use std::cmp::Ordering;
use std::ops::Range;

use taipan_object::prelude::*;
use taipan_object::protocol::quick_order;

pub static MODULE: ModuleDef =
    ModuleDef::new("_bisect", "Binary search in sorted sequences.").members(&[functions::MEMBERS]);

/// Which side of equal items is wanted.
#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

fn key_of(vm: &Vm, key: Option<&Value>, item: Value) -> PyResult {
    match key {
        Some(key) => vm.call(key, &[item]),
        None => Ok(item),
    }
}

/// Halves the range for as long as comparing runs no Python code.
#[inline(always)]
fn narrow(items: &[Value], wanted: &Value, mut range: Range<isize>, side: Side) -> Range<isize> {
    while !range.is_empty() {
        let middle = (range.start as usize).midpoint(range.end as usize);
        let Some(order) = items.get(middle).and_then(|item| quick_order(item, wanted)) else {
            break;
        };
        let is_after = match side {
            Side::Left => order == Some(Ordering::Less),
            Side::Right => order != Some(Ordering::Greater),
        };
        range =
            if is_after { middle as isize + 1..range.end } else { range.start..middle as isize };
    }
    range
}

fn search(
    vm: &Vm,
    sequence: &Value,
    wanted: &Value,
    (low, high): (isize, Option<isize>),
    key: Option<&Value>,
    side: Side,
) -> PyResult<isize> {
    if low < 0 {
        return Err(vm.value_error("lo must be non-negative"));
    }
    let high = high
        .filter(|&high| high != -1)
        .map_or_else(|| vm.len(sequence).map(|len| len as isize), Ok)?;
    let mut range = low..high;
    if let (Some(list), None) = (sequence.exact::<List>(), key) {
        range = list.edit(|items| narrow(items, wanted, range, side));
    }
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        let item = key_of(vm, key, vm.get_item(sequence, &vm.new_int(middle as i64))?)?;
        let is_after = match side {
            Side::Left => vm.compare_bool(&item, Comparison::Less, wanted)?,
            Side::Right => !vm.compare_bool(wanted, Comparison::Less, &item)?,
        };
        range = if is_after { middle + 1..range.end } else { range.start..middle };
    }
    Ok(range.start)
}

macro_rules! functions {
    ($($side:ident $bisect:ident $insort:ident,)*) => {
        #[natives]
        mod functions {$(
            /// Return the index at which to insert `x` so that `a` stays sorted.
            #[function]
            fn $bisect(
                vm: &Vm, #[named] a: &Value, x: &Value, #[default(0)] lo: isize,
                #[or_none] hi: Option<isize>, #[keyword] #[or_none] key: Option<&Value>,
            ) -> PyResult<isize> {
                search(vm, a, x, (lo, hi), key, Side::$side)
            }

            /// Insert `x` so that `a` stays sorted.
            #[function]
            fn $insort(
                vm: &Vm, #[named] a: &Value, x: Value, #[default(0)] lo: isize,
                #[or_none] hi: Option<isize>, #[keyword] #[or_none] key: Option<&Value>,
            ) -> PyResult<()> {
                let index = search(vm, a, &key_of(vm, key, x.clone())?, (lo, hi), key, Side::$side)?;
                match a.exact::<List>() {
                    Some(list) => list.insert(vm, index as usize, x),
                    None => vm.call_method(a, "insert", &[vm.value(index)?, x]).map(drop),
                }
            }
        )*}
    };
}

functions!(Left bisect_left insort_left, Right bisect_right insort_right,);
