//! The messages of `NullPointerException`.

use rjvm_classfile::null_pointer_message;

use crate::builder::{Body, Builder, body};

/// The message for the label `here` of an instance method, which takes a `long`, an array and an `int`.
fn message(body: Body) -> Option<String> {
    let mut class = Builder::new();
    let file = class.method(0, "m:(J[LT;I)V", Body { max_locals: 6, ..body }).build();
    let method = &file.methods()[0];
    null_pointer_message(&file, method, &method.code(&file).unwrap(), class.label("here"))
}

#[test]
fn the_source_of_the_null_is_spelled_out() {
    let deep = format!("aload_0 {}", "getfield F=T.next:LT; ".repeat(6));
    for (code, source) in [
        ("aload_3", r#""<parameter2>""#),
        ("aconst_null astore_3 aload_3", r#""<local3>""#),
        ("iload 4 ifeq >a aconst_null astore_3 a: aload_3", r#""<local3>""#),
        ("aload_0 getfield F=T.next:LT; dup checkcast C=T", r#""this.next""#),
        ("aload_3 getstatic F=p/Q.index:I aaload", r#""<parameter2>[p.Q.index]""#),
        ("aload_3 iload 4 ineg aaload", r#""<parameter2>[...]""#),
        ("iconst_1 anewarray C=T sipush #299 aaload", r#""<array>[299]""#),
        (&deep, r#""next.next.next.next.next""#),
        (
            "aload_0 aload_3 invokestatic M=T.f:(Ljava/lang/StringBuilder;[LT;)LT;",
            r#"the return value of "T.f(StringBuilder, T[])""#,
        ),
    ] {
        let found = message(body(&format!("{code} here: athrow")));
        assert_eq!(found.unwrap(), format!("Cannot throw exception because {source} is null"));
    }
}

#[test]
fn the_action_is_named_even_without_a_source() {
    let either = "aload_0 iload 4 ifeq >a pop aload_3 a:";
    for (code, expected) in [
        ("lconst_0 here: putfield F=T.f:J", Some("Cannot assign field \"f\"")),
        ("iconst_0 here: baload", Some("Cannot load from byte/boolean array")),
        ("here: invokevirtual M=java/lang/String.length:()I", Some("Cannot invoke \"String.length()\"")),
        ("here: invokespecial M=T.<init>:()V", None),
        ("here: pop", None),
    ] {
        assert_eq!(message(body(&format!("{either} {code} return"))).as_deref(), expected);
    }
}

#[test]
fn variables_go_by_their_names() {
    let attributes = [("LocalVariableTable", "#1 #0 #2 U=nodes U=[LT; #3")];
    let found = message(Body { attributes: &attributes, ..body("aload_3 here: arraylength return") });
    assert_eq!(found.unwrap(), "Cannot read the array length because \"nodes\" is null");
}
