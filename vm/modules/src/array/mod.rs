//! `array`: sequences of C numbers.

mod conversion;
mod kind;
mod pickling;
mod quick;
mod sequence;

use taipan_builtins::buffer::{self, ByteString, Memory};
use taipan_builtins::container;
use taipan_object::prelude::*;

use self::kind::Kind;
use crate::arguments::single_character;

pub static MODULE: ModuleDef =
    ModuleDef::new("array", "Compact sequences of numbers or characters.")
        .members(&[constants::MEMBERS, pickling::functions::MEMBERS])
        .classes(&[&ARRAY])
        .init(register_as_sequence);

static ARRAY: ClassDef = ClassDef::new("array.array")
    .doc("A mutable sequence of items of the C type that a type code names.")
    .payload::<Array>()
    .subclassable()
    .with_weak_references()
    .with(flags::SEQUENCE)
    .members(&[
        constructor::MEMBERS,
        sequence::methods::MEMBERS,
        sequence::comparisons::MEMBERS,
        conversion::methods::MEMBERS,
        pickling::methods::MEMBERS,
        buffer::releasing::MEMBERS,
        container::generic::MEMBERS,
    ]);

fn register_as_sequence(vm: &Vm, _: &Dict) -> PyResult<()> {
    let interface = vm.import_from("_collections_abc", "MutableSequence")?;
    vm.call_method(&interface, "register", &[vm.class(&ARRAY).to_value()]).map(drop)
}

#[natives]
mod constants {
    #[constant(name = "typecodes")]
    const TYPE_CODES: &str = kind::TYPE_CODES;

    #[constant(name = "ArrayType")]
    fn array_type(vm: &Vm) -> Value {
        vm.class(&ARRAY).to_value()
    }
}

/// Invariant: the memory holds a whole number of items.
#[derive(Payload)]
#[payload(ARRAY)]
struct Array {
    kind: Untraced<Kind>,
    memory: Memory,
}

type This = Native<Array>;

impl Array {
    fn new(kind: Kind, memory: Memory) -> Array {
        let is_wide = kind.letter == b'l' && size_of::<std::ffi::c_long>() == size_of::<i64>();
        Array {
            kind: Untraced(kind),
            memory: memory.holding(if is_wide { b'q' } else { kind.letter }),
        }
    }

    /// An exact `array` of the same kind.
    fn like(&self, vm: &Vm, bytes: Vec<u8>) -> Ref<This> {
        vm.new_native(Array::new(*self.kind, Memory::new(vm, bytes)))
    }

    #[inline]
    fn len(&self) -> usize {
        self.memory.len() >> self.kind.size().trailing_zeros()
    }

    #[inline]
    fn get(&self, vm: &Vm, position: usize) -> PyResult<Option<Value>> {
        let bytes = self.memory.bytes();
        let item =
            bytes.get(position.saturating_mul(self.kind.size())..).filter(|rest| !rest.is_empty());
        item.map(|item| self.kind.decode(vm, self.kind.scalar.load(item))).transpose()
    }

    /// Sees changes made along the way.
    fn items(&self, vm: &Vm) -> impl Iterator<Item = PyResult> {
        (0..).map_while(move |position| self.get(vm, position).transpose())
    }

    /// Lends the bytes that stand for `bits`.
    #[inline]
    fn with_item<T>(&self, bits: u64, with: impl FnOnce(&[u8]) -> T) -> T {
        let mut item = [0; 8];
        self.kind.scalar.store(&mut item, bits);
        with(&item[..self.kind.size()])
    }

    #[inline]
    fn push(&self, vm: &Vm, value: &Value) -> PyResult<()> {
        self.with_item(self.kind.encode(vm, value)?, |item| self.memory.extend(vm, item))
    }

    fn extend_with_bytes(&self, vm: &Vm, bytes: &[u8]) -> PyResult<()> {
        if !bytes.len().is_multiple_of(self.kind.size()) {
            return Err(vm.value_error("bytes length not a multiple of item size"));
        }
        self.memory.extend(vm, bytes)
    }

    fn fill_from(&self, vm: &Vm, source: &Value) -> PyResult<()> {
        let other = source.payload::<Array>();
        let text = source
            .as_str()
            .map(|_| "str")
            .or(other.filter(|it| it.kind.is_text).map(|_| "unicode array"));
        if let Some(noun) = text.filter(|_| !self.kind.is_text) {
            let code = self.kind.code;
            return Err(vm.type_error(format!(
                "cannot use a {noun} to initialize an array with typecode '{code}'"
            )));
        }
        match (ByteString::of(source), other.filter(|other| *other.kind == *self.kind)) {
            (Some(bytes), _) => self.extend_with_bytes(vm, &bytes.bytes()),
            (_, Some(other)) => self.memory.extend(vm, &other.memory.bytes()),
            _ => vm.items(source)?.try_for_each(|item| self.push(vm, &item?)),
        }
    }
}

#[natives("array")]
mod constructor {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        typecode: &Value,
        initializer: Option<&Value>,
        keywords: Keywords<'_>,
    ) -> PyResult<Ref<This>> {
        container::check_no_keywords(vm, class, &ARRAY, keywords)?;
        let code = single_character(vm, typecode).map_err(|found| {
            vm.type_error(format!("array() argument 1 must be a unicode character, not {found}"))
        })?;
        vm.audit("array.__new__", || (typecode, initializer))?;
        let kind = Kind::of(code).ok_or_else(|| {
            vm.value_error("bad typecode (must be b, B, u, w, h, H, i, I, l, L, q, Q, f or d)")
        })?;
        if kind.code == "u" {
            let message = "The 'u' type code is deprecated and will be removed in Python 3.16";
            vm.warn(Builtin::DeprecationWarning, message)?;
        }
        let array = Array::new(kind, Memory::default());
        initializer.map(|source| array.fill_from(vm, source)).transpose()?;
        vm.new_instance(class, array)
    }

    /// The character that names the type of the items.
    #[getter]
    fn typecode(array: &This) -> &'static str {
        array.kind.code
    }

    /// The bytes that one item takes.
    #[getter]
    fn itemsize(array: &This) -> usize {
        array.kind.size()
    }
}
