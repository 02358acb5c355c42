//! `from __future__ import ...`.

use taipan_bytecode::{Location, flags};

use crate::CompileError;
use crate::ast::{self, Mod, StmtKind};

pub(crate) const BARRY_AS_FLUFL: u32 = 0x40_0000;

/// Every code flag that stands for a feature, which code compiled by `exec` inherits.
pub const FUTURE_FLAGS: u32 = 0x1fe_0000;

const ALWAYS_ON: [&str; 8] = [
    "nested_scopes",
    "generators",
    "division",
    "absolute_import",
    "with_statement",
    "print_function",
    "unicode_literals",
    "generator_stop",
];

#[derive(Clone, Copy)]
pub(crate) struct Future {
    pub flags: u32,
    /// The last of the imports that open the module.
    last_import: Location,
}

impl Future {
    pub fn of(module: &Mod<'_>, inherited_flags: u32) -> Result<Future, Box<CompileError>> {
        let mut future = Future { flags: inherited_flags, last_import: Location::NONE };
        let (Mod::Module { body, .. } | Mod::Interactive { body }) = *module else {
            return Ok(future);
        };
        for statement in &body[usize::from(ast::docstring(body).is_some())..] {
            let StmtKind::ImportFrom { module: Some("__future__"), names, level: None | Some(0) } =
                statement.kind
            else {
                break;
            };
            for alias in names {
                future.flags |= match alias.name {
                    "annotations" => flags::FUTURE_ANNOTATIONS,
                    "barry_as_FLUFL" => BARRY_AS_FLUFL,
                    "braces" => return Err(CompileError::at(alias.span, "not a chance")),
                    name if ALWAYS_ON.contains(&name) => 0,
                    name => {
                        let message = format!("future feature {name} is not defined");
                        return Err(CompileError::at(alias.span, message));
                    }
                };
            }
            future.last_import = statement.span;
        }
        Ok(future)
    }

    pub fn annotations(self) -> bool {
        self.flags & flags::FUTURE_ANNOTATIONS != 0
    }

    pub fn allows_import_at(self, at: Location) -> bool {
        (at.line, at.column) <= (self.last_import.line, self.last_import.column)
    }
}
