//! What the accessors give for a well-formed class, and the helpers for descriptors, text and bytecode.

use rjvm_classfile::bytecode::{self, BinaryOp, Condition, DecodeError};
use rjvm_classfile::{BasicType, Constant, Instruction, Kind, Opcode, VmAnnotations, descriptor, mutf8};

use crate::builder::{Builder, sample};

#[test]
fn class_attributes_are_found() {
    let file = sample().build();
    assert_eq!((file.name(), file.super_name()), (&b"T"[..], Some(&b"java/lang/Object"[..])));
    assert!(file.interface_names().eq([b"java/lang/Runnable"]));
    assert_eq!(file.source_file().unwrap(), b"T.java");
    assert_eq!(file.class_name(file.nest_host().unwrap()).unwrap(), b"Outer");
    assert_eq!(file.own_inner_class().unwrap().flags.bits(), 9);
    assert_eq!(file.enclosing_method().unwrap().method.unwrap().0, b"make");
    assert_eq!(file.permitted_subclasses().unwrap().len(), 1);
    assert_eq!(file.record_components().unwrap().remove(0).attributes.signature().unwrap(), b"TT;");
    let arguments = file.bootstrap_method(1).unwrap().arguments.map(|index| file.constant(index).unwrap());
    assert!(arguments.eq([Constant::Long((1 << 32) + 2), Constant::String(b"argument")]));
    assert!(file.bootstrap_method(2).is_none());
}

#[test]
fn member_attributes_are_found() {
    let mut class = sample();
    let file = class.build();
    let ([big, count], [with, _, read]) = (file.fields(), file.methods()) else { panic!("wrong members") };
    assert_eq!((big.constant_value(&file), big.vm_annotations(&file)), (Some(1), VmAnnotations::STABLE));
    assert_eq!(count.vm_annotations(&file), VmAnnotations::CONTENDED);
    assert_eq!(count.attributes(&file).contended_group().unwrap(), b"group");
    assert_eq!((read.argument_slots(&file), read.exceptions(&file).len()), (3, 1));
    assert_eq!(read.parameters(&file).unwrap().next().unwrap().flags, 16);
    let code = with.code(&file).unwrap();
    let lines = ["start", "loop", "end", "caught"].map(|label| code.line_at(class.label(label)).unwrap());
    assert_eq!(lines, [10, 10, 12, 12]);
}

#[test]
fn bad_indices_give_nothing() {
    let file = sample().build();
    for index in [0, 2, file.pool_size(), u16::MAX] {
        assert_eq!(file.constant(index), None);
    }
    assert_eq!((file.utf8(1), file.class_name(1), file.member_ref(1)), (None, None, None));
}

#[test]
fn attributes_newer_than_the_file_are_absent() {
    assert_eq!(Builder::new().version(54).attribute("NestHost", "#999").build().nest_host(), None);
}

#[test]
fn descriptors_are_taken_apart() {
    let method = b"(J[[La)b;D[I)[Ljava/lang/String;";
    assert!(descriptor::parameters(method).eq([&b"J"[..], b"[[La)b;", b"D", b"[I"]));
    assert_eq!(descriptor::parameter_slots(method), 6);
    let shown = descriptor::external_method(b"p/C", b"m", method);
    assert_eq!(shown, "java.lang.String[] p.C.m(long, a)b[][], double, int[])");
}

#[test]
fn every_unit_survives_modified_utf8() {
    let bytes = mutf8::from_utf16(0..=u16::MAX);
    assert!(mutf8::is_valid(&bytes, false) && !bytes.contains(&0));
    assert!(mutf8::units(&bytes).eq(0..=u16::MAX));
    assert_eq!(mutf8::to_string(&mutf8::from_str("\0é😀")), "\0é😀");
    assert_eq!(*mutf8::to_latin1(&mutf8::from_latin1(b"\0a\xFF")).unwrap(), *b"\0a\xFF");
    assert_eq!(mutf8::to_latin1(&mutf8::from_str("Ā")), None);
}

#[test]
fn decoding_agrees_with_the_table_of_lengths() {
    for opcode in Opcode::ALL.iter().filter(|opcode| opcode.length().is_some()) {
        let next = bytecode::decode(&[*opcode as u8, 4, 0, 0, 0], 0).unwrap().1;
        assert_eq!(Some(next), opcode.length(), "{opcode:?}");
    }
}

#[test]
fn variants_decode_to_one_form() {
    let cases: [(&[u8], _); 9] = [
        (&[0x29], Ok(Instruction::Load(Kind::Double, 3))),
        (&[0xC4, 0x3A, 1, 2], Ok(Instruction::Store(Kind::Reference, 258))),
        (&[0xC4, 0x84, 0, 1, 0xFF, 0], Ok(Instruction::Increment(1, -256))),
        (&[0x7D], Ok(Instruction::Binary(BinaryOp::Ushr, Kind::Long))),
        (&[0x92], Ok(Instruction::Convert(Kind::Int, BasicType::Char))),
        (&[0xC7, 0, 9], Ok(Instruction::IfNull(Condition::Ne, 9))),
        (&[0xC4, 0x60, 0, 0], Err(DecodeError::BadWide)),
        (&[0x11, 0], Err(DecodeError::Truncated)),
        (&[0xCA], Err(DecodeError::UnknownOpcode(0xCA))),
    ];
    for (bytes, expected) in cases {
        assert_eq!(bytecode::decode(bytes, 0).map(|(instruction, _)| instruction), expected);
    }
}
