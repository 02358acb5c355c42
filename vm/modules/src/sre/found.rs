//! `re.Match`.

use std::ops::Range;

use taipan_builtins::shared::GENERIC;
use taipan_object::prelude::*;

use super::pattern::{Pattern, immutable, short_repr};
use super::search::Input;
use super::substitute::Template;

static MATCH: ClassDef = ClassDef::new("re.Match")
    .doc("Where a pattern and its groups matched.")
    .payload::<Match>()
    .members(&[methods::MEMBERS, immutable::MEMBERS, GENERIC]);

#[derive(Payload)]
#[payload(MATCH)]
pub(super) struct Match {
    pub pattern: Ref<Native<Pattern>>,
    pub string: Value,
    /// `pos` and `endpos`.
    pub bounds: [usize; 2],
    pub whole: Untraced<Range<usize>>,
    /// From group 1 on.
    pub groups: Counted<Box<[Option<Range<usize>>]>>,
    pub last_group: Option<usize>,
}

impl Match {
    /// The number of the group that a number or a name stands for.
    #[inline]
    fn number(&self, vm: &Vm, group: Option<&Value>) -> PyResult<usize> {
        let Some(group) = group else { return Ok(0) };
        let number = match group.as_small_int() {
            Some(number) => Some(number),
            None if vm.has_index(group) => Some(vm.to_clamped_index(group)? as i64),
            None if self.pattern.numbers.is_empty() => None,
            None => self.pattern.numbers.get(vm, group)?.and_then(|number| number.as_small_int()),
        };
        let number = number.and_then(|number| usize::try_from(number).ok());
        number.filter(|it| *it <= self.groups.len()).ok_or_else(|| vm.index_error("no such group"))
    }

    #[inline]
    fn span(&self, number: usize) -> Option<Range<usize>> {
        match number.checked_sub(1) {
            Some(index) => self.groups[index].clone(),
            None => Some(self.whole.0.clone()),
        }
    }

    #[inline]
    fn index_at(&self, offset: usize) -> usize {
        self.string.as_str().map_or(offset, |string| string.index_at(offset))
    }

    /// Both are -1 for a group that did not match.
    #[inline]
    fn indices(&self, number: usize) -> (isize, isize) {
        let index = |offset| self.index_at(offset) as isize;
        self.span(number).map_or((-1, -1), |span| (index(span.start), index(span.end)))
    }

    #[inline]
    fn text(&self, vm: &Vm, number: usize, default: &Value) -> PyResult {
        match self.span(number) {
            Some(span) => Input::new(vm, &self.string)?.slice(vm, span),
            None => Ok(default.clone()),
        }
    }
}

/// What `text` gives for some groups. That runs no Python code, but can fail for a buffer.
#[inline]
pub(super) fn tuple_of(
    vm: &Vm,
    numbers: Range<usize>,
    text: impl Fn(usize) -> PyResult,
) -> PyResult {
    let mut failure = None;
    let texts = vm.new_tuple_from(numbers.map(|number| match failure {
        None => text(number).map_err(|raised| failure = Some(raised)).unwrap_or_default(),
        Some(_) => Value::NONE,
    }));
    failure.map_or(Ok(texts.into()), Err)
}

/// The match, and the number of a group if that is given as a small int.
#[inline(always)]
fn plain_group<'a>(found: &'a Value, group: Option<&Value>) -> Option<(&'a Match, usize)> {
    let found = found.payload::<Match>()?;
    let number = group.map_or(Some(0), |group| group.as_small_int()?.try_into().ok())?;
    (number <= found.groups.len()).then_some((found, number))
}

fn quick_group(vm: &Vm, found: &Value, group: Option<&Value>) -> Option<Value> {
    /// Copying more than this is left to code that can raise MemoryError.
    const LONGEST: usize = 1 << 10;
    let (found, number) = plain_group(found, group)?;
    let (string, span) =
        (found.string.as_str()?, found.span(number).filter(|it| it.len() <= LONGEST)?);
    Some(string.part(vm, &string.text()[span]).into())
}

fn quick_group_item(vm: &Vm, found: &Value, group: &Value) -> Option<Value> {
    quick_group(vm, found, Some(group))
}

fn quick_start(vm: &Vm, found: &Value, group: Option<&Value>) -> Option<Value> {
    let (found, number) = plain_group(found, group)?;
    Some(vm.new_int(found.index_at(found.span(number)?.start) as i64))
}

fn quick_end(vm: &Vm, found: &Value, group: Option<&Value>) -> Option<Value> {
    let (found, number) = plain_group(found, group)?;
    Some(vm.new_int(found.index_at(found.span(number)?.end) as i64))
}

