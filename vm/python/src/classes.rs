//! What the host knows of the classes whose instances cross.
//!
//! `taipan._records.HostCopier` is asked once about each class and each shape. Its answer is then
//! followed natively for every value.

use std::sync::Arc;

use hashbrown::HashMap;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyType};
use pyo3::{PyTraverseError, PyVisit};
use taipan::binding::{Packet, Shape};

use crate::Object;
use crate::errors::conversion_error;
use crate::host::Host;

/// A table starts afresh once it has so many.
const MOST_KNOWN: usize = 1000;
const CACHED_KEYS: usize = 128;

/// How the instances of a class cross.
#[derive(Clone)]
pub enum Kind {
    /// As their builtin base, or else as functions.
    Base,
    Decimal,
    Date,
    DateTime,
    Time,
    Delta,
    FixedZone,
    Mapping,
    Awaitable,
    Fields(Arc<Fields>),
    /// Each has a shape of its own.
    Constants,
    /// For one of those.
    Constant(Arc<Shape>),
    /// As what the copier's `convert` makes of them.
    Converted,
}

pub struct Fields {
    pub shape: Arc<Shape>,
    /// Interned.
    names: Vec<Py<PyString>>,
    /// Whether an instance can be a rule's record.
    pub is_record: bool,
}

impl Fields {
    pub fn names(&self) -> &[Py<PyString>] {
        &self.names
    }

    /// For an interned name.
    #[inline]
    pub fn has(&self, name: &Py<PyString>) -> bool {
        self.names.iter().any(|own| own.is(name))
    }
}

/// How what has a shape is made.
pub struct Recipe {
    pub method: Method,
    pub target: Py<PyAny>,
    pub names: Vec<Py<PyString>>,
}

pub enum Method {
    Constant,
    Fill,
    Tuple,
    Call,
}

#[derive(Default)]
pub struct Classes {
    copier: Option<Py<PyAny>>,
    pub default: Option<Py<PyAny>>,
    /// By the address of the class or constant, which the entry keeps alive.
    kinds: HashMap<usize, (Py<PyAny>, Kind)>,
    recipes: HashMap<Arc<Shape>, Arc<Recipe>>,
    keys: Vec<Option<Py<PyString>>>,
}

impl Classes {
    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.copier).and_then(|()| visit.call(&self.default))?;
        self.kinds.values().try_for_each(|(subject, _)| visit.call(subject))?;
        self.recipes.values().try_for_each(|recipe| visit.call(&recipe.target))
    }
}

/// The classes and methods of the library that values are made with and read by.
pub struct Library {
    pub utc: Py<PyAny>,
    pub timezone: Py<PyAny>,
    pub date: Calendrical,
    pub datetime: Calendrical,
    pub time: Calendrical,
    pub delta: Calendrical,
}

/// The state in a pickle is the quickest way to all the fields of these that the stable ABI has.
pub struct Calendrical {
    pub class: Py<PyAny>,
    pub reduce: Py<PyAny>,
}

impl Library {
    #[inline]
    pub fn get(py: Python<'_>) -> PyResult<&'static Library> {
        static LIBRARY: PyOnceLock<Library> = PyOnceLock::new();
        LIBRARY.get_or_try_init(py, || {
            let module = py.import("datetime")?;
            let class = |name, method| {
                let class = module.getattr(name)?;
                PyResult::Ok(Calendrical {
                    reduce: class.getattr(method)?.unbind(),
                    class: class.unbind(),
                })
            };
            Ok(Library {
                utc: module.getattr("UTC")?.unbind(),
                timezone: module.getattr("timezone")?.unbind(),
                date: class("date", "__reduce__")?,
                datetime: class("datetime", "__reduce_ex__")?,
                time: class("time", "__reduce_ex__")?,
                delta: class("timedelta", "__reduce__")?,
            })
        })
    }
}

#[inline]
pub fn decimal_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    DECIMAL.import(py, "decimal", "Decimal")
}

fn interned(py: Python<'_>, names: Vec<String>) -> Vec<Py<PyString>> {
    names.iter().map(|name| PyString::intern(py, name).unbind()).collect()
}

