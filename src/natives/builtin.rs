//! Tables of builtins: Rust functions that stand in for methods of boot classes.
//!
//! Every boot method is looked up once, at its first call, so a miss must be cheap. Rows are grouped by class, and a
//! miss costs one comparison for each class. Tables are constants and take no time at start-up.

use rjvm_compiler::abi::LibraryLeaf;
use rjvm_runtime::{Arguments, Builtin, Class, Exception, Handle, JavaResult, Method, Thread, Value};

/// What [`builtins!`](crate::builtins) makes.
pub type BuiltinTable = &'static [ClassBuiltins];

pub struct ClassBuiltins {
    pub class: &'static str,
    pub methods: &'static [MethodBuiltin],
}

pub struct MethodBuiltin {
    pub name: &'static str,
    /// Empty to match every overload.
    pub descriptor: &'static str,
    pub function: Builtin,
    /// The same work, for compiled code to call without a frame.
    pub leaf: Option<LibraryLeaf>,
}

/// Makes a [`BuiltinTable`]. A row without a descriptor matches every overload.
///
/// ```text
/// pub const BUILTINS: BuiltinTable = builtins! {
///     "java/lang/Object" {
///         "hashCode" => |t, args| Ok(args.this().get(t).identity_hash().into()),
///         "wait0" "(J)V" => wait,
///     }
/// };
/// ```
#[macro_export]
macro_rules! builtins {
    ($($class:literal { $($name:literal $($descriptor:literal)? => $function:expr),* $(,)? })*) => {
        &[$($crate::builtin::ClassBuiltins {
            class: $class,
            methods: &[$($crate::builtin::MethodBuiltin {
                name: $name,
                descriptor: concat!($($descriptor)?),
                function: $function,
                leaf: None,
            }),*],
        }),*]
    };
}

pub fn find(table: BuiltinTable, method: &Method) -> Option<&'static MethodBuiltin> {
    let class = method.class().name();
    let rows = table.iter().filter(|group| group.class.as_bytes() == class).flat_map(|group| group.methods);
    rows.filter(|row| row.name.as_bytes() == method.name())
        .find(|row| row.descriptor.is_empty() || row.descriptor.as_bytes() == method.descriptor())
}

/// For a `void` method that has no work on this VM, such as `registerNatives` where the natives are builtins.
pub fn do_nothing(_: &mut Thread, _: Arguments) -> JavaResult<Value> {
    Ok(Value::Void)
}

/// A reference argument that must not be null.
pub fn required(t: &mut Thread, arguments: Arguments, slot: usize) -> JavaResult<Handle> {
    arguments.handle(slot).ok_or_else(|| t.throw_plain(Exception::NullPointerException))
}

/// The class of an argument that is a `Class` and must not be null.
pub fn class_argument(t: &mut Thread, arguments: Arguments, slot: usize) -> JavaResult<&'static Class> {
    required(t, arguments, slot).map(|mirror| mirror.get(t).as_class())
}
