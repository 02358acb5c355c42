//! The entries of an op that has seen several shapes, under a hash that gives each its own place.

use super::resolve::{Entry, access};

/// Past this, an op leaves further shapes to the VM's shared cache.
const MOST_SHAPES: usize = 32;
const MOST_PLACES: usize = 256;
/// Multipliers that are tried before the table doubles.
const ATTEMPTS: u32 = 48;

/// So many shapes can be compared at once.
const MOST_ALIKE: usize = 4;
/// The header, and the list of those shapes.
const PREFIX: usize = 2;

/// Invariant: the first entry is a header, whose `shape` is the hash's multiplier and whose
/// `position` is one less than the number of places, a power of two. If the entries are few and
/// differ only in their shapes, the header has their other fields, and those shapes follow it.
/// The places come last.
#[derive(Default)]
pub struct ShapeTable(Box<[Place]>);

/// Aligned, so that the shapes can be compared where they are.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Place(Entry);

/// Stays valid until the table changes.
#[derive(Clone, Copy)]
pub struct TableRef(*const Place);

#[inline(always)]
fn place_of(key: u32, header: Entry) -> usize {
    PREFIX + (key.wrapping_mul(header.shape) >> 24 & u32::from(header.position)) as usize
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

    /// The header, which says what the entries have in common.
    #[inline(always)]
    pub fn common<'a>(self) -> &'a Entry {
        // SAFETY: as for `candidate`.
        unsafe { &(*self.0).0 }
    }

    /// Whether [`TableRef::common`] holds for the shape. Takes no branch that depends on which it is.
    #[inline(always)]
    pub fn is_alike(self, shape: u32) -> bool {
        // SAFETY: by the invariant.
        let shapes =
            unsafe { std::mem::transmute::<Place, [u32; MOST_ALIKE]>(self.0.add(1).read()) };
        shapes.iter().fold(false, |is_found, it| is_found | (*it == shape))
    }

    /// The only entry that could have this key.
    #[inline(always)]
    pub fn candidate<'a>(self, key: u32) -> &'a Entry {
        // SAFETY: by the invariant. A handler is done with its entry before the table can change.
        unsafe { &(*self.0.add(place_of(key, (*self.0).0))).0 }
    }
}

impl ShapeTable {
    /// Adds as many of the entries as there is room for, in place of any with the same keys.
    pub fn add(&mut self, new: &[Entry]) -> TableRef {
        let is_kept =
            |old: &Entry| old.access != access::NONE && new.iter().all(|it| it.shape != old.shape);
        let mut entries: Vec<Entry> =
            self.0.iter().skip(PREFIX).map(|place| place.0).filter(is_kept).collect();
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
            self.0 = [Place::default(); PREFIX + 1].into();
        }
        TableRef(self.0.as_ptr())
    }
}

fn arrange(header: Entry, entries: &[Entry]) -> Option<Box<[Place]>> {
    let mut is_taken = [false; PREFIX + MOST_PLACES];
    let collides = |it: &Entry| std::mem::replace(&mut is_taken[place_of(it.shape, header)], true);
    if entries.iter().any(collides) {
        return None;
    }
    let mut table = vec![Entry::default(); PREFIX + 1 + usize::from(header.position)];
    table[0] = header;
    let (first, rest) = entries.split_first()?;
    let meaning = |it: &Entry| (it.access, it.offset, it.position, it.data);
    if entries.len() <= MOST_ALIKE && rest.iter().all(|it| meaning(it) == meaning(first)) {
        table[0] = Entry { shape: header.shape, position: header.position, ..*first };
        let shapes: [u32; MOST_ALIKE] =
            std::array::from_fn(|it| entries.get(it).unwrap_or(first).shape);
        // SAFETY: the sizes are the same, and any bits are a valid entry.
        table[1] = unsafe { std::mem::transmute::<[u32; MOST_ALIKE], Entry>(shapes) };
    }
    entries.iter().for_each(|entry| table[place_of(entry.shape, header)] = *entry);
    Some(table.into_iter().map(Place).collect())
}
