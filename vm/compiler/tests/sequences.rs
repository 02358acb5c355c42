//! The expected instructions are those of CPython 3.14. `scripts/compare_bytecode.py` checks many more.

use taipan_bytecode::{CodeUnit, Constant, Operand};
use taipan_compiler::{Mode, Options, compile};
use taipan_text::Text;

fn module(source: &str) -> CodeUnit {
    compile(source, &Options::new(Text::new("<test>"), Mode::Exec), &mut Vec::new()).unwrap()
}

/// The instructions of the first function, after its `RESUME`.
fn function(source: &str) -> String {
    let Constant::Code(code) = module(source).constants.remove(0) else { panic!("no function") };
    let listed =
        code.bytecode.decode().map(Result::unwrap).skip(1).map(|it| match it.opcode.operand() {
            Operand::Nothing | Operand::Forward | Operand::Backward => it.opcode.name().to_owned(),
            _ => format!("{} {}", it.opcode.name(), it.arg),
        });
    listed.collect::<Vec<_>>().join(", ")
}

#[test]
fn a_swap_of_locals_needs_no_tuple() {
    assert_eq!(
        function("def f(a, b): a, b = b, a"),
        "LOAD_FAST_LOAD_FAST 16, STORE_FAST_STORE_FAST 16, LOAD_CONST 0, RETURN_VALUE"
    );
}

#[test]
fn a_local_that_may_be_unbound_is_checked() {
    assert_eq!(
        function("def f(a):\n  if a is None: b = 1\n  return b"),
        "LOAD_FAST_BORROW 0, POP_JUMP_IF_NOT_NONE, NOT_TAKEN, LOAD_SMALL_INT 1, STORE_FAST 1, \
         LOAD_FAST_CHECK 1, RETURN_VALUE"
    );
}

#[test]
fn folding_follows_pythons_arithmetic_and_leaves_errors_to_run_time() {
    let folded = module("x = -7 // 2, -7 % 2, 'abc'[1:], 2 ** -1").constants.pop().unwrap();
    let expected = [
        Constant::Int((-4).into()),
        Constant::Int(1.into()),
        Constant::Str("bc".into()),
        Constant::Float(0.5),
    ];
    assert_eq!(folded, Constant::Tuple(expected.into()));
    assert_eq!(
        function("def f(): return 1 / 0"),
        "LOAD_SMALL_INT 1, LOAD_SMALL_INT 0, BINARY_OP 11, RETURN_VALUE"
    );
}

#[test]
fn a_vast_count_is_folded_where_the_result_is_small() {
    let source = "x = 0 << 10**30, 0 ** 10**30, 5 >> 10**30, -5 >> 10**30";
    let expected = [0, 0, 0, -1].map(|value| Constant::Int(value.into()));
    assert_eq!(module(source).constants.pop().unwrap(), Constant::Tuple(expected.into()));
}

#[test]
fn literals_keep_lone_surrogates_and_lose_carriage_returns() {
    let Constant::Str(text) = &module("x = '''\\ud800\r\né'''").constants[0] else {
        panic!("no string")
    };
    assert!(text.code_points().eq([0xd800, 0x0a, 0xe9]));
}
