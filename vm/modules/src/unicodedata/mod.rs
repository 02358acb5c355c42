//! `unicodedata`.

mod normalization;
mod tables;

use taipan_object::native::Member;
use taipan_object::prelude::*;
use taipan_text::codec::is_surrogate;
use taipan_text::unicode;

use self::normalization::Form;
use crate::arguments::single_character;

pub static MODULE: ModuleDef = ModuleDef::new("unicodedata", "The Unicode Character Database.")
    .classes(&[&DATABASE])
    .init(add_functions);

static DATABASE: ClassDef =
    ClassDef::new("unicodedata.UCD").payload::<Database>().members(&[methods::MEMBERS]);

/// The module's functions are the methods of the current database.
fn add_functions(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let current = vm.new_native(Database { is_3_2: false });
    for function in methods::MEMBERS.iter().filter_map(Member::function) {
        namespace
            .set_name(function.name, vm.new_native_function(function, current.to_value()).into());
    }
    namespace.set_name("unidata_version", vm.get_attr(current.as_value(), "unidata_version")?);
    namespace.set_name("ucd_3_2_0", vm.new_native(Database { is_3_2: true }).into());
    Ok(())
}

/// That of version 3.2 is the current one with a table of changes.
#[derive(Payload)]
#[payload(DATABASE)]
struct Database {
    is_3_2: bool,
}

type This = Native<Database>;

struct Character(u32);

impl FromArg<'_> for Character {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<Character> {
        single_character(vm, value).map(Character).map_err(|found| match value.as_str() {
            Some(_) => vm.type_error(format!(
                "{}(): argument must be a unicode character, not {found}",
                parameter.signature.name
            )),
            None => parameter.mismatch(vm, "a unicode character", value),
        })
    }
}

impl Database {
    /// `None` if this version does not know the code point.
    fn known(&self, vm: &Vm, Character(point): Character) -> Option<u32> {
        (!self.is_3_2 || tables::is_in(vm, "3.2", point)).then_some(point)
    }

    fn former(&self, vm: &Vm, property: &'static str, point: u32) -> Option<&'static str> {
        self.is_3_2.then(|| tables::former(vm, property, point)).flatten()
    }

    fn is_in(&self, vm: &Vm, set: &str, point: u32) -> bool {
        match self.is_3_2 {
            true => tables::is_in(vm, &format!("{set}-3.2"), point),
            false => tables::is_in(vm, set, point),
        }
    }

    /// The character to give to the normalizer.
    fn normalized_as(&self, vm: &Vm, point: u32) -> Option<char> {
        let replacement = self.is_3_2.then(|| tables::former_replacement(vm, point));
        replacement.flatten().or_else(|| self.assigned(vm, Character(point)))
    }

    /// The crates' tables may be of a later version, which only adds characters.
    fn assigned(&self, vm: &Vm, character: Character) -> Option<char> {
        let point = self
            .known(vm, character)
            .filter(|it| unicode::category(*it) != unicode::Category::Unassigned);
        char::from_u32(point?)
    }
}

fn or_default(
    vm: &Vm,
    found: Option<impl IntoValue>,
    default: Option<Value>,
    complaint: &str,
) -> PyResult {
    found.map_or_else(|| default.ok_or_else(|| vm.value_error(complaint)), |found| vm.value(found))
}

/// No code point before this one combines with another.
const FIRST_MARK: u32 = 0x300;

fn bidirectional_class(character: char) -> &'static str {
    macro_rules! name_of {
        ($($class:ident)*) => {
            match unicode_bidi::bidi_class(character) {
                $(unicode_bidi::BidiClass::$class => stringify!($class),)*
            }
        };
    }
    match character {
        'a'..='z' | 'A'..='Z' => "L",
        _ => name_of!(AL AN B BN CS EN ES ET FSI L LRE LRI LRO NSM ON PDF PDI R RLE RLI RLO S WS),
    }
}

