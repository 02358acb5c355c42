//! Reading and showing arguments, for several modules.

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

/// The code point of a string of length 1, or else what the value is instead.
pub(crate) fn single_character(vm: &Vm, value: &Value) -> Result<u32, String> {
    let text = value.as_str().ok_or_else(|| vm.type_name(value))?;
    text.code_point(0)
        .filter(|_| text.len() == 1)
        .ok_or_else(|| format!("a string of length {}", text.len()))
}
