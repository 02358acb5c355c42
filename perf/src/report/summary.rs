//! The report for a terminal of 80 columns. What costs most comes first.

use std::collections::{BTreeMap, BTreeSet};

use super::{COLLECTOR, CallStack, heaviest, line_of};
use crate::profile::{Clock, Line, Peer, Profile};
use crate::text::{clipped, count, duration, percent, size};

const WIDTH: usize = 80;
const COLUMN: usize = 39;
const INDENT: &str = "        ";
const MOST_TIER_NOTES: usize = 4;
/// Less waiting or memory than this is not worth a section.
const NOTABLE_WAITING: f64 = 0.01;
const NOTABLE_BYTES: u64 = 1 << 20;
/// Between two interpreters, as a share of the quicker one's time.
const NOTABLE_DIFFERENCE: f64 = 0.01;

type Rows = Vec<String>;

/// Each section has up to `top` rows.
pub fn summary(profile: &Profile, top: usize) -> String {
    let report = Summary { profile, top };
    let mut sections = vec![
        report.heading(),
        side_by_side(report.packages(), report.natives()),
        report.files(),
        report.functions(),
        report.lines("Lines, by own time", |it| it.seconds, |it| report.share(it.seconds)),
    ];
    if profile.waiting_seconds() > NOTABLE_WAITING * profile.elapsed_seconds.max(1.0) {
        sections.push(report.lines(
            "Lines, by waiting",
            |it| it.waiting_seconds,
            |it| duration(it.waiting_seconds),
        ));
    }
    let bytes = profile.costs.iter().fold(0, |sum: u64, it| sum.saturating_add(it.bytes));
    if bytes > NOTABLE_BYTES {
        let heading = format!("Lines, by memory allocated ({} in all)", size(bytes));
        sections.push(report.lines(&heading, |it| it.bytes as f64, |it| size(it.bytes)));
    }
    sections.extend([report.tracks(), report.tier(), report.slow_sites()]);
    sections.extend([side_by_side(report.opcodes(), report.handlers()), report.pairs()]);
    sections.extend(profile.peers.iter().map(|peer| report.peer(peer)));
    sections.retain(|rows| !rows.is_empty());
    sections.join(&String::new()).iter().map(|row| clipped(row.trim_end(), WIDTH) + "\n").collect()
}

fn side_by_side(left: Rows, right: Rows) -> Rows {
    let cell = |column: &[String], row: usize| {
        column.get(row).map_or(String::new(), |it| clipped(it, COLUMN))
    };
    let rows = 0..left.len().max(right.len());
    rows.map(|row| format!("{:COLUMN$}  {}", cell(&left, row), cell(&right, row))).collect()
}

/// Each row is a figure and what it belongs to. With no rows, there is no table.
fn table(heading: &str, rows: impl IntoIterator<Item = (String, String)>) -> Rows {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = rows.iter().map(|(figure, _)| figure.len()).fold(6, usize::max);
    let heading = (!rows.is_empty()).then(|| heading.to_owned());
    heading
        .into_iter()
        .chain(rows.iter().map(|(figure, label)| format!("{figure:>width$}  {label}")))
        .collect()
}

/// Indented, on two rows if one will not do.
fn wrapped(text: &str) -> Rows {
    let end =
        text.char_indices().nth(WIDTH - INDENT.len()).and_then(|(end, _)| text[..end].rfind(' '));
    let rows = end.map_or(vec![text], |end| vec![&text[..end], &text[end + 1..]]);
    rows.into_iter().map(|row| format!("{INDENT}{row}")).collect()
}

struct Summary<'a> {
    profile: &'a Profile,
    top: usize,
}

