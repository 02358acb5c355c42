//! `marshal`: between the format and this VM's objects.

use hashbrown::HashMap;
use taipan_builtins::buffer::Buffer;
use taipan_bytecode::marshal::{self as format, Builder, Collection, Fault, Scalar, Writer};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("marshal", "Read and write Python values in the format of .pyc files.")
        .members(&[functions::MEMBERS]);

/// As `marshal.loads`, but that functions may be packed.
pub fn load_packed(vm: &Vm, data: &[u8]) -> PyResult<Ref<Code>> {
    let (value, _) =
        format::read(data, &mut Loader { allow_packed: true, ..Loader::new(vm, true) })?;
    value.into_ref().map_err(|_| vm.runtime_error("Bad code object in .pyc file"))
}

pub fn load(vm: &Vm, data: &[u8]) -> PyResult {
    Ok(format::read(data, &mut Loader::new(vm, true))?.0)
}

pub fn dump_code(vm: &Vm, code: &Code) -> PyResult<ByteBuf> {
    vm.audit("marshal.dumps", || (code.to_value(), format::VERSION))?;
    dump_with(vm, &code.to_value(), format::VERSION, true, false)
}

pub fn unpack_code(vm: &Vm, body: &[u8], filename: &Str) -> PyResult<CodeParts> {
    let mut loader =
        Loader { allow_packed: true, unpacking: Some(filename), ..Loader::new(vm, true) };
    format::unpack(body, &mut loader).and_then(|parts| loader.code_parts(parts))
}

struct Loader<'a> {
    vm: &'a Vm,
    allow_code: bool,
    allow_packed: bool,
    /// The file name of the packed code that is being read.
    unpacking: Option<&'a Str>,
}

impl Loader<'_> {
    fn new(vm: &Vm, allow_code: bool) -> Loader<'_> {
        Loader { vm, allow_code, allow_packed: false, unpacking: None }
    }

    fn part<O: Object>(&self, value: Value) -> PyResult<Ref<O>> {
        value.into_ref().map_err(|_| self.vm.value_error("bad marshal data (invalid code object)"))
    }

    fn filename(&self, stored: Value) -> PyResult<Ref<Str>> {
        if !self.allow_code {
            return Err(self.vm.value_error("unmarshalling code objects is disallowed"));
        }
        self.unpacking.map_or_else(|| self.part(stored), |filename| Ok(filename.to_ref()))
    }

    fn code_parts(&self, parts: format::CodeParts<Value>) -> PyResult<CodeParts> {
        Ok(CodeParts {
            filename: self.filename(parts.filename)?,
            bytecode: parts.bytecode,
            constants: self.part(parts.constants)?,
            names: self.part(parts.names)?,
            local_names: self.part(parts.local_names)?,
            name: self.part(parts.name)?,
            qualified_name: self.part(parts.qualified_name)?,
        })
    }
}

