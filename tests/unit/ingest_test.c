/* What is read and when, on a virtual clock. */
#include "../../src/ingest/visits.h"
#include "freshet/promql/query.h"
#include "promql_fixture.h"
#include "unit.h"

#define START (1000 * DAY)
#define HISTORY (10 * MINUTE)
#define INTERVAL (15 * SECOND)

struct bench {
    struct arena arena;
    struct ARRAY(struct promql_query *) queries;
    struct subscriber subscriber;
    struct wheel *wheel;
    struct store *store;
    struct sweeps sweeps;
    struct visits visits;
    millis now;
};

static const struct pace pace = {INTERVAL, INTERVAL};

static void ignore_added(struct subscriber *subscriber, const struct series *series)
{
    (void)subscriber;
    (void)series;
}

/* The selectors end with NULL. */
static void set_up(struct bench *bench, const char *const *selectors)
{
    *bench = (struct bench){.subscriber.added = ignore_added, .now = START};
    bench->wheel = wheel_new(START);
    bench->store = store_new(bench->wheel, SIZE_MAX);
    for (; *selectors; selectors++) {
        struct error error;
        struct promql_query *query = promql_parse(text_of(*selectors), &error);
        REQUIRE(query);
        ARENA_PUSH(&bench->arena, &bench->queries, query);
        store_subscribe(bench->store, promql_as_input(query)->selector,
                        (struct retention){.history = HISTORY, .ttl = HOUR}, &bench->subscriber);
    }
    bench->sweeps = sweeps_build(store_feeds(bench->store), &bench->arena);
    visits_init(&bench->visits, bench->store, bench->wheel);
}

static void tear_down(struct bench *bench)
{
    visits_release(&bench->visits, bench->store);
    store_free(bench->store);
    wheel_free(bench->wheel);
    ARRAY_EACH(query, &bench->queries) {
        promql_free(*query);
    }
    arena_free(&bench->arena);
}

static struct sweep_plan next_plan(struct bench *bench)
{
    for (;; bench->now += WHEEL_TICK) {
        struct sweep_plan plan = sweeps_plan(&bench->sweeps, pace, bench->now, &bench->arena);
        if (plan.reads.count > 0) {
            return plan;
        }
    }
}

static void succeed(struct bench *bench, const struct sweep_plan *plan, millis took)
{
    sweeps_done(&bench->sweeps, plan, pace, false, bench->now, took);
    bench->now += took;
}

static void read_history(struct bench *bench)
{
    const struct sweep_plan plan = next_plan(bench);
    assert_int_equal(plan.sweeps.count, bench->sweeps.count);
    succeed(bench, &plan, 0);
}

static bool includes(const struct sweep_plan *plan, const struct sweep *sweep)
{
    ARRAY_EACH(each, &plan->sweeps) {
        if (*each == sweep) {
            return true;
        }
    }
    return false;
}

static void assert_selector(const struct selector *selector, const char *expected)
{
    struct buffer text = {0};
    selector_write(&text, selector);
    assert_string_equal(buffer_text(&text).data, expected);
    buffer_free(&text);
}

TEST(selectors_that_differ_only_in_values_share_a_sweep)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"queue{model='b'}", "queue{model='a'}", "queue{model!='a'}",
                                    "load{model='a'}", NULL});
    assert_int_equal(bench.sweeps.count, 4);
    size_t merged = 0;
    ARRAY_EACH(sweep, &bench.sweeps) {
        if (sweep->feeds.count > 1) {
            assert_selector(&sweep->selector, "{__name__=\"queue\",model=~\"a|b\"}");
            merged++;
        }
    }
    assert_int_equal(merged, 1);
    tear_down(&bench);
}

