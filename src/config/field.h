/* The rows of the tables that drive loading, the JSON Schema and the settings reference. */
#ifndef FRESHET_CONFIG_FIELD_H
#define FRESHET_CONFIG_FIELD_H

#include "loader.h"

/* The most values in one list. Lists of sections are bounded only by the file's size. */
#define FIELD_MAX_VALUES 256

/* Top-level keys that start with this are passed over, so that anchors have somewhere to live. */
#define EXTENSION_PREFIX "x-"

struct field;

enum storage {
    STORAGE_BYTES,
    STORAGE_TEXT,
    STORAGE_QUERY,
};

/* A kind of scalar. */
struct value_type {
    const char *name;     /* for the reference */
    const char *expected; /* completes "expected ..." */
    const char *json_type;
    const char *json_pattern; /* may be NULL */
    enum storage storage;
    size_t size;
    /* The place's node is a scalar that is not empty. */
    bool (*parse)(struct loader *loader, struct place place, const struct field *field,
                  void *value);
};

/* A map with fixed keys, stored as one struct. */
struct section {
    const struct field *fields;
    size_t field_count;
    size_t size;
    bool is_implied; /* its defaults hold even where it is left out; any other stays zeroed */
    /* What the rows cannot say. It runs once the fields are read, and may be NULL. */
    bool (*check)(struct loader *loader, struct place place, void *value);
};

enum shape {
    SHAPE_ONE,
    SHAPE_LIST,  /* stored as an ARRAY */
    SHAPE_NAMED, /* a map whose keys the user picks: an ARRAY of structs that start with the key */
};

struct field {
    const char *key;
    size_t offset;
    const struct value_type *type; /* either this or `section` */
    const struct section *section;
    size_t named_size;   /* SHAPE_NAMED: the size of one struct */
    size_t named_offset; /* and where its value goes */
    enum shape shape;

    bool is_required;
    bool refuses_empty;         /* an empty list would silently switch something off */
    bool excludes_minimum;      /* the value must be above `minimum` */
    double minimum;             /* durations are in milliseconds */
    double maximum;             /* 0: no bound */
    const char *const *choices; /* indexed by an enum; NULL entries cannot be chosen */
    size_t choice_count;
    const char *needs;    /* a key that must stand beside this one */
    const char *excludes; /* a key that must not */

    const char *preset;    /* the default, read as though the user had typed it */
    const char *otherwise; /* or in words, what holds when the key is left out */
    const char *help;
};

/* tables.c */
extern const struct section settings_section;
extern const struct section upstream_section;
extern const struct section signal_section;

/* values.c */
extern const struct value_type boolean_type, choice_type, count_type, duration_type, number_type;
extern const struct value_type label_type, path_type, secret_type, signal_name_type, string_type;
extern const struct value_type expression_type, input_type, selector_type;

/* As in "1s to 1d", or "sum, avg or max". Adds nothing for a field that takes any value. */
void field_write_range(struct buffer *out, const struct field *field);
const char *field_describe_range(struct loader *loader, const struct field *field);

/* addresses.c */
extern const struct value_type address_type, url_type;

/* fields.c. Values are zeroed beforehand, and `base` is the struct that holds the field. */
bool section_read(struct loader *loader, struct place place, const struct section *section,
                  void *value);
bool field_read(struct loader *loader, struct place place, const struct field *field, void *base);
const struct field *section_find(const struct section *section, struct text key);
uint64_t section_hash(const struct section *section, const void *value, uint64_t hash);

#endif
