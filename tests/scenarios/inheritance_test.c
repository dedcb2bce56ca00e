/* Reloads that take long enough for timers to fire between their steps. */
#include "../unit/unit.h"
#include "freshet/signal/inheritance.h"
#include "process.h"

#define INTERVAL (15 * SECOND)

/* The first signal only puts a step between the series and the groups of the second. */
static const char configuration[] =
    "signals:\n"
    "  - {name: first, input: unrelated, aggregation: sum}\n"
    "  - {name: total, input: queue, aggregation: sum, absent: zero, ttl: 1m}\n";

static void pass(struct world *world, struct process *process, millis duration)
{
    for (millis end = world->now + duration; world->now < end;) {
        world_advance(world, INTERVAL);
        process_read(process, NULL);
    }
}

static struct metric *expose_queue(struct world *world, struct pod *pod)
{
    struct metric *queue = world_metric(world, pod, "queue");
    world_expose(world, queue, 10, 0);
    return queue;
}

static void assert_idle(struct world *world, const struct process *process)
{
    struct elements elements;
    struct error error;
    if (!process_ask(process, "total", world->now, &world->arena, &elements, &error)) {
        fail_msg("%s", error.message);
    }
    REQUIRE(elements.count == 1);
    assert_true(elements.items[0].value == 0);
}

TEST(a_clean_end_that_falls_due_between_the_steps_still_outweighs_an_earlier_silence)
{
    struct world world = {.now = WORLD_START};
    struct pod *silent = world_pod(&world, TEXT("silent"), INTERVAL);
    expose_queue(&world, silent);
    struct metric *ending = expose_queue(&world, world_pod(&world, TEXT("ending"), INTERVAL));
    struct process old = process_start(&world, configuration);
    pass(&world, &old, 2 * MINUTE);
    silent->state = POD_GONE;
    pass(&world, &old, 15 * MINUTE);
    ending->is_exposed = false;
    pass(&world, &old, 2 * INTERVAL);

    struct process heir = process_start(&world, configuration);
    process_read(&heir, NULL);
    struct inheritance *inheritance = inheritance_new(heir.signals, old.signals);
    while (!inheritance_step(inheritance, 1, world.now)) {
        pass(&world, &old, MINUTE);
        process_read(&heir, NULL);
    }
    inheritance_free(inheritance);
    assert_idle(&world, &old);
    assert_idle(&world, &heir);

    /* Then it forgets again, all but the `up` of the pod that is still there. */
    pass(&world, &heir, 5 * MINUTE);
    assert_int_equal(store_series_count(signals_store(heir.signals)), 1);
    assert_idle(&world, &heir);
    process_stop(&old);
    process_stop(&heir);
    arena_free(&world.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_clean_end_that_falls_due_between_the_steps_still_outweighs_an_earlier_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
