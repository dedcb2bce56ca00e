/* One thread for pure jobs that cannot be sliced, such as decoding a large reply. */
#ifndef FRESHET_NET_WORKER_H
#define FRESHET_NET_WORKER_H

#include "freshet/net/loop.h"

struct job_steps {
    /* On the thread. It touches nothing but what the context owns: no log, stats or live store. */
    loop_callback *work;
    /* On the loop, after `work`, unless NULL or the job was cancelled. The handle has ended. */
    loop_callback *done;
    /* On the loop, last and always, once the thread has let go: it frees the context. */
    loop_callback *release;
};

struct worker *worker_new(struct loop *loop, struct error *error);

/* Waits for the job that is running, and releases every job without calling `done`. */
void worker_free(struct worker *worker);

/* Jobs run and finish in the order given. `steps` must outlive the job. */
struct job *worker_submit(struct worker *worker, const struct job_steps *steps, void *context);

/* Never blocks. `release` follows on a later turn. */
void job_cancel(struct job *job);

#endif
