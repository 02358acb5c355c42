//! Full case mappings of single code points.

use unicode_case_mapping as tables;

/// The one to three code points that a mapping gives.
#[derive(Clone, Copy)]
pub struct Mapped {
    first: Option<u32>,
    /// Zeros fill the end.
    more: [u32; 2],
}

impl Mapped {
    #[inline(always)]
    pub fn one(point: u32) -> Mapped {
        Mapped { first: Some(point), more: [0; 2] }
    }

    #[inline(always)]
    fn expands(self) -> bool {
        self.more[0] != 0
    }
}

impl Iterator for Mapped {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        let (point, [second, third]) = (self.first?, self.more);
        *self = Mapped { first: Some(second).filter(|it| *it != 0), more: [third, 0] };
        Some(point)
    }
}

#[inline(always)]
fn mapped(point: u32, table: impl Fn(char) -> [u32; 3]) -> Mapped {
    match char::from_u32(point).filter(|_| !super::is_in_caseless_script(point)).map(table) {
        None | Some([0, ..]) => Mapped::one(point),
        Some([first, second, third]) => Mapped { first: Some(first), more: [second, third] },
    }
}

#[inline]
pub fn to_lower(point: u32) -> Mapped {
    mapped(point, |character| {
        let [first, second] = tables::to_lowercase(character);
        [first, second, 0]
    })
}

#[inline]
pub fn to_upper(point: u32) -> Mapped {
    mapped(point, tables::to_uppercase)
}

#[inline]
pub fn to_title(point: u32) -> Mapped {
    mapped(point, tables::to_titlecase)
}

fn simple_fold(point: u32) -> u32 {
    char::from_u32(point).and_then(tables::case_folded).map_or(point, u32::from)
}

#[inline]
pub fn fold(point: u32) -> Mapped {
    match point {
        0xdf => Mapped { first: Some('s'.into()), more: ['s'.into(), 0] },
        // The other letters of Latin-1 but for µ, and Cyrillic, fold to their lower case.
        0xc0..0x100 | 0x400..0x530 => to_lower(point),
        _ if super::is_in_caseless_script(point) => Mapped::one(point),
        _ => fold_any(point),
    }
}

/// The crate has only simple folding. A character folds to several when its case mappings expand.
fn fold_any(point: u32) -> Mapped {
    let folded = simple_fold(point);
    let expanded =
        Some(to_lower(point)).filter(|it| it.expands()).unwrap_or_else(|| to_upper(folded));
    match expanded.expands() {
        true => {
            Mapped { first: expanded.first.map(simple_fold), more: expanded.more.map(simple_fold) }
        }
        false => Mapped::one(folded),
    }
}
