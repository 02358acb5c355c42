//! Uses `taipan` as a shell would. What is expected is what CPython 3.14 does.

mod bench;
mod caches;
mod compiler;
mod folder;
mod limits;
mod options;
mod packages;
mod profile;
mod released;
mod sampling;
mod sweep;
mod terminal;
mod xml;

use std::fs;
use std::os::unix::process::ExitStatusExt;

use folder::Folder;
use taipan_host::sys::SIGINT;

const SHOW: &str = "import sys\nprint(__name__, sys.argv)";

#[test]
fn each_kind_of_program_gets_its_arguments() {
    let folder = Folder::with(&[("show.py", SHOW), ("app/__main__.py", SHOW)]);
    assert_eq!(folder.output(&["show.py", "-c", "é"]), "__main__ ['show.py', '-c', 'é']\n");
    assert_eq!(folder.output(&["-c", SHOW, "-x"]), "__main__ ['-c', '-x']\n");
    assert_eq!(folder.output(&["-m", "show", "1"]), "__main__ ['show.py', '1']\n");
    assert_eq!(folder.output(&["app"]), "__main__ ['app']\n");
    assert_eq!(
        folder.finish(&mut folder.command(&["-", "1"]), SHOW).output,
        "__main__ ['-', '1']\n"
    );
}

#[test]
fn modules_are_found_beside_the_script_and_then_on_pythonpath() {
    let script =
        "import near, far, colorsys\nprint(near.__file__, far.__file__, colorsys.__file__)";
    let folder = Folder::with(&[
        ("a/main.py", script),
        ("a/near.py", ""),
        ("b/near.py", ""),
        ("b/far.py", ""),
        ("b/colorsys.py", ""),
    ]);
    let outcome = folder.finish(folder.command(&["a/main.py"]).env("PYTHONPATH", "missing:b"), "");
    assert_eq!(outcome.output, "a/near.py b/far.py b/colorsys.py\n");
}

#[test]
fn plain_imports_agree_with_importlib() {
    let script = "import sys, pack.inner, heapq\n\
        print('_frozen_importlib' in sys.modules, pack.inner.value)\n\
        spec = pack.__spec__\n\
        print(spec.name, spec.origin, spec.submodule_search_locations, spec.cached == pack.__cached__)\n\
        import space.part\n\
        print(type(pack.inner.__loader__).__name__, space.__path__[0])";
    let files = [
        ("main.py", script),
        ("pack/__init__.py", "base = 1"),
        ("pack/inner.py", "from . import base, other\nvalue = base + other.value"),
        ("pack/other.py", "value = 2"),
        ("space/part.py", ""),
    ];
    let expected = "True 3\npack pack/__init__.py ['pack'] True\nSourceFileLoader space\n";
    assert_eq!(Folder::with(&files).output(&["main.py"]), expected);
}

#[test]
fn a_file_cannot_shadow_what_cpython_loads_at_start() {
    let folder = Folder::with(&[("abc.py", "1/0"), ("stat.py", "1/0")]);
    let source = "import abc, importlib\nprint(abc.ABC, importlib.import_module('stat').S_IFDIR)";
    assert_eq!(folder.output(&["-c", source]), "<class 'abc.ABC'> 16384\n");
}

#[test]
fn exit_statuses_tell_what_happened() {
    let folder = Folder::with(&[]);
    let cases = [
        ("pass", 0),
        ("raise SystemExit", 0),
        ("exit(3)", 3),
        ("raise SystemExit('why')", 1),
        ("1/0", 1),
        ("(", 1),
    ];
    for (source, status) in cases {
        assert_eq!(folder.run(&["-c", source]).status, Some(status), "{source}");
    }
    assert_eq!(folder.run(&["-c", "raise SystemExit('why')"]).errors, "why\n");
    assert_eq!(folder.run(&["-m", "missing"]).status, Some(1));
    assert_eq!(folder.run(&["--nonsense"]).status, Some(2));
    let missing = folder.run(&["missing.py"]);
    assert_eq!(missing.status, Some(2));
    assert!(
        missing
            .errors
            .ends_with("can't open file 'missing.py': [Errno 2] No such file or directory\n")
    );
}

#[test]
fn what_only_cpython_can_do_is_refused_by_name() {
    let errors = Folder::with(&[]).run(&["-c", "1 << 2**34"]).errors;
    folder::assert_has(&errors, "MemoryError: an int cannot have more than 2**33 bits\n");
}

