//! Marks the loads whose value is consumed within the block while the local still holds it, so
//! that the stack needs no reference of its own.

use taipan_bytecode::Opcode::{self, *};

use super::graph::{Graph, Worklist};
use super::{Instruction, Op};

/// A value on the stack.
#[derive(Clone, Copy, Default)]
struct Value {
    /// The index in the block of the instruction that pushed it.
    source: Option<usize>,
    local: Option<u32>,
}

struct Simulation {
    stack: Vec<Value>,
    /// For each instruction, whether what it pushes needs its own reference.
    must_own: Vec<bool>,
}

impl Graph {
    pub fn borrow_loads(&mut self) {
        let mut work = Worklist::from_entry(self);
        while let Some(label) = work.pop() {
            let block = &mut self[label];
            let mut simulation = Simulation {
                stack: vec![Value::default(); block.depth.unwrap_or(0) as usize],
                must_own: vec![false; block.code.len()],
            };
            for (index, instruction) in block.code.iter().enumerate() {
                instruction.target.inspect(|&target| _ = work.add(target));
                if let Op::Real(opcode) = instruction.op {
                    simulation.step(index, opcode, instruction.arg);
                }
            }
            block
                .fallthrough()
                .filter(|_| !block.code.is_empty())
                .inspect(|&next| _ = work.add(next));
            while !simulation.stack.is_empty() {
                simulation.keep_top();
            }
            block
                .code
                .iter_mut()
                .zip(simulation.must_own)
                .filter(|(_, owns)| !owns)
                .for_each(|(it, _)| borrow(it));
        }
    }
}

fn borrow(instruction: &mut Instruction) {
    match instruction.op {
        Op::Real(LoadFast) => instruction.op = Op::Real(LoadFastBorrow),
        Op::Real(LoadFastLoadFast) => instruction.op = Op::Real(LoadFastBorrowLoadFastBorrow),
        _ => {}
    }
}

impl Simulation {
    fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    /// Pops a value that lives on, in a local or in a later block.
    fn keep_top(&mut self) {
        self.pop().source.inspect(|&source| self.must_own[source] = true);
    }

    fn overwrite(&mut self, local: u32) {
        for value in self.stack.iter().filter(|value| value.local == Some(local)) {
            value.source.inspect(|&source| self.must_own[source] = true);
        }
    }

    fn store(&mut self, local: u32) {
        self.keep_top();
        self.overwrite(local);
    }

    fn replace(&mut self, pops: usize, pushes: usize) {
        let kept = self.stack.len().saturating_sub(pops);
        self.stack.truncate(kept);
        self.stack.resize(kept + pushes, Value::default());
    }

    fn step(&mut self, index: usize, opcode: Opcode, arg: u32) {
        let load = |local| Value { source: Some(index), local: Some(local) };
        let (pops, pushes) = (opcode.pops(arg) as usize, opcode.pushes(arg) as usize);
        let (first, second, depth) = (arg >> 4, arg & 15, self.stack.len());
        match opcode {
            LoadFast => self.stack.push(load(arg)),
            LoadFastLoadFast => self.stack.extend([load(first), load(second)]),
            DeleteFast => self.overwrite(arg),
            LoadFastAndClear => {
                self.overwrite(arg);
                self.stack.push(load(arg));
            }
            StoreFast => self.store(arg),
            StoreFastLoadFast => {
                self.store(first);
                self.stack.push(load(second));
            }
            StoreFastStoreFast => {
                self.store(first);
                self.store(second);
            }
            Copy => self.stack.push(self.stack[depth - arg as usize]),
            Swap => self.stack.swap(depth - 1, depth - arg as usize),
            // These leave their operands in place. CPython credits what they push to the block's
            // first instruction, which then does not borrow if the value outlives the block.
            FormatSimple | GetAnext | GetLen | GetYieldFromIter | ImportFrom | MatchKeys
            | MatchMapping | MatchSequence | WithExceptStart => {
                self.stack.extend(
                    (0..pushes - pops).map(|source| Value { source: Some(source), local: None }),
                );
            }
            DictMerge | DictUpdate | ListAppend | ListExtend | MapAdd | Reraise | SetAdd
            | SetUpdate => {
                self.replace(pops - pushes, 0);
            }
            ForIter => self.replace(0, 1),
            CheckExcMatch | Send => self.replace(1, 1),
            // These pass the top of the stack through.
            EndSend | SetFunctionAttribute | LoadSpecial | PushExcInfo => {
                self.keep_on_top(pops, pushes)
            }
            LoadAttr | LoadSuperAttr if arg & 1 == 1 => self.keep_on_top(pops, pushes),
            _ => self.replace(pops, pushes),
        }
    }

    fn keep_on_top(&mut self, pops: usize, pushes: usize) {
        let top = self.pop();
        self.replace(pops - 1, pushes - 1);
        self.stack.push(top);
    }
}
