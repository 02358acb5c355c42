//! `_tokenize`: splits source into tokens a line at a time, for the `tokenize` module.
//!
//! Unlike the compiler, it reads no further than it is asked to, and accepts any order of tokens.

mod lexemes;
mod scanner;
mod strings;

use std::cell::RefCell;

use taipan_object::prelude::*;

use self::scanner::{Phase, Scanner, State};

pub static MODULE: ModuleDef =
    ModuleDef::new("_tokenize", "The tokens of Python source.").classes(&[&TOKENIZER]);

static TOKENIZER: ClassDef = ClassDef::new("_tokenize.TokenizerIter")
    .doc("Yields the type, text, start, end and line of each token.")
    .payload::<Tokenizer>()
    .members(&[taipan_builtins::iterator::itself::MEMBERS, methods::MEMBERS]);

#[derive(Payload)]
#[payload(TOKENIZER)]
struct Tokenizer {
    readline: Value,
    encoding: Option<Ref<Str>>,
    /// Whether comments and blank lines count, and errors that tools can live with do not.
    is_lossless: bool,
    line: Field<Ref<Str>>,
    /// Tokens that have been found and are yet to be given out.
    found: Ref<List>,
    state: Untraced<RefCell<State>>,
}

#[natives("tokenizeriter")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        readline: Value,
        #[keyword] extra_tokens: bool,
        #[or_none] encoding: Option<&Str>,
    ) -> Ref<Native<Tokenizer>> {
        vm.new_native(Tokenizer {
            readline,
            encoding: encoding.map(Object::to_ref),
            is_lossless: extra_tokens,
            line: Field::empty(),
            found: vm.new_list(Vec::new()),
            state: Untraced(RefCell::default()),
        })
    }

    #[method]
    fn __next__(vm: &Vm, tokenizer: &Native<Tokenizer>) -> PyResult<Option<Value>> {
        let state = tokenizer.state.try_borrow_mut();
        let state = &mut *state.map_err(|_| vm.value_error("tokenizer already executing"))?;
        let line = tokenizer.line.take().unwrap_or_else(|| vm.empty_str().to_ref());
        let mut scanner = Scanner { vm, tokenizer, state, line };
        while tokenizer.found.is_empty() {
            // An error ends the tokens.
            match std::mem::replace(&mut scanner.state.phase, Phase::Done) {
                Phase::Done => break,
                phase => {
                    scanner.state.phase =
                        scanner.step(phase).inspect_err(|_| tokenizer.found.clear())?
                }
            }
            vm.check_limits()?;
        }
        tokenizer.line.set(scanner.line);
        Ok(tokenizer.found.remove(0))
    }
}
