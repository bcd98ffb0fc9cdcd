//! The VM's step: the options that may also come from `JAVA_TOOL_OPTIONS` and `_JAVA_OPTIONS`.

use std::path::PathBuf;
use std::{env, fs};

use crate::argument_file::{split_file, split_words};
use crate::error::warn;
use crate::flags::{FlagType, Origin};
use crate::properties::Properties;
use crate::syntax::Takes::{Nothing, Qualifier, Suffix, Word};
use crate::syntax::{Match, Row, options, os_string, split_once, text};
use crate::{Agent, Error, Mode, Options, Stream};

const NO_DEBUGGERS: &str = "rjvm does not support debuggers, so it cannot load jdwp";
const MODULES: &str = "modules to be specified";
const MODULE_PATH: &str = "module path specification";

pub(crate) const OPTIONS: &[Row<VmOptions>] = options! {
    "-D", Suffix("NAME=VALUE"), "Set a system property." => |vm, setting| vm.define(setting)?;
    "--module-path -p", Word("PATH", MODULE_PATH), "Directories and jars to load modules from."
        => |vm, path| vm.properties.set("jdk.module.path", path);
    "--upgrade-module-path", Word("PATH", MODULE_PATH), "Modules that replace the JDK's upgradeable ones."
        => |vm, path| vm.properties.set("jdk.module.upgrade.path", path);
    "--add-modules", Word("MODULES", MODULES), "Further root modules."
        => |vm, value| vm.properties.add("jdk.module.addmods", value);
    "--limit-modules", Word("MODULES", MODULES), "Limit the observable modules."
        => |vm, value| vm.properties.set("jdk.module.limitmods", value);
    "--add-reads", Word("MODULE=OTHERS", MODULES), "Let a module read others."
        => |vm, value| vm.properties.add("jdk.module.addreads", value);
    "--add-exports", Word("MODULE/PACKAGE=OTHERS", MODULES), "Export a package."
        => |vm, value| vm.properties.add("jdk.module.addexports", value);
    "--add-opens", Word("MODULE/PACKAGE=OTHERS", MODULES), "Open a package to reflection."
        => |vm, value| vm.properties.add("jdk.module.addopens", value);
    "--patch-module", Word("MODULE=PATH", MODULES), "Override a module's classes." => |vm, value| vm.patch(value)?;
    "--enable-native-access", Word("MODULES", MODULES), "Let modules call restricted methods."
        => |vm, value| vm.properties.add("jdk.module.enable.native.access", value);
    "--illegal-native-access=", Suffix("allow|warn|deny"), "What happens when other modules call them."
        => |vm, value| vm.properties.set("jdk.module.illegal.native.access", value);
    "--sun-misc-unsafe-memory-access=", Suffix("allow|warn|debug|deny"), "What happens when `sun.misc.Unsafe` is used."
        => |vm, value| match value {
            b"allow" | b"warn" | b"debug" | b"deny" => vm.properties.set("sun.misc.unsafe.memory.access", value),
            _ => refuse(format!(
                "Value specified to --sun-misc-unsafe-memory-access not recognized: '{}'", text(value)
            ))?,
        };
    "--enable-preview", Nothing, "Allow preview features." => |vm, _| vm.options.enable_preview = true;
    "--finalization=", Suffix("enabled|disabled"), "Whether finalizers run." => |vm, value| match value {
        b"enabled" | b"disabled" => vm.options.flags.finalization = value == b"enabled",
        _ => refuse(format!("Invalid finalization value '{}', must be 'disabled' or 'enabled'.", text(value)))?,
    };
    "-enableassertions -ea", Qualifier("CLASS|PACKAGE..."), "Check assertions."
        => |vm, target| vm.options.assertions.set(target, true);
    "-disableassertions -da", Qualifier("CLASS|PACKAGE..."), "Don't check assertions."
        => |vm, target| vm.options.assertions.set(target, false);
    "-enablesystemassertions -esa", Nothing, "Check the JDK's assertions."
        => |vm, _| vm.options.assertions.system_default = true;
    "-disablesystemassertions -dsa", Nothing, "Don't check the JDK's assertions."
        => |vm, _| vm.options.assertions.system_default = false;
    "-Xmx", Suffix("SIZE"), "The largest heap." => |vm, size| vm.set_max_heap(size)?;
    "-Xms", Suffix("SIZE"), "The initial and smallest heap." => |vm, size| vm.set_initial_heap(size)?;
    "-Xmn", Suffix("SIZE"), "The size of the young generation; for ZGC, its limit." => |vm, size| vm.set_young(size)?;
    "-Xss", Suffix("SIZE"), "The stack of each thread." => |vm, size| vm.set_stack(size)?;
    "-mx", Suffix("SIZE"), "" => |vm, size| vm.set_max_heap(size)?;
    "-ms", Suffix("SIZE"), "" => |vm, size| vm.set_initial_heap(size)?;
    "-ss", Suffix("SIZE"), "" => |vm, size| vm.set_stack(size)?;
    "-Xint", Nothing, "Only interpret." => |vm, _| vm.options.flags.mode = Mode::Interpreted;
    "-Xcomp", Nothing, "Compile each method before it runs." => |vm, _| vm.options.flags.mode = Mode::Compiled;
    "-Xmixed", Nothing, "Compile the hot methods: the default." => |vm, _| vm.options.flags.mode = Mode::Mixed;
    "-Xlog", Qualifier("SETTINGS"), "Configure logging; see `-Xlog:help`." => |vm, settings| vm.log(settings);
    "-Xloggc:", Suffix("FILE"), "" => |vm, file| vm.gc_log_file = Some(file.into());
    "-verbose", Qualifier("class|gc|jni|module"), "Log one subject on standard output." => |vm, subject| match subject {
        b"" | b"class" => vm.log(b"class+load,class+unload"),
        b"module" => vm.log(b"module+load,module+unload"),
        b"jni" => vm.log(b"jni+resolve=debug"),
        b"gc" => vm.log(b"gc"),
        _ => {}
    };
    "-verbosegc", Nothing, "" => |vm, _| vm.log(b"gc");
    "-Xbootclasspath/a:", Suffix("PATH"), "Append to the boot loader's path."
        => |vm, path| vm.options.boot_class_path_append.extend(paths(path));
    "-Xverify", Qualifier("all|remote|none"), "Which classes are verified." => |vm, which| vm.set_verification(which)?;
    "-noverify", Nothing, "" => |vm, _| vm.set_verification(b"none")?;
    "-Xrs", Nothing, "Leave the termination signals and SIGQUIT alone." => |vm, _| vm.set_flag("+ReduceSignalUsage")?;
    "-XX:Flags=", Suffix("FILE"), "Read flags from a file, written without `-XX:`." => |vm, file| {
        for setting in split_file(&read_file(file, "settings")?) {
            vm.set_flag(setting)?;
        }
    };
    "-XX:StartFlightRecording -XX:FlightRecorderOptions", Qualifier(""), ""
        => |vm, settings| vm.set_flag([b"StartFlightRecording=", settings].concat())?;
    "-XX:", Suffix("FLAG"), "Set a flag: `+Name`, `-Name` or `Name=value`." => |vm, setting| vm.set_flag(setting)?;
    "-Xbatch -Xnoclassgc -Xdebug -Xnoagent", Nothing, "" => |_, _| ();
    "-Xshare: -Xmaxf -Xminf -Xmaxjitcodesize", Suffix(""), "" => |_, _| ();
    "-Xcheck:jni", Nothing, "" => |vm, _| vm.set_flag("+CheckJNICalls")?;
    "--illegal-access=", Suffix(""), "" => |_, value| {
        warn(format_args!("Ignoring option --illegal-access={}; support was removed in 17.0", text(value)))
    };
    "-Xbootclasspath: -Xbootclasspath/p:", Suffix(""), ""
        => |_, _| refuse("-Xbootclasspath is no longer a supported option.".into())?;
    "-javaagent:", Suffix("JAR[=OPTIONS]"), "Load a Java agent."
        => |vm, agent| vm.add_agent(&[b"instrument=", agent].concat(), false)?;
    "-agentlib:", Suffix("NAME[=OPTIONS]"), "Load a native agent by its name."
        => |vm, agent| vm.add_agent(agent, false)?;
    "-agentpath:", Suffix("FILE[=OPTIONS]"), "Load a native agent from a file."
        => |vm, agent| vm.add_agent(agent, true)?;
    "-Xrun", Suffix(""), ""
        => |_, agent| match agent.starts_with(b"jdwp") {
            true => refuse(NO_DEBUGGERS.into())?,
            false => refuse(format!("rjvm does not support -Xrun, so it cannot load {}", text(agent)))?,
        };
};

