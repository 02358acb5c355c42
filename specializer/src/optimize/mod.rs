//! The second tier: lowers a hot function again, from what its sites have seen.
//!
//! | Pass | Job |
//! | --- | --- |
//! | `build` | Makes typed ops, inlines calls, and decides how each value is held |
//! | `layout` | Threads jumps, drops what cannot be reached, and adds checks of the native stack |
//! | `order` | Puts each block after the one that leads to it |
//! | `fold` | Makes loads operands of the ops that use them |
//! | `gain` | Gives up if too little would be quicker |
//! | `accumulate` | Passes results to the next op in a register of the processor |
//! | `check` | Makes sure of what the interpreter will trust |

mod accumulate;
mod build;
mod check;
mod exit;
mod flow;
mod fold;
mod gain;
pub mod ir;
mod layout;
mod listing;
mod order;
mod pace;
mod world;

use std::fmt;
use std::rc::Rc;

use bumpalo::Bump;

pub use flow::Flow;
pub use layout::Optimized;
pub use pace::{MOST_DISCARDS, Pace};
pub use world::{Body, Callable, Constant, Consumer, Function, Observed, Runs, Signature, World};

use crate::{Disabled, OpKind, Property, Stream, Technique};

/// How many words after its frame an optimized function may use.
pub const SCRATCH_REGISTERS: usize = 32;
/// How many frames one exit may have to make.
pub const MOST_INLINED_FRAMES: usize = 4;
/// In ops, and in slots.
const LARGEST_FUNCTION: usize = 2000;
const MOST_ATTEMPTS: usize = 8;
/// After so many, an attempt that is whole is taken though it has found more hints.
const ENOUGH_ATTEMPTS: usize = 4;

#[derive(Clone, Copy)]
pub struct Options {
    pub disabled: Disabled,
    pub pace: Pace,
    /// Whether it has run for long enough to repay the building of a large graph.
    pub is_very_hot: bool,
}

/// Why a function stays in the first tier.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Refusal {
    TooLarge,
    TooLargeYet,
    Delegates,
    NothingToGain,
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Refusal::TooLarge => "it is too large",
            Refusal::TooLargeYet => "it has not run for long enough to repay its size",
            Refusal::Delegates => "it has an await or a yield from",
            Refusal::NothingToGain => "too few of its ops would be quicker",
        })
    }
}

/// How many words after its slots optimized code may use, if it is a generator's and must have them in its
/// object. Only one with a loop becomes hot, and only one that makes calls needs many.
pub fn scratch_of_generator(stream: &Stream) -> Option<usize> {
    let has = |kind| stream.ops.iter().any(|op| op.kind == kind);
    stream.ops.iter().any(|op| op.kind.has(Property::Suspends)).then(|| match () {
        _ if has(OpKind::Send) || !has(OpKind::ForIter) && !has(OpKind::Loop) => 0,
        _ if has(OpKind::MakeFunction) => 20,
        _ if has(OpKind::Call) => 10,
        _ => 2,
    })
}

fn scratch(stream: &Stream) -> usize {
    scratch_of_generator(stream).unwrap_or(SCRATCH_REGISTERS)
}

pub fn optimize<W: World>(
    world: &W,
    root: &Rc<Body<W::Ids>>,
    options: Options,
) -> Result<Optimized<W::Ids>, Refusal> {
    if root.stream.ops.len().max(root.stream.slot_count as usize) > LARGEST_FUNCTION {
        return Err(Refusal::TooLarge);
    }
    // Generators find their delegates by the ops around a yield.
    if root.stream.ops.iter().any(|op| op.kind == OpKind::Send) {
        return Err(Refusal::Delegates);
    }
    let (mut hints, mut arena) = (build::Hints::new(), Bump::new());
    for attempt in 1..=MOST_ATTEMPTS {
        arena.reset();
        let known = hints.count();
        let built = build::build(world, root, options, &mut hints, &arena)?;
        let Some(mut graph) =
            built.filter(|_| hints.count() == known || attempt >= ENOUGH_ATTEMPTS)
        else {
            continue;
        };
        layout::tidy(&mut graph);
        if options.disabled.allows(Technique::Folding) {
            fold::fold_loads(&mut graph, root.stream.local_count);
            layout::drop_unreachable(&mut graph);
        }
        if options.pace == Pace::Usual && !gain::is_worthwhile(&graph, root) {
            return Err(Refusal::NothingToGain);
        }
        layout::add_stack_checks(&mut graph);
        if options.disabled.allows(Technique::Accumulator) {
            accumulate::forward_results(&mut graph);
        }
        check::check(&graph, root);
        return layout::finish(graph, root, options, hints.obstacles);
    }
    Err(Refusal::TooLarge)
}
