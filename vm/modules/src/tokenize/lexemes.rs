//! Where names, numbers and operators end, and the numbers that the `token` module gives each type.

pub mod kind {
    pub const END_MARKER: i32 = 0;
    pub const NAME: i32 = 1;
    pub const NUMBER: i32 = 2;
    pub const STRING: i32 = 3;
    pub const NEWLINE: i32 = 4;
    pub const INDENT: i32 = 5;
    pub const DEDENT: i32 = 6;
    pub const FIRST_OPERATOR: i32 = 7;
    pub const OPERATOR: i32 = 55;
    /// Each of these two is followed by the type for the middle, and that for the end.
    pub const F_STRING_START: i32 = 59;
    pub const T_STRING_START: i32 = 62;
    pub const COMMENT: i32 = 65;
    pub const BLANK_LINE: i32 = 66;
}

/// In the order of their types.
const OPERATORS: &str = "( ) [ ] : , ; + - * / | & < > = . % { } == != <= >= ~ ^ << >> ** += -= *= /= \
    %= &= |= ^= <<= >>= **= // //= @ @= -> ... := !";

pub fn exact_kind(operator: &[u8]) -> i32 {
    let position = OPERATORS.split(' ').position(|known| known.as_bytes() == operator);
    position.map_or(kind::OPERATOR, |position| kind::FIRST_OPERATOR + position as i32)
}

/// Any character that starts nothing else counts as an operator.
pub fn operator_len(rest: &[u8]) -> usize {
    let stem = match rest {
        [b'.', b'.', b'.', ..] => return 3,
        [b'-', b'>', ..] => return 2,
        [first @ (b'*' | b'/' | b'<' | b'>'), second, ..] if first == second => 2,
        [first, ..] if b"-+*/%&|^@<>=!:".contains(first) => 1,
        _ => return 1,
    };
    stem + usize::from(rest.get(stem) == Some(&b'='))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// All that is not ASCII counts as a letter.
pub fn name_len(rest: &[u8]) -> usize {
    rest.iter().take_while(|byte| is_word_byte(**byte) || !byte.is_ascii()).count()
}

pub fn blanks_len(rest: &[u8]) -> usize {
    rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\x0c')).count()
}

/// Whether the letters, which may be none, can come just before the quote of a string.
pub fn is_string_prefix(letters: &[u8]) -> bool {
    let lower = |letter: &u8| letter.to_ascii_lowercase();
    match letters {
        [] => true,
        [only] => b"rbuft".contains(&lower(only)),
        [a, b] => {
            matches!((lower(a), lower(b)), (b'r', b'b' | b'f' | b't') | (b'b' | b'f' | b't', b'r'))
        }
        _ => false,
    }
}

/// The end of the digits from `at` on, each of which may have an underscore before it.
fn more_digits_end(rest: &[u8], mut at: usize, radix: u32) -> usize {
    loop {
        let digit = at + usize::from(rest.get(at) == Some(&b'_'));
        if !rest.get(digit).is_some_and(|byte| char::from(*byte).is_digit(radix)) {
            return at;
        }
        at = digit + 1;
    }
}

/// The radix that the prefix of a number names, with the word for it.
pub fn radix_of(number: &[u8]) -> (u32, &'static str) {
    match number {
        [b'0', b'x' | b'X', ..] => (16, "hexadecimal"),
        [b'0', b'o' | b'O', ..] => (8, "octal"),
        [b'0', b'b' | b'B', ..] => (2, "binary"),
        _ => (10, "decimal"),
    }
}

/// For text that starts with a digit, or with a point and a digit.
pub fn number_len(rest: &[u8]) -> usize {
    if let (radix @ (2 | 8 | 16), _) = radix_of(rest)
        && let end @ 3.. = more_digits_end(rest, 2, radix)
    {
        return end;
    }
    let digits_end = |at: usize| {
        rest.get(at).filter(|it| it.is_ascii_digit()).map(|_| more_digits_end(rest, at, 10))
    };
    let mut end = digits_end(0).unwrap_or(0);
    if rest.get(end) == Some(&b'.') {
        end = digits_end(end + 1).unwrap_or(end + 1);
    }
    end = match rest[end..] {
        [b'e' | b'E', b'+' | b'-', ..] => digits_end(end + 2),
        [b'e' | b'E', ..] => digits_end(end + 1),
        _ => None,
    }
    .unwrap_or(end);
    end + usize::from(matches!(rest.get(end), Some(b'j' | b'J')))
}

/// Whether `after` cannot follow a number without a space.
pub fn is_stuck_to_number(after: &[u8]) -> bool {
    let keywords = ["and", "else", "for", "if", "in", "is", "not", "or"];
    after.first().is_some_and(|byte| is_word_byte(*byte))
        && !keywords.iter().any(|keyword| after.starts_with(keyword.as_bytes()))
}

/// Whether `after` would be part of the number, if that were well formed.
pub fn continues_number(number: &[u8], after: &[u8]) -> bool {
    match after {
        [b'0'..=b'9' | b'_', ..] | [b'e' | b'E', b'+' | b'-', ..] => true,
        [b'b' | b'B' | b'o' | b'O' | b'x' | b'X', ..] => {
            matches!(number, [b'0'] | [.., b'.' | b'+' | b'-', b'0'])
        }
        _ => false,
    }
}

pub fn has_leading_zeros(number: &[u8]) -> bool {
    number.starts_with(b"0")
        && number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'_'))
        && number.iter().any(|byte| matches!(byte, b'1'..=b'9'))
}
