/* `freshet keda`: a ScaledObject whose metricType and fallback suit the signal. */
#include "freshet/base/number.h"

#include "commands.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define SERVICE_HOST "freshet.monitoring.svc"
/* KEDA names the HPA "keda-hpa-" plus this, and that must fit a 63-byte label. */
#define LONGEST_TARGET 54
#define LONGEST_NAMESPACE 63
#define SATURATED 100

enum metric_type {
    METRIC_UNKNOWN,
    METRIC_AVERAGE_VALUE, /* a total: the HPA divides it by the threshold */
    METRIC_VALUE,         /* a level: the HPA scales the current replicas by it */
};

static const char *const metric_type_names[] = {
    [METRIC_AVERAGE_VALUE] = "AverageValue",
    [METRIC_VALUE] = "Value",
};

struct scaled_object {
    const struct keda_options *options;
    const struct settings *settings;
    const struct signal_settings *signal;
    enum metric_type metric_type;
    double threshold;
    bool is_external;
    struct buffer target;
    struct buffer address;
    struct buffer query;
};

static const struct signal_settings *find_signal(const struct settings *settings, struct text name)
{
    ARRAY_EACH(signal, &settings->signals) {
        if (text_equal(signal->name, name)) {
            return signal;
        }
    }
    return NULL;
}

static enum metric_type own_metric_type(const struct signal_settings *signal)
{
    if (signal->replicas.target > 0) {
        return METRIC_AVERAGE_VALUE;
    }
    switch (signal->aggregation) {
    case AGGREGATION_SUM:
    case AGGREGATION_WEIGHTED_SUM:
        return METRIC_AVERAGE_VALUE;
    case AGGREGATION_AVG:
    case AGGREGATION_MAX:
    case AGGREGATION_MIN:
        return METRIC_VALUE;
    default:
        return METRIC_UNKNOWN;
    }
}

static bool derive_metric_type(struct scaled_object *object, struct error *error)
{
    const char *example[METRIC_VALUE + 1] = {0};
    ARRAY_EACH(threshold, &object->signal->saturation) {
        example[own_metric_type(find_signal(object->settings, threshold->signal))] =
            threshold->signal.data;
    }
    if (example[METRIC_AVERAGE_VALUE] && example[METRIC_VALUE]) {
        return FAIL(error, ERROR_INVALID,
                    "no metricType is right for `%s`, which mixes the total `%s` with the mean or "
                    "extreme `%s`; use `aggregation: weighted_sum` for the ratio",
                    object->signal->name.data, example[METRIC_AVERAGE_VALUE],
                    example[METRIC_VALUE]);
    }
    object->metric_type = example[METRIC_UNKNOWN]         ? METRIC_UNKNOWN
                          : example[METRIC_AVERAGE_VALUE] ? METRIC_AVERAGE_VALUE
                          : example[METRIC_VALUE]         ? METRIC_VALUE
                                                          : own_metric_type(object->signal);
    return true;
}

static bool choose_metric_type(struct scaled_object *object, struct error *error)
{
    const char *given = object->options->metric_type;
    if (!given) {
        return object->metric_type != METRIC_UNKNOWN ||
               FAIL(error, ERROR_INVALID,
                    "`%s` needs --metric-type: AverageValue if it is a total that replicas "
                    "share, or Value if it is a level such as a latency",
                    object->signal->name.data);
    }
    for (enum metric_type type = METRIC_AVERAGE_VALUE; type <= METRIC_VALUE; type++) {
        if (strcasecmp(given, metric_type_names[type]) != 0) {
            continue;
        }
        if (object->metric_type != METRIC_UNKNOWN && object->metric_type != type) {
            return FAIL(error, ERROR_INVALID,
                        "--metric-type: `%s` scales rightly only as %s; leave the flag out",
                        object->signal->name.data, metric_type_names[object->metric_type]);
        }
        object->metric_type = type;
        return true;
    }
    return FAIL(error, ERROR_INVALID, "--metric-type: expected AverageValue or Value");
}

