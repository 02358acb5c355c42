//! `taipan profile`.

use std::os::unix::process::ExitStatusExt;

use taipan_host::sys::{SIGINT, SIGTERM};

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
    assert_eq!([&profile["version"], &profile["files"][0]["lines"][2]["count"]], [2, 1]);
    assert_eq!(profile["files"][0]["source"], script);
}

#[test]
fn the_summary_leads_with_costs_and_names_only_a_slow_site_that_matters() {
    let rare = "class Rare:\n def __getattr__(self, name): return 1\nfor _ in range(40): Rare().x";
    let folder = Folder::with(&[("main.py", &format!("{PROGRAM}{rare}"))]);
    let summary = folder.run(&["profile", "--top=2", "main.py"]).errors;
    assert!(summary.lines().all(|it| it.chars().count() <= 80));
    let parts = [
        "Packages",
        "Native callees",
        "Files",
        "own   total",
        "main.py:5  LOAD_ATTR",
        "é.missing\n",
        "Lazy defines",
        "Opcodes",
    ];
    let positions = parts.map(|part| summary.find(part));
    assert!(positions[0].is_some() && positions.is_sorted(), "{summary}");
    assert!(!summary.contains("Rare defines"), "{summary}");
    assert_eq!(summary.split_once("Pairs, by runs\n").unwrap().1.lines().count(), 2);
}

#[test]
fn texts_with_one_name_are_kept_apart_and_one_text_is_counted_together() {
    let program = "\
import dataclasses
@dataclasses.dataclass
class Point: x: int
print(len([Point(n) for n in range(500)]))
for n in range(30): eval('n + 1')";
    let folder = Folder::with(&[]);
    folder.run(&["profile", "--unabridged", "--json=p.json", "-c", program]);
    let profile = folder.json("p.json");
    let file = |text: &str| {
        let has_text = |file: &&serde_json::Value| {
            file["path"] == "<string>" && file["source"].as_str().unwrap().contains(text)
        };
        profile["files"].as_array().unwrap().iter().rfind(has_text).unwrap().clone()
    };
    let counts = |file: serde_json::Value| {
        Vec::from_iter(
            file["lines"].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()),
        )
    };
    assert_eq!(counts(file("import dataclasses"))[0], 1);
    assert_eq!(counts(file("self.x=x")).iter().max(), Some(&500));
    assert_eq!(file("n + 1")["name"], "<string> from <string>:5");
    assert_eq!(counts(file("n + 1")), [30]);
}

