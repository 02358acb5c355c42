//! The Rust half of `compare.py`. Each line that it prints is a name, a figure and a checksum.

mod rules;
mod vms;

use std::time::Instant;

/// The seconds that the fastest sample of `work` took, and what it gave.
fn fastest<T>(samples: usize, mut work: impl FnMut() -> T) -> (f64, T) {
    let samples = (0..samples).map(|_| {
        let start = Instant::now();
        let result = work();
        (start.elapsed().as_secs_f64(), result)
    });
    samples.min_by(|left, right| left.0.total_cmp(&right.0)).expect("there are samples")
}

fn report(name: &str, figure: f64, checksum: f64) {
    println!("{name}\t{figure}\t{checksum}");
}

fn main() {
    vms::memory();
    vms::start_up();
    vms::threads();
    rules::compare_all();
}
