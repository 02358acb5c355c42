//! Making instances, and finding the class of one.

use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::{Builtin, Class, Shape, ShapeId, flags};
use crate::heap::{Header, Kind, Layout, Native, Object, Payload, Plain, SizeClass, write_object};
use crate::native::{ClassId, Lent};
use crate::types::*;
use crate::{Handle, Name, PyResult, Ref, Value, Vm, Word};

pub(super) const MOST_INLINE_ATTRIBUTES: usize = 64;
/// For classes whose methods show no attributes, such as dataclasses.
const GUESSED_ATTRIBUTES: usize = 5;

/// How a class's new instances start out.
#[derive(Clone, Copy)]
pub struct InstancePlan {
    pub shape: ShapeId,
    pub(super) words: u32,
    /// Set if instances have no payload, so that a cell of this class is all that they need.
    plain: Option<SizeClass>,
}

impl Class {
    pub(super) fn plan_instances(&self, attributes: usize) -> InstancePlan {
        let mut words = self.field_count + attributes;
        let is_plain = self.layout.kind == Kind::Plain;
        if is_plain && attributes > 0 {
            // Cells come in even numbers of words, of which the header takes one.
            words |= 1;
        }
        let builtin = self.definition.and_then(|definition| definition.builtin);
        let shape = self.header.vm().shapes.add(Shape::new(self, words, Box::default()), builtin);
        let plain = SizeClass::new(size_of::<Plain>() + words * size_of::<Word>(), true);
        let plan = InstancePlan { shape, words: words as u32, plain: plain.filter(|_| is_plain) };
        self.plan.set(Some(plan));
        plan
    }

    #[inline]
    pub fn instance_plan(&self) -> InstancePlan {
        self.plan.get().unwrap_or_else(|| self.plan_instances(self.expected_attributes()))
    }

    /// Whether an instance has only attributes, and can die without anything noticing.
    pub fn has_inert_instances(&self) -> bool {
        self.layout.kind == Kind::Plain && !self.has(flags::EVER_HAD_FINALIZER)
    }

    /// The shape of the next instance, if one has been made before.
    #[inline(always)]
    pub fn next_shape(&self) -> Option<ShapeId> {
        self.plan.get().map(|plan| plan.shape)
    }

    #[cold]
    fn expected_attributes(&self) -> usize {
        if !self.has(flags::HAS_DICT) {
            return 0;
        }
        let mut names: Vec<Value> = Vec::new();
        self.find_in_mro(|class| {
            let namespace = class.definition.is_none().then(|| class.namespace())?;
            let listed = namespace.get_name(Name::__static_attributes__)?;
            for name in listed.downcast::<Tuple>()?.iter().take(MOST_INLINE_ATTRIBUTES) {
                if !names.iter().any(|known| known.is(name)) {
                    names.push(name.clone());
                }
            }
            None::<()>
        });
        let guess = if self.layout.kind == Kind::Plain { GUESSED_ATTRIBUTES } else { 1 };
        if names.is_empty() { guess } else { names.len().min(MOST_INLINE_ATTRIBUTES) }
    }

    /// An instance with no payload, if that takes no more than popping a free list.
    #[inline(always)]
    pub fn quick_instance(&self, vm: &Vm) -> Option<Word> {
        let plan = self.plan.get()?;
        let cell = vm.heap.pop_cell(plan.plain?)?;
        // SAFETY: the cell has the size that the plan asks for.
        unsafe {
            cell.write(Header::new(plan.shape));
            self.prepare_instance(cell, size_of::<Plain>());
        }
        Some(Word::from_address(cell.as_ptr()))
    }

    /// Empties the fields and takes the instance's reference to the class.
    ///
    /// # Safety
    /// `cell` has room for this class's attribute words at `offset`.
    #[inline(always)]
    unsafe fn prepare_instance(&self, cell: NonNull<Header>, offset: usize) {
        for index in 0..self.field_count {
            // SAFETY: the fields are the first of those words.
            unsafe { cell.byte_add(offset).cast::<Word>().add(index).write(Word::UNBOUND) };
            // Unrolling, or a call to fill memory, would make every caller save registers.
            std::hint::black_box(());
        }
        if self.definition.is_none() {
            self.header.retain();
        }
    }
}

impl Vm {
    #[inline(always)]
    pub(crate) fn shape_of(&self, value: &Value) -> &Shape {
        self.shape(value.shape())
    }

    /// The value's shape, unless that is of a builtin class that nothing has needed yet.
    ///
    /// # Safety
    /// The borrow ends before any Python code runs.
    #[inline(always)]
    pub unsafe fn peek_shape(&self, value: &Value) -> Option<&Shape> {
        self.shapes.find(value.shape())
    }

    #[inline(always)]
    pub(super) fn shape(&self, id: ShapeId) -> &Shape {
        self.shapes.find(id).unwrap_or_else(|| self.first_builtin_shape(id))
    }

    #[cold]
    fn first_builtin_shape(&self, id: ShapeId) -> &Shape {
        self.class(Builtin::ALL[id.index()]);
        self.shapes.find(id).expect("a native class is born with a shape")
    }

    /// The length of a native container other than those that [`Value::quick_len`] knows.
    #[inline]
    pub fn native_len(&self, value: &Value) -> Option<usize> {
        let shortcut = self.shapes.find(value.shape())?.class().native_len?;
        // SAFETY: the caller holds the value.
        let len = shortcut(self, Some(unsafe { Lent::new(value.word()) }), None, None)?;
        len.as_small_int().map(|len| len as usize)
    }

