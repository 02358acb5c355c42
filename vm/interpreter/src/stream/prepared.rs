//! All that the interpreter keeps for a code object that has run.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::ptr::NonNull;
use std::rc::{Rc, Weak};

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_object::watch::{CacheOwner, Watcher};
use taipan_specializer::{Disabled, Form, Literal, Property};

use super::{Ip, ParsedSpec, Stream, Tiering};

pub struct Prepared {
    /// The first of the code's streams. Most code has no other.
    pub fast: Stream,
    pub local_count: usize,
    /// Of the fast stream, and of any instrumented one.
    pub form: Form,
    pub disabled: Disabled,
    /// Where a call starts that has yet to make the pending-call check.
    pub first_op: Cell<Ip>,
    /// Whether a host evaluates the code, from the first op of the fast stream.
    pub is_intercepted: Cell<bool>,
    /// Whether it is on the list of code that must be told when the events that are on change.
    pub is_enlisted: Cell<bool>,
    /// These two belong to the layers that trace and that profile.
    pub instrumentation: OnceCell<Box<dyn Any>>,
    pub tally: OnceCell<Box<dyn Any>>,
    pub(super) tiering: OnceCell<Box<Tiering>>,
    /// By the index of their constants.
    specs: OnceCell<Box<[OnceCell<Option<ParsedSpec>>]>>,
    code: NonNull<Code>,
    this: Weak<Prepared>,
}

impl Prepared {
    /// # Safety
    /// The stream was linked from this code.
    pub unsafe fn attach(code: &Code, fast: Stream, form: Form, disabled: Disabled) -> &Prepared {
        let prepared = Rc::new_cyclic(|this| Prepared {
            first_op: Cell::new(fast.op(0)),
            fast,
            local_count: code.local_count(),
            form,
            disabled,
            is_intercepted: Cell::new(false),
            is_enlisted: Cell::new(false),
            instrumentation: OnceCell::new(),
            tally: OnceCell::new(),
            tiering: OnceCell::new(),
            specs: OnceCell::new(),
            code: code.into(),
            this: this.clone(),
        });
        // SAFETY: it is the type that `Prepared::of` expects.
        unsafe { code.set_prepared(prepared) };
        Prepared::of(code).expect("it was just attached")
    }

    #[inline(always)]
    pub fn of(code: &Code) -> Option<&Prepared> {
        let owner = code.prepared()?;
        debug_assert!((owner as &dyn Any).is::<Prepared>());
        // SAFETY: only `attach` gives code its prepared form.
        Some(unsafe { &*std::ptr::from_ref(owner).cast() })
    }

    pub fn code(&self) -> &Code {
        // SAFETY: the code has the only lasting reference to this.
        unsafe { self.code.as_ref() }
    }

    pub fn downgrade(&self) -> Weak<Prepared> {
        self.this.clone()
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        std::iter::successors(Some(&self.fast), |stream| stream.next.get().map(|it| &**it))
    }

    /// For a stream that was linked from this code.
    pub fn add_stream(&self, mut stream: Stream) -> &Stream {
        let last = self.streams().last().unwrap_or(&self.fast);
        stream.first_site = last.first_site + last.op_count();
        last.next.get_or_init(|| stream.into())
    }

    #[inline(always)]
    pub fn stream_at(&self, ip: Ip) -> &Stream {
        #[inline(never)]
        fn search(prepared: &Prepared, ip: Ip) -> &Stream {
            prepared.streams().find(|it| it.contains(ip)).expect("the op is one of this code's")
        }
        if self.fast.contains(ip) { &self.fast } else { search(self, ip) }
    }

    /// The format spec in a constant, unless it is not a valid one.
    #[inline]
    pub fn spec(&self, constant: usize) -> Option<&ParsedSpec> {
        let constants = self.code().constants();
        let specs = self.specs.get_or_init(|| constants.iter().map(|_| OnceCell::new()).collect());
        specs[constant].get_or_init(|| ParsedSpec::new(&constants[constant])).as_ref()
    }

    /// What resets the op.
    pub fn watcher(&self, ip: Ip) -> Watcher {
        let stream = self.stream_at(ip);
        Watcher { owner: self.this.clone(), site: stream.first_site + stream.index_of(ip) }
    }

    /// What resets all of the ops that use globals. One for the code takes less room than one for each.
    pub fn watcher_of_globals(&self) -> Watcher {
        Watcher { owner: self.this.clone(), site: EVERY_GLOBAL }
    }
}

/// In place of the number of a site.
const EVERY_GLOBAL: u32 = u32::MAX;

impl CacheOwner for Prepared {
    fn size(&self) -> usize {
        self.streams().map(Stream::size).sum()
    }

    fn reset(&self, site: u32) {
        if site == EVERY_GLOBAL {
            return self.reset_globals();
        }
        if site < self.fast.op_count() {
            self.invalidate();
        }
        let stream = self.streams().take_while(|it| it.first_site <= site).last();
        stream.inspect(|stream| stream.reset(stream.op(site - stream.first_site)));
    }

    fn uses_name(&self, hash: i64) -> bool {
        self.code().names().iter().any(|name| name.as_str().is_none_or(|it| it.hash() == hash))
    }

    fn forget_functions(&self) {
        self.invalidate();
    }

    fn reset_globals(&self) {
        self.invalidate();
        for stream in self.streams() {
            let has_cache = |ip: &Ip| stream.site(*ip).state.get() != 0;
            let naming = stream.ops().filter(|ip| ip.kind.has(Property::UsesGlobals));
            naming.filter(has_cache).for_each(|ip| stream.reset(ip));
        }
    }
}

pub fn literal_word(code: &Code, literal: Literal) -> Word {
    match literal {
        Literal::Null => Word::UNBOUND,
        Literal::None => Word::NONE,
        Literal::Int(number) => Word::small_int(number.into()),
        Literal::Constant(index) => code.constants()[index as usize].word(),
    }
}
