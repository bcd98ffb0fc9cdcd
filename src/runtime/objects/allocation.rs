//! Making objects and arrays.

use rjvm_collector::{self as collector, Immovable};

use super::HEADER_SIZE;
use super::arrays::{LENGTH_OFFSET, array_size};
use crate::well_known::{self, KnownMethod};
use crate::{Class, Exhausted, Handle, JavaResult, Obj, Primitive, Thread, throw, vm};

/// The longest array, as on HotSpot.
const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

static REGISTER_FINALIZER: KnownMethod =
    KnownMethod::new("java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V");

/// Writes what makes fresh memory an object: its class, and an array's length.
fn stamp(object: collector::Obj<'_>, class: &Class, length: Option<usize>) {
    // SAFETY: the memory was just allocated with the size of such an object, and no other thread knows it.
    unsafe {
        object.as_ptr().cast::<u32>().write(class.address());
        if let Some(length) = length {
            object.as_ptr().add(LENGTH_OFFSET).cast::<u32>().write(length as u32);
        }
    }
}

impl Thread {
    #[inline]
    fn allocate(&mut self, class: &Class, size: usize, length: Option<usize>) -> JavaResult<Handle> {
        let mut attempt = || self.mutator.allocate(size, |it| stamp(it, class, length)).map(collector::Obj::bits).ok();
        // The collection that failed may have cleared the way for a dead loader, and its data, to go in the next.
        let Some(bits) = attempt().or_else(|| vm().execution.optimizer.has_released_strangers().then(attempt)?) else {
            return Err(self.throw_exhausted(Exhausted::Heap));
        };
        // SAFETY: no safepoint has passed since the allocation.
        Ok(unsafe { Obj::from_raw(self, bits) }.expect("an allocation is not null").handle())
    }

    /// An old object that never moves, with a handle that keeps it alive. `fill` runs before any safepoint.
    pub(crate) fn new_immovable(
        &mut self,
        class: &Class,
        size: usize,
        length: Option<usize>,
        fill: impl FnOnce(*mut u8),
    ) -> JavaResult<(Immovable, Handle)> {
        let allocated = self.mutator.allocate_immovable(size, |object| {
            stamp(object, class, length);
            fill(object.as_ptr());
        });
        let Ok(object) = allocated else { return Err(self.throw_exhausted(Exhausted::Heap)) };
        Ok((object, Obj::new(self, self.mutator.immovable(object)).handle()))
    }

    /// An `Object[]` that never moves.
    pub fn new_immovable_array(&mut self, length: usize) -> JavaResult<(Immovable, Handle)> {
        let class = well_known::OBJECT.load(self)?.array_class(self)?;
        self.new_immovable(class, array_size(class, length), Some(length), |_| {})
    }

    /// A zeroed instance. The caller has seen to it that the class is concrete and initialized.
    #[inline]
    pub fn new_object(&mut self, class: &'static Class) -> JavaResult<Handle> {
        self.allocate(class, class.instance_size(), None)
    }

    /// A zeroed instance, for reflection and JNI.
    pub fn instantiate(&mut self, class: &'static Class) -> JavaResult<Handle> {
        if class.is_abstract() || class.is_interface() {
            throw!(self, InstantiationException, "{class}");
        }
        if well_known::CLASS.is(class) {
            throw!(self, IllegalAccessException, "{class}");
        }
        class.initialize(self)?;
        self.new_object(class)
    }

    #[inline]
    pub fn new_array(&mut self, class: &'static Class, length: i32) -> JavaResult<Handle> {
        let Ok(length) = usize::try_from(length) else { throw!(self, NegativeArraySizeException, "{length}") };
        self.new_array_of_length(class, length)
    }

    #[inline]
    pub(super) fn new_array_of_length(&mut self, class: &'static Class, length: usize) -> JavaResult<Handle> {
        if length > MAX_ARRAY_LENGTH {
            return Err(self.throw_exhausted(Exhausted::ArraySize));
        }
        self.allocate(class, array_size(class, length), Some(length))
    }

    pub fn new_object_array(&mut self, element: &'static Class, length: usize) -> JavaResult<Handle> {
        let class = element.array_class(self)?;
        self.new_array_of_length(class, length)
    }

    /// A primitive array that holds `values`.
    pub fn new_array_of<T: Primitive>(&mut self, values: &[T]) -> JavaResult<Handle> {
        let array = self.new_object_array(Class::of_primitive(T::TYPE), values.len())?;
        array.get(self).elements().copy_from(0, values);
        Ok(array)
    }

    /// An array of `element` that holds what `make` gives for each item.
    pub fn new_array_from<X>(
        &mut self,
        element: &'static Class,
        items: &[X],
        mut make: impl FnMut(&mut Thread, &X) -> JavaResult<Option<Handle>>,
    ) -> JavaResult<Handle> {
        let array = self.new_object_array(element, items.len())?;
        for (index, item) in items.iter().enumerate() {
            self.scoped(|t| {
                let value = make(t, item)?;
                array.get(t).set_element(index, value.map(|value| value.get(t)));
                Ok(())
            })?;
        }
        Ok(array)
    }

    pub fn new_multi_array(&mut self, class: &'static Class, lengths: &[i32]) -> JavaResult<Handle> {
        if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
            throw!(self, NegativeArraySizeException, "{negative}");
        }
        let array = self.new_array(class, lengths[0])?;
        if let (inner @ [_, ..], Some(component)) = (&lengths[1..], class.component()) {
            for index in 0..lengths[0] as usize {
                self.scoped(|t| {
                    let row = t.new_multi_array(component, inner)?;
                    array.get(t).set_element(index, Some(row.get(t)));
                    Ok(())
                })?;
                self.poll();
            }
        }
        Ok(array)
    }

    /// `Object.clone`.
    pub fn clone_object(&mut self, original: Handle) -> JavaResult<Handle> {
        let class = original.class(self);
        if class.is_array() {
            let length = original.get(self).length();
            let copy = self.new_array_of_length(class, length)?;
            self.copy_elements(original, 0, copy, 0, length);
            return Ok(copy);
        }
        // The collector must never meet a `Reference` that it did not see constructed.
        if !class.is_subtype_of(well_known::CLONEABLE.load(self)?) || class.layout().strength.is_some() {
            throw!(self, CloneNotSupportedException, "{class}");
        }
        let copy = self.new_object(class)?;
        // SAFETY: both are instances of one class, and the copy is not published yet.
        unsafe { self.mutator.copy_contents(original.get(self).inner(), copy.get(self).inner(), HEADER_SIZE) };
        if class.has_finalizer() {
            self.register_finalizer(copy)?;
        }
        Ok(copy)
    }

    pub fn register_finalizer(&mut self, object: Handle) -> JavaResult<()> {
        REGISTER_FINALIZER.call(self, &[object.into()]).map(drop)
    }
}
