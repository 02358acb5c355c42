//! `_signal`, and running Python's signal handlers.

use std::time::Duration;

use taipan_builtins::os::{OrRaise, fs_decode, host, longest_nap};
use taipan_builtins::struct_sequence;
use taipan_host::{Disposition, SIGNAL_LIMIT, constants, sys};
use taipan_object::Attention;
use taipan_object::prelude::*;

use crate::process_observer;
use crate::system::{add_constants, descriptors, processes, signals, to_duration, to_seconds};
use crate::time::Deadline;

pub static MODULE: ModuleDef = ModuleDef::new("_signal", "Handlers for signals.")
    .members(&[functions::MEMBERS, defaults::MEMBERS])
    .classes(&[&DETAILS])
    .init(add_names);

static TIMER_ERROR: ClassDef =
    ClassDef::new("signal.ItimerError").bases(&[Builtin::OSError.id()]).subclassable();

struct_sequence! {
    /// What is known of a signal.
    static DETAILS = "signal.struct_siginfo" [si_signo si_code si_errno si_pid si_uid si_status si_band];
}

const DEFAULT: i32 = 0;
const IGNORE: i32 = 1;

/// By signal number. Empty where Python code has set none.
struct Handlers([Field; SIGNAL_LIMIT as usize]);

impl Default for Handlers {
    fn default() -> Handlers {
        Handlers([const { Field::empty() }; _])
    }
}

fn handler_of(vm: &Vm, signal: i32) -> PyResult<&Field> {
    let field = usize::try_from(signal).ok().filter(|number| *number > 0);
    let field = field.and_then(|number| vm.state::<Handlers>().0.get(number));
    field.ok_or_else(|| vm.value_error("signal number out of range"))
}

#[derive(Default)]
struct Listening;

fn set_handler(vm: &Vm, signal: i32, handler: Value, disposition: Disposition) -> PyResult<()> {
    let signals = signals(vm)?;
    vm.state_or_else(|| {
        let interrupts = vm.interrupts().clone();
        signals.listen(move || interrupts.request(Attention::INTERRUPT));
        Listening
    });
    let is_observed = (signal, disposition) == (sys::SIGTERM, Disposition::Default)
        && process_observer::find(vm).is_some();
    let disposition = if is_observed { Disposition::Catch } else { disposition };
    signals.set_disposition(signal, disposition).or_raise(vm)?;
    handler_of(vm, signal).map(|field| field.set(handler))
}

fn has_default_handler(vm: &Vm, signal: i32) -> bool {
    match vm.state::<Handlers>().0[signal as usize].get() {
        Some(handler) => handler.as_small_int() == Some(DEFAULT.into()),
        None => {
            host(vm).signals().and_then(|it| it.disposition(signal))
                == Ok(Some(Disposition::Default))
        }
    }
}

/// Catches SIGTERM for as long as an observer wants to hear of it, unless the program has set it.
pub(crate) fn review_termination(vm: &Vm) {
    if has_default_handler(vm, sys::SIGTERM) {
        let set = set_handler(vm, sys::SIGTERM, Value::small_int(DEFAULT), Disposition::Default);
        _ = set.map_err(|raised| vm.catch(raised));
    }
}

/// The one function that turns SIGINT into KeyboardInterrupt.
fn interrupt_handler(vm: &Vm) -> Value {
    struct Function(Value);
    let make = || {
        let definition = defaults::MEMBERS[0].function().expect("the only member is a function");
        let function = vm.new_native_function(definition, Value::NONE);
        function.module.set(vm.intern(MODULE.name).into());
        Function(function.into())
    };
    vm.state_or_else(make).0.clone()
}

/// Sets up signals as a Python program expects: Ctrl-C raises, and a broken pipe is an error.
pub fn install(vm: &Vm) -> PyResult<()> {
    let signals = signals(vm)?;
    for signal in [sys::SIGPIPE, sys::SIGXFSZ] {
        signals.set_disposition(signal, Disposition::Ignore).or_raise(vm)?;
    }
    if signals.disposition(sys::SIGINT).or_raise(vm)? == Some(Disposition::Default) {
        set_handler(vm, sys::SIGINT, interrupt_handler(vm), Disposition::Catch)?;
    }
    Ok(())
}

