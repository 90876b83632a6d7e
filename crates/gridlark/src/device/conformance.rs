//! What every back end must do, written once. Adding a back end means passing what the others pass.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use super::cache::Cache;
use super::testing::optional;
use super::{Allotment, Backend, Buffer, Device, Dispatch, Geometry, Kernel, Queue, Rows, cpu, cuda, opencl};
use crate::Error;
use crate::plan::Dialect;

const C: &str = "
#define GLOBAL
#define ITEM group
#define KERNEL(name) void name(void *const *buffers, const i64 *uniforms, i64 group, void *scratch, void *callback) { \\
    word *in = buffers[0], *out = buffers[1];
#define KERNEL_WITH(name, a, b) KERNEL(name) i64 a = uniforms[0], b = uniforms[1];
typedef long long i64;
typedef unsigned long long word;
KERNEL(count_in_scratch) out[0] = ++((word *)scratch)[in[0]]; out[1] = (word)scratch % 128; }
KERNEL(hold_scratch)
    volatile word *mine = scratch;
    *mine = group;
    for (int look = 0; look < 1000; look++) out[group] |= *mine != group;
}
";

const OPENCL: &str = "
#define GLOBAL global
#define ITEM get_global_id(0)
#define KERNEL(name) kernel void name(global word *in, global word *out) {
#define KERNEL_WITH(name, a, b) kernel void name(global word *in, global word *out, long a, long b) {
typedef ulong word;
";

const CUDA: &str = r#"
#define GLOBAL
#define ITEM ((word)blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL(name) extern "C" __global__ void name(word *in, word *out) {
#define KERNEL_WITH(name, a, b) extern "C" __global__ void name(word *in, word *out, long long a, long long b) {
typedef unsigned long long word;
"#;

const KERNELS: &str = "
KERNEL(blend) out[ITEM] = 3 * out[ITEM] + in[ITEM] + ITEM; }
KERNEL(add) out[ITEM] += in[ITEM] + 1; }
KERNEL_WITH(affine, factor, term) out[ITEM] = factor * out[ITEM] + term; }
KERNEL(misalignment) out[0] = (word)in % 128 + (word)out % 128; }
KERNEL(arithmetic)
    GLOBAL double *x = (GLOBAL double *)in, *y = (GLOBAL double *)out + 4 * ITEM;
    double difference = x[0] * x[2] - x[4], sum = x[1] * x[3] + x[5];
    y[0] = difference;
    y[1] = sum;
    y[2] = x[6] * 0.5;
    y[3] = x[7] + x[7];
}
";

pub(super) fn source(dialect: Dialect) -> String {
    let prelude = match dialect {
        Dialect::C => C,
        Dialect::OpenCl => OPENCL,
        Dialect::Cuda => CUDA,
    };
    [prelude, KERNELS].concat()
}

fn backend(device: &Device) -> &dyn Backend {
    &**device.backend().unwrap()
}

fn kernel(device: &Device, name: &str) -> Kernel {
    backend(device).compile(&source(backend(device).target().dialect), &[name.to_owned()]).unwrap().remove(0)
}

fn groups(groups: usize) -> Geometry {
    Geometry::new(groups, 1)
}

fn dispatch(kernel: &Kernel, geometry: Geometry, buffers: [Buffer; 2]) -> Dispatch<'_> {
    Dispatch { kernel, geometry, buffers: buffers.to_vec(), uniforms: &[] }
}

fn launch(queue: &mut dyn Queue, kernel: &Kernel, geometry: Geometry, buffers: [Buffer; 2]) {
    // SAFETY: each test sizes its buffers for its kernel, and every item writes only its own words.
    unsafe { queue.launch(&dispatch(kernel, geometry, buffers)) }.unwrap();
}

fn read(queue: &mut dyn Queue, buffer: Buffer, count: usize) -> Vec<u64> {
    let mut words = vec![u64::MAX; count];
    queue.read(buffer, 0, &mut words).unwrap();
    words
}

