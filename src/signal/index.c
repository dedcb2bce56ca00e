#include "answer.h"
#include "signal.h"

struct tolerance source_tolerance(const struct source *source)
{
    const struct signal_settings *settings = source->signal->settings;
    return (struct tolerance){settings->max_age, settings->ttl, source->feed->read_at, 0};
}

millis signal_reach(const struct signal *signal)
{
    const struct promql_use *subtract = signal->sources[ROLE_SUBTRACT].use;
    return signal->settings->window +
           time_max(signal->sources[ROLE_INPUT].use->range, subtract ? subtract->range : 0);
}

bool index_has_backend_level(const struct signal *signal)
{
    return signal->settings->backend.count > 0 || signal->settings->subtract;
}

struct labels index_backend_labels(const struct signal *signal, struct labels series,
                                   struct arena *arena)
{
    const struct signal_settings *settings = signal->settings;
    if (settings->backend.count > 0) {
        return labels_keep(arena, series, &settings->backend);
    }
    series = labels_drop(arena, series, &settings->replica_labels);
    return labels_set(arena, series, LABEL_NAME, TEXT(""));
}

static uint64_t address_key(const void *address)
{
    return text_hash((struct text){(const char *)&address, sizeof address}, 0);
}

static struct path path_of(const struct source *source, const struct series *series)
{
    const struct signal *signal = source->signal;
    const struct signal_settings *settings = signal->settings;
    struct arena *arena = &signal->signals->scratch;
    struct labels labels = series_labels(series);
    struct path path = {0};
    if (source == &signal->sources[ROLE_CURRENT]) {
        path.keys[path.length++] = labels_hash(labels_keep(arena, labels, &settings->by));
    } else if (index_has_backend_level(signal)) {
        path.keys[path.length++] = labels_hash(index_backend_labels(signal, labels, arena));
    }
    if (settings->replica_labels.count > 0) {
        path.keys[path.length++] =
            labels_hash(labels_drop(arena, labels, &settings->replica_labels));
    }
    path.keys[path.length++] = address_key(series);
    return path;
}

static struct labels group_labels(const struct signal *signal, const struct series *series)
{
    struct arena *arena = &signal->signals->scratch;
    struct labels kept = labels_keep(arena, series_labels(series), &signal->settings->by);
    return labels_set(arena, kept, LABEL_NAME, signal->settings->name);
}

struct group *index_find_group(const struct signal *signal, struct labels labels)
{
    TABLE_EACH_MATCH(group, struct group, entry, &signal->groups, labels_hash(labels)) {
        if (labels_equal(group->labels, labels)) {
            return group;
        }
    }
    return NULL;
}

static void list_by_label(struct group *group, bool is_listed)
{
    struct signal *signal = group->signal;
    LABELS_EACH(label, group->labels) {
        const struct path path = {{label_hash(label), address_key(group)}, 2};
        if (text_equal(label.name, LABEL_NAME)) {
            continue;
        }
        if (is_listed) {
            tree_add(&signal->cells, &signal->by_label, &path, group);
        } else {
            tree_remove(&signal->cells, &signal->by_label, &path);
        }
    }
}

static void end_silence(struct group *group)
{
    group->signal->silent_group_count -= wheel_is_armed(&group->expiry);
    wheel_cancel(&group->expiry);
}

static void free_group(struct table_entry *entry)
{
    struct group *group = CONTAINER_OF(entry, struct group, entry);
    end_silence(group);
    memo_free(group->memo);
    free(group);
}

static void remove_group(struct group *group)
{
    struct signal *signal = group->signal;
    millis ended_at = time_max(group->remains.ended_at, group->remains.silent_at);
    if (ended_at != TIME_MIN) {
        lapses_add(&signal->lapses, group->labels, ended_at);
    }
    list_by_label(group, false);
    signal->slots.items[group->slot] = NULL;
    ARRAY_PUSH(&signal->free_slots, group->slot);
    table_remove(&signal->groups, &group->entry);
    free_group(&group->entry);
}

static void expire_group(struct timer *timer, millis now)
{
    (void)now;
    struct group *group = CONTAINER_OF(timer, struct group, expiry);
    group->signal->silent_group_count--;
    remove_group(group);
}

bool index_has_too_many_groups(const struct signal *signal)
{
    return signal->groups.count - signal->silent_group_count >
           signal->signals->settings->limits.groups_per_signal;
}

