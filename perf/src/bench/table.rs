//! Results for a terminal or in Markdown: a table for each peer.

use super::Results;
use super::results::{Comparison, Runs, Verdict};
use super::statistics::median;
use crate::text::{clipped, duration, printable, size};

const HEADINGS: [&str; 9] =
    ["", "Taipan", "peer", "speed-up", "95% interval", "CPU", "peer's CPU", "peak memory", ""];
const CPU_COLUMNS: std::ops::Range<usize> = 5..7;
/// For the text of `-c`.
const LONGEST_COMMAND: usize = 32;

/// The first and last cells are words, and the rest are figures.
type Row = Vec<String>;

pub fn table(results: &Results) -> String {
    let tables = tables(results).map(|(title, rows)| format!("{title}\n{}", aligned(&rows)));
    let notes = notes(results).into_iter().map(|note| note + "\n");
    tables.collect::<Vec<_>>().join("\n") + &notes.collect::<String>()
}

pub fn markdown(results: &Results) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let tables = tables(results).map(|(title, rows)| {
        let mut rule = vec!["---:".to_owned(); rows[0].len()];
        [0, rows[0].len() - 1].into_iter().for_each(|column| rule[column] = "---".into());
        let mut lines =
            rows.iter().map(|row| line(&row.iter().map(|it| escaped(it)).collect::<Row>()));
        let heading = lines.next().unwrap_or_default();
        format!("{}\n\n{heading}{}{}", escaped(&title), line(&rule), lines.collect::<String>())
    });
    let notes = notes(results).into_iter().map(|note| escaped(&note) + "\n");
    tables.chain(notes).collect::<Vec<_>>().join("\n")
}

/// So that a name stays text.
fn escaped(text: &str) -> String {
    let escape = |character: char| {
        "\\`*_[]<>|&~#$".contains(character).then_some('\\').into_iter().chain([character])
    };
    text.chars().flat_map(escape).collect()
}

fn shown(name: &str) -> String {
    if name.starts_with("-c ") { clipped(name, LONGEST_COMMAND) } else { printable(name) }
}

/// Each has a title, and starts with its headings.
fn tables(results: &Results) -> impl Iterator<Item = (String, Vec<Row>)> {
    results.peers().map(|(peer, name)| {
        let command = results.interpreters[peer + 1].command.join(" ");
        let title =
            printable(&format!("{} against {name} ({command})", results.interpreters[0].name));
        let mut rows = vec![Row::from(HEADINGS.map(str::to_owned))];
        rows.extend(results.scripts.iter().map(|script| match script.comparisons.get(peer) {
            Some(comparison) => {
                row(&script.name, Some([&script.runs[0], &script.runs[peer + 1]]), comparison)
            }
            None => [&*script.name, "", "", "", "", "", "", "", "NOT TIMED"].map(shown).into(),
        }));
        rows.extend(results.mean(peer).map(|mean| row("geometric mean", None, mean)));
        if rows[1..].iter().all(|row| row[CPU_COLUMNS].concat().is_empty()) {
            rows.iter_mut().for_each(|row| drop(row.drain(CPU_COLUMNS)));
        }
        (title, rows)
    })
}

fn notes(results: &Results) -> Vec<String> {
    let mut notes = Vec::new();
    for script in &results.scripts {
        let name = shown(&script.name);
        if script.comparisons.iter().any(|it| it.verdict == Verdict::Unclear) {
            let rounds = script.runs[0].seconds.len();
            notes.push(format!(
                "{name}: noise hides any difference in {rounds} runs; try more with --runs"
            ));
        }
        if script.exit_code != 0 {
            notes.push(format!(
                "{name}: every run exits with {}, so this may time a failure",
                script.exit_code
            ));
        }
    }
    notes
}

fn row(name: &str, runs: Option<[&Runs; 2]>, comparison: &Comparison) -> Row {
    let Comparison { speedup, low, high, verdict, memory } = comparison;
    let time =
        |times: &[f64]| if times.is_empty() { String::new() } else { duration(median(times)) };
    let [ours, theirs] = runs.map(|both| both.map(|it| time(&it.seconds))).unwrap_or_default();
    let [our_cpu, their_cpu] =
        runs.map(|both| both.map(|it| time(&it.cpu_seconds))).unwrap_or_default();
    let peak = runs.map_or(String::new(), |[ours, _]| size(ours.peak_bytes) + ", ");
    let verdict = match verdict {
        Verdict::Faster => "faster",
        Verdict::Slower => "SLOWER",
        Verdict::Unclear => "within noise",
    };
    let (speedup, interval) = (format!("{speedup:.2}x"), format!("{low:.2} to {high:.2}"));
    let memory = format!("{peak}{memory:.2}x");
    vec![shown(name), ours, theirs, speedup, interval, our_cpu, their_cpu, memory, verdict.into()]
}

fn aligned(rows: &[Row]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Row| {
        let last = row.len() - 1;
        let figures = (1..last).map(|column| format!("  {:>1$}", row[column], width(column)));
        let line =
            format!("{:1$}{2}  {3}", row[0], width(0), figures.collect::<String>(), row[last]);
        line.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
