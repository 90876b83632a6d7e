/* Gridlark's whole use of MPI. Only integers and pointers cross to Rust, so one binary serves every implementation.
 *
 * No call returns an error. MPI's default handler ends the job, which is all that could be done. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* Counts are `int`, so a longer message goes in parts. */
#define MOST_WORDS ((int64_t)1 << 27)

typedef struct {
    MPI_Comm work;
    /* Ranks that have failed meet here, whatever the others are waiting for. */
    MPI_Comm failures;
    MPI_Request *pending;
    /* All that are still to be received are among the first `incoming_end`. The first `done_count` are finished. */
    int pending_count, pending_room, incoming_end, done_count;
} group;

/* Whether we started MPI, and have yet to end it. */
static int is_ours;
static group *world;

/* The tags of messages. The status of a send has no defined tag, so a farewell's is no likely value. */
enum { DATA = 0, FAREWELL = 30011 };

static int is_running(void) {
    int started, ended;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

/* Finalising waits for all ranks, and after a failure some never come. */
static void leave(int status, void *unused) {
    if (!is_ours || !is_running()) return;
    is_ours = 0;
    if (status != 0) MPI_Abort(MPI_COMM_WORLD, status);
    MPI_Finalize();
}

#ifdef __GLIBC__
#define AWAITED_TAG DATA
static void leave_at_exit(void) { on_exit(leave, NULL); }
static void require_everyone(group *joined) {}
#else
/* Only glibc tells an exit handler the status. Elsewhere a rank that exits waits for the others to do the same, and the
 * job is aborted as soon as any of them proves to need it: by sending to it, by receiving its farewell in the place of
 * data, or by starting a collective call. Each of those calls therefore begins with a count of the ranks that leave. */
#define AWAITED_TAG MPI_ANY_TAG

static int count_leavers(group *joined, int is_leaving) {
    int leavers, is_done = 0, is_needed = 0;
    MPI_Request request;
    MPI_Iallreduce(&is_leaving, &leavers, 1, MPI_INT, MPI_SUM, joined->work, &request);
    while (is_leaving && !is_done) {
        MPI_Iprobe(MPI_ANY_SOURCE, DATA, joined->work, &is_needed, MPI_STATUS_IGNORE);
        if (is_needed) MPI_Abort(joined->work, 1);
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        usleep(1000);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return leavers;
}

static void require_everyone(group *joined) {
    if (count_leavers(joined, 0) > 0) MPI_Abort(joined->work, 1);
}

static void leave_together(void) {
    if (!is_ours || !is_running() || !world) return;
    int count;
    MPI_Comm_size(world->work, &count);
    for (int peer = 0; peer < count; peer++) {
        MPI_Request farewell;
        MPI_Isend(NULL, 0, MPI_UINT64_T, peer, FAREWELL, world->work, &farewell);
        MPI_Request_free(&farewell);
    }
    if (count_leavers(world, 1) < count) MPI_Abort(world->work, 1);
    for (int peer = 0; peer < count; peer++) {
        MPI_Recv(NULL, 0, MPI_UINT64_T, peer, FAREWELL, world->work, MPI_STATUS_IGNORE);
    }
    leave(0, NULL);
}

static void leave_at_exit(void) { atexit(leave_together); }
#endif

static void refuse_farewell(group *joined, const MPI_Status *status) {
    if (status->MPI_TAG == FAREWELL) MPI_Abort(joined->work, 1);
}

static group *join(MPI_Comm parent, int *rank, int *count) {
    group *joined = calloc(1, sizeof *joined);
    if (!joined) MPI_Abort(parent, 1);
    MPI_Comm_dup(parent, &joined->work);
    MPI_Comm_set_errhandler(joined->work, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(joined->work, &joined->failures);
    MPI_Comm_rank(parent, rank);
    MPI_Comm_size(parent, count);
    return joined;
}

/* Both return nothing if MPI is not running, and may not be started. */
group *gl_join_world(int *rank, int *count) {
    int started, level;
    MPI_Initialized(&started);
    if (!started) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
        is_ours = 1;
        leave_at_exit();
    }
    return world = is_running() ? join(MPI_COMM_WORLD, rank, count) : NULL;
}

group *gl_borrow(int handle, int *rank, int *count) {
    if (!is_running() || MPI_Comm_f2c(handle) == MPI_COMM_NULL) return NULL;
    return join(MPI_Comm_f2c(handle), rank, count);
}

void gl_free(group *joined) {
    if (is_running()) {
        MPI_Comm_free(&joined->failures);
        MPI_Comm_free(&joined->work);
    }
    if (joined == world) world = NULL;
    free(joined->pending);
    free(joined);
}

int gl_is_running(void) { return is_running(); }

void gl_finalise(void) { leave(0, NULL); }

int gl_takes_cuda_addresses(void) {
    int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    /* Open MPI 4 answers for how it was built, even if its support has been turned off since. */
    const _Bool *is_turned_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
    return query && query() && (!is_turned_on || *is_turned_on);
}

enum { RECEIVE, SEND, SEND_NOTHING };

/* An empty message leaves the receiver's words as they are. */
void gl_post(group *joined, uint64_t *words, int64_t count, int peer, int way) {
    const int is_outgoing = way != RECEIVE;
    for (int64_t done = 0; done < count; done += MOST_WORDS) {
        if (joined->pending_count == joined->pending_room) {
            joined->pending_room = 2 * joined->pending_room + 16;
            joined->pending = realloc(joined->pending, joined->pending_room * sizeof(MPI_Request));
            if (!joined->pending) MPI_Abort(joined->work, 1);
        }
        MPI_Request *const request = joined->pending + joined->pending_count++;
        const int part = way == SEND_NOTHING ? 0 : count - done < MOST_WORDS ? count - done : MOST_WORDS;
        if (is_outgoing) MPI_Isend(words + done, part, MPI_UINT64_T, peer, DATA, joined->work, request);
        else MPI_Irecv(words + done, part, MPI_UINT64_T, peer, AWAITED_TAG, joined->work, request);
        if (!is_outgoing) joined->incoming_end = joined->pending_count;
    }
}

/* Most MPIs move a long message only while they are being called. */
void gl_poll(group *joined) {
    for (int k = joined->done_count, is_done; k < joined->pending_count; k++) {
        MPI_Status status = {0};
        MPI_Test(joined->pending + k, &is_done, &status);
        if (is_done) refuse_farewell(joined, &status);
        if (is_done && k == joined->done_count) joined->done_count++;
    }
}

/* Waits for the next message from `peer`, and returns its length. */
int gl_probe(group *joined, int peer) {
    MPI_Status status;
    int count;
    MPI_Probe(peer, AWAITED_TAG, joined->work, &status);
    refuse_farewell(joined, &status);
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    return count;
}

void gl_receive(group *joined, uint64_t *words, int count, int peer) {
    MPI_Recv(words, count, MPI_UINT64_T, peer, DATA, joined->work, MPI_STATUS_IGNORE);
}

void gl_wait(group *joined, int outgoing_too) {
    for (int k = joined->done_count; k < (outgoing_too ? joined->pending_count : joined->incoming_end); k++) {
        MPI_Status status = {0};
        MPI_Wait(joined->pending + k, &status);
        refuse_farewell(joined, &status);
    }
    if (outgoing_too) joined->pending_count = joined->done_count = joined->incoming_end = 0;
}

/* Some releases compare unsigned integers as signed ones, so the greatest is found among signed ones on purpose. */
void gl_combine(group *joined, uint64_t *words, int64_t count, int is_total) {
    require_everyone(joined);
    const uint64_t flip = is_total ? 0 : (uint64_t)1 << 63;
    for (int64_t k = 0; k < count; k++) words[k] ^= flip;
    for (int64_t done = 0; done < count; done += MOST_WORDS) {
        const int part = count - done < MOST_WORDS ? count - done : MOST_WORDS;
        MPI_Allreduce(
            MPI_IN_PLACE, words + done, part, is_total ? MPI_UINT64_T : MPI_INT64_T, is_total ? MPI_SUM : MPI_MAX,
            joined->work
        );
    }
    for (int64_t k = 0; k < count; k++) words[k] ^= flip;
}

void gl_gather(group *joined, const uint64_t *own, int count, uint64_t *all) {
    require_everyone(joined);
    MPI_Allgather(own, count, MPI_UINT64_T, all, count, MPI_UINT64_T, joined->work);
}

static int completes_within(MPI_Request *request, int milliseconds) {
    int is_done = 0;
    for (const double began = MPI_Wtime(); MPI_Wtime() - began < 1e-3 * milliseconds; usleep(1000)) {
        MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
        if (is_done) break;
    }
    return is_done;
}

/* Returns 0 if every rank has failed; else 1 to the lowest that has, and 2 to the others. */
int gl_confer(group *joined, int milliseconds) {
    int rank, count, has_lower;
    MPI_Request everyone, notice;
    MPI_Ibarrier(joined->failures, &everyone);
    if (completes_within(&everyone, milliseconds)) return 0;

    MPI_Comm_rank(joined->failures, &rank);
    MPI_Comm_size(joined->failures, &count);
    for (int higher = rank + 1; higher < count; higher++) {
        MPI_Isend(NULL, 0, MPI_BYTE, higher, 0, joined->failures, &notice);
        MPI_Request_free(&notice);
    }
    if (completes_within(&everyone, milliseconds / 4)) return 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, joined->failures, &has_lower, MPI_STATUS_IGNORE);
    return 1 + has_lower;
}

void gl_abort(group *joined, int status) {
    is_ours = 0;
    MPI_Abort(joined->work, status);
}
