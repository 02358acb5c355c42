//! Turns a tree into steps for one encoding.

use taipan_text::TextBuf;

use crate::lookahead;
use crate::step::{Address, Guard, Program, Register, Step};
use crate::subject::Encoding;
use crate::tree::{Count, Greed, Node, Tree, min_width};

pub(crate) fn lower(tree: &Tree, encoding: Encoding) -> Program {
    let last_group = 2 * (tree.groups + 1);
    let mut lowering = Lowering { steps: Vec::new(), registers: last_group + 1, encoding };
    lowering.sequence(&tree.root);
    let Lowering { mut steps, registers, .. } = lowering;
    steps.push(Step::Match);
    let (start, first) = lookahead::add_guards(&mut steps, &tree.classes, encoding);
    let leading_run = lookahead::leading_run(&steps, last_group);
    Program {
        steps,
        last_group,
        registers,
        start,
        first,
        leading_run,
        min_width: min_width(&tree.root),
    }
}

struct Lowering {
    steps: Vec<Step>,
    registers: usize,
    encoding: Encoding,
}

fn fork(first: Address, second: Address) -> Step {
    Step::Fork([(first, Guard::default()), (second, Guard::default())])
}

fn fork_by_greed(greed: Greed, again: Address, exit: Address) -> Step {
    if greed == Greed::Lazy { fork(exit, again) } else { fork(again, exit) }
}

impl Lowering {
    fn here(&self) -> Address {
        self.steps.len()
    }

    /// Leaves room for a step whose target is not yet known.
    fn reserve(&mut self) -> Address {
        self.steps.push(Step::Fail);
        self.here() - 1
    }

    fn allocate(&mut self, count: usize) -> Register {
        self.registers += count;
        self.registers - count
    }

    fn sequence(&mut self, nodes: &[Node]) {
        for run in nodes
            .chunk_by(|left, right| matches!((left, right), (Node::Literal(_), Node::Literal(_))))
        {
            match run {
                [Node::Literal(_), ..] => self.literals(run),
                _ => run.iter().for_each(|node| self.node(node)),
            }
        }
    }

    fn literals(&mut self, run: &[Node]) {
        let points = run.iter().filter_map(|node| match node {
            Node::Literal(point) => Some(*point),
            _ => None,
        });
        let encoded: Option<Vec<u8>> = match self.encoding {
            Encoding::Bytes => points.map(|point| point.try_into().ok()).collect(),
            Encoding::Utf8 => (points.map(|point| (point <= char::MAX.into()).then_some(point)))
                .collect::<Option<TextBuf>>()
                .map(|text| text.into_bytes().into_vec()),
        };
        self.steps.push(match encoded {
            None => Step::Fail,
            Some(bytes) if bytes.len() == 1 => Step::Byte(bytes[0]),
            Some(bytes) => Step::Bytes(bytes.into()),
        });
    }

    fn node(&mut self, node: &Node) {
        let next = Guard::default();
        match *node {
            Node::Fail => self.steps.push(Step::Fail),
            Node::Literal(_) => self.literals(std::slice::from_ref(node)),
            Node::Class(class) => self.steps.push(Step::Class(class)),
            Node::Anchor(anchor) => self.steps.push(Step::Anchor(anchor)),
            Node::Mark(mark) if mark.is_multiple_of(2) => self.steps.push(Step::SavePosition(mark)),
            Node::Mark(mark) => self.steps.push(Step::CloseGroup(mark / 2)),
            Node::Backreference(group, folding) => {
                self.steps.push(Step::Backreference(group, folding))
            }
            Node::RepeatClass(class, count, greed) => self.steps.push(match greed {
                Greed::Greedy if count.min < count.max => Step::GreedySpan { class, count, next },
                Greed::Lazy if count.min < count.max => Step::LazySpan { class, count, next },
                _ => Step::Span { class, count },
            }),
            Node::Alternatives(ref options) => self.alternatives(options),
            Node::Repeat(ref body, count, Greed::Possessive) => {
                self.atomic(|this| this.repeat(body, count, Greed::Possessive));
            }
            Node::Repeat(ref body, count, greed) => self.repeat(body, count, greed),
            Node::Atomic(ref body) => self.atomic(|this| this.sequence(body)),
            Node::Look { ref body, behind, is_negated: false } => self.look(body, behind),
            Node::Look { ref body, behind, is_negated: true } => self.look_negated(body, behind),
            Node::IfGroup { group, ref then, ref otherwise } => {
                let test = self.reserve();
                self.sequence(then);
                let jump = self.reserve();
                self.steps[test] = Step::JumpUnlessGroup(group, self.here());
                self.sequence(otherwise);
                self.steps[jump] = Step::Jump(self.here());
            }
        }
    }