#[test]
fn a_traceback_marks_the_expression_that_failed() {
    let folder = Folder::with(&[
        ("main.py", "import half\n"),
        ("half.py", "def f(x):\n    return 1 + x / 0\nf(1)\n"),
    ]);
    let expected = r#"Traceback (most recent call last):
  File "main.py", line 1, in <module>
    import half
  File "half.py", line 3, in <module>
    f(1)
    ~^^^
  File "half.py", line 2, in f
    return 1 + x / 0
               ~~^~~
ZeroDivisionError: division by zero
"#;
    assert_eq!(folder.run(&["main.py"]).errors, expected);
}

#[test]
fn a_syntax_error_shows_file_line_and_caret() {
    let errors = Folder::with(&[("main.py", "print(1)\nx = (1 2)\n")]).run(&["main.py"]).errors;
    let expected = "  File \"main.py\", line 2\n    x = (1 2)\n         ^^^\n\
        SyntaxError: invalid syntax. Perhaps you forgot a comma?\n";
    assert_eq!(errors, expected);
}

#[test]
fn a_null_byte_is_reported_with_its_line() {
    let errors = Folder::with(&[("main.py", "x = 1\r\ny = '\0'\n")]).run(&["main.py"]).errors;
    let expected = "  File \"main.py\", line 2\n    y = '\nSyntaxError: source code cannot contain null bytes\n";
    assert_eq!(errors, expected);
}

#[test]
fn exit_waits_for_threads_then_runs_callbacks_and_finalizers() {
    let script = "import atexit, threading, time\n\
        class Last:\n  def __del__(self): print('finalizer')\n\
        last = Last()\nlast.cycle = last\n\
        kept = open('kept.txt', 'w')\nkept.write('saved')\n\
        atexit.register(print, 'callback')\n\
        threading.Thread(target=lambda: (time.sleep(0.05), print('thread'))).start()";
    let folder = Folder::with(&[("main.py", script)]);
    assert_eq!(folder.output(&["main.py"]), "thread\ncallback\nfinalizer\n");
    assert_eq!(folder.read("kept.txt"), "saved");
}

#[test]
fn a_file_that_a_daemon_holds_is_flushed_at_exit() {
    let program = "
import threading, time
log = open('log', 'w')
log.write('kept')
threading.Thread(target=lambda: time.sleep(1000), daemon=True).start()";
    let folder = Folder::with(&[]);
    assert_eq!(folder.output(&["-c", program]) + &folder.read("log"), "kept");
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let folder = Folder::with(&[]);
    let full = fs::File::create("/dev/full").unwrap();
    let outcome = folder.finish(folder.command(&["-c", "print(1)"]).stdout(full), "");
    assert_eq!(outcome.status, Some(120));
    assert!(outcome.errors.contains("No space left on device"), "{outcome:?}");
}

#[test]
fn a_version_that_cannot_be_written_is_reported_with_status_0() {
    let folder = Folder::with(&[]);
    let full = fs::File::create("/dev/full").unwrap();
    let outcome = folder.finish(folder.command(&["-V"]).stdout(full), "");
    assert_eq!(outcome.status, Some(0));
    assert!(outcome.errors.contains("No space left on device"), "{outcome:?}");
}

#[test]
fn a_copy_that_the_system_refuses_raises_memory_error() {
    let program = "
text, items = 'a' * (40 << 20), [None] * (5 << 20)
fixed = tuple(items)
for source in 'text + text', 'repr(text)', 'items + items', 'fixed + fixed', 'tuple(items)':
    kept = []
    try:
        while True:
            kept.append(eval(source))
    except MemoryError:
        print('refused')";
    let confine = "
import os, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))
os.execv(sys.executable, [sys.executable, '-c', sys.argv[1]])";
    assert_eq!(Folder::with(&[]).output(&["-c", confine, program]), "refused\n".repeat(5));
}

/// CPython crashes, so this is no language test.
#[test]
fn a_wrapper_of_itself_raises_recursion_error() {
    let program = "
for kind in property, staticmethod, classmethod:
    wrapper = kind(int)
    wrapper.__init__(wrapper)
    try:
        wrapper.__isabstractmethod__
    except RecursionError:
        print('too deep')";
    assert_eq!(Folder::with(&[]).output(&["-c", program]), "too deep\n".repeat(3));
}

