//! Blocks, reference maps and liveness.

use rjvm_classfile::flow::{ControlFlow, FrameKinds, Liveness};
use rjvm_classfile::{ClassFile, Kind};

use crate::builder::{Body, Builder, STATIC, body};

struct Subject {
    class: Builder,
    file: ClassFile,
    kinds: FrameKinds,
}

impl Subject {
    fn new(member: &str, body: Body) -> Self {
        let mut class = Builder::new();
        let file = class.method(STATIC, member, body).build();
        let kinds = FrameKinds::new(&file, &file.methods()[0], &file.methods()[0].code(&file).unwrap());
        Subject { class, file, kinds }
    }

    fn references(&self, label: &str) -> Option<Vec<usize>> {
        let code = self.file.methods()[0].code(&self.file).unwrap();
        Some(self.kinds.reference_map(&self.file, &code, self.class.label(label))?.slots().collect())
    }

    fn live(&self, label: &str) -> Vec<usize> {
        let (code, graph) = (self.file.methods()[0].code(&self.file).unwrap(), self.kinds.graph());
        let live = Liveness::new(&code, graph).before(graph, self.class.label(label));
        (0..code.max_locals.into()).filter(|&slot| live.contains(slot)).collect()
    }
}

#[test]
fn blocks_are_linked_and_ordered() {
    let code = "goto >test head: iinc 0 -1 test: iload_0 ifgt >head end: return nop caught: athrow";
    let subject = Subject::new("m:(I)V", Body { handlers: "#1 @head @test @caught #0", ..body(code) });
    let graph: &ControlFlow = subject.kinds.graph();
    assert_eq!(graph.reverse_postorder(), [0, 2, 1, 5, 3]);
    assert_eq!(graph.successors(2), [1, 3]);
    assert!(graph.handlers(1).map(|(_, block)| block).eq([5]) && graph.handlers(2).next().is_none());
    let facts = graph.blocks().iter().map(|block| (block.is_loop_header, block.predecessor_count));
    assert!(facts.eq([(false, 0), (false, 1), (true, 2), (false, 1), (false, 0), (false, 0)]));
}

#[test]
fn a_slot_is_a_reference_only_if_it_is_one_on_every_path() {
    let code = "aload_0 astore_2 aload_0 astore_3 \
                loop: iload_1 ifeq >end iconst_0 istore_2 goto >loop end: return dead: return";
    let subject = Subject::new("m:(LT;I)V", body(code));
    assert_eq!(subject.references("loop").unwrap(), [0, 3]);
    assert_eq!(subject.references("dead"), None);
    assert_eq!((subject.live("loop"), subject.live("end")), (vec![1], vec![]));
}

#[test]
fn the_stack_follows_the_locals_in_a_map() {
    let code = "aload_0 lconst_0 aconst_null a: dup_x2 b: pop lstore_0 c: return";
    let subject = Subject::new("m:(LT;LT;)V", body(code));
    let maps = ["a", "b", "c"].map(|label| subject.references(label).unwrap());
    assert_eq!(maps, [&[0, 1, 4, 7][..], &[0, 1, 4, 5, 8], &[4, 5]]);
}

#[test]
fn a_handler_sees_the_locals_before_each_covered_instruction() {
    let code = "iconst_0 istore_0 aconst_null astore_0 iconst_0 last: istore_1 end: return caught: aload_1 athrow";
    let subject = Subject::new("m:(LT;LT;)V", Body { handlers: "#1 #0 @end @caught #0", ..body(code) });
    assert_eq!(subject.references("caught").unwrap(), [1, 4]);
    assert_eq!((subject.live("last"), subject.live("end")), (vec![1], vec![]));
}

#[test]
fn half_a_long_is_dead() {
    let subject = Subject::new("m:(JD)V", body("iconst_0 istore_1 goto >end end: return"));
    let frame = subject.kinds.at_block(1).unwrap();
    assert_eq!([0, 1, 2, 3].map(|slot| frame.local(slot)), [None, Some(Kind::Int), Some(Kind::Double), None]);
}

#[test]
fn thousands_of_blocks_and_locals_are_told_apart() {
    let store = |step| format!("aload_0 wide astore #{} aload_0 ifnull >s{step} s{step}: ", 16 * step);
    let code = (1..4000).map(store).collect::<String>() + "wide aload #63984 athrow";
    let subject = Subject::new("m:(LT;)V", Body { max_locals: u16::MAX, ..body(&code) });
    assert!(subject.references("s2500").unwrap().into_iter().eq((0..=2500).map(|step| 16 * step)));
    assert_eq!((subject.live("s3998"), subject.live("s3999")), (vec![0], vec![63984]));
}
