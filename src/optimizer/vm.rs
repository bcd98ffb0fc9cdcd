//! The VM, as one compilation sees it.
//!
//! Whatever the VM hands out stays loaded while the compilation, and then its code, lives. An answer that
//! could stop being true is an assumption: the VM notes it, and discards the code when it fails.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use rjvm_classfile::{AccessFlags, BasicType, Bci, Code, VmAnnotations};
use rjvm_compiler::abi::{ClassFlags, ClassHeader, KnownField, LibraryLeaf, MethodData, MethodHeader, Site};
use rustc_hash::FxHashMap;

use crate::code::Reason;

macro_rules! header_references {
    ($($name:ident($header:ty);)*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name(pub &'static $header);

        impl $name {
            pub fn address(self) -> usize {
                std::ptr::from_ref(self.0).expose_provenance()
            }
        }

        impl Deref for $name {
            type Target = $header;

            fn deref(&self) -> &$header {
                self.0
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.address() == other.address()
            }
        }

        impl Eq for $name {}

        impl Hash for $name {
            fn hash<H: Hasher>(&self, hasher: &mut H) {
                self.address().hash(hasher);
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.address())
            }
        }
    )*};
}

header_references! {
    ClassRef(ClassHeader);
    MethodRef(MethodHeader);
}

impl ClassRef {
    pub fn is(self, flags: ClassFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// Whether every object is an instance of it.
    pub fn is_object(self) -> bool {
        self.check_offset == ClassHeader::display_offset(0) && !self.is(ClassFlags::PRIMITIVE)
    }

    /// Whether its subtypes all descend from it, so that it shares none with an unrelated class.
    pub fn is_primary(self) -> bool {
        self.check_offset != ClassHeader::SECONDARY
    }
}

/// One of the objects that a compilation has met. Different numbers are different objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectRef(pub u32);

/// The address of the slot of each object that the code or its states mention.
pub(crate) type Constants = FxHashMap<ObjectRef, usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// A primitive, already widened, or null.
    Bits(i64),
    Object(ObjectRef, ClassRef),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(MethodRef),
    Virtual(MethodRef),
    Interface(MethodRef),
}

/// A C function that neither reaches a safepoint nor throws. It takes and returns raw words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub address: usize,
    /// Whether it may write to the elements of arrays.
    pub writes: bool,
    /// Whether it takes the thread before its other arguments.
    pub takes_thread: bool,
}

impl Leaf {
    pub(crate) fn pure(function: *const ()) -> Leaf {
        Leaf { address: function.addr(), writes: false, takes_thread: false }
    }
}

#[derive(Clone, Copy)]
pub struct Body<'a> {
    /// Free of subroutines.
    pub code: &'a Code<'a>,
    pub data: &'a MethodData,
}

#[derive(Clone, Copy)]
pub struct MethodInfo<'a> {
    pub class: ClassRef,
    pub class_name: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub flags: AccessFlags,
    pub annotations: VmAnnotations,
    /// `None` if the method has no bytecode, or the VM runs something else in its place.
    pub body: Option<Body<'a>>,
    /// Whether it has run in code that records profiles.
    pub is_profiled: bool,
    /// The size of its optimized code, or zero.
    pub optimized_size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constancy {
    Variable,
    /// Declared final, but reflection may change it.
    Final,
    /// Keeps the value that initialization gave it.
    Trusted,
    /// Must be read afresh each time.
    Watched,
    /// Tells whether a memory session is open.
    SessionState,
}

#[derive(Clone, Copy)]
pub struct FieldInfo<'a> {
    pub descriptor: &'a [u8],
    pub holder: ClassRef,
    pub constancy: Constancy,
    /// Whether it keeps its first value other than the default, as do the elements of its arrays.
    pub is_stable: bool,
}

pub trait Vm {
    fn class_at(&self, address: u32) -> ClassRef;
    fn method_at(&self, header: *const MethodHeader) -> MethodRef;
    fn describe(&self, method: MethodRef) -> MethodInfo<'_>;
    /// Whether optimized code has already given up at this instruction for this reason.
    fn has_failed(&self, method: MethodRef, bci: Bci, reason: Reason) -> bool;

    /// Links a site, if that takes no loading, no initialization and no Java code.
    fn try_link(&self, method: MethodRef, site: &Site);
    /// The field of a linked site.
    fn field(&self, method: MethodRef, site: &Site) -> Option<FieldInfo<'_>>;
    /// The classes in a site's profile that are still alive, with their counts.
    fn receivers(&self, site: &Site) -> Vec<(ClassRef, u32)>;
    /// The class at an index of a method's constant pool, if it is loaded.
    fn pool_class(&self, method: MethodRef, index: u16) -> Option<ClassRef>;
    /// The class that a field descriptor names in `context`'s loader, if it is loaded.
    fn named_class(&self, context: ClassRef, descriptor: &[u8]) -> Option<ClassRef>;
    fn boot_class(&self, descriptor: &[u8]) -> Option<ClassRef>;
    /// The element type of an array class.
    fn element_type(&self, class: ClassRef) -> Option<BasicType>;
    fn array_of(&self, class: ClassRef) -> Option<ClassRef>;
    /// The offset and type of each field of a class that can be cloned field by field.
    fn cloneable_fields(&self, class: ClassRef) -> Option<Vec<(i32, BasicType)>>;
    fn field_offset(&self, field: KnownField) -> Option<i32>;
    /// The offset of the value in a box class.
    fn box_offset(&self, class: ClassRef) -> Option<i32>;

    /// What a call of `method` runs: itself, unless its class has been redefined.
    fn newest(&self, method: MethodRef) -> MethodRef;
    /// What a virtual or interface call selects on this class, unless the call fails.
    fn select(&self, receiver: ClassRef, resolved: MethodRef) -> Option<MethodRef>;
    /// The only method that the call can select on `receiver` and its subclasses. An assumption.
    fn unique_target(&self, receiver: ClassRef, resolved: MethodRef) -> Option<MethodRef>;
    /// Whether the class has no subclass. An assumption.
    fn is_childless(&self, class: ClassRef) -> bool;
    /// A function that does the work of a method, given its arguments.
    fn leaf(&self, method: MethodRef) -> Option<LibraryLeaf>;

    /// Reads a static field or a constant's slot.
    fn read_fixed(&self, address: usize, element: BasicType) -> Constant;
    /// `None` unless the object has such a field.
    fn read_field(&self, object: ObjectRef, offset: i32, element: BasicType) -> Option<Constant>;
    /// `None` unless the object is an array with such an element.
    fn read_element(&self, object: ObjectRef, index: i32, element: BasicType) -> Option<Constant>;
    fn array_length(&self, object: ObjectRef) -> Option<i32>;
    fn mirror(&self, class: ClassRef) -> Constant;
    fn mirrored_class(&self, object: ObjectRef) -> Option<ClassRef>;
    /// The method that `invokeBasic` calls on a method handle, or that a `MemberName` stands for.
    fn linked_method(&self, object: ObjectRef) -> Option<MethodRef>;
    /// The target of a call site. An assumption.
    fn call_site_target(&self, object: ObjectRef) -> Option<Constant>;
    /// Puts objects in consecutive slots that live as long as the code, and gives the first one's address.
    fn place_constants(&self, objects: &[ObjectRef]) -> Option<usize>;
}
