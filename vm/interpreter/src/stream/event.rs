//! The events of `sys.monitoring`, which tracing and profiling functions are also built on.

use std::ops::{BitAnd, BitOr, Sub};

use taipan_object::Vm;

macro_rules! events {
    ($($variant:ident $name:literal,)*) => {
        /// In the order of their bits in `sys.monitoring.events`.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
        pub enum Event {
            $($variant,)*
        }

        impl Event {
            pub const ALL: &[Event] = &[$(Event::$variant,)*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

events! {
    Start "PY_START", Resume "PY_RESUME", Return "PY_RETURN", Yield "PY_YIELD", Call "CALL",
    Line "LINE", Instruction "INSTRUCTION", Jump "JUMP", BranchLeft "BRANCH_LEFT",
    BranchRight "BRANCH_RIGHT", StopIteration "STOP_ITERATION", Raise "RAISE",
    Handled "EXCEPTION_HANDLED", Unwind "PY_UNWIND", Throw "PY_THROW", Reraise "RERAISE",
    NativeReturn "C_RETURN", NativeRaise "C_RAISE", Branch "BRANCH",
}

impl Event {
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }

    /// Whether anything wants it, of any code.
    #[inline(always)]
    pub fn is_wanted(self, vm: &Vm) -> bool {
        Events::wanted(vm).has(self)
    }
}

/// A set of events.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Events(pub u32);

impl Events {
    pub const NONE: Events = Events(0);
    /// Those that can be switched on for one code object, and off for one instruction.
    pub const LOCAL: Events = Events(Event::Raise.bit() - 1);
    pub const OF_EXCEPTIONS: Events =
        Events::of(&[Event::Raise, Event::Handled, Event::Unwind, Event::Throw, Event::Reraise]);

    pub const fn of(events: &[Event]) -> Events {
        match events {
            [] => Events::NONE,
            [first, rest @ ..] => Events(first.bit() | Events::of(rest).0),
        }
    }

    /// All that anything wants, of any code.
    #[inline(always)]
    pub fn wanted(vm: &Vm) -> Events {
        Events(vm.wanted_events.get())
    }

    #[inline(always)]
    pub fn has(self, event: Event) -> bool {
        self.0 & event.bit() != 0
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self == Events::NONE
    }

    pub fn only_if(self, condition: bool) -> Events {
        if condition { self } else { Events::NONE }
    }
}

impl BitOr for Events {
    type Output = Events;

    fn bitor(self, other: Events) -> Events {
        Events(self.0 | other.0)
    }
}

impl BitAnd for Events {
    type Output = Events;

    fn bitand(self, other: Events) -> Events {
        Events(self.0 & other.0)
    }
}

impl Sub for Events {
    type Output = Events;

    fn sub(self, other: Events) -> Events {
        Events(self.0 & !other.0)
    }
}