fn buffers_are_zeroed_aligned_and_bounded(device: &Device) {
    let misalignment = kernel(device, "misalignment");
    // Repeated, so that memory soiled by one queue is offered to the next.
    for words in [5, 5, 1_000_003, 1_000_003] {
        let queue = &mut *backend(device).queue().unwrap();
        let [empty, buffer] = [0, words].map(|words| queue.allocate(words).unwrap());
        assert!(read(queue, buffer, words).iter().all(|&word| word == 0));
        queue.write(buffer, 0, &vec![9; words]).unwrap();
        queue.write(buffer, words - 2, &[1, 2]).unwrap();
        let mut tail = [0; 3];
        queue.read(buffer, words - 3, &mut tail).unwrap();
        assert_eq!(tail, [9, 1, 2]);

        launch(queue, &misalignment, groups(1), [empty, buffer]);
        assert_eq!(read(queue, buffer, 2), [0, 9]);

        queue.write(empty, 0, &[]).unwrap();
        queue.read(buffer, words, &mut []).unwrap();
        assert!(queue.write(buffer, words - 1, &[0, 0]).is_err());
        assert!(queue.read(buffer, usize::MAX, &mut tail).is_err());
        assert!(queue.read(Buffer(2), 0, &mut tail).is_err());
    }
}

fn rows_leave_what_lies_between_them(device: &Device) {
    let queue = &mut *backend(device).queue().unwrap();
    for [offset, length, stride, count] in [[1, 1, 3, 2], [2, 2, 3, 5], [7, 4, 4, 1], [37, 100, 112, 3000]] {
        let (rows, given) = (Rows { offset, length, stride, count }, Vec::from_iter(1..=(length * count) as u64));
        let mut expected = vec![u64::MAX; offset + rows.span(&given)];
        let buffer = queue.allocate(expected.len()).unwrap();
        queue.write(buffer, 0, &expected).unwrap();
        queue.write_rows(buffer, rows, &given).unwrap();
        for (row, given) in expected[offset..].chunks_mut(stride).zip(given.chunks(length)) {
            row[..length].copy_from_slice(given);
        }
        assert!(read(queue, buffer, expected.len()) == expected, "{rows:?}");
        assert!(queue.write_rows(buffer, Rows { offset: offset + 1, ..rows }, &given).is_err());
    }
}

fn too_much_memory_is_an_error(device: &Device) {
    let memory = device.memory().unwrap();
    assert!((1..=memory.free_bytes).contains(&memory.largest_buffer_bytes));
    let mut queue = backend(device).queue().unwrap();
    for words in [usize::MAX >> 16, usize::MAX / 8, usize::MAX] {
        assert!(matches!(queue.allocate(words), Err(Error::OutOfMemory { .. })));
    }
    queue.allocate(1).unwrap();
}

/// Alternates writes and launches whose effects do not commute, and reads only at the end.
fn assert_ordered(device: &Device, blend: &Kernel, group_count: usize, seed: u64) {
    let shape = Geometry { group_size: backend(device).target().max_group_size.min(8), ..groups(group_count) };
    let items = shape.groups * shape.group_size;
    let queue = &mut *backend(device).queue().unwrap();
    let buffers = [(); 2].map(|()| queue.allocate(items).unwrap());
    let mut expected = vec![0_u64; items];
    for input in seed..seed + 10 {
        queue.write(buffers[0], 0, &vec![input; items]).unwrap();
        for _ in 0..3 {
            launch(queue, blend, shape, buffers);
            (0..).zip(&mut expected).for_each(|(item, word)| *word = word.wrapping_mul(3).wrapping_add(input + item));
        }
    }
    assert!(read(queue, buffers[1], items) == expected, "{shape:?}");
}

fn work_takes_effect_in_order(device: &Device) {
    let blend = kernel(device, "blend");
    [1, 2, 70_001].into_iter().for_each(|groups| assert_ordered(device, &blend, groups, 1));
}

fn clearing_is_ordered_and_bounded(device: &Device) {
    let (add, queue) = (kernel(device, "add"), &mut *backend(device).queue().unwrap());
    let buffers = [5, 5].map(|words| queue.allocate(words).unwrap());
    queue.write(buffers[1], 0, &[u64::MAX - 2; 5]).unwrap();
    launch(queue, &add, groups(5), buffers);
    queue.clear(buffers[1], 1, 3).unwrap();
    launch(queue, &add, groups(5), buffers);
    queue.clear(buffers[1], 5, 0).unwrap();
    assert!(queue.clear(buffers[1], 3, 3).is_err() && queue.clear(buffers[1], 1, usize::MAX).is_err());
    assert_eq!(read(queue, buffers[1], 5), [u64::MAX, 1, 1, 1, u64::MAX]);

    // A long range may be cleared in pieces.
    let words = (1 << 24) + 7;
    let long = queue.allocate(words).unwrap();
    queue.write(long, 0, &vec![1; words]).unwrap();
    queue.clear(long, 2, words - 3).unwrap();
    let left = read(queue, long, words).into_iter().enumerate().filter(|&(_, word)| word != 0);
    assert_eq!(left.map(|(index, _)| index).collect::<Vec<_>>(), [0, 1, words - 1]);
}

