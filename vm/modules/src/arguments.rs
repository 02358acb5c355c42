//! Shows saved arguments as a call would spell them.

use taipan_object::prelude::*;

/// `callee(positional, ..., name=value, ...)`.
pub fn describe_call(
    vm: &Vm,
    callee: &str,
    positional: &[Value],
    keywords: Option<&Dict>,
) -> PyResult<TextBuf> {
    let mut out = TextBuf::from(format!("{callee}("));
    let named = keywords.map(|keywords| keywords.iter().collect::<Vec<_>>()).unwrap_or_default();
    let all = positional
        .iter()
        .map(|value| (None, value))
        .chain(named.iter().map(|(name, value)| (Some(name), value)));
    for (index, (name, value)) in all.enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        if let Some(name) = name {
            out.push_text(vm.str(name)?.text());
            out.push_str("=");
        }
        vm.write_repr(&mut out, value)?;
    }
    out.push_str(")");
    Ok(out)
}
