//! Basic blocks, linked in the order in which they will be laid out.

use std::ops::{Index, IndexMut};

use super::{Instruction, Label};

pub(super) const ENTRY: Label = 0;

#[derive(Default)]
pub(super) struct Block {
    pub code: Vec<Instruction>,
    pub next: Option<Label>,
    /// Whether anything ever jumped here.
    pub has_label: bool,
    pub predecessors: u32,
    pub is_handler: bool,
    /// Whether a handler receives the offset of the instruction that raised.
    pub wants_offset: bool,
    /// The depth of the stack on entry, once it is measured.
    pub depth: Option<i32>,
    /// The handlers of the slots by which the block has shrunk, the first of them last. CPython
    /// reuses such a slot without resetting it, which shows in the exception table.
    pub vacated: Vec<Option<Label>>,
}

impl Block {
    /// Appends an instruction that cannot raise, so that it need not stay guarded.
    pub fn push_harmless(&mut self, instruction: Instruction, guard: Option<Label>) {
        let handler = guard.filter(|_| self.vacated.last() == Some(&guard));
        self.push(Instruction { handler, ..instruction });
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.code.push(instruction);
        self.vacated.pop();
    }

    pub fn falls_through(&self) -> bool {
        self.code.last().is_none_or(|last| !last.always_jumps() && !last.leaves_frame())
    }

    pub fn fallthrough(&self) -> Option<Label> {
        self.next.filter(|_| self.falls_through())
    }

    pub fn jump_target(&self) -> Option<Label> {
        self.code.last()?.jump_target()
    }

    pub fn leaves_frame(&self) -> bool {
        self.code.last().is_some_and(Instruction::leaves_frame)
    }

    pub fn has_no_line(&self) -> bool {
        !self.code.iter().any(Instruction::has_line)
    }
}

pub(super) struct Graph {
    pub blocks: Vec<Block>,
}

impl Index<Label> for Graph {
    type Output = Block;

    fn index(&self, label: Label) -> &Block {
        &self.blocks[label as usize]
    }
}

impl IndexMut<Label> for Graph {
    fn index_mut(&mut self, label: Label) -> &mut Block {
        &mut self.blocks[label as usize]
    }
}

/// The blocks still to be visited in a search that visits each one once.
pub(super) struct Worklist {
    pending: Vec<Label>,
    pub seen: Vec<bool>,
}

impl Worklist {
    pub fn from_entry(graph: &Graph) -> Self {
        let mut list = Worklist { pending: Vec::new(), seen: vec![false; graph.blocks.len()] };
        list.add(ENTRY);
        list
    }

    /// Returns whether the block is new.
    pub fn add(&mut self, label: Label) -> bool {
        let is_new = !std::mem::replace(&mut self.seen[label as usize], true);
        self.pending.extend(is_new.then_some(label));
        is_new
    }

    pub fn pop(&mut self) -> Option<Label> {
        self.pending.pop()
    }
}

impl Graph {
    fn onward_from(&self, start: Option<Label>) -> impl Iterator<Item = Label> {
        std::iter::successors(start, |&label| self[label].next)
    }

    pub fn layout(&self) -> Vec<Label> {
        self.onward_from(Some(ENTRY)).collect()
    }

    /// Visits blocks in layout order, those that the visitor inserts further on included.
    pub fn for_each_block(&mut self, mut visit: impl FnMut(&mut Graph, Label)) {
        let mut current = Some(ENTRY);
        while let Some(label) = current {
            visit(self, label);
            current = self[label].next;
        }
    }

    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.code)
    }

    pub fn skip_empty(&self, start: Option<Label>) -> Option<Label> {
        self.onward_from(start).find(|&label| !self[label].code.is_empty())
    }

    pub fn insert_after(&mut self, earlier: Label, block: Block) -> Label {
        let label = self.blocks.len() as Label;
        let next = self[earlier].next.replace(label);
        self.blocks.push(Block { next, ..block });
        label
    }

    /// Empties the blocks that control cannot reach, and counts the predecessors of the others.
    pub fn clear_unreachable(&mut self) {
        let mut predecessors = vec![0; self.blocks.len()];
        predecessors[ENTRY as usize] = 1;
        let mut work = Worklist::from_entry(self);
        while let Some(label) = work.pop() {
            let targets = self[label].code.iter().filter_map(|instruction| instruction.target);
            for successor in targets.chain(self[label].fallthrough()) {
                work.add(successor);
                predecessors[successor as usize] += 1;
            }
        }
        for (block, count) in self.blocks.iter_mut().zip(predecessors) {
            block.predecessors = count;
            if count == 0 {
                block.code.clear();
                block.is_handler = false;
            }
        }
    }
}
