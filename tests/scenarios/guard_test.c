/* The guard's rules that take minutes or days, with the default settings, on a virtual clock. */
#include "../unit/unit.h"
#include "poller.h"

#include <math.h>

#define INTERVAL (15 * SECOND)
#define MAX_AGE (4 * INTERVAL)
#define TTL (5 * MINUTE)
#define POLL_PERIOD (5 * SECOND)

#define SUM "sum(queue)"
#define RATE "sum(rate(requests[1m]))"

static struct world world;
static struct poller poller;
static uint64_t seed;

/* Each has a `queue` of 10, and 10 `requests` a second. */
static void add_pods(size_t count, millis interval)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_printf(&world.arena, "pod-%zu", world.pods.count);
        struct pod *pod = world_pod(&world, text_of(name), interval);
        world_expose(&world, world_metric(&world, pod, "queue"), 10, 0);
        world_expose(&world, world_metric(&world, pod, "requests"), 0, 10);
    }
}

static void set_pods(size_t first, size_t count, enum pod_state state)
{
    for (size_t i = first; i < first + count; i++) {
        world.pods.items[i]->state = state;
    }
}

static void set_queue(size_t pod, double value)
{
    world_expose(&world, world_metric(&world, world.pods.items[pod], "queue"), value, 0);
}

static void stamp_own_times(void)
{
    ARRAY_EACH(pod, &world.pods) {
        (*pod)->has_markers = false;
    }
}

static void stop_exposing(size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        ARRAY_EACH(metric, &world.pods.items[i]->metrics) {
            (*metric)->is_exposed = false;
        }
    }
}

static void restart(void)
{
    struct poller next = poller_start(&world, promql_text(poller.query).data);
    next.delay = poller.delay;
    poller_stop(&poller);
    poller = next;
}

enum allowed {
    PASSED = 1 << RULING_PASS,
    HELD = 1 << RULING_HOLD,
    REFUSED = 1 << RULING_REFUSE,
};

/* Polls for a while. Each ruling must be allowed, and each value at least `least`. */
#define DURING(duration, allowed, least) during(__LINE__, duration, allowed, least)

static struct outcome during(int line, millis duration, unsigned allowed, double least)
{
    struct outcome outcome = {0};
    for (millis elapsed = POLL_PERIOD; elapsed <= duration; elapsed += POLL_PERIOD) {
        world_advance(&world, POLL_PERIOD);
        outcome = poller_poll(&poller);
        if (!(allowed & 1U << outcome.ruling) || outcome.value < least) {
            static const char *const names[] = {"passed", "held", "refused"};
            fail_msg("line %d, after %g s: %s %g, with %u fresh, %u held and %u missing", line,
                     time_seconds(elapsed), names[outcome.ruling], outcome.value,
                     outcome.losses.counts.fresh, outcome.losses.counts.held,
                     outcome.losses.counts.missing);
        }
    }
    return outcome;
}

static int end(void **state)
{
    (void)state;
    if (poller.guard) {
        poller_stop(&poller);
    }
    arena_free(&world.arena);
    poller = (struct poller){0};
    return 0;
}

static void begin_empty(const char *query)
{
    end(NULL);
    world = (struct world){.now = WORLD_START};
    poller = poller_start(&world, query);
}

static void begin(const char *query, size_t pod_count)
{
    begin_empty(query);
    add_pods(pod_count, INTERVAL);
    world_advance(&world, 20 * MINUTE);
    DURING(MINUTE, PASSED, 10.0 * (double)pod_count);
}

TEST(a_lost_pod_is_held_then_refused_then_written_off)
{
    begin(SUM, 2);
    set_pods(0, 1, POD_FAILING);
    const struct outcome held = DURING(MAX_AGE - INTERVAL, PASSED | HELD, 20);
    assert_int_equal(held.ruling, RULING_HOLD);
    DURING(INTERVAL, HELD | REFUSED, 20);
    const struct outcome refused = DURING(TTL - INTERVAL, REFUSED, 0);
    assert_float_equal(losses_coverage(&refused.losses), 0.5, 0);
    DURING(INTERVAL, REFUSED | PASSED, 10);
    const struct outcome whole = DURING(HOUR, PASSED, 10);
    assert_float_equal(losses_coverage(&whole.losses), 1, 0);
}

TEST(a_tenth_may_be_missing_and_no_more)
{
    begin(SUM, 20);
    set_pods(0, 2, POD_FAILING);
    DURING(MAX_AGE + INTERVAL, PASSED | HELD, 180);
    DURING(MINUTE, PASSED, 180);
    set_pods(2, 1, POD_FAILING);
    DURING(MAX_AGE, PASSED | HELD | REFUSED, 180);
    DURING(MINUTE, REFUSED, 0);
}

