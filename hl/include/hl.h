/* hl's C interface. C99; link with -lhl. docs/c.md is the guide, and docs/ops.md lists the rules.
 *
 * Every function that can fail returns a status, and hl_last_error() then says why. Any number of
 * threads may call at once, on one context or on many. */
#ifndef HL_H
#define HL_H

#include "hl/core/c_types.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library's version, such as "0.1.0". */
const char* hl_version(void);

/* The calling thread's latest failure; empty before the first. Valid until its next. */
const char* hl_last_error(void);

/* ---- Contexts: a device, a stream, library handles and memory ---- */

/* 0 if there is no driver, or no CUDA in this libhl. */
int hl_gpu_count(void);

/* The devices of all OpenCL drivers, which this loads. 0 if there is no OpenCL in this libhl. */
int hl_opencl_count(void);

/* `device` is "cpu", "cuda:N", "cuda" for the GPU with the most free memory, "opencl:N", "opencl"
 * for the first OpenCL GPU, or failing that the first OpenCL device, or "auto": what the
 * environment variable HL_DEVICE names, else "cuda" if that works, else "cpu". */
hl_status hl_context_create(hl_context** out, const char* device);

/* Also frees the blocks that the context still has. Null is ignored. */
void hl_context_destroy(hl_context* ctx);

hl_status hl_get_device_info(hl_context* ctx, hl_device_info* out);

/* Waits for the context's work. On the CPU, every call is done when it returns. */
hl_status hl_synchronize(hl_context* ctx);

/* The most CPU threads that an op uses, up to 1024. 0, the default, means all that are available.
 */
hl_status hl_set_threads(hl_context* ctx, int count);

/* Lets float32 products on the GPU round their inputs to TF32. Off by default. */
hl_status hl_set_tf32(hl_context* ctx, int allowed);

/* ---- Streams and events ---- */

/* A stream is a cudaStream_t or an in-order cl_command_queue; a CPU context has only the null one.
 */
hl_status hl_get_stream(hl_context* ctx, void** out);

/* Queues later work on the caller's stream, after the work that is already queued. Null is CUDA's
 * legacy default stream. No other call on `ctx` may run meanwhile. The stream must live until it
 * has been replaced, or the context is no longer used. */
hl_status hl_set_stream(hl_context* ctx, void* stream);
hl_status hl_use_own_stream(hl_context* ctx);

/* Later work on `ctx` starts after the work that is queued on `other`. */
hl_status hl_wait_context(hl_context* ctx, hl_context* other);

/* An event marks a point in the work of a context on its device. It may outlive `ctx`. */
hl_status hl_event_create(hl_context* ctx, hl_event** out);
void hl_event_destroy(hl_event* event);
hl_status hl_event_record(hl_context* ctx, hl_event* event);
hl_status hl_event_query(hl_event* event, int* reached);
hl_status hl_event_synchronize(hl_event* event);

/* Waits for both events, which must have been recorded on one device. */
hl_status hl_event_elapsed(hl_event* start, hl_event* end, double* seconds);

/* Later work on `ctx` starts after the event, which may be on any device. */
hl_status hl_wait_event(hl_context* ctx, hl_event* event);

/* ---- Memory ---- */

/* Allocating and freeing are queued with the context's work, so a block may be freed as soon as
 * its last op is queued. Pinned memory is ready for the host at once. 0 bytes give null. */
hl_status hl_alloc(hl_context* ctx, void** out, size_t bytes);
hl_status hl_alloc_pinned(hl_context* ctx, void** out, size_t bytes);
hl_status hl_free(hl_context* ctx, void* block);

hl_status hl_get_memory_stats(hl_context* ctx, hl_memory_kind kind, hl_memory_stats* out);

/* Waits for the context's work, and gives the pools' unused memory back to the system. */
hl_status hl_trim(hl_context* ctx);

/* Later blocks of that kind come from `allocator`, which is copied; null restores the pool. A block
 * goes back to where it came from. */
hl_status hl_set_allocator(hl_context* ctx, hl_memory_kind kind, const hl_allocator* allocator);

/* Copies between views of one shape and type, each in host memory or on the context's device. The
 * first returns when it is done. The second may return sooner: leave the host's view alone until
 * the context has been synchronised. */
