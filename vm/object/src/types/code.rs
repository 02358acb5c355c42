//! Code objects.

use std::cell::{Cell, OnceCell, RefCell};
use std::ptr;
use std::rc::Rc;

use taipan_bytecode::{Bytecode, CodeUnit, Constant, Outline};
use taipan_text::{Text, TextBuf};

use super::{Bytes, Complex, Dict, Set, Slice, Str, Tuple};
use crate::class::Builtin;
use crate::heap::{CellPlan, Header, Trace, Visitor, core_object};
use crate::watch::CacheOwner;
use crate::{Field, Handle, PyResult, Ref, Trusted, Value, Vm, Word};

/// What a call needs to know about code that the interpreter has prepared. Calls build frames from
/// it with no further check.
#[derive(Clone, Copy)]
pub struct Launch {
    /// The number of arguments that go straight into the frame, or `u32::MAX` if none does.
    pub arity: u32,
    pub frame_size: u32,
    /// The op where a call starts that has made the pending-call check. Null until it is prepared.
    pub entry: *const (),
    /// Null, unless all that a call does is to make a generator, which then waits at this op.
    pub generator_entry: *const (),
    /// Where that generator goes, unless it is large.
    pub generator_cell: Option<CellPlan>,
    /// Whether listeners must hear of each call as it starts.
    pub is_instrumented: bool,
}

/// What a code object is made from. The tuples of names hold strings.
#[derive(Clone)]
pub struct CodeParts {
    pub bytecode: Bytecode,
    pub constants: Ref<Tuple>,
    pub names: Ref<Tuple>,
    pub local_names: Ref<Tuple>,
    pub filename: Ref<Str>,
    pub name: Ref<Str>,
    pub qualified_name: Ref<Str>,
}

/// The bytecode is checked only when it first runs.
#[repr(C)]
pub struct Code {
    header: Header,
    /// These two count down to when the code is hot.
    pub calls_left: Cell<u32>,
    pub turns_left: Cell<u32>,
    pub launch: Trusted<Launch>,
    pub outline: Outline,
    /// Empty for as long as the code is packed.
    body: OnceCell<Box<Body>>,
    /// The interpreter's form of the code.
    prepared: OnceCell<Rc<dyn CacheOwner>>,
    /// The globals and builtins of every function made from this code, while they all agree.
    home: Cell<Home>,
    packed: RefCell<Box<[u8]>>,
    pub name: Ref<Str>,
    pub qualified_name: Ref<Str>,
    filename: Field<Ref<Str>>,
}

/// Invariant: the names are interned strings, and there is one of `local_names` for each local.
/// Either the bytecode has the code's outline, or it has no instructions and so can never run.
struct Body {
    constants: Ref<Tuple>,
    names: Ref<Tuple>,
    local_names: Ref<Tuple>,
    bytecode: Bytecode,
}

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Undecided,
    /// Only compared. A dict resets the caches that rely on it when it dies.
    At(Word, Word),
    Several,
}

core_object!(Code, Code);

impl Code {
    #[inline(always)]
    pub fn prepared(&self) -> Option<&dyn CacheOwner> {
        self.prepared.get().map(|prepared| &**prepared)
    }

    /// # Safety
    /// `prepared` is of the type that the VM's interpreter expects, and was made from this code.
    pub unsafe fn set_prepared(&self, prepared: Rc<dyn CacheOwner>) {
        assert!(self.prepared.set(prepared).is_ok(), "code is prepared once");
    }

    #[inline(always)]
    fn body(&self) -> &Body {
        match self.body.get() {
            Some(body) => body,
            None => self.unpack(),
        }
    }

    #[cold]
    fn unpack(&self) -> &Body {
        let vm = self.header.vm();
        let pending = vm.pending.take();
        let parts = (vm.hooks.runtime.unpack_code)(vm, &self.packed.borrow(), &self.filename());
        let body = match parts.and_then(|parts| vm.split_code(parts)) {
            Ok((body, _)) => Some(body).filter(|it| it.bytecode.outline() == self.outline),
            Err(raised) => {
                let is_sound = vm.is_halted() || vm.is_pending(&raised, Builtin::MemoryError);
                vm.catch(raised);
                is_sound.then(|| taipan_meter::refuse())
            }
        };
        vm.pending.replace(pending);
        self.packed.take();
        let body = body.unwrap_or_else(|| {
            let [constants, names, local_names] = [(); 3].map(|()| vm.empty_tuple());
            Body { constants, names, local_names, bytecode: Bytecode::default() }
        });
        vm.note_growth(body.bytecode.outside_size());
        self.body.get_or_init(|| body.into())
    }

    /// Whether nothing but its outline and its names has been needed yet.
    pub fn is_packed(&self) -> bool {
        self.body.get().is_none()
    }

    #[inline(always)]
    pub fn bytecode(&self) -> &Bytecode {
        &self.body().bytecode
    }

