//! The type-checking verifier, against a small hierarchy that records what gets loaded.

use rjvm_classfile::verifier::{self, Classes, Failure};
use rjvm_classfile::{ClassFile, descriptor};

use crate::builder::{Body, Builder, INTERFACE, NATIVE, OBJECT, PROTECTED, PUBLIC, STATIC, body};

struct World {
    files: Vec<ClassFile>,
    loaded: Vec<String>,
}

impl World {
    fn find(&self, name: &[u8]) -> Option<usize> {
        self.files.iter().position(|file| file.name() == name)
    }
}

impl Classes for World {
    type Class = usize;
    type Error = String;

    fn load(&mut self, name: &[u8]) -> Result<usize, String> {
        self.loaded.push(descriptor::external_name(name));
        self.find(name).ok_or_else(|| format!("no class {}", descriptor::external_name(name)))
    }

    fn file(&self, class: usize) -> &ClassFile {
        &self.files[class]
    }

    fn super_class(&self, class: usize) -> Option<usize> {
        self.find(self.files[class].super_name()?)
    }

    fn is_hidden(&self, class: usize) -> bool {
        self.files[class].name() == b"Hidden"
    }

    fn same_package(&self, first: usize, second: usize) -> bool {
        descriptor::package_of(self.files[first].name()) == descriptor::package_of(self.files[second].name())
    }
}

/// Verifies a method of `T`, which extends `p/Base`. Gives "ok" or the error, and the classes loaded.
fn verify(member: &str, body: Body) -> (String, Vec<String>) {
    let class = |flags, name, parent| {
        let mut class = Builder::new();
        (class.flags, class.name, class.parent) = (flags, name, parent);
        class
    };
    let flags = if member.starts_with("m:") { STATIC } else { 0 };
    let mut subject = class(PUBLIC, "T", "p/Base");
    subject.declare(0, "own:I", &[]).method(flags, member, body);
    let mut base = class(PUBLIC, "p/Base", OBJECT);
    base.declare(PROTECTED, "guarded:I", &[]).method(PROTECTED, "<init>:()V", self::body("return"));
    let files = vec![
        subject.build(),
        base.build(),
        class(PUBLIC, OBJECT, "").declare(PROTECTED | NATIVE, "clone:()V", &[]).build(),
        class(PUBLIC, "java/lang/Throwable", OBJECT).build(),
        class(INTERFACE, "java/lang/Cloneable", OBJECT).build(),
        class(INTERFACE, "Face", OBJECT).build(),
    ];
    let mut world = World { files, loaded: vec![] };
    let verdict = match verifier::verify(&subject.build(), 0, &mut world) {
        Ok(()) => "ok".into(),
        Err(Failure::Rejected(rejection)) => rejection.message,
        Err(Failure::Loading(error)) => error,
    };
    (verdict, world.loaded)
}

/// A row is `member | code | stack map | handlers | the start of the verdict`; the two tables may be left out.
fn check(rows: &[&str]) {
    for row in rows {
        let columns: Vec<&str> = row.split('|').map(str::trim).collect();
        let [member, code, tables @ .., expected] = &columns[..] else { panic!("{row}") };
        let attributes = [("StackMapTable", tables.first().copied().unwrap_or("#0"))];
        let handlers = tables.get(1).copied().unwrap_or("#0");
        let (verdict, _) = verify(member, Body { handlers, attributes: &attributes, ..body(code) });
        assert!(verdict.starts_with(expected), "{row}\n{verdict}");
    }
}

