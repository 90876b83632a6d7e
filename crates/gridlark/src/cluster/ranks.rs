//! The processes that share a simulation, and the few things that they do together.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, thread};

use itertools::Itertools;

use super::mpi::{Communicator, Launcher, Shim, ShimGroup, Way};
use crate::device::{Allotment, cores};
use crate::graph::Word;
use crate::host::Combine;
use crate::{Error, Result};

/// How long a rank that has failed waits to see whether all have.
const PATIENCE: Duration = Duration::from_secs(2);
/// Time for the launcher to pass on a message, before the job is ended.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// What `gl_confer` returns if every rank has failed, and if only some have and a lower one is among them.
const ALL_FAILED: c_int = 0;
const LOWER_FAILED: c_int = 2;

/// The processes that run a simulation together: this one alone, all that a launcher started, or a communicator's.
///
/// A *collective* method must be called by every rank, in the same order, and by one thread at a time. Clones are the
/// same ranks.
///
/// ```
/// let ranks = gridlark::Ranks::world()?;
/// if ranks.is_first() {
///     println!("running on {} ranks", ranks.count());
/// }
/// # Ok::<(), gridlark::Error>(())
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Ranks {{ rank: {}, count: {} }}", self.rank(), self.count())]
pub struct Ranks(Option<Arc<Connected>>);

struct Connected {
    communicator: Communicator,
    /// Each rank's, by the hash of its name.
    machines: Vec<u64>,
    allotment: Allotment,
}

impl Ranks {
    /// This process by itself, even if a launcher started others.
    pub fn alone() -> Self {
        Self(None)
    }

    /// All the processes that `mpirun` or `srun` started, or else this one alone. The first call is collective.
    ///
    /// It starts MPI unless the program has, and then also ends it when the process exits. An exit with any status
    /// but 0 ends the whole job. If the MPI that is found does not match the launcher, the error is [`Error::Usage`].
    pub fn world() -> Result<Self> {
        static WORLD: LazyLock<Result<Ranks>> = LazyLock::new(|| {
            Launcher::find().map_or(Ok(Ranks::alone()), |launcher| Communicator::world(launcher).map(Ranks::connect))
        });
        WORLD.clone()
    }

