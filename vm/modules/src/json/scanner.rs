//! Reading one JSON value.

use taipan_builtins::int;
use taipan_object::prelude::*;
use taipan_text::{number, scan};

use super::{string, syntax_error};

pub(super) static SCANNER: ClassDef = ClassDef::new("_json.Scanner")
    .doc("Reads JSON values with the hooks of a decoder.")
    .payload::<Scanner>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(SCANNER)]
struct Scanner {
    is_strict: bool,
    object_hook: Value,
    object_pairs_hook: Value,
    parse_float: Value,
    parse_int: Value,
    parse_constant: Value,
}

struct Reader<'a> {
    vm: &'a Vm,
    hooks: &'a Scanner,
    document: &'a Str,
    /// A byte offset.
    at: usize,
    keys: &'a RecentKeys,
    /// Those of the objects that are still open, so that each dict is made at its final size.
    members: Vec<(Value, Value)>,
}

/// Keys repeat, and programs look them up with constants. This spares hashing one to intern it.
struct RecentKeys([Field<Ref<Str>>; 256]);

impl RecentKeys {
    const LONGEST: usize = 64;

    #[inline]
    fn intern(&self, vm: &Vm, text: &Text) -> Ref<Str> {
        let bytes = text.as_bytes();
        if !(1..=RecentKeys::LONGEST).contains(&bytes.len()) {
            return vm.intern(text);
        }
        let samples = [0, bytes.len() / 2, bytes.len().saturating_sub(2), bytes.len() - 1];
        let sampled =
            u32::from_le_bytes(samples.map(|at| bytes[at])).wrapping_add(bytes.len() as u32);
        let recent = &self.0[(sampled.wrapping_mul(0x9e37_79b9) >> 24) as usize];
        recent.get().filter(|key| scan::are_same(key.as_bytes(), bytes)).unwrap_or_else(|| {
            let key = vm.intern(text);
            recent.set(key.clone());
            key
        })
    }
}

