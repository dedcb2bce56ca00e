#include "answer.h"

#include <math.h>

#define MOST_TERMS 8

#define STEP(...) ARENA_PUSH(arena, &explanation->steps, arena_printf(arena, __VA_ARGS__))

static int compare_backends(const void *a, const void *b)
{
    return labels_compare(((const struct backend_report *)a)->labels,
                          ((const struct backend_report *)b)->labels);
}

static void list_backends(const struct tally *tally, struct arena *arena,
                          struct backend_reports *out)
{
    struct survey survey = tally->survey;
    const struct cell *cell;
    LIST_FOREACH(cell, &survey.group->root.children, sibling) {
        struct backend backend = backend_assess(&survey, cell);
        const struct cell *leaf = cell;
        while (!tree_is_empty(leaf)) {
            leaf = LIST_FIRST(&leaf->children);
        }
        struct labels labels =
            index_backend_labels(survey.group->signal, series_labels(leaf->item), arena);
        ARENA_PUSH(arena, out,
                   (struct backend_report){labels, backend.state, backend.target, backend.value,
                                           backend.weight, backend.origin});
    }
    ARRAY_SORT(out, compare_backends);
}

static const char *count_backends(uint32_t count, const char *adjective, struct arena *arena)
{
    return arena_printf(arena, "%u %s backend%s", count, adjective, count == 1 ? "" : "s");
}

/* As "60 × 2 + 90 × 1 = ", for a total of a few terms; else empty. */
static const char *spell_terms(const struct tally *tally, const struct backend_reports *backends,
                               struct arena *arena)
{
    enum aggregation aggregation = tally->survey.group->signal->settings->aggregation;
    bool is_weighted = aggregation == AGGREGATION_WEIGHTED_SUM;
    uint32_t count = tally->counting.count;
    const char *terms = NULL;
    if ((is_weighted || (aggregation == AGGREGATION_SUM && count > 1)) && count <= MOST_TERMS &&
        tally->residue == 0) {
        ARRAY_EACH(backend, backends) {
            if (state_counts(backend->state)) {
                terms = arena_printf(
                    arena, "%s%s%g%s", terms ? terms : "", terms ? " + " : "", backend->value,
                    is_weighted ? arena_printf(arena, " × %g", backend->weight) : "");
            }
        }
    }
    return terms ? arena_printf(arena, "%s = ", terms) : "";
}

static void explain_aggregation(const struct tally *tally, struct arena *arena,
                                struct explanation *explanation)
{
    static const char *const names[] = {
        [AGGREGATION_SUM] = "sum",      [AGGREGATION_WEIGHTED_SUM] = "sum of value × weight",
        [AGGREGATION_AVG] = "mean",     [AGGREGATION_MAX] = "largest",
        [AGGREGATION_MIN] = "smallest", [AGGREGATION_COUNT] = "count",
    };
    const struct signal_settings *settings = tally->survey.group->signal->settings;
    const struct sums *counting = &tally->counting;
    double value = tally_value(tally, counting, false);
    const char *backends = count_backends(counting->count, "counting", arena);
    if (counting->count > 0 && counting->weight == 0) {
        STEP("every weight is 0, so the plain mean of %s = %g", backends, value);
    } else if (settings->aggregation == AGGREGATION_AVG && counting->count > 0) {
        STEP("mean of %s = %g ÷ weight %g = %g", backends, value * (double)counting->weight,
             (double)counting->weight, value);
    } else if (counting->count > 0 || tally->residue > 0) {
        STEP("%s of %s = %s%g", names[settings->aggregation], backends,
             spell_terms(tally, &explanation->backends, arena), value);
    }
    if (tally->residue > 0 && (tally_is_total(tally) || settings->aggregation == AGGREGATION_AVG)) {
        STEP("that includes %g from counters that have ended but are still in the range",
             tally->residue);
    }
    if (tally_estimates(tally)) {
        double estimated = tally_value(tally, counting, true);
        STEP("the mean load is assumed for %s of weight %g: %g + %g = %g",
             count_backends(tally->estimable.count, "missing", arena),
             (double)tally->estimable.weight, value, estimated - value, estimated);
    }
}

