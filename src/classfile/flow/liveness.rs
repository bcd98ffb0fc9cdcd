//! Which locals may still be read, by the method or by one of its handlers.

use super::slots::Slots;
use super::{BlockId, ControlFlow};
use crate::{Bci, Code, Instruction};

/// A set of locals. A `long` or a `double` is in it by its first slot alone. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveLocals(Slots);

impl LiveLocals {
    pub fn contains(&self, slot: usize) -> bool {
        self.0.get(slot) != 0
    }
}

/// A read or a write of a local.
#[derive(Clone, Copy, Debug)]
struct Access {
    bci: Bci,
    slot: u16,
    is_read: bool,
}

#[derive(Clone, Debug)]
pub struct Liveness {
    /// By ascending bci.
    accesses: Vec<Access>,
    entries: Vec<LiveLocals>,
    none: Slots,
}

impl Liveness {
    pub fn new(code: &Code, graph: &ControlFlow) -> Self {
        let to_access = |(bci, instruction)| match instruction {
            Instruction::Load(_, slot) | Instruction::Increment(slot, _) | Instruction::Ret(slot) => {
                Some(Access { bci, slot, is_read: true })
            }
            Instruction::Store(_, slot) => Some(Access { bci, slot, is_read: false }),
            _ => None,
        };
        let accesses = code.instructions().filter_map(to_access).collect();
        let none = Slots::new(code.max_locals.into());
        let mut liveness = Liveness { accesses, entries: vec![LiveLocals(none.clone()); graph.blocks().len()], none };
        loop {
            // Only a loop header is read before it is computed.
            let mut header_changed = false;
            for &id in graph.reverse_postorder().iter().rev() {
                let block = &graph.blocks()[id];
                let live = liveness.within(graph, id, block.start);
                header_changed |= liveness.entries[id].0.unite(&live.0) && block.is_loop_header;
            }
            if !header_changed {
                return liveness;
            }
        }
    }

    pub fn at_block(&self, block: BlockId) -> &LiveLocals {
        &self.entries[block]
    }

    /// What is live before the instruction at `bci`, which includes what that instruction reads.
    pub fn before(&self, graph: &ControlFlow, bci: Bci) -> LiveLocals {
        self.within(graph, graph.block_at(bci), bci)
    }

    fn within(&self, graph: &ControlFlow, block: BlockId, bci: Bci) -> LiveLocals {
        let mut live = self.none.clone();
        for &successor in graph.successors(block) {
            live.unite(&self.entries[successor].0);
        }
        let position = |bci| self.accesses.partition_point(|access| access.bci < bci);
        for access in self.accesses[position(bci)..position(graph.blocks()[block].end)].iter().rev() {
            live.set(access.slot.into(), access.is_read.into());
        }
        for (_, handler) in graph.handlers(block) {
            live.unite(&self.entries[handler].0);
        }
        LiveLocals(live)
    }
}
