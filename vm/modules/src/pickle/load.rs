//! The pickle machine: a stack with marks, a memo, and a loop over the instructions.

use taipan_builtins::buffer::{View, new_byte_array, request};
use taipan_builtins::{codec, float, int};
use taipan_object::prelude::*;
use taipan_text::codec::Codec;

use super::global::{self, Address};
use super::input::{Input, truncated};
use super::opcode::*;
use super::unpickler::{Unpickler, no_persistent_load};
use super::{HIGHEST_PROTOCOL, malformed, rebuild};

struct Machine<'a> {
    vm: &'a Vm,
    settings: &'a Unpickler,
    /// The `Unpickler` whose methods find classes and persistent objects, if there is one.
    owner: Option<&'a Value>,
    input: Input,
    stack: Vec<Value>,
    /// The heights of the stack at each mark. Nothing below the last can be popped.
    marks: Vec<usize>,
}

pub(super) fn load(vm: &Vm, settings: &Unpickler, owner: Option<&Value>, input: Input) -> PyResult {
    settings.protocol.set(0);
    let mut machine = Machine {
        vm,
        settings,
        owner,
        input,
        stack: Vec::with_capacity(32),
        marks: Vec::with_capacity(8),
    };
    loop {
        match machine.input.opcode(vm)? {
            None => return Err(vm.raise(Builtin::EOFError, "Ran out of input")),
            Some(STOP) => return machine.input.settle(vm).and_then(|()| machine.pop()),
            Some(opcode) => machine.step(opcode)?,
        }
        vm.poll()?;
    }
}

