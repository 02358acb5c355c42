//! Where objects live and how they die.
//!
//! An object is a [`Header`], a payload, and then the attribute words that its shape describes.
//! It lives in an aligned page whose header leads to the VM, so that `Drop` needs no context.

mod allocate;
mod check;
mod collect;
mod finalize;
mod free;
mod generations;
mod inspect;
mod ledger;
mod object;
mod page;
mod trace;

pub(crate) use allocate::write_object;
pub use allocate::{CellPlan, Heap, SizeClass};
pub(crate) use finalize::Finalizer;
pub use free::{free, free_emptied};
pub use generations::{GENERATIONS, Generations, Observer, Totals};
pub use inspect::is_public;
pub use ledger::{Ledger, Origin};
pub(crate) use object::core_object;
pub use object::{Header, Kind, Layout, Native, Object, Payload, Plain};
pub(crate) use page::{Flag, Page};
pub use trace::{Counted, Footprint, Trace, Untraced, Visitor};
