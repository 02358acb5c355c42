//! Chooses the one error to report, as CPython would.

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{Mod, Stmt};
use ruff_python_parser::{Parsed, UnsupportedSyntaxErrorKind};
use ruff_text_size::{Ranged, TextRange};

use super::tokens::{self, TokenFault};
use super::wording::Scene;
use crate::source::LineIndex;
use crate::{CompileError, ErrorKind, Mode, Options};

pub(super) fn check(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    options: &Options<'_>,
) -> Result<(), Box<CompileError>> {
    let Err(TokenFault { mut error, is_at_end, .. }) = first_fault(parsed, lines, options) else {
        return Ok(());
    };
    if is_at_end && options.allow_incomplete_input {
        (error.kind, error.message) = (ErrorKind::IncompleteInput, "incomplete input".into());
    }
    Err(error)
}

fn first_fault(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    options: &Options<'_>,
) -> Result<(), TokenFault> {
    let tokens = parsed.tokens();
    let (brackets, indentation) =
        (tokens::check_brackets(tokens, lines), tokens::check_indentation(tokens, lines));
    let continuation = tokens::check_continuation(tokens, lines);
    let too_new = parsed.unsupported_syntax_errors().iter().find_map(|error| {
        Some(at(lines, error.range, &too_new(error.kind, &lines.text[error.range])?))
    });
    let Some(first) = parsed.errors().iter().min_by_key(|error| (error.end(), error.start()))
    else {
        brackets.and(indentation).and(continuation)?;
        too_new.map_or(Ok(()), Err)?;
        return if options.mode == Mode::Single {
            check_single(parsed, lines, options)
        } else {
            Ok(())
        };
    };
    let scene = Scene::new(parsed, lines, first);
    if let Some(error) = scene.field_error().filter(|_| !scene.is_at_last_token()) {
        return Err(TokenFault { offset: first.start().into(), error, is_at_end: false });
    }
    let unclosed = brackets.as_ref().ok().copied().flatten();
    // The parser goes no further than its error, but the tokenizer then reads on for one of its own.
    let lexical =
        parsed.errors().iter().find_map(|error| tokens::lexical_fault(error, tokens, lines));
    let reached = indentation.err().filter(|fault| fault.offset <= first.end().into());
    let candidates = [
        reached,
        continuation.err(),
        lexical,
        brackets.err(),
        tokens::check_numbers(tokens, lines).err(),
    ];
    let error = scene.error();
    match (candidates.into_iter().flatten().min_by_key(|fault| fault.offset), unclosed) {
        (Some(fault), _)
            if error.kind == ErrorKind::Syntax || fault.offset <= first.end().into() =>
        {
            Err(fault)
        }
        (_, Some(start)) if start <= first.start().into() && scene.is_past_line_of(start) => {
            let mut error = lines.error(
                start,
                start,
                format!("'{}' was never closed", &lines.text[start..=start]),
            );
            error.end_offset = 0;
            Err(TokenFault { offset: start, error, is_at_end: scene.is_at_last_token() })
        }
        _ => Err(TokenFault {
            offset: first.start().into(),
            error,
            is_at_end: scene.is_after_last_line(),
        }),
    }
}

/// `None` for syntax that CPython accepts whichever version it is asked for.
fn too_new(kind: UnsupportedSyntaxErrorKind, text: &str) -> Option<String> {
    use UnsupportedSyntaxErrorKind::*;
    let (subject, minor) = match kind {
        Walrus => ("Assignment expressions are", 8),
        PositionalOnlyParameter => ("Positional-only parameters are", 8),
        Match => ("Pattern matching is", 10),
        ExceptStar => ("Except* expressions are", 11),
        TypeParameterList => ("Type parameter lists are", 12),
        TypeAliasStatement => ("Type statement is", 12),
        TypeParamDefault => ("Type parameter defaults are", 13),
        UnparenthesizedExceptionTypes => ("except expressions without parentheses are", 14),
        TemplateStrings => ("t-strings are", 14),
        LazyImportStatement => return Some("invalid syntax".into()),
        UnpackingInComprehension(_) if text.starts_with("**") => {
            return Some("dict unpacking cannot be used in dict comprehension".into());
        }
        UnpackingInComprehension(_) => {
            return Some("iterable unpacking cannot be used in comprehension".into());
        }
        _ => return None,
    };
    Some(format!("{subject} only supported in Python 3.{minor} and greater"))
}

fn at(lines: &LineIndex<'_>, range: TextRange, message: &str) -> TokenFault {
    let (start, end) = (range.start().into(), range.end().into());
    TokenFault { offset: start, error: lines.error(start, end, message), is_at_end: false }
}

/// What is typed at a prompt is one line of simple statements, or one block.
fn check_single(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    options: &Options<'_>,
) -> Result<(), TokenFault> {
    use Stmt::{ClassDef, For, FunctionDef, If, Match, Try, While, With};
    let Mod::Module(module) = parsed.syntax() else { return Ok(()) };
    let end = TextRange::empty(module.end());
    let unfinished = || TokenFault { is_at_end: true, ..at(lines, end, "invalid syntax") };
    let first = module.body.first().ok_or_else(unfinished)?;
    let is_block = matches!(
        first,
        FunctionDef(_) | ClassDef(_) | For(_) | While(_) | If(_) | With(_) | Match(_) | Try(_)
    );
    let newline = parsed
        .tokens()
        .iter()
        .find(|token| token.kind() == TokenKind::Newline && token.start() >= first.end());
    let is_one_line = lines.line_of(first.start().into()) == lines.line_of(first.end().into());
    let newline = newline.map_or(end, Ranged::range);
    match module.body.iter().find(|statement| statement.start() >= newline.end()) {
        Some(second) if is_block => Err(at(lines, second.range(), "invalid syntax")),
        Some(_) => {
            Err(at(lines, newline, "multiple statements found while compiling a single statement"))
        }
        None if is_block
            && !lines.text.ends_with('\n')
            && (options.blocks_need_empty_line || is_one_line) =>
        {
            Err(unfinished())
        }
        None => Ok(()),
    }
}
