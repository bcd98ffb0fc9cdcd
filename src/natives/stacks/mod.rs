//! What the JDK asks about stacks: traces, callers, walks, other threads' frames, and continuations.

mod callers;
mod continuations;
pub(crate) mod elements;
mod threads;
mod throwables;
mod walker;

use crate::builtin::{BuiltinTable, do_nothing};
use crate::builtins;

pub const BUILTINS: BuiltinTable = builtins! {
    "java/lang/Throwable" {
        "fillInStackTrace" "(I)Ljava/lang/Throwable;" => |t, args| {
            t.fill_in_stack_trace(args.this()).map(|()| args.this().into())
        },
    }
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" => |t, _| Ok(callers::caller_class(t)?.map(|class| class.mirror(t).handle()).into()),
    }
    "jdk/internal/vm/Continuation" {
        "pin" => |t, _| t.count_pins(1).map(Into::into),
        "unpin" => |t, _| t.count_pins(-1).map(Into::into),
        "isPinned0" => continuations::pin_reason,
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" => do_nothing,
        "closeScope0" => threads::close_scope,
    }
};
