//! The entries of an op that has seen several shapes, under a hash that gives each its own place.

use std::cell::Cell;

use super::resolve::{Entry, access};

/// Past this, an op leaves further shapes to the VM's shared cache.
const MOST_SHAPES: usize = 32;
const MOST_PLACES: usize = 256;
/// Multipliers that are tried before the table doubles.
const ATTEMPTS: u32 = 48;

/// Invariant: the first entry is a header, whose `shape` is the hash's multiplier and whose
/// `position` is one less than the number of the others, a power of two.
#[derive(Default)]
pub struct ShapeTable(Box<[Cell<Entry>]>);

/// Stays valid until the table changes.
#[derive(Clone, Copy)]
pub struct TableRef(*const Cell<Entry>);

#[inline(always)]
fn place_of(key: u32, header: Entry) -> usize {
    1 + (key.wrapping_mul(header.shape) >> 24 & u32::from(header.position)) as usize
}

impl TableRef {
    pub fn to_bits(self) -> u64 {
        self.0.expose_provenance() as u64
    }

    /// # Safety
    /// The bits are those of a reference that is still valid.
    #[inline(always)]
    pub unsafe fn from_bits(bits: u64) -> TableRef {
        TableRef(std::ptr::with_exposed_provenance(bits as usize))
    }

    /// The only entry that could have this key.
    #[inline(always)]
    pub fn candidate<'a>(self, key: u32) -> &'a Entry {
        // SAFETY: by the invariant. A handler is done with its entry before the table can change.
        unsafe { &*(*self.0.add(place_of(key, (*self.0).get()))).as_ptr() }
    }
}

impl ShapeTable {
    /// Adds as many of the entries as there is room for, in place of any with the same keys.
    pub fn add(&mut self, new: &[Entry]) -> TableRef {
        let is_kept =
            |old: &Entry| old.access != access::NONE && new.iter().all(|it| it.shape != old.shape);
        let mut entries: Vec<Entry> =
            self.0.iter().skip(1).map(Cell::get).filter(is_kept).collect();
        if entries.len() < MOST_SHAPES {
            entries.extend(new);
            let sizes =
                std::iter::successors(Some(entries.len().next_power_of_two()), |it| Some(it * 2));
            let mut headers = sizes.take_while(|size| *size <= MOST_PLACES).flat_map(|size| {
                (1..=ATTEMPTS).map(move |attempt| Entry {
                    shape: attempt.wrapping_mul(0x9e37_79b9).rotate_left(attempt) | 1,
                    position: size as u16 - 1,
                    ..Entry::default()
                })
            });
            if let Some(table) = headers.find_map(|header| arrange(header, &entries)) {
                self.0 = table;
            }
        }
        if self.0.is_empty() {
            self.0 = [Entry::default(); 2].map(Cell::new).into();
        }
        TableRef(self.0.as_ptr())
    }
}

fn arrange(header: Entry, entries: &[Entry]) -> Option<Box<[Cell<Entry>]>> {
    let mut is_taken = [false; 1 + MOST_PLACES];
    let collides = |it: &Entry| std::mem::replace(&mut is_taken[place_of(it.shape, header)], true);
    if entries.iter().any(collides) {
        return None;
    }
    let mut table = vec![Entry::default(); 2 + usize::from(header.position)];
    table[0] = header;
    entries.iter().for_each(|entry| table[place_of(entry.shape, header)] = *entry);
    Some(table.into_iter().map(Cell::new).collect())
}
