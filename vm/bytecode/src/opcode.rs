//! The instruction set, declared once.

/// What an instruction's argument means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Nothing,
    /// A count, a selector or a set of flags.
    Number,
    Constant,
    /// An index into the names, after dropping [`Opcode::name_shift`] flag bits.
    Name,
    Local,
    /// Two local indices of four bits each, the first in the high bits.
    LocalPair,
    /// The index of a local that holds a cell.
    Cell,
    /// A distance in code units, counted from the end of the instruction's caches.
    Forward,
    Backward,
}

macro_rules! opcodes {
    (|$arg:ident| $(
        $number:literal $variant:ident $name:literal $operand:ident $caches:literal
        ($pops:expr => $pushes:expr);
    )*) => {
        /// An instruction that may appear in `co_code`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Opcode {
            $($variant = $number,)*
        }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$(Opcode::$variant,)*];

            #[inline]
            pub const fn from_byte(byte: u8) -> Option<Opcode> {
                match byte {
                    $($number => Some(Opcode::$variant),)*
                    _ => None,
                }
            }

            /// The name that `dis` prints.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Opcode::$variant => $name,)*
                }
            }

            #[inline]
            pub const fn operand(self) -> Operand {
                match self {
                    $(Opcode::$variant => Operand::$operand,)*
                }
            }

            /// How many two-byte cache entries follow the instruction.
            #[inline]
            pub const fn cache_entries(self) -> u32 {
                match self {
                    $(Opcode::$variant => $caches,)*
                }
            }

            /// How many values the instruction reads from the stack and how many it leaves in their
            /// place. Values that it only peeks at count on both sides. The numbers are the same
            /// whether or not it jumps: an exhausted `FOR_ITER` lands on the `END_FOR` that pops.
            #[inline]
            pub const fn stack_use(self, arg: u32) -> (u64, u64) {
                let $arg = arg as u64;
                match self {
                    $(Opcode::$variant => ($pops, $pushes),)*
                }
            }
        }
    };
}

