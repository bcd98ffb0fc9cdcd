//! Direct buffers over memory that the VM or native code owns.

use rjvm_runtime::{Handle, JavaResult, KnownClass, KnownField, KnownMethod, Obj, Thread};

/// The interface of every direct buffer.
pub static CLASS: KnownClass = KnownClass::new("sun/nio/ch/DirectBuffer");
static WRAP: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JJ)V");
static ADDRESS: KnownField<i64> = KnownField::new("java/nio/Buffer", "address");
static CAPACITY: KnownField<i32> = KnownField::new("java/nio/Buffer", "capacity");

/// A `ByteBuffer` over memory that outlasts it.
pub fn wrap(t: &mut Thread, address: i64, capacity: i64) -> JavaResult<Handle> {
    WRAP.construct(t, &[address.into(), capacity.into()])
}

pub fn address(buffer: Obj<'_>) -> i64 {
    buffer.get(&ADDRESS)
}

pub fn capacity(buffer: Obj<'_>) -> i32 {
    buffer.get(&CAPACITY)
}
