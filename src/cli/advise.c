/* Prints the lag budget of each polled query. The running freshet has done the arithmetic. */
#include "client.h"
#include "columns.h"

#include <math.h>

static const char *seconds(struct columns *table, const cJSON *object, const char *key)
{
    double value = client_number(object, key);
    return isnan(value) ? "unknown" : arena_printf(&table->arena, "%gs", round(value * 100) / 100);
}

static void add_row(struct columns *table, const char *name, const char *value, const char *note)
{
    columns_add_row(table, (const char *[]){"", name, value, note});
}

static void add_poller(struct columns *table, const cJSON *poller)
{
    bool is_hpa = strcmp(client_string(poller, "clock"), "hpa") == 0;
    const char *pace = client_string(poller, "pace");
    add_row(table, "poll period", seconds(table, poller, "period"),
            arena_printf(&table->arena, "taken for %s; worst case %s",
                         is_hpa ? "the HPA's" : "pollingInterval",
                         seconds(table, poller, "worst_case_age")));
    if (strcmp(pace, "equal") == 0) {
        add_row(table, "", "",
                "WARNING: equal to the scrape interval, so an unlucky phase never passes");
    } else if (strcmp(pace, "faster") == 0) {
        add_row(table, "", "",
                "WARNING: below the scrape interval, so one sample is acted on repeatedly");
    }
}

static void add_measurements(struct columns *table, const cJSON *query)
{
    double share = client_number(query, "repeat_share");
    add_row(table, "freshet's own lag", seconds(table, query, "own_lag"),
            "the longest from a sample's timestamp to its arrival");
    add_row(table, "measured age", seconds(table, query, "median_age"),
            arena_printf(&table->arena, "the median when polled; at most %s",
                         seconds(table, query, "oldest_age")));
    add_row(table, "no new sample",
            isnan(share) ? "unknown" : arena_printf(&table->arena, "%.0f%%", 100 * share),
            "of recent polls");
}

static void print_query(struct buffer *out, const cJSON *query)
{
    columns_escape(out, text_of(client_string(query, "query")));
    buffer_add_string(out, "  (");
    columns_escape(out, text_of(client_string(query, "kind")));
    buffer_printf(out, "; polls seen: %.0f)\n", client_number(query, "polls"));

    struct columns table = {.count = 4};
    const cJSON *pollers = client_member(query, "pollers");
    add_row(&table, "scrape interval", seconds(&table, query, "scrape_interval"), "");
    for (const cJSON *poller = pollers ? pollers->child : NULL; poller; poller = poller->next) {
        add_poller(&table, poller);
    }
    if (cJSON_GetArraySize(pollers) == 0) {
        add_row(&table, "longest wait", seconds(&table, query, "longest_wait"),
                "no steady period so far; that takes four polls");
    }
    add_row(&table, "worst-case age", seconds(&table, query, "worst_case_age"),
            "the scrape interval plus the longest wait for a poll");
    add_measurements(&table, query);
    add_row(&table, "recommended poll", seconds(&table, query, "recommended_polling_interval"),
            "pollingInterval");
    add_row(&table, "recommended window",
            seconds(&table, query, "recommended_stabilization_window"),
            "scaleDown.stabilizationWindowSeconds, at least");
    columns_finish(&table, out);
    buffer_add_byte(out, '\n');
}

static void print_advice(struct buffer *out, const cJSON *data)
{
    const cJSON *queries = client_member(data, "queries");
    for (const cJSON *query = queries ? queries->child : NULL; query; query = query->next) {
        print_query(out, query);
    }
    buffer_add_string(
        out,
        cJSON_GetArraySize(queries) == 0
            ? "No polled query to show.\n"
            : "pollingInterval governs 0<->1, and external-push wakes without waiting for it.\n"
              "The HPA's own period (15s) governs 1->N; with useCachedMetrics it reads what\n"
              "the last pollingInterval fetched.\n");
    double hidden = client_number(data, "hidden");
    if (hidden > 0) {
        buffer_printf(out,
                      "Hidden: %.0f, polled with other credentials, headers or parameters; see "
                      "--header and --param.\n",
                      hidden);
    }
}

int advise_run(const struct options *options)
{
    return client_run(options, "/api/v1/advise", NULL, print_advice);
}
