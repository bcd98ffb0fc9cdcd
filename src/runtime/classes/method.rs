//! A method of a loaded class.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU16, Ordering};

use rjvm_classfile::{AccessFlags, BasicType, Code, MethodInfo, VmAnnotations, descriptor};
use rjvm_compiler::abi::MethodHeader;

use crate::execution::MethodState;
use crate::{Class, vm};

/// The index of a method that no class file declares.
const SYNTHETIC: u16 = u16::MAX;
const UNREAD: u16 = u16::MAX;

#[repr(C)]
pub struct Method {
    pub header: MethodHeader,
    name: &'static [u8],
    descriptor: &'static [u8],
    /// The C function that a native method is bound to, or null.
    pub native_code: AtomicPtr<c_void>,
    /// What the caller of native methods works out once.
    pub native_state: OnceLock<Box<dyn Any + Send + Sync>>,
    pub(crate) execution: MethodState,
    /// The address of [`source`](Self::source).
    pub(super) source: u32,
    flags: AccessFlags,
    index: u16,
    return_type: BasicType,
    /// The bits of [`annotations`](Self::annotations), or [`UNREAD`].
    annotations: AtomicU16,
    is_overridden: AtomicBool,
}

impl PartialEq for Method {
    fn eq(&self, other: &Method) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Method {}

impl std::hash::Hash for Method {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// `int java.lang.String.indexOf(int, int)`.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&descriptor::external_method(self.class().name(), self.name, self.descriptor))
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Method {
    /// A method of no class yet: construction fills in the header's `class` and `vtable_index`.
    pub(super) fn new(name: &'static [u8], descriptor: &'static [u8], flags: AccessFlags, index: u16) -> Method {
        let mut parameters = descriptor::parameters(descriptor);
        let slots: usize = parameters.by_ref().map(|parameter| BasicType::of(parameter).slots()).sum();
        let entry = vm().execution.prepare_stub();
        Method {
            header: MethodHeader {
                entry: entry.into(),
                body: entry.into(),
                argument_slots: slots as u16 + u16::from(!flags.is_static()),
                ..MethodHeader::default()
            },
            name,
            descriptor,
            native_code: AtomicPtr::default(),
            native_state: OnceLock::new(),
            execution: MethodState::default(),
            source: 0,
            flags,
            index,
            return_type: BasicType::of(parameters.return_type()),
            annotations: AtomicU16::new(UNREAD),
            is_overridden: AtomicBool::new(false),
        }
    }

    /// A method that `class`, which never unloads, does not declare. It is never freed.
    pub fn synthetic(class: &'static Class, name: &[u8], descriptor: &[u8], flags: u16) -> &'static Method {
        let flags = AccessFlags::from_bits_retain(flags);
        let mut method = Method::new(name.to_vec().leak(), descriptor.to_vec().leak(), flags, SYNTHETIC);
        (method.header.class, method.source) = (class.address(), class.address());
        Box::leak(Box::new(method))
    }

    /// # Safety
    /// `header` starts a method whose class is still loaded.
    #[inline]
    pub unsafe fn from_header(header: *const MethodHeader) -> &'static Method {
        // SAFETY: the caller's.
        unsafe { &*header.cast() }
    }

    /// The declaring class.
    #[inline]
    pub fn class(&self) -> &'static Class {
        // SAFETY: a method is freed with its class.
        unsafe { Class::at(self.header.class) }
    }

    /// The version of the declaring class whose class file and constant pool the method belongs to.
    #[inline]
    pub fn source(&self) -> &'static Class {
        // SAFETY: a version is freed with its class.
        unsafe { Class::at(self.source) }
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        self.name
    }

    #[inline]
    pub fn descriptor(&self) -> &[u8] {
        self.descriptor
    }

    /// Counts the receiver.
    #[inline]
    pub fn argument_slots(&self) -> usize {
        self.header.argument_slots.into()
    }

    #[inline]
    pub fn return_type(&self) -> BasicType {
        self.return_type
    }

    /// The position in the class file.
    pub fn index(&self) -> usize {
        self.index.into()
    }

    /// `None` for a synthetic method.
    pub fn info(&self) -> Option<&'static MethodInfo> {
        self.source().file()?.methods().get(self.index())
    }

    pub fn code(&self) -> Option<Code<'static>> {
        self.info()?.code(self.source().file()?)
    }

    /// The annotations for the VM, where they count.
    pub fn annotations(&self) -> VmAnnotations {
        let mut bits = self.annotations.load(Ordering::Relaxed);
        if bits == UNREAD {
            let file = self.source().file().filter(|_| self.class().is_privileged);
            bits = self.info().zip(file).map_or(0, |(info, file)| info.vm_annotations(file).bits());
            self.annotations.store(bits, Ordering::Relaxed);
        }
        VmAnnotations::from_bits_retain(bits)
    }

    pub fn access_flags(&self) -> u16 {
        self.flags.bits()
    }

    #[inline]
    pub fn flags(&self) -> AccessFlags {
        self.flags
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags.is_static()
    }

    #[inline]
    pub fn is_native(&self) -> bool {
        self.flags.is_native()
    }

    pub fn is_abstract(&self) -> bool {
        self.flags.is_abstract()
    }

    pub fn is_private(&self) -> bool {
        self.flags.is_private()
    }

    pub fn is_final(&self) -> bool {
        self.flags.is_final()
    }

    pub fn is_synchronized(&self) -> bool {
        self.flags.is_synchronized()
    }

    pub fn is_constructor(&self) -> bool {
        self.name == b"<init>"
    }

    /// Whether the method runs a task with the bindings in its first parameter. The stack is searched for those, so
    /// they must stay in their local, and the method is never optimized.
    pub fn binds_scoped_values(&self) -> bool {
        let holders = ["java/lang/Thread", "java/lang/ScopedValue$Carrier"];
        self.name() == b"runWith" && holders.into_iter().any(|holder| self.class().is_boot(holder))
    }

    /// Whether stack traces leave the method out.
    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.index == SYNTHETIC || self.class().is_hidden() || self.annotations().contains(VmAnnotations::HIDDEN)
    }

    /// Whether the method can override and be overridden, leaving `final` aside.
    pub fn is_virtual(&self) -> bool {
        !self.is_static() && !self.is_private() && !self.name.starts_with(b"<")
    }

    pub fn can_be_statically_bound(&self) -> bool {
        !self.is_virtual() || self.is_final() || self.class().is_final()
    }

    /// Whether any class that was ever defined overrides this method of a class.
    pub fn is_overridden(&self) -> bool {
        self.is_overridden.load(Ordering::Acquire)
    }

    pub(super) fn set_overridden(&self) {
        self.is_overridden.store(true, Ordering::Release);
    }

    /// Whether calls may use any descriptor (JVMS 2.9.3).
    pub fn is_signature_polymorphic(&self) -> bool {
        self.flags.contains(AccessFlags::NATIVE | AccessFlags::VARARGS)
            && self.descriptor.starts_with(b"([Ljava/lang/Object;)")
            && self.class().has_polymorphic_methods()
    }
}
