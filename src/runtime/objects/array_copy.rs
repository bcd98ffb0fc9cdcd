//! `System.arraycopy`, with HotSpot's messages.

use std::ptr;

use rjvm_classfile::BasicType;

use crate::{ARRAY_BASE, Class, Exception, Handle, JavaResult, Thread, Thrown, throw};

/// Elements copied between polls. More would lengthen the wait for a safepoint.
const COPY_SLICE: usize = 8 << 10;

/// How `arraycopy`'s messages name the elements of an array.
fn element_name(element: &Class) -> String {
    if element.primitive().is_some() { element.external_name() } else { "object array".to_owned() }
}

impl Thread {
    /// `System.arraycopy`.
    pub fn array_copy(
        &mut self,
        source: Option<Handle>,
        from: i32,
        target: Option<Handle>,
        to: i32,
        count: i32,
    ) -> JavaResult<()> {
        let (Some(source), Some(target)) = (source, target) else { throw!(self, NullPointerException) };
        let (source_class, target_class) = (source.class(self), target.class(self));
        let Some(source_element) = source_class.component() else {
            throw!(self, ArrayStoreException, "arraycopy: source type {source_class} is not an array")
        };
        let Some(target_element) = target_class.component() else {
            throw!(self, ArrayStoreException, "arraycopy: destination type {target_class} is not an array")
        };
        if source_class.element_type() != target_class.element_type() {
            let (from, into) = (element_name(source_element), element_name(target_element));
            throw!(self, ArrayStoreException, "arraycopy: type mismatch: can not copy {from}[] into {into}[]");
        }
        let ends = [("source", from, source.get(self).length()), ("destination", to, target.get(self).length())];
        if let Some(fault) = bounds_fault(ends, count, source_element) {
            throw!(self, ArrayIndexOutOfBoundsException, "arraycopy: {fault}");
        }
        let (from, to, count) = (from as usize, to as usize, count as usize);
        if source_element.is_subtype_of(target_element) {
            self.copy_elements(source, from, target, to, count);
            return Ok(());
        }
        for index in 0..count {
            let value = source.get(self).element(from + index);
            if value.is_some_and(|value| !value.is_instance_of(target_element)) {
                return Err(self.throw_element_mismatch(source_element, target_element));
            }
            target.get(self).set_element(to + index, value);
            self.poll();
        }
        Ok(())
    }

    fn throw_element_mismatch(&mut self, source: &Class, target: &Class) -> Thrown {
        let fault = match target.is_subtype_of(source) {
            true => format!(
                "element type mismatch: can not cast one of the elements of {source}[] to the type of the \
                 destination array, {target}"
            ),
            false => format!("type mismatch: can not copy {source}[] into {target}[]"),
        };
        self.throw(Exception::ArrayStoreException, format_args!("arraycopy: {fault}"))
    }

    /// Copies between arrays whose types and bounds fit, in slices with polls between. The runs may overlap.
    pub(super) fn copy_elements(&mut self, source: Handle, from: usize, target: Handle, to: usize, count: usize) {
        let class = source.class(self);
        let shift = class.element_shift();
        let mut done = 0;
        while done < count {
            if done > 0 {
                self.poll();
            }
            let slice = COPY_SLICE.min(count - done);
            let start = if to > from { count - done - slice } else { done };
            let read = source.get(self).address_at(ARRAY_BASE + ((from + start) << shift));
            let write = target.get(self).address_at(ARRAY_BASE + ((to + start) << shift));
            // SAFETY: the caller has checked both runs, and the arrays stay where they are until the next poll.
            unsafe {
                match class.element_type() {
                    Some(BasicType::Reference) => self.mutator.copy_references(read.cast(), write.cast(), slice),
                    _ => ptr::copy(read, write, slice << shift),
                }
            }
            done += slice;
        }
    }
}

/// `ends` holds the name, position and array length of the source and the destination.
#[inline]
fn bounds_fault(ends: [(&str, i32, usize); 2], count: i32, element: &Class) -> Option<String> {
    let outside = |what: String, length| format!("{what} out of bounds for {}[{length}]", element_name(element));
    if let Some((name, at, length)) = ends.into_iter().find(|&(_, at, _)| at < 0) {
        return Some(outside(format!("{name} index {at}"), length));
    }
    if count < 0 {
        return Some(format!("length {count} is negative"));
    }
    let (name, at, length) = ends.into_iter().find(|&(_, at, length)| at as usize + count as usize > length)?;
    Some(outside(format!("last {name} index {}", at as usize + count as usize), length))
}
