//! `_json`: the scanner and the encoder under `json`.

mod encoder;
mod scanner;
mod string;

use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_json", "The fast parts of `json`.")
    .members(&[string::functions::MEMBERS, constructors::MEMBERS]);

#[natives]
mod constructors {
    #[constant]
    fn make_scanner(vm: &Vm) -> Value {
        vm.class(&scanner::SCANNER).to_value()
    }

    #[constant]
    fn make_encoder(vm: &Vm) -> Value {
        vm.class(&encoder::ENCODER).to_value()
    }
}

/// Raises JSONDecodeError for the byte offset `at`.
#[cold]
fn syntax_error(vm: &Vm, message: &str, document: &Str, at: usize) -> Raised {
    let made = vm.import_from("json.decoder", "JSONDecodeError").and_then(|class| {
        let arguments = [vm.value(message)?, document.to_value(), vm.value(document.index_at(at))?];
        vm.to_exception(&vm.call(&class, &arguments)?)
    });
    made.map_or_else(|raised| raised, |exception| vm.throw(exception))
}
