//! The signatures and docstrings of the shared methods.

/// Defines `$module::MEMBERS` for the class `$owner`. The caller has these types in scope: `This`,
/// the [`Stringlike`](super::Stringlike) receiver, and three that [`Lend`](super::Lend): `Operand`,
/// `Needle` for what is searched for, and `Fill` for one unit. It also has `convert_case`.
/// `$padding` is how `inspect` shows the parameters of `center`.
macro_rules! string_methods {
    ($owner:literal, $module:ident, $padding:tt) => {
        $crate::string::string_methods! {
            $owner, $module, $padding;
            // Each family has one body, which takes the ends to work on or the case to convert to.
            [
                find Start "The lowest index in `[start:end]` at which `sub` is found, or -1."
                rfind End "The highest index in `[start:end]` at which `sub` is found, or -1."
            ] [
                index Start "As `find`, but raise ValueError if `sub` is not found."
                rindex End "As `rfind`, but raise ValueError if `sub` is not found."
            ] [
                startswith(prefix) Start "Whether `[start:end]` starts with `prefix`, or any of them."
                endswith(suffix) End "Whether `[start:end]` ends with `suffix`, or any of them."
            ] [
                split Start "The parts between each `sep`, or between runs of white space."
                rsplit End "As `split`, but working from the end."
            ] [
                partition Start "What comes before the first `sep`, `sep` itself, and the rest."
                rpartition End "What comes before the last `sep`, `sep` itself, and the rest."
            ] [
                strip Both "A copy without white space, or any of `chars`, at either end."
                lstrip Start "A copy without white space, or any of `chars`, at the start."
                rstrip End "A copy without white space, or any of `chars`, at the end."
            ] [
                center Both "A copy that is filled up to `width` at both ends."
                ljust End "A copy that is filled up to `width` at the end."
                rjust Start "A copy that is filled up to `width` at the start."
            ] [
                lower Lower "A copy in lower case." (quick::lower)
                upper Upper "A copy in upper case." (quick::upper)
                swapcase Swap "A copy with upper and lower case exchanged."
                capitalize Capitalize "A copy that starts with a capital and goes on in lower case."
                title Title "A copy with each word capitalized."
            ]
        }
    };
    (
        $owner:literal, $module:ident, $padding:tt;
        [$($find:ident $find_at:ident $find_doc:tt)*]
        [$($index:ident $index_at:ident $index_doc:tt)*]
        [$($has:ident($affix:ident) $has_at:ident $has_doc:tt)*]
        [$($split:ident $split_at:ident $split_doc:tt)*]
        [$($partition:ident $partition_at:ident $partition_doc:tt)*]
        [$($strip:ident $strip_at:ident $strip_doc:tt)*]
        [$($pad:ident $pad_at:ident $pad_doc:tt)*]
        [$($convert:ident $convert_to:ident $convert_doc:tt $(($quick:path))?)*]
    ) => {
        #[natives($owner)]
        pub(super) mod $module {
            use taipan_text::Units;
            use taipan_text::case::{self, Case, Conversion};
            use taipan_text::split::Ends;
            use $crate::string::search::{self, Edge};
            use $crate::string::{Lend, Stringlike, edit, quick, split};

            type Run<'a> = <This<'a> as Stringlike>::Units;

            #[method]
            fn __len__(text: This<'_>) -> usize {
                text.len()
            }

            #[method(role = Sequence, alias = "__rmul__")]
            fn __mul__(vm: &Vm, text: This<'_>, value: $crate::container::Count) -> PyResult {
                edit::repeat(vm, text, value.0)
            }

            $(
                #[doc = $find_doc]
                #[method(query = quick::$find)]
                fn $find(
                    text: This<'_>,
                    sub: Needle<'_>,
                    #[default(Edge::NONE)] start: Edge,
                    #[default(Edge::NONE)] end: Edge,
                ) -> isize {
                    search::find(text, &sub.lend(), [start, end], Ends::$find_at)
                        .map_or(-1, |it| it as isize)
                }
            )*

            $(
                #[doc = $index_doc]
                #[method]
                fn $index(
                    vm: &Vm,
                    text: This<'_>,
                    sub: Needle<'_>,
                    #[default(Edge::NONE)] start: Edge,
                    #[default(Edge::NONE)] end: Edge,
                ) -> PyResult<usize> {
                    search::index(vm, text, &sub.lend(), [start, end], Ends::$index_at)
                }
            )*

            $(
                #[doc = $has_doc]
                #[method(query = search::$has)]
                fn $has(
                    vm: &Vm,
                    text: This<'_>,
                    $affix: &Value,
                    #[default(Edge::NONE)] start: Edge,
                    #[default(Edge::NONE)] end: Edge,
                ) -> PyResult<bool> {
                    search::has_affix(vm, text, $affix, [start, end], Ends::$has_at)
                }
            )*

            $(
                #[doc = $split_doc]
                #[method]
                fn $split(
                    vm: &Vm,
                    text: This<'_>,
                    #[named] #[or_none] sep: Option<Operand<'_>>,
                    #[default(-1)] maxsplit: isize,
                ) -> PyResult<Vec<Value>> {
                    let sep = sep.as_ref().map(Lend::lend);
                    split::split(vm, text, sep.as_deref(), maxsplit, Ends::$split_at)
                }
            )*

            $(
                #[doc = $partition_doc]
                #[method]
                fn $partition(vm: &Vm, text: This<'_>, sep: Operand<'_>) -> PyResult {
                    split::partition(vm, text, &sep.lend(), Ends::$partition_at)
                }
            )*

            $(
                #[doc = $strip_doc]
                #[method(query = quick::$strip)]
                fn $strip(
                    vm: &Vm,
                    text: This<'_>,
                    #[or_none] chars: Option<Operand<'_>>,
                ) -> PyResult {
                    let chars = chars.as_ref().map(Lend::lend);
                    split::strip(vm, text, chars.as_deref(), Ends::$strip_at)
                }
            )*

            $(
                #[doc = $pad_doc]
                #[method(parameters = $padding)]
                fn $pad(vm: &Vm, text: This<'_>, width: isize, fill: Option<Fill<'_>>) -> PyResult {
                    let fill = fill.as_ref().map(Lend::lend);
                    edit::pad(vm, text, width, fill.as_deref().unwrap_or(b" "), Ends::$pad_at)
                }
            )*

            $(
                #[doc = $convert_doc]
                #[method$((query = $quick))?]
                fn $convert(vm: &Vm, text: This<'_>) -> PyResult {
                    convert_case(vm, text, Conversion::$convert_to)
                }
            )*

            /// How often `sub` occurs in `[start:end]` without overlapping.
            #[method]
            fn count(
                text: This<'_>,
                sub: Needle<'_>,
                #[default(Edge::NONE)] start: Edge,
                #[default(Edge::NONE)] end: Edge,
            ) -> usize {
                search::count(text, &sub.lend(), [start, end])
            }

            /// The lines, with their line breaks if `keepends`.
            #[method]
            fn splitlines(
                vm: &Vm,
                text: This<'_>,
                #[named]
                #[default(false)]
                keepends: bool,
            ) -> PyResult<Vec<Value>> {
                split::lines(vm, text, keepends)
            }

            /// A copy without `prefix`, if it starts with that.
            #[method]
            fn removeprefix(vm: &Vm, text: This<'_>, prefix: Operand<'_>) -> PyResult {
                let contents = text.lend();
                Stringlike::part(text, vm, contents.strip_prefix(&*prefix.lend()).unwrap_or(&contents))
            }

            /// A copy without `suffix`, if it ends with that.
            #[method]
            fn removesuffix(vm: &Vm, text: This<'_>, suffix: Operand<'_>) -> PyResult {
                let contents = text.lend();
                Stringlike::part(text, vm, contents.strip_suffix(&*suffix.lend()).unwrap_or(&contents))
            }

            /// A copy with `new` in place of each `old`, or of the first `count`.
            #[method]
            fn replace(
                vm: &Vm,
                text: This<'_>,
                old: Operand<'_>,
                new: Operand<'_>,
                #[named]
                #[default(-1)]
                count: isize,
            ) -> PyResult {
                edit::replace(vm, text, &old.lend(), &new.lend(), count)
            }

            /// A copy that is filled up to `width` with zeros, after any sign.
            #[method]
            fn zfill(vm: &Vm, text: This<'_>, width: isize) -> PyResult {
                edit::zero_fill(vm, text, width)
            }

            /// A copy with spaces up to the next tab stop in place of each tab.
            #[method]
            fn expandtabs(
                vm: &Vm,
                text: This<'_>,
                #[named]
                #[default(8)]
                tabsize: i32,
            ) -> PyResult {
                edit::expand_tabs(vm, text, tabsize)
            }

            /// Whether there are letters with case, all of them in lower case.
            #[method(query = quick::islower)]
            fn islower(text: This<'_>) -> bool {
                case::is_all(Run::wrap(&text.lend()), Case::Lower)
            }

            /// Whether there are letters with case, all of them in upper case.
            #[method(query = quick::isupper)]
            fn isupper(text: This<'_>) -> bool {
                case::is_all(Run::wrap(&text.lend()), Case::Upper)
            }

            /// Whether there are words, all of them capitalized.
            #[method]
            fn istitle(text: This<'_>) -> bool {
                case::is_title(Run::wrap(&text.lend()))
            }

            /// Whether there is white space and nothing else.
            #[method(query = quick::isspace)]
            fn isspace(text: This<'_>) -> bool {
                split::is_blank(Run::wrap(&text.lend()))
            }
        }
    };
}

pub(crate) use string_methods;
