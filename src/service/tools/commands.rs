//! The diagnostic commands, which `jcmd` and `DiagnosticCommandMBean` run.

use rjvm_collector::Cause;
use rjvm_options::Agent;
use rjvm_runtime::{JavaResult, KnownMethod, Thread, Value, throw, vm};

use super::parameters::Given;
use super::parameters::Parameter::{self, Named, Switch, Word};
use super::reports;
use crate::heap::{self, DumpSettings};
use crate::{flags, threads};

pub const SUPPORT: &str = "jdk/internal/vm/VMSupport";
const AGENT: &str = "jdk/internal/agent/Agent";
const DUMPER: &str = "jdk/internal/vm/ThreadDumper";
const VIRTUAL_THREADS: &str = "jdk/internal/vm/JcmdVThreadCommands";
static SYSTEM_PROPERTIES: KnownMethod = KnownMethod::new(SUPPORT, "serializePropertiesToByteArray", "()[B");
static RUN_FINALIZATION: KnownMethod = KnownMethod::new("java/lang/System", "runFinalization", "()V");
static START_LOCAL_AGENT: KnownMethod = KnownMethod::new(AGENT, "startLocalManagementAgent", "()V");
static START_REMOTE_AGENT: KnownMethod = KnownMethod::new(AGENT, "startRemoteManagementAgent", "(Ljava/lang/String;)V");
static STOP_REMOTE_AGENT: KnownMethod = KnownMethod::new(AGENT, "stopRemoteManagementAgent", "()V");
static AGENT_STATUS: KnownMethod = KnownMethod::new(AGENT, "getManagementAgentStatus", "()Ljava/lang/String;");
static DUMP_THREADS: KnownMethod = KnownMethod::new(DUMPER, "dumpThreads", "(Ljava/lang/String;Z)[B");
static DUMP_THREADS_AS_JSON: KnownMethod = KnownMethod::new(DUMPER, "dumpThreadsToJson", "(Ljava/lang/String;Z)[B");
static PRINT_SCHEDULER: KnownMethod = KnownMethod::new(VIRTUAL_THREADS, "printScheduler", "()[B");
static PRINT_POLLERS: KnownMethod = KnownMethod::new(VIRTUAL_THREADS, "printPollers", "()[B");

pub struct Command {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub impact: &'static str,
    pub help: &'static str,
    run: fn(&mut Thread, &Given) -> JavaResult<String>,
}

macro_rules! commands {
    ($($name:literal [$($parameter:expr),*], $impact:literal, $help:literal => $run:expr;)*) => {
        &[$(Command { name: $name, parameters: &[$($parameter),*], impact: $impact, help: $help, run: $run }),*]
    };
}

