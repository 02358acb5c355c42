//! Writing the builtin types. Everything else goes through [`reduce`](super::reduce).

use std::slice;

use taipan_builtins::buffer::ByteArray;
use taipan_builtins::bytes::BYTE_ARRAY;
use taipan_builtins::{codec, int};
use taipan_object::prelude::*;

use super::buffer::PickleBuffer;
use super::opcode::*;
use super::output::Output;
use super::pickler::Pickler;
use super::{class_name, unpicklable};

/// Items are added to a container so many at a time.
pub(super) const BATCH: usize = 1000;
/// Without the memo, containers that nest deeper than this are checked for cycles.
const UNCHECKED_DEPTH: usize = 50;

/// What a subclass of `Pickler` may define.
#[derive(Default)]
pub(super) struct Hooks {
    pub persistent_id: Option<Value>,
    pub reducer_override: Option<Value>,
    pub dispatch_table: Option<Value>,
}

pub(super) struct Dumper<'a> {
    pub vm: &'a Vm,
    pub pickler: &'a Pickler,
    pub hooks: Hooks,
    pub protocol: u8,
    pub out: Output,
    /// The ids of the containers that are being written without the memo.
    open: Vec<u64>,
}

/// Returns the pickle, unless it went to the pickler's file.
pub(super) fn dump(vm: &Vm, pickler: &Pickler, hooks: Hooks, object: &Value) -> PyResult<ByteBuf> {
    let (protocol, mut out) = (pickler.protocol.get(), Output::new(pickler.write.get()));
    if protocol >= 2 {
        out.op_with(PROTO, &[protocol]);
    }
    if protocol >= 4 {
        out.start_frame();
    }
    let mut dumper = Dumper { vm, pickler, hooks, protocol, out, open: Vec::new() };
    dumper.save(object)?;
    dumper.out.op(STOP);
    dumper.out.finish(vm)
}

