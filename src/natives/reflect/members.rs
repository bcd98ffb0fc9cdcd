//! `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects.
//!
//! A reflective member names its VM member by `clazz` and `slot`, the member's position in the class file.

use rjvm_classfile::{AccessFlags, Attributes, ClassFile, MethodParameter, RecordComponent, descriptor};
use rjvm_runtime::invoke::class_array;
use rjvm_runtime::invoke::member_name::Member;
use rjvm_runtime::{Class, Field, Handle, JavaResult, KnownClass, KnownField, Method, Obj, Ref, Thread, throw};

use crate::exports;
use crate::to_java::{self, known_class};

known_class!(field = "java/lang/reflect/Field" {
    CLAZZ: Ref = "clazz",
    SLOT: i32 = "slot",
    MODIFIERS: i32 = "modifiers",
    NAME: Ref = "name",
    TYPE: Ref = "type",
    TRUSTED_FINAL: bool = "trustedFinal",
    SIGNATURE: Ref = "signature",
    ANNOTATIONS: Ref = "annotations",
});

known_class!(parameter = "java/lang/reflect/Parameter" {
    NAME: Ref = "name",
    MODIFIERS: i32 = "modifiers",
    EXECUTABLE: Ref = "executable",
    INDEX: i32 = "index",
});

known_class!(component = "java/lang/reflect/RecordComponent" {
    CLAZZ: Ref = "clazz",
    NAME: Ref = "name",
    TYPE: Ref = "type",
    ACCESSOR: Ref = "accessor",
    SIGNATURE: Ref = "signature",
    ANNOTATIONS: Ref = "annotations",
    TYPE_ANNOTATIONS: Ref = "typeAnnotations",
});

/// The fields that `Method` and `Constructor` each declare for themselves.
struct Executable {
    class: KnownClass,
    clazz: KnownField<Ref>,
    slot: KnownField<i32>,
    modifiers: KnownField<i32>,
    parameter_types: KnownField<Ref>,
    exception_types: KnownField<Ref>,
    signature: KnownField<Ref>,
    annotations: KnownField<Ref>,
    parameter_annotations: KnownField<Ref>,
}

impl Executable {
    const fn new(class: &'static str) -> Executable {
        Executable {
            class: KnownClass::new(class),
            clazz: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            modifiers: KnownField::new(class, "modifiers"),
            parameter_types: KnownField::new(class, "parameterTypes"),
            exception_types: KnownField::new(class, "exceptionTypes"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }
}

const METHOD_CLASS: &str = "java/lang/reflect/Method";
static CONSTRUCTOR: Executable = Executable::new("java/lang/reflect/Constructor");
static METHOD: Executable = Executable::new(METHOD_CLASS);
static METHOD_NAME: KnownField<Ref> = KnownField::new(METHOD_CLASS, "name");
static RETURN_TYPE: KnownField<Ref> = KnownField::new(METHOD_CLASS, "returnType");
static ANNOTATION_DEFAULT: KnownField<Ref> = KnownField::new(METHOD_CLASS, "annotationDefault");

/// The method that a `Method` or `Constructor` stands for.
pub(crate) fn method_of(executable: Obj) -> &'static Method {
    let layout = if METHOD.class.is(executable.class()) { &METHOD } else { &CONSTRUCTOR };
    &holder(executable, &layout.clazz).methods()[executable.get(&layout.slot) as usize]
}

/// The field that a `Field` stands for.
pub(crate) fn field_of(object: Obj) -> &'static Field {
    &holder(object, &field::CLAZZ).fields()[object.get(&field::SLOT) as usize]
}

pub(crate) fn member_of(object: Obj) -> Member {
    if field::CLASS.is(object.class()) { Member::Field(field_of(object)) } else { Member::Method(method_of(object)) }
}

fn holder(member: Obj, clazz: &KnownField<Ref>) -> &'static Class {
    member.get_ref(clazz).expect("a reflective member has a class").as_class()
}

