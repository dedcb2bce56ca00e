#include "events.h"

#include "freshet/base/memory.h"
#include "freshet/net/log.h"

#include <signal.h>
#include <time.h>

struct task {
    struct event *event;
    loop_callback *callback;
    void *context;
};

struct loop {
    struct event_base *base;
    struct ARRAY(struct task *) signals;
};

static void log_libevent(int severity, const char *message)
{
    if (severity >= EVENT_LOG_WARN) {
        LOG_WARN("libevent reported a problem", log_string("err", message));
    }
}

/* With these, libevent's allocations abort on failure as ours do. */
static void *allocate(size_t size)
{
    return memory_resize(NULL, size, 1);
}

static void *reallocate(void *memory, size_t size)
{
    return memory_resize(memory, size, 1);
}

struct loop *loop_new(struct error *error)
{
    signal(SIGPIPE, SIG_IGN);
    event_set_mem_functions(allocate, reallocate, free);
    event_set_log_callback(log_libevent);

    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV |
                                      EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    if (!base) {
        error_format(error, ERROR_SYSTEM, "cannot create the event loop");
        return NULL;
    }
    struct loop *loop = memory_new(1, sizeof *loop);
    loop->base = base;
    return loop;
}

void loop_free(struct loop *loop)
{
    ARRAY_EACH(task, &loop->signals) {
        task_free(*task);
    }
    ARRAY_FREE(&loop->signals);
    event_base_free(loop->base);
    free(loop);
}

void loop_run(struct loop *loop)
{
    event_base_loop(loop->base, EVLOOP_NO_EXIT_ON_EMPTY);
}

void loop_stop(struct loop *loop)
{
    event_base_loopbreak(loop->base);
}

struct event_base *loop_base(const struct loop *loop)
{
    return loop->base;
}

struct event *loop_event(struct loop *loop, int descriptor, short what, event_callback_fn callback,
                         void *context)
{
    return event_new(loop->base, descriptor, what, callback, context);
}

static millis read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

millis loop_wall_time(void)
{
    return read_clock(CLOCK_REALTIME);
}

millis loop_boot_time(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

static void run_task(int descriptor, short what, void *context)
{
    (void)descriptor;
    (void)what;
    const struct task *task = context;
    task->callback(task->context);
}

static struct task *new_task(struct loop *loop, int source, short what, loop_callback *callback,
                             void *context)
{
    struct task *task = memory_new(1, sizeof *task);
    *task = (struct task){loop_event(loop, source, what, run_task, task), callback, context};
    return task;
}

void loop_on_signal(struct loop *loop, int signal_number, loop_callback *callback, void *context)
{
    struct task *task = new_task(loop, signal_number, EV_SIGNAL | EV_PERSIST, callback, context);
    event_add(task->event, NULL);
    ARRAY_PUSH(&loop->signals, task);
}

struct task *task_new(struct loop *loop, loop_callback *callback, void *context)
{
    return new_task(loop, -1, 0, callback, context);
}

void task_free(struct task *task)
{
    if (task) {
        event_free(task->event);
        free(task);
    }
}

void task_after(struct task *task, millis delay)
{
    if (delay <= 0) {
        task_soon(task);
        return;
    }
    /* libevent would count from the start of this turn, however long ago that is. */
    event_base_update_cache_time(event_get_base(task->event));
    event_add(task->event, &(struct timeval){delay / SECOND, delay % SECOND * 1000});
}

void task_soon(struct task *task)
{
    event_add(task->event, &(struct timeval){0});
}

void task_this_turn(struct task *task)
{
    event_active(task->event, EV_TIMEOUT, 0);
}

void task_cancel(struct task *task)
{
    event_del(task->event);
}

bool task_is_scheduled(const struct task *task)
{
    return event_pending(task->event, EV_TIMEOUT, NULL);
}
