/* The command line, parsed, and the entry point of each command. */
#ifndef FRESHET_CLI_COMMANDS_H
#define FRESHET_CLI_COMMANDS_H

#include "freshet/config/load.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE: the command line or the configuration is wrong. */
#define EXIT_USAGE 2

struct keda_options {
    const char *target;
    const char *namespace;
    const char *threshold;
    const char *metric_type;
    const char *server_address;
    const char *trigger;
    struct texts labels; /* each NAME=VALUE */
};

/* How to reach a running freshet. Secrets are in files, as any user can read a command line. */
struct client_options {
    const char *url; /* never NULL */
    const char *token_file;
    const char *user;
    const char *password_file;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    struct texts headers;    /* each NAME=VALUE */
    struct texts parameters; /* likewise */
};

/* Strings are borrowed from argv. One that was left out is NULL, unless its flag has a default. */
struct options {
    const char *operand; /* FILE, QUERY or SIGNAL; set for every command that takes one */
    const char *config;
    struct overrides overrides;
    struct client_options client;
    bool json;
    bool markdown;
    bool help;
    bool version;
    struct keda_options keda;
};

/* Each returns the exit code. */
int serve_run(const struct options *options);
int advise_run(const struct options *options);
int check_run(const struct options *options);
int explain_run(const struct options *options);
int keda_run(const struct options *options);
int schema_run(const struct options *options);

/* Reads `config`, if there is one, and applies the flags: at start, and on each reload. */
struct settings *options_load_settings(const struct options *options, struct error *error);

/* Prints the error and returns the status. */
int command_fail(int status, const struct error *error);

/* Writes the buffer to standard output, frees it, and returns the exit code. */
int command_print(struct buffer *out);

#endif
