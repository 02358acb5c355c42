//! What the standard error handlers do, where that needs no exception.

use taipan_object::prelude::*;
use taipan_text::format;

use super::Registry;

/// `surrogateescape` stands for the byte `b` with this code point plus `b`.
pub(super) const ESCAPE_BASE: u32 = 0xdc00;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remedy {
    Ignore,
    Replace,
    Backslashes,
    References,
    Surrogates,
}

impl Remedy {
    pub(super) fn named(vm: &Vm, errors: &str) -> Option<Remedy> {
        let remedy = match errors {
            "ignore" => Remedy::Ignore,
            "replace" => Remedy::Replace,
            "backslashreplace" => Remedy::Backslashes,
            "xmlcharrefreplace" => Remedy::References,
            "surrogateescape" => Remedy::Surrogates,
            _ => return None,
        };
        vm.state::<Registry>().has_standard_handlers().then_some(remedy)
    }

    /// Appends what stands for bytes that cannot be decoded. `None` if that takes the handler itself.
    #[inline]
    pub(super) fn stand_in_for_bytes(self, out: &mut TextBuf, bytes: &[u8]) -> Option<()> {
        let points = bytes.iter().map(|byte| u32::from(*byte));
        match self {
            Remedy::Ignore => {}
            Remedy::Replace => out.push_str("\u{fffd}"),
            Remedy::Backslashes => points.for_each(|it| format::escape_code_point(out, it)),
            Remedy::Surrogates if bytes.len() <= 4 && !bytes.iter().any(u8::is_ascii) => {
                points.for_each(|byte| out.push(ESCAPE_BASE + byte))
            }
            _ => return None,
        }
        Some(())
    }

    /// As [`Remedy::stand_in_for_bytes`], for code points that cannot be encoded.
    #[inline]
    pub(super) fn stand_in_for_points(
        self,
        out: &mut TextBuf,
        points: impl Iterator<Item = u32>,
    ) -> Option<()> {
        match self {
            Remedy::Ignore => {}
            Remedy::Replace => points.for_each(|_| out.push_str("?")),
            Remedy::Backslashes => points.for_each(|it| format::escape_code_point(out, it)),
            Remedy::References => points.for_each(|point| {
                out.push_str("&#");
                format::decimal(out, point.into());
                out.push_str(";");
            }),
            Remedy::Surrogates => return None,
        }
        Some(())
    }
}