#[natives("unicodedata")]
mod methods {
    #[getter]
    fn unidata_version(database: &This) -> &'static str {
        if database.is_3_2 { "3.2.0" } else { "16.0.0" }
    }

    /// The value of a decimal digit.
    #[method]
    fn decimal(vm: &Vm, database: &This, chr: Character, default: Option<Value>) -> PyResult {
        let found = match database.former(vm, "decimal", chr.0) {
            Some(value) => value.parse().ok(),
            None => database.known(vm, chr).and_then(unicode::decimal_value),
        };
        or_default(vm, found, default, "not a decimal")
    }

    /// The value of a digit of any kind.
    #[method]
    fn digit(vm: &Vm, _: &This, chr: Character, default: Option<Value>) -> PyResult {
        or_default(vm, unicode::digit_value(chr.0), default, "not a digit")
    }

    /// The value of a numeral, as a float.
    #[method]
    fn numeric(vm: &Vm, database: &This, chr: Character, default: Option<Value>) -> PyResult {
        let found = match database.former(vm, "numeric", chr.0) {
            Some(value) => value.parse().ok(),
            None => database.known(vm, chr).and_then(unicode::numeric_value),
        };
        or_default(vm, found, default, "not a numeric character")
    }

    /// The name of a character.
    #[method]
    fn name(vm: &Vm, database: &This, chr: Character, default: Option<Value>) -> PyResult {
        or_default(vm, database.known(vm, chr).and_then(unicode::name), default, "no such name")
    }

    /// The character with this name.
    #[method]
    fn lookup(vm: &Vm, _: &This, name: crate::codecs::TextOrBytes) -> PyResult<Ref<Str>> {
        let name = name.0.bytes();
        unicode::lookup(&name).map(|point| vm.new_char(point)).ok_or_else(|| {
            vm.raise(
                Builtin::KeyError,
                format!("undefined character name '{}'", String::from_utf8_lossy(&name)),
            )
        })
    }

    /// The general category, such as "Lu".
    #[method]
    fn category(vm: &Vm, database: &This, chr: Character) -> &'static str {
        database.former(vm, "category", chr.0).unwrap_or_else(|| {
            database.known(vm, chr).map_or("Cn", |point| unicode::category(point).abbreviation())
        })
    }

    /// The class in the bidirectional algorithm, or "" for a code point that is not assigned.
    #[method]
    fn bidirectional(vm: &Vm, database: &This, chr: Character) -> &'static str {
        let former = database.former(vm, "bidirectional", chr.0);
        if let Some(class) = former.or(is_surrogate(chr.0).then_some("L")) {
            return class;
        }
        database.assigned(vm, chr).map_or("", bidirectional_class)
    }

    /// The canonical combining class.
    #[method]
    fn combining(vm: &Vm, database: &This, chr: Character) -> u8 {
        if chr.0 < FIRST_MARK {
            return 0;
        }
        database.assigned(vm, chr).map_or(0, unicode_normalization::char::canonical_combining_class)
    }

    /// 1 if the character is mirrored in text that runs from right to left, and otherwise 0.
    #[method]
    fn mirrored(vm: &Vm, database: &This, chr: Character) -> u8 {
        database.is_in(vm, "mirrored", chr.0).into()
    }

    /// The width class in East Asian typography, such as "W".
    #[method]
    fn east_asian_width(vm: &Vm, database: &This, chr: Character) -> &'static str {
        if (0x20..0x7f).contains(&chr.0) {
            return "Na";
        }
        ["W", "A", "Na", "F", "H"]
            .into_iter()
            .find(|it| database.is_in(vm, it, chr.0))
            .unwrap_or("N")
    }

    /// The code points that the character is made of, in hexadecimal and after any tag, or "".
    #[method]
    fn decomposition(vm: &Vm, database: &This, chr: Character) -> String {
        database.assigned(vm, chr).and_then(|it| tables::decomposition(vm, it)).unwrap_or_default()
    }

    /// The text in the normal form NFC, NFKC, NFD or NFKD.
    #[method]
    fn normalize(vm: &Vm, database: &This, form: Form, unistr: &Str) -> PyResult<Ref<Str>> {
        if unistr.is_ascii() || !database.is_3_2 && form.surely_holds(unistr) {
            return Ok(unistr.substring(vm, 0..unistr.len()));
        }
        form.string(vm, unistr, |point| database.normalized_as(vm, point))
    }

    /// Whether `normalize` would change nothing.
    #[method]
    fn is_normalized(vm: &Vm, database: &This, form: Form, unistr: &Str) -> PyResult<bool> {
        let known = |point| database.normalized_as(vm, point);
        let mut original = unistr.code_points();
        let is_same = |point| original.next() == Some(point);
        Ok(unistr.is_ascii()
            || !database.is_3_2 && form.surely_holds(unistr)
            || form.produces(unistr, known, is_same) && original.next().is_none())
    }
}
