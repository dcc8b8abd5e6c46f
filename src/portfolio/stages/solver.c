#include "portfolio/stages/solver.h"

Status solver_prepare(Solver *solver) {
    Problem *problem = &solver->problem;
    const Settings *settings = &problem->settings;
    Arena *arena = solver->arena;
    const Model *model = &solver->model;
    solver->best = &solver->first;
    solver->ranges = train_ranges(problem, &settings->train, &solver->states.ranges);
    TRY(model_create(arena, problem, &solver->model));
    if (settings->policy == POLICY_TRAIN)
        TRY(actor_create(arena, model, &settings->train, &solver->ranges, &problem->actor));
    TRY(settings->policy == POLICY_EXACT
            ? policy_exact(arena, model, &solver->first)
            : policy_from_actor(arena, model, &problem->actor, &solver->first));
    if (!settings->improve.rounds) return OK;
    TRY(improve_create_actor(arena, model, &solver->ranges, &solver->improved_actor));
    return policy_from_actor(arena, model, &solver->improved_actor, &solver->improved);
}

Status solver_train(Solver *solver, Run *run) {
    Problem *problem = &solver->problem;
    if (problem->settings.policy != POLICY_TRAIN) return OK;
    return actor_train(solver->arena, run, "train", &solver->model, &problem->settings.train,
                       &solver->ranges, &problem->actor, &solver->learned);
}

Status solver_check_training(const Solver *solver) {
    const Settings *settings = &solver->problem.settings;
    if (settings->policy != POLICY_TRAIN || solver->learned.steps == settings->train.epochs)
        return OK;
    return FAIL(
        FAILED,
        "training diverged after %zu of %zu epochs; lower policy.train.learning_rate from %g",
        solver->learned.steps, settings->train.epochs, settings->train.learning_rate);
}

Status solver_improve(Solver *solver, Run *run) {
    if (!solver->problem.settings.improve.rounds) return OK;
    TRY(improve_policy(run, &solver->first, &solver->ranges, &solver->improved_actor,
                       &solver->improvement));
    if (solver->improvement.has_actor) solver->best = &solver->improved;
    return OK;
}
