//! Keeps a large program's profile small. Every total stays, and so does every line with a sample.

use std::collections::{HashMap, HashSet};

use super::{File, Frame, Profile, Use};

const MOST_INSTRUCTIONS: usize = 14_000;
/// Of files that are kept whole, in bytes.
const MOST_SOURCE: usize = 1_200_000;
const MOST_USES: usize = 30_000;
const MOST_FRAMES: usize = 100_000;
/// An excerpt has so many lines around each that has a sample.
const CONTEXT: u32 = 2;

/// A file's index, and a line of it.
type Place = (usize, u32);

impl Profile {
    /// Does nothing to the profile of a small program.
    pub fn abridge(&mut self) {
        let weights = self.weights();
        self.abridge_instructions(&weights);
        self.abridge_uses();
        self.abridge_frames();
        self.abridge_files(&weights);
    }

    /// For each line, its share of the time and of the instructions that ran.
    fn weights(&self) -> HashMap<Place, f64> {
        let mut weights = HashMap::<Place, f64>::new();
        let runs = self.instruction_count().max(1) as f64;
        for function in &self.functions {
            for instruction in &function.instructions {
                let line = instruction.line.unwrap_or(function.first_line);
                *weights.entry((function.file, line)).or_default() +=
                    instruction.count as f64 / runs;
            }
        }
        for (index, file) in self.files.iter().enumerate() {
            for line in file.lines.iter().filter(|line| line.seconds > 0.0) {
                *weights.entry((index, line.number)).or_default() += line.seconds / self.seconds;
            }
        }
        weights
    }

    fn abridge_instructions(&mut self, weights: &HashMap<Place, f64>) {
        let mut all: Vec<f64> = (self.functions.iter())
            .flat_map(|it| {
                it.instructions.iter().map(|own| (it.file, own.line.unwrap_or(it.first_line)))
            })
            .map(|place| weights[&place])
            .collect();
        if all.len() <= MOST_INSTRUCTIONS {
            return;
        }
        self.is_abridged = true;
        let too_light = *all.select_nth_unstable_by(MOST_INSTRUCTIONS, |a, b| b.total_cmp(a)).1;
        for function in &mut self.functions {
            let (file, first_line) = (function.file, function.first_line);
            function
                .instructions
                .retain(|it| weights[&(file, it.line.unwrap_or(first_line))] > too_light);
            function.instructions.shrink_to_fit();
        }
        self.sites.retain(|site| {
            let instructions = &self.functions[site.function].instructions;
            instructions.binary_search_by_key(&site.offset, |it| it.offset).is_ok()
        });
    }

    /// Each list keeps its first few lines, and the rest of the room goes to the highest counts.
    fn abridge_uses(&mut self) {
        const ALWAYS_KEPT: usize = 2;
        let mut counts: Vec<u64> = self.uses().map(|Use(.., count)| *count).collect();
        if counts.len() <= MOST_USES {
            return;
        }
        self.is_abridged = true;
        let too_few = *counts.select_nth_unstable_by(MOST_USES, |a, b| b.cmp(a)).1;
        let pairs =
            self.opcode_pairs.iter_mut().chain(&mut self.handler_pairs).map(|it| &mut it.lines);
        let handlers = self.handlers.iter_mut().map(|handler| &mut handler.lines);
        for lines in self.opcode_lines.values_mut().chain(pairs).chain(handlers) {
            lines.truncate(
                lines.partition_point(|Use(.., count)| *count > too_few).max(ALWAYS_KEPT),
            );
        }
    }

    /// A light stack keeps its innermost frame, and of the others those that are heavy.
    fn abridge_frames(&mut self) {
        if self.frames.len() <= MOST_FRAMES {
            return;
        }
        self.is_abridged = true;
        let mut totals = vec![0.0; self.frames.len()];
        self.costs.iter().for_each(|it| totals[it.frame] += it.seconds + it.waiting_seconds);
        for (index, frame) in self.frames.iter().enumerate().rev() {
            frame.caller.into_iter().for_each(|caller| totals[caller] += totals[index]);
        }
        let too_light =
            *totals.clone().select_nth_unstable_by(MOST_FRAMES / 2, |a, b| b.total_cmp(a)).1;
        let (mut kept, mut indexes) = (Vec::new(), HashMap::new());
        let mut keep = |frame: Frame| {
            *indexes.entry(frame).or_insert_with(|| {
                kept.push(frame);
                kept.len() - 1
            })
        };
        // For each frame, the new index of the nearest heavy one on its stack.
        let mut anchors: Vec<Option<usize>> = Vec::with_capacity(self.frames.len());
        for (frame, total) in self.frames.iter().zip(&totals) {
            let caller = frame.caller.and_then(|caller| anchors[caller]);
            anchors.push(if *total > too_light {
                Some(keep(Frame { caller, ..*frame }))
            } else {
                caller
            });
        }
        for cost in &mut self.costs {
            let frame = self.frames[cost.frame];
            cost.frame =
                keep(Frame { caller: frame.caller.and_then(|caller| anchors[caller]), ..frame });
        }
        self.frames = kept;
    }

    /// The files that matter most for their size stay whole.
    fn abridge_files(&mut self, weights: &HashMap<Place, f64>) {
        let size = |file: &File| file.source.as_ref().map_or(0, String::len);
        let mut density = vec![0.0; self.files.len()];
        for ((file, _), weight) in weights {
            density[*file] += weight / size(&self.files[*file]).max(1) as f64;
        }
        for frame in self.frames.iter().filter(|frame| frame.caller.is_none()) {
            density[self.functions[frame.function].file] = f64::INFINITY;
        }
        let mut order: Vec<usize> = (0..self.files.len()).collect();
        order.sort_by(|a, b| density[*b].total_cmp(&density[*a]));
        let (wanted, mut room) = (self.wanted_places(), MOST_SOURCE);
        for index in order {
            let file = &mut self.files[index];
            match room.checked_sub(size(file)) {
                Some(left) => room = left,
                None => {
                    excerpt(file, |number| wanted.contains(&(index, number)));
                    self.is_abridged = true;
                }
            }
        }
    }

    /// The lines that any report can lead to.
    fn wanted_places(&self) -> HashSet<Place> {
        let file_of = |function: usize| self.functions[function].file;
        let mut wanted: HashSet<Place> = self
            .uses()
            .map(|Use(function, line, _)| (file_of(*function as usize), *line))
            .collect();
        for function in &self.functions {
            let own = function.instructions.iter().filter_map(|instruction| instruction.line);
            let lines = own.chain([function.first_line, function.hottest_line]);
            wanted.extend(lines.map(|line| (function.file, line)));
        }
        for (index, file) in self.files.iter().enumerate() {
            let sampled = file
                .lines
                .iter()
                .filter(|it| it.total_seconds + it.waiting_seconds > 0.0 || it.bytes > 0);
            let around = sampled.flat_map(|it| {
                it.number.saturating_sub(CONTEXT)..=it.number.saturating_add(CONTEXT)
            });
            wanted.extend(around.map(|line| (index, line)));
        }
        wanted
    }
}

fn excerpt(file: &mut File, is_wanted: impl Fn(u32) -> bool) {
    file.is_excerpt = true;
    file.lines.retain(|line| is_wanted(line.number));
    if let Some(source) = &mut file.source {
        let lines = (1..).zip(source.split_inclusive('\n'));
        *source = lines.map(|(number, line)| if is_wanted(number) { line } else { "\n" }).collect();
    }
}
