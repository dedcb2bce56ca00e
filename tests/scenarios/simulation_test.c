/* Random faults and churn on a virtual clock, with the promises that must hold through them all. */
#include "../unit/unit.h"
#include "freshet/signal/report.h"
#include "process.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_SEEDS 16
#define DURATION (15 * MINUTE)
#define LOAD 10

/* For so long after an outage, a process that saw it knows more than the samples tell. */
#define SETTLING_TIME (100 * SECOND)

static const char configuration[] =
    "history: 8m\n"
    "signals:\n"
    "- {name: total, input: load, aggregation: sum, ttl: 2m}\n"
    "- {name: flow, input: 'rate(served[1m])', aggregation: sum, ttl: 2m}\n"
    "- {name: smooth, input: load, aggregation: sum, window: 20s, ttl: 2m}\n"
    "- {name: wanted, input: load, aggregation: sum, window: 20s, ttl: 2m,\n"
    "   replicas: {target: 10}}\n"
    "- {name: gated, input: load, aggregation: sum, backend: [pod], ready: ready, ttl: 2m}\n"
    "- {name: oldest, input: clock, aggregation: min, max_age: 45s, ttl: 2m}\n"
    "- {name: each, input: load, aggregation: sum, by: [pod], ttl: 2m}\n";

/* The replica count comes last, so that it can be left out. */
static const char *const totals[] = {"total", "flow", "smooth", "gated", "wanted * 10"};

struct simulation {
    uint64_t first_seed;
    uint64_t seed;
    bool has_churn; /* without it the pods and their load never change */
    millis interval;
    struct world world;
    struct process process;
    struct arena scratch;
    millis returns_at;  /* the upstream, from an outage */
    millis calm_until;  /* no pod fails before then, because none that is unseen can be missed */
    millis agrees_from; /* before then, the process knows more than the upstream still does */
    millis panic_since;
    millis long_panic_at; /* such a panic can outlast the samples that began it */
    size_t answers;
    size_t comparisons;
};

static bool one_in(struct simulation *simulation, int64_t odds)
{
    return random_below(&simulation->seed, odds) == 0;
}

static void set_load(struct world *world, struct pod *pod, double load)
{
    struct metric *served = world_metric(world, pod, "served");
    world_expose(world, served, metric_value(served, world->now), load);
    world_expose(world, world_metric(world, pod, "load"), load, 0);
}

static void add_pod(struct simulation *simulation)
{
    struct world *world = &simulation->world;
    const char *name = arena_printf(&world->arena, "p%zu", world->pods.count);
    struct pod *pod = world_pod(world, text_of(name), simulation->interval);
    set_load(world, pod, LOAD);
    world_expose(world, world_metric(world, pod, "ready"), 1, 0);
    /* Its value is the time of its sample, so an answer shows how old it really is. */
    world_expose(world, world_metric(world, pod, "clock"), (double)world->now, SECOND);
}

static void disturb_pod(struct simulation *simulation, struct pod *pod)
{
    if (pod->state == POD_FAILING && one_in(simulation, 40)) {
        pod->state = POD_ANSWERING;
    } else if (simulation->world.now > simulation->calm_until && one_in(simulation, 200)) {
        pod->state = POD_FAILING;
    } else if (simulation->has_churn && one_in(simulation, 300)) {
        pod->state = one_in(simulation, 8) ? POD_GONE : POD_LEAVING;
    } else if (simulation->has_churn && one_in(simulation, 60)) {
        int64_t most = one_in(simulation, 8) ? 200 : 20;
        set_load(&simulation->world, pod, (double)random_below(&simulation->seed, most));
    }
}

