//! `str`: text stored right after the header.

mod index;
mod slice;

use std::cell::Cell;
use std::fmt;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::slice::{from_raw_parts, from_raw_parts_mut};

use taipan_text::{Text, encode_point, scan};

pub(crate) use index::{StrGroup, StrPlace};

use super::Filler;
use crate::class::{Builtin, Class, ShapeId};
use crate::heap::{Flag, Header, Object, Trace, Visitor, core_object, write_object};
use crate::{BYTES_PER_CHECK, Field, Handle, PyResult, Raised, Ref, Value, Vm};

const NOT_HASHED: i64 = -1;

/// Invariant: `byte_len` bytes of valid [`Text`] follow. They change only under a unique handle.
#[repr(C)]
pub struct Str {
    header: Header,
    byte_len: u32,
    len: u32,
    hash: Cell<i64>,
}

core_object!(Str, Str);

impl Str {
    /// In bytes.
    pub const LONGEST: usize = u32::MAX as usize;

    pub(crate) const fn size_for(byte_len: usize) -> usize {
        size_of::<Str>() + byte_len
    }

    #[inline(always)]
    fn data(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(ptr::from_ref(self).addr() + size_of::<Str>())
    }

    #[inline(always)]
    pub fn text(&self) -> &Text {
        // SAFETY: by the invariant.
        Text::from_trusted_bytes(unsafe { from_raw_parts(self.data(), self.byte_len as usize) })
    }

    /// In code points.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.len == self.byte_len
    }

    #[inline(always)]
    pub fn hash(&self) -> i64 {
        self.known_hash().unwrap_or_else(|| self.compute_hash())
    }

    #[inline(always)]
    pub fn known_hash(&self) -> Option<i64> {
        Some(self.hash.get()).filter(|hash| *hash != NOT_HASHED)
    }

    #[inline(never)]
    fn compute_hash(&self) -> i64 {
        self.hash.set(self.header.vm().hash_text(self));
        self.hash.get()
    }

    /// Whether the two are equal, if that shows without comparing all of them.
    #[inline(always)]
    pub fn glance(&self, other: &Str) -> Option<bool> {
        if self.is(other) {
            return Some(true);
        }
        (self.byte_len != other.byte_len || self.as_bytes().first() != other.as_bytes().first())
            .then_some(false)
    }

    #[inline(always)]
    pub fn equals(&self, other: &Str) -> bool {
        self.is(other) || scan::are_same(self.as_bytes(), other.as_bytes())
    }

    pub(crate) fn remember_hash(&self, hash: i64) {
        self.hash.set(hash);
    }

    #[inline]
    pub fn is_interned(&self) -> bool {
        self.header.has_flag(Flag::Registered) && self.header.shape() == ShapeId::STR
    }

    /// Raises UnicodeEncodeError if the text has a lone surrogate.
    #[inline]
    pub fn to_utf8(&self, vm: &Vm) -> PyResult<&str> {
        self.as_str().ok_or_else(|| {
            let start =
                self.code_points().take_while(|point| char::from_u32(*point).is_some()).count();
            let (encoding, reason) = (vm.new_str("utf-8"), vm.new_str("surrogates not allowed"));
            let [start, end] = [start, start + 1].map(|index| vm.new_int(index as i64));
            let arguments = [encoding.into(), self.to_value(), start, end, reason.into()];
            vm.raise_call(vm.class(Builtin::UnicodeEncodeError), &arguments)
        })
    }

    #[inline]
    pub fn code_point(&self, index: usize) -> Option<u32> {
        self.text()[self.offset_of(index)..].first().map(|(point, _)| point)
    }

    /// For an iterator: the byte at `offset` of the string that it holds, if that is ASCII.
    #[inline(always)]
    pub fn ascii_at(text: &Field<Ref<Str>>, offset: usize) -> Option<u8> {
        // SAFETY: nothing changes the field during the borrow.
        let text = (!text.is_empty()).then(|| unsafe { text.peek() })?;
        text.as_bytes().get(offset).copied().filter(u8::is_ascii)
    }

    /// `self + other`, as an exact `str`.
    #[inline]
    pub fn concat(&self, vm: &Vm, other: &Str) -> PyResult<Ref<Str>> {
        match (self.len, other.len) {
            (_, 0) => Ok(self.substring(vm, 0..self.len())),
            (0, _) => Ok(other.substring(vm, 0..other.len())),
            _ => self.concat_with_room(vm, other, 0),
        }
    }

    #[inline]
    fn concat_with_room(&self, vm: &Vm, other: &Str, room: usize) -> PyResult<Ref<Str>> {
        let (byte_len, len) = (self.byte_len() + other.byte_len(), self.len() + other.len());
        vm.check_str_size(byte_len)?;
        let cell = vm.try_allocate(Str::size_for(byte_len) + room, false)?;
        // SAFETY: the cell has room for both. If they are not written, the string is freed unread.
        unsafe {
            let joined = Str::blank(cell, Header::new(ShapeId::STR), byte_len, len);
            let target = from_raw_parts_mut(joined.data().cast(), byte_len);
            vm.write_joined(target, self.as_bytes(), other.as_bytes()).map(|()| joined)
        }
    }

    /// `self * count`, as an exact `str`.
    pub fn repeat(&self, vm: &Vm, count: usize) -> PyResult<Ref<Str>> {
        let byte_len = self.byte_len().saturating_mul(count);
        if count <= 1 || byte_len == 0 {
            return Ok(self.substring(vm, 0..self.len() * count.min(1)));
        }
        vm.check_str_size(byte_len)?;
        let cell = vm.try_allocate(Str::size_for(byte_len), false)?;
        // SAFETY: the cell has room for every copy. If they are not written, it is freed unread.
        unsafe {
            let whole = Str::blank(cell, Header::new(ShapeId::STR), byte_len, self.len() * count);
            let target = from_raw_parts_mut(whole.data().cast(), byte_len);
            vm.write_repeated(target, self.as_bytes()).map(|()| whole)
        }
    }

    /// `string += other`, in place if nothing else can see the string. Amortized linear time.
    #[inline]
    pub fn append(vm: &Vm, string: &mut Ref<Str>, other: &Str) -> PyResult<()> {
        let (header, total) = (&string.header, string.byte_len() + other.byte_len());
        if header.count() > 1 || header.shape() != ShapeId::STR || string.is_interned() {
            *string = string.concat(vm, other)?;
        } else if Str::size_for(total) > header.page().cell_size
            || total > Str::LONGEST
            || string.is(other)
        {
            *string = string.concat_with_room(vm, other, total / 4)?;
        } else {
            let (end, len) =
                (string.data().wrapping_add(string.byte_len()), string.len + other.len);
            // SAFETY: the handle is unique, and the cell has room.
            unsafe {
                end.copy_from_nonoverlapping(other.data(), other.byte_len());
                let target =
                    ptr::with_exposed_provenance_mut::<Str>(string.header.word().0 as usize);
                ((*target).byte_len, (*target).len) = (total as u32, len);
            }
            string.hash.set(NOT_HASHED);
        }
        Ok(())
    }

    /// # Safety
    /// `cell` is fresh and has room for `byte_len` bytes. The caller writes `len` code points there
    /// before anything reads the string.
    #[inline(always)]
    unsafe fn blank(
        cell: NonNull<Header>,
        header: Header,
        byte_len: usize,
        len: usize,
    ) -> Ref<Str> {
        let byte_len = u32::try_from(byte_len).expect("the size of a string is checked first");
        let hash = Cell::new(NOT_HASHED);
        // SAFETY: by the contract.
        unsafe { write_object(cell, Str { header, byte_len, len: len as u32, hash }) }
    }

    /// # Safety
    /// `cell` is fresh and has room for `byte_len` bytes.
    #[inline(always)]
    unsafe fn write(
        cell: NonNull<Header>,
        header: Header,
        byte_len: usize,
        len: usize,
        fill: impl FnOnce(&mut Filler<'_>),
    ) -> Ref<Str> {
        // SAFETY: by the contract. If the bytes are not all written, the string is freed unread.
        unsafe {
            let string = Str::blank(cell, header, byte_len, len);
            Filler::run(from_raw_parts_mut(string.data().cast(), byte_len), fill);
            string
        }
    }
}