static struct group *obtain_group(struct signal *signal, struct labels labels)
{
    struct group *group = index_find_group(signal, labels);
    if (group) {
        return group;
    }
    group = memory_new(1, sizeof *group + labels.packed.length);
    group->labels.packed.data = memcpy(group + 1, labels.packed.data, labels.packed.length);
    group->labels.packed.length = labels.packed.length;
    group->signal = signal;
    group->key = labels_hash(labels_keep(&signal->signals->scratch, labels, &signal->settings->by));
    group->root = tree_root(labels_hash(labels));
    group->remains = NO_REMAINS;
    group->expiry.fire = expire_group;
    if (signal->free_slots.count == 0) {
        ARRAY_PUSH(&signal->free_slots, signal->slots.count);
        ARRAY_PUSH(&signal->slots, NULL);
    }
    group->slot = signal->free_slots.items[--signal->free_slots.count];
    signal->slots.items[group->slot] = group;
    table_add(&signal->groups, &group->entry, labels_hash(labels));
    list_by_label(group, true);
    signal->signals->excess_group_count += index_has_too_many_groups(signal);
    return group;
}

/* For a group without series. */
static void remove_unless_silent(struct group *group)
{
    struct signal *signal = group->signal;
    if (group->remains.silent_at <= group->remains.ended_at ||
        signal->silent_group_count >= signal->signals->settings->limits.groups_per_signal) {
        remove_group(group);
        return;
    }
    signal->silent_group_count++;
    wheel_arm(signal->signals->wheel, &group->expiry, group->remains.silent_at + SILENCE_TIME);
}

static void add_series(struct subscriber *subscriber, const struct series *series)
{
    struct source *source = CONTAINER_OF(subscriber, struct source, subscriber);
    struct signal *signal = source->signal;
    struct cell *root = &source->root;
    if (source == &signal->sources[ROLE_INPUT]) {
        struct group *group = obtain_group(signal, group_labels(signal, series));
        end_silence(group);
        root = &group->root;
    }
    const struct path path = path_of(source, series);
    tree_add(&signal->cells, root, &path, series);
    arena_reset(&signal->signals->scratch);
}

static void remove_input(struct source *source, const struct series *series,
                         const struct remains *remains)
{
    struct signal *signal = source->signal;
    struct group *group = index_find_group(signal, group_labels(signal, series));
    remains_add(&group->remains, remains);

    const struct path path = path_of(source, series);
    tree_remove(&signal->cells, &group->root, &path);
    if (tree_is_empty(&group->root)) {
        remove_unless_silent(group);
    }
}

static void remove_series(struct subscriber *subscriber, const struct series *series, millis now)
{
    struct source *source = CONTAINER_OF(subscriber, struct source, subscriber);
    struct signal *signal = source->signal;
    const struct tolerance tolerance = source_tolerance(source);
    const struct condition condition = series_condition(series, &tolerance, now);
    const struct remains remains = remains_of(source, series, &condition);
    remains_add(&source->remains, &remains);
    if (source == &signal->sources[ROLE_INPUT]) {
        remove_input(source, series, &remains);
    } else {
        const struct path path = path_of(source, series);
        tree_remove(&signal->cells, &source->root, &path);
    }
    arena_reset(&signal->signals->scratch);
}

void index_init(struct signal *signal)
{
    const struct signal_settings *settings = signal->settings;
    const struct promql_query *queries[ROLE_COUNT] = {
        [ROLE_INPUT] = settings->input,
        [ROLE_WEIGHT] = settings->weight,
        [ROLE_SUBTRACT] = settings->subtract,
        [ROLE_READY] = settings->ready,
        [ROLE_CURRENT] = settings->replicas.current,
    };
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        signal->sources[role] = (struct source){
            .subscriber = {add_series, remove_series},
            .signal = signal,
            .use = queries[role] ? promql_as_input(queries[role]) : NULL,
            .root = tree_root(role + 1),
            .remains = NO_REMAINS,
        };
    }
    signal->by_label = tree_root(ROLE_COUNT + 1);

    /* A panic is rebuilt from the samples, so they reach well beyond the window that ends it. */
    millis replay = settings->replicas.target > 0 ? 2 * settings->window : 0;
    millis reach = signal_reach(signal) + replay;
    millis needed = reach + condition_max_age(settings->max_age, 0);
    signal->history = time_max(signal->signals->settings->history, needed);
    const struct retention retention = {
        .history = signal->history,
        .ttl = time_max(settings->ttl, reach ? reach + 2 * BUCKET : 0),
        .max_age = settings->max_age,
        .linger = settings->window + replay,
    };
    for (struct source *source = signal->sources; source < signal->sources + ROLE_COUNT; source++) {
        if (source->use) {
            source->feed = store_subscribe(signal->signals->store, source->use->selector, retention,
                                           &source->subscriber);
        }
    }
}

void index_inherit_group(struct signal *signal, const struct group *old)
{
    struct group *group = obtain_group(signal, old->labels);
    remains_add(&group->remains, &old->remains);
    if (tree_is_empty(&group->root)) {
        end_silence(group);
        remove_unless_silent(group);
    }
    arena_reset(&signal->signals->scratch);
}

void index_free(struct signal *signal)
{
    table_free(&signal->groups, free_group);
    tree_free(&signal->cells);
    lapses_free(&signal->lapses);
    ARRAY_FREE(&signal->slots);
    ARRAY_FREE(&signal->free_slots);
}
