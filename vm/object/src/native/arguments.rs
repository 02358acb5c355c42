//! The arguments of a call, and matching them to a native function's parameters.

use taipan_text::Text;

use crate::types::{Dict, Str, Tuple};
use crate::{PyResult, Raised, Ref, Value, Vm};

/// Positional arguments, followed by one value for each keyword name.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    values: &'a [Value],
    names: Option<&'a Tuple>,
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn new(positional: &'a [Value]) -> Args<'a> {
        Args { values: positional, names: None }
    }

    /// `names` are the strings that name the last of the `values`.
    #[inline(always)]
    pub fn with_names(values: &'a [Value], names: Option<&'a Tuple>) -> Args<'a> {
        Args { values, names: names.filter(|names| !names.is_empty()) }
    }

    /// From [`Args::values`] and [`Args::names`].
    #[inline(always)]
    pub fn from_parts(values: &'a [Value], names: Option<&'a Tuple>) -> Args<'a> {
        Args { values, names }
    }

    #[inline(always)]
    pub fn values(self) -> &'a [Value] {
        self.values
    }

    #[inline(always)]
    pub fn names(self) -> Option<&'a Tuple> {
        self.names
    }

    #[inline(always)]
    pub fn positional(self) -> &'a [Value] {
        &self.values[..self.values.len() - self.names.map_or(0, |names| names.len())]
    }

    #[inline]
    pub fn keywords(self) -> Keywords<'a> {
        let names = self.names.map_or(&[][..], |names| names);
        Keywords { names, values: &self.values[self.values.len() - names.len()..] }
    }

    pub fn is_empty(self) -> bool {
        self.values.is_empty()
    }

    /// The first positional argument and all the others.
    #[inline]
    pub fn split_first(self) -> Option<(&'a Value, Args<'a>)> {
        Some((self.positional().first()?, Args { values: &self.values[1..], ..self }))
    }

    /// Calls `with` with one more positional argument in front.
    #[inline]
    pub fn prepending<T>(self, first: &Value, with: impl FnOnce(Args<'_>) -> T) -> T {
        let names = self.names;
        match self.values {
            [] => with(Args { values: std::slice::from_ref(first), names }),
            [second] => with(Args { values: &[first.clone(), second.clone()], names }),
            rest => with(Args { values: &[std::slice::from_ref(first), rest].concat(), names }),
        }
    }

    /// The argument of each parameter of the signature, or `None` where an optional one has none.
    #[inline(always)]
    pub fn bind<const N: usize>(
        self,
        vm: &Vm,
        signature: &Signature,
    ) -> PyResult<[Option<&'a Value>; N]> {
        let count = self.values.len();
        if self.names.is_none()
            && (count <= signature.positional || signature.takes_rest)
            && signature.required >> count.min(signature.positional) == 0
        {
            return Ok(std::array::from_fn(|index| {
                self.values.get(index).filter(|_| index < signature.positional)
            }));
        }
        let mut bound = [None; N];
        signature.bind(vm, self, &mut bound)?;
        Ok(bound)
    }
}

#[derive(Clone, Copy)]
pub struct Keywords<'a> {
    names: &'a [Value],
    values: &'a [Value],
}

impl<'a> Keywords<'a> {
    pub fn is_empty(self) -> bool {
        self.names.is_empty()
    }

    pub fn len(self) -> usize {
        self.names.len()
    }

    pub fn iter(self) -> impl Iterator<Item = (&'a Str, &'a Value)> {
        self.names.iter().zip(self.values).filter_map(|(name, value)| Some((name.as_str()?, value)))
    }

    pub fn get(self, wanted: &str) -> Option<&'a Value> {
        self.iter().find(|(name, _)| name.text() == wanted).map(|(_, value)| value)
    }

    pub fn to_dict(self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let dict = vm.new_dict();
        self.names
            .iter()
            .zip(self.values)
            .try_for_each(|(name, value)| dict.set(vm, name, value.clone()))?;
        Ok(dict)
    }
}

