//! The faults that CPython's tokenizer finds, which outrank most errors of grammar.

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_parser::{
    InterpolatedStringErrorType, LexicalErrorType, ParseError, ParseErrorType,
};
use ruff_text_size::Ranged;
use taipan_text::codec::{Codec, Fault};
use taipan_text::{TextBuf, unicode};

use crate::source::LineIndex;
use crate::{CompileError, ErrorKind, Mode};

pub(super) const MAX_BRACKETS: usize = 200;
const MAX_INDENTS: usize = 100;
const BAD_CONTINUATION: &str = "unexpected character after line continuation character";

pub(super) struct TokenFault {
    pub offset: usize,
    pub error: Box<CompileError>,
    /// Whether more source could have mended it.
    pub is_at_end: bool,
}

fn fault(
    lines: &LineIndex<'_>,
    offset: usize,
    end: usize,
    message: impl Into<String>,
) -> TokenFault {
    let mut error = lines.error(offset, end, message);
    // CPython's tokenizer quotes a line without its newline.
    error.text = Some(lines.line_at(offset).to_owned());
    TokenFault { offset, error, is_at_end: false }
}

/// How messages name a number token.
pub(super) fn number_kind(token: &Token, source: &str) -> Option<&'static str> {
    match token.kind() {
        TokenKind::Complex => Some("imaginary"),
        TokenKind::Int | TokenKind::Float => Some(radix_name(&source[token.range()])),
        _ => None,
    }
}

fn radix_name(number: &str) -> &'static str {
    match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => "hexadecimal",
        [b'0', b'o' | b'O', ..] => "octal",
        [b'0', b'b' | b'B', ..] => "binary",
        _ => "decimal",
    }
}

pub(super) fn escape_message(Fault { start, end, reason }: &Fault) -> String {
    format!(
        "(unicode error) 'unicodeescape' codec can't decode bytes in position {start}-{}: {reason}",
        end - 1
    )
}

/// Returns the innermost bracket that is never closed, if there is no worse fault.
pub(super) fn check_brackets(
    tokens: &[Token],
    lines: &LineIndex<'_>,
) -> Result<Option<usize>, TokenFault> {
    let (mut open, text) = (Vec::new(), lines.text);
    for token in tokens {
        let at = usize::from(token.start());
        let wanted = match token.kind() {
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace if open.len() == MAX_BRACKETS => {
                return Err(fault(lines, at, at, "too many nested parentheses"));
            }
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => {
                open.push((at, token.kind()));
                continue;
            }
            TokenKind::Rpar => TokenKind::Lpar,
            TokenKind::Rsqb => TokenKind::Lsqb,
            TokenKind::Rbrace => TokenKind::Lbrace,
            _ => continue,
        };
        let closer = &text[token.range()];
        let (start, kind) =
            open.pop().ok_or_else(|| fault(lines, at, at, format!("unmatched '{closer}'")))?;
        if kind != wanted {
            let opener = &text[start..=start];
            let mut message = format!(
                "closing parenthesis '{closer}' does not match opening parenthesis '{opener}'"
            );
            if lines.line_of(start) != lines.line_of(at) {
                message += &format!(" on line {}", lines.line_of(start));
            }
            return Err(fault(lines, at, at, message));
        }
    }
    Ok(open.pop().map(|(start, _)| start))
}

