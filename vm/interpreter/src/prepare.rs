//! Links a code object's ops into a block of memory that handlers can run.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use hashbrown::HashMap;
use taipan_bytecode::flags::{VAR_ARGS, VAR_KEYWORDS};
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_object::watch::{CacheOwner, Watcher};
use taipan_specializer::{
    self as specializer, Catcher, Destination, Disabled, Form, Literal, OpKind, Operand, Site,
    Technique, Warmth,
};

use crate::events::Marks;
use crate::fast::{self, ShapeTable};
use crate::frame::{Frame, slot_offset};
use crate::generator::Generator;
use crate::generic::{self, ParsedSpec};
use crate::op::{BORROWED, Ip, LITERAL, Mode, OWNED, Op};
use crate::record::{self, Tally};

const OP_SIZE: usize = size_of::<Op>();

/// Ops, followed in the same block by their pool of literals and lists.
///
/// Invariant: literals are borrowed from the code object, which outlives the stream.
pub struct Stream {
    block: Box<[Cell<u64>]>,
    sites: Box<[Site]>,
    deferred: Box<[(u32, Operand)]>,
    catchers: Box<[Catcher]>,
}

impl Stream {
    pub fn op(&self, index: u32) -> Ip {
        assert!((index as usize) < self.sites.len());
        // SAFETY: the block starts with one op for each site.
        unsafe { Ip::new(self.block.as_ptr().cast::<Op>().add(index as usize)) }
    }

    pub fn ops(&self) -> impl ExactSizeIterator<Item = Ip> {
        (0..self.sites.len() as u32).map(|index| self.op(index))
    }

    pub fn index_of(&self, ip: Ip) -> usize {
        (ip.as_ptr().addr() - self.block.as_ptr().addr()) / OP_SIZE
    }

    pub fn site(&self, ip: Ip) -> &Site {
        &self.sites[self.index_of(ip)]
    }

    /// The stack positions at the site whose values are not in their slots.
    pub fn deferred(&self, site: &Site) -> &[(u32, Operand)] {
        &self.deferred[site.deferred.start as usize..site.deferred.end as usize]
    }

    pub fn catcher(&self, offset: u32) -> Option<&Catcher> {
        let index = self.catchers.partition_point(|catcher| catcher.offsets.end <= offset);
        self.catchers.get(index).filter(|catcher| catcher.offsets.contains(&offset))
    }

    /// An op of the instruction at `offset`, if it has one.
    pub fn find(&self, offset: u32) -> Option<Ip> {
        self.sites.iter().position(|site| site.offset == offset).map(|index| self.op(index as u32))
    }

    /// In the plain stream, the op that does the work of the instruction at `offset`.
    pub fn op_for(&self, offset: u32) -> Ip {
        // The first is its `Step`.
        self.op(self.sites.partition_point(|site| site.offset < offset) as u32 + 1)
    }
}

/// About the most that verifying, lowering and linking need at once.
const SPACE_PER_BYTECODE_BYTE: usize = 48;

/// What the interpreter keeps for a code object that has run.
pub struct Prepared {
    pub fast: Stream,
    plain: OnceCell<Stream>,
    marks: OnceCell<Box<Marks>>,
    /// Present if the fast stream has probes.
    pub tally: OnceCell<Box<Tally>>,
    pub local_count: usize,
    pub disabled: Disabled,
    /// By the index of their constants.
    specs: OnceCell<Box<[OnceCell<Option<ParsedSpec>>]>>,
    /// The caches of ops that have seen several shapes, by op.
    shape_tables: RefCell<HashMap<u32, ShapeTable>>,
    this: Weak<Prepared>,
}

