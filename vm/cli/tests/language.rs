//! Runs each `language/<topic>/NAME.py`. It must succeed and print `NAME.out`, which CPython made.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};

/// The topics that are also run with the optimizer at once, and with its guards failing at random.
const OPTIMIZED: [&str; 4] = ["caches", "finalizers", "optimizer", "specialize"];

fn check(script: &Path, options: &[&str]) -> Result<(), Failed> {
    let expected = fs::read_to_string(script.with_extension("out"))?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_taipan"));
    let output =
        command.args(["-B", "-E", "-s"]).args(options).arg(script).stdin(Stdio::null()).output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    if output.status.success() && printed == expected {
        return Ok(());
    }
    let same =
        printed.lines().zip(expected.lines()).take_while(|(left, right)| left == right).count();
    let [printed, expected] =
        [&*printed, &expected].map(|text| text.lines().nth(same).unwrap_or("(nothing)"));
    let errors = String::from_utf8_lossy(&output.stderr);
    Err(format!(
        "line {}\n printed: {printed}\nexpected: {expected}\n{}\n{errors}",
        same + 1,
        output.status
    )
    .into())
}

fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language");
    let mut trials = Vec::new();
    for topic in entries(&root)? {
        for script in
            entries(&topic)?.into_iter().filter(|path| path.extension() == Some("py".as_ref()))
        {
            let name = script.strip_prefix(&root)?.with_extension("").display().to_string();
            if OPTIMIZED.iter().any(|it| topic.ends_with(it)) {
                let script = script.clone();
                let run = move || check(&script, &["-X", "optimizer=chaos"]);
                trials.push(Trial::test(format!("{name} in chaos"), run));
            }
            trials.push(Trial::test(name, move || check(&script, &[])));
        }
    }
    trials.sort_by(|left, right| left.name().cmp(right.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
