//! Making classes: native ones at first use, and those that Python code defines.

use std::cell::{Cell, RefCell};
use std::ptr;

use hashbrown::HashMap;

use super::{Builtin, Class, ShapeId, Traits, flags};
use crate::heap::{Header, Kind, Layout, Object, Untraced};
use crate::native::{ClassDef, ClassId, Member};
use crate::types::{Dict, GetSet, SlotMember, Str, Tuple};
use crate::{Field, Handle, Name, PyResult, Ref, Value, Vm, Word};

const RECENT_CLASSES: usize = 64;

pub(crate) struct ClassTable {
    builtins: [Field<Ref<Class>>; Builtin::COUNT],
    others: RefCell<HashMap<*const ClassDef, Ref<Class>>>,
    /// Some of `others`, by the address of their definitions, to spare the hashing.
    recent: [Cell<(*const ClassDef, Word)>; RECENT_CLASSES],
    /// Weak. Classes whose MRO goes outside their bases, so that any change may concern them.
    irregular: RefCell<Vec<Word>>,
}

impl ClassTable {
    pub(crate) fn new() -> ClassTable {
        ClassTable {
            builtins: [const { Field::empty() }; _],
            others: RefCell::default(),
            recent: [const { Cell::new((ptr::null(), Word::UNBOUND)) }; _],
            irregular: RefCell::default(),
        }
    }

    pub(super) fn add_irregular(&self, class: &Class) {
        self.irregular.borrow_mut().push(class.header.word());
    }

    pub(super) fn irregular(&self) -> Vec<Ref<Class>> {
        // SAFETY: a class is forgotten when it is destroyed.
        self.irregular
            .borrow()
            .iter()
            .map(|word| unsafe { word.object::<Class>() }.to_ref())
            .collect()
    }

    pub(super) fn forget(&self, class: &Class) {
        self.irregular.borrow_mut().retain(|word| *word != class.header.word());
    }
}

/// What a class statement has settled before the class exists.
pub struct ClassPlan<'a> {
    pub metaclass: &'a Class,
    pub name: Ref<Str>,
    pub bases: Ref<Tuple>,
    /// Copied.
    pub namespace: &'a Dict,
    /// Mangled names from `__slots__`, each of which gets a field and a descriptor.
    pub slots: &'a [Ref<Str>],
    /// Any of [`flags::HAS_DICT`] and [`flags::WEAK_REFERENCES`], beyond what the bases have.
    pub added_flags: u32,
}

/// Stands in for a builtin class, such as most exceptions, that adds nothing to its base.
static BARE_DEFINITIONS: [ClassDef; Builtin::COUNT] = {
    let mut definitions = [const { ClassDef::builtin(Builtin::Object) }; Builtin::COUNT];
    let mut index = 0;
    while index < Builtin::COUNT {
        definitions[index] = ClassDef::builtin(Builtin::ALL[index]);
        index += 1;
    }
    definitions
};

impl Vm {
    /// A native class, which lives as long as the VM.
    #[inline(always)]
    pub fn class(&self, id: impl Into<ClassId>) -> &Class {
        match id.into() {
            ClassId::Builtin(builtin) => self.builtin_class(builtin),
            ClassId::Defined(definition) => self.defined_class(definition),
        }
    }

    #[inline(always)]
    fn builtin_class(&self, builtin: Builtin) -> &Class {
        let field = &self.classes.builtins[builtin as usize];
        if field.is_empty() {
            self.create_builtin_class(builtin);
        }
        // SAFETY: the field is never changed again.
        unsafe { field.word().object() }
    }

    #[cold]
    fn create_builtin_class(&self, builtin: Builtin) {
        let mut definitions = self.hooks.builtin_classes.iter().copied().flatten().copied();
        let definition = definitions.find(|definition| definition.builtin == Some(builtin));
        let class =
            self.create_native_class(definition.unwrap_or(&BARE_DEFINITIONS[builtin as usize]));
        self.classes.builtins[builtin as usize].set(class);
    }

    #[inline]
    fn defined_class(&self, definition: &'static ClassDef) -> &Class {
        let index = ptr::from_ref(definition).addr() / size_of::<ClassDef>() % RECENT_CLASSES;
        let recent = &self.classes.recent[index];
        if !ptr::eq(recent.get().0, definition) {
            recent.set((definition, self.find_defined_class(definition).header.word()));
        }
        // SAFETY: the table never gives a class up.
        unsafe { recent.get().1.object() }
    }

    #[inline(never)]
    fn find_defined_class(&self, definition: &'static ClassDef) -> &Class {
        if let Some(builtin) = definition.builtin {
            return self.builtin_class(builtin);
        }
        let known = self.classes.others.borrow().get(&ptr::from_ref(definition)).map(Handle::word);
        let word = known.unwrap_or_else(|| {
            let class = self.create_native_class(definition);
            let word = class.word();
            self.classes.others.borrow_mut().insert(definition, class);
            word
        });
        // SAFETY: the table never gives a class up.
        unsafe { word.object() }
    }