impl Prepared {
    #[inline]
    pub fn of<'a>(vm: &Vm, code: &'a Code) -> PyResult<&'a Prepared> {
        match code.prepared.get() {
            Some(prepared) => Ok(Prepared::from_owner(&**prepared)),
            None => Prepared::make(vm, code),
        }
    }

    #[inline]
    pub fn from_owner(owner: &dyn CacheOwner) -> &Prepared {
        debug_assert!((owner as &dyn Any).is::<Prepared>());
        // SAFETY: only this module fills in `Code::prepared`.
        unsafe { &*std::ptr::from_ref(owner).cast() }
    }

    #[cold]
    fn make<'a>(vm: &Vm, code: &'a Code) -> PyResult<&'a Prepared> {
        let form = match () {
            _ if vm.meters_new_code() => Form::Metered,
            _ if vm.is_recording.get() => Form::Probed,
            _ => Form::Fast,
        };
        vm.check_room_for_library(code.bytecode.instructions.len() * SPACE_PER_BYTECODE_BYTE)?;
        let lowered = lower(vm, code, form)?;
        let (local_count, slot_count) = (lowered.local_count as usize, lowered.slot_count as usize);
        let disabled: Disabled = *vm.state();
        let fast = link(code, lowered, disabled.allows(Technique::Specialization));
        let first = fast.op(0).past_probes();
        // A quick call has made the pending-call check already.
        let entry = if first.kind == OpKind::Resume { first.next() } else { fast.op(0) };
        code.launch.entry.set(entry.as_ptr().cast());
        let frame_size = size_of::<Frame>() + slot_count * size_of::<Word>();
        code.launch.frame_size.set(frame_size as u32);
        if let Some(ip) = generator_entry(code, &fast) {
            code.launch.generator_entry.set(ip.as_ptr().cast());
            code.launch
                .generator_cell
                .set(vm.plan_with_tail::<Generator>(Generator::class_for(code), frame_size));
        }
        if code.bytecode.keyword_only_count == 0 && !code.has_flag(VAR_ARGS | VAR_KEYWORDS) {
            code.launch.arity.set(code.bytecode.arg_count);
            if local_count == code.bytecode.arg_count as usize
                && local_count > 0
                && disabled.allows(Technique::Leaves)
            {
                code.launch.leaf.set(fast::classify(entry));
            }
        }
        let prepared = Rc::new_cyclic(|this| Prepared {
            fast,
            plain: OnceCell::new(),
            marks: OnceCell::new(),
            tally: OnceCell::new(),
            local_count,
            disabled,
            specs: OnceCell::new(),
            shape_tables: RefCell::default(),
            this: this.clone(),
        });
        vm.note_growth(prepared.size());
        if form == Form::Probed {
            record::enrol(vm, code, &prepared);
        }
        Ok(Prepared::from_owner(&**code.prepared.get_or_init(|| prepared)))
    }

    #[inline(never)]
    pub fn plain(&self, code: &Code) -> &Stream {
        self.plain.get_or_init(|| {
            let lowered = lower(code.vm(), code, Form::Plain);
            link(code, lowered.expect("the code was verified before it ran"), false)
        })
    }

    pub fn marks(&self, code: &Code) -> &Marks {
        self.marks.get_or_init(|| Marks::new(&code.bytecode).into())
    }

    pub fn known_marks(&self) -> Option<&Marks> {
        self.marks.get().map(|marks| &**marks)
    }

    pub fn downgrade(&self) -> Weak<Prepared> {
        self.this.clone()
    }

    /// The format spec in a constant, unless it is not a valid one.
    #[inline]
    pub fn spec(&self, code: &Code, constant: usize) -> Option<&ParsedSpec> {
        let specs =
            self.specs.get_or_init(|| code.constants.iter().map(|_| OnceCell::new()).collect());
        specs[constant].get_or_init(|| ParsedSpec::new(&code.constants[constant])).as_ref()
    }

    /// What resets the cache of an op of the fast stream.
    pub fn watcher(&self, ip: Ip) -> Watcher {
        Watcher { owner: self.this.clone(), site: self.fast.index_of(ip) as u32 }
    }

    /// Changes the table of an op of the fast stream, which must then point to the result.
    pub fn change_shape_table<T>(&self, ip: Ip, change: impl FnOnce(&mut ShapeTable) -> T) -> T {
        change(self.shape_tables.borrow_mut().entry(self.fast.index_of(ip) as u32).or_default())
    }
}

impl CacheOwner for Prepared {
    fn size(&self) -> usize {
        let streams = [&self.fast].into_iter().chain(self.plain.get());
        streams.map(|it| size_of_val(&*it.block) + size_of_val(&*it.sites)).sum()
    }

    fn reset(&self, site: u32) {
        let ip = self.fast.op(site);
        let chosen = fast::start_over(ip);
        self.tally.get().inspect(|tally| tally.change_handler(&self.fast, ip, chosen, false));
        ip.cache.iter().for_each(|word| word.set(0));
        self.shape_tables.borrow_mut().remove(&site);
    }

    fn reset_globals(&self) {
        use OpKind::{LoadGlobal, LoadName, MakeFunction, StoreGlobal, StoreName};
        if !self.disabled.allows(Technique::Specialization) {
            return;
        }
        let sites = 0..self.fast.sites.len() as u32;
        let naming = sites.filter(|site| {
            matches!(
                self.fast.op(*site).kind,
                LoadGlobal | LoadName | MakeFunction | StoreGlobal | StoreName
            )
        });
        naming.for_each(|site| self.reset(site));
    }
}

/// The op that makes the code's generator, if only the copying of its closure comes before that.
fn generator_entry(code: &Code, stream: &Stream) -> Option<Ip> {
    let ops = stream.ops().filter(|ip| ip.kind != OpKind::Probe);
    let mut ops = ops.skip_while(|ip| ip.kind == OpKind::ClearLocals).peekable();
    let copied = ops.next_if(|ip| ip.kind == OpKind::CopyFreeVars).map_or(0, |ip| ip.arg as usize);
    let has_room = code.bytecode.parameter_count() + copied <= code.local_names.len();
    ops.next().filter(|ip| {
        ip.kind == OpKind::ReturnGenerator && has_room && copied == code.free_variable_count()
    })
}

