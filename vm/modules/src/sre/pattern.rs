//! `re.Pattern`, and its scanner.

use std::cell::{Cell, RefCell};

use taipan_builtins::shared::GENERIC;
use taipan_object::prelude::*;
use taipan_regex::{Mode, Regex, Scratch, Subject};

use super::found::{Match, tuple_of};
use super::search::Search;
use super::substitute::{Template, substitute};

static PATTERN: ClassDef = ClassDef::new("re.Pattern")
    .doc("A compiled regular expression.")
    .payload::<Pattern>()
    .with_weak_references()
    .members(&[methods::MEMBERS, searches::MEMBERS, immutable::MEMBERS, GENERIC]);

#[derive(Payload)]
#[payload(PATTERN)]
pub(super) struct Pattern {
    pub source: Value,
    pub flags: i32,
    /// `None` if the pattern has no source, and so suits both text and bytes.
    pub is_for_text: Option<bool>,
    pub groups: usize,
    /// From a group's name to its number.
    pub numbers: Ref<Dict>,
    /// By a group's number, its name or `None`.
    pub names: Ref<Tuple>,
    pub code: Counted<Words>,
    pub regex: Untraced<Regex>,
    /// The replacement string that was compiled last, and its template.
    pub last_template: RefCell<Option<(Value, Ref<Native<Template>>)>>,
    pub spare_scratch: Untraced<Cell<Option<Box<Scratch>>>>,
}

/// A pattern's program as `re` wrote it.
#[derive(PartialEq)]
pub(super) struct Words(pub Box<[u32]>);

impl Footprint for Words {
    /// With the tree and the steps that are made from them.
    fn footprint(&self) -> usize {
        self.0.len() * 64
    }
}

const WHOLE_STRING: [isize; 2] = [0, isize::MAX];
const UNICODE: i32 = 32;
const FLAG_NAMES: [(i32, &str); 8] = [
    (2, "IGNORECASE"),
    (4, "LOCALE"),
    (8, "MULTILINE"),
    (16, "DOTALL"),
    (UNICODE, "UNICODE"),
    (64, "VERBOSE"),
    (128, "DEBUG"),
    (256, "ASCII"),
];

impl Pattern {
    fn shown_flags(&self) -> Vec<String> {
        const CHARACTER_SETS: i32 = 4 | UNICODE | 256;
        let is_implied = self.is_for_text == Some(true) && self.flags & CHARACTER_SETS == UNICODE;
        let flags = if is_implied { self.flags & !UNICODE } else { self.flags };
        let named = FLAG_NAMES.into_iter().filter(|(bit, _)| flags & bit != 0);
        let unknown = FLAG_NAMES.into_iter().fold(flags, |rest, (bit, _)| rest & !bit);
        let unknown = (unknown != 0).then(|| format!("{unknown:#x}"));
        named.map(|(_, name)| format!("re.{name}")).chain(unknown).collect()
    }
}

/// The start of a repr, which is all that fits in another.
pub(super) fn short_repr(vm: &Vm, value: &Value, length: usize) -> PyResult<Ref<Str>> {
    let repr = vm.repr(value)?;
    Ok(repr.substring(vm, 0..repr.len().min(length)))
}

#[natives]
pub(super) mod immutable {
    #[method]
    fn __copy__(object: Value) -> Value {
        object
    }

    #[method]
    fn __deepcopy__(object: Value, _memo: &Value) -> Value {
        object
    }
}

/// Python's `None` if the character at `pos` starts no match, as is so for most of a lexer's rules.
fn quick_mismatch(_: &Vm, pattern: &Value, string: &Value, pos: Option<&Value>) -> Option<Value> {
    let pattern = pattern.payload::<Pattern>().filter(|it| it.is_for_text == Some(true))?;
    let index = pos.map_or(Some(0), |pos| pos.as_small_int()?.try_into().ok())?;
    let string = string.as_str()?;
    let subject =
        if string.is_ascii() { Subject::Bytes(string.as_bytes()) } else { Subject::Text(string) };
    pattern.regex.rules_out(subject, string.offset_of(index)).then_some(Value::NONE)
}

