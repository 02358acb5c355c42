//! Results for a terminal: a table for each peer.

use super::Results;
use super::results::{Comparison, Runs, Script, Verdict};
use super::statistics::median;
use crate::text::{duration, printable, size};

const HEADINGS: [&str; 7] = ["", "Taipan", "peer", "speed-up", "95% interval", "peak memory", ""];

type Row = [String; HEADINGS.len()];

pub fn table(results: &Results) -> String {
    let tables = results.peers().map(|(peer, name)| {
        let command = results.interpreters[peer + 1].command.join(" ");
        let title =
            printable(&format!("{} against {name} ({command})", results.interpreters[0].name));
        let mut rows = vec![HEADINGS.map(str::to_owned)];
        rows.extend(results.scripts.iter().map(|script| script_row(script, peer)));
        rows.extend(results.mean(peer).map(|mean| row("geometric mean", None, mean)));
        format!("{title}\n{}", aligned(&rows))
    });
    let mut out = tables.collect::<Vec<_>>().join("\n");
    for script in &results.scripts {
        let name = printable(&script.name);
        if script.comparisons.iter().any(|it| it.verdict == Verdict::Unclear) {
            let rounds = script.runs[0].seconds.len();
            out += &format!(
                "{name}: noise hides any difference in {rounds} runs; try more with --runs\n"
            );
        }
        if script.exit_code != 0 {
            out += &format!(
                "{name}: every run exits with {}, so this may time a failure\n",
                script.exit_code
            );
        }
    }
    out
}

fn script_row(script: &Script, peer: usize) -> Row {
    let Some(comparison) = script.comparisons.get(peer) else {
        return [&*script.name, "", "", "", "", "", "NOT TIMED"].map(printable);
    };
    row(&script.name, Some([&script.runs[0], &script.runs[peer + 1]]), comparison)
}

fn row(name: &str, runs: Option<[&Runs; 2]>, comparison: &Comparison) -> Row {
    let Comparison { speedup, low, high, verdict, memory } = comparison;
    let [ours, theirs] =
        runs.map(|both| both.map(|it| duration(median(&it.seconds)))).unwrap_or_default();
    let peak = runs.map_or(String::new(), |[ours, _]| size(ours.peak_bytes) + ", ");
    let verdict = match verdict {
        Verdict::Faster => "faster",
        Verdict::Slower => "SLOWER",
        Verdict::Unclear => "within noise",
    };
    let (speedup, interval) = (format!("{speedup:.2}x"), format!("{low:.2} to {high:.2}"));
    [
        printable(name),
        ours,
        theirs,
        speedup,
        interval,
        format!("{peak}{memory:.2}x"),
        verdict.into(),
    ]
}

/// The first and last columns are words, and the rest are figures.
fn aligned(rows: &[Row]) -> String {
    let widths: [usize; HEADINGS.len()] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |[name, figures @ .., verdict]: &Row| {
        let figures =
            figures.iter().zip(&widths[1..]).map(|(cell, &width)| format!("  {cell:>width$}"));
        let line = format!("{name:0$}{1}  {verdict}", widths[0], figures.collect::<String>());
        line.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
