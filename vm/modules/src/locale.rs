//! `_locale`, and what the rest of the VM takes from the C library's locale.

use std::ffi::CString;
use std::sync::{Mutex, PoisonError};

use taipan_builtins::os::{OrRaise, fs_decode, host};
use taipan_host::{Catalogs, LOCALE_ITEMS, constants, sys};
use taipan_object::prelude::*;
use taipan_text::format::NumberLocale;

use crate::system::{add_constants, c_string, c_text, environment};

pub static MODULE: ModuleDef = ModuleDef::new("_locale", "The native half of locale.")
    .members(&[functions::MEMBERS, messages::MEMBERS])
    .classes(&[&ERROR])
    .init(add_names);

static ERROR: ClassDef =
    ClassDef::new("locale.Error").bases(&[Builtin::Exception.id()]).subclassable();

const NO_MORE_GROUPS: u8 = NumberLocale::NO_MORE_GROUPS;

/// Takes the locale for text from the environment. As in CPython, C's gives way to one with UTF-8,
/// for child processes too.
pub fn adopt_environment(vm: &Vm) {
    let Ok(environment) = host(vm).environment() else { return };
    let set = |name| environment.locale(sys::LC_CTYPE, Some(name));
    let is_c = set(c"").is_none_or(|name| name == b"C");
    let is_forbidden = environment.get("LC_ALL").is_some_and(|it| !it.is_empty())
        || environment.get("PYTHONCOERCECLOCALE").is_some_and(|it| it == b"0");
    if is_c && !is_forbidden && set(c"C.UTF-8").is_some() {
        _ = environment.set(c"LC_CTYPE", c"C.UTF-8");
    }
}

/// That of text files by default. C's locale counts as UTF-8.
pub fn encoding(vm: &Vm) -> Ref<Str> {
    let name = host(vm).environment().map(|_| host(vm).locale().locale_text(sys::CODESET));
    let name = name.unwrap_or_default();
    fs_decode(vm, if matches!(&*name, b"" | b"ANSI_X3.4-1968") { b"UTF-8" } else { &name })
}

/// One of the locale's own strings.
fn decode(vm: &Vm, bytes: &[u8]) -> PyResult<Ref<Str>> {
    taipan_builtins::codec::decode(vm, bytes, encoding(vm).to_utf8(vm)?, "surrogateescape")
}

pub fn number_locale(vm: &Vm) -> Option<&'static NumberLocale> {
    // A process meets only a few, and a spec can then be copied freely.
    static KNOWN: Mutex<Vec<&NumberLocale>> = Mutex::new(Vec::new());
    let conventions = host(vm).environment().map(|_| host(vm).locale().conventions()).ok()?;
    let ([(_, point), (_, separator), ..], [(_, grouping), _]) =
        (conventions.texts, conventions.groupings);
    if point == b"." && grouping.is_empty() {
        return None;
    }
    let text =
        |bytes| Some(decode(vm, bytes).map_err(|raised| vm.catch(raised)).ok()?.text().to_owned());
    let current =
        NumberLocale { decimal_point: text(&point)?, separator: text(&separator)?, grouping };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains(&&current) {
        known.push(Box::leak(Box::new(current)));
        return known.last().copied();
    }
    known.iter().copied().find(|it| **it == current)
}

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let categories =
        constants!(LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME);
    for constants in [categories, LOCALE_ITEMS, &[("CHAR_MAX", NO_MORE_GROUPS.into())]] {
        add_constants(vm, namespace, constants);
    }
    Ok(())
}

