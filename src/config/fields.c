/* Walks the document and the tables side by side. */
#include "freshet/base/memory.h"

#include "field.h"
#include "names.h"

/* The layout that every ARRAY shares. */
struct elements ARRAY(char);

const struct field *section_find(const struct section *section, struct text key)
{
    for (size_t i = 0; i < section->field_count; i++) {
        if (text_is(key, section->fields[i].key)) {
            return &section->fields[i];
        }
    }
    return NULL;
}

static size_t element_size(const struct field *field)
{
    return field->shape == SHAPE_NAMED ? field->named_size
           : field->section            ? field->section->size
                                       : field->type->size;
}

static const char *list_keys(struct loader *loader, const struct section *section)
{
    struct buffer out = {0};
    for (size_t i = 0; i < section->field_count; i++) {
        buffer_printf(&out, "%s%s", i ? ", " : "", section->fields[i].key);
    }
    return loader_keep(loader, &out);
}

/* Names the characters that word processors and web pages slip in, or gives NULL. */
static const char *find_lookalike(struct text text)
{
    static const char *const quotes[] = {"\u2018", "\u2019", "\u201c", "\u201d", "\u201e"};
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        if (strstr(text.data, quotes[i])) {
            return "holds a curly quote; type it again as a straight one";
        }
    }
    if (strstr(text.data, "\u00a0") || strstr(text.data, "\u200b") || strstr(text.data, "\ufeff")) {
        return "holds a no-break or zero-width space; type the line again with plain spaces";
    }
    return NULL;
}

static bool read_scalar(struct loader *loader, struct place place, const struct field *field,
                        void *value)
{
    const struct node *node = place.node;
    const struct value_type *type = field->type;
    if (node->kind == NODE_LIST || node->kind == NODE_MAP) {
        return REJECT(loader, place,
                      "expected %s, but found a %s; put a value that starts with { or [ in "
                      "'single quotes'",
                      type->expected, node->kind == NODE_LIST ? "list" : "map");
    }
    if (node->kind == NODE_NULL || node->text.length == 0) {
        return REJECT(loader, place, "has no value; expected %s",
                      field->choices ? field_describe_range(loader, field) : type->expected);
    }
    /* In a value that is valid anyway they may be meant, unless they stand in for YAML's own. */
    const char *lookalike = find_lookalike(node->text);
    if (lookalike && !node->is_quoted && (unsigned char)node->text.data[0] > 0x7f) {
        return REJECT(loader, place, "%s", lookalike);
    }
    return type->parse(loader, place, field, value) ||
           (lookalike && REJECT(loader, place, "%s", lookalike));
}

static bool read_element(struct loader *loader, struct place place, const struct field *field,
                         void *value)
{
    return field->section ? section_read(loader, place, field->section, value)
                          : read_scalar(loader, place, field, value);
}

static bool read_named(struct loader *loader, struct place place, const struct field *field,
                       const struct entry *entry, char *element)
{
    struct text name = arena_copy(&loader->loaded->arena, entry->key);
    memcpy(element, &name, sizeof name);
    return read_element(loader, place_of_entry(loader, place, entry), field,
                        element + field->named_offset);
}

static bool check_collection(struct loader *loader, struct place place, const struct field *field)
{
    const struct node *node = place.node;
    if (field->shape == SHAPE_NAMED && node->kind != NODE_MAP && node->kind != NODE_NULL) {
        return REJECT(loader, place, "expected a map, as in {name: ...}, with no \"- \"");
    }
    if (field->shape == SHAPE_LIST && field->section && node->kind != NODE_LIST &&
        node->kind != NODE_NULL) {
        return REJECT(loader, place, "expected a list; start each item with \"- %s: \"",
                      field->section->fields[0].key);
    }
    if (field->type && node->entries.count > FIELD_MAX_VALUES) {
        return REJECT(loader, place, "has more than the %d values allowed", FIELD_MAX_VALUES);
    }
    if (field->refuses_empty && node->kind != NODE_SCALAR && node->entries.count == 0) {
        return REJECT(loader, place, "is empty; fill it in, or remove the key");
    }
    return true;
}

static bool check_distinct(struct loader *loader, struct place place, const struct texts *texts)
{
    for (size_t i = 1; i < texts->count; i++) {
        if (texts_contain(&(struct texts){.items = texts->items, .count = i}, texts->items[i])) {
            return REJECT(loader, place_of_item(loader, place, i),
                          "item %zu repeats an earlier one; remove it", i + 1);
        }
    }
    return true;
}

static bool read_collection(struct loader *loader, struct place place, const struct field *field,
                            void *array)
{
    if (!check_collection(loader, place, field)) {
        return false;
    }
    const struct node *node = place.node;
    /* One value may stand where a list of them is expected. */
    bool is_single = field->shape == SHAPE_LIST && node->kind != NODE_LIST;
    size_t count = is_single ? node->kind != NODE_NULL : node->entries.count;
    size_t size = element_size(field);
    struct elements elements = {.count = count, .capacity = count};
    elements.items = count ? arena_alloc(&loader->loaded->arena, count, size) : NULL;
    memcpy(array, &elements, sizeof elements);

    for (size_t i = 0; i < count; i++) {
        char *element = elements.items + i * size;
        bool is_read =
            field->shape == SHAPE_NAMED
                ? read_named(loader, place, field, &node->entries.items[i], element)
                : read_element(loader, is_single ? place : place_of_item(loader, place, i), field,
                               element);
        if (!is_read) {
            return false;
        }
    }
    bool holds_texts = field->type && field->type->storage == STORAGE_TEXT;
    return !holds_texts || check_distinct(loader, place, array);
}