static bool choose_threshold(struct scaled_object *object, struct error *error)
{
    const struct signal_settings *signal = object->signal;
    const char *given = object->options->threshold;
    bool is_count = signal->replicas.target > 0;
    if (!given) {
        object->threshold = is_count ? 1 : SATURATED;
        return is_count || signal->saturation.count > 0 ||
               FAIL(error, ERROR_INVALID, "`%s` needs --threshold: %s", signal->name.data,
                    object->metric_type == METRIC_VALUE ? "the level to keep it at"
                                                        : "how much of it one replica carries");
    }
    if (!number_parse(text_of(given), &object->threshold) || !isfinite(object->threshold) ||
        object->threshold <= 0) {
        return FAIL(error, ERROR_INVALID, "--threshold: expected a number above 0");
    }
    return !is_count || object->threshold == 1 ||
           FAIL(error, ERROR_INVALID,
                "--threshold: `%s` is a replica count already; change its `replicas.target`",
                signal->name.data);
}

static bool check_name(const char *flag, const char *name, size_t longest, struct error *error)
{
    size_t length = strlen(name);
    return (length > 0 && length <= longest &&
            strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == length &&
            isalnum((unsigned char)name[0]) && isalnum((unsigned char)name[length - 1])) ||
           FAIL(error, ERROR_INVALID,
                "%s: give a Kubernetes name, of up to %zu lower-case letters, digits and hyphens",
                flag, longest);
}

static bool choose_names(struct scaled_object *object, struct error *error)
{
    const struct keda_options *options = object->options;
    if (options->target) {
        buffer_add_string(&object->target, options->target);
    } else {
        for (const char *byte = object->signal->name.data; *byte; byte++) {
            int letter = (unsigned char)*byte;
            buffer_add_byte(&object->target, (char)(isalnum(letter) ? tolower(letter) : '-'));
        }
    }
    return check_name("--target", buffer_text(&object->target).data, LONGEST_TARGET, error) &&
           (!options->namespace ||
            check_name("--namespace", options->namespace, LONGEST_NAMESPACE, error));
}

static bool choose_address(struct scaled_object *object, struct error *error)
{
    const char *trigger = object->options->trigger;
    object->is_external = strcmp(trigger, "external") == 0 || strcmp(trigger, "external-push") == 0;
    if (!object->is_external && strcmp(trigger, "prometheus") != 0) {
        return FAIL(error, ERROR_INVALID,
                    "--trigger: expected prometheus, external or external-push");
    }
    const char *given = object->options->server_address;
    const struct settings *settings = object->settings;
    if (given) {
        bool is_url = text_starts_with(text_of(given), "http://") ||
                      text_starts_with(text_of(given), "https://");
        buffer_add_string(&object->address, given);
        return (is_url != object->is_external && strchr(given, ':') && !strchr(given, '@')) ||
               FAIL(error, ERROR_INVALID, "--server-address: the %s trigger takes %s", trigger,
                    object->is_external ? "HOST:PORT" : "an http(s):// URL without credentials");
    }
    unsigned port = object->is_external ? settings->grpc_listen.port : settings->listen.port;
    const char *scheme = settings->server.tls_config.cert_file.length ? "https://" : "http://";
    buffer_printf(&object->address, "%s" SERVICE_HOST ":%u", object->is_external ? "" : scheme,
                  port);
    return port != 0 ||
           FAIL(error, ERROR_INVALID, "the %s trigger needs a port in `%s`, or --server-address",
                trigger, object->is_external ? "grpc_listen" : "listen");
}

static bool add_matcher(const struct signal_settings *signal, struct selector *selector,
                        struct text pair, struct error *error)
{
    struct text name = {pair.data, strcspn(pair.data, "=")};
    if (name.length == pair.length || !labels_is_plain_name(name) ||
        strspn(pair.data + name.length + 1, "\"~") > 0) {
        return FAIL(error, ERROR_INVALID, "--label: expected NAME=VALUE, with a bare value");
    }
    /* An expression's labels are known only when it is evaluated. */
    if (!signal->expr && !texts_contain(&signal->by, name)) {
        return FAIL(error, ERROR_INVALID, "--label: `%.*s` is not in the `by` of `%s`",
                    TEXT_FORMAT(name), signal->name.data);
    }
    if (selector_required(selector, name)) {
        return FAIL(error, ERROR_INVALID, "--label: `%.*s` is given twice", TEXT_FORMAT(name));
    }
    struct text value = text_of(pair.data + name.length + 1);
    ARRAY_PUSH(selector, (struct matcher){.type = MATCH_EQUAL, .name = name, .value = value});
    return true;
}

