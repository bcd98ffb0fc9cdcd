//! The HPROF format, version 1.0.2, which heap analyzers read.
//!
//! A file is a series of records: a tag, a time and a length. Names, classes and stacks come first. The objects follow
//! as sub-records of segments. Numbers are big-endian, and an object's id is its address.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::SystemTime;

use rjvm_classfile::BasicType;
use rjvm_runtime::execution::backtrace::Location;
use rjvm_runtime::{ARRAY_BASE, Class, Field, Obj, Thread, Value, known, vm};

use super::World;

const STRING: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1c;
const END: u8 = 0x2c;

const ROOT_FRAME: u8 = 0x03;
const ROOT_CLASS: u8 = 0x05;
const ROOT_THREAD: u8 = 0x08;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// The serial number of the empty trace, which stands for where each object was allocated.
const NO_TRACE: u32 = 1;
const SEGMENT_SIZE: usize = 1 << 20;
/// A record's length has 32 bits, so longer arrays are cut.
const LONGEST_ARRAY_BYTES: usize = u32::MAX as usize - 64;

/// Concatenates numbers, each at its own width.
macro_rules! bytes {
    ($($number:expr),*) => { [$($number.to_be_bytes().as_slice()),*].concat() };
}

pub fn write(world: &World<'_>, file: &File) -> io::Result<()> {
    let mut dump = Dump { t: world.own, out: BufWriter::new(file), segment: Vec::new(), strings: HashMap::new() };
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
    let mut result = Ok(());
    world.for_each_object(|object| {
        if result.is_ok() {
            result = dump.object(object);
        }
    });
    result?;
    dump.end_segment()?;
    dump.record(END, &[])?;
    dump.out.flush()
}

struct Dump<'w> {
    t: &'w Thread,
    out: BufWriter<&'w File>,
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

/// Appends the field or element at `offset`.
///
/// # Safety
/// The object has a value of type `kind` there.
unsafe fn push_value(out: &mut Vec<u8>, object: Obj<'_>, offset: usize, kind: BasicType) {
    // SAFETY: by this function's contract.
    let bits = unsafe {
        match kind {
            BasicType::Reference => id(object.load_ref(offset)),
            _ => Value::to_bits(object.read_at(offset, kind), object.thread()),
        }
    };
    out.extend(&bits.to_be_bytes()[8 - layout(kind).1..]);
}

/// `object` is an instance of the field's class, or its mirror if the field is static.
fn push_field(out: &mut Vec<u8>, object: Obj<'_>, field: &Field) {
    if field.name() == b"referent" && field.class().is_boot("java/lang/ref/Reference") {
        return out.extend(id(object.referent()).to_be_bytes());
    }
    // SAFETY: class layout put the field there.
    unsafe { push_value(out, object, field.offset(), field.basic_type()) }
}

fn instance_fields(class: &Class) -> impl Iterator<Item = &'static Field> + use<> {
    class.fields().iter().filter(|field| !field.is_static())
}

