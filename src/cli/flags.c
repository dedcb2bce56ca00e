#include "flags.h"

#include "freshet/base/memory.h"

#include <getopt.h>

/* getopt_long() returns this plus a flag's index, clear of every short option. */
#define FIRST_FLAG 256

struct flag {
    const char *name;
    const char *argument; /* NULL: the member is a bool */
    size_t offset;
    enum flag_group group;
    bool repeats; /* the member is a list of texts */
    const char *help;
    const char *preset;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"config", "FILE", AT(config), FLAGS_CONFIG, .help = "the configuration file"},
    {"upstream", "URL", AT(overrides.upstream_urls), FLAGS_OVERRIDES, .repeats = true,
     .help = "a Prometheus to read; repeat it for replicas"},
    {"listen", "HOST:PORT", AT(overrides.listen), FLAGS_OVERRIDES,
     .help = "where to serve HTTP (default " SETTINGS_DEFAULT_LISTEN ")"},
    {"grpc-listen", "HOST:PORT", AT(overrides.grpc_listen), FLAGS_OVERRIDES,
     .help = "where to serve KEDA's external scaler"},
    {"log-level", "LEVEL", AT(overrides.log_level), FLAGS_OVERRIDES,
     .help = "debug, info, warn or error"},
    {"url", "URL", AT(client.url), FLAGS_CLIENT, .help = "the running freshet",
     .preset = "http://" SETTINGS_DEFAULT_LISTEN},
    {"token-file", "FILE", AT(client.token_file), FLAGS_CLIENT, .help = "holds a bearer token"},
    {"user", "NAME", AT(client.user), FLAGS_CLIENT, .help = "for basic authentication"},
    {"password-file", "FILE", AT(client.password_file), FLAGS_CLIENT,
     .help = "holds that user's password"},
    {"ca-file", "FILE", AT(client.ca_file), FLAGS_CLIENT,
     .help = "the CA to trust, in place of the system's"},
    {"cert-file", "FILE", AT(client.cert_file), FLAGS_CLIENT, .help = "a client certificate"},
    {"key-file", "FILE", AT(client.key_file), FLAGS_CLIENT, .help = "that certificate's key"},
    {"header", "NAME=VALUE", AT(client.headers), FLAGS_CLIENT, .repeats = true,
     .help = "a header that the scaler sends too, such as its tenant"},
    {"param", "NAME=VALUE", AT(client.parameters), FLAGS_CLIENT, .repeats = true,
     .help = "a parameter that the scaler sends too, such as namespace"},
    {"json", NULL, AT(json), FLAGS_CLIENT, .help = "print JSON"},
    {"target", "NAME", AT(keda.target), FLAGS_KEDA,
     .help = "the Deployment to scale (default: named after the signal)"},
    {"namespace", "NAME", AT(keda.namespace), FLAGS_KEDA, .help = "the Deployment's namespace"},
    {"threshold", "NUMBER", AT(keda.threshold), FLAGS_KEDA,
     .help = "the value to aim for; `replicas` and `saturation` need none"},
    {"metric-type", "TYPE", AT(keda.metric_type), FLAGS_KEDA,
     .help = "AverageValue or Value; only `expr` and `count` need it"},
    {"label", "NAME=VALUE", AT(keda.labels), FLAGS_KEDA, .repeats = true,
     .help = "picks the group; repeat it for each label in `by`"},
    {"trigger", "TYPE", AT(keda.trigger), FLAGS_KEDA,
     .help = "prometheus, external or external-push", .preset = "prometheus"},
    {"server-address", "ADDRESS", AT(keda.server_address), FLAGS_KEDA,
     .help = "freshet, seen from KEDA (default: freshet.monitoring.svc)"},
    {"markdown", NULL, AT(markdown), FLAGS_SCHEMA, .help = "print the settings reference instead"},
    {"help", NULL, AT(help), FLAGS_GENERAL, .help = "print this help"},
    {"version", NULL, AT(version), FLAGS_GENERAL, .help = "print the version"},
};

