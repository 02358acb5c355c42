//! Full case mappings of single code points.

use unicode_case_mapping as tables;

/// The one to three code points that a mapping gives.
pub type Mapped = std::iter::Take<std::array::IntoIter<u32, 3>>;

fn mapped(point: u32, table: impl Fn(char) -> [u32; 3]) -> Mapped {
    match char::from_u32(point).map(table) {
        None | Some([0, ..]) => [point, 0, 0].into_iter().take(1),
        Some(points) => points.into_iter().take(points.iter().filter(|&&point| point != 0).count()),
    }
}

pub fn to_lower(point: u32) -> Mapped {
    mapped(point, |character| {
        let [first, second] = tables::to_lowercase(character);
        [first, second, 0]
    })
}

pub fn to_upper(point: u32) -> Mapped {
    mapped(point, tables::to_uppercase)
}

pub fn to_title(point: u32) -> Mapped {
    mapped(point, tables::to_titlecase)
}

fn simple_fold(point: u32) -> u32 {
    char::from_u32(point).and_then(tables::case_folded).map_or(point, u32::from)
}

/// The crate has only simple folding. A character folds to several when its case mappings expand.
pub fn fold(point: u32) -> Mapped {
    let mut expanded = to_lower(point);
    if expanded.len() == 1 {
        expanded = to_upper(simple_fold(point));
    }
    let length = expanded.len();
    if length == 1 {
        return [simple_fold(point), 0, 0].into_iter().take(1);
    }
    std::array::from_fn(|_| expanded.next().map_or(0, simple_fold)).into_iter().take(length)
}
