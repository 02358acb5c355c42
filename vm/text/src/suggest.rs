//! Which name a misspelt one most likely means.

use crate::Text;

const MOST_CANDIDATES: usize = 750;
const LONGEST_NAME: usize = 40;
const EDIT_COST: usize = 2;
const CASE_COST: usize = 1;

/// The first of the closest candidates, unless more than a third of the letters would change.
pub fn nearest<'a>(
    name: &Text,
    candidates: impl ExactSizeIterator<Item = &'a Text>,
) -> Option<&'a Text> {
    if candidates.len() >= MOST_CANDIDATES {
        return None;
    }
    let scored = candidates.filter(|candidate| *candidate != name).filter_map(|candidate| {
        let limit = (name.byte_len() + candidate.byte_len() + 3) * EDIT_COST / 6;
        distance(name.as_bytes(), candidate.as_bytes())
            .filter(|cost| *cost <= limit)
            .map(|cost| (cost, candidate))
    });
    scored.min_by_key(|(cost, _)| *cost).map(|(_, candidate)| candidate)
}

/// Levenshtein's, with a change of case at half price. `None` if too much of the names differs.
fn distance(left: &[u8], right: &[u8]) -> Option<usize> {
    let prefix = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    let (left, right) = (&left[prefix..], &right[prefix..]);
    let suffix = left.iter().rev().zip(right.iter().rev()).take_while(|(a, b)| a == b).count();
    let (left, right) = (&left[..left.len() - suffix], &right[..right.len() - suffix]);
    if left.len().max(right.len()) > LONGEST_NAME {
        return None;
    }
    let mut row: Vec<usize> = (0..=right.len()).map(|length| length * EDIT_COST).collect();
    for ours in left {
        let mut diagonal = row[0];
        row[0] += EDIT_COST;
        for (index, theirs) in right.iter().enumerate() {
            let change = match () {
                _ if ours == theirs => 0,
                _ if ours.eq_ignore_ascii_case(theirs) => CASE_COST,
                _ => EDIT_COST,
            };
            let cost = (diagonal + change).min(row[index].min(row[index + 1]) + EDIT_COST);
            diagonal = std::mem::replace(&mut row[index + 1], cost);
        }
    }
    row.last().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_close_names_are_suggested() {
        let suggest = |name| {
            nearest(Text::new(name), ["width", "Depth", "depths"].map(Text::new).into_iter())
        };
        assert_eq!(suggest("widht"), Some(Text::new("width")));
        assert_eq!(suggest("depth"), Some(Text::new("Depth")));
        assert_eq!(suggest("colour"), None);
    }
}
