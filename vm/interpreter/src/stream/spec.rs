//! A constant format spec of an f-string, parsed once.

use taipan_object::prelude::*;
use taipan_text::format::Spec;

/// Wider fields are formatted at once, since they could run out of memory.
pub const WIDEST_LATER: usize = 1 << 12;

pub struct ParsedSpec {
    pub spec: Spec,
    /// Whether it suits every int, every float and every string.
    suits: [bool; 3],
}

impl ParsedSpec {
    pub fn new(constant: &Value) -> Option<ParsedSpec> {
        let spec = Spec::parse(constant.exact::<Str>()?).ok()?;
        let is_bounded = spec.width.max(spec.precision.unwrap_or(0) as usize) <= WIDEST_LATER;
        // Of all the codes, only `c` suits some values of a type and not others, and only `n`
        // depends on when it is applied.
        let sample = &mut TextBuf::new();
        (is_bounded && !b"cn".map(u32::from).contains(&spec.code)).then(|| ParsedSpec {
            spec,
            suits: [
                taipan_text::format::int(sample, 0, &spec).is_ok(),
                taipan_text::format::float(sample, 0.0, &spec).is_ok(),
                taipan_text::format::text(sample, Text::new(""), &spec).is_ok(),
            ],
        })
    }

    #[inline]
    pub fn suits(&self, value: &Value) -> bool {
        let class = if value.as_small_int().is_some() {
            0
        } else {
            1 + usize::from(value.as_str().is_some())
        };
        value.is_plainly_formatted() && self.suits[class]
    }
}