impl Builder for Loader<'_> {
    type Value = Value;
    type Error = Raised;

    fn fault(&mut self, fault: Fault) -> Raised {
        match fault {
            Fault::Truncated(message) => self.vm.raise(Builtin::EOFError, message),
            Fault::Invalid(message) => self.vm.value_error(message),
            Fault::MissingValue => self.vm.type_error("NULL object in marshal data for object"),
        }
    }

    fn scalar(&mut self, scalar: Scalar<'_>) -> PyResult {
        let vm = self.vm;
        Ok(match scalar {
            Scalar::None => Value::NONE,
            Scalar::Ellipsis => Value::ELLIPSIS,
            Scalar::StopIteration => vm.class(Builtin::StopIteration).to_value(),
            Scalar::Bool(truth) => truth.into(),
            Scalar::Int(number) => vm.new_int(number),
            Scalar::BigInt(number) => vm.new_big_int(number.clone()),
            Scalar::Float(number) => vm.new_float(number),
            Scalar::Complex(real, imaginary) => vm.new_complex(real, imaginary),
            Scalar::Bytes(bytes) => vm.new_bytes(bytes).into(),
            Scalar::Str { text, interned: true } => vm.intern(text).into(),
            Scalar::Str { text, .. } => vm.new_str(text).into(),
        })
    }

    fn tuple(&mut self, items: Vec<Value>) -> PyResult {
        Ok(self.vm.new_tuple_from(items).into())
    }

    fn frozen_set(&mut self, items: Vec<Value>) -> PyResult {
        let set = self.vm.new_frozen_set().into();
        self.fill(Collection::Set, &set, items).map(|()| set)
    }

    fn slice(&mut self, [start, stop, step]: [Value; 3]) -> PyResult {
        Ok(self.vm.new_slice(start, stop, step).into())
    }

    fn code(&mut self, parts: format::CodeParts<Value>) -> PyResult {
        self.vm.new_code(self.code_parts(parts)?).map(Value::from)
    }

    fn packed(&mut self, it: format::Packed<Value>) -> PyResult {
        if !self.allow_packed {
            return Err(self.vm.value_error("bad marshal data (unknown type code)"));
        }
        let labels =
            [self.filename(it.filename)?, self.part(it.name)?, self.part(it.qualified_name)?];
        Ok(self.vm.new_packed_code(it.outline, it.body, labels).into())
    }

    fn empty(&mut self, kind: Collection) -> PyResult {
        Ok(match kind {
            Collection::List => self.vm.new_list(Vec::new()).into(),
            Collection::Set => self.vm.new_set().into(),
            Collection::Dict => self.vm.new_dict().into(),
        })
    }

    fn fill(&mut self, _: Collection, collection: &Value, items: Vec<Value>) -> PyResult<()> {
        let vm = self.vm;
        if let Some(set) = collection.downcast::<Set>() {
            items.iter().try_for_each(|item| set.add(vm, item).map(drop))
        } else if let Some(list) = collection.downcast::<List>() {
            list.extend_from_slice(vm, &items)
        } else {
            collection.downcast::<Dict>().map_or(Ok(()), |it| it.reserve(vm, items.len() / 2))?;
            items.chunks_exact(2).try_for_each(|pair| vm.set_item(collection, &pair[0], &pair[1]))
        }
    }

    fn descend(&mut self) -> PyResult<()> {
        if self.unpacking.is_some() { Ok(()) } else { self.vm.check_stack() }
    }
}

struct Dumper<'vm> {
    vm: &'vm Vm,
    writer: Writer,
    version: u32,
    allow_code: bool,
    /// The reference number of each object written so far, by its id. The object is kept alive.
    shared: HashMap<u64, (u32, Value)>,
    /// The ids of the objects around the one being written.
    open: Vec<u64>,
    /// Code, and the order of a set, must not depend on what else refers to an object.
    shares_all: bool,
}

