//! Statements that have a value, as at a prompt: that of the last, if it is an expression.

use std::slice;

use bumpalo::Bump;
use taipan_bytecode::CodeUnit;

use crate::ast::{Context, Expr, ExprKind, Mod, Stmt, StmtKind};
use crate::{CompileError, Mode, Options, Warning, compile_tree, parse};

/// Code that leaves the value in the global `result`, which need not be a valid name.
pub fn compile(
    source: &str,
    result: &str,
    options: &Options<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<CodeUnit, Box<CompileError>> {
    let (arena, options) = (Bump::new(), Options { mode: Mode::Exec, ..*options });
    let mut module = parse(&arena, source, &options, warnings)?;
    if let Mod::Module { body, type_ignores } = *module
        && let Some(&Stmt { kind: StmtKind::Expr { value }, span }) = body.last()
    {
        let kind = ExprKind::Name { id: arena.alloc_str(result), ctx: Context::Store };
        let targets = slice::from_ref(&*arena.alloc(Expr { kind, span }));
        let body = arena.alloc_slice_copy(body);
        body[body.len() - 1].kind = StmtKind::Assign { targets, value, type_comment: None };
        module = arena.alloc(Mod::Module { body, type_ignores });
    }
    compile_tree(&arena, module, &options, warnings)
}