/// The parameters of a native function: positional-only, then those with names, then keyword-only.
pub struct Signature {
    pub name: &'static str,
    /// The class or module, or empty.
    pub owner: &'static str,
    pub parameters: &'static [&'static str],
    pub positional_only: usize,
    /// How many may be given by position.
    pub positional: usize,
    /// One bit for each parameter.
    pub required: u64,
    pub takes_rest: bool,
    pub takes_keywords: bool,
    pub is_slot: bool,
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Signature {
    #[inline(never)]
    fn bind<'a>(&self, vm: &Vm, args: Args<'a>, bound: &mut [Option<&'a Value>]) -> PyResult<()> {
        let (name, given) = (self.name, args.positional().len());
        let has_names = self.positional_only < self.parameters.len();
        if args.names.is_some() && !has_names && !self.takes_keywords {
            let name = if self.is_slot { format!("wrapper {name}") } else { self.qualified_name() };
            return Err(vm.type_error(format!("{name}() takes no keyword arguments")));
        }
        let least = (self.required.trailing_ones() as usize).min(self.positional_only);
        let is_too_many = given > self.positional
            || args.values.len() > self.parameters.len() && !self.takes_keywords;
        if given < least || is_too_many && !self.takes_rest {
            return Err(self.wrong_count(vm, args, least));
        }
        bound[..self.positional]
            .iter_mut()
            .zip(args.positional())
            .for_each(|(slot, value)| *slot = Some(value));
        let mut unknown = None;
        for (keyword, value) in args.keywords().iter() {
            let mut named = self.positional_only..self.parameters.len();
            match named.find(|index| keyword.text() == self.parameters[*index]) {
                Some(index) if bound[index].is_none() => bound[index] = Some(value),
                Some(index) => {
                    return Err(vm.type_error(format!(
                        "argument for {name}() given by name ('{keyword}') and position ({})",
                        index + 1
                    )));
                }
                None => unknown = unknown.or(Some(keyword)),
            }
        }
        if let Some(index) = (0..bound.len())
            .find(|index| bound[*index].is_none() && self.required >> index & 1 != 0)
        {
            let parameter = self.parameters[index];
            return Err(vm.type_error(format!(
                "{name}() missing required argument '{parameter}' (pos {})",
                index + 1
            )));
        }
        match unknown.filter(|_| !self.takes_keywords) {
            Some(keyword) => {
                let names = self.parameters[self.positional_only..].iter().map(|&it| Text::new(it));
                let hint = taipan_text::suggest::nearest(keyword.text(), names)
                    .map(|nearest| format!(". Did you mean '{nearest}'?"));
                Err(vm.type_error(format!(
                    "{name}() got an unexpected keyword argument '{keyword}'{}",
                    hint.unwrap_or_default()
                )))
            }
            None => Ok(()),
        }
    }

    fn qualified_name(&self) -> String {
        if self.owner.is_empty() {
            self.name.to_owned()
        } else {
            format!("{}.{}", self.owner, self.name)
        }
    }

    #[cold]
    fn wrong_count(&self, vm: &Vm, args: Args<'_>, least: usize) -> Raised {
        let (name, given, most) = (self.name, args.positional().len(), self.positional);
        let limit = if given < least { least } else { most };
        let is_exact = self.required.trailing_ones() as usize >= most && !self.takes_rest;
        let bound = if given < least { "at least " } else { "at most " };
        let arguments = format!("argument{}", plural(limit));
        // Without keywords, these two are worded as if their parameters had no names.
        let is_nameless = matches!(name, "str" | "int") && args.names.is_none();
        vm.type_error(if self.positional_only < self.parameters.len() && !is_nameless {
            let total = self.parameters.len();
            if args.values.len() > total && !self.takes_rest {
                format!(
                    "{name}() takes at most {total} {}argument{} ({} given)",
                    if given == 0 { "keyword " } else { "" },
                    plural(total),
                    args.values.len()
                )
            } else if most == 0 {
                format!("{name}() takes no positional arguments")
            } else {
                let bound =
                    if is_exact && (given > most || least == most) { "exactly " } else { bound };
                format!("{name}() takes {bound}{limit} positional {arguments} ({given} given)")
            }
        } else if self.is_slot && is_exact {
            format!("expected {limit} {arguments}, got {given}")
        } else if matches!(name, "__pow__" | "__rpow__") {
            format!("expected 1 or 2 arguments, got {given}")
        } else if is_exact && most <= 1 {
            let expected = if most == 0 { "no arguments" } else { "exactly one argument" };
            format!("{}() takes {expected} ({given} given)", self.qualified_name())
        } else {
            format!(
                "{name} expected {}{limit} {arguments}, got {given}",
                if is_exact { "" } else { bound }
            )
        })
    }
}