pub fn verified(vm: &Vm, code: &Code) -> PyResult<specializer::Program> {
    let program = specializer::verify(&code.bytecode, code.constants.len(), code.names.len());
    program.map_err(|fault| vm.system_error(format!("{}: {fault}", code.qualified_name)))
}

pub fn lower(vm: &Vm, code: &Code, form: Form) -> PyResult<specializer::Stream> {
    Ok(specializer::lower(&verified(vm, code)?, form, *vm.state()))
}

pub fn literal_word(code: &Code, literal: Literal) -> Word {
    match literal {
        Literal::Null => Word::UNBOUND,
        Literal::None => Word::NONE,
        Literal::Int(number) => Word::small_int(number.into()),
        Literal::Constant(index) => code.constants[index as usize].word(),
    }
}

/// The part of a block after the ops, while it is being filled.
struct Pool<'a> {
    code: &'a Code,
    start: usize,
    words: Vec<u64>,
    /// The offset in the block of the op being linked.
    op: usize,
}

impl Pool<'_> {
    /// From the op to the end of the pool.
    fn distance(&self) -> i32 {
        i32::try_from(self.start + self.words.len() * size_of::<u64>() - self.op)
            .expect("code is under 2 GiB")
    }

    fn operand(&mut self, operand: Operand) -> (i32, Mode) {
        match operand {
            Operand::Borrowed(slot) => (slot_offset(slot), BORROWED),
            Operand::Owned(slot) => (slot_offset(slot), OWNED),
            Operand::Literal(literal) => {
                let distance = self.distance();
                self.words.push(literal_word(self.code, literal).0);
                (distance, LITERAL)
            }
        }
    }

    /// The length, the operands or destinations, and then the specs of an f-string's pieces.
    fn list(&mut self, op: &specializer::Op) -> i32 {
        let mut entries = vec![(op.list.len() + op.destinations.len()) as i32];
        let tagged = |(offset, mode): (i32, Mode)| offset | i32::from(mode);
        entries.extend(op.list.iter().map(|operand| tagged(self.operand(*operand))));
        entries.extend(op.destinations.iter().map(|it| tagged(destination(*it))));
        entries.extend(op.specs.iter().map(|spec| *spec as i32));
        let distance = self.distance() + size_of::<i32>() as i32;
        self.words.extend(entries.chunks(2).map(|pair| {
            let halves = [pair[0].to_ne_bytes(), pair.get(1).unwrap_or(&0).to_ne_bytes()];
            u64::from_ne_bytes(std::array::from_fn(|index| halves[index / 4][index % 4]))
        }));
        distance
    }
}

fn destination(destination: Destination) -> (i32, Mode) {
    match destination {
        Destination::Local(slot) => (slot_offset(slot), BORROWED),
        Destination::Temporary(slot) => (slot_offset(slot), OWNED),
        Destination::Nowhere => (0, LITERAL),
    }
}

fn link(code: &Code, lowered: specializer::Stream, specializes: bool) -> Stream {
    let mut pool = Pool { code, start: lowered.ops.len() * OP_SIZE, words: Vec::new(), op: 0 };
    let mut words = Vec::with_capacity(pool.start / size_of::<u64>() * 9 / 8);
    for (index, op) in lowered.ops.iter().enumerate() {
        use OpKind::*;
        pool.op = index * OP_SIZE;
        let mut inputs =
            op.inputs.map(|input| input.map_or((0, BORROWED), |operand| pool.operand(operand)));
        let distance_to = |target: u32| (target as i32 - index as i32) * OP_SIZE as i32;
        if op.kind.takes_list() || matches!(op.kind, Call | CallKw | UnpackSequence | UnpackEx) {
            inputs[2].0 = pool.list(op);
        }
        if op.kind == ClearLocals {
            inputs[0].0 = slot_offset(lowered.local_count);
        }
        inputs[2].0 = op.jump.map_or(inputs[2].0, distance_to);
        inputs[1].0 = op.body.map_or(inputs[1].0, distance_to);
        let (destination, destination_mode) = destination(op.destination);
        let linked = Op {
            handler: Cell::new(if specializes {
                fast::first_runs
            } else {
                generic::handler(op.kind)
            }),
            relay: Cell::new(fast::land),
            destination,
            operands: inputs.map(|(offset, _)| offset),
            arg: match op.kind {
                ReturnValue => lowered.local_count,
                ReturnGenerator => code.free_variable_count() as u32,
                _ => op.arg,
            },
            kind: op.kind,
            modes: inputs.iter().rev().fold(destination_mode, |modes, (_, mode)| modes << 2 | mode),
            warmth: Cell::new(Warmth::COLD),
            cache: Default::default(),
        };
        // SAFETY: an op is whole words with no padding, and needs no dropping.
        words.extend(unsafe { std::mem::transmute::<Op, [Cell<u64>; OP_SIZE / 8]>(linked) });
    }
    words.extend(pool.words.into_iter().map(Cell::new));
    Stream {
        block: words.into(),
        sites: lowered.ops.iter().map(|op| op.site.clone()).collect(),
        deferred: lowered.deferred.into(),
        catchers: lowered.catchers.into(),
    }
}
