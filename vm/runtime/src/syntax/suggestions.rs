//! `_suggestions`, from which `traceback` gets its "Did you mean".

use taipan_object::prelude::*;

pub static SUGGESTIONS: ModuleDef =
    ModuleDef::new("_suggestions", "Finds the name that a misspelt one most likely means.")
        .members(&[functions::MEMBERS]);

#[natives]
mod functions {
    /// Return the candidate that is closest to the item, or None if none is close.
    #[function]
    fn _generate_suggestions(vm: &Vm, candidates: &Value, item: &Str) -> PyResult {
        let candidates = candidates.exact::<List>().map(List::to_vec);
        let candidates = candidates.ok_or_else(|| vm.type_error("candidates must be a list"))?;
        let names: Option<Vec<_>> =
            candidates.iter().map(|it| it.as_str().map(Str::text)).collect();
        let names =
            names.ok_or_else(|| vm.type_error("all elements in 'candidates' must be strings"))?;
        vm.value(taipan_text::suggest::nearest(item.text(), names.into_iter()))
    }
}
