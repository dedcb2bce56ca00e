/* A YAML document as a tree of bounded size, with aliases and merge keys resolved. */
#ifndef FRESHET_CONFIG_DOCUMENT_H
#define FRESHET_CONFIG_DOCUMENT_H

#include "freshet/base/array.h"
#include "freshet/base/error.h"

enum node_kind {
    NODE_NULL,
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
};

struct entry {
    struct text key; /* empty in a list; distinct in a map */
    size_t line;
    struct node *value;
};

struct node {
    enum node_kind kind;
    size_t line;
    struct text text; /* of a scalar: followed by a NUL, and holding none */
    bool is_quoted;
    struct ARRAY(struct entry) entries;
    size_t size; /* roughly its bytes, were every alias in it written out */
};

/* The tree lives in the arena. The error starts with "path:line: ". */
const struct node *document_parse(struct arena *arena, struct text yaml, const char *path,
                                  struct error *error);

/* NULL unless the node is a map with this key. The node may be NULL. */
const struct entry *document_find(const struct node *node, struct text key);

/*
 * The start of a key, as far as it looks like a name. A typing slip can make a secret part of
 * a key, as in {password:secret}, so messages show no more than this.
 */
struct text document_key_name(struct text key);

#endif