#[test]
fn a_report_is_written_however_the_program_ends() {
    let endings = [
        ("1 / x", 1),
        ("raise SystemExit(7)", 7),
        ("import os; os.chdir('/')", 0),
        ("import os; os._exit(3)", 3),
    ];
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
fn sigterm_leaves_a_report_and_does_to_the_program_what_it_always_does() {
    let program = "\
import os, signal, time
print(signal.signal(signal.SIGTERM, lambda *_: print('handled')).name)
signal.raise_signal(signal.SIGTERM)
signal.signal(signal.SIGTERM, signal.SIG_DFL)
try:
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(60)
finally:
    print('cleaned up')";
    let folder = Folder::with(&[]);
    let done = folder.command(&["profile", "-u", "--json=p.json", "-c", program]).output().unwrap();
    assert_eq!(
        (done.status.signal(), &done.stdout[..]),
        (Some(SIGTERM), &b"SIG_DFL\nhandled\n"[..])
    );
    assert_has(&folder.read("p.json"), "time.sleep(60)");
}

#[test]
fn sigterm_waits_for_a_profile_that_is_being_put_together() {
    let program = "\
import codecs, signal
def decode(data, errors='strict'):
    if is_over: signal.raise_signal(signal.SIGTERM)
    return codecs.latin_1_decode(data, errors)
codecs.register(lambda name: codecs.CodecInfo(None, decode) if name == 'odd' else None)
is_over = False
import encoded
is_over = True";
    let folder = Folder::with(&[("encoded.py", "# coding: odd\nis_encoded = True\n")]);
    folder.command(&["profile", "-B", "--json=p.json", "-c", program]).output().unwrap();
    assert_has(&folder.read("p.json"), "is_encoded = True");
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let refused: [(&[&str], _); 5] = [
        (&["--top=0", "-c", "1"], "--top must be"),
        (&["--from=p.json", "-c", "1"], "run nothing"),
        (&["--diff", "p.json"], "needs two"),
        (&["--native", "--children", "-c", "1"], "one run of one process"),
        (&["--twice", "-"], "cannot be run again"),
    ];
    for (arguments, complaint) in refused {
        let outcome = Folder::with(&[]).run(&[&["profile"], arguments].concat());
        assert_eq!(outcome.status, Some(2));
        assert_has(&outcome.errors, complaint);
    }
}

#[test]
fn a_saved_profile_gives_the_same_reports() {
    let folder = Folder::with(&[("main.py", PROGRAM)]);
    let reports = |name: &str| {
        ["json", "html", "flamegraph", "pprof"].map(|it| format!("--{it}={name}.{it}"))
    };
    let run = |name: &str, last: &str| {
        let options = reports(name);
        folder.run(&[&["profile"][..], &options.each_ref().map(String::as_str), &[last]].concat())
    };
    let (live, saved) = (run("live", "main.py"), run("saved", "--from=live.json"));
    assert_eq!((saved.status, saved.output), (Some(0), live.errors));
    for ending in ["json", "html", "flamegraph", "pprof"] {
        let [live, saved] = ["live", "saved"]
            .map(|it| std::fs::read(folder.path(&format!("{it}.{ending}"))).unwrap());
        assert!(live == saved, "{ending}");
    }
    let mut damaged = folder.json("live.json");
    damaged["frames"][0][0] = 0.into();
    folder.write("damaged.json", damaged.to_string());
    assert_has(&folder.run(&["profile", "--from=damaged.json"]).errors, "do not fit one another");
}

#[test]
fn a_large_profile_is_abridged_and_keeps_its_totals_and_its_hot_line() {
    let cold = format!("x = 0\n{}", format!("x = x + 1  # {}\n", "-".repeat(400)).repeat(4000));
    let folder = Folder::with(&[
        ("cold.py", &cold),
        ("main.py", "import cold\nfor n in range(9000): n * n"),
    ]);
    folder.run(&["profile", "-B", "--json=short.json", "main.py"]);
    folder.run(&["profile", "-B", "--json=whole.json", "--unabridged", "main.py"]);
    let [short, whole] = ["short.json", "whole.json"].map(|name| folder.json(name));
    assert_eq!([&short["is_abridged"], &whole["is_abridged"]], [true, false]);
    assert_eq!(short["opcodes"], whole["opcodes"]);
    assert!(folder.read("short.json").len() * 3 < folder.read("whole.json").len());
    assert_has(&folder.read("short.json"), r#""argument":"*","count":9000"#);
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
fn a_diff_follows_a_renamed_file_and_marks_what_noise_could_explain() {
    let save = |folder: &Folder, name: &str, times: [f64; 3]| {
        let functions = ["steady", "slower", "moved"].into_iter().zip(times).map(|(function, seconds)| {
            let file = usize::from(function == "moved" && name == "new");
            serde_json::json!({"name": function, "file": file, "first_line": 1, "calls": 1, "self_seconds": seconds, "total_seconds": seconds, "instructions": []})
        });
        let file = |name: String| serde_json::json!({"path": name, "name": name, "source": null, "lines": []});
        let profile = serde_json::json!({
            "version": 2, "command": [], "seconds": 1.0, "samples": 2000, "opcodes": {}, "opcode_pairs": [],
            "handlers": [], "handler_pairs": [], "sites": [], "functions": Vec::from_iter(functions),
            "files": [file(format!("{name}.py")), file("other.py".into())],
        });
        folder.write(&format!("{name}.json"), profile.to_string());
    };
    let folder = Folder::with(&[]);
    save(&folder, "old", [0.5, 0.1, 0.004]);
    save(&folder, "new", [0.52, 0.2, 0.008]);
    let expected = "\
Functions, by own time
  slower (new.py)                       100 ms    200 ms   +100.0%
  steady (new.py)                       500 ms    520 ms     +4.0%  within noise
  moved (other.py)                     4.00 ms   8.00 ms   +100.0%  within noise
";
    assert_has(&folder.output(&["profile", "--diff", "old.json", "new.json"]), expected);
}