/// Back ends choose a route by size, so the sizes straddle every power of two.
fn transfers_of_every_size_arrive(device: &Device) {
    let queue = &mut *backend(device).queue().unwrap();
    let buffer = queue.allocate(1 << 17).unwrap();
    for count in (0..=16).flat_map(|power| [1 << power, (1 << power) + 1]) {
        let (sent, mut received): (Vec<u64>, _) = ((count..2 * count).collect(), vec![0; count as usize]);
        queue.write(buffer, 3, &sent).unwrap();
        queue.read(buffer, 3, &mut received).unwrap();
        assert!(received == sent, "{count} words");
    }
}

/// A later buffer may get the handle or address of one that the kernel last ran on.
fn a_kernel_follows_its_buffers_from_queue_to_queue(device: &Device) {
    let add = kernel(device, "add");
    for _ in 0..10 {
        let mut queues = [(); 2].map(|()| backend(device).queue().unwrap());
        let buffers = queues.each_mut().map(|queue| [1, 1].map(|words| queue.allocate(words).unwrap()));
        for which in [0, 0, 1, 0] {
            launch(&mut *queues[which], &add, groups(1), buffers[which]);
        }
        assert_eq!([0, 1].map(|which| read(&mut *queues[which], buffers[which][1], 1)), [[3], [1]]);
    }
}

/// There are more sequences than a back end remembers, and neighbours differ in only a kernel, a size or a buffer.
fn replaying_is_launching_in_order(device: &Device) {
    const WORDS: usize = 200;
    let [blend, add] = ["blend", "add"].map(|name| kernel(device, name));
    let [mut replayed, mut launched] = [(); 2].map(|()| backend(device).queue().unwrap());
    let [[a, b, c], _] = [&mut replayed, &mut launched].map(|queue| [(); 3].map(|()| queue.allocate(WORDS).unwrap()));
    let wider = backend(device).target().max_group_size.min(2);

    let blend_all = |input| dispatch(&blend, groups(WORDS), [input, b]);
    let mut sequences = vec![Vec::new(), vec![blend_all(a)]];
    for count in 80..WORDS / 2 {
        for (kernel, group_size, output) in [(&blend, 1, a), (&add, 1, a), (&add, wider, a), (&add, wider, c)] {
            let middle = dispatch(kernel, Geometry { group_size, ..groups(count) }, [b, output]);
            sequences.push(vec![blend_all(a), middle, blend_all(c)]);
        }
    }
    for (index, sequence) in sequences.iter().chain(&sequences).enumerate() {
        if index % 3 == 0 {
            // SAFETY: each kernel has its two buffers.
            unsafe { replayed.record_ahead(sequence) }.unwrap();
        }
        for _ in 0..2 {
            // SAFETY: no launch has more items than a buffer has words, and each item writes only its own.
            unsafe { replayed.replay(sequence) }.unwrap();
            // SAFETY: these are the same launches.
            sequence.iter().for_each(|dispatch| unsafe { launched.launch(dispatch) }.unwrap());
            [&mut replayed, &mut launched].into_iter().for_each(|queue| queue.clear(a, index, 1).unwrap());
        }
        for buffer in [a, b, c] {
            assert_eq!(read(&mut *replayed, buffer, WORDS), read(&mut *launched, buffer, WORDS), "sequence {index}");
        }
    }
}

fn a_replay_outlives_its_kernels_and_checks_its_buffers(device: &Device) {
    let queue = &mut *backend(device).queue().unwrap();
    let buffers = [1, 1].map(|words| queue.allocate(words).unwrap());
    for name in ["add", "blend", "add"] {
        let kernel = kernel(device, name);
        let twice = |buffers| [(); 2].map(|()| dispatch(&kernel, groups(1), buffers));
        // SAFETY: the one item stays in its word, and a buffer that does not exist is refused.
        unsafe {
            assert!(queue.replay(&twice([buffers[0], Buffer(2)])).is_err());
            queue.replay(&twice(buffers)).unwrap();
        }
    }
    assert_eq!(read(queue, buffers[1], 1), [2 * 3 * 3 + 2]);
}

