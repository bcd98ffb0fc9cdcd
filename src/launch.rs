//! What the main thread does in a booted VM.
//!
//! The class library's `LauncherHelper` reads manifests, finds the main method and words the errors. When it finds
//! one, it prints it and exits by itself.

use std::ffi::OsStr;

use rjvm_options::{Program, Stream, Task, manual};
use rjvm_runtime::{Class, Handle, JavaResult, KnownClass, KnownMethod, Thread, Value, throw, vm, well_known};

const HELPER: &str = "sun/launcher/LauncherHelper";
static HELPER_CLASS: KnownClass = KnownClass::new(HELPER);
static LOAD_MAIN: KnownMethod = KnownMethod::new(HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
static PLATFORM_STRING: KnownMethod = KnownMethod::new(HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;");
static SHOW_SETTINGS: KnownMethod = KnownMethod::new(HELPER, "showSettings", "(ZLjava/lang/String;JJJ)V");
static LIST_MODULES: KnownMethod = KnownMethod::new(HELPER, "listModules", "()V");
static DESCRIBE_MODULE: KnownMethod = KnownMethod::new(HELPER, "describeModule", "(Ljava/lang/String;)V");
static PRINT_VERSION: KnownMethod = KnownMethod::new("java/lang/VersionProps", "print", "(Z)V");

/// The helper's first argument: its messages go to standard error.
const TO_STDERR: Value = Value::Int(1);

/// Returns the exit status, unless the program exits by itself.
pub fn run(t: &mut Thread) -> JavaResult<i32> {
    let launch = &vm().options.launch;
    if let Some(part) = &launch.show_settings {
        show_settings(t, part)?;
    }
    if let Some(stream) = launch.show_version {
        PRINT_VERSION.call(t, &[(stream == Stream::Stderr).into()])?;
    }
    match &launch.task {
        Task::Usage => {
            Stream::Stderr.print(format_args!("{}\n\n`rjvm --help` lists the options.", manual::USAGE));
            return Ok(1);
        }
        Task::Nothing => {}
        Task::ListModules => _ = LIST_MODULES.call(t, &[])?,
        Task::DescribeModule(name) => {
            let name = platform_string(t, name)?;
            DESCRIBE_MODULE.call(t, &[name.into()])?;
        }
        Task::Main(program) => {
            let class = load_main_class(t, program)?;
            if !launch.dry_run {
                call_main(t, class)?;
            }
        }
    }
    Ok(0)
}

fn show_settings(t: &mut Thread, part: &OsStr) -> JavaResult<()> {
    let flags = &vm().options.flags;
    let option = t.new_string(format!("-XshowSettings:{}", part.display()).trim_end_matches(':'))?;
    let [initial, max, stack] =
        [flags.initial_heap_size, flags.max_heap_size, flags.thread_stack_size].map(|size| size as i64);
    SHOW_SETTINGS.call(t, &[TO_STDERR, option.into(), initial.into(), max.into(), stack.into()]).map(drop)
}

fn load_main_class(t: &mut Thread, program: &Program) -> JavaResult<&'static Class> {
    // The helper's `LM_` constants.
    let mode = match program {
        Program::Class(_) => 1,
        Program::Jar(_) => 2,
        Program::Module(_) => 3,
        Program::Source => 4,
    };
    let name = platform_string(t, program.name())?;
    let mirror = LOAD_MAIN.call(t, &[TO_STDERR, Value::Int(mode), name.into()])?.object();
    Ok(mirror.expect("the helper exits if it finds no class").get(t).as_class())
}

/// Calls the form of `main` that the helper chose: static or not, with arguments or without.
fn call_main(t: &mut Thread, class: &'static Class) -> JavaResult<()> {
    let helper = HELPER_CLASS.initialized(t)?;
    let [is_static, has_no_arguments] = ["isStaticMain", "noArgMain"].map(|name| {
        let field = helper.field_named(name.as_bytes()).expect("the helper records its choice");
        helper.mirror(t).read(field).boolean()
    });
    let descriptor = if has_no_arguments { "()V" } else { "([Ljava/lang/String;)V" };
    let Some(main) = class.lookup_method(b"main", descriptor.as_bytes()) else { throw!(t, NoSuchMethodError, "main") };

    class.initialize(t)?;
    let mut arguments = Vec::new();
    if !is_static {
        let Some(constructor) = class.declared_method(b"<init>", b"()V") else {
            throw!(t, NoSuchMethodError, "<init>")
        };
        arguments.push(t.construct(constructor, &[])?.into());
    }
    if !has_no_arguments {
        let string = well_known::STRING.load(t)?;
        let words = &vm().options.launch.arguments;
        arguments.push(t.new_array_from(string, words, |t, word| platform_string(t, word))?.into());
    }
    if is_static { t.call(main, &arguments) } else { t.call_virtual(main, &arguments) }.map(drop)
}

/// Decodes an argument as the class library decodes file names, by the locale.
fn platform_string(t: &mut Thread, text: &OsStr) -> JavaResult<Option<Handle>> {
    let bytes = t.new_array_of(text.as_encoded_bytes())?;
    Ok(PLATFORM_STRING.call(t, &[TO_STDERR, bytes.into()])?.object())
}
