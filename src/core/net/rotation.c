#include "core/net/rotation.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

static const float FORGETTING = 0.02F;

/* A basis has one vector a row. */
typedef struct {
    int size;
    float *mean, *basis;
} LayerSide;

/* Side 2 i is layer i's outputs, and side 2 i + 1 its inputs and bias. */
static size_t side_size(const Net *net, size_t side) {
    return side % 2 ? net->width[side / 2] + 1 : net->width[side / 2 + 1];
}

static size_t side_offset(const Net *net, size_t side) {
    size_t offset = 0;
    for (size_t i = 0; i < side; i++) offset += 2 * side_size(net, i) * side_size(net, i);
    return offset;
}

static LayerSide side_at(const Net *net, const float *state, size_t side) {
    size_t size = side_size(net, side);
    float *mean = (float *)state + side_offset(net, side);
    return (LayerSide){(int)size, mean, mean + size * size};
}

size_t rotation_size(const Net *net) {
    return side_offset(net, 2 * net->layers);
}

size_t rotation_work_size(const Net *net) {
    return rotation_size(net) + 4 * (size_t)MAX_LAYER_WIDTH;
}

/* Between the parameters' layout and a matrix with the biases as its last column. */
static void copy_layer(const Net *net, size_t layer, float *values, float *matrix, bool to_matrix) {
    size_t inputs = net->width[layer], outputs = net->width[layer + 1];
    float *weights = values + net_offset(net, layer), *biases = weights + inputs * outputs;
    for (size_t r = 0; r < outputs; r++) {
        float *row = matrix + r * (inputs + 1), *own = weights + r * inputs;
        memcpy(to_matrix ? row : own, to_matrix ? own : row, inputs * sizeof(float));
        if (to_matrix)
            row[inputs] = biases[r];
        else
            biases[r] = row[inputs];
    }
}

void rotation_observe(const Net *net, float *state, const float *gradient, float *work) {
    for (size_t layer = 0; layer < net->layers; layer++) {
        LayerSide left = side_at(net, state, 2 * layer), right = side_at(net, state, 2 * layer + 1);
        copy_layer(net, layer, (float *)gradient, work, true);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, left.size, left.size, right.size, 1,
                    work, right.size, work, right.size, 1 - FORGETTING, left.mean, left.size);
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, right.size, right.size, left.size, 1,
                    work, right.size, work, right.size, 1 - FORGETTING, right.mean, right.size);
    }
}

/* LAPACK's columns are our rows, and its eigenvalues rise, so it is given minus the mean. */
static int find_basis(LayerSide side, bool first, float *work) {
    int n = side.size;
    size_t count = (size_t)n * (size_t)n;
    float trace = 0, *values = work + count, *spare = values + n;
    for (size_t i = 0; i < count; i += (size_t)n + 1) trace += side.mean[i];
    float scale = trace > 1e-30F ? 1 / trace : 0;
    if (first) {
        for (size_t i = 0; i < count; i++) side.basis[i] = -scale * side.mean[i];
        return LAPACKE_ssyev_work(LAPACK_COL_MAJOR, 'V', 'U', n, side.basis, n, values, spare,
                                  3 * n);
    }
    memcpy(work, side.basis, count * sizeof(float));
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, scale, work, n, side.mean, n,
                1e-9F, side.basis, n);
    if (LAPACKE_sgeqrf_work(LAPACK_COL_MAJOR, n, n, side.basis, n, values, spare, n) ||
        LAPACKE_sorgqr_work(LAPACK_COL_MAJOR, n, n, n, side.basis, n, values, spare, n))
        return 1;
    for (size_t i = 0; i < count; i += (size_t)n)
        if (cblas_sdot(n, side.basis + i, 1, work + i, 1) < 0)
            cblas_sscal(n, -1, side.basis + i, 1);
    return 0;
}

Status rotation_refresh(const Net *net, float *state, bool first, float *work) {
    for (size_t side = 0; side < 2 * net->layers; side++)
        if (find_basis(side_at(net, state, side), first, work))
            return FAIL(FAILED, "LAPACK could not find a basis for the gradients of layer %zu",
                        side / 2);
    return OK;
}

void rotation_apply(const Net *net, const float *state, bool back, float *values, float *work) {
    for (size_t layer = 0; layer < net->layers; layer++) {
        LayerSide left = side_at(net, state, 2 * layer), right = side_at(net, state, 2 * layer + 1);
        int rows = left.size, columns = right.size;
        float *half = work + (size_t)rows * (size_t)columns;
        copy_layer(net, layer, values, work, true);
        cblas_sgemm(CblasRowMajor, back ? CblasTrans : CblasNoTrans, CblasNoTrans, rows, columns,
                    rows, 1, left.basis, rows, work, columns, 0, half, columns);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, back ? CblasNoTrans : CblasTrans, rows, columns,
                    columns, 1, half, columns, right.basis, columns, 0, work, columns);
        copy_layer(net, layer, values, work, false);
    }
}
