//! `_sre`: the objects of `re`, over the engine in `taipan-regex`.
//!
//! Positions are byte offsets, and become indices only where Python sees them.

mod found;
mod pattern;
mod search;
mod substitute;

use taipan_object::prelude::*;
use taipan_regex::{Regex, properties};

use pattern::Pattern;

pub static MODULE: ModuleDef =
    ModuleDef::new("_sre", "The engine behind re.").members(&[functions::MEMBERS]);

#[natives("_sre")]
mod functions {
    #[constant]
    const MAGIC: u32 = taipan_regex::MAGIC;
    #[constant]
    const CODESIZE: usize = size_of::<u32>();
    #[constant]
    const MAXREPEAT: u32 = taipan_regex::MAX_REPEAT;
    #[constant]
    const MAXGROUPS: u32 = taipan_regex::MAX_GROUPS;

    /// Make a pattern from the program that `re._compiler` wrote.
    #[function]
    fn compile(
        vm: &Vm,
        #[named] pattern: Value,
        flags: i32,
        code: &List,
        groups: usize,
        groupindex: Ref<Dict>,
        indexgroup: Ref<Tuple>,
    ) -> PyResult<Ref<Native<Pattern>>> {
        let word = |item: Value| {
            let number = item.as_int().ok_or_else(|| vm.type_error("an integer is required"))?;
            u32::try_from(number.clamped())
                .map_err(|_| vm.overflow_error("regular expression code size limit exceeded"))
        };
        let code: Box<[u32]> = code.iter().map(word).collect::<PyResult<_>>()?;
        let is_for_text = pattern.unless_none().map(|it| search::Input::new(vm, it)).transpose()?;
        let regex = Regex::new(&code, groups).map_err(|_| vm.runtime_error("invalid SRE code"))?;
        Ok(vm.new_native(Pattern {
            is_for_text: is_for_text.map(|input| input.is_text()),
            source: pattern,
            flags,
            groups,
            numbers: groupindex,
            names: indexgroup,
            code: Counted(pattern::Words(code)),
            regex: Untraced(regex),
            last_template: Default::default(),
            spare_scratch: Untraced::default(),
        }))
    }

    /// Make a replacement from literals with group numbers between them.
    #[function]
    fn template(vm: &Vm, _pattern: &Value, items: &List) -> PyResult {
        vm.value(substitute::Template::new(vm, &items.to_vec()).map(|it| vm.new_native(it)))
    }

    /// Return the size in bytes of one word of a program.
    #[function]
    fn getcodesize() -> usize {
        CODESIZE
    }

    #[function]
    fn ascii_iscased(character: u32) -> bool {
        properties::is_ascii_cased(character)
    }

    #[function]
    fn unicode_iscased(character: u32) -> bool {
        properties::is_cased(character)
    }

    #[function]
    fn ascii_tolower(character: u32) -> u32 {
        properties::ascii_lower(character)
    }

    #[function]
    fn unicode_tolower(character: u32) -> u32 {
        properties::lower(character)
    }
}
