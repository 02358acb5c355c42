//! Handlers may call one another only where LLVM is known to turn those calls into jumps.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(tail_calls)");
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, options: &[&str]| {
        std::env::var(name).is_ok_and(|value| options.contains(&&*value))
    };
    let is_instrumented = ["CARGO_CFG_MIRI", "CARGO_CFG_SANITIZE", "CARGO_CFG_DEBUG_ASSERTIONS"]
        .iter()
        .any(|name| std::env::var_os(name).is_some());
    if is("OPT_LEVEL", &["2", "3"])
        && is("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"])
        && is("CARGO_CFG_TARGET_FAMILY", &["unix"])
        && !is_instrumented
    {
        println!("cargo::rustc-cfg=tail_calls");
    }
}
