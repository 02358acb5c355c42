//! Writes the reports that the options ask for. One that fails does not stop the others.

use std::io::{self, Write};

use taipan_perf::profile::{Clock, Profile};
use taipan_perf::report::{self, CallStack};

use super::options::Options;
use crate::output::Output;

const SUMMARY_ROWS: usize = 5;
const NATIVE_ROWS: usize = 18;

fn write(
    output: &Option<Output>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Option<String> {
    output.as_ref()?.write(contents).err()
}

pub fn summary(profile: &Profile, options: &Options) -> String {
    report::summary(profile, options.top.unwrap_or(SUMMARY_ROWS))
}

pub fn native_summary(stacks: &[CallStack], options: &Options) -> String {
    report::native_summary(stacks, options.top.unwrap_or(NATIVE_ROWS))
}

/// Returns what went wrong, as the next two do.
pub fn write_python_stacks(profile: &Profile, options: &Options) -> Vec<String> {
    let (title, clock) =
        (profile.command.join(" "), if profile.clock == Clock::Cpu { "cpu" } else { "wall" });
    let flame_graph = write(&options.flame_graph, |out| {
        report::write_flame_graph(&profile.call_stacks(false), &title, out)
    });
    let pprof =
        write(&options.pprof, |out| report::write_pprof(&profile.call_stacks(true), clock, out));
    flame_graph.into_iter().chain(pprof).collect()
}

pub fn write_native_stacks(stacks: &[CallStack], title: &str, options: &Options) -> Vec<String> {
    let flame_graph =
        write(&options.flame_graph, |out| report::write_flame_graph(stacks, title, out));
    flame_graph
        .into_iter()
        .chain(write(&options.pprof, |out| report::write_pprof(stacks, "cpu", out)))
        .collect()
}

/// A profile that was saved loses nothing by being saved again.
pub fn write_json_and_page(mut profile: Profile, options: &Options) -> Vec<String> {
    let abridge = |profile: &mut Profile, is_due: bool| {
        if is_due && !options.is_unabridged {
            profile.abridge();
        }
    };
    abridge(&mut profile, options.saved.is_none() && options.keeps_counts());
    let json = write(&options.json, |out| profile.write_json(out));
    let is_whole = !profile.is_abridged;
    abridge(&mut profile, is_whole && options.saved.is_some() && options.html.is_some());
    json.into_iter().chain(write(&options.html, |out| report::write_page(&profile, out))).collect()
}
