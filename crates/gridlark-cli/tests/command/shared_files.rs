//! The rules without which ranks on several machines corrupt a file on NFS, checked on a log of their writes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use crate::sandbox::{Sandbox, expect_status};

/// The largest that Linux has.
const PAGE_BYTES: u64 = 1 << 16;

/// A library that adds a line to `writes.log` for each positioned write: the process, the offset, the length and the file.
const LOGGER: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
ssize_t pwrite64(int file, const void *bytes, size_t length, off64_t offset) {
    char link[64], name[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    int log = open("writes.log", O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (length > 0 && readlink(link, name, sizeof name - 1) > 0)
        dprintf(log, "%d %ld %zu %s\n", getpid(), (long)offset, length, name);
    close(log);
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    return real(file, bytes, length, offset);
}
"#;

#[test]
fn no_two_ranks_write_to_one_page_and_no_temporary_name_comes_twice() {
    let sandbox = Sandbox::with_deck("x_cells=256 y_cells=257 end_step=2");
    let run = "hydro --device cpu --save density,x_vel,mass --format npy,vtk,netcdf --every 1 --checkpoint-every 1";
    let Some(mut job) = sandbox.on_ranks(3, &format!("{run} --threads 1 --overwrite")) else { return };
    sandbox.write("logger.c", LOGGER);
    let mut compiler = Command::new("cc");
    expect_status(
        compiler.args("-shared -fPIC -o logger.so logger.c -ldl".split(' ')).current_dir(sandbox.path("")),
        0,
    );

    let mut earlier_names = BTreeSet::new();
    for _ in 0..2 {
        sandbox.write("writes.log", "");
        expect_status(job.env("LD_PRELOAD", sandbox.path("logger.so")), 0);
        let (log, mut writers) = (sandbox.read("writes.log"), BTreeMap::<_, BTreeMap<u64, &str>>::new());
        for line in log.lines() {
            let [process, offset, length, path] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let Some((_, name)) = path.split_once("gridlark-out/") else { continue };
            let [offset, length] = [offset, length].map(|number| number.parse::<u64>().unwrap());
            for page in offset / PAGE_BYTES..(offset + length).div_ceil(PAGE_BYTES) {
                let first = *writers.entry(name.to_owned()).or_default().entry(page).or_insert(process);
                assert_eq!(first, process, "two ranks wrote to page {page} of {name}");
            }
        }

        // All ranks take part, so none does the work of the others.
        writers.retain(|_, pages| BTreeSet::from_iter(pages.values()).len() == 3);
        let count = |start: &str| writers.keys().filter(|name| name.starts_with(start)).count();
        assert_eq!(["checkpoints/", "npy/", "vti/", "fields.nc"].map(count), [2, 6, 3, 1], "{:?}", writers.keys());
        for name in writers.into_keys().filter(|name| name != "fields.nc") {
            assert!(earlier_names.insert(name.clone()), "{name} was used before");
        }
    }

    sandbox.run(&format!("{run} --out alone").replace("cpu", "reference"), 0);
    for folder in ["", "checkpoints", "npy", "vti"] {
        let [shared, alone] = ["gridlark-out", "alone"].map(|out| format!("{out}/{folder}"));
        assert_eq!(sandbox.list(&shared), sandbox.list(&alone));
        for name in sandbox.list(&shared).iter().filter(|name| !["run.json", "clover.out"].contains(&name.as_str())) {
            let [shared, alone] = [&shared, &alone].map(|out| fs::read(sandbox.path(out).join(name)).ok());
            assert!(shared == alone, "{name} differs");
        }
    }
}
