//! Picks the instance of a generic handler that suits an op.

/// `variant!(handler<Types>: axis(..), ..)`, where each axis gives constant arguments in turn.
///
/// | Axis | Variants |
/// | --- | --- |
/// | `cases(value; pattern => [constants], ..)` | those of the first pattern that matches |
/// | `of(value; A, B)` | the constant that the value is. Any other value is a bug. |
/// | `of(value; A, B; else C)` | the same, but `C` takes any other value |
/// | `fixed(constant)`, `flag(bool)` | one, and two |
/// | `source(mode)` | each mode of an input |
/// | `object(mode)` | an input in the accumulator, a borrowed one, or any |
/// | `numbers(left, right)` | the usual modes of two inputs that nobody owns |
/// | `target(mode)` | a local or a temporary |
/// | `load_target(mode)` | those two, or the accumulator |
/// | `product(kind)` | each kind of product, for a typed op |
/// | `arguments(pattern)` | the usual patterns of a call's arguments |
/// | `few_arguments(pattern)` | the counts of a call's arguments, with any modes |
macro_rules! variant {
    ($handler:ident $(<$($type:ty),*>)?: $($axis:ident $value:tt),*) => {{
        #[allow(unused_imports)]
        use $crate::{handlers::specialized::prelude::pattern::*, stream::mode::*};
        variant!(@next $handler [$($($type,)*)?] [$($axis $value)*])
    }};
    (@next $handler:ident [$($chosen:tt)*] []) => {
        $handler::<$($chosen)*> as $crate::handlers::Handler<_>
    };
    (@next $handler:ident $chosen:tt [$axis:ident $value:tt $($rest:tt)*]) => {
        variant!(@axis $axis $value ($handler $chosen [$($rest)*]))
    };
    (@add unreachable $state:tt) => { unreachable!("no variant of the handler suits the op") };
    (@add [$($constant:expr),*] ($handler:ident [$($chosen:tt)*] $rest:tt)) => {
        variant!(@next $handler [$($chosen)* $({ $constant },)*] $rest)
    };
    (@axis cases ($value:expr; $($pattern:pat => $constants:tt),*) $state:tt) => {
        match $value { $($pattern => variant!(@add $constants $state),)* }
    };
    (@axis of ($value:expr; $($option:tt),*) $state:tt) => {
        variant!(@axis cases ($value; $($option => [$option],)* _ => unreachable) $state)
    };
    (@axis of ($value:expr; $($option:tt),*; else $other:tt) $state:tt) => {
        variant!(@axis cases ($value; $($option => [$option],)* _ => [$other]) $state)
    };
    (@axis fixed ($constant:expr) $state:tt) => { variant!(@add [$constant] $state) };
    (@axis flag ($truth:expr) $state:tt) => {
        variant!(@axis cases ($truth; true => [true], false => [false]) $state)
    };
    (@axis source ($mode:expr) $state:tt) => {
        variant!(@axis of ($mode; BORROWED, OWNED, LITERAL) $state)
    };
    (@axis object ($mode:expr) $state:tt) => {
        variant!(@axis of ($mode; ACCUMULATED, BORROWED; else DYNAMIC) $state)
    };
    (@axis numbers ($left:expr, $right:expr) $state:tt) => {
        variant!(@axis cases (($left, $right);
            (ACCUMULATED, LITERAL) => [ACCUMULATED, LITERAL],
            (ACCUMULATED, _) => [ACCUMULATED, IN_SLOT],
            (LITERAL, ACCUMULATED) => [LITERAL, ACCUMULATED],
            (_, ACCUMULATED) => [IN_SLOT, ACCUMULATED],
            (LITERAL, _) => [LITERAL, DYNAMIC],
            (_, LITERAL) => [IN_SLOT, LITERAL],
            _ => [IN_SLOT, IN_SLOT]) $state)
    };
    (@axis target ($mode:expr) $state:tt) => { variant!(@axis of ($mode; LOCAL, TEMPORARY) $state) };
    (@axis load_target ($mode:expr) $state:tt) => {
        variant!(@axis of ($mode; ACCUMULATED, LOCAL, TEMPORARY) $state)
    };
    (@axis product ($kind:expr) $state:tt) => {
        variant!(@axis of ($kind; BARE_BY_BARE, BARE_BY_REGISTER, BARE_BY_FIELD, REGISTER_BY_REGISTER, REGISTER_BY_FIELD, FIELD_BY_FIELD) $state)
    };
    (@axis arguments ($pattern:expr) $state:tt) => {
        variant!(@axis of ($pattern; NONE, ONE_BORROWED, ONE_OWNED, ONE, TWO_BORROWED, TWO, THREE; else ANY) $state)
    };
    (@axis few_arguments ($pattern:expr) $state:tt) => {
        variant!(@axis cases ($pattern;
            NONE => [NONE],
            ONE_BORROWED | ONE_OWNED | ONE => [ONE],
            TWO_BORROWED | TWO => [TWO],
            THREE => [THREE],
            _ => [ANY]) $state)
    };
}
pub(super) use variant;