    #[inline(always)]
    pub fn constants(&self) -> &Ref<Tuple> {
        &self.body().constants
    }

    #[inline(always)]
    pub fn names(&self) -> &Ref<Tuple> {
        &self.body().names
    }

    #[inline(always)]
    pub fn local_names(&self) -> &Ref<Tuple> {
        &self.body().local_names
    }

    pub fn filename(&self) -> Ref<Str> {
        self.filename.get().expect("code always has a file name")
    }

    /// For code loaded from a cache file that has moved.
    pub fn set_filename(&self, filename: Ref<Str>) {
        self.filename.set(filename);
    }

    pub fn has_flag(&self, flag: u32) -> bool {
        self.outline.flags & flag != 0
    }

    #[inline(always)]
    pub fn local_count(&self) -> usize {
        self.outline.local_count as usize
    }

    pub fn free_variable_count(&self) -> usize {
        self.outline.free_count as usize
    }

    /// Whether caches may assume that the code always runs with the same globals and builtins.
    pub fn has_one_home(&self) -> bool {
        self.home.get() != Home::Several
    }

    #[inline]
    pub(super) fn will_run_in(&self, globals: &Dict, builtins: &Value) {
        let home = Home::At(Word::from_address(globals), builtins.word());
        if self.home.get() == Home::Undecided {
            self.home.set(home);
        } else if self.home.get() != home && self.home.replace(Home::Several) != Home::Several {
            self.prepared.get().inspect(|prepared| prepared.reset_globals());
        }
    }

    /// Must come before a function that has this code gets other code, or other defaults.
    pub(super) fn forget_functions(&self) {
        self.prepared.get().inspect(|prepared| prepared.forget_functions());
    }

    pub fn to_parts(&self) -> CodeParts {
        CodeParts {
            bytecode: self.bytecode().clone(),
            constants: self.constants().clone(),
            names: self.names().clone(),
            local_names: self.local_names().clone(),
            filename: self.filename(),
            name: self.name.clone(),
            qualified_name: self.qualified_name.clone(),
        }
    }

    /// The code with no reference to this VM. Raises if a constant is of no literal's type.
    pub fn to_unit(&self, vm: &Vm) -> PyResult<CodeUnit> {
        let texts = |names: &Tuple| {
            names.iter().filter_map(Value::as_str).map(|it| it.text().to_owned()).collect()
        };
        Ok(CodeUnit {
            bytecode: self.bytecode().clone(),
            constants: self
                .constants()
                .iter()
                .map(|value| vm.to_constant(value))
                .collect::<PyResult<_>>()?,
            names: texts(self.names()),
            local_names: texts(self.local_names()),
            filename: self.filename().text().to_owned(),
            name: self.name.text().to_owned(),
            qualified_name: self.qualified_name.text().to_owned(),
        })
    }
}

impl Vm {
    pub fn new_code(&self, parts: CodeParts) -> PyResult<Ref<Code>> {
        let (body, labels) = self.split_code(parts)?;
        let code = self.new_packed_code(body.bytecode.outline(), Box::default(), labels);
        code.body.get_or_init(|| body.into());
        Ok(code)
    }

    /// The body, and then the file name, the name and the qualified name.
    fn split_code(&self, parts: CodeParts) -> PyResult<(Body, [Ref<Str>; 3])> {
        let interned = |names: Ref<Tuple>| {
            if names.iter().all(|name| name.as_str().is_some_and(Str::is_interned)) {
                return Ok(names);
            }
            let strings = names.iter().map(|name| match name.as_str() {
                Some(name) => Ok(self.intern_str(name).into()),
                None => Err(self.system_error("non-string found in code slot")),
            });
            Ok(self.new_tuple_from(strings.collect::<PyResult<Vec<_>>>()?))
        };
        if parts.local_names.len() != parts.bytecode.local_kinds.len() {
            return Err(self.value_error("code: the names and kinds of locals differ in number"));
        }
        let (names, local_names) = (interned(parts.names)?, interned(parts.local_names)?);
        let body =
            Body { constants: parts.constants, names, local_names, bytecode: parts.bytecode };
        Ok((body, [parts.filename, parts.name, parts.qualified_name]))
    }

    /// Code whose other parts are read from `packed` when they are first needed.
    pub fn new_packed_code(
        &self,
        outline: Outline,
        packed: Box<[u8]>,
        [filename, name, qualified_name]: [Ref<Str>; 3],
    ) -> Ref<Code> {
        let code = Code {
            header: Header::new(Builtin::Code.shape()),
            calls_left: Cell::new(u32::MAX),
            turns_left: Cell::new(u32::MAX),
            launch: Trusted::new(Launch {
                arity: u32::MAX,
                frame_size: 0,
                entry: ptr::null(),
                generator_entry: ptr::null(),
                generator_cell: None,
                is_instrumented: false,
            }),
            outline,
            body: OnceCell::new(),
            prepared: OnceCell::new(),
            home: Cell::new(Home::Undecided),
            packed: RefCell::new(packed),
            name,
            qualified_name,
            filename: Field::new(filename),
        };
        self.place(false, code)
    }

