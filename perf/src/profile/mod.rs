//! What `taipan profile` found. Serialized, this is its JSON format.
//!
//! Counts are exact. Times and bytes are estimated from samples.

mod abridge;
mod builder;
mod derive;
mod migrate;
pub(crate) mod naming;
mod storage;

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use builder::Builder;
pub(crate) use builder::Subject;

pub const VERSION: u32 = 2;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub version: u32,
    /// The program and its arguments.
    pub command: Vec<String>,
    pub seconds: f64,
    pub samples: u64,
    #[serde(default)]
    pub clock: Clock,
    #[serde(default)]
    pub elapsed_seconds: f64,
    /// The CPU time of counting and sampling, which `seconds` leaves out.
    #[serde(default)]
    pub profiler_seconds: f64,
    #[serde(default)]
    pub collector_seconds: f64,
    #[serde(default)]
    pub collections: u64,
    /// The runs of all sites, and those that a specialized handler finished.
    #[serde(default)]
    pub site_runs: u64,
    #[serde(default)]
    pub site_hits: u64,
    /// Whether lines that cost next to nothing have lost their instructions or their source.
    #[serde(default)]
    pub is_abridged: bool,
    /// How often each CPython opcode ran. Empty if nothing was counted.
    pub opcodes: BTreeMap<String, u64>,
    #[serde(default)]
    pub opcode_lines: BTreeMap<String, Vec<Use>>,
    /// How often one opcode followed another in the same frame, most frequent first.
    pub opcode_pairs: Vec<Pair>,
    /// Most frequent first.
    pub handlers: Vec<Handler>,
    /// As `opcode_pairs`, for the handlers that the ops ended up with.
    pub handler_pairs: Vec<Pair>,
    pub files: Vec<File>,
    pub functions: Vec<Function>,
    #[serde(default)]
    pub natives: Vec<Native>,
    /// Those that are worth fixing come first. Each part is in order of cost.
    pub sites: Vec<Site>,
    #[serde(default)]
    pub tracks: Vec<Track>,
    /// A tree of calls, in which each comes after its caller.
    #[serde(default)]
    pub frames: Vec<Frame>,
    #[serde(default)]
    pub costs: Vec<Cost>,
    #[serde(default)]
    pub peers: Vec<Peer>,
}

/// What the times of a profile measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    #[default]
    Cpu,
    /// Only in a profile that was saved in format 1.
    Wall,
}

/// An index into `functions`, a line, and how often something ran there. Most frequent first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use(pub u32, pub u32, pub u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub first: String,
    pub second: String,
    pub count: u64,
    #[serde(default)]
    pub lines: Vec<Use>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handler {
    /// The op and its variant, such as `BinaryOp.ints` or `LoadAttr.generic`.
    pub name: String,
    pub count: u64,
    pub seconds: f64,
    #[serde(default)]
    pub lines: Vec<Use>,
}

/// One text that code was compiled from. Several may have one path, such as `<string>`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    /// Short, and no other file's.
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub package: String,
    /// Absent if it could not be read.
    pub source: Option<String>,
    /// Whether the lines that nothing leads to are blank in `source`, and missing from `lines`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_excerpt: bool,
    /// Those that ran, in order.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Line {
    pub number: u32,
    /// The runs of its most frequent instruction.
    pub count: u64,
    /// With the native functions that it called, and without the Python ones or the collector.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub total_seconds: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting_seconds: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes: u64,
}

/// A code object that ran: also a module, a class body or a generator expression.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// An index into `files`.
    pub file: usize,
    pub first_line: u32,
    #[serde(default)]
    pub hottest_line: u32,
    /// Of its bytecode. It tells apart two lambdas on one line.
    #[serde(default)]
    pub digest: u32,
    pub calls: u64,
    /// How many instructions it ran.
    #[serde(default)]
    pub count: u64,
    pub self_seconds: f64,
    pub total_seconds: f64,
    /// What the second tier did with it, a line for each step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tier: Vec<String>,
    /// Those that ran or were sampled, in order.
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    /// In bytes, as `dis` prints it.
    pub offset: u32,
    pub line: Option<u32>,
    pub opcode: Cow<'static, str>,
    /// The name, constant or operator that its argument stands for.
    pub argument: Box<str>,
    pub count: u64,
    /// Without the functions that it called.
    pub seconds: f64,
    /// The handler that ran it most often. Absent if it was folded into a neighbour.
    pub handler: Option<Box<str>>,
}

/// A function or a class that is written in Rust.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Native {
    pub name: String,
    /// Without the Python functions that it called.
    pub seconds: f64,
    pub waiting_seconds: f64,
}

/// An instruction that can specialize, and that ran more than once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// An index into `functions`.
    pub function: usize,
    pub offset: u32,
    pub opcode: Cow<'static, str>,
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_worth_fixing: bool,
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

/// A thread, or one task of a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Track {
    /// The id of a child process.
    pub process: Option<u32>,
    pub thread: String,
    pub task: Option<String>,
}

/// A function at one line, under one chain of callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "FrameRow", into = "FrameRow")]
pub struct Frame {
    /// An index into `frames`.
    pub caller: Option<usize>,
    pub function: usize,
    pub line: u32,
    /// An index into `natives`, of what the line is calling.
    pub native: Option<usize>,
}

/// There are too many frames for each to have the names of its members.
type FrameRow = (Option<usize>, usize, u32, Option<usize>);

impl From<FrameRow> for Frame {
    fn from((caller, function, line, native): FrameRow) -> Frame {
        Frame { caller, function, line, native }
    }
}

impl From<Frame> for FrameRow {
    fn from(frame: Frame) -> FrameRow {
        (frame.caller, frame.function, frame.line, frame.native)
    }
}

/// What was sampled while one frame was the innermost.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    /// Indexes into `frames` and `tracks`.
    pub frame: usize,
    pub track: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_collector: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting_seconds: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes: u64,
}

/// The same program on another interpreter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peer {
    pub name: String,
    pub seconds: f64,
    /// Whether it could be sampled only at its calls and loops, so that a function with neither
    /// gives its time to its caller.
    pub is_coarse: bool,
    /// The largest differences first.
    pub functions: Vec<SideBySide>,
}

/// The functions with one name and path. Each pair is the time on Taipan and that on the peer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SideBySide {
    pub name: String,
    pub file: String,
    /// An index into `functions`, unless only the peer was seen to run it.
    pub function: Option<usize>,
    pub self_seconds: [f64; 2],
    pub total_seconds: [f64; 2],
}

impl Profile {
    /// A frame and its callers, innermost first.
    pub fn stack(&self, frame: usize) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.frames.get(frame), |frame| self.frames.get(frame.caller?))
    }

    pub fn instruction_count(&self) -> u64 {
        self.opcodes.values().fold(0, |total, &count| total.saturating_add(count))
    }

    pub fn waiting_seconds(&self) -> f64 {
        self.costs.iter().fold(0.0, |total, cost| total + cost.waiting_seconds)
    }

    pub fn line_of_site(&self, site: &Site) -> u32 {
        site.span.map_or(self.functions[site.function].first_line, |span| span.line)
    }
}

impl Track {
    pub fn label(&self) -> String {
        let process = self.process.map(|id| format!("process {id}"));
        let parts = [process.as_deref(), Some(&self.thread), self.task.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
