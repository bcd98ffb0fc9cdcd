//! The VM as one run of the optimizer sees it.
//!
//! The thread is blocked between questions. It holds a handle to each object that it has handed out, and to the mirror
//! of each class that can unload; they all go into the code's keeper.

use std::cell::{Cell, RefCell};

use rjvm_classfile::{BasicType, Bci, VmAnnotations, descriptor};
use rjvm_collector::Immovable;
use rjvm_compiler::abi::{self, LibraryLeaf, MethodHeader, Site, VmView};
use rjvm_optimizer::code::Reason;
use rjvm_optimizer::vm::{Body, ClassRef, Constancy, Constant, FieldInfo, MethodInfo, MethodRef, ObjectRef, Vm};
use rustc_hash::FxHashMap;

use super::assumptions::{self, Assumption};
use crate::execution::site_linking;
use crate::invoke::member_name::{self};
use crate::{ARRAY_BASE, Class, ConstantSlot, Field, Handle, Method, Obj, Thread, Value, invoke, vm, well_known};

/// The packages of the boot loader whose final fields nothing changes by reflection.
const TRUSTED_PACKAGES: [&[u8]; 8] = [
    b"java/lang",
    b"java/lang/invoke",
    b"java/lang/foreign",
    b"java/util/concurrent/atomic",
    b"jdk/internal/foreign",
    b"jdk/internal/foreign/layout",
    b"jdk/internal/reflect",
    b"sun/invoke/util",
];

/// Fields that are not what they are declared to be.
const EXCEPTIONS: [(&str, &[u8], Constancy); 6] = [
    ("java/lang/System", b"in", Constancy::Variable),
    ("java/lang/System", b"out", Constancy::Variable),
    ("java/lang/System", b"err", Constancy::Variable),
    ("java/lang/invoke/CallSite", b"target", Constancy::Variable),
    ("java/lang/ref/Reference", b"referent", Constancy::Watched),
    ("jdk/internal/foreign/MemorySessionImpl", b"state", Constancy::SessionState),
];

/// The most fields that a clone copies one by one.
const MOST_CLONED: usize = 12;

/// What the finished code depends on.
#[derive(Default)]
pub struct Findings {
    pub keeper: Option<(Immovable, Handle)>,
    pub assumptions: Vec<Assumption>,
    /// Each with the target that it had.
    pub call_sites: Vec<(Handle, Handle)>,
    /// The classes that the code keeps loaded, if nothing else ties one of them to its method. Otherwise empty.
    pub strangers: Vec<Immovable>,
    /// The addresses of the classes whose bytecode may be in the code.
    pub parsed: Vec<u32>,
}

pub struct View<'t> {
    thread: RefCell<&'t mut Thread>,
    root: &'static Method,
    objects: RefCell<Vec<Handle>>,
    mirrors: RefCell<FxHashMap<&'static Class, Handle>>,
    findings: RefCell<Findings>,
    holds_strangers: Cell<bool>,
}

pub fn method_ref(method: &'static Method) -> MethodRef {
    MethodRef(&method.header)
}

fn method(method: MethodRef) -> &'static Method {
    // SAFETY: every header is the start of a method, and the view keeps this one loaded.
    unsafe { Method::from_header(method.0) }
}

fn class(class: ClassRef) -> &'static Class {
    // SAFETY: the view keeps the class loaded.
    unsafe { Class::at(class.0.address()) }
}

fn constancy(field: &Field) -> Constancy {
    let holder = field.class();
    let exception = EXCEPTIONS.iter().find(|row| field.name() == row.1 && holder.is_boot(row.0));
    match exception {
        Some(row) => row.2,
        None if !field.is_final() => Constancy::Variable,
        None if field.is_trusted_final()
            || holder.loader().is_boot() && TRUSTED_PACKAGES.contains(&holder.package()) =>
        {
            Constancy::Trusted
        }
        None => Constancy::Final,
    }
}

fn instance_fields(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    class.ancestry().flat_map(Class::fields).filter(|field| !field.is_static())
}

