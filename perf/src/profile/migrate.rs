//! From format 1, which had wall-clock times and a list of frames for each stack.

use std::collections::HashMap;

use serde::Deserialize;

use super::builder::Tally;
use super::{Clock, Cost, Frame, Profile, Track, VERSION, derive, naming};

#[derive(Deserialize)]
pub struct OldMembers {
    stacks: Vec<OldStack>,
}

#[derive(Deserialize)]
struct OldStack {
    /// Outermost first.
    frames: Vec<OldFrame>,
    seconds: f64,
}

#[derive(Deserialize)]
struct OldFrame {
    function: usize,
    line: u32,
}

pub fn adopt_stacks(profile: &mut Profile, old: OldMembers) {
    let mut known = HashMap::new();
    for OldStack { frames, seconds } in old.stacks {
        let innermost = frames.into_iter().fold(None, |caller, OldFrame { function, line }| {
            let frame = Frame { caller, function, line, native: None };
            Some(*known.entry(frame).or_insert_with(|| {
                profile.frames.push(frame);
                profile.frames.len() - 1
            }))
        });
        profile.costs.extend(innermost.map(|frame| Cost { frame, seconds, ..Cost::default() }));
    }
    profile.tracks = vec![Track { thread: "all threads".into(), ..Track::default() }];
}

/// Works out the members that are new. Only the lines of pairs cannot be.
pub fn complete(profile: &mut Profile) {
    (profile.version, profile.clock) = (VERSION, Clock::Wall);
    profile.elapsed_seconds = profile.seconds;
    for site in &profile.sites {
        profile.site_runs = profile.site_runs.saturating_add(site.count);
        profile.site_hits = profile.site_hits.saturating_add(site.hits);
    }
    for file in &mut profile.files {
        (file.name, file.package) = naming::name_and_package(&file.path, &[]);
    }
    naming::make_unique(&mut profile.files);

    let (mut opcodes, mut handlers) =
        (HashMap::<&str, Tally>::new(), HashMap::<&str, Tally>::new());
    for (index, function) in profile.functions.iter().enumerate() {
        for instruction in &function.instructions {
            let line = instruction.line.unwrap_or(function.first_line);
            let handler = instruction.handler.as_deref().map(|it| handlers.entry(it).or_default());
            for tally in
                [opcodes.entry(&instruction.opcode).or_default()].into_iter().chain(handler)
            {
                tally.add(index, line, instruction.count);
            }
        }
    }
    profile.opcode_lines =
        opcodes.into_iter().map(|(name, tally)| (name.into(), tally.into_lines())).collect();
    for handler in &mut profile.handlers {
        handler.lines = handlers.remove(&*handler.name).map(Tally::into_lines).unwrap_or_default();
    }
    derive::functions_and_lines(profile);
    derive::rank_sites(profile);
}