#[derive(Default)]
pub(crate) struct VmOptions {
    pub options: Options,
    pub properties: Properties,
    /// Where the option that is being applied came from.
    origin: Origin,
    gc_log_file: Option<Vec<u8>>,
}

impl VmOptions {
    pub fn parse(command_line: Vec<Vec<u8>>) -> Result<Self, Error> {
        let sources = [
            (variable("JAVA_TOOL_OPTIONS")?, Origin::Environment),
            (command_line, Origin::CommandLine),
            (variable("_JAVA_OPTIONS")?, Origin::Environment),
        ];
        let mut arguments = Vec::new();
        for (source, origin) in sources {
            for argument in source {
                arguments.extend(expand_options_file(argument)?.into_iter().map(|argument| (argument, origin)));
            }
        }
        let leniency = arguments.iter().rfind(|(argument, _)| argument.ends_with(b"IgnoreUnrecognizedVMOptions"));
        let is_lenient = leniency.is_some_and(|(argument, _)| argument.starts_with(b"-XX:+"));

        let mut vm = VmOptions::default();
        for (argument, origin) in arguments {
            vm.origin = origin;
            match vm.apply(&argument) {
                Err(Error::Unrecognized(_)) if is_lenient => {}
                result => result?,
            }
            let is_the_launchers = ["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"];
            if !is_the_launchers.iter().any(|prefix| argument.starts_with(prefix.as_bytes())) {
                vm.options.vm_arguments.push(os_string(&argument));
            }
        }
        vm.translate_old_gc_logging();
        Ok(vm)
    }

