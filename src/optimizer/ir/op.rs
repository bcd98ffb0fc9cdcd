//! What a node does. One set of operations serves from parsing to emission.

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::CompareOp;
use rjvm_compiler::abi::RuntimeEntry;

use super::{Access, Memory};
use crate::code::Reason;
use crate::vm::{Callee, ClassRef, Leaf, ObjectRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// An integer divisor was checked against zero.
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
    RotateLeft,
    Min,
    Max,
    /// The upper half of the product of two longs.
    MulHigh,
    UnsignedMulHigh,
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max | MulHigh | UnsignedMulHigh)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    /// Java's conversion from the input's kind to the node's.
    Convert,
    /// To a `byte`, `short` or `char`, and back to an `int`.
    Narrow(BasicType),
    /// The same bits, cut off or extended with zeros to the node's kind.
    Reinterpret,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

/// What a type test makes of null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnNull {
    Passes,
    Fails,
    Impossible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    Equal,
    Less,
    /// For floating point only: integers negate `Less`.
    LessOrEqual,
    /// Less, without signs.
    Below,
    /// The first input is an index of the second, an array. Only lowering makes it.
    InBounds,
    /// The two inputs have no bit in common.
    Disjoint,
    Instance(ClassRef, OnNull),
    /// The one input, which is not null, is of just this class.
    Exact(ClassRef),
    /// The first input is a subtype of the second. Both are addresses of classes.
    Subtype,
}

/// A condition on a node's first inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub check: Check,
    pub negated: bool,
}

impl Check {
    pub const fn holds(self) -> Test {
        Test { check: self, negated: false }
    }

    pub const fn fails(self) -> Test {
        Test { check: self, negated: true }
    }

    pub fn arity(self) -> usize {
        if matches!(self, Check::Instance(..) | Check::Exact(_)) { 1 } else { 2 }
    }
}

impl Test {
    pub fn negated_if(self, negate: bool) -> Test {
        Test { check: self.check, negated: self.negated != negate }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// Takes the expected value and the new one; yields whether it stored.
    CompareAndSet,
    /// The same, but yields what it found.
    CompareAndExchange,
    Add,
    Swap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// Keeps earlier stores before later ones, as after a constructor.
    StoreStore,
    AcquireRelease,
    Full,
    /// A hint that the thread is waiting in a loop.
    Spin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An `int` is sign-extended; floating point is given by its bits; the only reference is null.
    Const(i64),
    /// An object, and how many levels of array elements below it are stable.
    Object(ObjectRef, u8),
    /// The raw word in an argument register.
    Parameter(u8),
    Phi,
    Binary(Binary),
    Unary(Unary),
    FusedMultiplyAdd,
    /// -1, 0 or 1.
    Compare(CompareOp),
    /// After the test's inputs come the value if it holds and the value if it does not.
    Select(Test),
    ArrayLength,
    /// The address of an object's class.
    ClassOf,
    Load(Access),
    /// Reads a word of the running thread, which may differ after any call.
    LoadThread(i32),
    Store(Access),
    Atomic(Atomic, Access),
    Fence(Fence),
    /// Keeps its input reachable up to here.
    KeepAlive,
    /// Starts a path that is seldom taken, and has a state for any allocation that moves there. Gone after that.
    RarePath,
    /// Deoptimizes unless the test holds.
    Guard(Test, Reason),
    New(ClassRef),
    /// Takes a length that is not negative.
    NewArray(ClassRef, BasicType),
    /// Takes a length likewise, and the address of the class of an array of references.
    NewReferenceArray,
    MonitorEnter,
    MonitorExit,
    Poll,
    Call(Callee),
    /// Calls the runtime, which may reach a safepoint and throw.
    Service(RuntimeEntry),
    /// Calls a C function that does neither.
    Leaf(Leaf),
    /// An array's address plus a `long` shifted by this much. Not pure, since it is good only until the next safepoint.
    Interior(u8),
    /// Runs the graph's kernel of this number.
    Vector(u16),
    /// Opens the second successor of a `Catch`.
    CaughtException,

    Goto,
    /// To the first successor if the test holds.
    Branch(Test),
    /// By the graph's table of this number; the input is within it.
    Switch(u16),
    /// Follows a call: to the first successor if that returned, to the second if it threw.
    Catch,
    Return,
    /// Leaves the frame with an exception.
    Throw,
    Deoptimize(Reason),
    /// Follows a call that never returns.
    Unreachable,
}

impl Op {
    /// Constants belong to no block.
    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::Object(..))
    }

    /// Whether it allocates an instance or an array of a known class.
    pub fn is_new(self) -> bool {
        matches!(self, Op::New(_) | Op::NewArray(..))
    }

    /// Whether the result depends on the inputs alone.
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Binary(_) | Unary(_) | FusedMultiplyAdd | Compare(_) | Select(_) | ArrayLength | ClassOf => true,
            Load(access) => access.memory == Memory::Immutable,
            _ => false,
        }
    }

    /// Whether the node must run even if nothing uses its result.
    pub fn is_required(self) -> bool {
        match self {
            Op::Load(access) => access.ordered,
            Op::Leaf(leaf) => leaf.writes,
            Op::Phi | Op::Parameter(_) | Op::LoadThread(_) | Op::New(_) => false,
            _ => !self.is_pure() && !self.is_constant(),
        }
    }

    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Goto | Branch(_) | Switch(_) | Catch | Return | Throw | Deoptimize(_) | Unreachable)
    }

    /// Whether the collector may change colors and move objects here.
    pub fn is_safepoint(self) -> bool {
        use Op::*;
        matches!(
            self,
            New(_) | NewArray(..) | NewReferenceArray | MonitorEnter | MonitorExit | Poll | Call(_) | Service(_)
        )
    }

    /// Whether no register survives.
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::Service(_) | Op::Leaf(_))
    }

    pub fn test(self) -> Option<Test> {
        match self {
            Op::Select(test) | Op::Guard(test, _) | Op::Branch(test) => Some(test),
            _ => None,
        }
    }

    pub fn with_test(self, test: Test) -> Op {
        match self {
            Op::Select(_) => Op::Select(test),
            Op::Guard(_, reason) => Op::Guard(test, reason),
            _ => Op::Branch(test),
        }
    }

    /// The memory that must be read again afterwards.
    pub fn clobbers(self) -> Option<Memory> {
        match self {
            Op::Store(access) if !access.ordered => Some(access.memory),
            Op::Load(access) if !access.ordered => None,
            Op::Fence(Fence::StoreStore) => None,
            Op::Leaf(leaf) => leaf.writes.then_some(Memory::AnyElement),
            Op::Vector(_) => Some(Memory::AnyElement),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Fence(_) | Op::MonitorEnter => Some(Memory::Unknown),
            Op::Call(_) | Op::Service(_) => Some(Memory::Unknown),
            Op::New(_) | Op::NewArray(..) | Op::NewReferenceArray | Op::MonitorExit => Some(Memory::Sessions),
            // An allocation may sink to here.
            Op::RarePath => Some(Memory::Sessions),
            _ => None,
        }
    }
}
