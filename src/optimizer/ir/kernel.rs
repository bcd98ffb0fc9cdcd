//! The body of a vectorized loop, which the graph holds as a single node.

use rjvm_classfile::BasicType;

use super::Binary;

/// One step of a [`Kernel`]. Operands are the numbers of earlier steps, or of the node's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Load {
        array: u8,
    },
    Broadcast {
        input: u8,
    },
    Binary(Binary, u8, u8),
    Store {
        array: u8,
        step: u8,
    },
    /// Folds the step into the node's result, which starts as the input.
    Reduce {
        op: Binary,
        step: u8,
        input: u8,
    },
}

/// A loop body that handles several elements at once. Its node's first inputs are the start and the end.
#[derive(Debug)]
pub struct Kernel {
    pub element: BasicType,
    pub steps: Vec<Lanes>,
}
