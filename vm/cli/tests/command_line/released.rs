//! Files that released versions stored still open.

use serde_json::{Value, json};

use crate::folder::{Folder, assert_has};

#[test]
fn a_profile_of_format_1_opens() {
    let folder = Folder::with(&[("old.json", include_str!("released/profile.json"))]);
    let diff = folder.output(&["profile", "--diff", "old.json", "old.json"]);
    let words = diff.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, "Time 4.55 ms 4.55 ms 0.0% Instructions 1.60M 1.60M");
}

#[test]
fn a_profile_of_format_1_loses_nothing_in_format_2() {
    let folder = Folder::with(&[("old.json", include_str!("released/profile.json"))]);
    let summary =
        folder.output(&["profile", "--from=old.json", "--json=new.json", "--flamegraph=f.svg"]);
    assert_has(&summary, "4.55 ms of wall-clock time in 11 samples");
    assert_has(&summary, "20.2%   20.2%  total.<locals>.<genexpr> (sums.py)");
    assert_has(&folder.read("f.svg"), "total (sums.py)");
    assert_eq!(folder.output(&["profile", "--from=new.json"]), summary);

    let (mut old, new) = (folder.json("old.json"), folder.json("new.json"));
    let stacks = old.as_object_mut().unwrap().remove("stacks").unwrap();
    old["version"] = 2.into();
    assert_is_kept(&old, &new);
    assert_eq!(new["costs"].as_array().unwrap().len(), stacks.as_array().unwrap().len());
    for (stack, cost) in stacks.as_array().unwrap().iter().zip(new["costs"].as_array().unwrap()) {
        let frame = |index: &Value| Some(&new["frames"][index.as_u64()? as usize]);
        let frames = std::iter::successors(frame(&cost["frame"]), |it| frame(&it[0]));
        let mut frames: Vec<_> =
            frames.map(|it| json!({"function": it[1], "line": it[2]})).collect();
        frames.reverse();
        assert_is_kept(stack, &json!({"frames": frames, "seconds": cost["seconds"]}));
    }
}

/// Lists may be in another order, and a zero may be left out.
#[track_caller]
fn assert_is_kept(old: &Value, new: &Value) {
    fn is_kept(old: &Value, new: &Value) -> bool {
        match (old, new) {
            (Value::Object(old), _) => old.iter().all(|(name, old)| is_kept(old, &new[name])),
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len()
                    && old.iter().all(|old| new.iter().any(|new| is_kept(old, new)))
            }
            (Value::Number(old), _) => {
                (old.as_f64().unwrap() - new.as_f64().unwrap_or(0.0)).abs() < 1e-9
            }
            _ => old == new,
        }
    }
    assert!(is_kept(old, new), "{new}");
}

#[test]
fn a_benchmark_of_format_1_opens() {
    let folder = Folder::with(&[("old.json", include_str!("released/bench.json"))]);
    let table = folder.output(&["bench", "--from", "old.json"]);
    assert_has(&table, "sums.py  9.62 ms  21.9 ms     2.38x  1.90 to 3.00  11.0 MiB, 1.16x");
}
