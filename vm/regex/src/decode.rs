//! Checks a compiled program and turns it into a tree.

use std::fmt;

use crate::class::{Class, Folding, Member};
use crate::tree::{Anchor, ClassId, Count, Greed, Node, Tree};
use crate::{MAX_GROUPS, MAX_REPEAT, properties};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidProgram {
    Malformed,
    TooDeep,
}

use InvalidProgram::Malformed;

impl fmt::Display for InvalidProgram {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Malformed => out.write_str("invalid SRE code"),
            InvalidProgram::TooDeep => write!(out, "pattern is nested more than {MAX_DEPTH} deep"),
        }
    }
}

type Result<T> = std::result::Result<T, InvalidProgram>;

/// Bounds native recursion. Python's own pattern parser stops sooner at its default limit.
const MAX_DEPTH: usize = 1000;

macro_rules! opcodes {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        enum Opcode { $($name),* }
        const OPCODES: &[Opcode] = &[$(Opcode::$name),*];
    };
}

// In the order of `re._constants.OPCODES`.
opcodes! {
    Failure Success Any AnyAll Assert AssertNot At Branch Category Charset BigCharset GroupRef
    GroupRefExists In Info Jump Literal Mark MaxUntil MinUntil NotLiteral Negate Range Repeat
    RepeatOne Subpattern MinRepeatOne AtomicGroup PossessiveRepeat PossessiveRepeatOne
    GroupRefIgnore InIgnore LiteralIgnore NotLiteralIgnore
    GroupRefLocaleIgnore InLocaleIgnore LiteralLocaleIgnore NotLiteralLocaleIgnore
    GroupRefUnicodeIgnore InUnicodeIgnore LiteralUnicodeIgnore NotLiteralUnicodeIgnore
    RangeUnicodeIgnore
}

impl Opcode {
    /// Separates an opcode that ignores case into its plain form and the folding.
    fn split_folding(self) -> (Opcode, Folding) {
        let plain = [Opcode::GroupRef, Opcode::In, Opcode::Literal, Opcode::NotLiteral];
        let foldings = [Folding::Ascii, Folding::Locale, Folding::Unicode];
        match (self as usize).checked_sub(Opcode::GroupRefIgnore as usize) {
            Some(index @ ..12) => (plain[index % 4], foldings[index / 4]),
            _ => (self, Folding::None),
        }
    }
}

/// In the order of `re._constants.ATCODES`.
const ANCHORS: [Anchor; 12] = [
    Anchor::Start,
    Anchor::LineStart,
    Anchor::Start,
    Anchor::AsciiBoundary(true),
    Anchor::AsciiBoundary(false),
    Anchor::EndOrFinalNewline,
    Anchor::LineEnd,
    Anchor::End,
    Anchor::AsciiBoundary(true),
    Anchor::AsciiBoundary(false),
    Anchor::UnicodeBoundary(true),
    Anchor::UnicodeBoundary(false),
];

/// In the order of `re._constants.CHCODES`, where each is followed by its negation.
const CATEGORIES: [fn(u32) -> bool; 9] = [
    properties::is_ascii_digit,
    properties::is_ascii_space,
    properties::is_ascii_word,
    properties::is_newline,
    properties::is_ascii_word,
    properties::is_digit,
    properties::is_space,
    properties::is_word,
    properties::is_line_break,
];

/// The unread part of a block of code.
#[derive(Clone, Copy)]
struct Words<'a>(&'a [u32]);

