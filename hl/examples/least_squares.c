/* Fits a linear model by gradient descent, on whichever device there is.
 *
 *   cc least_squares.c $(pkg-config --cflags --libs hl)
 */

#include <hl.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int SAMPLES = 4096;
constexpr int FEATURES = 3;
constexpr int STEPS = 30;

static void check(hl_status status) {
  if (status == HL_OK) return;
  puts(hl_last_error());
  exit(EXIT_FAILURE);
}

/* Its memory lasts until hl_free() or hl_context_destroy(). */
static hl_view new_matrix(hl_context* ctx, int64_t rows, int64_t cols) {
  hl_view matrix = {nullptr, rows, cols, cols, HL_F32};
  check(hl_alloc(ctx, &matrix.data, (size_t)(rows * cols) * sizeof(float)));
  return matrix;
}

int main() {
  hl_context* ctx;
  hl_device_info device;
  check(hl_context_create(&ctx, "auto"));
  check(hl_get_device_info(ctx, &device));
  check(hl_set_profiling(ctx, 1));

  float values[FEATURES] = {2, -1, 0.5F};
  const hl_view on_host = {values, 1, FEATURES, FEATURES, HL_F32};
  const hl_view weights = new_matrix(ctx, 1, FEATURES);
  const hl_view x = new_matrix(ctx, SAMPLES, FEATURES);
  const hl_view y = new_matrix(ctx, SAMPLES, 1);
  const hl_view error = new_matrix(ctx, SAMPLES, 1);

  /* y = x * weights + noise */
  check(hl_transfer(ctx, weights, on_host));
  check(hl_rand_normal(ctx, x, 1, 0, 0, 1));
  check(hl_rand_normal(ctx, y, 2, 0, 0, 0.01));
  check(hl_gemv(ctx, y, x, weights, 0, 1, 1));

  check(hl_fill(ctx, weights, 0));
  for (int step = 0; step < STEPS; ++step) {
    check(hl_gemv(ctx, error, x, weights, 0, 1, 0));
    check(hl_subtract(ctx, error, error, y));
    check(hl_gemv(ctx, weights, x, error, 1, -0.5 / SAMPLES, 1));
  }

  const char* profile;
  check(hl_transfer(ctx, on_host, weights));
  check(hl_profile_table(ctx, &profile));
  printf("weights on %s: %.2f %.2f %.2f\n\n%s", device.name, values[0], values[1], values[2],
         profile);
  hl_context_destroy(ctx);
  return 0;
}
