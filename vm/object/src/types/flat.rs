//! The bytes of a `bytearray` or an `array`, which the second tier indexes with no call.

use std::cell::RefCell;
use std::rc::Rc;

use crate::Value;
use crate::heap::Footprint;
use crate::protocol::wrap_index;

pub type Flat = Rc<RefCell<FlatContents>>;

/// Finds the bytes that an object's items are in. That must be one field of its payload, whatever its state.
pub type FlatFn = fn(&Value) -> Option<&Flat>;

pub struct FlatContents {
    pub bytes: Vec<u8>,
    /// How many leading bytes are dead, so that consuming a queue from its front is linear.
    pub skipped: usize,
    /// What an item is, as a type code of `array`.
    pub code: u8,
}

impl Default for FlatContents {
    fn default() -> FlatContents {
        FlatContents { bytes: Vec::new(), skipped: 0, code: b'B' }
    }
}

impl Footprint for FlatContents {
    fn footprint(&self) -> usize {
        self.bytes.capacity()
    }
}

impl FlatContents {
    /// The item of `N` bytes at an index that may count from the end.
    #[inline(always)]
    pub fn item<const N: usize>(&mut self, index: i64) -> Option<&mut [u8; N]> {
        let (items, _) = self.bytes.get_mut(self.skipped..)?.as_chunks_mut();
        items.get_mut(wrap_index(index as isize, items.len())?)
    }
}