    fn apply(&mut self, argument: &[u8]) -> Result<(), Error> {
        match Row::find(OPTIONS, argument) {
            Some(Match { row, value: Some(value) }) => (row.apply)(self, value),
            _ => Err(Error::Unrecognized(format!("Unrecognized option: {}", text(argument)))),
        }
    }

    fn define(&mut self, setting: &[u8]) -> Result<(), Error> {
        let (name, value) = split_once(setting, b'=').unwrap_or((setting, b""));
        if matches!(name, b"java.ext.dirs" | b"java.endorsed.dirs") && !value.is_empty() {
            return refuse(format!("-D{} is not supported.  Use -classpath instead.", text(setting)));
        }
        self.properties.define(name, value);
        Ok(())
    }

    fn patch(&mut self, value: &[u8]) -> Result<(), Error> {
        let Some((module, path)) = split_once(value, b'=') else {
            return refuse("Missing '=' in --patch-module specification".into());
        };
        self.options.patch_modules.push((module.into(), paths(path)));
        self.properties.add("jdk.module.patch", value);
        Ok(())
    }

    fn add_agent(&mut self, agent: &[u8], is_path: bool) -> Result<(), Error> {
        let (library, options) =
            split_once(agent, b'=').map_or((agent, None), |(name, rest)| (name, Some(rest.into())));
        match library {
            b"jdwp" => return refuse(NO_DEBUGGERS.into()),
            b"instrument" => self.properties.add("jdk.module.addmods", b"java.instrument"),
            _ => {}
        }
        self.options.agents.push(Agent { library: library.into(), is_path, options });
        Ok(())
    }

