//! A list of objects that keeps none of them alive, for less than weak references cost.
//!
//! Invariant: a listed object contains a [`Seat`] that knows its place, and so leaves as it dies.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::heap::{Header, Native, Object, Payload, Trace, Visitor};
use crate::{Value, Word};

#[derive(Default)]
pub struct Roster {
    places: RefCell<Vec<Word>>,
    vacant: RefCell<Vec<usize>>,
}

/// A field of a payload, which must never be moved out of it.
#[derive(Default)]
pub struct Seat(Cell<Option<(Rc<Roster>, usize)>>);

impl Roster {
    pub fn add<T: Payload>(self: &Rc<Roster>, object: &Native<T>, seat: &Seat) {
        let offset =
            std::ptr::from_ref(seat).addr().wrapping_sub(std::ptr::from_ref(object).addr());
        assert!(offset < size_of::<Native<T>>(), "the seat is not the object's own");
        seat.leave();
        let mut places = self.places.borrow_mut();
        let place = self.vacant.borrow_mut().pop().unwrap_or(places.len());
        if place == places.len() {
            places.push(Word::UNBOUND);
        }
        places[place] = object.header().word();
        seat.0.set(Some((self.clone(), place)));
    }

    pub fn members(&self) -> Vec<Value> {
        let places = self.places.borrow();
        // SAFETY: by the invariant.
        let headers = places.iter().filter_map(|word| unsafe { word.header() });
        headers.filter(|header| header.count() > 0).map(Header::to_value).collect()
    }
}

impl Seat {
    pub fn leave(&self) {
        let Some((roster, place)) = self.0.take() else { return };
        let (mut places, mut vacant) = (roster.places.borrow_mut(), roster.vacant.borrow_mut());
        places[place] = Word::UNBOUND;
        vacant.push(place);
        if vacant.len() == places.len() {
            places.clear();
            vacant.clear();
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.leave();
    }
}

// SAFETY: it visits nothing.
unsafe impl Trace for Seat {
    fn trace(&self, _: &mut Visitor<'_>) {}
}
