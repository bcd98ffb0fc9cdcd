//! The format checks: what they refuse, with which message, and what old versions get away with.

use rjvm_classfile::{ClassFile, FormatErrorKind, ParseOptions};

use crate::builder::{Body, Builder, INTERFACE, NATIVE, PUBLIC, STATIC, body, sample};

type Edit = fn(&mut Builder);

fn with_tables(class: &mut Builder, attributes: &[(&str, &str)]) {
    class.method(STATIC, "m:()V", Body { attributes, ..body("return") });
}

#[test]
fn faults_are_named() {
    let cases: &[(Edit, &str)] = &[
        (|it| _ = it.constant("2 #0"), "Unknown constant tag 2 in class file T"),
        (|it| _ = it.constant("8 #999"), "Invalid constant pool index 999 in class file T"),
        (|it| _ = it.constant("1 #2 193 129"), "Illegal UTF8 string in constant pool"),
        (|it| _ = it.version(50).constant("16 U=()V"), "Class file version does not support constant tag 16"),
        (|it| _ = it.constant("15 1 M=T.m:()V"), "Invalid constant pool index 6 in class file T (not a field)"),
        (|it| _ = it.constant("15 8 M=T.m:()V"), "Bad constructor name at constant pool index 3"),
        (|it| _ = it.constant("10 C=T N=<clinit>:()V"), "Bad method name at constant pool index 3"),
        (|it| _ = it.constant("9 C=T N=f:()V"), "Field \"f\" in class T has illegal signature \"()V\""),
        (|it| _ = it.constant("18 #0 N=m:()V"), "Missing BootstrapMethods attribute"),
        (|it| _ = it.constant("7 U=a//b"), "Illegal class name \"a//b\""),
        (|it| it.parent = "", "Invalid superclass index 0"),
        (|it| it.interfaces = "#2 C=I C=I", "Duplicate interface name \"I\""),
        (|it| it.flags = 0x410, "Illegal class modifiers in class T: 0x410"),
        (|it| (it.flags, it.parent) = (INTERFACE, "P"), "Interfaces must have java.lang.Object as superclass"),
        (|it| _ = it.declare(0x50, "f:I", &[]), "Illegal field modifiers in class T: 0x50"),
        (|it| _ = it.version(48).declare(0, "a-b:I", &[]), "Illegal field name \"a-b\" in class T"),
        (|it| _ = it.declare(0, "f:L;", &[]), "Class name is empty or contains illegal character in descriptor"),
        (|it| _ = it.declare(0, "f:I", &[]).declare(8, "f:I", &[]), "Duplicate field name \"f\" with signature \"I\""),
        (|it| _ = it.declare(STATIC, "f:I", &[("ConstantValue", "S=x")]), "Inconsistent constant value type"),
        (|it| _ = it.declare(0, "m:()V", &[]), "Absent Code attribute in method that is not native or abstract"),
        (|it| _ = it.declare(NATIVE | 3, "m:()V", &[]), "Method m in class T has illegal modifiers: 0x103"),
        (|it| _ = it.declare(NATIVE, &format!("m:({}I)V", "J".repeat(127)), &[]), "Too many arguments"),
        (|it| _ = it.method(0, "<clinit>:()V", body("return")), "Method <clinit> is not static"),
        (|it| _ = it.method(0, "m:(JJ)V", body("return")), "Arguments can't fit into locals"),
        (|it| _ = it.method(0, "m:()V", body("")), "Invalid method Code length 0"),
        (|it| with_tables(it, &[("LineNumberTable", "#1 #1 #1")]), "Invalid pc in LineNumberTable"),
        (
            |it| with_tables(it, &[("LocalVariableTable", "#1 #0 #1 U=x U=J #3")]),
            "Invalid index 3 in LocalVariableTable",
        ),
        (|it| with_tables(it, &[("StackMapTable", "#0"); 2]), "Multiple StackMapTable attributes"),
        (|it| _ = it.attribute("SourceFile", "U=x 0"), "Wrong SourceFile attribute length"),
        (
            |it| _ = it.attribute("NestHost", "C=H").attribute("NestMembers", "#0"),
            "Conflicting NestHost and NestMembers",
        ),
        (|it| _ = it.attribute("InnerClasses", "#1 U=x #0 #0 #0"), "inner_class_info_index 1 has bad constant type"),
        (|it| _ = it.attribute("Record", "#0 0"), "Record attribute has wrong length"),
    ];
    for (edit, expected) in cases {
        let mut class = Builder::new();
        edit(&mut class);
        let error = class.parse().expect_err(expected);
        assert!(error.kind == FormatErrorKind::ClassFormat && error.message.starts_with(expected), "{error}");
    }
}

#[test]
fn oddities_that_are_legal_pass() {
    let cases: &[Edit] = &[
        |it| _ = it.version(47).constant("1 #2 193 129"),
        |it| it.version(49).flags = PUBLIC | 0x200,
        |it| _ = it.version(50).method(0, "<clinit>:()V", body("return")),
        |it| _ = it.declare(0, "<+>:I", &[("ConstantValue", "1 2 3")]),
        |it| _ = it.attribute("Vendor", "1 2 3").attribute("Vendor", ""),
    ];
    for edit in cases {
        let mut class = Builder::new();
        edit(&mut class);
        assert!(class.build().methods().iter().all(|method| method.flags.is_static()));
    }
}

#[test]
fn versions_are_checked() {
    let parse = |major, minor, enable_preview| {
        let mut class = Builder::new();
        (class.major, class.minor) = (major, minor);
        ClassFile::parse(class.bytes().into(), ParseOptions { trusted: true, enable_preview })
    };
    for (major, minor, enable_preview) in [(45, 3, false), (55, 7, false), (69, 0, false), (69, 65535, true)] {
        assert!(parse(major, minor, enable_preview).is_ok());
    }
    for (major, minor, enable_preview) in
        [(44, 0, true), (56, 1, true), (68, 65535, true), (69, 65535, false), (70, 0, true)]
    {
        assert_eq!(parse(major, minor, enable_preview).unwrap_err().kind, FormatErrorKind::UnsupportedClassVersion);
    }
}

#[test]
fn a_wrong_name_or_a_module_is_no_class_definition() {
    let renamed = ClassFile::parse_named(Builder::new().bytes().into(), Some(b"p/U"), ParseOptions::default());
    let error = renamed.unwrap_err();
    assert_eq!((error.kind, &*error.message), (FormatErrorKind::NoClassDefFound, "p/U (wrong name: T)"));
    let mut module = Builder::new();
    module.constant("19 U=m");
    module.flags = 0x8000;
    assert_eq!(module.parse().unwrap_err().kind, FormatErrorKind::NoClassDefFound);
}

#[test]
fn every_other_length_is_refused() {
    let mut bytes = sample().bytes();
    let length = bytes.len();
    bytes.push(0);
    for cut in (0..=length + 1).filter(|&cut| cut != length) {
        let error = ClassFile::parse(bytes[..cut].to_vec().into(), ParseOptions::default()).unwrap_err();
        assert_eq!(
            error.message,
            if cut < length { "Truncated class file" } else { "Extra bytes at the end of class file T" }
        );
    }
}