#[test]
fn operands_have_the_right_types() {
    check(&[
        "m:()V | pop return | Operand stack underflow",
        "m:()V | lconst_0 dup2 dup2 iconst_0 return | Operand stack overflow",
        "m:()V | lconst_0 lstore_3 return | Local variable table overflow",
        "m:()I | iload_0 ireturn | Bad local variable type",
        "m:(J)J | iconst_0 istore_1 lload_0 lreturn | Bad local variable type",
        "m:(IJ)J | lconst_0 lstore_0 lload_1 lreturn | Bad local variable type",
        "m:()I | fconst_0 ireturn | Bad type on operand stack",
        "m:()I | return | Method expects a return value",
        "m:()V | lconst_0 pop return | Bad type on operand stack",
        "m:()V | lconst_0 iconst_0 pop2 return | Bad type on operand stack",
        "m:()I | iconst_0 lconst_0 dup2_x1 pop2 ireturn | ok",
        "m:([B)I | aload_0 iconst_0 iaload ireturn | Bad type on operand stack in iaload",
        "m:([Z)I | aload_0 iconst_0 baload ireturn | ok",
        "m:([[I)I | aload_0 iconst_0 aaload arraylength ireturn | ok",
        "m:()LT; | aconst_null iconst_0 aaload areturn | ok",
        "m:(LT;)V | aload_0 athrow | Bad type on operand stack",
    ]);
}

#[test]
fn static_constraints_hold() {
    check(&[
        "m:()V | nop | Control flow falls through code end",
        "m:()V | sipush 0 | Bad instruction",
        "m:()V | jsr >a a: return | Bad instruction: a8",
        "m:()V | ldc2_w S=x return | Illegal type at constant pool entry",
        "m:()V | iconst_0 newarray 3 return | Illegal newarray instruction",
        "m:()V | new C=[I return | Illegal new instruction",
        "m:()V | iconst_0 dup multianewarray C=[I 2 return | Illegal dimension in multianewarray instruction: 2",
        "m:(LT;)V | aload_0 invokeinterface I=Face.f:()V 2 0 return | Inconsistent args count operand",
        "m:(LT;)V | aload_0 invokevirtual M=T.<init>:()V return | Illegal call to internal method",
        "m:(I)V | iload_0 lookupswitch align >>a ##2 ##2 >>a ##1 >>a a: return | #1 28 | Bad lookupswitch instruction",
    ]);
}

#[test]
fn paths_match_the_stack_map() {
    check(&[
        "m:(I)V | iload_0 ifeq >a a: return | #1 4 | ok",
        "m:(I)V | iload_0 ifeq >a a: return | Expecting a stackmap frame at branch target 4",
        "m:(F)V | goto >a a: return | #1 255 #3 #1 1 #0 | Inconsistent stackmap frames at branch target 3",
        "m:()V | iconst_0 return | #1 1 | Instruction type does not match stack map",
        "m:()V | return return | Expecting a stack map frame",
        "m:()V | sipush #0 return | #1 1 | StackMapTable error: bad offset",
        "m:()V | nop return | #1 250 #1 | StackMapTable format error",
        "m:(IJ)I | nop iload_0 ireturn | #1 250 #1 | ok",
        "m:(I)I | fconst_0 fstore_0 nop a: athrow | #1 67 7 C=java/lang/Throwable | #1 #0 @a @a #0 \
         | Stack map does not",
        "m:(I)V | fconst_0 fstore_0 b: return a: athrow | #1 67 7 C=java/lang/Throwable | #1 #0 @b @a #0 | ok",
        "m:()V | return a: return | #1 65 7 C=T | #1 #0 @a @a C=T | Catch type is not a subclass of Throwable",
    ]);
}

#[test]
fn objects_are_initialized_before_use() {
    check(&[
        "m:()LT; | new C=T dup invokespecial M=T.<init>:()V areturn | ok",
        "m:()LT; | new C=T areturn | Bad return type",
        "m:()V | new C=T invokespecial M=p/Base.<init>:()V return | Call to wrong <init> method",
        "m:(LT;)V | aload_0 invokespecial M=T.<init>:()V return | Bad operand type when invoking <init>",
        "<init>:()V | return | Constructor must call super() or this() before return",
        "<init>:()V | aload_0 invokespecial M=java/lang/Object.<init>:()V return | Bad <init> method call",
        "<init>:()V | aload_0 iconst_0 putfield F=T.own:I aload_0 invokespecial M=p/Base.<init>:()V return | ok",
        "<init>:()V | aload_0 iconst_0 putfield F=T.guarded:I return | Bad type on operand stack in putfield",
        "<init>:()V | goto >a a: return | #1 250 #3 | Inconsistent stackmap frames",
        "<init>:()V | aload_0 invokespecial M=T.<init>:()V a: return b: return | #1 255 @b #0 #1 0 | #1 #1 @a @b #0 \
         | Stack map",
    ]);
}