impl Vm {
    /// For text of a size that the program does not choose, or that is part of another string.
    #[inline]
    pub fn new_str(&self, text: &(impl AsRef<Text> + ?Sized)) -> Ref<Str> {
        self.str_from_text(text.as_ref())
    }

    /// For what `format!` has made, perhaps of strings with lone surrogates.
    pub fn new_formatted(&self, formatted: &(impl AsRef<Text> + ?Sized)) -> Ref<Str> {
        self.str_from_text(&Text::from_formatted(formatted.as_ref()))
    }

    fn str_from_text(&self, text: &Text) -> Ref<Str> {
        match *text.as_bytes() {
            [] => self.empty_str().to_ref(),
            [byte] => self.latin1_char(byte).to_ref(),
            [high @ (0xc2 | 0xc3), low] => self.latin1_char(high << 6 | low & 0x3f).to_ref(),
            _ => self.copy_str(text),
        }
    }

    /// Raises MemoryError if the text is too long for a string.
    #[inline]
    pub fn try_new_str(&self, text: &(impl AsRef<Text> + ?Sized)) -> PyResult<Ref<Str>> {
        let text = text.as_ref();
        if text.byte_len() < BYTES_PER_CHECK {
            return self.check_room(text.byte_len()).map(|()| self.new_str(text));
        }
        self.check_str_size(text.byte_len()).and_then(|()| self.metered(|| Ok(self.new_str(text))))
    }

    #[inline]
    pub fn check_str_size(&self, byte_len: usize) -> PyResult<()> {
        if byte_len > Str::LONGEST {
            self.check_room(byte_len)?;
            return Err(self.raise(Builtin::MemoryError, "a string cannot be longer than 4 GiB"));
        }
        self.check_room(byte_len)
    }

