//! Bounds the height of the syntax tree from tokens alone, since the parser itself has no limit.

use ruff_python_ast::token::TokenKind::*;
use ruff_python_parser::{Mode, lexer};

use crate::source::LineIndex;
use crate::{CompileError, MAX_NESTING};

/// The item being read inside one pair of brackets, or in the statement around them all.
#[derive(Default)]
struct Item {
    /// `lambda` and `else`, each of which takes in the whole rest of the item.
    wrappers: usize,
    /// Operators and trailers since the last one that makes a flat node, such as `and`.
    operators: usize,
    tallest_bracket: usize,
    tallest_so_far: usize,
    /// A comma between `lambda` and its colon does not end the item.
    open_lambdas: usize,
}

pub(super) fn tree_height(lines: &LineIndex<'_>) -> Result<usize, Box<CompileError>> {
    let mut lexer = lexer::lex(lines.text, Mode::Module);
    let (mut item, mut outer) = (Item::default(), Vec::new());
    let (mut enclosing, mut tallest) = (0, 0);
    loop {
        match lexer.next_token() {
            EndOfFile => return Ok(tallest),
            Lpar | Lsqb | Lbrace => {
                item.operators += 1;
                enclosing += item.wrappers + item.operators;
                outer.push(std::mem::take(&mut item));
            }
            Rpar | Rsqb | Rbrace => {
                let Some(parent) = outer.pop() else { continue };
                let height = std::mem::replace(&mut item, parent).tallest_so_far;
                enclosing -= item.wrappers + item.operators;
                item.tallest_bracket = item.tallest_bracket.max(height);
            }
            Indent => enclosing += 1,
            Dedent => enclosing -= 1,
            Lambda => {
                (item.wrappers, item.open_lambdas) = (item.wrappers + 1, item.open_lambdas + 1)
            }
            Else => item.wrappers += 1,
            Colon => item.open_lambdas = item.open_lambdas.saturating_sub(1),
            Comma if item.open_lambdas > 0 => {}
            Comma | Newline | Semi => {
                item = Item { tallest_so_far: item.tallest_so_far, ..Item::default() };
            }
            And | Or | FStringStart | TStringStart | FStringMiddle | TStringMiddle => {
                (item.operators, item.tallest_bracket) = (0, 0);
            }
            Name | Int | Float | Complex | String | Comment | NonLogicalNewline => {}
            _ => item.operators += 1,
        }
        let height = item.wrappers + item.operators + item.tallest_bracket;
        item.tallest_so_far = item.tallest_so_far.max(height);
        tallest = tallest.max(enclosing + height);
        if tallest > MAX_NESTING {
            return Err(too_deep(outer.len()));
        }
    }
}

fn too_deep(open_brackets: usize) -> Box<CompileError> {
    if open_brackets > super::tokens::MAX_BRACKETS {
        CompileError::at(taipan_bytecode::Location::NONE, "too many nested parentheses")
    } else {
        CompileError::too_deep()
    }
}