#[test]
fn protected_members_are_guarded() {
    check(&[
        "m:(LT;)I | aload_0 getfield F=p/Base.guarded:I ireturn | ok",
        "m:(Lp/Base;)I | aload_0 getfield F=p/Base.guarded:I ireturn | Bad access to protected data in getfield",
        "m:()V | new C=p/Base invokespecial M=p/Base.<init>:()V return | Bad access to protected <init> method",
        "m:(Lp/Base;)V | aload_0 invokevirtual M=p/Base.clone:()V return \
         | Bad access to protected data in invokevirtual",
        "m:([I)V | aload_0 invokevirtual M=java/lang/Object.clone:()V return | ok",
        "own:()V | aload_0 invokespecial M=java/lang/Throwable.f:()V return | Bad invokespecial instruction",
    ]);
}

#[test]
fn classes_are_loaded_only_when_names_do_not_decide() {
    let cases: [(&str, &str, &[&str]); 9] = [
        ("(LGone;)LGone;", "ok", &[]),
        ("([[LGone;)[Ljava/lang/Object;", "ok", &[]),
        ("([I)[Ljava/lang/Object;", "Bad return type", &[]),
        ("(LGone;)LFace;", "ok", &["Face"]),
        ("([I)LFace;", "Bad return type", &["Face"]),
        ("([I)Ljava/lang/Cloneable;", "ok", &["java.lang.Cloneable"]),
        ("([LT;)[Lp/Base;", "ok", &["p.Base"]),
        ("(Lp/Base;)LT;", "Bad return type", &["p.Base"]),
        ("(LGone;)Lp/Base;", "no class Gone", &["p.Base", "Gone"]),
    ];
    for (descriptor, expected, expected_loads) in cases {
        let (verdict, loaded) = verify(&format!("m:{descriptor}"), body("aload_0 areturn"));
        assert!(verdict.starts_with(expected) && loaded == expected_loads, "{descriptor}: {verdict} {loaded:?}");
    }
}

#[test]
fn a_rejection_names_its_place() {
    let expected = "Bad type on operand stack\nException Details:\n  Location:\n    T.m()I @1: ireturn\n  Reason:\n    \
                    Type float (current frame, stack[0]) is not assignable to integer\n";
    assert_eq!(verify("m:()I", body("fconst_0 ireturn")).0, expected);
}

#[test]
fn the_name_of_a_hidden_class_in_a_descriptor_is_another_class() {
    let mut class = Builder::new();
    class.name = "Hidden";
    let file = class.method(0, "m:()LHidden;", body("aload_0 areturn")).build();
    let mut world = World { files: vec![class.build(), class.build()], loaded: vec![] };
    // The loader knows the first of the two by that name.
    let Err(Failure::Rejected(rejection)) = verifier::verify(&file, 1, &mut world) else { panic!("no rejection") };
    assert!(rejection.message.starts_with("Bad return type"));
}

#[test]
fn only_an_unreadable_stack_map_rules_out_inference() {
    for (stack_map, is_final) in [("#1 200 #0", true), ("#1 250 #0", false), ("#1 9", false)] {
        let method = Body { attributes: &[("StackMapTable", stack_map)], ..body("return") };
        let file = Builder::new().version(50).method(STATIC, "m:()V", method).build();
        let verdict = verifier::verify(&file, 0, &mut World { files: vec![Builder::new().build()], loaded: vec![] });
        assert!(matches!(verdict, Err(Failure::Rejected(it)) if it.is_final == is_final), "{stack_map}");
    }
}
