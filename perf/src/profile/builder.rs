//! Puts a profile together from parts, adding up those that are the same thing.
//!
//! The same text may have been compiled many times, and in several processes.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::{
    Cost, File, Frame, Function, Handler, Native, Pair, Profile, Site, Track, Use, VERSION, derive,
    naming,
};

/// An opcode, a pair or a handler keeps this many of the lines that run it.
const MOST_LINES: usize = 100;

/// How often something ran, and where it ran most.
#[derive(Default)]
pub(super) struct Tally {
    count: u64,
    lines: Vec<Use>,
}

impl Tally {
    pub fn add(&mut self, function: usize, line: u32, count: u64) {
        self.count = self.count.saturating_add(count);
        self.lines.push(Use(function as u32, line, count));
    }

    fn trim(&mut self, keep: usize) {
        self.lines.sort_by_key(|Use(function, line, _)| (*function, *line));
        self.lines.dedup_by(|next, first| {
            let is_same = (next.0, next.1) == (first.0, first.1);
            first.2 = first.2.saturating_add(if is_same { next.2 } else { 0 });
            is_same
        });
        self.lines.sort_by_key(|Use(.., count)| std::cmp::Reverse(*count));
        self.lines.truncate(keep);
    }

    pub fn into_lines(mut self) -> Vec<Use> {
        self.trim(MOST_LINES);
        self.lines.shrink_to_fit();
        self.lines
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Opcode(Cow<'static, str>),
    OpcodePair([Cow<'static, str>; 2]),
    Handler(String),
    HandlerPair([String; 2]),
}

#[derive(Default)]
pub struct Builder {
    pub(crate) profile: Profile,
    /// By a hash of the path and the source.
    files: HashMap<u64, usize>,
    functions: HashMap<(usize, String, u32, u32), usize>,
    sites: HashMap<(usize, u32), usize>,
    natives: HashMap<String, usize>,
    tracks: HashMap<Track, usize>,
    frames: HashMap<Frame, usize>,
    costs: HashMap<(usize, usize, bool), usize>,
    tallies: BTreeMap<Subject, Tally>,
}

/// Adds the item to the list, or to the one with the same key, and returns its index.
fn merge<K: Eq + Hash, T>(
    (indexes, list): (&mut HashMap<K, usize>, &mut Vec<T>),
    key: K,
    item: T,
    combine: impl FnOnce(&mut T, T),
) -> usize {
    match indexes.entry(key) {
        Entry::Occupied(known) => {
            combine(&mut list[*known.get()], item);
            *known.get()
        }
        Entry::Vacant(room) => {
            list.push(item);
            *room.insert(list.len() - 1)
        }
    }
}

impl Builder {
    pub(crate) fn add_file(&mut self, file: File) -> usize {
        // Code with no text is known only by its name.
        let text = file.source.as_ref().unwrap_or(&file.name);
        let key = self.files.hasher().hash_one((&file.path, text));
        merge((&mut self.files, &mut self.profile.files), key, file, |_, _| ())
    }

    pub(crate) fn add_function(&mut self, function: Function) -> usize {
        let key = (function.file, function.name.clone(), function.first_line, function.digest);
        merge((&mut self.functions, &mut self.profile.functions), key, function, |known, new| {
            known.calls += new.calls;
            if known.tier.is_empty() {
                known.tier = new.tier;
            }
            known.instructions.extend(new.instructions);
            known.instructions.sort_by_key(|instruction| instruction.offset);
            known.instructions.dedup_by(|next, first| {
                if next.offset == first.offset {
                    if next.count > first.count {
                        first.handler = next.handler.take();
                    }
                    (first.count, first.seconds) =
                        (first.count + next.count, first.seconds + next.seconds);
                }
                next.offset == first.offset
            });
        })
    }

    pub(crate) fn add_site(&mut self, site: Site) {
        let key = (site.function, site.offset);
        merge((&mut self.sites, &mut self.profile.sites), key, site, |known, mut other| {
            // The busier one says what the site is like.
            if other.count > known.count {
                std::mem::swap(known, &mut other);
            }
            known.count += other.count;
            known.hits += other.hits;
            known.misses += other.misses;
            known.deoptimizations += other.deoptimizations;
        });
    }

    pub(crate) fn add_native(&mut self, name: &str) -> usize {
        let native = Native { name: name.into(), ..Native::default() };
        merge((&mut self.natives, &mut self.profile.natives), name.into(), native, |_, _| ())
    }

    pub(crate) fn add_track(&mut self, track: Track) -> usize {
        merge((&mut self.tracks, &mut self.profile.tracks), track.clone(), track, |_, _| ())
    }

    pub(crate) fn add_frame(&mut self, frame: Frame) -> usize {
        merge((&mut self.frames, &mut self.profile.frames), frame, frame, |_, _| ())
    }

    pub(crate) fn add_cost(&mut self, cost: Cost) {
        let key = (cost.frame, cost.track, cost.is_collector);
        merge((&mut self.costs, &mut self.profile.costs), key, cost, |known, new| {
            known.seconds += new.seconds;
            known.waiting_seconds += new.waiting_seconds;
            known.bytes += new.bytes;
        });
    }

    /// Takes all the runs of one subject in one function, by line.
    pub(crate) fn add_runs(
        &mut self,
        subject: Subject,
        function: usize,
        lines: &BTreeMap<u32, u64>,
    ) {
        let tally = self.tallies.entry(subject).or_default();
        lines.iter().for_each(|(line, count)| tally.add(function, *line, *count));
        // The spare lines are for a function that comes again.
        if tally.lines.len() > 3 * MOST_LINES {
            tally.trim(2 * MOST_LINES);
        }
    }

    /// Adds another process, or another run. The first gives the command and the elapsed time.
    pub fn add(&mut self, other: Profile) {
        let own = &mut self.profile;
        if own.version == 0 {
            (own.version, own.command) = (other.version, other.command);
            own.elapsed_seconds = other.elapsed_seconds;
        }
        own.seconds += other.seconds;
        own.profiler_seconds += other.profiler_seconds;
        own.samples += other.samples;
        own.collections += other.collections;
        own.site_runs += other.site_runs;
        own.site_hits += other.site_hits;

        let files: Vec<_> = other.files.into_iter().map(|it| self.add_file(it)).collect();
        let functions: Vec<_> = (other.functions.into_iter())
            .map(|it| self.add_function(Function { file: files[it.file], ..it }))
            .collect();
        for site in other.sites {
            self.add_site(Site { function: functions[site.function], ..site });
        }
        let mut frames: Vec<usize> = Vec::with_capacity(other.frames.len());
        for Frame { caller, function, line, native } in other.frames {
            let (caller, function) = (caller.map(|it| frames[it]), functions[function]);
            let native = native.map(|it| self.add_native(&other.natives[it].name));
            frames.push(self.add_frame(Frame { caller, function, line, native }));
        }
        for cost in other.costs {
            let track = self.add_track(other.tracks[cost.track].clone());
            self.add_cost(Cost { frame: frames[cost.frame], track, ..cost });
        }

        let mut add = |subject, count: u64, lines: Vec<Use>| {
            let tally = self.tallies.entry(subject).or_default();
            tally.count += count;
            let moved =
                |Use(function, line, count)| Use(functions[function as usize] as u32, line, count);
            tally.lines.extend(lines.into_iter().map(moved));
        };
        let mut opcode_lines = other.opcode_lines;
        for (name, count) in other.opcodes {
            let lines = opcode_lines.remove(&name).unwrap_or_default();
            add(Subject::Opcode(name.into()), count, lines);
        }
        for it in other.opcode_pairs {
            add(Subject::OpcodePair([it.first.into(), it.second.into()]), it.count, it.lines);
        }
        for it in other.handlers {
            add(Subject::Handler(it.name), it.count, it.lines);
        }
        for it in other.handler_pairs {
            add(Subject::HandlerPair([it.first, it.second]), it.count, it.lines);
        }
    }

    pub fn finish(self) -> Profile {
        let mut profile = Profile { version: VERSION, ..self.profile };
        drop((self.functions, self.sites, self.frames, self.costs));
        for (subject, tally) in self.tallies {
            let (count, lines) = (tally.count, tally.into_lines());
            match subject {
                Subject::Opcode(name) => {
                    profile.opcodes.insert(name.to_string(), count);
                    profile.opcode_lines.insert(name.into(), lines);
                }
                Subject::OpcodePair(names) => {
                    let [first, second] = names.map(Cow::into_owned);
                    profile.opcode_pairs.push(Pair { first, second, count, lines });
                }
                Subject::Handler(name) => {
                    profile.handlers.push(Handler { name, count, seconds: 0.0, lines });
                }
                Subject::HandlerPair([first, second]) => {
                    profile.handler_pairs.push(Pair { first, second, count, lines });
                }
            }
        }
        profile.handlers.sort_by_key(|handler| std::cmp::Reverse(handler.count));
        for pairs in [&mut profile.opcode_pairs, &mut profile.handler_pairs] {
            pairs.sort_by_key(|pair| std::cmp::Reverse(pair.count));
        }
        naming::make_unique(&mut profile.files);
        derive::functions_and_lines(&mut profile);
        derive::sites_and_handlers(&mut profile);
        derive::rank_sites(&mut profile);
        profile
    }
}

impl Profile {
    /// For a run that was made only for its counts.
    pub fn without_samples(mut self) -> Profile {
        let instructions = self.functions.iter_mut().flat_map(|it| &mut it.instructions);
        instructions.for_each(|instruction| instruction.seconds = 0.0);
        let (frames, costs) = Default::default();
        Profile {
            seconds: 0.0,
            profiler_seconds: 0.0,
            samples: 0,
            collections: 0,
            frames,
            costs,
            ..self
        }
    }
}