impl<'a> Reader<'a> {
    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.document.as_bytes()[self.at..]
    }

    #[inline(always)]
    fn skip(&mut self, word: &str) -> bool {
        let is_there = self.rest().starts_with(word.as_bytes());
        self.at += if is_there { word.len() } else { 0 };
        is_there
    }

    #[inline]
    fn skip_space(&mut self) {
        self.at += self
            .rest()
            .iter()
            .take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'))
            .count();
    }

    #[inline(always)]
    fn expect(&mut self, word: &str, complaint: &str) -> PyResult<()> {
        if self.skip(word) {
            Ok(())
        } else {
            Err(syntax_error(self.vm, complaint, self.document, self.at))
        }
    }

    fn value(&mut self) -> PyResult {
        match self.rest().first() {
            Some(b'"') => {
                self.at += 1;
                self.string(|vm, text| vm.new_str(text))
            }
            Some(b'{') => self.object(),
            Some(b'[') => self.array(),
            Some(b'n') if self.skip("null") => Ok(Value::NONE),
            Some(b't') if self.skip("true") => Ok(Value::TRUE),
            Some(b'f') if self.skip("false") => Ok(Value::FALSE),
            _ => self.number().unwrap_or_else(|| self.constant()),
        }
    }

    #[inline]
    fn string(&mut self, make: impl Fn(&Vm, &Text) -> Ref<Str>) -> PyResult {
        let text;
        (text, self.at) = string::read(self.vm, self.document, self.at, self.hooks.is_strict)?;
        Ok(make(self.vm, &text).into())
    }

    fn constant(&mut self) -> PyResult {
        let vm = self.vm;
        match ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| self.skip(word)) {
            Some(word) => vm.call(&self.hooks.parse_constant, &[vm.value(word)?]),
            None => Err(vm.stop_iteration(vm.value(self.document.index_at(self.at))?)),
        }
    }

    /// `None` unless a number starts here.
    fn number(&mut self) -> Option<PyResult> {
        let (vm, rest) = (self.vm, self.rest());
        let digits_end = |start: usize| {
            let count = rest.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(start + count)
        };
        let sign = usize::from(rest.starts_with(b"-"));
        let whole = if rest.get(sign) == Some(&b'0') { sign + 1 } else { digits_end(sign)? };
        let fraction = rest[whole..]
            .starts_with(b".")
            .then(|| digits_end(whole + 1))
            .flatten()
            .unwrap_or(whole);
        let end = match rest[fraction..] {
            [b'e' | b'E', b'+' | b'-', ..] => digits_end(fraction + 2),
            [b'e' | b'E', ..] => digits_end(fraction + 1),
            _ => None,
        };
        let literal = &rest[..end.unwrap_or(fraction)];
        self.at += literal.len();
        let (hook, usual) = match literal.len() == whole {
            true => (&self.hooks.parse_int, Builtin::Int),
            false => (&self.hooks.parse_float, Builtin::Float),
        };
        let text = || Value::from(vm.new_str(Text::from_trusted_bytes(literal)));
        Some(match usual {
            _ if !hook.is_object(vm.class(usual)) => vm.call(hook, &[text()]),
            Builtin::Float => vm.value(number::parse_float(literal)),
            _ if whole > 18 => int::parse(vm, &text(), 10),
            _ => {
                let size = literal[sign..]
                    .iter()
                    .fold(0, |size, digit| size * 10 + i64::from(digit - b'0'));
                Ok(vm.new_int(if sign == 1 { -size } else { size }))
            }
        })
    }

    /// Calls `member` at each one between the bracket here and `close`.
    #[inline(always)]
    fn members(
        &mut self,
        close: &str,
        noun: &str,
        mut member: impl FnMut(&mut Self) -> PyResult<()>,
    ) -> PyResult<()> {
        self.vm.check_stack()?;
        self.at += 1;
        self.skip_space();
        if self.skip(close) {
            return Ok(());
        }
        loop {
            member(self)?;
            self.vm.poll()?;
            self.skip_space();
            if self.skip(close) {
                return Ok(());
            }
            let comma = self.at;
            self.expect(",", "Expecting ',' delimiter")?;
            self.skip_space();
            if self.skip(close) {
                let complaint = format!("Illegal trailing comma before end of {noun}");
                return Err(syntax_error(self.vm, &complaint, self.document, comma));
            }
        }
    }

    fn array(&mut self) -> PyResult {
        let items = self.vm.new_list(Vec::new());
        self.members("]", "array", |reader| items.push(reader.vm, reader.value()?))
            .map(|()| items.into())
    }

    fn object(&mut self) -> PyResult {
        let (vm, hooks, start) = (self.vm, self.hooks, self.members.len());
        self.members("}", "object", |reader| {
            reader.expect("\"", "Expecting property name enclosed in double quotes")?;
            let keys = reader.keys;
            let key = reader.string(|vm, text| keys.intern(vm, text))?;
            reader.skip_space();
            reader.expect(":", "Expecting ':' delimiter")?;
            reader.skip_space();
            let value = reader.value()?;
            reader.members.push_metered((key, value));
            Ok(())
        })?;
        let members = self.members.drain(start..);
        if let Some(hook) = hooks.object_pairs_hook.unless_none() {
            let pairs = members.map(|pair| vm.new_tuple_of::<2>(pair.into()).into());
            return vm.call(hook, &[vm.new_list(pairs.collect()).into()]);
        }
        vm.check_room_for_library(2 * size_of_val(members.as_slice()))?;
        let dict = vm.new_dict_with_capacity(members.len());
        for (key, value) in members {
            dict.set(vm, &key, value)?;
        }
        match hooks.object_hook.unless_none() {
            Some(hook) => vm.call(hook, &[dict.into()]),
            None => Ok(dict.into()),
        }
    }
}

#[natives("make_scanner")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, #[named] context: &Value) -> PyResult<Ref<Native<Scanner>>> {
        let setting = |name: &str| vm.get_attr(context, name);
        Ok(vm.new_native(Scanner {
            is_strict: vm.is_true(&setting("strict")?)?,
            object_hook: setting("object_hook")?,
            object_pairs_hook: setting("object_pairs_hook")?,
            parse_float: setting("parse_float")?,
            parse_int: setting("parse_int")?,
            parse_constant: setting("parse_constant")?,
        }))
    }

    #[method]
    fn __call__(
        vm: &Vm,
        hooks: &Native<Scanner>,
        #[named] string: &Value,
        idx: isize,
    ) -> PyResult<(Value, usize)> {
        let document = string::first_argument(vm, string)?;
        let start = usize::try_from(idx).map_err(|_| vm.value_error("idx cannot be negative"))?;
        let keys = vm.state_or_else(|| RecentKeys([const { Field::empty() }; _]));
        let (at, members) = (document.offset_of(start), Vec::new());
        let mut reader = Reader { vm, hooks, document, at, keys, members };
        Ok((reader.value()?, document.index_at(reader.at)))
    }
}
