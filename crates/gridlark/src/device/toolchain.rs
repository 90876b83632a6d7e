//! What all users of a compiler need: to run it, to load what it makes, and to report its refusal.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fmt, fs, io, panic, thread};

use libloading::os::unix::Library;

use super::cache::Cache;
use super::privacy::sheltered_folder_in;
use crate::Error;

/// With this flag, a C compiler makes no file.
pub(super) const CHECK_ONLY: &str = "-fsyntax-only";

/// A shared library, or else the compiler's messages and exit status.
pub(crate) type Product = Result<Vec<u8>, Output>;

/// Declares a struct with a pointer to each of some functions of a C library.
macro_rules! bindings {
    ($visibility:vis struct $library:ident { $($name:ident: fn($($argument:ty),*) $(-> $result:ty)?,)+ }) => {
        #[allow(non_snake_case)]
        $visibility struct $library { $($visibility $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+ }

        impl $library {
            /// Keeps the library loaded for good.
            ///
            /// # Safety
            /// Its functions must have the declared types.
            unsafe fn bind(library: libloading::os::unix::Library) -> Result<Self, libloading::Error> {
                let library = std::mem::ManuallyDrop::new(library);
                // SAFETY: the caller vouches for the types.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)+ }) }
            }
        }
    };
}
pub(crate) use bindings;

impl Cache {
    /// Has a C `compiler` build `source` as `NAME.c`, whose path it is given.
    pub fn build_c(&self, name: &str, source: &str, compiler: impl Fn(&Path) -> Command) -> io::Result<Product> {
        self.in_workspace(|folder| {
            let [input, product] = ["c", "so"].map(|extension| folder.join(name).with_extension(extension));
            fs::write(&input, source)?;
            let mut command = compiler(&input);
            let output = command.env("TMPDIR", folder).arg("-o").arg(&product).output()?;
            Ok(match output.status.success() {
                true if command.get_args().any(|flag| flag == CHECK_ONLY) => Ok(Vec::new()),
                true => Ok(fs::read(product)?),
                false => Err(output),
            })
        })
    }

    /// Loads a private copy of `binary`. Mapping the cache's own file would crash the run if that were later truncated,
    /// or replaced from another node of a network file system.
    ///
    /// # Safety
    /// The library's initialisers and finalisers must be safe to run.
    pub unsafe fn load_library(&self, name: &str, binary: &[u8], flags: c_int) -> io::Result<Library> {
        self.in_workspace(|folder| {
            let path = folder.join(name);
            fs::write(&path, binary)?;
            // SAFETY: the caller vouches for the library.
            let library = unsafe { Library::open(Some(&path), flags) };
            // The loader's own words are in the error's source.
            library.map_err(|error| io::Error::other(std::error::Error::source(&error).unwrap_or(&error).to_string()))
        })
    }

    /// Does `work` in a fresh private folder, under the first of these places where it succeeds. Any of them may be
    /// full, forbid running code, or be open to other users.
    fn in_workspace<T>(&self, work: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        let attempt = |parent: &Path| work(sheltered_folder_in(parent, "gridlark-")?.path());
        let mut others = self.folder.as_deref().into_iter().chain([Path::new("/tmp")]);
        attempt(&env::temp_dir()).or_else(|error| others.find_map(|parent| attempt(parent).ok()).ok_or(error))
    }

    /// The error for generated code that does not compile.
    pub(super) fn rejection(&self, compiler: impl fmt::Display, file_name: &str, source: &str, log: &str) -> Error {
        let evidence = self.save_evidence(file_name, source, log);
        Error::Device(format!("{compiler} could not compile a generated kernel. This is a bug in Gridlark. {evidence}"))
    }

    /// A compiler's messages would mean nothing to the user, so they are saved with the source. The result says where.
    pub(super) fn save_evidence(&self, file_name: &str, source: &str, log: &str) -> String {
        let save = |parent: PathBuf| -> io::Result<PathBuf> {
            let folder = sheltered_folder_in(&parent, "gridlark-failure-")?;
            fs::write(folder.path().join(file_name), source)?;
            fs::write(folder.path().join("log.txt"), log)?;
            Ok(folder.keep())
        };
        match self.folder.clone().into_iter().chain([env::temp_dir()]).find_map(|to| save(to).ok()) {
            Some(folder) => format!("Please report it with the source and log saved in {}", folder.display()),
            None => "The source and log could not be saved: set GRIDLARK_CACHE to a writable folder".to_owned(),
        }
    }
}

/// The error for code that is not in the cache, on a machine that lacks the compiler for the reason `absence`.
pub(super) fn not_precompiled(absence: &Error) -> Error {
    Error::Unavailable(format!(
        "these kernels were not precompiled: run `precompile` with this job's input, flags, ranks and threads, and \
         with the same GRIDLARK_CACHE. They cannot be compiled here: {absence}"
    ))
}

/// Runs `compile` on a stack that suits `source`, whatever the caller's is like. Drivers compile inside this process, and
/// recurse along a kernel's longest chain of statements.
pub(super) fn on_deep_stack<T: Send>(source: &str, compile: impl Fn() -> T + Sync) -> T {
    // NVRTC has taken about 2 KB for a statement of 50 bytes. Pages that are not touched cost nothing.
    const BYTES_PER_CHARACTER: usize = 256;
    const MIN_BYTES: usize = 16 << 20;
    const MAX_BYTES: usize = 1 << 30;
    let bytes = (BYTES_PER_CHARACTER * source.len()).clamp(MIN_BYTES, MAX_BYTES);
    thread::scope(|scope| match thread::Builder::new().stack_size(bytes).spawn_scoped(scope, &compile) {
        Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
        Err(_) => compile(),
    })
}
