//! Leaves one probe for each block of ops, so that counting leaves the fusions within it whole.

use crate::{OpKind, Property, Stream};

/// A probe also checks the native stack, which lowering asks for at least twice as seldom.
const LONGEST_BLOCK: usize = 48;

/// Drops each probe that runs exactly when the op before it completes.
pub(super) fn drop_inner_probes(stream: &mut Stream) {
    let Some(first) = stream.ops.iter().position(|op| op.kind == OpKind::Probe) else { return };
    let mut starts_block = vec![false; stream.ops.len() + 1];
    starts_block[first] = true;
    for (index, op) in stream.ops.iter().enumerate() {
        let may_leave = [Property::Jumps, Property::Ends, Property::Suspends];
        // A call may come in after the first `RESUME`.
        starts_block[index + 1] |= may_leave.into_iter().any(|it| op.kind.has(it))
            || op.kind == OpKind::Resume && op.site.offset == 0;
        op.jump.into_iter().chain(op.body).for_each(|target| starts_block[target as usize] = true);
    }
    stream.catchers.iter().for_each(|catcher| starts_block[catcher.op as usize] = true);

    let (mut new_indexes, mut kept, mut last_probe) = (Vec::with_capacity(stream.ops.len()), 0, 0);
    let mut is_wanted = false;
    stream.ops.retain(|op| {
        is_wanted |= starts_block[new_indexes.len()] || kept - last_probe >= LONGEST_BLOCK;
        new_indexes.push(kept as u32);
        if op.kind == OpKind::Probe {
            if !std::mem::take(&mut is_wanted) {
                return false;
            }
            last_probe = kept;
        }
        kept += 1;
        true
    });
    let jumps = stream.ops.iter_mut().flat_map(|op| op.jump.iter_mut().chain(&mut op.body));
    for target in jumps.chain(stream.catchers.iter_mut().map(|catcher| &mut catcher.op)) {
        *target = new_indexes[*target as usize];
    }
}
