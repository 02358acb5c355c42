//! What is true on all of the paths that meet at a join, and where each value is from then on.

use smallvec::SmallVec;

use super::Builder;
use super::state::{Content, Hold, Marks, Origin, Source, State};
use crate::optimize::Refusal;
use crate::optimize::ir::Register;
use crate::optimize::world::World;

impl<W: World> Builder<'_, '_, W> {
    /// A state that all of these fit.
    pub(super) fn merge(&mut self, states: &[&State<W::Ids>]) -> Result<State<W::Ids>, Refusal> {
        let marks = Marks { is_exhausted: states[0].marks.is_exhausted, ..Marks::default() };
        let mut merged = State { has_siblings: false, marks, tested: None, ..states[0].clone() };
        merged.registers.fill(Content::FREE);
        // Variables share a register if they do on every path.
        let mut classes = Vec::<(SmallVec<[Source<W::Ids>; 4]>, SmallVec<[usize; 2]>)>::new();
        for (variable, source) in merged.variables.iter_mut().enumerate() {
            let sources: SmallVec<_> = states.iter().map(|it| it.variables[variable]).collect();
            if sources.contains(&Source::Nothing) {
                *source = Source::Nothing;
            } else if matches!(source, Source::Register(_)) || sources.iter().any(|it| it != source)
            {
                match classes.iter_mut().find(|it| it.0 == sources) {
                    Some(class) => class.1.push(variable),
                    None => classes.push((sources, [variable].into_iter().collect())),
                }
            }
        }
        // Those that need not move choose first. That includes the root's locals.
        classes.sort_by_key(|(sources, _)| sources.iter().any(|it| *it != sources[0]));
        for (sources, variables) in classes {
            let registers = sources.iter().rev().filter_map(|source| match source {
                Source::Register(register) => Some(*register),
                _ => None,
            });
            let is_agreed = sources.iter().all(|it| *it == sources[0]);
            let home = Some(variables[0]).filter(|it| !is_agreed && *it < merged.root_slots());
            let mut choices = home.map(|it| it as Register).into_iter().chain(registers);
            let chosen = choices.find(|it| merged.content(*it).hold == Hold::Free);
            let register = chosen.or(merged.free_register()).ok_or(Refusal::TooLarge)?;
            let contents = states.iter().zip(sources).map(|(state, it)| state.content_of(it));
            *merged.content_mut(register) = self.merge_contents(&contents.collect::<Vec<_>>());
            merged.rename(variables, register);
        }
        Ok(merged)
    }

    fn merge_contents(&mut self, contents: &[Content<W::Ids>]) -> Content<W::Ids> {
        let fact = contents.iter().fold(contents[0].fact, |fact, it| fact.meet(it.fact));
        let any = |test: fn(&Content<W::Ids>) -> bool| contents.iter().any(test);
        let hold = match () {
            _ if fact.is_float() && any(|it| it.hold == Hold::Unboxed) => Hold::Unboxed,
            _ if fact.is_immediate() || any(|it| it.needs_release()) => Hold::Owned,
            _ if any(|it| it.hold == Hold::Borrowed && !it.fact.is_immediate()) => Hold::Borrowed,
            _ => Hold::Owned,
        };
        let origins = contents.iter().filter_map(|it| it.origin);
        let mut places: SmallVec<_> =
            origins.flat_map(|it| self.origins[it as usize].clone()).collect();
        places.sort();
        places.dedup();
        let origin = (!places.is_empty()).then_some(self.origins.len() as Origin);
        self.origins.push(places);
        Content { hold, fact, origin, is_private: !any(|it| !it.is_private) }
    }
}