/// Calls the handler of each signal that has arrived. Only the main thread does.
pub fn run_handlers(vm: &Vm) -> PyResult<()> {
    let signals = host(vm).signals().ok().filter(|_| vm.is_main_thread());
    while let Some(signal) = signals.and_then(|signals| signals.take_caught()) {
        if signal == sys::SIGTERM
            && has_default_handler(vm, signal)
            && let Some((observer, signals)) = process_observer::find(vm).zip(signals)
        {
            if !observer.ending(vm) {
                // It waits for a later check.
                signals.simulate(signal);
                break;
            }
            signals.set_disposition(signal, Disposition::Default).or_raise(vm)?;
            signals.raise(signal).or_raise(vm)?;
        }
        let Some(handler) = handler_of(vm, signal)?.get().filter(|it| it.as_int().is_none()) else {
            continue;
        };
        let frame = (vm.hooks().interpreter.frame)(vm, 0).unwrap_or_default();
        // If the handler raises, the other signals still get their turn.
        vm.call(&handler, &[Value::small_int(signal), frame])
            .inspect_err(|_| vm.interrupts().request(Attention::INTERRUPT))?;
    }
    Ok(())
}

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let platform = constants!(
        SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGIOT SIGABRT SIGFPE SIGKILL SIGBUS SIGSEGV SIGSYS
        SIGPIPE SIGALRM SIGTERM SIGUSR1 SIGUSR2 SIGCHLD SIGPWR SIGIO SIGURG SIGWINCH SIGPOLL SIGSTOP
        SIGTSTP SIGCONT SIGTTIN SIGTTOU SIGVTALRM SIGPROF SIGXCPU SIGXFSZ SIGSTKFLT
        SIG_BLOCK SIG_UNBLOCK SIG_SETMASK ITIMER_REAL ITIMER_VIRTUAL ITIMER_PROF
    );
    add_constants(vm, namespace, platform);
    let others = [
        ("SIG_DFL", DEFAULT),
        ("SIG_IGN", IGNORE),
        ("NSIG", SIGNAL_LIMIT),
        ("SIGCLD", sys::SIGCHLD),
        ("SIGRTMIN", sys::SIGRTMIN()),
        ("SIGRTMAX", sys::SIGRTMAX()),
    ];
    add_constants(vm, namespace, &others.map(|(name, number)| (name, number.into())));
    namespace.set_name("ItimerError", vm.class(&TIMER_ERROR).to_value());
    namespace.set_name("default_int_handler", interrupt_handler(vm));
    Ok(())
}

fn require_main_thread(vm: &Vm, function: &str) -> PyResult<()> {
    if vm.is_main_thread() {
        return Ok(());
    }
    Err(vm.value_error(format!("{function} only works in main thread of the main interpreter")))
}

pub(crate) fn to_signals(vm: &Vm, numbers: &Value) -> PyResult<Vec<i32>> {
    let convert = |number: PyResult| match vm.to_clamped_index(&number?)? {
        number if (1..SIGNAL_LIMIT as isize).contains(&number) => Ok(number as i32),
        number => {
            let last = SIGNAL_LIMIT - 1;
            Err(vm.value_error(format!("signal number {number} out of range [1; {last}]")))
        }
    };
    vm.items(numbers)?.map(convert).collect()
}

fn to_set(vm: &Vm, numbers: taipan_host::Result<Vec<i32>>) -> PyResult<Ref<Set>> {
    let set = vm.new_set();
    for number in numbers.or_raise(vm)? {
        set.add(vm, &Value::small_int(number))?;
    }
    Ok(set)
}

fn timer_result(vm: &Vm, times: taipan_host::Result<[Duration; 2]>) -> PyResult<(f64, f64)> {
    times.map(|times| times.map(|time| time.as_secs_f64()).into()).map_err(|error| {
        let arguments = [Value::small_int(error.errno()), vm.new_str(&error.to_string()).into()];
        vm.raise_call(vm.class(&TIMER_ERROR), &arguments)
    })
}

