#include "answer.h"

#include <math.h>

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
    if (counting->count > 0 && counting->weight == 0) {
        STEP("every weight is 0, so the plain mean of %u backends = %g", counting->count, value);
    } else if (settings->aggregation == AGGREGATION_AVG && counting->count > 0) {
        STEP("mean of the %u backends that count = %g ÷ weight %g = %g", counting->count,
             value * (double)counting->weight, (double)counting->weight, value);
    } else if (counting->count > 0 || tally->residue > 0) {
        STEP("%s of the %u backends that count = %g", names[settings->aggregation], counting->count,
             value);
    }
    if (tally->residue > 0 && (tally_is_total(tally) || settings->aggregation == AGGREGATION_AVG)) {
        STEP("that includes %g from counters that have ended but are still in the range",
             tally->residue);
    }
    if (tally_estimates(tally)) {
        double estimated = tally_value(tally, counting, true);
        STEP("%u missing backends of weight %g carry the mean load: %g + %g = %g",
             tally->estimable.count, (double)tally->estimable.weight, value, estimated - value,
             estimated);
    }
}

static void explain_verdict(const struct signal_settings *settings, const struct verdict *verdict,
                            struct arena *arena, struct explanation *explanation)
{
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

static void explain_composite(const struct signal_settings *settings, struct arena *arena,
                              struct explanation *explanation)
{
    if (settings->expr) {
        STEP("%.*s", TEXT_FORMAT(promql_text(settings->expr)));
        return;
    }
    struct buffer parts = {0};
    ARRAY_EACH(threshold, &settings->saturation) {
        buffer_printf(&parts, "%s%s ÷ %g", parts.length ? ", " : "", threshold->signal.data,
                      threshold->value);
    }
    STEP("100 × the largest of %s", parts.data);
    buffer_free(&parts);
}

struct explanation signal_explain(struct signal *signal, struct labels labels, millis now,
                                  struct arena *arena)
{
    const struct signal_settings *settings = signal->settings;
    struct explanation explanation = {0};
    struct group *group = index_find_group(signal, labels);
    if (!settings->input) {
        explain_composite(settings, arena, &explanation);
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
