//! What a document's parser shares with those of its external entities.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;

use super::event::Entity;

/// Bounds how much more than the document's own size something may come to.
pub struct Amplification {
    /// Less than this is always allowed.
    pub threshold: Cell<u64>,
    pub factor: Cell<f64>,
}

impl Amplification {
    pub const DEFAULT_FACTOR: u8 = 100;
    pub const EXPANSION_THRESHOLD: u64 = 8 << 20;
    pub const ALLOCATION_THRESHOLD: u64 = 64 << 20;

    fn above(threshold: u64) -> Amplification {
        Amplification {
            threshold: threshold.into(),
            factor: Cell::new(Self::DEFAULT_FACTOR.into()),
        }
    }

    pub(super) fn allows(&self, total: usize, document_size: usize) -> bool {
        (total as u64) < self.threshold.get()
            || total as f64 <= self.factor.get() * document_size.max(1) as f64
    }
}

pub struct Budget {
    /// For the text of the entities that are expanded.
    pub expansion: Amplification,
    /// For the parser's own memory.
    pub allocation: Amplification,
    /// Bytes of the document that have been fed, and that have been parsed.
    pub(super) fed: Cell<usize>,
    pub(super) parsed: Cell<usize>,
    pub(super) expanded: Cell<usize>,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            expansion: Amplification::above(Amplification::EXPANSION_THRESHOLD),
            allocation: Amplification::above(Amplification::ALLOCATION_THRESHOLD),
            fed: Cell::new(0),
            parsed: Cell::new(0),
            expanded: Cell::new(0),
        }
    }
}

/// The attributes that are declared for one element.
#[derive(Clone, Default)]
pub struct AttributeTypes {
    pub is_cdata: HashMap<Vec<u8>, bool>,
    pub defaults: Vec<(Vec<u8>, Vec<u8>)>,
}

#[derive(Default)]
pub struct Entities(RefCell<HashMap<Vec<u8>, Rc<Entity>>>);

impl Entities {
    pub fn get(&self, name: &[u8]) -> Option<Rc<Entity>> {
        self.0.borrow().get(name).cloned()
    }

    pub fn insert(&self, entity: &Rc<Entity>) {
        self.0.borrow_mut().insert(entity.name.clone(), entity.clone());
    }
}

/// Nothing here stays borrowed while the sink runs.
#[derive(Default)]
pub struct Dtd {
    pub general: Entities,
    pub parameters: Entities,
    attributes: RefCell<HashMap<Vec<u8>, Rc<AttributeTypes>>>,
    pub is_standalone: Cell<bool>,
    /// Whether something that the parser may not have read could declare entities.
    pub may_be_incomplete: Cell<bool>,
    /// Set after an entity that was not read, which might have overridden what follows.
    pub ignores_declarations: Cell<bool>,
    pub has_read_external: Cell<bool>,
    /// Collects the text of an external parameter entity that is inside an entity's value.
    pub included_value: RefCell<Option<Vec<u8>>>,
    /// Roughly the bytes that the declarations take.
    pub size: Cell<usize>,
    pub budget: Budget,
}

impl Dtd {
    #[inline]
    pub fn attribute_types(&self, element: &[u8]) -> Option<Rc<AttributeTypes>> {
        if self.size.get() == 0 {
            return None;
        }
        self.attributes.borrow().get(element).cloned()
    }

    /// The first declaration is the one that counts.
    pub fn declare_attribute(
        &self,
        element: &[u8],
        name: &[u8],
        is_cdata: bool,
        default: Option<&[u8]>,
    ) {
        let mut attributes = self.attributes.borrow_mut();
        let types = Rc::make_mut(attributes.entry_ref(element).or_default());
        if !types.is_cdata.contains_key(name) {
            types.is_cdata.insert(name.to_vec(), is_cdata);
            types.defaults.extend(default.map(|default| (name.to_vec(), default.to_vec())));
            let text_len = 2 * name.len() + default.map_or(0, <[u8]>::len);
            self.size.update(|size| size + size_of::<AttributeTypes>() + text_len);
        }
    }

    pub fn note_unread_entity(&self) {
        self.ignores_declarations.set(!self.is_standalone.get());
    }
}

pub fn predefined(name: &[u8]) -> Option<&'static [u8]> {
    Some(match name {
        b"lt" => b"<",
        b"gt" => b">",
        b"amp" => b"&",
        b"apos" => b"'",
        b"quot" => b"\"",
        _ => return None,
    })
}
