//! Native values, such as dates, that compare and hash without a call of their methods.

use std::cmp::Ordering;

use crate::class::ShapeId;
use crate::heap::Kind;
use crate::{Value, Vm};

/// A number that stands for a value in comparisons with others of its class and on its scale.
#[derive(Clone, Copy)]
pub struct Rank {
    pub scale: u8,
    pub number: i64,
}

/// What a native class tells about its exact instances. Neither function raises or runs Python code,
/// and each gives `None` to leave a value to its methods.
pub struct Ranking {
    pub rank: fn(&Value) -> Option<Rank>,
    /// What `__hash__` gives.
    pub hash: fn(&Vm, &Value) -> Option<i64>,
}

#[inline(always)]
pub(super) fn ranking_of(value: &Value) -> Option<&'static Ranking> {
    let header = value.header().filter(|header| header.kind() == Kind::Native)?;
    header.vm().shapes.find(header.shape())?.class().definition()?.ranking
}

/// Ranks the values that can be compared with one model in that way.
#[derive(Clone, Copy)]
pub struct Ranker {
    shape: ShapeId,
    scale: u8,
    rank: fn(&Value) -> Option<Rank>,
}

impl Ranker {
    /// With the number of the model.
    #[inline]
    pub fn like(model: &Value) -> Option<(Ranker, i64)> {
        let rank = ranking_of(model)?.rank;
        let Rank { scale, number } = rank(model)?;
        Some((Ranker { shape: model.shape(), scale, rank }, number))
    }

    #[inline]
    pub fn number_of(self, value: &Value) -> Option<i64> {
        let rank = (value.shape() == self.shape).then(|| (self.rank)(value))??;
        (rank.scale == self.scale).then_some(rank.number)
    }
}

#[inline(never)]
pub(super) fn order_by_rank(left: &Value, right: &Value) -> Option<Ordering> {
    let (ranker, number) = Ranker::like(left)?;
    Some(number.cmp(&ranker.number_of(right)?))
}