impl Dump<'_> {
    fn begin_record(&mut self, tag: u8, length: usize) -> io::Result<()> {
        self.out.write_all(&bytes!(tag, 0u32, length as u32))
    }

    fn record(&mut self, tag: u8, body: &[u8]) -> io::Result<()> {
        self.begin_record(tag, body.len())?;
        self.out.write_all(body)
    }

    fn sub_record(&mut self, body: &[u8]) -> io::Result<()> {
        self.segment.extend(body);
        if self.segment.len() >= SEGMENT_SIZE { self.end_segment() } else { Ok(()) }
    }

    fn end_segment(&mut self) -> io::Result<()> {
        let segment = std::mem::take(&mut self.segment);
        if segment.is_empty() { Ok(()) } else { self.record(SEGMENT, &segment) }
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
        class.fields().iter().try_for_each(|field| self.string(field.name()).map(drop))?;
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
            let line = if method.is_native() { -3 } else { frame.line() };
            self.record(FRAME, &bytes!(id, name, descriptor, file, method.class().address(), line))?;
            frames.extend(id.to_be_bytes());
        }
        self.record(TRACE, &[bytes!(NO_TRACE + serial, serial, (frames.len() / 8) as u32), frames].concat())
    }

    fn roots(&mut self, thread: &Thread, serial: u32) -> io::Result<()> {
        let mut roots = bytes!(ROOT_THREAD, thread.carrier().raw(), serial, NO_TRACE + serial);
        let mut depth = 0u32;
        for frame in thread.frames() {
            frame.for_each_reference(|slot| {
                if let Some(object) = Obj::load(self.t, slot) {
                    roots.extend(bytes!(ROOT_FRAME, object.raw(), serial, depth));
                }
            });
            depth += frame.java_frames().count() as u32;
        }
        self.sub_record(&roots)
    }

    fn class(&mut self, class: &Class) -> io::Result<()> {
        let (t, own_id) = (self.t, self.class_id(class));
        let parent = class.super_class().map_or(0, |parent| self.class_id(parent));
        let [loader, domain] =
            [class.loader().object(t), class.protection_domain(t)].map(|it| id(it.map(|it| it.get(t))));
        let size = class.ancestry().flat_map(instance_fields).map(|field| layout(field.basic_type()).1).sum::<usize>();
        // No signers, two reserved ids, and no constants.
        let mut body = bytes!(CLASS, own_id, NO_TRACE, parent, loader, 0u64, domain, 0u64, 0u64, size as u32, 0u16);
        for is_static in [true, false] {
            let fields: Vec<_> = class.fields().iter().filter(|field| field.is_static() == is_static).collect();
            body.extend((fields.len() as u16).to_be_bytes());
            for field in fields {
                body.extend(bytes!(self.string(field.name())?, layout(field.basic_type()).0));
                if is_static {
                    push_field(&mut body, class.mirror(t), field);
                }
            }
        }
        if class.is_permanent() {
            body.extend(bytes!(ROOT_CLASS, own_id));
        }
        self.sub_record(&body)
    }

    fn object(&mut self, object: Obj<'_>) -> io::Result<()> {
        let class = object.class();
        if let Some(kind) = class.element_type() {
            return self.array(object, kind);
        }
        // A mirror was written as its class.
        if known::CLASS.is(class) && object.as_class().primitive().is_none() {
            return Ok(());
        }
        let mut values = Vec::new();
        class.ancestry().flat_map(instance_fields).for_each(|field| push_field(&mut values, object, field));
        self.sub_record(
            &[bytes!(INSTANCE, object.raw(), NO_TRACE, self.class_id(class), values.len() as u32), values].concat(),
        )
    }

    /// A long array is a segment of its own, written in parts, so that the dump needs little memory.
    fn array(&mut self, array: Obj<'_>, kind: BasicType) -> io::Result<()> {
        let (code, size) = layout(kind);
        let length = array.length().min(LONGEST_ARRAY_BYTES / size);
        let mut body = match kind {
            BasicType::Reference => {
                bytes!(OBJECT_ARRAY, array.raw(), NO_TRACE, length as u32, self.class_id(array.class()))
            }
            _ => bytes!(PRIMITIVE_ARRAY, array.raw(), NO_TRACE, length as u32, code),
        };
        let is_long = length * size > SEGMENT_SIZE;
        if is_long {
            self.begin_record(SEGMENT, body.len() + length * size)?;
        }
        for index in 0..length {
            // SAFETY: the index is within the array.
            unsafe { push_value(&mut body, array, ARRAY_BASE + index * size, kind) };
            if is_long && body.len() >= SEGMENT_SIZE {
                self.out.write_all(&body)?;
                body.clear();
            }
        }
        if is_long { self.out.write_all(&body) } else { self.sub_record(&body) }
    }
}
