#include "portfolio/train/contest.h"

#include <math.h>

#include "core/name.h"
#include "portfolio/paths/grid.h"
#include "portfolio/train/matching.h"

enum { PILOT_PATHS = 256, MOST_DOUBLINGS = 3, TILT_EPOCHS = 100, TILT_ROUND = MAX_ROUNDS + 1 };

/* A spread of log values beyond which another tilt is worth its fit. */
static const double WIDE_SPREAD = 1;

/* A gain is clear once its sampling error is within this share of it, or within the tolerance. */
static const double CLEAR_SHARE = 0.0075;

typedef struct {
    Run *run;
    const char *stage;
    Contest *contest;
    size_t passes;
    double path_steps;
    bool myopic_is_infinite;
} Referee;

static Status run_pass(Referee *referee, const char *stage, size_t paths, PolicyScores *scores) {
    PolicyComparison comparison = referee->contest->comparison;
    comparison.paths = paths;
    TRY(evaluate_policies(referee->run, stage, &comparison, scores));
    scores->path_steps = referee->path_steps += scores->path_steps;
    scores->of[referee->contest->myopic].heavy |= referee->myopic_is_infinite;
    return OK;
}

static Status run_trial(Referee *referee, size_t paths, PolicyScores *scores) {
    return run_pass(referee, NAME("%s trial %zu", referee->stage, ++referee->passes), paths,
                    scores);
}

/* Riccati's equation has no solution where the myopic policy's value is infinite. */
static Status try_riccati(Referee *referee) {
    SCRATCH(scratch);
    Contest *contest = referee->contest;
    CriticPass pass;
    Status status = critic_pass_create(&scratch, contest->comparison.policies[0]->model,
                                       &contest->myopic_tilt, &pass);
    referee->myopic_is_infinite = status == BAD_INPUT;
    if (status == OK) contest->comparison.tilts[contest->myopic] = &contest->myopic_tilt;
    return referee->myopic_is_infinite ? OK : status;
}

static Status fit_myopic_tilt(Arena *arena, const Referee *referee) {
    Contest *contest = referee->contest;
    const Model *model = contest->comparison.policies[0]->model;
    TrainSettings settings = critic_settings(model->problem);
    settings.epochs = TILT_EPOCHS;
    contest->myopic_tilt.net.parameters = contest->critic->net.parameters;
    return critic_train_copy(arena, referee->run, NAME("%s tilt", referee->stage), model, &settings,
                             TILT_ROUND, &contest->myopic_tilt);
}

/* Leaves a pilot's scores under the chosen tilts in the contest. */
static Status choose_tilts(Arena *arena, Referee *referee) {
    Contest *contest = referee->contest;
    PolicyComparison *comparison = &contest->comparison;
    PolicyScores other;
    bool wide = false;
    if (contest->critic->exact) TRY(shard_agree(try_riccati(referee)));
    TRY(run_trial(referee, PILOT_PATHS, &contest->scores));
    for (size_t p = 0; p < comparison->count; p++)
        wide |= !(contest->scores.of[p].spread < WIDE_SPREAD);
    if (!wide || referee->myopic_is_infinite) return OK;
    if (!contest->critic->exact) TRY(fit_myopic_tilt(arena, referee));
    PolicyComparison first = *comparison;
    for (size_t p = 0; p < comparison->count; p++) comparison->tilts[p] = &contest->myopic_tilt;
    TRY(run_trial(referee, PILOT_PATHS, &other));
    for (size_t p = 0; p < comparison->count; p++) {
        if (other.of[p].spread < contest->scores.of[p].spread)
            contest->scores.of[p] = other.of[p];
        else
            comparison->tilts[p] = first.tilts[p];
    }
    return OK;
}

/* A pilot's grids differ by noise too, and more steps do little for that. */
static bool needs_steps(const Contest *contest) {
    for (size_t p = 0; contest->tolerance > 0 && p < contest->comparison.count; p++) {
        Figure own = scores_figure(&contest->scores, AS_RETURN, p, MAX_COMPARED);
        if (isfinite(own.error) && own.time_step > fmax(contest->tolerance, 3 * own.sampling))
            return true;
    }
    return false;
}

static bool needs_paths(const Contest *contest) {
    for (size_t p = 1; p < contest->comparison.count; p++) {
        Figure gain = scores_figure(&contest->scores, AS_RETURN, p, 0);
        double clear = fmax(contest->tolerance, CLEAR_SHARE * fabs(gain.value));
        if (isinf(gain.error) || gain.sampling > clear) return true;
    }
    return false;
}

Status contest_run(Arena *arena, Run *run, const char *stage, Contest *contest) {
    PolicyComparison *comparison = &contest->comparison;
    Referee referee = {.run = run, .stage = stage, .contest = contest};
    size_t rough = grid_steps(contest->critic->scales, comparison->state[STATE_HORIZON]);
    comparison->steps = 4 * size_max(divide_up(comparison->steps, 4), rough);
    contest->myopic_tilt = *contest->critic;
    contest->myopic_tilt.myopic = true;
    for (size_t p = 0; p < comparison->count; p++) comparison->tilts[p] = contest->critic;
    TRY(choose_tilts(arena, &referee));
    for (size_t turn = 0; turn < MOST_DOUBLINGS && needs_steps(contest); turn++) {
        if (2 * comparison->steps > MAX_STEPS) break;
        comparison->steps *= 2;
        TRY(run_trial(&referee, PILOT_PATHS, &contest->scores));
    }
    TRY(run_pass(&referee, stage, comparison->paths, &contest->scores));
    while (4 * comparison->paths <= contest->most_paths && needs_paths(contest))
        TRY(run_trial(&referee, comparison->paths *= 4, &contest->scores));
    return OK;
}