impl<'t> View<'t> {
    pub fn new(thread: &'t mut Thread, root: &'static Method) -> View<'t> {
        thread.mutator.enter_blocked();
        let (objects, mirrors, findings, holds_strangers) = Default::default();
        let view = View { thread: RefCell::new(thread), root, objects, mirrors, findings, holds_strangers };
        view.class_ref(root.class());
        view
    }

    pub fn finish(self) -> Findings {
        self.thread.into_inner().mutator.leave_blocked();
        let classes = self.mirrors.into_inner().into_keys().filter(|_| self.holds_strangers.get());
        Findings { strangers: classes.map(Class::immovable_mirror).collect(), ..self.findings.into_inner() }
    }

    fn running<R>(&self, action: impl FnOnce(&mut Thread) -> R) -> R {
        self.thread.borrow_mut().from_native(action)
    }

    fn keep(&self, t: &Thread, class: &'static Class) -> ClassRef {
        if !class.is_permanent() {
            self.mirrors.borrow_mut().entry(class).or_insert_with(|| class.mirror(t).handle());
        }
        ClassRef(&class.header)
    }

    /// For a class that something already kept leads to.
    fn class_ref(&self, class: &'static Class) -> ClassRef {
        if class.is_permanent() { ClassRef(&class.header) } else { self.running(|t| self.keep(t, class)) }
    }

    /// For a class that only a profile or a list of subclasses leads to, and so may be dead.
    fn adopt(&self, t: &Thread, class: &'static Class) -> Option<ClassRef> {
        if !class.is_permanent() {
            vm().heap.is_live(class.immovable_mirror()).then_some(())?;
            let is_kin = !class.is_hidden() && std::ptr::eq(class.loader(), self.root.class().loader());
            self.holds_strangers.set(self.holds_strangers.get() || !is_kin);
        }
        Some(self.keep(t, class))
    }

    fn constant(&self, t: &Thread, value: Value) -> Constant {
        let Value::Ref(Some(handle)) = value else { return Constant::Bits(value.to_bits(t) as i64) };
        let (object, mut objects) = (handle.get(t), self.objects.borrow_mut());
        let position = objects.iter().position(|known| known.get(t) == object).unwrap_or_else(|| {
            objects.push(handle);
            objects.len() - 1
        });
        Constant::Object(ObjectRef(position as u32), self.keep(t, object.class()))
    }

    fn inspect<R>(&self, object: ObjectRef, action: impl FnOnce(&Thread, Obj<'_>) -> R) -> R {
        let handle = self.objects.borrow()[object.0 as usize];
        self.running(|t| action(t, handle.get(t)))
    }

    fn assume(&self, assumption: Assumption) {
        let assumptions = &mut self.findings.borrow_mut().assumptions;
        assumptions.extend((!assumptions.contains(&assumption)).then_some(assumption));
    }

    fn find_class(&self, context: &'static Class, name: &[u8]) -> Option<&'static Class> {
        match name {
            [b'[', element @ ..] => self.find_class(context, element)?.existing_array_class(),
            [b'L', ..] => self.running(|_| context.loader().find_loaded(descriptor::class_name(name)?)),
            _ => Some(Class::of_primitive(BasicType::of(name))),
        }
    }
}

impl Vm for View<'_> {
    fn class_at(&self, address: u32) -> ClassRef {
        // SAFETY: the optimizer has the address from a linked site or a class's header, which keep it loaded.
        self.class_ref(unsafe { Class::at(address) })
    }

    fn method_at(&self, header: *const MethodHeader) -> MethodRef {
        // SAFETY: likewise.
        method_ref(unsafe { Method::from_header(header) })
    }

    fn describe(&self, described: MethodRef) -> MethodInfo<'_> {
        let method = method(described);
        if method.prepared().is_none() && method.class().is_initialized() && method.code().is_some() {
            self.running(|_| method.prepare());
        }
        let is_replaced = method.header.intrinsic.load(std::sync::atomic::Ordering::Acquire) != 0;
        let prepared = method.prepared().filter(|_| !method.binds_scoped_values() && !is_replaced);
        let parsed = &mut self.findings.borrow_mut().parsed;
        parsed.extend(Some(method.header.class).filter(|class| !parsed.contains(class)));
        MethodInfo {
            class: self.class_ref(method.class()),
            class_name: method.class().name(),
            name: method.name(),
            descriptor: method.descriptor(),
            flags: method.flags(),
            annotations: method.annotations(),
            body: prepared.map(|prepared| Body { code: &prepared.code, data: &prepared.data }),
            is_profiled: prepared.is_some_and(|prepared| prepared.is_profiled()),
            optimized_size: prepared.map_or(0, |prepared| prepared.history.code_size()),
        }
    }

    fn has_failed(&self, failed: MethodRef, bci: Bci, reason: Reason) -> bool {
        method(failed).prepared().is_some_and(|prepared| prepared.history.has_failed(bci as u16, reason))
    }

    fn try_link(&self, caller: MethodRef, site: &Site) {
        site_linking::try_link(method(caller), site);
    }

    fn field(&self, user: MethodRef, site: &Site) -> Option<FieldInfo<'_>> {
        let field = method(user).source().resolved_field(site.operand)?;
        let is_stable = field.annotations().contains(VmAnnotations::STABLE);
        Some(FieldInfo {
            descriptor: field.descriptor(),
            holder: self.class_ref(field.class()),
            constancy: constancy(field),
            is_stable,
        })
    }

    fn receivers(&self, site: &Site) -> Vec<(ClassRef, u32)> {
        // SAFETY: a class leaves the profiles a safepoint before it is freed, and the thread is running.
        let adopt = |t: &Thread, address| self.adopt(t, unsafe { Class::at(address) });
        self.running(|t| {
            site.receivers.rows().filter_map(|(address, count)| Some((adopt(t, address)?, count))).collect()
        })
    }

    fn pool_class(&self, user: MethodRef, index: u16) -> Option<ClassRef> {
        method(user).source().resolved_class(index).map(|class| self.class_ref(class))
    }

    fn named_class(&self, context: ClassRef, descriptor: &[u8]) -> Option<ClassRef> {
        self.find_class(class(context), descriptor).map(|class| self.class_ref(class))
    }

    fn boot_class(&self, descriptor: &[u8]) -> Option<ClassRef> {
        self.named_class(ClassRef(&well_known::OBJECT.get()?.header), descriptor)
    }

    fn element_type(&self, array: ClassRef) -> Option<BasicType> {
        class(array).element_type()
    }

    fn array_of(&self, element: ClassRef) -> Option<ClassRef> {
        class(element).existing_array_class().map(|array| self.class_ref(array))
    }

    fn cloneable_fields(&self, cloned: ClassRef) -> Option<Vec<(i32, BasicType)>> {
        let class = class(cloned);
        let is_plain =
            class.is_subtype_of(well_known::CLONEABLE.get()?) && !class.is_abstract() && !class.has_finalizer();
        // The VM's hidden fields are all in boot classes that are not cloneable, or are in this package.
        let is_plain = is_plain
            && class.layout().strength.is_none()
            && class.ancestry().all(|it| it.super_class().is_none() || !it.package().starts_with(b"java/lang"));
        let fields: Vec<_> = instance_fields(class).map(|field| (field.offset() as i32, field.basic_type())).collect();
        (is_plain && fields.len() <= MOST_CLONED).then_some(fields)
    }

    fn field_offset(&self, field: abi::KnownField) -> Option<i32> {
        self.running(|_| crate::execution::baseline_view::View.field_offset(field)).map(|offset| offset as i32)
    }

    fn box_offset(&self, boxed: ClassRef) -> Option<i32> {
        let value = class(boxed).field_named(b"value").filter(|field| field.class().package() == b"java/lang")?;
        (!value.basic_type().is_reference()).then(|| value.offset() as i32)
    }

    fn newest(&self, called: MethodRef) -> MethodRef {
        method_ref(method(called).successor().unwrap_or(method(called)))
    }

    fn select(&self, receiver: ClassRef, resolved: MethodRef) -> Option<MethodRef> {
        class(receiver).try_select(method(resolved)).map(method_ref)
    }

    fn unique_target(&self, receiver: ClassRef, resolved: MethodRef) -> Option<MethodRef> {
        let (receiver, resolved) = (class(receiver), method(resolved));
        let is_kept = |t: &Thread, target: &'static Method| {
            receiver.is_subtype_of(target.class()) || self.adopt(t, target.class()).is_some()
        };
        let target =
            self.running(|t| assumptions::unique_target(receiver, resolved).filter(|target| is_kept(t, target)))?;
        let is_certain = receiver.is_final() || target.is_final() && receiver.is_subtype_of(target.class());
        if !is_certain {
            self.assume(Assumption::UniqueTarget { receiver, resolved, target });
        }
        Some(method_ref(target))
    }

    fn is_childless(&self, parent: ClassRef) -> bool {
        let assumption = Assumption::Childless(class(parent));
        assumption.fits_hierarchy().then(|| self.assume(assumption)).is_some()
    }

    fn leaf(&self, replaced: MethodRef) -> Option<LibraryLeaf> {
        Some(method(replaced)).filter(|method| method.class().loader().is_boot()).and_then(vm().natives.leaf)
    }

    fn read_fixed(&self, address: usize, element: BasicType) -> Constant {
        self.running(|t| {
            // SAFETY: a linked site names such a field or slot, in an immovable object that its class keeps.
            let value = unsafe {
                match element {
                    BasicType::Reference => ConstantSlot::from_address(address).get(t).map(Obj::handle).into(),
                    _ => {
                        let mut bytes = [0; 8];
                        bytes.as_mut_ptr().copy_from(address as *const u8, element.size());
                        Value::from_bits(t, element, u64::from_le_bytes(bytes))
                    }
                }
            };
            self.constant(t, value)
        })
    }

    fn read_field(&self, object: ObjectRef, offset: i32, element: BasicType) -> Option<Constant> {
        self.inspect(object, |t, object| {
            let field = instance_fields(object.class())
                .find(|field| (field.offset() as i32, field.basic_type()) == (offset, element))?;
            Some(self.constant(t, object.read(field)))
        })
    }

    fn read_element(&self, object: ObjectRef, index: i32, element: BasicType) -> Option<Constant> {
        self.inspect(object, |t, array| {
            let fits = array
                .class()
                .element_type()
                .is_some_and(|actual| (actual.kind(), actual.size()) == (element.kind(), element.size()));
            let index = usize::try_from(index).ok().filter(|&index| fits && index < array.length())?;
            // SAFETY: the array has this element.
            Some(self.constant(t, unsafe { array.read_at(ARRAY_BASE + index * element.size(), element) }))
        })
    }

    fn array_length(&self, object: ObjectRef) -> Option<i32> {
        self.inspect(object, |_, array| array.class().is_array().then(|| array.length() as i32))
    }

    fn mirror(&self, mirrored: ClassRef) -> Constant {
        self.running(|t| self.constant(t, class(mirrored).mirror(t).handle().into()))
    }

    fn mirrored_class(&self, object: ObjectRef) -> Option<ClassRef> {
        self.inspect(object, |t, mirror| well_known::CLASS.is(mirror.class()).then(|| self.keep(t, mirror.as_class())))
    }

    fn linked_method(&self, object: ObjectRef) -> Option<MethodRef> {
        self.inspect(object, |t, object| {
            let is = |name| object.class().ancestry().any(|class| class.is_boot(name));
            let target = match is("java/lang/invoke/MethodHandle") {
                true => invoke::entry_of(object)?,
                false => member_name::target_method(is("java/lang/invoke/MemberName").then_some(object)?)?,
            };
            self.keep(t, target.class());
            Some(method_ref(target))
        })
    }

    fn call_site_target(&self, object: ObjectRef) -> Option<Constant> {
        self.inspect(object, |t, site| {
            self.assume(Assumption::CallSite(site.identity_hash()));
            let target = invoke::call_site_target(site)?.handle();
            self.findings.borrow_mut().call_sites.push((site.handle(), target));
            Some(self.constant(t, target.into()))
        })
    }

    fn place_constants(&self, constants: &[ObjectRef]) -> Option<usize> {
        let (objects, mirrors) = (self.objects.borrow(), self.mirrors.borrow());
        let kept: Vec<Handle> =
            constants.iter().map(|object| objects[object.0 as usize]).chain(mirrors.values().copied()).collect();
        self.running(|t| {
            let (keeper, handle) = t.new_immovable_array(kept.len()).map_err(|_| t.take_pending()).ok()?;
            kept.iter().enumerate().for_each(|(index, object)| handle.get(t).set_element(index, Some(object.get(t))));
            self.findings.borrow_mut().keeper = Some((keeper, handle));
            Some(keeper.address() + ARRAY_BASE)
        })
    }
}