TEST(scaling_up_is_not_blocked)
{
    begin(SUM, 2);
    set_pods(0, 1, POD_FAILING);
    DURING(2 * MINUTE, PASSED | HELD | REFUSED, 20);
    set_queue(1, 20);
    DURING(INTERVAL, REFUSED | PASSED, 20);
    DURING(MINUTE, PASSED, 20);
}

TEST(pods_that_fail_in_turn_do_not_lower_the_baseline)
{
    begin(SUM, 3);
    set_pods(0, 1, POD_FAILING);
    DURING(2 * MINUTE, PASSED | HELD | REFUSED, 30);
    set_pods(1, 1, POD_FAILING);
    DURING(INTERVAL, REFUSED, 0);
    set_pods(0, 1, POD_ANSWERING);
    DURING(3 * MINUTE, HELD | REFUSED, 30);
}

TEST(targets_that_stay_down_stay_refused_across_restarts)
{
    begin(SUM, 3);
    set_pods(0, 3, POD_FAILING);
    DURING(MAX_AGE, PASSED | HELD | REFUSED, 30);
    for (millis wait = MINUTE; wait < DAY; wait *= 4) {
        DURING(time_min(wait, HOUR), REFUSED, 0);
        world_advance(&world, wait - time_min(wait, HOUR));
        restart();
    }
    for (millis waited = 0; waited < 2 * DAY; waited += 20 * MINUTE) {
        DURING(POLL_PERIOD, REFUSED, 0);
        world_advance(&world, 20 * MINUTE);
    }
    set_pods(0, 3, POD_LEAVING);
    DURING(3 * INTERVAL, REFUSED | PASSED, 0);
    DURING(HOUR, PASSED, 0);
}

/* The first low reading after a long refusal scales down at once. */
TEST(the_first_answers_after_an_outage_are_whole)
{
    const char *const queries[] = {SUM, RATE};
    const millis lengths[] = {2 * MINUTE, 8 * MINUTE, HOUR};
    for (size_t i = 0; i < COUNT_OF(queries) * COUNT_OF(lengths); i++) {
        const char *query = queries[i / COUNT_OF(lengths)];
        millis length = lengths[i % COUNT_OF(lengths)];
        /* A rate may be short by one scrape interval before that shows. */
        double least = strcmp(query, SUM) == 0 ? 100 : 75;

        begin(query, 10);
        set_pods(0, 10, POD_FAILING);
        DURING(length, PASSED | HELD | REFUSED, least);
        set_pods(0, 10, POD_ANSWERING);
        DURING(MINUTE, REFUSED | PASSED, least);
        DURING(10 * MINUTE, PASSED, least);

        for (int loses_data = 0; loses_data < 2; loses_data++) {
            begin(query, 10);
            world_stop(&world, loses_data);
            world_advance(&world, length);
            wheel_advance(poller.wheel, world.now, SIZE_MAX);
            assert_int_equal(poller_poll(&poller).ruling, RULING_REFUSE);
            world.is_stopped = false;
            DURING(MINUTE, REFUSED | PASSED, least);
            DURING(10 * MINUTE, PASSED, least);
        }
    }
}

TEST(one_failed_scrape_does_not_empty_a_short_rate)
{
    begin("sum(rate(requests[30s]))", 1);
    set_pods(0, 1, POD_FAILING);
    DURING(INTERVAL, PASSED | HELD, 10);
    set_pods(0, 1, POD_ANSWERING);
    DURING(MINUTE, PASSED | HELD, 10);
    DURING(TTL, PASSED, 10);
}

TEST(a_frozen_exporter_is_refused)
{
    begin(SUM, 2);
    stamp_own_times();
    stop_exposing(0, 2);
    DURING(MAX_AGE, PASSED | REFUSED, 20);
    DURING(MINUTE, REFUSED, 0);
    restart();
    DURING(MAX_AGE + POLL_PERIOD, PASSED | REFUSED, 20);
    DURING(2 * MINUTE, REFUSED, 0);
}

TEST(a_dead_sender_stays_refused_for_a_day)
{
    begin(SUM, 3);
    set_pods(0, 3, POD_GONE);
    DURING(MAX_AGE, PASSED | REFUSED, 30);
    DURING(DAY - 2 * MAX_AGE, REFUSED, 0);
    assert_int_equal(store_series_count(guard_store(poller.guard)), 0);
    DURING(2 * MAX_AGE, REFUSED | PASSED, 0);
    DURING(MINUTE, PASSED, 0);
}

