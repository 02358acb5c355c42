//! Handlers call one another only in optimized builds, where LLVM makes nearly all those calls jumps.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(tail_calls)");
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, options: &[&str]| {
        std::env::var(name).is_ok_and(|value| options.contains(&&*value))
    };
    let is_instrumented = ["CARGO_CFG_MIRI", "CARGO_CFG_SANITIZE"]
        .iter()
        .any(|name| std::env::var_os(name).is_some());
    let has_tail_calls = is("OPT_LEVEL", &["2", "3"])
        && is("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"])
        && is("CARGO_CFG_TARGET_FAMILY", &["unix"])
        && !is_instrumented;
    if has_tail_calls {
        println!("cargo::rustc-cfg=tail_calls");
    }
    assert!(
        has_tail_calls || !is("CARGO_FEATURE_NO_JUMPS", &["1"]),
        "the feature no-jumps tests optimized handlers, and this build runs them from a loop"
    );
}
