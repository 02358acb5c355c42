//! Iterators over selections from pools of items. Each steps a row of indices, like an odometer.

use std::cell::{Cell, RefCell};

use taipan_object::prelude::*;

use super::make;

#[derive(Trace)]
struct Odometer {
    /// `None` once it has run through.
    indices: Counted<RefCell<Option<Vec<usize>>>>,
    has_started: Cell<bool>,
}

impl Odometer {
    fn new(vm: &Vm, length: Option<usize>, initial: fn(usize) -> usize) -> PyResult<Odometer> {
        let mut indices = Vec::new();
        vm.reserve(&mut indices, length.unwrap_or(0))?;
        indices.extend((0..length.unwrap_or(0)).map(initial));
        Ok(Odometer {
            indices: Counted(RefCell::new(length.map(|_| indices))),
            has_started: Cell::new(false),
        })
    }
}

/// An iterator that an [`Odometer`] drives.
trait Selections: Payload {
    fn odometer(&self) -> &Odometer;
    /// How many items a selection has.
    fn width(&self) -> usize;
    fn pool(&self, place: usize) -> &Tuple;
    /// Fails at the end.
    fn step(&self, indices: &mut [usize]) -> Option<()>;

    /// Moves on, and gives `read` the indices of the selection.
    #[inline(always)]
    fn advance<T>(&self, read: impl FnOnce(&[usize]) -> T) -> Option<T> {
        let mut state = self.odometer().indices.borrow_mut();
        let indices = state.as_mut()?;
        if self.odometer().has_started.replace(true) && self.step(indices).is_none() {
            *state = None;
            return None;
        }
        Some(read(&indices[..self.width()]))
    }

    #[inline(always)]
    fn next(&self, vm: &Vm) -> Option<Ref<Tuple>> {
        self.advance(
            #[inline(always)]
            |indices| {
                let item = |place: usize| self.pool(place)[indices[place]].clone();
                match indices.len() {
                    2 => vm.new_tuple_of([item(0), item(1)]),
                    3 => vm.new_tuple_of([item(0), item(1), item(2)]),
                    width => vm.new_tuple_from((0..width).map(item)),
                }
            },
        )
    }

    fn next_pair(_: &Vm, this: &Value) -> Option<(Value, Value)> {
        let this = this.payload::<Self>().filter(|it| it.width() == 2)?;
        this.advance(|indices| (this.pool(0)[indices[0]].clone(), this.pool(1)[indices[1]].clone()))
    }
}

/// Implements [`Selections`], and defines `$module::MEMBERS` with its `__next__`.
macro_rules! selections {
    ($payload:ident, $module:ident, $owner:tt, |$this:ident| $width:expr, |$place:pat_param| $pool:expr, |$indices:ident| $step:expr) => {
        impl Selections for $payload {
            #[inline(always)]
            fn odometer(&self) -> &Odometer {
                &self.odometer
            }

            #[inline(always)]
            fn width(&self) -> usize {
                let $this = self;
                $width
            }

            #[inline(always)]
            fn pool(&self, $place: usize) -> &Tuple {
                let $this = self;
                $pool
            }

            #[inline(always)]
            fn step(&self, $indices: &mut [usize]) -> Option<()> {
                let $this = self;
                $step
            }
        }

        #[natives($owner)]
        mod $module {
            #[method(pair = $payload::next_pair)]
            fn __next__(vm: &Vm, this: &Native<$payload>) -> Option<Ref<Tuple>> {
                Selections::next(&**this, vm)
            }
        }
    };
}

fn width(vm: &Vm, r: isize) -> PyResult<usize> {
    usize::try_from(r).map_err(|_| vm.value_error("r must be non-negative"))
}

iterator! {
    PRODUCT "product" product, next_product "Yield the tuples that nested loops over the iterables would."
    struct Product { pools: Vec<Ref<Tuple>>, odometer: Odometer }
}

#[natives("product")]
mod product {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        iterables: &[Value],
        #[keyword]
        #[default(1)]
        repeat: isize,
    ) -> PyResult {
        let repeat = usize::try_from(repeat)
            .map_err(|_| vm.value_error("repeat argument cannot be negative"))?;
        let width = iterables
            .len()
            .checked_mul(repeat)
            .filter(|&width| width <= isize::MAX as usize / size_of::<usize>());
        let width = width.ok_or_else(|| vm.overflow_error("repeat argument too large"))?;
        let distinct =
            iterables.iter().take(width).map(|it| vm.to_tuple(it)).collect::<PyResult<Vec<_>>>()?;
        let mut pools = Vec::new();
        vm.reserve(&mut pools, width)?;
        pools.extend(distinct.iter().cycle().take(width).cloned());
        let length = distinct.iter().all(|pool| !pool.is_empty()).then_some(width);
        make(vm, class, Product { pools, odometer: Odometer::new(vm, length, |_| 0)? })
    }
}

