//! `faulthandler`: writes out the stacks of threads on request, on a signal or after a timeout.
//!
//! Frames can be read only at a pending-call check, so after a crash only the signal is named.

use std::cell::RefCell;
use std::fmt::Write;
use std::time::Duration;

use taipan_builtins::os::{OrRaise, host};
use taipan_interpreter::FrameObject;
use taipan_object::native::Member;
use taipan_object::prelude::*;

use crate::sys;

pub static MODULE: ModuleDef = ModuleDef::new("faulthandler", "Shows where a program is stuck.")
    .members(&[functions::MEMBERS]);

const MOST_FRAMES: usize = 100;
const LONGEST_NAME: usize = 500;
const FATAL_SIGNALS: [&str; 5] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT"];

#[derive(Default)]
struct Handlers {
    /// Kept so that its descriptor stays open.
    crash_file: Field,
    /// The lock that a timeout waits for, which is released to cancel it.
    cancellation: Field,
    /// For each registered signal, the handler that it had before.
    earlier: RefCell<Vec<(i32, Value)>>,
}

/// A file, by default `sys.stderr`, and its descriptor.
fn destination(vm: &Vm, file: Option<Value>) -> PyResult<(Value, i32)> {
    let file = file.map_or_else(|| sys::required(vm, "stderr"), Ok)?;
    if file.is_none() {
        return Err(vm.runtime_error("sys.stderr is None"));
    }
    let is_number = file.as_int().is_some();
    let number = if is_number { file.clone() } else { vm.call_method(&file, "fileno", &[])? };
    let fd = number.as_small_int().and_then(|it| i32::try_from(it).ok()).filter(|fd| *fd >= 0);
    let fd = fd.ok_or_else(|| vm.value_error("file is not a valid file descriptor"))?;
    if !is_number {
        vm.suppress(Builtin::Exception, vm.call_method(&file, "flush", &[]))?;
    }
    Ok((file, fd))
}

/// In ASCII, and cut short if it is long.
fn printable(name: &Str) -> String {
    let escape = |point: u32| match point {
        0x20..0x7f => char::from(point as u8).to_string(),
        ..0x100 => format!("\\x{point:02x}"),
        0x100..0x10000 => format!("\\u{point:04x}"),
        _ => format!("\\U{point:08x}"),
    };
    let ellipsis = (name.text().code_points().count() > LONGEST_NAME).then(|| "...".to_owned());
    name.text().code_points().take(LONGEST_NAME).map(escape).chain(ellipsis).collect()
}

fn describe_stack(vm: &Vm, title: &str, innermost: Value) -> String {
    let mut text = format!("{title} (most recent call first):\n");
    let innermost = innermost.into_ref::<Native<FrameObject>>().ok();
    let mut frames = std::iter::successors(innermost, |frame| frame.back(vm));
    for frame in frames.by_ref().take(MOST_FRAMES) {
        let (code, line) = (frame.code(), frame.line().map_or("???".into(), |it| it.to_string()));
        let (file, function) = (printable(&code.filename()), printable(&code.name));
        _ = writeln!(text, "  File \"{file}\", line {line} in {function}");
    }
    text + frames.next().map_or("", |_| "  ...\n")
}

/// The newest thread comes first. One that runs no Python code is left out.
fn describe_stacks(vm: &Vm, all_threads: bool) -> String {
    let (current, mut threads) = (vm.thread_id(), Vec::new());
    let innermost = || (vm.hooks().interpreter.frame)(vm, 0);
    vm.visit_threads(|| threads.extend(innermost().map(|frame| (vm.thread_id(), frame))));
    threads.retain(|(id, _)| all_threads || *id == current);
    threads.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
    let stacks = threads.into_iter().map(|(id, frame)| {
        let title = match (all_threads, id == current) {
            (false, _) => "Stack".to_owned(),
            (true, true) => format!("Current thread {id:#018x}"),
            (true, false) => format!("Thread {id:#018x}"),
        };
        describe_stack(vm, &title, frame)
    });
    Vec::from_iter(stacks).join("\n")
}

