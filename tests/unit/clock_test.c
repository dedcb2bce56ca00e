#include "freshet/ingest/clock.h"
#include "unit.h"

#define EPOCH ((millis)1800000000000)

/* The true time is EPOCH + boot. */
struct world {
    struct clock clock;
    millis boot;
    millis wall_error;
};

static struct clock_reading reading_of(const struct world *world)
{
    return (struct clock_reading){world->boot, EPOCH + world->boot + world->wall_error};
}

static struct world world_start(void)
{
    struct world world = {.boot = HOUR};
    world.clock = clock_start(reading_of(&world));
    return world;
}

static millis lead(struct world *world)
{
    return clock_time(&world->clock, reading_of(world)) - EPOCH - world->boot;
}

static void hear_date(struct world *world, millis error)
{
    millis date = time_floor(EPOCH + world->boot + error, SECOND);
    clock_observe_date(&world->clock, reading_of(world), date, date + SECOND);
}

static void read_sample(struct world *world, millis error)
{
    clock_observe_sample(&world->clock, reading_of(world), EPOCH + world->boot + error);
}

static void receive_sample(struct world *world, millis error)
{
    clock_observe_sender(&world->clock, reading_of(world), EPOCH + world->boot + error);
}

TEST(a_step_back_is_reported_and_not_followed)
{
    struct world world = world_start();
    world.wall_error = -HOUR;
    assert_int_equal(lead(&world), 0);
    hear_date(&world, 0);
    assert_int_equal(lead(&world), 0);
    assert_int_equal(world.clock.skew, HOUR);
    assert_int_equal(world.clock.setbacks, 0);
}

TEST(a_step_forward_is_followed_until_both_clocks_deny_it)
{
    struct world world = world_start();
    world.wall_error = HOUR;
    assert_int_equal(lead(&world), HOUR);
    assert_int_equal(clock_earliest_time(&world.clock, reading_of(&world)), EPOCH + world.boot);
    hear_date(&world, 0);
    assert_int_equal(lead(&world), HOUR);
    assert_int_equal(world.clock.skew, SECOND - HOUR);

    world.wall_error = 0;
    assert_int_equal(lead(&world), HOUR);
    hear_date(&world, 0);
    assert_in_range(lead(&world), 0, SECOND);
    assert_int_equal(world.clock.skew, 0);
    assert_int_equal(world.clock.setbacks, 1);
}

TEST(an_upstream_that_was_ahead_is_followed_back_at_once)
{
    struct world world = world_start();
    hear_date(&world, HOUR);
    read_sample(&world, HOUR);
    assert_int_equal(lead(&world), HOUR);
    assert_int_equal(world.clock.skew, HOUR);
    hear_date(&world, 0);
    assert_in_range(lead(&world), 0, SECOND);
    assert_int_equal(world.clock.setbacks, 1);
}

TEST(samples_from_the_future_overrule_a_date_for_as_long_as_they_come)
{
    struct world world = world_start();
    read_sample(&world, MINUTE);
    for (millis end = world.boot + HOUR; world.boot < end; world.boot += 15 * SECOND) {
        read_sample(&world, MINUTE - 2 * SECOND);
        hear_date(&world, 0);
        assert_int_equal(lead(&world), MINUTE);
        assert_int_equal(world.clock.skew, MINUTE);
    }
    world.boot += CLOCK_MOST_AHEAD;
    hear_date(&world, 0);
    assert_in_range(lead(&world), 0, SECOND);
}

TEST(one_stray_sample_is_outlived_even_among_others_that_lead_a_little)
{
    struct world world = world_start();
    receive_sample(&world, CLOCK_MOST_AHEAD + 1);
    assert_int_equal(lead(&world), 0);
    receive_sample(&world, 4 * MINUTE);
    assert_int_equal(lead(&world), 4 * MINUTE);
    for (millis end = world.boot + 6 * MINUTE; world.boot < end; world.boot += SECOND) {
        receive_sample(&world, 3 * SECOND);
    }
    assert_int_equal(lead(&world), 3 * SECOND);
    assert_int_equal(world.clock.skew, 3 * SECOND);
}

TEST(without_an_upstream_a_timely_sample_undoes_a_step_and_a_backlog_does_not)
{
    struct world world = world_start();
    world.wall_error = 30 * SECOND;
    assert_int_equal(lead(&world), 30 * SECOND);
    world.wall_error = 0;
    receive_sample(&world, -MINUTE);
    assert_int_equal(lead(&world), 30 * SECOND);
    receive_sample(&world, -3 * SECOND);
    assert_int_equal(lead(&world), 0);
    assert_int_equal(world.clock.setbacks, 1);

    world.wall_error = -HOUR;
    receive_sample(&world, -3 * SECOND);
    receive_sample(&world, -MINUTE);
    assert_int_equal(lead(&world), 0);
    assert_int_equal(world.clock.skew, HOUR);
}

TEST(while_one_clock_is_right_the_time_is_never_early)
{
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        struct world world = world_start();
        millis upstream_error = 0;
        millis *error = round % 2 ? &upstream_error : &world.wall_error;
        for (int step = 0; step < 500; step++) {
            world.boot += random_below(&seed, 20 * SECOND);
            if (random_below(&seed, 10) == 0) {
                *error = random_below(&seed, 2) * (random_below(&seed, 2 * HOUR) - HOUR);
            }
            if (random_below(&seed, 2)) {
                hear_date(&world, upstream_error);
                read_sample(&world, upstream_error - random_below(&seed, 20 * SECOND));
            }
            assert_true(lead(&world) >= 0);
            assert_true(clock_earliest_time(&world.clock, reading_of(&world)) <=
                        EPOCH + world.boot + SECOND);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_back_is_reported_and_not_followed),
        cmocka_unit_test(a_step_forward_is_followed_until_both_clocks_deny_it),
        cmocka_unit_test(an_upstream_that_was_ahead_is_followed_back_at_once),
        cmocka_unit_test(samples_from_the_future_overrule_a_date_for_as_long_as_they_come),
        cmocka_unit_test(one_stray_sample_is_outlived_even_among_others_that_lead_a_little),
        cmocka_unit_test(without_an_upstream_a_timely_sample_undoes_a_step_and_a_backlog_does_not),
        cmocka_unit_test(while_one_clock_is_right_the_time_is_never_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