selections!(
    Product,
    next_product,
    "product",
    |this| this.pools.len(),
    |place| &this.pools[place],
    |indices| {
        for (index, pool) in indices.iter_mut().zip(&this.pools).rev() {
            *index += 1;
            if *index < pool.len() {
                return Some(());
            }
            *index = 0;
        }
        None
    }
);

iterator! {
    COMBINATIONS "combinations" combinations, next_combination "Yield each choice of `r` items, in their original order."
    struct Combinations { pool: Ref<Tuple>, width: usize, odometer: Odometer }
}

#[natives("combinations")]
mod combinations {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] iterable: &Value, r: isize) -> PyResult {
        let (pool, width) = (vm.to_tuple(iterable)?, width(vm, r)?);
        let odometer = Odometer::new(vm, (width <= pool.len()).then_some(width), |place| place)?;
        make(vm, class, Combinations { pool, width, odometer })
    }
}

selections!(
    Combinations,
    next_combination,
    "combinations",
    |this| this.width,
    |_| &this.pool,
    |indices| {
        let slack = this.pool.len() - this.width;
        let place = (0..indices.len()).rfind(|&place| indices[place] < place + slack)?;
        indices[place] += 1;
        (place + 1..indices.len()).for_each(|later| indices[later] = indices[later - 1] + 1);
        Some(())
    }
);

iterator! {
    COMBINATIONS_WITH_REPLACEMENT "combinations_with_replacement" with_replacement, next_with_replacement
    "Yield each choice of `r` items that may repeat, in their original order."
    struct WithReplacement { pool: Ref<Tuple>, width: usize, odometer: Odometer }
}

#[natives("combinations_with_replacement")]
mod with_replacement {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] iterable: &Value, r: isize) -> PyResult {
        let (pool, width) = (vm.to_tuple(iterable)?, width(vm, r)?);
        let odometer = Odometer::new(vm, (width == 0 || !pool.is_empty()).then_some(width), |_| 0)?;
        make(vm, class, WithReplacement { pool, width, odometer })
    }
}

selections!(
    WithReplacement,
    next_with_replacement,
    "combinations_with_replacement",
    |this| this.width,
    |_| &this.pool,
    |indices| {
        let place = indices.iter().rposition(|&index| index + 1 < this.pool.len())?;
        let next = indices[place] + 1;
        indices[place..].fill(next);
        Some(())
    }
);

iterator! {
    PERMUTATIONS "permutations" permutations, next_permutation "Yield each ordering of `r` of the items, by default of all."
    struct Permutations { pool: Ref<Tuple>, width: usize, odometer: Odometer }
}

#[natives("permutations")]
mod permutations {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] iterable: &Value,
        #[or_none] r: Option<&Value>,
    ) -> PyResult {
        let pool = vm.to_tuple(iterable)?;
        let width = match r {
            Some(r) if r.as_int().is_none() => return Err(vm.type_error("Expected int as r")),
            Some(r) => width(vm, vm.to_index(r, Builtin::OverflowError)?)?,
            None => pool.len(),
        };
        let odometer =
            Odometer::new(vm, (width <= pool.len()).then_some(pool.len()), |place| place)?;
        make(vm, class, Permutations { pool, width, odometer })
    }
}

// The unused indices follow the chosen ones, in ascending order.
selections!(
    Permutations,
    next_permutation,
    "permutations",
    |this| this.width,
    |_| &this.pool,
    |indices| {
        let (last, unused) = indices[this.width.checked_sub(1)?..].split_first_mut()?;
        if unused.last().is_some_and(|largest| largest > last) {
            std::mem::swap(last, &mut unused[unused.partition_point(|index| index < last)]);
            return Some(());
        }
        // That makes it the last ordering with this choice, so the next ordering has the next.
        unused.reverse();
        let place = indices[..this.width].windows(2).rposition(|pair| pair[0] < pair[1])?;
        let (current, falling) = indices[place..].split_first_mut()?;
        let larger = falling.iter().rposition(|index| index > current)?;
        std::mem::swap(current, &mut falling[larger]);
        falling.reverse();
        Some(())
    }
);