impl Dumper<'_> {
    fn value(&mut self, value: &Value) -> PyResult<()> {
        self.item(value, 0)
    }

    /// `holders` is how many references the value has if it cannot be met again.
    fn item(&mut self, value: &Value, holders: u32) -> PyResult<()> {
        self.vm.descend()?;
        if self.open.len() == format::MAX_DEPTH as usize {
            return Err(self.vm.value_error("object too deeply nested to marshal"));
        }
        if let Some(number) = value.as_small_int() {
            self.writer.scalar(Scalar::Int(number));
            return Ok(());
        }
        let may_recur = value.reference_count().is_some_and(|it| it > holders || self.shares_all);
        if self.version >= 3 && may_recur && value.downcast::<Class>().is_none() {
            if let Some(&(index, _)) = self.shared.get(&value.id()) {
                // A reader can refer to these only once they are whole.
                let is_sealed =
                    value.downcast::<Code>().is_some() || value.downcast::<Slice>().is_some();
                if is_sealed && self.open.contains(&value.id()) {
                    return Err(self.vm.value_error("unmarshallable object"));
                }
                self.writer.reference(index);
                return Ok(());
            }
            taipan_object::meter::before_insert(self.shared.len(), self.shared.capacity());
            self.shared.insert(value.id(), (self.writer.share_next(), value.clone()));
        }
        if let Some(text) = value.exact::<Str>() {
            self.writer.scalar(Scalar::Str { text, interned: text.is_interned() });
            return Ok(());
        }
        self.open.push(value.id());
        self.contents(value)?;
        self.open.pop();
        Ok(())
    }

    fn values(&mut self, values: &[Value]) -> PyResult<()> {
        self.items(values, 0)
    }

    fn items(&mut self, values: &[Value], holders: u32) -> PyResult<()> {
        values.iter().try_for_each(|value| self.item(value, holders))
    }

    fn scalar<'v>(&self, value: &'v Value) -> Option<Scalar<'v>> {
        let class = self.vm.class_of(value).definition()?.builtin?;
        Some(match class {
            Builtin::NoneType => Scalar::None,
            Builtin::Ellipsis => Scalar::Ellipsis,
            Builtin::Bool => Scalar::Bool(value.as_bool()?),
            Builtin::Int => match value.as_int()? {
                Int::Small(number) => Scalar::Int(number),
                Int::Big(number) => Scalar::BigInt(number),
            },
            Builtin::Float => Scalar::Float(value.as_float()?),
            Builtin::Complex => {
                value.payload::<Complex>().map(|it| Scalar::Complex(it.real, it.imaginary))?
            }
            Builtin::Type if value.is_object(self.vm.class(Builtin::StopIteration)) => {
                Scalar::StopIteration
            }
            _ => return None,
        })
    }

    fn contents(&mut self, value: &Value) -> PyResult<()> {
        let vm = self.vm;
        if let Some(scalar) = self.scalar(value) {
            self.writer.scalar(scalar);
        } else if let Some(tuple) = value.exact::<Tuple>() {
            self.writer.begin_tuple(tuple.len());
            self.items(tuple, 1)?;
        } else if let Some(list) = value.exact::<List>() {
            self.writer.begin_collection(Collection::List, list.len());
            self.items(&list.to_vec(), 2)?;
        } else if let Some(dict) = value.exact::<Dict>() {
            self.writer.begin_collection(Collection::Dict, dict.len());
            dict.iter().try_for_each(|(key, value)| self.items(&[key, value], 2))?;
            self.writer.end_dict();
        } else if value.is_exactly(Builtin::Set) || value.is_exactly(Builtin::FrozenSet) {
            self.set(value)?;
        } else if let Some(slice) = value.downcast::<Slice>().filter(|_| self.version >= 5) {
            self.writer.begin_slice();
            [&slice.start, &slice.stop, &slice.step]
                .into_iter()
                .try_for_each(|it| self.value(it))?;
        } else if let Some(code) = value.downcast::<Code>() {
            let shared_all = std::mem::replace(&mut self.shares_all, true);
            self.code(code)?;
            self.shares_all = shared_all;
        } else {
            let bytes = Buffer::find(vm, value)?.filter(|bytes| i32::try_from(bytes.len()).is_ok());
            self.writer.scalar(Scalar::Bytes(
                &bytes.ok_or_else(|| vm.value_error("unmarshallable object"))?.bytes(),
            ));
        }
        Ok(())
    }

    /// Sorts the items by their own dumps, so that the result does not depend on hashing.
    fn set(&mut self, set: &Value) -> PyResult<()> {
        let keyed = self.vm.to_vec(set)?.into_iter().map(|item| {
            Ok((dump_with(self.vm, &item, self.version, self.allow_code, true)?, item))
        });
        let mut items = keyed.collect::<PyResult<Vec<_>>>()?;
        items.sort_by(|left, right| left.0.cmp(&right.0));
        match set.is_exactly(Builtin::Set) {
            true => self.writer.begin_collection(Collection::Set, items.len()),
            false => self.writer.begin_frozen_set(items.len()),
        }
        items.iter().try_for_each(|(_, item)| self.value(item))
    }

    fn code(&mut self, code: &Code) -> PyResult<()> {
        if !self.allow_code {
            return Err(self.vm.value_error("marshalling code objects is disallowed"));
        }
        self.writer.begin_code(code.bytecode());
        self.values(&[code.constants(), code.names(), code.local_names()].map(|it| it.to_value()))?;
        self.writer.scalar(Scalar::Bytes(&code.bytecode().local_kinds));
        self.values(&[&code.filename(), &code.name, &code.qualified_name].map(|it| it.to_value()))?;
        self.writer.end_code(code.bytecode());
        Ok(())
    }
}