fn write(vm: &Vm, fd: i32, text: &str) -> PyResult<()> {
    host(vm).descriptors().and_then(|it| it.write_all(fd, text.as_bytes())).or_raise(vm)
}

fn call(vm: &Vm, module: &str, function: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from(module, function)?, arguments)
}

/// The only member of a module, with a file that it keeps open.
fn bound(vm: &Vm, members: &'static [Member], receiver: Value) -> Value {
    let function = members[0].function().expect("the member is a function");
    vm.new_native_function(function, receiver).into()
}

#[natives]
mod watchdog {
    #[closure]
    fn watch(
        vm: &Vm,
        _file: &Value,
        lock: &Value,
        timeout: f64,
        fd: i32,
        repeat: bool,
        exit: bool,
    ) -> PyResult<()> {
        let length = Duration::from_secs_f64(timeout);
        let (seconds, micros) = (length.as_secs(), length.subsec_micros());
        let fraction = if micros > 0 { format!(".{micros:06}") } else { String::new() };
        let [hours, minutes, seconds] = [seconds / 3600, seconds / 60 % 60, seconds % 60];
        let heading = format!("Timeout ({hours}:{minutes:02}:{seconds:02}{fraction})!");
        let how = [true.into(), vm.new_float(timeout)];
        while !vm.is_true(&vm.call_method(lock, "acquire", &how)?)? {
            write(vm, fd, &format!("{heading}\n{}", describe_stacks(vm, true)))?;
            if exit {
                call(vm, "posix", "_exit", &[Value::small_int(1)])?;
            } else if !repeat {
                break;
            }
        }
        Ok(())
    }
}

#[natives]
mod on_signal {
    /// `settings` holds the file, its descriptor, `all_threads` and `chain`.
    #[closure]
    fn handle(vm: &Vm, settings: &Tuple, number: i32, frame: Value) -> PyResult<()> {
        let fd = settings[1].as_small_int().expect("`register` put a descriptor there") as i32;
        write(vm, fd, &describe_stacks(vm, vm.is_true(&settings[2])?))?;
        let handlers = vm.state::<Handlers>().earlier.borrow().clone();
        let earlier = handlers.into_iter().find(|(signal, _)| *signal == number);
        let Some((_, earlier)) = earlier.filter(|_| settings[3].as_bool() == Some(true)) else {
            return Ok(());
        };
        let number = Value::small_int(number);
        if vm.is_callable(&earlier) {
            return vm.call(&earlier, &[number, frame]).map(drop);
        }
        let this = call(vm, "_signal", "signal", &[number.clone(), earlier])?;
        call(vm, "_signal", "raise_signal", std::slice::from_ref(&number))?;
        call(vm, "_signal", "signal", &[number, this]).map(drop)
    }
}

#[natives("faulthandler")]
mod functions {
    /// Write the stack of this thread, or of all.
    #[function]
    fn dump_traceback(
        vm: &Vm,
        #[named]
        #[or_none]
        #[shown("sys.stderr")]
        file: Option<Value>,
        #[default(true)] all_threads: bool,
    ) -> PyResult<()> {
        let (_file, fd) = destination(vm, file)?;
        write(vm, fd, &describe_stacks(vm, all_threads))
    }

    /// Write that the native stack cannot be shown.
    #[function]
    fn dump_c_stack(
        vm: &Vm,
        #[named]
        #[or_none]
        #[shown("sys.stderr")]
        file: Option<Value>,
    ) -> PyResult<()> {
        let (_file, fd) = destination(vm, file)?;
        let heading = "Current thread's C stack trace (most recent call first):";
        write(vm, fd, &format!("{heading}\n  <cannot get C stack on this system>\n"))
    }

