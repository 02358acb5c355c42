//! `Decimal.__format__`.

use taipan_builtins::os::{fs_decode, host};
use taipan_object::prelude::*;

use super::current::current;
use crate::arithmetic::format::{Punctuation, parse_spec};
use crate::arithmetic::{MAX_PRECISION, Number};

/// A point or a separator is one character.
const LONGEST_MARK: usize = 4;

pub(super) fn format(
    vm: &Vm,
    number: &Number,
    text: &Value,
    overrides: Option<&Value>,
) -> PyResult<TextBuf> {
    let text = text.as_str().ok_or_else(|| vm.type_error("format arg must be str"))?;
    let spec = parse_spec(text).ok_or_else(|| vm.value_error("invalid format string"))?;
    if spec.width > MAX_PRECISION as usize {
        return Err(vm.value_error("format specification exceeds internal limits of _decimal"));
    }
    if spec.code == u32::from('N') {
        let warning = "Format specifier 'N' is deprecated and slated for removal in Python 3.18";
        vm.warn(Builtin::DeprecationWarning, warning)?;
    }
    let mut punctuation = Punctuation::of(&spec);
    if matches!(char::from_u32(spec.code), Some('n' | 'N')) {
        adopt_locale(vm, &mut punctuation);
    }
    if let Some(overrides) = overrides {
        let not_dict = || vm.type_error("optional argument must be a dict");
        adopt_overrides(vm, &mut punctuation, overrides.downcast().ok_or_else(not_dict)?)?;
    }
    current(vm)?.calculate(vm, |calculator| calculator.format(number, &spec, &punctuation))
}

fn sizes_of_groups(grouping: &[u8]) -> Vec<u8> {
    grouping.iter().copied().take_while(|&size| size != 0).collect()
}

/// A VM with no access to the environment has the C locale.
fn adopt_locale(vm: &Vm, punctuation: &mut Punctuation) {
    let Ok(_) = host(vm).environment() else { return };
    let conventions = host(vm).locale().conventions();
    let [(_, point), (_, separator), ..] = &conventions.texts;
    let [(_, grouping), _] = &conventions.groupings;
    punctuation.point = fs_decode(vm, point).to_string().into();
    punctuation.separator = fs_decode(vm, separator).to_string().into();
    punctuation.groups = sizes_of_groups(grouping).into();
}

/// Takes a dict like that of `locale.localeconv`, with the grouping as a string.
fn adopt_overrides(vm: &Vm, punctuation: &mut Punctuation, overrides: &Dict) -> PyResult<()> {
    let invalid = || vm.value_error("invalid override dict");
    let entry = |name| {
        let text = |value: Value| Ok(value.as_str().ok_or_else(invalid)?.to_utf8(vm)?.to_owned());
        overrides.get_name(name).map(text).transpose()
    };
    if let Some(point) = entry("decimal_point")? {
        punctuation.point = point.into();
    }
    if let Some(separator) = entry("thousands_sep")? {
        punctuation.separator = separator.into();
    }
    if let Some(grouping) = entry("grouping")? {
        punctuation.groups = sizes_of_groups(grouping.as_bytes()).into();
    }
    let is_valid = (1..=LONGEST_MARK).contains(&punctuation.point.len())
        && punctuation.separator.len() <= LONGEST_MARK
        && punctuation.groups.iter().all(|&size| size <= Punctuation::NO_MORE_GROUPS);
    if is_valid { Ok(()) } else { Err(invalid()) }
}