    /// The ranks of a communicator that the program already has. Collective; Gridlark works on a duplicate.
    ///
    /// # Safety
    /// `handle` must be what `MPI_Comm_c2f` gives for an intra-communicator, in the MPI that `mpicc` belongs to. The
    /// level of thread support must allow calls from whichever threads use Gridlark.
    pub unsafe fn of_communicator(handle: i32) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe { Communicator::borrow(handle) }.map(Self::connect)
    }

    /// The rank that a launcher gave this process, unless it is known to have started no others. It needs no MPI.
    #[doc(hidden)]
    pub fn launched_rank() -> Option<usize> {
        Launcher::find().map(|launcher| launcher.rank)
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.communicator().map_or(0, |it| it.rank)
    }

    /// The number of processes.
    pub fn count(&self) -> usize {
        self.communicator().map_or(1, |it| it.count)
    }

    /// Whether this is rank 0, the one that should print.
    pub fn is_first(&self) -> bool {
        self.rank() == 0
    }

    /// Whether `holds` is true on every rank. Collective.
    pub fn all(&self, holds: bool) -> bool {
        self.greatest([Word::from(!holds)]) == [0]
    }

    /// The greatest that any rank has of each of `values`. Collective.
    pub fn greatest<const COUNT: usize>(&self, mut values: [u64; COUNT]) -> [u64; COUNT] {
        self.all_reduce(&mut values, Combine::Max);
        values
    }

    /// Each rank's `value`, in their order. Collective.
    pub fn gather(&self, value: f64) -> Vec<f64> {
        self.gather_words(&[value.to_bits()]).into_iter().map(f64::from_bits).collect()
    }

    /// Whether there are other ranks, and MPI has not yet ended.
    #[doc(hidden)]
    pub fn are_connected(&self) -> bool {
        // SAFETY: the function may be called at any time.
        self.count() > 1 && self.mpi(|shim, _| unsafe { (shim.gl_is_running)() } != 0) == Some(true)
    }

    /// Keeps the calling thread, and those that it starts later, on this rank's share of its machine's cores.
    #[doc(hidden)]
    pub fn pin_this_thread(&self) {
        let own = self.0.iter().map(|it| &it.allotment.cores);
        own.filter(|cores| !cores.is_empty()).for_each(|cores| cores::confine_to(cores));
    }

    fn fail(&self, status: u8, report: impl FnOnce()) {
        let Some(communicator) = self.communicator() else { return report() };
        // SAFETY: the function takes no memory.
        let role = communicator.call(|shim, group| unsafe { (shim.gl_confer)(group, PATIENCE.as_millis() as c_int) });
        match role {
            ALL_FAILED if !self.is_first() => {}
            // The rank that speaks will end this one.
            LOWER_FAILED => thread::sleep(2 * PATIENCE),
            _ => report(),
        }
        if role == ALL_FAILED {
            return communicator.finalise();
        }
        thread::sleep(LAST_WORDS);
        // SAFETY: the function takes no memory.
        communicator.call(|shim, group| unsafe { (shim.gl_abort)(group, status.into()) });
    }

    /// Ends the job of the [world](Self::world), whatever its other ranks are doing, and even if this process cannot join
    /// it. Of all the ranks that call this, one calls `report`.
    ///
    /// If every rank comes within two seconds, it returns, and each should then exit with `status`. If not, it aborts
    /// them all with that status. Either way the ranks cannot be used again.
    #[doc(hidden)]
    pub fn fail_world(status: u8, report: impl FnOnce()) {
        match (Self::world(), Launcher::find()) {
            (Ok(world), _) => world.fail(status, report),
            (Err(cause), launcher) => {
                // Without MPI the ranks cannot confer, so the higher ones give the lower time to end the job. A wrong
                // launcher is wrong for all, and the first rank knows it if it was given a count. Any other cause may
                // be this machine's alone.
                let rank = launcher.map_or(0, |launcher| launcher.rank);
                thread::sleep(rank.checked_ilog2().map_or(Duration::ZERO, |log| PATIENCE + 2 * LAST_WORDS * log));
                let first_knows = matches!(cause, Error::Usage(_)) && launcher.is_some_and(|it| it.count.is_some());
                if rank == 0 || !first_knows {
                    report();
                }
                thread::sleep(LAST_WORDS);
                Launcher::abort(status);
            }
        }
    }

    fn connect(communicator: Communicator) -> Self {
        let machines = communicator.gather(&[hash_of(sysinfo::System::host_name())]);
        let neighbours = machines.iter().positions(|&machine| machine == machines[communicator.rank]).collect_vec();
        // Every rank gets the cores of all, so they travel as a bit for each.
        let allowed = cores::allowed();
        let mut mask = vec![0; allowed.last().map_or(0, |last| last / 64 + 1)];
        allowed.iter().for_each(|core| mask[core / 64] |= 1 << (core % 64));
        let cores_in = |bits: &[Word]| (0..64 * bits.len()).filter(|it| bits[it / 64] >> (it % 64) & 1 == 1).collect();
        let all = communicator.gather_lists(&mask);
        let masks = neighbours.iter().map(|&rank| cores_in(&all[rank])).collect_vec();
        let allotment = Allotment::among(&masks, neighbours.partition_point(|&rank| rank < communicator.rank));
        Self(Some(Arc::new(Connected { communicator, machines, allotment })))
    }

    fn communicator(&self) -> Option<&Communicator> {
        Some(&self.0.as_ref()?.communicator)
    }

    /// Calls MPI, unless this process is alone.
    fn mpi<T>(&self, call: impl FnOnce(&Shim, ShimGroup) -> T) -> Option<T> {
        Some(self.communicator()?.call(call))
    }

    pub(super) fn allotment(&self) -> Allotment {
        self.0.as_ref().map_or_else(Allotment::alone, |it| it.allotment.clone())
    }

    /// How many cores are this rank's, if its machine has other ranks too. It is at least 1.
    pub(crate) fn share_of_cores(&self) -> Option<usize> {
        self.0.as_ref().filter(|it| it.allotment.local_ranks > 1)?.allotment.core_count
    }

    pub(crate) fn shares_machine_with(&self, rank: usize) -> bool {
        self.0.as_ref().is_none_or(|it| it.machines[rank] == it.machines[self.rank()])
    }

    pub(super) fn takes_cuda_addresses(&self) -> bool {
        let is_allowed = env::var_os("GRIDLARK_MPI").is_none_or(|setting| setting != "staged");
        // SAFETY: MPI is running.
        is_allowed && self.mpi(|shim, _| unsafe { (shim.gl_takes_cuda_addresses)() } != 0) == Some(true)
    }

    /// Combines each word with those of the other ranks, and gives all of them the results.
    pub(crate) fn all_reduce(&self, words: &mut [Word], combine: Combine) {
        let (count, is_sum) = (words.len() as i64, combine == Combine::Sum);
        if count > 0 {
            // SAFETY: the function stays inside the slice.
            self.mpi(|shim, group| unsafe { (shim.gl_combine)(group, words.as_mut_ptr(), count, is_sum.into()) });
        }
    }

    /// Every rank must give as many.
    pub(crate) fn gather_words(&self, own: &[Word]) -> Vec<Word> {
        self.communicator().map_or_else(|| own.to_vec(), |it| it.gather(own))
    }

    pub(super) fn gather_lists(&self, own: &[Word]) -> Vec<Vec<Word>> {
        self.communicator().map_or_else(|| vec![own.to_vec()], |it| it.gather_lists(own))
    }

    /// The words of each rank on this machine, however many they are, and the place of this rank's own. Collective.
    pub(crate) fn gather_on_machine(&self, own: &[Word]) -> (Vec<Vec<Word>>, usize) {
        let here = self.gather_lists(own).into_iter().enumerate().filter(|&(rank, _)| self.shares_machine_with(rank));
        (here.map(|(_, words)| words).collect(), self.0.as_ref().map_or(0, |it| it.allotment.local_rank))
    }

    /// The text of the one rank that gives any. Collective.
    #[doc(hidden)]
    pub fn broadcast(&self, text: Option<&str>) -> String {
        let mut words: Vec<Word> = text.unwrap_or_default().bytes().map(Word::from).collect();
        words.resize(self.greatest([words.len() as u64])[0] as usize, 0);
        self.all_reduce(&mut words, Combine::Max);
        String::from_utf8_lossy(&words.into_iter().map(|word| word as u8).collect::<Vec<_>>()).into_owned()
    }

    /// Fails on every rank unless all have the same `value`. `what` completes "the ranks differ in". Collective.
    pub fn require_same(&self, what: &str, value: impl Hash) -> Result<()> {
        if self.count() == 1 {
            return Ok(());
        }
        let hash = hash_of(value);
        let greatest = self.greatest([hash, !hash]);
        if greatest[0] == !greatest[1] { Ok(()) } else { Err(Error::Usage(format!("the ranks differ in {what}"))) }
    }

    /// If any rank has an error, all get that of the lowest.
    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let flags = self.greatest([if outcome.is_err() { !(self.rank() as Word) } else { 0 }, outcome.is_ok().into()]);
        let (rank, is_everywhere) = (!flags[0] as usize, flags[1] == 0);
        if flags[0] == 0 || self.count() == 1 {
            return outcome;
        }
        let error = outcome.err().filter(|_| rank == self.rank());
        let text = self.broadcast(error.as_ref().map(Error::encode).as_deref());
        let place = if is_everywhere { String::new() } else { format!("rank {rank}") };
        Err(Error::decode(&text, &place))
    }

    /// Starts to send or receive. Messages between two ranks arrive in the order that they were posted.
    ///
    /// # Safety
    /// The words must exist until a `wait` that covers them, and be left alone.
    pub(super) unsafe fn post(&self, words: *mut Word, count: usize, peer: usize, way: Way) {
        // SAFETY: the caller vouches for the words.
        self.mpi(|shim, group| unsafe { (shim.gl_post)(group, words, count as i64, peer as c_int, way as c_int) })
            .expect("a rank that is alone has no peer");
    }

    /// Moves the posted messages on, as far as that takes no waiting.
    pub(crate) fn poll(&self) {
        // SAFETY: those who posted the messages have vouched for their words.
        self.mpi(|shim, group| unsafe { (shim.gl_poll)(group) });
    }

    pub(super) fn wait(&self, outgoing_too: bool) {
        // SAFETY: those who posted the messages have vouched for their words.
        self.mpi(|shim, group| unsafe { (shim.gl_wait)(group, outgoing_too.into()) });
    }

    /// # Safety
    /// The words must exist until [`Self::finish_sending`].
    pub(crate) unsafe fn start_sending(&self, words: &[Word], peer: usize) {
        // SAFETY: they are only read, and the caller vouches for the rest.
        unsafe { self.post(words.as_ptr().cast_mut(), words.len(), peer, Way::Send) }
    }

    pub(crate) fn finish_sending(&self) {
        self.wait(true);
    }

    /// Waits for the next message from `peer`, of any length, and for nothing else. Appends it to `words`.
    pub(crate) fn receive(&self, words: &mut Vec<Word>, peer: usize) {
        // SAFETY: the first function takes no memory, and the second is given as much as it is told.
        self.communicator().expect("a rank that is alone has no peer").call(|shim, group| unsafe {
            let (start, count) = (words.len(), (shim.gl_probe)(group, peer as c_int));
            words.resize(start + count as usize, 0);
            (shim.gl_receive)(group, words[start..].as_mut_ptr(), count, peer as c_int);
        });
    }

    /// Sends each of `outgoing` to its rank, and fills each of `incoming` from its own.
    pub(crate) fn trade(&self, outgoing: &[(usize, Vec<Word>)], incoming: &mut [(usize, Vec<Word>)]) {
        let receipts = incoming.iter_mut().map(|(peer, words)| (words.as_mut_ptr(), words.len(), *peer, Way::Receive));
        let sendings = outgoing.iter().map(|(peer, words)| (words.as_ptr().cast_mut(), words.len(), *peer, Way::Send));
        // SAFETY: the words are borrowed until after the wait, and those that are sent are only read.
        receipts.chain(sendings).for_each(|(words, count, peer, way)| unsafe { self.post(words, count, peer, way) });
        self.wait(true);
    }
}

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
