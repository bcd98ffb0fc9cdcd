//! Runs arbitrary bytes through the whole crate, and checks the data flow of whatever verifies against its code.

use std::convert::Infallible;

use rjvm_classfile::flow::{FrameKinds, Liveness, StackEffect};
use rjvm_classfile::verifier::{self, Classes};
use rjvm_classfile::{ClassFile, Code, Instruction, Kind, MethodInfo, ParseOptions, null_pointer_message};

/// A world in which every name denotes the class being verified, so that all class types are assignable.
struct OneClass<'a>(&'a ClassFile);

impl Classes for OneClass<'_> {
    type Class = ();
    type Error = Infallible;

    fn load(&mut self, _name: &[u8]) -> Result<(), Infallible> {
        Ok(())
    }

    fn file(&self, (): ()) -> &ClassFile {
        self.0
    }

    fn super_class(&self, (): ()) -> Option<()> {
        None
    }

    fn is_hidden(&self, (): ()) -> bool {
        false
    }

    fn same_package(&self, (): (), (): ()) -> bool {
        true
    }
}

/// Tells whether the bytes are a class that verifies.
pub fn exercise(bytes: &[u8]) -> bool {
    let parse = |trusted| ClassFile::parse(bytes.to_vec().into(), ParseOptions { trusted, enable_preview: true });
    parse(true).iter().for_each(read_attributes);
    let Ok(file) = parse(false) else { return false };
    if verifier::verify(&file, (), &mut OneClass(&file)).is_err() {
        return false;
    }
    for method in file.methods() {
        let Some(code) = method.code(&file) else { continue };
        check_flow(&file, method, &code);
        for (bci, _) in code.instructions().take(40) {
            null_pointer_message(&file, method, &code, bci);
        }
    }
    true
}

fn read_attributes(file: &ClassFile) {
    (0..=file.pool_size()).for_each(|index| _ = file.constant(index));
    _ = (file.source_file(), file.own_inner_class(), file.enclosing_method(), file.record_components());
    _ = (file.bootstrap_method(1), file.vm_annotations(), file.interface_names().count(), file.nest_members().count());
    for field in file.fields() {
        _ = (field.constant_value(file), field.attributes(file).contended_group());
    }
    for method in file.methods() {
        _ = (method.argument_slots(file), method.parameters(file), method.vm_annotations(file));
        _ = method.code(file).map(|code| (code.line_at(3), code.instructions().count()));
    }
}

/// Every reachable instruction finds the operands that it needs, and only locals with a value are live.
pub fn check_flow(file: &ClassFile, method: &MethodInfo, code: &Code) {
    let kinds = FrameKinds::new(file, method, code);
    let graph = kinds.graph();
    let liveness = Liveness::new(code, graph);
    for &block in graph.reverse_postorder() {
        let mut frame = kinds.at_block(block).expect("a reachable block has a frame").clone();
        for slot in (0..code.max_locals.min(300).into()).filter(|&slot| liveness.at_block(block).contains(slot)) {
            assert!(frame.local(slot).is_some(), "local {slot} is live in block {block} without a value");
        }
        for (bci, instruction) in graph.blocks()[block].instructions(code) {
            let (popped, _) = StackEffect::of(file, &instruction).slots();
            let deepest_operand = frame.stack(frame.stack_depth() - popped);
            match instruction {
                Instruction::Load(kind, slot) => {
                    assert_eq!(frame.local(slot.into()), Some(kind), "at {bci}");
                    assert!(liveness.before(graph, bci).contains(slot.into()), "at {bci}");
                }
                Instruction::Store(kind, _) | Instruction::Binary(_, kind) | Instruction::Return(Some(kind)) => {
                    assert_eq!(deepest_operand, Some(kind), "at {bci}");
                }
                Instruction::GetField(_) | Instruction::PutField(_) | Instruction::ArrayStore(_) => {
                    assert_eq!(deepest_operand, Some(Kind::Reference), "at {bci}");
                }
                Instruction::Jsr(_) | Instruction::Ret(_) => panic!("a subroutine is left at {bci}"),
                _ => {}
            }
            frame.apply(file, &instruction);
            assert!(frame.stack_depth() <= code.max_stack.into());
        }
        for &successor in graph.successors(block) {
            assert_eq!(kinds.at_block(successor).map(|entry| entry.stack_depth()), Some(frame.stack_depth()));
        }
    }
}
