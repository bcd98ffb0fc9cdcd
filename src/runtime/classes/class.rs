//! A loaded class, interface, array class or primitive type.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rjvm_classfile::{AccessFlags, BasicType, ClassFile, descriptor};
use rjvm_compiler::abi::{self, ClassFlags, ClassHeader};

use super::constants::FreeSlots;
use super::layout::Layout;
use super::members::MemberIndex;
use super::versions::Lineage;
use crate::linking::Nest;
use crate::linking::RememberedError;
use crate::{ConstantSlot, Field, Loader, Method, Module};

/// Lives in the class space, with its vtable at [`abi::VTABLE_OFFSET`].
#[repr(C)]
pub struct Class {
    pub header: ClassHeader,
    pub(super) layout: Layout,
    pub(super) form: Form,
    pub(super) name: Box<[u8]>,
    pub(super) flags: AccessFlags,
    /// Whether the JDK's annotations for the VM count in this class.
    pub(super) is_privileged: bool,
    pub(super) has_finalizer: bool,
    pub(super) vtable_length: u32,
    pub(super) loader: Arc<Loader>,
    pub(super) module: Arc<Module>,
    /// The next supertype in the display: the superclass or, for `String[]`, `Object[]`.
    pub(super) parent: Option<&'static Class>,
    pub(super) interfaces: Box<[&'static Class]>,
    /// The proper supertypes that have no place in the display.
    pub(super) secondaries: Box<[&'static Class]>,
    /// The declared fields, then the injected ones.
    pub(super) fields: Box<[Field]>,
    pub(super) methods: Box<[Method]>,
    pub(super) lineage: Lineage,
    pub(super) lazy: Lazy,
}

const _: () = assert!(size_of::<Class>() <= abi::VTABLE_OFFSET);

// SAFETY: what changes after a class is published is atomic or locked.
unsafe impl Sync for Class {}
// SAFETY: as above.
unsafe impl Send for Class {}

pub enum Form {
    Declared(ClassFile),
    Array(&'static Class),
    Primitive(BasicType),
}

/// What a class gains after it is defined. No lock here is held across a safepoint.
#[derive(Default)]
pub struct Lazy {
    pub array: OnceLock<&'static Class>,
    pub nest: OnceLock<Nest>,
    pub field_index: OnceLock<MemberIndex>,
    pub method_index: OnceLock<MemberIndex>,
    /// By constant-pool index: the address of what the entry resolved to, or zero.
    pub resolved: OnceLock<Box<[AtomicUsize]>>,
    pub failures: Mutex<rustc_hash::FxHashMap<u32, Arc<RememberedError>>>,
    pub initializer_error: OnceLock<ConstantSlot>,
    pub free_slots: Mutex<FreeSlots>,
    pub subtypes: Mutex<Vec<&'static Class>>,
}

/// How far a class has come. It only ever goes down the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[repr(u8)]
pub enum State {
    Loaded = 0,
    Linked = 1,
    Initializing = 2,
    Failed = 3,
    Initialized = abi::INITIALIZED,
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Class) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl std::hash::Hash for Class {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.external_name())
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Class {
    /// # Safety
    /// `address` is that of a class that is still loaded.
    #[inline]
    pub unsafe fn at(address: u32) -> &'static Class {
        // SAFETY: the caller's.
        unsafe { &*std::ptr::with_exposed_provenance(address as usize) }
    }

    /// What stands for the class in object headers.
    #[inline]
    pub fn address(&self) -> u32 {
        self.header.address()
    }

    /// Spells out that every class is `'static` in the sense of this module's invariant.
    #[inline]
    pub(crate) fn as_static(&self) -> &'static Class {
        // SAFETY: the class is loaded, since it is borrowed.
        unsafe { Class::at(self.address()) }
    }

    /// The internal name: `java/lang/String`, `[I`, `int`. A hidden class's ends in `+0x` and its address.
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The name as `Class.getName` gives it, in modified UTF-8.
    pub fn binary_name(&self) -> Vec<u8> {
        let mut name = descriptor::with_dots(&self.name);
        if let Some(plus) = name.iter().rposition(|&byte| byte == b'+').filter(|_| self.bottom().is_hidden()) {
            name[plus] = b'/';
        }
        name
    }

    pub fn external_name(&self) -> String {
        rjvm_classfile::mutf8::to_string(&self.binary_name()).into_owned()
    }

    pub fn descriptor(&self) -> Vec<u8> {
        match self.form {
            Form::Declared(_) => [b"L", self.name(), b";"].concat(),
            Form::Array(_) => self.name.to_vec(),
            Form::Primitive(kind) => vec![kind.letter()],
        }
    }

    /// Whether this is the boot loader's class of that name.
    #[inline]
    pub fn is_boot(&self, name: &str) -> bool {
        *self.name == *name.as_bytes() && self.loader.is_boot()
    }

    #[inline]
    pub fn file(&self) -> Option<&ClassFile> {
        if let Form::Declared(file) = &self.form { Some(file) } else { None }
    }

    #[inline]
    pub fn loader(&self) -> &'static Loader {
        &self.as_static().loader
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn package(&self) -> &[u8] {
        descriptor::package_of(self.bottom().name())
    }

    /// Whether both are in one run-time package.
    pub fn same_package(&self, other: &Class) -> bool {
        self == other || self.loader() == other.loader() && self.package() == other.package()
    }

    pub fn super_class(&self) -> Option<&'static Class> {
        match self.form {
            Form::Array(_) => std::iter::successors(self.parent, |class| class.parent).last(),
            _ => self.parent,
        }
    }

