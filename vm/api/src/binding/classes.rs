//! What a VM knows of the classes whose instances cross.
//!
//! The binding's copier, which is Python, is asked once about each class and each shape. Its answer
//! is then followed natively for every value.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;

use super::{Packet, Shape};
use crate::raw::{self, Field, Ref, Str};
use crate::{Error, Result, Value, Vm};

const MODULE: &str = "_taipan_copier";
/// A table starts afresh once it has so many.
const MOST_KNOWN: usize = 1000;
const CACHED_KEYS: usize = 128;

/// How the instances of a class leave.
pub(super) enum Layout {
    /// As their builtin base, if they have one.
    Base,
    Fields(Arc<Shape>, Vec<Ref<Str>>),
    /// Each has a shape of its own.
    Constants,
    /// For one of those.
    Constant(Arc<Shape>),
}

/// How what has a shape is made.
pub(super) enum Recipe {
    Constant(raw::Value),
    /// Set these attributes of a blank instance.
    Fill(Ref<raw::Class>, Vec<Ref<Str>>),
    Tuple(Ref<raw::Class>),
    Call(raw::Value),
}

pub(super) struct Known {
    pub copier_source: Cell<Option<&'static str>>,
    copier: Field,
    /// By the address of the class or constant, which the entry keeps alive.
    layouts: RefCell<HashMap<u64, (raw::Value, Rc<Layout>)>>,
    recipes: RefCell<HashMap<Arc<Shape>, Rc<Recipe>>>,
    /// The class of objects that stand for a few attributes of a record.
    pub excerpt_class: Field<Ref<raw::Class>>,
    keys: [Field<Ref<Str>>; CACHED_KEYS],
    /// For the arguments and the result of a call of the host.
    pub spare_packets: Cell<Option<Box<[Packet; 2]>>>,
}

impl Default for Known {
    fn default() -> Known {
        Known {
            copier_source: Cell::new(None),
            copier: Field::empty(),
            layouts: RefCell::default(),
            recipes: RefCell::default(),
            excerpt_class: Field::empty(),
            keys: std::array::from_fn(|_| Field::empty()),
            spare_packets: Cell::new(None),
        }
    }
}

impl Vm {
    #[inline(always)]
    pub(super) fn known(&self) -> &Known {
        self.raw().state()
    }

    /// A string that is interned and hashed, at the cost of a glance if it was seen lately.
    #[inline]
    pub(super) fn key(&self, text: &[u8]) -> Ref<Str> {
        let hash =
            text.iter().fold(0_usize, |hash, &byte| hash.wrapping_mul(31) ^ usize::from(byte));
        let place = &self.known().keys[hash % CACHED_KEYS];
        place.get().filter(|key| key.as_bytes() == text).unwrap_or_else(|| {
            let key = self.raw().intern(raw::Text::from_trusted_bytes(text));
            place.set(key.clone());
            key
        })
    }

    /// Runs Python that the VM needs only once for each class, such as the copier's.
    pub(super) fn with_copier<'vm, T>(
        &'vm self,
        work: impl FnOnce(Value<'vm>) -> Result<T>,
    ) -> Result<T> {
        let known = self.known();
        self.raw().on_credit(|| {
            if known.copier.is_empty() {
                let lacking = || Error::new("TypeError", "this host copies only plain data");
                let source = known.copier_source.get().ok_or_else(lacking)?;
                let module = self.module(MODULE)?.exec(source)?.into_value();
                known.copier.set(module.call_method::<Value>("Copier", ())?.raw);
            }
            work(self.wrap(known.copier.get_or_none()))
        })
    }

    /// For a class, or with `is_constant` for an instance of one whose layout is `Constants`.
    pub(super) fn layout(&self, subject: &raw::Value, is_constant: bool) -> Result<Rc<Layout>> {
        let known = self.known();
        let key = subject.id() | u64::from(is_constant);
        if let Some((_, layout)) = known.layouts.borrow().get(&key) {
            return Ok(layout.clone());
        }
        let layout = Rc::new(match known.copier_source.get() {
            Some(_) => self.ask_for_layout(self.wrap(subject.clone()), is_constant)?,
            None => Layout::Base,
        });
        let mut layouts = known.layouts.borrow_mut();
        if let Some(shape) = layout.shape() {
            // A script that is run again makes its classes again.
            known.recipes.borrow_mut().remove(shape);
            layouts.retain(|_, (_, other)| other.shape() != Some(shape));
        }
        if layouts.len() == MOST_KNOWN {
            layouts.clear();
        }
        layouts.insert(key, (subject.clone(), layout.clone()));
        Ok(layout)
    }

    fn ask_for_layout(&self, subject: Value<'_>, is_constant: bool) -> Result<Layout> {
        self.with_copier(|copier| {
            if is_constant {
                return self
                    .shape_of(copier.call_method("constant", (subject,))?)
                    .map(Layout::Constant);
            }
            let (kind, shape, names): (String, Value, Vec<Value>) =
                copier.call_method("layout", (subject,))?;
            Ok(match &*kind {
                "fields" => Layout::Fields(self.shape_of(shape)?, self.names(names)?),
                "constants" => Layout::Constants,
                _ => Layout::Base,
            })
        })
    }

    fn shape_of(&self, description: Value<'_>) -> Result<Arc<Shape>> {
        let mut packet = Packet::default();
        self.pack(&description.raw, &mut packet)?;
        let complaint = "an enum can be copied only if its values are plain data";
        Shape::new(packet).ok_or_else(|| Error::new("TypeError", complaint))
    }

    fn names(&self, names: Vec<Value<'_>>) -> Result<Vec<Ref<Str>>> {
        let intern = |name: Value<'_>| {
            Ok(self.raw().intern_str(name.raw.as_str().ok_or_else(|| name.mismatch("str"))?))
        };
        names.into_iter().map(intern).collect()
    }

    pub(super) fn recipe(&self, shape: &Arc<Shape>) -> Result<Rc<Recipe>> {
        let recipes = &self.known().recipes;
        if let Some(recipe) = recipes.borrow().get(shape) {
            return Ok(recipe.clone());
        }
        let description = self.wrap(self.unpack(&mut shape.packet().reader())?);
        let (kind, target, names): (String, Value, Vec<Value>) =
            self.with_copier(|copier| copier.call_method("recipe", (description,)))?;
        let class = || target.raw.clone().into_ref().map_err(|_| target.mismatch("a class"));
        let recipe = Rc::new(match &*kind {
            "fill" => Recipe::Fill(class()?, self.names(names)?),
            "tuple" => Recipe::Tuple(class()?),
            "call" => Recipe::Call(target.raw),
            _ => Recipe::Constant(target.raw),
        });
        let mut recipes = recipes.borrow_mut();
        if recipes.len() == MOST_KNOWN {
            recipes.clear();
        }
        recipes.insert(shape.clone(), recipe.clone());
        Ok(recipe)
    }
}

impl Layout {
    fn shape(&self) -> Option<&Arc<Shape>> {
        match self {
            Layout::Fields(shape, _) | Layout::Constant(shape) => Some(shape),
            Layout::Base | Layout::Constants => None,
        }
    }
}
