//! A compiled function, class body or module, before any VM has loaded it.

use dashu_int::IBig;
use taipan_text::TextBuf;

use crate::{ExceptionEntries, Instructions, Location, Locations};

/// The part of a code object that holds no Python objects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bytecode {
    pub arg_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    pub stack_size: u32,
    pub flags: u32,
    pub first_line: u32,
    /// `co_code`, with its cache entries zeroed.
    pub instructions: Box<[u8]>,
    /// One set of [`local_kind`] bits for each local, cell and free variable.
    pub local_kinds: Box<[u8]>,
    pub line_table: Box<[u8]>,
    pub exception_table: Box<[u8]>,
}

/// The numbers that describe some code, which is all that making a function of it needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outline {
    pub arg_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    pub flags: u32,
    pub first_line: u32,
    /// With cells and free variables.
    pub local_count: u32,
    pub free_count: u32,
}

impl Outline {
    /// With `*args` and `**kwargs`.
    #[inline]
    pub fn parameter_count(&self) -> usize {
        let variadic = self.flags & (flags::VAR_ARGS | flags::VAR_KEYWORDS);
        self.arg_count as usize + self.keyword_only_count as usize + variadic.count_ones() as usize
    }
}

impl Bytecode {
    pub fn outline(&self) -> Outline {
        let free = self.local_kinds.iter().filter(|kind| **kind & local_kind::FREE != 0);
        Outline {
            arg_count: self.arg_count,
            positional_only_count: self.positional_only_count,
            keyword_only_count: self.keyword_only_count,
            flags: self.flags,
            first_line: self.first_line,
            local_count: self.local_kinds.len() as u32,
            free_count: free.count() as u32,
        }
    }

    pub fn decode(&self) -> Instructions<'_> {
        Instructions::new(&self.instructions)
    }

    pub fn exception_entries(&self) -> ExceptionEntries<'_> {
        ExceptionEntries::new(&self.exception_table)
    }

    pub fn locations(&self) -> Locations<'_> {
        Locations::new(&self.line_table, self.first_line)
    }

    /// The source range of the code unit at `offset`. Linear time.
    pub fn location_at(&self, offset: u32) -> Location {
        let found = self.locations().find(|(units, _)| offset < units.end);
        found.map_or(Location::NONE, |(_, location)| location)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CodeUnit {
    pub bytecode: Bytecode,
    pub constants: Vec<Constant>,
    pub names: Vec<TextBuf>,
    /// Locals, then cells, then free variables, in step with `local_kinds`.
    pub local_names: Vec<TextBuf>,
    pub filename: TextBuf,
    pub name: TextBuf,
    pub qualified_name: TextBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(IBig),
    Float(f64),
    Complex(f64, f64),
    Str(TextBuf),
    Bytes(Vec<u8>),
    Tuple(Vec<Constant>),
    FrozenSet(Vec<Constant>),
    Slice(Box<[Constant; 3]>),
    Code(Box<CodeUnit>),
}

/// The bits of `co_flags`.
pub mod flags {
    pub const OPTIMIZED: u32 = 0x1;
    pub const NEW_LOCALS: u32 = 0x2;
    pub const VAR_ARGS: u32 = 0x4;
    pub const VAR_KEYWORDS: u32 = 0x8;
    pub const NESTED: u32 = 0x10;
    pub const GENERATOR: u32 = 0x20;
    pub const COROUTINE: u32 = 0x80;
    pub const ITERABLE_COROUTINE: u32 = 0x100;
    pub const ASYNC_GENERATOR: u32 = 0x200;
    pub const FUTURE_ANNOTATIONS: u32 = 0x100_0000;
    pub const HAS_DOCSTRING: u32 = 0x400_0000;
    pub const METHOD: u32 = 0x800_0000;
}

/// The bits of an entry of `co_localspluskinds`.
pub mod local_kind {
    pub const POSITIONAL: u8 = 0x02;
    pub const KEYWORD: u8 = 0x04;
    pub const VARIADIC: u8 = 0x08;
    /// Belongs to a comprehension that was inlined into a class body or module.
    pub const HIDDEN: u8 = 0x10;
    pub const LOCAL: u8 = 0x20;
    pub const CELL: u8 = 0x40;
    pub const FREE: u8 = 0x80;
}