/// One kernel meets the same buffers each time, so only the uniforms and the number of groups tell its launches apart.
fn each_launch_has_its_own_uniforms(device: &Device) {
    let (affine, queue) = (kernel(device, "affine"), &mut *backend(device).queue().unwrap());
    let buffers = [3, 3].map(|words| queue.allocate(words).unwrap());
    let mut expected = [0_i64; 3];
    for (count, uniforms) in [(3, [3, 1]), (3, [3, -1 << 40]), (2, [3, -1 << 40]), (3, [-5, i64::MAX]), (3, [3, 1])] {
        let once = Dispatch { uniforms: &uniforms, ..dispatch(&affine, groups(count), buffers) };
        // SAFETY: the kernel takes two uniforms, and each item writes only its own word.
        unsafe {
            queue.launch(&once).unwrap();
            queue.launch_timed(&once).unwrap();
            queue.launch_time().unwrap();
            queue.replay(&[once.clone(), once]).unwrap();
        }
        for _ in 0..4 {
            expected[..count].iter_mut().for_each(|it| *it = it.wrapping_mul(uniforms[0]).wrapping_add(uniforms[1]));
        }
    }
    assert_eq!(read(queue, buffers[1], 3), expected.map(i64::cast_unsigned));
}

fn a_timed_launch_runs_once_and_in_order(device: &Device) {
    const ITEMS: usize = 100_000;
    let [blend, add] = ["blend", "add"].map(|name| kernel(device, name));
    let queue = &mut *backend(device).queue().unwrap();
    let buffers = [ITEMS; 2].map(|words| queue.allocate(words).unwrap());
    for _ in 0..2 {
        launch(queue, &add, groups(ITEMS), buffers);
        // SAFETY: each item writes only its own word.
        unsafe { queue.launch_timed(&dispatch(&blend, groups(ITEMS), buffers)) }.unwrap();
        assert_ne!(queue.launch_time().unwrap(), Duration::ZERO);
    }
    launch(queue, &add, groups(ITEMS), buffers);
    assert!(read(queue, buffers[1], ITEMS).into_iter().eq((0..ITEMS as u64).map(|item| 13 + 4 * item)));
}

fn threads_share_a_device_and_its_kernels(device: &Device) {
    thread::scope(|scope| {
        let compilers = [(); 3].map(|()| scope.spawn(|| kernel(device, "blend")));
        for (seed, blend) in (0..).zip(compilers.map(|compiler| compiler.join().unwrap())) {
            for (seed, blend) in [(seed, blend.clone()), (seed + 100, blend)] {
                scope.spawn(move || assert_ordered(device, &blend, 500, seed));
            }
        }
    });
}

/// The adjacent `a*b - c` and `a*b + c` are the pair that gcc 12's vectoriser fuses into `fmaddsub`.
fn arithmetic_is_as_written(device: &Device) {
    // The product rounds to exactly 1, so anything but zero is the error term that only a fused operation keeps.
    const A: f64 = 1.0 + f64::EPSILON;
    const B: f64 = 1.0 - f64::EPSILON;
    let input = [A, A, B, B, 1.0, -1.0, f64::MIN_POSITIVE, f64::from_bits(1)].map(f64::to_bits);
    let expected = [0, 0, 1 << 51, 2];

    let items = 50_000;
    let queue = &mut *backend(device).queue().unwrap();
    let buffers = [input.len(), 4 * items].map(|words| queue.allocate(words).unwrap());
    queue.write(buffers[0], 0, &input).unwrap();
    // The kernel is dropped while its launch may still be queued.
    launch(queue, &kernel(device, "arithmetic"), groups(items), buffers);
    read(queue, buffers[1], 4 * items).chunks(4).for_each(|results| assert_eq!(results, expected));
}

fn bad_source_is_reported_as_our_bug(device: &Device) {
    assert_rejection(|source| backend(device).compile(source, &[]).err());
    assert!(backend(device).compile(&source(backend(device).target().dialect), &["missing".to_owned()]).is_err());
}

pub(super) fn assert_rejection(compile: impl FnOnce(&str) -> Option<Error>) {
    let Some(Error::Device(message)) = compile("void f(void) { undeclared = 1; }") else { panic!("not rejected") };
    assert!(message.contains("bug in Gridlark") && !message.contains("undeclared"), "{message}");
    let folder = Path::new(message.split_once("saved in ").unwrap().1);
    let texts: Vec<_> = fs::read_dir(folder).unwrap().map(|file| fs::read_to_string(file.unwrap().path())).collect();
    assert!(texts.len() == 2 && texts.into_iter().all(|text| text.unwrap().contains("undeclared")));
}

