//! Superinstructions over expression trees: a load becomes an operand of the op that uses it up, and
//! `place += value` becomes one op.
//!
//! A load changes nothing, so the op takes the load's exit, and the first tier then does both.

use taipan_bytecode::BinaryOperator::{Add, And, Multiply, Subtract, TrueDivide};

use super::ir::{
    Action, Exit, Factor, Graph, Input, Node, Output, Register, Sequence, Test, Typed,
};
use super::world::Constant;
use crate::feedback::Ids;

/// How many ops a load can be moved past.
const FARTHEST_LOAD: usize = 6;

/// The operand that does the same as the op but for its check of a shape, and the register that it fills.
fn as_operand<I: Ids>(load: &Typed<I>) -> Option<(Input<I>, Register)> {
    if let (Action::Length, Input::Word(container), Output::Owned(register)) =
        (load.action, load.inputs[0], load.output)
    {
        return Some((Input::Length(container), register)).filter(|_| load.may_fold);
    }
    let Output::Borrowed(register) = load.output else { return None };
    let operand = match (load.action, load.inputs) {
        (Action::Field { word, .. }, [Input::Word(object), _]) => Input::Field { object, word },
        (Action::Item(Sequence::List), [Input::Word(list), index]) => Input::element(list, index)?,
        (Action::Copy, [place @ (Input::Element { .. } | Input::Cell(_)), _]) => place,
        _ => return None,
    };
    Some((operand, register)).filter(|_| load.may_fold)
}

fn checked_shape<I: Ids>(load: &Typed<I>) -> Option<I::Shape> {
    if let Action::Field { shape, .. } = load.action { shape } else { None }
}

/// Each operand that an action takes multiplies its handlers, so only the commonest take any.
fn takes<I: Ids>(action: Action<I>, position: usize, operand: Input<I>) -> bool {
    match action {
        _ if matches!(operand, Input::Cell(_)) => {
            position == 1 && matches!(action, Action::Branch(Test::Ints(_) | Test::Same, _))
        }
        _ if matches!(operand, Input::Length(_)) => {
            matches!(action, Action::Branch(Test::Ints(_), _))
        }
        Action::Ints(Add | Subtract | Multiply | And)
        | Action::Numbers(Add | Subtract | Multiply)
        | Action::Floats(Add | Subtract | Multiply | TrueDivide)
        | Action::Branch(Test::Ints(_) | Test::Reals(_) | Test::Same, _)
        | Action::Item(Sequence::List) => true,
        Action::Branch(Test::Truth, _)
        | Action::Field { .. }
        | Action::Length
        | Action::Store(_)
        | Action::Iterate => position == 0,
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
        ..*item
    })
}

/// Which input of the op uses up the register.
fn position_in<I: Ids>(user: &Typed<I>, register: Register) -> Option<usize> {
    let position = user.inputs.iter().position(|it| *it == Input::Word(register))?;
    let is_used_up = user.is_last_use[position] && !user.inputs[1 - position].reads(register);
    (is_used_up && user.may_fold).then_some(position)
}

fn fold_load<I: Ids>(load: &Typed<I>, user: &Typed<I>) -> Option<Typed<I>> {
    let (operand, register) = as_operand(load).filter(|_| checked_shape(load).is_none())?;
    let position = position_in(user, register).filter(|it| takes(user.action, *it, operand))?;
    let mut folded = *user;
    folded.inputs[position] = operand;
    Some(folded)
}

/// `total + a * b`.
fn fold_product<I: Ids>(product: &Typed<I>, sum: &Typed<I>) -> Option<Typed<I>> {
    let (Action::Floats(Multiply), Output::Unboxed(term)) = (product.action, product.output) else {
        return None;
    };
    let mut factors = [Factor::of(product.inputs[0])?, Factor::of(product.inputs[1])?];
    // Only the order of two bare floats can matter, to the bits of a NaN.
    factors
        .sort_by_key(|it| (!matches!(it, Factor::Unboxed(_)), matches!(it, Factor::Field { .. })));
    let is_used_up = matches!(sum.action, Action::Floats(Add | Subtract))
        && sum.inputs[1] == Input::Unboxed(term)
        && sum.is_last_use[1]
        && !sum.inputs[0].reads(term);
    let inputs = [sum.inputs[0], Input::Product(factors)];
    (is_used_up && product.may_fold && sum.may_fold).then_some(Typed { inputs, ..*sum })
}