pub const COMMANDS: &[Command] = commands! {
    "Compiler.codecache" [], "Low", "Print the size of the generated code." => |_, _| Ok(reports::code_cache());
    "Compiler.perfmap" [], "Medium", "Name generated code for Linux's perf. Run it before perf record." => |t, _| {
        match vm().execution.start_perf_map(t) {
            Ok(path) => Ok(format!("{path} names the code in recordings that start from now on.\n")),
            Err(error) => throw!(t, IOException, "Could not start the map for perf: {error}"),
        }
    };
    "GC.class_histogram" [Switch("-all"), Named("-parallel")], "High: stops the world for a walk of the heap",
        "Count the reachable objects of each class; without -all, after a collection."
        => |t, given| Ok(heap::histogram(t, !given.is_on("-all")));
    "GC.finalizer_info" [], "Medium", "Count the objects that wait to be finalized."
        => |t, _| reports::finalizer_queue(t);
    "GC.heap_dump" [Word("filename"), Switch("-all"), Named("-gz"), Switch("-overwrite"), Named("-parallel")],
        "High: stops the world while the file is written",
        "Write the reachable objects to an HPROF file; without -all, after a collection." => dump_heap;
    "GC.heap_info" [], "Low", "Print the size of the heap and of the class metadata."
        => |_, _| Ok(reports::heap_summary());
    "GC.run" [], "Medium", "Run a full collection." => |t, _| {
        vm().collect_fully(t, Cause::DIAGNOSTIC_COMMAND);
        Ok(String::new())
    };
    "GC.run_finalization" [], "Medium", "Run the pending finalizers." => |t, _| text_from(t, &RUN_FINALIZATION, &[]);
    "JVMTI.agent_load" [Word("library path"), Word("agent option")], "Low",
        "Load a Java agent from a jar, or a native one." => load_agent;
    "ManagementAgent.start" [
        Named("config.file"), Named("jmxremote.host"), Named("jmxremote.port"), Named("jmxremote.rmi.port"),
        Named("jmxremote.ssl"), Named("jmxremote.registry.ssl"), Named("jmxremote.authenticate"),
        Named("jmxremote.password.file"), Named("jmxremote.login.config"), Named("jmxremote.access.file"),
        Named("jmxremote.ssl.enabled.cipher.suites"), Named("jmxremote.ssl.enabled.protocols"),
        Named("jmxremote.ssl.need.client.auth"), Named("jmxremote.ssl.config.file"), Named("jmxremote.autodiscovery"),
        Named("jdp.port"), Named("jdp.address"), Named("jdp.source_addr"), Named("jdp.ttl"), Named("jdp.pause"),
        Named("jdp.name")
    ], "Low", "Start the JMX agent for remote clients." => |t, given| {
        let settings = given.0.iter().map(|(name, value)| format!("com.sun.management.{name}={value}"));
        let settings = t.new_string(&settings.collect::<Vec<_>>().join(","))?;
        ask_jmx_agent(t, &START_REMOTE_AGENT, &[settings.into()])
    };
    "ManagementAgent.start_local" [], "Low", "Start the JMX agent for local clients."
        => |t, _| ask_jmx_agent(t, &START_LOCAL_AGENT, &[]);
    "ManagementAgent.status" [], "Low", "Print where the JMX agent listens."
        => |t, _| ask_jmx_agent(t, &AGENT_STATUS, &[]);
    "ManagementAgent.stop" [], "Low", "Stop the JMX agent for remote clients."
        => |t, _| ask_jmx_agent(t, &STOP_REMOTE_AGENT, &[]);
    "Thread.dump_to_file" [Word("filepath"), Switch("-overwrite"), Named("-format")], "Medium",
        "Write every thread's stack, virtual ones too, as plain text or json." => dump_threads;
    "Thread.print" [Switch("-l"), Switch("-e")], "Medium; with -l it stops the world for a walk of the heap",
        "Print every platform thread's stack; with -l, its java.util.concurrent locks too."
        => |t, given| Ok(threads::dump(t, given.is_on("-l")));
    "Thread.vthread_pollers" [], "Low", "Print the pollers that virtual threads wait for I/O in."
        => |t, _| text_from(t, &PRINT_POLLERS, &[]);
    "Thread.vthread_scheduler" [], "Low", "Print the scheduler of virtual threads."
        => |t, _| text_from(t, &PRINT_SCHEDULER, &[]);
    "VM.classloader_stats" [], "Low", "Count each loader's classes." => |t, _| Ok(reports::class_loaders(t));
    "VM.command_line" [], "Low", "Print how the VM was started." => |_, _| Ok(reports::command_line());
    "VM.dynlibs" [], "Low", "Print the libraries and other mappings." => |_, _| Ok(reports::mappings());
    "VM.flags" [Switch("-all")], "Low", "Print the flags that were set, or all." => |_, given| {
        let flags = flags::current();
        Ok(if given.is_on("-all") { flags.final_table() } else { flags.changed() } + "\n")
    };
    "VM.info" [], "Low", "Print the version, the settings and the use of memory." => |_, _| Ok(reports::overview());
    "VM.log" [
        Named("what"), Named("output"), Named("decorators"), Named("output_options"), Switch("disable"), Switch("list"),
        Switch("rotate")
    ], "Low", "Change what is logged, as -Xlog does; list the logs; or rotate their files." => configure_log;
    "VM.set_flag" [Word("name"), Word("value")], "Low", "Set a manageable flag." => |t, given| {
        let (name, value) = (given.required(t, "name")?, given.required(t, "value")?);
        flags::set(t, name, value).map(|()| String::new())
    };
    "VM.system_properties" [], "Low", "Print the system properties." => |t, _| text_from(t, &SYSTEM_PROPERTIES, &[]);
    "VM.uptime" [], "Low", "Print how long the VM has run."
        => |_, _| Ok(format!("{:.3} s\n", vm().started.elapsed().as_secs_f64()));
    "VM.version" [], "Low", "Print the VM's version." => |_, _| Ok(reports::version());
    "help" [Word("command")], "Low", "List the commands, or describe one." => help;
};

/// How the names of HotSpot's commands begin that rjvm has no means for, and why.
const LACKING: &[(&str, &str)] =
    &[("JFR.", "rjvm has no flight recorder"), ("VM.native_memory", "rjvm does not track native memory")];

impl Command {
    /// A remote client gets no command that makes a heap dump or starts an agent.
    pub fn is_for_beans(&self) -> bool {
        !["GC.heap_dump", "JVMTI.", "ManagementAgent."].iter().any(|start| self.name.starts_with(start))
    }

    fn named(t: &mut Thread, name: &str) -> JavaResult<&'static Command> {
        if let Some((_, reason)) = LACKING.iter().find(|(start, _)| name.starts_with(start)) {
            throw!(t, UnsupportedOperationException, "{name} is not available: {reason}");
        }
        let Some(command) = COMMANDS.iter().find(|command| command.name == name) else {
            throw!(t, IllegalArgumentException, "Unknown diagnostic command {name}")
        };
        Ok(command)
    }
}

