//! `_string`: the parser of `str.format`, for `string.Formatter`.

use std::cell::Cell;

use taipan_builtins::iterator::{iterator_class, itself};
use taipan_object::prelude::*;
use taipan_text::template::braces::{self, Accessor, Error, Key};

pub static MODULE: ModuleDef =
    ModuleDef::new("_string", "The parser of format strings.").members(&[functions::MEMBERS]);

static PIECES: ClassDef =
    iterator_class::<Cursor>("formatteriterator").members(&[itself::MEMBERS, pieces::MEMBERS]);
static ACCESSORS: ClassDef =
    iterator_class::<Cursor>("fieldnameiterator").members(&[itself::MEMBERS, accessors::MEMBERS]);

#[derive(Payload)]
#[payload(PIECES)]
struct Cursor {
    text: Ref<Str>,
    offset: Cell<usize>,
}

impl Cursor {
    fn new(vm: &Vm, class: &'static ClassDef, text: &Value) -> PyResult<Ref<Native<Cursor>>> {
        let refuse = || vm.type_error(format!("expected str, got {}", vm.type_name(text)));
        let text = text.as_str().ok_or_else(refuse)?.to_ref();
        vm.new_instance(vm.class(class), Cursor { text, offset: Cell::new(0) })
    }

    fn read<'a, T>(&'a self, vm: &Vm, parse: fn(&mut &'a Text) -> Result<T, Error>) -> PyResult<T> {
        let mut rest = &self.text.text()[self.offset.get()..];
        let parsed = parse(&mut rest);
        self.offset.set(self.text.byte_len() - rest.byte_len());
        parsed.map_err(|message| vm.value_error(message))
    }
}

fn key_value(vm: &Vm, key: Key<'_>) -> PyResult {
    match key {
        Key::Number(number) => vm.value(number),
        Key::Name(name) => vm.value(name),
    }
}

#[natives]
mod pieces {
    #[method]
    fn __next__(vm: &Vm, cursor: &Native<Cursor>) -> PyResult<Option<Value>> {
        let Some(piece) = cursor.read(vm, braces::next_piece)? else { return Ok(None) };
        let field = piece.field.as_ref();
        let conversion = field.and_then(|field| field.conversion).map(|point| vm.new_char(point));
        vm.value((piece.literal, field.map(|it| it.name), field.map(|it| it.spec), conversion))
            .map(Some)
    }
}

#[natives]
mod accessors {
    #[method]
    fn __next__(vm: &Vm, cursor: &Native<Cursor>) -> PyResult<Option<(bool, Value)>> {
        Ok(match cursor.read(vm, braces::next_accessor)? {
            Some(Accessor::Attribute(name)) => Some((true, vm.value(name)?)),
            Some(Accessor::Item(key)) => Some((false, key_value(vm, key)?)),
            None => None,
        })
    }
}

#[natives("_string")]
mod functions {
    /// Iterate over the literal text, field name, format spec and conversion of each piece.
    #[function]
    fn formatter_parser(vm: &Vm, template: &Value) -> PyResult<Ref<Native<Cursor>>> {
        Cursor::new(vm, &PIECES, template)
    }

    /// The key of the argument, and an iterator over the attributes and items that follow.
    #[function]
    fn formatter_field_name_split(vm: &Vm, name: &Value) -> PyResult {
        let cursor = Cursor::new(vm, &ACCESSORS, name)?;
        vm.value((key_value(vm, cursor.read(vm, braces::first_key)?)?, cursor))
    }
}
