//! Values on their way between a host and a VM, in a form that belongs to neither.
//!
//! A packet is a flat list of items, each container followed by what it holds. One may come from a
//! process that lies, so a reader checks every count and index, and bounds the depth.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use super::Handle;
use crate::Error;

/// Copying recurses, on whatever stack the caller has.
pub const DEEPEST: usize = 200;
/// A packet looks among so many of its latest shapes before it lists one again.
const RECENT_SHAPES: usize = 8;

pub fn too_deep() -> String {
    format!("the value contains itself, or nests over {DEEPEST} deep")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "pool", derive(serde::Serialize, serde::Deserialize))]
pub struct Day {
    pub year: u16,
    pub month: u8,
    pub day: u8,
}

/// Those that hold a length take so many bytes of the packet's text, in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "pool", derive(serde::Serialize, serde::Deserialize))]
pub enum Item {
    /// In place of a field that a record lacks, or of the result for a record that failed.
    Absent,
    None,
    Bool(bool),
    Int(i64),
    /// Its bits.
    Float(u64),
    /// In two's complement, low byte first.
    BigInt(usize),
    /// UTF-8, with any lone surrogates as `surrogatepass` writes them.
    Str(usize),
    /// A string that is likely to come again.
    Key(usize),
    Bytes(usize),
    ByteArray(usize),
    Decimal {
        is_negative: bool,
        exponent: i32,
        low: u64,
        high: u64,
    },
    /// Any other decimal number, as `str` writes it.
    DecimalText(usize),
    Date(Day),
    /// The time is counted from midnight. This and the next two are followed by a zone or `None`.
    DateTime {
        day: Day,
        fold: bool,
        microseconds: i64,
    },
    Time {
        fold: bool,
        microseconds: i64,
    },
    /// A `datetime`, by the time since 1970 began in UTC.
    Instant {
        microseconds: i64,
    },
    Delta {
        days: i32,
        microseconds: i64,
    },
    Utc,
    /// Followed by a tuple of the arguments of `timezone`.
    FixedZone,
    List(usize),
    Tuple(usize),
    Set(usize),
    FrozenSet(usize),
    /// So many keys and values, in turn.
    Dict(usize),
    /// The attributes that a rule reads of an object, with their names as a dict has its keys.
    Attributes(usize),
    Instance {
        shape: u32,
        fields: usize,
    },
    /// What a shape itself stands for, such as a time zone.
    Constant {
        shape: u32,
    },
    Function {
        handle: u32,
    },
    Awaitable {
        handle: u32,
    },
}

impl Item {
    /// How many bytes of text it takes, and how many values follow as its parts.
    fn extent(self) -> (usize, usize) {
        use Item::*;
        match self {
            BigInt(len) | Str(len) | Key(len) | Bytes(len) | ByteArray(len) | DecimalText(len) => {
                (len, 0)
            }
            DateTime { .. } | Time { .. } | Instant { .. } | FixedZone => (0, 1),
            List(len) | Tuple(len) | Set(len) | FrozenSet(len) | Instance { fields: len, .. } => {
                (0, len)
            }
            Dict(len) | Attributes(len) => (0, len.saturating_mul(2)),
            _ => (0, 0),
        }
    }

    #[inline]
    pub fn decimal(is_negative: bool, coefficient: u128, exponent: i32) -> Item {
        Item::Decimal {
            is_negative,
            exponent,
            low: coefficient as u64,
            high: (coefficient >> 64) as u64,
        }
    }

    pub fn delta(microseconds: i128) -> Item {
        const DAY: i128 = 86_400_000_000;
        let days = microseconds.div_euclid(DAY).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        Item::Delta { days, microseconds: microseconds.rem_euclid(DAY) as i64 }
    }
}

#[derive(Clone, Default)]
pub struct Packet {
    pub(crate) items: Vec<Item>,
    pub(crate) text: Vec<u8>,
    pub(crate) shapes: Vec<Arc<Shape>>,
    pub(crate) handles: Vec<Handle>,
}

/// A place in a packet.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    item: usize,
    text: usize,
}

impl Packet {
    #[inline(always)]
    pub fn push(&mut self, item: Item) {
        self.items.push(item);
    }

    /// For one of the items that hold a length.
    #[inline(always)]
    pub fn push_text(&mut self, item: impl FnOnce(usize) -> Item, text: &[u8]) {
        self.items.push(item(text.len()));
        self.text.extend_from_slice(text);
    }

    #[inline(always)]
    pub fn push_str(&mut self, text: &str) {
        self.push_text(Item::Str, text.as_bytes());
    }

    /// Changes the item that was pushed right after `mark`, once its count is known.
    #[inline]
    pub fn amend(&mut self, mark: Mark, item: Item) {
        self.items[mark.item] = item;
    }

