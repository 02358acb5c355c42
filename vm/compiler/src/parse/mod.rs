//! Parses with `ruff_python_parser`, and converts its tree and its errors to Python's.

mod diagnose;
mod expression;
mod function_type;
mod increment;
mod lint;
mod nesting;
mod pattern;
mod respell;
mod statement;
mod string;
mod tokens;
mod type_comment;
mod version;
mod wording;

use std::collections::BTreeMap;

use bumpalo::Bump;
use ruff_python_ast as ruff;
use ruff_python_parser::{ParseOptions, Parsed};
use ruff_text_size::{Ranged, TextRange, TextSize};
use taipan_bytecode::Location;

use crate::ast::{Mod, Name};
use crate::diagnostic::Diagnostics;
use crate::source::{LineIndex, normalize_newlines};
use crate::{CompileError, Mode, Options, Warning};

/// What dropping one level of the parser's tree may take.
const STACK_PER_LEVEL: usize = 512;

/// The text of a long literal is in the tokens, in both trees, in the constants and in an object.
const COPIES_OF_SOURCE: usize = 5;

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
    let mut trees = taipan_meter::Charge::of(source.len() * COPIES_OF_SOURCE);
    let source = normalize_newlines(source);
    let lines = LineIndex::new(&source);
    // Decoding a file removes its mark, and the parser would skip this one.
    if source.starts_with('\u{feff}') {
        return Err(lines.error(0, 0, "invalid non-printable character U+FEFF"));
    }
    let stack = (64 << 10) + STACK_PER_LEVEL * nesting::tree_height(&lines, &mut trees)?;
    stacker::maybe_grow(stack, stack + (1 << 20), || {
        let mut parsed = run_parser(&source, options);
        let mut respellings = respell::diamonds(&parsed, &lines, options.future_flags)?;
        let mut increments = BTreeMap::new();
        match options.mode {
            Mode::Exec | Mode::Single if options.increment => {
                let found = increment::find(parsed.tokens());
                increments.extend(found.iter().map(|it| (it.range.end(), it.range)));
                respellings.extend(found);
            }
            Mode::FunctionType => respellings.extend(function_type::find(parsed.tokens(), &lines)?),
            _ => {}
        }
        if !respellings.is_empty() {
            parsed = run_parser(&respell::apply(&source, &respellings), options);
        }
        let fault = diagnose::check(&parsed, &lines, options).err();
        let reached = fault.as_ref().map_or(source.len(), |fault| fault.offset);
        let read = parsed.tokens().partition_point(|token| usize::from(token.end()) <= reached);
        lint::check(&parsed.tokens()[..read], &lines, warnings);
        fault.map_or(Ok(()), |fault| Err(fault.error))?;
        let mut converter = Converter {
            arena,
            lines: &lines,
            tokens: parsed.tokens(),
            max_int_digits: options.max_int_digits,
            open_strings: 0,
            increments,
            type_comments: BTreeMap::new(),
            diagnostics: Diagnostics::new(warnings),
        };
        let module = converter.module(parsed.syntax(), options);
        converter.diagnostics.finish(&*arena.alloc(module))
    })
}

fn run_parser(source: &str, options: &Options<'_>) -> Parsed<ruff::Mod> {
    let mode = match options.mode {
        Mode::Eval | Mode::FunctionType => ruff_python_parser::Mode::Expression,
        Mode::Exec | Mode::Single => ruff_python_parser::Mode::Module,
    };
    let version = ruff::PythonVersion { major: 3, minor: options.minor_version };
    ruff_python_parser::parse_unchecked(
        source,
        ParseOptions::from(mode).with_target_version(version),
    )
}

/// Copies a tree without errors into the arena.
struct Converter<'a, 's> {
    arena: &'a Bump,
    lines: &'s LineIndex<'s>,
    tokens: &'s [ruff::token::Token],
    max_int_digits: usize,
    /// The f-strings and t-strings around the node.
    open_strings: usize,
    /// These two hold what no node has taken yet, by the offset of its end.
    increments: BTreeMap<TextSize, TextRange>,
    type_comments: BTreeMap<TextSize, TextRange>,
    diagnostics: Diagnostics<'s>,
}

impl<'a> Converter<'a, '_> {
    fn module(&mut self, root: &ruff::Mod, options: &Options<'_>) -> Mod<'a> {
        let type_ignores = if options.type_comments { self.collect_type_comments() } else { &[] };
        let module = match (root, options.mode) {
            (ruff::Mod::Expression(root), Mode::FunctionType) => self.function_type(&root.body),
            (ruff::Mod::Expression(root), _) => Mod::Expression { body: self.child(&root.body) },
            (ruff::Mod::Module(root), Mode::Single) => {
                Mod::Interactive { body: self.body(&root.body) }
            }
            (ruff::Mod::Module(root), _) => {
                Mod::Module { body: self.body(&root.body), type_ignores }
            }
        };
        self.refuse_stray_increments();
        self.refuse_stray_type_comments();
        module
    }

    fn span(&self, node: impl Ranged) -> Location {
        self.lines.locate(node.start().into(), node.end().into())
    }

    /// The first token that starts at or after `offset`.
    fn index_of_token_at(&self, offset: TextSize) -> usize {
        self.tokens.partition_point(|token| token.start() < offset)
    }

    fn fail(&mut self, range: TextRange, message: impl Into<String>) {
        self.diagnostics.report(self.lines.error_at(range, message));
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
}