hl_status hl_transfer(hl_context* ctx, hl_view to, hl_view from);
hl_status hl_transfer_async(hl_context* ctx, hl_view to, hl_view from);

/* ---- Recording and replay ---- */

/* Runs calls(user), and keeps the ops and hl_transfer_async calls that it makes on `ctx` from this
 * thread, with their views and scalars. They take effect as usual. Meanwhile, waiting for the
 * context, events, and ops on other contexts are refused. If `calls` returns a failure, that is the
 * result, and `out` is null. A block of the context that holds one of their views lasts as long as
 * the recording, even if it is freed. */
hl_status hl_record(hl_context* ctx, hl_recording** out, hl_status (*calls)(void* user),
                    void* user);

/* Makes the calls again, on what the views hold now; on a GPU, as a CUDA graph. Replay number n
 * adds to a random `offset` n times the span of positions that the recording drew with that seed,
 * and to Adam's `step` n times the span of steps that it took with that `m`. */
hl_status hl_replay(hl_context* ctx, hl_recording* recording);

/* Null is ignored. hl_context_destroy also destroys the context's recordings. */
hl_status hl_recording_destroy(hl_context* ctx, hl_recording* recording);

/* ---- Profiling ---- */

/* While on, each op and transfer is timed, and is an NVTX range. Off by default. */
hl_status hl_set_profiling(hl_context* ctx, int on);
hl_status hl_profile_reset(hl_context* ctx);

/* Waits for the timed work. Sets `count` to the number of rows and fills up to `capacity` of them,
 * the longest time first. */
hl_status hl_profile_read(hl_context* ctx, hl_profile_row* rows, size_t capacity, size_t* count);

/* The same, as a table of calls, time and GB/s. Valid until the thread's next such call. */
hl_status hl_profile_table(hl_context* ctx, const char** out);

/* ---- Functors from text ----
 * The text is C, and is compiled for a device when it first runs there. It is code: trust it as you
 * would a library. T is the operands' compute type, and p[i] is scalar i as a T. docs/text.md has
 * the language. A functor serves any context, and any number of threads. */

/* `parameters` is such as "T& a, T b", where & marks an output, and `body` such as
 * "a = p[0] * tanh(b);". */
hl_status hl_functor_create(hl_functor** out, const char* parameters, const char* body);

/* Runs it on each element, with a view for each parameter, up to 16, and up to 64 scalars. */
hl_status hl_functor_apply(hl_context* ctx, const hl_functor* f, const hl_view* operands,
                           int operand_count, const double* p, int p_count);

/* An aggregate over one or two `inputs`, such as "T x", with the fields of `state`, such as
 * "T sum". The rest are statements on those fields. `init` sets the identity, and may be null for
 * zeros; `map` turns that into the state of one element, which is at `index`; `merge` takes in the
 * state `other`; and `finish` sets `out`, for a state of `count` elements. */
hl_status hl_functor_create_aggregate(hl_functor** out, const char* inputs, const char* state,
                                      const char* init, const char* map, const char* merge,
                                      const char* finish);

/* The first operand takes the results, in any type, and the inputs follow it. */
hl_status hl_functor_reduce_rows(hl_context* ctx, const hl_functor* f, const hl_view* operands,
                                 int operand_count, const double* p, int p_count);
hl_status hl_functor_reduce_cols(hl_context* ctx, const hl_functor* f, const hl_view* operands,
                                 int operand_count, const double* p, int p_count);

/* Queued and recorded calls are not affected. Null is ignored. */
void hl_functor_destroy(hl_functor* f);

/* ---- Element-wise ops ----
 * The views share one floating type, unless noted. An input with one row or one column is
 * broadcast. An input may be the very same matrix as `out`. */

