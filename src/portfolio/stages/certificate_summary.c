/* The certificate and the gain over the myopic policy, in words. */
#include <math.h>
#include <string.h>

#include "portfolio/job/policy_file.h"
#include "portfolio/stages/parts.h"
#include "runtime/wording.h"

#define GROUP "certificate"

static Status print_gain(Session *session) {
    double gain = NAN, error = NAN;
    if (!store_has(session->store, GROUP "/gain")) return OK;
    TRY(store_read(session->store, GROUP "/gain", 1, &gain));
    TRY(store_read(session->store, GROUP "/gain_se", 1, &error));
    if (isnan(gain))
        paragraph(session->summary,
                  "Gain over myopic: not known, as the myopic policy's paths are too noisy.");
    else if (fabs(gain) <= fmax(2 * error, 1e-7))
        paragraph(session->summary, "Gain over myopic: none, to within %s bp a year.",
                  points_text(fmax(2 * error, 1e-7), 0).text);
    else
        paragraph(session->summary, "Gain over myopic: %s bp a year, as a certain return.",
                  points_text(gain, error).text);
    return OK;
}

Status summarise_certificate(Session *session) {
    const Problem *problem = &((const Solver *)session->context)->problem;
    Store *store = session->store;
    FILE *out = session->summary;
    double gap[ENTRANTS] = {NAN, NAN, NAN}, error = NAN;
    char *deployed = NULL, *withheld = NULL;
    Shape shape;
    TRY(store_shape(store, GROUP "/gap", &shape));
    TRY(store_read(store, GROUP "/gap", size_min(shape.count, ENTRANTS), gap));
    TRY(store_read_rows(store, GROUP "/gap_se", 0, 1, &error));
    TRY(store_get_text(store, session->arena, GROUP, "deployed", &deployed));
    TRY(store_get_text(store, session->arena, GROUP, "withheld", &withheld));
    fprintf(out, "\nSimulated from today%s:\n",
            problem->costs.holdings ? ", without trading costs" : "");
    TRY(print_gain(session));
    if (*withheld)
        paragraph(out, "Certificate: withheld, as %s.", withheld);
    else if (gap[0] < 1e-10)
        paragraph(out, "Certificate: no policy beats this one.");
    else
        paragraph(out, "Certificate: no policy beats this one by more than %s bp a year.",
                  points_text(gap[0], error).text);
    if (strcmp(deployed, MYOPIC_POLICY) == 0)
        paragraph(out, "The myopic policy beat the trained one, and is deployed in its place.");
    if (!isnan(gap[ENTRANT_ACTOR]))
        paragraph(out, "The job's own policy is within %s bp a year of the best possible.",
                  points_text(gap[ENTRANT_ACTOR], 0).text);
    return OK;
}

Status detail_certificate(Session *session) {
    static const char *const rivals[ENTRANTS] = {"this one", "the myopic policy",
                                                 "the job's own policy"};
    Store *store = session->store;
    FILE *out = session->summary;
    double gap[ENTRANTS], error[ENTRANTS], steps = 0;
    char *deployed = NULL, *withheld = NULL;
    Shape shape;
    TRY(store_shape(store, GROUP "/gap", &shape));
    size_t count = size_min(shape.count, ENTRANTS);
    TRY(store_read(store, GROUP "/gap", count, gap));
    TRY(store_read(store, GROUP "/gap_se", count, error));
    TRY(store_get_number(store, GROUP, "steps", &steps));
    TRY(store_get_text(store, session->arena, GROUP, "deployed", &deployed));
    TRY(store_get_text(store, session->arena, GROUP, "withheld", &withheld));
    fprintf(out, "\nDeployed policy: %s.\n", deployed);
    if (*withheld) {
        fprintf(out, "Certificate: withheld, as %s.\n", withheld);
        return OK;
    }
    fprintf(out, "Certificate (simulated; from today's state, without costs%s): no policy beats\n",
            steps > 0
                ? NAME(", %s the model in %.0f steps",
                       ((const Solver *)session->context)->problem.formulas ? "for" : "exact for",
                       steps)
                : "");
    for (size_t p = 0; p < count; p++) {
        if (isnan(gap[p]))
            fprintf(out, "  %-21s (withheld, as its tails are heavy)\n", rivals[p]);
        else
            fprintf(out, "  %-21s by more than %.3g +- %.2g bp a year\n", rivals[p], 1e4 * gap[p],
                    1e4 * error[p]);
    }
    return OK;
}
