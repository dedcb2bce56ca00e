#include "freshet/signal/advice.h"

#include "unit.h"

#include <math.h>

#define START ((millis)1800000000000)
#define SCRAPE (15 * SECOND)

struct clock {
    millis period;
    millis phase;
};

/* A target scraped every 15 s, whose samples take `lag` to arrive, and up to two pollers. */
struct world {
    struct clock clocks[2];
    millis lag;
    millis jitter;
    millis retry_after; /* if set, every poll fails and is tried again */
    struct cadence cadence;
    millis elapsed;
};

static void poll_at(struct world *world, millis time)
{
    if (world->retry_after) {
        cadence_add(&world->cadence, (struct beat){time, NO_ORIGIN}, true, 0);
        cadence_add(&world->cadence, (struct beat){time + world->retry_after, NO_ORIGIN}, true, 0);
    } else {
        const struct beat beat = {time, time_floor(time - world->lag, SCRAPE)};
        cadence_add(&world->cadence, beat, false, SCRAPE + 3);
    }
}

static struct advice run_for(struct world *world, millis duration)
{
    for (millis end = world->elapsed + duration; world->elapsed < end; world->elapsed += 100) {
        for (size_t i = 0; i < 2; i++) {
            const struct clock *clock = &world->clocks[i];
            if (clock->period && world->elapsed % clock->period == clock->phase) {
                millis late = world->elapsed / 100 * 7919 % (world->jitter + 1);
                poll_at(world, START + world->elapsed + late);
            }
        }
    }
    return advice_for(&world->cadence, TIME_MIN);
}

TEST(equal_periods_are_flagged)
{
    for (millis phase = 0; phase < SCRAPE; phase += 100) {
        struct world world = {{{15 * SECOND, phase}}, .lag = 400, .jitter = 80};
        const struct advice advice = run_for(&world, 5 * MINUTE);
        assert_int_equal(advice.interval, 15 * SECOND);
        assert_int_equal(advice.poller_count, 1);
        assert_int_equal(advice.pollers[0].pace, PACE_EQUAL);
        assert_true(advice.pollers[0].is_hpa);
        assert_int_equal(advice.worst_age, 30 * SECOND);
        assert_int_equal(advice.recommended_period, 30 * SECOND);
        assert_int_equal(advice.recommended_window, 90 * SECOND);
        assert_in_range(advice.median_age, world.lag, advice.oldest_age);
        assert_in_range(advice.oldest_age, phase, SCRAPE + world.lag);
    }
}

TEST(a_fast_poller_meets_old_samples)
{
    struct world world = {.clocks = {{5 * SECOND, SECOND}}};
    const struct advice advice = run_for(&world, 20 * MINUTE);
    assert_int_equal(advice.pollers[0].pace, PACE_FASTER);
    assert_int_equal(advice.worst_age, 20 * SECOND);
    assert_true(fabs(advice.repeat_share - 2.0 / 3) < 0.01);
    assert_int_equal(advice.median_age, 6 * SECOND);
    assert_int_equal(advice.oldest_age, 11 * SECOND);
    assert_int_equal(advice.recommended_window, 90 * SECOND);
}

TEST(a_slow_poller_needs_a_longer_window)
{
    struct world world = {.clocks = {{MINUTE, 0}}};
    const struct advice advice = run_for(&world, 10 * MINUTE);
    assert_int_equal(advice.pollers[0].pace, PACE_SLOWER);
    assert_false(advice.pollers[0].is_hpa);
    assert_int_equal(advice.worst_age, 75 * SECOND);
    assert_int_equal(advice.recommended_window, 150 * SECOND);
    assert_true(advice.repeat_share == 0);
}

TEST(interleaved_pollers_are_told_apart)
{
    for (millis phase = 200; phase < 14900; phase += 100) {
        struct world world = {{{15 * SECOND, 0}, {30 * SECOND, phase}}, .jitter = 40};
        run_for(&world, 3 * MINUTE);
        for (int turn = 0; turn < 10; turn++) {
            const struct advice advice = run_for(&world, 7 * SECOND);
            assert_int_equal(advice.poller_count, 2);
            assert_true(advice.pollers[0].is_hpa && !advice.pollers[1].is_hpa);
            assert_int_equal(advice.pollers[0].worst_age, 30 * SECOND);
            assert_int_equal(advice.pollers[1].worst_age, 45 * SECOND);
            assert_int_equal(advice.worst_age, 45 * SECOND);
            assert_int_equal(advice.recommended_window, 90 * SECOND);
        }
    }
}

TEST(a_retry_is_no_poll)
{
    static const millis delays[] = {1, 2400};
    for (size_t i = 0; i < 2; i++) {
        struct world world = {.clocks = {{15 * SECOND, 0}}};
        run_for(&world, MINUTE);
        world.retry_after = delays[i];
        const struct advice advice = run_for(&world, 2 * MINUTE);
        assert_int_equal(world.cadence.count, 12);
        assert_int_equal(advice.poller_count, 1);
        assert_int_equal(advice.worst_age, 30 * SECOND);
    }
}

TEST(a_stray_or_stopped_poller_is_left_out)
{
    struct world world = {.clocks = {{15 * SECOND, 0}, {30 * SECOND, 4 * SECOND}}};
    run_for(&world, 5 * MINUTE);
    world.clocks[0].period = 0;
    run_for(&world, 2 * MINUTE + 10 * SECOND);
    poll_at(&world, START + world.elapsed);
    const struct advice advice = advice_for(&world.cadence, TIME_MIN);
    assert_int_equal(advice.poller_count, 1);
    assert_int_equal(advice.pollers[0].period, 30 * SECOND);
}

TEST(what_was_not_seen_is_unknown)
{
    struct world world = {.retry_after = 1};
    poll_at(&world, START);
    struct advice advice = advice_for(&world.cadence, TIME_MIN);
    assert_true(advice.interval < 0 && advice.longest_wait < 0 && advice.worst_age < 0);
    assert_true(advice.median_age < 0 && advice.recommended_window < 0);
    assert_true(isnan(advice.repeat_share));

    world.retry_after = 0;
    poll_at(&world, START + 20 * SECOND);
    advice = advice_for(&world.cadence, START + MINUTE);
    assert_int_equal(advice.poller_count, 0);
    assert_int_equal(advice.worst_age, 35 * SECOND);
    assert_true(advice.oldest_age < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_periods_are_flagged),
        cmocka_unit_test(a_fast_poller_meets_old_samples),
        cmocka_unit_test(a_slow_poller_needs_a_longer_window),
        cmocka_unit_test(interleaved_pollers_are_told_apart),
        cmocka_unit_test(a_retry_is_no_poll),
        cmocka_unit_test(a_stray_or_stopped_poller_is_left_out),
        cmocka_unit_test(what_was_not_seen_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