    fn set_flag(&mut self, setting: impl AsRef<[u8]>) -> Result<(), Error> {
        self.options.flags.apply(setting.as_ref(), self.origin)
    }

    fn set_max_heap(&mut self, size: &[u8]) -> Result<(), Error> {
        let size = parse_size(size, "maximum heap size: -Xmx", 1..=usize::MAX)?;
        self.set_flag(format!("MaxHeapSize={size}"))
    }

    fn set_initial_heap(&mut self, size: &[u8]) -> Result<(), Error> {
        let size = parse_size(size, "initial heap size: -Xms", 0..=usize::MAX)?;
        self.set_flag(format!("InitialHeapSize={size}"))?;
        self.set_flag(format!("MinHeapSize={size}"))
    }

    fn set_young(&mut self, size: &[u8]) -> Result<(), Error> {
        let size = parse_size(size, "initial young generation size: -Xmn", 1..=usize::MAX)?;
        self.set_flag(format!("NewSize={size}"))?;
        self.set_flag(format!("MaxNewSize={size}"))
    }

    fn set_stack(&mut self, size: &[u8]) -> Result<(), Error> {
        let size = parse_size(size, "thread stack size: -Xss", 0..=1 << 30)?;
        self.set_flag(format!("ThreadStackSize={}", size.div_ceil(1024)))
    }

    fn set_verification(&mut self, which: &[u8]) -> Result<(), Error> {
        let flags = &mut self.options.flags;
        (flags.verify_remote, flags.verify_local) = match which {
            b"" | b"all" => (true, true),
            b"remote" => (true, false),
            b"none" => {
                warn("Options -Xverify:none and -noverify are deprecated. Unverified classes can crash the VM.");
                (false, false)
            }
            _ => return refuse(format!("Unrecognized verification option: -Xverify:{}", text(which))),
        };
        Ok(())
    }

    fn log(&mut self, settings: &[u8]) {
        self.options.log.push(os_string(&[b"-Xlog:", settings].concat()));
    }

    fn translate_old_gc_logging(&mut self) {
        let flags = &self.options.flags;
        let selection: &[u8] = if flags.print_gc_details { b"gc*" } else { b"gc" };
        match self.gc_log_file.take() {
            Some(file) => self.log(&[selection, b":file=\"", &file, b"\""].concat()),
            None if flags.print_gc || flags.print_gc_details => self.log(selection),
            None => {}
        }
    }
}

fn refuse(message: String) -> Result<(), Error> {
    Err(Error::VmOption(message))
}

fn paths(list: &[u8]) -> Vec<PathBuf> {
    env::split_paths(&os_string(list)).collect()
}

fn parse_size(size: &[u8], what: &str, valid: std::ops::RangeInclusive<usize>) -> Result<usize, Error> {
    let parsed = usize::parse(size).filter(|size| valid.contains(size));
    parsed.ok_or_else(|| Error::VmOption(format!("Invalid {what}{}", text(size))))
}

fn variable(name: &str) -> Result<Vec<Vec<u8>>, Error> {
    let Some(value) = env::var_os(name) else { return Ok(Vec::new()) };
    Stream::Stderr.print(format_args!("Picked up {name}: {}", value.display()));
    split(value.as_encoded_bytes(), name)
}

fn split(options: &[u8], source: &str) -> Result<Vec<Vec<u8>>, Error> {
    split_words(options).ok_or_else(|| Error::VmOption(format!("Unmatched quote in {source}")))
}

fn read_file(name: &[u8], kind: &str) -> Result<Vec<u8>, Error> {
    let unreadable = |error| Error::VmOption(format!("Could not open {kind} file '{}': {error}", text(name)));
    fs::read(os_string(name)).map_err(unreadable)
}

/// Replaces `-XX:VMOptionsFile=FILE` with the options in the file.
fn expand_options_file(argument: Vec<u8>) -> Result<Vec<Vec<u8>>, Error> {
    match argument.strip_prefix(b"-XX:VMOptionsFile=") {
        Some(file) => split(&read_file(file, "options")?, &text(file)),
        None => Ok(vec![argument]),
    }
}
