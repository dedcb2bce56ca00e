#include "../../src/series/changes.h"
#include "freshet/series/store.h"
#include "unit.h"

#define SLOTS 300

static struct sample sample_in(size_t slot)
{
    return (struct sample){(millis)slot * SECOND, (double)slot};
}

/* Whatever was offered from the horizon on is there, in order, and little else. */
static void check_against(const struct series *series, const bool *was_offered, millis horizon)
{
    struct samples kept = samples_after(series_samples(series), horizon - 1);
    size_t next = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (was_offered[slot] && sample_in(slot).time >= horizon) {
            REQUIRE(next < kept.count);
            assert_int_equal(kept.items[next].time, sample_in(slot).time);
            assert_true(kept.items[next++].value == sample_in(slot).value);
        }
    }
    assert_int_equal(next, kept.count);
    for (size_t i = 1; i < series->count; i++) {
        assert_true(series->samples[i - 1].time < series->samples[i].time);
    }
    assert_true(series->count <= series->capacity && series->capacity < 100);
}

TEST(merging_agrees_with_a_naive_model)
{
    const struct retention retention = {.history = 30 * SECOND};
    for (uint64_t round = 0; round < 100; round++) {
        uint64_t seed = round;
        struct series series = {.retention = &retention};
        bool was_offered[SLOTS] = {false};
        for (size_t now = 20; now < SLOTS; now += (size_t)random_below(&seed, 4)) {
            struct sample incoming[21];
            size_t count = 0;
            millis earliest = TIME_MAX;
            for (size_t slot = now - (size_t)random_below(&seed, 21); slot <= now; slot++) {
                if (random_below(&seed, 3) == 0) {
                    incoming[count++] = sample_in(slot);
                    earliest =
                        was_offered[slot] ? earliest : time_min(earliest, sample_in(slot).time);
                    was_offered[slot] = true;
                }
            }
            millis time = sample_in(now).time;
            assert_int_equal(series_merge(&series, (struct samples){incoming, count}, time),
                             earliest);
            check_against(&series, was_offered, time - retention.history);
        }
        free(series.samples);
    }
}

static millis merge_one(struct series *series, struct sample sample)
{
    return series_merge(series, (struct samples){&sample, 1}, sample.time);
}

TEST(a_sample_replaces_a_marker_and_a_series_ends_once)
{
    struct series series = {.retention = &(struct retention){.history = MINUTE}};
    merge_one(&series, sample_in(1));
    assert_int_equal(merge_one(&series, sample_marker(2000)), 2000);
    assert_int_equal(merge_one(&series, sample_marker(3000)), TIME_MAX);
    assert_int_equal(merge_one(&series, sample_in(2)), 2000);
    assert_int_equal(merge_one(&series, sample_marker(2000)), TIME_MAX);
    REQUIRE(series.count == 2);
    assert_true(series.samples[1].value == 2);
    free(series.samples);
}

TEST(the_moment_a_target_went_down_is_never_trimmed)
{
    struct series *up = memory_new(1, sizeof *up);
    up->retention = &(struct retention){.history = 10 * SECOND};
    up->is_up = true;
    for (millis time = 0; time < SLOTS * SECOND; time += SECOND) {
        merge_one(up, (struct sample){time, time < 50 * SECOND});
    }
    assert_int_equal(up->samples[0].time, 50 * SECOND);
    assert_true(up->count < 30);
    free(up->samples);
    free(up);
}

TEST(the_log_of_changes_never_understates_one)
{
    struct changes changes = {0};
    millis times[SLOTS];
    uint64_t seed = 1;
    for (size_t version = 0; version < SLOTS; version++) {
        times[version] = ((millis)version * 2 - random_below(&seed, 4)) * SECOND;
        changes_add(&changes, times[version]);
    }
    millis earliest = TIME_MAX;
    assert_int_equal(changes_since(&changes, SLOTS), earliest);
    for (size_t version = SLOTS; version-- > 0;) {
        earliest = time_min(earliest, times[version]);
        millis logged = changes_since(&changes, version);
        assert_true(SLOTS - version < CHANGES_KEPT ? logged == earliest : logged <= earliest);
    }
}

static void ignore_added(struct subscriber *subscriber, const struct series *series)
{
    (void)subscriber;
    (void)series;
}

TEST(intake_decides_what_old_samples_do)
{
    struct arena arena = {0};
    struct wheel *wheel = wheel_new(HOUR);
    struct store *store = store_new(wheel, 10);
    struct matcher name = {MATCH_EQUAL, LABEL_NAME, TEXT("load"), NULL};
    const struct selector selector = {&name, 1, 1};
    const struct retention retention = {.history = 2 * HOUR, .ttl = MINUTE};
    struct subscriber subscriber = {ignore_added, NULL};
    assert_ptr_equal(store_subscribe(store, &selector, retention, &subscriber),
                     store_subscribe(store, &selector, retention, &subscriber));

    struct labels labels = labels_set(&arena, (struct labels){0}, LABEL_NAME, name.value);
    const struct sample ours[] = {sample_in(10), sample_in(20), sample_in(30)};
    store_add(store, &(struct batch_series){labels, {ours, 3}}, INTAKE_RECENT, HOUR);
    assert_null(store_find(store, labels));
    store_add(store, &(struct batch_series){labels, {ours, 3}}, INTAKE_HISTORY, HOUR);

    /* Another replica scrapes at another phase. */
    const struct sample theirs[] = {sample_in(23), sample_in(33)};
    uint64_t version = store_version(store);
    store_add(store, &(struct batch_series){labels, {theirs, 2}}, INTAKE_REPLACE, HOUR);
    const struct series *series = store_find(store, labels);
    REQUIRE(series && series->count == 3);
    assert_int_equal(series->samples[0].time, 10 * SECOND);
    assert_int_equal(series->samples[1].time, 23 * SECOND);
    assert_true(store_changed_since(store, version) <= 20 * SECOND);

    store_free(store);
    wheel_free(wheel);
    arena_free(&arena);
}