#[natives("Match")]
mod methods {
    /// Return the text of a group, or a tuple for several. Group 0 is the whole match.
    #[method(query = quick_group)]
    fn group(vm: &Vm, found: &Native<Match>, groups: &[Value]) -> PyResult {
        match groups {
            [] => found.text(vm, 0, Value::none()),
            [only] => __getitem__(vm, found, only),
            _ => {
                let texts = groups.iter().map(|group| __getitem__(vm, found, group));
                Ok(vm.new_tuple_from(texts.collect::<PyResult<Vec<_>>>()?).into())
            }
        }
    }

    /// Keeps `iter` from trying `__getitem__`.
    #[constant]
    fn __iter__() {}

    #[method(query = quick_group_item)]
    fn __getitem__(vm: &Vm, found: &Native<Match>, key: &Value) -> PyResult {
        found.text(vm, found.number(vm, Some(key))?, Value::none())
    }

    /// Return the text of every group from 1 on, or the default where one did not match.
    #[method]
    fn groups(
        vm: &Vm,
        found: &Native<Match>,
        #[named]
        #[default(Value::none())]
        default: &Value,
    ) -> PyResult {
        let input = Input::new(vm, &found.string)?;
        tuple_of(vm, 1..found.groups.len() + 1, |number| {
            found.span(number).map_or_else(|| Ok(default.clone()), |span| input.slice(vm, span))
        })
    }

    /// As `groups`, but as a dict of the groups that have names.
    #[method]
    fn groupdict(
        vm: &Vm,
        found: &Native<Match>,
        #[named]
        #[default(Value::none())]
        default: &Value,
    ) -> PyResult<Ref<Dict>> {
        let texts = vm.new_dict_with_capacity(found.pattern.numbers.len());
        for (name, number) in found.pattern.numbers.iter() {
            texts.set(vm, &name, found.text(vm, found.number(vm, Some(&number))?, default)?)?;
        }
        Ok(texts)
    }

    /// Return where a group starts and ends.
    #[method]
    fn span(
        vm: &Vm,
        found: &Native<Match>,
        #[shown("0")] group: Option<&Value>,
    ) -> PyResult<(isize, isize)> {
        Ok(found.indices(found.number(vm, group)?))
    }

    /// Return where a group starts.
    #[method(query = quick_start)]
    fn start(
        vm: &Vm,
        found: &Native<Match>,
        #[shown("0")] group: Option<&Value>,
    ) -> PyResult<isize> {
        Ok(span(vm, found, group)?.0)
    }

    /// Return where a group ends.
    #[method(query = quick_end)]
    fn end(vm: &Vm, found: &Native<Match>, #[shown("0")] group: Option<&Value>) -> PyResult<isize> {
        Ok(span(vm, found, group)?.1)
    }

    /// Fill in a template, as `sub` does.
    #[method]
    fn expand(vm: &Vm, found: &Native<Match>, #[named] template: &Value) -> PyResult {
        let template = Template::compile(vm, &found.pattern, template)?;
        let (input, mut out) = (Input::new(vm, &found.string)?, ByteBuf::new());
        template.expand(vm, &mut out, &input, |number| found.span(number))?;
        input.in_kind(vm, &out)
    }

    #[method]
    fn __repr__(vm: &Vm, found: &Native<Match>) -> PyResult<String> {
        let text = short_repr(vm, &found.text(vm, 0, Value::none())?, 50)?;
        Ok(format!("<re.Match object; span={:?}, match={text}>", found.indices(0)))
    }

    #[getter]
    fn string(found: &Native<Match>) -> &Value {
        &found.string
    }

    #[getter]
    fn re(found: &Native<Match>) -> Ref<Native<Pattern>> {
        found.pattern.clone()
    }

    #[getter]
    fn pos(found: &Native<Match>) -> usize {
        found.bounds[0]
    }

    #[getter]
    fn endpos(found: &Native<Match>) -> usize {
        found.bounds[1]
    }

    /// The number of the group that closed last.
    #[getter]
    fn lastindex(found: &Native<Match>) -> Option<usize> {
        found.last_group
    }

    /// The name of the group that closed last.
    #[getter]
    fn lastgroup(found: &Native<Match>) -> Option<&Value> {
        found.pattern.names.get(found.last_group?)
    }

    /// The span of every group.
    #[getter]
    fn regs(vm: &Vm, found: &Native<Match>) -> PyResult {
        tuple_of(vm, 0..found.groups.len() + 1, |number| vm.value(found.indices(number)))
    }
}