// Number, variant, name, operand, cache entries, (pops => pushes).
opcodes! {
    |arg|
    0   Cache "CACHE" Nothing 0 (0 => 0);
    1   BinarySlice "BINARY_SLICE" Nothing 0 (3 => 1);
    2   BuildTemplate "BUILD_TEMPLATE" Nothing 0 (2 => 1);
    4   CallFunctionEx "CALL_FUNCTION_EX" Nothing 0 (4 => 1);
    5   CheckEgMatch "CHECK_EG_MATCH" Nothing 0 (2 => 2);
    6   CheckExcMatch "CHECK_EXC_MATCH" Nothing 0 (2 => 2);
    7   CleanupThrow "CLEANUP_THROW" Nothing 0 (3 => 2);
    8   DeleteSubscr "DELETE_SUBSCR" Nothing 0 (2 => 0);
    9   EndFor "END_FOR" Nothing 0 (1 => 0);
    10  EndSend "END_SEND" Nothing 0 (2 => 1);
    12  FormatSimple "FORMAT_SIMPLE" Nothing 0 (1 => 1);
    13  FormatWithSpec "FORMAT_WITH_SPEC" Nothing 0 (2 => 1);
    14  GetAiter "GET_AITER" Nothing 0 (1 => 1);
    15  GetAnext "GET_ANEXT" Nothing 0 (1 => 2);
    16  GetIter "GET_ITER" Nothing 0 (1 => 1);
    18  GetLen "GET_LEN" Nothing 0 (1 => 2);
    19  GetYieldFromIter "GET_YIELD_FROM_ITER" Nothing 0 (1 => 1);
    21  LoadBuildClass "LOAD_BUILD_CLASS" Nothing 0 (0 => 1);
    22  LoadLocals "LOAD_LOCALS" Nothing 0 (0 => 1);
    23  MakeFunction "MAKE_FUNCTION" Nothing 0 (1 => 1);
    24  MatchKeys "MATCH_KEYS" Nothing 0 (2 => 3);
    25  MatchMapping "MATCH_MAPPING" Nothing 0 (1 => 2);
    26  MatchSequence "MATCH_SEQUENCE" Nothing 0 (1 => 2);
    27  Nop "NOP" Nothing 0 (0 => 0);
    28  NotTaken "NOT_TAKEN" Nothing 0 (0 => 0);
    29  PopExcept "POP_EXCEPT" Nothing 0 (1 => 0);
    30  PopIter "POP_ITER" Nothing 0 (1 => 0);
    31  PopTop "POP_TOP" Nothing 0 (1 => 0);
    32  PushExcInfo "PUSH_EXC_INFO" Nothing 0 (1 => 2);
    33  PushNull "PUSH_NULL" Nothing 0 (0 => 1);
    34  ReturnGenerator "RETURN_GENERATOR" Nothing 0 (0 => 1);
    35  ReturnValue "RETURN_VALUE" Nothing 0 (1 => 0);
    36  SetupAnnotations "SETUP_ANNOTATIONS" Nothing 0 (0 => 0);
    37  StoreSlice "STORE_SLICE" Nothing 0 (4 => 0);
    38  StoreSubscr "STORE_SUBSCR" Nothing 1 (3 => 0);
    39  ToBool "TO_BOOL" Nothing 3 (1 => 1);
    40  UnaryInvert "UNARY_INVERT" Nothing 0 (1 => 1);
    41  UnaryNegative "UNARY_NEGATIVE" Nothing 0 (1 => 1);
    42  UnaryNot "UNARY_NOT" Nothing 0 (1 => 1);
    43  WithExceptStart "WITH_EXCEPT_START" Nothing 0 (5 => 6);
    44  BinaryOp "BINARY_OP" Number 5 (2 => 1);
    45  BuildInterpolation "BUILD_INTERPOLATION" Number 0 (2 + (arg & 1) => 1);
    46  BuildList "BUILD_LIST" Number 0 (arg => 1);
    47  BuildMap "BUILD_MAP" Number 0 (2 * arg => 1);
    48  BuildSet "BUILD_SET" Number 0 (arg => 1);
    49  BuildSlice "BUILD_SLICE" Number 0 (arg => 1);
    50  BuildString "BUILD_STRING" Number 0 (arg => 1);
    51  BuildTuple "BUILD_TUPLE" Number 0 (arg => 1);
    52  Call "CALL" Number 3 (2 + arg => 1);
    53  CallIntrinsic1 "CALL_INTRINSIC_1" Number 0 (1 => 1);
    54  CallIntrinsic2 "CALL_INTRINSIC_2" Number 0 (2 => 1);
    55  CallKw "CALL_KW" Number 3 (3 + arg => 1);
    56  CompareOp "COMPARE_OP" Number 1 (2 => 1);
    57  ContainsOp "CONTAINS_OP" Number 1 (2 => 1);
    58  ConvertValue "CONVERT_VALUE" Number 0 (1 => 1);
    59  Copy "COPY" Number 0 (arg => 1 + arg);
    60  CopyFreeVars "COPY_FREE_VARS" Number 0 (0 => 0);
    61  DeleteAttr "DELETE_ATTR" Name 0 (1 => 0);
    62  DeleteDeref "DELETE_DEREF" Cell 0 (0 => 0);
    63  DeleteFast "DELETE_FAST" Local 0 (0 => 0);
    64  DeleteGlobal "DELETE_GLOBAL" Name 0 (0 => 0);
    65  DeleteName "DELETE_NAME" Name 0 (0 => 0);
    66  DictMerge "DICT_MERGE" Number 0 (4 + arg => 3 + arg);
    67  DictUpdate "DICT_UPDATE" Number 0 (1 + arg => arg);
    68  EndAsyncFor "END_ASYNC_FOR" Backward 0 (2 => 0);
    69  ExtendedArg "EXTENDED_ARG" Number 0 (0 => 0);
    70  ForIter "FOR_ITER" Forward 1 (1 => 2);
    71  GetAwaitable "GET_AWAITABLE" Number 0 (1 => 1);
    72  ImportFrom "IMPORT_FROM" Name 0 (1 => 2);
    73  ImportName "IMPORT_NAME" Name 0 (2 => 1);
    74  IsOp "IS_OP" Number 0 (2 => 1);
    75  JumpBackward "JUMP_BACKWARD" Backward 1 (0 => 0);
    76  JumpBackwardNoInterrupt "JUMP_BACKWARD_NO_INTERRUPT" Backward 0 (0 => 0);
    77  JumpForward "JUMP_FORWARD" Forward 0 (0 => 0);
    78  ListAppend "LIST_APPEND" Number 0 (1 + arg => arg);
    79  ListExtend "LIST_EXTEND" Number 0 (1 + arg => arg);
    80  LoadAttr "LOAD_ATTR" Name 9 (1 => 1 + (arg & 1));
    81  LoadCommonConstant "LOAD_COMMON_CONSTANT" Number 0 (0 => 1);
    82  LoadConst "LOAD_CONST" Constant 0 (0 => 1);
    83  LoadDeref "LOAD_DEREF" Cell 0 (0 => 1);
    84  LoadFast "LOAD_FAST" Local 0 (0 => 1);
    85  LoadFastAndClear "LOAD_FAST_AND_CLEAR" Local 0 (0 => 1);
    86  LoadFastBorrow "LOAD_FAST_BORROW" Local 0 (0 => 1);
    87  LoadFastBorrowLoadFastBorrow "LOAD_FAST_BORROW_LOAD_FAST_BORROW" LocalPair 0 (0 => 2);
    88  LoadFastCheck "LOAD_FAST_CHECK" Local 0 (0 => 1);
    89  LoadFastLoadFast "LOAD_FAST_LOAD_FAST" LocalPair 0 (0 => 2);
    90  LoadFromDictOrDeref "LOAD_FROM_DICT_OR_DEREF" Cell 0 (1 => 1);
    91  LoadFromDictOrGlobals "LOAD_FROM_DICT_OR_GLOBALS" Name 0 (1 => 1);
    92  LoadGlobal "LOAD_GLOBAL" Name 4 (0 => 1 + (arg & 1));
    93  LoadName "LOAD_NAME" Name 0 (0 => 1);
    94  LoadSmallInt "LOAD_SMALL_INT" Number 0 (0 => 1);
    95  LoadSpecial "LOAD_SPECIAL" Number 0 (1 => 2);
    96  LoadSuperAttr "LOAD_SUPER_ATTR" Name 1 (3 => 1 + (arg & 1));
    97  MakeCell "MAKE_CELL" Cell 0 (0 => 0);
    98  MapAdd "MAP_ADD" Number 0 (2 + arg => arg);
    99  MatchClass "MATCH_CLASS" Number 0 (3 => 1);
    100 PopJumpIfFalse "POP_JUMP_IF_FALSE" Forward 1 (1 => 0);
    101 PopJumpIfNone "POP_JUMP_IF_NONE" Forward 1 (1 => 0);
    102 PopJumpIfNotNone "POP_JUMP_IF_NOT_NONE" Forward 1 (1 => 0);
    103 PopJumpIfTrue "POP_JUMP_IF_TRUE" Forward 1 (1 => 0);
    104 RaiseVarargs "RAISE_VARARGS" Number 0 (arg => 0);
    105 Reraise "RERAISE" Number 0 (1 + arg => arg);
    106 Send "SEND" Forward 1 (2 => 2);
    107 SetAdd "SET_ADD" Number 0 (1 + arg => arg);
    108 SetFunctionAttribute "SET_FUNCTION_ATTRIBUTE" Number 0 (2 => 1);
    109 SetUpdate "SET_UPDATE" Number 0 (1 + arg => arg);
    110 StoreAttr "STORE_ATTR" Name 4 (2 => 0);
    111 StoreDeref "STORE_DEREF" Cell 0 (1 => 0);
    112 StoreFast "STORE_FAST" Local 0 (1 => 0);
    113 StoreFastLoadFast "STORE_FAST_LOAD_FAST" LocalPair 0 (1 => 1);
    114 StoreFastStoreFast "STORE_FAST_STORE_FAST" LocalPair 0 (2 => 0);
    115 StoreGlobal "STORE_GLOBAL" Name 0 (1 => 0);
    116 StoreName "STORE_NAME" Name 0 (1 => 0);
    117 Swap "SWAP" Number 0 (arg => arg);
    118 UnpackEx "UNPACK_EX" Number 0 (1 => 1 + (arg & 0xff) + (arg >> 8));
    119 UnpackSequence "UNPACK_SEQUENCE" Number 1 (1 => arg);
    120 YieldValue "YIELD_VALUE" Number 0 (1 => 1);
    128 Resume "RESUME" Number 0 (0 => 0);
}

impl Opcode {
    #[inline]
    pub const fn pops(self, arg: u32) -> u64 {
        self.stack_use(arg).0
    }

    #[inline]
    pub const fn pushes(self, arg: u32) -> u64 {
        self.stack_use(arg).1
    }

    pub const fn stack_effect(self, arg: u32) -> i64 {
        self.pushes(arg) as i64 - self.pops(arg) as i64
    }

    /// How many low bits of a name operand are flags.
    pub const fn name_shift(self) -> u32 {
        match self {
            Opcode::LoadAttr | Opcode::LoadGlobal => 1,
            Opcode::LoadSuperAttr => 2,
            _ => 0,
        }
    }

    /// Whether control can continue at the next instruction.
    pub const fn falls_through(self) -> bool {
        !matches!(
            self,
            Opcode::ReturnValue
                | Opcode::RaiseVarargs
                | Opcode::Reraise
                | Opcode::JumpForward
                | Opcode::JumpBackward
                | Opcode::JumpBackwardNoInterrupt
        )
    }
}
