//! What `taipan profile` found. Serialized, this is its JSON format.
//!
//! Counts are exact. Times are wall-clock seconds, estimated from samples.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub version: u32,
    /// The program and its arguments.
    pub command: Vec<String>,
    pub seconds: f64,
    pub samples: u64,
    /// How often each CPython opcode ran.
    pub opcodes: BTreeMap<String, u64>,
    /// How often one opcode followed another in the same frame, most frequent first.
    pub opcode_pairs: Vec<Pair>,
    /// Most frequent first.
    pub handlers: Vec<Handler>,
    /// As `opcode_pairs`, for the handlers that the ops ended up with.
    pub handler_pairs: Vec<Pair>,
    pub files: Vec<File>,
    pub functions: Vec<Function>,
    /// Slow sites, which have a reason, come first. Each part is in order of cost.
    pub sites: Vec<Site>,
    pub stacks: Vec<Stack>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub first: String,
    pub second: String,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handler {
    /// The op and its variant, such as `BinaryOp.ints` or `LoadAttr.generic`.
    pub name: String,
    pub count: u64,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    /// Absent if it could not be read.
    pub source: Option<String>,
    /// Those that ran, in order.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub number: u32,
    /// The runs of its most frequent instruction.
    pub count: u64,
    /// Without the Python functions that it called.
    pub seconds: f64,
}

/// A code object that ran: also a module, a class body or a generator expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// An index into `files`.
    pub file: usize,
    pub first_line: u32,
    pub calls: u64,
    pub self_seconds: f64,
    pub total_seconds: f64,
    /// Those that ran, in order.
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    /// In bytes, as `dis` prints it.
    pub offset: u32,
    pub line: Option<u32>,
    pub opcode: String,
    /// The name, constant or operator that its argument stands for.
    pub argument: String,
    pub count: u64,
    pub seconds: f64,
    /// The handler that ran it most often. Absent if it was folded into a neighbour.
    pub handler: Option<String>,
}

/// An instruction that can specialize.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// An index into `functions`.
    pub function: usize,
    pub offset: u32,
    pub opcode: String,
    pub span: Option<Span>,
    /// `hits` and `misses` together.
    pub count: u64,
    /// Runs that a specialized handler finished.
    pub hits: u64,
    pub misses: u64,
    /// How often a specialized handler was given up or replaced.
    pub deoptimizations: u64,
    pub handler: String,
    /// Most frequent first.
    pub types: Vec<SeenTypes>,
    /// Why it stays slow, if it does.
    pub reason: Option<String>,
    pub seconds: f64,
}

/// Lines count from 1. Columns are UTF-8 bytes from 0, and the end is exclusive.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Span {
    pub line: u32,
    pub end_line: u32,
    pub column: Option<u32>,
    pub end_column: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeenTypes {
    /// The classes of the operands, such as `Point` or `int, float`.
    pub name: String,
    /// From 0 to 1, estimated from a sample of the runs.
    pub share: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stack {
    /// Outermost first.
    pub frames: Vec<StackFrame>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StackFrame {
    /// An index into `functions`.
    pub function: usize,
    pub line: u32,
}
