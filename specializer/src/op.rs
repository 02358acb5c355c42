//! The ops, declared once, and the stream that holds them.

use std::ops::Range;

use taipan_bytecode::Opcode;

/// How an op that stands for just one instruction uses the stack.
pub(crate) struct Regular {
    pub kind: OpKind,
    /// The depths, 1 being the top, of values that it reads and leaves. They come first.
    pub peeks: [Option<u32>; 3],
    pub takes: u32,
    pub gives: u32,
}

macro_rules! ops {
    (
        |$arg:ident|
        $($regular:ident $([$($peek:expr),*])? ($takes:expr => $gives:literal),)*
        ;
        $($(#[$doc:meta])* $special:ident,)*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum OpKind {
            $($regular,)*
            $($(#[$doc])* $special,)*
        }

        impl OpKind {
            pub const ALL: &[OpKind] = &[$(OpKind::$regular,)* $(OpKind::$special,)*];
        }

        impl Regular {
            pub(crate) fn of(opcode: Opcode, $arg: u32) -> Option<Regular> {
                let (kind, depths, takes, gives): (_, &[u32], _, _) = match opcode {
                    $(Opcode::$regular => (OpKind::$regular, &[$($($peek),*)?], $takes, $gives),)*
                    _ => return None,
                };
                let peeks = std::array::from_fn(|index| depths.get(index).copied());
                Some(Regular { kind, peeks, takes, gives })
            }
        }
    };
}

// Named after the instruction, [depths that it peeks at], (values taken => values given).
ops! {
    |arg|
    BinaryOp (2 => 1),
    BuildInterpolation (2 + (arg & 1) => 1),
    BuildList (arg => 1),
    BuildMap (2 * arg => 1),
    BuildSet (arg => 1),
    BuildSlice (arg => 1),
    BuildString (arg => 1),
    BuildTemplate (2 => 1),
    BuildTuple (arg => 1),
    CallFunctionEx (4 => 1),
    CallIntrinsic1 (1 => 1),
    CallIntrinsic2 (2 => 1),
    CheckEgMatch (2 => 2),
    CheckExcMatch [2] (1 => 1),
    CleanupThrow (3 => 2),
    CompareOp (2 => 1),
    ContainsOp (2 => 1),
    ConvertValue (1 => 1),
    CopyFreeVars (0 => 0),
    DeleteAttr (1 => 0),
    DeleteDeref (0 => 0),
    DeleteFast (0 => 0),
    DeleteGlobal (0 => 0),
    DeleteName (0 => 0),
    DeleteSubscr (2 => 0),
    DictMerge [arg + 1, arg + 4] (1 => 0),
    DictUpdate [arg + 1] (1 => 0),
    EndAsyncFor (2 => 0),
    EndSend (2 => 1),
    FormatSimple (1 => 1),
    FormatWithSpec (2 => 1),
    GetAiter (1 => 1),
    GetAnext [1] (0 => 1),
    GetAwaitable (1 => 1),
    GetIter (1 => 1),
    GetLen [1] (0 => 1),
    GetYieldFromIter (1 => 1),
    ImportFrom [1] (0 => 1),
    ImportName (2 => 1),
    IsOp (2 => 1),
    ListAppend [arg + 1] (1 => 0),
    ListExtend [arg + 1] (1 => 0),
    LoadAttr (1 => 1),
    LoadBuildClass (0 => 1),
    LoadCommonConstant (0 => 1),
    LoadDeref (0 => 1),
    LoadFastAndClear (0 => 1),
    LoadFromDictOrDeref (1 => 1),
    LoadFromDictOrGlobals (1 => 1),
    LoadGlobal (0 => 1),
    LoadLocals (0 => 1),
    LoadName (0 => 1),
    LoadSpecial (1 => 2),
    LoadSuperAttr (3 => 1),
    MakeCell (0 => 0),
    MakeFunction (1 => 1),
    MapAdd [arg + 2] (2 => 0),
    MatchClass (3 => 1),
    MatchKeys [2, 1] (0 => 1),
    MatchMapping [1] (0 => 1),
    MatchSequence [1] (0 => 1),
    PopExcept (1 => 0),
    PushExcInfo (1 => 2),
    RaiseVarargs (arg => 0),
    Reraise (1 => 0),
    Resume (0 => 0),
    ReturnGenerator (0 => 1),
    ReturnValue (1 => 0),
    SetAdd [arg + 1] (1 => 0),
    SetFunctionAttribute (2 => 1),
    SetUpdate [arg + 1] (1 => 0),
    SetupAnnotations (0 => 0),
    StoreAttr (2 => 0),
    StoreDeref (1 => 0),
    StoreGlobal (1 => 0),
    StoreName (1 => 0),
    StoreSubscr (3 => 0),
    ToBool (1 => 1),
    UnaryInvert (1 => 1),
    UnaryNegative (1 => 1),
    UnaryNot (1 => 1),
    WithExceptStart [5, 4, 1] (0 => 1),
    YieldValue (1 => 1),
    ;
    /// Copies its input to its destination, which may be nowhere.
    Move,
    /// Exchanges two slots.
    Swap,
    /// Raises if local `arg` is unbound.
    CheckBound,
    /// Unbinds the locals from `arg` on, which a call leaves as it found them.
    ClearLocals,
    /// In the plain stream, comes before each instruction.
    Step,
    /// Counts the runs of the ops up to the next probe, and of the instructions from offset `arg`.
    Probe,
    /// In metered code, uses a unit of fuel for a call or a turn of a loop.
    Burn,
    Jump,
    /// A backward jump, with the pending-call check.
    Loop,
    JumpIfTrue,
    JumpIfFalse,
    JumpIfSame,
    JumpIfDifferent,
    /// Goes to its body with the next item, or else jumps. Has the pending-call check.
    ForIter,
    /// Goes to its body with what the receiver yields, or jumps with what it returns.
    Send,
    /// Its inputs are the callable and the receiver or NULL; `arg` arguments are in its list.
    Call,
    /// As `Call`, with the tuple of keyword names last in its list.
    CallKw,
    LoadMethod,
    LoadSuperMethod,
    Subscript,
    /// Its list is the container and three bounds.
    LoadSlice,
    /// Its list is the value, the container and three bounds.
    StoreSlice,
    /// `arg` destinations, in the order of the items.
    UnpackSequence,
    UnpackEx,
    /// Checks a piece of an f-string, and leaves a number or a string for `BuildString` to format.
    /// `arg` is the index of the constant that is its spec, plus one, or 0.
    FormatLater,
}

impl OpKind {
    /// Whether its result can go in a register to a next op of that kind.
    pub fn can_carry_to(self, next: OpKind) -> bool {
        use OpKind::*;
        matches!(self, LoadAttr | Subscript | LoadGlobal | LoadName | LoadDeref)
            && (matches!(next, LoadAttr | LoadMethod | Subscript | BinaryOp | CompareOp)
                || matches!(next, JumpIfTrue | JumpIfFalse | JumpIfSame | JumpIfDifferent)
                || matches!(next, StoreAttr | StoreSubscr))
    }

    /// Whether what it takes goes in its list, however few they are.
    pub fn takes_list(self) -> bool {
        use OpKind::*;
        matches!(
            self,
            BuildInterpolation
                | BuildList
                | BuildMap
                | BuildSet
                | BuildSlice
                | BuildString
                | BuildTuple
                | CallFunctionEx
                | RaiseVarargs
                | LoadSlice
                | StoreSlice
        )
    }
}

/// A value that is known before the code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Null,
    None,
    Int(u32),
    /// An index into the constants.
    Constant(u32),
}

/// Slots are numbered from the first local; the stack's follow the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The slot keeps its reference.
    Borrowed(u32),
    /// The op takes the slot's reference, even if it raises.
    Owned(u32),
    Literal(Literal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// Its old value is released.
    Local(u32),
    /// Holds nothing beforehand. A second result goes in the next slot.
    Temporary(u32),
    Nowhere,
}

#[derive(Clone, Debug)]
pub struct Op {
    pub kind: OpKind,
    /// As in the instruction, except that the index of a name has no flags beside it.
    pub arg: u32,
    pub inputs: [Option<Operand>; 3],
    pub list: Vec<Operand>,
    pub destination: Destination,
    /// For unpacking.
    pub destinations: Vec<Destination>,
    /// For `BuildString`: the `arg` of each piece's `FormatLater`.
    pub specs: Vec<u32>,
    /// The index of the op that it may jump to. A test that is fused with the branch after it has
    /// that branch's.
    pub jump: Option<u32>,
    /// The index of the op where `ForIter` and `Send` go on.
    pub body: Option<u32>,
    pub site: Site,
}

/// Where an op is in the bytecode, and what the stack holds under its inputs while it runs.
#[derive(Clone, Debug)]
pub struct Site {
    pub offset: u32,
    pub depth: u32,
    /// Into [`Stream::deferred`]. Every other position owns the value in its slot.
    pub deferred: Range<u32>,
}

/// An entry of the exception table.
#[derive(Clone, Debug)]
pub struct Catcher {
    pub offsets: Range<u32>,
    pub depth: u32,
    pub pushes_offset: bool,
    /// The index of the handler's first op.
    pub op: u32,
}

#[derive(Default)]
pub struct Stream {
    pub ops: Vec<Op>,
    /// Stack positions whose slots were never written, and where their values are instead.
    pub deferred: Vec<(u32, Operand)>,
    /// In order of offset.
    pub catchers: Vec<Catcher>,
    pub local_count: u32,
    /// Locals and stack together.
    pub slot_count: u32,
}

impl Stream {
    /// How many locals after the parameters a call must unbind. `ClearLocals` does the rest.
    pub const LOCALS_CLEARED_BY_CALL: u32 = 8;
}
