//! `_struct`: Python values to and from the bytes of C structs.

mod layout;
mod values;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashbrown::HashTable;
use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_builtins::codec;
use taipan_builtins::iterator::{iterator_class, itself};
use taipan_object::prelude::*;

use self::layout::Layout;

pub static MODULE: ModuleDef =
    ModuleDef::new("_struct", "Convert between Python values and C structs.")
        .members(&[functions::MEMBERS, packing_functions::MEMBERS])
        .classes(&[&STRUCT, &ERROR]);

static ERROR: ClassDef =
    ClassDef::new("struct.error").bases(&[Builtin::Exception.id()]).subclassable();

static STRUCT: ClassDef = ClassDef::new("_struct.Struct")
    .doc("A format that has been read once, for repeated use.")
    .payload::<Struct>()
    .subclassable()
    .with_weak_references()
    .members(&[methods::MEMBERS, packing_methods::MEMBERS]);

static UNPACKER: ClassDef = iterator_class::<Unpacker>("_struct.unpack_iterator")
    .members(&[itself::MEMBERS, unpacker::MEMBERS]);

#[cold]
fn error(vm: &Vm, message: impl AsRef<Text>) -> Raised {
    vm.raise(&ERROR, message)
}

const MOST_CACHED: usize = 100;

#[derive(Default)]
struct Cache(RefCell<HashTable<Cached>>);

struct Cached {
    /// That of the string, which has it at hand.
    hash: u64,
    text: Box<[u8]>,
    format: Format,
}

#[derive(Clone)]
struct Format(Rc<Layout>);

impl Footprint for Layout {
    fn footprint(&self) -> usize {
        self.runs.footprint()
    }
}

impl Footprint for Format {
    fn footprint(&self) -> usize {
        self.0.footprint()
    }
}

fn format_text<'a>(vm: &Vm, format: &'a Value) -> PyResult<&'a [u8]> {
    match (format.as_str(), format.downcast::<Bytes>()) {
        (Some(text), _) => {
            (!text.is_ascii()).then(|| codec::encode(vm, text, "ascii", "strict")).transpose()?;
            Ok(text.as_bytes())
        }
        (_, Some(bytes)) => Ok(bytes),
        _ => Err(vm.type_error(format!(
            "Struct() argument 1 must be a str or bytes object, not {}",
            vm.type_name(format)
        ))),
    }
}

impl Format {
    fn of(vm: &Vm, format: &Value) -> PyResult<Format> {
        let (text, mut cache) = (format_text(vm, format)?, vm.state::<Cache>().0.borrow_mut());
        let hash = format.as_str().map_or_else(|| vm.hash_bytes(text), Str::hash) as u64;
        if let Some(known) = cache.find(hash, |it| taipan_text::scan::are_same(&it.text, text)) {
            return Ok(known.format.clone());
        }
        let format = Format(Rc::new(Layout::parse(text).map_err(|message| error(vm, message))?));
        if cache.len() == MOST_CACHED {
            cache.clear();
        }
        let cached = Cached { hash, text: text.into(), format: format.clone() };
        cache.insert_unique(hash, cached, |it| it.hash);
        Ok(format)
    }

    /// Where the layout starts in a buffer of `len` bytes. `offset` may count from the end.
    fn place(&self, vm: &Vm, len: usize, offset: isize, is_packing: bool) -> PyResult<usize> {
        let size = self.0.size;
        let (function, verb, lack) = match is_packing {
            true => ("pack_into", "pack", "no space"),
            false => ("unpack_from", "unpack", "not enough data"),
        };
        let start = if offset < 0 { len.checked_add_signed(offset) } else { Some(offset as usize) };
        Err(error(
            vm,
            match start {
                _ if offset < 0 && offset.unsigned_abs() < size => {
                    format!("{lack} to {verb} {size} bytes at offset {offset}")
                }
                None => format!("offset {offset} out of range for {len}-byte buffer"),
                Some(start) if start + size <= len => return Ok(start),
                Some(start) => format!(
                    "{function} requires a buffer of at least {} bytes for {verb}ing {size} bytes \
                     at offset {start} (actual buffer size is {len})",
                    start + size
                ),
            },
        ))
    }

    fn pack_into(&self, vm: &Vm, arguments: &[Value]) -> PyResult<()> {
        let [buffer, offset, values @ ..] = arguments else {
            let missing = if arguments.is_empty() { "buffer" } else { "offset" };
            return Err(error(vm, format!("pack_into expected {missing} argument")));
        };
        let buffer = WritableBuffer::find(vm, buffer)?.ok_or_else(|| {
            let found = vm.type_name(buffer);
            vm.type_error(format!("argument must be read-write bytes-like object, not {found}"))
        })?;
        let (offset, packed) =
            (vm.to_index(offset, Builtin::IndexError)?, self.0.pack(vm, "pack_into", values)?);
        let start = self.place(vm, buffer.len(), offset, true)?;
        buffer.bytes_mut(vm)?[start..][..packed.len()].copy_from_slice(&packed);
        Ok(())
    }

    fn unpack(&self, vm: &Vm, buffer: &Buffer) -> PyResult<Ref<Tuple>> {
        if buffer.len() != self.0.size {
            return Err(error(vm, format!("unpack requires a buffer of {} bytes", self.0.size)));
        }
        self.0.unpack(vm, &buffer.bytes())
    }

    fn unpack_from(&self, vm: &Vm, buffer: &Buffer, offset: isize) -> PyResult<Ref<Tuple>> {
        self.0.unpack(vm, &buffer.bytes()[self.place(vm, buffer.len(), offset, false)?..])
    }

