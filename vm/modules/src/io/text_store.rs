//! The contents of a `StringIO`, in which any position is found in constant time.
//!
//! Text is kept as UTF-8 while it is ASCII, or is only appended to and read in order. Anything else
//! would have to count or move what follows, so the text is then widened to one unit for each code
//! point.

use std::ops::Range;

use taipan_object::prelude::*;

use super::newline::Newline;

/// A position this near to a known one is found by walking.
const LONGEST_WALK: usize = 64;

pub(super) enum TextStore {
    Narrow {
        /// Valid [`Text`].
        bytes: Vec<u8>,
        /// In code points.
        len: usize,
        /// The index and the offset of the code point that was looked for last.
        cursor: (usize, usize),
    },
    Wide(Vec<u32>),
}

impl Default for TextStore {
    fn default() -> TextStore {
        TextStore::Narrow { bytes: Vec::new(), len: 0, cursor: (0, 0) }
    }
}

impl Footprint for TextStore {
    fn footprint(&self) -> usize {
        match self {
            TextStore::Narrow { bytes, .. } => bytes.footprint(),
            TextStore::Wide(points) => points.footprint(),
        }
    }
}

fn string_of(vm: &Vm, points: &[u32]) -> PyResult<Ref<Str>> {
    vm.try_new_str(&points.iter().copied().collect::<TextBuf>())
}

impl TextStore {
    /// In code points.
    pub fn len(&self) -> usize {
        match self {
            TextStore::Narrow { len, .. } => *len,
            TextStore::Wide(points) => points.len(),
        }
    }

    /// The byte offset of `index`, if the text is narrow and that is quick to find.
    #[inline]
    fn near_offset(&self, index: usize) -> Option<usize> {
        let TextStore::Narrow { bytes, len, cursor } = self else { return None };
        if *len == bytes.len() {
            return Some(index);
        }
        let mut known = [*cursor, (*len, bytes.len()), (0, 0)].into_iter();
        let (start, offset) = known.find(|(known, _)| known.abs_diff(index) <= LONGEST_WALK)?;
        let text = Text::from_trusted_bytes(bytes);
        if let Some(back) = start.checked_sub(index + 1) {
            let mut before = text[..offset].code_points();
            before.nth_back(back);
            return Some(before.rest().byte_len());
        }
        Some(offset + text[offset..].offset_of(index - start))
    }

    fn widen(&mut self, vm: &Vm) -> PyResult<&mut Vec<u32>> {
        if let TextStore::Narrow { bytes, len, .. } = self {
            let mut points = Vec::new();
            vm.reserve(&mut points, *len)?;
            points.extend(Text::from_trusted_bytes(bytes).code_points());
            *self = TextStore::Wide(points);
        }
        let TextStore::Wide(points) = self else { unreachable!("the text was just widened") };
        Ok(points)
    }

    pub fn whole(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        match self {
            TextStore::Narrow { bytes, .. } => vm.try_new_str(Text::from_trusted_bytes(bytes)),
            TextStore::Wide(points) => string_of(vm, points),
        }
    }

    /// The code points in `range`, which is cut off at the end, and after a `line` ending if given.
    #[inline]
    pub fn read(
        &mut self,
        vm: &Vm,
        range: Range<usize>,
        line: Option<Newline>,
    ) -> PyResult<Ref<Str>> {
        let (start, end) = (range.start.min(self.len()), range.end.min(self.len()));
        let (Some(offset), TextStore::Narrow { bytes, len, cursor }) =
            (self.near_offset(start), &mut *self)
        else {
            let points = &self.widen(vm)?[start..end];
            let line_end = line.and_then(|newline| newline.line_end_in(points));
            return string_of(vm, &points[..line_end.unwrap_or(points.len())]);
        };
        let (count, is_ascii) = (end - start, *len == bytes.len());
        let rest = &bytes[offset..bytes.len().min(offset + count * if is_ascii { 1 } else { 4 })];
        let line_end = line.and_then(|newline| newline.line_end(rest));
        let mut part = Text::from_trusted_bytes(&rest[..line_end.unwrap_or(rest.len())]);
        if part.byte_len() > count {
            part = &part[..part.offset_of(count)];
        }
        let count = if is_ascii { part.byte_len() } else { part.count_code_points() };
        let part = vm.build_str(part.byte_len(), count, |out| out.push(part.as_bytes()))?;
        *cursor = (start + part.len(), offset + part.byte_len());
        Ok(part)
    }

    /// As [`TextStore::write`], if `start` is the end of a narrow text. Says whether it is.
    #[inline(always)]
    pub fn append(&mut self, vm: &Vm, start: usize, text: &Str) -> PyResult<bool> {
        match self {
            TextStore::Narrow { bytes, len, .. } if start == *len => {
                vm.append_bytes(bytes, text.as_bytes())?;
                *len += text.len();
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Puts `text`, which has `count` code points, at `start`. Fills any gap before that with NULs.
    #[inline]
    pub fn write(&mut self, vm: &Vm, start: usize, text: &Text, count: usize) -> PyResult<()> {
        let end = start + count;
        match self {
            TextStore::Narrow { bytes, len, .. } if start >= *len => {
                vm.reserve(bytes, (start - *len).saturating_add(text.byte_len()))?;
                vm.fill(bytes, start - *len, 0)?;
                bytes.extend_from_slice(text.as_bytes());
                *len = end;
            }
            TextStore::Narrow { bytes, len, .. }
                if *len == bytes.len() && count == text.byte_len() =>
            {
                vm.fill(bytes, end.saturating_sub(*len), 0)?;
                bytes[start..end].copy_from_slice(text.as_bytes());
                *len = bytes.len();
            }
            _ => {
                let points = self.widen(vm)?;
                vm.fill(points, end.saturating_sub(points.len()), 0)?;
                points[start..]
                    .iter_mut()
                    .zip(text.code_points())
                    .for_each(|(old, new)| *old = new);
            }
        }
        Ok(())
    }

    pub fn truncate(&mut self, vm: &Vm, size: usize) -> PyResult<()> {
        match (self.near_offset(size.min(self.len())), &mut *self) {
            (Some(offset), TextStore::Narrow { bytes, len, cursor }) => {
                bytes.truncate(offset);
                (*len, *cursor) = (size.min(*len), (*cursor).min((size, offset)));
            }
            _ if size == 0 => *self = TextStore::default(),
            _ => self.widen(vm)?.truncate(size),
        }
        Ok(())
    }
}
