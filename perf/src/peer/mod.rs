//! Samples a program on another interpreter, and sets its functions beside Taipan's.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::bench::Interpreter;
use crate::profile::{Peer, Profile, SideBySide, naming};
use crate::text::{clipped, file_name};

const SAMPLER: &str = include_str!("sampler.py");
/// The sampler puts this before the path of a file within the standard library.
const LIBRARY: &str = "<library>/";
const MOST_FUNCTIONS: usize = 2000;

#[derive(Deserialize)]
pub struct Samples {
    pub exit_code: i32,
    seconds: f64,
    is_coarse: bool,
    /// The path and the name of each function, innermost first, and the stack's CPU time.
    stacks: Vec<(Vec<(String, String)>, f64)>,
}

/// `program` is what follows the interpreter on a command line. The program gets no input, and its
/// output is dropped. `prepare` sets its folder and its environment.
pub fn sample(
    peer: &Interpreter,
    program: &[OsString],
    prepare: &dyn Fn(&mut Command),
) -> Result<Samples, String> {
    let complain = |error: &dyn std::fmt::Display| format!("can't sample {}: {error}", peer.name);
    let output = tempfile::NamedTempFile::new().map_err(|error| complain(&error))?;
    let mut command = peer.start();
    prepare(&mut command);
    command.args(["-c", SAMPLER]).arg(output.path()).arg(peer.command.len().to_string());
    command.args(&peer.command).args(program).stdout(Stdio::null());
    let ended = command.output().map_err(|error| complain(&error))?;
    let written = std::fs::read(output.path()).map_err(|error| complain(&error))?;
    serde_json::from_slice(&written).map_err(|_| {
        let errors = String::from_utf8_lossy(&ended.stderr);
        let last_line = clipped(errors.lines().last().unwrap_or("no message"), 200);
        complain(&format!("it ended with {}, after {last_line}", ended.status))
    })
}

/// The same on both interpreters.
fn common_path(path: &str) -> String {
    match naming::library_path(path) {
        Some(within) => format!("{LIBRARY}{within}"),
        None => Path::new(path).components().collect::<PathBuf>().display().to_string(),
    }
}

impl Samples {
    pub fn beside(&self, name: &str, profile: &Profile) -> Peer {
        let paths: Vec<String> = profile.files.iter().map(|file| common_path(&file.path)).collect();
        let mut rows = BTreeMap::<(String, &str), SideBySide>::new();
        for (index, function) in profile.functions.iter().enumerate() {
            let row = rows.entry((paths[function.file].clone(), &function.name)).or_default();
            if row
                .function
                .is_none_or(|it| profile.functions[it].self_seconds < function.self_seconds)
            {
                (row.function, row.file) = (Some(index), profile.files[function.file].name.clone());
            }
            row.self_seconds[0] += function.self_seconds;
            row.total_seconds[0] += function.total_seconds;
        }
        // Another interpreter's collector cannot be told from the function that sets it off.
        for cost in profile.costs.iter().filter(|cost| cost.is_collector) {
            let function = &profile.functions[profile.frames[cost.frame].function];
            let key = (paths[function.file].clone(), &*function.name);
            rows.entry(key).or_default().self_seconds[0] += cost.seconds;
        }
        for (frames, seconds) in &self.stacks {
            let mut keys =
                frames.iter().map(|(path, name)| (common_path(path), &**name)).peekable();
            if let Some(innermost) = keys.peek() {
                rows.entry(innermost.clone()).or_default().self_seconds[1] += seconds;
            }
            for key in keys.collect::<BTreeSet<_>>() {
                rows.entry(key).or_default().total_seconds[1] += seconds;
            }
        }
        let sampled = rows.into_iter().filter(|(_, row)| row.total_seconds != [0.0; 2]);
        let functions = sampled.map(|((path, name), row)| {
            let file = || path.strip_prefix(LIBRARY).unwrap_or(file_name(&path)).to_owned();
            SideBySide {
                name: name.into(),
                file: if row.file.is_empty() { file() } else { row.file },
                ..row
            }
        });
        let mut functions: Vec<SideBySide> = functions.collect();
        let difference = |row: &SideBySide| (row.self_seconds[0] - row.self_seconds[1]).abs();
        functions.sort_by(|a, b| difference(b).total_cmp(&difference(a)));
        functions.truncate(MOST_FUNCTIONS);
        Peer { name: name.into(), seconds: self.seconds, is_coarse: self.is_coarse, functions }
    }
}
