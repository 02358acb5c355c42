//! Superinstructions over expression trees: a load becomes an operand of the op that uses it up.
//!
//! A load changes nothing, so the op takes the load's exit, and the first tier then does both.

use taipan_bytecode::BinaryOperator::{Add, And, Multiply, Subtract, TrueDivide};

use super::ir::{Action, Graph, Input, Node, Output, Register, Sequence, Test, Typed};
use super::world::Constant;
use crate::feedback::Ids;

/// The operand that does the same as the op, and the register that it would have filled.
fn as_operand<I: Ids>(load: &Typed<I>) -> Option<(Input<I>, Register)> {
    let Output::Borrowed(register) = load.output else { return None };
    let operand = match (load.action, load.inputs) {
        (Action::Field { shape: None, word }, [Input::Word(object), _]) => {
            Input::Field { object, word }
        }
        (Action::Item(Sequence::List), [Input::Word(list), index]) => Input::element(list, index)?,
        (Action::Copy, [place @ (Input::Element { .. } | Input::Cell(_)), _]) => place,
        _ => return None,
    };
    Some((operand, register)).filter(|_| load.may_fold)
}

/// Each operand that an action takes multiplies its handlers, so only the commonest take any.
fn takes<I: Ids>(action: Action<I>, position: usize, operand: Input<I>) -> bool {
    match action {
        _ if matches!(operand, Input::Cell(_)) => {
            position == 1 && matches!(action, Action::Branch(Test::Ints(_) | Test::Same, _))
        }
        Action::Ints(Add | Subtract | Multiply | And)
        | Action::Numbers(Add | Subtract | Multiply)
        | Action::Floats(Add | Subtract | Multiply | TrueDivide)
        | Action::Branch(Test::Ints(_) | Test::Reals(_) | Test::Same, _)
        | Action::Item(Sequence::List) => true,
        Action::Branch(Test::Truth, _) | Action::Field { .. } | Action::Length | Action::Store => {
            position == 0
        }
        _ => false,
    }
}

/// `list[index + 1]`.
fn fold_sum<I: Ids>(sum: &Typed<I>, item: &Typed<I>) -> Option<Typed<I>> {
    let (Action::Item(Sequence::List), [Input::Word(list), Input::Word(position)]) =
        (item.action, item.inputs)
    else {
        return None;
    };
    let [Input::Word(index), Input::Constant(Constant::Int(term))] = sum.inputs else {
        return None;
    };
    let plus = match sum.action {
        Action::Ints(Add) => term,
        Action::Ints(Subtract) => -term,
        _ => return None,
    };
    let is_used_up =
        sum.output == Output::Owned(position) && item.is_last_use[1] && list != position;
    let element = Input::Element { list, index: Some(index), plus: plus.try_into().ok()? };
    (is_used_up && sum.may_fold && item.may_fold).then_some(Typed {
        action: Action::Copy,
        inputs: [element, Input::Absent],
        exit: sum.exit,
        resumes_at: sum.resumes_at,
        ..*item
    })
}

fn fold<I: Ids>(load: &Typed<I>, user: &Typed<I>) -> Option<Typed<I>> {
    let (operand, register) = as_operand(load)?;
    let position = user.inputs.iter().position(|it| *it == Input::Word(register))?;
    let is_used_up = user.is_last_use[position] && !user.inputs[1 - position].reads(register);
    (is_used_up && user.may_fold && takes(user.action, position, operand)).then(|| {
        let mut folded = Typed { exit: load.exit, resumes_at: load.resumes_at, ..*user };
        folded.inputs[position] = operand;
        folded
    })
}

pub fn fold_loads<I: Ids>(graph: &mut Graph<'_, I>) {
    let mut kept = 0;
    for index in 0..graph.nodes.len() {
        let mut node = graph.nodes[index];
        while let (Node::Typed(user), [.., Node::Typed(load)]) = (&node, &graph.nodes[..kept])
            && let Some(folded) = fold(load, user).or_else(|| fold_sum(load, user))
        {
            (node, kept) = (Node::Typed(folded), kept - 1);
        }
        graph.nodes[kept] = node;
        kept += 1;
    }
    graph.nodes.truncate(kept);
}
