//! The adaptive sites, ranked.

use taipan_bytecode::Location;
use taipan_interpreter::record::{OpRecord, Operands};

use super::code::{Listing, Row};
use super::reason::{self, Blame};
use crate::profile::{SeenTypes, Site, Span};

/// A site is worth a change to the program if it has this share of the busiest one's runs, or the
/// next of the costliest one's time.
const NOTABLE_RUNS: f64 = 0.02;
const NOTABLE_TIME: f64 = 0.25;

/// First come the sites that a change to the program could speed up, then the other slow ones, and
/// then the rest. Each part is in order of time.
pub fn ranked(listings: &[Listing<'_>]) -> Vec<Site> {
    let rows = listings.iter().enumerate().flat_map(|(function, listing)| {
        listing.rows.iter().filter_map(move |row| site(function, row))
    });
    let mut sites: Vec<(Site, Option<Blame>)> = rows.collect();
    let most_runs = sites.iter().map(|(site, _)| site.count).max().unwrap_or(0) as f64;
    let most_seconds = sites.iter().map(|(site, _)| site.seconds).fold(0.0, f64::max);
    let part = |(site, blame): &(Site, Option<Blame>)| {
        let matters = site.count as f64 > most_runs * NOTABLE_RUNS
            || site.seconds > most_seconds * NOTABLE_TIME;
        match blame {
            Some(Blame::Program) if matters => 0,
            Some(_) => 1,
            None => 2,
        }
    };
    sites.sort_by(|a, b| {
        let by_cost = b.0.seconds.total_cmp(&a.0.seconds).then(b.0.count.cmp(&a.0.count));
        part(a).cmp(&part(b)).then(by_cost)
    });
    sites.into_iter().map(|(site, _)| site).collect()
}

fn site(function: usize, row: &Row<'_>) -> Option<(Site, Option<Blame>)> {
    // The head of a loop and the copy that closes it are one site.
    let ops: Vec<&OpRecord> = row.ops.iter().copied().filter(|op| op.is_adaptive).collect();
    let busiest = ops.iter().max_by_key(|op| op.flow.runs)?;
    let total = |count: fn(&OpRecord) -> u64| ops.iter().map(|op| count(op)).sum::<u64>();
    let (count, misses) = (total(|op| op.flow.runs), total(|op| op.misses));
    let (blame, reason) = reason::for_op(busiest).unzip();
    let instruction = row.record.instruction;
    let site = Site {
        function,
        offset: instruction.offset * 2,
        opcode: instruction.opcode.name().into(),
        span: span(row.location),
        count,
        hits: count - misses,
        misses,
        deoptimizations: total(|op| op.deoptimizations),
        handler: busiest.usual_handler()?.into(),
        types: types(&busiest.operands),
        reason,
        seconds: ops.iter().fold(0.0, |sum, op| sum + op.seconds()),
    };
    Some((site, blame))
}

fn span(location: Location) -> Option<Span> {
    let line = location.known_line()?;
    Some(Span {
        line,
        end_line: location.end_line.try_into().unwrap_or(line),
        column: location.column.try_into().ok(),
        end_column: location.end_column.try_into().ok(),
    })
}

fn types(operands: &[Operands]) -> Vec<SeenTypes> {
    let shares = reason::shares(operands, |operands| operands.classes.join(", "));
    shares.into_iter().map(|(name, share)| SeenTypes { name, share }).collect()
}
