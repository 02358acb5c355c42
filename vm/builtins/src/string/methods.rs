//! The signatures and docstrings of the shared methods.

/// Defines `$module::MEMBERS` for the class `$owner`. The caller has these types in scope: `This`,
/// the [`Stringlike`](super::Stringlike) receiver, and three that [`Lend`](super::Lend): `Operand`,
/// `Needle` for what is searched for, and `Fill` for one unit. It also has `convert_case`.
macro_rules! string_methods {
    ($owner:literal, $module:ident) => {
        #[natives($owner)]
        pub(super) mod $module {
            use taipan_text::Units;
            use taipan_text::case::{self, Case, Conversion};
            use taipan_text::split::Ends;
            use $crate::string::search::{self, Edge};
            use $crate::string::{Lend, Stringlike, edit, split};

            type Run<'a> = <This<'a> as Stringlike>::Units;

            #[method]
            fn __len__(text: This<'_>) -> usize {
                text.len()
            }

            #[method(role = Sequence, alias = "__rmul__")]
            fn __mul__(vm: &Vm, text: This<'_>, value: $crate::container::Count) -> PyResult {
                edit::repeat(vm, text, value.0)
            }

            /// The lowest index in `[start:end]` at which `sub` is found, or -1.
            #[method]
            fn find(
                text: This<'_>,
                sub: Needle<'_>,
                #[default(Edge::NONE)] start: Edge,
                #[default(Edge::NONE)] end: Edge,
            ) -> isize {
                search::find(text, &sub.lend(), [start, end], Ends::Start)
                    .map_or(-1, |it| it as isize)
            }

            /// The highest index in `[start:end]` at which `sub` is found, or -1.
            #[method]
            fn rfind(
                text: This<'_>,
                sub: Needle<'_>,
                #[default(Edge::NONE)] start: Edge,
                #[default(Edge::NONE)] end: Edge,
            ) -> isize {
                search::find(text, &sub.lend(), [start, end], Ends::End)
                    .map_or(-1, |it| it as isize)
            }

            /// As `find`, but raise ValueError if `sub` is not found.
            #[method]
            fn index(
                vm: &Vm,
                text: This<'_>,
                sub: Needle<'_>,
                #[default(Edge::NONE)] start: Edge,
                #[default(Edge::NONE)] end: Edge,
            ) -> PyResult<usize> {
                search::index(vm, text, &sub.lend(), [start, end], Ends::Start)
            }

            /// As `rfind`, but raise ValueError if `sub` is not found.
            #[method]
            fn rindex(
                vm: &Vm,
                text: This<'_>,
                sub: Needle<'_>,
                #[default(Edge::NONE)] start: Edge,
                #[default(Edge::NONE)] end: Edge,
            ) -> PyResult<usize> {
                search::index(vm, text, &sub.lend(), [start, end], Ends::End)
            }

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

            /// Whether `[start:end]` starts with `prefix`, or with any in a tuple of them.
            #[method]
            fn startswith(
                vm: &Vm,
                text: This<'_>,
                prefix: &Value,
                #[default(Edge::NONE)] start: Edge,
                #[default(Edge::NONE)] end: Edge,
            ) -> PyResult<bool> {
                search::has_affix(vm, text, prefix, [start, end], Ends::Start)
            }

            /// Whether `[start:end]` ends with `suffix`, or with any in a tuple of them.
            #[method]
            fn endswith(
                vm: &Vm,
                text: This<'_>,
                suffix: &Value,
                #[default(Edge::NONE)] start: Edge,
                #[default(Edge::NONE)] end: Edge,
            ) -> PyResult<bool> {
                search::has_affix(vm, text, suffix, [start, end], Ends::End)
            }

            /// The parts between each `sep`, or between runs of white space.
            #[method]
            fn split(
                vm: &Vm,
                text: This<'_>,
                #[named]
                #[or_none]
                sep: Option<Operand<'_>>,
                #[default(-1)] maxsplit: isize,
            ) -> PyResult<Vec<Value>> {
                split::split(
                    vm,
                    text,
                    sep.as_ref().map(Lend::lend).as_deref(),
                    maxsplit,
                    Ends::Start,
                )
            }

            /// As `split`, but working from the end.
            #[method]
            fn rsplit(
                vm: &Vm,
                text: This<'_>,
                #[named]
                #[or_none]
                sep: Option<Operand<'_>>,
                #[default(-1)] maxsplit: isize,
            ) -> PyResult<Vec<Value>> {
                split::split(vm, text, sep.as_ref().map(Lend::lend).as_deref(), maxsplit, Ends::End)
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

            /// What comes before the first `sep`, `sep` itself, and what comes after.
            #[method]
            fn partition(vm: &Vm, text: This<'_>, sep: Operand<'_>) -> PyResult {
                split::partition(vm, text, &sep.lend(), Ends::Start)
            }

            /// What comes before the last `sep`, `sep` itself, and what comes after.
            #[method]
            fn rpartition(vm: &Vm, text: This<'_>, sep: Operand<'_>) -> PyResult {
                split::partition(vm, text, &sep.lend(), Ends::End)
            }

            /// A copy without white space, or any of `chars`, at either end.
            #[method]
            fn strip(vm: &Vm, text: This<'_>, #[or_none] chars: Option<Operand<'_>>) -> PyResult {
                split::strip(vm, text, chars.as_ref().map(Lend::lend).as_deref(), Ends::Both)
            }

            /// A copy without white space, or any of `chars`, at the start.
            #[method]
            fn lstrip(vm: &Vm, text: This<'_>, #[or_none] chars: Option<Operand<'_>>) -> PyResult {
                split::strip(vm, text, chars.as_ref().map(Lend::lend).as_deref(), Ends::Start)
            }

            /// A copy without white space, or any of `chars`, at the end.
            #[method]
            fn rstrip(vm: &Vm, text: This<'_>, #[or_none] chars: Option<Operand<'_>>) -> PyResult {
                split::strip(vm, text, chars.as_ref().map(Lend::lend).as_deref(), Ends::End)
            }

            /// A copy without `prefix`, if it starts with that.
            #[method]
            fn removeprefix(vm: &Vm, text: This<'_>, prefix: Operand<'_>) -> PyResult {
                let contents = text.lend();
                text.part(vm, contents.strip_prefix(&*prefix.lend()).unwrap_or(&contents))
            }

            /// A copy without `suffix`, if it ends with that.
            #[method]
            fn removesuffix(vm: &Vm, text: This<'_>, suffix: Operand<'_>) -> PyResult {
                let contents = text.lend();
                text.part(vm, contents.strip_suffix(&*suffix.lend()).unwrap_or(&contents))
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

            /// A copy that is filled up to `width` at both ends.
            #[method]
            fn center(
                vm: &Vm,
                text: This<'_>,
                width: isize,
                fillchar: Option<Fill<'_>>,
            ) -> PyResult {
                pad(vm, text, width, fillchar, Ends::Both)
            }

            /// A copy that is filled up to `width` at the end.
            #[method]
            fn ljust(
                vm: &Vm,
                text: This<'_>,
                width: isize,
                fillchar: Option<Fill<'_>>,
            ) -> PyResult {
                pad(vm, text, width, fillchar, Ends::End)
            }

            /// A copy that is filled up to `width` at the start.
            #[method]
            fn rjust(
                vm: &Vm,
                text: This<'_>,
                width: isize,
                fillchar: Option<Fill<'_>>,
            ) -> PyResult {
                pad(vm, text, width, fillchar, Ends::Start)
            }

            fn pad(
                vm: &Vm,
                text: This<'_>,
                width: isize,
                fill: Option<Fill<'_>>,
                ends: Ends,
            ) -> PyResult {
                edit::pad(
                    vm,
                    text,
                    width,
                    fill.as_ref().map(Lend::lend).as_deref().unwrap_or(b" "),
                    ends,
                )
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

            /// A copy in lower case.
            #[method]
            fn lower(vm: &Vm, text: This<'_>) -> PyResult {
                convert_case(vm, text, Conversion::Lower)
            }

            /// A copy in upper case.
            #[method]
            fn upper(vm: &Vm, text: This<'_>) -> PyResult {
                convert_case(vm, text, Conversion::Upper)
            }

            /// A copy with upper and lower case exchanged.
            #[method]
            fn swapcase(vm: &Vm, text: This<'_>) -> PyResult {
                convert_case(vm, text, Conversion::Swap)
            }

            /// A copy that starts with a capital and goes on in lower case.
            #[method]
            fn capitalize(vm: &Vm, text: This<'_>) -> PyResult {
                convert_case(vm, text, Conversion::Capitalize)
            }

            /// A copy with each word capitalized.
            #[method]
            fn title(vm: &Vm, text: This<'_>) -> PyResult {
                convert_case(vm, text, Conversion::Title)
            }

            /// Whether there are letters with case, all of them in lower case.
            #[method]
            fn islower(text: This<'_>) -> bool {
                case::is_all(Run::wrap(&text.lend()), Case::Lower)
            }

            /// Whether there are letters with case, all of them in upper case.
            #[method]
            fn isupper(text: This<'_>) -> bool {
                case::is_all(Run::wrap(&text.lend()), Case::Upper)
            }

            /// Whether there are words, all of them capitalized.
            #[method]
            fn istitle(text: This<'_>) -> bool {
                case::is_title(Run::wrap(&text.lend()))
            }

            /// Whether there is white space and nothing else.
            #[method]
            fn isspace(text: This<'_>) -> bool {
                text.len() > 0 && Run::wrap(&text.lend()).units().all(Run::is_space)
            }
        }
    };
}

pub(crate) use string_methods;