/// Arithmetic whose result is only stored, as an update of that place. Its own first input is left for
/// the caller to match.
fn as_update<I: Ids>(
    sum: &Typed<I>,
    store: &Typed<I>,
    shape: Option<I::Shape>,
) -> Option<Typed<I>> {
    let (operator, are_ints) = match sum.action {
        Action::Ints(operator @ (Add | Subtract)) => (operator, true),
        Action::Floats(operator @ (Add | Subtract | Multiply)) => (operator, false),
        _ => return None,
    };
    let (Input::Taken(stored) | Input::Unboxed(stored)) = store.inputs[0] else { return None };
    let is_used_up = store.action == Action::Store(None)
        && matches!(sum.output, Output::Owned(it) | Output::Unboxed(it) if it == stored)
        && store.is_last_use[0]
        && !store.inputs[1].reads(stored);
    let is_plain = matches!(
        sum.inputs[1],
        Input::Word(_) | Input::Unboxed(_) | Input::Constant(_) | Input::Product(_)
    );
    (is_used_up && is_plain && sum.may_fold && store.may_fold).then_some(Typed {
        action: Action::Update { operator, are_ints, shape },
        inputs: [sum.inputs[1], store.inputs[1]],
        output: Output::Absent,
        is_last_use: [sum.is_last_use[1], false],
        ..*sum
    })
}

/// What an inlined call returns can go straight to the local that it is stored in.
fn fold_copy<I: Ids>(producer: &Typed<I>, copy: &Typed<I>) -> Option<Typed<I>> {
    use Action::*;
    let is_moved = match (producer.output, copy.inputs[0]) {
        (Output::Borrowed(made), Input::Word(read))
        | (Output::Owned(made), Input::Taken(read))
        | (Output::Unboxed(made), Input::Unboxed(read)) => made == read && copy.is_last_use[0],
        _ => false,
    };
    let takes_any_output = matches!(
        producer.action,
        Ints(_)
            | Floats(_)
            | Numbers(_)
            | Field { .. }
            | Item(_)
            | Lookup
            | Length
            | Query(..)
            | SquareRoot
            | Math(_)
    );
    (copy.action == Copy && is_moved && takes_any_output && producer.may_fold).then_some(Typed {
        output: copy.output,
        exit_after: copy.exit_after,
        ..*producer
    })
}

/// A store, or a native's method, checks the shape of its object itself.
fn fold_guard<I: Ids>(guard: &Typed<I>, call: &Typed<I>) -> Option<Typed<I>> {
    let (Action::Branch(Test::Shapes(shapes), false), [Input::Word(object), _]) =
        (guard.action, guard.inputs)
    else {
        return None;
    };
    let is_alike =
        guard.exit.is_some() && guard.may_fold && call.may_fold && shapes == [shapes[0]; 4];
    let action = match call.action {
        // The shape of a list is the only one that leads there.
        Action::Append if is_alike && call.inputs[1] == Input::Word(object) => return Some(*call),
        Action::Store(None)
            if is_alike
                && matches!(call.inputs[1], Input::Field { object: it, .. } if it == object) =>
        {
            Action::Store(Some(shapes[0]))
        }
        _ if !is_alike || call.inputs[0].registers().next() != Some(object) => return None,
        Action::Shortcut(native, None) => Action::Shortcut(native, Some(shapes[0])),
        Action::Query(native, None) => Action::Query(native, Some(shapes[0])),
        _ => return None,
    };
    Some(Typed { action, ..*call })
}

