//! References that belong to a class, at addresses that generated code can embed.
//!
//! They are the elements of immovable arrays, chained from the mirror through each array's first element. So they are
//! ordinary slots to the collector, and die with the class.

use std::num::NonZeroUsize;
use std::ops::Range;

use rjvm_collector::Slot;

use crate::{ARRAY_BASE, Class, Handle, JavaResult, KnownField, Obj, Ref, Thread, well_known};

static CONSTANTS: KnownField<Ref> = KnownField::new("java/lang/Class", "vmconstants");

/// Each array is twice as long as the last, within these bounds.
const SHORTEST: usize = 6;
const LONGEST: usize = 510;

/// A slot that is valid for as long as its class is loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ConstantSlot(NonZeroUsize);

#[derive(Default)]
pub struct FreeSlots {
    addresses: Range<usize>,
    last_length: usize,
}

impl ConstantSlot {
    /// # Safety
    /// `address` came from [`address`](Self::address), and the class is still loaded.
    pub unsafe fn from_address(address: usize) -> ConstantSlot {
        ConstantSlot(NonZeroUsize::new(address).expect("a slot's address is not zero"))
    }

    pub fn address(self) -> usize {
        self.0.get()
    }

    pub fn slot(&self) -> &Slot {
        // SAFETY: the address is that of an element of a live, immovable array.
        unsafe { Slot::at(self.address()) }
    }

    pub fn get(self, thread: &Thread) -> Option<Obj<'_>> {
        Obj::load(thread, self.slot())
    }

    pub fn set(self, thread: &Thread, value: Option<Obj<'_>>) {
        thread.mutator.store(self.slot(), value.map(Obj::inner));
    }
}

impl Class {
    /// Keeps `object` alive for as long as this class is loaded.
    pub fn keep(&self, t: &mut Thread, object: impl Into<Option<Handle>>) -> JavaResult<ConstantSlot> {
        // Classes that never unload share their arrays.
        let owner = if self.is_permanent() { well_known::OBJECT.load(t)? } else { self.original() };
        loop {
            let mut free = owner.lazy.free_slots.lock();
            if !free.addresses.is_empty() {
                // SAFETY: the range covers unused elements of one of the owner's arrays.
                let slot = unsafe { ConstantSlot::from_address(free.addresses.start) };
                free.addresses.start += size_of::<Slot>();
                slot.set(t, object.into().map(|object| object.get(t)));
                return Ok(slot);
            }
            let length = (2 * free.last_length + 2).clamp(SHORTEST, LONGEST);
            drop(free);
            t.scoped(|t| owner.add_constants(t, length))?;
        }
    }

    fn add_constants(&self, t: &mut Thread, length: usize) -> JavaResult<()> {
        let (place, array) = t.new_immovable_array(length)?;
        let mut free = self.lazy.free_slots.lock();
        if free.addresses.is_empty() {
            array.get(t).set_element(0, self.mirror(t).get_ref(&CONSTANTS));
            self.mirror(t).set_handle(&CONSTANTS, Some(array));
            let element = |index| place.address() + ARRAY_BASE + index * size_of::<Slot>();
            *free = FreeSlots { addresses: element(1)..element(length), last_length: length };
        }
        Ok(())
    }
}
