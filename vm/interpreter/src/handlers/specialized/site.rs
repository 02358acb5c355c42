//! What a family sees of an op, and what it makes of it.

use std::any::Any;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Deref;

use taipan_object::prelude::*;
use taipan_specializer::feedback::Method;
use taipan_specializer::{Fusion, Property};

use crate::handlers::adapt::LINKAGE;
use crate::handlers::{Context, Handler, erase};
use crate::observers::HandlerName;
use crate::stream::mode::*;
use crate::stream::{
    AccumulatorEntry, AnyHandler, Forwarding, Ip, Key, LinkedOp, Mode, OutOfLine, Pointers,
    Prepared, Stream, Watched,
};

/// One run of an op, which has not started.
pub struct Sample<'a> {
    cx: Context<'a>,
    pub fusion: Fusion,
}

impl<'a> Deref for Sample<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.cx
    }
}

impl<'a> Sample<'a> {
    pub(super) fn new(cx: Context<'a>, stream: &Stream) -> Sample<'a> {
        Sample { cx, fusion: stream.site(cx.ip).fusion }
    }

    /// Has the op reset before any lookup in the class changes, or the class dies.
    pub fn watch(&self, class: &Class) -> Watched<Class> {
        class.watch(&self.fp.prepared().watcher(self.ip));
        // SAFETY: the op has just been registered.
        unsafe { Watched::new(class) }
    }

    /// The place of a name in the dict, which resets the op before that answer changes. The op must be
    /// one that uses globals.
    pub fn watch_name(&self, dict: &Dict, name: &Str) -> Option<Option<Watched<Field>>> {
        let found = dict.quick_cell(&name.to_value())?;
        debug_assert!(self.ip.kind.has(Property::UsesGlobals));
        dict.watch(&self.fp.prepared().watcher_of_globals());
        if found.is_none() {
            dict.assume_absent(name);
        }
        // SAFETY: the op has just been registered.
        Some(found.map(|cell| unsafe { Watched::new(&*cell) }))
    }

    /// A special method of the class, if binding it and calling is calling it with the instance first.
    pub fn watch_method(&self, class: &Class, name: Name) -> Option<Method<Pointers>> {
        let method = class.lookup(name).filter(Value::is_unbound_method)?;
        self.watch(class);
        Some(match method.downcast::<NativeFunction>() {
            Some(native) => {
                let definition = native.applies_to(class).then_some(native.definition)?;
                let is_quick = definition.shortcut.is_some();
                Method::Native { definition: Watched::of_static(definition), is_quick }
            }
            // SAFETY: the class holds the function, and the op has just been registered with it.
            None => Method::Python(unsafe { Watched::new(method.downcast()?) }),
        })
    }
}

/// A cache that holds for objects with one shape.
#[derive(Clone, Copy)]
pub struct Keyed<T> {
    pub key: Key,
    pub target: T,
}

impl<T: Copy> Keyed<T> {
    #[inline(always)]
    pub fn get(self, object: &Value) -> Option<T> {
        self.key.fits(object).then_some(self.target)
    }
}

/// An op that is being given a handler.
pub struct Site<'a> {
    pub prepared: &'a Prepared,
    pub ip: Ip,
    pub fusion: Fusion,
    /// The input that the op before may leave in the accumulator, and its mode then.
    accumulated: Option<(usize, Mode)>,
    out_of_line: Cell<Option<Box<dyn Any>>>,
    forwards: Cell<bool>,
}

impl<'a> Site<'a> {
    pub(super) fn new(prepared: &'a Prepared, stream: &Stream, ip: Ip) -> Site<'a> {
        let accumulated = match stream.predecessor(ip) {
            Some((_, Fusion::Forward(input))) => Some((input.into(), ACCUMULATED)),
            Some((_, Fusion::ForwardFloat(input))) => Some((input.into(), UNBOXED)),
            _ => None,
        };
        let (fusion, (out_of_line, forwards)) = (stream.site(ip).fusion, Default::default());
        Site { prepared, ip, fusion, accumulated, out_of_line, forwards }
    }

    pub fn modes(&self) -> [Mode; 3] {
        [0, 1, 2].map(|input| self.ip.mode(input))
    }

    /// The modes when the op is entered with something of this mode in the accumulator, if it can be.
    pub fn modes_with(&self, accumulator: Mode) -> Option<[Mode; 3]> {
        let (input, _) = self.accumulated.filter(|(_, mode)| *mode == accumulator)?;
        Some(std::array::from_fn(|it| if it == input { accumulator } else { self.ip.mode(it) }))
    }

    /// The mode of the destination, for a handler that can forward a value of this mode.
    pub fn output(&self, accumulator: Mode) -> Mode {
        match (self.fusion, accumulator) {
            (Fusion::Forward(_), ACCUMULATED) | (Fusion::ForwardFloat(_), UNBOXED) => accumulator,
            _ => self.ip.destination_mode(),
        }
    }

    pub fn forwarding<C: Copy>(&self, cache: C) -> Forwarding<C> {
        self.forwards.set(true);
        Forwarding { cache, entry: AccumulatorEntry::new(LINKAGE.spill) }
    }

    pub fn out_of_line<C: 'static>(&self, cache: C) -> OutOfLine<C> {
        let boxed = Box::new(cache);
        // SAFETY: the site keeps the box for as long as the op has this cache.
        let pointer = OutOfLine(unsafe { Watched::new(&*boxed) });
        self.keep(boxed);
        pointer
    }