    /// Have a crash name its signal on the file.
    #[function]
    fn enable(
        vm: &Vm,
        #[named]
        #[or_none]
        #[shown("sys.stderr")]
        file: Option<Value>,
        #[default(true)] _all_threads: bool,
        #[default(true)] _c_stack: bool,
    ) -> PyResult<()> {
        let (file, fd) = destination(vm, file)?;
        host(vm).signals().and_then(|it| it.report_crashes(Some(fd))).or_raise(vm)?;
        vm.state::<Handlers>().crash_file.set(file);
        Ok(())
    }

    /// Undo `enable`, and return whether it was in force.
    #[function]
    fn disable(vm: &Vm) -> PyResult<bool> {
        let Some(_file) = vm.state::<Handlers>().crash_file.take() else { return Ok(false) };
        host(vm).signals().and_then(|it| it.report_crashes(None)).or_raise(vm).map(|()| true)
    }

    /// Return whether `enable` is in force.
    #[function]
    fn is_enabled(vm: &Vm) -> bool {
        !vm.state::<Handlers>().crash_file.is_empty()
    }

    /// Write every thread's stack after so many seconds, unless that is cancelled.
    #[function]
    fn dump_traceback_later(
        vm: &Vm,
        #[named] timeout: f64,
        #[default(false)] repeat: bool,
        #[or_none]
        #[shown("sys.stderr")]
        file: Option<Value>,
        #[default(false)] exit: bool,
    ) -> PyResult<()> {
        if timeout <= 0.0 {
            return Err(vm.value_error("timeout must be greater than 0"));
        }
        Duration::try_from_secs_f64(timeout)
            .map_err(|_| vm.raise(Builtin::OverflowError, "timeout value is too large"))?;
        let (file, fd) = destination(vm, file)?;
        cancel_dump_traceback_later(vm)?;
        let lock = call(vm, "_thread", "allocate_lock", &[])?;
        vm.call_method(&lock, "acquire", &[])?;
        vm.state::<Handlers>().cancellation.set(lock.clone());
        let task =
            [bound(vm, watchdog::MEMBERS, file), vm.value((lock, timeout, fd, repeat, exit))?];
        call(vm, "_thread", "start_new_thread", &task).map(drop)
    }

    /// Undo `dump_traceback_later`.
    #[function]
    fn cancel_dump_traceback_later(vm: &Vm) -> PyResult<()> {
        let lock = vm.state::<Handlers>().cancellation.take();
        lock.map_or(Ok(()), |lock| vm.call_method(&lock, "release", &[]).map(drop))
    }

    /// Write the stack whenever the signal arrives. With `chain`, then call its earlier handler.
    #[function]
    fn register(
        vm: &Vm,
        #[named] signum: i32,
        #[or_none]
        #[shown("sys.stderr")]
        file: Option<Value>,
        #[default(true)] all_threads: bool,
        #[default(false)] chain: bool,
    ) -> PyResult<()> {
        let number = Value::small_int(signum);
        for name in FATAL_SIGNALS {
            if vm.import_from("_signal", name)?.is(&number) {
                let message = format!("signal {signum} cannot be registered, use enable() instead");
                return Err(vm.runtime_error(message));
            }
        }
        let (file, fd) = destination(vm, file)?;
        let handler = bound(vm, on_signal::MEMBERS, vm.value((file, fd, all_threads, chain))?);
        let before = call(vm, "_signal", "signal", &[number, handler])?;
        let before = if before.is_none() { vm.import_from("_signal", "SIG_DFL")? } else { before };
        let mut earlier = vm.state::<Handlers>().earlier.borrow_mut();
        if earlier.iter().all(|(signal, _)| *signal != signum) {
            earlier.push((signum, before));
        }
        Ok(())
    }

    /// Undo `register`, and return whether it was in force.
    #[function]
    fn unregister(vm: &Vm, signum: i32) -> PyResult<bool> {
        let earlier = &vm.state::<Handlers>().earlier;
        let found = earlier.borrow_mut().extract_if(.., |(signal, _)| *signal == signum).next();
        let Some((_, handler)) = found else { return Ok(false) };
        call(vm, "_signal", "signal", &[Value::small_int(signum), handler]).map(|_| true)
    }
}
