//! What the samples of `taipan profile` say. Each program reads its own CPU clock, so that a test
//! holds in any build and on a busy machine.

use serde_json::Value;

use crate::folder::{Folder, TAIPAN, assert_has};

const SPEND: &str = "\
import time
def spend(seconds, step=lambda: [n + 1 for n in range(50)]):
    end = time.thread_time() + seconds
    while time.thread_time() < end: step()
";

/// The program's output, the summary and the profile.
fn profile(options: &[&str], program: &str) -> (String, String, Value) {
    let folder = Folder::with(&[("main.py", &format!("{SPEND}{program}"))]);
    let outcome = folder.run(&[&["profile", "--json=p.json"], options, &["main.py"]].concat());
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    (outcome.output, outcome.errors, folder.json("p.json"))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// A member that is absent is zero.
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    items(list).iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("there is no {name}"))
}

/// By its number in the program, which comes after [`SPEND`].
fn line(profile: &Value, number: usize) -> &Value {
    let lines = &named(&profile["files"], "main.py")["lines"];
    items(lines).iter().find(|it| it["number"] == number + SPEND.lines().count()).unwrap()
}

fn time_of_track(profile: &Value, is_wanted: impl Fn(&Value) -> bool) -> f64 {
    let track = |cost: &Value| &profile["tracks"][cost["track"].as_u64().unwrap() as usize];
    items(&profile["costs"])
        .iter()
        .filter(|it| is_wanted(track(it)))
        .map(|it| number(&it["seconds"]))
        .sum()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, margin: f64) {
    assert!((found - expected).abs() <= margin, "{found} is not within {margin} of {expected}");
}

#[test]
fn cheap_ops_native_calls_and_sleep_get_their_shares() {
    let program = "\
def cheap():
    for n in range(2000): n = n * n & 7
def native(text='ab' * 50_000): text.replace('a', 'cd')
def nap(): time.sleep(0.001)
spent, slept = {cheap: 0, native: 0, nap: 0}, 0
while sum(spent.values()) < 1.5:
    for step in spent:
        start = time.thread_time()
        step()
        spent[step] += time.thread_time() - start
    slept += 0.001
print(*spent.values(), slept)";
    let (output, _, profile) = profile(&["--time-only"], program);
    let figures: Vec<f64> = output.split_whitespace().map(|it| it.parse().unwrap()).collect();
    for (name, spent) in ["cheap", "native", "nap"].into_iter().zip(&figures) {
        assert_near(number(&named(&profile["functions"], name)["self_seconds"]), *spent, 0.075);
    }
    assert_near(number(&named(&profile["natives"], "str.replace")["seconds"]), figures[1], 0.075);
    assert!(number(&line(&profile, 4)["waiting_seconds"]) > 0.9 * figures[3]);
    assert_eq!(number(&line(&profile, 2)["waiting_seconds"]), 0.0);
    assert_eq!(profile["opcodes"], serde_json::json!({}));
}

#[test]
fn a_call_that_has_several_native_callees_charges_each_its_own_time() {
    let program = "\
numbers = [n * 7919 % 10_007 for n in range(20_000)]
spend(0.3, lambda: [function(numbers) for function in (len, sorted, id)])";
    let (_, _, profile) = profile(&[], program);
    assert!(number(&named(&profile["natives"], "sorted")["seconds"]) > 0.24);
}

#[test]
fn sampling_cuts_no_blocking_call_short() {
    let program = "\
import ctypes, os, threading
print(ctypes.CDLL(None).usleep(50_000))
reading, writing = os.pipe()
threading.Timer(0.05, os.fdopen(reading, 'rb').read, [1 << 20]).start()
print(os.write(writing, bytes(1 << 20)))";
    assert_eq!(profile(&["--time-only"], program).0, "0\n1048576\n");
}

#[test]
fn memory_goes_to_its_line_and_the_collector_has_its_own_time() {
    let program = "\
import gc
blocks = [bytes(1 << 20) for _ in range(40)]
lists = [[] for _ in range(50_000)]
spend(0.2, gc.collect)";
    let (_, summary, profile) = profile(&[], program);
    assert_near(number(&line(&profile, 2)["bytes"]), 42e6, 3e6);
    assert!((1e6..6e6).contains(&number(&line(&profile, 3)["bytes"])));
    assert!(number(&profile["collector_seconds"]) > 0.17);
    assert!(number(&named(&profile["functions"], "spend")["self_seconds"]) < 0.04);
    assert_has(&summary, "Lines, by memory allocated");
}

