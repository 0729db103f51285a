/* The minimax network's Euler iteration on a CPU, in float64. */
#include <math.h>

#include "stopwatch.h"

static void iterate(int m, int n, const double *restrict columns, const double *restrict b,
                    double p, double step, int sweeps, double *restrict x, double *restrict r) {
    for (int j = 0; j < n; j++) x[j] = 0;
    while (sweeps--) {
        for (int i = 0; i < m; i++) r[i] = -b[i];
        for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++) r[i] += columns[j * m + i] * x[j];
        double worst = 0, total = 0;
        for (int i = 0; i < m; i++) worst = fmax(worst, r[i] * r[i]);
        for (int i = 0; i < m; i++) {
            /* The floor keeps exp() on its fast path. */
            const double weight = exp(fmax(p / 2 * (r[i] * r[i] - worst), -100));
            total += weight;
            r[i] *= weight;
        }
        for (int j = 0; j < n; j++) {
            double gradient = 0;
            for (int i = 0; i < m; i++) gradient += columns[j * m + i] * r[i];
            x[j] -= step * gradient / total;
        }
    }
}

/* Iterates on, and times, each row of B. `columns` is A transposed. */
void solve_many(int count, int m, int n, const double *columns, const double *B, double *X,
                double *seconds, double *scratch, double p, double step, int sweeps) {
    for (long i = 0; i < count; i++) {
        const double start = now();
        iterate(m, n, columns, B + i * m, p, step, sweeps, X + i * n, scratch);
        seconds[i] = now() - start;
    }
}
