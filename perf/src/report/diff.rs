//! What changed from one profile to another.

use std::collections::{BTreeMap, HashSet};

use super::heaviest;
use crate::profile::{Profile, Site};
use crate::text::{clipped, count, duration, percent, printable};

const ROWS: usize = 10;
const LABEL: usize = 44;

/// A figure for each name. Those of one name add up.
type Figures = Vec<(String, f64)>;

pub fn diff(before: &Profile, after: &Profile) -> String {
    let both = [before, after];
    let [old_share, new_share] = both.map(|it| percent(it.hits().0, it.hits().1));
    let mut out = format!("{:LABEL$}{:>11}{:>11}{:>11}\n", "", "before", "after", "change");
    out += &row("Time", both.map(|it| it.seconds), duration);
    out += &row("Instructions", both.map(|it| it.instruction_count() as f64), runs);
    out += &format!("{:LABEL$}{old_share:>11}{new_share:>11}\n", "Specialized");
    out += &section("Opcodes, by runs", both.map(opcodes), runs);
    out += &section("Handlers, by runs", both.map(handlers), runs);
    out += &section("Functions, by own time", both.map(functions), duration);
    out += &sites_only_in(before, after, "Slow sites that are gone");
    out + &sites_only_in(after, before, "Slow sites that are new")
}

fn runs(figure: f64) -> String {
    count(figure as u64)
}

fn opcodes(profile: &Profile) -> Figures {
    profile.opcodes.iter().map(|(name, &runs)| (name.clone(), runs as f64)).collect()
}

fn handlers(profile: &Profile) -> Figures {
    profile.handlers.iter().map(|it| (it.name.clone(), it.count as f64)).collect()
}

/// Lines move when a program is edited, so a function is known by its name and file.
fn functions(profile: &Profile) -> Figures {
    let all = profile.functions.iter();
    all.map(|it| (format!("{} ({})", it.name, profile.file_name_of(it)), it.self_seconds)).collect()
}

fn row(label: &str, [before, after]: [f64; 2], show: fn(f64) -> String) -> String {
    let change = match (before > 0.0, after > 0.0) {
        (false, true) => "new".into(),
        (true, false) => "gone".into(),
        _ => {
            format!("{}{}", if after > before { "+" } else { "" }, percent(after - before, before))
        }
    };
    format!("{:LABEL$}{:>11}{:>11}{change:>11}\n", clipped(label, LABEL), show(before), show(after))
}

fn section(heading: &str, sides: [Figures; 2], show: fn(f64) -> String) -> String {
    let mut merged = BTreeMap::<String, [f64; 2]>::new();
    for (side, figures) in sides.into_iter().enumerate() {
        for (name, figure) in figures {
            merged.entry(name).or_default()[side] += figure;
        }
    }
    let changed = heaviest(merged, ROWS, |(_, [before, after])| (after - before).abs());
    let rows: String =
        changed.iter().map(|(name, it)| row(&format!("  {name}"), *it, show)).collect();
    format!("\n{heading}\n{}", if rows.is_empty() { "  no change\n" } else { &rows })
}

fn sites_only_in(profile: &Profile, other: &Profile, heading: &str) -> String {
    let identify = |profile: &Profile, site: &Site| {
        let function = profile.functions[site.function].name.clone();
        (function, site.opcode.clone(), profile.text_of(site).map(str::to_owned))
    };
    let others: HashSet<_> = other.slow_sites().map(|(site, _)| identify(other, site)).collect();
    let only = profile.slow_sites().filter(|(site, _)| !others.contains(&identify(profile, site)));
    let rows = only.take(ROWS).map(|(site, reason)| {
        printable(&format!("  {}  {}: {reason}", profile.place_of(site), site.opcode)) + "\n"
    });
    let rows: String = rows.collect();
    if rows.is_empty() { rows } else { format!("\n{heading}\n{rows}") }
}