    fn create_native_class(&self, definition: &'static ClassDef) -> Ref<Class> {
        let mut bases: Vec<&Class> =
            definition.bases.iter().map(|base| self.class(*base)).collect();
        if bases.is_empty() && definition.builtin != Some(Builtin::Object) {
            bases.push(self.class(Builtin::Object));
        }
        let consistent = "native bases are consistent";
        let base = bases
            .iter()
            .copied()
            .reduce(|best, base| self.more_solid(best, base).expect(consistent));
        let bases = self.new_tuple_from(bases.iter().map(|base| base.to_value()));
        let mut class =
            self.blank_class(ShapeId::TYPE, self.intern(definition.short_name()), base, bases);
        class.definition = Some(definition);
        class.field_count += definition.fields.len();
        *class.flags.get_mut() |= definition.flags;
        class.layout = match (definition.layout, definition.builtin) {
            (Some(layout), _) => layout,
            (None, Some(builtin)) if builtin.kind() != Kind::Native => {
                Layout::of_kind(builtin.kind())
            }
            _ => class.layout,
        };
        assert!(
            definition.builtin.is_none_or(|builtin| builtin.kind() == class.layout.kind),
            "the class {} has no definition that gives its payload",
            definition.name
        );
        class.native_next = base.and_then(Class::native_next);
        for function in definition.members.iter().copied().flatten().filter_map(Member::function) {
            match function.name {
                "__next__" => class.native_next = function.next,
                "__len__" => class.native_len = function.shortcut,
                "__del__" => *class.flags.get_mut() |= flags::EVER_HAD_FINALIZER,
                _ => {}
            }
        }
        let class = self.place(true, class);
        class.join_bases();
        let mro = self.new_tuple(&self.linearize(&class).expect(consistent));
        class.set_mro(self, mro).expect(consistent);
        class.plan_instances(class.has(flags::HAS_DICT).into());
        class
    }

    fn blank_class(
        &self,
        shape: ShapeId,
        name: Ref<Str>,
        base: Option<&Class>,
        bases: Ref<Tuple>,
    ) -> Class {
        let inherited =
            bases.iter().filter_map(Value::downcast::<Class>).map(|base| base.flags.get());
        Class {
            header: Header::new(shape),
            plan: Cell::new(None),
            version: Cell::new(self.lookups.next_version()),
            flags: Cell::new(inherited.fold(0, |all, flags| all | flags) & flags::INHERITED),
            traits: Cell::new(Traits::UNKNOWN),
            field_count: base.map_or(0, |base| base.field_count),
            layout: base.map_or(Layout::of_kind(Kind::Plain), |base| base.layout),
            definition: None,
            native_next: None,
            native_len: None,
            native_constructor: Cell::new(None),
            checked_new: Cell::new(Word::UNBOUND),
            name: Field::new(name),
            qualified_name: Field::empty(),
            dict: Field::empty(),
            base: base.map(Object::to_ref).into(),
            bases: Field::new(bases),
            mro: Field::empty(),
            ancestry: Cell::new(u64::MAX),
            specials: Default::default(),
            shapes: RefCell::default(),
            dict_shape: Cell::new(None),
            subclasses: RefCell::default(),
            seniority: Cell::new(0),
            watchers: RefCell::default(),
        }
    }

    /// Makes a class that has no MRO yet: the caller goes on with [`Class::set_mro`].
    pub fn allocate_class(&self, plan: ClassPlan<'_>) -> PyResult<Ref<Class>> {
        let base = self.best_base(&plan.bases)?;
        let is_metaclass = base.layout.kind == Kind::Class;
        if !plan.slots.is_empty() && is_metaclass {
            return Err(self
                .type_error(format!("nonempty __slots__ not supported for subtype of '{base}'")));
        }
        self.check_layout(plan.metaclass, Class::LAYOUT)?;
        let mut class = self.blank_class(ShapeId::TYPE, plan.name, Some(&base), plan.bases);
        class.field_count += plan.slots.len();
        *class.flags.get_mut() |=
            flags::SUBCLASSABLE | plan.added_flags & (flags::HAS_DICT | flags::WEAK_REFERENCES);
        if is_metaclass {
            // A class keeps its attributes in its own namespace.
            *class.flags.get_mut() &= !flags::HAS_DICT;
        }
        let class = self.place_instance(plan.metaclass, |header| {
            class.header = header;
            class
        });
        class.join_bases();
        let namespace = self.copy_dict(plan.namespace);
        for (index, name) in plan.slots.iter().enumerate() {
            let member = SlotMember::new(&class, name.clone(), base.field_count + index, false);
            namespace.set_name(name, self.new_native(member).into());
        }
        if namespace.get_name(Name::__del__).is_some() {
            class.note_finalizer();
        }
        class.adopt_namespace(namespace);
        Ok(class)
    }

    pub(super) fn native_namespace(&self, class: &Class) -> Ref<Dict> {
        let definition = class.definition.expect("other classes are born with a namespace");
        let namespace = self.new_dict();
        let first_field = class.field_count - definition.fields.len();
        for (index, name) in definition.fields.iter().enumerate() {
            let member = SlotMember::new(class, self.intern(*name), first_field + index, true);
            namespace.set_name(*name, self.new_native(member).into());
        }
        let members = || definition.members.iter().copied().flatten();
        for member in members() {
            let (name, value) = match member {
                Member::Function(function) => {
                    (function.name, self.new_native_method(class, function))
                }
                Member::Getter { name, doc, get } => {
                    let set = members().find_map(|other| other.setter_of(name));
                    let descriptor = GetSet {
                        owner: class.to_ref(),
                        name,
                        doc,
                        accessors: Untraced((*get, set)),
                    };
                    (*name, self.new_native(descriptor).into())
                }
                Member::Setter { .. } => continue,
                Member::Constant { name, make } => (*name, make(self)),
            };
            namespace.set_name(name, value);
        }
        if namespace.get_name(Name::__eq__).is_some()
            && namespace.get_name(Name::__hash__).is_none()
        {
            namespace.set_name(Name::__hash__, Value::NONE);
        }
        if namespace.get_name(Name::__doc__).is_none() {
            let doc = Some(definition.doc).filter(|doc| !doc.is_empty());
            namespace
                .set_name(Name::__doc__, doc.map_or(Value::NONE, |doc| self.new_str(doc).into()));
        }
        namespace.give_to_class();
        namespace
    }
}
