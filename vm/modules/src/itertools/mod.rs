//! `itertools`.

/// Declares the class of an iterator, its payload, and the modules that hold its methods.
macro_rules! iterator {
    ($class:ident $name:literal $($methods:ident),+ $doc:literal struct $payload:ident $($fields:tt)+) => {
        pub static $class: ClassDef = ClassDef::new(concat!("itertools.", $name))
            .doc($doc)
            .payload::<$payload>()
            .subclassable()
            .members(&[taipan_builtins::iterator::itself::MEMBERS, $($methods::MEMBERS),+]);

        #[derive(Payload)]
        #[payload($class)]
        struct $payload $($fields)+
    };
}

mod combinatoric;
mod combining;
mod endless;
mod grouping;
mod selecting;
mod tee;

use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("itertools", "Building blocks for iterators.")
    .members(&[tee::functions::MEMBERS])
    .classes(&[
        &combinatoric::COMBINATIONS,
        &combinatoric::COMBINATIONS_WITH_REPLACEMENT,
        &combinatoric::PERMUTATIONS,
        &combinatoric::PRODUCT,
        &combining::ACCUMULATE,
        &combining::CHAIN,
        &combining::STARMAP,
        &combining::ZIP_LONGEST,
        &endless::COUNT,
        &endless::CYCLE,
        &endless::REPEAT,
        &grouping::BATCHED,
        &grouping::GROUP,
        &grouping::GROUP_BY,
        &grouping::PAIRWISE,
        &selecting::COMPRESS,
        &selecting::DROP_WHILE,
        &selecting::FILTER_FALSE,
        &selecting::SLICE,
        &selecting::TAKE_WHILE,
        &tee::TEE,
    ]);

type Next = PyResult<Option<Value>>;

fn make<T: Payload>(vm: &Vm, class: &Class, payload: T) -> PyResult {
    vm.new_instance(class, payload).map(Value::from)
}

/// The next item of a source that is let go of once it is exhausted.
#[inline(always)]
fn next_or_release(vm: &Vm, source: &Field) -> Next {
    match source.quick_next() {
        None => next_or_release_slowly(vm, source),
        item => Ok(item),
    }
}

fn next_or_release_slowly(vm: &Vm, source: &Field) -> Next {
    let item = source.get().map_or(Ok(None), |iterator| vm.next(&iterator))?;
    if item.is_none() {
        source.take();
    }
    Ok(item)
}

/// As [`Vm::relay_next`], for a source that is let go of once it is exhausted or has failed.
#[inline(always)]
fn relay_or_release(vm: &Vm, source: &Field) -> Next {
    if let Some(item) = source.quick_next() {
        return Ok(Some(item));
    }
    let Some(iterator) = source.get() else { return Ok(None) };
    let item = vm.next_by_class(&iterator);
    if !matches!(item, Ok(Some(_))) {
        source.take();
    }
    item
}