/// Defines methods that take a string and the part of it to search.
macro_rules! searches {
    ($($(#[doc = $doc:literal])* fn $name:ident($vm:ident, $search:pat) $(or $shortcut:ident)? $body:block)*) => {
        #[natives("Pattern")]
        mod searches {
            $(
                $(#[doc = $doc])*
                #[method($(shortcut = $shortcut)?)]
                fn $name(
                    $vm: &Vm,
                    pattern: &Native<Pattern>,
                    #[named] string: &Value,
                    #[default(0)] pos: isize,
                    #[default(isize::MAX)] #[shown("9223372036854775807")] endpos: isize,
                ) -> PyResult {
                    let $search = Search::new($vm, pattern, string, [pos, endpos])?;
                    $vm.value($body)
                }
            )*
        }
    };
}

searches! {
    /// Return the match that begins at the start, or None.
    fn match_(vm, mut search) or quick_mismatch {
        search.next_match(vm, Mode::Prefix)
    }

    /// Return the match that spans the whole string, or None.
    fn fullmatch(vm, mut search) or quick_mismatch {
        search.next_match(vm, Mode::Whole)
    }

    /// Return the first match, or None.
    fn search(vm, mut search) {
        search.next_match(vm, Mode::Search)
    }

    /// Return a list of the text of each match, or of its groups if the pattern has any.
    fn findall(vm, search) {
        find_all(vm, search)
    }

    /// Iterate over the matches.
    fn finditer(vm, search) {
        vm.new_instance(vm.class(&MATCH_ITERATOR), Scanner(RefCell::new(search)))
    }

    /// Return an object that finds one match after another.
    fn scanner(vm, search) {
        vm.new_native(Scanner(RefCell::new(search)))
    }
}

fn find_all(vm: &Vm, mut search: Search) -> PyResult<Ref<List>> {
    let found = vm.new_list(Vec::new());
    while search.advance(vm, Mode::Search)?.is_some() {
        let text = |number| search.input.slice(vm, search.group(number).unwrap_or_default());
        let item = match search.pattern.groups {
            only @ (0 | 1) => text(only)?,
            last => tuple_of(vm, 1..last + 1, text)?,
        };
        found.push(vm, item)?;
    }
    Ok(found)
}

/// How many matches to use. Zero means all, and a negative number none.
fn allowance(count: isize) -> usize {
    if count == 0 { usize::MAX } else { count.max(0) as usize }
}

#[natives("Pattern")]
mod methods {
    /// Return the string with each match replaced by a template or a function's result.
    #[method]
    fn sub(
        vm: &Vm,
        pattern: &Native<Pattern>,
        #[named] repl: &Value,
        string: &Value,
        #[default(0)] count: isize,
    ) -> PyResult {
        subn(vm, pattern, repl, string, count).map(|(result, _)| result)
    }

    /// As `sub`, and also return the number of replacements.
    #[method]
    fn subn(
        vm: &Vm,
        pattern: &Native<Pattern>,
        #[named] repl: &Value,
        string: &Value,
        #[default(0)] count: isize,
    ) -> PyResult<(Value, usize)> {
        substitute(vm, Search::new(vm, pattern, string, WHOLE_STRING)?, repl, allowance(count))
    }

    /// Return a list of the text between the matches, and of their groups.
    #[method]
    fn split(
        vm: &Vm,
        pattern: &Native<Pattern>,
        #[named] string: &Value,
        #[default(0)] maxsplit: isize,
    ) -> PyResult<Ref<List>> {
        let mut search = Search::new(vm, pattern, string, WHOLE_STRING)?;
        let (parts, mut start) = (vm.new_list(Vec::new()), 0);
        for _ in 0..allowance(maxsplit) {
            let Some(span) = search.advance(vm, Mode::Search)? else { break };
            parts.push(vm, search.input.slice(vm, start.min(span.start)..span.start)?)?;
            for group in (1..=pattern.groups).map(|number| search.group(number)) {
                parts.push(vm, vm.value(group.map(|span| search.input.slice(vm, span)))?)?;
            }
            start = span.end;
        }
        parts.push(vm, search.input.slice(vm, start..usize::MAX)?).map(|()| parts)
    }

    #[method]
    fn __repr__(vm: &Vm, pattern: &Native<Pattern>) -> PyResult<String> {
        let (source, flags) = (short_repr(vm, &pattern.source, 200)?, pattern.shown_flags());
        let separator = if flags.is_empty() { "" } else { ", " };
        Ok(format!("re.compile({source}{separator}{})", flags.join("|")))
    }

    #[method]
    fn __eq__(vm: &Vm, pattern: &Native<Pattern>, value: &Value) -> PyResult {
        let Some(other) = value.payload::<Pattern>() else { return Ok(Value::NOT_IMPLEMENTED) };
        let is_equal = (pattern.flags, pattern.is_for_text) == (other.flags, other.is_for_text)
            && *pattern.code == *other.code
            && vm.same_or_equal(&pattern.source, &other.source)?;
        Ok(is_equal.into())
    }

    #[method]
    fn __hash__(vm: &Vm, pattern: &Native<Pattern>) -> PyResult<i64> {
        vm.hash_items(&[pattern.source.clone(), Value::small_int(pattern.flags)])
    }

    /// The text that was compiled.
    #[getter]
    fn pattern(pattern: &Native<Pattern>) -> &Value {
        &pattern.source
    }

    #[getter]
    fn flags(pattern: &Native<Pattern>) -> i32 {
        pattern.flags
    }

    /// The number of capturing groups.
    #[getter]
    fn groups(pattern: &Native<Pattern>) -> usize {
        pattern.groups
    }

    /// A mapping from the names of groups to their numbers.
    #[getter]
    fn groupindex(vm: &Vm, pattern: &Native<Pattern>) -> Value {
        if pattern.numbers.is_empty() {
            return vm.new_dict().into();
        }
        taipan_builtins::new_mapping_proxy(vm, pattern.numbers.to_value())
    }
}

#[derive(Payload)]
#[payload(SCANNER)]
struct Scanner(RefCell<Search>);

static SCANNER: ClassDef =
    ClassDef::new("_sre.SRE_Scanner").payload::<Scanner>().members(&[scanner::MEMBERS]);

static MATCH_ITERATOR: ClassDef = ClassDef::new("_sre.SRE_Iterator")
    .payload::<Scanner>()
    .members(&[match_iterator::MEMBERS, taipan_builtins::iterator::itself::MEMBERS]);

impl Scanner {
    fn step(&self, vm: &Vm, mode: Mode) -> PyResult<Option<Ref<Native<Match>>>> {
        let busy = |_| vm.value_error("regular expression scanner already executing");
        let mut search = self.0.try_borrow_mut().map_err(busy)?;
        let found = search.next_match(vm, mode);
        search.release_scratch();
        found
    }
}

#[natives("SRE_Scanner")]
mod scanner {
    /// Return the match that begins where the last one ended, or None.
    #[method]
    fn match_(vm: &Vm, scanner: &Native<Scanner>) -> PyResult<Option<Ref<Native<Match>>>> {
        scanner.step(vm, Mode::Prefix)
    }

    /// Return the next match, or None.
    #[method]
    fn search(vm: &Vm, scanner: &Native<Scanner>) -> PyResult<Option<Ref<Native<Match>>>> {
        scanner.step(vm, Mode::Search)
    }

    #[getter]
    fn pattern(vm: &Vm, scanner: &Native<Scanner>) -> PyResult<Ref<Native<Pattern>>> {
        let busy = |_| vm.value_error("regular expression scanner already executing");
        Ok(scanner.0.try_borrow().map_err(busy)?.pattern.clone())
    }
}

#[natives]
mod match_iterator {
    #[method]
    fn __next__(vm: &Vm, scanner: &Native<Scanner>) -> PyResult<Option<Ref<Native<Match>>>> {
        scanner.step(vm, Mode::Search)
    }
}
