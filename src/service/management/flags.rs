//! `HotSpotDiagnosticMXBean`: reading and setting flags, and dumping the heap.

use rjvm_classfile::BasicType;
use rjvm_natives::builtin::{BuiltinTable, do_nothing};
use rjvm_natives::{builtins, required, to_java};
use rjvm_options::flags::{self as options, Origin, Setting};
use rjvm_runtime::{Arguments, Handle, JavaResult, KnownClass, KnownMethod, Obj, Thread, Value};

use super::counters::int;
use crate::flags::{self, current};
use crate::heap::DumpSettings;

static ORIGIN: KnownClass = KnownClass::new("com/sun/management/VMOption$Origin");
static NEW_FLAG: KnownMethod = KnownMethod::new(
    "com/sun/management/internal/Flag",
    "<init>",
    "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V",
);

pub const BUILTINS: BuiltinTable = builtins! {
    "com/sun/management/internal/Flag" {
        "initialize" => do_nothing,
        "getInternalFlagCount" => |_, _| int(current().settings().len()),
        "getAllFlagNames" => |t, _| {
            let names: Vec<_> = current().settings().iter().map(|setting| setting.name).collect();
            to_java::strings(t, &names).map(Into::into)
        },
        "getFlags" => get_flags,
        "setLongValue" => |t, arguments| set(t, arguments, arguments.long(1).to_string()),
        "setDoubleValue" => |t, arguments| set(t, arguments, arguments.double(1).to_string()),
        "setBooleanValue" => |t, arguments| set(t, arguments, arguments.boolean(1).to_string()),
        "setStringValue" => |t, arguments| {
            let value = text(t, arguments, 1)?;
            set(t, arguments, value)
        },
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" => |t, arguments| {
            let path = text(t, arguments, 1)?;
            let settings = DumpSettings { is_live: arguments.boolean(2), ..DumpSettings::default() };
            crate::heap::dump_or_throw(t, path.as_ref(), settings).map(|_| Value::Void)
        },
    }
};

pub fn text(t: &mut Thread, arguments: Arguments, slot: usize) -> JavaResult<String> {
    Ok(required(t, arguments, slot)?.get(t).string_lossy())
}

fn set(t: &mut Thread, arguments: Arguments, value: String) -> JavaResult<Value> {
    let name = text(t, arguments, 0)?;
    flags::set(t, &name, &value).map(Into::into)
}

/// Fills an array with the flags that another names, or with all. Returns how many exist.
fn get_flags(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let mut settings = current().settings();
    if let Some(names) = arguments.handle(0).map(|names| names.get(t)) {
        let names: Vec<_> = names.object_elements().flatten().map(Obj::string_lossy).collect();
        settings.retain(|setting| names.iter().any(|name| name == setting.name));
    }
    let result = required(t, arguments, 1)?;
    settings.truncate(result.get(t).length());
    for (index, setting) in settings.iter().enumerate() {
        let flag = new_flag(t, setting)?;
        result.get(t).set_element(index, Some(flag.get(t)));
    }
    int(settings.len())
}

fn new_flag(t: &mut Thread, setting: &Setting) -> JavaResult<Handle> {
    let value = match &setting.value {
        options::Value::Bool(value) => t.box_value(BasicType::Boolean, (*value).into()),
        options::Value::Integer(value) => t.box_value(BasicType::Long, Value::Long(*value as i64)),
        options::Value::Double(value) => t.box_value(BasicType::Double, (*value).into()),
        options::Value::Text(value) => t.new_string(&value.to_string_lossy()),
    }?;
    let origin = match setting.origin {
        Origin::Default => "DEFAULT",
        Origin::CommandLine => "VM_CREATION",
        Origin::Environment => "ENVIRON_VAR",
        Origin::Ergonomic => "ERGONOMIC",
        Origin::Management => "MANAGEMENT",
    };
    let origins = ORIGIN.initialized(t)?;
    let origin = origins.mirror(t).read(origins.field_named(origin.as_bytes()).expect("the enum has each origin"));
    let (name, is_manageable) = (t.new_string(setting.name)?, flags::is_manageable(setting.name).into());
    NEW_FLAG.construct(t, &[name.into(), value.into(), is_manageable, is_manageable, origin])
}