    fn alternatives(&mut self, options: &[Vec<Node>]) {
        let Some((last, earlier)) = options.split_last() else {
            return self.steps.push(Step::Fail);
        };
        let mut jumps = Vec::new();
        for option in earlier {
            let choice = self.reserve();
            self.sequence(option);
            jumps.push(self.reserve());
            self.steps[choice] = fork(choice + 1, self.here());
        }
        self.sequence(last);
        jumps.into_iter().for_each(|jump| self.steps[jump] = Step::Jump(self.here()));
    }

    fn atomic(&mut self, body: impl FnOnce(&mut Self)) {
        let choices = self.allocate(1);
        self.steps.push(Step::SaveChoices(choices));
        body(self);
        self.steps.push(Step::Commit(choices));
    }

    fn look(&mut self, body: &[Node], behind: usize) {
        let position = self.allocate(1);
        self.steps.push(Step::SavePosition(position));
        self.steps.extend((behind > 0).then_some(Step::LookBehind(behind)));
        self.atomic(|this| this.sequence(body));
        self.steps.push(Step::RestorePosition(position));
    }

    fn look_negated(&mut self, body: &[Node], behind: usize) {
        let choices = self.allocate(1);
        self.steps.push(Step::SaveChoices(choices));
        let choice = self.reserve();
        self.steps.extend((behind > 0).then_some(Step::LookBehind(behind)));
        self.sequence(body);
        self.steps.extend([Step::Commit(choices), Step::Fail]);
        self.steps[choice] = fork(choice + 1, self.here());
    }

    fn round(&mut self, body: &[Node], greed: Greed) {
        match greed {
            Greed::Possessive => self.atomic(|this| this.sequence(body)),
            Greed::Greedy | Greed::Lazy => self.sequence(body),
        }
    }

    /// `?`, and `*` and `+` of a body that always advances, need no registers.
    fn repeat(&mut self, body: &[Node], count: Count, greed: Greed) {
        let is_plain_loop = count.min <= 1 && count.max == usize::MAX && min_width(body) > 0;
        let is_optional = (count.min, count.max) == (0, 1);
        if !is_plain_loop && !is_optional {
            return self.counted_repeat(body, count, greed);
        }
        let entry = (count.min == 0).then(|| self.reserve());
        let start = self.here();
        self.round(body, greed);
        if is_plain_loop {
            self.steps.push(fork_by_greed(greed, start, self.here() + 1));
        }
        if let Some(entry) = entry {
            self.steps[entry] = fork_by_greed(greed, start, self.here());
        }
    }

    fn counted_repeat(&mut self, body: &[Node], count: Count, greed: Greed) {
        let counter = self.allocate(2);
        self.steps.push(Step::StartLoop(counter));
        let (test, choice) = (self.reserve(), self.reserve());
        self.steps.push(Step::SavePosition(counter + 1));
        let start = self.here();
        self.steps.push(Step::CountRound(counter));
        self.round(body, greed);
        self.steps.push(Step::Jump(test));
        self.steps[test] = Step::TestLoop { counter, count, body: start, exit: self.here() };
        self.steps[choice] = fork_by_greed(greed, choice + 1, self.here());
    }
}