impl<'a> Words<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u32]> {
        self.0.split_off(..count).ok_or(Malformed)
    }

    fn word(&mut self) -> Result<u32> {
        Ok(self.take(1)?[0])
    }

    fn opcode(&mut self) -> Result<Opcode> {
        OPCODES.get(self.word()? as usize).copied().ok_or(Malformed)
    }

    /// A block that starts with its length, which also counts `overhead` words before the block.
    fn block(&mut self, overhead: usize) -> Result<Words<'a>> {
        let length = (self.word()? as usize).checked_sub(overhead).ok_or(Malformed)?;
        self.take(length).map(Words)
    }

    fn ending_in(self, last: Opcode) -> Result<Words<'a>> {
        self.0.strip_suffix(&[last as u32]).map(Words).ok_or(Malformed)
    }

    fn count(&mut self) -> Result<Count> {
        let (min, max) = (self.word()? as usize, self.word()?);
        let max = if max == MAX_REPEAT { usize::MAX } else { max as usize };
        if min <= max { Ok(Count { min, max }) } else { Err(Malformed) }
    }

    fn category(&mut self) -> Result<Member> {
        let code = self.word()? as usize;
        Ok(Member::Category(*CATEGORIES.get(code / 2).ok_or(Malformed)?, code.is_multiple_of(2)))
    }

    fn pages(&mut self) -> Result<Member> {
        let count = self.word()? as usize;
        let index: Vec<u8> = self.take(64)?.iter().flat_map(|word| word.to_ne_bytes()).collect();
        if index.iter().any(|&page| usize::from(page) >= count) {
            return Err(Malformed);
        }
        Ok(Member::Pages { index, bitmaps: self.take(count * 8)?.to_vec() })
    }

    fn set(mut self, folding: Folding) -> Result<Class> {
        let (mut members, mut is_negated) = (Vec::new(), false);
        while !self.0.is_empty() {
            members.push(match self.opcode()? {
                Opcode::Negate => {
                    is_negated = !is_negated;
                    continue;
                }
                Opcode::Literal => single(self.word()?),
                Opcode::Range => Member::Range(self.word()?, self.word()?),
                Opcode::RangeUnicodeIgnore => Member::CasedRange(self.word()?, self.word()?),
                Opcode::Category => self.category()?,
                Opcode::Charset => {
                    Member::Pages { index: vec![0], bitmaps: self.take(8)?.to_vec() }
                }
                Opcode::BigCharset => self.pages()?,
                _ => return Err(Malformed),
            });
        }
        Ok(Class::new(members, is_negated, folding))
    }
}

fn single(point: u32) -> Member {
    Member::Range(point, point)
}

pub(crate) fn decode(code: &[u32], groups: usize) -> Result<Tree> {
    if groups > MAX_GROUPS as usize {
        return Err(Malformed);
    }
    let mut decoder = Decoder { classes: Vec::new(), groups, depth: 0 };
    let root = decoder.sequence(Words(code).ending_in(Opcode::Success)?)?;
    Ok(Tree { root, classes: decoder.classes, groups })
}

struct Decoder {
    classes: Vec<Class>,
    groups: usize,
    depth: usize,
}

impl Decoder {
    fn sequence(&mut self, words: Words) -> Result<Vec<Node>> {
        match self.sequence_with_jump(words)? {
            (nodes, None) => Ok(nodes),
            (_, Some(_)) => Err(Malformed),
        }
    }

    /// Also gives the number of words that a final jump skips.
    fn sequence_with_jump(&mut self, mut words: Words) -> Result<(Vec<Node>, Option<usize>)> {
        if self.depth == MAX_DEPTH {
            return Err(InvalidProgram::TooDeep);
        }
        self.depth += 1;
        let (mut nodes, mut jump) = (Vec::new(), None);
        while !words.0.is_empty() {
            match words.opcode()? {
                // Lowering derives its own hints for searching.
                Opcode::Info => _ = words.block(1)?,
                Opcode::Jump if words.0.len() == 1 => {
                    jump = Some((words.word()? as usize).checked_sub(1).ok_or(Malformed)?);
                }
                opcode => nodes.push(self.node(opcode, &mut words)?),
            }
        }
        self.depth -= 1;
        Ok((nodes, jump))
    }