TEST(each_sweep_overlaps_the_last_and_comes_within_an_interval)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"queue", "load", NULL});
    assert_true(sweeps_lack_history(&bench.sweeps));
    struct sweep_plan plan = next_plan(&bench);
    assert_int_equal(plan.intake, INTAKE_HISTORY);
    assert_ptr_equal(plan.sweeps.items[0], bench.sweeps.items);
    assert_int_equal(plan.reads.items[0].since, START - HISTORY);
    succeed(&bench, &plan, 0);
    assert_false(sweeps_lack_history(&bench.sweeps));

    for (uint64_t seed = 1; bench.now < START + 5 * MINUTE;) {
        plan = next_plan(&bench);
        assert_int_equal(plan.intake, INTAKE_RECENT);
        for (size_t i = 0; i < plan.reads.count; i++) {
            assert_true(plan.reads.items[i].since <= plan.sweeps.items[i]->swept_at - 4 * INTERVAL);
        }
        ARRAY_EACH(sweep, &bench.sweeps) {
            assert_true(bench.now - sweep->swept_at <= INTERVAL);
        }
        succeed(&bench, &plan, random_below(&seed, SECOND));
    }
    tear_down(&bench);
}

TEST(a_slow_upstream_rests_for_as_long_as_it_has_worked)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"queue", NULL});
    read_history(&bench);
    const struct sweep_plan plan = next_plan(&bench);
    succeed(&bench, &plan, 20 * SECOND);
    assert_true(plan.sweeps.items[0]->due_at >= bench.now + 20 * SECOND);
    tear_down(&bench);
}

TEST(in_an_outage_only_up_is_tried_and_ever_less_often)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"queue", "load", NULL});
    read_history(&bench);
    struct sweep_plan plan = next_plan(&bench);
    assert_int_equal(sweeps_failed(&bench.sweeps, &plan, bench.now), SETBACK_NEW);

    millis wait = 0;
    for (int attempt = 0; attempt < 100; attempt++) {
        millis failed_at = bench.now;
        sweeps_doubt(&bench.sweeps, bench.now);
        plan = next_plan(&bench);
        assert_in_range(bench.now - failed_at, wait, attempt == 0 ? 0 : 4 * SECOND);
        wait = bench.now - failed_at;
        assert_true(plan.sweeps.count == 1 && includes(&plan, bench.sweeps.items));
        assert_int_equal(sweeps_failed(&bench.sweeps, &plan, bench.now), SETBACK_OUTAGE);
    }
    assert_true(wait >= SECOND);

    plan = next_plan(&bench);
    succeed(&bench, &plan, 0);
    millis ended_at = bench.now;
    plan = next_plan(&bench);
    assert_int_equal(bench.now, ended_at);
    assert_int_equal(plan.sweeps.count, 2);
    assert_true(plan.reads.items[0].since < START);
    tear_down(&bench);
}

TEST(selectors_that_keep_failing_are_no_outage_and_hold_up_no_other)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"a", "b", "c", NULL});
    const struct sweep *sweeps = bench.sweeps.items;
    while (bench.now < START + MINUTE) {
        const struct sweep_plan plan = next_plan(&bench);
        if (includes(&plan, &sweeps[1]) || includes(&plan, &sweeps[2])) {
            assert_int_equal(sweeps_failed(&bench.sweeps, &plan, bench.now),
                             bench.now == START && sweeps[0].swept_at == TIME_MIN ? SETBACK_NEW
                                                                                  : SETBACK_KNOWN);
        } else {
            succeed(&bench, &plan, 0);
        }
        assert_true(bench.now < START + 2 * SECOND || sweeps[3].swept_at > bench.now - INTERVAL);
    }
    tear_down(&bench);
}

TEST(another_replica_has_all_of_its_history_read_at_once)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"queue", NULL});
    read_history(&bench);
    sweeps_replace_all(&bench.sweeps);
    assert_true(sweeps_lack_history(&bench.sweeps));
    const struct sweep_plan plan = next_plan(&bench);
    assert_int_equal(bench.now, START);
    assert_int_equal(plan.intake, INTAKE_REPLACE);
    assert_int_equal(plan.reads.count, 2);
    assert_int_equal(plan.reads.items[1].since, START - HISTORY);
    tear_down(&bench);
}

