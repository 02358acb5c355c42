//! `taipan bench`. Nothing here depends on how long a run takes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::folder::{Folder, TAIPAN, assert_has};

/// Stands in for an interpreter: it answers the question of what it is, and else prints `1`.
fn add_peer(folder: &Folder, path: &str, minor: u32) {
    let answer = format!("cpython 3.{minor}.0 {} /nowhere", 3 << 24 | minor << 16);
    folder.write(
        path,
        format!("#!/bin/sh\nif [ \"$1\" = -c ]; then echo {answer}; else echo 1; fi\n"),
    );
    fs::set_permissions(folder.path(path), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn each_interpreter_gets_the_same_rounds_and_arguments() {
    let folder = Folder::with(&[("a.py", "import sys\nopen('log', 'a').write(sys.argv[1])")]);
    let arguments = ["bench", "--against", TAIPAN, "--runs=3", "--json=r.json", "a.py", "--", "-"];
    assert_eq!(folder.run(&arguments).status, Some(0));
    // Each has one more run, to warm up.
    assert_eq!(folder.read("log"), "--------");
    let results = folder.json("r.json");
    assert_eq!(results["version"], 1);
    for runs in results["scripts"][0]["runs"].as_array().unwrap() {
        assert_eq!(runs["seconds"].as_array().unwrap().len(), 3);
        assert!(runs["peak_bytes"].as_u64().unwrap() > 1 << 20);
    }
}

#[test]
fn modules_and_commands_run_and_sleep_is_no_cpu_time() {
    let folder = Folder::with(&[("tool.py", "import sys\nopen('log', 'a').write(sys.argv[1])")]);
    let options = ["bench", "--against", TAIPAN, "--runs=2", "--json=r.json", "--markdown=r.md"];
    let programs = ["-m", "tool", "-c", "import time;time.sleep(.1)#|", "--", "+"];
    let outcome = folder.run(&[&options[..], &programs].concat());
    assert_eq!((outcome.status, &*folder.read("log")), (Some(0), "++++++"));
    let runs = &folder.json("r.json")["scripts"][1]["runs"][0];
    let [wall, cpu] = ["seconds", "cpu_seconds"].map(|it| runs[it][0].as_f64().unwrap());
    assert!(cpu > 0.0 && wall - cpu > 0.09, "{runs}");
    assert_has(&outcome.output, "peer's CPU");
    assert_has(&folder.read("r.md"), "\n| -c import time;time.sleep(.1)\\#\\| | ");
    assert_has(
        &folder.read("r.md"),
        "\n| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | --- |\n| -m tool |",
    );
}

#[test]
fn a_script_that_disagrees_is_named_and_the_others_are_timed() {
    let folder = Folder::with(&[
        ("same.py", "print(1)"),
        ("more.py", "print(1); print(2)"),
        ("fails.py", "print(1); raise SystemExit('why')"),
    ]);
    add_peer(&folder, "peer", 14);
    let outcome =
        folder.run(&["bench", "--against=./peer", "--runs=2", "more.py", "same.py", "fails.py"]);
    assert_eq!(outcome.status, Some(1));
    assert_has(&outcome.errors, "more.py: the outputs differ at line 2\n");
    assert_has(&outcome.errors, "\"2\\n\"\n  CPython 3.14.0: (no more output)");
    assert_has(&outcome.errors, "fails.py: the exit codes differ");
    assert_has(&outcome.errors, "after why");
    assert_eq!(outcome.output.matches("NOT TIMED").count(), 2);
    let ignoring =
        folder.run(&["bench", "--against=./peer", "--runs=2", "--ignore-output", "more.py"]);
    assert_eq!(ignoring.status, Some(0));
}

#[test]
fn the_default_peer_is_the_newest_on_path() {
    let folder = Folder::with(&[("a.py", "print(1)")]);
    for (path, minor) in [("a/python3", 9), ("b/python3.12", 12), ("b/python3.13-config", 13)] {
        add_peer(&folder, path, minor);
    }
    let arguments = ["bench", "--runs=2", "a.py"];
    assert_has(&folder.run_with(&[("PATH", "a:b")], &arguments).output, "against CPython 3.12.0");
    assert_has(&folder.run_with(&[("PATH", "c")], &arguments).errors, "no python3 on PATH");
}

#[test]
fn wins_losses_and_noise_are_all_shown() {
    let script = |name: &str, theirs: [f64; 3]| {
        let runs = [([1.0; 3], 1 << 20), (theirs, 1 << 21)];
        json!({"name": name, "runs": runs.map(|(seconds, peak)| json!({"seconds": seconds, "peak_bytes": peak}))})
    };
    let interpreters = ["Taipan", "Other"].map(|name| json!({"name": name, "command": [name]}));
    let scripts =
        [script("<win>&", [4.0; 3]), script("loss", [0.5; 3]), script("noise", [0.8, 1.0, 1.25])];
    let saved = json!({"version": 1, "interpreters": interpreters, "scripts": scripts});
    let folder = Folder::with(&[("saved.json", &saved.to_string())]);
    let expected = "\
Taipan against Other (Other)
                Taipan    peer  speed-up  95% interval      peak memory
<win>&          1.00 s  4.00 s     4.00x  4.00 to 4.00  1.00 MiB, 0.50x  faster
loss            1.00 s  500 ms     0.50x  0.50 to 0.50  1.00 MiB, 0.50x  SLOWER
noise           1.00 s  1.00 s     1.00x  0.57 to 1.74  1.00 MiB, 0.50x  within noise
geometric mean                     1.26x  1.05 to 1.52            0.50x  faster
noise: noise hides any difference in 3 runs; try more with --runs
";
    assert_eq!(folder.output(&["bench", "--from", "saved.json", "--chart", "c.svg"]), expected);
    for part in [">&lt;win&gt;&amp;</text>", "class=\"slower\"", "class=\"unclear\""] {
        assert_has(&folder.read("c.svg"), part);
    }
}
