//! Lays lowered ops out in a block of memory that handlers can run.

use std::cell::Cell;
use std::mem::MaybeUninit;

use taipan_object::prelude::*;
use taipan_specializer::{self as specializer, Destination, Listed, Literal, Op, OpKind, Operand};

use crate::frame::slot_offset;
use crate::stream::mode::*;
use crate::stream::{Linkage, LinkedOp, Mode, Site, Stream, Tables, literal_word};

const OP_SIZE: usize = size_of::<LinkedOp>();

/// The part of a block after the ops, while it is being filled.
struct Pool<'a> {
    code: &'a Code,
    start: usize,
    bytes: Vec<u8>,
    /// The offset in the block of the op being linked.
    op: usize,
    /// The entries of the list being made, whose literals go first.
    entries: Vec<i32>,
}

impl Pool<'_> {
    /// From the op to the end of the pool.
    fn distance(&self) -> i32 {
        i32::try_from(self.start + self.bytes.len() - self.op).expect("code is under 2 GiB")
    }

    fn operand(&mut self, operand: Operand) -> (i32, Mode) {
        match operand {
            Operand::Borrowed(slot) => (slot_offset(slot), BORROWED),
            Operand::Owned(slot) => (slot_offset(slot), OWNED),
            Operand::Literal(literal) => {
                self.bytes.resize(self.bytes.len().next_multiple_of(size_of::<u64>()), 0);
                let distance = self.distance();
                self.bytes.extend(literal_word(self.code, literal).0.to_ne_bytes());
                (distance, LITERAL)
            }
        }
    }

    fn list(&mut self, list: &[Listed]) -> i32 {
        let tagged = |(offset, mode): (i32, Mode)| offset | i32::from(mode);
        for listed in list {
            let entry = match *listed {
                Listed::Operand(operand) => tagged(self.operand(operand)),
                Listed::Destination(target) => tagged(destination(target)),
                Listed::Spec(spec) => spec as i32,
            };
            self.entries.push(entry);
        }
        self.bytes.extend((list.len() as i32).to_ne_bytes());
        let distance = self.distance();
        self.entries.drain(..).for_each(|entry| self.bytes.extend(entry.to_ne_bytes()));
        distance
    }
}

fn destination(destination: Destination) -> (i32, Mode) {
    match destination {
        Destination::Local(slot) => (slot_offset(slot), LOCAL),
        Destination::Temporary(slot) => (slot_offset(slot), TEMPORARY),
        Destination::Nowhere => (0, NOWHERE),
    }
}

fn site(Op { site, fusion, .. }: &Op) -> Site {
    Site {
        offset: site.offset,
        depth: site.depth,
        first_deferred: site.deferred.start,
        deferred_count: site.deferred.len.try_into().expect("few positions are deferred at once"),
        fusion: *fusion,
        state: Cell::new(0),
    }
}

/// # Safety
/// The ops were lowered from this code.
pub unsafe fn link(
    code: &Code,
    lowered: specializer::Stream,
    linkage: &'static Linkage,
    is_plain: bool,
) -> Stream {
    let start = lowered.ops.len() * OP_SIZE;
    let mut pool =
        Pool { code, start, bytes: Vec::with_capacity(start / 4), op: 0, entries: vec![] };
    let (mut ops, mut wide_args) = (Vec::with_capacity(lowered.ops.len()), Vec::new());
    for (index, op) in (0..).zip(&lowered.ops) {
        pool.op = index as usize * OP_SIZE;
        let distance_to = |target: u32| (target as i32 - index as i32) * OP_SIZE as i32;
        let (mut fields, mut modes) = ([0; 3], [BORROWED; 4]);
        (fields[0], modes[3]) = destination(op.destination);
        for input in 0..op.kind.input_count() {
            let operand = op.inputs[input].unwrap_or(Operand::Literal(Literal::None));
            (fields[usize::from(op.kind.has_result()) + input], modes[input]) =
                pool.operand(operand);
        }
        if op.kind.has_list() {
            fields[2] = pool.list(lowered.list(op));
        }
        if let (OpKind::Call | OpKind::CallKw, [Listed::Operand(Operand::Owned(_)), ..]) =
            (op.kind, lowered.list(op))
        {
            modes[1] = OWNED;
        }
        fields[2] = op.jump.map_or(fields[2], distance_to);
        let is_generator = op.kind == OpKind::ReturnGenerator;
        let arg = if is_generator { code.free_variable_count() as u32 } else { op.arg };
        let short_arg = match op.body {
            Some(body) => i16::try_from(distance_to(body)).expect("a body is near") as u16,
            None if arg < LinkedOp::WIDE.into() => arg as u16,
            None => {
                wide_args.push((index, arg));
                LinkedOp::WIDE
            }
        };
        ops.push(LinkedOp::new(linkage.cold, op.kind, modes, short_arg, fields));
    }
    let mut block =
        Box::<[LinkedOp]>::new_uninit_slice(ops.len() + pool.bytes.len().div_ceil(OP_SIZE));
    let (head, tail) = block.split_at_mut(ops.len());
    head.iter_mut().zip(ops).for_each(|(place, op)| *place = MaybeUninit::new(op));
    let sites = lowered.ops.iter().map(site).collect();
    let tables = Tables {
        deferred: lowered.deferred.into(),
        catchers: lowered.catchers.into(),
        wide_args: wide_args.into(),
    };
    // SAFETY: the tail has room for the pool, and lowering takes only verified code.
    unsafe {
        tail.as_mut_ptr()
            .cast::<u8>()
            .copy_from_nonoverlapping(pool.bytes.as_ptr(), pool.bytes.len());
        Stream::new(block, sites, tables, linkage, is_plain)
    }
}
