//! Finding the JDK whose classes and native libraries rjvm runs.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Error;

const OWN_VARIABLE: &str = "RJVM_JAVA_HOME";
/// Folders whose children may be JDKs. Relative ones are under the user's home.
const USUAL_PARENTS: &[&str] =
    &["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java", "/opt", ".sdkman/candidates/java", ".jdks"];

#[derive(Debug)]
pub struct Jdk {
    pub path: PathBuf,
    /// Such as `25.0.3+9-LTS`.
    pub version: String,
    /// Whether this executable was started from the JDK's own `bin`.
    pub is_own_home: bool,
}

impl Jdk {
    /// The one feature release whose private interface to its VM rjvm implements.
    pub(crate) const FEATURE: &str = "25";

    /// Takes the home that rjvm was started from, or else the first JDK of the right version in the usual places.
    pub fn find(invoked_as: &Path) -> Result<Jdk, Error> {
        let executables = [Some(invoked_as.to_owned()), env::current_exe().ok()];
        if let Some(jdk) = executables.iter().flatten().find_map(|path| Jdk::open(home_of(path)?).ok()) {
            return Ok(Jdk { is_own_home: true, ..jdk });
        }
        Jdk::first_of(candidates())
    }

    fn first_of(candidates: impl Iterator<Item = (&'static str, PathBuf)>) -> Result<Jdk, Error> {
        let mut tried = String::new();
        for (source, path) in candidates {
            match Jdk::open(&path) {
                Ok(jdk) => return Ok(jdk),
                Err(problem) if source == OWN_VARIABLE => {
                    return Err(Error::Launcher(format!(
                        "{source} must name a JDK {}, but {} {problem}.",
                        Jdk::FEATURE,
                        path.display()
                    )));
                }
                Err(problem) => _ = writeln!(tried, "  {} ({source}) {problem}", path.display()),
            }
        }
        Err(Error::Launcher(format!(
            "rjvm runs the classes of an installed JDK {0}, and found none.\n\
             It looked at {OWN_VARIABLE}, JAVA_HOME, PATH and in {1}.\n{tried}\
             Install one (`apt install openjdk-{0}-jdk-headless`, `dnf install java-{0}-openjdk-devel` or \
             `micromamba install -c conda-forge openjdk={0}`), or set {OWN_VARIABLE} to its folder.",
            Jdk::FEATURE,
            USUAL_PARENTS.join(", "),
        )))
    }

    fn open(path: &Path) -> Result<Jdk, String> {
        let release = fs::read_to_string(path.join("release")).map_err(|_| "is not a JDK")?;
        let field =
            |name| release.lines().find_map(|line| line.strip_prefix(name)).map(|it| it.trim().trim_matches('"'));
        let version = field("JAVA_RUNTIME_VERSION=").or_else(|| field("JAVA_VERSION=")).ok_or("has no version")?;
        if version.split(|c: char| !c.is_ascii_digit()).next() != Some(Jdk::FEATURE) {
            return Err(format!("is version {version}"));
        }
        if let Some(file) = ["lib/modules", "lib/libjava.so"].iter().find(|file| !path.join(file).is_file()) {
            return Err(format!("has no {file}"));
        }
        let path = path.canonicalize().map_err(|error| format!("cannot be resolved: {error}"))?;
        Ok(Jdk { path, version: version.into(), is_own_home: false })
    }
}

/// `HOME`, given `HOME/bin/java`.
fn home_of(executable: &Path) -> Option<&Path> {
    executable.parent().filter(|bin| bin.ends_with("bin"))?.parent()
}

/// Where to look, and why. Lazy, since an early candidate nearly always serves.
fn candidates() -> impl Iterator<Item = (&'static str, PathBuf)> {
    let variable = |name| Some((name, PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?)));
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let on_path =
        path.into_iter().filter_map(|bin| Some(("PATH", home_of(&bin.join("java").canonicalize().ok()?)?.into())));
    let conda = variable("CONDA_PREFIX").map(|(name, prefix)| (name, prefix.join("lib/jvm")));
    let installed = USUAL_PARENTS.iter().flat_map(|parent| {
        let children = fs::read_dir(env::home_dir().unwrap_or_default().join(parent)).into_iter().flatten().flatten();
        let mut homes: Vec<_> = children.map(|child| child.path()).filter(|it| it.join("release").exists()).collect();
        homes.sort();
        homes.into_iter().rev().map(|home| ("installed", home))
    });
    [OWN_VARIABLE, "JAVA_HOME"].into_iter().filter_map(variable).chain(on_path).chain(conda).chain(installed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_versions_are_passed_over_unless_they_were_asked_for() {
        let directory = tempfile::tempdir().unwrap();
        let candidates = ["21.0.4", "250", "25.0.1"].map(|version| {
            let home = directory.path().join(version);
            fs::create_dir_all(home.join("lib")).unwrap();
            for file in ["release", "lib/modules", "lib/libjava.so"] {
                fs::write(home.join(file), format!("JAVA_VERSION=\"{version}\"\n")).unwrap();
            }
            ("JAVA_HOME", home)
        });
        assert_eq!(Jdk::first_of(candidates.iter().cloned()).unwrap().version, "25.0.1");
        let named = [(OWN_VARIABLE, candidates[0].1.clone()), candidates[2].clone()];
        assert!(Jdk::first_of(named.into_iter()).unwrap_err().to_string().contains("is version 21.0.4"));
        let message = Jdk::first_of(candidates.into_iter().take(2)).unwrap_err().to_string();
        assert!(message.contains("(JAVA_HOME) is version 21.0.4") && message.contains("apt install"), "{message}");
    }
}
