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

    /// Moves on by `step`, which fails at the end, and returns the items at the first `width` indices.
    #[inline(always)]
    fn next<'p>(
        &self,
        vm: &Vm,
        width: usize,
        pool: impl Fn(usize) -> &'p Tuple,
        step: impl FnOnce(&mut [usize]) -> Option<()>,
    ) -> Option<Ref<Tuple>> {
        let mut indices = self.indices.borrow_mut();
        if self.has_started.replace(true) && step(indices.as_mut()?).is_none() {
            *indices = None;
        }
        let chosen = indices.as_ref()?[..width].iter().enumerate();
        Some(vm.new_tuple_from(chosen.map(|(place, &index)| pool(place)[index].clone())))
    }
}

fn width(vm: &Vm, r: isize) -> PyResult<usize> {
    usize::try_from(r).map_err(|_| vm.value_error("r must be non-negative"))
}

iterator! {
    PRODUCT "product" product "Yield the tuples that nested loops over the iterables would."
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

    #[method]
    fn __next__(vm: &Vm, this: &Native<Product>) -> Option<Ref<Tuple>> {
        let pools = &this.pools;
        this.odometer.next(
            vm,
            pools.len(),
            |place| &pools[place],
            |indices| {
                let place =
                    (0..indices.len()).rfind(|&place| indices[place] + 1 < pools[place].len())?;
                indices[place] += 1;
                if place + 1 < indices.len() {
                    indices[place + 1..].fill(0);
                }
                Some(())
            },
        )
    }
}

iterator! {
    COMBINATIONS "combinations" combinations "Yield each choice of `r` items, in their original order."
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

    #[method]
    fn __next__(vm: &Vm, this: &Native<Combinations>) -> Option<Ref<Tuple>> {
        this.odometer.next(
            vm,
            this.width,
            |_| &this.pool,
            |indices| {
                let slack = this.pool.len() - this.width;
                let place = (0..indices.len()).rfind(|&place| indices[place] < place + slack)?;
                let first = indices[place] + 1;
                indices[place..].iter_mut().zip(first..).for_each(|(index, next)| *index = next);
                Some(())
            },
        )
    }
}

iterator! {
    COMBINATIONS_WITH_REPLACEMENT "combinations_with_replacement" with_replacement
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

    #[method]
    fn __next__(vm: &Vm, this: &Native<WithReplacement>) -> Option<Ref<Tuple>> {
        this.odometer.next(
            vm,
            this.width,
            |_| &this.pool,
            |indices| {
                let place = indices.iter().rposition(|&index| index + 1 < this.pool.len())?;
                let next = indices[place] + 1;
                indices[place..].fill(next);
                Some(())
            },
        )
    }
}

iterator! {
    PERMUTATIONS "permutations" permutations "Yield each ordering of `r` of the items, by default of all."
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

    #[method]
    fn __next__(vm: &Vm, this: &Native<Permutations>) -> Option<Ref<Tuple>> {
        // The unused indices follow the chosen ones, in ascending order.
        this.odometer.next(
            vm,
            this.width,
            |_| &this.pool,
            |indices| {
                for place in (0..this.width).rev() {
                    let (current, unused) = indices[place..].split_first_mut()?;
                    if let Some(larger) =
                        unused.get_mut(unused.partition_point(|index| index < current))
                    {
                        std::mem::swap(current, larger);
                        return Some(());
                    }
                    // Mostly only a few move, for which this beats a call.
                    (place + 1..indices.len()).for_each(|at| indices.swap(at - 1, at));
                }
                None
            },
        )
    }
}
