//! Mappings between 16-bit codes and characters, built from `tables.txt` when first used.
//!
//! A code is one byte, or two with the first in the high half. The codes of three bytes in EUC-JP
//! leave out the first, which is always 0x8F, and the top bit of the last.
//!
//! `scripts/cjk_tables.py` writes the file. Under each table's `[name]`, a line is one of these,
//! with numbers in hexadecimal:
//!
//! | Line | Meaning |
//! | --- | --- |
//! | `copy FIRST LAST SOURCE START` | these codes are those of another table, from `START` on |
//! | `run FIRST LAST POINT` | consecutive characters |
//! | `text FIRST CHARACTERS` | the characters of consecutive codes |
//! | `pair CODE POINT POINT` | a letter and a combining mark |
//! | `lead FIRST LAST` | these bytes begin longer codes |
//! | `withheld FIRST LAST` | these codes are only in a later edition |
//! | `spare FIRST LAST` | a character is encoded as one of these only if it has no other code |
//! | `encode POINT CODE` | a character is encoded as a code that decodes to another, or for 0 not at all |

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::web;

const RECIPES: &str = include_str!("tables.txt");
const CODE_COUNT: usize = 1 << 16;

macro_rules! tables {
    ($($name:ident)*) => {
        $(pub static $name: Table = Table::named(stringify!($name));)*
        static ALL: &[&Table] = &[$(&$name),*];
    };
}

tables! {
    GB2312 GBK GB18030 GB18030_RANGES BIG5 CP950 BIG5HKSCS EUC_KR CP949 JOHAB
    CP932 SHIFT_JIS SHIFT_JIS_2004 SHIFT_JISX0213 EUC_JP EUC_JIS_2004 EUC_JISX0213
    ISO_GB2312 ISO_KSX1001 ISO_JISX0208 ISO_JISX0212 ISO_ROMAN ISO_KATAKANA ISO_GREEK
    ISO_2000_PLANE_1 ISO_2000_PLANE_2 ISO_2004_PLANE_1 ISO_2004_PLANE_2
}

/// What a code stands for: a code point, two of them in the two halves, or one of the constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry(u32);

impl Entry {
    pub const NONE: Entry = Entry(0);
    pub const LEAD: Entry = Entry(0x11_0000);
    pub const WITHHELD: Entry = Entry(0x11_0001);

    /// [`Entry::NONE`] for a number that is too large to be a code point.
    pub fn of(point: u32) -> Entry {
        if point < Entry::LEAD.0 { Entry(point) } else { Entry::NONE }
    }

    #[inline]
    pub fn point(self) -> Option<u32> {
        (1..Entry::LEAD.0).contains(&self.0).then_some(self.0)
    }

    /// The code point, if it takes three bytes of UTF-8, as nearly all do.
    #[inline(always)]
    pub fn usual_point(self) -> Option<u32> {
        (0x800..0x10000).contains(&self.0).then_some(self.0)
    }

    pub fn pair(self) -> Option<(u32, u32)> {
        (self.0 > Entry::WITHHELD.0).then_some((self.0 >> 16, self.0 & 0xffff))
    }
}

pub struct Table {
    name: &'static str,
    decoding: OnceLock<Decoding>,
    encoding: OnceLock<Encoding>,
}

pub struct Decoding(Box<[u32; CODE_COUNT]>);

impl Decoding {
    #[inline]
    pub fn get(&self, code: u16) -> Entry {
        Entry(self.0[usize::from(code)])
    }
}

pub struct Encoding {
    /// By code point, with 0 for none.
    unpaired: Box<[u16; CODE_COUNT]>,
    /// The characters that are beyond U+FFFF, or that begin a pair.
    others: BTreeMap<u32, u16>,
    pairs: BTreeMap<(u32, u32), u16>,
    /// The few marks that end a pair.
    pair_ends: Vec<u32>,
    /// One bit for each code point that begins a pair. It is empty if there are none.
    pair_starts: Vec<u64>,
}

impl Encoding {
    #[inline(always)]
    pub fn get(&self, point: u32) -> Option<u16> {
        let code = self.unpaired.get(point as usize).filter(|code| **code != 0);
        code.or_else(|| self.others.get(&point)).copied().filter(|code| *code != 0)
    }

    /// The code of a character that begins no pair, or else 0.
    #[inline(always)]
    pub fn get_unpaired(&self, point: u16) -> u16 {
        self.unpaired[usize::from(point)]
    }

    #[inline]
    pub fn starts_pair(&self, point: u32) -> bool {
        self.pair_starts.get(point as usize / 64).is_some_and(|bits| bits >> (point % 64) & 1 != 0)
    }

    pub fn pair(&self, first: u32, second: u32) -> Option<u16> {
        let ends_pair = self.pair_ends.contains(&second);
        ends_pair.then(|| self.pairs.get(&(first, second)).copied())?
    }
}

