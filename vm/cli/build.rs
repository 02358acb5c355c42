//! Lays out the release binary so that a run touches few of its pages.
//!
//! The system maps code 64 KiB at a time, so the functions that most programs use go together.
//! `scripts/order_functions.py` writes the list. A stale one only costs memory.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

const ORDER: &str = "function_order.txt";

/// Each starts a cache line, so that the processor fetches it in as few pieces as can be.
const HANDLERS: &str = ".text*._ZN18taipan_interpreter8handlers11specialized*";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ORDER}");
    let variable = |name| env::var(name).unwrap_or_default();
    // OpenSSL puts a probe of the processor in `_init`, and repeats it when it is started. Naming
    // a function that does not exist leaves `_init` out of start-up, where it does nothing else.
    if variable("TARGET") == "x86_64-unknown-linux-gnu" {
        println!("cargo::rustc-link-arg-bins=-Wl,-init=taipan_has_no_init");
    }
    // Some other linkers refuse scripts.
    let has_usual_linker = variable("RUSTC_LINKER").is_empty()
        && !["linker", "fuse-ld"].iter().any(|it| variable("CARGO_ENCODED_RUSTFLAGS").contains(it));
    if !variable("TARGET").ends_with("linux-gnu")
        || variable("OPT_LEVEL") != "3"
        || !has_usual_linker
    {
        return Ok(());
    }
    let mut script = format!("SECTIONS {{ .text.handlers : SUBALIGN(64) {{ *({HANDLERS}) }}\n");
    script += ".text.common : {\n";
    let order = fs::read_to_string(ORDER)?;
    // A symbol's hash changes with the compiler and the dependencies. Without it, a name still
    // matches, along with every other instance of the same generic function.
    for matches_hash in [true, false] {
        for group in order.split("\n\n") {
            let names = group.lines().map(|name| match name.rsplit_once("17h") {
                Some((stem, _)) if !matches_hash => stem,
                _ => name,
            });
            let names: BTreeSet<&str> = names.collect();
            let sections =
                names.iter().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n"));
            writeln!(script, "*({})", sections.collect::<String>())?;
        }
    }
    let path = PathBuf::from(variable("OUT_DIR")).join("order.ld");
    fs::write(&path, script + "} } INSERT BEFORE .text;\n")?;
    println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    // At a fixed address, the tables of natives need no relocating, which would touch all of them.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    Ok(())
}
