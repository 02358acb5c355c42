//! A code object's bytecode beside the ops that it is lowered to.

use std::fmt::Write;

use taipan_bytecode::{BinaryOperator, Comparison, Instruction, Opcode, Operand};
use taipan_object::prelude::*;
use taipan_specializer::{Form, Stream, lower};

use crate::handlers::adapt;
use crate::link::verified;
use crate::stream::Prepared;

const LONGEST_CONSTANT: usize = 24;

pub(super) fn show(vm: &Vm, value: &Value) -> String {
    let text = value
        .downcast::<Code>()
        .map_or_else(|| vm.describe(value), |code| format!("<code {}>", code.name));
    if text.chars().count() <= LONGEST_CONSTANT {
        return text;
    }
    text.chars().take(LONGEST_CONSTANT - 3).chain("...".chars()).collect()
}

pub(super) fn name(names: &Tuple, index: u32) -> String {
    names[index as usize].as_str().map(ToString::to_string).unwrap_or_default()
}

/// What an instruction's argument stands for.
pub fn argument(
    vm: &Vm,
    code: &Code,
    Instruction { opcode, arg, target, .. }: Instruction,
) -> String {
    match (opcode, opcode.operand()) {
        (Opcode::BinaryOp, _) => {
            BinaryOperator::from_number(arg).map_or("", BinaryOperator::text).to_owned()
        }
        (Opcode::CompareOp, _) => Comparison::from_arg(arg).map_or("", Comparison::text).to_owned(),
        (_, Operand::Nothing) => String::new(),
        (_, Operand::Number) => arg.to_string(),
        (_, Operand::Constant) => show(vm, &code.constants()[arg as usize]),
        (_, Operand::Name) => name(code.names(), arg >> opcode.name_shift()),
        (_, Operand::Local | Operand::Cell) => name(code.local_names(), arg),
        (_, Operand::LocalPair) => {
            format!(
                "{}, {}",
                name(code.local_names(), arg >> 4),
                name(code.local_names(), arg & 15)
            )
        }
        (_, Operand::Forward | Operand::Backward) => {
            target.map(|target| format!("to {}", target * 2)).unwrap_or_default()
        }
    }
}

/// One row for each instruction: its line, offset, name and argument, then the ops that it became.
pub fn listing(vm: &Vm, code: &Code) -> PyResult<String> {
    let stream = lowered(vm, code, Form::Fast)?;
    let mut ops = stream.ops.iter().enumerate().peekable();
    let mut locations = code.bytecode().locations().peekable();
    let (mut out, mut last_line) = (String::new(), None);
    for instruction in code.bytecode().decode().flatten() {
        while locations.next_if(|(units, _)| units.end <= instruction.offset).is_some() {}
        let line = locations.peek().and_then(|(_, location)| location.known_line());
        let shown_line =
            line.filter(|_| line != last_line).map(|line| line.to_string()).unwrap_or_default();
        last_line = line;
        let text = format!("{} {}", instruction.opcode.name(), argument(vm, code, instruction));
        let mut rows = vec![format!("{shown_line:>4} {:>5}  {text}", instruction.offset * 2)];
        // The copy of a `ForIter` that closes a loop has the offset of the original.
        let is_here = |offset: u32| {
            offset == instruction.offset
                || offset < instruction.offset && instruction.opcode == Opcode::JumpBackward
        };
        let mut is_first = true;
        while let Some((index, op)) = ops.next_if(|(_, op)| is_here(op.site.offset)) {
            let left = if std::mem::take(&mut is_first) { rows.remove(0) } else { String::new() };
            let constant = |index: u32| show(vm, &code.constants()[index as usize]);
            rows.push(format!(
                "{left:<56} {:>4}  {}",
                format!("@{index}"),
                stream.describe(op, |it| name(code.local_names(), it), constant)
            ));
        }
        rows.iter().for_each(|row| _ = writeln!(out, "{}", row.trim_end()));
    }
    Ok(out)
}

pub(super) fn lowered(vm: &Vm, code: &Code, form: Form) -> PyResult<Stream> {
    Ok(lower(&verified(vm, code)?, form, None, *vm.state()))
}

/// One row for each op of code that has run: what it is, and the handler that it has by now.
pub fn warmed_listing(vm: &Vm, code: &Code) -> PyResult<String> {
    let Some(prepared) = Prepared::of(code) else { return Ok(String::new()) };
    let (stream, mut out) = (lowered(vm, code, prepared.form)?, String::new());
    for (index, (op, ip)) in stream.ops.iter().zip(prepared.fast.ops()).enumerate() {
        let constant = |index: u32| show(vm, &code.constants()[index as usize]);
        let text = stream.describe(op, |it| name(code.local_names(), it), constant);
        let handler = adapt::describe(prepared, &prepared.fast, ip);
        _ = writeln!(out, "{index:<3}{text:<48} {handler}");
    }
    Ok(out)
}
