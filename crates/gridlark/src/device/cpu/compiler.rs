//! C text to a shared library, by the system's compiler.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use crate::device::cache::{Cache, Key};
use crate::device::host;
use crate::device::python_path::python_path;
use crate::device::toolchain::{CHECK_ONLY, Product, not_precompiled};
use crate::{Error, Result};

const NATIVE: &str =
    if cfg!(any(target_arch = "aarch64", target_arch = "powerpc64")) { "-mcpu=native" } else { "-march=native" };

const CODE_FLAGS: &[&str] = &[
    "-O2",
    // Some vendors' compilers reorder arithmetic by default. This resets the flags below, so it comes first.
    "-fno-fast-math",
    "-ffp-contract=off",
    // gcc 12's vectoriser forms fused multiply-adds even with contraction off. Kernels spell out their own vectors.
    "-fno-tree-vectorize",
    // Nobody reads errno or the exception flags, and keeping them exact costs branches.
    "-fno-math-errno",
    "-fno-trapping-math",
    // Kernels view the same words as several types.
    "-fno-strict-aliasing",
    "-fPIC",
];

/// This avoids a wrong-code bug in the backward jump threader of gcc 12.2, its pass `threadfull2`. At `-O2` with AVX2, that
/// skipped the last stage of a strip that was one row and one plane thick, in code with no undefined behaviour. No test
/// provokes the bug, so passing tests do not show that the flag can go. Clang knows no such flag.
const GCC_FLAG: &str = "-fno-thread-jumps";

const INSTALL: &str = "install gcc or clang (on Debian and Ubuntu, `apt install gcc`), run `pip install ziglang`, or name a C compiler in CC";

const PRECOMPILER: [&str; 2] = ["the C compiler that precompiled, in JSON", env::consts::ARCH];

/// Each set of vector instructions, best first: the macros that announce it, its name, and its lanes.
const VECTORS: [(&[&str], &str, usize); 4] = [
    (&["__AVX512F__", "__AVX512DQ__", "__AVX512VL__"], "AVX-512", 8),
    (&["__AVX2__", "__FMA__"], "AVX2", 4),
    (&["__SSE2__"], "SSE2", 2),
    (&["__ARM_NEON"], "NEON", 2),
];

pub(super) struct Compiler {
    /// The program, and any arguments that came with it in `CC`.
    command: String,
    /// The predefined macros. They give the compiler's version and what it takes the native processor to be.
    macros: String,
    pub processor: String,
    pub vectors: &'static str,
    pub lanes: usize,
    /// Why this machine has no compiler, if this one is known only from what it left in the cache.
    pub absence: Option<Error>,
}