/// Pages that no code touches are never made resident.
fn zeroed<T: Clone + Default>() -> Box<[T; CODE_COUNT]> {
    vec![T::default(); CODE_COUNT]
        .try_into()
        .unwrap_or_else(|_| unreachable!("the length is right"))
}

fn hex(digits: &str) -> usize {
    usize::from_str_radix(digits, 16).expect("tables.txt has hexadecimal numbers")
}

impl Table {
    const fn named(name: &'static str) -> Table {
        Table { name, decoding: OnceLock::new(), encoding: OnceLock::new() }
    }

    /// The words of each line.
    fn recipe(&self) -> impl Iterator<Item = Vec<&'static str>> {
        let (_, rest) =
            RECIPES.split_once(&format!("[{}]\n", self.name)).expect("tables.txt has each table");
        rest.split_terminator('\n')
            .take_while(|line| !line.starts_with('['))
            .map(|line| line.split(' ').collect())
    }

    #[inline]
    pub fn decoding(&self) -> &Decoding {
        self.decoding.get_or_init(|| self.build_decoding())
    }

    #[inline]
    pub fn encoding(&self) -> &Encoding {
        self.encoding.get_or_init(|| self.build_encoding())
    }

    fn build_decoding(&self) -> Decoding {
        let mut entries = zeroed::<u32>();
        for words in self.recipe() {
            match words[..] {
                ["copy", first, last, source, start] => {
                    copy(&mut entries[hex(first)..=hex(last)], source, hex(start))
                }
                ["run", first, last, point] => entries[hex(first)..=hex(last)]
                    .iter_mut()
                    .zip(hex(point) as u32..)
                    .for_each(|(it, point)| *it = point),
                ["text", first, text] => entries[hex(first)..]
                    .iter_mut()
                    .zip(text.chars())
                    .for_each(|(it, character)| *it = character.into()),
                ["pair", code, first, second] => {
                    entries[hex(code)] = (hex(first) << 16 | hex(second)) as u32
                }
                ["lead", first, last] => entries[hex(first)..=hex(last)].fill(Entry::LEAD.0),
                ["withheld", first, last] => {
                    entries[hex(first)..=hex(last)].fill(Entry::WITHHELD.0)
                }
                ["spare" | "encode", _, _] => {}
                _ => unreachable!("tables.txt has an unknown line: {words:?}"),
            }
        }
        Decoding(entries)
    }

    fn build_encoding(&self) -> Encoding {
        let (decoding, mut unpaired) = (self.decoding(), zeroed::<u16>());
        let (mut others, mut pairs) = (BTreeMap::new(), BTreeMap::new());
        let (mut spare, mut preferred, mut exceptions) = (Vec::new(), Vec::new(), Vec::new());
        let mut start = 0;
        for words in self.recipe() {
            match words[..] {
                ["spare", first, last] => {
                    preferred.push(start..hex(first));
                    start = hex(last) + 1;
                    spare.push(hex(first)..start);
                }
                ["encode", point, code] => exceptions.push((hex(point) as u32, hex(code) as u16)),
                _ => {}
            }
        }
        preferred.push(start..CODE_COUNT);
        let mut assign = |point: u32, code: u16| match unpaired.get_mut(point as usize) {
            Some(slot) => *slot = code,
            None => _ = others.insert(point, code),
        };
        for code in spare.into_iter().chain(preferred).flatten().map(|code| code as u16) {
            let entry = decoding.get(code);
            if let Some(point) = entry.point() {
                assign(point, code);
            } else if let Some(pair) = entry.pair() {
                pairs.insert(pair, code);
            }
        }
        exceptions.into_iter().for_each(|(point, code)| assign(point, code));
        let mut pair_starts = vec![0; if pairs.is_empty() { 0 } else { CODE_COUNT / 64 }];
        for &(first, _) in pairs.keys() {
            pair_starts[first as usize / 64] |= 1 << (first % 64);
            others.entry(first).or_insert_with(|| std::mem::take(&mut unpaired[first as usize]));
        }
        let pair_ends = BTreeSet::from_iter(pairs.keys().map(|it| it.1)).into_iter().collect();
        Encoding { unpaired, others, pairs, pair_ends, pair_starts }
    }
}

fn copy(entries: &mut [u32], source: &str, start: usize) {
    if let Some(table) = ALL.iter().find(|it| it.name == source) {
        return entries.copy_from_slice(&table.decoding().0[start..][..entries.len()]);
    }
    let name = source.strip_prefix("web:");
    let encoding =
        web::ENCODINGS.iter().find(|it| Some(it.name()) == name).expect("a source is a table");
    for (entry, code) in entries.iter_mut().zip(start..) {
        *entry = web::character(encoding, code as u16).map_or(0, u32::from);
    }
}
