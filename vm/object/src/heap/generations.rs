//! When to collect, and how much of the heap.
//!
//! Allocating and freeing keep no record of age. A generation is a list of *cells*: those that have
//! gone onto a free list since the last collection are young, whatever object is in them by now.
//! Trial deletion is sound on any set of objects, so a wrong guess only delays a cycle's end.
//!
//! Invariant: a listed cell lies in a live page, and is listed once.

use std::cell::{Cell, RefCell};

use super::{Header, Kind};
use crate::{Value, Vm, Word};

pub const GENERATIONS: usize = 3;
pub(super) const OLDEST: usize = GENERATIONS - 1;

/// Young collections that find next to nothing come half as often each time. After this many,
/// only a sample of new cells is examined, so a program that makes no cycles pays little.
const MOST_FRUITLESS: u32 = 4;
/// One new cell in so many is then in a sample.
const SAMPLING_INTERVAL: usize = 32;
/// A collection is worth its time if one in this many of the objects that it examines is garbage.
const WORTHWHILE_RATIO: usize = 16;

/// How the `gc` module follows collections.
pub struct Observer {
    pub start: fn(&Vm, usize),
    /// Sees the garbage before it is taken apart, and says whether it has kept it instead.
    pub claim: fn(&Vm, &[Value]) -> bool,
    /// With the generation and the number of objects found.
    pub stop: fn(&Vm, usize, usize),
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub collections: usize,
    pub collected: usize,
}

pub struct Generations {
    pub is_enabled: Cell<bool>,
    pub observer: Cell<Option<&'static Observer>>,
    pub thresholds: Cell<[usize; GENERATIONS]>,
    /// Cells admitted, and then collections of the generation before, since each one's last.
    counts: Cell<[usize; GENERATIONS]>,
    totals: Cell<[Totals; GENERATIONS]>,
    cells: [RefCell<Vec<Word>>; OLDEST],
    /// Young collections in a row that were not worthwhile.
    fruitless: Cell<u32>,
    /// The young cells that the last collection left vacant, which are in use again by the time
    /// that a free list runs out.
    reused: Cell<usize>,
}

impl Default for Generations {
    fn default() -> Generations {
        Generations {
            is_enabled: Cell::new(true),
            observer: Cell::new(None),
            thresholds: Cell::new([2000, 10, 10]),
            counts: Cell::default(),
            totals: Cell::default(),
            cells: Default::default(),
            fruitless: Cell::new(0),
            reused: Cell::new(0),
        }
    }
}

impl Generations {
    pub fn counts(&self) -> [usize; GENERATIONS] {
        self.counts.get()
    }

    pub fn totals(&self) -> [Totals; GENERATIONS] {
        self.totals.get()
    }

    /// Starts young collections again, at their full rate.
    pub fn expect_cycles(&self) {
        self.fruitless.set(0);
    }

    pub(crate) fn is_automatic(&self) -> bool {
        self.is_enabled.get() && self.thresholds.get()[0] != 0
    }

    fn keeps_ages(&self) -> bool {
        self.fruitless.get() < MOST_FRUITLESS
            || self.counts()[0] + self.thresholds.get()[0] > self.young_threshold()
    }

    fn young_threshold(&self) -> usize {
        let factor = match self.fruitless.get() {
            MOST_FRUITLESS => SAMPLING_INTERVAL,
            fruitless => 1 << fruitless,
        };
        self.thresholds.get()[0].saturating_mul(factor)
    }

    /// Makes fresh cells young, and says whether that makes a collection due.
    pub(super) fn admit(&self, cells: &[Word]) -> bool {
        self.counts.update(|[young, middle, old]| [young + cells.len(), middle, old]);
        if self.keeps_ages() {
            self.cells[0].borrow_mut().extend(cells);
        }
        self.is_automatic() && self.due().is_some()
    }

    /// The oldest of the young generations that has passed its threshold.
    pub(super) fn due(&self) -> Option<usize> {
        let (counts, thresholds) = (self.counts(), self.thresholds.get());
        let is_due = counts[0] + self.reused.get() > self.young_threshold();
        (is_due && self.keeps_ages()).then_some(usize::from(counts[1] > thresholds[1]))
    }

    pub(super) fn forget_cells(&self) {
        self.cells.iter().for_each(|cells| drop(cells.take()));
    }

    /// The cells of one young generation.
    pub(super) fn cells_of(&self, generation: usize) -> Vec<Word> {
        self.cells[generation].borrow().clone()
    }

    /// Removes the cells of the young generations up to this one, for a collection.
    pub(super) fn take_cells(&self, generation: usize) -> Vec<Word> {
        self.cells[..=generation].iter().flat_map(RefCell::take).collect()
    }

    /// Puts back what [`Generations::take_cells`] took. Survivors grow older.
    pub(super) fn promote(&self, generation: usize, cells: Vec<Word>) {
        let (survivors, vacant): (Vec<_>, _) =
            cells.into_iter().partition(|cell| occupant(cell).is_some());
        self.reused.set(vacant.len());
        self.cells[0].borrow_mut().extend(vacant);
        self.cells.get(generation + 1).inspect(|older| older.borrow_mut().extend(survivors));
    }

    pub(super) fn record(&self, generation: usize, examined: usize, collected: usize) {
        let (mut counts, mut totals) = (self.counts(), self.totals());
        counts[..=generation].fill(0);
        counts.iter_mut().skip(generation + 1).take(1).for_each(|count| *count += 1);
        totals[generation].collections += 1;
        totals[generation].collected += collected;
        self.counts.set(counts);
        self.totals.set(totals);
        if generation == OLDEST {
            self.reused.set(0);
        }
        if is_worthwhile(examined, collected) {
            self.expect_cycles();
        } else if generation < OLDEST {
            self.fruitless.update(|count| MOST_FRUITLESS.min(count + 1));
        }
    }
}

pub(super) fn is_worthwhile(examined: usize, collected: usize) -> bool {
    collected * WORTHWHILE_RATIO > examined
}

/// The object in a listed cell.
pub(super) fn occupant(cell: &Word) -> Option<&Header> {
    // SAFETY: by the invariant.
    Some(unsafe { cell.object::<Header>() }).filter(|header| header.kind() != Kind::Free)
}
