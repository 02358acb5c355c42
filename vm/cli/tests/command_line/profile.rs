//! `taipan profile`.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use taipan_host::Host;
use taipan_host::sys::SIGINT;

use crate::folder::{Folder, assert_has};

/// Takes long enough to be sampled, however fast the build is.
const PROGRAM: &str = "\
import time
class Lazy:
    def __getattr__(self, name): return 1
def work(é):
    return 'é' and é.missing  # </script><img src=x onerror=\"document.title='run'\"><!--
work.__code__ = work.__code__.replace(co_qualname='<b>work</b>;&')
end = time.process_time() + 0.2
while time.process_time() < end:
    for _ in range(100): work(Lazy())
";

#[test]
fn counts_cover_the_script_and_not_start_up() {
    let script = "total = 0\nfor n in range(1000): total = total + n\nprint(total)";
    let folder = Folder::with(&[("sum.py", script)]);
    let outcome = folder.run(&["profile", "-Wonce", "--json", "out.json", "sum.py", "--json"]);
    assert_eq!((outcome.status, &*outcome.output), (Some(0), "499500\n"));
    let profile = folder.json("out.json");
    assert_eq!(["BINARY_OP", "CALL"].map(|name| &profile["opcodes"][name]), [1000, 2]);
    assert_eq!(profile["command"], serde_json::json!(["sum.py", "--json"]));
    assert_eq!([&profile["version"], &profile["files"][0]["lines"][2]["count"]], [1, 1]);
    assert_eq!(profile["files"][0]["source"], script);
}

#[test]
fn the_summary_fits_a_screen_and_names_the_slow_site() {
    let summary = Folder::with(&[("main.py", PROGRAM)]).run(&["profile", "main.py"]).errors;
    assert!(summary.lines().count() <= 24 && summary.lines().all(|it| it.chars().count() <= 80));
    for part in ["main.py:5  LOAD_ATTR", "é.missing\n", "Lazy defines __getattr__"] {
        assert_has(&summary, part);
    }
}

#[test]
fn a_report_is_written_however_the_program_ends() {
    let endings = [("1 / x", 1), ("raise SystemExit(7)", 7), ("import os; os.chdir('/')", 0)];
    for (ending, status) in endings {
        let folder = Folder::with(&[]);
        let outcome =
            folder.run(&["profile", "--json=p.json", "-c", &format!("x = 0; f'{{x}}'\n{ending}")]);
        assert_eq!(outcome.status, Some(status), "{outcome:?}");
        let profile = folder.json("p.json");
        assert_eq!(profile["files"][0]["lines"][1]["count"], 1);
        assert!(!folder.read("p.json").contains("traceback.py"));
    }
}

#[test]
fn ctrl_c_leaves_a_report_and_still_kills_the_process() {
    let folder = Folder::with(&[("spin.py", "print('ready', flush=True)\nwhile True: pass")]);
    let done = folder.interrupt(&["profile", "--json", "p.json", "-m", "spin"]);
    assert_eq!(done.status.signal(), Some(SIGINT));
    assert_has(&folder.read("p.json"), "while True: pass");
}

#[test]
fn a_path_that_will_not_do_is_refused_before_the_run() {
    let folder = Folder::with(&[("a.py", "print(1)"), ("b.py", "print(2)")]);
    for (path, complaint) in [("none/p.json", "can't write none/p.json"), ("a.py", "is a script")] {
        let outcome = folder.run(&["profile", "--json", path, "b.py"]);
        assert_eq!((outcome.status, &*outcome.output), (Some(2), ""));
        assert_has(&outcome.errors, complaint);
    }
    assert_eq!(folder.read("a.py"), "print(1)");
}

#[test]
fn flame_graphs_show_python_stacks_as_text_or_else_rust_stacks() {
    let folder = Folder::with(&[("main.py", PROGRAM)]);
    folder.run(&["profile", "--flamegraph", "python.svg", "main.py"]);
    assert_has(&folder.read("python.svg"), "<title>&lt;b&gt;work&lt;/b&gt;；&amp; (main.py)");
    let outcome = folder.run(&["profile", "--native", "--flamegraph", "rust.svg", "main.py"]);
    assert_has(&outcome.errors, "Rust code");
    assert_has(&folder.read("rust.svg"), "taipan_interpreter::");
}

#[test]
fn a_diff_shows_counts_and_slow_sites_that_changed() {
    let program = |body: &str, turns: u32| {
        format!("class A:\n {body}\na = A()\nfor _ in range({turns}): a.x")
    };
    let folder = Folder::with(&[("old.json", "{\"version\": 0}"), ("notes.json", "notes")]);
    folder.run(&[
        "profile",
        "--json",
        "a.json",
        "-c",
        &program("__getattr__ = lambda a, b: 1", 400),
    ]);
    folder.run(&["profile", "--json", "b.json", "-c", &program("x = 1", 100)]);
    let diff = folder.output(&["profile", "--diff", "a.json", "b.json"]);
    let words = diff.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, "LOAD_ATTR 400 100 -75.0%");
    assert_has(&words, "Slow sites that are gone <string>:4 LOAD_ATTR: A defines __getattr__");
    for (path, complaint) in [("old.json", "format version 0"), ("notes.json", "is not a profile")]
    {
        assert_has(&folder.run(&["profile", "--diff", "a.json", path]).errors, complaint);
    }
}

#[test]
#[ignore = "needs chromium on PATH"]
fn the_page_works_in_a_browser() {
    let folder = Folder::with(&[("main.py", PROGRAM), ("check.html", include_str!("page.html"))]);
    assert_eq!(folder.run(&["profile", "--html", "page.html", "main.py"]).status, Some(0));
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args([
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
    ]);
    if Host::open().processes().unwrap().user_ids()[1] == 0 {
        browser.arg("--no-sandbox");
    }
    browser.arg(format!("--user-data-dir={}", folder.path("browser").display()));
    browser.args(["--virtual-time-budget=20000", "--dump-dom"]);
    let document = browser.arg(folder.path("check.html")).output().unwrap().stdout;
    assert_has(&String::from_utf8_lossy(&document), "<output>passed</output>");
}
