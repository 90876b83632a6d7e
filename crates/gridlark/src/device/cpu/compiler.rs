//! C text to a shared library, by the system's compiler.

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{env, fs, io};

use crate::device::cache::{Cache, Key, not_precompiled};
use crate::device::host;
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

/// gcc 12 can thread a jump past a whole stage of a strip that is one row thick. Clang knows no such flag.
const GCC_FLAG: &str = "-fno-thread-jumps";

/// The two modes in which the compiler is run.
const LINK: &str = "-shared";
const CHECK: &str = "-fsyntax-only";

const INSTALL: &str = "install gcc or clang (on Debian and Ubuntu, `apt install gcc`), or name a C compiler in CC";

pub(super) struct Compiler {
    /// The program, and any arguments that came with it in `CC`.
    pub command: String,
    /// The predefined macros. They give the compiler's version and what it takes the native processor to be.
    pub macros: String,
    pub processor: String,
    pub vectors: Vectors,
    /// Why this machine has no compiler, if this one is known only from what it left in the cache.
    pub absence: Option<Error>,
}

pub(super) struct Vectors {
    pub name: &'static str,
    pub lanes: usize,
}

impl Compiler {
    /// `$CC`, or else `cc`.
    pub fn installed() -> Result<Self> {
        Self::probe(env::var("CC").ok().filter(|cc| !cc.trim().is_empty()).as_deref().unwrap_or("cc"))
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
        Ok(Self {
            command: command.to_owned(),
            processor: host::processor_name(),
            vectors: Vectors::of(&macros),
            macros,
            absence: None,
        })
    }

    pub fn compile(&self, source: &str, cache: &Cache) -> Result<Vec<u8>> {
        let key = Key::new(&[&self.command, &CODE_FLAGS.join(" "), GCC_FLAG, &self.macros, &self.processor, source]);
        if let Some(absence) = &self.absence {
            return cache.get(&key).ok_or_else(|| not_precompiled(absence));
        }
        cache.get_or_build(&key, || {
            self.build(source, LINK, cache)?.map_err(|failure| self.diagnose(source, &failure, cache))
        })
    }

    /// Others pass themselves off as it.
    fn is_gcc(&self) -> bool {
        let has = |name: &str| defines(&self.macros, name);
        has("__GNUC__") && !["__clang__", "__INTEL_COMPILER", "__NVCOMPILER"].into_iter().any(has)
    }

    /// The file that the compiler makes in this `mode`, or else its messages and exit status.
    fn build(&self, source: &str, mode: &str, cache: &Cache) -> Result<Result<Vec<u8>, Output>> {
        let built = cache.in_workspace(|folder| -> io::Result<_> {
            let (input, product) = (folder.join("kernels.c"), folder.join("kernels.so"));
            fs::write(&input, source)?;
            let mut command = invocation(&self.command);
            command.args(self.is_gcc().then_some(GCC_FLAG));
            let output =
                command.env("TMPDIR", folder).arg(mode).arg(&input).arg("-o").arg(&product).arg("-lm").output()?;
            Ok(match output.status.success() {
                true if mode == CHECK => Ok(Vec::new()),
                true => Ok(fs::read(product)?),
                false => Err(output),
            })
        });
        built.map_err(|error| Error::Device(format!("cannot run `{}` in a temporary folder: {error}", self.command)))
    }

    /// Finds by experiment what is at fault: the installation if it builds nothing, the code if it fails a mere check,
    /// and otherwise the machine or the compiler.
    fn diagnose(&self, source: &str, failure: &Output, cache: &Cache) -> Error {
        let (compiler, was_killed) = (format!("`{}`", self.command), failure.status.code().is_none());
        let trial = |source, mode| self.build(source, mode, cache).ok().and_then(Result::err);
        if let Some(failure) = trial("#include <math.h>\nint probe;\n", LINK).filter(|_| !was_killed) {
            return Error::Unavailable(format!(
                "{compiler} cannot build a shared library ({}): install the linker and the C library's development \
                 files (on Debian and Ubuntu, `apt install build-essential`)",
                complaint(&failure)
            ));
        }
        let log = format!(
            "{}{}\n{:?}\n",
            String::from_utf8_lossy(&failure.stderr),
            failure.status,
            invocation(&self.command)
        );
        if !was_killed && trial(source, CHECK).is_some() {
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
    invocation.args(&words[1..]).args((!names_processor).then_some(NATIVE)).args(CODE_FLAGS).stdin(Stdio::null());
    invocation
}

fn defines(macros: &str, name: &str) -> bool {
    macros.contains(&format!("#define {name} "))
}

impl Vectors {
    /// Asks the compiler and not the processor, since an old compiler may not know all that a new processor can do.
    pub fn of(macros: &str) -> Self {
        let has = |names: &[&str]| names.iter().all(|name| defines(macros, name));
        let (name, lanes) = if has(&["__AVX512F__", "__AVX512DQ__", "__AVX512VL__"]) {
            ("AVX-512", 8)
        } else if has(&["__AVX2__", "__FMA__"]) {
            ("AVX2", 4)
        } else if has(&["__SSE2__"]) {
            ("SSE2", 2)
        } else if has(&["__ARM_NEON"]) {
            ("NEON", 2)
        } else {
            ("portable vectors", 2)
        };
        Self { name, lanes }
    }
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
