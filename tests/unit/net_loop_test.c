#include "freshet/net/log.h"
#include "freshet/net/worker.h"

#include "net.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

TEST(tasks_run_once_unless_cancelled_or_moved)
{
    int runs[3] = {0};
    struct task *tasks[3];
    for (int i = 0; i < 3; i++) {
        tasks[i] = task_new(net.loop, count_call, &runs[i]);
        task_after(tasks[i], 1);
    }
    task_cancel(tasks[0]);
    task_after(tasks[1], HOUR);
    RUN_UNTIL(runs[2] == 1);
    assert_int_equal(runs[0] + runs[1], 0);
    assert_true(task_is_scheduled(tasks[1]));
    assert_false(task_is_scheduled(tasks[2]));
    for (int i = 0; i < 3; i++) {
        task_free(tasks[i]);
    }
}

static void slice_for_ever(void *task)
{
    task_soon(*(struct task **)task);
}

TEST(sliced_work_lets_signals_in)
{
    struct task *slicer = task_new(net.loop, slice_for_ever, &slicer);
    task_soon(slicer);
    loop_on_signal(net.loop, SIGUSR1, stop_loop, net.loop);
    raise(SIGUSR1);
    loop_run(net.loop);
    assert_true(task_is_scheduled(slicer));
    task_free(slicer);
}

struct tally {
    pthread_t thread;
    int done;
    int released;
};

static void note_thread(void *tally)
{
    ((struct tally *)tally)->thread = pthread_self();
}

static void note_done(void *tally)
{
    ((struct tally *)tally)->done++;
}

static void note_release(void *tally)
{
    ((struct tally *)tally)->released++;
}

TEST(jobs_are_always_released_and_done_unless_cancelled)
{
    static const struct job_steps steps = {note_thread, note_done, note_release};
    struct error error;
    struct worker *worker = worker_new(net.loop, &error);
    struct tally tallies[3] = {0};
    job_cancel(worker_submit(worker, &steps, &tallies[0]));
    worker_submit(worker, &steps, &tallies[1]);
    RUN_UNTIL(tallies[1].released);
    worker_submit(worker, &steps, &tallies[2]);
    worker_free(worker);
    assert_false(pthread_equal(tallies[1].thread, pthread_self()));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(tallies[i].done, i == 1);
        assert_int_equal(tallies[i].released, 1);
    }
}

TEST(log_values_cannot_forge_a_field_or_a_line)
{
    int saved = dup(STDERR_FILENO);
    int file = open(scratch_file("log", "").data, O_RDWR);
    dup2(file, STDERR_FILENO);
    LOG_DEBUG("hidden");
    LOG_WARN("two words", log_string("query", "a=\"b\"\nlevel=error"), log_string("plain", "up"),
             log_string("empty", ""), log_integer("n", -3), log_duration("age", 4200));
    dup2(saved, STDERR_FILENO);
    char line[256] = "";
    assert_true(pread(file, line, sizeof line - 1, 0) > 0);
    close(file);
    close(saved);
    assert_string_equal(strchr(line, ' '),
                        " level=warn msg=\"two words\" query=\"a=\\\"b\\\"\\nlevel=error\" "
                        "plain=up empty=\"\" n=-3 age=4.2s\n");
}

TEST(stats_are_written_under_their_family)
{
    stats_add(STAT_LIMIT_BODY_SIZE, 2);
    stats_observe(HISTOGRAM_UPSTREAM_SLOW, 0.25);
    struct buffer out = {0};
    stats_write(&out);
    assert_contains(out.data, "\nfreshet_limit_exceeded_total{limit=\"body_size\"} 2\n");
    assert_contains(out.data, "# TYPE freshet_connections gauge\nfreshet_connections 0\n");
    assert_contains(out.data, "_seconds_bucket{lane=\"slow\",le=\"0.1\"} 0\n");
    assert_contains(out.data, "_seconds_bucket{lane=\"slow\",le=\"0.25\"} 1\n");
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NET_TEST(tasks_run_once_unless_cancelled_or_moved),
        NET_TEST(sliced_work_lets_signals_in),
        NET_TEST(jobs_are_always_released_and_done_unless_cancelled),
        NET_TEST(log_values_cannot_forge_a_field_or_a_line),
        NET_TEST(stats_are_written_under_their_family),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
