#include "freshet/guard/ruling.h"

#include <math.h>

bool ruling_is_blank(const struct query_summary *answer)
{
    return answer->count == 0 || (answer->has_value && isnan(answer->value));
}

bool ruling_is_lower(const struct query_summary *answer, const struct query_summary *baseline)
{
    if (ruling_is_blank(answer) || ruling_is_blank(baseline)) {
        return !ruling_is_blank(baseline);
    }
    return answer->has_value && baseline->has_value && answer->value < baseline->value;
}

static bool is_all_missing(const struct losses *losses)
{
    return losses->counts.missing > 0 && losses->counts.fresh + losses->counts.held == 0;
}

bool ruling_needs_baseline(const struct losses *losses, const struct query_summary *answer)
{
    bool is_read_by_scalers = answer->count == 0 || answer->has_value;
    return is_read_by_scalers && !is_all_missing(losses) &&
           (losses->gutted || losses->counts.held > 0);
}

bool ruling_is_in_doubt(const struct losses *losses, const struct query_summary *answer)
{
    return is_all_missing(losses) || ruling_needs_baseline(losses, answer);
}

static enum ruling refuse_gutted(const struct losses *losses, struct error *error)
{
    if (losses->is_refilling) {
        error_format(error, ERROR_UNAVAILABLE,
                     "the answer has fallen, but the range of %s reaches into a gap in the "
                     "upstream's data; this passes by itself, and a signal bridges such gaps",
                     losses->gutted);
    } else {
        error_format(error, ERROR_UNAVAILABLE,
                     "the answer has fallen while more than a tenth of the series of %s are "
                     "missing; check their targets, or declare a signal, which can estimate them",
                     losses->gutted);
    }
    return RULING_REFUSE;
}

enum ruling ruling_for(const struct losses *losses, const struct query_summary *answer,
                       const struct query_summary *baseline, struct error *error)
{
    if (is_all_missing(losses)) {
        error_format(error, ERROR_UNAVAILABLE,
                     "every series of %s is missing: its targets are down or silent, or the "
                     "upstream has lost its data; check their scrapes",
                     losses->gutted);
        return RULING_REFUSE;
    }
    if (!ruling_needs_baseline(losses, answer) ||
        (baseline && !ruling_is_lower(answer, baseline))) {
        return RULING_PASS;
    }
    if (losses->gutted) {
        return refuse_gutted(losses, error);
    }
    if (!baseline) {
        error_format(error, ERROR_UNAVAILABLE,
                     "some targets are down, and the upstream did not give its answer from before "
                     "that; check the targets and the upstream");
        return RULING_REFUSE;
    }
    return RULING_HOLD;
}