static void begin_outage(struct simulation *simulation)
{
    struct world *world = &simulation->world;
    millis longest = one_in(simulation, 4) ? 4 * MINUTE : MINUTE;
    simulation->returns_at = world->now + SECOND + random_below(&simulation->seed, longest);
    if (one_in(simulation, 3)) {
        world->is_cut_off = true;
        return;
    }
    bool loses_data = one_in(simulation, 3);
    simulation->agrees_from =
        time_max(simulation->agrees_from, simulation->returns_at + SETTLING_TIME);
    if (loses_data) {
        /* A sample that is late now would never come. */
        process_read(&simulation->process, NULL);
        simulation->calm_until = simulation->returns_at + 3 * simulation->interval;
        simulation->agrees_from = simulation->returns_at + 8 * MINUTE;
        ARRAY_EACH(pod, &world->pods) {
            (*pod)->state = (*pod)->state == POD_FAILING ? POD_ANSWERING : (*pod)->state;
        }
    }
    world_stop(world, loses_data);
}

static void disturb(struct simulation *simulation)
{
    struct world *world = &simulation->world;
    ARRAY_EACH(pod, &world->pods) {
        if (pod != world->pods.items && (*pod)->state <= POD_FAILING) {
            disturb_pod(simulation, *pod);
        }
    }
    if (simulation->has_churn && one_in(simulation, 50)) {
        add_pod(simulation);
    }
    if (world->now >= simulation->returns_at) {
        world->is_stopped = world->is_cut_off = false;
        if (world->now > simulation->calm_until + MINUTE && one_in(simulation, 200)) {
            begin_outage(simulation);
        }
    }
    if (one_in(simulation, 300)) {
        process_stop(&simulation->process);
        simulation->process = process_start(world, configuration);
    }
}

/* The value is NaN if it is refused. */
static struct element ask(struct simulation *simulation, const struct process *process,
                          const char *query)
{
    struct elements elements;
    struct error error;
    if (!process_ask(process, query, simulation->world.now, &simulation->scratch, &elements,
                     &error)) {
        return (struct element){.value = NAN};
    }
    REQUIRE(elements.count == 1);
    return elements.items[0];
}

static void insist(const struct simulation *simulation, bool holds, const char *promise,
                   const char *query, double got, double expected)
{
    if (!holds) {
        fail_msg("seed %" PRIu64 ", at %s: %s: %s is %.15g against %.15g", simulation->first_seed,
                 time_describe(simulation->world.now - WORLD_START).text, promise, query, got,
                 expected);
    }
}

static bool may_be_in_panic(struct simulation *simulation)
{
    struct arena *arena = &simulation->scratch;
    struct signal *signal = signals_find(simulation->process.signals, TEXT("wanted"));
    struct labels labels = labels_set(arena, (struct labels){0}, LABEL_NAME, TEXT("wanted"));
    struct explanation explanation = signal_explain(signal, labels, simulation->world.now, arena);
    size_t count = explanation.steps.count;
    return count == 0 ||
           !text_starts_with(text_of(explanation.steps.items[count - 1]), "replicas =");
}

static void check_answers(struct simulation *simulation)
{
    struct element oldest = ask(simulation, &simulation->process, "oldest");
    double origin = (double)oldest.evidence.origin;
    double limit = (double)(simulation->world.now - 45 * SECOND);
    insist(simulation, isnan(oldest.value) || (fabs(oldest.value - origin) < 1 && origin >= limit),
           "true to its stamp", "oldest", oldest.value, origin);

    if (!may_be_in_panic(simulation)) {
        simulation->panic_since = simulation->world.now;
    } else if (simulation->world.now - simulation->panic_since > 40 * SECOND) {
        simulation->long_panic_at = simulation->world.now;
    }
    double truth = LOAD * (double)(simulation->world.pods.count - 1);
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        double value = ask(simulation, &simulation->process, totals[i]).value;
        simulation->answers += !isnan(value);
        insist(simulation, simulation->has_churn || !(value < 0.999 * truth), "no fault lowers it",
               totals[i], value, truth);
    }
}

