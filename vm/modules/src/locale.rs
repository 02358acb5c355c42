//! `_locale`. The locale's own strings are taken to be UTF-8.

use taipan_builtins::os::fs_decode;
use taipan_host::{LOCALE_ITEMS, constants};
use taipan_object::prelude::*;

use crate::system::{add_constants, c_string, environment};

pub static MODULE: ModuleDef = ModuleDef::new("_locale", "The native half of locale.")
    .members(&[functions::MEMBERS])
    .classes(&[&ERROR])
    .init(add_names);

static ERROR: ClassDef =
    ClassDef::new("locale.Error").bases(&[Builtin::Exception.id()]).subclassable();

/// Ends a grouping without repeating its last size.
const NO_MORE_GROUPS: u8 = std::ffi::c_char::MAX as u8;

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let categories =
        constants!(LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME);
    for constants in [categories, LOCALE_ITEMS, &[("CHAR_MAX", NO_MORE_GROUPS.into())]] {
        add_constants(vm, namespace, constants);
    }
    Ok(())
}

fn code_points(vm: &Vm, text: &Text) -> PyResult<Vec<u32>> {
    let points: Vec<_> = text.code_points().collect();
    if points.contains(&0) { Err(vm.value_error("embedded null character")) } else { Ok(points) }
}

#[natives]
mod functions {
    /// Set the locale of a category if one is given, and return it.
    #[function]
    fn setlocale(vm: &Vm, category: i32, #[or_none] locale: Option<&Str>) -> PyResult<Ref<Str>> {
        let name = locale.map(|name| c_string(vm, &name.to_value())).transpose()?;
        let complaint = locale.map_or("locale query failed", |_| "unsupported locale setting");
        let current = environment(vm)?.locale(category, name.as_deref());
        Ok(fs_decode(vm, &current.ok_or_else(|| vm.raise(&ERROR, complaint))?))
    }

    /// Return how numbers and money are written.
    #[function]
    fn localeconv(vm: &Vm) -> PyResult<Ref<Dict>> {
        let (conventions, all) = (environment(vm)?.conventions(), vm.new_dict());
        for (name, text) in conventions.texts {
            all.set_name(name, fs_decode(vm, &text).into());
        }
        for (name, mut sizes) in conventions.groupings {
            if sizes.last().is_some_and(|last| *last != NO_MORE_GROUPS) {
                sizes.push(0);
            }
            let sizes = sizes.into_iter().map(|size| Value::small_int(size.cast_signed().into()));
            all.set_name(name, vm.new_list(sizes.collect()).into());
        }
        for (name, number) in conventions.numbers {
            all.set_name(name, vm.value(number)?);
        }
        Ok(all)
    }

    /// Return one of the locale's strings, such as the name of a month.
    #[function]
    fn nl_langinfo(vm: &Vm, key: i32) -> PyResult<Ref<Str>> {
        if !LOCALE_ITEMS.iter().any(|(_, known)| *known == key.into()) {
            return Err(vm.value_error("unsupported langinfo constant"));
        }
        Ok(fs_decode(vm, &environment(vm)?.locale_text(key)))
    }

    /// Compare two strings in the locale's order.
    #[function]
    fn strcoll(vm: &Vm, os1: &Text, os2: &Text) -> PyResult<i32> {
        Ok(environment(vm)?.collate(&code_points(vm, os1)?, &code_points(vm, os2)?))
    }

    /// Return a key that sorts in the locale's order.
    #[function]
    fn strxfrm(vm: &Vm, string: &Text) -> PyResult<TextBuf> {
        let mut key = TextBuf::default();
        for weight in environment(vm)?.collation_key(&code_points(vm, string)?) {
            if weight > char::MAX.into() {
                return Err(vm.value_error(format!("character U+{weight:x} is not in range")));
            }
            key.push(weight);
        }
        Ok(key)
    }

    /// Return the encoding of text files, which is the same in every locale.
    #[function]
    fn getencoding() -> &'static str {
        "UTF-8"
    }
}
