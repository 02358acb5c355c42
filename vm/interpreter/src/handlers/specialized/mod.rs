//! Handlers for the common cases, in families.
//!
//! A family says what to note about an op's operands, and which handler suits what has been noted.
//! The policy between the two is the specializer's.

mod arithmetic;
mod attribute;
mod branch;
mod build;
mod call;
mod closure;
mod compare;
mod generator;
mod global;
mod iterable;
mod iterator;
mod leave;
mod local;
mod membership;
mod operator;
mod pattern;
mod site;
mod slice;
mod subscript;
pub mod typed;
mod unpack;
mod variant;

use taipan_specializer::{OpKind, Property};

pub use site::Specialization;

use super::Context;
use crate::stream::{Feedback, Ip, LinkedOp, Prepared, Stream};
use site::{Sample, Site};

/// What the file of a family needs.
mod prelude {
    pub use taipan_interpreter_macros::handler;
    pub use taipan_object::Word;
    pub use taipan_object::class::ShapeId;
    pub use taipan_object::prelude::*;
    pub use taipan_specializer::feedback::Feedback as Seen;
    pub use taipan_specializer::{Fusion, OpKind};

    pub(super) use super::Family;
    pub(super) use super::site::{Keyed, Sample, Site, Specialization};
    pub(super) use super::variant::variant;
    pub use crate::frame::Owned;
    pub use crate::handlers::operands::*;
    pub use crate::handlers::{Committed, Handler, Next, Op, OrDecline, require};
    pub use crate::machine::keep_apart;
    pub use crate::stream::mode::*;
    pub use crate::stream::{
        Constant, Feedback, Forwarding, Key, Mode, OutOfLine, Pointers, Watched,
    };
}

struct Family {
    kinds: &'static [OpKind],
    /// Describes this run of an adaptive op, and has the op reset before that can become untrue.
    observe: fn(&Sample<'_>) -> Option<Feedback>,
    select: fn(&Site<'_>, Option<&Feedback>) -> Option<Specialization>,
}

impl Family {
    /// For ops whose handler follows from their operands' modes alone.
    const fn fixed(
        kinds: &'static [OpKind],
        select: fn(&Site<'_>, Option<&Feedback>) -> Option<Specialization>,
    ) -> Family {
        Family { kinds, observe: |_| None, select }
    }

    fn of(kind: OpKind) -> Option<&'static Family> {
        const FAMILIES: &[&Family] = &[
            &arithmetic::FAMILY,
            &attribute::LOADS,
            &attribute::METHODS,
            &attribute::STORES,
            &attribute::SUPER,
            &branch::FAMILY,
            &build::FAMILY,
            &call::FAMILY,
            &closure::FAMILY,
            &compare::FAMILY,
            &generator::FAMILY,
            &global::FAMILY,
            &iterable::FAMILY,
            &iterator::FAMILY,
            &leave::FAMILY,
            &local::FAMILY,
            &membership::FAMILY,
            &pattern::FAMILY,
            &slice::FAMILY,
            &subscript::FAMILY,
            &unpack::FAMILY,
        ];
        static BY_KIND: [Option<&Family>; OpKind::ALL.len()] = {
            let (mut table, mut index) = ([None; OpKind::ALL.len()], 0);
            while index < FAMILIES.len() {
                let mut kinds = FAMILIES[index].kinds;
                while let [kind, rest @ ..] = kinds {
                    assert!(table[*kind as usize].is_none(), "an op is in two families");
                    (table[*kind as usize], kinds) = (Some(FAMILIES[index]), rest);
                }
                index += 1;
            }
            table
        };
        BY_KIND[kind as usize]
    }
}

pub(super) fn observe(cx: Context<'_>, stream: &Stream) -> Option<Feedback> {
    (Family::of(cx.ip.kind)?.observe)(&Sample::new(cx, stream))
}

/// Turns a site's feedback into a handler, a cache and a name.
pub(super) fn select(
    prepared: &Prepared,
    stream: &Stream,
    ip: Ip,
    feedback: Option<&Feedback>,
) -> Option<Specialization> {
    // Handlers read counts and locals from the argument. Names are looked up before they run.
    let has_name = ip.kind.has(Property::Adaptive) && !ip.kind.has_list();
    let is_wide = ip.short_arg() == LinkedOp::WIDE && !has_name;
    (Family::of(ip.kind).filter(|_| !is_wide)?.select)(&Site::new(prepared, stream, ip), feedback)
}
