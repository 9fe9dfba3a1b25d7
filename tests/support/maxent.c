/* maxent.c: damped Newton steps on the multipliers z, for x = w m exp(A'z). An argument multiplies alpha. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double *table(const char *name, int count) {
  double *values = calloc(count, sizeof *values);
  FILE *file = fopen(name, "r");
  for (int i = 0; i < count; i++)
    if (!file || fscanf(file, "%lf", values + i) != 1) exit(2);
  fclose(file);
  return values;
}

int main(int argc, char **argv) {
  double *sizes = table("sizes.txt", 2);
  int n = sizes[0], points = sizes[1];
  double *kernel = table("kernel.txt", n * points), *data = table("data.txt", n), *error = table("error.txt", n);
  double *weights = table("weights.txt", points), *rho = table("model.txt", points);
  double alpha = *table("alpha.txt", 1) * (argc > 1 ? atof(argv[1]) : 1), *z = calloc(n, sizeof *z);
  double hessian[n][n + 1], change[points];

  for (int step = 0; step < 300; step++) {
    for (int i = 0; i < n; i++) { /* the last column is minus the gradient */
      for (int j = 0; j < n; j++) hessian[i][j] = i == j ? alpha * error[i] * error[i] : 0;
      hessian[i][n] = data[i] - hessian[i][i] * z[i];
      for (int l = 0; l < points; l++) {
        double term = kernel[i * points + l] * weights[l] * rho[l];
        hessian[i][n] -= term;
        for (int j = 0; j < n; j++) hessian[i][j] += term * kernel[j * points + l];
      }
    }
    for (int k = 0; k < n; k++)
      for (int i = 0; i < n; i++)
        for (int j = n; i != k && j >= k; j--) hessian[i][j] -= hessian[i][k] / hessian[k][k] * hessian[k][j];
    double rise = 1;
    for (int l = 0; l < points; l++) {
      change[l] = 0;
      for (int i = 0; i < n; i++) change[l] += kernel[i * points + l] * hessian[i][n] / hessian[i][i];
      rise = fmax(rise, change[l]);
    }
    for (int i = 0; i < n; i++) z[i] += hessian[i][n] / hessian[i][i] / rise;
    for (int l = 0; l < points; l++) rho[l] *= exp(change[l] / rise);
  }
  puts("done");
  FILE *answer = fopen("rho.txt", "w");
  for (int l = 0; l < points; l++) fprintf(answer, "%.8e\n", rho[l]);
  return fclose(answer);
}
