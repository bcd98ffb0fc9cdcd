//! The JDK's tools. Started under a tool's name, rjvm runs that tool, so that a home's `bin/javac` is rjvm too.

use std::env;
use std::path::Path;

use crate::class_path::expand_wildcards;

pub(crate) struct Tool {
    pub name: &'static str,
    main: &'static str,
    vm_options: &'static [&'static str],
}

const ALL_MODULES: &str = "--add-modules=ALL-DEFAULT";
const JCONSOLE: &[&str] =
    &[ALL_MODULES, "--add-opens=java.base/java.io=jdk.jconsole", "-Djdk.attach.allowAttachSelf=true"];

const fn tool(name: &'static str, main: &'static str, vm_options: &'static [&'static str]) -> Tool {
    Tool { name, main, vm_options }
}

/// All but `jhsdb`, which reads HotSpot's memory.
pub(crate) const TOOLS: &[Tool] = &[
    tool("jar", "jdk.jartool/sun.tools.jar.Main", &[]),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main", &[]),
    tool("javac", "jdk.compiler/com.sun.tools.javac.Main", &[ALL_MODULES]),
    tool("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main", &[ALL_MODULES]),
    tool("javap", "jdk.jdeps/com.sun.tools.javap.Main", &[]),
    tool("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd", &[]),
    tool("jconsole", "jdk.jconsole/sun.tools.jconsole.JConsole", JCONSOLE),
    tool("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY", &[]),
    tool("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main", &[]),
    tool("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main", &[]),
    tool("jfr", "jdk.jfr/jdk.jfr.internal.tool.Main", &[]),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main", &[]),
    tool("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo", &[]),
    tool("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main", &[ALL_MODULES]),
    tool("jmap", "jdk.jcmd/sun.tools.jmap.JMap", &[]),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main", &[]),
    tool("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main", &[]),
    tool("jpackage", "jdk.jpackage/jdk.jpackage.main.Main", &[]),
    tool("jps", "jdk.jcmd/sun.tools.jps.Jps", &[]),
    tool("jrunscript", "java.scripting/com.sun.tools.script.shell.Main", &[ALL_MODULES]),
    tool("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider", &[]),
    tool("jstack", "jdk.jcmd/sun.tools.jstack.JStack", &[]),
    tool("jstat", "jdk.jcmd/sun.tools.jstat.Jstat", &[]),
    tool("jstatd", "jdk.jstatd/sun.tools.jstatd.Jstatd", &[]),
    tool("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer", &[]),
    tool("keytool", "java.base/sun.security.tools.keytool.Main", &[]),
    tool("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl", &[]),
    tool("serialver", "jdk.compiler/sun.tools.serialver.SerialVer", &[]),
];

pub(crate) fn named(invoked_as: &Path) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| invoked_as.ends_with(tool.name))
}

impl Tool {
    /// The arguments of the `java` command that runs the tool.
    pub fn java_arguments(&self, arguments: impl Iterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
        let mut for_vm: Vec<Vec<u8>> = self.vm_options.iter().map(|option| option.as_bytes().into()).collect();
        if let Some(path) = env::var_os("CLASSPATH") {
            for_vm.push([b"-Denv.class.path=".as_slice(), &expand_wildcards(path.as_encoded_bytes())].concat());
        }
        let mut for_tool: Vec<Vec<u8>> = vec![b"--module".into(), self.main.into()];
        for argument in arguments {
            if let Some(option) = argument.strip_prefix(b"-J") {
                for_vm.push(option.into());
            } else if let Some(path) = argument.strip_prefix(b"--class-path=") {
                for_tool.extend([b"--class-path".into(), expand_wildcards(path)]);
            } else if let Some(b"-cp" | b"-classpath" | b"--class-path") = for_tool.last().map(Vec::as_slice) {
                for_tool.push(expand_wildcards(&argument));
            } else {
                for_tool.push(argument);
            }
        }
        [for_vm, for_tool].concat()
    }
}