/// Whether the op can run before the load, and so take its exit.
fn may_precede<I: Ids>(op: &Typed<I>, load: &Typed<I>, exit: &Exit<I>, locals: u32) -> bool {
    use Action::*;
    let written = match (op.action, op.output) {
        (Ints(_) | Floats(_) | Numbers(_) | Length, Output::Owned(it) | Output::Unboxed(it))
        | (Field { .. } | Item(_) | Copy, Output::Borrowed(it)) => it,
        _ => return false,
    };
    op.place.call == load.place.call
        && op.may_fold
        && u32::from(written) >= locals
        && !load
            .output
            .registers()
            .any(|it| it == written || op.inputs.iter().any(|input| input.reads(it)))
        && !load.inputs.iter().any(|it| it.reads(written))
        && !exit.registers().any(|it| it == written)
}

struct Folder<'a, I: Ids> {
    /// Those that have been looked at.
    nodes: Vec<Node<I>>,
    exits: &'a [Exit<I>],
    local_count: u32,
}

impl<I: Ids> Folder<'_, I> {
    fn typed(&self, index: usize) -> Option<Typed<I>> {
        if let Node::Typed(typed) = self.nodes.get(index)? { Some(*typed) } else { None }
    }

    /// Removes an op that the last has taken in. Those after it then exit to where it did.
    fn absorb(&mut self, index: usize, last: Typed<I>) -> Option<()> {
        let absorbed = self.typed(index)?;
        *self.nodes.last_mut()? = Node::Typed(last);
        self.nodes.remove(index);
        for (position, node) in self.nodes[index..].iter_mut().enumerate() {
            let Node::Typed(typed) = node else { unreachable!("only typed ops are passed") };
            (typed.exit, typed.resumes_at) =
                (absorbed.exit, absorbed.resumes_at.filter(|_| position == 0));
        }
        Some(())
    }

    /// The load of an input of the op at `user`, if all the ops between can go before it.
    fn load_for(&self, user: usize, input: usize) -> Option<(usize, Typed<I>)> {
        let Input::Word(register) = self.typed(user)?.inputs[input] else { return None };
        let earlier = (user.saturating_sub(FARTHEST_LOAD + 1)..user).rev();
        let mut earlier = earlier.map_while(|it| Some((it, self.typed(it)?)));
        let (index, load) = earlier.find(|(_, it)| it.output.register() == Some(register))?;
        let exit = &self.exits[load.exit? as usize];
        let precedes =
            |it| self.typed(it).is_some_and(|op| may_precede(&op, &load, exit, self.local_count));
        (index + 1..user).all(precedes).then_some((index, load))
    }

    fn fold_update(&mut self, last: usize) -> Option<()> {
        let (sum, store) = (self.typed(last - 1)?, self.typed(last)?);
        let load = self.load_for(last - 1, 0).filter(|(_, load)| {
            as_operand(load)
                .is_some_and(|it| it.0 == store.inputs[1] && position_in(&sum, it.1) == Some(0))
        });
        let update = as_update(&sum, &store, load.and_then(|it| checked_shape(&it.1)))?;
        (load.is_some() || sum.inputs[0] == store.inputs[1]).then_some(())?;
        self.absorb(last - 1, update)?;
        load.map_or(Some(()), |(index, _)| self.absorb(index, update))
    }

    /// Has the last op take in one before it, if it can.
    fn fold_last(&mut self) -> Option<()> {
        let last = self.nodes.len() - 1;
        let (previous, user) = (self.typed(last.checked_sub(1)?)?, self.typed(last)?);
        if let Some(folded) = [fold_sum, fold_product, fold_guard, fold_copy]
            .iter()
            .find_map(|it| it(&previous, &user))
        {
            return self.absorb(last - 1, folded);
        }
        let folded = [1, 0].into_iter().find_map(|input| {
            let (index, load) = self.load_for(last, input)?;
            Some((index, fold_load(&load, &user)?))
        });
        match folded {
            Some((index, folded)) => self.absorb(index, folded),
            None => self.fold_update(last),
        }
    }
}

pub fn fold_loads<I: Ids>(graph: &mut Graph<'_, I>, local_count: u32) {
    let mut folder = Folder { nodes: Vec::new(), exits: &graph.exits, local_count };
    for node in graph.nodes.drain(..) {
        folder.nodes.push(node);
        while folder.fold_last().is_some() {}
    }
    graph.nodes.extend(folder.nodes);
}
