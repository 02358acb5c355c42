//! Finds operations on constants and replaces them with their results.

use std::borrow::Cow;

use taipan_bytecode::Opcode::*;
use taipan_bytecode::{BinaryOperator, Constant, Location, UnaryIntrinsic};

use super::evaluate::{self, is_true};
use super::graph::Graph;
use super::instruction::NOP;
use super::{Constants, Instruction, Op, STACK_GUIDELINE};

/// A list or set with fewer items is as fast to build as to copy from a constant.
const SMALLEST_COPIED: usize = 3;

fn loaded<'c>(instruction: &Instruction, constants: &'c Constants) -> Option<Cow<'c, Constant>> {
    match instruction.op {
        Op::Real(LoadConst) => Some(Cow::Borrowed(constants.get(instruction.arg))),
        Op::Real(LoadSmallInt) => Some(Cow::Owned(Constant::Int(instruction.arg.into()))),
        _ => None,
    }
}

fn small_int(constant: &Constant) -> Option<u32> {
    if let Constant::Int(value) = constant { u8::try_from(value).ok().map(u32::from) } else { None }
}

fn load(instruction: &mut Instruction, constant: Constant, constants: &mut Constants) {
    match small_int(&constant) {
        Some(value) => instruction.set(LoadSmallInt, value),
        None => instruction.set(LoadConst, constants.add(constant)),
    }
}

impl Graph {
    /// Picks `LOAD_SMALL_INT` where it fits, and settles branches on constants and on `is None`.
    pub fn decide_constant_tests(&mut self, constants: &mut Constants) {
        self.for_each_block(|graph, label| {
            let code = &mut graph[label].code;
            // The instruction that loaded what is on top of the stack, looking through copies.
            let mut source = Instruction::new(NOP, Location::NONE);
            for index in 0..code.len() {
                let current = &mut code[index];
                if current.is(LoadConst)
                    && let Some(value) = small_int(constants.get(current.arg))
                {
                    current.set(LoadSmallInt, value);
                }
                if !(source.is(LoadConst) && current.is(Copy) && current.arg == 1) {
                    source = *current;
                }
                if let Some(constant) = loaded(&source, constants) {
                    let (truth, is_none) =
                        (is_true(&constant), matches!(*constant, Constant::None));
                    decide(&mut code[index..], truth, is_none, constants);
                }
            }
        });
    }
}

/// `code` starts by pushing a constant.
fn decide(code: &mut [Instruction], truth: bool, is_none: bool, constants: &mut Constants) {
    let [push, user, rest @ ..] = code else { return };
    match user.op {
        Op::Real(PopJumpIfFalse | PopJumpIfTrue) | Op::JumpIfFalse | Op::JumpIfTrue => {
            if matches!(user.op, Op::Real(_)) {
                push.clear();
            }
            match truth == matches!(user.op, Op::Real(PopJumpIfTrue) | Op::JumpIfTrue) {
                true => user.op = Op::Jump,
                false => user.clear(),
            }
        }
        Op::Real(ToBool) => {
            push.clear();
            user.set(LoadConst, constants.add(Constant::Bool(truth)));
        }
        Op::Real(IsOp) if is_none => {
            let skipped = usize::from(rest.first().is_some_and(|it| it.is(ToBool)));
            rest[..skipped].iter_mut().for_each(Instruction::clear);
            let Some(branch) = rest.get_mut(skipped) else { return };
            if branch.is(PopJumpIfFalse) || branch.is(PopJumpIfTrue) {
                let on_none = branch.is(PopJumpIfTrue) == (user.arg == 0);
                branch.op = Op::Real(if on_none { PopJumpIfNone } else { PopJumpIfNotNone });
                push.clear();
                user.clear();
            }
        }
        _ => {}
    }
}

/// The last `count` values that `code` pushes, if they are constants, and where they begin.
fn operands(
    code: &[Instruction],
    count: usize,
    constants: &Constants,
) -> Option<(usize, Vec<Constant>)> {
    let pushes = (0..code.len()).rev().filter(|&index| code[index].op != NOP).take(count);
    let known: Vec<_> =
        pushes.take_while(|&index| loaded(&code[index], constants).is_some()).collect();
    let start = known.last().copied().unwrap_or(code.len());
    (known.len() == count).then(|| (start, loaded_by(&code[start..], constants)))
}

