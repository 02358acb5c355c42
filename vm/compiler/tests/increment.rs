//! The language extension that docs/extending.md describes.

use taipan_bytecode::CodeUnit;
use taipan_compiler::{CompileError, Mode, Options, compile};
use taipan_text::Text;

fn compiled(source: &str, increment: bool) -> Result<CodeUnit, Box<CompileError>> {
    let options = Options { increment, ..Options::new(Text::new("<test>"), Mode::Exec) };
    compile(source, &options, &mut Vec::new())
}

fn instructions(source: &str, increment: bool) -> Box<[u8]> {
    compiled(source, increment).expect(source).bytecode.instructions
}

#[test]
fn it_compiles_as_an_augmented_assignment() {
    for (written, meant) in [
        ("x++", "x += 1"),
        ("x --  # down\n", "x -= 1"),
        ("(x)++; a.b--;", "x += 1; a.b -= 1"),
        ("f().a[i, j:k]++", "f().a[i, j:k] += 1"),
        ("while x: x--\nelse:\n  y \\\n++", "while x: x -= 1\nelse:\n  y += 1"),
        ("match++; type--", "match += 1; type -= 1"),
    ] {
        assert_eq!(instructions(written, true), instructions(meant, false), "{written:?}");
        assert_eq!(compiled(written, false).unwrap_err().message, "invalid syntax", "{written:?}");
    }
}

#[test]
fn valid_programs_keep_their_meaning() {
    for source in ["x++y", "x--1", "--x", "x++ \\\ny", "(x++\ny)", "'x++'  # y++", "x + 1"] {
        assert_eq!(instructions(source, true), instructions(source, false), "{source:?}");
    }
}

#[test]
fn only_the_targets_of_augmented_assignment_are_allowed() {
    for source in
        ["1++", "f()--", "(a, b)++", "a, b++", "[a]++", "a * b++", "not a++", "x+++", "++"]
    {
        let message = compiled(source, true).unwrap_err().message;
        assert_eq!(message, "illegal target for increment/decrement", "{source:?}");
    }
    assert_eq!(compiled("__debug__++", true).unwrap_err().message, "cannot assign to __debug__");
}

#[test]
fn it_is_not_an_expression() {
    for source in ["y = x++", "return x--", "f(x++)", "if x++: pass", "x+ +", "x += y++"] {
        let error = compiled(source, true).unwrap_err();
        assert!(error.message.starts_with("invalid syntax"), "{source:?}: {error}");
        assert_eq!(error.text, Some(format!("{source}\n")));
    }
}
