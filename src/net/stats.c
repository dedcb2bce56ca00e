#include "freshet/net/stats.h"

#include "freshet/base/memory.h"
#include "freshet/wire/exposition.h"

#define MOST_BOUNDS 24

/* A line of a table: a family if it has a name, and otherwise a row of the family above it. */
struct line {
    const char *name;
    const char *label;
    const char *help;
    const char *value;
    size_t bound_count;
    double bounds[MOST_BOUNDS];
    enum exposition_type type;
    int id;
};

#define FAMILY(kind, metric, key, text)                                                            \
    {.type = EXPOSITION_##kind, .name = (metric), .label = (key), .help = (text)},
#define ROW(row, text) {.id = STAT_##row, .value = (text)},
#define HISTOGRAM_FAMILY(metric, key, text, ...)                                                   \
    {.type = EXPOSITION_HISTOGRAM,                                                                 \
     .name = (metric),                                                                             \
     .label = (key),                                                                               \
     .help = (text),                                                                               \
     .bounds = {__VA_ARGS__},                                                                      \
     .bound_count = COUNT_OF(((double[]){__VA_ARGS__}))},
#define HISTOGRAM_ROW(row, text) {.id = HISTOGRAM_##row, .value = (text)},

static const struct line stat_lines[] = {STATS_TABLE(FAMILY, ROW)};
static const struct line histogram_lines[] = {HISTOGRAMS_TABLE(HISTOGRAM_FAMILY, HISTOGRAM_ROW)};

static double values[STAT_COUNT];

static struct histogram {
    const struct line *family; /* found on first use */
    uint64_t counts[MOST_BOUNDS + 1];
    double sum;
} histograms[HISTOGRAM_COUNT];

void stats_count(enum stat_id id)
{
    values[id]++;
}

void stats_add(enum stat_id id, double amount)
{
    values[id] += amount;
}

void stats_set(enum stat_id id, double value)
{
    values[id] = value;
}

double stats_get(enum stat_id id)
{
    return values[id];
}

static const struct line *family_of(enum histogram_id id)
{
    const struct line *family = histogram_lines;
    for (const struct line *line = family; line->name || line->id != (int)id; line++) {
        family = line->name ? line : family;
    }
    return family;
}

void stats_observe(enum histogram_id id, double value)
{
    struct histogram *histogram = &histograms[id];
    if (!histogram->family) {
        histogram->family = family_of(id);
    }
    size_t bucket = 0;
    while (bucket < histogram->family->bound_count && value > histogram->family->bounds[bucket]) {
        bucket++;
    }
    histogram->counts[bucket]++;
    histogram->sum += value;
}

static void write_row(struct buffer *out, const struct line *family, const struct line *row)
{
    struct label label = {text_of(family->label), text_of(row->value)};
    struct exposition_series series = {
        .name = text_of(family->name),
        .extra = &label,
        .extra_count = label.name.length > 0,
    };
    if (family->type == EXPOSITION_HISTOGRAM) {
        const struct histogram *histogram = &histograms[row->id];
        exposition_histogram(out, &series,
                             &(struct exposition_histogram){family->bounds, histogram->counts,
                                                            family->bound_count, histogram->sum});
    } else {
        exposition_sample(out, &series, values[row->id]);
    }
}

static void write_lines(struct buffer *out, const struct line *lines, size_t count)
{
    const struct line *family = lines;
    for (const struct line *line = lines; line < lines + count; line++) {
        if (line->name) {
            family = line;
            exposition_family(out, text_of(line->name), line->type, text_of(line->help));
        } else {
            write_row(out, family, line);
        }
    }
}

void stats_write(struct buffer *out)
{
    write_lines(out, stat_lines, COUNT_OF(stat_lines));
    write_lines(out, histogram_lines, COUNT_OF(histogram_lines));
}
