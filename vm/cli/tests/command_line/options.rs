//! Flags, `-X` options and environment variables.

use crate::folder::{Folder, assert_has};

fn show(variables: &[(&str, &str)], flags: &[&str], expression: &str) -> String {
    let source = format!("import sys; print({expression}, end='')");
    Folder::with(&[]).output_with(variables, &[flags, &["-c", &source]].concat())
}

#[test]
fn a_flag_and_its_variable_set_the_same_entry_of_sys_flags() {
    let cases = [
        ("-B", "PYTHONDONTWRITEBYTECODE", "dont_write_bytecode", "1"),
        ("-d", "PYTHONDEBUG", "debug", "1"),
        ("-O", "PYTHONOPTIMIZE", "optimize", "1"),
        ("-P", "PYTHONSAFEPATH", "safe_path", "True"),
        ("-s", "PYTHONNOUSERSITE", "no_user_site", "1"),
        ("-Xdev", "PYTHONDEVMODE", "dev_mode", "True"),
        ("-Xwarn_default_encoding", "PYTHONWARNDEFAULTENCODING", "warn_default_encoding", "1"),
        (
            "-Xthread_inherit_context=1",
            "PYTHON_THREAD_INHERIT_CONTEXT",
            "thread_inherit_context",
            "1",
        ),
    ];
    for (flag, variable, entry, expected) in cases {
        let entry = format!("sys.flags.{entry}");
        assert_eq!(show(&[], &[flag], &entry), expected, "{flag}");
        assert_eq!(show(&[(variable, "1")], &[], &entry), expected, "{variable}");
        assert_ne!(show(&[(variable, "1")], &["-E"], &entry), expected, "-E {variable}");
    }
}

#[test]
fn isolation_leaves_only_the_library_on_the_path() {
    let variables = [("PYTHONPATH", "extra")];
    assert_eq!(show(&variables, &[], "sys.path[:2]"), "['', 'extra']");
    assert_eq!(show(&variables, &["-P"], "sys.path[0]"), "extra");
    assert_eq!(show(&variables, &["-I"], "sys.path == [sys._stdlib_dir]"), "True");
    assert_eq!(show(&[], &["-S"], "hasattr(__builtins__, 'exit')"), "False");
}

#[test]
fn warning_filters_come_in_order_of_strength() {
    let flags = ["-bb", "-Xdev", "-Wonce", "-Wignore"];
    let options = show(&[("PYTHONWARNINGS", "ignore,module")], &flags, "sys.warnoptions");
    assert_eq!(options, "['default', 'ignore', 'module', 'once', 'error::BytesWarning']");
    let outcome = Folder::with(&[]).run(&["-Werror", "-c", "import warnings; warnings.warn('x')"]);
    assert_has(&outcome.errors, "UserWarning: x");
    assert_eq!(outcome.status, Some(1));
}

#[test]
fn the_streams_follow_their_settings() {
    let streams = "sys.stdout.encoding, sys.stdout.errors, sys.stdout.write_through, 'é'";
    assert_eq!(
        show(&[("PYTHONIOENCODING", "ascii:replace")], &["-u"], streams),
        "ascii replace True ?"
    );
    assert_eq!(show(&[("PYTHONUNBUFFERED", "x")], &[], streams), "utf-8 surrogateescape True é");
    let outcome = Folder::with(&[]).run_with(&[("PYTHONIOENCODING", "nonsense")], &["-c", "pass"]);
    assert_has(&outcome.errors, "unknown encoding: nonsense");
}

#[test]
fn extra_options_take_effect() {
    let handler = "__import__('faulthandler').is_enabled()";
    assert_eq!(show(&[], &["-Xfaulthandler"], handler), "True");
    assert_eq!(show(&[], &[], handler), "False");
    assert_eq!(show(&[], &["-Xutf8=0", "-Xfrozen_modules=off"], "sys.flags.utf8_mode"), "0");
    assert_eq!(show(&[("PYTHONHASHSEED", "0")], &["-R"], "sys.flags.hash_randomization"), "1");
    assert_eq!(show(&[], &["-Xa", "-Xb=c=d"], "sys._xoptions"), "{'a': True, 'b': 'c=d'}");
    let outcome = Folder::with(&[("f", "")]).run(&["-Xwarn_default_encoding", "-c", "open('f')"]);
    assert_has(&outcome.errors, "EncodingWarning: 'encoding' argument not specified");
}