fn code_points(vm: &Vm, text: &Text) -> PyResult<Vec<u32>> {
    // The C library gets a second copy, and makes a key that is several times as long.
    vm.check_room_for_library(text.byte_len() * 8 * size_of::<u32>())?;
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
        let mut current = host(vm).locale().name(category);
        // Only a change needs the grant. A VM without it has no variables, so its default is C's.
        let is_c = |category| host(vm).locale().name(category).is_some_and(|name| name == b"C");
        let stays = |name: &[u8]| {
            current.as_deref() == Some(name)
                || matches!(name, b"" | b"C" | b"POSIX")
                    && [sys::LC_COLLATE, sys::LC_MONETARY, sys::LC_NUMERIC, sys::LC_TIME].map(is_c)
                        == [true; 4]
        };
        if host(vm).environment().is_ok() || name.as_ref().is_some_and(|it| !stays(it.as_bytes())) {
            current = environment(vm)?.locale(category, name.as_deref());
        }
        Ok(fs_decode(vm, &current.ok_or_else(|| vm.raise(&ERROR, complaint))?))
    }

    /// Return how numbers and money are written.
    #[function]
    fn localeconv(vm: &Vm) -> PyResult<Ref<Dict>> {
        let (conventions, all) = (host(vm).locale().conventions(), vm.new_dict());
        for (name, text) in conventions.texts {
            all.set_name(name, decode(vm, &text)?.into());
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
        decode(vm, &host(vm).locale().locale_text(key))
    }

    /// Compare two strings in the locale's order.
    #[function]
    fn strcoll(vm: &Vm, os1: &Text, os2: &Text) -> PyResult<i32> {
        Ok(host(vm).locale().collate(&code_points(vm, os1)?, &code_points(vm, os2)?))
    }

    /// Return a key that sorts in the locale's order.
    #[function]
    fn strxfrm(vm: &Vm, string: &Text) -> PyResult<TextBuf> {
        let mut key = TextBuf::default();
        for weight in host(vm).locale().collation_key(&code_points(vm, string)?) {
            if weight > char::MAX.into() {
                return Err(vm.value_error(format!("character U+{weight:x} is not in range")));
            }
            key.push(weight);
        }
        Ok(key)
    }

    /// Return the locale's encoding.
    #[function]
    fn getencoding(vm: &Vm) -> Ref<Str> {
        encoding(vm)
    }
}

fn catalogs(vm: &Vm) -> PyResult<Catalogs> {
    host(vm).catalogs().or_raise(vm)
}

fn optional_text(vm: &Vm, value: &Value) -> PyResult<Option<CString>> {
    let refuse =
        || vm.type_error(format!("argument must be str or None, not {}", vm.type_name(value)));
    value.unless_none().map(|text| c_text(vm, text.as_str().ok_or_else(refuse)?)).transpose()
}

#[natives]
mod messages {
    /// Return the C library's translation of a message.
    #[function]
    fn gettext(vm: &Vm, msg: &Str) -> PyResult<Ref<Str>> {
        dgettext(vm, Value::none(), msg)
    }

    /// As `gettext`, in a domain. None is the current one.
    #[function]
    fn dgettext(vm: &Vm, domain: &Value, msg: &Str) -> PyResult<Ref<Str>> {
        dcgettext(vm, domain, msg, sys::LC_MESSAGES)
    }

    /// As `dgettext`, in the locale of a category.
    #[function]
    fn dcgettext(vm: &Vm, domain: &Value, msg: &Str, category: i32) -> PyResult<Ref<Str>> {
        let (domain, message) = (optional_text(vm, domain)?, c_text(vm, msg)?);
        decode(vm, &catalogs(vm)?.translate(domain.as_deref(), &message, category))
    }

    /// Set the current domain unless it is None, and return it.
    #[function]
    fn textdomain(vm: &Vm, domain: &Value) -> PyResult<Ref<Str>> {
        decode(vm, &catalogs(vm)?.set_domain(optional_text(vm, domain)?.as_deref()).or_raise(vm)?)
    }

    /// Set the folder of a domain's catalogs unless it is None, and return it.
    #[function]
    fn bindtextdomain(vm: &Vm, domain: &Str, dir: &Value) -> PyResult<Ref<Str>> {
        if domain.is_empty() {
            return Err(vm.value_error("domain must be a non-empty string"));
        }
        let folder = dir.unless_none().map(|folder| c_string(vm, folder)).transpose()?;
        let folder = catalogs(vm)?.set_folder(&c_text(vm, domain)?, folder.as_deref());
        Ok(fs_decode(vm, &folder.or_raise(vm)?))
    }

    /// Set the encoding of a domain's translations unless it is None, and return it.
    #[function]
    fn bind_textdomain_codeset(
        vm: &Vm,
        #[named] domain: &Str,
        codeset: &Value,
    ) -> PyResult<Option<Ref<Str>>> {
        let (domain, encoding) = (c_text(vm, domain)?, optional_text(vm, codeset)?);
        Ok(catalogs(vm)?.set_encoding(&domain, encoding.as_deref()).map(|it| fs_decode(vm, &it)))
    }
}
