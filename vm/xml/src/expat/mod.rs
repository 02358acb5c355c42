//! `pyexpat`.

mod handlers;
mod parser;

use taipan_object::prelude::*;

use crate::bridge::{OptionalText, VERSION};
use crate::parser::{Amplification, Code, Parser, Settings};
use parser::{XML_PARSER, XmlParser};

pub static MODULE: ModuleDef = ModuleDef::new(
    "pyexpat",
    "A parser of XML that does not validate, with the interface of Expat.",
)
.members(&[functions::MEMBERS])
.classes(&[&EXPAT_ERROR])
.init(add_submodules);

static EXPAT_ERROR: ClassDef = ClassDef::new("xml.parsers.expat.ExpatError")
    .bases(&[Builtin::Exception.id()])
    .subclassable()
    .with_weak_references();

fn add_submodules(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let add = |name: &str, doc: &str| -> PyResult<Ref<Dict>> {
        let full_name = vm.new_str(&format!("pyexpat.{name}"));
        let module = vm.new_module(&full_name)?;
        module.namespace.set_name(Name::__doc__, vm.value(doc)?);
        namespace.set_name(name, module.to_value());
        vm.set_item(&vm.import_from("sys", "modules")?, full_name.as_value(), module.as_value())?;
        Ok(module.namespace.clone())
    };
    let errors =
        add("errors", "The message of each error, and the tables between messages and codes.")?;
    let (codes, messages) = (vm.new_dict(), vm.new_dict());
    for (code, name, message) in Code::ALL {
        let (number, message) = (vm.value(code.number())?, vm.value(*message)?);
        errors.set_name(*name, message.clone());
        codes.set(vm, &message, number.clone())?;
        messages.set(vm, &number, message)?;
    }
    errors.set_name("codes", codes.into());
    errors.set_name("messages", messages.into());
    let model = add("model", "The kinds and the quantifiers in the content model of an element.")?;
    for (name, number) in ["EMPTY", "ANY", "MIXED", "NAME", "CHOICE", "SEQ"].iter().zip(1..) {
        model.set_name(&*format!("XML_CTYPE_{name}"), Value::small_int(number));
    }
    for (name, number) in ["NONE", "OPT", "REP", "PLUS"].iter().zip(0..) {
        model.set_name(&*format!("XML_CQUANT_{name}"), Value::small_int(number));
    }
    let features = [
        ("sizeof(XML_Char)", 1),
        ("sizeof(XML_LChar)", 1),
        ("XML_DTD", 0),
        ("XML_NS", 0),
        ("XML_BLAP_MAX_AMP", Amplification::DEFAULT_FACTOR.into()),
        ("XML_BLAP_ACT_THRES", Amplification::EXPANSION_THRESHOLD),
        ("XML_GE", 0),
        ("XML_AT_MAX_AMP", Amplification::DEFAULT_FACTOR.into()),
        ("XML_AT_ACT_THRES", Amplification::ALLOCATION_THRESHOLD),
    ];
    let features: PyResult<Vec<_>> = features.into_iter().map(|it| vm.value(it)).collect();
    namespace.set_name("features", vm.value(features)?);
    let (major, minor, micro) = VERSION;
    namespace.set_name("version_info", vm.value(VERSION)?);
    namespace.set_name("EXPAT_VERSION", vm.value(format!("expat_{major}.{minor}.{micro}"))?);
    Ok(())
}

#[natives("pyexpat")]
mod functions {
    #[constant]
    const XML_PARAM_ENTITY_PARSING_NEVER: u8 = 0;
    #[constant]
    const XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE: u8 = 1;
    #[constant]
    const XML_PARAM_ENTITY_PARSING_ALWAYS: u8 = 2;
    #[constant(name = "native_encoding")]
    const NATIVE_ENCODING: &str = "UTF-8";

    #[constant]
    fn error(vm: &Vm) -> Value {
        vm.class(&EXPAT_ERROR).to_value()
    }

    #[constant(name = "XMLParserType")]
    fn parser_class(vm: &Vm) -> Value {
        vm.class(&XML_PARSER).to_value()
    }

    /// Return the message for an error's code.
    #[function(name = "ErrorString")]
    fn error_string(code: i64) -> Option<&'static str> {
        Code::ALL.get(usize::try_from(code).ok()?.checked_sub(1)?).map(|(code, ..)| code.message())
    }

    /// Return a parser for one document.
    #[function(name = "ParserCreate")]
    fn create_parser(
        vm: &Vm,
        #[named] encoding: Option<OptionalText<'_>>,
        namespace_separator: Option<OptionalText<'_>>,
        intern: Option<&Value>,
    ) -> PyResult<Ref<Native<XmlParser>>> {
        let separator = namespace_separator.and_then(|it| it.0);
        if separator.is_some_and(|it| it.len() > 1) {
            return Err(vm.value_error(
                "namespace_separator must be at most one character, omitted, or None",
            ));
        }
        let names = match intern.map(Value::unless_none) {
            None => Some(vm.new_dict()),
            Some(None) => None,
            Some(Some(names)) => Some(
                names
                    .clone()
                    .into_ref()
                    .map_err(|_| vm.type_error("intern must be a dictionary"))?,
            ),
        };
        let settings = Settings {
            has_namespaces: separator.is_some(),
            separator: separator.and_then(|it| it.bytes().next()),
            ..Settings::default()
        };
        Ok(vm.new_native(XmlParser::new(
            Parser::new(OptionalText::owned(encoding), settings),
            names,
        )))
    }
}
