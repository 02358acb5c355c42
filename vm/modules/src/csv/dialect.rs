//! The conventions that a file follows.

use taipan_object::prelude::*;

pub(super) static DIALECT: ClassDef = ClassDef::new("_csv.Dialect")
    .doc("The conventions that a file of delimited text follows.")
    .payload::<Dialect>()
    .subclassable()
    .members(&[methods::MEMBERS]);

#[derive(Clone, Copy, PartialEq, Eq, Trace)]
pub(super) enum Quoting {
    Minimal,
    All,
    NonNumeric,
    None,
    Strings,
    NotNull,
}

#[derive(Payload)]
#[payload(DIALECT)]
pub(super) struct Dialect {
    pub delimiter: u32,
    pub quote: Option<u32>,
    pub escape: Option<u32>,
    pub line_end: Ref<Str>,
    pub quoting: Quoting,
    pub doubles_quotes: bool,
    pub skips_spaces: bool,
    pub is_strict: bool,
}

pub(super) const SPACE: u32 = b' ' as u32;

pub(super) fn is_line_break(point: u32) -> bool {
    matches!(point, 10 | 13)
}

/// The settings that the constructor was given, over those of another dialect.
struct Given<'a> {
    vm: &'a Vm,
    base: Option<Value>,
}

impl Given<'_> {
    fn get(&self, name: &str, given: Option<&Value>) -> PyResult<Option<Value>> {
        match (given, &self.base) {
            (None, Some(base)) => self.vm.find_attr(base, name),
            _ => Ok(given.cloned()),
        }
    }

    fn flag(&self, name: &str, given: Option<&Value>, default: bool) -> PyResult<bool> {
        self.get(name, given)?.map_or(Ok(default), |value| self.vm.is_true(&value))
    }

    fn character(
        &self,
        name: &str,
        given: Option<&Value>,
        default: Option<u8>,
    ) -> PyResult<Option<u32>> {
        let is_optional = name != "delimiter";
        match self.get(name, given)? {
            None => Ok(default.map(u32::from)),
            Some(value) if value.is_none() && is_optional => Ok(None),
            Some(value) => {
                crate::arguments::single_character(self.vm, &value).map(Some).map_err(|found| {
                    let or_none = if is_optional { " or None" } else { "" };
                    self.vm.type_error(format!(
                        "\"{name}\" must be a unicode character{or_none}, not {found}"
                    ))
                })
            }
        }
    }

    fn line_end(&self, given: Option<&Value>) -> PyResult<Ref<Str>> {
        let vm = self.vm;
        self.get("lineterminator", given)?.map_or(Ok(vm.new_str("\r\n")), Value::into_ref).map_err(
            |other| {
                vm.type_error(format!(
                    "\"lineterminator\" must be a string, not {}",
                    vm.type_name(&other)
                ))
            },
        )
    }

    fn quoting(&self, given: Option<&Value>) -> PyResult<Option<Quoting>> {
        use Quoting::*;
        let Some(value) = self.get("quoting", given)? else { return Ok(Option::None) };
        if !value.is_exactly(Builtin::Int) {
            return Err(self.vm.type_error("\"quoting\" must be an integer"));
        }
        let mut styles = [Minimal, All, NonNumeric, None, Strings, NotNull].into_iter();
        let style = styles.find(|style| value.as_small_int() == Some(*style as i64));
        style.map(Some).ok_or_else(|| self.vm.type_error("bad \"quoting\" value"))
    }
}

impl Dialect {
    fn check(&self, vm: &Vm) -> PyResult<()> {
        if self.quote.is_none() && self.quoting != Quoting::None {
            return Err(vm.type_error("quotechar must be set if quoting enabled"));
        }
        let special = [
            ("delimiter", Some(self.delimiter)),
            ("escapechar", self.escape),
            ("quotechar", self.quote),
        ];
        for (position, (name, point)) in special.iter().enumerate() {
            let Some(point) = *point else { continue };
            let problem =
                if is_line_break(point) || point == SPACE && self.skips_spaces && position > 0 {
                    String::new()
                } else if self.line_end.code_points().any(|other| other == point) {
                    " or lineterminator".to_owned()
                } else if let Some((other, _)) =
                    special[position + 1..].iter().find(|it| it.1 == Some(point))
                {
                    format!(" or {other}")
                } else {
                    continue;
                };
            return Err(vm.value_error(format!("bad {name}{problem} value")));
        }
        Ok(())
    }
}

#[natives("Dialect")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] dialect: Option<Value>,
        delimiter: Option<&Value>,
        doublequote: Option<&Value>,
        escapechar: Option<&Value>,
        lineterminator: Option<&Value>,
        quotechar: Option<&Value>,
        quoting: Option<&Value>,
        skipinitialspace: Option<&Value>,
        strict: Option<&Value>,
    ) -> PyResult {
        let resolve = |base: Value| {
            if base.as_str().is_some() { crate::csv::registered(vm, &base) } else { Ok(base) }
        };
        let given = Given { vm, base: dialect.map(resolve).transpose()? };
        let changes = [
            delimiter,
            doublequote,
            escapechar,
            lineterminator,
            quotechar,
            quoting,
            skipinitialspace,
            strict,
        ];
        if let Some(same) = given
            .base
            .as_ref()
            .filter(|it| vm.is_a(it, &DIALECT) && changes.iter().all(Option::is_none))
        {
            return Ok(same.clone());
        }
        let quote = given.character("quotechar", quotechar, Some(b'"'))?;
        let made = Dialect {
            delimiter: given.character("delimiter", delimiter, Some(b','))?.unwrap_or_default(),
            quote,
            escape: given.character("escapechar", escapechar, None)?,
            line_end: given.line_end(lineterminator)?,
            quoting: given
                .quoting(quoting)?
                .unwrap_or(quote.map_or(Quoting::None, |_| Quoting::Minimal)),
            doubles_quotes: given.flag("doublequote", doublequote, true)?,
            skips_spaces: given.flag("skipinitialspace", skipinitialspace, false)?,
            is_strict: given.flag("strict", strict, false)?,
        };
        made.check(vm)?;
        vm.value(vm.new_instance(class, made))
    }

    #[method(alias = "__reduce_ex__")]
    fn __reduce__(vm: &Vm, dialect: &Value, _: Args<'_>) -> PyResult {
        Err(vm.type_error(format!("cannot pickle '{}' instances", vm.class_of(dialect).name())))
    }

    #[getter]
    fn delimiter(vm: &Vm, dialect: &Native<Dialect>) -> Ref<Str> {
        vm.new_char(dialect.delimiter)
    }

    #[getter]
    fn quotechar(vm: &Vm, dialect: &Native<Dialect>) -> Option<Ref<Str>> {
        dialect.quote.map(|point| vm.new_char(point))
    }

    #[getter]
    fn escapechar(vm: &Vm, dialect: &Native<Dialect>) -> Option<Ref<Str>> {
        dialect.escape.map(|point| vm.new_char(point))
    }

    #[getter]
    fn lineterminator(dialect: &Native<Dialect>) -> &Str {
        &dialect.line_end
    }

    #[getter]
    fn quoting(dialect: &Native<Dialect>) -> u8 {
        dialect.quoting as u8
    }

    #[getter]
    fn doublequote(dialect: &Native<Dialect>) -> bool {
        dialect.doubles_quotes
    }

    #[getter]
    fn skipinitialspace(dialect: &Native<Dialect>) -> bool {
        dialect.skips_spaces
    }

    #[getter]
    fn strict(dialect: &Native<Dialect>) -> bool {
        dialect.is_strict
    }
}
