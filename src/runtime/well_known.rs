//! Classes, fields and methods of the JDK that the VM names. Each is a static that resolves on first use.
//!
//! The commonest classes are here. Any other name is a static of the module that knows what it means, and other modules
//! go through that one's functions.

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::BasicType;

use crate::{Class, Handle, JavaResult, Method, Primitive, Thread, Value, throw, vm};

pub static OBJECT: KnownClass = KnownClass::new("java/lang/Object");
pub static CLASS: KnownClass = KnownClass::new("java/lang/Class");
pub static STRING: KnownClass = KnownClass::new("java/lang/String");
pub static THREAD: KnownClass = KnownClass::new("java/lang/Thread");
pub static THROWABLE: KnownClass = KnownClass::new("java/lang/Throwable");
pub static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");
pub static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");
pub static MODULE: KnownClass = KnownClass::new("java/lang/Module");

/// A class of the boot loader.
pub struct KnownClass {
    name: &'static str,
    class: OnceLock<&'static Class>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> KnownClass {
        KnownClass { name, class: OnceLock::new() }
    }

    /// The class, if anything has loaded it.
    #[inline]
    pub fn get(&self) -> Option<&'static Class> {
        self.class
            .get()
            .copied()
            .or_else(|| vm().boot_loader.find_loaded(self.name.as_bytes()).map(|it| self.cache(it)))
    }

    pub fn name(&self) -> &'static [u8] {
        self.name.as_bytes()
    }

    pub fn is(&self, class: &Class) -> bool {
        class.is_boot(self.name)
    }

    #[inline]
    pub fn load(&self, t: &mut Thread) -> JavaResult<&'static Class> {
        match self.class.get() {
            Some(class) => Ok(class),
            None => vm().boot_loader.load(t, self.name.as_bytes()).map(|class| self.cache(class)),
        }
    }

    #[inline]
    pub fn initialized(&self, t: &mut Thread) -> JavaResult<&'static Class> {
        let class = self.load(t)?;
        class.initialize(t).map(|()| class)
    }

    fn cache(&self, class: &'static Class) -> &'static Class {
        self.class.get_or_init(|| class)
    }
}

/// Marks a [`KnownField`] that holds a reference.
pub enum Ref {}

/// What a [`KnownField`] can hold.
pub trait FieldType {
    const KIND: BasicType;
}

impl FieldType for Ref {
    const KIND: BasicType = BasicType::Reference;
}

impl<T: Primitive> FieldType for T {
    const KIND: BasicType = T::TYPE;
}

/// An instance field of a boot class. Invariant: it is only applied to instances of that class. A check of each access
/// would walk the superclasses, so only builds with assertions make one.
pub struct KnownField<T> {
    holder: &'static str,
    name: &'static str,
    /// Zero until first use.
    offset: AtomicU32,
    kind: PhantomData<fn() -> T>,
}

impl<T: FieldType> KnownField<T> {
    pub const fn new(holder: &'static str, name: &'static str) -> KnownField<T> {
        KnownField { holder, name, offset: AtomicU32::new(0), kind: PhantomData }
    }

    /// The field's offset. `class` is its holder or a subclass, so nothing needs loading.
    #[inline]
    pub fn offset_in(&self, class: &Class) -> usize {
        debug_assert!(class.ancestry().any(|it| it.is_boot(self.holder)), "{class} is no {}", self.holder);
        match self.offset.load(Ordering::Relaxed) {
            0 => self.find(class),
            offset => offset as usize,
        }
    }

    #[cold]
    fn find(&self, class: &Class) -> usize {
        let holder = class.ancestry().find(|class| class.is_boot(self.holder));
        let field = holder.and_then(|holder| holder.field_named(self.name.as_bytes()));
        let field = field.filter(|field| !field.is_static() && field.basic_type() == T::KIND);
        let offset = field.unwrap_or_else(|| panic!("{class} has no field {}.{}", self.holder, self.name)).offset();
        self.offset.store(offset as u32, Ordering::Relaxed);
        offset
    }
}

/// A method of a boot class.
pub struct KnownMethod {
    holder: KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: OnceLock<&'static Method>,
}

impl KnownMethod {
    pub const fn new(holder: &'static str, name: &'static str, descriptor: &'static str) -> KnownMethod {
        KnownMethod { holder: KnownClass::new(holder), name, descriptor, method: OnceLock::new() }
    }

    pub fn resolve(&self, t: &mut Thread) -> JavaResult<&'static Method> {
        if let Some(method) = self.method.get() {
            return Ok(method);
        }
        let class = self.holder.load(t)?;
        class.link(t)?;
        match class.lookup_method(self.name.as_bytes(), self.descriptor.as_bytes()) {
            Some(method) => Ok(self.method.get_or_init(|| method)),
            None => throw!(t, NoSuchMethodError, "{class}.{}{}", self.name, self.descriptor),
        }
    }

    /// Calls a static method once its class is initialized, or an instance method on the first argument.
    pub fn call(&self, t: &mut Thread, arguments: &[Value]) -> JavaResult<Value> {
        let method = self.resolve(t)?;
        if method.is_static() {
            method.class().initialize(t)?;
            return t.call(method, arguments);
        }
        t.call_virtual(method, arguments)
    }

    /// Makes an object with this constructor.
    pub fn construct(&self, t: &mut Thread, arguments: &[Value]) -> JavaResult<Handle> {
        let constructor = self.resolve(t)?;
        t.construct(constructor, arguments)
    }
}
