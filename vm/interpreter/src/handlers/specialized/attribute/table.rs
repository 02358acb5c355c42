//! The entries of a polymorphic site, under a hash that gives each its own place.

use super::super::prelude::*;
use super::{Access, Attributes};

const MOST_PLACES: usize = 256;
/// Multipliers that are tried before the table doubles.
const ATTEMPTS: u32 = 48;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Place {
    key: Key,
    access: Access,
}

const EMPTY: Place = Place { key: Key::NONE, access: Access::Item(0) };

/// Invariant: it points to a header and then the places, which its site owns. The header's key is
/// the hash's multiplier, whose low byte is one less than the number of places, a power of two.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(super) struct Table(*const Place);

#[inline(always)]
fn place_of(key: Key, multiplier: u32) -> usize {
    (key.0.wrapping_mul(multiplier) >> 24 & multiplier & 0xff) as usize
}

impl Table {
    pub fn new(site: &Site<'_>, attributes: &Attributes) -> Table {
        let entries = attributes.entries();
        let sizes =
            std::iter::successors(Some(entries.len().next_power_of_two()), |it| Some(it * 2));
        let mut multipliers = sizes.take_while(|size| *size <= MOST_PLACES).flat_map(|size| {
            (1..=ATTEMPTS).map(move |it| {
                it.wrapping_mul(0x9e37_79b9).rotate_left(it) & !0xff | (size as u32 - 1)
            })
        });
        let is_perfect = |multiplier: &u32| {
            let mut is_taken = [false; MOST_PLACES];
            !entries
                .iter()
                .any(|(key, _)| std::mem::replace(&mut is_taken[place_of(*key, *multiplier)], true))
        };
        // Where two collide, the older is only left to the generic handler.
        let multiplier = multipliers.find(is_perfect).unwrap_or(0x9e37_79ff);
        let mut places = vec![EMPTY; 2 + (multiplier & 0xff) as usize];
        places[0].key = Key(multiplier);
        for &(key, access) in entries {
            places[1 + place_of(key, multiplier)] = Place { key, access };
        }
        let table = Table(places.as_ptr());
        site.keep(Box::new(places));
        table
    }

    #[inline(always)]
    pub fn get<'a>(self, key: Key) -> Option<&'a Access> {
        // SAFETY: the hash is less than the number of places, and the site keeps them.
        let place = unsafe { &*self.0.add(1 + place_of(key, (*self.0).key.0)) };
        (place.key == key).then_some(&place.access)
    }

    /// As [`Table::get`], for any value. A class may be there by its version.
    #[inline(always)]
    pub fn find<'a>(self, object: &Value) -> Option<&'a Access> {
        self.get(Key::of(object)).or_else(|| self.get(Key::of_class(object.downcast()?)?))
    }
}
