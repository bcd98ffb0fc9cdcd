//! Where the boot loader finds classes: patches of a module, then the module image; or else the appended path.

use std::borrow::Cow;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use parking_lot::Mutex;
use rjvm_classfile::{descriptor, mutf8};
use rjvm_options::Options;

use super::image::Image;
use super::search_path::SearchPath;
use crate::{Class, Definition, JavaResult, Thread, throw, vm};

const IMAGE: &str = "lib/modules";

pub struct BootPath {
    image: Image,
    /// Whether a module of the image is patched or upgraded.
    is_altered: bool,
    patches: HashMap<Vec<u8>, SearchPath>,
    appended: SearchPath,
    /// Each package that has a loaded class, with the place that its first class came from.
    packages: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
}

/// A class file, and the folder or jar that held it unless the image did.
type Found = (Cow<'static, [u8]>, Option<PathBuf>);

impl BootPath {
    pub fn open(options: &Options) -> io::Result<BootPath> {
        let search_path = |paths: &[PathBuf]| {
            let search = SearchPath::default();
            paths.iter().for_each(|path| search.append(path));
            search
        };
        let image = options.java_home.join(IMAGE);
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", image.display()));
        Ok(BootPath {
            image: Image::open(&image).map_err(named)?,
            is_altered: !options.patch_modules.is_empty() || options.property("jdk.module.upgrade.path").is_some(),
            patches: options.patch_modules.iter().map(|(module, paths)| (module.clone(), search_path(paths))).collect(),
            appended: search_path(&options.boot_class_path_append),
            packages: Mutex::default(),
        })
    }

    /// The mapped module image, if `path` leads to its file.
    pub fn image_at(&self, path: &Path) -> Option<&'static [u8]> {
        (path.canonicalize().ok()? == vm().options.java_home.join(IMAGE).canonicalize().ok()?)
            .then_some(self.image.bytes)
    }

    /// A class file for a class to keep. It is copied, unless it lies in the image.
    pub fn retain(&self, bytes: &[u8]) -> Cow<'static, [u8]> {
        self.image.lend(bytes).map_or_else(|| bytes.to_vec().into(), Cow::Borrowed)
    }

    /// Whether a class file lies in the image, and will meet the classes that it was compiled with.
    pub(super) fn vouches_for(&self, bytes: &[u8]) -> bool {
        !self.is_altered && self.image.lend(bytes).is_some()
    }

    /// Adds a folder or jar to the end of the search.
    pub fn append(&self, path: &Path) {
        self.appended.append(path);
    }

    pub(super) fn load(&self, t: &mut Thread, name: &[u8]) -> JavaResult<Option<&'static Class>> {
        let (loader, package) = (vm().boot_loader, descriptor::package_of(name));
        let module = loader.module_of(package);
        let (bytes, path) = match t.blocked(|| self.find(module.name(), name)) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(None),
            Err(error) => throw!(t, NoClassDefFoundError, "{} ({error})", mutf8::to_string(name)),
        };
        let source = match &path {
            Some(path) => path.as_os_str().as_bytes().to_vec(),
            None => format!("jrt:/{}", module.name().unwrap_or_default()).into_bytes(),
        };
        let definition = Definition { name: Some(name), bytes, source: Some(&source), ..Definition::default() };
        let class = loader.derive(t, definition, true)?;
        if !package.is_empty() {
            self.packages.lock().entry_ref(package).or_insert_with(|| source);
        }
        Ok(Some(class))
    }

    fn find(&self, module: Option<&str>, name: &[u8]) -> io::Result<Option<Found>> {
        let search = module.map_or(Some(&self.appended), |module| self.patches.get(module.as_bytes()));
        if let Some((bytes, path)) = search.map_or(Ok(None), |search| search.find_class(name))? {
            return Ok(Some((bytes.into(), Some(path))));
        }
        Ok(module.map_or(Ok(None), |module| self.image.find_class(module, name))?.map(|bytes| (bytes, None)))
    }

    pub(super) fn package_source(&self, package: &[u8]) -> Option<Vec<u8>> {
        self.packages.lock().get(package).cloned()
    }

    pub(super) fn packages(&self) -> Vec<Vec<u8>> {
        self.packages.lock().keys().cloned().collect()
    }
}
