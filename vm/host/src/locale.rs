//! The C library's locale, which the whole process shares.

use std::ffi::{CStr, c_char};

use crate::error::copied;
use crate::{Environment, lock_statics};

/// How the locale writes numbers and money, under the names of C's `lconv`.
pub struct Conventions {
    pub texts: [(&'static str, Vec<u8>); 8],
    pub groupings: [(&'static str, Vec<u8>); 2],
    pub numbers: [(&'static str, c_char); 8],
}

/// Null-terminated. The C library's wide characters are code points.
fn wide(points: &[u32]) -> Vec<libc::wchar_t> {
    points.iter().map(|point| *point as _).chain([0]).collect()
}

unsafe extern "C" {
    fn wcscoll(left: *const libc::wchar_t, right: *const libc::wchar_t) -> i32;
    fn wcsxfrm(key: *mut libc::wchar_t, text: *const libc::wchar_t, room: usize) -> usize;
}

/// Reads the locale. Only [`Environment::locale`] changes it.
#[derive(Clone, Copy)]
pub struct Locale(pub(crate) ());

fn set_locale(category: i32, name: Option<&CStr>) -> Option<Vec<u8>> {
    let _statics = lock_statics();
    // SAFETY: the name is optional, and the result is copied at once.
    unsafe {
        let current = libc::setlocale(category, name.map_or(std::ptr::null(), CStr::as_ptr));
        (!current.is_null()).then(|| copied(current))
    }
}

impl Environment {
    /// Sets an `LC_*` category if a name is given. Returns its locale, or `None` if it is refused.
    pub fn locale(self, category: i32, name: Option<&CStr>) -> Option<Vec<u8>> {
        set_locale(category, name)
    }
}

impl Locale {
    /// The locale of an `LC_*` category.
    pub fn name(self, category: i32) -> Option<Vec<u8>> {
        set_locale(category, None)
    }

    /// One of the locale's strings, or a list of them with semicolons between.
    ///
    /// # Panics
    /// Unless the item is in [`LOCALE_ITEMS`], since others are not strings.
    pub fn locale_text(self, item: i32) -> Vec<u8> {
        assert!(LOCALE_ITEMS.iter().any(|(_, known)| *known == item.into()));
        let _statics = lock_statics();
        // SAFETY: the item is a string, or the first of as many as glibc says. All are copied at once.
        unsafe {
            let count = match item {
                libc::ERA if cfg!(target_env = "gnu") => libc::nl_langinfo(ERA_COUNT).addr() as u32,
                libc::ALT_DIGITS if cfg!(target_env = "gnu") => 100,
                _ => 1,
            };
            let mut next = libc::nl_langinfo(item);
            let texts = (0..count).map_while(|_| {
                let text = Some(copied(next)).filter(|text| !text.is_empty())?;
                next = next.add(text.len() + 1);
                Some(text)
            });
            texts.collect::<Vec<_>>().join(&b';')
        }
    }

    pub fn conventions(self) -> Conventions {
        let _statics = lock_statics();
        // SAFETY: the structure and its strings last while the lock is held.
        unsafe {
            let raw = &*libc::localeconv();
            macro_rules! fields {
                ($read:expr; $($name:ident)*) => { [$((stringify!($name), $read(raw.$name))),*] };
            }
            Conventions {
                texts: fields!(copied; decimal_point thousands_sep int_curr_symbol currency_symbol
                    mon_decimal_point mon_thousands_sep positive_sign negative_sign),
                groupings: fields!(copied; grouping mon_grouping),
                numbers: fields!(c_char::from; int_frac_digits frac_digits p_cs_precedes
                    p_sep_by_space n_cs_precedes n_sep_by_space p_sign_posn n_sign_posn),
            }
        }
    }

    /// Negative, zero or positive, as `left` sorts before, with or after `right`.
    pub fn collate(self, left: &[u32], right: &[u32]) -> i32 {
        let _statics = lock_statics();
        // SAFETY: both strings are terminated.
        unsafe { wcscoll(wide(left).as_ptr(), wide(right).as_ptr()) }
    }

    /// Numbers whose plain order is that of [`Locale::collate`].
    pub fn collation_key(self, text: &[u32]) -> Vec<u32> {
        let text = wide(text);
        let _statics = lock_statics();
        // SAFETY: the first call only measures, and the second has room for the terminator too.
        unsafe {
            let length = wcsxfrm(std::ptr::null_mut(), text.as_ptr(), 0);
            let mut key = vec![0_u32; length + 1];
            wcsxfrm(key.as_mut_ptr().cast(), text.as_ptr(), key.len());
            key.truncate(length);
            key
        }
    }
}

/// `_NL_TIME_ERA_NUM_ENTRIES` of glibc.
const ERA_COUNT: i32 = libc::ERA_T_FMT + 1;

pub const LOCALE_ITEMS: &[(&str, i64)] = crate::constants!(
    CODESET D_T_FMT D_FMT T_FMT T_FMT_AMPM AM_STR PM_STR RADIXCHAR THOUSEP YESEXPR NOEXPR CRNCYSTR
    ERA_D_FMT ERA_D_T_FMT ERA_T_FMT DAY_1 DAY_2 DAY_3 DAY_4 DAY_5 DAY_6 DAY_7 ABDAY_1 ABDAY_2 ABDAY_3
    ABDAY_4 ABDAY_5 ABDAY_6 ABDAY_7 MON_1 MON_2 MON_3 MON_4 MON_5 MON_6 MON_7 MON_8 MON_9 MON_10
    MON_11 MON_12 ABMON_1 ABMON_2 ABMON_3 ABMON_4 ABMON_5 ABMON_6 ABMON_7 ABMON_8 ABMON_9 ABMON_10
    ABMON_11 ABMON_12 ERA ALT_DIGITS _DATE_FMT=0x2006c
);