static bool select_group(const struct scaled_object *object, struct selector *selector,
                         struct error *error)
{
    const struct signal_settings *signal = object->signal;
    ARRAY_EACH(pair, &object->options->labels) {
        if (!add_matcher(signal, selector, *pair, error)) {
            return false;
        }
    }
    ARRAY_EACH(label, &signal->by) {
        if (!selector_required(selector, *label)) {
            return FAIL(error, ERROR_INVALID,
                        "`%s` has a value for each `%s`, and KEDA reads only one; add --label "
                        "%s=VALUE",
                        signal->name.data, label->data, label->data);
        }
    }
    return true;
}

static bool choose_query(struct scaled_object *object, struct error *error)
{
    struct selector selector = {0};
    bool is_selected = select_group(object, &selector, error);
    buffer_add(&object->query, object->signal->name);
    if (selector.count > 0) {
        selector_write(&object->query, &selector);
    }
    ARRAY_FREE(&selector);
    return is_selected;
}

/* Single quotes leave PromQL's double quotes and backslashes readable. */
static void write_pair(struct buffer *out, const char *key, const char *value)
{
    buffer_printf(out, "%s: '", key);
    for (const char *byte = value; *byte; byte++) {
        buffer_add(out, *byte == '\'' ? TEXT("''") : (struct text){byte, 1});
    }
    buffer_add_string(out, "'\n");
}

static void write_trigger(struct buffer *out, const struct scaled_object *object)
{
    buffer_printf(out, "    - type: %s\n      metricType: %s\n      metadata:\n",
                  object->options->trigger, metric_type_names[object->metric_type]);
    write_pair(out, object->is_external ? "        scalerAddress" : "        serverAddress",
               object->address.data);
    write_pair(out, "        query", object->query.data);
    buffer_add_string(out, "        threshold: '");
    number_write(out, object->threshold);
    buffer_add_string(out, object->is_external ? "'\n" : "'\n        ignoreNullValues: 'false'\n");

    const struct server_settings *server = &object->settings->server;
    if (object->is_external && server_wants_secret(server)) {
        buffer_add_string(out, "      # This trigger cannot send a token or password. Let freshet "
                               "ask for client certificates instead.\n");
    } else if (server->tls_config.cert_file.length || server_wants_secret(server)) {
        buffer_add_string(out, "      # freshet has TLS or authentication on: add an "
                               "authenticationRef to match.\n");
    }
}

static void write_object(struct buffer *out, const struct scaled_object *object)
{
    buffer_add_string(out, "apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata:\n");
    write_pair(out, "  name", object->target.data);
    if (object->options->namespace) {
        write_pair(out, "  namespace", object->options->namespace);
    }
    buffer_add_string(out, "spec:\n  scaleTargetRef:\n");
    write_pair(out, "    name", object->target.data);
    buffer_add_string(out, object->signal->absent == ABSENT_ZERO
                               ? "  minReplicaCount: 0\n"
                               : "  # With no pod the signal is refused, and the fallback would "
                                 "wake the workload.\n"
                                 "  minReplicaCount: 1\n");
    buffer_add_string(out,
                      "  # While freshet refuses to answer, keep the replicas that there are.\n"
                      "  fallback:\n"
                      "    failureThreshold: 3\n"
                      "    replicas: 1\n"
                      "    behavior: currentReplicasIfHigher\n"
                      "  triggers:\n");
    write_trigger(out, object);
}

static bool plan(struct scaled_object *object, const struct options *options, struct error *error)
{
    object->signal = find_signal(object->settings, text_of(options->operand));
    if (!object->signal) {
        return FAIL(error, ERROR_INVALID, "%s has no signal named `%s`", options->config,
                    options->operand);
    }
    return derive_metric_type(object, error) && choose_metric_type(object, error) &&
           choose_threshold(object, error) && choose_query(object, error) &&
           choose_names(object, error) && choose_address(object, error);
}

int keda_run(const struct options *options)
{
    struct error error;
    if (!options->config) {
        error_format(&error, ERROR_INVALID, "`keda` needs --config FILE, which has the signal");
        return command_fail(EXIT_USAGE, &error);
    }
    struct settings *settings = options_load_settings(options, &error);
    struct scaled_object object = {.options = &options->keda, .settings = settings};
    struct buffer out = {0};
    bool is_planned = settings && plan(&object, options, &error);
    if (is_planned) {
        write_object(&out, &object);
    }
    buffer_free(&object.target);
    buffer_free(&object.address);
    buffer_free(&object.query);
    settings_free(settings);
    return is_planned ? command_print(&out) : command_fail(EXIT_USAGE, &error);
}
