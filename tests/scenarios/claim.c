#include "claim.h"

#include "freshet/base/number.h"
#include "freshet/signal/report.h"

#include <ctype.h>
#include <math.h>

#define ROUNDING 1e-6

struct observation observe_number(double value)
{
    struct observation observation = {.value = value};
    number_write(&observation.words, value);
    return observation;
}

static void write_element(struct buffer *out, const struct element *element, millis time)
{
    const struct evidence *evidence = &element->evidence;
    labels_write(out, element->labels);
    if (evidence->refusal) {
        buffer_printf(out, " refused: %s\n", evidence->refusal);
        return;
    }
    buffer_printf(out, " %g fresh=%u held=%u missing=%u age=%g %s\n", element->value,
                  evidence->backends.fresh, evidence->backends.held, evidence->backends.missing,
                  time_seconds(time - evidence->origin),
                  evidence->warning ? evidence->warning : "");
}

struct observation observe_query(const struct process *process, const char *query, millis time)
{
    struct observation observation = {.value = NAN};
    struct arena arena = {0};
    struct elements elements;
    struct error error;
    if (process_ask(process, query, time, &arena, &elements, &error)) {
        buffer_printf(&observation.words, "elements=%zu\n", elements.count);
    } else {
        buffer_printf(&observation.words, "%s: %s\n",
                      error.kind == ERROR_UNAVAILABLE ? "refused" : "rejected", error.message);
    }
    ARRAY_EACH(element, &elements) {
        write_element(&observation.words, element, time);
        observation.value = elements.count == 1 ? element->value : NAN;
    }
    arena_free(&arena);
    return observation;
}

static void write_explanation(struct buffer *out, const struct explanation *explanation)
{
    ARRAY_EACH(backend, &explanation->backends) {
        buffer_printf(out, "%.*s: %s %s %g x %g\n",
                      TEXT_FORMAT(labels_get(backend->labels, TEXT("pod"))),
                      state_name(backend->state), target_state_name(backend->target),
                      backend->value, backend->weight);
    }
    ARRAY_EACH(step, &explanation->steps) {
        buffer_printf(out, "%s\n", *step);
    }
}

struct observation observe_report(const struct process *process, struct signal *signal,
                                  bool explains)
{
    struct observation observation = {.value = NAN};
    struct buffer *out = &observation.words;
    millis now = process->world->now;
    struct arena arena = {0};
    struct group_reports reports = {0};
    size_t cursor = 0;
    while (signal_report(signal, NULL, &cursor, 1, now, &arena, &reports)) {
    }
    buffer_printf(out, "groups=%zu\n", reports.count);
    ARRAY_EACH(report, &reports) {
        write_element(out, &report->element, now);
        buffer_printf(out, "%scoverage=%g", report->is_absent ? "absent " : "", report->coverage);
        for (enum state state = STATE_INVALID; state < STATE_COUNT; state++) {
            buffer_printf(out, " %s=%u", state_name(state), report->counts[state]);
        }
        buffer_add_byte(out, '\n');
        if (explains) {
            const struct explanation explanation =
                signal_explain(signal, report->element.labels, now, &arena);
            write_explanation(out, &explanation);
        }
    }
    arena_free(&arena);
    return observation;
}

/* Takes what comes before the separator off `rest`. */
static struct text split(struct text *rest, const char *separator)
{
    const char *found = memmem(rest->data, rest->length, separator, strlen(separator));
    struct text part = {rest->data, found ? (size_t)(found - rest->data) : rest->length};
    size_t taken = part.length + (found ? strlen(separator) : 0);
    *rest = (struct text){rest->data + taken, rest->length - taken};
    return part;
}

/* "fresh=1" is not found in "fresh=10", nor "age=4" in "age=4.5". */
static bool has_words(const char *words, struct text wanted)
{
    for (; *words; words++) {
        if (strncmp(words, wanted.data, wanted.length) == 0 &&
            !isdigit((unsigned char)words[wanted.length]) && words[wanted.length] != '.') {
            return true;
        }
    }
    return false;
}

static bool clause_holds(struct text clause, const struct observation *observation)
{
    struct text upper = clause;
    struct text lower = split(&upper, "..");
    double least;
    double most;
    if (number_parse(lower, &least) && number_parse(upper.length ? upper : lower, &most)) {
        return observation->value >= least - ROUNDING && observation->value <= most + ROUNDING;
    }
    const char *words = buffer_text(&observation->words).data;
    return text_starts_with(clause, "!")
               ? !has_words(words, (struct text){clause.data + 1, clause.length - 1})
               : has_words(words, clause);
}

bool claim_holds(const char *claim, const struct observation *observation)
{
    for (struct text alternatives = text_of(claim); alternatives.length > 0;) {
        bool holds = true;
        for (struct text clauses = split(&alternatives, " | "); clauses.length > 0;) {
            holds &= clause_holds(split(&clauses, "; "), observation);
        }
        if (holds) {
            return true;
        }
    }
    return false;
}
