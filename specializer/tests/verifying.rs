//! Bytecode that no compiler would make.

use taipan_bytecode::Opcode::{self, *};
use taipan_bytecode::{Bytecode, encode_instruction, local_kind};
use taipan_specializer::{Form, OpKind, lower, verify};

/// With one constant, one name and one local.
fn assemble(instructions: &[(Opcode, u32)]) -> Bytecode {
    let mut code = Vec::new();
    instructions.iter().for_each(|(opcode, arg)| encode_instruction(&mut code, *opcode, *arg));
    Bytecode {
        instructions: code.into(),
        local_kinds: [local_kind::LOCAL].into(),
        ..Bytecode::default()
    }
}

#[test]
fn each_fault_is_named() {
    let cases: &[(&[(Opcode, u32)], &str)] = &[
        (&[], "control goes to no instruction's start"),
        (&[(ReturnValue, 0)], "the stack underflows"),
        (&[(LoadConst, 1), (ReturnValue, 0)], "the argument is out of range"),
        (&[(LoadConst, 0), (Copy, 0), (ReturnValue, 0)], "the argument is out of range"),
        (&[(LoadConst, 0)], "control runs off the end of the code"),
        (&[(PushNull, 0), (ReturnValue, 0)], "NULL is used as a value"),
        (
            &[(LoadConst, 0), (PushNull, 0), (Swap, 2), (PopTop, 0), (ReturnValue, 0)],
            "NULL is used as a value",
        ),
        (&[(LoadConst, 0), (LoadConst, 0), (ReturnValue, 0)], "values are left on the stack"),
        (
            &[(LoadConst, 0), (JumpBackwardNoInterrupt, 2)],
            "the depth of the stack depends on the path",
        ),
        (
            &[(JumpForward, 1), (LoadGlobal, 0), (ReturnValue, 0)],
            "control goes to no instruction's start",
        ),
        (&[(Nop, 0), (JumpBackwardNoInterrupt, 2)], "a loop cannot be interrupted"),
        (&[(LoadConst, 0), (UnpackSequence, 1 << 30)], "the stack grows too deep"),
    ];
    for (instructions, fault) in cases {
        assert_eq!(
            verify(&assemble(instructions), 1, 1).err().map(|it| it.fault),
            Some(*fault),
            "{instructions:?}"
        );
    }
}

#[test]
fn a_load_of_an_unbound_local_is_checked() {
    let code = assemble(&[(LoadFast, 0), (ReturnValue, 0)]);
    let stream = lower(&verify(&code, 1, 1).unwrap(), Form::Fast, None, Default::default());
    assert_eq!(stream.ops[0].kind, OpKind::CheckBound);
}

#[test]
fn a_handler_cannot_catch_for_itself() {
    for raising in [(RaiseVarargs, 1), (YieldValue, 0)] {
        let mut code = assemble(&[(LoadConst, 0), raising, (ReturnValue, 0)]);
        // The second instruction is its own handler, at depth 0.
        code.exception_table = [0x81, 1, 1, 0].into();
        assert_eq!(verify(&code, 1, 1).err().unwrap().fault, "a loop cannot be interrupted");
    }
}