    /// Brings compiled code into this VM.
    pub fn load_code(&self, unit: CodeUnit) -> PyResult<Ref<Code>> {
        let names = |names: Vec<TextBuf>| {
            self.new_tuple_from(names.iter().map(|name| self.intern(name).into()))
        };
        self.new_code(CodeParts {
            bytecode: unit.bytecode,
            constants: self.load_constants(unit.constants)?,
            names: names(unit.names),
            local_names: names(unit.local_names),
            filename: self.intern(&unit.filename),
            name: self.intern(&unit.name),
            qualified_name: self.intern(&unit.qualified_name),
        })
    }

    fn load_constants(&self, constants: Vec<Constant>) -> PyResult<Ref<Tuple>> {
        self.check_stack()?;
        let values = constants.into_iter().map(|constant| self.load_constant(constant));
        Ok(self.new_tuple_from(values.collect::<PyResult<Vec<_>>>()?))
    }

    pub fn load_constant(&self, constant: Constant) -> PyResult {
        Ok(match constant {
            Constant::None => Value::NONE,
            Constant::Ellipsis => Value::ELLIPSIS,
            Constant::Bool(truth) => truth.into(),
            Constant::Int(number) => self.new_big_int(number),
            Constant::Float(number) => self.new_float(number),
            Constant::Complex(real, imaginary) => self.new_complex(real, imaginary),
            Constant::Str(text) if looks_like_name(&text) => self.intern(&text).into(),
            Constant::Str(text) => self.try_new_str(&text)?.into(),
            Constant::Bytes(bytes) => self.try_new_bytes(&bytes)?.into(),
            Constant::Tuple(items) => self.load_constants(items)?.into(),
            Constant::FrozenSet(items) => {
                let set = self.new_frozen_set();
                set.update(self, self.load_constants(items)?.as_value())?;
                set.into()
            }
            Constant::Slice(bounds) => {
                let [start, stop, step] = bounds.map(|bound| self.load_constant(bound));
                self.new_slice(start?, stop?, step?).into()
            }
            Constant::Code(unit) => self.load_code(*unit)?.into(),
        })
    }

    /// The inverse of [`Vm::load_constant`].
    pub fn to_constant(&self, value: &Value) -> PyResult<Constant> {
        self.descend()?;
        let all = |items: &mut dyn Iterator<Item = Value>| {
            items.map(|item| self.to_constant(&item)).collect::<PyResult<_>>()
        };
        Ok(if value.is_none() {
            Constant::None
        } else if value.is(&Value::ELLIPSIS) {
            Constant::Ellipsis
        } else if let Some(truth) = value.as_bool() {
            Constant::Bool(truth)
        } else if let Some(number) = value.as_int() {
            Constant::Int(number.to_big().into_owned())
        } else if let Some(number) = value.as_float() {
            Constant::Float(number)
        } else if let Some(number) = value.payload::<Complex>() {
            Constant::Complex(number.real, number.imaginary)
        } else if let Some(string) = value.as_str() {
            Constant::Str(string.text().to_owned())
        } else if let Some(bytes) = value.downcast::<Bytes>() {
            Constant::Bytes(bytes.to_vec())
        } else if let Some(tuple) = value.downcast::<Tuple>() {
            Constant::Tuple(all(&mut tuple.iter().cloned())?)
        } else if let Some(set) =
            value.downcast::<Set>().filter(|_| value.is_exactly(Builtin::FrozenSet))
        {
            Constant::FrozenSet(all(&mut set.entries().map(|(key, _)| key))?)
        } else if let Some(slice) = value.downcast::<Slice>() {
            let [start, stop, step] =
                [&slice.start, &slice.stop, &slice.step].map(|it| self.to_constant(it));
            Constant::Slice(Box::new([start?, stop?, step?]))
        } else if let Some(code) = value.downcast::<Code>() {
            Constant::Code(Box::new(code.to_unit(self)?))
        } else {
            return Err(self.value_error("unmarshallable object"));
        })
    }
}

/// Such constants often end up as attribute names or keywords.
fn looks_like_name(text: &Text) -> bool {
    text.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

/// As in CPython, the collector does not look inside code.
// SAFETY: it visits nothing.
unsafe impl Trace for Code {
    fn outside_size(&self) -> usize {
        let body =
            self.body.get().map_or(0, |body| size_of::<Body>() + body.bytecode.outside_size());
        body + self.packed.borrow().len()
            + self.prepared.get().map_or(0, |prepared| prepared.size())
    }

    fn trace(&self, _: &mut Visitor<'_>) {}
}