impl Summary<'_> {
    fn share(&self, seconds: f64) -> String {
        percent(seconds, self.profile.seconds)
    }

    fn heading(&self) -> Rows {
        let profile = self.profile;
        let (seconds, samples) = (duration(profile.seconds), count(profile.samples));
        let mut rows = vec![profile.command.join(" ")];
        rows.push(match profile.clock {
            Clock::Wall => format!("{seconds} of wall-clock time in {samples} samples"),
            Clock::Cpu => format!(
                "{seconds} of CPU time in {samples} samples, {} waiting, {} elapsed",
                duration(profile.waiting_seconds()),
                duration(profile.elapsed_seconds),
            ),
        });
        if profile.collections > 0 {
            let (share, collections) =
                (self.share(profile.collector_seconds), count(profile.collections));
            let plural = if profile.collections == 1 { "" } else { "s" };
            rows.push(format!(
                "The collector took {share} of that, in {collections} collection{plural}"
            ));
        }
        if !profile.opcodes.is_empty() {
            let specialized = percent(profile.site_hits as f64, profile.site_runs as f64);
            let mut row = format!("{} instructions", count(profile.instruction_count()));
            if profile.site_runs > 0 {
                row += &format!(", {specialized} specialized");
            }
            rows.push(row);
        }
        rows
    }

    /// Those of one name add up.
    fn shares<'a>(&self, heading: &str, times: impl Iterator<Item = (&'a str, f64)>) -> Rows {
        let mut totals = BTreeMap::<&str, f64>::new();
        times.for_each(|(name, seconds)| *totals.entry(name).or_default() += seconds);
        let most = heaviest(totals, self.top, |(_, seconds)| *seconds);
        table(heading, most.into_iter().map(|(name, seconds)| (self.share(seconds), name.into())))
    }

    fn packages(&self) -> Rows {
        let Profile { files, functions, collector_seconds, .. } = self.profile;
        let times = functions.iter().map(|it| (&*files[it.file].package, it.self_seconds));
        self.shares("Packages, by own time", times.chain([(COLLECTOR, *collector_seconds)]))
    }

    fn files(&self) -> Rows {
        let Profile { files, functions, .. } = self.profile;
        self.shares(
            "Files, by own time",
            functions.iter().map(|it| (&*files[it.file].name, it.self_seconds)),
        )
    }

    fn natives(&self) -> Rows {
        self.shares("Native callees", self.profile.natives.iter().map(|it| (&*it.name, it.seconds)))
    }

    fn functions(&self) -> Rows {
        let profile = self.profile;
        let by_own = heaviest(&profile.functions, self.top, |it| it.self_seconds);
        // A function that only calls one other would just repeat that one's row.
        let mut largest_callee = BTreeMap::<(usize, usize), f64>::new();
        for cost in &profile.costs {
            let stack = || profile.stack(cost.frame).map(|frame| frame.function);
            let calls = stack().skip(1).zip(stack()).filter(|(caller, callee)| caller != callee);
            for call in calls.collect::<BTreeSet<_>>() {
                *largest_callee.entry(call).or_default() += cost.seconds;
            }
        }
        let only_passes_on = |index: usize| {
            let mut callees = largest_callee.range((index, 0)..(index + 1, 0));
            callees.any(|(_, seconds)| *seconds > 0.95 * profile.functions[index].total_seconds)
        };
        let working =
            profile.functions.iter().enumerate().filter(|(index, _)| !only_passes_on(*index));
        let by_total = heaviest(working.map(|(_, it)| it), self.top, |it| it.total_seconds);
        let tables = [("own time", by_own), ("total time, with callees", by_total)].map(
            |(order, functions)| {
                let rows = functions.into_iter().map(|it| {
                    let total = self.share(it.total_seconds);
                    (self.share(it.self_seconds), format!("{total:>6}  {}", profile.label_of(it)))
                });
                table(&format!("   own   total  Functions, by {order}"), rows)
            },
        );
        if tables[0].is_empty() {
            vec!["The run was too short to sample.".into()]
        } else {
            tables.join(&String::new())
        }
    }

    fn lines(
        &self,
        heading: &str,
        weight: fn(&Line) -> f64,
        show: impl Fn(&Line) -> String,
    ) -> Rows {
        let all = self
            .profile
            .files
            .iter()
            .flat_map(|file| file.lines.iter().map(move |line| (file, line)));
        let rows =
            heaviest(all, self.top, |(_, line)| weight(line)).into_iter().map(|(file, line)| {
                let text = file.source.as_ref().and_then(|source| line_of(source, line.number));
                (
                    show(line),
                    format!("{}:{}  {}", file.name, line.number, text.unwrap_or_default().trim()),
                )
            });
        table(heading, rows)
    }

    fn tier(&self) -> Rows {
        let hot = self.profile.functions.iter().filter(|it| !it.tier.is_empty());
        let rows = heaviest(hot, self.top, |it| it.self_seconds).into_iter().flat_map(|function| {
            let (share, label) =
                (self.share(function.self_seconds), self.profile.label_of(function));
            let notes = function.tier.iter().take(MOST_TIER_NOTES).flat_map(|note| wrapped(note));
            [format!("{share:>6}  {label}")].into_iter().chain(notes)
        });
        let rows: Rows = rows.collect();
        (!rows.is_empty())
            .then(|| "The second tier, by own time".to_owned())
            .into_iter()
            .chain(rows)
            .collect()
    }

    fn tracks(&self) -> Rows {
        let Profile { tracks, costs, .. } = self.profile;
        let mut times = vec![[0.0; 2]; tracks.len()];
        for cost in costs.iter().filter(|_| tracks.len() > 1) {
            times[cost.track][0] += cost.seconds;
            times[cost.track][1] += cost.waiting_seconds;
        }
        // One that only waits comes after all that work.
        let most = heaviest(tracks.iter().zip(times), self.top, |(_, [cpu, waiting])| {
            cpu + waiting * 1e-9
        });
        let rows = most.into_iter().map(|(track, [cpu, waiting])| {
            (self.share(cpu), format!("{:>8}  {}", duration(waiting), track.label()))
        });
        table("  time   waiting  Threads and tasks", rows)
    }

    fn slow_sites(&self) -> Rows {
        let profile = self.profile;
        let worthwhile =
            profile.slow_sites().filter(|(site, _)| site.is_worth_fixing).take(self.top);
        let rows = worthwhile.flat_map(|(site, reason)| {
            let (share, place) = (self.share(site.seconds), profile.place_of(site));
            let (runs, text) = (count(site.count), profile.text_of(site).unwrap_or_default());
            [
                vec![format!("{share:>6}  {place}  {}, {runs} runs  {text}", site.opcode)],
                wrapped(reason),
            ]
            .concat()
        });
        let rows: Rows = rows.collect();
        if rows.is_empty() { rows } else { [vec!["Slow sites".into()], rows].concat() }
    }

    fn opcodes(&self) -> Rows {
        let most = heaviest(&self.profile.opcodes, self.top, |&(_, &runs)| runs as f64);
        table("Opcodes, by runs", most.into_iter().map(|(name, &runs)| (count(runs), name.clone())))
    }

    fn handlers(&self) -> Rows {
        let most = self.profile.handlers.iter().take(self.top);
        table("Handlers, by runs", most.map(|handler| (count(handler.count), handler.name.clone())))
    }

    fn pairs(&self) -> Rows {
        let most = self.profile.opcode_pairs.iter().take(self.top);
        table(
            "Pairs, by runs",
            most.map(|it| (count(it.count), format!("{} {}", it.first, it.second))),
        )
    }

    /// Where Taipan loses most, and then where it gains most.
    fn peer(&self, peer: &Peer) -> Rows {
        let row = |[ours, theirs]: [f64; 2], label: &str| {
            let ratio = if ours > 0.0 && theirs > 0.0 {
                format!("{:.2}x", theirs / ours)
            } else {
                String::new()
            };
            format!("{:>9}{:>9}{ratio:>10}  {label}", duration(ours), duration(theirs))
        };
        let mut rows = vec![
            format!("   Taipan     peer  speed-up  Own time, against {}", peer.name),
            row([self.profile.seconds, peer.seconds], "the whole program"),
        ];
        let least = NOTABLE_DIFFERENCE * self.profile.seconds.min(peer.seconds);
        for sign in [1.0, -1.0] {
            let most = heaviest(&peer.functions, self.top, |it| {
                sign * (it.self_seconds[0] - it.self_seconds[1]) - least
            });
            rows.extend(
                most.iter().map(|it| row(it.self_seconds, &format!("{} ({})", it.name, it.file))),
            );
        }
        if peer.is_coarse {
            rows.push(
                "This peer can be sampled only at calls and loops, and only in its main thread."
                    .into(),
            );
            rows.push("On it, a function with neither gives its time to its caller.".into());
        }
        rows
    }
}

pub fn native_summary(stacks: &[CallStack], top: usize) -> String {
    let mut times = BTreeMap::<&str, [f64; 2]>::new();
    for CallStack { calls, seconds, .. } in stacks {
        // A recursive function counts once.
        for name in calls.iter().map(|call| &*call.function).collect::<BTreeSet<_>>() {
            let [own, total] = times.entry(name).or_default();
            *total += seconds;
            if calls.last().is_some_and(|last| *last.function == *name) {
                *own += seconds;
            }
        }
    }
    let sampled = stacks.iter().fold(0.0, |total, stack| total + stack.seconds);
    let mut out = format!("{} of CPU time in the VM's Rust code\n\n", duration(sampled));
    out += "   own   total  function\n";
    for (name, times) in heaviest(times, top, |(_, [own, _])| *own) {
        let [own, total] = times.map(|seconds| percent(seconds, sampled));
        out += &clipped(&format!("{own:>6}  {total:>6}  {}", name.replace("taipan_", "")), WIDTH);
        out += "\n";
    }
    out
}
