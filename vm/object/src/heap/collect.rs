//! The cycle collector: trial deletion, done in the objects' own counts.
//!
//! Subtracting every reference between suspects leaves a positive count only on those that are
//! held from outside. Whatever they reach gets its count back and is cleared of suspicion.

use super::generations::{OLDEST, is_worthwhile, occupant};
use super::{Finalizer, Flag, Header, Visitor};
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
        for header in suspects() {
            examined += 1;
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
        let garbage = garbage.inspect(|it| self.visit_children(it, &mut |child| child.retain()));
        (examined, garbage.map(Header::to_value).collect())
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
    pub(super) fn visit_children(&self, header: &Header, visit: &mut impl FnMut(&Header)) {
        // SAFETY: only objects are visited, and the parent keeps them alive.
        self.visit_references(header, false, &mut |word| visit(unsafe { word.object() }));
    }

    #[inline]
    pub(super) fn visit_references(
        &self,
        header: &Header,
        wants_numbers: bool,
        visit: &mut impl FnMut(Word),
    ) {
        if let Some(shape) = self.shapes.find(header.shape()) {
            let attributes = shape.words(header).iter().map(|attribute| attribute.word());
            let words = attributes.chain(shape.counted_class());
            words.filter(|word| word.is_object() || wants_numbers).for_each(&mut *visit);
        }
        // SAFETY: the layout is the object's own.
        unsafe { (header.layout().trace)(header.word(), &mut Visitor { visit, wants_numbers }) };
    }

    fn clear_object(&self, header: &Header) {
        if let Some(shape) = self.shapes.find(header.shape()) {
            shape.clear(header);
        }
        // SAFETY: the layout is the object's own.
        unsafe { (header.layout().clear)(header.word()) };
    }
}
