//! The expected texts are those of CPython 3.14.

use taipan_compiler::source::{self, Decoded};
use taipan_compiler::{CompileError, ErrorKind, Mode, Options, compile};
use taipan_text::Text;

fn options(mode: Mode) -> Options<'static> {
    Options::new(Text::new("<test>"), mode)
}

fn error(source: &str) -> CompileError {
    *compile(source, &options(Mode::Exec), &mut Vec::new()).expect_err(source)
}

#[test]
fn errors_have_cpythons_words_and_place() {
    let cases = [
        ("x = (1,\n", "1:5 '(' was never closed"),
        ("x = [1)\n", "1:7 closing parenthesis ')' does not match opening parenthesis '['"),
        ("x = 1)\n", "1:6 unmatched ')'"),
        ("x = 'é\n", "1:5 unterminated string literal (detected at line 1)"),
        ("é = 1 €\n", "1:7 invalid character '€' (U+20AC)"),
        ("x = 1abc\n", "1:5 invalid decimal literal"),
        ("if x\n    pass\n", "1:5 expected ':'"),
        ("if x = 1: pass\n", "1:4 invalid syntax. Maybe you meant '==' or ':=' instead of '='?"),
        ("def f():\npass\n", "2:1 expected an indented block after function definition on line 1"),
        ("x\n  y\n", "2:2 unexpected indent"),
        ("if x:\n    a\n  b\n", "3:4 unindent does not match any outer indentation level"),
        ("if x:\n\ta\n        b\n", "3:1 inconsistent use of tabs and spaces in indentation"),
        ("f'{x!z}'\n", "1:6 f-string: invalid conversion character 'z': expected 's', 'r', or 'a'"),
        ("f'{x'\n", "1:5 f-string: expecting '}'"),
        ("{**a for a in b}\n", "1:2 dict unpacking cannot be used in dict comprehension"),
        ("f(a b)\n", "1:3 invalid syntax. Perhaps you forgot a comma?"),
        ("print 'x'\n", "1:1 Missing parentheses in call to 'print'. Did you mean print(...)?"),
        (
            "f() = 1\n",
            "1:1 cannot assign to function call here. Maybe you meant '==' instead of '='?",
        ),
        ("def f(a, a): pass\n", "1:10 duplicate argument 'a' in function definition"),
        ("def f():\n  nonlocal x\n", "2:3 no binding for nonlocal 'x' found"),
        ("f(a=1, a=2)\n", "1:8 keyword argument repeated: a"),
        ("class C:\n  return\n", "2:3 'return' outside function"),
        ("def f(): await x\n", "1:10 'await' outside async function"),
        (
            "x\nfrom __future__ import annotations\n",
            "2:1 from __future__ imports must occur at the beginning of the file",
        ),
    ];
    for (source, expected) in cases {
        let CompileError { line, offset, message, .. } = error(source);
        assert_eq!(format!("{line}:{offset} {message}"), expected, "{source:?}");
    }
}

#[test]
fn an_older_version_refuses_newer_syntax() {
    let older = Options { minor_version: 9, ..options(Mode::Exec) };
    let refused = compile("match x:\n  case 1: (y := 1)", &older, &mut Vec::new()).unwrap_err();
    assert_eq!(refused.message, "Pattern matching is only supported in Python 3.10 and greater");
}

#[test]
fn slips_are_warned_of_once() {
    let source = "try: '\\d'\nfinally: x is 1\n";
    let mut warnings = Vec::new();
    compile(source, &options(Mode::Exec), &mut warnings).unwrap();
    let found: Vec<_> = warnings.iter().map(|it| (it.location.line, &it.message[..24])).collect();
    assert_eq!(found, [(1, "\"\\d\" is an invalid escap"), (2, "\"is\" with 'int' literal.")]);
}

#[test]
fn a_prompt_is_told_when_to_ask_for_more() {
    let prompt = Options {
        allow_incomplete_input: true,
        blocks_need_empty_line: true,
        ..options(Mode::Single)
    };
    let kind = |source| compile(source, &prompt, &mut Vec::new()).err().map(|error| error.kind);
    for source in [
        "(1,",
        "'''a\n",
        "if x:",
        "if x:\n",
        "if x:\n  y",
        "try:\n  x\n",
        "@f\n",
        "x + \\",
        "x \\\n",
    ] {
        assert_eq!(kind(source), Some(ErrorKind::IncompleteInput), "{source:?}");
    }
    for source in ["1 +\n", "if x\n", "(1 2", "a\nb\n"] {
        assert_eq!(kind(source), Some(ErrorKind::Syntax), "{source:?}");
    }
    assert_eq!(kind("if x:\n  y\n"), None);
}

#[test]
fn deep_syntax_compiles_or_is_refused_on_a_small_stack() {
    let check = || {
        for (link, depth) in
            [("-", 15_000), ("x + ", 15_000), ("x if x else ", 5_000), ("lambda: ", 500)]
        {
            assert!(
                compile(&(link.repeat(depth) + "x"), &options(Mode::Eval), &mut Vec::new()).is_ok()
            );
            assert_eq!(error(&(link.repeat(200_000) + "x")).kind, ErrorKind::Recursion, "{link}");
        }
        assert_eq!(error(&"(".repeat(200_000)).message, "too many nested parentheses");
        assert_eq!(
            error(&format!("if x: y\n{}", "elif x: y\n".repeat(30_000))).kind,
            ErrorKind::Recursion
        );
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn files_are_decoded_by_their_mark_or_cookie() {
    let text = |bytes: &[u8]| match source::decode(bytes, "f.py") {
        Ok(Decoded::Text(text)) => text.into_owned(),
        Ok(Decoded::NeedsCodec(name)) => format!("needs {name}"),
        Err(error) => error.message,
    };
    assert_eq!(text(b"\xef\xbb\xbfx"), "x");
    assert_eq!(
        text(b"#!x\r\n# -*- coding: Latin_1 -*-\r\n\xe9"),
        "#!x\r\n# -*- coding: Latin_1 -*-\r\né"
    );
    assert_eq!(text(b"# coding=cp1252\n"), "needs cp1252");
    assert_eq!(text(b"x\n# coding=cp1252\n"), "x\n# coding=cp1252\n");
    assert!(
        text(b"\n\xe9").starts_with("Non-UTF-8 code starting with '\\xe9' in file f.py on line 2")
    );
}
