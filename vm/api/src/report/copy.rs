//! Copies an exception out of its VM. A script chooses the sizes of everything here, so all that one
//! error holds draws on one allowance.

use std::collections::VecDeque;
use std::iter;

use taipan_interpreter::Traceback;

use super::{Extras, Link, Place, Stack, SyntaxPlace, hints};
use crate::error::Details;
use crate::raw::{self, Builtin, Exception, Native, PyResult, Ref, Str, Text, Value};
use crate::{Error, Frame, Vm, exception};

const MOST_BYTES: usize = 256 << 10;
const MOST_EXCEPTIONS: usize = 100;
/// Of one exception, and of all.
const MOST_FRAMES: usize = 200;
const MOST_PLACES: usize = 1000;
/// How far causes and the members of groups are followed.
const DEEPEST: usize = 32;
/// As many as a traceback shows.
const MOST_MEMBERS: usize = 15;
const MOST_BASES: usize = 64;
const MOST_NOTES: usize = 64;
/// In bytes.
const LONGEST_MESSAGE: usize = 16 << 10;
const LONGEST_SOURCE: usize = 4 << 10;
const LONGEST_NAME: usize = 1000;
/// A text may have this much even when the allowance is used up.
const SHORT_TEXT: usize = 100;
/// The lines of a file of a granted folder are left out if it is larger.
const LARGEST_FILE: i64 = 1 << 20;

type Entry = Ref<Native<Traceback>>;

pub(crate) fn copy_out(vm: &Vm, exception: &Ref<Exception>) -> Error {
    let mut copier =
        Copier { vm, bytes_left: MOST_BYTES, places_left: MOST_PLACES, seen: Vec::new() };
    copier.error(exception, 0)
}

struct Copier<'vm> {
    vm: &'vm Vm,
    bytes_left: usize,
    places_left: usize,
    seen: Vec<Ref<Exception>>,
}