fn file_of(holder: &'static Class) -> &'static ClassFile {
    holder.newest().file().expect("only a class with a class file has members")
}

fn info_of(method: &'static Method) -> &'static rjvm_classfile::MethodInfo {
    method.in_version(method.class().newest()).info().expect("reflection shows no synthetic method")
}

fn attributes_of(member: Member) -> Attributes<'static> {
    match member {
        Member::Method(method) => info_of(method).attributes(file_of(method.class())),
        Member::Field(field) => file_of(field.class()).fields()[field.index()].attributes(file_of(field.class())),
    }
}

fn type_mirror(t: &mut Thread, holder: &'static Class, descriptor: &[u8]) -> JavaResult<Option<Handle>> {
    holder.loader().load_type(t, descriptor).map(|class| to_java::mirror(t, class))
}

pub(super) fn parameter_types(t: &mut Thread, method: &'static Method) -> JavaResult<Vec<&'static Class>> {
    let loader = method.class().loader();
    descriptor::parameters(method.descriptor()).map(|parameter| loader.load_type(t, parameter)).collect()
}

/// A new `Method` or `Constructor`.
pub(crate) fn method_object(t: &mut Thread, method: &'static Method) -> JavaResult<Handle> {
    let (holder, attributes) = (method.class(), attributes_of(Member::Method(method)));
    let layout = if method.is_constructor() { &CONSTRUCTOR } else { &METHOD };
    let parameters = parameter_types(t, method)?;
    let exceptions = info_of(method).exceptions(file_of(holder)).map(|index| holder.newest().resolve_class(t, index));
    let exceptions = exceptions.collect::<JavaResult<Vec<_>>>()?;
    let mut fields = vec![
        (&layout.clazz, to_java::mirror(t, holder)),
        (&layout.parameter_types, Some(class_array(t, &parameters)?)),
        (&layout.exception_types, Some(class_array(t, &exceptions)?)),
        (&layout.signature, to_java::string(t, attributes.clone().signature())?),
        (&layout.annotations, to_java::bytes(t, attributes.clone().annotations())?),
        (&layout.parameter_annotations, to_java::bytes(t, attributes.clone().parameter_annotations())?),
    ];
    if !method.is_constructor() {
        fields.extend([
            (&METHOD_NAME, Some(t.intern_modified_utf8(method.name())?)),
            (&RETURN_TYPE, type_mirror(t, holder, descriptor::return_type(method.descriptor()))?),
            (&ANNOTATION_DEFAULT, to_java::bytes(t, attributes.annotation_default())?),
        ]);
    }
    let object = to_java::object(t, &layout.class, &fields)?;
    object.get(t).set(&layout.slot, method.index() as i32);
    object.get(t).set(&layout.modifiers, method.access_flags().into());
    Ok(object)
}

/// A new `Field`.
pub(crate) fn field_object(t: &mut Thread, member: &'static Field) -> JavaResult<Handle> {
    use field::*;
    let attributes = attributes_of(Member::Field(member));
    let fields = [
        (&CLAZZ, to_java::mirror(t, member.class())),
        (&NAME, Some(t.intern_modified_utf8(member.name())?)),
        (&TYPE, type_mirror(t, member.class(), member.descriptor())?),
        (&SIGNATURE, to_java::string(t, attributes.clone().signature())?),
        (&ANNOTATIONS, to_java::bytes(t, attributes.annotations())?),
    ];
    let object = to_java::object(t, &CLASS, &fields)?;
    object.get(t).set(&SLOT, member.index() as i32);
    object.get(t).set(&MODIFIERS, member.access_flags().into());
    object.get(t).set(&TRUSTED_FINAL, member.is_trusted_final());
    Ok(object)
}

fn component_object(t: &mut Thread, record: &'static Class, found: &RecordComponent<'static>) -> JavaResult<Handle> {
    use component::*;
    let accessor = record.lookup_method(found.name, &[b"()", found.descriptor].concat());
    let attributes = || found.attributes.clone();
    let fields = [
        (&CLAZZ, to_java::mirror(t, record)),
        (&NAME, Some(t.intern_modified_utf8(found.name)?)),
        (&TYPE, type_mirror(t, record, found.descriptor)?),
        (&ACCESSOR, accessor.map(|accessor| method_object(t, accessor)).transpose()?),
        (&SIGNATURE, to_java::string(t, attributes().signature())?),
        (&ANNOTATIONS, to_java::bytes(t, attributes().annotations())?),
        (&TYPE_ANNOTATIONS, to_java::bytes(t, attributes().type_annotations())?),
    ];
    to_java::object(t, &CLASS, &fields)
}

fn parameter_object(t: &mut Thread, executable: Handle, index: usize, row: MethodParameter) -> JavaResult<Handle> {
    use parameter::*;
    let file = file_of(method_of(executable.get(t)).class());
    let name = match file.utf8(row.name_index) {
        None if row.name_index >= file.pool_size() => {
            throw!(t, IllegalArgumentException, "Constant pool index out of bounds")
        }
        None if row.name_index != 0 => throw!(t, IllegalArgumentException, "Wrong type at constant pool index"),
        name => to_java::string(t, name)?,
    };
    let object = to_java::object(t, &CLASS, &[(&NAME, name), (&EXECUTABLE, Some(executable))])?;
    object.get(t).set(&MODIFIERS, row.flags.into());
    object.get(t).set(&INDEX, index as i32);
    Ok(object)
}

fn is_wanted(flags: u16, public_only: bool) -> bool {
    !public_only || AccessFlags::from_bits_retain(flags).is_public()
}

fn declared_executables(
    t: &mut Thread,
    class: &'static Class,
    public_only: bool,
    constructors: bool,
) -> JavaResult<Handle> {
    class.link(t)?;
    let methods = class.methods().iter().filter(|method| method.is_constructor() == constructors);
    let methods = methods.filter(|method| {
        (constructors || !method.name().starts_with(b"<")) && is_wanted(method.access_flags(), public_only)
    });
    let layout = if constructors { &CONSTRUCTOR } else { &METHOD };
    to_java::array(t, &layout.class, &methods.collect::<Vec<_>>(), |t, method| method_object(t, method))
}

fn type_annotations(t: &mut Thread, member: Handle) -> JavaResult<Option<Handle>> {
    to_java::bytes(t, attributes_of(member_of(member.get(t))).type_annotations())
}

exports!(
    fn JVM_GetClassDeclaredFields(t: &mut Thread, class: &'static Class, public_only: bool) -> JavaResult<Handle> {
        class.link(t)?;
        let fields: Vec<_> =
            class.fields().iter().filter(|field| is_wanted(field.access_flags(), public_only)).collect();
        to_java::array(t, &field::CLASS, &fields, |t, field| field_object(t, field))
    }

    fn JVM_GetClassDeclaredMethods(t: &mut Thread, class: &'static Class, public_only: bool) -> JavaResult<Handle> {
        declared_executables(t, class, public_only, false)
    }

    fn JVM_GetClassDeclaredConstructors(
        t: &mut Thread,
        class: &'static Class,
        public_only: bool,
    ) -> JavaResult<Handle> {
        declared_executables(t, class, public_only, true)
    }

    fn JVM_GetRecordComponents(t: &mut Thread, class: &'static Class) -> JavaResult<Option<Handle>> {
        let Some(components) = class.newest().file().and_then(ClassFile::record_components) else { return Ok(None) };
        to_java::array(t, &component::CLASS, &components, |t, found| component_object(t, class, found)).map(Some)
    }

    fn JVM_GetMethodParameters(t: &mut Thread, executable: Handle) -> JavaResult<Option<Handle>> {
        let method = method_of(executable.get(t));
        let Some(rows) = info_of(method).parameters(file_of(method.class())) else { return Ok(None) };
        let rows: Vec<_> = rows.enumerate().collect();
        to_java::array(t, &parameter::CLASS, &rows, |t, &(index, row)| parameter_object(t, executable, index, row))
            .map(Some)
    }

    fn JVM_GetFieldTypeAnnotations(t: &mut Thread, field: Handle) -> JavaResult<Option<Handle>> {
        type_annotations(t, field)
    }

    fn JVM_GetMethodTypeAnnotations(t: &mut Thread, executable: Handle) -> JavaResult<Option<Handle>> {
        type_annotations(t, executable)
    }
);
