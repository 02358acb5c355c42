//! Every kind of op, declared once with its operands and its properties.

use taipan_bytecode::Opcode;

/// What lowering, linking and profiling need to know about a kind of op.
#[derive(Clone, Copy)]
pub enum Property {
    /// Its handler is chosen from the operands that it meets.
    Adaptive,
    /// Its cache assumes that the code runs with one set of globals.
    UsesGlobals,
    /// Its result outlives it without a reference, so it can go in the accumulator.
    Forwards,
    /// It can take an input from the accumulator.
    Accumulates,
    /// It has a list besides its inputs.
    HasList,
    /// Its inputs are all in its list, since they can be too many for the op.
    ListsInputs,
    Jumps,
    /// Control never passes from it to the next op.
    Ends,
    /// A generator can be suspended at it.
    Suspends,
    /// Every handler that it can have checks how deep the native stack is.
    ChecksStack,
    /// It is the turn of a loop, at which a frame can move to the second tier.
    Turns,
}

/// How an op that stands for just one instruction uses the stack.
pub(crate) struct Regular {
    pub kind: OpKind,
    /// The depths, 1 being the top, of values that it reads and leaves. They come first.
    pub peeks: [Option<u32>; 3],
    pub takes: u32,
    pub gives: u32,
}

struct Facts {
    /// Unless it lists them.
    inputs: u8,
    has_result: bool,
    properties: u16,
}