impl Copier<'_> {
    fn text(&mut self, text: &Text, longest: usize) -> String {
        let (bytes, longest) = (text.as_bytes(), longest.min(self.bytes_left).max(SHORT_TEXT));
        let is_boundary = |end: &usize| bytes.get(*end).is_none_or(|byte| byte & 0xc0 != 0x80);
        let end = (0..=longest.min(bytes.len())).rfind(is_boundary).unwrap_or(0);
        self.bytes_left = self.bytes_left.saturating_sub(end);
        let kept = Text::from_trusted_bytes(&bytes[..end]).to_string_lossy();
        match bytes.len() - end {
            0 => kept.into_owned(),
            rest => format!("{kept}... [{rest} more bytes]"),
        }
    }

    fn or_nothing<T>(&self, outcome: PyResult<T>) -> Option<T> {
        outcome.map_err(|raised| self.vm.raw().catch(raised)).ok()
    }

    fn shown(&mut self, value: &Value, role: &str) -> String {
        match self.or_nothing(self.vm.raw().metered(|| self.vm.raw().str(value))) {
            Some(text) => self.text(text.text(), LONGEST_MESSAGE),
            None => format!("<{role} str() failed>"),
        }
    }

    fn class_name(&mut self, class: &raw::Class) -> String {
        if class.definition().is_some() {
            return class.to_string();
        }
        let name = self.text(class.qualified_name().text(), LONGEST_NAME);
        let module = class.namespace().get_name("__module__");
        match module.as_ref().and_then(Value::as_str).map(|it| self.text(it.text(), LONGEST_NAME)) {
            Some(module) if module != "builtins" && module != "__main__" => {
                format!("{module}.{name}")
            }
            _ => name,
        }
    }

    fn error(&mut self, exception: &Ref<Exception>, depth: usize) -> Error {
        let (vm, value) = (self.vm.raw(), exception.as_value());
        self.seen.push(exception.clone());
        let class = vm.class_of(value);
        let mut details = Details { type_name: self.class_name(&class), ..Details::default() };
        if !vm.is_halted() {
            details.extras.syntax = self.syntax_place(value);
            // The `str` of a syntax error would repeat its place.
            let subject = details.extras.syntax.as_ref().and_then(|_| value.field(0));
            details.message = self.shown(subject.as_ref().unwrap_or(value), "exception");
        }
        let innermost;
        (details.stack, innermost) = self.stack(exception);
        details.frames = frames(&details.stack, &details.extras);
        // The error of a limit has only frames.
        if vm.is_halted() {
            return Error(Box::new(details));
        }
        let lineage = class.mro().unwrap_or_else(|| vm.empty_tuple());
        let bases = lineage.iter().skip(1).take(MOST_BASES).filter_map(Value::downcast);
        details.bases = bases.map(|base| self.class_name(base)).collect();
        details.source = exception::source_of(vm, value);
        let innermost = innermost.as_ref().map(|entry| &***entry);
        let hint = vm.metered(|| hints::hint(vm, value, innermost));
        details.extras.hint = self.or_nothing(hint).unwrap_or_default();
        details.extras.notes = self.notes(value);
        details.extras.group = self.group(value, depth);
        details.earlier = self.earlier(exception, depth);
        Error(Box::new(details))
    }

    fn has_room(&self, depth: usize) -> bool {
        depth < DEEPEST && self.seen.len() < MOST_EXCEPTIONS
    }

    fn earlier(&mut self, exception: &Exception, depth: usize) -> Option<(Error, Link)> {
        let cause = exception.cause.get().map(|cause| (cause, Link::Cause));
        let context = exception.context.get().filter(|_| !exception.suppress_context.get());
        let earlier = cause.or(context.map(|context| (context, Link::Context)));
        let (earlier, link) = earlier.filter(|_| self.has_room(depth))?;
        Some(match self.seen.iter().any(|seen| seen.as_value().is(earlier.as_value())) {
            true => (self.error(&earlier, DEEPEST), Link::Repeat),
            false => (self.error(&earlier, depth + 1), link),
        })
    }

    fn group(&mut self, exception: &Value, depth: usize) -> Option<(Vec<Error>, usize)> {
        let vm = self.vm.raw();
        let all = vm.is_a(exception, Builtin::BaseExceptionGroup).then(|| exception.field(1))??;
        let all = all.into_ref::<raw::Tuple>().ok()?;
        let mut members = Vec::new();
        for member in all.iter().take(MOST_MEMBERS).flat_map(|it| it.clone().into_ref()) {
            if self.has_room(depth) {
                members.push(self.error(&member, depth + 1));
            }
        }
        let more = all.len() - members.len();
        Some((members, more))
    }

    fn notes(&mut self, exception: &Value) -> Vec<String> {
        let notes = self.or_nothing(self.vm.raw().find_attr(exception, "__notes__")).flatten();
        let notes = notes.unwrap_or_default();
        let notes: Vec<Value> =
            match (notes.downcast::<raw::List>(), notes.downcast::<raw::Tuple>()) {
                (Some(list), _) => list.iter().take(MOST_NOTES).collect(),
                (_, Some(tuple)) => tuple.iter().take(MOST_NOTES).cloned().collect(),
                _ => Vec::new(),
            };
        notes.iter().map(|note| self.shown(note, "note")).collect()
    }

    fn syntax_place(&mut self, error: &Value) -> Option<SyntaxPlace> {
        let vm = self.vm.raw();
        vm.is_a(error, Builtin::SyntaxError).then(|| error.field(2)?.as_small_int())??;
        let metadata = self.or_nothing(vm.find_attr(error, "_metadata")).flatten();
        let source = metadata.and_then(|it| it.downcast::<raw::Tuple>()?.get(2).cloned());
        let mut text =
            |value: Option<Value>, longest| Some(self.text(value?.as_str()?.text(), longest));
        Some(SyntaxPlace {
            file: text(error.field(1), LONGEST_NAME),
            span: [2, 3, 5, 6].map(|index| error.field(index)?.as_small_int()),
            text: text(error.field(4), LONGEST_SOURCE),
            source: text(source, LONGEST_SOURCE),
        })
    }

    /// The innermost frames, and the last of them.
    fn stack(&mut self, exception: &Exception) -> (Stack, Option<Entry>) {
        let first = exception.traceback.get().and_then(|it| it.into_ref().ok());
        let is_under = |entry: &Entry, path: &str| {
            let file = entry.code().filename();
            let below = file.as_bytes().strip_prefix(raw::LIBRARY.as_bytes());
            below.is_some_and(|below| below.starts_with(path.as_bytes()))
        };
        // The loop that runs a script for the host is no part of the script.
        let is_driven = first.as_ref().is_some_and(|it| is_under(it, "/asyncio/_embedded.py"));
        let entries = iter::successors(first, |entry: &Entry| entry.next());
        let (mut runs, mut omitted) = (VecDeque::<(Entry, usize)>::new(), 0);
        let most = MOST_FRAMES.min(self.places_left).max(1);
        for entry in entries.skip_while(|entry| is_driven && is_under(entry, "/asyncio/")) {
            match runs.back_mut() {
                Some((last, count)) if is_same_place(last, &entry) => *count += 1,
                _ => runs.push_back((entry, 1)),
            }
            if runs.len() > most {
                omitted += runs.pop_front().map_or(0, |(_, count)| count);
            }
        }
        self.places_left = self.places_left.saturating_sub(runs.len());
        let places = runs.iter().map(|(entry, count)| self.place(entry, *count)).collect();
        (Stack { places, omitted }, runs.pop_back().map(|(entry, _)| entry))
    }

    fn place(&mut self, entry: &Entry, count: usize) -> Place {
        let (code, at) = (entry.code(), entry.location());
        let known = |number: i32| (number >= 0).then_some(number);
        let mut span = [at.line, at.end_line, at.column, at.end_column].map(known);
        let lines = self.lines(&code, at.line, at.end_line.max(at.line));
        let lines = lines.map(|lines| {
            let first = lines.split('\n').next().unwrap_or_default();
            let is_whole = lines.len() <= LONGEST_SOURCE.min(self.bytes_left)
                && lines.matches('\n').count() as i32 > at.end_line - at.line;
            if !is_whole {
                span = [span[0], span[0], None, None];
            }
            self.text(Text::new(if is_whole { &lines } else { first }), LONGEST_SOURCE)
        });
        if at.end_line.saturating_sub(at.line) > LONGEST_SOURCE as i32 {
            span = [span[0], span[0], None, None];
        }
        let file = self.text(code.filename().text(), LONGEST_NAME);
        Place { file, function: self.text(code.name.text(), LONGEST_NAME), span, lines, count }
    }

    /// Each with a newline and no other space at its end. `None` if they are the library's.
    fn lines(&self, code: &raw::Code, first: i32, last: i32) -> Option<String> {
        let (vm, file) = (self.vm.raw(), code.filename());
        let Some(source) = self.vm.core.sources.of(code) else {
            if file.as_bytes().starts_with(raw::LIBRARY.as_bytes()) {
                return None;
            }
            let source = read_file(vm, &file).unwrap_or_default();
            return Some(excerpt(raw::normalize_newlines(&source).as_bytes(), first, last));
        };
        Some(excerpt(source.as_bytes(), first, last))
    }
}