TEST(a_rollout_whose_pods_fail_their_last_scrape_is_not_refused)
{
    const char *const queries[] = {SUM, RATE};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        begin(queries[i], 3);
        for (size_t pod = 0; pod < 9; pod++) {
            add_pods(1, INTERVAL);
            DURING(INTERVAL, PASSED | HELD, 20);
            set_pods(pod, 1, POD_FAILING);
            DURING(INTERVAL, PASSED | HELD, 20);
            set_pods(pod, 1, POD_LEAVING);
        }
        DURING(MAX_AGE, PASSED | HELD, 20);
        assert_float_equal(DURING(HOUR, PASSED, 30).value, 30, 0);
    }
}

TEST(scaling_down_to_zero_and_back_passes_and_frees_the_series)
{
    const char *const queries[] = {SUM, RATE};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        begin(queries[i], 10);
        set_pods(2, 8, POD_LEAVING);
        assert_float_equal(DURING(2 * MINUTE, PASSED, 20).value, 20, 0);
        set_pods(0, 2, POD_LEAVING);
        assert_float_equal(DURING(2 * MINUTE, PASSED, 0).value, 0, 0);
        restart();
        DURING(MINUTE, PASSED, 0);
        set_pods(0, 1, POD_ANSWERING);
        DURING(2 * MINUTE, PASSED, 0);
        set_pods(0, 1, POD_LEAVING);
        DURING(15 * MINUTE, PASSED, 0);
        assert_int_equal(store_series_count(guard_store(poller.guard)), 0);
    }
}

TEST(series_with_their_own_timestamps_end_without_markers)
{
    begin(RATE, 10);
    stamp_own_times();
    stop_exposing(2, 8);
    assert_float_equal(DURING(20 * MINUTE, PASSED, 20).value, 20, 0);
    assert_int_equal(store_series_count(guard_store(poller.guard)), 2);
}

TEST(a_series_that_ended_before_its_target_failed_is_not_awaited)
{
    begin(SUM, 1);
    stop_exposing(0, 1);
    DURING(MINUTE, PASSED, 0);
    set_pods(0, 1, POD_FAILING);
    for (int i = 0; i < 10; i++) {
        DURING(4 * MINUTE, PASSED, 0);
        restart();
    }
}

TEST(slow_scrapes_are_not_refused_from_the_first_on)
{
    begin_empty(SUM);
    add_pods(3, 2 * MINUTE);
    for (int i = 0; i < 10; i++) {
        DURING(3 * MINUTE + 10 * SECOND, PASSED, 0);
        restart();
    }
    set_pods(0, 3, POD_FAILING);
    DURING(6 * MINUTE, PASSED | HELD, 30);
    DURING(2 * MINUTE, HELD | REFUSED, 30);
    DURING(HOUR, REFUSED, 0);
}

TEST(late_samples_are_not_refused_until_they_stop)
{
    begin_empty(SUM);
    poller.delay = 2 * MINUTE;
    add_pods(3, INTERVAL);
    stamp_own_times();
    DURING(10 * MINUTE, PASSED, 0);
    restart();
    const struct outcome late = DURING(HOUR, PASSED, 30);
    assert_in_range(world.now - late.losses.origin, 2 * MINUTE, 2 * MINUTE + INTERVAL);
    stop_exposing(0, 3);
    DURING(poller.delay + MAX_AGE + INTERVAL, PASSED | REFUSED, 30);
    DURING(3 * MINUTE, REFUSED, 0);
}

TEST(a_marker_is_no_end_until_its_up_has_been_read)
{
    begin(SUM, 2);
    struct arena arena = {0};
    const struct wanted earlier = guard_wants_targets(poller.guard, world.now, &arena);
    set_pods(0, 1, POD_FAILING);
    world_advance(&world, INTERVAL);
    poller_read_series(&poller);
    guard_finish_look(poller.guard, &earlier, world.now);
    assert_int_equal(guard_assess(poller.guard, world.now).counts.held, 1);
    DURING(2 * MINUTE, HELD | REFUSED, 20);
    arena_free(&arena);
}

TEST(a_healthy_look_is_one_short_read_and_none_is_made_in_vain)
{
    begin(SUM, 1);
    /* Polls then come just after each scrape, and none within the margin before it. */
    world_advance(&world, SECOND);
    poller.read_count = poller.sample_count = 0;
    DURING(100 * INTERVAL, PASSED, 10);
    assert_in_range(poller.read_count, 100, 101);
    assert_in_range(poller.sample_count, 100, 5 * 100);
}

