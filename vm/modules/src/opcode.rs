//! `_opcode`: facts about instructions, for `opcode` and `dis`.

use taipan_bytecode::{
    BinaryIntrinsic, BinaryOperator, Opcode, Operand, SpecialMethod, UnaryIntrinsic,
};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("_opcode", "Facts about bytecode instructions.").members(&[functions::MEMBERS]);

const FIRST_PSEUDO: i32 = 256;

/// The instructions that exist only inside a compiler, in the order of their numbers: the operand,
/// and the stack effects without and with the jump.
const PSEUDO: [(Operand, i64, i64); 11] = [
    (Operand::Nothing, 0, 0), // ANNOTATIONS_PLACEHOLDER
    (Operand::Forward, 0, 0), // JUMP
    (Operand::Forward, 0, 0), // JUMP_IF_FALSE
    (Operand::Forward, 0, 0), // JUMP_IF_TRUE
    (Operand::Forward, 0, 0), // JUMP_NO_INTERRUPT
    (Operand::Local, 1, 1),   // LOAD_CLOSURE
    (Operand::Nothing, 0, 0), // POP_BLOCK
    (Operand::Nothing, 0, 2), // SETUP_CLEANUP
    (Operand::Nothing, 0, 1), // SETUP_FINALLY
    (Operand::Nothing, 0, 1), // SETUP_WITH
    (Operand::Local, -1, -1), // STORE_FAST_MAYBE_NULL
];

const NUMBER_OPERATIONS: [&str; 13] = [
    "ADD",
    "AND",
    "FLOOR_DIVIDE",
    "LSHIFT",
    "MATRIX_MULTIPLY",
    "MULTIPLY",
    "REMAINDER",
    "OR",
    "POWER",
    "RSHIFT",
    "SUBTRACT",
    "TRUE_DIVIDE",
    "XOR",
];

fn real(number: i32) -> Option<Opcode> {
    Opcode::from_byte(u8::try_from(number).ok()?)
}

fn pseudo(number: i32) -> Option<(Operand, i64, i64)> {
    PSEUDO.get(usize::try_from(number.checked_sub(FIRST_PSEUDO)?).ok()?).copied()
}

fn operand(number: i32) -> Option<Operand> {
    match real(number) {
        // `dis` lists this one with the locals.
        Some(Opcode::LoadDeref) => Some(Operand::Local),
        opcode => opcode.map(Opcode::operand).or(pseudo(number).map(|(operand, ..)| operand)),
    }
}

fn strings<'s>(vm: &Vm, texts: impl IntoIterator<Item = &'s str>) -> Vec<Value> {
    texts.into_iter().map(|text| vm.new_str(text).into()).collect()
}

#[natives]
mod functions {
    /// Specialization never shows in `co_code`.
    #[constant(alias = "ENABLE_SPECIALIZATION_FT")]
    const ENABLE_SPECIALIZATION: i32 = 0;

    /// Return the change that an instruction makes to the depth of the stack.
    #[function]
    fn stack_effect(
        vm: &Vm,
        opcode: i32,
        #[or_none] oparg: Option<u32>,
        #[keyword]
        #[or_none]
        jump: Option<&Value>,
    ) -> PyResult<i64> {
        let jumps = jump.map_or(Some(true), Value::as_bool);
        let jumps = jumps
            .ok_or_else(|| vm.value_error("stack_effect: jump must be False, True or None"))?;
        match (real(opcode), pseudo(opcode)) {
            // The value goes onto the caller's stack, which CPython counts as this one.
            (Some(Opcode::ReturnValue), _) => Ok(0),
            (Some(opcode), _) => Ok(opcode.stack_effect(oparg.unwrap_or(0))),
            (_, Some((_, onward, at_target))) => Ok(if jumps { at_target } else { onward }),
            _ => Err(vm.value_error("invalid opcode or oparg")),
        }
    }

    #[function]
    fn is_valid(#[named] opcode: i32) -> bool {
        operand(opcode).is_some()
    }

    #[function]
    fn has_arg(#[named] opcode: i32) -> bool {
        operand(opcode).is_some_and(|operand| operand != Operand::Nothing)
    }

    #[function]
    fn has_const(#[named] opcode: i32) -> bool {
        operand(opcode) == Some(Operand::Constant)
    }

    #[function]
    fn has_name(#[named] opcode: i32) -> bool {
        operand(opcode) == Some(Operand::Name)
    }

    #[function]
    fn has_jump(#[named] opcode: i32) -> bool {
        matches!(operand(opcode), Some(Operand::Forward | Operand::Backward))
    }

    #[function]
    fn has_free(#[named] opcode: i32) -> bool {
        operand(opcode) == Some(Operand::Cell)
    }

    #[function]
    fn has_local(#[named] opcode: i32) -> bool {
        matches!(operand(opcode), Some(Operand::Local | Operand::LocalPair))
    }

    #[function]
    fn has_exc(#[named] opcode: i32) -> bool {
        pseudo(opcode).is_some_and(|(_, onward, at_target)| onward != at_target)
    }

    /// Return the name and the symbol of each operation of BINARY_OP.
    #[function]
    fn get_nb_ops(vm: &Vm) -> PyResult<Vec<Value>> {
        let arithmetic = ["", "INPLACE_"]
            .into_iter()
            .flat_map(|prefix| NUMBER_OPERATIONS.map(|it| format!("NB_{prefix}{it}")));
        let names = arithmetic.chain(["NB_SUBSCR".into()]);
        names
            .zip(BinaryOperator::ALL)
            .map(|(name, operator)| vm.value((name, operator.text())))
            .collect()
    }

    #[function]
    fn get_intrinsic1_descs(vm: &Vm) -> Vec<Value> {
        strings(
            vm,
            ["INTRINSIC_1_INVALID"]
                .into_iter()
                .chain(UnaryIntrinsic::ALL.iter().map(|it| it.text())),
        )
    }

    #[function]
    fn get_intrinsic2_descs(vm: &Vm) -> Vec<Value> {
        strings(
            vm,
            ["INTRINSIC_2_INVALID"]
                .into_iter()
                .chain(BinaryIntrinsic::ALL.iter().map(|it| it.text())),
        )
    }

    #[function]
    fn get_special_method_names(vm: &Vm) -> Vec<Value> {
        strings(vm, SpecialMethod::ALL.iter().map(|method| method.text()))
    }

    /// Return None, since no statistics are kept in this form.
    #[function]
    fn get_specialization_stats() {}

    #[function]
    fn get_executor(
        vm: &Vm,
        #[named]
        #[name("code")]
        _code: &Code,
        #[name("offset")] _offset: i32,
    ) -> PyResult<()> {
        Err(vm.runtime_error("Executors not available in this build"))
    }
}