fn the_cache_is_used_and_repaired(device: &Device) {
    let folder = device.cache.folder.as_ref().unwrap();
    let running = kernel(device, "blend");
    let entry = fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let written = || entry.metadata().unwrap().modified().unwrap();
    let first_written = written();
    assert_ordered(device, &kernel(device, "blend"), 2, 0);
    assert_eq!(written(), first_written);

    let sound = fs::read(&entry).unwrap();
    fs::write(&entry, &sound[..sound.len() / 2]).unwrap();
    assert_ordered(device, &running, 2, 0);
    assert_ordered(device, &kernel(device, "blend"), 2, 0);
    assert!(fs::read(&entry).unwrap().len() > sound.len() / 2);

    // A file in the folder's place stops even a privileged user from writing there.
    fs::remove_dir_all(folder).unwrap();
    fs::write(folder, "").unwrap();
    assert_ordered(device, &kernel(device, "blend"), 2, 0);
}

fn the_device_knows_its_hardware(device: &Device) {
    let target = backend(device).target();
    assert!((16 << 10..=target.shared_cache_bytes).contains(&target.private_cache_bytes), "{target:?}");
    let (before, after) = (device.energy_joules(), device.energy_joules());
    assert!(before.is_some() == after.is_some() && before <= after, "{before:?}, then {after:?}");
}

/// Runs `test` on a device with an empty cache of its own, if `open` finds one.
fn with_device(open: fn(Cache) -> Option<Device>, test: fn(&Device)) {
    let parent = tempfile::tempdir().unwrap();
    open(Cache::at(&parent.path().join("cache"))).iter().for_each(test);
}

/// Makes a module with each of the tests, for the device that the function of the same name opens.
macro_rules! conformance_suite {
    ($($open:ident),+: $tests:tt) => { $(mod $open { conformance_suite!(@ $open $tests); })+ };
    (@ $open:ident [$($test:ident,)+]) => {
        $(#[test]
        fn $test() {
            super::with_device(super::$open, super::$test);
        })+
    };
}

conformance_suite!(on_cpu, on_memory_node, on_opencl, on_cuda: [
    buffers_are_zeroed_aligned_and_bounded,
    rows_leave_what_lies_between_them,
    too_much_memory_is_an_error,
    work_takes_effect_in_order,
    clearing_is_ordered_and_bounded,
    transfers_of_every_size_arrive,
    a_kernel_follows_its_buffers_from_queue_to_queue,
    replaying_is_launching_in_order,
    a_replay_outlives_its_kernels_and_checks_its_buffers,
    each_launch_has_its_own_uniforms,
    a_timed_launch_runs_once_and_in_order,
    threads_share_a_device_and_its_kernels,
    arithmetic_is_as_written,
    bad_source_is_reported_as_our_bug,
    the_device_knows_its_hardware,
    the_cache_is_used_and_repaired,
]);

fn on_cpu(cache: Cache) -> Option<Device> {
    Some(cpu::open(Allotment { threads: Some(3), ..Allotment::alone() }, cache).unwrap())
}

/// Its queues have threads of their own.
fn on_memory_node(cache: Cache) -> Option<Device> {
    Some(cpu::open(Allotment::alone().by_memory_node().remove(0), cache).unwrap())
}

fn on_opencl(cache: Cache) -> Option<Device> {
    optional("OpenCL", opencl::open(0, cache))
}

/// Unlike OpenCL and NVRTC, a GPU cannot be installed, so it is never required.
fn on_cuda(cache: Cache) -> Option<Device> {
    if cuda::count() == 0 {
        eprintln!("skipped, for want of a CUDA GPU");
        return None;
    }
    optional("CUDA", cuda::open(0, cache, true))
}

#[test]
fn cpu_scratch_is_aligned_kept_until_it_grows_and_private_to_a_thread() {
    with_device(on_cpu, |cpu| {
        let (count, queue) = (kernel(cpu, "count_in_scratch"), &mut *backend(cpu).queue().unwrap());
        let [index, out, disturbed] = [1, 2, 20_000].map(|words| queue.allocate(words).unwrap());
        queue.write(index, 0, &[9]).unwrap();
        for (scratch_words, expected) in [(20, 1), (20, 2), (10, 3), (1 << 20, 1), (20, 2)] {
            launch(queue, &count, Geometry { scratch_words, ..groups(1) }, [index, out]);
            assert_eq!(read(queue, out, 2), [expected, 0]);
        }
        launch(queue, &kernel(cpu, "hold_scratch"), Geometry { scratch_words: 1, ..groups(20_000) }, [disturbed; 2]);
        assert!(!read(queue, disturbed, 20_000).contains(&1));
    });
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[test]
fn a_caller_that_flushes_to_zero_keeps_its_mode_and_kernels_ignore_it() {
    crate::graph::float_mode::tests::while_flushing(|| with_device(on_cpu, arithmetic_is_as_written));
}
