use std::future::poll_fn;
use std::mem;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use futures_executor::block_on;
use futures_timer::Delay;
use futures_util::FutureExt;
use futures_util::future::join;
use taipan::{Builder, Error, ErrorKind, Function, Object, Task, Vm};

use crate::{failure, shown};

fn pend_once() -> impl Future<Output = ()> {
    let mut has_waited = false;
    poll_fn(move |context| {
        context.waker().wake_by_ref();
        if mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// With `await later(x)`, which waits and then gives `x`, and a log of when each starts and ends.
fn vm_with_later(builder: Builder) -> (Vm, Arc<Mutex<Vec<i64>>>) {
    let (vm, log) = (builder.build().unwrap(), Arc::<Mutex<Vec<i64>>>::default());
    let shared = log.clone();
    let later = move |number: i64| {
        let log = shared.clone();
        async move {
            log.lock().unwrap().push(number);
            pend_once().await;
            log.lock().unwrap().push(-number);
            if number == 0 { Err(Error::new("ValueError", "zero")) } else { Ok(number) }
        }
    };
    vm.define_async("later", later).unwrap();
    vm.define_async("pause", |ms: u64| Delay::new(Duration::from_millis(ms))).unwrap();
    vm.set("gather", Function::gather()).unwrap();
    (vm, log)
}

#[test]
fn a_script_awaits_the_host() -> Result<(), Error> {
    let (mut vm, log) = vm_with_later(Vm::builder());
    block_on(
        vm.exec_async("await pause(1)\ntry: await later(0)\nexcept ValueError as e: seen = e"),
    )?;
    assert_eq!(shown(&vm, "seen"), "ValueError('zero')");
    assert_eq!(block_on(vm.eval_async::<i64>("await later(1) + await later(2)"))?, 3);
    assert_eq!(block_on(vm.eval_async::<i64>("6 * 7"))?, 42);
    assert_eq!(*log.lock().unwrap(), [0, 0, 1, -1, 2, -2]);
    Ok(())
}

#[test]
fn tasks_and_gathered_awaitables_run_side_by_side() -> Result<(), Error> {
    let (mut vm, log) = vm_with_later(Vm::builder());
    vm.exec("async def double(n): return 2 * await later(n)")?;
    let double: Object = vm.get("double")?;
    let both = join(
        double.call_async::<i64, _>(&vm, (1,)),
        Task::<_, i64>::new(&vm, vm.eval("double(2)")?),
    );
    let (first, second) = block_on(both);
    assert_eq!((first?, second?), (2, 4));
    assert_eq!(block_on(vm.eval_async::<Vec<i64>>("await gather(double(3), later(4))"))?, [6, 4]);
    assert_eq!(*log.lock().unwrap(), [1, 2, -1, -2, 3, 4, -3, -4]);
    let many = "sum(await gather(*map(double, range(1, 101))))";
    assert_eq!(block_on(vm.eval_async::<i64>(many))?, 10100);
    assert!(
        block_on(vm.exec_async("await gather(later(1), double(0))")).unwrap_err().is("ValueError")
    );
    Ok(())
}

#[test]
fn a_task_moves_between_threads() {
    let (mut vm, _) = vm_with_later(Vm::builder());
    let mut task = vm.eval_async::<i64>("await later(7)");
    assert!((&mut task).now_or_never().is_none());
    assert_eq!(
        std::thread::scope(|scope| scope.spawn(|| block_on(task)).join().unwrap()).unwrap(),
        7
    );
}

#[test]
fn limits_hold_for_a_whole_task() {
    for (builder, source, kind) in [
        (Vm::builder().max_fuel(1000), "while True: await later(1)", ErrorKind::FuelLimit),
        (
            Vm::builder().max_time(Duration::from_millis(50)),
            "while True: await pause(5)",
            ErrorKind::TimeLimit,
        ),
    ] {
        let (mut vm, _) = vm_with_later(builder);
        assert_eq!(block_on(vm.exec_async(source)).unwrap_err().kind(), kind);
    }
}

#[test]
fn dropping_a_task_closes_its_coroutine() {
    let (mut vm, _) = vm_with_later(Vm::builder());
    let task = vm.exec_async("try: await pause(10**6)\nfinally: closed = True");
    assert!(task.now_or_never().is_none());
    assert_eq!(shown(&vm, "closed"), "True");
}

#[test]
fn misuse_is_an_error() {
    let (mut vm, _) = vm_with_later(Vm::builder());
    let error = failure(&vm, "async def f(): await later(1)\nf().send(None)");
    assert_eq!(error.message(), "cannot await: the host is not running this code as a task");
    let error = block_on(vm.exec_async("once = later(1); await once; await once")).unwrap_err();
    assert_eq!(error.message(), "cannot await: it was already awaited");
    let source = "class Alien:\n    def __await__(self): yield 3\nawait Alien()";
    let error = block_on(vm.exec_async(source)).unwrap_err();
    assert_eq!(error.message(), "a task of the host's cannot wait for a 'int' object");
}

#[test]
fn asyncio_runs_in_a_task_without_blocking_its_thread() -> Result<(), Error> {
    let gathering = "await asyncio.gather(asyncio.sleep(0.001, 1), later(2), signal())";
    for source in [
        format!("import asyncio\n{gathering}"),
        format!("import asyncio\nasync def main(): return {gathering}\nasyncio.run(main())"),
    ] {
        let (mut vm, _) = vm_with_later(Vm::builder().max_time(Duration::from_secs(60)));
        // Only another task of the same thread can give it.
        let is_given = Arc::new(Mutex::new(false));
        let seen = is_given.clone();
        vm.define_async("signal", move || {
            let seen = seen.clone();
            async move {
                while !*seen.lock().unwrap() {
                    pend_once().await;
                }
                3
            }
        })?;
        let give = async { *is_given.lock().unwrap() = true };
        assert_eq!(block_on(join(vm.run_async::<Vec<i64>>(&source), give)).0?, [1, 2, 3]);
    }
    Ok(())
}

#[test]
fn asyncio_cancels_a_future_of_the_hosts() -> Result<(), Error> {
    let (mut vm, _) = vm_with_later(Vm::builder());
    let source = "import asyncio
try:
    async with asyncio.timeout(0.01), asyncio.TaskGroup() as group:
        slow = group.create_task(pause(10**6))
except TimeoutError: pass
slow.cancelled()";
    assert!(block_on(vm.run_async::<bool>(source))? && vm.run::<bool>(source)?);
    Ok(())
}

#[test]
fn a_wait_ends_at_the_time_limit_unless_it_is_left_out() -> Result<(), Error> {
    let limited = || Vm::builder().max_time(Duration::from_millis(300));
    let (mut vm, _) = vm_with_later(limited());
    let error = block_on(vm.exec_async("pass\nawait pause(10**6)")).unwrap_err();
    assert_eq!((error.kind(), error.frames()[0].line), (ErrorKind::TimeLimit, 2));
    let (mut vm, _) = vm_with_later(limited().count_host_time(false));
    block_on(vm.exec_async("await pause(400)\nfor _ in 'ab': pass"))
}
