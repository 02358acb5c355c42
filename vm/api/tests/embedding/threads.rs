use std::sync::mpsc;
use std::thread;

use taipan::{Error, ErrorKind, Vm};

use crate::{failure, shown};

/// Runs `source` while another thread, told by `started()`, does `action`.
fn run_beside(vm: &Vm, source: &str, action: impl FnOnce() + Send) -> Result<(), Error> {
    let (sender, receiver) = mpsc::channel();
    vm.define("started", move || sender.send(()).is_ok())?;
    thread::scope(|scope| {
        scope.spawn(move || receiver.recv().map(|()| action()));
        vm.exec(source)
    })
}

#[test]
fn another_thread_interrupts_a_call() {
    let vm = Vm::new();
    for work in ["while True: pass", "sum(range(10**15))", "import time; time.sleep(10**6)"] {
        let (remote, source) =
            (vm.remote(), format!("try:\n started()\n {work}\nexcept BaseException: pass"));
        let error = run_beside(&vm, &source, || remote.interrupt()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted, "{work}");
        assert_eq!(shown(&vm, "1 + 1"), "2");
    }
}

#[test]
fn pending_calls_run_in_order_inside_the_script() {
    let vm = Vm::new();
    let remote = vm.remote();
    let source = "seen = []; started()\nwhile len(seen) < 3: pass";
    let queue =
        || (0..3).for_each(|n| remote.schedule(move |vm| vm.exec(&format!("seen.append({n})"))));
    run_beside(&vm, source, queue).unwrap();
    assert_eq!(shown(&vm, "seen"), "[0, 1, 2]");

    let source = "try:\n started()\n while True: pass\nexcept KeyError as error: seen = error";
    run_beside(&vm, source, || remote.schedule(|_| Err(Error::new("KeyError", "k")))).unwrap();
    assert_eq!(shown(&vm, "seen"), "KeyError('k')");
}

#[test]
fn a_remote_outlives_its_vm() {
    let remote = Vm::new().remote();
    let (sender, receiver) = mpsc::channel::<()>();
    remote.interrupt();
    remote.schedule(move |_| sender.send(()).map_err(Error::host));
    assert_eq!(receiver.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn a_vm_moves_between_threads_with_stacks_of_any_size() {
    let mut vm = Vm::new();
    vm.exec("deep = []\nfor _ in range(100_000): deep = [deep]").unwrap();
    for stack_size in [512 << 10, 4 << 20, 256 << 10] {
        let work = move || (failure(&vm, "repr(deep)"), vm);
        let error;
        (error, vm) =
            thread::Builder::new().stack_size(stack_size).spawn(work).unwrap().join().unwrap();
        assert_eq!(error.type_name(), "RecursionError");
    }
}
