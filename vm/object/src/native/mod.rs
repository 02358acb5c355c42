//! Constant descriptions of classes, modules and functions written in Rust.
//!
//! `#[natives]` writes the [`Member`]s. Nothing is built from a description until it is used.

mod arguments;
mod callee;
mod convert;
mod shortcut;

pub use arguments::{Args, Keywords, Signature};
pub use callee::Callee;
pub use convert::{FromArg, IntoNext, IntoValue, Parameter};
pub use shortcut::{AsShortcut, EndFn, Lent, PairFn, Shortcut};

use crate::class::{Builtin, flags};
use crate::heap::{Layout, Payload};
use crate::protocol::Ranking;
use crate::types::{Dict, Tuple};
use crate::{PyResult, Value, Vm};

/// Takes the receiver: an instance, a class or a module, as the [`Binding`] says. Then come the
/// parts of an [`Args`], which that way stay in registers.
pub type NativeFn = fn(&Vm, &Value, &[Value], Option<&Tuple>) -> PyResult;
/// `None` when the iterator is exhausted.
pub type NextFn = fn(&Vm, &Value) -> PyResult<Option<Value>>;
pub type GetFn = fn(&Vm, &Value) -> PyResult;
/// `None` deletes.
pub type SetFn = fn(&Vm, &Value, Option<&Value>) -> PyResult<()>;

/// Names a native class, which [`Vm::class`] makes at first use.
#[derive(Clone, Copy)]
pub enum ClassId {
    Builtin(Builtin),
    Defined(&'static ClassDef),
}

impl From<Builtin> for ClassId {
    #[inline(always)]
    fn from(builtin: Builtin) -> ClassId {
        ClassId::Builtin(builtin)
    }
}

impl From<&'static ClassDef> for ClassId {
    #[inline(always)]
    fn from(definition: &'static ClassDef) -> ClassId {
        ClassId::Defined(definition)
    }
}

/// Must be a `static`, since its address identifies the class.
pub struct ClassDef {
    /// With the module in front, unless that is `builtins`.
    pub name: &'static str,
    pub doc: &'static str,
    pub builtin: Option<Builtin>,
    pub(crate) bases: &'static [ClassId],
    pub(crate) layout: Option<&'static Layout>,
    pub fields: &'static [&'static str],
    pub(crate) members: &'static [&'static [Member]],
    pub(crate) flags: u32,
    pub(crate) ranking: Option<&'static Ranking>,
}

impl ClassDef {
    pub const fn new(name: &'static str) -> ClassDef {
        ClassDef {
            name,
            doc: "",
            builtin: None,
            bases: &[],
            layout: None,
            fields: &[],
            members: &[],
            flags: 0,
            ranking: None,
        }
    }

    /// The name, the bases and an exception's fields come from [`Builtin`].
    pub const fn builtin(builtin: Builtin) -> ClassDef {
        let class = ClassDef::new(builtin.name()).bases(builtin.bases()).fields(builtin.fields());
        let class = ClassDef { builtin: Some(builtin), ..class };
        match builtin {
            _ if builtin as usize >= Builtin::BaseException as usize => {
                class.with(flags::EXCEPTION).subclassable().with_dict()
            }
            Builtin::Function | Builtin::StaticMethod | Builtin::ClassMethod | Builtin::Module => {
                class.with_dict()
            }
            _ => class,
        }
    }

    pub const fn id(&'static self) -> ClassId {
        ClassId::Defined(self)
    }

    pub const fn doc(self, doc: &'static str) -> ClassDef {
        ClassDef { doc, ..self }
    }

    pub const fn bases(self, bases: &'static [ClassId]) -> ClassDef {
        ClassDef { bases, ..self }
    }

    /// Without this, instances have the payload of the base.
    pub const fn payload<T: Payload>(self) -> ClassDef {
        ClassDef { layout: Some(T::LAYOUT), ..self }
    }

    /// Attributes that Python code can set freely and that read as `None` when empty. Rust reaches
    /// them with [`Value::field`]. A getter of the same name takes the place of the descriptor.
    pub const fn fields(self, fields: &'static [&'static str]) -> ClassDef {
        ClassDef { fields, ..self }
    }

    /// The `MEMBERS` of `#[natives]` modules. Of two with one name, the later wins.
    pub const fn members(self, members: &'static [&'static [Member]]) -> ClassDef {
        ClassDef { members, ..self }
    }

    pub const fn ranked(self, ranking: &'static Ranking) -> ClassDef {
        ClassDef { ranking: Some(ranking), ..self }
    }

    /// Adds bits of [`flags`].
    pub const fn with(self, flags: u32) -> ClassDef {
        ClassDef { flags: self.flags | flags, ..self }
    }

    pub const fn subclassable(self) -> ClassDef {
        self.with(flags::SUBCLASSABLE)
    }

    /// Lets instances have attributes of their own. The class still needs a `__dict__` getter.
    pub const fn with_dict(self) -> ClassDef {
        self.with(flags::HAS_DICT)
    }

    pub const fn with_weak_references(self) -> ClassDef {
        self.with(flags::WEAK_REFERENCES)
    }

    pub fn short_name(&self) -> &'static str {
        self.name.rsplit_once('.').map_or(self.name, |(_, name)| name)
    }

    pub fn module_name(&self) -> &'static str {
        self.name.rsplit_once('.').map_or("builtins", |(module, _)| module)
    }
}

