//! Parts of a string, as exact strings.

use std::ops::Range;

use taipan_text::stage::staged;
use taipan_text::{Text, TextBuf, reverse};

use super::Str;
use crate::class::ShapeId;
use crate::heap::Object;
use crate::types::Span;
use crate::{Ref, Vm};

/// With a longer step than this, looking up each code point beats walking to it.
const LONGEST_WALK: usize = 8;

impl Str {
    /// The code points in a range that lies within the string.
    #[inline]
    pub fn substring(&self, vm: &Vm, range: Range<usize>) -> Ref<Str> {
        if range.len() == self.len() && self.header.shape() == ShapeId::STR {
            return self.to_ref();
        }
        vm.new_counted_str(self.text_in(range.clone()), range.len())
    }

    #[inline(always)]
    fn text_in(&self, range: Range<usize>) -> &Text {
        let rest = &self.text()[self.offset_of(range.start)..];
        match range.len() {
            len if self.is_ascii() => &rest[..len],
            len @ ..=32 => &rest[..rest.offset_of(len)],
            _ => &rest[..self.offset_of(range.end) - (self.byte_len() - rest.byte_len())],
        }
    }

    /// A string of `part`, which was borrowed from this one, and so often needs no counting.
    #[inline(always)]
    pub fn part(&self, vm: &Vm, part: &Text) -> Ref<Str> {
        let size = part.byte_len();
        if self.is_ascii() && size < self.byte_len() {
            return vm.new_counted_str(part, size);
        }
        self.counted_part(vm, part)
    }

    #[inline(never)]
    fn counted_part(&self, vm: &Vm, part: &Text) -> Ref<Str> {
        let size = part.byte_len();
        if size == self.byte_len() && self.header.shape() == ShapeId::STR {
            return self.to_ref();
        }
        let len = match self.is_ascii() {
            true => size,
            false if size <= self.byte_len() / 2 + 32 => part.count_code_points(),
            false => {
                let start = part.as_bytes().as_ptr().addr() - self.data().addr();
                let (before, after) = (&self.text()[..start], &self.text()[start + size..]);
                self.len() - before.count_code_points() - after.count_code_points()
            }
        };
        vm.new_counted_str(part, len)
    }

    #[inline]
    pub fn slice(&self, vm: &Vm, span: Span) -> Ref<Str> {
        match span.contiguous() {
            Some(range) => self.substring(vm, range),
            None => self.stepped(vm, span),
        }
    }

    #[inline(never)]
    fn stepped(&self, vm: &Vm, span: Span) -> Ref<Str> {
        let (Some(first), Some(last)) = (span.indices().next(), span.indices().next_back()) else {
            return vm.empty_str().to_ref();
        };
        if self.is_ascii() && span.count > 1 {
            return vm.fill_str(span.count, span.count, |out| out.push_span(self.as_bytes(), span));
        }
        let (covered, stride) =
            (self.text_in(first.min(last)..first.max(last) + 1), span.step.unsigned_abs());
        if span.step == -1 && span.count > 1 {
            let mirrored = reverse::mirror_each(covered);
            return vm.fill_str(mirrored.len(), span.count, |out| out.push_reversed(&mirrored));
        }
        let mut text = TextBuf::with_capacity(covered.byte_len() / stride + 16);
        staged(text.bytes_mut(), |stage| {
            let push = |point| stage.push_point(point);
            match span.step {
                _ if stride > LONGEST_WALK => {
                    span.indices().filter_map(|at| self.code_point(at)).for_each(push)
                }
                1.. => covered.code_points().step_by(stride).for_each(push),
                _ => covered.code_points().rev().step_by(stride).for_each(push),
            }
        });
        vm.new_counted_str(&text, span.count)
    }
}
