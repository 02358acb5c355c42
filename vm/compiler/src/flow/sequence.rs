//! The flat list of instructions that code generation appends to.

use taipan_meter::Charge;

use super::graph::{Block, Graph};
use super::{Instruction, Label};

/// With what the passes keep for it.
const BYTES_PER_BLOCK: usize = 2 * size_of::<Block>();

#[derive(Default)]
pub(crate) struct Sequence {
    instructions: Vec<Instruction>,
    /// The index of the instruction that each label is on.
    labels: Vec<usize>,
    /// For these, and for the graph that they become.
    pub charge: Charge,
}

impl Sequence {
    pub fn len(&self) -> usize {
        self.instructions.len()
    }

    pub fn push(&mut self, instruction: Instruction) {
        let block = if instruction.ends_block() { BYTES_PER_BLOCK } else { 0 };
        self.charge.add(3 * size_of::<Instruction>() + block);
        self.instructions.push(instruction);
    }

    pub fn new_label(&mut self) -> Label {
        self.charge.add(BYTES_PER_BLOCK);
        self.labels.push(0);
        self.labels.len() as Label - 1
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label as usize] = self.len();
    }

    /// Moves the instructions from `start` on, among which is no label, back to `position`.
    pub fn move_tail(&mut self, start: usize, position: usize) {
        let count = self.len() - start;
        self.instructions[position..].rotate_right(count);
        self.labels
            .iter_mut()
            .filter(|index| **index >= position)
            .for_each(|index| *index += count);
    }

    pub(super) fn into_graph(self) -> Graph {
        let Sequence { mut instructions, labels, .. } = self;
        let mut is_target = vec![false; instructions.len()];
        for label in instructions.iter().filter_map(|instruction| instruction.target) {
            is_target[labels[label as usize]] = true;
        }
        let begins_block =
            |&index: &usize| index == 0 || is_target[index] || instructions[index - 1].ends_block();
        let mut starts: Vec<_> = (0..instructions.len()).filter(begins_block).collect();
        for target in instructions.iter_mut().filter_map(|instruction| instruction.target.as_mut())
        {
            *target = starts.partition_point(|&start| start < labels[*target as usize]) as Label;
        }
        starts.push(instructions.len());
        let blocks = starts.windows(2).zip(1..).map(|(bounds, next)| Block {
            code: instructions[bounds[0]..bounds[1]].to_vec(),
            next: (bounds[1] < instructions.len()).then_some(next),
            has_label: is_target[bounds[0]],
            ..Block::default()
        });
        Graph { blocks: blocks.collect() }
    }
}
