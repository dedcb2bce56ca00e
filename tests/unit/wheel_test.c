#include "freshet/base/memory.h"
#include "freshet/base/wheel.h"

#include "unit.h"

#define START ((millis)1798871230123)

/* A timer, beside what a naive model says of it. */
struct modelled {
    struct timer timer;
    millis due;
    int fired;
    bool is_expected;
};

static void count_firing(struct timer *timer, millis now)
{
    struct modelled *modelled = CONTAINER_OF(timer, struct modelled, timer);
    assert_true(modelled->is_expected);
    assert_true(now >= modelled->due);
    modelled->is_expected = false;
    modelled->fired++;
}

static void arm(struct wheel *wheel, struct modelled *modelled, millis deadline, millis now)
{
    modelled->timer.fire = count_firing;
    modelled->is_expected = true;
    modelled->due = time_floor(time_max(deadline - 1, now), WHEEL_TICK) + WHEEL_TICK;
    wheel_arm(wheel, &modelled->timer, deadline);
}

TEST(agrees_with_a_naive_model)
{
    static const millis spans[] = {300, 10 * SECOND, 10 * MINUTE, DAY, 400 * DAY};
    struct modelled timers[200] = {0};
    uint64_t seed = 1;
    millis now = START;
    struct wheel *wheel = wheel_new(now);
    for (int step = 0; step < 50000; step++) {
        struct modelled *chosen = &timers[random_below(&seed, COUNT_OF(timers))];
        millis span = spans[random_below(&seed, step % 100 ? 3 : COUNT_OF(spans))];
        int64_t action = random_below(&seed, 10);
        if (action < 6) {
            arm(wheel, chosen, now + random_below(&seed, 20 * span) - 200, now);
        } else if (action < 7) {
            wheel_cancel(&chosen->timer);
            chosen->is_expected = false;
        } else {
            now += random_below(&seed, span);
            while (!wheel_advance(wheel, now, 3)) {
            }
        }
        for (size_t i = 0; i < COUNT_OF(timers); i++) {
            assert_int_equal(wheel_is_armed(&timers[i].timer), timers[i].is_expected);
            assert_true(!timers[i].is_expected || timers[i].due > now);
        }
    }
    assert_true(timers[0].fired > 10);
    wheel_free(wheel);
}

TEST(spreads_a_mass_expiry_over_calls)
{
    struct modelled timers[100] = {0};
    struct wheel *wheel = wheel_new(START);
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        arm(wheel, &timers[i], START + MINUTE, START);
    }
    int calls = 1;
    while (!wheel_advance(wheel, START + HOUR, 10)) {
        calls++;
    }
    assert_true(calls >= 10);
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        assert_int_equal(timers[i].fired, 1);
    }
    wheel_free(wheel);
}

TEST(fires_nothing_when_time_goes_back)
{
    struct modelled timer = {0};
    struct wheel *wheel = wheel_new(START);
    arm(wheel, &timer, START + SECOND, START);
    assert_true(wheel_advance(wheel, START - DAY, SIZE_MAX));
    assert_int_equal(timer.fired, 0);
    assert_true(wheel_advance(wheel, START + 2 * SECOND, SIZE_MAX));
    assert_int_equal(timer.fired, 1);
    wheel_free(wheel);
}

TEST(a_rewound_wheel_keeps_old_timers_and_fires_earlier_ones)
{
    struct wheel *wheel = wheel_new(START + DAY);
    struct modelled old = {0};
    struct modelled early = {0};
    arm(wheel, &old, START + DAY + SECOND, START + DAY);
    wheel_rewind(wheel, START);
    arm(wheel, &early, START + SECOND, START);
    assert_true(wheel_advance(wheel, START + 2 * SECOND, SIZE_MAX));
    assert_true(early.fired == 1 && old.fired == 0);
    assert_true(wheel_advance(wheel, START + DAY + 2 * SECOND, SIZE_MAX));
    assert_int_equal(old.fired, 1);
    wheel_free(wheel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_naive_model),
        cmocka_unit_test(spreads_a_mass_expiry_over_calls),
        cmocka_unit_test(fires_nothing_when_time_goes_back),
        cmocka_unit_test(a_rewound_wheel_keeps_old_timers_and_fires_earlier_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
