//! The stacks that were sampled, as a tree of calls, and what each has cost.

use std::ops::AddAssign;

use hashbrown::HashMap;

use crate::stream::{Ip, Prepared};

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu_nanoseconds: u64,
    pub waiting_nanoseconds: u64,
    pub bytes: u64,
    pub samples: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.cpu_nanoseconds += other.cpu_nanoseconds;
        self.waiting_nanoseconds += other.waiting_nanoseconds;
        self.bytes += other.bytes;
        self.samples += other.samples;
    }
}

/// A frame at one instruction, with all of its callers.
pub struct Node {
    pub parent: Option<u32>,
    pub code: u32,
    pub offset: u32,
    /// The native function that the instruction is calling.
    pub callee: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub node: u32,
    pub track: u32,
    pub is_collecting: bool,
}

/// A frame of a stack that is being added.
#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    pub prepared: &'a Prepared,
    pub ip: Ip,
    pub callee: Option<u32>,
}

/// An op's address and its callee. The op's code is kept alive, so no other gets that address.
type Key = (usize, Option<u32>);

#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
    children: HashMap<(Option<u32>, Key), u32>,
    /// The last stack, outermost first. The next usually starts in the same way.
    last_path: Vec<(Key, u32)>,
    costs: HashMap<Leaf, Cost>,
}

impl Tree {
    /// The node for a stack that comes outermost first. `keep` numbers a code object.
    pub fn node_for<'a>(
        &mut self,
        levels: impl Iterator<Item = Level<'a>>,
        keep: impl Fn(&Prepared) -> u32,
    ) -> Option<u32> {
        let mut parent = None;
        for (depth, Level { prepared, ip, callee }) in levels.enumerate() {
            let key = (ip.as_ptr().addr(), callee);
            if self.last_path.get(depth).is_none_or(|(known, _)| *known != key) {
                let node = *self.children.entry((parent, key)).or_insert_with(|| {
                    let offset = prepared.stream_at(ip).site(ip).offset;
                    self.nodes.push(Node { parent, code: keep(prepared), offset, callee });
                    self.nodes.len() as u32 - 1
                });
                self.last_path.truncate(depth);
                self.last_path.push((key, node));
            }
            parent = Some(self.last_path[depth].1);
        }
        parent
    }

    pub fn charge(&mut self, leaf: Leaf, cost: Cost) {
        *self.costs.entry(leaf).or_default() += cost;
    }

    pub fn into_parts(self) -> (Vec<Node>, Vec<(Leaf, Cost)>) {
        let mut costs: Vec<_> = self.costs.into_iter().collect();
        costs.sort_by_key(|(leaf, _)| (leaf.node, leaf.track, leaf.is_collecting));
        (self.nodes, costs)
    }
}
