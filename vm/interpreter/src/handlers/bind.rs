//! Matching a call's arguments to a Python function's parameters, with every error that can have.

use std::ops::Range;

use taipan_bytecode::flags::{VAR_ARGS, VAR_KEYWORDS};
use taipan_object::prelude::*;

use super::prepare;
use crate::frame::Fp;

impl Fp {
    /// Pushes a frame for `function(first, *args)`, at its first op.
    #[inline(always)]
    pub fn push(
        vm: &Vm,
        function: &Function,
        first: Option<&Value>,
        args: Args<'_>,
    ) -> PyResult<Fp> {
        Fp::try_push(vm, function, first, args)
            .map_or_else(|| Fp::push_any(vm, function, first, args.values(), args.names()), Ok)
    }

    #[inline(never)]
    fn push_any(
        vm: &Vm,
        function: &Function,
        first: Option<&Value>,
        values: &[Value],
        names: Option<&Tuple>,
    ) -> PyResult<Fp> {
        let (code, args) = (function.code(), Args::from_parts(values, names));
        let prepared = prepare(vm, &code)?;
        let frame = Fp::push_with(vm, function, prepared, |locals| {
            Binding { vm, function, code: &code, locals }.bind(first, args)
        })?;
        if code.calls_left.get() == 0 {
            super::tier::heat(vm, frame);
        }
        Ok(frame)
    }
}

