//! The cycle collector: trial deletion, done in the objects' own counts.
//!
//! Subtracting every reference between suspects leaves a positive count only on those that are
//! held from outside. Whatever they reach gets its count back and is cleared of suspicion.

use std::cell::RefCell;

use super::generations::{OLDEST, is_worthwhile, occupant};
use super::{Finalizer, Flag, Header, Kind, Visitor};
use crate::{Attention, Value, Vm, Word};

impl Vm {
    /// Frees every unreachable cycle, and returns the number of objects in them.
    pub fn collect(&self) -> usize {
        self.collect_generation(OLDEST)
    }

    /// Answers [`Attention::COLLECT`].
    pub(crate) fn collect_if_due(&self) {
        if self.checks_heap() {
            return self.collect_and_check();
        }
        self.heap.shrink_if_due();
        let generations = &self.heap.generations;
        let due = self.heap.has_outgrown().then_some(OLDEST).or_else(|| generations.due());
        if let Some(generation) = due.filter(|_| generations.is_automatic()) {
            self.collect_generation(generation);
        }
    }

    /// As [`Vm::collect`], for the cycles that lie within this generation and the younger ones.
    pub fn collect_generation(&self, generation: usize) -> usize {
        if self.heap.collecting.replace(true) {
            return 0;
        }
        let generations = &self.heap.generations;
        generations.observer.get().inspect(|observer| (observer.start)(self, generation));
        self.run_finalizers();
        let young_cells = (generation < OLDEST).then(|| generations.take_cells(generation));
        let (examined, garbage) = match &young_cells {
            Some(cells) => self.find_garbage(|| cells.iter().filter_map(occupant), 0),
            None => {
                let pages = self.container_pages(false);
                self.find_garbage(|| pages.iter().flat_map(|page| page.objects()), 0)
            }
        };
        let found = self.dispose_of(garbage);
        match young_cells {
            Some(cells) => generations.promote(generation, cells),
            None => self.heap.end_full_collection(is_worthwhile(examined, found)),
        }
        generations.record(generation, examined, found);
        self.interrupts().set(Attention::COLLECT, self.heap.deaths_until_review.get() <= 0);
        self.run_finalizers();
        generations.observer.get().inspect(|observer| (observer.stop)(self, generation, found));
        self.heap.collecting.set(false);
        found
    }

    /// Finalizes garbage, takes apart what is still unreachable then, and returns how much that is.
    pub(super) fn dispose_of(&self, mut garbage: Vec<Value>) -> usize {
        if self.notify_garbage(&garbage) {
            // Finalizers may have made some of it reachable again.
            garbage = self.find_garbage(|| garbage.iter().filter_map(Value::header), 1).1;
        }
        let headers = || garbage.iter().filter_map(Value::header);
        // Whether an instance has moved its attributes to a dict is not the program's business.
        let count = garbage.len() - headers().filter(|it| self.has_suspect_dict(it)).count();
        headers().for_each(|header| header.set_flag(Flag::Suspect, false));
        if !self.heap.generations.observer.get().is_some_and(|it| (it.claim)(self, &garbage)) {
            headers().for_each(|header| self.clear_object(header));
        }
        count
    }

    fn has_suspect_dict(&self, header: &Header) -> bool {
        let shape = self.shapes.find(header.shape());
        let dict = shape.and_then(|shape| shape.words(header).get(shape.dict_position()?));
        // SAFETY: the object owns it.
        let dict = dict.and_then(|dict| unsafe { dict.word().header() });
        // Those two references are the instance's and the list of garbage's.
        dict.is_some_and(|dict| dict.has_flag(Flag::Suspect) && dict.count() == 2)
    }

    /// The number of suspects, and those that only other suspects reach, still flagged. The caller
    /// holds `held` references to each.
    pub(super) fn find_garbage<'a, I>(
        &self,
        suspects: impl Fn() -> I,
        held: u32,
    ) -> (usize, Vec<Value>)
    where
        I: Iterator<Item = &'a Header>,
    {
        let mut examined = 0;
        let flagged = suspects().inspect(|header| {
            examined += 1;
            header.set_flag(Flag::Suspect, true);
        });
        self.visit_containers(flagged, |child| _ = child.release());
        self.restore_reachable(suspects().filter(|it| it.count() > held));
        let garbage: Vec<_> = suspects().filter(|header| header.has_flag(Flag::Suspect)).collect();
        self.visit_containers(garbage.iter().copied(), Header::retain);
        (examined, garbage.into_iter().map(Header::to_value).collect())
    }

    /// Clears the suspects among `roots`, and all that they reach, and counts their references again.
    fn restore_reachable<'a>(&self, roots: impl Iterator<Item = &'a Header>) {
        let reached = RefCell::new(Vec::new());
        let mut restore = |children: &[Word]| {
            let mut reached = reached.borrow_mut();
            // SAFETY: nothing is freed during the search.
            for child in children.iter().map(|word| unsafe { word.object::<Header>() }) {
                child.retain();
                if child.has_flag(Flag::Suspect) {
                    child.set_flag(Flag::Suspect, false);
                    reached.push(child);
                }
            }
        };
        let visitor = &mut Visitor::new(false, &mut restore);
        let pop = || reached.borrow_mut().pop();
        for root in roots.filter(|it| it.has_flag(Flag::Suspect)) {
            root.set_flag(Flag::Suspect, false);
            let mut next = Some(root);
            while let Some(object) = next {
                self.trace_object(object, visitor);
                next = pop().or_else(|| {
                    visitor.flush();
                    pop()
                });
            }
        }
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
            if self.awaits_finalizer(header) {
                header.set_flag(Flag::Finalized, true);
                self.queue_finalizer(Finalizer::Object(header.to_value()));
            }
        }
        let has_work = !self.heap.finalizers.borrow().is_empty();
        self.run_finalizers();
        has_work
    }

    /// Visits the children of these objects that can be part of a cycle.
    fn visit_containers<'a>(
        &self,
        parents: impl Iterator<Item = &'a Header>,
        visit: impl Fn(&Header),
    ) {
        // SAFETY: only objects are visited, and their parents keep them alive.
        let mut take = |words: &[Word]| words.iter().for_each(|it| visit(unsafe { it.object() }));
        let visitor = &mut Visitor::new(false, &mut take);
        parents.for_each(|parent| self.trace_object(parent, visitor));
        visitor.flush();
    }

    /// Every word that the object owns, empty ones included.
    pub(super) fn references_of(&self, header: &Header) -> Vec<Word> {
        let mut words = Vec::new();
        let mut take = |batch: &[Word]| words.extend(batch);
        let visitor = &mut Visitor::new(true, &mut take);
        self.trace_object(header, visitor);
        visitor.flush();
        words
    }

    #[inline]
    fn trace_object(&self, header: &Header, visitor: &mut Visitor<'_>) {
        // SAFETY: the object owns its attributes and any counted class, and the layout is its own.
        unsafe {
            if let Some(shape) = self.shapes.find(header.shape()) {
                shape.words(header).iter().for_each(|it| visitor.visit_word(it.word()));
                shape.counted_class().into_iter().for_each(|class| visitor.visit_word(class));
            }
            if header.kind() != Kind::Plain {
                (header.layout().trace)(header.word(), visitor);
            }
        }
    }

    fn clear_object(&self, header: &Header) {
        if let Some(shape) = self.shapes.find(header.shape()) {
            shape.clear(header);
        }
        // SAFETY: the layout is the object's own.
        unsafe { (header.layout().clear)(header.word()) };
    }
}