/// Adds to a new module's namespace what is not a function or a class.
pub type InitFn = fn(&Vm, &Dict) -> PyResult<()>;

pub struct ModuleDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub members: &'static [&'static [Member]],
    pub classes: &'static [&'static ClassDef],
    pub init: Option<InitFn>,
}

impl ModuleDef {
    pub const fn new(name: &'static str, doc: &'static str) -> ModuleDef {
        ModuleDef { name, doc, members: &[], classes: &[], init: None }
    }

    pub const fn members(self, members: &'static [&'static [Member]]) -> ModuleDef {
        ModuleDef { members, ..self }
    }

    pub const fn classes(self, classes: &'static [&'static ClassDef]) -> ModuleDef {
        ModuleDef { classes, ..self }
    }

    pub const fn init(self, init: InitFn) -> ModuleDef {
        ModuleDef { init: Some(init), ..self }
    }
}

pub enum Member {
    Function(FunctionDef),
    Getter { name: &'static str, doc: &'static str, get: GetFn },
    Setter { name: &'static str, set: SetFn },
    Constant { name: &'static str, make: fn(&Vm) -> Value },
}

impl Member {
    pub fn function(&self) -> Option<&FunctionDef> {
        match self {
            Member::Function(function) => Some(function),
            _ => None,
        }
    }

    pub(crate) fn setter_of(&self, attribute: &str) -> Option<SetFn> {
        match self {
            Member::Setter { name, set } if *name == attribute => Some(*set),
            _ => None,
        }
    }
}

/// What calls need comes first, in one cache line.
#[repr(C)]
pub struct FunctionDef {
    pub binding: Binding,
    pub role: Role,
    /// Whether the shortcut changes and frees nothing. An iterator that such a one makes holds only new
    /// iterators, and its `__next__` runs no Python code.
    pub is_query: bool,
    pub entry: NativeFn,
    pub shortcut: Option<Shortcut>,
    /// Set for `__next__`.
    pub next: Option<NextFn>,
    pub next_pair: Option<PairFn>,
    pub has_ended: Option<EndFn>,
    /// For a function of one number: its result, wherever that is finite.
    pub of_float: Option<fn(f64) -> f64>,
    /// For a `__getitem__` or a `__setitem__` whose items are numbers in a row.
    pub flat: Option<crate::types::FlatFn>,
    pub name: &'static str,
    pub doc: &'static str,
    /// `__text_signature__`, or empty.
    pub text_signature: &'static str,
}

impl FunctionDef {
    #[inline(always)]
    pub fn call(&self, vm: &Vm, receiver: &Value, args: Args<'_>) -> PyResult {
        (self.entry)(vm, receiver, args.values(), args.names())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// The receiver is the module.
    Function,
    Method,
    /// A method that implements an operator or protocol, which CPython calls a slot wrapper.
    Slot,
    ClassMethod,
    StaticMethod,
    /// `__new__`, whose receiver is the class to make.
    New,
}

/// Tells the VM what a native function does, so that it may do the same without calling it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    None,
    /// `object.__getattribute__`, which is [`Vm::object_get_attr`].
    ObjectGetAttr,
    /// `object.__setattr__` and `object.__delattr__`, which are [`Vm::object_set_attr`].
    ObjectSetAttr,
    /// `type.__getattribute__`, which is [`Vm::type_get_attr`].
    TypeGetAttr,
    /// `module.__getattribute__`, which is [`Vm::module_get_attr`].
    ModuleGetAttr,
    ObjectNew,
    ObjectInit,
    /// `object.__hash__`, which is [`identity_hash`](crate::protocol::identity_hash).
    ObjectHash,
    ObjectEq,
    /// `type.__call__`, which is [`Vm::construct`].
    TypeCall,
    /// `type.__instancecheck__`, which is [`Vm::type_instance_check`].
    TypeInstanceCheck,
    /// Concatenation or repetition, which is tried only after the other operand's method.
    Sequence,
    /// A `__getitem__` whose shortcut declines an index from 0 up only if there is no such item.
    Indexing,
    Len,
    IsInstance,
    /// `list.append`.
    Append,
    SquareRoot,
    Sum,
    /// `min` or `max`.
    Best,
    /// It takes all the items of its first argument before it does anything else.
    Gatherer,
    /// The `__iter__` of an iterator.
    Itself,
}
