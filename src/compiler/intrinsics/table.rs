//! Which JDK methods are intrinsics.

use super::Intrinsic::{self, *};
use super::{Linker, Order};
use crate::abi::ValueType::{Boolean, Byte, Char, Double, Float, Int, Long, Reference, Short};
use crate::masm::Width::{W32, W64};
use crate::masm::{Fence as Kind, FloatUnaryOp, UnaryOp};

/// A method's name and descriptor, and what it does. An empty descriptor matches any.
pub(super) type Row = (&'static str, &'static str, Intrinsic);

const UNSAFE: &str = "jdk/internal/misc/Unsafe";

/// The descriptor of a method of `Unsafe` that takes an object and an offset first.
macro_rules! at {
    ($($rest:literal),+) => { concat!("(Ljava/lang/Object;J", $($rest),+) };
}

macro_rules! accessors {
    ($type:ident, $name:literal, $letter:literal) => {
        &[
            (concat!("get", $name), at!(")", $letter), Get($type, Order::Plain)),
            (concat!("get", $name, "Unaligned"), at!(")", $letter), Get($type, Order::Plain)),
            (concat!("get", $name, "Opaque"), at!(")", $letter), Get($type, Order::Ordered)),
            (concat!("get", $name, "Acquire"), at!(")", $letter), Get($type, Order::Ordered)),
            (concat!("get", $name, "Volatile"), at!(")", $letter), Get($type, Order::Volatile)),
            (concat!("put", $name), at!($letter, ")V"), Put($type, Order::Plain)),
            (concat!("put", $name, "Unaligned"), at!($letter, ")V"), Put($type, Order::Plain)),
            (concat!("put", $name, "Opaque"), at!($letter, ")V"), Put($type, Order::Ordered)),
            (concat!("put", $name, "Release"), at!($letter, ")V"), Put($type, Order::Ordered)),
            (concat!("put", $name, "Volatile"), at!($letter, ")V"), Put($type, Order::Volatile)),
        ]
    };
}

macro_rules! atomics {
    ($type:ident, $name:literal, $letter:literal) => {
        &[
            (concat!("compareAndSet", $name), at!($letter, $letter, ")Z"), CompareAndSet($type)),
            (concat!("weakCompareAndSet", $name), at!($letter, $letter, ")Z"), CompareAndSet($type)),
            (concat!("compareAndExchange", $name), at!($letter, $letter, ")", $letter), CompareAndExchange($type)),
            (concat!("getAndSet", $name), at!($letter, ")", $letter), GetAndSet($type)),
            (concat!("getAndAdd", $name), at!($letter, ")", $letter), GetAndAdd($type)),
        ]
    };
}

macro_rules! bit_operations {
    ($width:ident, $letter:literal) => {
        &[
            ("bitCount", concat!("(", $letter, ")I"), Unary(UnaryOp::CountOnes, $width)),
            ("numberOfLeadingZeros", concat!("(", $letter, ")I"), Unary(UnaryOp::LeadingZeros, $width)),
            ("numberOfTrailingZeros", concat!("(", $letter, ")I"), Unary(UnaryOp::TrailingZeros, $width)),
            ("reverseBytes", concat!("(", $letter, ")", $letter), Unary(UnaryOp::ReverseBytes, $width)),
        ]
    };
}

const MATH: &[Row] = &[
    ("min", "(II)I", Min(W32)),
    ("min", "(JJ)J", Min(W64)),
    ("max", "(II)I", Max(W32)),
    ("max", "(JJ)J", Max(W64)),
    ("abs", "(I)I", Abs(Int)),
    ("abs", "(J)J", Abs(Long)),
    ("abs", "(F)F", Abs(Float)),
    ("abs", "(D)D", Abs(Double)),
    ("sqrt", "(D)D", DoubleUnary(FloatUnaryOp::SquareRoot)),
    ("floor", "(D)D", DoubleUnary(FloatUnaryOp::Floor)),
    ("ceil", "(D)D", DoubleUnary(FloatUnaryOp::Ceiling)),
    ("rint", "(D)D", DoubleUnary(FloatUnaryOp::RoundToEven)),
    ("fma", "(FFF)F", FusedMultiplyAdd(W32)),
    ("fma", "(DDD)D", FusedMultiplyAdd(W64)),
    ("multiplyHigh", "(JJ)J", MultiplyHigh { signed: true }),
    ("unsignedMultiplyHigh", "(JJ)J", MultiplyHigh { signed: false }),
];