/* Ends the other process. */
static void compare(struct simulation *simulation, struct process other, const char *promise)
{
    bool is_long_panic = simulation->world.now < simulation->long_panic_at + MINUTE;
    for (size_t i = 0; i < COUNT_OF(totals) - is_long_panic; i++) {
        double ours = ask(simulation, &simulation->process, totals[i]).value;
        double theirs = ask(simulation, &other, totals[i]).value;
        bool agrees = isnan(theirs) ? isnan(ours) : fabs(ours - theirs) < 1e-6;
        simulation->comparisons += !isnan(theirs);
        insist(simulation, agrees, promise, totals[i], theirs, ours);
    }
    process_stop(&other);
}

static void check_agreement(struct simulation *simulation)
{
    const struct world *world = &simulation->world;
    compare(simulation, process_inherit(&simulation->process, configuration),
            "remembered answers hold");
    if (world->now >= simulation->agrees_from && !world->is_stopped && !world->is_cut_off) {
        process_read(&simulation->process, NULL);
        struct process restarted = process_start(world, configuration);
        process_read(&restarted, NULL);
        wheel_advance(restarted.wheel, world->now + WHEEL_TICK, SIZE_MAX);
        compare(simulation, restarted, "a restarted process agrees");
    }
}

static void check_drains(struct simulation *simulation)
{
    struct world *world = &simulation->world;
    world->is_stopped = world->is_cut_off = false;
    ARRAY_EACH(pod, &world->pods) {
        (*pod)->state = (*pod)->state == POD_GONE ? POD_GONE : POD_LEAVING;
    }
    for (millis end = world->now + 10 * MINUTE; world->now < end;) {
        world_advance(world, 5 * SECOND);
        process_read(&simulation->process, NULL);
    }
    assert_int_equal(store_series_count(signals_store(simulation->process.signals)), 0);

    world_advance(world, DAY);
    process_read(&simulation->process, NULL);
    struct group_reports reports = {0};
    size_t cursor = 0;
    signal_report(signals_find(simulation->process.signals, TEXT("each")), NULL, &cursor, SIZE_MAX,
                  world->now, &simulation->scratch, &reports);
    REQUIRE(reports.count == 1);
    assert_int_equal(labels_get(reports.items[0].element.labels, TEXT("pod")).length, 0);
}

static void simulate(struct simulation *simulation)
{
    struct world *world = &simulation->world;
    simulation->interval = (1 + random_below(&simulation->seed, 3)) * 5 * SECOND;
    simulation->calm_until = world->now + 3 * simulation->interval;
    simulation->process = process_start(world, configuration);
    world_pod(world, TEXT("prometheus"), simulation->interval);
    for (int64_t count = 1 + random_below(&simulation->seed, 6); count > 0; count--) {
        add_pod(simulation);
    }
    while (world->now < WORLD_START + DURATION) {
        disturb(simulation);
        world_advance(world, SECOND);
        process_read(&simulation->process, &simulation->seed);
        check_answers(simulation);
        if (one_in(simulation, 30)) {
            check_agreement(simulation);
        }
        arena_reset(&simulation->scratch);
    }
    check_drains(simulation);
    process_stop(&simulation->process);
    arena_free(&simulation->scratch);
    arena_free(&world->arena);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void simulate_seeds(bool has_churn)
{
    uint64_t first = setting("FRESHET_FIRST_SEED", 1);
    uint64_t count = setting("FRESHET_SEEDS", DEFAULT_SEEDS);
    size_t answers = 0;
    size_t comparisons = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct simulation simulation = {seed, seed, has_churn, .world.now = WORLD_START,
                                        .agrees_from = WORLD_START + SETTLING_TIME};
        simulate(&simulation);
        answers += simulation.answers;
        comparisons += simulation.comparisons;
    }
    /* Refusing everything would keep every other promise. */
    assert_true(answers > count * COUNT_OF(totals) * (DURATION / SECOND) / 3);
    assert_true(comparisons > count * COUNT_OF(totals));
}

TEST(faults_under_a_steady_load)
{
    simulate_seeds(false);
}

TEST(faults_and_churn)
{
    simulate_seeds(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_under_a_steady_load),
        cmocka_unit_test(faults_and_churn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
