//! Times start-up and the kernels. If `PYTHON` names an interpreter, times that beside each.
//! With `--profile-time SECONDS`, writes a flame graph of each instead.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use criterion::profiler::Profiler;
use criterion::{Criterion, criterion_group, criterion_main};
use taipan_host::Host;
use taipan_perf::native::NativeProfile;
use taipan_perf::report::write_flame_graph;
use taipan_runtime::{Config, Mode, Runtime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each function is a kernel.
const KERNELS: &str = include_str!("kernels.py");

#[allow(unsafe_code)]
fn new_runtime() -> Runtime {
    // SAFETY: each benchmark drops its values before its runtime.
    unsafe { Runtime::new(Config::default(), Host::open()) }.expect("the system gives random bytes")
}

fn peer() -> Option<Command> {
    std::env::var_os("PYTHON").map(Command::new)
}

fn start_up(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("start-up");
    group.bench_function("taipan", |bencher| {
        bencher.iter(|| assert!(new_runtime().evaluate("len('abc') + 1", Mode::Eval).is_ok()));
    });
    if let Some(mut python) = peer() {
        python.args(["-c", "len('abc') + 1"]);
        group.bench_function("peer", |bencher| {
            bencher.iter(|| assert!(python.status().unwrap().success()))
        });
    }
}

fn time_in_peer(mut python: Command, kernel: &str, runs: u64) -> Duration {
    let program = format!(
        "{KERNELS}\nimport timeit\n{kernel}()\nprint(timeit.timeit({kernel}, 'import gc; gc.enable()', number={runs}))"
    );
    let output = python.args(["-c", &program]).output().unwrap();
    Duration::from_secs_f64(String::from_utf8_lossy(&output.stdout).trim().parse().unwrap())
}

fn kernels(criterion: &mut Criterion) {
    let runtime = new_runtime();
    runtime.evaluate(KERNELS, Mode::Exec).unwrap();
    for kernel in
        KERNELS.lines().filter_map(|line| line.strip_prefix("def ")?.strip_suffix("() -> object:"))
    {
        let (vm, function) = (runtime.vm(), runtime.evaluate(kernel, Mode::Eval).unwrap());
        let mut group = criterion.benchmark_group(kernel);
        group
            .sample_size(20)
            .bench_function("taipan", |bencher| bencher.iter(|| vm.call(&function, &[]).unwrap()));
        if peer().is_some() {
            group.bench_function("peer", |bencher| {
                bencher.iter_custom(|runs| time_in_peer(peer().unwrap(), kernel, runs))
            });
        }
    }
}

#[derive(Default)]
struct FlameGraphs(Option<NativeProfile>);

impl Profiler for FlameGraphs {
    fn start_profiling(&mut self, _: &str, _: &Path) {
        self.0 = Some(NativeProfile::start().unwrap());
    }

    fn stop_profiling(&mut self, name: &str, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        let stacks = self.0.take().expect("profiling has started").finish().unwrap();
        let mut out = BufWriter::new(File::create(folder.join("flamegraph.svg")).unwrap());
        write_flame_graph(&stacks, name, &mut out).unwrap();
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().with_profiler(FlameGraphs::default());
    targets = start_up, kernels
}
criterion_main!(benches);