static void add_scrapes(struct bench *bench, const char *series, millis last)
{
    struct sample samples[] = {{last - 2 * INTERVAL, 1}, {last - INTERVAL, 1}, {last, 1}};
    const struct batch_series scrapes = {fixture_labels(&bench->arena, text_of(series)),
                                         {samples, COUNT_OF(samples)}};
    store_add(bench->store, &scrapes, INTAKE_HISTORY, bench->now);
}

/* None if no visit is due by then. */
static struct reads next_visit(struct bench *bench, millis until)
{
    struct reads reads = {0};
    while (reads.count == 0 && bench->now < until) {
        bench->now += WHEEL_TICK;
        wheel_advance(bench->wheel, bench->now, SIZE_MAX);
        reads = visits_plan(&bench->visits, &bench->sweeps, &bench->arena);
    }
    return reads;
}

TEST(a_target_is_visited_from_when_its_scrape_is_due_until_it_is_given_up)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"queue", NULL});
    add_scrapes(&bench, "up{instance='a'}", START);
    add_scrapes(&bench, "queue{instance='a'}", START);
    add_scrapes(&bench, "up{instance='unwanted'}", START);
    bench.visits.is_open = true;

    struct reads reads = next_visit(&bench, START + HOUR);
    assert_in_range(bench.now, START + INTERVAL, START + INTERVAL + SECOND / 2);
    REQUIRE(reads.count == 2);
    assert_selector(&reads.items[1].selector, "{__name__=\"queue\",instance=~\"a\"}");
    assert_true(reads.items[1].since < START);
    assert_int_equal(visits_pace(&bench.visits).shortest, INTERVAL);

    /* The scrape is slow, so it is asked for again. */
    assert_int_equal(next_visit(&bench, bench.now + SECOND).count, 2);
    /* A sweep brings its `up` alone, so it is asked for once more, and then the next is awaited. */
    add_scrapes(&bench, "up{instance='a'}", START + INTERVAL);
    assert_int_equal(next_visit(&bench, bench.now + SECOND).count, 2);
    assert_int_equal(next_visit(&bench, START + 2 * INTERVAL - WHEEL_TICK).count, 0);
    assert_int_equal(next_visit(&bench, bench.now + SECOND).count, 2);

    while (bench.now < START + 4 * INTERVAL) {
        next_visit(&bench, START + 4 * INTERVAL);
    }
    assert_int_equal(next_visit(&bench, bench.now + SECOND).count, 2);
    store_read(bench.store, store_feeds(bench.store)->items[0], bench.now);
    assert_int_equal(next_visit(&bench, bench.now + 5 * MINUTE).count, 0);
    tear_down(&bench);
}

TEST(a_new_target_is_visited_at_once_and_none_while_visits_are_closed)
{
    struct bench bench;
    set_up(&bench, (const char *[]){"queue", NULL});
    bench.visits.is_open = true;
    add_scrapes(&bench, "up{instance='new'}", START);
    assert_int_equal(next_visit(&bench, START + 2 * WHEEL_TICK).count, 2);

    bench.visits.is_open = false;
    add_scrapes(&bench, "queue{instance='new'}", START);
    assert_int_equal(next_visit(&bench, START + 2 * INTERVAL).count, 0);
    tear_down(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selectors_that_differ_only_in_values_share_a_sweep),
        cmocka_unit_test(each_sweep_overlaps_the_last_and_comes_within_an_interval),
        cmocka_unit_test(a_slow_upstream_rests_for_as_long_as_it_has_worked),
        cmocka_unit_test(in_an_outage_only_up_is_tried_and_ever_less_often),
        cmocka_unit_test(selectors_that_keep_failing_are_no_outage_and_hold_up_no_other),
        cmocka_unit_test(another_replica_has_all_of_its_history_read_at_once),
        cmocka_unit_test(a_target_is_visited_from_when_its_scrape_is_due_until_it_is_given_up),
        cmocka_unit_test(a_new_target_is_visited_at_once_and_none_while_visits_are_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