macro_rules! ops {
    (
        |$arg:ident|
        $($regular:ident $([$($peek:expr),*])? ($takes:expr => $gives:literal) $($property:ident)*,)*
        ;
        $($(#[$doc:meta])* $special:ident ($inputs:literal => $results:literal) $($trait:ident)*,)*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum OpKind {
            $($regular,)*
            $($(#[$doc])* $special,)*
        }

        impl OpKind {
            pub const ALL: &[OpKind] = &[$(OpKind::$regular,)* $(OpKind::$special,)*];

            const FACTS: &[Facts; OpKind::ALL.len()] = {
                let $arg = 0;
                &[
                    $(Facts {
                        inputs: <[u8]>::len(&[$($($peek),*)?]) as u8 + $takes,
                        has_result: $gives > 0,
                        properties: 0 $(| 1 << Property::$property as u16)*,
                    },)*
                    $(Facts {
                        inputs: $inputs,
                        has_result: $results > 0,
                        properties: 0 $(| 1 << Property::$trait as u16)*,
                    },)*
                ]
            };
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

// The name, [depths that it peeks at], (values taken => values given), and its properties. Those
// before the semicolon are lowered one to one from the instruction with their name.
ops! {
    |arg|
    BinaryOp (2 => 1) Adaptive Accumulates,
    BuildInterpolation (2 + (arg & 1) => 1) ListsInputs,
    BuildList (arg => 1) ListsInputs,
    BuildMap (2 * arg => 1) ListsInputs,
    BuildSet (arg => 1) ListsInputs,
    BuildSlice (arg => 1) ListsInputs,
    BuildString (arg => 1) ListsInputs,
    BuildTemplate (2 => 1),
    BuildTuple (arg => 1) ListsInputs,
    CallFunctionEx (4 => 1) ListsInputs,
    CallIntrinsic1 (1 => 1),
    CallIntrinsic2 (2 => 1),
    CheckEgMatch (2 => 2),
    CheckExcMatch [2] (1 => 1),
    CleanupThrow (3 => 2) ListsInputs,
    CompareOp (2 => 1) Adaptive Accumulates,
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
    GetIter (1 => 1) Adaptive,
    GetLen [1] (0 => 1),
    GetYieldFromIter (1 => 1) Adaptive,
    ImportFrom [1] (0 => 1),
    ImportName (2 => 1),
    IsOp (2 => 1),
    ListAppend [arg + 1] (1 => 0),
    ListExtend [arg + 1] (1 => 0),
    LoadAttr (1 => 1) Adaptive Forwards Accumulates,
    LoadBuildClass (0 => 1),
    LoadCommonConstant (0 => 1),
    LoadDeref (0 => 1) Forwards,
    LoadFastAndClear (0 => 1),
    LoadFromDictOrDeref (1 => 1),
    LoadFromDictOrGlobals (1 => 1),
    LoadGlobal (0 => 1) Adaptive UsesGlobals Forwards,
    LoadLocals (0 => 1),
    LoadName (0 => 1) Adaptive UsesGlobals Forwards,
    LoadSpecial (1 => 2) Adaptive,
    LoadSuperAttr (3 => 1) ListsInputs,
    MakeCell (0 => 0),
    MakeFunction (1 => 1) Adaptive UsesGlobals,
    MapAdd [arg + 2] (2 => 0),
    MatchClass (3 => 1) ListsInputs,
    MatchKeys [2, 1] (0 => 1),
    MatchMapping [1] (0 => 1),
    MatchSequence [1] (0 => 1),
    PopExcept (1 => 0),
    PushExcInfo (1 => 2),
    RaiseVarargs (arg => 0) ListsInputs Ends,
    Reraise (1 => 0) Ends,
    Resume (0 => 0) ChecksStack,
    ReturnGenerator (0 => 1) Suspends,
    ReturnValue (1 => 0) Ends,
    SetAdd [arg + 1] (1 => 0),
    SetFunctionAttribute (2 => 1),
    SetUpdate [arg + 1] (1 => 0),
    SetupAnnotations (0 => 0),
    StoreAttr (2 => 0) Adaptive Accumulates,
    StoreDeref (1 => 0),
    StoreGlobal (1 => 0) Adaptive UsesGlobals,
    StoreName (1 => 0) Adaptive UsesGlobals,
    StoreSubscr (3 => 0) Adaptive Accumulates,
    ToBool (1 => 1),
    UnaryInvert (1 => 1),
    UnaryNegative (1 => 1),
    UnaryNot (1 => 1),
    WithExceptStart [5, 4, 1] (0 => 1) ListsInputs,
    YieldValue (1 => 1) Suspends ChecksStack,
    ;
    /// Copies its input to its destination, which may be nowhere.
    Move (1 => 1),
    /// Exchanges two slots.
    Swap (2 => 0),
    /// Raises if local `arg` is unbound.
    CheckBound (0 => 0),
    /// Unbinds the locals from `arg` on, which a call leaves as it found them.
    ClearLocals (0 => 0),
    /// Breaks up a long run of ops that make no check of the native stack.
    CheckStack (0 => 0) ChecksStack,
    /// In the plain stream, comes before each instruction.
    Step (0 => 0) ChecksStack,
    /// In an instrumented stream, goes to the `Step` with its offset, from the instruction at `arg`.
    Trap (0 => 0) Ends,
    /// Counts the runs of the ops up to the next probe, and of the instructions from offset `arg`.
    Probe (0 => 0) ChecksStack,
    /// In metered code, uses a unit of fuel for a call or a turn of a loop.
    Burn (0 => 0),
    Jump (0 => 0) Jumps Ends ChecksStack,
    /// A backward jump, with the pending-call check.
    Loop (0 => 0) Jumps Ends ChecksStack Turns,
    JumpIfTrue (1 => 0) Jumps Accumulates,
    JumpIfFalse (1 => 0) Jumps Accumulates,
    JumpIfSame (2 => 0) Jumps Accumulates,
    JumpIfDifferent (2 => 0) Jumps Accumulates,
    /// Goes to its body with the next item, or else jumps. Has the pending-call check.
    ForIter (1 => 1) Adaptive Jumps ChecksStack Turns,
    /// Goes to its body with what the receiver yields, or jumps with what it returns.
    Send (1 => 1) Jumps ChecksStack,
    /// Its input is the callable. Its list is the receiver's slot, and then `arg` arguments.
    Call (1 => 1) Adaptive HasList,
    /// As `Call`, with the tuple of keyword names last in its list.
    CallKw (1 => 1) Adaptive HasList,
    LoadMethod (1 => 2) Adaptive Accumulates,
    LoadSuperMethod (3 => 2) Adaptive ListsInputs,
    Subscript (2 => 1) Adaptive Forwards Accumulates,
    /// Takes the container and three bounds.
    LoadSlice (4 => 1) ListsInputs,
    /// Takes the value, the container and three bounds.
    StoreSlice (5 => 0) ListsInputs,
    /// Its list is `arg` destinations, in the order of the items.
    UnpackSequence (1 => 0) HasList,
    UnpackEx (1 => 0) HasList,
    /// Checks a piece of an f-string, and leaves a number or a string for `BuildString` to format.
    /// `arg` is the index of the constant that is its spec, plus one, or 0.
    FormatLater (2 => 1),
    /// An op of the second tier, whose operands are all in its cache.
    Typed (0 => 0),
}

impl OpKind {
    #[inline(always)]
    pub const fn has(self, property: Property) -> bool {
        OpKind::FACTS[self as usize].properties >> property as u16 & 1 != 0
    }

    /// Whether it has a destination, though that may be nowhere.
    #[inline(always)]
    pub const fn has_result(self) -> bool {
        OpKind::FACTS[self as usize].has_result
    }

    /// How many inputs it can have outside its list.
    pub const fn input_count(self) -> usize {
        if self.has(Property::ListsInputs) {
            0
        } else {
            OpKind::FACTS[self as usize].inputs as usize
        }
    }

    pub const fn has_list(self) -> bool {
        self.has(Property::HasList) || self.has(Property::ListsInputs)
    }
}
