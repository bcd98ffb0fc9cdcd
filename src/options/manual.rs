//! The help and docs/flags.md, both written from the tables that the parser uses.

use std::fmt::Write;

use crate::syntax::Row;
use crate::{Flags, command_line, vm_options};

pub const USAGE: &str = "\
Usage: rjvm [options] <main class> [arguments]
       rjvm [options] -jar <file>.jar [arguments]
       rjvm [options] -m <module>[/<main class>] [arguments]
       rjvm [options] <source file>.java [arguments]";

/// The synopsis and the help of each advertised option.
fn options() -> Vec<(String, &'static str)> {
    fn rows<P>(table: &'static [Row<P>]) -> impl Iterator<Item = (String, &'static str)> {
        table.iter().filter(|row| !row.help.is_empty()).map(|row| (row.synopsis(), row.help))
    }
    let files = [("@FILE", "Read arguments from a file."), ("-XX:VMOptionsFile=FILE", "Read VM options from a file.")];
    let files = files.map(|(synopsis, help)| (synopsis.into(), help));
    rows(command_line::OPTIONS).chain(rows(vm_options::OPTIONS)).chain(files).collect()
}

fn listing(heading: &str, entries: impl IntoIterator<Item = (String, &'static str)>) -> String {
    entries.into_iter().fold(heading.into(), |mut text, (synopsis, help)| {
        _ = write!(text, "\n  {synopsis}\n        {}", help.trim().replace('`', ""));
        text
    })
}

pub(crate) fn help() -> String {
    listing(&format!("{USAGE}\n\nOptions:"), options())
}

pub(crate) fn flags_help() -> String {
    let synopsis = |name, type_name| match type_name {
        "bool" => format!("-XX:[+|-]{name}"),
        _ => format!("-XX:{name}=<{type_name}>"),
    };
    let flags = Flags::TABLE.iter().map(|flag| (synopsis(flag.name, flag.type_name), flag.help));
    listing("Flags (HotSpot's other flags are accepted, and have no effect):", flags)
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;
    use crate::flags::{Value, hotspot};

    fn page() -> String {
        let mut page = String::from(
            "# Options and flags\n\n\
             rjvm takes the command line of `java`. This page is written from the parser's tables, by\n\
             `UPDATE_DOCS=1 cargo test -p rjvm-options`.\n\n\
             Options are read in this order, and the last one wins: `JAVA_TOOL_OPTIONS`, `JDK_JAVA_OPTIONS`, the\n\
             command line, `_JAVA_OPTIONS`. Sizes take `k`, `m`, `g` or `t`.\n\n\
             ## Options\n\n| Option | Effect |\n| --- | --- |\n",
        );
        for (synopsis, help) in options() {
            _ = writeln!(page, "| `{}` | {help} |", synopsis.replace('|', "\\|"));
        }
        page += "\n`-server`, `-Xshare`, `-Xbatch` and `-Xnoclassgc` have no effect.\n\n\
                 ## Flags\n\nNo flag needs unlocking.\n\n| Flag | Default | Effect |\n| --- | --- | --- |\n";
        for flag in Flags::TABLE {
            let default = match (flag.get)(&Flags::default()) {
                Value::Integer(value) if value == usize::MAX as i128 => "none".into(),
                Value::Double(value) => value.to_string(),
                value => value.to_string(),
            };
            _ = writeln!(page, "| `{}` | {default} |{} |", flag.name, flag.help);
        }
        page += "\n## Flags that describe the VM\n\nThey can be read, and setting them changes nothing.\n\n";
        page += "| Flag | Value |\n| --- | --- |\n";
        for fact in &hotspot::FACTS {
            _ = writeln!(page, "| `{}` | {} |", fact.name, fact.value);
        }
        page += "\n## Flags that draw a warning\n\n| Flags | Why they have no effect |\n| --- | --- |\n";
        for (names, reason) in hotspot::UNSUPPORTED {
            _ = writeln!(page, "| `{}` | {reason} |", names.replace(' ', "`, `"));
        }
        page + "\n## Flags without effect\n\n\
                Every other flag of HotSpot 25 is accepted in silence and has no effect: `GCTimeRatio`, `UseTLAB`,\n\
                `CompileThreshold`, `CompileCommand`, `SharedArchiveFile` and the rest of\n\
                [this list](../src/options/flags/hotspot.txt). So are the usual companions of `UseConcMarkSweepGC`,\n\
                such as `UseParNewGC`. Any other name stops the VM, with the nearest known name.\n"
    }

    #[test]
    fn the_manual_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flags.md");
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(path, page()).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == page(), "run `UPDATE_DOCS=1 cargo test -p rjvm-options`");
    }
}
