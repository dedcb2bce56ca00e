/* How long, and how many, polled queries are remembered. */
#include "../../src/api/polls.h"
#include "unit.h"

#define START ((millis)1800000000 * SECOND)

static struct poll *add(struct polls *polls, const char *key, size_t limit, millis now)
{
    struct error error;
    struct promql_query *query = promql_parse(TEXT("queue"), &error);
    struct poll *poll = polls_add(polls, POLL_GUARDED, text_of(key), query, limit, now);
    if (poll) {
        poll->lookout.guard = guard_new(query, (struct guard_settings){.ttl = DAY}, polls->wheel);
    } else {
        promql_free(query);
    }
    return poll;
}

static void answer(struct poll *poll, millis now)
{
    poll_record(poll, &(struct reply){REPLY_PASSED, .status = 200, .now = now, .origin = now});
}

static bool give_series(struct poll *poll, millis now)
{
    struct batch batch = {0};
    batch_add(&batch, labels_set(&batch.arena, (struct labels){0}, LABEL_NAME, TEXT("queue")),
              &(struct sample){now, 1}, 1);
    guard_take(poll->lookout.guard, &batch, INTAKE_HISTORY, now);
    batch_free(&batch);
    return poll_count_series(poll);
}

static bool is_known_at(struct polls *polls, const char *key, millis now)
{
    while (!polls_expire(polls, now)) {
    }
    return polls_find(polls, text_of(key)) != NULL;
}

TEST(idle_queries_expire_with_their_series)
{
    struct polls polls;
    polls_init(&polls, START);
    struct poll *once = add(&polls, "once", 10, START);
    struct poll *twice = add(&polls, "twice", 10, START);
    REQUIRE(once && twice && give_series(once, START) && give_series(twice, START));
    answer(once, START);
    answer(twice, START);
    answer(twice, START + MINUTE);
    assert_int_equal(polls.series_count, 2);

    assert_true(is_known_at(&polls, "once", START + 4 * MINUTE));
    assert_false(is_known_at(&polls, "once", START + 6 * MINUTE));
    assert_true(is_known_at(&polls, "twice", START + 30 * MINUTE));
    assert_false(is_known_at(&polls, "twice", START + 32 * MINUTE));
    assert_int_equal(polls.series_count, 0);
    assert_int_equal(polls.counts[POLL_GUARDED], 0);
    polls_release(&polls);
}

TEST(at_the_limit_only_an_idle_query_makes_way)
{
    struct polls polls;
    polls_init(&polls, START);
    struct poll *busy = add(&polls, "busy", 2, START);
    REQUIRE(busy && add(&polls, "idle", 2, START));
    assert_null(add(&polls, "new", 2, START + MINUTE));
    answer(busy, START + 2 * MINUTE);
    assert_non_null(add(&polls, "new", 2, START + 3 * MINUTE));
    assert_non_null(polls_find(&polls, TEXT("busy")));
    assert_null(polls_find(&polls, TEXT("idle")));
    polls_release(&polls);
}

TEST(the_series_of_all_guards_are_bounded)
{
    struct polls polls;
    polls_init(&polls, START);
    struct poll *large = add(&polls, "large", 10, START);
    struct poll *small = add(&polls, "small", 10, START);
    REQUIRE(large && small);
    polls.series_count = large->series_count = 1000000;
    assert_null(add(&polls, "new", 10, START));
    assert_true(poll_count_series(small));
    assert_false(give_series(small, START));
    assert_non_null(add(&polls, "new", 10, START + 3 * MINUTE));
    assert_int_equal(polls.series_count, 1);
    polls_release(&polls);
}

TEST(long_queries_reach_the_limit_sooner)
{
    struct buffer text = {0};
    for (size_t i = 0; i < 250; i++) {
        buffer_add_string(&text, "queue{pod=~'a.*'}+");
    }
    buffer_add_byte(&text, '1');
    struct polls polls;
    polls_init(&polls, START);
    struct promql_query *query;
    size_t key = 0;
    do {
        REQUIRE(key < 200);
        struct error error;
        REQUIRE(query = promql_parse(buffer_text(&text), &error));
        key++;
    } while (polls_add(&polls, POLL_GUARDED, (struct text){(char *)&key, sizeof key}, query, 10000,
                       START));
    promql_free(query);

    assert_true(polls.counts[POLL_GUARDED] > 50);
    assert_non_null(add(&polls, "new", 10000, START + 3 * MINUTE));
    polls_clear(&polls);
    assert_int_equal(polls.bytes[POLL_GUARDED], 0);
    polls_release(&polls);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_queries_expire_with_their_series),
        cmocka_unit_test(at_the_limit_only_an_idle_query_makes_way),
        cmocka_unit_test(the_series_of_all_guards_are_bounded),
        cmocka_unit_test(long_queries_reach_the_limit_sooner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
