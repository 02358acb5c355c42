//! The pool of constants, in which `1`, `1.0` and `True` differ, as do `0.0` and `-0.0`.

use std::hash::{Hash, Hasher};

use dashu_int::IBig;
use taipan_bytecode::{Constant, Opcode};

use super::graph::Graph;
use crate::IndexSet;

struct Key(Constant);

fn are_same(left: &[Constant], right: &[Constant]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_same(left, right))
}

fn is_same(left: &Constant, right: &Constant) -> bool {
    use Constant::*;
    match (left, right) {
        (Float(left), Float(right)) => left.to_bits() == right.to_bits(),
        (Complex(a, b), Complex(c, d)) => {
            [a, b].map(|it| it.to_bits()) == [c, d].map(|it| it.to_bits())
        }
        (Tuple(left), Tuple(right)) | (FrozenSet(left), FrozenSet(right)) => are_same(left, right),
        (Slice(left), Slice(right)) => are_same(&left[..], &right[..]),
        (Code(left), Code(right)) => {
            (&left.bytecode, &left.name, &left.names, &left.local_names)
                == (&right.bytecode, &right.name, &right.names, &right.local_names)
                && crate::with_stack(|| are_same(&left.constants, &right.constants))
        }
        _ => left == right,
    }
}

fn hash(constant: &Constant, state: &mut impl Hasher) {
    match constant {
        Constant::None | Constant::Ellipsis => {}
        Constant::Bool(value) => value.hash(state),
        Constant::Int(value) => value.hash(state),
        Constant::Float(value) => value.to_bits().hash(state),
        Constant::Complex(real, imaginary) => (real.to_bits(), imaginary.to_bits()).hash(state),
        Constant::Str(text) => text.hash(state),
        Constant::Bytes(bytes) => bytes.hash(state),
        Constant::Tuple(items) | Constant::FrozenSet(items) => {
            items.iter().for_each(|it| hash(it, state))
        }
        Constant::Slice(parts) => parts.iter().for_each(|part| hash(part, state)),
        Constant::Code(code) => (code.bytecode.first_line, &code.bytecode.line_table).hash(state),
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        is_same(&self.0, &other.0)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash(&self.0, state);
    }
}

/// One form for all the numbers that `==` takes for the same.
fn by_value(constant: Constant) -> Constant {
    match constant {
        Constant::Bool(value) => Constant::Int(u8::from(value).into()),
        Constant::Complex(real, 0.0) => by_value(Constant::Float(real)),
        Constant::Complex(real, imaginary) => Constant::Complex(real + 0.0, imaginary),
        Constant::Float(value) if value.fract() == 0.0 => {
            IBig::try_from(value).map_or(constant, Constant::Int)
        }
        Constant::Tuple(items) => Constant::Tuple(items.into_iter().map(by_value).collect()),
        _ => constant,
    }
}

#[derive(Default)]
pub(crate) struct Constants(IndexSet<Key>);

impl Constants {
    pub fn add(&mut self, constant: Constant) -> u32 {
        self.0.insert_full(Key(constant)).0 as u32
    }

    /// Adds to a pool that stands for a Python set. Returns whether it held nothing equal.
    pub fn add_by_value(&mut self, constant: Constant) -> bool {
        self.0.insert(Key(by_value(constant)))
    }

    pub(super) fn get(&self, index: u32) -> &Constant {
        &self.0[index as usize].0
    }

    /// Drops what no instruction loads, except the first constant, which may be a docstring.
    pub(super) fn into_used(self, graph: &mut Graph) -> Vec<Constant> {
        let mut renumbered: Vec<_> =
            (0..self.0.len()).map(|index| (index == 0).then_some(0)).collect();
        let mut loads: Vec<_> =
            graph.instructions_mut().filter(|it| it.is(Opcode::LoadConst)).collect();
        loads.iter().for_each(|load| renumbered[load.arg as usize] = Some(0));
        renumbered.iter_mut().flatten().zip(0..).for_each(|(slot, index)| *slot = index);
        loads.iter_mut().for_each(|load| load.arg = renumbered[load.arg as usize].unwrap_or(0));
        self.0.into_iter().zip(renumbered).filter_map(|(key, index)| index.map(|_| key.0)).collect()
    }
}
