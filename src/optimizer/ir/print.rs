//! The graph as text.

use std::fmt;

use super::{Graph, Shape, Value};

impl Graph {
    fn write_node(&self, f: &mut fmt::Formatter<'_>, value: Value) -> fmt::Result {
        let node = &self[value];
        match node.kind {
            Some(kind) => write!(f, "    {value:?}: {kind:?} = {:?}", node.op)?,
            None => write!(f, "    {value:?}: {:?}", node.op)?,
        }
        for &input in &node.inputs {
            match self[input].op {
                op if op.is_constant() => write!(f, " {op:?}")?,
                _ => write!(f, " {input:?}")?,
            }
        }
        for state in self.chain(node.state) {
            write!(f, " @{} {:?}", state.bci, state.values)?;
            for object in &state.objects {
                write!(f, " {:?}={:?}", object.object, object.fields)?;
            }
        }
        writeln!(f)
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = Shape::of(self);
        let frequencies = shape.frequencies(self);
        for &block in &shape.order {
            let (from, to) = (&self[block].predecessors, &self[block].successors);
            writeln!(f, "  {block:?} from {from:?} to {to:?}, frequency {:.3}", frequencies[block.index()])?;
            self.contents(block).try_for_each(|value| self.write_node(f, value))?;
        }
        Ok(())
    }
}
