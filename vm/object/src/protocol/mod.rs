//! What operators and statements mean, as methods of [`Vm`](crate::Vm).
//!
//! There is no table of slots: native classes define special methods as any class does. The most
//! common types have fast paths here, chosen by shape.

mod attribute;
mod big;
mod call;
mod compare;
mod convert;
mod float;
mod hash;
mod instance;
mod int;
mod item;
mod iterate;
mod operator;
mod rank;
mod search;
mod text;

pub use compare::{
    compare_int_with_float, holds, method_names, quick_equal, quick_order, tuple_order,
};
pub use hash::{float_hash, hash_of_ints, identity_hash, int_hash, quick_hash};
pub(crate) use hash::{keyed_hasher, own_hash, quick_hash_of_items};
pub use int::{floor_divide, floor_remainder, small_binary, wide_binary};
pub use item::wrap_index;
pub use iterate::{Items, Sink};
pub use operator::{Operator, UnaryOperator};
pub use rank::{Rank, Ranker, Ranking};
pub use search::{Sequence, glance_equal};
pub use taipan_bytecode::Comparison;
pub use taipan_numeric::{float_floor_divide, float_remainder};