/// Runs a command line, whose words may be quoted.
pub fn execute(t: &mut Thread, line: &str) -> JavaResult<String> {
    let Some(words) = rjvm_options::split_words(line.as_bytes()) else {
        throw!(t, IllegalArgumentException, "Unmatched quote in diagnostic command")
    };
    let words: Vec<_> = words.iter().map(|word| String::from_utf8_lossy(word).into_owned()).collect();
    match words.split_first() {
        Some((name, words)) => run(t, name, words),
        None => run(t, "help", &[]),
    }
}

pub fn run(t: &mut Thread, name: &str, words: &[String]) -> JavaResult<String> {
    let command = Command::named(t, name)?;
    match Given::parse(command.parameters, words) {
        Ok(given) => (command.run)(t, &given),
        Err(word) => throw!(t, IllegalArgumentException, "Unknown argument '{word}' in diagnostic command."),
    }
}

fn help(t: &mut Thread, given: &Given) -> JavaResult<String> {
    let Some(name) = given.get("command") else {
        let names = COMMANDS.iter().map(|command| command.name).collect::<Vec<_>>().join("\n");
        return Ok(format!("The following commands are available:\n{names}\n\nUse 'help <command>' for more.\n"));
    };
    let Command { name, parameters, impact, help, .. } = Command::named(t, name)?;
    let syntax: String = parameters.iter().map(|parameter| format!(" {parameter}")).collect();
    Ok(format!("{name}\n{help}\n\nImpact: {impact}\n\nSyntax: {name}{syntax}\n"))
}

fn dump_heap(t: &mut Thread, given: &Given) -> JavaResult<String> {
    let path = rjvm_logging::expand_file_name(given.required(t, "filename")?.as_ref());
    let gzip_level = match given.get("-gz").map(str::parse) {
        None => 0,
        Some(Ok(level @ 1..=9)) => level,
        Some(_) => throw!(t, IllegalArgumentException, "Compression level out of range (1-9)"),
    };
    let settings = DumpSettings { is_live: !given.is_on("-all"), gzip_level, overwrites: given.is_on("-overwrite") };
    Ok(format!("Dumping heap to {} ...\n{}\n", path.display(), heap::dump_or_throw(t, &path, settings)?))
}

fn dump_threads(t: &mut Thread, given: &Given) -> JavaResult<String> {
    let dump = match given.get("-format") {
        None | Some("plain") => &DUMP_THREADS,
        Some("json") => &DUMP_THREADS_AS_JSON,
        Some(other) => throw!(t, IllegalArgumentException, "The format '{other}' is neither plain nor json"),
    };
    let path = rjvm_logging::expand_file_name(given.required(t, "filepath")?.as_ref());
    let path = t.new_string(&path.to_string_lossy())?;
    text_from(t, dump, &[path.into(), given.is_on("-overwrite").into()])
}

fn load_agent(t: &mut Thread, given: &Given) -> JavaResult<String> {
    let (path, options) = (given.required(t, "library path")?, given.get("agent option"));
    let agent = if path.ends_with(".jar") {
        let jar = options.map_or(path.into(), |options| format!("{path}={options}"));
        Agent { library: "instrument".into(), is_path: false, options: Some(jar.into()) }
    } else {
        Agent { library: path.into(), is_path: true, options: options.map(Into::into) }
    };
    crate::agents::attach(t, &agent)
}

fn ask_jmx_agent(t: &mut Thread, method: &KnownMethod, arguments: &[Value]) -> JavaResult<String> {
    crate::load_module(t, "jdk.management.agent")?;
    text_from(t, method, arguments)
}

fn configure_log(t: &mut Thread, given: &Given) -> JavaResult<String> {
    if given.0.is_empty() {
        return Ok(rjvm_logging::help());
    } else if given.is_on("list") {
        return Ok(format!("Log output configuration:\n{}", rjvm_logging::describe_outputs()));
    } else if given.is_on("rotate") {
        t.blocked(rjvm_logging::rotate);
        return Ok(String::new());
    }
    let settings = ["what", "output", "decorators", "output_options"].map(|name| given.get(name).unwrap_or_default());
    let argument = format!("-Xlog:{}", if given.is_on("disable") { "disable".into() } else { settings.join(":") });
    match t.blocked(|| rjvm_logging::configure(argument.as_ref())) {
        Ok(()) => Ok(String::new()),
        Err(error) => throw!(t, IllegalArgumentException, "{error}"),
    }
}

/// Calls a method of the class library that answers with a string, with UTF-8 bytes, or with nothing.
pub fn text_from(t: &mut Thread, method: &KnownMethod, arguments: &[Value]) -> JavaResult<String> {
    Ok(match method.call(t, arguments)? {
        Value::Ref(Some(text)) if text.class(t).is_array() => {
            String::from_utf8_lossy(&text.get(t).elements().to_vec()).into()
        }
        Value::Ref(Some(text)) => text.get(t).string_lossy(),
        _ => String::new(),
    })
}
