//! Adds what a VM has recorded to a profile, one code object at a time.

use std::collections::BTreeMap;

use taipan_interpreter::record::{CodeRecord, Record};
use taipan_object::Vm;

use super::code::Listing;
use super::sources::Files;
use super::{pairs, sites};
use crate::clock::seconds;
use crate::profile::{Builder, Cost, Frame, Subject, Track};

/// The runs of each opcode, pair or handler in one code object, by line.
pub struct Runs<K>(BTreeMap<K, BTreeMap<u32, u64>>);

impl<K: Ord> Runs<K> {
    pub fn new() -> Runs<K> {
        Runs(BTreeMap::new())
    }

    pub fn add(&mut self, name: K, line: u32, count: u64) {
        if count > 0 {
            *self.0.entry(name).or_default().entry(line).or_default() += count;
        }
    }

    fn add_to(self, builder: &mut Builder, function: usize, subject: impl Fn(K) -> Subject) {
        for (name, lines) in self.0 {
            builder.add_runs(subject(name), function, &lines);
        }
    }
}

pub fn add_record(
    builder: &mut Builder,
    vm: &Vm,
    record: Record,
    mut files: Files<'_>,
    tracks: &[Track],
) {
    let mut nodes_by_code = vec![Vec::new(); record.codes.len()];
    for (index, node) in record.nodes.iter().enumerate() {
        nodes_by_code[node.code as usize].push(index);
    }
    let mut own_nanoseconds = vec![0; record.nodes.len()];
    for (leaf, cost) in record.costs.iter().filter(|(leaf, _)| !leaf.is_collecting) {
        own_nanoseconds[leaf.node as usize] += cost.cpu_nanoseconds;
    }

    // The function and the line of each node.
    let mut places = vec![(0, 0); record.nodes.len()];
    // Much of the code is freed on the way, which makes room for the profile.
    for (code, nodes) in record.codes.into_iter().zip(nodes_by_code) {
        let counted = CodeRecord::of(&code);
        if nodes.is_empty() && counted.instructions.iter().all(|it| it.flow.runs == 0) {
            continue;
        }
        let mut listing = Listing::of(&counted);
        for &index in nodes.iter().filter(|index| record.nodes[**index].callee.is_none()) {
            listing.row_at(record.nodes[index].offset).seconds += seconds(own_nanoseconds[index]);
        }
        let file = files.index_of(&code, builder);
        let function = builder.add_function(listing.function(vm, file));
        for index in nodes {
            places[index] = (function, listing.line_at(record.nodes[index].offset));
        }
        add_counts(builder, function, &listing);
    }

    let mut frames: Vec<usize> = Vec::with_capacity(record.nodes.len());
    for (node, (function, line)) in record.nodes.iter().zip(places) {
        let caller = node.parent.map(|parent| frames[parent as usize]);
        let native = node.callee.map(|callee| builder.add_native(&record.callees[callee as usize]));
        frames.push(builder.add_frame(Frame { caller, function, line, native }));
    }
    for (leaf, cost) in &record.costs {
        let track = builder.add_track(tracks[leaf.track as usize].clone());
        builder.add_cost(Cost {
            frame: frames[leaf.node as usize],
            track,
            is_collector: leaf.is_collecting,
            seconds: seconds(cost.cpu_nanoseconds),
            waiting_seconds: seconds(cost.waiting_nanoseconds),
            bytes: cost.bytes,
        });
    }
}

fn add_counts(builder: &mut Builder, function: usize, listing: &Listing<'_>) {
    let (mut opcodes, mut handlers) = (Runs::new(), Runs::new());
    for row in listing.rows.iter().filter(|row| row.record.flow.runs > 0 || !row.ops.is_empty()) {
        let (instruction, runs, line) =
            (row.record.instruction, row.record.flow.runs, listing.line_of(row));
        opcodes.add(instruction.opcode.name(), line, runs);
        opcodes.add("EXTENDED_ARG", line, u64::from(instruction.offset - instruction.start) * runs);
        for handler in row.ops.iter().flat_map(|op| &op.handlers) {
            handlers.add(&*handler.name, line, handler.runs);
        }
        if let Some(site) = sites::of_row(function, row) {
            builder.profile.site_runs += site.count;
            builder.profile.site_hits += site.hits;
            if site.count > 1 {
                builder.add_site(site);
            }
        }
    }
    opcodes.add_to(builder, function, |name| Subject::Opcode(name.into()));
    handlers.add_to(builder, function, |name| Subject::Handler(name.into()));
    pairs::of_opcodes(listing)
        .add_to(builder, function, |names| Subject::OpcodePair(names.map(Into::into)));
    pairs::of_handlers(listing)
        .add_to(builder, function, |names| Subject::HandlerPair(names.map(Into::into)));
}