fn is_same_place(left: &Entry, right: &Entry) -> bool {
    left.code().as_value().is(right.code().as_value()) && left.location() == right.location()
}

fn read_file(vm: &raw::Vm, path: &Str) -> Option<String> {
    let files = taipan_builtins::os::host(vm).files().ok()?;
    let path =
        Some(path.as_bytes()).filter(|it| it.len() < LONGEST_NAME && it.ends_with(b".py"))?;
    let size = files.status(std::ffi::CString::new(path).ok()?.as_c_str().into(), true).ok()?.size;
    // Reading is work for which the script answers.
    let is_affordable = size <= LARGEST_FILE
        && vm
            .spend(size as usize / taipan_object::BYTES_PER_UNIT)
            .map_err(|it| vm.catch(it))
            .is_ok();
    let contents = is_affordable.then(|| files.read(path).ok())??;
    Some(
        String::from_utf8_lossy(contents.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&contents)).into(),
    )
}

/// It stops once it has more than a traceback would take.
fn excerpt(source: &[u8], first: i32, last: i32) -> String {
    let Ok(skipped) = usize::try_from(first.saturating_sub(1)) else { return String::new() };
    let mut lines = String::new();
    for line in source.split(|&byte| byte == b'\n').skip(skipped).take((last - first) as usize + 1)
    {
        let line = &line[..line.len().min(2 * LONGEST_SOURCE)];
        lines.extend([String::from_utf8_lossy(line).trim_end(), "\n"]);
        if lines.len() > LONGEST_SOURCE {
            break;
        }
    }
    lines
}

fn frames(stack: &Stack, extras: &Extras) -> Vec<Frame> {
    let calls = stack.places.iter().rev().flat_map(|place| iter::repeat_n(place, place.count));
    let mut frames = Vec::from_iter(calls.take(MOST_FRAMES).map(|place| Frame {
        file: place.file.clone(),
        line: place.span[0].unwrap_or(0).unsigned_abs(),
        function: place.function.clone(),
    }));
    frames.reverse();
    frames.extend(extras.syntax.as_ref().map(|place| Frame {
        file: place.file.clone().unwrap_or_default(),
        line: place.span[0].and_then(|line| line.try_into().ok()).unwrap_or(0),
        function: String::new(),
    }));
    frames
}