impl Machine<'_> {
    #[inline]
    fn floor(&self) -> usize {
        self.marks.last().copied().unwrap_or(0)
    }

    /// The height of the stack without its top `count` items.
    #[inline(always)]
    fn below(&self, count: usize) -> PyResult<usize> {
        self.stack.len().checked_sub(count).filter(|height| *height >= self.floor()).ok_or_else(
            || {
                malformed(
                    self.vm,
                    if self.marks.is_empty() {
                        "unpickling stack underflow"
                    } else {
                        "unexpected MARK found"
                    },
                )
            },
        )
    }

    #[inline(always)]
    fn top(&self) -> PyResult {
        Ok(self.stack[self.below(1)?].clone())
    }

    fn pop(&mut self) -> PyResult {
        self.below(1).map(|height| self.stack.swap_remove(height))
    }

    fn pop_array<const N: usize>(&mut self) -> PyResult<[Value; N]> {
        let height = self.below(N)?;
        let mut items = self.stack.drain(height..);
        Ok(std::array::from_fn(|_| items.next().unwrap_or_default()))
    }

    /// The last mark and the items above it.
    fn pop_marked(&mut self) -> PyResult<Vec<Value>> {
        self.pop_mark().map(|mark| self.stack.split_off(mark))
    }

    fn pop_mark(&mut self) -> PyResult<usize> {
        self.marks.pop().ok_or_else(|| malformed(self.vm, "could not find MARK"))
    }

    /// The instructions that leave nothing new on the stack.
    #[inline(always)]
    fn step(&mut self, opcode: u8) -> PyResult<()> {
        let vm = self.vm;
        match opcode {
            MARK => self.marks.push_metered(self.stack.len()),
            MEMOIZE => {
                let number = self.settings.memo.borrow().len();
                self.remember(number)?;
            }
            BINPUT | LONG_BINPUT | PUT => {
                let number = self.memo_number(opcode, [PUT, BINPUT])?;
                self.remember(
                    number.try_into().map_err(|_| vm.value_error("negative PUT argument"))?,
                )?;
            }
            APPEND | APPENDS | SETITEM | SETITEMS | ADDITEMS => self.fill(opcode)?,
            BUILD => {
                let state = self.below(2).and_then(|_| self.pop())?;
                rebuild::set_state(vm, &self.top()?, &state)?;
            }
            POP if self.marks.last() == Some(&self.stack.len()) => drop(self.marks.pop()),
            POP => drop(self.pop()?),
            POP_MARK => drop(self.pop_marked()?),
            FRAME => {
                let size = self.input.size(vm, 8)?;
                self.input.ensure(vm, size)?.then_some(()).ok_or_else(|| truncated(vm))?;
            }
            PROTO => match self.input.number(vm, 1)? as u8 {
                protocol @ ..=HIGHEST_PROTOCOL => self.settings.protocol.set(protocol),
                protocol => {
                    return Err(vm.value_error(format!("unsupported pickle protocol: {protocol}")));
                }
            },
            _ => {
                let value = self.value(opcode)?;
                self.stack.push_metered(value);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn remember(&mut self, number: usize) -> PyResult<()> {
        self.top().map(|top| self.settings.memo.borrow_mut().set(number, top))
    }

    #[inline(always)]
    fn memo_number(&mut self, opcode: u8, [text, short]: [u8; 2]) -> PyResult<i64> {
        if opcode == text {
            return self.vm.to_integer(&self.decimal()?, "C ssize_t");
        }
        let number = if opcode == short {
            self.input.number(self.vm, 1)
        } else {
            self.input.number(self.vm, 4)
        };
        number.map(|number| number as i64)
    }

    #[inline(never)]
    fn fill(&mut self, opcode: u8) -> PyResult<()> {
        let start = match opcode {
            APPEND => self.below(1)?,
            SETITEM => self.below(2)?,
            _ => self.pop_mark()?,
        };
        let floor = self.below(self.stack.len() - start + 1)?;
        let (vm, container, items) = (self.vm, &self.stack[floor], &self.stack[start..]);
        match (opcode, container.exact::<List>()) {
            (APPEND | APPENDS, Some(list)) => list.extend_from_slice(vm, items)?,
            (APPEND | APPENDS, None) => rebuild::append(vm, container, items.to_vec())?,
            (ADDITEMS, _) => rebuild::add(vm, container, items)?,
            _ => {
                let dict = container.exact::<Dict>();
                dict.map_or(Ok(()), |dict| dict.reserve(vm, dict.len() + items.len() / 2))?;
                rebuild::assign(vm, container, items, "SETITEMS")?
            }
        }
        self.stack.truncate(start);
        Ok(())
    }

    /// The instructions that push one value.
    #[inline(always)]
    fn value(&mut self, opcode: u8) -> PyResult {
        let (vm, input) = (self.vm, &mut self.input);
        let text = |bytes: &[u8]| {
            codec::decode_text(vm, Codec::Utf8, bytes, "surrogatepass", true)
                .map(|(it, _)| it.into())
        };
        match opcode {
            NONE => Ok(Value::NONE),
            NEWTRUE | NEWFALSE => Ok(Value::bool(opcode == NEWTRUE)),
            BININT1 => vm.value(input.number(vm, 1)),
            BININT2 => vm.value(input.number(vm, 2)),
            BININT => vm.value(input.number(vm, 4)? as i32),
            LONG1 => vm.value(int::binary::from_le_bytes(input.counted(vm, 1)?, true)),
            LONG4 => vm.value(int::binary::from_le_bytes(self.signed_count("LONG")?, true)),
            BINFLOAT => vm.value(f64::from_bits(input.number(vm, 8)?.swap_bytes())),
            SHORT_BINUNICODE => match Text::from_trusted_bytes(input.counted(vm, 1)?) {
                ascii if ascii.is_ascii() => Ok(vm.new_counted_str(ascii, ascii.byte_len()).into()),
                other => text(other.as_bytes()),
            },
            BINUNICODE => text(input.counted(vm, 4)?),
            BINUNICODE8 => text(input.counted(vm, 8)?),
            SHORT_BINBYTES => vm.value(input.counted(vm, 1)),
            BINBYTES => vm.value(input.counted(vm, 4)),
            BINBYTES8 => vm.value(input.counted(vm, 8)),
            BYTEARRAY8 => Ok(new_byte_array(vm, input.counted(vm, 8)?.to_vec())),
            BINGET | LONG_BINGET | GET => {
                let number = self.memo_number(opcode, [GET, BINGET])?;
                let found = number
                    .try_into()
                    .ok()
                    .and_then(|number| self.settings.memo.borrow().get(number));
                found
                    .ok_or_else(|| malformed(vm, format!("Memo value not found at index {number}")))
            }
            EMPTY_TUPLE => vm.value(vm.empty_tuple()),
            EMPTY_LIST => vm.value(vm.new_list(Vec::new())),
            EMPTY_DICT => vm.value(vm.new_dict()),
            EMPTY_SET => vm.value(vm.new_set()),
            TUPLE1 => vm.value(vm.new_tuple_from(self.pop_array::<1>()?)),
            TUPLE2 => vm.value(vm.new_tuple_from(self.pop_array::<2>()?)),
            TUPLE3 => vm.value(vm.new_tuple_from(self.pop_array::<3>()?)),
            TUPLE => vm.value(vm.new_tuple_from(self.pop_marked()?)),
            LIST => vm.value(self.pop_marked()),
            DICT => {
                let dict = vm.new_dict().into();
                rebuild::assign(vm, &dict, &self.pop_marked()?, "DICT").map(|()| dict)
            }
            FROZENSET => {
                vm.call(&vm.class(Builtin::FrozenSet).to_value(), &[vm.value(self.pop_marked())?])
            }
            DUP => self.top(),
            _ => self.object(opcode),
        }
    }

    /// The instructions that push the result of Python code.
    #[inline(never)]
    fn object(&mut self, opcode: u8) -> PyResult {
        let vm = self.vm;
        match opcode {
            REDUCE => {
                let [function, arguments] = self.pop_array()?;
                let arguments = arguments.downcast::<Tuple>();
                rebuild::reduce(
                    vm,
                    &function,
                    arguments.ok_or_else(|| vm.type_error("argument list must be a tuple"))?,
                )
            }
            NEWOBJ => self
                .pop_array()
                .and_then(|[class, arguments]| rebuild::new_object(vm, class, &arguments, None)),
            NEWOBJ_EX => {
                let [class, arguments, keywords] = self.pop_array()?;
                rebuild::new_object(vm, class, &arguments, Some(&keywords))
            }
            OBJ => match self.pop_marked()?.split_first() {
                Some((class, arguments)) => rebuild::old_instance(vm, class, arguments),
                None => Err(malformed(vm, "unpickling stack underflow")),
            },
            INST => {
                let (arguments, address) = (self.pop_marked()?, self.address("ascii")?);
                rebuild::old_instance(vm, &self.find_class(address)?, &arguments)
            }
            GLOBAL => self.address("utf-8").and_then(|address| self.find_class(address)),
            STACK_GLOBAL => {
                match self.pop_array()?.map(|part| part.exact::<Str>().map(Object::to_ref)) {
                    [Some(module), Some(name)] => self.find_class([module, name]),
                    _ => Err(malformed(vm, "STACK_GLOBAL requires str")),
                }
            }
            EXT1 => self.extension(1),
            EXT2 => self.extension(2),
            EXT4 => self.extension(4),
            BINPERSID => self.pop().and_then(|id| self.persistent(id)),
            NEXT_BUFFER => {
                let buffers = self.settings.buffers.get().ok_or_else(|| {
                    malformed(vm, "pickle stream refers to out-of-band data but no *buffers* argument was given")
                })?;
                vm.next(&buffers)?.ok_or_else(|| malformed(vm, "not enough out-of-band buffers"))
            }
            READONLY_BUFFER => {
                let buffer = self.pop()?;
                let Some(mut view) = View::find(vm, &buffer, request::ANY)? else {
                    return Err(vm.type_error("a bytes-like object is required"));
                };
                Ok(if std::mem::replace(&mut view.is_read_only, true) {
                    buffer
                } else {
                    view.into_value(vm)
                })
            }
            _ => self.old_value(opcode),
        }
    }

    /// The instructions of protocol 0, and the strings of Python 2.
    fn old_value(&mut self, opcode: u8) -> PyResult {
        let (vm, settings) = (self.vm, self.settings);
        let old_string = |bytes: &[u8]| match settings.old_strings.borrow().clone() {
            [encoding, _] if encoding == "bytes" => vm.value(bytes),
            [encoding, errors] => vm.value(codec::decode(vm, bytes, &encoding, &errors)),
        };
        match opcode {
            INT | LONG => match self.word()? {
                digits @ (b"00" | b"01") if opcode == INT => Ok(Value::bool(digits == b"01")),
                digits => int::parse(
                    vm,
                    &vm.value(
                        digits.strip_suffix(b"L").filter(|_| opcode == LONG).unwrap_or(digits),
                    )?,
                    10,
                ),
            },
            FLOAT => float::convert(vm, &vm.value(self.word())?),
            UNICODE => {
                let codec = taipan_text::codec::Codec::RawUnicodeEscape;
                vm.value(codec::decode_text(vm, codec, self.input.line(vm)?, "strict", true)?.0)
            }
            STRING => match self.input.line(vm)? {
                [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => {
                    old_string(&crate::codecs::unescape_bytes(vm, inner, "strict")?)
                }
                _ => Err(malformed(vm, "the STRING opcode argument must be quoted")),
            },
            SHORT_BINSTRING => old_string(self.input.counted(vm, 1)?),
            BINSTRING => old_string(self.signed_count("BINSTRING")?),
            PERSID => match self.input.line(vm)? {
                id if id.is_ascii() => {
                    vm.value(Text::from_trusted_bytes(id)).and_then(|id| self.persistent(id))
                }
                _ => Err(malformed(vm, "persistent IDs in protocol 0 must be ASCII strings")),
            },
            visible @ b' '..0x7f if !b"'\\".contains(&visible) => {
                Err(malformed(vm, format!("invalid load key, '{}'.", char::from(visible))))
            }
            other => Err(malformed(vm, format!("invalid load key, '\\x{other:02x}'."))),
        }
    }

    /// A line that is not empty.
    fn word(&mut self) -> PyResult<&[u8]> {
        Some(self.input.line(self.vm)?)
            .filter(|line| !line.is_empty())
            .ok_or_else(|| truncated(self.vm))
    }

    fn decimal(&mut self) -> PyResult {
        int::parse(self.vm, &self.vm.value(self.word())?, 10)
    }

    /// Data that follows its length in four bytes with a sign.
    fn signed_count(&mut self, instruction: &str) -> PyResult<&[u8]> {
        let size = usize::try_from(self.input.number(self.vm, 4)? as i32);
        let size = size.map_err(|_| {
            malformed(self.vm, format!("{instruction} pickle has negative byte count"))
        })?;
        self.input.take(self.vm, size)
    }

    fn address(&mut self, encoding: &str) -> PyResult<Address> {
        let vm = self.vm;
        let mut line = || codec::decode(vm, self.word()?, encoding, "strict");
        Ok([line()?, line()?])
    }

    fn find_class(&self, address: Address) -> PyResult {
        match self.owner {
            Some(owner) => self.vm.call_method(owner, "find_class", &address.map(Value::from)),
            None => self.settings.find_class(self.vm, address),
        }
    }

    fn persistent(&self, id: Value) -> PyResult {
        self.vm.call_method(
            self.owner.ok_or_else(|| no_persistent_load(self.vm))?,
            "persistent_load",
            &[id],
        )
    }

    /// The class or function that `copyreg` has given a number of `width` bytes.
    fn extension(&mut self, width: usize) -> PyResult {
        let vm = self.vm;
        let code @ 1.. = self.input.number(vm, width)? as i32 else {
            return Err(malformed(vm, "EXT specifies code <= 0"));
        };
        let (key, cache) = (Value::small_int(code), global::registry(vm, "_extension_cache")?);
        if let Some(known) = vm.find_item(&cache, &key)? {
            return Ok(known);
        }
        let address = vm.find_item(&global::registry(vm, "_inverted_registry")?, &key)?;
        let address =
            address.ok_or_else(|| vm.value_error(format!("unregistered extension code {code}")))?;
        let parts = address
            .downcast::<Tuple>()
            .map(|parts| Vec::from_iter(parts.iter().map(Value::as_str)));
        let Some(&[Some(module), Some(name)]) = parts.as_deref() else {
            return Err(
                vm.value_error(format!("_inverted_registry[{code}] isn't a 2-tuple of strings"))
            );
        };
        let found = self.find_class([module.to_ref(), name.to_ref()])?;
        vm.set_item(&cache, &key, &found).map(|()| found)
    }
}