    fn unpack_each(self, vm: &Vm, buffer: Buffer) -> PyResult {
        match self.0.size {
            0 => Err(error(vm, "cannot iteratively unpack with a struct of length 0")),
            size if !buffer.len().is_multiple_of(size) => Err(error(
                vm,
                format!("iterative unpacking requires a buffer of a multiple of {size} bytes"),
            )),
            _ => vm.value(vm.new_native(Unpacker {
                layout: Counted(self.0),
                buffer: RefCell::new(Some(buffer)),
                offset: Cell::new(0),
            })),
        }
    }
}

impl FromArg<'_> for Format {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<Format> {
        if parameter.index.is_some() {
            return Format::of(vm, value);
        }
        let format = <&Native<Struct>>::from_arg(vm, value, parameter)?.format.borrow().clone();
        format.ok_or_else(|| vm.runtime_error("Struct object is not initialized"))
    }
}

/// What is both a function of the module and a method of `Struct`.
macro_rules! packing {
    ($module:ident, $owner:tt, $mark:ident) => {
        #[natives($owner)]
        mod $module {
            /// The values as bytes.
            #[$mark]
            fn pack(vm: &Vm, format: Format, values: &[Value]) -> PyResult<Ref<Bytes>> {
                format.0.pack(vm, "pack", values)
            }

            /// Take a buffer, an offset and values, and write the values there.
            #[$mark]
            fn pack_into(vm: &Vm, format: Format, arguments: &[Value]) -> PyResult<()> {
                format.pack_into(vm, arguments)
            }

            /// The values in a buffer of exactly the right size.
            #[$mark]
            fn unpack(vm: &Vm, format: Format, buffer: Buffer) -> PyResult<Ref<Tuple>> {
                format.unpack(vm, &buffer)
            }

            /// The values in a buffer from `offset` on.
            #[$mark]
            fn unpack_from(
                vm: &Vm,
                format: Format,
                #[named] buffer: Buffer,
                #[default(0)] offset: isize,
            ) -> PyResult<Ref<Tuple>> {
                format.unpack_from(vm, &buffer, offset)
            }

            /// Iterate over the values of each struct in a buffer.
            #[$mark]
            fn iter_unpack(vm: &Vm, format: Format, buffer: Buffer) -> PyResult {
                format.unpack_each(vm, buffer)
            }
        }
    };
}

packing!(packing_functions, "_struct", function);
packing!(packing_methods, "Struct", method);

#[natives("_struct")]
mod functions {
    /// The size in bytes of the struct that `format` describes.
    #[function]
    fn calcsize(format: Format) -> usize {
        format.0.size
    }

    /// Forget the formats that were read.
    #[function]
    fn _clearcache(vm: &Vm) {
        vm.state::<Cache>().0.take();
    }
}

#[derive(Payload, Default)]
#[payload(STRUCT)]
struct Struct {
    /// `None` until `__init__` has run.
    format: Counted<RefCell<Option<Format>>>,
    text: Field<Ref<Str>>,
}

#[natives("Struct")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Struct>>> {
        vm.new_instance(class, Struct::default())
    }

    #[method]
    fn __init__(vm: &Vm, this: &Native<Struct>, #[named] format: &Value) -> PyResult<()> {
        this.format.replace(Some(Format::of(vm, format)?));
        vm.note_growth(this.format.footprint());
        this.text.set(codec::decode(vm, format_text(vm, format)?, "ascii", "strict")?);
        Ok(())
    }

    /// The format string.
    #[getter]
    fn format(vm: &Vm, this: &Native<Struct>) -> PyResult<Ref<Str>> {
        this.text.get().ok_or_else(|| vm.runtime_error("Struct object is not initialized"))
    }

    /// The size of the struct in bytes.
    #[getter]
    fn size(this: &Native<Struct>) -> isize {
        this.format.borrow().as_ref().map_or(-1, |format| format.0.size as isize)
    }

    #[method]
    fn __repr__(vm: &Vm, this: Ref<Native<Struct>>) -> PyResult<String> {
        Ok(format!(
            "{}({})",
            vm.class_of(this.as_value()).name(),
            vm.repr(format(vm, &this)?.as_value())?
        ))
    }
}

#[derive(Payload)]
#[payload(UNPACKER)]
struct Unpacker {
    layout: Counted<Rc<Layout>>,
    /// `None` once the iterator is exhausted.
    buffer: RefCell<Option<Buffer>>,
    offset: Cell<usize>,
}

#[natives("unpack_iterator")]
mod unpacker {
    #[method]
    fn __next__(vm: &Vm, unpacker: &Native<Unpacker>) -> PyResult<Option<Ref<Tuple>>> {
        if unpacker.buffer.borrow().as_ref().is_some_and(|it| it.len() == unpacker.offset.get()) {
            unpacker.buffer.take();
        }
        let buffer = unpacker.buffer.borrow();
        let Some(bytes) = buffer.as_ref().map(Buffer::bytes) else { return Ok(None) };
        let offset = unpacker.offset.replace(unpacker.offset.get() + unpacker.layout.size);
        unpacker.layout.unpack(vm, &bytes[offset..]).map(Some)
    }

    #[method]
    fn __length_hint__(unpacker: &Native<Unpacker>) -> usize {
        let left =
            unpacker.buffer.borrow().as_ref().map_or(0, |it| it.len() - unpacker.offset.get());
        left / unpacker.layout.size
    }
}
