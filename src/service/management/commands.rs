//! `DiagnosticCommandMBean`: the commands of `jcmd`, as operations.

use rjvm_natives::builtin::{BuiltinTable, do_nothing};
use rjvm_natives::{builtins, to_java};
use rjvm_runtime::{Handle, JavaResult, KnownClass, KnownMethod, Thread, Value, well_known};

use crate::tools::Parameter;
use crate::tools::commands::{self, COMMANDS, Command};

const INFO: &str = "com/sun/management/internal/DiagnosticCommandInfo";
static INFO_CLASS: KnownClass = KnownClass::new(INFO);
static NEW_INFO: KnownMethod =
    KnownMethod::new(INFO, "<init>", "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ZLjava/util/List;)V");
static NEW_PARAMETER: KnownMethod = KnownMethod::new(
    "com/sun/management/internal/DiagnosticCommandArgumentInfo",
    "<init>",
    "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ZZZI)V",
);
static AS_LIST: KnownMethod = KnownMethod::new("java/util/Arrays", "asList", "([Ljava/lang/Object;)Ljava/util/List;");

pub const BUILTINS: BuiltinTable = builtins! {
    "com/sun/management/internal/DiagnosticCommandImpl" {
        // The set of commands never changes, so there is nothing to tell listeners.
        "setNotificationEnabled" => do_nothing,
        "getDiagnosticCommands" => |t, _| {
            let names: Vec<_> = remote().iter().map(|command| command.name).collect();
            to_java::strings(t, &names).map(Into::into)
        },
        // The bean passes the whole list back.
        "getDiagnosticCommandInfo" => |t, _| {
            to_java::array(t, &INFO_CLASS, &remote(), |t, command| describe(t, command)).map(Into::into)
        },
        "executeDiagnosticCommand" => |t, arguments| {
            let line = super::flags::text(t, arguments, 1)?;
            let output = commands::execute(t, &line)?;
            t.new_string(&output).map(Into::into)
        },
    }
};

fn remote() -> Vec<&'static Command> {
    COMMANDS.iter().filter(|command| command.is_for_beans()).collect()
}

fn strings(t: &mut Thread, texts: [&str; 3]) -> JavaResult<Vec<Value>> {
    texts.into_iter().map(|text| t.new_string(text).map(Into::into)).collect()
}

fn describe(t: &mut Thread, command: &Command) -> JavaResult<Handle> {
    let numbered: Vec<_> = command.parameters.iter().zip(0..).collect();
    let parameters =
        to_java::array(t, &well_known::OBJECT, &numbered, |t, &(it, position)| describe_parameter(t, it, position))?;
    let mut arguments = strings(t, [command.name, command.help, command.impact])?;
    arguments.extend([true.into(), AS_LIST.call(t, &[parameters.into()])?]);
    NEW_INFO.construct(t, &arguments)
}

fn describe_parameter(t: &mut Thread, parameter: &Parameter, position: i32) -> JavaResult<Handle> {
    let (name, is_option) = (parameter.name(), !matches!(parameter, Parameter::Word(_)));
    let mut arguments =
        strings(t, [name, name, if matches!(parameter, Parameter::Switch(_)) { "BOOLEAN" } else { "STRING" }])?;
    let position = if is_option { -1 } else { position };
    arguments.extend([Value::NULL, false.into(), is_option.into(), false.into(), position.into()]);
    NEW_PARAMETER.construct(t, &arguments)
}
