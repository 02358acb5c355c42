//! Parses with `ruff_python_parser`, and converts its tree and its errors to Python's.

mod diagnose;
mod expression;
mod field;
mod nesting;
mod pattern;
mod statement;
mod string;
mod tokens;
mod wording;

use bumpalo::Bump;
use ruff_python_ast as ruff;
use ruff_python_parser::ParseOptions;
use ruff_text_size::{Ranged, TextRange};
use taipan_bytecode::Location;

use crate::ast::{Mod, Name};
use crate::diagnostic::Diagnostics;
use crate::source::{LineIndex, normalize_newlines};
use crate::{CompileError, Mode, Options, Warning};

/// What dropping one level of the parser's tree may take.
const STACK_PER_LEVEL: usize = 512;

pub fn parse<'a>(
    arena: &'a Bump,
    source: &str,
    options: &Options<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<&'a Mod<'a>, Box<CompileError>> {
    if source.contains('\0') {
        return Err(CompileError::at(
            Location::NONE,
            "source code string cannot contain null bytes",
        ));
    }
    if i32::try_from(source.len()).is_err() {
        return Err(CompileError::at(Location::NONE, "source code is longer than 2 GiB"));
    }
    let source = normalize_newlines(source);
    let lines = LineIndex::new(&source);
    let stack = (64 << 10) + STACK_PER_LEVEL * nesting::tree_height(&lines)?;
    stacker::maybe_grow(stack, stack + (1 << 20), || {
        let mode = match options.mode {
            Mode::Eval => ruff_python_parser::Mode::Expression,
            Mode::Exec | Mode::Single => ruff_python_parser::Mode::Module,
        };
        let settings = ParseOptions::from(mode)
            .with_target_version(ruff::PythonVersion { major: 3, minor: options.minor_version });
        let parsed = ruff_python_parser::parse_unchecked(&source, settings);
        diagnose::check(&parsed, &lines, options)?;
        let mut converter = Converter {
            arena,
            lines: &lines,
            tokens: parsed.tokens(),
            max_int_digits: options.max_int_digits,
            diagnostics: Diagnostics::new(warnings),
        };
        converter.warn_of_numbers_before_keywords();
        let module = match (parsed.syntax(), options.mode) {
            (ruff::Mod::Expression(root), _) => {
                Mod::Expression { body: converter.child(&root.body) }
            }
            (ruff::Mod::Module(root), Mode::Single) => {
                Mod::Interactive { body: converter.body(&root.body) }
            }
            (ruff::Mod::Module(root), _) => {
                Mod::Module { body: converter.body(&root.body), type_ignores: &[] }
            }
        };
        converter.diagnostics.finish(&*arena.alloc(module))
    })
}

/// Copies a tree without errors into the arena.
struct Converter<'a, 's> {
    arena: &'a Bump,
    lines: &'s LineIndex<'s>,
    tokens: &'s [ruff::token::Token],
    max_int_digits: usize,
    diagnostics: Diagnostics<'s>,
}

impl<'a> Converter<'a, '_> {
    fn span(&self, node: impl Ranged) -> Location {
        self.lines.locate(node.start().into(), node.end().into())
    }

    fn fail(&mut self, range: TextRange, message: impl Into<String>) {
        self.diagnostics.report(self.lines.error(
            range.start().into(),
            range.end().into(),
            message,
        ));
    }

    fn name(&self, name: &str) -> Name<'a> {
        self.arena.alloc_str(name)
    }

    fn optional_name(&self, name: &Option<ruff::Identifier>) -> Option<Name<'a>> {
        name.as_ref().map(|name| self.name(name))
    }

    fn each<'n, N: 'n, T>(
        &mut self,
        nodes: &'n [N],
        mut convert: impl FnMut(&mut Self, &'n N) -> T,
    ) -> &'a [T] {
        self.arena.alloc_slice_fill_iter(nodes.iter().map(|node| convert(self, node)))
    }

    fn warn_of_numbers_before_keywords(&mut self) {
        for pair in self.tokens.windows(2) {
            if pair[0].end() == pair[1].start()
                && pair[1].kind().is_keyword()
                && let Some(kind) = tokens::number_kind(&pair[0], self.lines.text)
            {
                self.diagnostics.warn(self.span(pair[0]), format!("invalid {kind} literal"));
            }
        }
    }
}