    fn node(&mut self, opcode: Opcode, words: &mut Words) -> Result<Node> {
        let (opcode, folding) = opcode.split_folding();
        Ok(match opcode {
            Opcode::Failure => Node::Fail,
            Opcode::Literal if folding == Folding::None => Node::Literal(words.word()?),
            Opcode::At => Node::Anchor(*ANCHORS.get(words.word()? as usize).ok_or(Malformed)?),
            Opcode::Mark => {
                let mark = words.word()?;
                Node::Mark(self.group(mark / 2)? * 2 + mark as usize % 2)
            }
            Opcode::GroupRef => Node::Backreference(self.group(words.word()?)?, folding),
            Opcode::GroupRefExists => self.condition(words)?,
            Opcode::Branch => self.alternatives(words)?,
            Opcode::RepeatOne => self.repeat_one(words, Greed::Greedy)?,
            Opcode::MinRepeatOne => self.repeat_one(words, Greed::Lazy)?,
            Opcode::PossessiveRepeatOne => self.repeat_one(words, Greed::Possessive)?,
            Opcode::Repeat | Opcode::PossessiveRepeat => self.repeat(words)?,
            Opcode::AtomicGroup => {
                Node::Atomic(self.sequence(words.block(1)?.ending_in(Opcode::Success)?)?)
            }
            Opcode::Assert | Opcode::AssertNot => {
                let mut block = words.block(1)?.ending_in(Opcode::Success)?;
                let (behind, is_negated) = (block.word()? as usize, opcode == Opcode::AssertNot);
                Node::Look { body: self.sequence(block)?, behind, is_negated }
            }
            _ => Node::Class(self.class(opcode, folding, words)?),
        })
    }

    fn class(&mut self, opcode: Opcode, folding: Folding, words: &mut Words) -> Result<ClassId> {
        self.classes.push(match opcode {
            Opcode::Any => Class::new(vec![single(b'\n'.into())], true, folding),
            Opcode::AnyAll => Class::new(Vec::new(), true, folding),
            Opcode::Literal => Class::new(vec![single(words.word()?)], false, folding),
            Opcode::NotLiteral => Class::new(vec![single(words.word()?)], true, folding),
            Opcode::Category => Class::new(vec![words.category()?], false, folding),
            Opcode::In => words.block(1)?.ending_in(Opcode::Failure)?.set(folding)?,
            Opcode::Failure => Class::new(Vec::new(), false, folding),
            _ => return Err(Malformed),
        });
        Ok(self.classes.len() - 1)
    }

    /// The program numbers groups from 0, where the tree keeps 0 for the whole match.
    fn group(&self, index: u32) -> Result<usize> {
        Some(index as usize + 1).filter(|&group| group <= self.groups).ok_or(Malformed)
    }

    fn condition(&mut self, words: &mut Words) -> Result<Node> {
        let group = self.group(words.word()?)?;
        let (then, jump) = self.sequence_with_jump(words.block(2)?)?;
        let otherwise = self.sequence(Words(words.take(jump.unwrap_or(0))?))?;
        Ok(Node::IfGroup { group, then, otherwise })
    }

    fn alternatives(&mut self, words: &mut Words) -> Result<Node> {
        let mut options = Vec::new();
        while words.0.first() != Some(&(Opcode::Failure as u32)) {
            let (option, jump) = self.sequence_with_jump(words.block(1)?)?;
            options.push(jump.map(|_| option).ok_or(Malformed)?);
        }
        words.word()?;
        Ok(Node::Alternatives(options))
    }

    fn repeat_one(&mut self, words: &mut Words, greed: Greed) -> Result<Node> {
        let mut block = words.block(1)?.ending_in(Opcode::Success)?;
        let count = block.count()?;
        let (opcode, folding) = block.opcode()?.split_folding();
        let class = self.class(opcode, folding, &mut block)?;
        if block.0.is_empty() { Ok(Node::RepeatClass(class, count, greed)) } else { Err(Malformed) }
    }

    fn repeat(&mut self, words: &mut Words) -> Result<Node> {
        let mut block = words.block(1)?;
        let count = block.count()?;
        let greed = match words.opcode()? {
            Opcode::MaxUntil => Greed::Greedy,
            Opcode::MinUntil => Greed::Lazy,
            Opcode::Success => Greed::Possessive,
            _ => return Err(Malformed),
        };
        Ok(Node::Repeat(self.sequence(block)?, count, greed))
    }
}
