//! Lays out the release binary so that a run touches few of its pages and cache lines.
//!
//! The profile has put each function's unused blocks in sections of their own, and lets the linker
//! sort the rest by how often they call one another.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const PROFILE: &str = "../../scripts/training/taipan.profdata";
const HANDLERS: &str = "*18taipan_interpreter8handlers11specialized*";

/// Whether this Rust comes with LLD, which a distribution's may not.
fn has_own_linker() -> Result<bool, Box<dyn Error>> {
    let printed = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir"]).output()?;
    let libraries = PathBuf::from(String::from_utf8(printed.stdout)?.trim());
    Ok(libraries.with_file_name("bin/gcc-ld").exists())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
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
    // Each handler starts a cache line, so that the processor fetches it in as few pieces as can be.
    let script = format!(
        "SECTIONS {{
            .text.handlers : SUBALIGN(64) {{ *(.text.hot.{HANDLERS}) *(.text.{HANDLERS} .text.unlikely.{HANDLERS}) }}
            .text.unused : {{ *(.text.split.*) }}
        }} INSERT BEFORE .text;\n"
    );
    let path = PathBuf::from(variable("OUT_DIR")).join("order.ld");
    fs::write(&path, script)?;
    println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    // LLD can put the functions that runs first call side by side.
    let profile = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join(PROFILE);
    if variable("TARGET") == "x86_64-unknown-linux-gnu" && has_own_linker()? && profile.exists() {
        println!("cargo::rustc-link-arg-bins=-Wl,--irpgo-profile={}", profile.display());
        println!("cargo::rustc-link-arg-bins=-Wl,--bp-startup-sort=function");
    }
    // At a fixed address, the tables of natives need no relocating, which would touch all of them.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    Ok(())
}