    /// Makes the site own something that its cache points into.
    pub fn keep(&self, boxed: Box<dyn Any>) {
        self.out_of_line.set(Some(match self.out_of_line.take() {
            Some(earlier) => Box::new((boxed, earlier)),
            None => boxed,
        }));
    }

    pub fn choose<C: Copy>(
        &self,
        name: &'static str,
        handler: Handler<C>,
        cache: C,
    ) -> Specialization {
        self.choose_both(name, handler, None, cache)
    }

    /// With the variant for the op's own modes, and the one for an input in the accumulator.
    pub fn choose_by_modes<C: Copy>(
        &self,
        name: &'static str,
        variant: impl Fn([Mode; 3]) -> Handler<C>,
        cache: C,
    ) -> Specialization {
        self.choose_both(
            name,
            variant(self.modes()),
            self.modes_with(ACCUMULATED).map(variant),
            cache,
        )
    }

    pub fn choose_both<C: Copy>(
        &self,
        name: &'static str,
        handler: Handler<C>,
        accumulator_entry: Option<Handler<C>>,
        cache: C,
    ) -> Specialization {
        Specialization {
            accumulator_entry: accumulator_entry.map(|entry| AccumulatorEntry::new(erase(entry))),
            out_of_line: self.out_of_line.take(),
            forwards: self.forwards.get(),
            ..Specialization::new(name, handler, cache)
        }
    }
}

const LARGEST_CACHE: usize = 20;

/// A handler, the cache that it expects, and what a profile calls it.
pub struct Specialization {
    pub name: HandlerName,
    handler: AnyHandler,
    accumulator_entry: Option<AccumulatorEntry>,
    cache: [MaybeUninit<u8>; LARGEST_CACHE],
    cache_size: usize,
    out_of_line: Option<Box<dyn Any>>,
    forwards: bool,
}

impl Specialization {
    pub fn new<C: Copy>(name: &'static str, handler: Handler<C>, cache: C) -> Specialization {
        const { assert!(size_of::<C>() <= LARGEST_CACHE) };
        let mut bytes = [MaybeUninit::uninit(); LARGEST_CACHE];
        // SAFETY: it fits.
        unsafe { bytes.as_mut_ptr().cast::<C>().write_unaligned(cache) };
        Specialization {
            name: HandlerName { name, absorbs_next: false },
            handler: erase(handler),
            accumulator_entry: None,
            cache: bytes,
            cache_size: size_of::<C>(),
            out_of_line: None,
            forwards: false,
        }
    }

    pub fn absorbing_next(mut self, absorbs_next: bool) -> Specialization {
        self.name.absorbs_next = absorbs_next;
        self
    }

    /// For the op that it was chosen for.
    pub fn install(self, stream: &Stream, ip: Ip) -> HandlerName {
        assert!(self.cache_size <= LinkedOp::cache_room(ip.kind), "{} has no room", self.name.name);
        // SAFETY: the type of the handler was that of one for this cache.
        unsafe {
            ip.write_cache(&self.cache[..self.cache_size]);
            ip.set_handler(self.handler);
        }
        let has_state = stream.site(ip).state.get() != 0;
        if has_state
            || self.forwards
            || self.accumulator_entry.is_some()
            || self.out_of_line.is_some()
        {
            stream.with_state(ip, |state| {
                state.out_of_line = self.out_of_line;
                (state.accumulator_entry, state.forwards) = (self.accumulator_entry, self.forwards);
            });
            stream.connect(ip);
        }
        if self.forwards {
            stream.connect(ip.next());
        }
        self.name
    }
}