    /// `separator.join(items)`.
    pub fn join_strs(&self, separator: &Str, items: &[Value]) -> PyResult<Ref<Str>> {
        let gaps = items.len().saturating_sub(1);
        let mut byte_len = gaps.saturating_mul(separator.byte_len()).min(isize::MAX as usize);
        let mut len = gaps.wrapping_mul(separator.len());
        for (position, item) in items.iter().enumerate() {
            let string = item.as_str().ok_or_else(|| self.not_joinable(position, item))?;
            (byte_len, len) = (byte_len + string.byte_len(), len.wrapping_add(string.len()));
        }
        self.build_str(byte_len, len, |out| {
            // SAFETY: each item has just been found to be a string.
            let mut parts = items.iter().map(|it| unsafe { it.word().object::<Str>() }.as_bytes());
            out.push(parts.next().unwrap_or_default());
            match separator.as_bytes() {
                [] => parts.for_each(|part| match part {
                    [only] => out.push(&[*only]),
                    _ => out.push(part),
                }),
                between => parts.for_each(|part| {
                    match between {
                        [only] => out.push(&[*only]),
                        _ => out.push(between),
                    }
                    out.push(part);
                }),
            }
        })
    }

    #[cold]
    fn not_joinable(&self, position: usize, item: &Value) -> Raised {
        let found = self.type_name(item);
        self.type_error(format!("sequence item {position}: expected str instance, {found} found"))
    }

    /// The string whose bytes `fill` pushes, which must be a text of `len` code points.
    #[inline]
    pub fn build_str(
        &self,
        byte_len: usize,
        len: usize,
        fill: impl FnOnce(&mut Filler<'_>),
    ) -> PyResult<Ref<Str>> {
        self.check_str_size(byte_len)?;
        let cell = self.try_allocate(Str::size_for(byte_len), false)?;
        // SAFETY: the cell has room.
        let string = unsafe { Str::write(cell, Header::new(ShapeId::STR), byte_len, len, fill) };
        Ok(if len <= 1 { self.str_from_text(&string) } else { string })
    }

    /// The string of one code point.
    #[inline(always)]
    pub fn new_char(&self, point: u32) -> Ref<Str> {
        match u8::try_from(point) {
            Ok(point) => self.latin1_char(point).to_ref(),
            Err(_) => self.new_wide_char(point),
        }
    }

    #[inline(never)]
    fn new_wide_char(&self, point: u32) -> Ref<Str> {
        let (bytes, width) = encode_point(point);
        let cell = self.allocate(Str::size_for(bytes.len()), false);
        // SAFETY: the cell has room for all four bytes, and is of the size that fewer would get.
        unsafe {
            let string = Str::blank(cell, Header::new(ShapeId::STR), width, 1);
            string.data().cast::<[u8; 4]>().write(bytes);
            string
        }
    }

    /// As [`Vm::new_str`], for text that is known to have `len` code points.
    #[inline(always)]
    pub fn new_counted_str(&self, text: &Text, len: usize) -> Ref<Str> {
        if len <= 1 { self.str_from_text(text) } else { self.copy_counted(text, len) }
    }

    #[inline]
    pub(crate) fn copy_str(&self, text: &Text) -> Ref<Str> {
        self.copy_counted(text, text.count_code_points())
    }

    #[inline(always)]
    fn copy_counted(&self, text: &Text, len: usize) -> Ref<Str> {
        self.fill_str(text.byte_len(), len, |out| out.push(text.as_bytes()))
    }

    /// As [`Vm::build_str`], for a size that [`Vm::new_str`] would take.
    #[inline(always)]
    pub fn fill_str(
        &self,
        byte_len: usize,
        len: usize,
        fill: impl FnOnce(&mut Filler<'_>),
    ) -> Ref<Str> {
        let cell = self.allocate_metered(Str::size_for(byte_len));
        // SAFETY: the cell has room.
        unsafe { Str::write(cell, Header::new(ShapeId::STR), byte_len, len, fill) }
    }

    pub(crate) fn new_str_instance(&self, class: &Class, text: &Text) -> Ref<Str> {
        if class.is_builtin(Builtin::Str) {
            return self.new_str(text);
        }
        let (cell, header) = self.allocate_instance(class, Str::size_for(text.byte_len()));
        let fill = |out: &mut Filler<'_>| out.push(text.as_bytes());
        // SAFETY: the cell has room.
        unsafe { Str::write(cell, header, text.byte_len(), text.count_code_points(), fill) }
    }
}

impl Deref for Str {
    type Target = Text;

    #[inline(always)]
    fn deref(&self) -> &Text {
        self.text()
    }
}

impl AsRef<Text> for Str {
    fn as_ref(&self) -> &Text {
        self
    }
}

impl fmt::Display for Str {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(out)
    }
}

// SAFETY: it visits nothing.
unsafe impl Trace for Str {
    fn trace(&self, _: &mut Visitor<'_>) {}
}

impl Drop for Str {
    fn drop(&mut self) {
        self.forget_index();
    }
}
