//! Offering a class file to the agents before it is parsed.
//!
//! The agents that can't retransform come first. What they leave is the class's *base*, from which every
//! retransformation starts.

use std::borrow::Cow;
use std::sync::OnceLock;

use rjvm_classfile::{ClassFile, ParseOptions, descriptor};

use crate::{Class, Handle, JavaResult, KnownMethod, Loader, Thread, modules, vm};

static TRANSFORMED_BY_AGENT: KnownMethod =
    KnownMethod::new("jdk/internal/module/Modules", "transformedByAgent", "(Ljava/lang/Module;)V");

/// Offers bytes to the agents that can retransform, or to the others. `None` if they change nothing.
pub type Transformer = fn(&mut Thread, &Subject<'_>, &[u8], bool) -> Option<Vec<u8>>;

static TRANSFORMER: OnceLock<Transformer> = OnceLock::new();

pub fn set_transformer(transformer: Transformer) {
    TRANSFORMER.get_or_init(|| transformer);
}

/// The class that a class file is for.
pub struct Subject<'a> {
    pub loader: &'a Loader,
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<Handle>,
    /// `None` while it is being defined.
    pub redefined: Option<&'static Class>,
}

/// Which agents are asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    All,
    Retransformers,
}

pub(super) struct Transformed {
    pub bytes: Cow<'static, [u8]>,
    /// `None` if `bytes` are the base.
    pub base: Option<Box<[u8]>>,
}

impl From<Cow<'static, [u8]>> for Transformed {
    fn from(bytes: Cow<'static, [u8]>) -> Transformed {
        Transformed { bytes, base: None }
    }
}

impl Subject<'_> {
    pub(super) fn transform(&self, t: &mut Thread, bytes: Cow<'static, [u8]>, pass: Pass) -> JavaResult<Transformed> {
        let Some(offer) = TRANSFORMER.get() else { return Ok(bytes.into()) };
        let pending = t.take_pending();
        let first = (pass == Pass::All).then(|| offer(t, self, &bytes, false)).flatten();
        let second = offer(t, self, first.as_deref().unwrap_or(&bytes), true);
        if let Some(changed) = second.as_ref().or(first.as_ref()) {
            self.let_module_read_agents(t, changed)?;
        }
        if let Some(pending) = pending {
            t.throw_object(pending);
        }
        let base = first.map_or(bytes, Cow::Owned);
        Ok(match second {
            Some(bytes) => Transformed { bytes: bytes.into(), base: Some(base.into()) },
            None => base.into(),
        })
    }

    /// The code that an agent adds calls its own classes, which are in unnamed modules.
    fn let_module_read_agents(&self, t: &mut Thread, bytes: &[u8]) -> JavaResult<()> {
        let parsed_name =
            || Some(ClassFile::parse(bytes.to_vec().into(), ParseOptions::default()).ok()?.name().to_vec());
        let Some(name) = self.name.map(<[u8]>::to_vec).or_else(parsed_name) else { return Ok(()) };
        let module = self.loader.module_of(descriptor::package_of(&name));
        let Some(object) = module.object(t).filter(|_| !module.reads(&vm().boot_loader.unnamed_module)) else {
            return Ok(());
        };
        // The VM's own record comes first, since the library's may load more classes of the module.
        modules::add_reads(t, object, None);
        TRANSFORMED_BY_AGENT.call(t, &[object.into()]).map(drop)
    }
}
