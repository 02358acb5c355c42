//! How dates, moments and spans compare and hash without a call of their methods.

use taipan_object::protocol::{Rank, Ranking};

use super::delta::Delta;
use super::moment::Moment;

/// For `date` and `datetime`, where there is no zone or one at a fixed offset.
pub(super) static OF_MOMENTS: Ranking = Ranking {
    rank: |value| {
        let moment = value.payload::<Moment>()?;
        let offset = moment.time.zone.fixed_offset()?;
        Some(Rank {
            scale: offset.is_some().into(),
            number: moment.reading() - offset.unwrap_or(0),
        })
    },
    hash: |vm, value| {
        let moment = value.payload::<Moment>()?;
        Some(moment.hash(vm, moment.time.zone.fixed_offset()?))
    },
};

pub(super) static OF_DELTAS: Ranking = Ranking {
    rank: |value| {
        Some(Rank { scale: 0, number: value.payload::<Delta>()?.total().try_into().ok()? })
    },
    hash: |_, value| Some(value.payload::<Delta>()?.hash()),
};
