//! The figures that follow from a profile's stacks and instructions.

use std::cmp::{Ordering, Reverse};
use std::collections::btree_map::Range;
use std::collections::{BTreeMap, HashMap};
use std::iter::successors;

use super::{Cost, Function, Line, Profile, Site};

/// A slow site is worth fixing if it takes this share of the time.
const WORTHWHILE_SHARE: f64 = 0.01;
/// With fewer samples, one or two could make that share. A share of the runs then stands in for it.
const FEWEST_SAMPLES: u64 = 400;

/// Keeps the JSON short.
fn rounded(seconds: f64) -> f64 {
    (seconds * 1e9).round() / 1e9
}

pub fn functions_and_lines(profile: &mut Profile) {
    list_lines(profile);
    let heat = add_costs(profile);
    for (index, function) in profile.functions.iter_mut().enumerate() {
        function.hottest_line = hottest_line(function, heat.range((index, 1)..(index + 1, 0)));
    }
    round_times(profile);
}

/// Gives each file the lines that ran or were sampled, with their counts.
fn list_lines(profile: &mut Profile) {
    let mut counts = vec![Vec::<(u32, u64)>::new(); profile.files.len()];
    for function in &mut profile.functions {
        let instructions = &function.instructions;
        function.count = instructions.iter().fold(0, |sum, it| sum.saturating_add(it.count));
        for run in instructions.chunk_by(|a, b| a.line == b.line) {
            counts[function.file].extend(run[0].line.zip(run.iter().map(|it| it.count).max()));
        }
    }
    for frame in &profile.frames {
        counts[profile.functions[frame.function].file].push((frame.line, 0));
    }
    for (file, mut counts) in profile.files.iter_mut().zip(counts) {
        counts.retain(|(number, _)| *number > 0);
        counts.sort_by_key(|&(number, count)| (number, Reverse(count)));
        counts.dedup_by_key(|(number, _)| *number);
        let line = |&(number, count)| Line { number, count, ..Line::default() };
        file.lines = counts.iter().map(line).collect();
    }
}

/// By a function's index and a line: the own time there, and the time with callees.
type Heat = BTreeMap<(usize, u32), [f64; 2]>;

/// Charges each cost to the functions, lines and natives on its stack.
fn add_costs(profile: &mut Profile) -> Heat {
    let Profile { files, functions, natives, frames, costs, collector_seconds, .. } = profile;
    *collector_seconds = 0.0;
    functions.iter_mut().for_each(|it| (it.self_seconds, it.total_seconds) = (0.0, 0.0));
    natives.iter_mut().for_each(|it| (it.seconds, it.waiting_seconds) = (0.0, 0.0));
    // The last cost to have been added to each total, so that recursion counts once.
    let (mut last_of_line, mut last_of_function) = (HashMap::new(), vec![None; functions.len()]);
    let mut heat = Heat::new();
    for (index, cost) in costs.iter().enumerate() {
        let Cost { seconds, waiting_seconds, bytes, is_collector, .. } = *cost;
        let own_seconds = if is_collector { 0.0 } else { seconds };
        *collector_seconds += seconds - own_seconds;
        let stack = successors(frames.get(cost.frame), |frame| frames.get(frame.caller?));
        for (depth, frame) in stack.enumerate() {
            let function = &mut functions[frame.function];
            let (lines, mut unnumbered) = (&mut files[function.file].lines, Line::default());
            let found = lines.binary_search_by_key(&frame.line, |line| line.number);
            let line = found.map_or(&mut unnumbered, |found| &mut lines[found]);
            let [own_heat, total_heat] = heat.entry((frame.function, frame.line)).or_default();
            if last_of_line.insert((function.file, frame.line), index) != Some(index) {
                line.total_seconds += seconds;
                *total_heat += seconds;
            }
            if last_of_function[frame.function].replace(index) != Some(index) {
                function.total_seconds += seconds;
            }
            if depth == 0 {
                for own in [&mut function.self_seconds, &mut line.seconds, own_heat] {
                    *own += own_seconds;
                }
                line.waiting_seconds += waiting_seconds;
                line.bytes = line.bytes.saturating_add(bytes);
                if let Some(native) = frame.native {
                    natives[native].seconds += own_seconds;
                    natives[native].waiting_seconds += waiting_seconds;
                }
            }
        }
    }
    heat
}

/// By own time, then by time with callees, and then by the instructions that ran.
fn hottest_line(function: &Function, heat: Range<'_, (usize, u32), [f64; 2]>) -> u32 {
    let mut lines: BTreeMap<u32, ([f64; 2], u64)> =
        heat.map(|((_, line), times)| (*line, (*times, 0))).collect();
    for instruction in &function.instructions {
        if let Some(line) = instruction.line.filter(|line| *line > 0) {
            let (_, runs) = lines.entry(line).or_default();
            *runs = runs.saturating_add(instruction.count);
        }
    }
    let hottest = lines.iter().rev().max_by(|a, b| a.1.partial_cmp(b.1).unwrap_or(Ordering::Equal));
    hottest.map_or(function.first_line, |(line, _)| *line)
}

fn round_times(profile: &mut Profile) {
    let round = |seconds: &mut f64| *seconds = rounded(*seconds);
    round(&mut profile.collector_seconds);
    for function in &mut profile.functions {
        [&mut function.self_seconds, &mut function.total_seconds].into_iter().for_each(round);
        function.instructions.iter_mut().for_each(|it| round(&mut it.seconds));
    }
    let lines = profile.files.iter_mut().flat_map(|file| &mut file.lines);
    lines
        .flat_map(|it| [&mut it.seconds, &mut it.total_seconds, &mut it.waiting_seconds])
        .chain(profile.costs.iter_mut().flat_map(|it| [&mut it.seconds, &mut it.waiting_seconds]))
        .chain(profile.natives.iter_mut().flat_map(|it| [&mut it.seconds, &mut it.waiting_seconds]))
        .for_each(round);
}

/// An instruction's time goes to the handler that ran it most.
pub fn sites_and_handlers(profile: &mut Profile) {
    let mut handlers = HashMap::<&str, f64>::new();
    for instruction in profile.functions.iter().flat_map(|it| &it.instructions) {
        if let Some(handler) = instruction.handler.as_deref().filter(|_| instruction.seconds > 0.0)
        {
            *handlers.entry(handler).or_default() += instruction.seconds;
        }
    }
    for handler in &mut profile.handlers {
        handler.seconds = rounded(handlers.get(&*handler.name).copied().unwrap_or(0.0));
    }
    for site in &mut profile.sites {
        let instructions = &profile.functions[site.function].instructions;
        let found = instructions.binary_search_by_key(&site.offset, |it| it.offset);
        site.seconds = found.map_or(0.0, |index| instructions[index].seconds);
    }
}

pub fn rank_sites(profile: &mut Profile) {
    let (seconds, runs) = (profile.seconds, profile.instruction_count() as f64);
    let is_sampled = profile.samples >= FEWEST_SAMPLES;
    let share =
        |site: &Site| if is_sampled { site.seconds / seconds } else { site.count as f64 / runs };
    for site in &mut profile.sites {
        site.is_worth_fixing = site.reason.is_some() && share(site) >= WORTHWHILE_SHARE;
    }
    profile.sites.sort_by(|a, b| {
        let by_cost = share(b).total_cmp(&share(a)).then(b.count.cmp(&a.count));
        b.is_worth_fixing.cmp(&a.is_worth_fixing).then(by_cost)
    });
}
