//! The meanings of arguments that select an operation.

macro_rules! selectors {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $number:literal $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name {
            $($variant = $number,)*
        }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            pub const fn from_number(number: u32) -> Option<$name> {
                match number {
                    $($number => Some($name::$variant),)*
                    _ => None,
                }
            }

            /// How a listing shows it.
            pub const fn text(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }
        }
    )*};
}

selectors! {
    /// The argument of `BINARY_OP`.
    BinaryOperator {
        Add = 0 "+",
        And = 1 "&",
        FloorDivide = 2 "//",
        LeftShift = 3 "<<",
        MatrixMultiply = 4 "@",
        Multiply = 5 "*",
        Remainder = 6 "%",
        Or = 7 "|",
        Power = 8 "**",
        RightShift = 9 ">>",
        Subtract = 10 "-",
        TrueDivide = 11 "/",
        Xor = 12 "^",
        InplaceAdd = 13 "+=",
        InplaceAnd = 14 "&=",
        InplaceFloorDivide = 15 "//=",
        InplaceLeftShift = 16 "<<=",
        InplaceMatrixMultiply = 17 "@=",
        InplaceMultiply = 18 "*=",
        InplaceRemainder = 19 "%=",
        InplaceOr = 20 "|=",
        InplacePower = 21 "**=",
        InplaceRightShift = 22 ">>=",
        InplaceSubtract = 23 "-=",
        InplaceTrueDivide = 24 "/=",
        InplaceXor = 25 "^=",
        Subscript = 26 "[]",
    }

    /// The operator in the argument of `COMPARE_OP`.
    Comparison {
        Less = 0 "<",
        LessOrEqual = 1 "<=",
        Equal = 2 "==",
        NotEqual = 3 "!=",
        Greater = 4 ">",
        GreaterOrEqual = 5 ">=",
    }

    /// The argument of `CALL_INTRINSIC_1`.
    UnaryIntrinsic {
        Print = 1 "INTRINSIC_PRINT",
        ImportStar = 2 "INTRINSIC_IMPORT_STAR",
        StopIterationError = 3 "INTRINSIC_STOPITERATION_ERROR",
        AsyncGenWrap = 4 "INTRINSIC_ASYNC_GEN_WRAP",
        UnaryPositive = 5 "INTRINSIC_UNARY_POSITIVE",
        ListToTuple = 6 "INTRINSIC_LIST_TO_TUPLE",
        TypeVar = 7 "INTRINSIC_TYPEVAR",
        ParamSpec = 8 "INTRINSIC_PARAMSPEC",
        TypeVarTuple = 9 "INTRINSIC_TYPEVARTUPLE",
        SubscriptGeneric = 10 "INTRINSIC_SUBSCRIPT_GENERIC",
        TypeAlias = 11 "INTRINSIC_TYPEALIAS",
    }

    /// The argument of `CALL_INTRINSIC_2`.
    BinaryIntrinsic {
        PrepReraiseStar = 1 "INTRINSIC_PREP_RERAISE_STAR",
        TypeVarWithBound = 2 "INTRINSIC_TYPEVAR_WITH_BOUND",
        TypeVarWithConstraints = 3 "INTRINSIC_TYPEVAR_WITH_CONSTRAINTS",
        SetFunctionTypeParams = 4 "INTRINSIC_SET_FUNCTION_TYPE_PARAMS",
        SetTypeParamDefault = 5 "INTRINSIC_SET_TYPEPARAM_DEFAULT",
    }

    /// The argument of `LOAD_SPECIAL`.
    SpecialMethod {
        Enter = 0 "__enter__",
        Exit = 1 "__exit__",
        AsyncEnter = 2 "__aenter__",
        AsyncExit = 3 "__aexit__",
    }

    /// The argument of `LOAD_COMMON_CONSTANT`.
    CommonConstant {
        AssertionError = 0 "AssertionError",
        NotImplementedError = 1 "NotImplementedError",
        Tuple = 2 "tuple",
        All = 3 "all",
        Any = 4 "any",
    }

    /// The argument of `CONVERT_VALUE`, and that of `BUILD_INTERPOLATION` above its two low bits.
    Conversion {
        Str = 1 "str",
        Repr = 2 "repr",
        Ascii = 3 "ascii",
    }

    /// The argument of `SET_FUNCTION_ATTRIBUTE`.
    FunctionAttribute {
        Defaults = 1 "defaults",
        KeywordDefaults = 2 "kwdefaults",
        Annotations = 4 "annotations",
        Closure = 8 "closure",
        Annotate = 16 "annotate",
    }

    /// The two low bits of the argument of `RESUME`.
    ResumePoint {
        Start = 0 "start",
        AfterYield = 1 "yield",
        AfterYieldFrom = 2 "yield from",
        AfterAwait = 3 "await",
    }
}

impl BinaryOperator {
    /// The augmented form of an arithmetic operator; any other operator is returned as it is.
    pub const fn in_place(self) -> BinaryOperator {
        const DISTANCE: usize = BinaryOperator::InplaceAdd as usize;
        if (self as usize) < DISTANCE { Self::ALL[self as usize + DISTANCE] } else { self }
    }

    /// The reverse of [`BinaryOperator::in_place`].
    pub const fn plain(self) -> BinaryOperator {
        const DISTANCE: usize = BinaryOperator::InplaceAdd as usize;
        if self as usize / DISTANCE == 1 { Self::ALL[self as usize - DISTANCE] } else { self }
    }
}

impl Comparison {
    /// Set in the argument of `COMPARE_OP` when the result is converted to `bool`.
    pub const TO_BOOL: u32 = 16;

    /// The one that holds just when this does not, for values that have an order.
    pub const fn opposite(self) -> Comparison {
        Comparison::ALL[Comparison::ALL.len() - 1 - self as usize]
    }

    pub const fn from_arg(arg: u32) -> Option<Comparison> {
        Comparison::from_number(arg >> 5)
    }

    /// The low four bits say which outcomes are true: unordered, less, greater and equal.
    pub const fn to_arg(self) -> u32 {
        (self as u32) << 5 | [0b0010, 0b1010, 0b1000, 0b0111, 0b0100, 0b1100][self as usize]
    }
}

impl ResumePoint {
    /// Set in the argument of `RESUME` when the generator is inside no `try` or `with` of its own.
    pub const OUTSIDE_HANDLERS: u32 = 4;
}
