//! `-X importtime`: a line on standard error for each import.

use std::cell::Cell;
use std::time::{Duration, Instant};

use taipan_object::prelude::*;

use crate::host;

const HEADING: &str = "import time: self [us] | cumulative | imported package\n";

#[derive(Default)]
struct Timing {
    has_heading: Cell<bool>,
    depth: Cell<usize>,
    /// What the import in progress has spent in other imports.
    nested: Cell<Duration>,
}

fn write_row(vm: &Vm, own: &str, whole: &str, name: &Str) {
    let timing = vm.state::<Timing>();
    let heading = if timing.has_heading.replace(true) { "" } else { HEADING };
    let indent = "  ".repeat(timing.depth.get());
    let show = |point| char::from_u32(point).map_or_else(|| format!("\\u{point:x}"), String::from);
    let name: String = name.text().code_points().map(show).collect();
    let row = format!("{heading}import time: {own} | {whole} | {indent}{name}\n");
    _ = host(vm).descriptors().and_then(|it| it.write_all(taipan_host::STDERR, row.as_bytes()));
}

pub fn already_loaded(vm: &Vm, name: &Str) {
    write_row(vm, "cached   ", "cached    ", name);
}

pub fn timed(vm: &Vm, name: &Str, import: impl FnOnce() -> PyResult) -> PyResult {
    let Timing { depth, nested, .. } = vm.state();
    let (earlier, start) = (nested.take(), Instant::now());
    depth.update(|depth| depth + 1);
    let outcome = import();
    depth.update(|depth| depth - 1);
    let whole = start.elapsed();
    let own = whole.saturating_sub(nested.replace(earlier + whole));
    write_row(vm, &format!("{:9}", own.as_micros()), &format!("{:10}", whole.as_micros()), name);
    outcome
}