fn loaded_by(code: &[Instruction], constants: &Constants) -> Vec<Constant> {
    code.iter().filter_map(|it| loaded(it, constants).map(Cow::into_owned)).collect()
}

/// The items of a collection that `code` ends by building from constants, one at a time.
fn appended(
    code: &[Instruction],
    [build, add]: [taipan_bytecode::Opcode; 2],
    constants: &Constants,
) -> Option<(usize, Vec<Constant>)> {
    let mut earlier = code.iter().enumerate().rev().filter(|(_, it)| it.op != NOP);
    loop {
        let (index, step) = earlier.next()?;
        if step.is(build) && step.arg == 0 {
            return Some((index, loaded_by(&code[index..], constants)));
        }
        loaded(earlier.next().filter(|_| step.is(add) && step.arg == 1)?.1, constants)?;
    }
}

fn erase(code: &mut [Instruction]) {
    for instruction in code.iter_mut().filter(|it| it.op != NOP) {
        instruction.clear();
        instruction.at = Location::NONE;
    }
}

/// Folds the instruction at `index`, if all that it consumes is constant.
pub(super) fn fold(
    code: &mut [Instruction],
    index: usize,
    constants: &mut Constants,
) -> Option<()> {
    let Instruction { op: Op::Real(opcode), arg, .. } = code[index] else { return None };
    let (before, count) = (&code[..index], arg as usize);
    let unary = |apply: fn(&Constant) -> Option<Constant>| {
        let (start, values) = operands(before, 1, constants)?;
        Some((start, apply(&values[0])?))
    };
    let (start, result) = match opcode {
        UnaryNegative => unary(evaluate::negate)?,
        UnaryInvert => unary(evaluate::invert)?,
        UnaryNot => unary(|value| Some(Constant::Bool(!is_true(value))))?,
        CallIntrinsic1 if arg == UnaryIntrinsic::UnaryPositive as u32 => unary(evaluate::positive)?,
        CallIntrinsic1 if arg == UnaryIntrinsic::ListToTuple as u32 => {
            let (start, items) = appended(before, [BuildList, ListAppend], constants)?;
            (start, Constant::Tuple(items))
        }
        BinaryOp => {
            let (start, values) = operands(before, 2, constants)?;
            (start, evaluate::evaluate(BinaryOperator::from_number(arg)?, &values[0], &values[1])?)
        }
        BuildTuple if count <= STACK_GUIDELINE => {
            let (start, items) = operands(before, count, constants)?;
            (start, Constant::Tuple(items))
        }
        BuildList | BuildSet if count <= STACK_GUIDELINE => {
            return fold_mutable(code, index, constants);
        }
        _ => return None,
    };
    erase(&mut code[start..index]);
    load(&mut code[index], result, constants);
    Some(())
}

/// A list or set that is only searched or iterated over need not be mutable, or new.
fn fold_mutable(code: &mut [Instruction], index: usize, constants: &mut Constants) -> Option<()> {
    let build = code[index];
    let (count, is_list) = (build.arg as usize, build.is(BuildList));
    let is_only_read =
        code.get(index + 1).is_some_and(|next| next.is(GetIter) || next.is(ContainsOp));
    if count < SMALLEST_COPIED && !is_only_read {
        return None;
    }
    if is_only_read && is_list {
        code[index].set(BuildTuple, build.arg);
    }
    let (start, mut items) = operands(&code[..index], count, constants)?;
    let constant = constants.add(if is_list {
        Constant::Tuple(items)
    } else {
        let mut seen = Constants::default();
        items.retain(|item| seen.add_by_value(item.clone()));
        Constant::FrozenSet(items)
    });
    erase(&mut code[start..index]);
    if is_only_read {
        code[index].set(LoadConst, constant);
    } else {
        code[index - 2] = Instruction { arg: 0, ..build };
        code[index - 1].set(LoadConst, constant);
        code[index].set(if is_list { ListExtend } else { SetUpdate }, 1);
    }
    Some(())
}