struct Binding<'a> {
    vm: &'a Vm,
    function: &'a Function,
    code: &'a Code,
    locals: &'a [Field],
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Binding<'_> {
    fn positional(&self) -> Range<usize> {
        0..self.code.outline.arg_count as usize
    }

    fn keyword_only(&self) -> Range<usize> {
        self.positional().end..self.positional().end + self.code.outline.keyword_only_count as usize
    }

    fn bind(&self, first: Option<&Value>, args: Args<'_>) -> PyResult<()> {
        let given = usize::from(first.is_some()) + args.positional().len();
        let mut values = first.into_iter().chain(args.positional());
        self.locals[self.positional()]
            .iter()
            .zip(&mut values)
            .for_each(|(local, value)| local.set(value.clone()));
        let mut variadic = self.locals[self.keyword_only().end..].iter();
        let surplus = given.saturating_sub(self.positional().end);
        if let Some(local) = self.code.has_flag(VAR_ARGS).then(|| variadic.next()).flatten() {
            local.set(
                self.vm
                    .new_tuple_from(
                        (0..surplus).map(|_| values.next().cloned().unwrap_or_default()),
                    )
                    .into(),
            );
        }
        let extra_keywords = self.code.has_flag(VAR_KEYWORDS).then(|| self.vm.new_dict());
        if let Some((keywords, local)) = extra_keywords.as_ref().zip(variadic.next()) {
            local.set(keywords.to_value());
        }
        for (name, value) in args.keywords().iter() {
            match (self.find_parameter(name)?, &extra_keywords) {
                (Some(index), _) if self.locals[index].is_empty() => {
                    self.locals[index].set(value.clone())
                }
                (Some(_), _) => {
                    return Err(self.complain(format!("got multiple values for argument '{name}'")));
                }
                (None, Some(keywords)) => keywords.set(self.vm, &name.to_value(), value.clone())?,
                (None, None) => return Err(self.unexpected_keyword(name, args.keywords())),
            }
        }
        if surplus > 0 && !self.code.has_flag(VAR_ARGS) {
            return Err(self.too_many(given));
        }
        if given < self.positional().end {
            self.fill_defaults(given)?;
        }
        if self.keyword_only().is_empty() { Ok(()) } else { self.fill_keyword_defaults() }
    }

    fn find_parameter(&self, name: &Str) -> PyResult<Option<usize>> {
        let mut named = self.code.outline.positional_only_count as usize..self.keyword_only().end;
        let names = self.code.local_names();
        if let Some(index) = named.clone().find(|index| names[*index].is_object(name)) {
            return Ok(Some(index));
        }
        if name.is_interned() {
            return Ok(None);
        }
        let matches = |index: usize| {
            self.vm.same_or_equal(&name.to_value(), &names[index]).map(|it| it.then_some(index))
        };
        named.find_map(|index| matches(index).transpose()).transpose()
    }

    fn fill_defaults(&self, given: usize) -> PyResult<()> {
        let parameters = &self.locals[given..self.positional().end];
        let defaults = self.function.defaults.get();
        for (local, default) in
            parameters.iter().rev().zip(defaults.iter().flat_map(|it| it.iter().rev()))
        {
            if local.is_empty() {
                local.set(default.clone());
            }
        }
        self.check_bound(given..self.positional().end, "positional")
    }

    fn fill_keyword_defaults(&self) -> PyResult<()> {
        if let Some(defaults) = self.function.keyword_defaults.get() {
            for index in self.keyword_only().filter(|index| self.locals[*index].is_empty()) {
                self.locals[index].replace(defaults.get(self.vm, &self.code.local_names()[index])?);
            }
        }
        self.check_bound(self.keyword_only(), "keyword-only")
    }

    fn check_bound(&self, parameters: Range<usize>, kind: &str) -> PyResult<()> {
        if self.locals[parameters.clone()].iter().any(Field::is_empty) {
            Err(self.missing(parameters, kind))
        } else {
            Ok(())
        }
    }

    #[cold]
    fn missing(&self, parameters: Range<usize>, kind: &str) -> Raised {
        let missing = parameters.filter(|index| self.locals[*index].is_empty());
        let names: Vec<String> =
            missing.map(|index| self.vm.describe(&self.code.local_names()[index])).collect();
        let listed = match &names[..] {
            [] | [_] => names.concat(),
            [first, second] => format!("{first} and {second}"),
            [most @ .., last] => format!("{}, and {last}", most.join(", ")),
        };
        self.complain(format!(
            "missing {} required {kind} argument{}: {listed}",
            names.len(),
            plural(names.len())
        ))
    }

    #[cold]
    fn complain(&self, complaint: String) -> Raised {
        self.vm.type_error(format!("{}() {complaint}", self.function.qualified_name()))
    }

    #[cold]
    fn unexpected_keyword(&self, name: &Str, keywords: Keywords<'_>) -> Raised {
        let names =
            self.code.local_names()[..self.keyword_only().end].iter().filter_map(Value::as_str);
        let (positional_only, named): (Vec<_>, Vec<_>) = names
            .enumerate()
            .partition(|(index, _)| *index < self.code.outline.positional_only_count as usize);
        let misplaced = positional_only
            .iter()
            .filter(|(_, name)| keywords.iter().any(|(it, _)| it.text() == name.text()));
        let misplaced: Vec<String> = misplaced.map(|(_, name)| name.to_string()).collect();
        if !misplaced.is_empty() {
            let names = misplaced.join(", ");
            return self.complain(format!(
                "got some positional-only arguments passed as keyword arguments: '{names}'"
            ));
        }
        let nearest =
            taipan_text::suggest::nearest(name, named.iter().map(|(_, name)| name.text()));
        let hint = nearest.map(|name| format!(". Did you mean '{name}'?")).unwrap_or_default();
        self.complain(format!("got an unexpected keyword argument '{name}'{hint}"))
    }

    #[cold]
    fn too_many(&self, given: usize) -> Raised {
        let most = self.positional().end;
        let takes = match self.function.defaults.get().map_or(0, |defaults| defaults.len()) {
            0 => format!("{most} positional argument{}", plural(most)),
            optional => {
                format!("from {} to {most} positional arguments", most as isize - optional as isize)
            }
        };
        let got =
            match self.locals[self.keyword_only()].iter().filter(|local| !local.is_empty()).count()
            {
                0 => format!("{given} {}", if given == 1 { "was" } else { "were" }),
                keywords => format!(
                    "{given} positional argument{} (and {keywords} keyword-only argument{}) were",
                    plural(given),
                    plural(keywords)
                ),
            };
        self.complain(format!("takes {takes} but {got} given"))
    }
}
