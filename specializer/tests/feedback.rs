//! What a site makes of the operands that it misses on.

use taipan_specializer::Warmth;
use taipan_specializer::feedback::*;

#[derive(Clone, Copy, PartialEq, Debug)]
struct Numbered;

impl Ids for Numbered {
    type Shape = u32;
    type Cell = u32;
    type Object = u32;
    type Constant = u32;
    type Class = u32;
    type Function = u32;
    type Native = u32;
    type Accessor = u32;
    type Entry = u32;
}

/// Shows a site each observation once it is due to look again.
fn learn(observations: impl IntoIterator<Item = Feedback<Numbered>>) -> Feedback<Numbered> {
    let mut warmth = Warmth::default();
    let join = |earlier, seen: Feedback<Numbered>| {
        while !warmth.tick() {}
        warmth.count_attempt();
        Some(seen.join(earlier, warmth))
    };
    observations.into_iter().fold(None, join).unwrap()
}

fn attributes(places: impl IntoIterator<Item = (u32, u8)>) -> Attributes<Numbered> {
    let seen = |(shape, word)| {
        let access = Access::Inline { word, may_be_empty: false };
        Feedback::Attributes(Attributes::new(shape, access, None))
    };
    let Feedback::Attributes(learned) = learn(places.into_iter().map(seen)) else { panic!() };
    learned
}

#[test]
fn numbers_only_widen() {
    use Numbers::*;
    let numbers = |kind| Feedback::Operation(Operation::Numbers(kind));
    assert_eq!(learn([Ints, Floats, Ints].map(numbers)), numbers(Mixed));
    assert_eq!(learn([Ints, Wide, Ints].map(numbers)), numbers(Wide));
    assert_eq!(learn([WideFloats, Floats, Ints].map(numbers)), numbers(WideFloats));
}

#[test]
fn an_attribute_site_grows_from_one_shape_to_a_bounded_table() {
    assert!(matches!(attributes([(1, 2), (1, 3)]).polymorphism(), Polymorphism::Monomorphic(1, _)));
    assert!(matches!(
        attributes([(1, 2), (5, 2)]).polymorphism(),
        Polymorphism::Uniform([1, 5, 1, 1], _)
    ));
    assert!(matches!(attributes([(1, 2), (5, 3)]).polymorphism(), Polymorphism::Polymorphic));
    let many = attributes((0..35).map(|shape| (shape, 2)));
    assert_eq!(many.entries().len(), Attributes::<Numbered>::MOST_SHAPES);
}

#[test]
fn a_site_that_keeps_changing_its_native_gives_up_shortcuts() {
    let shortcut = |id| Feedback::Callee(Callee::Shortcut(NativeForm::Function, id));
    assert_eq!(learn((0..2).map(shortcut)), shortcut(1));
    assert_eq!(learn((0..9).map(shortcut)), Feedback::Callee(Callee::Native(NativeForm::Function)));
}
