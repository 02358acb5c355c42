//! What whole VMs cost.

use std::time::Duration;
use std::{fs, thread};

use taipan::{Builder, Vm};

use crate::{fastest, report};

const GARBAGE: &str = "
class Node:
    def __init__(self):
        self.me, self.text = self, 'x' * 100
kept = [Node() for _ in range(50)]
for _ in range(50):
    Node()";

pub fn limited() -> Builder {
    Vm::builder().max_time(Duration::from_millis(500)).max_memory(64 << 20)
}

/// Seconds to make a VM, evaluate in it, and drop it.
pub fn start_up() {
    const VMS: usize = 5;
    for (name, builder) in [("start-up", Vm::builder as fn() -> _), ("limited start-up", limited)] {
        let first_eval = |_| builder().build().unwrap().eval::<f64>("len('abc') + 1").unwrap();
        let (seconds, total) = fastest(200, || (0..VMS).map(first_eval).sum());
        report(name, seconds / VMS as f64, total);
    }
}

fn resident_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    size.unwrap().trim().parse::<f64>().unwrap() * 1024.0
}

pub fn memory() {
    for (name, count) in [("resident after 100", 100), ("resident after 10,000 more", 10_000)] {
        for _ in 0..count {
            let vm = limited().build().unwrap();
            vm.define("host", |n: i64| n).unwrap();
            vm.exec(GARBAGE).unwrap();
        }
        report(name, resident_bytes(), 0.0);
    }
}

/// Seconds for each thread to do the same work in a VM of its own.
pub fn threads() {
    let work = || {
        let vm = limited().build().unwrap();
        let rule = vm.compile("len(f'{n}:{[n] * 3}') + sum(k for k in range(n % 8))").unwrap();
        (0..20_000).map(|n| rule.call::<f64>(&vm, (n,)).unwrap()).sum::<f64>()
    };
    for (name, count) in [("one thread", 1), ("two threads", 2)] {
        let (seconds, total) = fastest(150, || {
            let threads: Vec<_> = (0..count).map(|_| thread::spawn(work)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        report(name, seconds, total);
    }
}