/// Rows by class. A class may have several groups.
pub(super) const GROUPS: &[(&str, &[Row])] = &[
    (
        "java/lang/Object",
        &[
            ("<init>", "()V", ObjectConstructor),
            ("getClass", "()Ljava/lang/Class;", GetClass),
            ("hashCode", "()I", HashCode),
        ],
    ),
    (
        "java/lang/System",
        &[
            ("identityHashCode", "(Ljava/lang/Object;)I", HashCode),
            ("arraycopy", "(Ljava/lang/Object;ILjava/lang/Object;II)V", ArrayCopy),
        ],
    ),
    (
        "java/lang/Class",
        &[
            ("isInstance", "(Ljava/lang/Object;)Z", IsInstance),
            ("isAssignableFrom", "(Ljava/lang/Class;)Z", IsAssignableFrom),
        ],
    ),
    (
        "java/lang/Thread",
        &[
            ("currentThread", "()Ljava/lang/Thread;", CurrentThread),
            ("currentCarrierThread", "()Ljava/lang/Thread;", CurrentCarrierThread),
            ("scopedValueCache", "()[Ljava/lang/Object;", ScopedValueCache),
            ("setCurrentThread", "(Ljava/lang/Thread;)V", SetCurrentThread),
            ("setScopedValueCache", "([Ljava/lang/Object;)V", SetScopedValueCache),
            ("onSpinWait", "()V", SpinWait),
        ],
    ),
    (
        "java/lang/VirtualThread",
        &[
            ("notifyJvmtiStart", "()V", Nothing),
            ("notifyJvmtiEnd", "()V", Nothing),
            ("notifyJvmtiMount", "(Z)V", Nothing),
            ("notifyJvmtiUnmount", "(Z)V", Nothing),
            ("notifyJvmtiDisableSuspend", "(Z)V", Nothing),
        ],
    ),
    (
        "java/lang/ref/Reference",
        &[("get", "()Ljava/lang/Object;", ReferenceGet), ("refersTo0", "(Ljava/lang/Object;)Z", RefersTo)],
    ),
    ("java/lang/reflect/Array", &[("getLength", "(Ljava/lang/Object;)I", ArrayLength)]),
    (
        "java/lang/invoke/MethodHandle",
        &[
            ("invokeBasic", "", Link(Linker::InvokeBasic)),
            ("linkToStatic", "", Link(Linker::ToStatic)),
            ("linkToSpecial", "", Link(Linker::ToSpecial)),
            ("linkToVirtual", "", Link(Linker::ToVirtual)),
            ("linkToInterface", "", Link(Linker::ToVirtual)),
        ],
    ),
    ("java/lang/Math", MATH),
    ("java/lang/StrictMath", MATH),
    ("java/lang/Integer", bit_operations!(W32, "I")),
    ("java/lang/Long", bit_operations!(W64, "J")),
    ("java/lang/Float", &[("floatToRawIntBits", "(F)I", BitCast(Int)), ("intBitsToFloat", "(I)F", BitCast(Float))]),
    (
        "java/lang/Double",
        &[("doubleToRawLongBits", "(D)J", BitCast(Long)), ("longBitsToDouble", "(J)D", BitCast(Double))],
    ),
    (UNSAFE, accessors!(Reference, "Reference", "Ljava/lang/Object;")),
    (UNSAFE, accessors!(Boolean, "Boolean", "Z")),
    (UNSAFE, accessors!(Byte, "Byte", "B")),
    (UNSAFE, accessors!(Char, "Char", "C")),
    (UNSAFE, accessors!(Short, "Short", "S")),
    (UNSAFE, accessors!(Int, "Int", "I")),
    (UNSAFE, accessors!(Long, "Long", "J")),
    (UNSAFE, accessors!(Float, "Float", "F")),
    (UNSAFE, accessors!(Double, "Double", "D")),
    (UNSAFE, atomics!(Reference, "Reference", "Ljava/lang/Object;")),
    (UNSAFE, atomics!(Int, "Int", "I")),
    (UNSAFE, atomics!(Long, "Long", "J")),
    (
        UNSAFE,
        &[
            ("loadFence", "()V", Fence(Kind::Acquire)),
            ("storeFence", "()V", Fence(Kind::Release)),
            ("storeStoreFence", "()V", Fence(Kind::StoreStore)),
            ("fullFence", "()V", Fence(Kind::Full)),
        ],
    ),
];
