//! The ops of small functions, beside their source.

use insta::assert_snapshot;
use taipan_bytecode::Constant;
use taipan_compiler::{Mode, Options, compile};
use taipan_specializer::{Form, Fusion, Program, Traps, lower, verify};
use taipan_text::Text;

fn ops(function: &str, form: Form) -> String {
    ops_with(function, form, |_| None)
}

fn ops_with(function: &str, form: Form, traps: impl Fn(&Program) -> Option<Traps>) -> String {
    let module =
        compile(function, &Options::new(Text::new("test.py"), Mode::Exec), &mut Vec::new())
            .unwrap();
    let Constant::Code(unit) = &module.constants[0] else {
        panic!("the source defines a function")
    };
    let program = verify(&unit.bytecode, unit.constants.len(), unit.names.len()).unwrap();
    let stream = lower(&program, form, traps(&program).as_ref(), Default::default());
    let local = |index: u32| unit.local_names[index as usize].to_string();
    let rows = stream.ops.iter().enumerate().map(|(index, op)| {
        let text = stream.describe(op, local, |index| format!("const{index}"));
        match op.fusion {
            Fusion::None => format!("{index:<2} {text}\n"),
            fusion => format!("{index:<2} {text}  ({fusion:?})\n"),
        }
    });
    rows.collect()
}

#[test]
fn loads_and_stores_cost_no_ops() {
    assert_snapshot!(ops("def f(a, b):\n a, b = b, a + b * 2\n return a", Form::Fast), @"
    0  Resume
    1  BinaryOp t2 <- b, 2
    2  Move t0 <- b
    3  BinaryOp b <- a, t2
    4  Move a <- t0
    5  ReturnValue a
    ");
}

#[test]
fn a_loop_ends_with_a_copy_of_its_head() {
    assert_snapshot!(ops("def f(items, n):\n for a, b in items:\n  if a < b: n += 1", Form::Fast), @"
    0  Resume
    1  GetIter t0 <- items
    2  ForIter t1 <- &t0 then @3 else @9  (Loop { unpacks: true, drops: true })
    3  UnpackSequence a, b <- t1
    4  CompareOp t1 <- a, b  (Branch)
    5  JumpIfTrue t1 @7
    6  ForIter t1 <- &t0 then @3 else @9  (Loop { unpacks: true, drops: true })
    7  BinaryOp n <- n, 1
    8  ForIter t1 <- &t0 then @3 else @9  (Loop { unpacks: true, drops: true })
    9  Move t0
    10 ReturnValue const1
    ");
}

#[test]
fn an_augmented_store_needs_no_swaps() {
    assert_snapshot!(ops("def f(a, i):\n a.x[i] += 1\n a.y -= a[i:0:-1]", Form::Fast), @"
    0  Resume
    1  LoadAttr t0 <- a
    2  Subscript t2 <- &t0, i  (Forward(0))
    3  BinaryOp t2 <- t2, 1
    4  StoreSubscr t2, t0, i
    5  LoadAttr t1 <- a
    6  LoadSlice t2 <- a, i, 0, const2
    7  BinaryOp t1 <- t1, t2
    8  StoreAttr t1, a
    9  ReturnValue const1
    ");
}

#[test]
fn an_f_string_is_formatted_when_it_is_built() {
    assert_snapshot!(ops("def f(a, b):\n return f'{a} and {b.c:.2f}{a!r}'", Form::Fast), @"
    0  Resume
    1  FormatLater t0 <- a
    2  LoadAttr t2 <- b
    3  FormatLater t2 <- t2, const1
    4  ConvertValue t3 <- a
    5  FormatLater t3 <- t3
    6  BuildString t0 <- t0, const0, t2, t3
    7  ReturnValue t0
    ");
}

#[test]
fn the_plain_form_has_a_step_for_each_instruction() {
    assert_snapshot!(ops("def f(a):\n a = a + 1", Form::Plain), @"
    0  Step
    1  Resume
    2  Step
    3  Move t0 <- a
    4  Step
    5  Move t1 <- 1
    6  Step
    7  BinaryOp t0 <- t0, t1
    8  Step
    9  Move a <- t0
    10 Step
    11 Move t0 <- const1
    12 Step
    13 ReturnValue t0
    ");
}

#[test]
fn only_an_edge_with_an_event_has_a_trap() {
    let source = "def f(a):\n if a: a = a.b + 1\n return a";
    // The jump that skips the assignment is the only edge that is so long.
    let traps = |program: &Program| {
        Some(Traps::find(program, |_| false, |from, to| from.is_some_and(|from| to > from + 20)))
    };
    assert_snapshot!(ops_with(source, Form::Fast, traps), @r"
    0  Resume
    1  JumpIfFalse a @5
    2  LoadAttr t0 <- a  (Forward(0))
    3  BinaryOp a <- t0, 1
    4  ReturnValue a
    5  Trap
    ");
}
