//! The directives of `strftime` that the C library does not know, or pads differently.

use taipan_object::prelude::*;
use taipan_text::search;

use super::time::Time;

/// `fields` is a time tuple, and `moment` is what the zone is asked about.
pub(super) fn format(
    vm: &Vm,
    pattern: &Str,
    fields: &Value,
    time: &Time,
    moment: &Value,
) -> PyResult {
    let library = vm.import_from("time", "strftime")?;
    let expand = |pattern: &Text| vm.call(&library, &[vm.value(pattern)?, fields.clone()]);
    let padded = |directive: &str, width: usize| -> PyResult<TextBuf> {
        Ok(format!("{:0>width$}", vm.str(&expand(Text::new(directive))?)?.to_string()).into())
    };
    let (mut out, mut rest) = (TextBuf::with_capacity(pattern.byte_len()), pattern.text());
    while let Some(at) = search::find(rest.as_bytes(), b"%") {
        out.push_text(&rest[..at]);
        let (replacement, len): (TextBuf, _) = match rest.as_bytes()[at + 1..] {
            [b'z', ..] => (time.zone.offset_text(vm, moment)?.replace(':', "").into(), 2),
            [b':', b'z', ..] => (time.zone.offset_text(vm, moment)?.into(), 3),
            [b'Z', ..] => {
                let name = time.zone.name(vm, moment)?.unwrap_or_else(|| vm.empty_str().to_ref());
                let doubled = name.code_points().flat_map(|point| {
                    std::iter::repeat_n(point, 1 + usize::from(point == '%'.into()))
                });
                (doubled.collect(), 2)
            }
            [b'f', ..] => (format!("{:06}", time.clock.fields()[3]).into(), 2),
            [b'Y', ..] => (padded("%Y", 4)?, 2),
            [b'G', ..] => (padded("%G", 4)?, 2),
            [b'C', ..] => (padded("%C", 2)?, 2),
            [b'F', ..] => (padded("%F", 10)?, 2),
            [b'%', ..] => ("%%".into(), 2),
            _ => ("%".into(), 1),
        };
        out.push_text(&replacement);
        rest = &rest[at + len..];
    }
    out.push_text(rest);
    expand(&out)
}
