//! A share of the sweep of native functions with wrong arguments.

use crate::folder::{Folder, assert_has};

const SWEEP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/sweep.py");

#[test]
fn wrong_arguments_give_only_exceptions() {
    let outcome = Folder::with(&[]).run(&["-B", SWEEP, "--share", "150"]);
    assert_eq!(outcome.status, Some(0), "{}{}", outcome.output, outcome.errors);
    assert_has(&outcome.output, " 0 faults");
}
