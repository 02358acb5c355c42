//! Finds the scopes of a module and decides where each name in them lives.

mod collect;
mod definitions;
mod resolve;

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use taipan_bytecode::Location;

use crate::ast::{Mod, Name, TypeParams};
use crate::diagnostic::Diagnostics;
use crate::future::Future;
use crate::{CompileError, IndexMap, Options, Warning};

/// What a scope does with a name. The values are those of the `symtable` module.
pub mod usage {
    pub const GLOBAL: u16 = 1;
    pub const ASSIGNED: u16 = 2;
    pub const PARAMETER: u16 = 4;
    pub const NONLOCAL: u16 = 8;
    pub const READ: u16 = 16;
    /// A class both has the name and passes the enclosing function's variable to its methods.
    pub const FREE_IN_METHODS: u16 = 64;
    pub const IMPORTED: u16 = 128;
    pub const ANNOTATED: u16 = 256;
    pub const ITERATION_VARIABLE: u16 = 512;
    pub const TYPE_PARAMETER: u16 = 1024;
    /// A cell in a comprehension that was inlined here.
    pub const COMPREHENSION_CELL: u16 = 2048;
    pub const BOUND: u16 = ASSIGNED | PARAMETER | IMPORTED;
}

/// Where a name lives. The values are those of the `symtable` module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Unknown,
    Local,
    DeclaredGlobal,
    Global,
    Free,
    Cell,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol {
    pub usage: u16,
    pub binding: Binding,
}

impl Symbol {
    pub fn has(self, usage: u16) -> bool {
        self.usage & usage != 0
    }
}

/// The values are those of the `symtable` module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    Function,
    Class,
    #[default]
    Module,
    Annotations,
    TypeAlias,
    TypeParameters,
    /// The bound, constraints or default of a type parameter.
    TypeVariable,
}

pub type ScopeId = usize;
pub const MODULE: ScopeId = 0;
/// With its symbols, and the code object that it becomes.
const BYTES_PER_SCOPE: usize = 1 << 10;

/// The cells that a class body provides to the scopes inside it.
pub(crate) const CLASS_CELL: Name<'_> = "__class__";
pub(crate) const CLASS_DICT: Name<'_> = "__classdict__";
pub(crate) const CONDITIONAL_ANNOTATIONS: Name<'_> = "__conditional_annotations__";
pub(crate) const CLASS_CELLS: [Name<'_>; 3] = [CLASS_CELL, CLASS_DICT, CONDITIONAL_ANNOTATIONS];

#[derive(Default)]
pub struct Scope<'a> {
    pub name: Name<'a>,
    pub kind: ScopeKind,
    pub line: i32,
    pub symbols: IndexMap<Name<'a>, Symbol>,
    pub parameters: Vec<Name<'a>>,
    pub children: Vec<ScopeId>,
    pub is_nested: bool,
    pub(crate) parent: ScopeId,
    depth: usize,
    pub(crate) is_method: bool,
    pub(crate) is_generator: bool,
    pub(crate) is_coroutine: bool,
    /// How messages name it, if it is a comprehension.
    pub(crate) comprehension: Option<&'static str>,
    pub(crate) is_inlined: bool,
    /// An annotation scope directly in a class looks in the class's namespace first.
    pub(crate) sees_class: bool,
    /// Which of [`CLASS_CELLS`] it must make.
    pub(crate) provides: [bool; 3],
    /// The one scope that all its annotated assignments share.
    pub(crate) annotations: Option<ScopeId>,
    /// The class whose name goes before private names.
    private_to: Option<Name<'a>>,
    /// In the header of a generic class, only its type parameters are private.
    mangles_only: Option<TypeParams<'a>>,
    /// Its `global` and `nonlocal` declarations.
    declarations: Vec<(Name<'a>, Location)>,
}

impl<'a> Scope<'a> {
    pub fn is_function_like(&self) -> bool {
        !matches!(self.kind, ScopeKind::Module | ScopeKind::Class)
    }

    pub fn symbol(&self, name: &str) -> Symbol {
        self.symbols.get(name).copied().unwrap_or_default()
    }

    pub(crate) fn has_conditional_annotations(&self) -> bool {
        self.provides[2]
    }

    pub(crate) fn mangle(&self, arena: &'a Bump, name: Name<'a>) -> Name<'a> {
        if !name.starts_with("__") || name.ends_with("__") || name.contains('.') {
            return name;
        }
        let class = self.private_to.unwrap_or_default().trim_start_matches('_');
        let is_listed =
            |only: TypeParams<'_>| only.iter().any(|it| it.name_and_default().0 == name);
        if class.is_empty() || !self.mangles_only.is_none_or(is_listed) {
            return name;
        }
        arena.alloc_str(&format!("_{class}{name}"))
    }
}

/// Which of the scopes that one node opens is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Body,
    TypeParameters,
    Annotations,
    LazyValue,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ScopeKey(usize, Role);

impl ScopeKey {
    pub fn new<Node>(node: &Node, role: Role) -> Self {
        ScopeKey(std::ptr::from_ref(node).addr(), role)
    }
}

pub struct SymbolTable<'a> {
    /// A scope comes after the one that encloses it.
    pub scopes: Vec<Scope<'a>>,
    by_node: FxHashMap<ScopeKey, ScopeId>,
    charge: taipan_meter::Charge,
}

impl<'a> SymbolTable<'a> {
    pub fn build(
        arena: &'a Bump,
        module: &'a Mod<'a>,
        options: &Options<'_>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, Box<CompileError>> {
        let future = Future::of(module, options.future_flags)?;
        let mut table =
            collect::collect(arena, module, future, options, Diagnostics::new(warnings))?;
        resolve::resolve(&mut table.scopes)?;
        Ok(table)
    }

    pub(crate) fn find(&self, key: ScopeKey) -> ScopeId {
        self.by_node[&key]
    }
}