#[test]
fn imports_can_be_traced_and_timed() {
    let folder = Folder::with(&[("outer.py", "import inner"), ("inner.py", "")]);
    assert_has(&folder.run(&["-v", "-c", "import outer"]).errors, "import 'inner' # <");
    let timed = folder.run(&["-B", "-Ximporttime=2", "-c", "import outer, inner"]).errors;
    let names: Vec<_> = timed.lines().filter_map(|line| line.rsplit('|').next()).collect();
    assert_eq!(names[0], " imported package");
    assert!(names.ends_with(&["   inner", " outer", " inner"]), "{names:?}");
    assert_has(&timed, "import time: cached    | cached     | inner");
}

#[test]
fn skipping_the_first_line_keeps_the_numbers_of_the_rest() {
    let script = "@echo off\nimport sys\nprint(sys._getframe().f_lineno)";
    assert_eq!(Folder::with(&[("a.cmd", script)]).output(&["-x", "a.cmd"]), "3\n");
}

#[test]
fn what_is_wrong_or_unsupported_is_refused_by_name() {
    let folder = Folder::with(&[]);
    let cases = [
        ("-z", "Unknown option: -z"),
        ("-Xperf", "-X perf: not supported"),
        ("-Xtracemalloc=-1", "invalid number of frames"),
        ("-Xgil=0", "Disabling the GIL is not supported"),
        ("-Xutf8=2", "-X utf8: must be 0 or 1"),
        ("-Xutf8=0", "not this locale's encoding"),
        ("-Xcpu_count=0", "-X cpu_count: must be"),
        ("-Xint_max_str_digits=5", "invalid limit"),
    ];
    for (flag, complaint) in cases {
        let outcome = folder.run_with(&[("LANG", "de_DE.ISO-8859-1")], &[flag, "-c", "print(1)"]);
        assert_eq!((outcome.status, &*outcome.output), (Some(2), ""), "{flag}");
        assert_has(&outcome.errors, complaint);
    }
    assert_has(&folder.run_with(&[("PYTHONHASHSEED", "-1")], &["-c", ""]).errors, "PYTHONHASHSEED");
}

#[test]
fn the_version_and_the_help_run_nothing() {
    let folder = Folder::with(&[]);
    assert!(folder.output(&["-V", "-c", "1/0"]).starts_with("Python 3.14."));
    assert_eq!(folder.output(&["-VV"]), show(&[], &[], "'Python', sys.version") + "\n");
    assert_has(&folder.output(&["--help-all"]), "-X pycache_prefix");
}

#[test]
fn a_piped_prompt_runs_the_start_up_file_and_shows_source_in_tracebacks() {
    let folder = Folder::with(&[("start.py", "import sys\nsys.ps1 = '$ '\nzero = 0")]);
    let mut command = folder.command(&["-qi"]);
    let outcome = folder.finish(command.env("PYTHONSTARTUP", "start.py"), "1 / zero\nexit(4)\n");
    let expected = "$ Traceback (most recent call last):\n  File \"<stdin>\", line 1, in <module>\n    \
        1 / zero\n    ~~^~~~~~\nZeroDivisionError: division by zero\n$ ";
    assert_eq!((outcome.status, &*outcome.errors), (Some(4), expected));
}

#[test]
fn the_prompt_names_the_real_fault_and_escapes_only_what_it_must() {
    let folder = Folder::with(&[]);
    let mut command = folder.command(&["-qi"]);
    command.env("PYTHONIOENCODING", "utf-8");
    let typed = "def f(x, x): ...\ntype('A', (), {'__repr__': lambda _: 'é\\udc80'})()\n";
    let outcome = folder.finish(&mut command, typed);
    assert_has(&outcome.errors, "duplicate argument 'x'");
    assert_eq!(outcome.output, "é\\udc80\n");
}

#[test]
fn the_asyncio_prompt_awaits() {
    let folder = Folder::with(&[]);
    let typed = "await asyncio.sleep(0, 6 * 7)\n";
    assert_has(&folder.finish(&mut folder.command(&["-m", "asyncio"]), typed).output, "42\n");
}

#[test]
fn disabling_fusion_gives_each_load_an_op() {
    let folder = Folder::with(&[("sum.py", "def f(a, b):\n    c = a + b\n")]);
    let moves = |options: &[&str]| {
        folder.output(&[options, &["dis", "sum.py"]].concat()).matches("Move").count()
    };
    assert!(moves(&["-X", "disable=fusion"]) >= moves(&[]) + 3);
    let outcome = folder.run(&["-X", "disable=caches,speed", "sum.py"]);
    assert_has(&outcome.errors, "-X disable: 'speed' is not one of fusion,");
}