    /// What `Class.getSuperclass` returns: an interface has none.
    pub fn reflected_super_class(&self) -> Option<&'static Class> {
        self.super_class().filter(|_| !self.is_interface())
    }

    /// This class and its superclasses, upwards.
    pub fn ancestry(&self) -> impl Iterator<Item = &'static Class> + Clone + use<> {
        std::iter::successors(Some(self.as_static()), |class| class.super_class())
    }

    /// The direct superinterfaces.
    pub fn interfaces(&self) -> &[&'static Class] {
        &self.interfaces
    }

    /// Every superinterface, once.
    pub fn all_interfaces(&self) -> impl Iterator<Item = &'static Class> + Clone {
        self.secondaries.iter().copied().filter(|class| class.is_interface())
    }

    /// The direct subclasses, implementors and subinterfaces.
    pub fn subtypes(&self) -> Vec<&'static Class> {
        self.lazy.subtypes.lock().clone()
    }

    #[inline]
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        self == other || self.header.is_subtype_of(&other.header)
    }

    /// The class file's own flags.
    pub fn access_flags(&self) -> u16 {
        self.flags.bits()
    }

    /// What `Class.getModifiers` returns.
    pub fn modifiers(&self) -> u16 {
        let visibility = AccessFlags::PUBLIC | AccessFlags::PRIVATE | AccessFlags::PROTECTED;
        match &self.form {
            Form::Declared(file) => {
                (file.own_inner_class().map_or(self.flags, |it| it.flags) - AccessFlags::SUPER).bits()
            }
            Form::Array(element) => element.modifiers() & visibility.bits() | (self.flags - visibility).bits(),
            Form::Primitive(_) => self.flags.bits(),
        }
    }

    pub fn is_public(&self) -> bool {
        self.flags.is_public()
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.flags.is_interface()
    }

    pub fn is_abstract(&self) -> bool {
        self.flags.is_abstract()
    }

    pub fn is_final(&self) -> bool {
        self.flags.is_final()
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        self.header.flags.contains(ClassFlags::ARRAY)
    }

    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.header.flags.contains(ClassFlags::HIDDEN)
    }

    pub fn is_record(&self) -> bool {
        self.is_final()
            && self.parent.is_some_and(|parent| parent.is_boot("java/lang/Record"))
            && self.file().is_some_and(|file| file.record_components().is_some())
    }

    /// Whether the class can never be unloaded.
    #[inline]
    pub fn is_permanent(&self) -> bool {
        self.header.flags.contains(ClassFlags::PERMANENT)
    }

    pub fn has_finalizer(&self) -> bool {
        self.has_finalizer
    }

    pub fn primitive(&self) -> Option<BasicType> {
        if let Form::Primitive(kind) = self.form { Some(kind) } else { None }
    }

    /// The type of a variable of this class.
    #[inline]
    pub fn basic_type(&self) -> BasicType {
        self.primitive().unwrap_or(BasicType::Reference)
    }

    #[inline]
    pub fn component(&self) -> Option<&'static Class> {
        if let Form::Array(component) = self.form { Some(component) } else { None }
    }

    /// The class itself or, of an array, the innermost component.
    pub fn bottom(&self) -> &'static Class {
        self.component().map_or(self.as_static(), Class::bottom)
    }

    #[inline]
    pub fn element_type(&self) -> Option<BasicType> {
        self.component().map(Class::basic_type)
    }

    #[inline]
    pub fn element_shift(&self) -> u8 {
        self.header.element_shift
    }

    #[inline]
    pub fn instance_size(&self) -> usize {
        self.header.instance_size as usize
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(crate) fn lazy(&self) -> &Lazy {
        &self.lazy
    }

    pub fn vtable(&self) -> &[&'static Method] {
        let start = std::ptr::with_exposed_provenance(self.address() as usize + abi::VTABLE_OFFSET);
        // SAFETY: construction allocated and filled that many entries there.
        unsafe { std::slice::from_raw_parts(start, self.vtable_length as usize) }
    }

    #[inline]
    pub(crate) fn state(&self) -> State {
        match self.header.init_state.load(Ordering::Acquire) {
            0 => State::Loaded,
            1 => State::Linked,
            2 => State::Initializing,
            3 => State::Failed,
            _ => State::Initialized,
        }
    }

    pub(crate) fn advance(&self, state: State) {
        self.header.init_state.fetch_max(state as u8, Ordering::AcqRel);
    }

    pub fn is_linked(&self) -> bool {
        self.state() >= State::Linked
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.header.is_initialized()
    }
}
