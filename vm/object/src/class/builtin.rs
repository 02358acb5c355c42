//! The classes that the VM itself names. Their methods are defined by later crates.

use super::ShapeId;
use crate::heap::Kind;
use crate::native::ClassId;

macro_rules! builtins {
    (
        $($variant:ident $name:literal $kind:ident $(: $base:ident)?,)*
        ;
        $($exception:ident: $($parent:ident)+ $([$($field:ident)*])?,)*
    ) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Builtin {
            $($variant,)*
            $($exception,)*
        }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant,)* $(Builtin::$exception,)*];
            pub const EXCEPTIONS: &[Builtin] = &[$(Builtin::$exception,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Builtin::$variant => $name,)*
                    $(Builtin::$exception => stringify!($exception),)*
                }
            }

            pub(crate) const fn kind(self) -> Kind {
                match self {
                    $(Builtin::$variant => Kind::$kind,)*
                    _ => Kind::Exception,
                }
            }

            /// Empty if the only base is `object`.
            pub(crate) const fn bases(self) -> &'static [ClassId] {
                match self {
                    $(Builtin::$variant => &[$(ClassId::Builtin(Builtin::$base))?],)*
                    $(Builtin::$exception => &[$(ClassId::Builtin(Builtin::$parent)),+],)*
                }
            }

            pub(crate) const fn fields(self) -> &'static [&'static str] {
                match self {
                    $(Builtin::$exception => &[$($(stringify!($field)),*)?],)*
                    _ => &[],
                }
            }
        }
    };
}

builtins! {
    Object "object" Plain,
    Type "type" Class,
    NoneType "NoneType" Plain,
    NotImplementedType "NotImplementedType" Plain,
    Ellipsis "ellipsis" Plain,
    Int "int" BigInt,
    Bool "bool" BigInt: Int,
    Float "float" Float,
    Complex "complex" Native,
    Str "str" Str,
    Bytes "bytes" Bytes,
    Tuple "tuple" Tuple,
    List "list" List,
    Dict "dict" Dict,
    Set "set" Set,
    FrozenSet "frozenset" Set,
    Slice "slice" Slice,
    Range "range" Native,
    Code "code" Code,
    Function "function" Function,
    Cell "cell" ClosureCell,
    Method "method" Method,
    BuiltinFunction "builtin_function_or_method" NativeFunction,
    MethodDescriptor "method_descriptor" NativeFunction,
    ClassMethodDescriptor "classmethod_descriptor" NativeFunction,
    WrapperDescriptor "wrapper_descriptor" NativeFunction,
    MethodWrapper "method-wrapper" NativeFunction,
    GetSet "getset_descriptor" Native,
    Member "member_descriptor" Native,
    TupleField "collections._tuplegetter" Native,
    Property "property" Native,
    StaticMethod "staticmethod" Native,
    ClassMethod "classmethod" Native,
    Super "super" Native,
    Module "module" Native,
    WeakReference "weakref.ReferenceType" Native,
    RangeIterator "range_iterator" Native,
    ListIterator "list_iterator" Native,
    TupleIterator "tuple_iterator" Native,
    BytesIterator "bytes_iterator" Native,
    AsciiIterator "str_ascii_iterator" Native,
    SetIterator "set_iterator" Native,
    SequenceIterator "iterator" Native,
    Generator "generator" Native,
    Coroutine "coroutine" Native,
    AsyncGenerator "async_generator" Native,
    Frame "frame" Native,
    Traceback "traceback" Native,
    ;
    BaseException: Object,
    BaseExceptionGroup: BaseException [message exceptions _sequence_repr],
    GeneratorExit: BaseException,
    KeyboardInterrupt: BaseException,
    SystemExit: BaseException [code],
    Exception: BaseException,
    ExceptionGroup: BaseExceptionGroup Exception,
    ArithmeticError: Exception,
    FloatingPointError: ArithmeticError,
    OverflowError: ArithmeticError,
    ZeroDivisionError: ArithmeticError,
    AssertionError: Exception,
    AttributeError: Exception [name obj],
    BufferError: Exception,
    EOFError: Exception,
    ImportError: Exception [msg name path name_from],
    ModuleNotFoundError: ImportError,
    LookupError: Exception,
    IndexError: LookupError,
    KeyError: LookupError,
    MemoryError: Exception,
    NameError: Exception [name],
    UnboundLocalError: NameError,
    OSError: Exception [errno strerror filename filename2 characters_written],
    BlockingIOError: OSError,
    ChildProcessError: OSError,
    ConnectionError: OSError,
    BrokenPipeError: ConnectionError,
    ConnectionAbortedError: ConnectionError,
    ConnectionRefusedError: ConnectionError,
    ConnectionResetError: ConnectionError,
    FileExistsError: OSError,
    FileNotFoundError: OSError,
    InterruptedError: OSError,
    IsADirectoryError: OSError,
    NotADirectoryError: OSError,
    PermissionError: OSError,
    ProcessLookupError: OSError,
    TimeoutError: OSError,
    ReferenceError: Exception,
    RuntimeError: Exception,
    NotImplementedError: RuntimeError,
    PythonFinalizationError: RuntimeError,
    RecursionError: RuntimeError,
    StopAsyncIteration: Exception,
    StopIteration: Exception [value],
    SyntaxError: Exception
        [msg filename lineno offset text end_lineno end_offset print_file_and_line _metadata],
    IndentationError: SyntaxError,
    TabError: IndentationError,
    _IncompleteInputError: SyntaxError,
    SystemError: Exception,
    TypeError: Exception,
    ValueError: Exception,
    UnicodeError: ValueError,
    UnicodeDecodeError: UnicodeError [encoding object start end reason],
    UnicodeEncodeError: UnicodeError [encoding object start end reason],
    UnicodeTranslateError: UnicodeError [encoding object start end reason],
    Warning: Exception,
    BytesWarning: Warning,
    DeprecationWarning: Warning,
    EncodingWarning: Warning,
    FutureWarning: Warning,
    ImportWarning: Warning,
    PendingDeprecationWarning: Warning,
    ResourceWarning: Warning,
    RuntimeWarning: Warning,
    SyntaxWarning: Warning,
    UnicodeWarning: Warning,
    UserWarning: Warning,
}

impl Builtin {
    pub const COUNT: usize = Builtin::ALL.len();

    pub const fn id(self) -> ClassId {
        ClassId::Builtin(self)
    }

    /// The shape of an instance that has no attributes of its own yet.
    #[inline(always)]
    pub const fn shape(self) -> ShapeId {
        ShapeId::new(self as usize, self.kind())
    }
}