impl Compiler {
    /// `$CC`, or `cc`, or pip's, or else the one that precompiled kernels. It is asked about itself once in a process.
    pub fn of_system() -> Result<&'static Self> {
        static SYSTEM: LazyLock<Result<Compiler>> = LazyLock::new(|| {
            let named = env::var("CC").ok().filter(|cc| !cc.trim().is_empty());
            let usual = || Compiler::probe("cc").or_else(|absence| Compiler::of_pip().unwrap_or(Err(absence)));
            named.map_or_else(usual, |command| Compiler::probe(&command)).or_else(Compiler::recall)
        });
        SYSTEM.as_ref().map_err(Error::clone)
    }

    /// The clang in the package `ziglang`, which brings its own headers and linker.
    fn of_pip() -> Option<Result<Self>> {
        let zig = python_path().map(|folder| folder.join("ziglang/zig")).find(|zig| zig.is_file())?;
        Some(Self::probe(&shlex::try_join([zig.to_str()?, "cc"]).ok()?))
    }

    fn new(command: String, processor: String, macros: String, absence: Option<Error>) -> Self {
        // The compiler is asked, since an old one may not know all that a new processor can do.
        let best = VECTORS.into_iter().find(|(names, ..)| names.iter().all(|name| defines(&macros, name)));
        let (_, vectors, lanes) = best.unwrap_or((&[], "portable vectors", 2));
        Self { command, macros, processor, vectors, lanes, absence }
    }

    fn probe(command: &str) -> Result<Self> {
        let unusable =
            |why: &str| Error::Unavailable(format!("cannot use the C compiler `{command}` ({why}): {INSTALL}"));
        let output = invocation(command).args(["-E", "-dM", "-x", "c", "-"]).output();
        let output = output.map_err(|error| unusable(&error.to_string()))?;
        if !output.status.success() || output.stdout.is_empty() {
            return Err(unusable(&complaint(&output)));
        }
        let macros = String::from_utf8_lossy(&output.stdout).into_owned();
        Ok(Self::new(command.to_owned(), host::processor_name(), macros, None))
    }

    /// Lets a machine without a compiler find what this one has compiled.
    pub fn remember(&self, cache: &Cache) -> Result<()> {
        cache.remember(&Key::new(&PRECOMPILER), &[&self.command, &self.processor, &self.macros])
    }

    fn recall(absence: Error) -> Result<Self> {
        let note: Option<[String; 3]> = Cache::for_user().recall(&Key::new(&PRECOMPILER));
        let Some([command, processor, macros]) = note else { return Err(absence) };
        let Some(lacking) = lacking(&processor, &macros) else {
            return Ok(Self::new(command, processor, macros, Some(absence)));
        };
        Err(Error::Unavailable(format!(
            "the precompiled kernels need {lacking}, which {} lacks: precompile with CC=\"cc -march=NAME\" for it. \
             They cannot be compiled here: {absence}",
            host::processor_name()
        )))
    }

    pub fn compile(&self, source: &str, cache: &Cache) -> Result<Vec<u8>> {
        let key = Key::new(&[&self.command, &CODE_FLAGS.join(" "), GCC_FLAG, &self.macros, &self.processor, source]);
        cache.get_or_build(&key, || match &self.absence {
            Some(absence) => Err(not_precompiled(absence)),
            None => self.build(source, "-shared", cache)?.map_err(|failure| self.diagnose(source, &failure, cache)),
        })
    }

    /// Others pass themselves off as it.
    fn is_gcc(&self) -> bool {
        let has = |name: &str| defines(&self.macros, name);
        has("__GNUC__") && !["__clang__", "__INTEL_COMPILER", "__NVCOMPILER"].into_iter().any(has)
    }

    fn build(&self, source: &str, mode: &str, cache: &Cache) -> Result<Product> {
        let built = cache.build_c("kernels", source, |input| {
            let mut command = invocation(&self.command);
            command.args(self.is_gcc().then_some(GCC_FLAG)).arg(mode).arg(input).arg("-lm");
            command
        });
        built.map_err(|error| Error::Device(format!("cannot run `{}` in a temporary folder: {error}", self.command)))
    }

    /// Finds by experiment what is at fault: the installation if it builds nothing, the code if it fails a mere check,
    /// and otherwise the machine or the compiler.
    fn diagnose(&self, source: &str, failure: &Output, cache: &Cache) -> Error {
        let (compiler, was_killed) = (format!("`{}`", self.command), failure.status.code().is_none());
        if failure.status.signal() == Some(libc::SIGINT) {
            return Error::Device(format!("{compiler} was interrupted"));
        }
        let trial = |source, mode| self.build(source, mode, cache).ok().and_then(Result::err);
        if let Some(failure) = trial("#include <math.h>\nint probe;\n", "-shared").filter(|_| !was_killed) {
            return Error::Unavailable(format!(
                "{compiler} cannot build a shared library ({}): install the linker and the C library's development \
                 files (on Debian and Ubuntu, `apt install build-essential`)",
                complaint(&failure)
            ));
        }
        let messages = String::from_utf8_lossy(&failure.stderr);
        let log = format!("{messages}{}\n{:?}\n", failure.status, invocation(&self.command));
        if !was_killed && trial(source, CHECK_ONLY).is_some() {
            return cache.rejection(compiler, "kernels.c", source, &log);
        }
        Error::Device(format!(
            "{compiler} gave up ({}), most likely because it ran out of memory, time or disk space. If it did not, \
             this is a bug. {}",
            complaint(failure),
            cache.save_evidence("kernels.c", source, &log)
        ))
    }
}

/// The first line of the compiler's messages, or else its exit status.
fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).lines().next().map_or_else(|| output.status.to_string(), str::to_owned)
}

/// As in `make`, the command may be several words: `ccache gcc`. They may name another processor than this.
fn invocation(command: &str) -> Command {
    let words = if Path::new(command).is_file() { None } else { shlex::split(command) };
    let words = words.filter(|words| !words.is_empty()).unwrap_or_else(|| vec![command.to_owned()]);
    let names_processor = words.iter().any(|word| word.starts_with("-march=") || word.starts_with("-mcpu="));
    let mut invocation = Command::new(&words[0]);
    invocation.args(&words[1..]).args((!names_processor).then_some(NATIVE)).args(CODE_FLAGS);
    invocation
}

fn defines(macros: &str, name: &str) -> bool {
    macros.contains(&format!("#define {name} "))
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
    let was_used = |name: &str| defines(macros, &format!("__{}__", name.to_uppercase().replace('.', "_")));
    features.into_iter().find(|&(name, is_here)| !is_here && was_used(name)).map(|(name, _)| name.to_uppercase())
}

#[cfg(not(target_arch = "x86_64"))]
fn lacking(processor: &str, _macros: &str) -> Option<String> {
    (processor != host::processor_name()).then(|| format!("the instructions of {processor}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_that_is_killed_is_no_bug() {
        let (folder, mut compiler) = (tempfile::tempdir().unwrap(), Compiler::probe("cc").unwrap());
        // gcc outlives the process that compiles for it, and then exits as it does for an error in the code.
        let outlived = r#"sh -c 'case "$*" in *-shared*) grep -qs large "$TMPDIR"/*.c && exit 1;; esac; cc "$@"' cc"#;
        for command in ["sh -c 'kill -KILL $$'", outlived] {
            compiler.command = command.to_owned();
            let complaint = compiler.compile("int large;", &Cache::at(folder.path())).unwrap_err().to_string();
            assert!(complaint.contains("ran out of memory"), "{complaint}");
        }
    }

    #[test]
    fn a_missing_or_broken_compiler_says_what_to_install() {
        let folder = tempfile::tempdir().unwrap();
        for command in ["gridlark-no-such-compiler", "false", "cc -lgridlark-no-such-library"] {
            let built = Compiler::probe(command).and_then(|cc| cc.compile("int x;", &Cache::at(folder.path())));
            assert!(matches!(built, Err(Error::Unavailable(text)) if text.contains("install")), "{command}");
        }
    }
}
