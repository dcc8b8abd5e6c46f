/* The small subspace in which every state's QP has its drift. */
#include <math.h>
#include <string.h>

#include "portfolio/paths/scheme.h"
#include "qp/faces.h"

typedef struct {
    const Model *model;
    FormulaGraph *graph;
    SchemeBasis *basis;
    size_t most;
    bool full;
} BasisBuilder;

static bool is_cone(const Mandate *mandate) {
    for (size_t i = 0; i < mandate->assets; i++)
        if ((mandate->lower[i] != 0 && isfinite(mandate->lower[i])) ||
            (mandate->upper[i] != 0 && isfinite(mandate->upper[i])))
            return false;
    return !mandate->rows && !mandate_caps_weights(mandate);
}

/* The row with this premium, which is added if need be. A null one stands for a row of its own. */
static size_t find_row(BasisBuilder *builder, Formula premium) {
    SchemeBasis *basis = builder->basis;
    size_t r = premium == FORMULA_ZERO ? basis->size : 0;
    while (r < basis->size && basis->premium[r] != premium) r++;
    builder->full |= r == builder->most;
    if (builder->full) return 0;
    basis->size += r == basis->size;
    basis->premium[r] = premium;
    return r;
}

static void add_term(BasisBuilder *builder, size_t asset, double amount, Formula term) {
    if (amount == 0 || term == FORMULA_ZERO) return;
    Formula scale = builder->model->problem->formulas->scale[asset];
    size_t r = find_row(builder, formula_binary(builder->graph, FORMULA_DIVIDE, term, scale));
    builder->basis->rows[r * builder->model->assets + asset] += amount;
}

/* A row for each distinct term of the premia, and one for each factor that moves with the assets.
 */
static void build_from_terms(BasisBuilder *builder) {
    const Model *model = builder->model;
    size_t n = model->assets, k = model->factors;
    for (size_t i = 0; i < n; i++) {
        add_term(builder, i, model->loadings[i], FORMULA_ONE);
        add_term(builder, i, 1, model->problem->formulas->premium[i]);
        for (size_t j = 0; j < k; j++)
            add_term(builder, i, model->loadings[(CONTROL_PUSH + j) * n + i],
                     formula_variable(builder->graph, VARIABLE_FACTORS + j));
    }
    for (size_t j = 0; j < k || !builder->basis->size; j++) {
        size_t r = find_row(builder, FORMULA_ZERO);
        if (builder->full || j == k) return;
        builder->basis->shared[r][j] = 1;
        memcpy(builder->basis->rows + r * n, model->loadings + (control_shared(k) + j) * n,
               n * sizeof(double));
    }
}

static void build_from_assets(BasisBuilder *builder) {
    const Model *model = builder->model;
    const Formulas *formulas = model->problem->formulas;
    FormulaGraph *graph = builder->graph;
    SchemeBasis *basis = builder->basis;
    size_t n = basis->size = model->assets, k = model->factors;
    memset(basis->rows, 0, n * n * sizeof(double));
    for (size_t i = 0; i < n; i++) {
        Formula sum = formula_binary(graph, FORMULA_ADD, formulas->premium[i],
                                     formula_constant(graph, model->loadings[i]));
        for (size_t j = 0; j < k; j++) {
            Formula loading = formula_constant(graph, model->loadings[(CONTROL_PUSH + j) * n + i]);
            sum = formula_binary(graph, FORMULA_ADD, sum,
                                 formula_binary(graph, FORMULA_MULTIPLY, loading,
                                                formula_variable(graph, VARIABLE_FACTORS + j)));
            basis->shared[i][j] = model->loadings[(control_shared(k) + j) * n + i];
        }
        basis->rows[i * (n + 1)] = 1;
        basis->premium[i] = formula_binary(graph, FORMULA_DIVIDE, sum, formulas->scale[i]);
    }
}

Status scheme_find_basis(Arena *arena, const Model *model, FormulaGraph *graph,
                         SchemeBasis *basis) {
    const Formulas *formulas = model->problem->formulas;
    size_t n = model->assets, most = size_min(n, MAX_FACE_SIZE);
    BasisBuilder builder = {.model = model, .graph = graph, .basis = basis, .most = most};
    *basis = (SchemeBasis){.limited = !is_cone(&model->problem->mandate)};
    TRY(NEW(arena, basis->rows, most * n));
    TRY(NEW(arena, basis->premium, most));
    TRY(NEW(arena, basis->shared, most));
    TRY(NEW(arena, basis->scale_of, n));
    TRY(NEW(arena, basis->scales, n));
    for (size_t i = 0; i < n; i++) {
        size_t s = 0;
        while (s < basis->scale_count && basis->scales[s] != formulas->scale[i]) s++;
        basis->scale_count += s == basis->scale_count;
        basis->scales[s] = formulas->scale[i];
        basis->scale_of[i] = s;
    }
    build_from_terms(&builder);
    if (builder.full && n == most) build_from_assets(&builder);
    if ((!builder.full || n == most) && basis->scale_count <= MAX_FACE_SIZE) return OK;
    return FAIL(BAD_INPUT,
                "market.excess_return and market.volatility_scale hold more than %d distinct "
                "terms, the limit; put what is linear in market.factors.loading",
                MAX_FACE_SIZE);
}
