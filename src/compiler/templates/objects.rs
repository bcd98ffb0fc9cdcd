//! Allocation, type checks and monitors.

use super::{Linkage, Place, Templates, Tier};
use crate::abi::{ClassFlags, ClassHeader, Fault, Link, RuntimeEntry, Site};
use crate::field;
use crate::masm::Condition::{Equal, Overlapping};
use crate::masm::{Label, Operand, RESULT, Reg, Size, Supertype};

impl<'a, T: Tier<'a>> Templates<'a, T> {
    /// The class of a linked site. It replaces the site in its register.
    fn linked_class(&mut self, linkage: Linkage) -> Supertype<'a> {
        match linkage {
            // SAFETY: what a site is linked to lives as long as the site.
            Linkage::Known(Link::Class(class)) => Supertype::Known(unsafe { ClassHeader::at(class) }),
            Linkage::Known(link) => unreachable!("a class is linked as {link:?}"),
            Linkage::At(site) => {
                self.masm.load(Size::U32, site, field!(site, Site.class));
                Supertype::In(site)
            }
        }
    }

    pub(super) fn new_instance(&mut self) {
        let linkage = self.link();
        let class = self.linked_class(linkage);
        let (object, temp) = (self.temp(), self.temp());
        let slow = self.slow_path();
        let size = match class {
            Supertype::Known(class) => {
                if class.flags.contains(ClassFlags::SLOW_ALLOCATION) {
                    self.masm.jump(slow.label);
                }
                class.instance_size.into()
            }
            Supertype::In(class) => {
                let flags = field!(class, ClassHeader.flags);
                self.masm.branch(Overlapping, Size::U16, flags, ClassFlags::SLOW_ALLOCATION, slow.label);
                field!(class, ClassHeader.instance_size).into()
            }
        };
        self.masm.allocate_instance(object, class.into(), size, temp, slow.label);
        self.push_object(object);
        self.rejoin(slow, move |t| {
            t.call_runtime(RuntimeEntry::NewInstance, &[class.into()]);
            t.push_object(RESULT);
        });
    }

    pub(super) fn new_array(&mut self) {
        let linkage = self.link();
        let class = self.linked_class(linkage);
        let length = match self.state.stack.place(self.depth() - 1) {
            Place::Constant(_) => self.pop_operand(1),
            _ => self.pop(1).into(),
        };
        let (array, temp) = (self.temp(), self.temp());
        let shift = match class {
            Supertype::Known(class) => u32::from(class.element_shift).into(),
            Supertype::In(class) => {
                let shift = self.temp();
                self.masm.load(Size::U8, shift, field!(class, ClassHeader.element_shift));
                shift.into()
            }
        };
        let slow = self.slow_path();
        self.masm.allocate_array(array, (class.into(), shift), length, temp, slow.label);
        self.push_object(array);
        self.rejoin(slow, move |t| {
            t.call_runtime(RuntimeEntry::NewArray, &[class.into(), length]);
            t.push_object(RESULT);
        });
    }

    pub(super) fn new_multi_array(&mut self) {
        let linkage = self.link();
        let (count, lengths) = T::pop_arguments(self, linkage);
        let class = self.linked_class(linkage);
        self.call_runtime(RuntimeEntry::NewMultiArray, &[class.into(), lengths.into(), count]);
        self.push_object(RESULT);
    }

    /// Where to go with a null so as to record it in the site's profile, if there is one, and continue at `next`.
    pub(super) fn noting_null(&mut self, temp: Reg, next: Label) -> Label {
        let Some(site) = T::profiled_site(self) else { return next };
        self.masm.cold(move |masm| {
            masm.mov(temp, site);
            masm.store(Size::U8, field!(temp, Site.null_seen), 1);
            masm.jump(next);
        })
    }

    /// Loads an object's class, and records it in the site's profile, if there is one.
    pub fn load_profiled_class(&mut self, class: Reg, object: Reg, temp: Reg) {
        self.masm.load_class(class, object);
        if let Some(site) = T::profiled_site(self) {
            self.masm.mov(temp, site);
            self.masm.record_receiver(field!(temp, Site.receivers), class);
        }
    }

    /// Tests the top of the stack against the named class, which only an object that is not null resolves. Branches to
    /// `is_null`, or to the label that `failed` gives for the two classes, or else falls through.
    fn test_type(&mut self, is_null: Label, failed: impl FnOnce(&mut Self, [Operand; 2]) -> Label) {
        let object = self.pin(self.depth() - 1);
        let (class, temp, linkage) = (self.temp(), self.temp(), self.linkage());
        let is_null = self.noting_null(temp, is_null);
        self.masm.branch(Equal, Size::Word, object, 0, is_null);
        self.ensure_linked(linkage);
        let named = self.linked_class(linkage);
        self.load_profiled_class(class, object, temp);
        let failed = failed(self, [class.into(), named.into()]);
        self.masm.check_subtype(class, named, temp, failed);
    }

    pub(super) fn check_cast(&mut self) {
        let done = self.masm.new_label();
        self.test_type(done, |t, classes| t.fault(Fault::ClassCast, classes));
        self.masm.bind(done);
    }

    pub(super) fn instance_of(&mut self) {
        let (is_not, done) = (self.masm.new_label(), self.masm.new_label());
        self.test_type(is_not, |_, _| is_not);
        let result = self.pop(1);
        self.masm.mov(result, 1);
        self.masm.jump(done);
        self.masm.bind(is_not);
        self.masm.mov(result, 0);
        self.masm.bind(done);
        self.push(Place::Reg(result), 1);
    }

    pub(super) fn monitor(&mut self, entry: RuntimeEntry) {
        let object = self.pop_object();
        self.lock_or_unlock(entry, object);
    }

    /// Does what the entry does, inline if it can.
    pub(super) fn lock_or_unlock(&mut self, entry: RuntimeEntry, object: Reg) {
        let temps = [self.temp(), self.temp()];
        let slow = self.slow_path();
        match entry {
            RuntimeEntry::MonitorEnter => self.masm.lock(object, temps, slow.label),
            _ => self.masm.unlock(object, temps, slow.label),
        }
        self.rejoin(slow, move |t| t.call_runtime(entry, &[object.into()]));
    }
}
