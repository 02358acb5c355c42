//! Running ops must use no native stack, whether or not handlers can jump to one another.

#![allow(unsafe_code)]

use taipan_host::Host;
use taipan_runtime::{Config, Mode, Runtime};

const PROGRAM: &str = "
def step(total, n):
    return total + n

def count(steps):
    total = 0
    for n in range(steps):
        total = total + n if n & 63 else step(total, n)
    return total
";

#[test]
fn ten_million_steps_run_on_a_256_kib_stack() {
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(|| {
        // SAFETY: values are dropped before the runtime, which is declared first.
        let runtime = unsafe { Runtime::new(Config::default(), Host::open()) }.unwrap();
        runtime.evaluate(PROGRAM, Mode::Exec).unwrap();
        runtime.evaluate("count(10_000_000)", Mode::Eval).unwrap().as_small_int()
    });
    assert_eq!(thread.unwrap().join().unwrap(), Some(49_999_995_000_000));
}
