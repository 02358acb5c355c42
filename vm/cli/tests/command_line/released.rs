//! Files that released versions stored still open.

use crate::folder::{Folder, assert_has};

#[test]
fn a_profile_of_format_1_opens() {
    let folder = Folder::with(&[("old.json", include_str!("released/profile.json"))]);
    let diff = folder.output(&["profile", "--diff", "old.json", "old.json"]);
    let words = diff.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, "Time 4.55 ms 4.55 ms 0.0% Instructions 1.60M 1.60M");
}

#[test]
fn a_benchmark_of_format_1_opens() {
    let folder = Folder::with(&[("old.json", include_str!("released/bench.json"))]);
    let table = folder.output(&["bench", "--from", "old.json"]);
    assert_has(&table, "sums.py  9.62 ms  21.9 ms     2.38x  1.90 to 3.00  11.0 MiB, 1.16x");
}
