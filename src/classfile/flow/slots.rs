//! A byte for each slot of a frame, in a tree whose copies share what they have in common.
//!
//! A method may have tens of thousands of both blocks and slots. With sharing, a fact for every block costs
//! memory by the changes between blocks, not by that product. An ordinary frame is one leaf, and allocates nothing.

use std::sync::Arc;

const LEAF_SLOTS: usize = 32;
const FAN_OUT: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Slots {
    Leaf([u8; LEAF_SLOTS]),
    Branch { slots_per_child: usize, children: Arc<[Slots; FAN_OUT]> },
}

impl Slots {
    /// At least `count` zeroes.
    pub fn new(count: usize) -> Self {
        let (mut tree, mut capacity) = (Slots::Leaf([0; LEAF_SLOTS]), LEAF_SLOTS);
        while capacity < count {
            let children = Arc::new(std::array::from_fn(|_| tree.clone()));
            tree = Slots::Branch { slots_per_child: capacity, children };
            capacity *= FAN_OUT;
        }
        tree
    }

    /// Zero beyond the end.
    pub fn get(&self, index: usize) -> u8 {
        match self {
            Slots::Leaf(bytes) => bytes.get(index).copied().unwrap_or(0),
            Slots::Branch { slots_per_child, children } => {
                children.get(index / slots_per_child).map_or(0, |child| child.get(index % slots_per_child))
            }
        }
    }

    pub fn set(&mut self, index: usize, value: u8) {
        if self.get(index) == value {
            return;
        }
        match self {
            Slots::Leaf(bytes) => bytes[index] = value,
            Slots::Branch { slots_per_child, children } => {
                Arc::make_mut(children)[index / *slots_per_child].set(index % *slots_per_child, value);
            }
        }
    }

    /// Keeps the bits that `other` has too. Tells whether anything changed.
    pub fn intersect(&mut self, other: &Slots) -> bool {
        self.combined(other, |ours, theirs| ours & theirs).map(|result| *self = result).is_some()
    }

    /// Adds the bits of `other`. Tells whether anything changed.
    pub fn unite(&mut self, other: &Slots) -> bool {
        self.combined(other, |ours, theirs| ours | theirs).map(|result| *self = result).is_some()
    }

    /// `None` if the result is `self`. Subtrees equal to either side's are shared with it.
    fn combined(&self, other: &Slots, operation: impl Fn(u8, u8) -> u8 + Copy) -> Option<Slots> {
        match (self, other) {
            (Slots::Leaf(ours), Slots::Leaf(theirs)) => {
                let bytes = std::array::from_fn(|index| operation(ours[index], theirs[index]));
                (bytes != *ours).then_some(Slots::Leaf(bytes))
            }
            (&Slots::Branch { slots_per_child, children: ref ours }, Slots::Branch { children: theirs, .. }) => {
                if Arc::ptr_eq(ours, theirs) {
                    return None;
                }
                let mut children = Arc::clone(ours);
                for index in 0..FAN_OUT {
                    if let Some(child) = ours[index].combined(&theirs[index], operation) {
                        Arc::make_mut(&mut children)[index] = child;
                    }
                }
                if Arc::ptr_eq(&children, ours) {
                    return None;
                }
                Some(if children == *theirs { other.clone() } else { Slots::Branch { slots_per_child, children } })
            }
            _ => unreachable!("the frames of one method have one size"),
        }
    }
}
