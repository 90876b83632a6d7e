//! Feeds a reader damaged copies of sound files. It must answer each with a result or a short message, and never panic,
//! hang or ask for much memory.
//!
//! Each case follows from its number alone. `GRIDLARK_FUZZ_CASES` sets how many there are for each reader.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::error::Error;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, process, thread};

use fastrand::Rng;

const MAX_ALLOCATION: usize = 256 << 20;
const MAX_MESSAGE_CHARACTERS: usize = 2000;
/// A case takes milliseconds, so one that takes this long will never end.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_FAULTS: usize = 8;

const NUMBERS: &str = "0 1 2 3 6 -1 -0 0.5 1.5 1,5 1,000 255 256 65535 65536 2147483647 4294967296 9007199254740993 \
    9223372036854775807 -9223372036854775808 18446744073709551615 1e9 1e20 1e308 -1e308 1e999 1e-308 5e-324 1d2 nan inf \
    -inf 0x10 999999999999*1 1111111111111111111111111111111111111111111111";
const ODDITIES: [&str; 26] = [
    "\0", "\r", "\n", "\r\n", "\t", " ", "\"", "'", "\\", "#", "*", "=", ",", ";", ".", "[", "]", "{", "}", "null",
    "é", "−", "\u{a0}", "\u{feff}", "\u{1a}", "🦀",
];
const INTEGERS: [u64; 20] =
    [0, 1, 2, 3, 4, 5, 7, 8, 16, 32, 64, 255, 256, 16384, 32767, 65535, 1 << 24, (1 << 31) - 1, 1 << 40, u64::MAX];
const REALS: [f64; 8] = [0.0, -1.0, 5e-324, 1e-300, 1e300, f64::MAX, f64::INFINITY, f64::NAN];

/// A result, or else the reader's refusal.
pub type Answer = Result<(), Box<dyn Error>>;