#[test]
fn threads_and_tasks_are_told_apart() {
    let program = "\
import asyncio, threading
async def work(seconds):
    for _ in range(10):
        spend(seconds / 10)
        await asyncio.sleep(0)
async def main():
    await asyncio.gather(*[asyncio.create_task(work(n / 10), name=f'task {n}') for n in (1, 2)])
threading.Thread(target=spend, args=[0.15], name='helper').start()
asyncio.run(main())";
    let (_, summary, profile) = profile(&["--time-only"], program);
    assert_near(time_of_track(&profile, |it| it["thread"] == "helper"), 0.15, 0.03);
    assert_near(time_of_track(&profile, |it| it["task"] == "task 1"), 0.1, 0.03);
    assert_near(time_of_track(&profile, |it| it["task"] == "task 2"), 0.2, 0.03);
    assert_has(&summary, "MainThread, task 2");
}

#[test]
fn children_are_included_only_when_asked_for() {
    let program = "\
import os, subprocess, sys
def in_child(): spend(0.1)
if sys.argv[1:]:
    in_child()
elif os.fork():
    os.wait()
    subprocess.run([sys.executable, __file__, 'child'], check=True)
else:
    in_child()
    os._exit(0)";
    let (_, summary, with) = profile(&["--children"], program);
    assert_eq!(named(&with["functions"], "in_child")["calls"], 2);
    assert_near(number(&named(&with["functions"], "in_child")["total_seconds"]), 0.2, 0.06);
    assert!(time_of_track(&with, |it| !it["process"].is_null()) > 0.14);
    assert_eq!(summary.matches("of CPU time").count(), 1);
    let (_, summary, without) = profile(&[], program);
    assert!(items(&without["functions"]).iter().all(|it| it["name"] != "in_child"));
    assert_eq!(summary.matches("of CPU time").count(), 1);
}

#[test]
fn the_workers_of_a_pool_that_is_terminated_are_included() {
    let program = "\
import multiprocessing
def work(seconds): spend(seconds)
with multiprocessing.get_context('fork').Pool(2) as pool: pool.map(work, [0.05] * 2, 1)";
    let (_, _, profile) = profile(&["--children"], program);
    assert_eq!(named(&profile["functions"], "work")["calls"], 2);
}

#[test]
fn a_second_run_gives_the_counts_and_none_of_the_time() {
    let program = "\
import os
for n in range(700): -n
spend(0.1)
print(os.path.exists('main.py'))
os.chdir('/')";
    let (output, _, profile) = profile(&["--twice"], program);
    assert_eq!((&*output, &line(&profile, 2)["count"]), ("True\n", &701.into()));
    let spend = named(&profile["functions"], "spend");
    assert_eq!(spend["calls"], 1);
    assert_near(number(&spend["total_seconds"]), 0.1, 0.02);
}

#[test]
fn a_peer_has_its_own_time_for_each_function() {
    let program = "\
import sys
def differs(): spend(0.3 if sys.flags.optimize else 0.1)
def same(): spend(0.1)
differs(); same()";
    let (_, summary, profile) = profile(&["--against", &format!("{TAIPAN} -O")], program);
    for (name, expected) in [("differs", [0.1, 0.3]), ("same", [0.1, 0.1])] {
        let times = &named(&profile["peers"][0]["functions"], name)["total_seconds"];
        (0..2).for_each(|side| assert_near(number(&times[side]), expected[side], 0.08));
    }
    assert_has(&summary, "the whole program");

    let folder = Folder::with(&[]);
    let failing =
        folder.run(&["profile", "--against", &format!("{TAIPAN} -O"), "-c", "1 / __debug__"]);
    assert_eq!(failing.status, Some(1));
    assert_has(&failing.errors, "and with 0 on Taipan");
}

#[test]
fn rust_stacks_add_up_to_the_cpu_time() {
    let folder =
        Folder::with(&[("main.py", &format!("{SPEND}spend(0.5)\nprint(time.process_time())"))]);
    let outcome = folder.run(&["profile", "--native", "main.py"]);
    let reported: f64 = outcome.errors.split_once(" ms of CPU").unwrap().0.parse().unwrap();
    let in_all = 1000.0 * outcome.output.trim().parse::<f64>().unwrap();
    assert!((500.0..1.1 * in_all).contains(&reported), "{reported} of {in_all}");
}
