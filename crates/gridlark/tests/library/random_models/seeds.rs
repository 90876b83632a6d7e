//! Runs a check for each of a range of seeds, on all cores.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{env, thread};

use fastrand::Rng;

pub fn seeds_or(default: Range<u64>) -> Range<u64> {
    let Ok(text) = env::var("GRIDLARK_SEEDS") else { return default };
    let (first, end) = text.split_once("..").expect("GRIDLARK_SEEDS is a range, such as 0..1000");
    first.parse().unwrap()..end.parse().unwrap()
}

pub fn for_each_seed(default: Range<u64>, check: impl Fn(&mut Rng) + Sync) {
    let (seeds, failures) = (Mutex::new(seeds_or(default)), Mutex::new(Vec::new()));
    let next_seed = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    if catch_unwind(AssertUnwindSafe(|| check(&mut Rng::with_seed(seed)))).is_err() {
                        failures.lock().unwrap().push(seed);
                    }
                }
            });
        }
    });
    assert_eq!(failures.into_inner().unwrap(), [0_u64; 0], "these seeds failed");
}