/// Has `read` try `usual_cases` mutants of the `samples`, each of which it must accept as it is. It is given the
/// mutant's bytes, and a file that holds them, alone in its folder. A panic in `read` is a fault.
pub fn fuzz(name: &str, usual_cases: u64, samples: &[impl AsRef<[u8]>], read: impl Fn(&[u8], &Path) -> Answer) {
    let cases = env::var("GRIDLARK_FUZZ_CASES").map_or(usual_cases, |it| it.parse().expect("a number of cases"));
    let (samples, folder) = (Vec::from_iter(samples.iter().map(AsRef::as_ref)), tempfile::tempdir().unwrap());
    let (path, watchdog) = (folder.path().join(name), watch(folder.path().join(name)));
    let attempt = |bytes: &[u8]| {
        // Some file systems flush a file that is overwritten.
        let _ = fs::remove_file(&path);
        fs::write(&path, bytes).unwrap();
        watchdog.send(()).unwrap();
        LARGEST.set(0);
        match panic::catch_unwind(AssertUnwindSafe(|| read(bytes, &path).map_err(|error| error.to_string()))) {
            Err(_) => Err("it panics".to_owned()),
            _ if LARGEST.get() > MAX_ALLOCATION => Err(format!("it asks for {} bytes at once", LARGEST.get())),
            Ok(Err(message)) if !(1..=MAX_MESSAGE_CHARACTERS).contains(&message.chars().count()) => {
                Err(format!("its message has {} bytes: {message:.200}", message.len()))
            }
            Ok(answer) => Ok(answer),
        }
    };
    for (number, sample) in samples.iter().enumerate() {
        assert_eq!(attempt(sample), Ok(Ok(())), "sample {number} of {name}");
    }
    let (mut accepted, mut faults) = (0, Vec::new());
    for case in 0..cases {
        let bytes = mutant(&samples, &mut Rng::with_seed(case));
        match attempt(&bytes) {
            Ok(answer) => accepted += u64::from(answer.is_ok()),
            Err(fault) => faults.push(format!("{}: {fault}", keep(&format!("{case}-{name}"), &bytes).display())),
        }
        if faults.len() == MAX_FAULTS {
            break;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{name}: {cases} cases, of which {accepted} were accepted");
    assert!(cases < 100 || accepted > 0, "no mutant of {name} gets past the first checks");
}

fn keep(name: &str, bytes: &[u8]) -> PathBuf {
    let path = env::temp_dir().join(format!("gridlark-fault-{name}"));
    fs::write(&path, bytes).unwrap();
    path
}

/// Ends the process unless it hears of progress, since a thread cannot be stopped.
fn watch(path: PathBuf) -> mpsc::Sender<()> {
    let (sender, progress) = mpsc::channel();
    thread::spawn(move || {
        if (0..).find_map(|_| progress.recv_timeout(PATIENCE).err()) == Some(RecvTimeoutError::Timeout) {
            // The test harness would swallow what `eprintln!` prints.
            let _ = writeln!(io::stderr(), "the reader hangs on {}", path.display());
            process::abort();
        }
    });
    sender
}

fn mutant(samples: &[&[u8]], rng: &mut Rng) -> Vec<u8> {
    let [sample, donor] = [(); 2].map(|()| samples[rng.usize(..samples.len())]);
    let changes = [1, 1, 1, 2, 2, 3, 6][rng.usize(..7)];
    let mut bytes = sample.to_vec();
    match str::from_utf8(sample).ok().filter(|text| !text.contains('\0') && rng.u8(..8) > 0) {
        Some(text) => {
            let donor = String::from_utf8_lossy(donor);
            let text = (0..changes).fold(text.to_owned(), |text, _| change_text(&text, &donor, rng));
            bytes = match rng.u8(..32) {
                0 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
                _ => text.into(),
            };
        }
        None => (0..changes).for_each(|_| change_bytes(&mut bytes, rng)),
    }
    bytes
}

/// Words and numbers, and each other character by itself.
fn tokens(text: &str) -> Vec<&str> {
    let is_of_word = |it: char| it.is_alphanumeric() || "_.-+".contains(it);
    let parts = text.split_inclusive(|it| !is_of_word(it));
    let parts = parts.flat_map(|part| <[&str; 2]>::from(part.split_at(part.find(|it| !is_of_word(it)).unwrap_or(0))));
    parts.filter(|token| !token.is_empty()).collect()
}

fn change_text(text: &str, donor: &str, rng: &mut Rng) -> String {
    let split = if rng.u8(..5) == 0 { lines } else { tokens };
    let (mut parts, donated) = (split(text), split(donor));
    if parts.is_empty() {
        return donor.to_owned();
    }
    let (at, other) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
    let span = at..parts.len().min(at + rng.usize(1..6));
    let numbers = Vec::from_iter((0..parts.len()).filter(|&it| parts[it].parse::<f64>().is_ok()));
    let repeated = parts[span.clone()].concat();
    let repeated = repeated.repeat([2, 3, 200, 3000][rng.usize(..4)].min(1 + 20_000 / repeated.len()));
    match rng.u8(..12) {
        0..5 => parts[rng.choice(numbers).unwrap_or(at)] = rng.choice(Vec::from_iter(NUMBERS.split(' '))).unwrap(),
        5 => parts[at] = rng.choice(donated).unwrap(),
        6 => parts.insert(at, rng.choice(donated).unwrap()),
        7 => parts.insert(at, rng.choice(ODDITIES).unwrap()),
        8 => parts.swap(at, other),
        9 => drop(parts.splice(span, [repeated.as_str()])),
        10 if rng.u8(..4) == 0 => parts.truncate(at),
        _ => drop(parts.drain(span)),
    }
    parts.concat()
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// Mostly it puts a telling number where a field of a header could be.
fn change_bytes(bytes: &mut Vec<u8>, rng: &mut Rng) {
    if bytes.is_empty() {
        return;
    }
    let (width, at) = (1 << rng.u8(..4), rng.usize(..bytes.len()));
    let (at, mut field) = match rng.u8(..12) {
        0..5 => (at & !(width.min(2) - 1), rng.choice(INTEGERS).unwrap().to_le_bytes()[..width].to_vec()),
        5 => (at & !1, rng.choice(REALS).unwrap().to_le_bytes().to_vec()),
        6 | 7 => (at, vec![bytes[at] ^ (1 << rng.u8(..8))]),
        8 | 9 => (at, vec![bytes[at].wrapping_add_signed(rng.i8(-4..=4))]),
        10 => (at, bytes.iter().skip(rng.usize(..bytes.len())).take(3 * width).copied().collect()),
        _ if rng.bool() => return bytes.truncate(at),
        _ => return bytes.insert(at, rng.u8(..)),
    };
    if rng.bool() {
        field.reverse();
    }
    bytes[at..].iter_mut().zip(field).for_each(|(old, new)| *old = new);
}

thread_local! {
    /// The most bytes that this thread has asked for at once.
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: each call is passed on to the system's allocator as it is, and `LARGEST` allocates nothing.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(size));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}
