//! A **virtual** object is one that has not been made: its parts are variables. It is made on the
//! first path where an op needs the real thing, or by an exit, and otherwise never.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::complete::{Ending, Gives, Plan};
use super::facts::Fact;
use super::state::{Frame, Source, State};
use super::{Builder, Obstacle, Step, require};
use crate::Technique;
use crate::feedback::Ids;
use crate::optimize::ir::{Action, Input, Output, Place, Register, Typed};
use crate::optimize::world::{Body, Constant, World};

/// The most parts of a tuple or an instance.
pub const MOST_PARTS: usize = 8;
/// How many one op can put in a new object, and in how many of an instance's first words.
pub const PARTS_AT_ONCE: usize = 3;
const WORDS_AT_ONCE: u8 = 16;

/// An attribute of a virtual instance.
#[derive(Clone, Copy, PartialEq)]
pub struct Field<I: Ids> {
    pub name: I::Object,
    pub word: u8,
    /// That of the instance once it has this.
    pub shape: I::Shape,
}

#[derive(Clone)]
pub struct Code<I: Ids>(pub Rc<Body<I>>);

impl<I: Ids> PartialEq for Code<I> {
    fn eq(&self, other: &Code<I>) -> bool {
        self.0.code == other.0.code
    }
}

#[derive(Clone, PartialEq)]
pub enum Kind<I: Ids> {
    Tuple(usize),
    /// An empty one.
    Dict,
    Cell {
        is_bound: bool,
    },
    Instance {
        class: I::Class,
        first_shape: I::Shape,
        fields: SmallVec<[Field<I>; 4]>,
    },
    /// Its parts are a list, a start and a stop. It lasts only until it is stored.
    Slice {
        is_backward: bool,
        is_source_spent: bool,
    },
    /// That of a generator expression. Its part is its closure, if it has one.
    Function(Code<I>),
    /// Its parts are its frame's variables. It has the frame only while it is suspended.
    Generator(Option<Frame<I>>),
}

#[derive(Clone, PartialEq)]
pub struct Virtual<I: Ids> {
    pub kind: Kind<I>,
    /// Never empty, so that their start can stand for the object.
    pub parts: Range<usize>,
    pub origin: Place,
    /// Whether the transaction has made it.
    pub is_private: bool,
}

impl<I: Ids> Virtual<I> {
    /// Whether nothing could make it, so that only a transaction can have it.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, Kind::Function(_) | Kind::Generator(_))
    }

    pub fn fact(&self) -> Fact<I> {
        let Kind::Instance { first_shape, fields, .. } = &self.kind else { return Fact::Unknown };
        Fact::Shapes([fields.last().map_or(*first_shape, |it| it.shape); 4])
    }
}

impl<I: Ids> State<I> {
    pub fn object(&self, first: usize) -> &Virtual<I> {
        self.virtuals.iter().find(|it| it.parts.start == first).expect("a variable names it")
    }

    pub fn object_mut(&mut self, first: usize) -> &mut Virtual<I> {
        self.virtuals.iter_mut().find(|it| it.parts.start == first).expect("a variable names it")
    }

    /// The first part and the kind of the value, if it is virtual.
    pub fn as_virtual(&self, source: Source<I>) -> Option<(usize, &Kind<I>)> {
        let Source::Virtual(first) = source else { return None };
        Some((first, &self.object(first).kind))
    }

    pub fn tuple_items(&self, source: Source<I>) -> Option<&[Source<I>]> {
        let (first, Kind::Tuple(len)) = self.as_virtual(source)? else { return None };
        Some(&self.variables[first..][..*len])
    }

    pub fn add_object(&mut self, kind: Kind<I>, parts: Range<usize>) -> Source<I> {
        let (first, origin) = (parts.start, self.frame().place);
        let object = Virtual { kind, parts, origin, is_private: true };
        if let Some(transaction) = &mut self.transaction {
            transaction.may_end |= object.is_transient() && !transaction.is_trial;
        }
        self.virtuals.insert(self.virtuals.partition_point(|it| it.parts.start < first), object);
        Source::Virtual(first)
    }

    pub fn new_object(&mut self, kind: Kind<I>, parts: &[Source<I>]) -> Source<I> {
        let grows = matches!(kind, Kind::Instance { .. });
        let room = self.allocate(if grows { MOST_PARTS } else { parts.len().max(1) });
        self.variables[room.start..][..parts.len()].copy_from_slice(parts);
        self.add_object(kind, room)
    }

    /// The objects that these values are, or hold.
    fn reached_from(&self, values: impl Iterator<Item = Source<I>>) -> Vec<usize> {
        let (mut due, mut reached): (Vec<_>, Vec<_>) = (values.collect(), Vec::new());
        while let Some(value) = due.pop() {
            if let Source::Virtual(first) = value
                && !reached.contains(&first)
            {
                reached.push(first);
                due.extend(&self.variables[self.object(first).parts.clone()]);
            }
        }
        reached
    }

    pub fn reaches(&self, value: Source<I>, object: usize) -> bool {
        self.reached_from([value].into_iter()).contains(&object)
    }

    pub fn drop_unreachable_objects(&mut self) {
        if self.virtuals.is_empty() {
            return;
        }
        let saved = self.transaction.iter().map(|it| it.variables.clone());
        let roots = self.frames.iter().map(Frame::variables).chain(saved).flatten();
        let reached = self.reached_from(roots.map(|it| self.variables[it]));
        let dead: Vec<_> =
            self.virtuals.extract_if(.., |it| !reached.contains(&it.parts.start)).collect();
        dead.into_iter().for_each(|it| self.deallocate(it.parts));
    }

