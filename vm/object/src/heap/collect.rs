//! The cycle collector: trial deletion, done in the objects' own counts.
//!
//! Subtracting every reference between suspects leaves a positive count only on those that are
//! held from outside. Whatever they reach gets its count back and is cleared of suspicion.

use super::{Finalizer, Flag, Header, Visitor};
use crate::{Attention, Value, Vm, Word};

impl Vm {
    pub fn collects_automatically(&self) -> bool {
        self.heap.automatic.get()
    }

    pub fn set_collects_automatically(&self, enabled: bool) {
        self.heap.automatic.set(enabled);
    }

    /// Frees unreachable cycles and returns the number of objects in them.
    pub fn collect(&self) -> usize {
        if self.heap.collecting.replace(true) {
            return 0;
        }
        self.run_finalizers();
        let pages = self.heap.pages.borrow().clone();
        // SAFETY: no page is freed during the search.
        let pages = pages.iter().map(|page| unsafe { page.as_ref() });
        let cyclic = pages.filter(|page| page.may_hold_cycles);
        let mut garbage = self.find_garbage(|| cyclic.clone().flat_map(|page| page.objects()), 0);
        if self.notify_garbage(&garbage) {
            // Finalizers may have made some of it reachable again.
            garbage = self.find_garbage(|| garbage.iter().filter_map(Value::header), 1);
        }
        let headers = || garbage.iter().filter_map(Value::header);
        headers().for_each(|header| header.set_flag(Flag::Suspect, false));
        headers().for_each(|header| self.clear_object(header));
        let found = garbage.len();
        drop(garbage);
        self.heap.sweep();
        self.interrupts().take(Attention::COLLECT);
        self.heap.collecting.set(false);
        self.run_finalizers();
        found
    }

    /// The suspects that only other suspects reach, still flagged. The caller holds `held`
    /// references to each.
    fn find_garbage<'a, I>(&self, suspects: impl Fn() -> I, held: u32) -> Vec<Value>
    where
        I: Iterator<Item = &'a Header>,
    {
        for header in suspects() {
            header.set_flag(Flag::Suspect, true);
            self.visit_children(header, &mut |child| _ = child.release());
        }
        let mut reached: Vec<Word> = Vec::new();
        for root in suspects().filter(|it| it.count() > held && it.has_flag(Flag::Suspect)) {
            root.set_flag(Flag::Suspect, false);
            reached.push(root.word());
            while let Some(object) = reached.pop() {
                // SAFETY: nothing is freed during the search.
                self.visit_children(unsafe { object.object() }, &mut |child| {
                    child.retain();
                    if child.has_flag(Flag::Suspect) {
                        child.set_flag(Flag::Suspect, false);
                        reached.push(child.word());
                    }
                });
            }
        }
        let garbage = suspects().filter(|header| header.has_flag(Flag::Suspect));
        garbage
            .map(|header| {
                self.visit_children(header, &mut |child| child.retain());
                header.to_value()
            })
            .collect()
    }

    /// Clears weak references and runs finalizers. Returns whether any Python code ran.
    fn notify_garbage(&self, garbage: &[Value]) -> bool {
        let headers = || garbage.iter().filter_map(Value::header);
        for header in headers().filter(|header| header.has_flag(Flag::Registered)) {
            header.set_flag(Flag::Registered, false);
            self.clear_weak_references(header);
        }
        for header in headers() {
            header.set_flag(Flag::Suspect, false);
            let shape = self.shapes.find(header.shape());
            if shape.is_some_and(|shape| shape.class().ever_had_finalizer())
                && !header.has_flag(Flag::Finalized)
                // SAFETY: the layout is the object's own.
                && unsafe { (header.layout().wants_finalizer)(header.word()) }
            {
                header.set_flag(Flag::Finalized, true);
                self.queue_finalizer(Finalizer::Object(header.to_value()));
            }
        }
        let has_work = !self.heap.finalizers.borrow().is_empty();
        self.run_finalizers();
        has_work
    }

    #[inline]
    fn visit_children(&self, header: &Header, visit: &mut impl FnMut(&Header)) {
        if let Some(shape) = self.shapes.find(header.shape()) {
            let attributes = shape.words(header).iter().map(|attribute| attribute.word());
            // SAFETY: the object owns these references.
            let children = attributes.chain(shape.counted_class());
            children.filter_map(|word| unsafe { word.header() }).for_each(&mut *visit);
        }
        // SAFETY: the layout is the object's own.
        unsafe { (header.layout().trace)(header.word(), &mut Visitor(visit)) };
    }

    fn clear_object(&self, header: &Header) {
        if let Some(shape) = self.shapes.find(header.shape()) {
            shape.clear(header);
        }
        // SAFETY: the layout is the object's own.
        unsafe { (header.layout().clear)(header.word()) };
    }

    /// The heap objects that `value` refers to, except a class's own dict, which must not escape.
    pub fn referents(&self, value: &Value) -> Vec<Value> {
        let mut children = Vec::new();
        if let Some(header) = value.header() {
            self.visit_children(header, &mut |child| children.push(child.to_value()));
        }
        children.retain(|child| !is_class_dict(child));
        children
    }

    /// Every object that the collector examines.
    pub fn tracked_objects(&self) -> Vec<Value> {
        let pages = self.heap.pages.borrow();
        // SAFETY: listed pages are alive.
        let pages = pages.iter().map(|page| unsafe { page.as_ref() });
        let objects = pages.filter(|page| page.may_hold_cycles).flat_map(|page| page.objects());
        objects.map(Header::to_value).filter(|value| !is_class_dict(value)).collect()
    }

    pub fn is_tracked(&self, value: &Value) -> bool {
        value.header().is_some_and(|header| header.page().may_hold_cycles)
    }

    pub fn is_finalized(&self, value: &Value) -> bool {
        value.header().is_some_and(|header| header.has_flag(Flag::Finalized))
    }
}

fn is_class_dict(value: &Value) -> bool {
    value.downcast().is_some_and(crate::types::Dict::belongs_to_class)
}
