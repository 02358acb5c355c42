//! `--max-time` and `--max-memory`.

use crate::folder::{Folder, assert_has};

const STUBBORN: &str = "
import atexit, threading, time
atexit.register(print, 'at exit')
log = open('log', 'w')
def work():
    with open('inner', 'w') as inner:
        print('printed'), log.write('logged'), inner.write('written')
        threading.Thread(target=time.sleep, args=[1000]).start()
        kept = []
        while True:
            try:
                RUNAWAY
            except BaseException:
                print('caught')
work()";

#[test]
fn a_limit_ends_the_program_and_loses_no_output() {
    for (flags, runaway, report) in [
        (["--max-time", "5"], "time.sleep(1000)", "TimeoutError: the time limit was reached\n"),
        (
            ["--max-memory", "32M"],
            "kept.append('x' * 9999)",
            "MemoryError: the memory limit was reached\n",
        ),
    ] {
        let folder = Folder::with(&[("main.py", &STUBBORN.replace("RUNAWAY", runaway))]);
        let outcome = folder.run(&[flags[0], flags[1], "main.py"]);
        assert_eq!((outcome.status, &*outcome.output), (Some(1), "printed\n"), "{outcome:?}");
        assert_has(&outcome.errors, "in work\n");
        assert!(outcome.errors.ends_with(report), "{outcome:?}");
        assert_eq!([folder.read("log"), folder.read("inner")], ["logged", "written"]);
    }
}

#[test]
fn time_runs_out_in_every_wait_for_the_system() {
    for wait in [
        "posix.read(posix.pipe()[0], 1)",
        "posix.write(posix.pipe()[1], bytes(10**6)), posix.write(4, b'x')",
        "(pair := _socket.socketpair())[0].recv(1)",
        "(pair := _socket.socketpair())[0].sendall(bytes(10**7))",
        "[fcntl.flock(posix.open('.', 0), fcntl.LOCK_EX) for _ in 'ab']",
        "_signal.pause()",
        "_signal.sigwait([_signal.SIGUSR1])",
    ] {
        let program = format!("import _signal, _socket, fcntl, posix; {wait}");
        let outcome = Folder::with(&[]).run(&["--max-time", "0.2", "-c", &program]);
        assert!(outcome.errors.ends_with("the time limit was reached\n"), "{outcome:?}");
    }
    let stuck = "import posix; posix.mkfifo('pipe'); open('pipe')";
    let outcome = Folder::with(&[]).run(&["--max-time", "0.5", "-c", stuck]);
    assert_has(&outcome.errors, "TimeoutError");
}

#[test]
fn a_bad_limit_is_refused() {
    for (flag, value) in [("--max-time", "-1"), ("--max-time", "nan"), ("--max-memory", "9X")] {
        let outcome = Folder::with(&[]).run(&[flag, value, "-c", "pass"]);
        assert_eq!(outcome.status, Some(2));
        assert_has(&outcome.errors, &format!("{flag} needs"));
    }
}

#[test]
fn a_long_decomposition_needs_no_room_for_a_copy() {
    let program =
        "import unicodedata; print(len(unicodedata.normalize('NFKD', '\\ufdfa' * 800_000)))";
    let outcome = Folder::with(&[]).run(&["--max-memory", "32M", "-c", program]);
    assert_eq!(outcome.output, "14400000\n", "{outcome:?}");
}
