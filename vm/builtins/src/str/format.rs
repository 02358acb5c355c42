//! `str.format` and its kin.

use taipan_object::prelude::*;
use taipan_text::format::Spec;
use taipan_text::template::braces::{self, Accessor, Key};

/// Where replacement fields find their values.
#[derive(Clone, Copy)]
enum Arguments<'a> {
    Call(Args<'a>),
    Mapping(&'a Value),
}

#[derive(Clone, Copy)]
enum Numbering {
    Undecided,
    Manual,
    /// With the position that the next `{}` takes.
    Automatic(usize),
}

struct Formatter<'a> {
    vm: &'a Vm,
    arguments: Arguments<'a>,
    numbering: Numbering,
}

/// A field's spec may have fields, but theirs may not.
const MOST_NESTING: u32 = 2;

fn format(vm: &Vm, template: &Text, arguments: Arguments<'_>) -> PyResult<Ref<Str>> {
    Formatter { vm, arguments, numbering: Numbering::Undecided }.expand(template, MOST_NESTING)
}

impl Formatter<'_> {
    fn expand(&mut self, mut template: &Text, levels: u32) -> PyResult<Ref<Str>> {
        let vm = self.vm;
        let levels =
            levels.checked_sub(1).ok_or_else(|| vm.value_error("Max string recursion exceeded"))?;
        let mut out = TextBuf::with_capacity(template.byte_len() + 112);
        while let Some(piece) =
            braces::next_piece(&mut template).map_err(|it| vm.value_error(it))?
        {
            out.push_text(piece.literal);
            let Some(field) = piece.field else { continue };
            let value = convert(vm, self.evaluate(field.name)?, field.conversion)?;
            let expanded =
                field.spec_has_fields.then(|| self.expand(field.spec, levels)).transpose()?;
            let spec = expanded.as_deref().map_or(field.spec, Str::text);
            // A string that is the whole result need not be copied.
            if out.is_empty() && template.is_empty() && value.is_exactly(Builtin::Str) {
                return vm.format(&value, &vm.new_str(spec));
            }
            vm.write_formatted(&mut out, &value, spec)?;
        }
        vm.try_new_str(&out)
    }

    fn evaluate(&mut self, mut name: &Text) -> PyResult {
        let vm = self.vm;
        let mut value = match braces::first_key(&mut name).map_err(|it| vm.value_error(it))? {
            Key::Name(name) if name.is_empty() => self.positional(None)?,
            Key::Name(name) => self.named(name)?,
            Key::Number(position) => self.positional(Some(position))?,
        };
        while let Some(accessor) =
            braces::next_accessor(&mut name).map_err(|it| vm.value_error(it))?
        {
            value = match accessor {
                Accessor::Attribute(name) => vm.get_attr(&value, &vm.intern(name))?,
                Accessor::Item(Key::Number(index)) => vm.get_item(&value, &vm.value(index)?)?,
                Accessor::Item(Key::Name(key)) => vm.get_item(&value, &vm.value(key)?)?,
            };
        }
        Ok(value)
    }

    fn positional(&mut self, given: Option<usize>) -> PyResult {
        const AUTOMATIC: &str = "automatic field numbering";
        const MANUAL: &str = "manual field specification";
        let vm = self.vm;
        let switch = |from, to| Err(vm.value_error(format!("cannot switch from {from} to {to}")));
        let position;
        (position, self.numbering) = match (given, self.numbering) {
            (Some(_), Numbering::Automatic(_)) => return switch(AUTOMATIC, MANUAL),
            (None, Numbering::Manual) => return switch(MANUAL, AUTOMATIC),
            (Some(position), _) => (position, Numbering::Manual),
            (None, Numbering::Undecided) => (0, Numbering::Automatic(1)),
            (None, Numbering::Automatic(next)) => (next, Numbering::Automatic(next + 1)),
        };
        let Arguments::Call(args) = self.arguments else {
            return Err(vm.value_error("Format string contains positional fields"));
        };
        args.positional().get(position).cloned().ok_or_else(|| {
            vm.index_error(format!(
                "Replacement index {position} out of range for positional args tuple"
            ))
        })
    }

    fn named(&self, name: &Text) -> PyResult {
        let key = || Value::from(self.vm.new_str(name));
        match self.arguments {
            Arguments::Mapping(mapping) => self.vm.get_item(mapping, &key()),
            Arguments::Call(args) => {
                let found = args.keywords().iter().find(|(keyword, _)| keyword.text() == name);
                found.map(|(_, value)| value.clone()).ok_or_else(|| self.vm.key_error(&key()))
            }
        }
    }
}

fn convert(vm: &Vm, value: Value, conversion: Option<u32>) -> PyResult {
    let Some(point) = conversion else { return Ok(value) };
    let shown = match char::from_u32(point) {
        Some('\0') => return Ok(value),
        Some('r') => return vm.value(vm.repr(&value)),
        Some('s') => return vm.value(vm.str(&value)),
        Some('a') => return vm.value(vm.ascii(&value)),
        Some(visible @ '!'..='~') => visible.to_string(),
        _ => format!("\\x{point:x}"),
    };
    Err(vm.value_error(format!("Unknown conversion specifier {shown}")))
}

#[natives("str")]
pub(super) mod methods {
    /// A copy with each field in braces replaced by the argument that it names.
    #[method]
    fn format(vm: &Vm, template: &Text, args: Args<'_>) -> PyResult<Ref<Str>> {
        super::format(vm, template, Arguments::Call(args))
    }

    /// As `format`, with the values that `mapping` has.
    #[method]
    fn format_map(vm: &Vm, template: &Text, mapping: &Value) -> PyResult<Ref<Str>> {
        super::format(vm, template, Arguments::Mapping(mapping))
    }

    /// Pad or cut the text as `format_spec` says.
    #[method]
    fn __format__(vm: &Vm, text: &Value, format_spec: &Text) -> PyResult {
        if format_spec.is_empty() {
            return vm.value(vm.str(text));
        }
        let (mut out, spec) = (TextBuf::new(), vm.parse_spec(format_spec, text)?);
        let is_unchanged = text.is_unchanged_by(&spec);
        let written = match is_unchanged {
            // The spec must still suit a string.
            true => taipan_text::format::text(&mut out, Text::new(""), &Spec { width: 0, ..spec }),
            false => text.write_with_spec(&mut out, &spec),
        };
        written.map_err(|error| vm.format_error(&error, text))?;
        if is_unchanged { Ok(text.clone()) } else { vm.value(out) }
    }
}
