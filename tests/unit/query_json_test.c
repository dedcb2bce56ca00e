#include "freshet/wire/json.h"
#include "freshet/wire/query_decode.h"
#include "freshet/wire/query_edit.h"
#include "freshet/wire/query_encode.h"

#include "wire.h"

#include <cJSON.h>
#include <math.h>

#define DATA(data) "{'status':'success','data':" data "}"
#define RESULT(type, result) DATA("{'resultType':'" type "','result':[" result "]}")

static struct arena arena;
static struct error error;
static size_t histograms;

/* The JSON in this file is written with single quotes. */
static struct text quoted(const char *json)
{
    struct text copy = arena_copy(&arena, text_of(json));
    for (char *quote = (char *)copy.data; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    return copy;
}

static void assert_json(struct buffer *out, const char *expected)
{
    cJSON *parsed = cJSON_ParseWithOpts(buffer_text(out).data, NULL, true);
    assert_non_null(parsed);
    cJSON_Delete(parsed);
    assert_output(out, quoted(expected).data);
}

static bool decode(struct text body, struct query_decode_options options, struct batch *batch)
{
    bool is_decoded = query_decode_batch(body, &options, batch, &histograms, &error);
    assert_true(is_decoded || batch->series.count == 0);
    return is_decoded;
}

static void assert_decoded(const char *body, struct query_decode_options options,
                           const char *expected)
{
    struct batch batch = {0};
    assert_true(decode(quoted(body), options, &batch));
    assert_batch(&batch, expected);
}

static const struct query_decode_options usual;
static const char matrix[] =
    RESULT("matrix", "{'metric':{'b':'\\u00e9\\ud83d\\ude00\\n\\u0000.','__name__':'x'},"
                     "'values':[[1798871230.123,'1e3'],[1798871231,'-Inf'],[1798871232.9,'NaN']]},{"
                     "'metric':{},'histograms':[[1,{'count':'1'}]]}");

TEST(series_keep_their_times_and_labels)
{
    assert_decoded(
        matrix, usual,
        "x{b=\"é😀\\n\\u0000.\"} 1000@1798871230123 -inf@1798871231000 nan@1798871232900;");
    assert_int_equal(histograms, 1);
    assert_decoded(matrix, (struct query_decode_options){.nan_is_marker = true, .keep_last = 1},
                   "x{b=\"é😀\\n\\u0000.\"} marker@1798871232900;");
    assert_decoded(
        "{ 'data' : {'result':[{'value':[1.5, '2'],'metric':{'a':'b'}}],'resultType':'vector'},\r\n"
        "'isPartial':false,'warnings':[],'infos':['fine'],'status':'success'}\n",
        usual, "{a=\"b\"} 2@1500;");
    assert_decoded(DATA("{'resultType':'matrix','result':null}"), usual, "");
}

TEST(every_cut_of_a_reply_fails)
{
    for (struct text body = quoted(matrix); body.length-- > 0;) {
        struct batch batch = {0};
        struct query_summary summary;
        assert_false(decode(body, usual, &batch));
        assert_false(query_decode_summary(body, &summary, &error));
    }
}

TEST(failures_name_their_cause)
{
    static const char *const cases[][2] = {
        {"<html>\n  <h1>Sign in</h1>", "HTML page: <html> <h1>Sign in"},
        {"", "not a JSON object: (empty)"},
        {"{'status':'error','data':null,'error':'too many\\nsamples'}",
         "an error: too many samples"},
        {"{'status':'success'}", "no data"},
        {"{'data':{'resultType':'vector','result':[]}}", "no status"},
        {RESULT("vector", "") "oops", "after its JSON: oops"},
        {DATA("{'resultType':'vector','result':[]},'warnings':['store down']"), "store down"},
        {DATA("{'resultType':'vector','result':[]},'isPartial':true"), "isPartial"},
        {DATA("{'resultType':'vector'}"), "no result"},
        {RESULT("table", ""), "resultType"},
        {RESULT("scalar", "1,'2'"), "not series"},
        {RESULT("vector", "1,'2'"), "not a vector"},
        {RESULT("vector", "{'metric':{}}"), "no values"},
        {RESULT("vector", "{'value':[1,'many']}"), "not a number"},
        {RESULT("vector", "{'value':[1e18,'1']}"), "time in seconds"},
        {RESULT("vector", "{'value':[1,'1'],'metric':{'a':'1','a':'2'}}"), "twice"},
        {RESULT("vector", "{'value':[1,'1'],'metric':{'a':'\xff'}}"), "UTF-8"},
        {RESULT("vector", "{'value':[1,'1'],'metric':{'a':'\\x'}}"), "not the JSON"},
        {RESULT("vector", "{'value':[1,'1'],}"), "not the JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct batch batch = {0};
        assert_false(decode(quoted(cases[i][0]), usual, &batch));
        assert_error(&error, ERROR_UPSTREAM, cases[i][1]);
    }
}

TEST(deep_nesting_fails_without_recursing)
{
    struct buffer body = {0};
    for (int i = 0; i < 200000; i++) {
        buffer_add(&body, TEXT("{\"a\":["));
    }
    struct query_summary summary;
    assert_false(query_decode_summary(buffer_text(&body), &summary, &error));
    assert_error(&error, ERROR_UPSTREAM, "[{\"a\":[");
    buffer_free(&body);
}

TEST(summaries_have_a_value_only_for_one_number)
{
    static const struct {
        const char *body;
        enum query_result_type type;
        unsigned count;
        bool has_value;
    } cases[] = {
        {RESULT("vector", ""), QUERY_RESULT_VECTOR, 0, false},
        {RESULT("vector", "{'metric':{},'value':[1,'2.5']}"), QUERY_RESULT_VECTOR, 1, true},
        {RESULT("vector", "{'value':[1,'1']},{'value':[1,'2']}"), QUERY_RESULT_VECTOR, 2, false},
        {RESULT("vector", "{'histogram':[1,{}]}"), QUERY_RESULT_VECTOR, 1, false},
        {RESULT("matrix", "{'values':[[1,'2']]}"), QUERY_RESULT_MATRIX, 1, false},
        {RESULT("scalar", "1,'2.5'"), QUERY_RESULT_SCALAR, 1, true},
        {RESULT("string", "1,'2.5'"), QUERY_RESULT_STRING, 1, false},
    };
    struct query_summary summary;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(query_decode_summary(quoted(cases[i].body), &summary, &error));
        assert_int_equal(summary.type, cases[i].type);
        assert_int_equal(summary.count, cases[i].count);
        assert_int_equal(summary.has_value, cases[i].has_value);
        assert_true(!summary.has_value || (summary.value == 2.5 && summary.time == SECOND));
        assert_false(summary.is_partial);
    }
    struct text warned = quoted(DATA("{'resultType':'vector','result':[]},'warnings':['']"));
    assert_true(query_decode_summary(warned, &summary, &error) && summary.is_partial);
}

TEST(excerpts_are_one_printable_line)
{
    assert_string_equal(query_decode_excerpt(TEXT("\n a\r\n\x1b[0m\xff é\n")).text, "a ?[0m? é");
    assert_string_equal(query_decode_excerpt(quoted("{'a':[1],'error':'why'}")).text, "why");
}

TEST(lists_are_merged_without_repeats)
{
    struct buffer out = {0};
    const struct labels sets[] = {LABELS(&arena, "a", "1", "b", "2"), LABELS(&arena, "c", "3")};
    assert_true(query_edit_add_series(&out, quoted(DATA("[{'b':'2','a':'1'}],'warnings':['w']")),
                                      sets, 2, &error));
    assert_json(&out, DATA("[{'b':'2','a':'1'},{'c':'3'}],'warnings':['w']"));

    const struct texts strings = {(struct text[]){TEXT("c"), TEXT("a")}, 2, 2};
    assert_true(query_edit_add_strings(&out, quoted(DATA("['\\u0063','b']")), &strings, &error));
    assert_json(&out, DATA("['a','b','c']"));
    assert_true(query_edit_add_strings(&out, quoted(DATA("null")), &strings, &error));
    assert_json(&out, DATA("['a','c']"));
    assert_false(query_edit_add_strings(&out, quoted(DATA("['a',1]")), &strings, &error));
    assert_output(&out, "");

    const struct metric_metadata entry = {"x", "gauge", "Load."};
    assert_true(
        query_edit_add_metadata(&out, quoted(DATA("{'x':[],'y':[{}]}")), &entry, 1, &error));
    assert_json(&out, DATA("{'x':[{'type':'gauge','help':'Load.','unit':''}],'y':[{}]}"));
}

TEST(a_stamp_replaces_the_time_and_any_older_stamp)
{
    struct buffer out = {0};
    struct text body = quoted(RESULT("vector", "{'metric':{'a':'b'},'age':0,'value':[9,'0.10']}"));
    assert_true(query_edit_stamp(&out, body, 1500, 5700, &error));
    assert_json(
        &out, RESULT("vector", "{'metric':{'a':'b'},'value':[1.5,'0.10'],'origin':1.5,'age':4.2}"));
    assert_true(query_edit_stamp(&out, quoted(RESULT("scalar", "9,'1'")), 1500, 5700, &error));
    assert_json(&out, RESULT("scalar", "1.5,'1'"));
    assert_false(query_edit_stamp(&out, quoted(RESULT("vector", "")), 0, 0, &error));
}

TEST(vectors_carry_their_evidence)
{
    struct element items[] = {
        {LABELS(&arena, "a", "\""), 0.1 + 0.2, .evidence = {800, {3, 2, 1}, "guess", NULL, 0}},
        {.value = 1, .evidence = {.origin = NO_ORIGIN, .warning = arena_printf(&arena, "guess")}},
        {.value = 2, .evidence = {.origin = 6000}},
    };
    struct buffer out = {0};
    query_encode_vector(&out, &(struct elements){items, 3, 3}, 5000);
    assert_json(&out, DATA("{'resultType':'vector','result':["
                           "{'metric':{'a':'\\''},'value':[0.8,'0.30000000000000004'],'origin':0.8,"
                           "'age':4.2,'backends':{'fresh':3,'held':2,'missing':1}},"
                           "{'metric':{},'value':[5,'1'],'origin':5,'age':0,'backends':{'fresh':0,'"
                           "held':0,'missing':0}},"
                           "{'metric':{},'value':[6,'2'],'origin':6,'age':0,'backends':{'fresh':0,'"
                           "held':0,'missing':0}}"
                           "]},'warnings':['guess']"));
    query_encode_vector(&out, &(struct elements){0}, 0);
    assert_json(&out, RESULT("vector", ""));
}

TEST(matrices_leave_out_markers)
{
    const struct sample samples[] = {sample_marker(1), {2000, 2}, {3500, INFINITY}};
    struct batch batch = {0};
    batch_add(&batch, LABELS(&arena, "a", "1"), samples, 1);
    batch_add(&batch, LABELS(&arena, "a", "2"), samples, 3);
    struct buffer out = {0};
    query_encode_matrix(&out, &batch, NULL);
    assert_json(&out, RESULT("matrix", "{'metric':{'a':'2'},'values':[[2,'2'],[3.5,'+Inf']]}"));
    batch_free(&batch);
}

TEST(errors_have_the_shape_of_prometheus)
{
    struct buffer out = {0};
    query_encode_error(&out, &(struct error){ERROR_UNAVAILABLE, "too\nold"});
    assert_json(&out, "{'status':'error','errorType':'unavailable','error':'too\\nold'}");
}

TEST(the_writer_places_commas)
{
    struct buffer out = {0};
    struct json json = {.out = &out};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "a");
    json_begin_object(&json, NULL);
    json_end_object(&json);
    json_number(&json, NULL, NAN);
    json_number(&json, NULL, 0.5);
    json_string(&json, NULL, NULL);
    json_end_array(&json);
    json_bool(&json, "b", true);
    json_integer(&json, "c", -1);
    json_end_object(&json);
    assert_json(&out, "{'a':[{},null,0.5,null],'b':true,'c':-1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(series_keep_their_times_and_labels),
        cmocka_unit_test(every_cut_of_a_reply_fails),
        cmocka_unit_test(failures_name_their_cause),
        cmocka_unit_test(deep_nesting_fails_without_recursing),
        cmocka_unit_test(summaries_have_a_value_only_for_one_number),
        cmocka_unit_test(excerpts_are_one_printable_line),
        cmocka_unit_test(lists_are_merged_without_repeats),
        cmocka_unit_test(a_stamp_replaces_the_time_and_any_older_stamp),
        cmocka_unit_test(vectors_carry_their_evidence),
        cmocka_unit_test(matrices_leave_out_markers),
        cmocka_unit_test(errors_have_the_shape_of_prometheus),
        cmocka_unit_test(the_writer_places_commas),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