TEST(one_dead_series_does_not_lengthen_the_reads_of_the_others)
{
    begin(SUM, 100);
    set_pods(0, 1, POD_GONE);
    DURING(4 * MINUTE, PASSED, 990);
    poller.sample_count = 0;
    DURING(POLL_PERIOD, PASSED, 990);
    assert_in_range(poller.sample_count, 100, 5 * 100);
}

#define SEEDS 20
#define STEPS 40

static size_t any_pod(void)
{
    return (size_t)random_below(&seed, (int64_t)world.pods.count);
}

static millis any_wait(millis longest)
{
    return POLL_PERIOD + random_below(&seed, longest);
}

TEST(no_clean_change_is_ever_held_or_refused)
{
    for (uint64_t first = 1; first <= SEEDS; first++) {
        seed = first;
        begin(first % 2 ? SUM : RATE, 3);
        for (int step = 0; step < STEPS; step++) {
            struct pod *pod = world.pods.items[any_pod()];
            switch (random_below(&seed, 6)) {
            case 0:
                add_pods(1, (5 + random_below(&seed, 116)) * SECOND);
                break;
            case 1:
                pod->state = pod->state == POD_ANSWERING ? POD_LEAVING : pod->state;
                break;
            case 2:
                ARRAY_EACH(metric, &pod->metrics) {
                    (*metric)->is_exposed = !(*metric)->is_exposed;
                }
                break;
            case 3:
                restart();
                break;
            default:
                world_advance(&world, any_wait(random_below(&seed, 4) ? MINUTE : 25 * MINUTE));
            }
            DURING(any_wait(MINUTE), PASSED, 0);
        }
    }
}

TEST(no_fault_shorter_than_the_ttl_lowers_a_sum)
{
    for (uint64_t first = 1; first <= SEEDS; first++) {
        seed = first;
        begin(SUM, 5);
        for (int episode = 0; episode < 4; episode++) {
            for (int step = 0; step < 5; step++) {
                switch (random_below(&seed, 6)) {
                case 0:
                    restart();
                    break;
                case 1:
                    world_stop(&world, false);
                    world_advance(&world, any_wait(INTERVAL));
                    world.is_stopped = false;
                    break;
                default:
                    set_pods(any_pod(), 1, random_below(&seed, 3) ? POD_FAILING : POD_ANSWERING);
                }
                DURING(any_wait(2 * INTERVAL), PASSED | HELD | REFUSED, 50);
            }
            set_pods(0, 5, POD_ANSWERING);
            DURING(INTERVAL, PASSED | HELD | REFUSED, 50);
            DURING(MINUTE, PASSED, 50);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_pod_is_held_then_refused_then_written_off),
        cmocka_unit_test(a_tenth_may_be_missing_and_no_more),
        cmocka_unit_test(scaling_up_is_not_blocked),
        cmocka_unit_test(pods_that_fail_in_turn_do_not_lower_the_baseline),
        cmocka_unit_test(targets_that_stay_down_stay_refused_across_restarts),
        cmocka_unit_test(the_first_answers_after_an_outage_are_whole),
        cmocka_unit_test(one_failed_scrape_does_not_empty_a_short_rate),
        cmocka_unit_test(a_frozen_exporter_is_refused),
        cmocka_unit_test(a_dead_sender_stays_refused_for_a_day),
        cmocka_unit_test(a_rollout_whose_pods_fail_their_last_scrape_is_not_refused),
        cmocka_unit_test(scaling_down_to_zero_and_back_passes_and_frees_the_series),
        cmocka_unit_test(series_with_their_own_timestamps_end_without_markers),
        cmocka_unit_test(a_series_that_ended_before_its_target_failed_is_not_awaited),
        cmocka_unit_test(slow_scrapes_are_not_refused_from_the_first_on),
        cmocka_unit_test(late_samples_are_not_refused_until_they_stop),
        cmocka_unit_test(a_marker_is_no_end_until_its_up_has_been_read),
        cmocka_unit_test(a_healthy_look_is_one_short_read_and_none_is_made_in_vain),
        cmocka_unit_test(one_dead_series_does_not_lengthen_the_reads_of_the_others),
        cmocka_unit_test(no_clean_change_is_ever_held_or_refused),
        cmocka_unit_test(no_fault_shorter_than_the_ttl_lowers_a_sum),
    };
    return cmocka_run_group_tests(tests, NULL, end);
}