TEST(only_new_samples_arrive_and_their_longest_lag_is_kept_for_a_while)
{
    struct arena arena = {0};
    struct wheel *wheel = wheel_new(HOUR);
    struct store *store = store_new(wheel, 10);
    struct matcher name = {MATCH_EQUAL, LABEL_NAME, TEXT("load"), NULL};
    const struct selector selector = {&name, 1, 1};
    struct subscriber subscriber = {ignore_added, NULL};
    store_subscribe(store, &selector, (struct retention){.history = HOUR, .ttl = HOUR},
                    &subscriber);
    struct labels labels = labels_set(&arena, (struct labels){0}, LABEL_NAME, name.value);
    const struct sample all[] = {{HOUR - MINUTE, 1}, {HOUR, 1}, {HOUR + MINUTE, 1}};

    store_add(store, &(struct batch_series){labels, {all, 1}}, INTAKE_HISTORY, HOUR);
    assert_true(store_lag(store, HOUR) < 0);
    store_add(store, &(struct batch_series){labels, {all, 2}}, INTAKE_RECENT, HOUR + 300);
    store_add(store, &(struct batch_series){labels, {all, 2}}, INTAKE_RECENT, HOUR + 900);
    store_add(store, &(struct batch_series){labels, {all, 3}}, INTAKE_RECENT, HOUR + MINUTE + 100);
    assert_int_equal(store_arrivals(store), 3);
    assert_int_equal(store_lag(store, HOUR + MINUTE + STORE_LAG_SPAN), 300);
    assert_true(store_lag(store, HOUR + 2 * STORE_LAG_SPAN) < 0);

    store_free(store);
    wheel_free(wheel);
    arena_free(&arena);
}

static void note_removed(struct subscriber *subscriber, const struct series *series, millis now)
{
    (void)subscriber;
    (void)series;
    (void)now;
    function_called();
}

static struct labels load_of(struct arena *arena, size_t pod)
{
    struct labels name = labels_set(arena, (struct labels){0}, LABEL_NAME, TEXT("load"));
    return labels_set(arena, name, TEXT("pod"), text_of(arena_printf(arena, "%zu", pod)));
}

TEST(an_heir_misses_nothing_that_happens_between_its_steps)
{
    enum {
        AT_FIRST = 200,
        STEP = 5
    };
    struct arena arena = {0};
    struct matcher name = {MATCH_EQUAL, LABEL_NAME, TEXT("load"), NULL};
    const struct selector selector = {&name, 1, 1};
    const struct retention retention = {.history = DAY, .ttl = SECOND};
    struct subscriber subscriber = {ignore_added, note_removed};
    struct wheel *wheels[] = {wheel_new(0), wheel_new(0)};
    struct store *old = store_new(wheels[0], 1000);
    struct store *heir = store_new(wheels[1], 1000);
    struct feed *feed = store_subscribe(old, &selector, retention, &subscriber);
    const struct feed *heirs_feed = store_subscribe(heir, &selector, retention, &subscriber);
    store_begin_read(old, 0);
    size_t count = 0;
    const struct sample first = sample_in(0);
    for (; count < AT_FIRST; count++) {
        store_add(old, &(struct batch_series){load_of(&arena, count), {&first, 1}}, INTAKE_HISTORY,
                  0);
    }

    /* Between steps, one series gains a sample, one is new, and the others are long overdue. */
    store_name_heir(old, heir);
    uint64_t seed = 1;
    millis now = HOUR;
    for (size_t cursor = 0; !store_inherit_series(heir, old, &cursor, STEP, now); now += SECOND) {
        const size_t pods[] = {(size_t)random_below(&seed, (int64_t)count), count};
        count++;
        for (size_t i = 0; i < COUNT_OF(pods); i++) {
            const struct sample sample = {now, 1};
            store_add(old, &(struct batch_series){load_of(&arena, pods[i]), {&sample, 1}},
                      INTAKE_RECENT, now);
        }
        store_begin_read(old, now);
        store_read(old, feed, now);
        wheel_advance(wheels[0], now, SIZE_MAX);
    }
    store_inherit_reads(heir, old);
    store_name_heir(old, NULL);

    assert_true(count >= AT_FIRST + AT_FIRST / STEP);
    assert_int_equal(heirs_feed->read_at, feed->read_at);
    for (size_t pod = 0; pod < count; pod++) {
        const struct series *original = store_find(old, load_of(&arena, pod));
        const struct series *copy = store_find(heir, load_of(&arena, pod));
        REQUIRE(original && copy && copy->count == original->count);
        assert_memory_equal(copy->samples, original->samples, copy->count * sizeof *copy->samples);
    }

    expect_function_calls(note_removed, (int)count);
    store_read(old, feed, now + DAY);
    wheel_advance(wheels[0], now + DAY, SIZE_MAX);
    store_free(old);
    store_free(heir);
    wheel_free(wheels[0]);
    wheel_free(wheels[1]);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_agrees_with_a_naive_model),
        cmocka_unit_test(a_sample_replaces_a_marker_and_a_series_ends_once),
        cmocka_unit_test(the_moment_a_target_went_down_is_never_trimmed),
        cmocka_unit_test(the_log_of_changes_never_understates_one),
        cmocka_unit_test(intake_decides_what_old_samples_do),
        cmocka_unit_test(only_new_samples_arrive_and_their_longest_lag_is_kept_for_a_while),
        cmocka_unit_test(an_heir_misses_nothing_that_happens_between_its_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
