//! What t-strings make: `Template` and `Interpolation`.

use taipan_object::prelude::*;

use crate::shared::{GENERIC, joined_reprs};

/// Invariant: there is one more string than there are interpolations.
#[derive(Payload)]
#[payload(TEMPLATE)]
struct Template {
    strings: Ref<Tuple>,
    interpolations: Ref<Tuple>,
}

/// The value, the expression, the conversion and the format spec.
#[derive(Payload)]
#[payload(INTERPOLATION)]
struct Interpolation([Value; 4]);

static TEMPLATE: ClassDef = ClassDef::new("string.templatelib.Template")
    .doc("The strings and interpolations of a t-string.")
    .payload::<Template>()
    .members(&[methods::MEMBERS, GENERIC]);

static INTERPOLATION: ClassDef = ClassDef::new("string.templatelib.Interpolation")
    .doc("One replacement field of a t-string.")
    .payload::<Interpolation>()
    .members(&[interpolation::MEMBERS, GENERIC]);

pub(crate) fn new_interpolation(vm: &Vm, parts: [Value; 4]) -> PyResult {
    Ok(vm.new_native(Interpolation(parts)).into())
}

pub(crate) fn new_template(vm: &Vm, strings: Value, interpolations: Value) -> PyResult {
    let (strings, interpolations) = (vm.to_tuple(&strings)?, vm.to_tuple(&interpolations)?);
    if strings.len() != interpolations.len() + 1 {
        return Err(vm.system_error("a template needs one more string than interpolations"));
    }
    Ok(vm.new_native(Template { strings, interpolations }).into())
}

impl Template {
    /// Strings and interpolations by turns.
    fn parts(&self) -> impl Iterator<Item = &Value> {
        let pairs = self.strings.iter().zip(self.interpolations.iter());
        pairs.flat_map(<[&Value; 2]>::from).chain(self.strings.last())
    }

    /// Joins neighbouring strings, and puts an empty one where there is none.
    fn from_parts<'a>(vm: &Vm, parts: impl Iterator<Item = &'a Value>) -> PyResult {
        let (mut strings, mut interpolations, mut text) = (Vec::new(), Vec::new(), TextBuf::new());
        for part in parts {
            if let Some(string) = part.as_str() {
                text.push_text(string);
            } else if part.payload::<Interpolation>().is_some() {
                strings.push(vm.value(std::mem::take(&mut text))?);
                interpolations.push(part.clone());
            } else {
                return Err(vm.type_error(format!(
                    "Template.__new__ *args need to be of type 'str' or 'Interpolation', got {}",
                    vm.type_name(part)
                )));
            }
        }
        strings.push(vm.value(text)?);
        new_template(vm, vm.value(strings)?, vm.value(interpolations)?)
    }
}

#[natives("Template")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, args: Args<'_>) -> PyResult {
        if args.names().is_some() {
            return Err(vm.type_error("Template.__new__ only accepts *args arguments"));
        }
        Template::from_parts(vm, args.values().iter())
    }

    #[method]
    fn __repr__(vm: &Vm, template: &Native<Template>) -> PyResult<String> {
        let strings = vm.repr(template.strings.as_value())?;
        let interpolations = vm.repr(template.interpolations.as_value())?;
        Ok(format!("Template(strings={strings}, interpolations={interpolations})"))
    }

    #[method]
    fn __iter__(vm: &Vm, template: &Native<Template>) -> PyResult {
        let parts = template.parts().filter(|part| part.as_str().is_none_or(|it| !it.is_empty()));
        vm.iterate(vm.new_tuple_from(parts.cloned().collect::<Vec<_>>()).as_value())
    }

    #[method(role = Sequence)]
    fn __add__(vm: &Vm, template: &Native<Template>, value: &Value) -> PyResult {
        let other = value.payload::<Template>().ok_or_else(|| {
            let (class, found) = (TEMPLATE.name, vm.type_name(value));
            vm.type_error(format!("can only concatenate {class} (not \"{found}\") to {class}"))
        })?;
        Template::from_parts(vm, template.parts().chain(other.parts()))
    }

    #[method]
    fn __reduce__(vm: &Vm, template: &Native<Template>) -> PyResult {
        let rebuild = vm.import_from("string.templatelib", "_template_unpickle")?;
        vm.value((rebuild, (strings(template), interpolations(template))))
    }

    #[getter]
    fn strings(template: &Native<Template>) -> Ref<Tuple> {
        template.strings.clone()
    }

    #[getter]
    fn interpolations(template: &Native<Template>) -> Ref<Tuple> {
        template.interpolations.clone()
    }

    /// The value of each interpolation.
    #[getter]
    fn values(vm: &Vm, template: &Native<Template>) -> PyResult<Ref<Tuple>> {
        let values = template.interpolations.iter().map(|part| vm.get_attr(part, "value"));
        Ok(vm.new_tuple_from(values.collect::<PyResult<Vec<_>>>()?))
    }
}

#[natives("Interpolation")]
mod interpolation {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        #[named] value: Value,
        expression: Option<&Str>,
        #[or_none] conversion: Option<&Str>,
        format_spec: Option<&Str>,
    ) -> PyResult {
        if conversion.is_some_and(|letter| !matches!(letter.as_bytes(), b"s" | b"a" | b"r")) {
            return Err(vm.value_error(
                "Interpolation() argument 'conversion' must be one of 's', 'a' or 'r'",
            ));
        }
        let or_empty = |text: Option<&Str>| text.unwrap_or(vm.empty_str()).to_value();
        let conversion = vm.value(conversion)?;
        new_interpolation(vm, [value, or_empty(expression), conversion, or_empty(format_spec)])
    }

    #[constant]
    fn __match_args__() -> (&'static str, &'static str, &'static str, &'static str) {
        ("value", "expression", "conversion", "format_spec")
    }

    #[method]
    fn __repr__(vm: &Vm, interpolation: &Native<Interpolation>) -> PyResult<String> {
        Ok(format!("Interpolation({})", joined_reprs(vm, &interpolation.0)?))
    }

    #[method]
    fn __reduce__(vm: &Vm, interpolation: &Native<Interpolation>) -> PyResult {
        vm.value((vm.class(&INTERPOLATION), vm.new_tuple(&interpolation.0)))
    }

    #[getter]
    fn value(interpolation: &Native<Interpolation>) -> &Value {
        &interpolation.0[0]
    }

    #[getter]
    fn expression(interpolation: &Native<Interpolation>) -> &Value {
        &interpolation.0[1]
    }

    #[getter]
    fn conversion(interpolation: &Native<Interpolation>) -> &Value {
        &interpolation.0[2]
    }

    #[getter]
    fn format_spec(interpolation: &Native<Interpolation>) -> &Value {
        &interpolation.0[3]
    }
}