    #[inline]
    pub fn add_shape(&mut self, shape: &Arc<Shape>) -> u32 {
        let mut recent = self.shapes.iter().enumerate().rev().take(RECENT_SHAPES);
        let known = recent.find(|(_, known)| Arc::ptr_eq(known, shape)).map(|(index, _)| index);
        known.unwrap_or_else(|| {
            self.shapes.push(shape.clone());
            self.shapes.len() - 1
        }) as u32
    }

    /// Adds the items of a packet that has no handles, but for so many at its end that have no text.
    pub fn extend(&mut self, other: &Packet, left_out: usize) {
        for mut item in other.items[..other.items.len() - left_out].iter().copied() {
            if let Item::Instance { shape, .. } | Item::Constant { shape } = &mut item {
                *shape = self.add_shape(&other.shapes[*shape as usize]);
            }
            self.items.push(item);
        }
        self.text.extend_from_slice(&other.text);
    }

    pub fn add_handle(&mut self, handle: Handle) -> u32 {
        self.handles.push(handle);
        self.handles.len() as u32 - 1
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark { item: self.items.len(), text: self.text.len() }
    }

    /// Takes back what was pushed after `mark`.
    #[inline]
    pub fn truncate(&mut self, mark: Mark) {
        self.items.truncate(mark.item);
        self.text.truncate(mark.text);
    }

    /// About how many bytes it holds.
    #[inline]
    pub fn size(&self) -> usize {
        size_of_val(&self.items[..]) + self.text.len()
    }

    /// Empties it for reuse, and keeps only a little room.
    #[inline]
    pub fn clear(&mut self) {
        const ROOM: usize = 256 << 10;
        if self.items.capacity() * size_of::<Item>() + self.text.capacity() > ROOM {
            *self = Packet::default();
        }
        self.items.clear();
        self.text.clear();
        self.shapes.clear();
        self.handles.clear();
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        Reader { packet: self, items: &self.items, text: &self.text }
    }
}

/// A packet is not what its reader was to expect.
#[derive(Debug)]
pub struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the copy of a value is malformed")
    }
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Error {
        Error::new("ValueError", malformed.to_string())
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    packet: &'a Packet,
    items: &'a [Item],
    text: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline(always)]
    pub fn items_left(&self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    pub fn item(&mut self) -> Result<&'a Item, Malformed> {
        self.items.split_off_first().ok_or(Malformed)
    }

    /// Takes the next item if it is [`Item::Absent`].
    #[inline(always)]
    pub fn skip_absent(&mut self) -> bool {
        matches!(self.items.first(), Some(Item::Absent)) && self.item().is_ok()
    }

    #[inline(always)]
    pub fn text(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        self.text.split_off(..len).ok_or(Malformed)
    }

    /// A container's count, which is then safe to make room for.
    #[inline(always)]
    pub fn count(&self, count: usize) -> Result<usize, Malformed> {
        if count <= self.items.len() { Ok(count) } else { Err(Malformed) }
    }

    #[inline]
    pub fn shape(&self, index: u32) -> Result<&'a Arc<Shape>, Malformed> {
        self.packet.shapes.get(index as usize).ok_or(Malformed)
    }

    pub fn handle(&self, index: u32) -> Result<&'a Handle, Malformed> {
        self.packet.handles.get(index as usize).ok_or(Malformed)
    }

    pub fn str(&mut self) -> Result<&'a str, Malformed> {
        let (Item::Str(len) | Item::Key(len)) = *self.item()? else { return Err(Malformed) };
        str::from_utf8(self.text(len)?).map_err(|_| Malformed)
    }

    pub fn int<T: TryFrom<i64>>(&mut self) -> Result<T, Malformed> {
        let Item::Int(number) = *self.item()? else { return Err(Malformed) };
        number.try_into().map_err(|_| Malformed)
    }

    /// Passes over so many whole values.
    pub fn skip(&mut self, mut values: usize) -> Result<(), Malformed> {
        while values > 0 {
            let (text, parts) = self.item()?.extent();
            self.text(text)?;
            values = (values - 1).saturating_add(parts);
        }
        Ok(())
    }
}

/// Describes a class or a constant in plain data, from which the other side makes its own. The
/// binding's copier decides what that data is.
pub struct Shape {
    hash: u64,
    packet: Packet,
}

impl Shape {
    /// `None` unless the packet holds only plain data.
    pub fn new(packet: Packet) -> Option<Arc<Shape>> {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let is_plain = packet.shapes.is_empty() && packet.handles.is_empty();
        let hash = HASHER.hash_one((&packet.items, &packet.text));
        is_plain.then(|| Arc::new(Shape { hash, packet }))
    }

    pub fn packet(&self) -> &Packet {
        &self.packet
    }
}

impl Hash for Shape {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Shape) -> bool {
        self.packet.items == other.packet.items && self.packet.text == other.packet.text
    }
}

impl Eq for Shape {}