fn dump_with(
    vm: &Vm,
    value: &Value,
    version: u32,
    allow_code: bool,
    shares_all: bool,
) -> PyResult<ByteBuf> {
    let writer = Writer::new(version);
    let mut dumper = Dumper {
        vm,
        writer,
        version,
        allow_code,
        shared: HashMap::new(),
        open: Vec::new(),
        shares_all,
    };
    dumper.value(value)?;
    Ok(dumper.writer.finish())
}

pub fn load_embedded(vm: &Vm, file: &taipan_library::File) -> PyResult<Ref<Code>> {
    // The system may have mapped megabytes of the neighbouring modules along with this one.
    load_packed(vm, file.code()).inspect(|_| taipan_host::release_constant(taipan_library::DATA))
}

#[natives]
mod functions {
    #[constant(name = "version")]
    const VERSION: u32 = format::VERSION;

    /// Return the bytes that stand for the value.
    #[function(parameters = "value, version=version, /, *, allow_code=True")]
    fn dumps(
        vm: &Vm,
        value: &Value,
        #[default(VERSION)] version: u32,
        #[keyword]
        #[default(true)]
        allow_code: bool,
    ) -> PyResult<ByteBuf> {
        vm.audit("marshal.dumps", || (value, version))?;
        dump_with(vm, value, version, allow_code, false)
    }

    /// Write the value to a binary file.
    #[function(parameters = "value, file, version=version, /, *, allow_code=True")]
    fn dump(
        vm: &Vm,
        value: &Value,
        file: &Value,
        #[default(VERSION)] version: u32,
        #[keyword]
        #[default(true)]
        allow_code: bool,
    ) -> PyResult {
        vm.call_method(file, "write", &[vm.value(dumps(vm, value, version, allow_code))?])
    }

    /// Return the value that the bytes stand for, ignoring any after it.
    #[function]
    fn loads(
        vm: &Vm,
        bytes: Buffer,
        #[keyword]
        #[default(true)]
        allow_code: bool,
    ) -> PyResult {
        vm.audit("marshal.loads", || (bytes.bytes().to_vec(),))?;
        Ok(format::read(&bytes.bytes(), &mut Loader::new(vm, allow_code))?.0)
    }

    /// Read one value from a binary file.
    #[function]
    fn load(
        vm: &Vm,
        file: &Value,
        #[keyword]
        #[default(true)]
        allow_code: bool,
    ) -> PyResult {
        vm.audit("marshal.load", || ())?;
        let arena = taipan_compiler::Bump::new();
        let fetch = |count: usize| {
            vm.check_room_for_library(count)?;
            let room = taipan_builtins::buffer::new_byte_array(vm, vec![0; count]);
            let filled = vm.call_method(file, "readinto", std::slice::from_ref(&room))?;
            let filled = vm.to_index(&filled, Builtin::ValueError)? as usize;
            let room = Buffer::new(vm, &room)?;
            let data = room.bytes().get(..filled).map(|data| &*arena.alloc_slice_copy(data));
            data.ok_or_else(|| vm.value_error("read() returned too much data"))
        };
        format::read_stream(&fetch, &mut Loader::new(vm, allow_code))
    }
}
