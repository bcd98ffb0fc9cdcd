//! What `java.lang.reflect` asks of the VM: the objects that stand for [`members`], [`calls`] through them, [`arrays`],
//! and the [`constant_pool`] that annotations are parsed from.

mod accessors;
mod arrays;
mod calls;
mod constant_pool;
pub(crate) mod members;

use crate::builtin::{BuiltinTable, class_argument, required};
use crate::builtins;

pub(crate) const BUILTINS: BuiltinTable = builtins! {
    "java/lang/reflect/Method" {
        "acquireMethodAccessor" => accessors::acquire,
    }
    "java/lang/reflect/Constructor" {
        "acquireConstructorAccessor" => accessors::acquire,
    }
    "java/lang/reflect/Array" {
        "getLength" => |t, args| required(t, args, 0).and_then(|array| arrays::length(t, array)).map(Into::into),
        "newArray" => |t, args| {
            let element = class_argument(t, args, 0)?;
            arrays::new_array(t, element, &[args.int(1)]).map(Into::into)
        },
    }
};
