//! Properties from the Unicode Character Database that no small crate has.
//!
//! `scripts/unicode_tables.py` writes the three files. In each, a word that ends in a colon names a
//! table, and the words up to the next are its entries, in hexadecimal.

use hashbrown::HashMap;
use taipan_object::Vm;
use unicode_normalization::UnicodeNormalization;

fn entries(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut table = "";
    file.split_ascii_whitespace().filter_map(move |word| match word.strip_suffix(':') {
        Some(name) => {
            table = name;
            None
        }
        None => Some((table, word)),
    })
}

fn point(digits: &str) -> u32 {
    u32::from_str_radix(digits, 16).expect("the tables are generated")
}

/// For each set, where each run of members starts and then where it has ended.
struct Sets(HashMap<&'static str, Vec<u32>>);

/// Whether the code point is in "3.2", in "mirrored", or in an East Asian width class but "N". With
/// "-3.2" after them, the last two are those of that version.
pub(super) fn is_in(vm: &Vm, set: &str, member: u32) -> bool {
    let Sets(sets) = vm.state_or_else(|| {
        let mut sets = HashMap::<_, Vec<_>>::new();
        for (name, boundary) in entries(include_str!("sets.txt")) {
            sets.entry(name).or_default().push(point(boundary));
        }
        Sets(sets)
    });
    sets[set].partition_point(|boundary| *boundary <= member) % 2 == 1
}

/// The tag and the parts, joined by `+`.
struct Decompositions(HashMap<u32, (&'static str, &'static str)>);

/// As in `UnicodeData.txt`. An entry without `point=` is for the code point after the last.
pub(super) fn decomposition(vm: &Vm, whole: char) -> Option<String> {
    let Decompositions(all) = vm.state_or_else(|| {
        let mut last = 0;
        let read = |(tag, entry): (_, &'static str)| {
            let (whole, parts) = entry.split_once('=').unwrap_or(("", entry));
            last = if whole.is_empty() { last + 1 } else { point(whole) };
            (last, (tag, parts))
        };
        Decompositions(entries(include_str!("decompositions.txt")).map(read).collect())
    });
    let Some((tag, parts)) = all.get(&u32::from(whole)) else {
        // Only Hangul syllables, which decompose by a rule, are not listed.
        let parts: Vec<_> = whole.nfd().map(|it| format!("{:X}", it as u32)).collect();
        return (parts.len() > 1).then(|| parts.join(" "));
    };
    let tag = (*tag != "canonical").then(|| format!("<{tag}>"));
    let parts = parts.split('+').map(|part| format!("{part:0>4}"));
    Some(tag.into_iter().chain(parts).collect::<Vec<_>>().join(" "))
}

struct Changes(HashMap<(&'static str, u32), &'static str>);

/// The value that a property had in version 3.2, if it has another now.
pub(super) fn former(vm: &Vm, property: &'static str, subject: u32) -> Option<&'static str> {
    let Changes(all) = vm.state_or_else(|| {
        let read = |(property, entry): (_, &'static str)| {
            entry.split_once('=').map(|(subject, value)| ((property, point(subject)), value))
        };
        Changes(entries(include_str!("changes.txt")).filter_map(read).collect())
    });
    all.get(&(property, subject)).copied()
}

/// What version 3.2 decomposed a character to, before that was corrected.
pub(super) fn former_replacement(vm: &Vm, subject: u32) -> Option<char> {
    former(vm, "replacement", subject).map(point).and_then(char::from_u32)
}
