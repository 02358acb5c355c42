//! What changed from one profile to another.

use std::collections::{BTreeMap, HashSet};

use super::matching::{self, Key};
use super::{COLLECTOR, heaviest};
use crate::profile::{Profile, Site};
use crate::text::{clipped, count, duration, percent, printable};

const LABEL: usize = 36;
/// In standard errors. Among hundreds of functions, two would often be passed by chance.
const NOISE_MARGIN: f64 = 3.0;

/// What something came to in each profile.
#[derive(Default)]
struct Change {
    label: String,
    figures: [f64; 2],
    /// Whether each profile has it at all.
    is_present: [bool; 2],
    is_noise: bool,
}

/// The sections have up to `top` rows.
pub fn diff(before: &Profile, after: &Profile, top: usize) -> String {
    let both = [before, after];
    let total = |label: &str, figure: fn(&Profile) -> f64, show| {
        row(
            &Change {
                label: label.into(),
                figures: both.map(figure),
                is_present: [true; 2],
                is_noise: false,
            },
            show,
        )
    };
    let has_counts = both.iter().all(|it| !it.opcodes.is_empty());
    let mut out = format!("{:LABEL$}{:>10}{:>10}{:>10}\n", "", "before", "after", "change");
    out += &total("Time", |it| it.seconds, duration);
    if has_counts {
        let [old, new] = both.map(|it| percent(it.site_hits as f64, it.site_runs as f64));
        out += &total("Instructions", |it| it.instruction_count() as f64, runs);
        out += &format!("{:LABEL$}{old:>10}{new:>10}\n", "Specialized");
    }
    if before.clock != after.clock {
        out +=
            "One of these has wall-clock times, from an older Taipan, and the other CPU times.\n";
    } else if both.iter().any(|it| it.waiting_seconds() > 0.0) {
        out += &total("Waiting", Profile::waiting_seconds, duration);
    }
    let keys = matching::keys(both);
    out += &section("Functions, by own time", functions(both, &keys), top, duration);
    if has_counts {
        let opcodes = both.map(|it| it.opcodes.iter().map(|(name, runs)| (name, *runs)).collect());
        let handlers = both.map(|it| it.handlers.iter().map(|it| (&it.name, it.count)).collect());
        out += &section("Opcodes, by runs", counts(opcodes), top, runs);
        out += &section("Handlers, by runs", counts(handlers), top, runs);
        out += &sites_only_in(both, &keys, 0, top, "Slow sites that are gone");
        out += &sites_only_in(both, &keys, 1, top, "Slow sites that are new");
    }
    out
}

fn runs(figure: f64) -> String {
    count(figure as u64)
}

fn counts(sides: [Vec<(&String, u64)>; 2]) -> Vec<Change> {
    let mut changes = BTreeMap::<&String, Change>::new();
    for (side, counts) in sides.into_iter().enumerate() {
        for (name, count) in counts {
            let change = changes.entry(name).or_default();
            (change.label, change.figures[side], change.is_present[side]) =
                (name.clone(), count as f64, true);
        }
    }
    changes.into_values().collect()
}

fn functions(both: [&Profile; 2], keys: &[Vec<Key<'_>>; 2]) -> Vec<Change> {
    let mut changes = BTreeMap::<Key<'_>, Change>::new();
    for (side, profile) in both.into_iter().enumerate() {
        for (function, key) in profile.functions.iter().zip(&keys[side]) {
            let change = changes.entry(*key).or_default();
            (change.label, change.is_present[side]) = (profile.label_of(function), true);
            change.figures[side] += function.self_seconds;
        }
    }
    let figures = both.map(|it| it.collector_seconds);
    let collector =
        Change { label: COLLECTOR.into(), figures, is_present: [true; 2], is_noise: false };
    let judged = changes.into_values().chain([collector]).map(|change| {
        let [old, new] = change.figures;
        let noise = both[0].noise_in(old).hypot(both[1].noise_in(new));
        Change { is_noise: (new - old).abs() < NOISE_MARGIN * noise, ..change }
    });
    judged.collect()
}

fn row(change: &Change, show: fn(f64) -> String) -> String {
    let [before, after] = change.figures;
    let difference = match change.is_present {
        [false, _] => "new".into(),
        [_, false] => "gone".into(),
        _ if before == 0.0 && after > 0.0 => format!("+{}", show(after)),
        _ => {
            format!("{}{}", if after > before { "+" } else { "" }, percent(after - before, before))
        }
    };
    let (label, remark) =
        (clipped(&change.label, LABEL), if change.is_noise { "  within noise" } else { "" });
    format!("{label:LABEL$}{:>10}{:>10}{difference:>10}{remark}\n", show(before), show(after))
}

/// The changes that are real come first.
fn section(heading: &str, changes: Vec<Change>, top: usize, show: fn(f64) -> String) -> String {
    let mut changes = heaviest(changes, usize::MAX, |it| (it.figures[1] - it.figures[0]).abs());
    changes.sort_by_key(|change| change.is_noise);
    let indented =
        changes.into_iter().take(top).map(|it| Change { label: format!("  {}", it.label), ..it });
    let rows: String = indented.map(|change| row(&change, show)).collect();
    format!("\n{heading}\n{}", if rows.is_empty() { "  no change\n" } else { &rows })
}

/// Those that are worth fixing on one side, and are not slow at all on the other.
fn sites_only_in(
    both: [&Profile; 2],
    keys: &[Vec<Key<'_>>; 2],
    side: usize,
    top: usize,
    heading: &str,
) -> String {
    let identify = |side: usize, site: &Site| {
        (
            keys[side][site.function],
            site.opcode.clone(),
            both[side].text_of(site).map(str::to_owned),
        )
    };
    let others: HashSet<_> =
        both[1 - side].slow_sites().map(|(site, _)| identify(1 - side, site)).collect();
    let only = (both[side].slow_sites())
        .filter(|(site, _)| site.is_worth_fixing && !others.contains(&identify(side, site)));
    let rows = only.take(top).map(|(site, reason)| {
        printable(&format!("  {}  {}: {reason}", both[side].place_of(site), site.opcode)) + "\n"
    });
    let rows: String = rows.collect();
    if rows.is_empty() { rows } else { format!("\n{heading}\n{rows}") }
}
