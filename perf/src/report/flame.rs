//! Stacks as a flame graph in SVG.

use std::io::{self, Write};

use inferno::flamegraph::{self, Options};

use super::{Call, CallStack};
use crate::text::{file_name, printable};

/// A semicolon parts the calls of a folded stack.
fn label(call: &Call) -> String {
    let label = match if call.file.starts_with('/') { file_name(&call.file) } else { &call.file } {
        "" => call.function.to_string(),
        file => format!("{} ({file})", call.function),
    };
    printable(&label).replace(';', "；")
}

pub fn write_flame_graph(stacks: &[CallStack], title: &str, out: &mut dyn Write) -> io::Result<()> {
    let fold = |stack: &CallStack| {
        let calls: Vec<_> = stack.calls.iter().map(label).collect();
        format!("{} {}", calls.join(";"), (stack.seconds * 1e6).ceil())
    };
    let mut lines: Vec<_> =
        stacks.iter().filter(|it| !it.calls.is_empty() && it.seconds > 0.0).map(fold).collect();
    if lines.is_empty() {
        lines.push("(too short to sample) 1".into());
    }
    let mut options = Options::default();
    (options.title, options.count_name) = (printable(title), "µs".into());
    options.deterministic = true;
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)
        .map_err(io::Error::other)
}