impl Dumper<'_> {
    pub fn save(&mut self, object: &Value) -> PyResult<()> {
        self.out.boundary(self.vm)?;
        let id = self
            .hooks
            .persistent_id
            .as_ref()
            .map(|hook| self.vm.call(hook, slice::from_ref(object)));
        match id.transpose()?.filter(|id| !id.is_none()) {
            Some(id) => self.persistent_id(&id),
            None => self.save_itself(object),
        }
    }

    /// As [`Dumper::save`]. An error gets a note that names the part of `whole` that failed.
    #[inline]
    pub fn save_part(
        &mut self,
        part: &Value,
        whole: Option<&Value>,
        name: impl FnOnce() -> String,
    ) -> PyResult<()> {
        self.save(part).map_err(|raised| self.explain(raised, whole, name))
    }

    #[cold]
    pub fn explain(
        &self,
        raised: Raised,
        whole: Option<&Value>,
        part: impl FnOnce() -> String,
    ) -> Raised {
        let Some(whole) = whole else { return raised };
        let error = self.vm.catch(raised);
        let note = format!("when serializing {} {}", class_name(self.vm, whole), part());
        self.vm.with_note(self.vm.rethrow(error), &note)
    }

    #[cold]
    fn persistent_id(&mut self, id: &Value) -> PyResult<()> {
        if self.protocol > 0 {
            return self.save_itself(id).map(|()| self.out.op(BINPERSID));
        }
        let text = Some(self.vm.str(id)?).filter(|text| text.is_ascii());
        let text = text.ok_or_else(|| {
            unpicklable(self.vm, "persistent IDs in protocol 0 must be ASCII strings")
        })?;
        self.out.line(PERSID, text.as_bytes());
        Ok(())
    }

    #[inline(always)]
    fn save_itself(&mut self, object: &Value) -> PyResult<()> {
        if let Some(number) = object.as_small_int() {
            return self.int(object, Int::Small(number));
        }
        if let Some(text) = object.exact::<Str>() {
            return if self.recall(object) {
                Ok(())
            } else {
                self.text(text).map(|()| self.memoize(object))
            };
        }
        self.save_other(object)
    }

    #[inline(never)]
    fn save_other(&mut self, object: &Value) -> PyResult<()> {
        if self.atom(object)? || self.recall(object) {
            return Ok(());
        }
        self.vm.check_stack()?;
        self.vm.poll()?;
        if let Some(tuple) = object.exact() {
            self.tuple(object, tuple)
        } else if let Some(dict) = object.exact() {
            self.guarding_against_cycles(object, |this| this.dict(object, dict))
        } else if let Some(list) = object.exact() {
            self.guarding_against_cycles(object, |this| this.list(object, list))
        } else if let Some(bytes) = object.exact::<Bytes>() {
            self.bytes(object, bytes)
        } else if let Some(set) = object.exact() {
            self.set(object, set)
        } else if let Some(array) = object
            .payload::<ByteArray>()
            .filter(|_| self.vm.class_of(object).definition().is_some())
        {
            let contents = self.vm.try_new_bytes(&array.memory.bytes())?;
            self.byte_array(object, &contents)
        } else if let Some(buffer) = object.payload::<PickleBuffer>() {
            self.pickle_buffer(object, buffer)
        } else {
            self.any_object(object)
        }
    }

    /// Writes a value that is never memoized, and says whether this was one.
    #[inline]
    fn atom(&mut self, object: &Value) -> PyResult<bool> {
        match (object.as_bool(), object.as_int(), object.as_float()) {
            (Some(truth), ..) if self.protocol >= 2 => {
                self.out.op(if truth { NEWTRUE } else { NEWFALSE })
            }
            (Some(truth), ..) => self.out.line(INT, if truth { "01" } else { "00" }),
            (_, Some(number), _) if object.is_exactly(Builtin::Int) => self.int(object, number)?,
            (.., Some(number)) if object.is_exactly(Builtin::Float) => match self.protocol {
                0 => self.out.line(FLOAT, self.vm.repr(object)?.as_bytes()),
                _ => self.out.op_with(BINFLOAT, &number.to_be_bytes()),
            },
            _ if object.is_none() => self.out.op(NONE),
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline(always)]
    fn int(&mut self, object: &Value, number: Int<'_>) -> PyResult<()> {
        match (number.small().and_then(|small| i32::try_from(small).ok()), self.protocol) {
            (Some(small), 0) => self.out.line(INT, small.to_string()),
            (Some(small @ 0..0x100), _) => self.out.op_with(BININT1, &[small as u8]),
            (Some(small @ 0..0x10000), _) => {
                self.out.op_with(BININT2, &(small as u16).to_le_bytes())
            }
            (Some(small), _) => self.out.op_with(BININT, &small.to_le_bytes()),
            (None, ..2) => self.out.line(LONG, format!("{}L", self.vm.repr(object)?)),
            (None, _) => match int::binary::to_le_bytes(number, true) {
                bytes if bytes.len() < 0x100 => self.out.counted(self.vm, LONG1, 1, &bytes)?,
                bytes => self.out.counted(self.vm, LONG4, 4, &bytes)?,
            },
        }
        Ok(())
    }

    pub fn is_memoized(&self, object: &Value) -> bool {
        self.pickler.memo.borrow().contains_key(&object.id())
    }

    /// Writes a reference to an object that has been written, and says whether this one has.
    #[inline(always)]
    pub fn recall(&mut self, object: &Value) -> bool {
        let number = self.pickler.memo.borrow().get(&object.id()).map(|(number, _)| *number);
        number.map(|number| self.numbered([GET, BINGET, LONG_BINGET], number)).is_some()
    }

    #[inline]
    pub fn memoize(&mut self, object: &Value) {
        if self.pickler.is_fast.get() {
            return;
        }
        let mut memo = self.pickler.memo.borrow_mut();
        let number = memo.len();
        taipan_object::meter::before_insert(memo.len(), memo.capacity());
        // While the memo is small, growing it fourfold costs little and saves moving its entries.
        if number == memo.capacity() && number < 1 << 13 {
            memo.reserve(3 * number.max(4));
        }
        memo.insert(object.id(), (number, object.clone()));
        if self.protocol >= 4 {
            self.out.op(MEMOIZE)
        } else {
            self.numbered([PUT, BINPUT, LONG_BINPUT], number)
        }
    }

    #[inline(always)]
    fn numbered(&mut self, [text, short, long]: [u8; 3], number: usize) {
        match u8::try_from(number) {
            _ if self.protocol == 0 => self.out.line(text, number.to_string()),
            Ok(small) => self.out.op_with(short, &[small]),
            Err(_) => self.out.op_with(long, &(number as u32).to_le_bytes()),
        }
    }

    fn guarding_against_cycles(
        &mut self,
        container: &Value,
        save: impl FnOnce(&mut Self) -> PyResult<()>,
    ) -> PyResult<()> {
        if !self.pickler.is_fast.get() {
            return save(self);
        }
        if self.open.len() > UNCHECKED_DEPTH && self.open.contains(&container.id()) {
            let (class, id) = (self.vm.type_name(container), container.id());
            return Err(self.vm.value_error(format!(
                "fast mode: can't pickle cyclic objects including object type {class} at {id:#x}"
            )));
        }
        self.open.push(container.id());
        save(self).map(|()| _ = self.open.pop())
    }

    fn text(&mut self, text: &Str) -> PyResult<()> {
        match (self.protocol, text.byte_len()) {
            (4.., ..0x100) => self.out.counted(self.vm, SHORT_BINUNICODE, 1, text.as_bytes()),
            (1.., _) => self.out.counted(self.vm, BINUNICODE, 4, text.as_bytes()),
            (0, _) => {
                let escape = |point: u32| match point {
                    0x10000.. => format!("\\U{point:08x}").into_bytes(),
                    0x100.. | 0 | 10 | 13 | 0x1a | 0x5c => format!("\\u{point:04x}").into_bytes(),
                    _ => vec![point as u8],
                };
                self.out.line(UNICODE, Vec::from_iter(text.code_points().flat_map(escape)));
                Ok(())
            }
        }
    }

    /// Protocols before 3 have no bytes, so these are written as a call.
    fn bytes(&mut self, object: &Value, bytes: &[u8]) -> PyResult<()> {
        let vm = self.vm;
        match (self.protocol, bytes.len()) {
            (..=2, 0) => return self.call(object, vm.class(Builtin::Bytes).to_value(), &[]),
            (..=2, _) => {
                let arguments = [
                    codec::decode(vm, bytes, "latin1", "strict")?.into(),
                    vm.intern("latin1").into(),
                ];
                return self.call(object, vm.import_from("codecs", "encode")?, &arguments);
            }
            (_, ..0x100) => self.out.counted(vm, SHORT_BINBYTES, 1, bytes)?,
            (_, ..=0xffff_ffff) => self.out.counted(vm, BINBYTES, 4, bytes)?,
            (4.., _) => self.out.counted(vm, BINBYTES8, 8, bytes)?,
            _ => {
                return Err(vm.overflow_error(
                    "serializing a bytes object larger than 4 GiB requires pickle protocol 4 or higher",
                ));
            }
        }
        self.memoize(object);
        Ok(())
    }

    fn byte_array(&mut self, object: &Value, contents: &Ref<Bytes>) -> PyResult<()> {
        if self.protocol < 5 {
            let arguments =
                if contents.is_empty() { &[] } else { slice::from_ref(contents.as_value()) };
            return self.call(object, self.vm.class(&BYTE_ARRAY).to_value(), arguments);
        }
        self.out.counted(self.vm, BYTEARRAY8, 8, contents).map(|()| self.memoize(object))
    }

    fn pickle_buffer(&mut self, object: &Value, buffer: &PickleBuffer) -> PyResult<()> {
        let vm = self.vm;
        if self.protocol < 5 {
            return Err(unpicklable(vm, "PickleBuffer can only be pickled with protocol >= 5"));
        }
        let view = Some(buffer.view(vm)?).filter(|view| view.is_contiguous()).ok_or_else(|| {
            unpicklable(
                vm,
                "PickleBuffer can not be pickled when pointing to a non-contiguous buffer",
            )
        })?;
        let verdict = self
            .pickler
            .buffer_callback
            .get()
            .map(|callback| vm.call(&callback, slice::from_ref(object)));
        if !verdict.map_or(Ok(true), |verdict| vm.is_true(&verdict?))? {
            self.out.op_with(NEXT_BUFFER, if view.is_read_only { &[READONLY_BUFFER] } else { &[] });
            return Ok(());
        }
        let is_read_only = view.is_read_only;
        let contents = vm.try_new_bytes(&view.into_buffer(vm)?.bytes())?;
        if is_read_only {
            self.bytes(object, &contents)
        } else {
            self.byte_array(object, &contents)
        }
    }

    fn tuple(&mut self, object: &Value, tuple: &Tuple) -> PyResult<()> {
        let is_marked = tuple.len() > 3 || self.protocol < 2;
        if tuple.is_empty() {
            if self.protocol > 0 {
                self.out.op(EMPTY_TUPLE)
            } else {
                self.out.op_with(MARK, &[TUPLE])
            }
            return Ok(());
        }
        if is_marked {
            self.out.op(MARK);
        }
        for (position, item) in tuple.iter().enumerate() {
            self.save_part(item, Some(object), || format!("item {position}"))?;
        }
        // An item may have led back here, and built the tuple already.
        match (self.is_memoized(object), is_marked) {
            (false, true) => self.out.op(TUPLE),
            (false, false) => self.out.op([TUPLE1, TUPLE2, TUPLE3][tuple.len() - 1]),
            (true, true) if self.protocol > 0 => self.out.op(POP_MARK),
            (true, _) => (0..tuple.len() + usize::from(is_marked)).for_each(|_| self.out.op(POP)),
        }
        if !self.recall(object) {
            self.memoize(object);
        }
        Ok(())
    }

    /// Writes items and the opcodes that add one or many of them to the container on the stack.
    /// `marks_lone_rest` keeps to the second opcode for a last batch of one.
    pub fn batches<T>(
        &mut self,
        items: impl Iterator<Item = PyResult<T>>,
        [add_one, add_many]: [u8; 2],
        marks_lone_rest: bool,
        mut save: impl FnMut(&mut Self, usize, T) -> PyResult<()>,
    ) -> PyResult<()> {
        let mut items = items.enumerate().peekable();
        while let Some((position, first)) = items.next() {
            let first = first?;
            if self.protocol == 0 || items.peek().is_none() && !marks_lone_rest {
                save(self, position, first)?;
                self.out.op(add_one);
                continue;
            }
            self.out.op(MARK);
            save(self, position, first)?;
            items
                .by_ref()
                .take(BATCH - 1)
                .try_for_each(|(position, item)| save(self, position, item?))?;
            self.out.op(add_many);
        }
        Ok(())
    }

    pub fn appends(
        &mut self,
        whole: Option<&Value>,
        items: impl Iterator<Item = PyResult>,
        is_long_list: bool,
    ) -> PyResult<()> {
        self.batches(items, [APPEND, APPENDS], is_long_list, |this, position, item| {
            this.save_part(&item, whole, || format!("item {position}"))
        })
    }

    pub fn assignments(
        &mut self,
        whole: Option<&Value>,
        pairs: impl Iterator<Item = PyResult<(Value, Value)>>,
        is_long_dict: bool,
    ) -> PyResult<()> {
        let vm = self.vm;
        self.batches(pairs, [SETITEM, SETITEMS], is_long_dict, |this, _, (key, value)| {
            this.save(&key)?;
            this.save_part(&value, whole, || format!("item {}", vm.describe(&key)))
        })
    }

    fn list(&mut self, object: &Value, list: &List) -> PyResult<()> {
        if self.protocol > 0 {
            self.out.op(EMPTY_LIST)
        } else {
            self.out.op_with(MARK, &[LIST])
        }
        self.memoize(object);
        self.appends(Some(object), list.iter().map(Ok), list.len() > 1)
    }

    fn dict(&mut self, object: &Value, dict: &Dict) -> PyResult<()> {
        if self.protocol > 0 {
            self.out.op(EMPTY_DICT)
        } else {
            self.out.op_with(MARK, &[DICT])
        }
        self.memoize(object);
        let (vm, len) = (self.vm, dict.len());
        let check = || {
            if dict.len() == len {
                Ok(())
            } else {
                Err(vm.runtime_error("dictionary changed size during iteration"))
            }
        };
        self.assignments(Some(object), dict.iter().map(|pair| check().map(|()| pair)), len > 1)?;
        check()
    }

    fn set(&mut self, object: &Value, set: &Set) -> PyResult<()> {
        let (vm, keys) = (self.vm, self.vm.to_vec(object)?);
        if self.protocol < 4 {
            return self.call(object, vm.class_of(object).into(), &[vm.new_list(keys).into()]);
        }
        let save = |this: &mut Self, _, key: &Value| {
            this.save_part(key, Some(object), || "element".to_owned())
        };
        if object.is_exactly(Builtin::Set) {
            self.out.op(EMPTY_SET);
            self.memoize(object);
            self.batches(keys.iter().map(Ok), [ADDITEMS; 2], true, save)?;
            return if set.len() == keys.len() {
                Ok(())
            } else {
                Err(vm.runtime_error("set changed size during iteration"))
            };
        }
        self.out.op(MARK);
        keys.iter().try_for_each(|key| save(self, 0, key))?;
        self.out.op(if self.is_memoized(object) { POP_MARK } else { FROZENSET });
        if !self.recall(object) {
            self.memoize(object);
        }
        Ok(())
    }
}
