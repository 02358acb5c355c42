//! The declaration of an element's content model, a token at a time.

use super::event::{ParticleKind, Quantifier};
use super::prolog::{Expect, SYNTAX};
use super::prolog_tokens::Token;
use super::run::Run;
use super::{Event, Outcome, Particle};

#[derive(Default)]
pub struct ElementType {
    name: Vec<u8>,
    model: Vec<Particle>,
    groups: Vec<Group>,
    /// Whether a connector or the end of a group comes next.
    is_after_member: bool,
}

#[derive(Default)]
struct Group {
    /// Unknown until the first connector.
    kind: Option<ParticleKind>,
    member_count: usize,
}

impl ElementType {
    pub fn footprint(&self) -> usize {
        size_of_val(&self.model[..]) + size_of_val(&self.groups[..])
    }

    fn add(
        &mut self,
        kind: ParticleKind,
        quantifier: Quantifier,
        name: Option<&[u8]>,
        member_count: usize,
    ) {
        self.model.push(Particle {
            kind,
            quantifier,
            name: name.map(<[u8]>::to_vec),
            member_count,
        });
        self.groups.last_mut().into_iter().for_each(|group| group.member_count += 1);
        self.is_after_member = true;
    }

    fn advance(&mut self, token: Token<'_>) -> Outcome {
        use ParticleKind::{Any, Choice, Empty, Mixed, Name, Sequence};
        let depth = self.groups.len();
        let Some(group) = self.groups.last_mut() else {
            match token {
                Token::Name(name) | Token::PrefixedName(name) if self.name.is_empty() => {
                    self.name = name.to_vec()
                }
                _ if self.name.is_empty() => return Err(SYNTAX),
                Token::Name(b"EMPTY") => self.add(Empty, Quantifier::One, None, 0),
                Token::Name(b"ANY") => self.add(Any, Quantifier::One, None, 0),
                Token::Symbol(b'(') => self.groups.push(Group::default()),
                _ => return Err(SYNTAX),
            }
            return Ok(());
        };
        let (is_mixed, count) = (group.kind == Some(Mixed), group.member_count);
        match (self.is_after_member, token) {
            (false, Token::Keyword(b"PCDATA")) if depth == 1 && count == 0 && !is_mixed => {
                (group.kind, self.is_after_member) = (Some(Mixed), true)
            }
            (false, Token::Symbol(b'(')) if !is_mixed => self.groups.push(Group::default()),
            (false, Token::Name(name) | Token::PrefixedName(name)) => {
                self.add(Name, Quantifier::One, Some(name), 0)
            }
            (false, Token::Quantified(name, quantifier)) if !is_mixed => {
                self.add(Name, quantifier, Some(name), 0)
            }
            (true, Token::Symbol(b'|')) if is_mixed => self.is_after_member = false,
            (true, Token::Symbol(connector @ (b'|' | b','))) => {
                let kind = if connector == b'|' { Choice } else { Sequence };
                if *group.kind.get_or_insert(kind) != kind {
                    return Err(SYNTAX);
                }
                self.is_after_member = false;
            }
            (true, Token::EndGroup(quantifier))
                if !is_mixed
                    || quantifier == Quantifier::Repeated
                    || quantifier == Quantifier::One && count == 0 =>
            {
                let kind = group.kind.unwrap_or(Sequence);
                self.groups.pop();
                self.add(kind, quantifier, None, count);
            }
            _ => return Err(SYNTAX),
        }
        Ok(())
    }
}

impl Run<'_> {
    pub fn element_type(
        &mut self,
        mut element: Box<ElementType>,
        token: Token<'_>,
    ) -> Outcome<Expect> {
        element.advance(token)?;
        if element.model.is_empty() || !element.groups.is_empty() {
            return Ok(Expect::ElementType(element));
        }
        self.offer(Event::ElementType { name: &element.name, model: &element.model })?;
        Ok(Expect::DeclarationEnd)
    }
}
