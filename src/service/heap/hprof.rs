//! The HPROF format, version 1.0.2, which heap analyzers read.
//!
//! A file is a series of records: a tag, a time and a length. Names, classes and stacks come first. The objects follow
//! as sub-records of segments. Numbers are big-endian, and an object's id is its address.
//! Invariant: the dump holds each object that it refers to, and whatever keeps an object alive is a root or a field.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::ops::Range;
use std::slice;
use std::time::SystemTime;

use rjvm_classfile::BasicType;
use rjvm_runtime::execution::stack::backtrace::Location;
use rjvm_runtime::{ARRAY_BASE, Class, Field, Obj, Thread, Value, vm, well_known};

use super::World;

const STRING: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1c;
const END: u8 = 0x2c;

const ROOT_GLOBAL: u8 = 0x01;
const ROOT_LOCAL: u8 = 0x02;
const ROOT_FRAME: u8 = 0x03;
const ROOT_CLASS: u8 = 0x05;
const ROOT_THREAD: u8 = 0x08;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// The serial number of the empty trace, which stands for where each object was allocated.
const NO_TRACE: u32 = 1;
const NO_FRAME: i32 = -1;
const NATIVE_LINE: i32 = -3;
const SEGMENT_SIZE: usize = 1 << 20;
/// A record's length has 32 bits, so longer arrays are cut.
const LONGEST_ARRAY_BYTES: usize = u32::MAX as usize - 64;

/// Appends numbers, each at its own width.
macro_rules! push {
    ($out:expr; $($number:expr),*) => {{ $($out.extend($number.to_be_bytes());)* }};
}

macro_rules! bytes {
    ($($number:expr),*) => { [$($number.to_be_bytes().as_slice()),*].concat() };
}

pub fn write<'w>(world: &'w World<'w>, out: &'w mut dyn Write) -> io::Result<()> {
    let mut dump = Dump { world, t: world.own, out, segment: Vec::new(), strings: HashMap::new() };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    dump.out.write_all(&[b"JAVA PROFILE 1.0.2\0".as_slice(), &bytes!(8u32, now)].concat())?;
    dump.record(TRACE, &bytes!(NO_TRACE, 0u32, 0u32))?;

    let mut classes = vm().classes.all(world.own);
    classes.retain(|class| class.primitive().is_none());
    classes.iter().try_for_each(|class| dump.declare(class))?;
    let threads: Vec<_> = world.threads.iter().filter(|thread| thread.try_java_thread().is_some()).zip(1..).collect();
    threads.iter().try_for_each(|&(thread, serial)| dump.trace(thread, serial))?;

    classes.iter().try_for_each(|class| dump.class(class))?;
    threads.iter().try_for_each(|&(thread, serial)| dump.roots(thread, serial))?;
    world.heap.globals().for_each(|object| push!(dump.segment; ROOT_GLOBAL, object.bits(), 0u64));
    let described: HashSet<_> = classes.iter().map(|class| class.address()).collect();
    let is_described =
        |object: Obj<'_>| well_known::CLASS.is(object.class()) && described.contains(&object.as_class().address());
    let mut result = Ok(());
    world.for_each_object(&classes, |object| {
        if result.is_ok() && !is_described(object) {
            result = dump.object(object);
        }
    });
    result?;
    dump.end_segment()?;
    dump.record(END, &[])
}

struct Dump<'w> {
    world: &'w World<'w>,
    t: &'w Thread,
    out: &'w mut dyn Write,
    segment: Vec<u8>,
    strings: HashMap<Vec<u8>, u64>,
}

fn id(object: Option<Obj<'_>>) -> u64 {
    object.map_or(0, Obj::raw)
}

/// The format's code for a type, and its size.
fn layout(kind: BasicType) -> (u8, usize) {
    match kind {
        BasicType::Boolean => (4, 1),
        BasicType::Char => (5, 2),
        BasicType::Float => (6, 4),
        BasicType::Double => (7, 8),
        BasicType::Byte => (8, 1),
        BasicType::Short => (9, 2),
        BasicType::Int => (10, 4),
        BasicType::Long => (11, 8),
        _ => (2, 8),
    }
}