/// Indentation must compare alike whether a tab is one column wide or eight.
pub(super) fn check_indentation(tokens: &[Token], lines: &LineIndex<'_>) -> Result<(), TokenFault> {
    let (mut levels, mut starts_line) = (vec![(0, 0)], true);
    for token in tokens {
        match token.kind() {
            TokenKind::Newline => starts_line = true,
            TokenKind::Indent
            | TokenKind::Dedent
            | TokenKind::Comment
            | TokenKind::NonLogicalNewline => {}
            _ if std::mem::take(&mut starts_line) => {
                let start = lines.line_start(token.start().into());
                let margin =
                    lines.text[start..].bytes().take_while(|byte| b" \t\x0c".contains(byte));
                let (wide, narrow) = margin.fold((0, 0), |(wide, narrow), byte| match byte {
                    b' ' => (wide + 1, narrow + 1),
                    b'\t' => (wide / 8 * 8 + 8, narrow + 1),
                    _ => (0, 0),
                });
                indent(&mut levels, wide, narrow).map_err(|(kind, message)| {
                    let at = if message.starts_with("unindent") {
                        start + lines.line_at(start).len()
                    } else {
                        start
                    };
                    let mut found = fault(lines, at, at, message);
                    (found.offset, found.error.kind, found.error.end_offset) =
                        (start, kind, -i32::from(at != start));
                    found
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn indent(
    levels: &mut Vec<(usize, usize)>,
    wide: usize,
    narrow: usize,
) -> Result<(), (ErrorKind, &'static str)> {
    let depth = levels.len();
    while levels.pop_if(|level| level.0 > wide).is_some() {}
    let outer = levels[levels.len() - 1];
    if wide > outer.0 && levels.len() < depth {
        Err((ErrorKind::Indentation, "unindent does not match any outer indentation level"))
    } else if wide.cmp(&outer.0) != narrow.cmp(&outer.1) {
        Err((ErrorKind::Tab, "inconsistent use of tabs and spaces in indentation"))
    } else if wide > outer.0 && depth == MAX_INDENTS {
        Err((ErrorKind::Indentation, "too many levels of indentation"))
    } else {
        levels.extend((wide > outer.0).then_some((wide, narrow)));
        Ok(())
    }
}

/// A backslash that joins the last line to nothing.
pub(super) fn check_continuation(
    tokens: &[Token],
    lines: &LineIndex<'_>,
    mode: Mode,
) -> Result<(), TokenFault> {
    let last_line = lines.text.strip_suffix('\n').unwrap_or(lines.text);
    let Some(at) = last_line.strip_suffix('\\').map(str::len) else { return Ok(()) };
    let is_inside = |token: &Token| token.kind() == TokenKind::Comment && at < token.end().into();
    if tokens.iter().any(is_inside) {
        return Ok(());
    }
    // An expression is not given a last newline.
    let is_cut_short = mode == Mode::Eval && last_line.len() == lines.text.len();
    let message = if is_cut_short { BAD_CONTINUATION } else { "unexpected EOF while parsing" };
    let mut error = lines.error(at + 1, at + 1, message);
    error.end_offset = -1;
    Err(TokenFault { offset: at, error, is_at_end: true })
}

/// Letters that could each be a string's prefix, but not together.
pub(super) fn check_prefixes(tokens: &[Token], lines: &LineIndex<'_>) -> Result<(), TokenFault> {
    for token in tokens.iter().filter(|token| token.kind() == TokenKind::Name) {
        let (start, end) = (token.start().into(), token.end().into());
        let prefix = lines.text[start..end].to_ascii_lowercase();
        let letters = "bfrtu".chars().filter(|&letter| prefix.contains(letter)).count();
        if letters != prefix.len() || !lines.text[end..].starts_with(['"', '\'']) {
            continue;
        }
        let clashes =
            [['u', 'b'], ['u', 'r'], ['u', 'f'], ['u', 't'], ['b', 'f'], ['b', 't'], ['f', 't']];
        if let Some([one, other]) =
            clashes.iter().find(|pair| pair.iter().all(|&it| prefix.contains(it)))
        {
            let message = format!("'{one}' and '{other}' prefixes are incompatible");
            return Err(fault(lines, start, end, message));
        }
    }
    Ok(())
}

/// A number that runs into a name, or into a digit that its base lacks.
pub(super) fn check_numbers(tokens: &[Token], lines: &LineIndex<'_>) -> Result<(), TokenFault> {
    for token in tokens {
        let Some(kind) = number_kind(token, lines.text) else { continue };
        let (end, rest) = (usize::from(token.end()), &lines.text[token.end().into()..]);
        let is_keyword = ["and", "else", "for", "if", "in", "is", "not", "or"]
            .iter()
            .any(|word| rest.starts_with(word));
        match rest.chars().next() {
            Some(digit @ '0'..='9') if kind != "imaginary" => {
                return Err(fault(
                    lines,
                    end,
                    end,
                    format!("invalid digit '{digit}' in {kind} literal"),
                ));
            }
            Some('_')
                if kind != "decimal" && rest[1..].starts_with(|it: char| it.is_ascii_digit()) =>
            {
                return Err(fault(
                    lines,
                    end + 1,
                    end + 1,
                    format!("invalid digit '{}' in {kind} literal", &rest[1..2]),
                ));
            }
            Some('a'..='z' | 'A'..='Z' | '0'..='9' | '_') if !is_keyword => {
                let at = match rest.as_bytes() {
                    [b'e' | b'E', b'+' | b'-', ..] if kind == "decimal" => end + 1,
                    [b'_', ..]
                        if lines.text[..end].ends_with(|it: char| it.is_ascii_hexdigit()) =>
                    {
                        end
                    }
                    _ => end - 1,
                };
                return Err(fault(lines, at, at, format!("invalid {kind} literal")));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Words an error of the parser's lexer. `None` if CPython takes it for one of grammar.
pub(super) fn lexical_fault(
    error: &ParseError,
    tokens: &[Token],
    lines: &LineIndex<'_>,
    unclosed_bracket: Option<usize>,
) -> Option<TokenFault> {
    use InterpolatedStringErrorType::*;
    use LexicalErrorType::*;
    let ParseErrorType::Lexical(cause) = &error.error else { return None };
    let (start, end) = (usize::from(error.start()), usize::from(error.end()));
    let token = tokens
        .get(tokens.partition_point(|token| token.end() < error.end()))
        .map_or(error.location, Ranged::range);
    let whole_token =
        |message: String| fault(lines, token.start().into(), token.end().into(), message);
    Some(match cause {
        UnclosedStringError => unterminated(lines, start, end, "string"),
        FStringError(problem) | TStringError(problem) => {
            let kind = if matches!(cause, FStringError(_)) { "f-string" } else { "t-string" };
            match problem {
                SingleRbrace => {
                    fault(lines, start, start, format!("{kind}: single '}}' is not allowed"))
                }
                NewlineInFormatSpec => {
                    let at = start + lines.text[start..].find('\n')?;
                    let problem = "newlines are not allowed in format specifiers for single quoted";
                    fault(lines, at, at, format!("{kind}: {problem} {kind}s"))
                }
                UnterminatedString | UnterminatedTripleQuotedString => {
                    let quote = opening_quote(tokens, start)?;
                    // The source ends in a field, and not in the string's text.
                    if unclosed_bracket.is_some_and(|bracket| bracket > quote) && start == end {
                        return None;
                    }
                    unterminated(lines, quote, end, kind)
                }
                _ => return None,
            }
        }
        &UnrecognizedToken { tok } if !unicode::is_printable(tok.into()) => fault(
            lines,
            start,
            start,
            format!("invalid non-printable character U+{:04X}", u32::from(tok)),
        ),
        &UnrecognizedToken { tok } if !tok.is_ascii() => fault(
            lines,
            start,
            start,
            format!("invalid character '{tok}' (U+{:04X})", u32::from(tok)),
        ),
        LineContinuationError if start + 1 == lines.text.len() => return None,
        LineContinuationError => {
            let mut found = fault(lines, start + 1, start + 1, BAD_CONTINUATION);
            found.error.end_offset = 0;
            found
        }
        InvalidByteLiteral => whole_token("bytes can only contain ASCII literal characters".into()),
        UnicodeError | MissingUnicodeLbrace | MissingUnicodeRbrace | StringError => {
            let literal = &lines.text[token];
            let content = literal.trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'']);
            let content = if literal.ends_with(['"', '\'']) { content } else { literal };
            let escape =
                Codec::UnicodeEscape.decode(&mut TextBuf::new(), content.as_bytes(), true).err()?;
            whole_token(match literal.starts_with(['b', 'B']) {
                true => format!("(value error) invalid \\x escape at position {}", escape.start),
                false => escape_message(&escape),
            })
        }
        OtherError(message) if message.starts_with("Invalid decimal integer") => {
            let zeros = lines.text[start..].bytes().take_while(|byte| b"0_".contains(byte)).count();
            let message = "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers";
            fault(lines, start, start + zeros, message)
        }
        OtherError(_)
            if lines.text[start..].starts_with('_') && lines.text[..start].ends_with('.') =>
        {
            fault(lines, start - 1, start - 1, "invalid decimal literal")
        }
        OtherError(_)
            if lines.text[token].starts_with(|it: char| it.is_ascii_digit() || it == '.') =>
        {
            let kind = radix_name(&lines.text[token.start().into()..]);
            match lines.text[end..].chars().next() {
                Some(digit @ '0'..='9') => {
                    fault(lines, end, end, format!("invalid digit '{digit}' in {kind} literal"))
                }
                _ => fault(lines, end - 1, end - 1, format!("invalid {kind} literal")),
            }
        }
        _ => return None,
    })
}

fn opening_quote(tokens: &[Token], before: usize) -> Option<usize> {
    let mut open = Vec::new();
    for token in tokens.iter().take_while(|token| usize::from(token.end()) <= before) {
        match token.kind() {
            TokenKind::FStringStart | TokenKind::TStringStart => open.push(token.start().into()),
            TokenKind::FStringEnd | TokenKind::TStringEnd => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

fn unterminated(lines: &LineIndex<'_>, start: usize, end: usize, kind: &str) -> TokenFault {
    let literal = lines.text[start..end].trim_start_matches(char::is_alphabetic);
    let is_triple = literal.starts_with("'''") || literal.starts_with("\"\"\"");
    let last = if is_triple { lines.text.len() } else { end };
    let is_cut_short = !is_triple && last < lines.text.len();
    let line = lines.line_of((last - usize::from(!is_cut_short)).max(start));
    let has_escaped_quote = kind == "string"
        && literal.get(..1).is_some_and(|quote| literal.contains(&format!("\\{quote}")));
    let message = match is_triple {
        true => format!("unterminated triple-quoted {kind} literal (detected at line {line})"),
        false if has_escaped_quote => {
            format!(
                "unterminated {kind} literal (detected at line {line}); perhaps you escaped the end quote?"
            )
        }
        false => format!("unterminated {kind} literal (detected at line {line})"),
    };
    let is_continued = end == lines.text.len() && literal.trim_end_matches('\n').ends_with('\\');
    TokenFault { is_at_end: is_triple || is_continued, ..fault(lines, start, start, message) }
}
