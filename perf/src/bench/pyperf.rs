//! Results in the JSON format of pyperf, which has a file for each interpreter.

use std::collections::HashSet;
use std::io::{self, Write};

use serde_json::json;

use super::Results;
use crate::text::printable;

/// Adds a number to each name that has come before.
fn unique(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken = HashSet::new();
    let free = |name: String| {
        let mut candidates =
            std::iter::once(name.clone()).chain((2..).map(|it| format!("{name}-{it}")));
        candidates.find(|it| taken.insert(it.clone())).unwrap_or_default()
    };
    names.map(free).collect()
}

/// The name of each interpreter's file, such as `cpython-3.14.0.json`.
pub fn pyperf_names(results: &Results) -> Vec<String> {
    let stems = results.interpreters.iter().map(|interpreter| {
        let name = interpreter.name.to_lowercase();
        let words = name
            .split(|it: char| !it.is_alphanumeric() && it != '.')
            .map(|it| it.trim_matches('.'));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
    });
    unique(stems).into_iter().map(|stem| stem + ".json").collect()
}

/// Each round is a run with one value, its wall-clock time.
pub fn write_pyperf(results: &Results, interpreter: usize, out: &mut dyn Write) -> io::Result<()> {
    let timed = || results.scripts.iter().filter(|script| script.fault.is_none());
    let names = unique(timed().map(|script| printable(&script.name).trim().to_owned()));
    let benchmarks = timed().zip(names).map(|(script, name)| {
        let runs = &script.runs[interpreter];
        json!({
            "metadata": {"name": name, "unit": "second", "loops": 1, "command_max_rss": runs.peak_bytes},
            "runs": runs.seconds.iter().map(|seconds| json!({"values": [seconds]})).collect::<Vec<_>>(),
        })
    });
    let suite = json!({"version": "1.0", "benchmarks": benchmarks.collect::<Vec<_>>()});
    serde_json::to_writer(&mut *out, &suite)?;
    writeln!(out)
}