impl Host {
    pub fn copier<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        if let Some(copier) = &self.classes.get(py).borrow().copier {
            return Ok(copier.bind(py).clone());
        }
        let made = py.import("taipan._records")?.call_method0("HostCopier")?;
        let mut classes = self.classes.get(py).borrow_mut();
        Ok(classes.copier.get_or_insert_with(|| made.clone().unbind()).bind(py).clone())
    }

    pub fn fallback<'py>(&self, py: Python<'py>) -> Option<Object<'py>> {
        Some(self.classes.get(py).borrow().default.as_ref()?.bind(py).clone())
    }

    #[inline(always)]
    pub fn kind(self: &Arc<Host>, object: &Object<'_>) -> PyResult<Kind> {
        let address = object.get_type_ptr().addr();
        self.known_kind(object.py(), address)
            .map_or_else(|| self.learn(&object.get_type(), false), Ok)
    }

    /// For an instance of a class whose kind is `Constants`.
    pub fn constant(self: &Arc<Host>, object: &Object<'_>) -> PyResult<Kind> {
        let address = object.as_ptr().addr() | 1;
        self.known_kind(object.py(), address).map_or_else(|| self.learn(object, true), Ok)
    }

    #[inline(always)]
    fn known_kind(&self, py: Python<'_>, address: usize) -> Option<Kind> {
        self.classes.get(py).borrow().kinds.get(&address).map(|(_, kind)| kind.clone())
    }

    #[cold]
    fn learn(self: &Arc<Host>, subject: &Object<'_>, is_constant: bool) -> PyResult<Kind> {
        let py = subject.py();
        let kind = match is_constant {
            true => {
                Kind::Constant(self.shape(&self.copier(py)?.call_method1("constant", (subject,))?)?)
            }
            false => self.ask_for_kind(subject)?,
        };
        let mut classes = self.classes.get(py).borrow_mut();
        // A class that has been made again takes the place of the old one.
        let recipe = match &kind {
            Kind::Fields(fields) => classes.recipes.remove(&fields.shape),
            Kind::Constant(shape) => classes.recipes.remove(shape),
            _ => None,
        };
        let all = (classes.kinds.len() == MOST_KNOWN).then(|| std::mem::take(&mut classes.kinds));
        let address = subject.as_ptr().addr() | usize::from(is_constant);
        let entry = classes.kinds.insert(address, (subject.clone().unbind(), kind.clone()));
        drop((classes, recipe, all, entry));
        Ok(kind)
    }

    fn ask_for_kind(self: &Arc<Host>, class: &Object<'_>) -> PyResult<Kind> {
        let layout = self.copier(class.py())?.call_method1("layout", (class,))?;
        let (kind, shape, names): (String, Object<'_>, Vec<String>) = layout.extract()?;
        Ok(match &*kind {
            "decimal" => Kind::Decimal,
            "date" => Kind::Date,
            "datetime" => Kind::DateTime,
            "time" => Kind::Time,
            "timedelta" => Kind::Delta,
            "timezone" => Kind::FixedZone,
            "mapping" => Kind::Mapping,
            "awaitable" => Kind::Awaitable,
            "constants" => Kind::Constants,
            "converted" => Kind::Converted,
            "fields" | "record" => Kind::Fields(Arc::new(Fields {
                shape: self.shape(&shape)?,
                names: interned(class.py(), names),
                is_record: kind == "record",
            })),
            _ => Kind::Base,
        })
    }

    fn shape(self: &Arc<Host>, description: &Object<'_>) -> PyResult<Arc<Shape>> {
        let mut packet = Packet::default();
        self.pack(description, &mut packet)?;
        let complaint = "an enum can be copied only if its values are plain data";
        Shape::new(packet).ok_or_else(|| conversion_error(description.py(), complaint))
    }

    pub fn known_recipe(&self, py: Python<'_>, shape: &Arc<Shape>) -> Option<Arc<Recipe>> {
        self.classes.get(py).borrow().recipes.get(shape).cloned()
    }

    pub fn learn_recipe(
        &self,
        shape: &Arc<Shape>,
        description: Object<'_>,
    ) -> PyResult<Arc<Recipe>> {
        let py = description.py();
        let answer = self.copier(py)?.call_method1("recipe", (description,))?;
        let (method, target, names): (String, Py<PyAny>, Vec<String>) = answer.extract()?;
        let method = match &*method {
            "fill" => Method::Fill,
            "tuple" => Method::Tuple,
            "call" => Method::Call,
            _ => Method::Constant,
        };
        let recipe = Arc::new(Recipe { method, target, names: interned(py, names) });
        let mut classes = self.classes.get(py).borrow_mut();
        let all =
            (classes.recipes.len() == MOST_KNOWN).then(|| std::mem::take(&mut classes.recipes));
        let entry = classes.recipes.insert(shape.clone(), recipe.clone());
        drop((classes, all, entry));
        Ok(recipe)
    }

    /// The same string object as last time, if this key was seen lately.
    #[inline]
    pub fn key<'py>(
        &self,
        py: Python<'py>,
        text: &[u8],
        make: impl FnOnce() -> PyResult<Bound<'py, PyString>>,
    ) -> PyResult<Bound<'py, PyString>> {
        let hash =
            text.iter().fold(0_usize, |hash, &byte| hash.wrapping_mul(31) ^ usize::from(byte));
        let (classes, index) = (self.classes.get(py), hash % CACHED_KEYS);
        let known =
            classes.borrow().keys.get(index).and_then(|key| Some(key.as_ref()?.bind(py).clone()));
        if let Some(key) = known.filter(|key| key.to_str().is_ok_and(|it| it.as_bytes() == text)) {
            return Ok(key);
        }
        let key = make()?;
        let keys = &mut classes.borrow_mut().keys;
        keys.resize_with(CACHED_KEYS, || None);
        keys[index] = Some(key.clone().unbind());
        Ok(key)
    }
}