#[natives]
mod defaults {
    /// Raise KeyboardInterrupt.
    #[function]
    fn default_int_handler(vm: &Vm, _signalnum: i32, _frame: &Value) -> PyResult<()> {
        Err(vm.raise_with(Builtin::KeyboardInterrupt, &[]))
    }
}

fn wait_for_details(vm: &Vm, awaited: &Value, timeout: Option<Duration>) -> PyResult {
    let (signals, awaited) = (signals(vm)?, to_signals(vm, awaited)?);
    let deadline = Deadline::after(vm, timeout)?;
    let wait = |timeout| signals.wait_for_details(&awaited, timeout);
    let it = match crate::waits::timed(
        vm,
        deadline,
        wait,
        |it| !matches!(it, Err(error) if error.would_block()),
    )? {
        Err(error) if error.would_block() => return Ok(Value::NONE),
        outcome => outcome.or_raise(vm)?,
    };
    // The band shares its place with the process and the user.
    let band = i64::from(it.user) << 32 | i64::from(it.process);
    let [signal, code, errno, process, status] =
        [it.signal, it.code, it.errno, it.process, it.status].map(i64::from);
    let numbers = [signal, code, errno, process, it.user.into(), status, band];
    Ok(struct_sequence::new(vm, &DETAILS, &numbers.map(|number| vm.new_int(number))))
}

#[natives]
mod functions {
    /// Set what happens when the signal arrives, and return what did before.
    #[function]
    fn signal(vm: &Vm, signalnum: i32, handler: Value) -> PyResult {
        require_main_thread(vm, "signal")?;
        let earlier = getsignal(vm, signalnum)?;
        let disposition = match handler.as_small_int().and_then(|it| i32::try_from(it).ok()) {
            Some(DEFAULT) => Disposition::Default,
            Some(IGNORE) => Disposition::Ignore,
            _ if vm.is_callable(&handler) => Disposition::Catch,
            _ => {
                return Err(vm.type_error(
                    "signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object",
                ));
            }
        };
        vm.poll()?;
        set_handler(vm, signalnum, handler, disposition).map(|()| earlier)
    }

    /// Return the signal's handler, or None if it was not set from Python.
    #[function]
    fn getsignal(vm: &Vm, signalnum: i32) -> PyResult {
        if let Some(handler) = handler_of(vm, signalnum)?.get() {
            return Ok(handler);
        }
        // Without the grant, every handler is one that Python did not install.
        Ok(match host(vm).signals().and_then(|signals| signals.disposition(signalnum)) {
            Ok(Some(Disposition::Default)) => Value::small_int(DEFAULT),
            Ok(Some(Disposition::Ignore)) => Value::small_int(IGNORE),
            _ => Value::NONE,
        })
    }

    /// Send a signal to this thread.
    #[function]
    fn raise_signal(vm: &Vm, signalnum: i32) -> PyResult<()> {
        signals(vm)?.raise(signalnum).or_raise(vm)?;
        vm.poll()
    }

    /// Return the system's description of the signal.
    #[function]
    fn strsignal(vm: &Vm, signalnum: i32) -> PyResult<Option<Ref<Str>>> {
        handler_of(vm, signalnum)?;
        let text = signals(vm)?.describe(signalnum).or_raise(vm)?;
        Ok((!text.starts_with(b"Unknown signal")).then(|| fs_decode(vm, &text)))
    }

    /// Choose whether the signal interrupts system calls.
    #[function]
    fn siginterrupt(vm: &Vm, signalnum: i32, flag: i32) -> PyResult<()> {
        handler_of(vm, signalnum)?;
        signals(vm)?.set_restarts(signalnum, flag == 0).or_raise(vm)
    }

    /// Have the number of each signal written to a descriptor, and return the earlier one.
    #[function]
    fn set_wakeup_fd(
        vm: &Vm,
        fd: i32,
        #[keyword]
        #[default(true)]
        _warn_on_full_buffer: bool,
    ) -> PyResult<i32> {
        require_main_thread(vm, "set_wakeup_fd")?;
        if fd != -1 && descriptors(vm)?.is_blocking(fd).or_raise(vm)? {
            return Err(vm.value_error(format!("the fd {fd} must be in non-blocking mode")));
        }
        Ok(signals(vm)?.replace_wakeup_fd(fd))
    }