/// `object` is an instance of the field's class, or its mirror if the field is static.
fn push_field(out: &mut Vec<u8>, object: Obj<'_>, field: &Field) {
    let (offset, kind) = (field.offset(), field.basic_type());
    // SAFETY: class layout put the field there.
    let bits = unsafe {
        match kind {
            BasicType::Reference => id(object.load_ref(offset)),
            _ => Value::to_bits(object.read_at(offset, kind), object.thread()),
        }
    };
    out.extend(&bits.to_be_bytes()[8 - layout(kind).1..]);
}

fn push_elements(out: &mut Vec<u8>, array: Obj<'_>, kind: BasicType, indices: Range<usize>) {
    if kind == BasicType::Reference {
        return indices.for_each(|index| push!(out; id(array.element(index))));
    }
    assert!(indices.end <= array.length());
    let (size, start) = (layout(kind).1, out.len());
    // SAFETY: the bytes are the array's. Only native code that has pinned it can write them now, and any value will do.
    out.extend(unsafe {
        slice::from_raw_parts(array.address_at(ARRAY_BASE + indices.start * size), indices.len() * size)
    });
    if size > 1 {
        out[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
}

fn size_of_instance(class: &Class) -> u32 {
    class.ancestry().flat_map(instance_fields).map(|field| layout(field.basic_type()).1 as u32).sum()
}

/// Of the fields that the VM injects, these are the references.
fn instance_fields(class: &Class) -> impl Iterator<Item = &'static Field> + use<> {
    let (declared, injected) = class.all_fields().split_at(class.fields().len());
    let injected = injected.iter().filter(|field| field.basic_type() == BasicType::Reference);
    declared.iter().filter(|field| !field.is_static()).chain(injected)
}

/// A class has no instance fields in this format, so a field of its mirror is shown as a static one.
fn static_name(field: &Field) -> Vec<u8> {
    [b"<", field.name(), b">"].concat()
}

impl Dump<'_> {
    fn begin_record(&mut self, tag: u8, length: usize) -> io::Result<()> {
        self.out.write_all(&bytes!(tag, 0u32, length as u32))
    }

    fn record(&mut self, tag: u8, body: &[u8]) -> io::Result<()> {
        self.begin_record(tag, body.len())?;
        self.out.write_all(body)
    }

    /// Called between sub-records.
    fn end_segment_if_full(&mut self) -> io::Result<()> {
        if self.segment.len() >= SEGMENT_SIZE { self.end_segment() } else { Ok(()) }
    }

    fn end_segment(&mut self) -> io::Result<()> {
        if !self.segment.is_empty() {
            self.begin_record(SEGMENT, self.segment.len())?;
        }
        self.write_pending()
    }

    fn write_pending(&mut self) -> io::Result<()> {
        self.out.write_all(&self.segment).map(|()| self.segment.clear())
    }

    /// The id of a name, which is written when it is first used.
    fn string(&mut self, text: &[u8]) -> io::Result<u64> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let id = self.strings.len() as u64 + 1;
        self.strings.insert(text.into(), id);
        self.record(STRING, &[&id.to_be_bytes(), text].concat()).map(|()| id)
    }

    fn class_id(&self, class: &Class) -> u64 {
        class.mirror(self.t).raw()
    }

    /// A class's serial number is its address.
    fn declare(&mut self, class: &Class) -> io::Result<()> {
        class.all_fields().iter().try_for_each(|field| self.string(field.name()).map(drop))?;
        if well_known::CLASS.is(class) {
            instance_fields(class).try_for_each(|field| self.string(&static_name(field)).map(drop))?;
        }
        let name = self.string(class.name())?;
        self.record(LOAD_CLASS, &bytes!(class.address(), self.class_id(class), NO_TRACE, name))
    }

    fn trace(&mut self, thread: &Thread, serial: u32) -> io::Result<()> {
        let mut frames = Vec::new();
        for (frame, index) in thread.java_frames().map(Location::from).zip(0u64..) {
            let (method, id) = (frame.method, u64::from(serial) << 32 | index);
            let file = method.source().file().and_then(|file| file.source_file()).unwrap_or(b"Unknown Source");
            let (name, descriptor, file) =
                (self.string(method.name())?, self.string(method.descriptor())?, self.string(file)?);
            let line = if method.is_native() { NATIVE_LINE } else { frame.line() };
            self.record(FRAME, &bytes!(id, name, descriptor, file, method.class().address(), line))?;
            frames.extend(id.to_be_bytes());
        }
        self.record(TRACE, &[bytes!(NO_TRACE + serial, serial, (frames.len() / 8) as u32), frames].concat())
    }

    fn roots(&mut self, thread: &Thread, serial: u32) -> io::Result<()> {
        push!(self.segment; ROOT_THREAD, thread.carrier().raw(), serial, NO_TRACE + serial);
        let (mut listed, mut depth) = (HashSet::from([thread.carrier().raw()]), 0u32);
        for frame in thread.frames() {
            frame.for_each_reference(|slot| {
                if let Some(object) = Obj::load(self.t, slot) {
                    listed.insert(object.raw());
                    push!(self.segment; ROOT_FRAME, object.raw(), serial, depth);
                }
            });
            depth += frame.java_frames().count() as u32;
        }
        // What is left are handles, locks, and the classes and constants of running code.
        self.world.heap.visit_stack(&thread.mutator, &mut |object| {
            if listed.insert(object.bits()) {
                push!(self.segment; ROOT_LOCAL, object.bits(), serial, NO_FRAME);
            }
        });
        self.end_segment_if_full()
    }

    fn class(&mut self, class: &Class) -> io::Result<()> {
        let (t, mirror) = (self.t, class.mirror(self.t));
        let parent = class.super_class().map_or(0, |parent| self.class_id(parent));
        let [loader, domain] =
            [class.loader().object(t), class.protection_domain(t)].map(|it| id(it.map(|it| it.get(t))));
        let size = size_of_instance(class);
        // No signers, two reserved ids, and no constant pool.
        push!(self.segment; CLASS, mirror.raw(), NO_TRACE, parent, loader, 0u64, domain, 0u64, 0u64, size, 0u16);

        let statics = class.fields().iter().filter(|field| field.is_static());
        let statics = statics.map(|field| (field.name().to_vec(), field));
        let held = instance_fields(mirror.class()).filter(|field| field.basic_type() == BasicType::Reference);
        // SAFETY: the mirror has the fields of its class.
        let value_of = |field: &Field| id(unsafe { mirror.load_ref(field.offset()) });
        let is_telling = |field: &&Field| ![0, mirror.raw(), loader, domain].contains(&value_of(field));
        let held = held.filter(is_telling).map(|field| (static_name(field), field));
        let statics: Vec<_> = statics.chain(held).take(u16::MAX.into()).collect();
        push!(self.segment; statics.len() as u16);
        for (name, field) in statics {
            self.field(&name, field)?;
            push_field(&mut self.segment, mirror, field);
        }
        push!(self.segment; instance_fields(class).count() as u16);
        instance_fields(class).try_for_each(|field| self.field(field.name(), field))?;
        if class.is_permanent() {
            push!(self.segment; ROOT_CLASS, mirror.raw());
        }
        self.end_segment_if_full()
    }

    fn field(&mut self, name: &[u8], field: &Field) -> io::Result<()> {
        self.string(name).map(|name| push!(self.segment; name, layout(field.basic_type()).0))
    }

    fn object(&mut self, object: Obj<'_>) -> io::Result<()> {
        let (class, class_id) = (object.class(), self.class_id(object.class()));
        if let Some(kind) = class.element_type() {
            return self.array(object, kind, class_id);
        }
        push!(self.segment; INSTANCE, object.raw(), NO_TRACE, class_id, size_of_instance(class));
        class.ancestry().flat_map(instance_fields).for_each(|field| push_field(&mut self.segment, object, field));
        self.end_segment_if_full()
    }

    /// A long array ends its segment, and is written in parts, so that the dump needs little memory.
    fn array(&mut self, array: Obj<'_>, kind: BasicType, class_id: u64) -> io::Result<()> {
        let (code, size) = layout(kind);
        let length = array.length().min(LONGEST_ARRAY_BYTES / size);
        let is_long = length * size > SEGMENT_SIZE;
        if is_long {
            self.end_segment()?;
        }
        match kind {
            BasicType::Reference => push!(self.segment; OBJECT_ARRAY, array.raw(), NO_TRACE, length as u32, class_id),
            _ => push!(self.segment; PRIMITIVE_ARRAY, array.raw(), NO_TRACE, length as u32, code),
        }
        if is_long {
            self.begin_record(SEGMENT, self.segment.len() + length * size)?;
        }
        for first in (0..length).step_by(SEGMENT_SIZE / size) {
            push_elements(&mut self.segment, array, kind, first..length.min(first + SEGMENT_SIZE / size));
            if is_long {
                self.write_pending()?;
            }
        }
        self.end_segment_if_full()
    }
}
