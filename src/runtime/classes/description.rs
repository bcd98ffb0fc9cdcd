//! How error messages say what a class is and where it comes from. The wording is HotSpot's, which programs match.

use crate::Class;

impl Class {
    /// `interface`, `abstract class` or `class`.
    pub fn kind_name(&self) -> &'static str {
        match (self.is_interface(), self.is_abstract()) {
            (true, _) => "interface",
            (false, true) => "abstract class",
            (false, false) => "class",
        }
    }

    fn place(&self) -> String {
        let module = self.module();
        let is_jdk = self.loader().is_privileged() && module.location().is_some_and(|it| it.starts_with("jrt:/"));
        let version = module.version().filter(|_| !is_jdk).map(|version| format!("@{version}")).unwrap_or_default();
        let module = module.name().map_or("unnamed module".to_owned(), |name| format!("module {name}{version}"));
        format!("{module} of loader {}", self.loader())
    }

    /// `A is in module m of loader 'app'`.
    pub fn describe_place(&self) -> String {
        format!("{self} is in {}", self.place())
    }

    /// The place, and the parent of a loader that is not built in.
    pub fn describe_lineage(&self) -> String {
        let parent = self.loader().parent_name().map(|parent| format!(", parent loader {parent}"));
        self.describe_place() + &parent.unwrap_or_default()
    }

    /// The places of two classes, said once if they are the same.
    pub fn describe_places(&self, other: &Class) -> String {
        match self.module() == other.module() {
            true => format!("{self} and {other} are in {}", self.place()),
            false => format!("{}; {}", self.describe_place(), other.describe_place()),
        }
    }
}