    /// Has the variables that name the object name this in its place.
    pub fn replace_object(&mut self, first: usize, value: Source<I>) {
        let names = self.variables.iter_mut().filter(|it| **it == Source::Virtual(first));
        names.for_each(|it| *it = value);
        self.drop_unreachable_objects();
    }
}

impl<W: World> Builder<'_, '_, W> {
    /// Whether what the op makes may start as virtual.
    pub(super) fn may_be_virtual(&self) -> bool {
        self.options.disabled.allows(Technique::Escapes) && !self.hints.real.contains(&self.place())
    }

    /// Makes the object, for an op that has not started.
    pub(super) fn materialize(&mut self, first: usize) -> Step {
        let Virtual { kind, parts, origin, .. } = self.state.object(first).clone();
        let made = self.make(&kind, parts);
        match made {
            Ok(register) => self.state.replace_object(first, Source::Register(register)),
            Err(_) if matches!(kind, Kind::Function(_) | Kind::Generator(_)) => {}
            Err(_) => _ = self.hints.real.insert(origin),
        }
        made.map(drop)
    }

    fn make(&mut self, kind: &Kind<W::Ids>, parts: Range<usize>) -> Step<Register> {
        let (action, count) = match kind {
            Kind::Tuple(len @ 1..=PARTS_AT_ONCE) => (Action::Tuple, *len),
            Kind::Dict => (Action::Dict, 0),
            Kind::Instance { class, first_shape, fields } => {
                let near =
                    fields.iter().take(PARTS_AT_ONCE).take_while(|it| it.word < WORDS_AT_ONCE);
                let shape = near.clone().last().map_or(*first_shape, |it| it.shape);
                let words = std::array::from_fn(|it| fields.get(it).map_or(0, |it| it.word));
                (Action::Instantiate(*class, shape, words), near.count())
            }
            _ => return Err(Obstacle::Unsupported),
        };
        // Nothing may exit while the object is half made.
        for part in parts.clone() {
            if let Source::Virtual(inner) = self.state.variables[part] {
                self.materialize(inner)?;
            }
            if self.state.variables[part] != Source::Nothing {
                self.word(self.state.variables[part])?;
            }
        }
        let (early, fact) =
            (parts.start..parts.start + count, self.state.object(parts.start).fact());
        let values = self.state.variables[early.clone()].to_vec();
        // A value that a later field has too must keep its reference until then.
        let inputs = [self.several(&values, Some(&Ending::of(early.clone())))?, Input::Absent];
        let wanted = self.state.variables.iter().position(|it| *it == Source::Virtual(parts.start));
        let home = wanted.and_then(|it| self.vacant_home(it));
        let register = home.or(self.state.free_register()).ok_or(Obstacle::Unsupported)?;
        let output = Output::Owned(register);
        self.emit(Typed { inputs, output, ..self.typed(action) });
        self.apply(&Plan::new(action, inputs, Gives::New(fact)), output);
        self.state.variables[early].fill(Source::Nothing);
        if let Kind::Instance { fields, .. } = kind {
            for (field, part) in fields.iter().zip(parts).skip(count) {
                let value =
                    self.taken_by(self.state.variables[part], &Ending::of(part..part + 1))?;
                let inputs = [value, Input::Field { object: register, word: field.word }];
                let plan = Plan::new(Action::AddField(field.shape), inputs, Gives::Nothing);
                self.emit(Typed { inputs, ..self.typed(plan.action) });
                self.apply(&plan, Output::Absent);
                self.state.variables[part] = Source::Nothing;
            }
        }
        self.state.content_mut(register).origin = None;
        Ok(register)
    }

    pub(super) fn materialize_all(&mut self) {
        self.state.drop_unreachable_objects();
        while let Some(first) = self.state.virtuals.first().map(|it| it.parts.start) {
            if self.materialize(first).is_err() {
                // The next attempt will make it real from the start.
                self.state.replace_object(first, Source::Constant(Constant::Ellipsis));
                self.is_spoiled = true;
            }
        }
    }

    /// The variable for a word of a virtual instance, if it has been stored to.
    pub(super) fn field_of(&self, first: usize, word: u8) -> Option<usize> {
        let Kind::Instance { fields, .. } = &self.state.object(first).kind else { return None };
        fields.iter().position(|it| it.word == word).map(|index| first + index)
    }

    /// Ends an op that stores an attribute in a virtual instance, which may give it another shape.
    pub(super) fn store_in_instance(
        &mut self,
        first: usize,
        word: u8,
        shape: Option<<W::Ids as Ids>::Shape>,
        value: Source<W::Ids>,
    ) -> Step {
        self.may_change(Source::Virtual(first))?;
        let name = self.world.name(self.state.frame().body.code, self.op().arg);
        let (known, makes_cycle) = (self.field_of(first, word), self.state.reaches(value, first));
        let Kind::Instance { fields, first_shape, .. } = &mut self.state.object_mut(first).kind
        else {
            return Err(Obstacle::Virtual(first));
        };
        require(!makes_cycle && fields.len() < MOST_PARTS).or(Err(Obstacle::Virtual(first)))?;
        let part = known.unwrap_or_else(|| {
            let shape = shape.unwrap_or(fields.last().map_or(*first_shape, |it| it.shape));
            fields.push(Field { name, word, shape });
            first + fields.len() - 1
        });
        self.state.variables[part] = value;
        self.assign(Source::Nothing)
    }
}
