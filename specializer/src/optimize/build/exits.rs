//! The record from which an exit makes the first tier's frames.

use super::objects::Kind;
use super::state::{Frame, HEADER_VARIABLES, Hold, Source, State};
use crate::feedback::Ids;
use crate::optimize::ir::{Exit, Made, Reason, Role, Saved, SavedFrame};

struct Recorder<'a, I: Ids> {
    state: &'a State<I>,
    /// Each with the first of its parts.
    objects: Vec<(usize, Made<I>)>,
}

impl<I: Ids> Recorder<'_, I> {
    fn value(&mut self, variable: usize) -> Saved<I> {
        match self.state.variables[variable] {
            Source::Nothing => unreachable!("the variable is in use"),
            Source::Register(it) if self.state.content(it).hold == Hold::Unboxed => {
                Saved::Unboxed(it)
            }
            Source::Register(it) => Saved::Word(it),
            Source::Constant(constant) => Saved::Constant(constant),
            Source::Virtual(first) => Saved::Made(self.object(first) as u32),
        }
    }

    fn object(&mut self, first: usize) -> usize {
        if let Some(index) = self.objects.iter().position(|it| it.0 == first) {
            return index;
        }
        let made = match &self.state.object(first).kind {
            Kind::Tuple(len) => {
                Made::Tuple((first..first + len).map(|it| self.value(it)).collect())
            }
            Kind::Dict => Made::Dict,
            Kind::Cell { .. } => Made::Cell(self.value(first)),
            Kind::Instance { class, fields, .. } => {
                let attributes =
                    fields.iter().zip(first..).map(|(it, at)| (it.name, self.value(at)));
                Made::Instance(*class, attributes.collect())
            }
            Kind::Slice { .. } | Kind::Function(_) | Kind::Generator(_) => {
                unreachable!("only a transaction has one")
            }
        };
        self.objects.push((first, made));
        self.objects.len() - 1
    }

    fn frame(&mut self, frame: &Frame<I>) -> SavedFrame<I> {
        let (state, is_root) = (self.state, frame.place.call == 0);
        let mut header = |index| self.value(frame.base - HEADER_VARIABLES + index);
        let call = (!is_root).then(|| match frame.role {
            Role::Function => (header(0), Role::Function),
            Role::Initializer(()) => (header(0), Role::Initializer(header(1))),
            Role::Operator(..) => (header(0), Role::Operator(header(1), header(2))),
        });
        let needs_value = |slot: &u32| {
            let variable = frame.base + *slot as usize;
            state.variables[variable] != Source::Nothing
                && !(is_root && state.owns_slot(variable, *slot as usize))
        };
        let slots = (0..frame.body.stream.slot_count).filter(needs_value);
        let slots = slots.map(|slot| (slot, self.value(frame.base + slot as usize))).collect();
        SavedFrame { op: frame.place.op, call, slots }
    }
}

impl<I: Ids> State<I> {
    /// In a transaction, it leads back to where that began.
    pub fn exit(&self, reason: Reason) -> Exit<I> {
        let (frames, reason) = match (&self.transaction, reason) {
            (None, _) => (&self.frames[..], reason),
            // What it frees has no finalizer, so something else wants attention.
            (Some(transaction), Reason::Finalizers(_)) => (&transaction.frames[..], Reason::Check),
            (Some(transaction), _) => (&transaction.frames[..], reason),
        };
        let mut recorder = Recorder { state: self, objects: Vec::new() };
        let stays = |slot| slot < self.root_slots() && self.owns_slot(frames[0].base + slot, slot);
        let is_released = |it: &usize| self.registers[*it].needs_release() && !stays(*it);
        let releases = (0..self.registers.len()).rev().filter(is_released).map(|it| it as _);
        Exit {
            reason,
            frames: frames.iter().map(|frame| recorder.frame(frame)).collect(),
            objects: recorder.objects.into_iter().map(|it| it.1).collect(),
            releases: releases.collect(),
        }
    }
}