    /// `type(value)`.
    #[inline(always)]
    pub fn class_of(&self, value: &Value) -> Ref<Class> {
        self.shape_of(value).class().to_ref()
    }

    /// Whether the value's real class is `class` or a subclass of it.
    #[inline]
    pub fn is_a(&self, value: &Value, class: impl Into<ClassId>) -> bool {
        self.has_class(value, self.class(class))
    }

    /// As [`Vm::is_a`], for any class.
    #[inline]
    pub fn has_class(&self, value: &Value, class: &Class) -> bool {
        self.shape_of(value).class().is_subclass_of(class)
    }

    #[inline(always)]
    pub(crate) fn root_shape(&self, class: Builtin) -> ShapeId {
        self.class(class);
        class.shape()
    }

    /// Room for an instance of `class` whose header and payload take `size`, and its header.
    #[inline]
    pub(crate) fn allocate_instance(
        &self,
        class: &Class,
        size: usize,
    ) -> (NonNull<Header>, Header) {
        let plan = class.instance_plan();
        let offset = size.next_multiple_of(size_of::<Word>());
        let cyclic = class.layout.can_refer || plan.words > 0 || class.definition().is_none();
        let cell = self.allocate(offset + plan.words as usize * size_of::<Word>(), cyclic);
        // SAFETY: there is room for the plan's words.
        unsafe { class.prepare_instance(cell, offset) };
        (cell, Header::new(plan.shape))
    }

    /// The class must have the layout of `O`.
    #[inline(always)]
    pub(crate) fn place_instance<O: Object>(
        &self,
        class: &Class,
        make: impl FnOnce(Header) -> O,
    ) -> Ref<O> {
        let make = ManuallyDrop::new(make);
        assert!(ptr::eq(class.layout, O::LAYOUT), "the class has another payload");
        let (cell, header) = self.allocate_instance(class, size_of::<O>());
        // SAFETY: the cell has room.
        unsafe { write_object(cell, ManuallyDrop::into_inner(make)(header)) }
    }

    #[inline(always)]
    pub(crate) fn check_layout(&self, class: &Class, layout: &Layout) -> PyResult<()> {
        if ptr::eq(class.layout, layout) {
            return Ok(());
        }
        Err(self.cannot_create(class))
    }

    #[cold]
    fn cannot_create(&self, class: &Class) -> crate::Raised {
        self.type_error(format!("cannot create '{class}' instances"))
    }

    /// An instance of the payload's own class.
    #[inline]
    pub fn new_native<T: Payload>(&self, payload: T) -> Ref<Native<T>> {
        use Builtin::{
            AsciiIterator, BytesIterator, Complex, ListIterator, Range, RangeIterator, SetIterator,
            TupleIterator,
        };
        self.note_buffers_of(&payload);
        match T::CLASS {
            // These have neither attributes nor a finalizer, so the class is not needed.
            ClassId::Builtin(
                class @ (Complex | Range | RangeIterator | ListIterator | TupleIterator
                | BytesIterator | AsciiIterator | SetIterator),
            ) => self.place(T::CAN_REFER, Native::new(Header::new(class.shape()), payload)),
            class => self.place_instance(self.class(class), |header| Native::new(header, payload)),
        }
    }

    /// An instance of any class that has this payload.
    #[inline(always)]
    pub fn new_instance<T: Payload>(&self, class: &Class, payload: T) -> PyResult<Ref<Native<T>>> {
        self.check_layout(class, T::LAYOUT)?;
        self.note_buffers_of(&payload);
        Ok(self.place_instance(class, |header| Native::new(header, payload)))
    }

    #[inline(always)]
    fn note_buffers_of(&self, payload: &impl Payload) {
        if let bytes @ 1.. = crate::heap::Trace::outside_size(payload) {
            self.note_growth(bytes);
        }
    }

    /// An empty instance of a class based on `object`, `list`, `dict`, `set`, `frozenset` or
    /// `BaseException`.
    pub fn instantiate(&self, class: &Class) -> PyResult {
        Ok(match class.layout.kind {
            Kind::Plain => self.place_instance(class, Plain::new).into(),
            Kind::List => self.place_instance(class, List::empty).into(),
            Kind::Dict => self.place_instance(class, Dict::empty).into(),
            Kind::Set => self.place_instance(class, Set::empty).into(),
            Kind::Exception => self.new_exception(class, &[])?.into(),
            _ => return Err(self.cannot_create(class)),
        })
    }

    /// An instance of `class` with the contents of an `int`, `float`, `str`, `bytes` or `tuple`.
    pub fn recast(&self, class: &Class, contents: &Value) -> PyResult {
        let source = self.class_of(contents);
        self.check_layout(class, source.layout)?;
        if source.is(class) && contents.shape().is_builtin() {
            return Ok(contents.clone());
        }
        Ok(if let Some(number) = contents.as_int() {
            let big = number.to_big().into_owned();
            if class.is_builtin(Builtin::Int) {
                return Ok(self.new_big_int(big));
            }
            self.place_instance(class, |header| BigInt::new(header, big)).into()
        } else if let Some(number) = contents.as_float() {
            if class.is_builtin(Builtin::Float) {
                return Ok(self.new_float(number));
            }
            self.place_instance(class, |header| Float::new(header, number)).into()
        } else if let Some(string) = contents.as_str() {
            self.new_str_instance(class, string.text()).into()
        } else if let Some(bytes) = contents.downcast::<Bytes>() {
            self.new_bytes_instance(class, bytes).into()
        } else if let Some(tuple) = contents.downcast::<Tuple>() {
            self.new_tuple_instance(class, tuple).into()
        } else {
            return Err(self.cannot_create(class));
        })
    }
}
