/* The state of one series: that of signals, with what only the guard knows of it. */
#include "watch.h"

/* Through the query API a marker's time is a guess, and a baseline must precede the true one. */
static millis first_scrape_after(const struct note *note, struct samples samples)
{
    const struct series *up = series_up(note->series);
    if (!up || samples.count == 0) {
        return TIME_MAX;
    }
    struct samples scrapes = samples_after(series_samples(up), samples_last(samples).time);
    return scrapes.count > 0 ? scrapes.items[0].time : TIME_MAX;
}

struct condition note_condition(const struct watch *watch, const struct note *note, millis time)
{
    const struct guard *guard = watch->guard;
    struct tolerance tolerance = {guard->settings.max_age, guard->settings.ttl, guard->looked_at,
                                  0};
    struct condition condition = series_condition(note->series, &tolerance, time);
    bool is_overdue = condition.state == STATE_MISSING || condition.fell_silent;
    /* One sample says nothing of how often they come; the query's range may. */
    bool is_lone = condition.interval == 0 && tolerance.max_age == 0;
    bool may_be_late = condition.target == TARGET_UP || condition.target == TARGET_UNKNOWN;
    if (is_overdue && (may_be_late || (is_lone && condition.target == TARGET_SILENT))) {
        tolerance.max_age =
            is_lone ? time_max(LOOKBACK_DELTA, watch->use->range) : tolerance.max_age;
        tolerance.lag = may_be_late ? note->lag : 0;
        condition = series_condition(note->series, &tolerance, time);
    }
    if (condition.state == STATE_HELD || condition.state == STATE_MISSING) {
        condition.lost_at =
            time_min(condition.lost_at, first_scrape_after(note, condition.samples));
    }
    if (note_is_settled(note) && time >= note->settled_at) {
        /* Its `up` is no longer read, and would soon say otherwise. */
        condition.state = STATE_GONE;
    } else if ((note->has_vanished || time < note->restarted_at) && state_counts(condition.state)) {
        condition.state = STATE_MISSING;
    } else if (note_is_unexplained(watch, note) && condition.state == STATE_GONE &&
               condition.samples.count > 0 && time < condition.lost_at + condition.max_age) {
        condition.state = STATE_HELD;
    }
    return condition;
}

/* After an outage the targets come back one by one, and the first is not yet a survivor. */
static bool has_counted_for_a_round(const struct note *note, const struct condition *condition)
{
    millis round_began_at = samples_last(condition->samples).time - condition->interval * 3 / 2;
    struct samples before = samples_until(condition->samples, round_began_at - 1);
    return before.count > 0 && samples_last(before).time >= note->restarted_at &&
           samples_last(before).time >= round_began_at - condition->max_age;
}

struct company watch_survey(const struct watch *watch, millis time)
{
    struct company company = {.survived_at = TIME_MIN};
    const struct note *note;
    LIST_FOREACH(note, &watch->notes, link) {
        const struct condition condition = note_condition(watch, note, time);
        company.has_fresh |= condition.state == STATE_FRESH;
        if (state_counts(condition.state) && has_counted_for_a_round(note, &condition)) {
            company.survived_at = samples_last(condition.samples).time;
        }
        if (company.has_fresh && company.survived_at != TIME_MIN) {
            break;
        }
    }
    return company;
}

bool note_is_dormant(const struct note *note, const struct condition *condition,
                     const struct company *company)
{
    return company->has_fresh && condition_is_dormant(condition) && !note->has_vanished;
}

enum state note_state(const struct watch *watch, const struct note *note,
                      const struct condition *condition, const struct company *company, millis time)
{
    if (condition->state != STATE_MISSING) {
        return condition->state;
    }
    /* After the ttl, the survivors are the whole. */
    millis overdue_at = samples_last(condition->samples).time + condition->max_age;
    bool is_written_off =
        company->survived_at != TIME_MIN && time > overdue_at + watch->guard->settings.ttl;
    return is_written_off || note_is_dormant(note, condition, company) ? STATE_GONE : STATE_MISSING;
}

void endings_add(struct endings *endings, const struct note *note,
                 const struct condition *condition)
{
    millis *latest = note->is_cut_off ? &endings->cut_off_at : &endings->outlived_at;
    *latest = time_max(*latest, condition->lost_at);
}
