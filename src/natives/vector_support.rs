//! What `jdk.incubator.vector` asks about the processor. Its operations run as their Java code.

use rjvm_runtime::{Arguments, JavaResult, Thread, Value};

use crate::builtin::{BuiltinTable, class_argument};
use crate::{builtins, machine};

pub(crate) const BUILTINS: BuiltinTable = builtins! {
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => |_, _| Ok(0.into()),
        "getMaxLaneCount" => max_lane_count,
        "getCPUFeatures" => |t, _| Ok(t.new_string(&machine::vector_features().collect::<Vec<_>>().join(", "))?.into()),
    }
};

/// -1 for a type that no vector holds.
fn max_lane_count(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let element = class_argument(t, args, 0)?.primitive();
    let lanes = element.and_then(|element| machine::vector_bytes().checked_div(element.size()));
    Ok(lanes.map_or(-1, |lanes| lanes as i32).into())
}
