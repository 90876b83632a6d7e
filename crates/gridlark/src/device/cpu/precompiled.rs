//! Notes that let a machine without a compiler use the kernels that another has left in a shared cache.
//!
//! It poses as that other machine: its compiler's identity gives the names of the entries, and its cache sizes give the
//! same plans.

use super::affinity::Affinity;
use super::compiler::{Compiler, Vectors};
use crate::device::cache::{Cache, Key};
use crate::device::host;
use crate::device::host_caches::HostCaches;
use crate::{Error, Result};

pub(super) fn remember(compiler: &Compiler, affinity: &Affinity, caches: HostCaches, cache: &Cache) -> Result<()> {
    let Compiler { command, processor, macros, .. } = compiler;
    cache.try_put(&compiler_key(), format!("{command}\0{processor}\0{macros}").as_bytes())?;
    cache.try_put(&caches_key(affinity), format!("{} {}", caches.private_bytes, caches.shared_bytes).as_bytes())
}

/// `absence` says why this machine has no compiler of its own.
pub(super) fn recall_compiler(absence: Error, cache: &Cache) -> Result<Compiler> {
    let note = cache.text(&compiler_key()).unwrap_or_default();
    let [command, processor, macros] = note.split('\0').collect::<Vec<_>>()[..] else { return Err(absence) };
    if let Some(lacking) = lacking(processor, macros) {
        return Err(Error::Unavailable(format!(
            "the precompiled kernels need {lacking}, which {} lacks: precompile with CC=\"cc -march=NAME\" for it. \
             They cannot be compiled here: {absence}",
            host::processor_name()
        )));
    }
    let [command, processor, macros] = [command, processor, macros].map(str::to_owned);
    Ok(Compiler { command, processor, vectors: Vectors::of(&macros), macros, absence: Some(absence) })
}

pub(super) fn recall_caches(affinity: &Affinity, cache: &Cache) -> Option<HostCaches> {
    let note = cache.text(&caches_key(affinity))?;
    let (private, shared) = note.split_once(' ')?;
    Some(HostCaches { private_bytes: private.parse().ok()?, shared_bytes: shared.parse().ok()? })
}

fn compiler_key() -> Key {
    Key::new(&["the C compiler that precompiled", std::env::consts::ARCH])
}

fn caches_key(affinity: &Affinity) -> Key {
    Key::new(&[
        "the caches that were planned for",
        &affinity.threads.to_string(),
        &affinity.crowd.is_some().to_string(),
    ])
}

/// Instructions that the compiler was free to use, and that this processor lacks.
#[cfg(target_arch = "x86_64")]
fn lacking(_processor: &str, macros: &str) -> Option<String> {
    macro_rules! present {
        ($($name:tt),+) => { [$(($name, is_x86_feature_detected!($name))),+] };
    }
    #[rustfmt::skip]
    let features = present![
        "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "lzcnt", "movbe", "bmi2", "avx", "avx2", "fma", "gfni", "avx512f",
        "avx512cd", "avx512dq", "avx512bw", "avx512vl", "avx512vbmi", "avx512vbmi2"
    ];
    let was_used = |name: &str| macros.contains(&format!("#define __{}__ ", name.to_uppercase().replace('.', "_")));
    features.into_iter().find(|&(name, is_here)| !is_here && was_used(name)).map(|(name, _)| name.to_uppercase())
}

#[cfg(not(target_arch = "x86_64"))]
fn lacking(processor: &str, _macros: &str) -> Option<String> {
    (processor != host::processor_name()).then(|| format!("the instructions of {processor}"))
}
