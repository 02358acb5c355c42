//! Bounds the height of the syntax tree from tokens alone, since the parser itself has no limit.

use ruff_python_ast::token::TokenKind::*;
use ruff_python_parser::{Mode, lexer};
use taipan_meter::Charge;

use crate::source::LineIndex;
use crate::{CompileError, MAX_NESTING};

/// In the parser's tree and in Taipan's, for source that is dense in nodes.
const BYTES_PER_TOKEN: usize = 192;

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

/// Charges for the trees that the tokens will make, since the parser cannot be stopped either.
pub(super) fn tree_height(
    lines: &LineIndex<'_>,
    trees: &mut Charge,
) -> Result<usize, Box<CompileError>> {
    let mut lexer = lexer::lex(lines.text, Mode::Module);
    let (mut item, mut outer) = (Item::default(), Vec::new());
    let (mut enclosing, mut tallest, mut previous) = (0, 0, Newline);
    loop {
        trees.add(BYTES_PER_TOKEN);
        let token = lexer.next_token();
        let follows_braces = std::mem::replace(&mut previous, token) == Rbrace;
        match token {
            EndOfFile => return Ok(tallest),
            Lpar | Lsqb | Lbrace => {
                // Braces never follow an operand, except as the next field of a string.
                if follows_braces && token == Lbrace {
                    (item.operators, item.tallest_bracket) = (0, 0);
                }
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