#[test]
fn ctrl_c_stops_a_loop_and_the_process_dies_of_it() {
    let done = Folder::with(&[]).interrupt(&["-uc", "print('ready')\nwhile True: pass"]);
    assert_eq!(done.status.signal(), Some(SIGINT));
    assert!(done.stderr.ends_with(b"KeyboardInterrupt\n"));
}

#[test]
fn a_prompt_goes_on_from_where_the_program_ended() {
    let folder = Folder::with(&[]);
    let typed = "x + 1\nif x:\n  print('block')\n\n1 +\n_ * 2\n";
    let outcome = folder.finish(&mut folder.command(&["-ic", "x = 20"]), typed);
    assert_eq!((outcome.status, &*outcome.output), (Some(0), "21\nblock\n42\n"));
    assert!(
        outcome.errors.starts_with(">>> >>> ... ... >>> ")
            && outcome.errors.contains("SyntaxError")
    );
}

#[test]
fn optimizing_drops_assertions_and_docstrings() {
    let source = "def f(): 'doc'\nassert print('checked') is None\nprint(__debug__, f.__doc__)";
    let folder = Folder::with(&[]);
    assert_eq!(folder.output(&["-c", source]), "checked\nTrue doc\n");
    assert_eq!(folder.output(&["-OO", "-c", source]), "False None\n");
}

#[test]
fn dis_lists_every_function_and_runs_none() {
    let listing = Folder::with(&[("main.py", "def inner(a): return a + 1\nraise SystemExit(5)")])
        .output(&["dis", "main.py"]);
    assert!(
        ["<module>", "inner", "BINARY_OP"].iter().all(|part| listing.contains(part)),
        "{listing}"
    );
}

#[test]
fn dis_and_profile_say_what_the_second_tier_has_done() {
    let program = "\
def double(n): return n + n
def wrap(n): return {n}
def main():
    for n in range(300_000): wrap(double(n))
main()";
    let folder = Folder::with(&[("main.py", program)]);
    let listing = folder.output(&["dis", "--run", "main.py"]);
    let summary = folder.run(&["profile", "--time-only", "main.py"]).errors;
    for note in ["inlined: double", "not inlined: BuildSet on line 2 of wrap"] {
        assert!(listing.contains(note) && summary.contains(note), "{listing}{summary}");
    }
    assert!(listing.contains("ints + "), "{listing}");
    assert_eq!(folder.output(&["-X", "disable=optimizer", "dis", "--run", "main.py"]), "");
}

#[test]
fn a_script_that_goes_on_defining_globals_keeps_its_functions_optimized() {
    let phase = |n| format!("for i{n} in range(40): r{n} = i{n} + work(1000)\n");
    let program = "def work(n):\n    for i in range(n): n += (i * i + 1) & 3\n    return n\n"
        .to_owned()
        + &String::from_iter((0..30).map(phase))
        + "work(100_000)";
    let listing = Folder::with(&[("main.py", &program)]).output(&["dis", "--run", "main.py"]);
    assert!(listing.contains("ints & "), "{listing}");
}

#[test]
fn the_first_call_of_a_cached_function_does_not_look_like_a_leak() {
    let module = "import gc
def answer(question): return 42
def growth():
    counts = [0, 0]
    for turn in 0, 1, 0:
        counts[turn] = len(gc.get_objects())
        if turn: answer(turn)
    return counts[0] - counts[1]";
    let folder = Folder::with(&[("counted.py", module)]);
    let arguments = ["-E", "-c", "import counted; print(counted.growth())"];
    assert_eq!([folder.output(&arguments), folder.output(&arguments)], ["0\n"; 2]);
}

#[test]
fn a_fixed_seed_gives_cpythons_hashes() {
    let source = "print(hash(b'abc'), hash('é'), hash('é€'), hash('a😀'), *set('abcd'))";
    let folder = Folder::with(&[]);
    let outcome = folder.finish(folder.command(&["-c", source]).env("PYTHONHASHSEED", "42"), "");
    let hashes = "3869580338025362921 5653850369683463245 -2010860213495462754 3739657454509745579";
    assert_eq!(outcome.output, format!("{hashes} c d a b\n"));

    let source = "from datetime import *; print(hash(date(2020, 5, 6)), \
        hash(time(1, 2, 3, 4, fold=1)), hash(datetime(2020, 5, 6, 7, 8, 9, 10, fold=1)))";
    let outcome = folder.finish(folder.command(&["-c", source]).env("PYTHONHASHSEED", "42"), "");
    assert_eq!(outcome.output, "-938052304764932128 5606508452859683388 315235750298770535\n");
}
