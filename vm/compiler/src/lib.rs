//! Compiles Python source to the bytecode that CPython 3.14 makes of it.
//!
//! ```text
//! bytes ─ source ─ text ─ parse ─ ast ─ symbols ─ codegen ─ flow ─ CodeUnit
//! ```

pub mod ast;
mod codegen;
mod diagnostic;
mod flow;
pub mod formula;
mod future;
mod parse;
pub mod script;
pub mod source;
pub mod symbols;

pub use bumpalo::Bump;
pub use diagnostic::{CompileError, ErrorKind, Warning};
pub use future::FUTURE_FLAGS;
pub use parse::parse;

use ast::optimize::Optimizer;
use ast::reflect::{Item, Reflect};
use diagnostic::Diagnostics;
use taipan_bytecode::CodeUnit;
use taipan_text::Text;

/// What the source holds, as in the `mode` argument of `compile()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Exec,
    Eval,
    Single,
    /// The text of a function's type comment, which can be parsed but not compiled.
    FunctionType,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub filename: &'a Text,
    pub mode: Mode,
    /// Code flags of the `__future__` features that are already in force.
    pub future_flags: u32,
    /// 1 drops assertions, and 2 drops docstrings as well.
    pub optimize: u8,
    pub allow_top_level_await: bool,
    /// Whether source that more lines could complete gives [`ErrorKind::IncompleteInput`].
    pub allow_incomplete_input: bool,
    /// Whether an indented block stays open until an empty line, as at a prompt.
    pub blocks_need_empty_line: bool,
    /// Syntax that is newer than Python 3.`minor_version` is refused.
    pub minor_version: u8,
    /// The longest decimal literal, or 0 for no limit.
    pub max_int_digits: usize,
    /// Whether line tables hold lines alone.
    pub omits_columns: bool,
    /// Whether `# type:` comments are part of the tree.
    pub type_comments: bool,
    /// Whether `x++` and `x--` are statements.
    pub increment: bool,
}

impl<'a> Options<'a> {
    pub fn new(filename: &'a Text, mode: Mode) -> Self {
        Options {
            filename,
            mode,
            future_flags: 0,
            optimize: 0,
            allow_top_level_await: false,
            allow_incomplete_input: false,
            blocks_need_empty_line: false,
            minor_version: MINOR_VERSION,
            max_int_digits: 4300,
            omits_columns: false,
            type_comments: false,
            increment: false,
        }
    }
}

pub const MINOR_VERSION: u8 = 14;

/// Syntax nests no deeper than this.
pub const MAX_NESTING: usize = 20_000;

pub fn compile(
    source: &str,
    options: &Options<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<CodeUnit, Box<CompileError>> {
    let arena = Bump::new();
    let module = parse(&arena, source, options, warnings)?;
    compile_tree(&arena, module, options, warnings)
}

pub fn compile_tree<'a>(
    arena: &'a Bump,
    module: &'a ast::Mod<'a>,
    options: &Options<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<CodeUnit, Box<CompileError>> {
    let _tree = taipan_meter::Charge::of(arena.allocated_bytes());
    let future = future::Future::of(module, options.future_flags)?;
    let table = symbols::SymbolTable::build(arena, module, options, warnings)?;
    codegen::generate(arena, module, table, future, options, Diagnostics::new(warnings))
}

/// The tree as `compile()` returns it. `folds` asks for the optimized one.
pub fn reflect_tree<'a>(
    arena: &'a Bump,
    module: &'a ast::Mod<'a>,
    options: &Options<'_>,
    folds: bool,
) -> Result<Item<'a>, Box<CompileError>> {
    let keeps_annotations = future::Future::of(module, options.future_flags)?.annotations();
    let mut tree = module.to_item();
    if folds || options.optimize >= 2 {
        Optimizer { arena, level: options.optimize, folds, keeps_annotations }
            .visit(&mut tree, ast::Mod::TYPE.name);
    }
    Ok(tree)
}

/// Runs one level of a recursive walk, on a new segment of stack if this one is nearly used up.
fn with_stack<R>(level: impl FnOnce() -> R) -> R {
    taipan_meter::checkpoint();
    stacker::maybe_grow(96 << 10, 1 << 20, level)
}

type IndexMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
type IndexSet<K> = indexmap::IndexSet<K, rustc_hash::FxBuildHasher>;
