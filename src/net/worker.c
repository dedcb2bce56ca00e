#include "freshet/net/worker.h"

#include "events.h"
#include "freshet/base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

struct job {
    STAILQ_ENTRY(job) link;
    const struct job_steps *steps;
    void *context;
    atomic_bool is_cancelled;
};

STAILQ_HEAD(jobs, job);

struct worker {
    pthread_t thread;
    int doorbell; /* counts finished jobs, and gives them to the loop one a turn */
    struct event *doorbell_event;
    pthread_cond_t has_work;
    pthread_mutex_t lock; /* for what follows */
    struct jobs waiting;
    struct jobs finished;
    bool is_stopping;
};

static struct job *take_first(struct jobs *jobs)
{
    struct job *job = STAILQ_FIRST(jobs);
    if (job) {
        STAILQ_REMOVE_HEAD(jobs, link);
    }
    return job;
}

static void *run_thread(void *context)
{
    struct worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    while (!worker->is_stopping) {
        struct job *job = take_first(&worker->waiting);
        if (!job) {
            pthread_cond_wait(&worker->has_work, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        if (!job->is_cancelled) {
            job->steps->work(job->context);
        }
        pthread_mutex_lock(&worker->lock);
        STAILQ_INSERT_TAIL(&worker->finished, job, link);
        eventfd_write(worker->doorbell, 1);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

static void release(struct job *job)
{
    job->steps->release(job->context);
    free(job);
}

static void on_doorbell(int doorbell, short what, void *context)
{
    (void)what;
    struct worker *worker = context;
    eventfd_read(doorbell, &(eventfd_t){0});
    pthread_mutex_lock(&worker->lock);
    struct job *job = take_first(&worker->finished);
    pthread_mutex_unlock(&worker->lock);
    if (job) {
        if (!job->is_cancelled && job->steps->done) {
            job->steps->done(job->context);
        }
        release(job);
    }
}

/* Returns an errno value. The thread blocks all signals, which are the loop's business. */
static int start_thread(struct worker *worker)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&worker->thread, NULL, run_thread, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

struct worker *worker_new(struct loop *loop, struct error *error)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->has_work, NULL);
    STAILQ_INIT(&worker->waiting);
    STAILQ_INIT(&worker->finished);
    worker->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    int failure = worker->doorbell < 0 ? errno : start_thread(worker);
    if (failure) {
        error_format(error, ERROR_SYSTEM, "cannot start the worker thread: %s", strerror(failure));
        close(worker->doorbell);
        free(worker);
        return NULL;
    }
    worker->doorbell_event =
        loop_event(loop, worker->doorbell, EV_READ | EV_PERSIST, on_doorbell, worker);
    event_add(worker->doorbell_event, NULL);
    return worker;
}

void worker_free(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->is_stopping = true;
    pthread_cond_signal(&worker->has_work);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);

    STAILQ_CONCAT(&worker->finished, &worker->waiting);
    for (struct job *job; (job = take_first(&worker->finished));) {
        release(job);
    }
    event_free(worker->doorbell_event);
    close(worker->doorbell);
    pthread_cond_destroy(&worker->has_work);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

struct job *worker_submit(struct worker *worker, const struct job_steps *steps, void *context)
{
    struct job *job = memory_new(1, sizeof *job);
    job->steps = steps;
    job->context = context;
    pthread_mutex_lock(&worker->lock);
    STAILQ_INSERT_TAIL(&worker->waiting, job, link);
    pthread_cond_signal(&worker->has_work);
    pthread_mutex_unlock(&worker->lock);
    return job;
}

void job_cancel(struct job *job)
{
    job->is_cancelled = true;
}
