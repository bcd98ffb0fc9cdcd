//! `-ea`, `-da`, `-esa` and `-dsa`: which classes check their assertions.

/// One `-ea:NAME` or `-da:NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssertionDirective {
    /// A class or package, with slashes. The unnamed package is empty.
    pub name: Vec<u8>,
    pub enabled: bool,
}

/// The assertion options, in command-line order.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub classes: Vec<AssertionDirective>,
    pub packages: Vec<AssertionDirective>,
    /// The status of classes that no directive covers, unless the boot loader defined them.
    pub user_default: bool,
    pub system_default: bool,
}

impl Assertions {
    /// Whether the class `name` (with slashes) checks assertions. A system class is one that the boot loader defined.
    ///
    /// A class's own directive wins, then that of its closest package. Among equals the last one wins.
    pub fn enabled(&self, name: &[u8], is_system_class: bool) -> bool {
        let find = |directives: &[AssertionDirective], name: &[u8]| {
            directives.iter().rfind(|directive| directive.name == name).map(|directive| directive.enabled)
        };
        let mut packages = (0..name.len()).rev().filter(|&at| name[at] == b'/').map(|at| &name[..at]);
        let by_package = || match name.contains(&b'/') {
            true => packages.find_map(|package| find(&self.packages, package)),
            false => find(&self.packages, b""),
        };
        let default = if is_system_class { self.system_default } else { self.user_default };
        find(&self.classes, name).or_else(by_package).unwrap_or(default)
    }

    /// Applies `-ea:TARGET` or `-da:TARGET`, where the target is empty, a class, or a package followed by `...`.
    pub fn set(&mut self, target: &[u8], enabled: bool) {
        let (directives, name) = match target.strip_suffix(b"...") {
            _ if target.is_empty() => return self.user_default = enabled,
            Some(package) => (&mut self.packages, package),
            None => (&mut self.classes, target),
        };
        let name = name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect();
        directives.push(AssertionDirective { name, enabled });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_directive_wins() {
        let mut assertions = Assertions::default();
        for (target, enabled) in [("a.b.Kept", true), ("a.b...", false), ("a...", true), ("", true), ("...", false)] {
            assertions.set(target.as_bytes(), enabled);
        }
        let status = |name: &str| assertions.enabled(name.as_bytes(), false);
        assert!(status("a/b/Kept") && status("a/Other") && status("a/bc/Other") && status("z/Other"));
        assert!(!status("a/b/Other") && !status("a/b/c/Other") && !status("Unnamed"));
        assert!(assertions.enabled(b"a/Other", true) && !assertions.enabled(b"java/lang/Object", true));
    }
}
