//! Moves values to where another state has them, and holds them as it does.

use super::Builder;
use super::state::{Content, Hold, Source, State};
use crate::feedback::Ids;
use crate::optimize::Refusal;
use crate::optimize::ir::{Input, Output, Register};
use crate::optimize::world::World;

impl<I: Ids> State<I> {
    /// Whether all that a like state assumes is true in this one.
    pub fn fits(&self, wanted: &State<I>) -> bool {
        let fits = |(source, target): (&Source<I>, &Source<I>)| match (*source, *target) {
            // A slot that holds nothing may or may not have been noticed to.
            (Source::Nothing, _) | (_, Source::Nothing) => true,
            (_, Source::Register(register)) => {
                let (content, needed) = (self.content_of(*source), wanted.content(register));
                content.fact.implies(needed.fact)
                    && (content.is_private || !needed.is_private)
                    && (needed.hold != Hold::Borrowed || !content.needs_release())
                    && wanted.users(register).all(|it| self.variables[it] == *source)
            }
            _ => source == target,
        };
        self.variables.iter().zip(&wanted.variables).all(fits)
    }

    /// The variables that are not yet as `wanted` has them, each with its register there.
    fn astray(&self, wanted: &State<I>) -> impl Iterator<Item = (usize, Register)> {
        let pairs = self.variables.iter().zip(&wanted.variables).enumerate();
        pairs.filter_map(|(variable, (source, target))| {
            let Source::Register(register) = *target else { return None };
            let (content, hold) = (self.content(register), wanted.content(register).hold);
            let is_held =
                content.hold == hold || (content.hold, hold) == (Hold::Owned, Hold::Borrowed);
            let is_settled = *source == Source::Nothing || source == target && is_held;
            (!is_settled).then_some((variable, register))
        })
    }
}

impl<W: World> Builder<'_, '_, W> {
    /// For a state that this one fits, and an op that has not started.
    pub(super) fn conform(&mut self, wanted: &State<W::Ids>) -> Result<(), Refusal> {
        for (source, target) in self.state.variables.iter_mut().zip(&wanted.variables) {
            if *target == Source::Nothing {
                *source = Source::Nothing;
            }
        }
        // These are such slots, and constants that an op which could not be typed has put in registers.
        for orphan in self.state.orphans() {
            *self.state.content_mut(orphan) = Content::FREE;
        }
        loop {
            let state = &self.state;
            let Some((_, blocked)) = state.astray(wanted).next() else { return Ok(()) };
            let has_room = |(variable, register): &(usize, Register)| {
                state.content(*register).hold == Hold::Free
                    || state.variables[*variable] == Source::Register(*register)
            };
            let movable = state.astray(wanted).find(has_room);
            match movable {
                Some((variable, register)) => {
                    let is_moved = |it: &usize| state.variables[*it] == state.variables[variable];
                    let class: Vec<usize> = wanted.users(register).filter(is_moved).collect();
                    self.relocate(&class, register, wanted.content(register).hold);
                }
                None => {
                    let (users, hold) = (state.users(blocked), state.content(blocked).hold);
                    let spare = state.free_register().ok_or(Refusal::TooLarge)?;
                    self.relocate(&users.collect::<Vec<_>>(), spare, hold);
                }
            }
        }
    }

    /// Gives variables that name one value this register, which is free or is theirs already.
    pub(super) fn relocate(&mut self, variables: &[usize], register: Register, hold: Hold) {
        let source = self.state.variables[variables[0]];
        let content = self.state.content_of(source);
        let old = if let Source::Register(it) = source { Some(it) } else { None };
        let is_vacated = old.filter(|old| {
            *old != register && self.state.users(*old).all(|it| variables.contains(&it))
        });
        let input = match (content.hold, old) {
            (Hold::Unboxed, Some(old)) => Input::Unboxed(old),
            (Hold::Owned, Some(old)) if is_vacated.is_some() && hold == Hold::Owned => {
                Input::Taken(old)
            }
            (_, Some(old)) => Input::Word(old),
            (_, None) => self.constant(source),
        };
        let output = match hold {
            Hold::Unboxed => Output::Unboxed(register),
            Hold::Borrowed => Output::Borrowed(register),
            _ => Output::Owned(register),
        };
        if hold == Hold::Owned && (is_vacated.is_some() || old == Some(register)) {
            self.hint_owning(content, is_vacated.map(|_| register));
        }
        self.copy(input, output);
        *self.state.content_mut(register) = Content { hold, origin: None, ..content };
        self.state.rename(variables.iter().copied(), register);
        is_vacated.inspect(|old| *self.state.content_mut(*old) = Content::FREE);
    }

    fn constant(&self, source: Source<W::Ids>) -> Input<W::Ids> {
        let Source::Constant(constant) = source else {
            unreachable!("like states agree on the rest")
        };
        Input::Constant(constant)
    }
}