static void explain_verdict(const struct signal_settings *settings, const struct verdict *verdict,
                            struct arena *arena, struct explanation *explanation)
{
    if (verdict->outcome == OUTCOME_ABSENT && settings->absent == ABSENT_ZERO) {
        STEP("no backend is there and ready, which `absent: zero` takes for no load");
    }
    if (!isnan(verdict->complete_value)) {
        STEP("held values fill the total no further than its last complete value, %g: %g",
             verdict->complete_value, verdict->value);
    }
    if (verdict->counts[STATE_MISSING] > 0) {
        STEP("coverage is %.0f%%, and min_coverage is %.0f%%", 100 * verdict->coverage,
             100 * settings->min_coverage);
    }
    if (!isnan(verdict->sound_value)) {
        STEP("the fresh backends alone %s the last sound value, %g",
             verdict->outcome == OUTCOME_VALUE ? "exceed" : "do not exceed", verdict->sound_value);
    }
}

static void explain_window(const struct signal_settings *settings, const struct answer *answer,
                           millis now, struct arena *arena, struct explanation *explanation)
{
    const struct windowed *windowed = &answer->windowed;
    STEP("mean of the %u buckets with a value in the last %s = %g", windowed->bucket_count,
         time_describe(settings->window).text, windowed->mean);
    if (windowed->panic.is_on) {
        STEP("in panic: the most that the panic window has asked for, %s ago = %g",
             time_describe(time_floor(now - windowed->panic.clock, SECOND)).text, windowed->value);
    } else if (settings->replicas.target > 0) {
        STEP("replicas = min(ceil(%g ÷ target %g), floor(%g × current %g)) = %g", windowed->mean,
             settings->replicas.target, settings->replicas.max_scale_up_rate,
             answer->verdict.current, windowed->value);
    }
}

static void explain_saturation(const struct signal *signal, struct labels labels, millis now,
                               struct arena *arena, struct explanation *explanation)
{
    ARRAY_EACH(threshold, &signal->settings->saturation) {
        struct signal *part = signals_find(signal->signals, threshold->signal);
        const struct selector selector = signal_group_selector(part, labels, arena);
        struct promql_vector vector;
        struct error error;
        if (signals_select(part, &selector, now, now, arena, &vector, &error) &&
            vector.elements.count == 1 && !vector.elements.items->evidence.refusal) {
            double value = vector.elements.items->value;
            STEP("%s: 100 × %g ÷ threshold %g = %g", threshold->signal.data, value,
                 threshold->value, 100 * value / threshold->value);
        } else {
            STEP("%s has no value", threshold->signal.data);
        }
    }
    STEP("the saturation is the largest of these");
}

struct explanation signal_explain(struct signal *signal, struct labels labels, millis now,
                                  struct arena *arena)
{
    const struct signal_settings *settings = signal->settings;
    struct explanation explanation = {0};
    struct group *group = index_find_group(signal, labels);
    if (settings->expr) {
        ARENA_PUSH(
            arena, &explanation.steps,
            arena_printf(arena, "computed as %.*s", TEXT_FORMAT(promql_text(settings->expr))));
    } else if (!settings->input) {
        explain_saturation(signal, labels, now, arena, &explanation);
    } else if (group) {
        const struct answer *answer = answer_of(group, now, now);
        struct tally tally;
        tally_take(group, (struct moment){.time = now}, &tally);
        list_backends(&tally, arena, &explanation.backends);
        explain_aggregation(&tally, arena, &explanation);
        explain_verdict(settings, &answer->verdict, arena, &explanation);
        if (settings->window && answer->verdict.outcome <= OUTCOME_ABSENT &&
            answer->windowed.bucket_count > 0) {
            explain_window(settings, answer, now, arena, &explanation);
        }
    }
    return explanation;
}