bool field_read(struct loader *loader, struct place place, const struct field *field, void *base)
{
    void *value = (char *)base + field->offset;
    if (place.node) {
        return field->shape == SHAPE_ONE ? read_element(loader, place, field, value)
                                         : read_collection(loader, place, field, value);
    }
    if (field->is_required) {
        return REJECT(loader, place, "is required. %s", field->help);
    }
    if (field->preset) {
        struct node preset = {.kind = NODE_SCALAR, .text = text_of(field->preset)};
        return read_scalar(loader, (struct place){place.key, place.line, &preset}, field, value);
    }
    return !field->section || !field->section->is_implied ||
           section_read(loader, place, field->section, value);
}

static bool reject_unknown(struct loader *loader, struct place map, const struct section *section,
                           const struct entry *entry)
{
    struct place place = place_of_entry(loader, map, entry);
    struct text name = document_key_name(entry->key);
    const char *lookalike = find_lookalike(entry->key);
    if (lookalike) {
        return REJECT(loader, place, "this key %s", lookalike);
    }
    if (section_find(section, name)) {
        return REJECT(loader, place, "write a colon and then a space after this key");
    }
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < section->field_count; i++) {
        suggestion_consider(&suggestion, text_of(section->fields[i].key));
    }
    if (suggestion.best.length > 0) {
        return REJECT(loader, place, "unknown key; did you mean `%s`?", suggestion.best.data);
    }
    if (entry->value->kind == NODE_NULL) {
        /* Not shown: it may be the tail of a secret that held a comma. */
        place.key = map.key;
        return REJECT(loader, place,
                      "unknown key with no value; quote a value that holds a comma. The keys "
                      "here are: %s",
                      list_keys(loader, section));
    }
    if (section == &settings_section && text_is(name, "apiVersion")) {
        return REJECT(loader, place, "this is a Kubernetes manifest; give freshet.yaml itself");
    }
    return REJECT(loader, place, "unknown key; check its indentation. The keys here are: %s",
                  list_keys(loader, section));
}

static bool check_keys(struct loader *loader, struct place place, const struct section *section)
{
    const struct node *node = place.node;
    if (node->kind != NODE_MAP && node->kind != NODE_NULL) {
        return REJECT(loader, place, "expected `key: value` pairs, with keys from: %s",
                      list_keys(loader, section));
    }
    ARRAY_EACH(entry, &node->entries) {
        bool is_extension =
            section == &settings_section && text_starts_with(entry->key, EXTENSION_PREFIX);
        if (!is_extension && !section_find(section, entry->key)) {
            return reject_unknown(loader, place, section, entry);
        }
    }
    return true;
}

static bool check_neighbours(struct loader *loader, struct place map, const struct field *field)
{
    if (!place_has(map, field->key)) {
        return true;
    }
    if (field->excludes && place_has(map, field->excludes)) {
        return REJECT_KEY(loader, map, field->key, "cannot go with `%s`; keep one of them",
                          field->excludes);
    }
    if (field->needs && !place_has(map, field->needs)) {
        return REJECT_KEY(loader, map, field->key,
                          "has no effect without `%s`; add that, or remove this", field->needs);
    }
    return true;
}

bool section_read(struct loader *loader, struct place place, const struct section *section,
                  void *value)
{
    if (place.node && !check_keys(loader, place, section)) {
        return false;
    }
    for (size_t i = 0; i < section->field_count; i++) {
        const struct field *field = &section->fields[i];
        if (!field_read(loader, place_of_key(loader, place, field->key), field, value)) {
            return false;
        }
    }
    /* The section's own check goes first, as it has the more exact message. */
    if (section->check && !section->check(loader, place, value)) {
        return false;
    }
    for (size_t i = 0; i < section->field_count; i++) {
        if (!check_neighbours(loader, place, &section->fields[i])) {
            return false;
        }
    }
    return true;
}

static uint64_t hash_element(const struct field *field, const void *value, uint64_t hash)
{
    if (field->section) {
        return section_hash(field->section, value, hash);
    }
    struct text bytes = {value, field->type->size};
    if (field->type->storage == STORAGE_TEXT) {
        bytes = *(const struct text *)value;
    } else if (field->type->storage == STORAGE_QUERY) {
        const struct promql_query *query = *(struct promql_query *const *)value;
        bytes = query ? promql_text(query) : TEXT("");
    }
    return text_hash(bytes, hash);
}

static uint64_t hash_collection(const struct field *field, const void *array, uint64_t hash)
{
    struct elements elements;
    memcpy(&elements, array, sizeof elements);
    hash = text_hash((struct text){(const char *)&elements.count, sizeof elements.count}, hash);
    for (size_t i = 0; i < elements.count; i++) {
        const char *element = elements.items + i * element_size(field);
        if (field->shape == SHAPE_NAMED) {
            hash = text_hash(*(const struct text *)element, hash);
        }
        hash = hash_element(field, element + field->named_offset, hash);
    }
    return hash;
}

uint64_t section_hash(const struct section *section, const void *value, uint64_t hash)
{
    for (size_t i = 0; i < section->field_count; i++) {
        const struct field *field = &section->fields[i];
        const char *member = (const char *)value + field->offset;
        hash = field->shape == SHAPE_ONE ? hash_element(field, member, hash)
                                         : hash_collection(field, member, hash);
    }
    return hash;
}
