#include "freshet/config/describe.h"

#include "field.h"

#include <cJSON.h>
#include <ctype.h>

static cJSON *typed(const char *type)
{
    cJSON *schema = cJSON_CreateObject();
    cJSON_AddStringToObject(schema, "type", type);
    return schema;
}

static void add_either(cJSON *schema, cJSON *first, cJSON *second)
{
    cJSON *both = cJSON_AddArrayToObject(schema, "anyOf");
    cJSON_AddItemToArray(both, first);
    cJSON_AddItemToArray(both, second);
}

/* Editors complete from the list, and the pattern admits any letter case. */
static void add_choices(cJSON *schema, const struct field *field)
{
    cJSON *listed = cJSON_CreateObject();
    cJSON *names = cJSON_AddArrayToObject(listed, "enum");
    struct buffer pattern = {0};
    for (size_t i = 0; i < field->choice_count; i++) {
        if (field->choices[i]) {
            cJSON_AddItemToArray(names, cJSON_CreateString(field->choices[i]));
            buffer_add_string(&pattern, pattern.length ? "|" : "^(");
            for (const char *letter = field->choices[i]; *letter; letter++) {
                buffer_printf(&pattern, "[%c%c]", *letter, toupper((unsigned char)*letter));
            }
        }
    }
    buffer_add_string(&pattern, ")$");
    cJSON *any_case = cJSON_CreateObject();
    cJSON_AddStringToObject(any_case, "pattern", pattern.data);
    buffer_free(&pattern);
    add_either(schema, listed, any_case);
}

static cJSON *describe_value(const struct field *field)
{
    cJSON *schema = typed(field->type->json_type);
    if (field->type->json_pattern) {
        cJSON_AddStringToObject(schema, "pattern", field->type->json_pattern);
    }
    if (field->choices) {
        add_choices(schema, field);
    }
    if (field->type == &number_type || field->type == &count_type) {
        cJSON_AddNumberToObject(schema, field->excludes_minimum ? "exclusiveMinimum" : "minimum",
                                field->minimum);
        if (field->maximum > 0) {
            cJSON_AddNumberToObject(schema, "maximum", field->maximum);
        }
    }
    if (field->preset) {
        bool is_string = strcmp(field->type->json_type, "string") == 0;
        cJSON_AddItemToObject(schema, "default",
                              (is_string ? cJSON_CreateString : cJSON_CreateRaw)(field->preset));
    }
    if (field->type == &duration_type && field->minimum == 0) {
        /* The one duration that needs no unit is a number to YAML. */
        cJSON *zero = cJSON_CreateObject();
        cJSON_AddNumberToObject(zero, "const", 0);
        cJSON *either = cJSON_CreateObject();
        add_either(either, schema, zero);
        return either;
    }
    return schema;
}

static void add_section(cJSON *schema, const struct section *section);

static cJSON *describe_element(const struct field *field)
{
    if (!field->section) {
        return describe_value(field);
    }
    cJSON *schema = cJSON_CreateObject();
    add_section(schema, field->section);
    return schema;
}

static cJSON *describe_field(const struct field *field)
{
    if (field->shape == SHAPE_ONE) {
        return describe_element(field);
    }
    bool is_list = field->shape == SHAPE_LIST;
    cJSON *schema = typed(is_list ? "array" : "object");
    cJSON_AddItemToObject(schema, is_list ? "items" : "additionalProperties",
                          describe_element(field));
    if (field->refuses_empty) {
        cJSON_AddNumberToObject(schema, is_list ? "minItems" : "minProperties", 1);
    }
    if (!is_list || field->section) {
        return schema;
    }
    cJSON *either = cJSON_CreateObject();
    add_either(either, schema, describe_value(field));
    return either;
}

static void add_neighbours(cJSON *dependencies, const struct field *field)
{
    cJSON *rule = cJSON_AddObjectToObject(dependencies, field->key);
    if (field->needs) {
        cJSON_AddItemToObject(rule, "required", cJSON_CreateStringArray(&field->needs, 1));
    }
    if (field->excludes) {
        cJSON_AddItemToObject(cJSON_AddObjectToObject(rule, "not"), "required",
                              cJSON_CreateStringArray(&field->excludes, 1));
    }
}

static void add_unless_empty(cJSON *schema, const char *key, cJSON *collection)
{
    if (cJSON_GetArraySize(collection) > 0) {
        cJSON_AddItemToObject(schema, key, collection);
    } else {
        cJSON_Delete(collection);
    }
}

static void add_section(cJSON *schema, const struct section *section)
{
    cJSON_AddStringToObject(schema, "type", "object");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    cJSON *required = cJSON_CreateArray();
    cJSON *dependencies = cJSON_CreateObject();
    for (size_t i = 0; i < section->field_count; i++) {
        const struct field *field = &section->fields[i];
        cJSON *property = describe_field(field);
        cJSON_AddStringToObject(property, "description", field->help);
        cJSON_AddItemToObject(properties, field->key, property);
        if (field->is_required) {
            cJSON_AddItemToArray(required, cJSON_CreateString(field->key));
        }
        if (field->needs || field->excludes) {
            add_neighbours(dependencies, field);
        }
    }
    add_unless_empty(schema, "required", required);
    add_unless_empty(schema, "dependencies", dependencies);
}

void settings_write_schema(struct buffer *out)
{
    cJSON *schema = cJSON_CreateObject();
    cJSON_AddStringToObject(schema, "$schema", "http://json-schema.org/draft-07/schema#");
    cJSON_AddStringToObject(schema, "title", "freshet configuration");
    cJSON_AddTrueToObject(cJSON_AddObjectToObject(schema, "patternProperties"),
                          "^" EXTENSION_PREFIX);
    add_section(schema, &settings_section);
    char *json = cJSON_Print(schema);
    if (!json) {
        abort();
    }
    buffer_printf(out, "%s\n", json);
    cJSON_free(json);
    cJSON_Delete(schema);
}