    /// Ask for SIGALRM in so many seconds, and return what an earlier request had left.
    #[function]
    fn alarm(vm: &Vm, seconds: i32) -> PyResult<u32> {
        Ok(signals(vm)?.alarm(seconds as u32))
    }

    /// Start an interval timer, and return its earlier delay and interval.
    #[function(parameters = "which, seconds, interval=0.0, /")]
    fn setitimer(vm: &Vm, which: i32, seconds: &Value, interval: Option<&Value>) -> PyResult {
        let length = |value| to_duration(vm, to_seconds(vm, value)?);
        let times = length(seconds)?.zip(interval.map_or(Ok(Some(Duration::ZERO)), length)?);
        let (signals, times) = (signals(vm)?, times.ok_or(taipan_host::Error::Os(sys::EINVAL)));
        vm.value(timer_result(vm, times.and_then(|it| signals.replace_timer(which, it.into()))))
    }

    /// Return the delay and the interval of a timer.
    #[function]
    fn getitimer(vm: &Vm, which: i32) -> PyResult<(f64, f64)> {
        timer_result(vm, signals(vm)?.timer(which))
    }

    /// Wait until a signal arrives.
    #[function]
    fn pause(vm: &Vm) -> PyResult<()> {
        let (signals, clocks) = (signals(vm)?, host(vm).clocks());
        let (is_main, nap) = (vm.is_main_thread(), || longest_nap(vm).unwrap_or(Duration::MAX));
        loop {
            let nap = nap();
            if vm.without_turn(|| is_main && signals.has_caught() || clocks.sleep(nap).is_err()) {
                return vm.poll();
            }
            vm.check_limits()?;
        }
    }

    /// Change which signals this thread blocks, and return those that it did.
    #[function]
    fn pthread_sigmask(vm: &Vm, how: i32, mask: &Value) -> PyResult<Ref<Set>> {
        let earlier = to_set(vm, signals(vm)?.change_mask(how, &to_signals(vm, mask)?))?;
        vm.poll().map(|()| earlier)
    }

    /// Return the blocked signals that have arrived.
    #[function]
    fn sigpending(vm: &Vm) -> PyResult<Ref<Set>> {
        to_set(vm, signals(vm)?.held_back())
    }

    /// Wait for one of the signals, and return its number.
    #[function]
    fn sigwait(vm: &Vm, sigset: &Value) -> PyResult {
        vm.get_attr(&wait_for_details(vm, sigset, None)?, "si_signo")
    }

    /// Wait for one of the signals, and return what is known of it.
    #[function]
    fn sigwaitinfo(vm: &Vm, sigset: &Value) -> PyResult {
        wait_for_details(vm, sigset, None)
    }

    /// As `sigwaitinfo`, but return None after so many seconds.
    #[function]
    fn sigtimedwait(vm: &Vm, sigset: &Value, timeout: &Value) -> PyResult {
        let timeout = to_duration(vm, to_seconds(vm, timeout)?)?
            .ok_or_else(|| vm.value_error("timeout must be non-negative"))?;
        wait_for_details(vm, sigset, Some(timeout))
    }

    /// Send a signal to a thread.
    #[function]
    fn pthread_kill(vm: &Vm, thread_id: u64, signalnum: i32) -> PyResult<()> {
        vm.audit("signal.pthread_kill", || (thread_id, signalnum))?;
        let (processes, thread) = (processes(vm)?, crate::thread::native_id(vm, thread_id));
        let thread = thread.ok_or(taipan_host::Error::Os(sys::ESRCH));
        thread.and_then(|it| processes.send_signal_to_thread(it, signalnum)).or_raise(vm)?;
        vm.poll()
    }

    /// Return the signals that a program may use.
    #[function]
    fn valid_signals(vm: &Vm) -> PyResult<Ref<Set>> {
        to_set(vm, signals(vm)?.valid())
    }
}
