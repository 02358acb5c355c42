//! Chooses the one error to report, as CPython would.

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{Mod, Stmt};
use ruff_python_parser::{LexicalErrorType, ParseError, ParseErrorType as Cause, Parsed};
use ruff_text_size::{Ranged, TextRange};

use super::tokens::{self, TokenFault};
use super::version;
use super::wording::Scene;
use crate::source::LineIndex;
use crate::{ErrorKind, Mode, Options};

pub(super) fn check(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    options: &Options<'_>,
) -> Result<(), TokenFault> {
    first_fault(parsed, lines, options).map_err(|mut fault| {
        if fault.is_at_end && options.allow_incomplete_input {
            fault.error.kind = ErrorKind::IncompleteInput;
            fault.error.message = "incomplete input".into();
        }
        let is_cut_short = !lines.text.ends_with('\n')
            && fault.error.line as usize == lines.line_of(lines.text.len());
        if options.mode != Mode::Exec && is_cut_short {
            fault.error.text = Some(lines.line_at(lines.text.len()).to_owned());
        }
        fault.error.source = Some(lines.text.to_owned());
        fault
    })
}

/// Whether the parser could not go on, and did not just object to a node that it had read.
fn is_dead_end(error: &ParseError) -> bool {
    match &error.error {
        Cause::OtherError(words) => {
            words.starts_with("Expected a") && words != "Expected a parameter name"
        }
        Cause::Lexical(LexicalErrorType::InvalidByteLiteral) => false,
        Cause::ExpectedToken { .. } | Cause::ExpectedExpression | Cause::Lexical(_) => true,
        Cause::SimpleStatementsOnSameLine | Cause::SimpleAndCompoundStatementOnSameLine => true,
        _ => false,
    }
}

/// A node that lacks its last operand is no node, so an objection to it does not count.
fn first_error(parsed: &Parsed<Mod>) -> Option<&ParseError> {
    let first = parsed.errors().iter().min_by_key(|error| (error.end(), error.start()))?;
    let next =
        parsed.tokens().iter().find(|it| it.start() >= first.end() && !it.kind().is_trivia());
    let wants_operand = |error: &&ParseError| {
        next.is_some_and(|next| next.start() == error.start())
            && error.error.to_string() == "Expected an expression"
    };
    Some(
        parsed.errors().iter().find(wants_operand).filter(|_| !is_dead_end(first)).unwrap_or(first),
    )
}

fn first_fault(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    options: &Options<'_>,
) -> Result<(), TokenFault> {
    let tokens = parsed.tokens();
    let (brackets, indentation) =
        (tokens::check_brackets(tokens, lines), tokens::check_indentation(tokens, lines));
    let continuation = tokens::check_continuation(tokens, lines, options.mode);
    let Some(first) = first_error(parsed) else {
        brackets.and(indentation).and(continuation)?;
        version::check(parsed, lines, options.minor_version).map_err(|error| TokenFault {
            offset: 0,
            error,
            is_at_end: false,
        })?;
        return if options.mode == Mode::Single {
            check_single(parsed, lines, options)
        } else {
            Ok(())
        };
    };
    let scene = Scene::new(parsed, lines, first);
    if let Some(error) = scene.field_error() {
        return Err(TokenFault { offset: first.start().into(), error, is_at_end: false });
    }
    let unclosed = brackets.as_ref().ok().copied().flatten();
    // The parser goes no further than its error, but the tokenizer then reads on for one of its own.
    let lexical = parsed
        .errors()
        .iter()
        .find_map(|error| tokens::lexical_fault(error, tokens, lines, unclosed));
    let reached = indentation.err().filter(|fault| fault.offset <= first.end().into());
    let candidates = [
        reached,
        continuation.err().filter(|_| unclosed.is_none()),
        tokens::check_prefixes(tokens, lines).err(),
        lexical,
        brackets.err(),
        tokens::check_numbers(tokens, lines).err(),
    ];
    let error = scene.error();
    let dead_end = parsed.errors().iter().filter(|it| is_dead_end(it)).min_by_key(|it| it.start());
    let stop = Scene::new(parsed, lines, dead_end.unwrap_or(first));
    match (candidates.into_iter().flatten().min_by_key(|fault| fault.offset), unclosed) {
        (Some(fault), _)
            if error.kind == ErrorKind::Syntax || fault.offset <= first.end().into() =>
        {
            Err(fault)
        }
        (_, Some(start)) if start <= first.end().into() && stop.is_past_line_of(start) => {
            let mut error = lines.error(
                start,
                start,
                format!("'{}' was never closed", &lines.text[start..=start]),
            );
            error.end_offset = 0;
            Err(TokenFault { offset: start, error, is_at_end: stop.is_at_last_token() })
        }
        _ => Err(TokenFault {
            offset: first.start().into(),
            error,
            is_at_end: scene.is_after_last_line(),
        }),
    }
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