/* These two take HL_I32 too, and hl_copy converts between any two types. */
hl_status hl_copy(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_fill(hl_context* ctx, hl_view out, double value);

hl_status hl_add(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_subtract(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_multiply(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_divide(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_pow(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_min(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_max(hl_context* ctx, hl_view out, hl_view a, hl_view b);

/* The same, with `value` as the second operand. */
hl_status hl_add_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_subtract_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_multiply_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_divide_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_pow_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_min_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_max_scalar(hl_context* ctx, hl_view out, hl_view x, double value);

/* alpha * x + beta */
hl_status hl_affine(hl_context* ctx, hl_view out, hl_view x, double alpha, double beta);
/* alpha * a + beta * b. With beta = 0, what b holds does not matter. */
hl_status hl_axpby(hl_context* ctx, hl_view out, hl_view a, hl_view b, double alpha, double beta);
/* a * b + c */
hl_status hl_multiply_add(hl_context* ctx, hl_view out, hl_view a, hl_view b, hl_view c);
/* min(max(x, low), high) */
hl_status hl_clamp(hl_context* ctx, hl_view out, hl_view x, double low, double high);
/* condition != 0 ? a : b */
hl_status hl_select(hl_context* ctx, hl_view out, hl_view condition, hl_view a, hl_view b);

/* 1 or 0, in the inputs' type, which may be HL_I32. With a NaN, only "not equal" holds. */
hl_status hl_equal(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_not_equal(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_less(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_less_equal(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_greater(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_greater_equal(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_equal_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_not_equal_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_less_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_less_equal_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_greater_scalar(hl_context* ctx, hl_view out, hl_view x, double value);
hl_status hl_greater_equal_scalar(hl_context* ctx, hl_view out, hl_view x, double value);

hl_status hl_negate(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_sign(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_rsqrt(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_reciprocal(hl_context* ctx, hl_view out, hl_view x);

/* out[j, i] = x[i, j], in any one type. The two may not overlap. */
hl_status hl_transpose(hl_context* ctx, hl_view out, hl_view x);

/* ---- Activations ----
 * Element-wise, as above: y = f(x), and for _backward, dx = dy * f'(x). */

/* x */
hl_status hl_linear(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_linear_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* max(x, 0) */
hl_status hl_relu(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_relu_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* min(max(x, 0), limit) */
hl_status hl_bounded_relu(hl_context* ctx, hl_view y, hl_view x, double limit);
hl_status hl_bounded_relu_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x,
                                   double limit);

/* x > 0 ? x : slope * x */
hl_status hl_leaky_relu(hl_context* ctx, hl_view y, hl_view x, double slope);
hl_status hl_leaky_relu_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x, double slope);

/* x > 0 ? x : alpha * (exp(x) - 1) */
hl_status hl_elu(hl_context* ctx, hl_view y, hl_view x, double alpha);
hl_status hl_elu_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x, double alpha);

/* 1.0507 * elu(x), with alpha 1.6733 */
hl_status hl_selu(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_selu_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* 1 / (1 + exp(-x)) */
hl_status hl_sigmoid(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_sigmoid_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* min(max(x / 6 + 1 / 2, 0), 1) */
hl_status hl_hard_sigmoid(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_hard_sigmoid_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

hl_status hl_tanh(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_tanh_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* scale * tanh(rate * x) */
hl_status hl_scaled_tanh(hl_context* ctx, hl_view y, hl_view x, double scale, double rate);
hl_status hl_scaled_tanh_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x, double scale,
                                  double rate);

/* log(1 + exp(x)) */
hl_status hl_softplus(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_softplus_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* x / (1 + |x|) */
hl_status hl_softsign(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_softsign_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* x / 2 * (1 + erf(x / sqrt(2))) */
hl_status hl_gelu(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_gelu_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) */
hl_status hl_gelu_tanh(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_gelu_tanh_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* x * sigmoid(x) */
hl_status hl_silu(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_silu_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* x * tanh(softplus(x)) */
hl_status hl_mish(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_mish_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* x * hard_sigmoid(x) */
hl_status hl_hard_swish(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_hard_swish_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

hl_status hl_abs(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_abs_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

hl_status hl_square(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_square_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

hl_status hl_exp(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_exp_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

hl_status hl_log(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_log_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

hl_status hl_sqrt(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_sqrt_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);

/* dx from the forward pass's output, for a caller that has overwritten x. */
hl_status hl_relu_backward_from_output(hl_context* ctx, hl_view dx, hl_view dy, hl_view y);
hl_status hl_sigmoid_backward_from_output(hl_context* ctx, hl_view dx, hl_view dy, hl_view y);
hl_status hl_tanh_backward_from_output(hl_context* ctx, hl_view dx, hl_view dy, hl_view y);

/* The activation of that name, such as "elu", with its usual parameters. */
hl_status hl_activation_named(hl_activation* out, const char* name);

/* Any of the above, chosen at run time. */
hl_status hl_activate(hl_context* ctx, hl_view y, hl_view x, hl_activation f);
hl_status hl_activate_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x, hl_activation f);

/* y = f(x + bias) */
hl_status hl_bias_activate(hl_context* ctx, hl_view y, hl_view x, hl_view bias, hl_activation f);
/* dx = dy * f'(x + bias), and dbias = the column sums of dx. `bias` and `dbias` are 1 x cols, and
 * nothing else is broadcast. `dbias` may be HL_F32 for 16-bit inputs. */
hl_status hl_bias_activate_backward(hl_context* ctx, hl_view dx, hl_view dbias, hl_view dy,
                                    hl_view x, hl_view bias, hl_activation f);

/* y = f(a) * b */
hl_status hl_gated_activate(hl_context* ctx, hl_view y, hl_view a, hl_view b, hl_activation f);
/* da = dy * b * f'(a), and db = dy * f(a) */
hl_status hl_gated_activate_backward(hl_context* ctx, hl_view da, hl_view db, hl_view dy, hl_view a,
                                     hl_view b, hl_activation f);

/* ---- Aggregates ----
 * `out` is rows x 1 for hl_row_, 1 x cols for hl_col_, and 1 x 1 for hl_all_. It has the inputs'
 * floating type, or may be HL_F32 for 16-bit inputs. Of two inputs, one may be broadcast. */

hl_status hl_row_sum(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_sum(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_sum(hl_context* ctx, hl_view out, hl_view x);

/* out = alpha * sum + beta * out. With beta = 0, what `out` held does not matter. */
hl_status hl_row_sum_scaled(hl_context* ctx, hl_view out, hl_view x, double alpha, double beta);
hl_status hl_col_sum_scaled(hl_context* ctx, hl_view out, hl_view x, double alpha, double beta);
hl_status hl_all_sum_scaled(hl_context* ctx, hl_view out, hl_view x, double alpha, double beta);

hl_status hl_row_mean(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_mean(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_mean(hl_context* ctx, hl_view out, hl_view x);

hl_status hl_row_max(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_max(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_max(hl_context* ctx, hl_view out, hl_view x);

hl_status hl_row_min(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_min(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_min(hl_context* ctx, hl_view out, hl_view x);

/* `out` is HL_I32: the first extreme's index, or the first NaN's; i * cols + j for hl_all_. */
hl_status hl_row_argmax(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_argmax(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_argmax(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_row_argmin(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_argmin(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_argmin(hl_context* ctx, hl_view out, hl_view x);

/* The sum of a * b. */
hl_status hl_row_dot(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_col_dot(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_all_dot(hl_context* ctx, hl_view out, hl_view a, hl_view b);

/* out = alpha * dot + beta * out */
hl_status hl_row_dot_scaled(hl_context* ctx, hl_view out, hl_view a, hl_view b, double alpha,
                            double beta);
hl_status hl_col_dot_scaled(hl_context* ctx, hl_view out, hl_view a, hl_view b, double alpha,
                            double beta);
hl_status hl_all_dot_scaled(hl_context* ctx, hl_view out, hl_view a, hl_view b, double alpha,
                            double beta);

/* The sum of (a - b)^2. */
hl_status hl_row_squared_distance(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_col_squared_distance(hl_context* ctx, hl_view out, hl_view a, hl_view b);
hl_status hl_all_squared_distance(hl_context* ctx, hl_view out, hl_view a, hl_view b);

hl_status hl_row_l1_norm(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_l1_norm(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_l1_norm(hl_context* ctx, hl_view out, hl_view x);

hl_status hl_row_l2_norm(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_col_l2_norm(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_all_l2_norm(hl_context* ctx, hl_view out, hl_view x);

/* Divides by count - correction: 0 for a population, 1 for a sample. */
hl_status hl_row_variance(hl_context* ctx, hl_view out, hl_view x, int correction);
hl_status hl_col_variance(hl_context* ctx, hl_view out, hl_view x, int correction);
hl_status hl_all_variance(hl_context* ctx, hl_view out, hl_view x, int correction);

/* The k = values.cols largest of each row, largest first, and their columns. Both outputs are
 * rows x k, and `indices` is HL_I32. NaN ranks highest, and of equal values the first comes first.
 */
hl_status hl_row_top_k(hl_context* ctx, hl_view values, hl_view indices, hl_view x);

/* ---- Sorts and scans ----
 * Each works along each row, in any type. All views have one shape, and an output may be the very
 * same matrix as its input. */

/* NaN sorts last, also if `descending` is 1. Equal keys keep their order in the last two.
 * `indices` is HL_I32, and `values` may have another type than `keys`. */
hl_status hl_row_sort(hl_context* ctx, hl_view out, hl_view x, int descending);
hl_status hl_row_argsort(hl_context* ctx, hl_view indices, hl_view x, int descending);
hl_status hl_row_sort_by_key(hl_context* ctx, hl_view sorted_keys, hl_view sorted_values,
                             hl_view keys, hl_view values, int descending);

/* out[i, j] is the sum of x[i, k] for k up to j, or for k below j. `out` may be HL_F32 for 16-bit
 * inputs. Integers wrap around. */
hl_status hl_row_inclusive_scan(hl_context* ctx, hl_view out, hl_view x);
hl_status hl_row_exclusive_scan(hl_context* ctx, hl_view out, hl_view x);

/* ---- Products ----
 * `a` and `b` share a floating type. The output has it too, or may be HL_F32 for 16-bit inputs.
 * A trans_ flag is 0, or 1 to use that matrix transposed. With beta = 0, what the output held does
 * not matter. */

/* c = alpha * a * b + beta * c */
hl_status hl_gemm(hl_context* ctx, hl_view c, hl_view a, hl_view b, int trans_a, int trans_b,
                  double alpha, double beta);

/* y = alpha * a * x + beta * y. Each of x and y is one row or one column. */
hl_status hl_gemv(hl_context* ctx, hl_view y, hl_view a, hl_view x, int trans_a, double alpha,
                  double beta);

/* `count` products. The views are the first one's; a stride is the elements from one matrix to the
 * next, and may be 0 for an input that all share. */
hl_status hl_gemm_batched(hl_context* ctx, hl_view c, hl_view a, hl_view b, int trans_a,
                          int trans_b, double alpha, double beta, int64_t count, int64_t stride_c,
                          int64_t stride_a, int64_t stride_b);

/* ---- Linear layer ----
 * `weights` is outputs x inputs, `bias` 1 x outputs, and `saved` has the shape of y. The views
 * share a floating type, but `dweights` and `dbias` may be HL_F32 for 16-bit inputs. */

/* y = f(x * transpose(weights) + bias). It fills `saved` for the backward pass; if there will be
 * none, `saved` may be y. */
hl_status hl_linear_layer(hl_context* ctx, hl_view y, hl_view saved, hl_view x, hl_view weights,
                          hl_view bias, hl_activation f);
/* It uses up `saved`, so each needs a forward pass of its own. dx may be x, or 0 x 0 to skip it. */
hl_status hl_linear_layer_backward(hl_context* ctx, hl_view dx, hl_view dweights, hl_view dbias,
                                   hl_view saved, hl_view dy, hl_view x, hl_view weights,
                                   hl_view bias, hl_activation f);

/* ---- Random fills ----
 * out[i, j] is value number offset + i * cols + j of the seed's Philox stream, so advance `offset`
 * by the element count between calls. */

/* In [0, 1). */
hl_status hl_rand_uniform(hl_context* ctx, hl_view out, uint64_t seed, uint64_t offset);
hl_status hl_rand_normal(hl_context* ctx, hl_view out, uint64_t seed, uint64_t offset, double mean,
                         double stddev);
/* 1 with probability p, else 0. */
hl_status hl_rand_bernoulli(hl_context* ctx, hl_view out, uint64_t seed, uint64_t offset, double p);

/* y = x * mask / (1 - p), where mask is what hl_rand_bernoulli gives for `seed`, `offset` and
 * 1 - p. With p = 1, y = x * 0. The backward pass draws the same mask again. */
hl_status hl_dropout(hl_context* ctx, hl_view y, hl_view x, uint64_t seed, uint64_t offset,
                     double p);
hl_status hl_dropout_backward(hl_context* ctx, hl_view dx, hl_view dy, uint64_t seed,
                              uint64_t offset, double p);

/* ---- Softmax and norms ----
 * Each row is reduced and then mapped. The views share a floating type, and an input with one row
 * or one column is broadcast. y may be x, and dx may be any input of its shape. */

/* y = exp(x) / sum(exp(x)), and its logarithm. The backward passes take the forward pass's y. */
hl_status hl_softmax(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_softmax_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view y);
hl_status hl_log_softmax(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_log_softmax_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view y);

/* y = (x - mean) / sqrt(variance + eps) * gamma + beta, with the population variance. `dgamma` and
 * `dbeta` are 1 x cols, and may be HL_F32 for 16-bit inputs. */
hl_status hl_layer_norm(hl_context* ctx, hl_view y, hl_view x, hl_view gamma, hl_view beta,
                        double eps);
hl_status hl_layer_norm_backward(hl_context* ctx, hl_view dx, hl_view dgamma, hl_view dbeta,
                                 hl_view dy, hl_view x, hl_view gamma, double eps);

/* y = x / sqrt(mean(x * x) + eps) * gamma */
hl_status hl_rms_norm(hl_context* ctx, hl_view y, hl_view x, hl_view gamma, double eps);
hl_status hl_rms_norm_backward(hl_context* ctx, hl_view dx, hl_view dgamma, hl_view dy, hl_view x,
                               hl_view gamma, double eps);

/* y = x / max(sqrt(sum(x * x)), eps) */
hl_status hl_normalize(hl_context* ctx, hl_view y, hl_view x, double eps);
hl_status hl_normalize_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x, double eps);

/* ---- Losses ---- */

/* loss[i] = -log(softmax(logits)[i, labels[i]]), or 0 where the label is `ignored_label`. `labels`
 * is rows x 1 and HL_I32; any other label that is no column's number is an error, which a GPU
 * reports at the next synchronisation. `loss` is rows x 1, and `dloss` that or 1 x 1; both may be
 * HL_F32 for 16-bit logits. */
hl_status hl_softmax_cross_entropy(hl_context* ctx, hl_view loss, hl_view logits, hl_view labels,
                                   int ignored_label);
hl_status hl_softmax_cross_entropy_backward(hl_context* ctx, hl_view dlogits, hl_view dloss,
                                            hl_view logits, hl_view labels, int ignored_label);

/* Element-wise: -t * log(sigmoid(x)) - (1 - t) * log(1 - sigmoid(x)), for logit x and target t. */
hl_status hl_binary_cross_entropy_with_logits(hl_context* ctx, hl_view loss, hl_view logits,
                                              hl_view targets);
/* Element-wise: dloss * (sigmoid(x) - t) */
hl_status hl_binary_cross_entropy_with_logits_backward(hl_context* ctx, hl_view dlogits,
                                                       hl_view dloss, hl_view logits,
                                                       hl_view targets);

/* The mean of (x - targets)^2 over all elements. `loss` and `dloss` are 1 x 1, and may be HL_F32
 * for 16-bit inputs. */
hl_status hl_mean_squared_error(hl_context* ctx, hl_view loss, hl_view x, hl_view targets);
hl_status hl_mean_squared_error_backward(hl_context* ctx, hl_view dx, hl_view dloss, hl_view x,
                                         hl_view targets);

/* ---- Batch norm ----
 * y = (x - mean) / sqrt(variance + eps) * gamma + beta, for each column. The views other than x, y,
 * dx and dy are 1 x cols, and each may be HL_F32 for 16-bit matrices. y may be x, and dx may be dy
 * or x. */

/* For training, with the batch's own mean and population variance, which it writes. The running
 * statistics move the fraction `momentum` of the way to its mean and sample variance. A batch of
 * one row has none, and is refused. */
hl_status hl_batch_norm(hl_context* ctx, hl_view y, hl_view mean, hl_view variance,
                        hl_view running_mean, hl_view running_variance, hl_view x, hl_view gamma,
                        hl_view beta, double momentum, double eps);
hl_status hl_batch_norm_inference(hl_context* ctx, hl_view y, hl_view x, hl_view mean,
                                  hl_view variance, hl_view gamma, hl_view beta, double eps);
/* The gradients of hl_batch_norm. It finds the batch's statistics again as it reads x. */
hl_status hl_batch_norm_backward(hl_context* ctx, hl_view dx, hl_view dgamma, hl_view dbeta,
                                 hl_view dy, hl_view x, hl_view gamma, double eps);

/* ---- Optimizers ----
 * A step updates `weights` and its state in place; the state starts as zeros. All views have one
 * shape. Beside a 16-bit gradient the state may be HL_F32, and then the weights too. */

/* g = gradient + weight_decay * weights; velocity = momentum * velocity + g; and
 * weights -= rate * (nesterov ? g + momentum * velocity : velocity). */
hl_status hl_sgd_step(hl_context* ctx, hl_view weights, hl_view velocity, hl_view gradient,
                      double rate, double momentum, double weight_decay, int nesterov);

/* `m` and `v` are the first and second moments, and `step` counts from 1. Adam adds
 * weight_decay * weights to the gradient; AdamW scales the weights by 1 - rate * weight_decay. */
hl_status hl_adam_step(hl_context* ctx, hl_view weights, hl_view m, hl_view v, hl_view gradient,
                       int64_t step, double rate, double beta1, double beta2, double eps,
                       double weight_decay);
hl_status hl_adamw_step(hl_context* ctx, hl_view weights, hl_view m, hl_view v, hl_view gradient,
                        int64_t step, double rate, double beta1, double beta2, double eps,
                        double weight_decay);

/* Element-wise: moves x towards 0 by `amount`, and stops at 0. */
hl_status hl_l1_shrink(hl_context* ctx, hl_view out, hl_view x, double amount);

/* Sets `norm`, which is 1 x 1, to the L2 norm of all the matrices' elements, and scales them in
 * place by min(1, max_norm / (norm + 1e-6)). It does not wait for the device. Either `norm` is
 * HL_F32 and each matrix HL_F32, HL_F16 or HL_BF16, or all are HL_F64. */
hl_status hl_clip_by_global_norm(hl_context* ctx, hl_view norm, const hl_view* matrices, int count,
                                 double max_norm);

/* ---- Indexed ops ----
 * Indices are HL_I32. A list is one row or one column, and a list of pairs is n x 2. An index out
 * of range is an error, which a GPU reports at the next synchronisation. Repeated targets
 * accumulate in a fixed order. An `out` that takes sums may be HL_F32 for 16-bit inputs. */

/* out[i] = x[indices[i]], and out[:, j] = x[:, indices[j]]. -1 gives zeros. These take HL_I32. */
hl_status hl_gather_rows(hl_context* ctx, hl_view out, hl_view x, hl_view indices);
hl_status hl_gather_cols(hl_context* ctx, hl_view out, hl_view x, hl_view indices);
/* out[i] += alpha * x[indices[i]], and out[indices[i]] += alpha * x[i]. -1 adds nothing. */
hl_status hl_gather_add_rows(hl_context* ctx, hl_view out, hl_view x, hl_view indices,
                             double alpha);
hl_status hl_scatter_add_rows(hl_context* ctx, hl_view out, hl_view x, hl_view indices,
                              double alpha);

/* `positions` holds pairs of a row and a column, and `weights` a value for each. In an array of
 * structs, they are two strided views. */
/* out[k] = x[positions[k]], for a list `out`. It takes HL_I32. */
hl_status hl_lookup(hl_context* ctx, hl_view out, hl_view x, hl_view positions);
/* out[positions[k]] += alpha * weights[k] */
hl_status hl_add_elements(hl_context* ctx, hl_view out, hl_view positions, hl_view weights,
                          double alpha);
/* The sum of weights[k] * log(p[positions[k]]), and dout times its derivative. A weight of 0 adds
 * nothing. `out` and `dout` are 1 x 1, and HL_F32 for 16-bit inputs. */
hl_status hl_log_likelihood(hl_context* ctx, hl_view out, hl_view p, hl_view positions,
                            hl_view weights);
hl_status hl_log_likelihood_backward(hl_context* ctx, hl_view dp, hl_view dout, hl_view p,
                                     hl_view positions, hl_view weights);

/* Row or column k of `out` is the sum of those of x from ranges[k, 0] to before ranges[k, 1]. */
hl_status hl_sum_row_ranges(hl_context* ctx, hl_view out, hl_view x, hl_view ranges);
hl_status hl_sum_col_ranges(hl_context* ctx, hl_view out, hl_view x, hl_view ranges);

/* Row r of y is the rows r + offsets[k] of x side by side, clamped to the first and the last. */
hl_status hl_splice(hl_context* ctx, hl_view y, hl_view x, hl_view offsets);
hl_status hl_splice_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view offsets);

/* Row k of y is from the rows of x from starts[k] to before starts[k + 1]. Of no rows, these give
 * 0, NaN and -inf. The gradient of a maximum goes to its first row. */
hl_status hl_segment_sum(hl_context* ctx, hl_view y, hl_view x, hl_view starts);
hl_status hl_segment_mean(hl_context* ctx, hl_view y, hl_view x, hl_view starts);
hl_status hl_segment_max(hl_context* ctx, hl_view y, hl_view x, hl_view starts);
hl_status hl_segment_sum_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view starts);
hl_status hl_segment_mean_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view starts);
hl_status hl_segment_max_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x,
                                  hl_view starts);

/* Column k of y is from group k of x.cols / y.cols adjacent columns. p is above 0, and may be
 * infinite. */
hl_status hl_group_max(hl_context* ctx, hl_view y, hl_view x);
hl_status hl_group_pnorm(hl_context* ctx, hl_view y, hl_view x, double p);
hl_status hl_group_max_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x);
hl_status hl_group_pnorm_backward(hl_context* ctx, hl_view dx, hl_view dy, hl_view x, double p);

/* ---- Block-diagonal matrices ----
 * `blocks` is a host array of `count` views, all HL_F32 or all HL_F64. Each block starts at the row
 * and the column where the one before it ends. */

/* The first writes zeros outside the blocks, and the second ignores what is there. */
hl_status hl_blocks_to_dense(hl_context* ctx, hl_view dense, const hl_view* blocks, int count);
hl_status hl_blocks_from_dense(hl_context* ctx, const hl_view* blocks, int count, hl_view dense);

/* hl_gemm, with a block-diagonal b; and hl_gemm, computed only on the blocks of c. */
hl_status hl_gemm_by_blocks(hl_context* ctx, hl_view c, hl_view a, const hl_view* blocks, int count,
                            int trans_a, int trans_b, double alpha, double beta);
hl_status hl_gemm_to_blocks(hl_context* ctx, const hl_view* blocks, int count, hl_view a, hl_view b,
                            int trans_a, int trans_b, double alpha, double beta);

/* ---- Block-sparse matrices with symmetric blocks ----
 * A symmetric n x n block B is a row of n * (n + 1) / 2 values: value d * n + i is
 * B[i, (i + d) mod n]. Values are HL_F32 or HL_F64. */

/* The number of values, and where B[row, col] is among them. Each is -1 for arguments out of range.
 */
int64_t hl_symdiag_size(int n);
int64_t hl_symdiag_offset(int n, int row, int col);

/* `values` has a row for each block, and `blocks` has the full blocks, one below the other. */
hl_status hl_symdiag_pack(hl_context* ctx, hl_view values, hl_view blocks);
hl_status hl_symdiag_unpack(hl_context* ctx, hl_view blocks, hl_view values);

/* Row I of y is the sum of block e times row columns[e] of x, over e from row_map[I] to before
 * row_map[I + 1]. `row_map` and `columns` are lists, as for the indexed ops. */
hl_status hl_symdiag_multiply(hl_context* ctx, hl_view y, hl_view row_map, hl_view columns,
                              hl_view values, hl_view x);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