_Static_assert(COUNT_OF(flags) <= 32, "`given` has one bit for each flag");

static void *member_of(struct command_line *line, const struct flag *flag)
{
    return (char *)&line->options + flag->offset;
}

static bool is_given(const struct command_line *line, size_t index)
{
    return line->given & (uint32_t)1 << index;
}

static bool store(struct command_line *line, size_t index, const char *value, struct error *error)
{
    const struct flag *flag = &flags[index];
    if (!flag->argument) {
        *(bool *)member_of(line, flag) = true;
    } else if (!value || !*value || text_starts_with(text_of(value), "--")) {
        return FAIL(error, ERROR_INVALID, "--%s needs its %s", flag->name, flag->argument);
    } else if (flag->repeats) {
        ARRAY_PUSH((struct texts *)member_of(line, flag), text_of(value));
    } else if (is_given(line, index)) {
        return FAIL(error, ERROR_INVALID, "--%s is given twice; keep one", flag->name);
    } else {
        *(const char **)member_of(line, flag) = value;
    }
    line->given |= (uint32_t)1 << index;
    return true;
}

/* The value is left out, since it may be a secret. */
static bool reject_unknown(const char *word, struct error *error)
{
    return FAIL(error, ERROR_INVALID, "unknown flag %.*s", (int)strcspn(word, "="), word);
}

/* Takes in the `code` that getopt_long() has just returned. */
static bool take(struct command_line *line, int code, char **argv, struct error *error)
{
    if (code == 'h') {
        line->options.help = true;
        return true;
    }
    bool is_whole = code != '?' && code != ':';
    int found = is_whole ? code : optopt;
    const char *word = argv[optind - 1];
    if (found == 0) {
        return reject_unknown(word, error);
    }
    if (found < FIRST_FLAG) {
        return FAIL(error, ERROR_INVALID, "unknown flag -%c; flags start with two hyphens", found);
    }
    size_t index = (size_t)(found - FIRST_FLAG);
    const char *value = is_whole && flags[index].argument ? optarg : NULL;
    word = value && value == word ? argv[optind - 2] : word;

    /* getopt_long() takes abbreviations, so --password=SECRET would name a file. */
    if (strcspn(word, "=") != strlen("--") + strlen(flags[index].name)) {
        return reject_unknown(word, error);
    }
    if (code == '?') {
        return FAIL(error, ERROR_INVALID, "--%s takes no value", flags[index].name);
    }
    return store(line, index, value, error);
}

bool flags_parse(struct command_line *line, int argc, char **argv, struct error *error)
{
    struct option known[COUNT_OF(flags) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        known[i] = (struct option){.name = flags[i].name,
                                   .has_arg = flags[i].argument ? required_argument : no_argument,
                                   .val = FIRST_FLAG + (int)i};
        if (flags[i].preset) {
            *(const char **)member_of(line, &flags[i]) = flags[i].preset;
        }
    }
    for (int code; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (!take(line, code, argv, error)) {
            return false;
        }
    }
    line->words = argv + optind;
    line->word_count = optind < argc ? (size_t)(argc - optind) : 0;
    return true;
}

void flags_free(struct command_line *line)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (flags[i].repeats) {
            ARRAY_FREE((struct texts *)member_of(line, &flags[i]));
        }
    }
}

bool flags_check(const struct command_line *line, unsigned groups, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (is_given(line, i) && !(flags[i].group & groups)) {
            return FAIL(error, ERROR_INVALID, "--%s is not a flag of this command", flags[i].name);
        }
    }
    return true;
}

void flags_write_help(struct buffer *out, unsigned groups)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const struct flag *flag = &flags[i];
        if (flag->group & groups) {
            buffer_printf(out, "  --%s %-*s %s", flag->name, 22 - (int)strlen(flag->name),
                          flag->argument ? flag->argument : "", flag->help);
            if (flag->preset) {
                buffer_printf(out, " (default %s)", flag->preset);
            }
            buffer_add_byte(out, '\n');
        }
    }
}
