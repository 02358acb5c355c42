//! Records a VM, and turns what it counted into a [`Profile`].

mod code;
mod pairs;
mod reason;
mod sites;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use taipan_interpreter::record::{self, CodeRecord, Record};
use taipan_object::Vm;

use crate::profile::{File, Function, Handler, Line, Profile, Stack, StackFrame, VERSION};
use code::Listing;

const SAMPLE_INTERVAL: Duration = Duration::from_micros(250);

/// Samples are taken for as long as it lives.
pub struct Recording {
    began: Instant,
    _is_alive: Arc<()>,
}

impl Recording {
    /// Only code that first runs after this is counted, so call it on a new VM.
    pub fn start(vm: &Vm) -> io::Result<Recording> {
        let (unsampled, is_alive) = (record::start(vm), Arc::new(()));
        let recording = Arc::downgrade(&is_alive);
        thread::Builder::new()
            .name("sampler".into())
            .spawn(move || tick(&recording, &unsampled))?;
        Ok(Recording { began: Instant::now(), _is_alive: is_alive })
    }

    /// Leaves out all that has run so far.
    pub fn restart(&mut self, vm: &Vm) {
        record::restart(vm);
        self.began = Instant::now();
    }

    /// The profile has no command, and its files have no source.
    pub fn finish(self, vm: &Vm) -> Profile {
        let seconds = self.began.elapsed().as_secs_f64();
        Profile { version: VERSION, seconds, ..assemble(vm, &record::summarize(vm)) }
    }
}

fn tick(recording: &Weak<()>, unsampled: &AtomicU64) {
    let mut last = Instant::now();
    while recording.strong_count() > 0 {
        thread::sleep(SAMPLE_INTERVAL);
        let now = Instant::now();
        unsampled.fetch_add((now - last).as_nanos() as u64, Ordering::Relaxed);
        last = now;
    }
}

fn assemble(vm: &Vm, record: &Record) -> Profile {
    let sampled: HashSet<usize> =
        record.stacks.iter().flat_map(|stack| &stack.places).map(|place| place.code).collect();
    let has_run = |(index, code): &(usize, &CodeRecord)| {
        sampled.contains(index) || code.instructions.iter().any(|it| it.flow.runs > 0)
    };
    let (indexes, listings): (Vec<usize>, Vec<Listing<'_>>) = record
        .codes
        .iter()
        .enumerate()
        .filter(has_run)
        .map(|(at, code)| (at, Listing::of(code)))
        .unzip();
    let mut profile = Profile {
        samples: record.samples,
        opcodes: opcodes(&listings),
        opcode_pairs: pairs::of_opcodes(&listings),
        handlers: handlers(&listings),
        handler_pairs: pairs::of_handlers(&listings),
        sites: sites::ranked(&listings),
        ..Profile::default()
    };
    let mut files = BTreeMap::new();
    for listing in &listings {
        let count = files.len();
        let file = *files.entry(listing.record.code.filename().to_string()).or_insert(count);
        profile.functions.push(listing.function(vm, file));
    }
    profile.stacks = stacks(record, &indexes, &listings);
    add_times(&mut profile.functions, &profile.stacks);
    profile.files = with_lines(files, &profile.functions, &profile.stacks);
    profile
}

fn opcodes(listings: &[Listing<'_>]) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::<&str, u64>::new();
    for entry in listings.iter().flat_map(|listing| &listing.record.instructions) {
        let prefixes = u64::from(entry.instruction.offset - entry.instruction.start);
        *counts.entry(entry.instruction.opcode.name()).or_default() += entry.flow.runs;
        *counts.entry("EXTENDED_ARG").or_default() += prefixes * entry.flow.runs;
    }
    counts.into_iter().filter(|it| it.1 > 0).map(|(name, count)| (name.into(), count)).collect()
}

fn handlers(listings: &[Listing<'_>]) -> Vec<Handler> {
    let mut totals = BTreeMap::<&str, (u64, f64)>::new();
    for op in listings.iter().flat_map(|listing| &listing.record.ops) {
        for handler in &op.handlers {
            let total = totals.entry(&handler.name).or_default();
            *total = (total.0 + handler.runs, total.1 + handler.seconds);
        }
    }
    let mut handlers: Vec<Handler> = (totals.into_iter())
        .map(|(name, (count, seconds))| Handler { name: name.into(), count, seconds })
        .collect();
    handlers.sort_by_key(|handler| std::cmp::Reverse(handler.count));
    handlers
}

/// `indexes` has the place of each listing's code in the record.
fn stacks(record: &Record, indexes: &[usize], listings: &[Listing<'_>]) -> Vec<Stack> {
    let mut by_lines = BTreeMap::<Vec<(usize, u32)>, f64>::new();
    for stack in record.stacks.iter().filter(|stack| !stack.places.is_empty()) {
        let frames = stack.places.iter().rev().map(|place| {
            let function = indexes.partition_point(|index| *index < place.code);
            (function, listings[function].line_at(place.offset))
        });
        *by_lines.entry(frames.collect()).or_default() += stack.seconds;
    }
    let frame = |(function, line)| StackFrame { function, line };
    (by_lines.into_iter())
        .map(|(frames, seconds)| Stack { frames: frames.into_iter().map(frame).collect(), seconds })
        .collect()
}

fn add_times(functions: &mut [Function], stacks: &[Stack]) {
    for Stack { frames, seconds } in stacks {
        frames.last().into_iter().for_each(|it| functions[it.function].self_seconds += seconds);
        let distinct: HashSet<usize> = frames.iter().map(|frame| frame.function).collect();
        distinct.into_iter().for_each(|function| functions[function].total_seconds += seconds);
    }
}

fn with_lines(
    files: BTreeMap<String, usize>,
    functions: &[Function],
    stacks: &[Stack],
) -> Vec<File> {
    let mut lines = BTreeMap::<(usize, u32), (u64, f64)>::new();
    for function in functions {
        for (line, count) in
            function.instructions.iter().filter_map(|it| Some((it.line?, it.count)))
        {
            let most = &mut lines.entry((function.file, line)).or_default().0;
            *most = count.max(*most);
        }
    }
    for (leaf, seconds) in stacks.iter().filter_map(|it| Some((it.frames.last()?, it.seconds))) {
        lines.entry((functions[leaf.function].file, leaf.line)).or_default().1 += seconds;
    }
    let mut files: Vec<(String, usize)> = files.into_iter().collect();
    files.sort_by_key(|(_, index)| *index);
    let files = files.into_iter().map(|(path, index)| {
        let own = lines.range((index, 1)..(index + 1, 0));
        let lines = own.map(|(&(_, number), &(count, seconds))| Line { number, count, seconds });
        File { path, source: None, lines: lines.collect() }
    });
    files.collect()
}
