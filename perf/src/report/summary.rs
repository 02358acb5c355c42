//! The report for a terminal. It fits 24 rows of 80 columns.

use std::collections::{BTreeMap, BTreeSet};

use super::{CallStack, heaviest, line_of};
use crate::profile::Profile;
use crate::text::{clipped, count, duration, file_name, percent};

/// The shell's prompt takes the last row of the screen.
const HEIGHT: usize = 23;
const WIDTH: usize = 80;
const COLUMN: usize = 39;
const SITE_ROWS: usize = 6;
const INDENT: &str = "        ";
const ROWS: usize = 3;
const NATIVE_ROWS: usize = 18;

pub fn summary(profile: &Profile) -> String {
    let (hits, adaptive) = profile.hits();
    let totals = format!(
        "{}, {} instructions, {} specialized",
        duration(profile.seconds),
        count(profile.instruction_count()),
        percent(hits, adaptive),
    );
    let command = clipped(&profile.command.join(" "), (WIDTH - 2).saturating_sub(totals.len()));
    let sections = [
        [vec![format!("{command}: {totals}")], slow_sites(profile)].concat(),
        lines(profile),
        side_by_side(functions(profile), pairs(profile)),
    ];
    let mut rows = sections.join(&String::new());
    rows.push(String::new());
    let room = HEIGHT - rows.len() - 1;
    rows.extend(side_by_side(opcodes(profile, room), handlers(profile, room)));
    rows.iter().map(|row| clipped(row.trim_end(), WIDTH) + "\n").collect()
}

fn side_by_side(left: Vec<String>, right: Vec<String>) -> Vec<String> {
    let cell = |column: &[String], row: usize| {
        column.get(row).map_or(String::new(), |it| clipped(it, COLUMN))
    };
    let rows = 0..left.len().max(right.len());
    rows.map(|row| format!("{:COLUMN$}  {}", cell(&left, row), cell(&right, row))).collect()
}

/// Each row is a figure and what it belongs to.
fn table(heading: &str, rows: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let mut table = vec![heading.to_owned()];
    table.extend(rows.into_iter().map(|(figure, label)| format!("{figure:>6}  {label}")));
    if table.len() == 1 {
        table.push(format!("{INDENT}too short to sample"));
    }
    table
}

fn slow_sites(profile: &Profile) -> Vec<String> {
    let (mut rows, mut shown) = (Vec::new(), 0);
    for (site, reason) in profile.slow_sites() {
        let (share, place) = (percent(site.seconds, profile.seconds), profile.place_of(site));
        let (runs, text) = (count(site.count), profile.text_of(site).unwrap_or_default());
        let reason = wrapped(reason);
        if rows.len() + 1 + reason.len() > SITE_ROWS {
            break;
        }
        rows.push(format!("{share:>6}  {place}  {}, {runs} runs  {text}", site.opcode));
        rows.extend(reason);
        shown += 1;
    }
    let heading = match profile.slow_sites().count() {
        0 => "No slow sites".into(),
        all if all == shown => "Slow sites".into(),
        all => format!("Slow sites (the first {shown} of {all})"),
    };
    [vec![heading], rows].concat()
}

/// Indented, on two rows if one will not do.
fn wrapped(text: &str) -> Vec<String> {
    let end =
        text.char_indices().nth(WIDTH - INDENT.len()).and_then(|(end, _)| text[..end].rfind(' '));
    let rows = end.map_or(vec![text], |end| vec![&text[..end], &text[end + 1..]]);
    rows.into_iter().map(|row| format!("{INDENT}{row}")).collect()
}

fn functions(profile: &Profile) -> Vec<String> {
    let rows =
        heaviest(&profile.functions, ROWS, |it| it.self_seconds).into_iter().map(|function| {
            let label = format!("{} ({})", function.name, profile.file_name_of(function));
            (percent(function.self_seconds, profile.seconds), label)
        });
    table("Functions, by own time", rows)
}

fn lines(profile: &Profile) -> Vec<String> {
    let all = profile.files.iter().flat_map(|file| file.lines.iter().map(move |line| (file, line)));
    let rows = heaviest(all, ROWS, |(_, line)| line.seconds).into_iter().map(|(file, line)| {
        let text = file.source.as_ref().and_then(|source| line_of(source, line.number));
        let label = format!(
            "{}:{}  {}",
            file_name(&file.path),
            line.number,
            text.unwrap_or_default().trim()
        );
        (percent(line.seconds, profile.seconds), label)
    });
    table("Lines, by own time", rows)
}

fn pairs(profile: &Profile) -> Vec<String> {
    let most = profile.opcode_pairs.iter().take(ROWS);
    table("Pairs, by runs", most.map(|it| (count(it.count), format!("{} {}", it.first, it.second))))
}

fn opcodes(profile: &Profile, rows: usize) -> Vec<String> {
    let most = heaviest(&profile.opcodes, rows, |&(_, &runs)| runs as f64);
    table("Opcodes, by runs", most.into_iter().map(|(name, &runs)| (count(runs), name.clone())))
}

fn handlers(profile: &Profile, rows: usize) -> Vec<String> {
    let most = profile.handlers.iter().take(rows);
    table("Handlers, by runs", most.map(|handler| (count(handler.count), handler.name.clone())))
}

pub fn native_summary(stacks: &[CallStack]) -> String {
    let mut times = BTreeMap::<&str, [f64; 2]>::new();
    for CallStack { calls, seconds } in stacks {
        // A recursive function counts once.
        for name in calls.iter().map(|call| &*call.function).collect::<BTreeSet<_>>() {
            let [own, total] = times.entry(name).or_default();
            *total += seconds;
            if calls.last().is_some_and(|last| last.function == name) {
                *own += seconds;
            }
        }
    }
    let sampled = stacks.iter().fold(0.0, |total, stack| total + stack.seconds);
    let mut out =
        format!("{} of processor time sampled in the VM's Rust code\n\n", duration(sampled));
    out += "   own   total  function\n";
    for (name, times) in heaviest(times, NATIVE_ROWS, |(_, [own, _])| *own) {
        let [own, total] = times.map(|seconds| percent(seconds, sampled));
        out += &clipped(&format!("{own:>6}  {total:>6}  {}", name.replace("taipan_", "")), WIDTH);
        out += "\n";
    }
    out
}
