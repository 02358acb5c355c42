//! Writing one value as JSON.

use std::slice;

use taipan_builtins::{int, list};
use taipan_object::native::Member;
use taipan_object::prelude::*;
use taipan_text::format;

use super::string;

pub(super) static ENCODER: ClassDef = ClassDef::new("_json.Encoder")
    .doc("Writes values as JSON with the settings of an encoder.")
    .payload::<Encoder>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(ENCODER)]
struct Encoder {
    detects_cycles: bool,
    default: Value,
    quote: Value,
    /// Set if `quote` is one of this module's functions, which then need not be called.
    is_ascii_only: Option<bool>,
    indent: Option<Ref<Str>>,
    key_separator: Ref<Str>,
    item_separator: Ref<Str>,
    sorts_keys: bool,
    skips_keys: bool,
    allows_nan: bool,
}

struct Writer<'a> {
    vm: &'a Vm,
    settings: &'a Encoder,
    out: TextBuf,
    level: usize,
    /// The ids of the values that are being written.
    open: Vec<u64>,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> PyResult<()> {
        if let Some(text) = value.as_str() {
            return self.string(text);
        }
        if self.scalar(value)? {
            return Ok(());
        }
        self.vm.check_stack()?;
        self.vm.poll()?;
        if self.settings.detects_cycles && self.open.contains(&value.id()) {
            return Err(self.vm.value_error("Circular reference detected"));
        }
        self.open.push(value.id());
        if let Some(dict) = value.downcast::<Dict>() {
            self.object(value, dict)?;
        } else if value.downcast::<List>().is_some() || value.downcast::<Tuple>().is_some() {
            self.array(value)?;
        } else {
            let substitute = self.vm.call(&self.settings.default, slice::from_ref(value))?;
            self.value(&substitute).map_err(|raised| self.explain(raised, value, "object"))?;
        }
        self.open.pop();
        Ok(())
    }

    #[cold]
    fn explain(&self, raised: Raised, container: &Value, part: &str) -> Raised {
        let class = self.vm.full_class_name(&self.vm.class_of(container));
        self.vm.with_note(raised, &format!("when serializing {class} {part}"))
    }

    fn string(&mut self, text: &Str) -> PyResult<()> {
        let vm = self.vm;
        if let Some(is_ascii_only) = self.settings.is_ascii_only {
            string::write(&mut self.out, text, is_ascii_only);
            return Ok(());
        }
        let quoted = vm.call(&self.settings.quote, &[text.to_value()])?;
        let refuse = || {
            vm.type_error(format!("encoder() must return a string, not {}", vm.type_name(&quoted)))
        };
        self.out.push_text(quoted.as_str().ok_or_else(refuse)?);
        Ok(())
    }

    /// Writes `None`, a bool or a number, and says whether the value was one.
    fn scalar(&mut self, value: &Value) -> PyResult<bool> {
        let (vm, out) = (self.vm, &mut self.out);
        match (value.as_bool(), value.as_int(), value.as_float()) {
            (Some(truth), ..) => out.push_str(if truth { "true" } else { "false" }),
            (_, Some(Int::Small(small)), _) => format::decimal(out, small),
            (_, Some(big), _) => out.push_str(&int::decimal(vm, big)?),
            (.., Some(number)) if number.is_finite() => format::float_repr(out, number),
            (.., Some(_)) if !self.settings.allows_nan => {
                let shown = vm.repr(value)?;
                return Err(vm.value_error(format!(
                    "Out of range float values are not JSON compliant: {shown}"
                )));
            }
            (.., Some(f64::INFINITY)) => out.push_str("Infinity"),
            (.., Some(f64::NEG_INFINITY)) => out.push_str("-Infinity"),
            (.., Some(_)) => out.push_str("NaN"),
            _ if value.is_none() => out.push_str("null"),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn break_line(&mut self) {
        if let Some(indent) = &self.settings.indent {
            self.out.push_str("\n");
            (0..self.level).for_each(|_| self.out.push_short(indent));
        }
    }

    /// Calls `write` for each member, with what goes around and between them.
    #[inline(always)]
    fn members<T>(
        &mut self,
        [open, close]: [&str; 2],
        members: impl Iterator<Item = T>,
        write: impl Fn(&mut Self, usize, T) -> PyResult<()>,
    ) -> PyResult<()> {
        self.out.push_str(open);
        let mut is_empty = true;
        self.level += 1;
        for (position, member) in members.enumerate() {
            if !std::mem::take(&mut is_empty) {
                self.out.push_short(&self.settings.item_separator);
            }
            self.vm.check_limits()?;
            self.break_line();
            write(self, position, member)?;
        }
        self.level -= 1;
        if !is_empty {
            self.break_line();
        }
        self.out.push_str(close);
        Ok(())
    }

    fn array(&mut self, array: &Value) -> PyResult<()> {
        let items = array.exact::<List>().map_or_else(
            || self.vm.to_vec(array).map(|it| self.vm.new_list(it)),
            |it| Ok(it.to_ref()),
        )?;
        self.members(["[", "]"], items.iter(), |writer, position, item| {
            writer
                .value(&item)
                .map_err(|raised| writer.explain(raised, array, &format!("item {position}")))
        })
    }

    fn object(&mut self, object: &Value, dict: &Dict) -> PyResult<()> {
        let vm = self.vm;
        if dict.is_empty() || object.is_exactly(Builtin::Dict) && !self.settings.sorts_keys {
            return self.pairs(object, dict.iter());
        }
        if let Some(pairs) = object.exact().and_then(sorted_by_name) {
            return self.pairs(object, pairs.into_iter());
        }
        let items = vm.new_list(vm.to_vec(&vm.call_method(object, "items", &[])?)?);
        if self.settings.sorts_keys {
            list::sort(vm, &items, None, false)?;
        }
        let pairs = items.iter().map(|item| match item.downcast::<Tuple>().map(|pair| &pair[..]) {
            Some([key, value]) => Ok((key.clone(), value.clone())),
            _ => Err(vm.value_error("items must return 2-tuples")),
        });
        self.pairs(object, pairs.collect::<PyResult<Vec<_>>>()?.into_iter())
    }

    fn pairs(
        &mut self,
        object: &Value,
        pairs: impl Iterator<Item = (Value, Value)>,
    ) -> PyResult<()> {
        let (vm, settings) = (self.vm, self.settings);
        let is_key = |key: &Value| {
            key.as_str().is_some()
                || key.is_none()
                || key.as_int().is_some()
                || key.as_float().is_some()
        };
        self.members(
            ["{", "}"],
            pairs.filter(|(key, _)| !settings.skips_keys || is_key(key)),
            |writer, _, (key, value)| {
                writer.key(&key)?;
                writer.out.push_short(&settings.key_separator);
                writer.value(&value).map_err(|raised| {
                    let error = vm.catch(raised);
                    let part = format!("item {}", vm.describe(&key));
                    writer.explain(vm.rethrow(error), object, &part)
                })
            },
        )
    }

    fn key(&mut self, key: &Value) -> PyResult<()> {
        if let Some(text) = key.as_str() {
            return self.string(text);
        }
        self.out.push_str("\"");
        if !self.scalar(key)? {
            let found = self.vm.class_of(key).name();
            return Err(self
                .vm
                .type_error(format!("keys must be str, int, float, bool or None, not {found}")));
        }
        self.out.push_str("\"");
        Ok(())
    }
}

/// The items in the order of their keys, if those are a few exact strings.
fn sorted_by_name(dict: &Dict) -> Option<Vec<(Value, Value)>> {
    const MOST_ITEMS: usize = 1 << 10;
    let mut pairs = Vec::with_capacity(Some(dict.len()).filter(|len| *len <= MOST_ITEMS)?);
    pairs.extend(dict.iter());
    pairs.iter().all(|(key, _)| key.exact::<Str>().is_some()).then_some(())?;
    pairs.sort_unstable_by(|(a, _), (b, _)| {
        a.as_str().map(Str::text).cmp(&b.as_str().map(Str::text))
    });
    Some(pairs)
}

/// Whether the function escapes all but ASCII, if it is one of this module's.
fn escaping_of(quote: &Value) -> Option<bool> {
    let definition = quote.downcast::<NativeFunction>()?.definition;
    let mut ours = super::MODULE.members.iter().copied().flatten().filter_map(Member::function);
    let is_ours = ours.any(|function| std::ptr::eq(function, definition));
    definition
        .name
        .strip_prefix("encode_basestring")
        .filter(|_| is_ours)
        .map(|suffix| !suffix.is_empty())
}

#[natives("make_encoder")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        #[named] markers: &Value,
        default: Value,
        encoder: Value,
        indent: &Value,
        key_separator: Ref<Str>,
        item_separator: Ref<Str>,
        sort_keys: bool,
        skipkeys: bool,
        allow_nan: bool,
    ) -> PyResult<Ref<Native<Encoder>>> {
        if !markers.is_none() && markers.downcast::<Dict>().is_none() {
            let found = vm.type_name(markers);
            return Err(vm.type_error(format!(
                "make_encoder() argument 1 must be dict or None, not {found}"
            )));
        }
        let indent =
            indent.unless_none().cloned().map(Value::into_ref).transpose().map_err(|other| {
                vm.type_error(format!(
                    "make_encoder() argument 4 must be str or None, not {}",
                    vm.type_name(&other)
                ))
            })?;
        Ok(vm.new_native(Encoder {
            detects_cycles: !markers.is_none(),
            default,
            is_ascii_only: escaping_of(&encoder),
            quote: encoder,
            indent,
            key_separator,
            item_separator,
            sorts_keys: sort_keys,
            skips_keys: skipkeys,
            allows_nan: allow_nan,
        }))
    }

    #[method]
    fn __call__(
        vm: &Vm,
        settings: &Native<Encoder>,
        #[named] obj: &Value,
        #[name("_current_indent_level")] level: isize,
    ) -> PyResult<(TextBuf,)> {
        let (out, level) = (TextBuf::with_capacity(256), level.max(0) as usize);
        let mut writer = Writer { vm, settings, out, level, open: Vec::new() };
        writer.value(obj).map(|()| (writer.out,))
    }
}
