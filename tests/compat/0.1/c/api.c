/* Every function, constant and struct member of ppl.h, as release 0.1 has them.
 *
 * usage: PROGRAM RELEASE_FOLDER SCRATCH_FOLDER
 */
#include <math.h>
#include <ppl/ppl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
/* For a call whose last argument is `&error`. */
#define GIVES(status, call) check_status(status, call, __LINE__)
#define OK(call) GIVES(PPL_OK, call)

static ppl_error* error;

static void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, text);
  exit(1);
}

static void check_status(ppl_status expected, ppl_status status, int line) {
  check(status == expected, error ? ppl_error_message(error) : "the call succeeded", line);
  check((error == NULL) == (status == PPL_OK), "just a failure has a message", line);
  check(error == NULL || strlen(ppl_error_message(error)) > 0, "the message is not empty", line);
  ppl_error_free(error);
  error = NULL;
}

static int close_to(double found, double expected, double tolerance) {
  return fabs(found - expected) <= tolerance;
}

static int same_text(const char* found, const char* expected) {
  return found != NULL && strcmp(found, expected) == 0;
}

static double normal_log_pdf(double x, double loc, double variance) {
  return -0.5 * ((x - loc) * (x - loc) / variance + log(2 * acos(-1.0) * variance));
}

/* Numbers and layouts ---------------------------------------------------------------------------
 */

#define VALUE(name, number) check((name) == (number), #name, __LINE__)

static void test_constants(void) {
  VALUE(PPL_ABI_VERSION, 1);
  CHECK(ppl_abi_version() == 1);
  CHECK(strchr(ppl_version(), '.') != NULL);

  VALUE(PPL_OK, 0);
  VALUE(PPL_BAD_ARGUMENT, 1);
  VALUE(PPL_BAD_INPUT, 2);
  VALUE(PPL_FAILED, 3);
  VALUE(PPL_DIVERGED, 4);
  VALUE(PPL_NO_MEMORY, 5);
  VALUE(PPL_CANCELLED, 6);

  VALUE(PPL_FLOAT32, 1);
  VALUE(PPL_FLOAT64, 2);
  VALUE(PPL_INT8, 3);
  VALUE(PPL_INT16, 4);
  VALUE(PPL_INT32, 5);
  VALUE(PPL_INT64, 6);
  VALUE(PPL_UINT8, 7);
  VALUE(PPL_UINT16, 8);
  VALUE(PPL_UINT32, 9);
  VALUE(PPL_UINT64, 10);
  VALUE(PPL_BOOL, 11);

  VALUE(PPL_MEAN, 1);
  VALUE(PPL_SD, 2);
  VALUE(PPL_SUMMARY, 3);
  VALUE(PPL_DRAWS, 4);
  VALUE(PPL_LOG_LIKELIHOOD, 5);
  VALUE(PPL_OBSERVED, 6);

  VALUE(PPL_FIT_CONVERGED, 1);
  VALUE(PPL_FIT_STEP_LIMIT, 2);
  VALUE(PPL_FIT_INTERRUPTED, 3);

  VALUE(PPL_NEW_LEVELS_REFUSE, 0);
  VALUE(PPL_NEW_LEVELS_PRIOR, 1);
  VALUE(PPL_NEW_LEVELS_FIT, 2);

  VALUE(sizeof(ppl_status), 4);
  VALUE(sizeof(ppl_type), 4);
  VALUE(sizeof(ppl_quantity), 4);
}

#define MEMBER(type, member, offset, bytes)                                             \
  check(offsetof(type, member) == (offset) && sizeof(((type*)NULL)->member) == (bytes), \
        #type "." #member, __LINE__)
/* A struct may gain members at its end. */
#define STRUCT(type, bytes) (MEMBER(type, size, 0, 8), CHECK(sizeof(type) >= (bytes)))

/* NOLINTBEGIN(bugprone-sizeof-expression) */
static void test_layouts_on_lp64(void) {
  STRUCT(ppl_progress, 56);
  MEMBER(ppl_progress, reading, 8, 8);
  MEMBER(ppl_progress, done, 16, 8);
  MEMBER(ppl_progress, step, 24, 8);
  MEMBER(ppl_progress, steps, 32, 8);
  MEMBER(ppl_progress, elbo, 40, 8);
  MEMBER(ppl_progress, attempt, 48, 4);
  MEMBER(ppl_progress, attempts, 52, 4);

  STRUCT(ppl_monitor, 40);
  MEMBER(ppl_monitor, context, 8, 8);
  MEMBER(ppl_monitor, progress, 16, 8);
  MEMBER(ppl_monitor, warning, 24, 8);
  MEMBER(ppl_monitor, interval, 32, 8);

  STRUCT(ppl_array, 40);
  MEMBER(ppl_array, values, 8, 8);
  MEMBER(ppl_array, type, 16, 4);
  MEMBER(ppl_array, rank, 20, 4);
  MEMBER(ppl_array, shape, 24, 8);
  MEMBER(ppl_array, strides, 32, 8);

  STRUCT(ppl_sparse, 72);
  MEMBER(ppl_sparse, rows, 8, 8);
  MEMBER(ppl_sparse, columns, 16, 8);
  MEMBER(ppl_sparse, by_columns, 24, 4);
  MEMBER(ppl_sparse, index_type, 28, 4);
  MEMBER(ppl_sparse, offsets, 32, 8);
  MEMBER(ppl_sparse, entries, 40, 8);
  MEMBER(ppl_sparse, indices, 48, 8);
  MEMBER(ppl_sparse, values, 56, 8);
  MEMBER(ppl_sparse, type, 64, 4);

  STRUCT(ppl_blocks, 48);
  MEMBER(ppl_blocks, rows, 8, 8);
  MEMBER(ppl_blocks, columns, 16, 8);
  MEMBER(ppl_blocks, by_columns, 24, 4);
  MEMBER(ppl_blocks, context, 32, 8);
  MEMBER(ppl_blocks, read, 40, 8);

  STRUCT(ppl_axis, 40);
  MEMBER(ppl_axis, plate, 8, 8);
  MEMBER(ppl_axis, labels, 16, 8);
  MEMBER(ppl_axis, count, 24, 8);
  MEMBER(ppl_axis, counts_from_zero, 32, 4);

  STRUCT(ppl_column, 48);
  MEMBER(ppl_column, name, 8, 8);
  MEMBER(ppl_column, values, 16, 8);
  MEMBER(ppl_column, categories, 24, 8);
  MEMBER(ppl_column, category_count, 32, 8);
  MEMBER(ppl_column, categories_are_labels, 40, 4);

  STRUCT(ppl_outcome, 32);
  MEMBER(ppl_outcome, state, 8, 4);
  MEMBER(ppl_outcome, steps, 16, 8);
  MEMBER(ppl_outcome, elbo, 24, 8);
}
/* NOLINTEND(bugprone-sizeof-expression) */

/* Data ------------------------------------------------------------------------------------------
 */

static ppl_data* array_of(const void* values, ppl_type type, int32_t rank, const int64_t* shape,
                          const int64_t* strides) {
  const ppl_array array = {.size = sizeof array,
                           .values = values,
                           .type = type,
                           .rank = rank,
                           .shape = shape,
                           .strides = strides};
  ppl_data* data = NULL;
  OK(ppl_data_from_array(&array, &data, &error));
  return data;
}

/* What a model sees of `data`, which it frees. */
static ppl_values* seen(ppl_data* data, const char* dims) {
  const double origin = 0;
  ppl_spec* spec = NULL;
  ppl_density* density = NULL;
  ppl_values* values = NULL;
  OK(ppl_spec_from_code("shift ~ Normal(0, 1)\nseen = x + shift\nreport seen", &spec, &error));
  if (dims != NULL) OK(ppl_spec_set(spec, dims, &error));
  OK(ppl_spec_add_data(spec, "x", data, &error));
  OK(ppl_density_create(spec, NULL, &density, &error));
  OK(ppl_density_constrain(density, &origin, 1, "seen", &values, &error));
  ppl_data_free(data);
  ppl_spec_free(spec);
  ppl_density_free(density);
  return values;
}

static void check_number(const void* value, ppl_type type, double expected) {
  const int64_t one = 1;
  ppl_values* values = seen(array_of(value, type, 1, &one, NULL), "data.x.dims=['row']");
  CHECK(ppl_values_numbers(values)[0] == expected);
  ppl_values_free(values);
}

static void test_types(void) {
  check_number(&(float){0.5F}, PPL_FLOAT32, 0.5);
  check_number(&(double){0.25}, PPL_FLOAT64, 0.25);
  check_number(&(int8_t){-100}, PPL_INT8, -100);
  check_number(&(int16_t){-1000}, PPL_INT16, -1000);
  check_number(&(int32_t){-100000}, PPL_INT32, -100000);
  check_number(&(int64_t){-8589934592}, PPL_INT64, -8589934592.0);
  check_number(&(uint8_t){200}, PPL_UINT8, 200);
  check_number(&(uint16_t){40000}, PPL_UINT16, 40000);
  check_number(&(uint32_t){2147483648U}, PPL_UINT32, 2147483648.0);
  check_number(&(uint64_t){8589934592U}, PPL_UINT64, 8589934592.0);
  check_number(&(uint8_t){1}, PPL_BOOL, 1);
}

static const double by_rows[] = {1, 0, 2, 0, 3, 4};
static const double by_columns[] = {1, 0, 0, 3, 2, 4};
static const int64_t two_by_three[] = {2, 3};

static void check_matrix(ppl_data* data) {
  ppl_values* values = seen(data, "data.x.dims=['row', 'column']");
  CHECK(ppl_values_length(values, 0) == 2 && ppl_values_length(values, 1) == 3);
  for (int i = 0; i < 6; ++i) CHECK(ppl_values_numbers(values)[i] == by_rows[i]);
  ppl_values_free(values);
}

static ppl_data* read_line(void* context, int64_t first) {
  static const int64_t row[] = {1, 3}, column[] = {2, 1};
  if (((const ppl_blocks*)context)->by_columns) {
    return array_of(by_columns + 2 * first, PPL_FLOAT64, 2, column, NULL);
  }
  return array_of(by_rows + 3 * first, PPL_FLOAT64, 2, row, NULL);
}

static void test_matrices(void) {
  ppl_data* data = NULL;
  check_matrix(array_of(by_rows, PPL_FLOAT64, 2, two_by_three, NULL));
  check_matrix(array_of(by_columns, PPL_FLOAT64, 2, two_by_three, (const int64_t[]){8, 16}));

  ppl_sparse sparse = {.size = sizeof sparse,
                       .rows = 2,
                       .columns = 3,
                       .by_columns = 0,
                       .index_type = PPL_INT32,
                       .offsets = (const int32_t[]){0, 2, 4},
                       .entries = 4,
                       .indices = (const int32_t[]){0, 2, 1, 2},
                       .values = (const float[]){1, 2, 3, 4},
                       .type = PPL_FLOAT32};
  OK(ppl_data_from_sparse(&sparse, &data, &error));
  check_matrix(data);
  sparse.by_columns = 1;
  sparse.index_type = PPL_INT64;
  sparse.offsets = (const int64_t[]){0, 1, 2, 4};
  sparse.indices = (const int64_t[]){0, 1, 0, 1};
  sparse.values = (const float[]){1, 3, 2, 4};
  OK(ppl_data_from_sparse(&sparse, &data, &error));
  check_matrix(data);

  ppl_blocks blocks = {
      .size = sizeof blocks, .rows = 2, .columns = 3, .context = &blocks, .read = read_line};
  for (blocks.by_columns = 0; blocks.by_columns < 2; ++blocks.by_columns) {
    OK(ppl_data_from_blocks(&blocks, &data, &error));
    check_matrix(data);
  }
}

static void test_labels(void) {
  const ppl_axis rows = {.size = sizeof rows, .plate = "row", .counts_from_zero = 1};
  const ppl_axis columns = {.size = sizeof columns,
                            .plate = "column",
                            .labels = (const char* const[]){"a", "b", "c"},
                            .count = 3};
  ppl_data* data = array_of(by_rows, PPL_FLOAT64, 2, two_by_three, NULL);
  OK(ppl_data_set_axis(data, 0, &rows, &error));
  OK(ppl_data_set_axis(data, 1, &columns, &error));
  ppl_values* values = seen(data, NULL);
  CHECK(ppl_values_rank(values) == 2);
  CHECK(same_text(ppl_values_plate(values, 1), "column"));
  CHECK(same_text(ppl_values_labels(values, 0)[0], "0"));
  CHECK(same_text(ppl_values_labels(values, 1)[2], "c"));
  CHECK(ppl_values_length(values, 2) == -1);
  CHECK(ppl_values_plate(values, 2) == NULL);
  ppl_values_free(values);
}

/* Fits ------------------------------------------------------------------------------------------
 */

/* Adds a table of `rows` houses, whose counties are positions among Lake, Cook and Pine. */
static void add_houses(ppl_spec* spec, int64_t rows, const int32_t* counties, int64_t levels,
                       const double* y) {
  static const char* const names[] = {"Lake", "Cook", "Pine"};
  const ppl_axis axis = {.size = sizeof axis, .plate = "house"};
  const ppl_array positions = {
      .size = sizeof positions, .values = counties, .type = PPL_INT32, .rank = 1, .shape = &rows};
  const ppl_array numbers = {
      .size = sizeof numbers, .values = y, .type = PPL_FLOAT64, .rank = 1, .shape = &rows};
  const ppl_column county = {.size = sizeof county,
                             .name = "county",
                             .values = &positions,
                             .categories = names,
                             .category_count = levels,
                             .categories_are_labels = 1};
  const ppl_column outcome = {.size = sizeof outcome, .name = "y", .values = &numbers};
  ppl_data* table = NULL;
  OK(ppl_data_create_table(rows, &table, &error));
  OK(ppl_data_set_axis(table, 0, &axis, &error));
  OK(ppl_data_add_column(table, 0, &county, &error));
  OK(ppl_data_add_column(table, 0, &outcome, &error));
  OK(ppl_spec_add_data(spec, "houses", table, &error));
  ppl_data_free(table);
}

static const int32_t fitted_counties[] = {1, 0, 1, 1};
static const double fitted_y[] = {1, 6, 2, 5};

/* The posterior is Normal(3, sqrt(1 / 2)) for Lake, and Normal(2, 1 / 2) for Cook. */
static ppl_spec* houses_spec(void) {
  ppl_spec* spec = NULL;
  OK(ppl_spec_from_code("a[county] ~ Normal(0, 1)\ny ~ Normal(a[county], 1)", &spec, &error));
  add_houses(spec, 4, fitted_counties, 2, fitted_y);
  return spec;
}

static double houses_log_density(double lake, double cook) {
  return normal_log_pdf(lake, 0, 1) + normal_log_pdf(cook, 0, 1) + normal_log_pdf(6, lake, 1) +
         normal_log_pdf(1, cook, 1) + normal_log_pdf(2, cook, 1) + normal_log_pdf(5, cook, 1);
}

/* One element, in row-major order. */
static double result(ppl_results* results, const char* name, ppl_quantity quantity, int element) {
  ppl_values* values = NULL;
  OK(ppl_results_get(results, name, quantity, 0, NULL, &values, &error));
  const double number = ppl_values_numbers(values)[element];
  ppl_values_free(values);
  return number;
}

/* Frees `json`. `keys` ends with NULL. */
static void check_keys(char* json, const char* const* keys) {
  for (; *keys != NULL; ++keys) {
    char quoted[64];
    snprintf(quoted, sizeof quoted, "\"%s\"", *keys);
    check(strstr(json, quoted) != NULL, quoted, __LINE__);
  }
  ppl_text_free(json);
}

static ppl_outcome outcome_of(ppl_fit* fit) {
  ppl_outcome outcome = {0};
  outcome.size = sizeof outcome;
  OK(ppl_fit_outcome(fit, NULL, &outcome, &error));
  return outcome;
}

static void check_posterior(ppl_fit* fit) {
  ppl_results* posterior = NULL;
  ppl_values* draws = NULL;
  char* json = NULL;
  OK(ppl_fit_posterior(fit, NULL, &posterior, &error));
  CHECK(close_to(result(posterior, "a", PPL_MEAN, 0), 3, 0.02));
  CHECK(close_to(result(posterior, "a", PPL_SD, 1), 0.5, 0.02));
  CHECK(close_to(result(posterior, "a", PPL_SUMMARY, 9), 2 + 1.645 * 0.5, 0.04));
  CHECK(close_to(result(posterior, "a[\"Cook\"] > 2", PPL_MEAN, 0), 0.5, 0.08));
  OK(ppl_results_get(posterior, "a", PPL_DRAWS, 7, NULL, &draws, &error));
  CHECK(ppl_values_length(draws, 0) == 7 && ppl_values_length(draws, 1) == 2);
  OK(ppl_results_describe(posterior, &json, &error));
  check_keys(json, (const char* const[]){"draws", "variables", "name", "group", "posterior",
                                         "plates", "shape", "is_discrete", NULL});
  ppl_values_free(draws);
  ppl_results_free(posterior);
}

static void check_predictions(ppl_fit* fit) {
  static const int32_t pine = 2;
  static const double high = 8;
  ppl_results* prediction = NULL;
  ppl_spec* changes = NULL;
  OK(ppl_fit_predict(fit, NULL, PPL_NEW_LEVELS_REFUSE, NULL, &prediction, &error));
  CHECK(close_to(result(prediction, "y", PPL_MEAN, 1), 3, 0.2));
  CHECK(result(prediction, "y", PPL_OBSERVED, 1) == 6);
  CHECK(close_to(result(prediction, "y", PPL_LOG_LIKELIHOOD, 1),
                 normal_log_pdf(6, result(prediction, "a", PPL_DRAWS, 0), 1), 1e-4));
  ppl_results_free(prediction);

  OK(ppl_spec_for_changes(&changes, &error));
  add_houses(changes, 1, &pine, 3, &high);
  GIVES(PPL_BAD_INPUT,
        ppl_fit_predict(fit, changes, PPL_NEW_LEVELS_REFUSE, NULL, &prediction, &error));
  CHECK(prediction == NULL);
  OK(ppl_fit_predict(fit, changes, PPL_NEW_LEVELS_PRIOR, NULL, &prediction, &error));
  CHECK(close_to(result(prediction, "y", PPL_MEAN, 0), 0, 0.3));
  ppl_results_free(prediction);
  OK(ppl_fit_predict(fit, changes, PPL_NEW_LEVELS_FIT, NULL, &prediction, &error));
  CHECK(close_to(result(prediction, "y", PPL_MEAN, 0), 4, 0.3));
  ppl_results_free(prediction);
  ppl_spec_free(changes);
}

static void test_fit(const char* scratch) {
  ppl_spec* spec = houses_spec();
  ppl_fit* fit = NULL;
  char *json = NULL, *text = NULL;
  OK(ppl_spec_plan(spec, NULL, &json, &text, &error));
  check_keys(json, (const char* const[]){"planned_bytes", "sites", NULL});
  CHECK(strstr(text, "a[county]") != NULL);
  ppl_text_free(text);

  OK(ppl_fit_create(spec, NULL, &fit, &error));
  ppl_spec_free(spec);
  OK(ppl_fit_run(fit, 0, NULL, &error));
  const ppl_outcome outcome = outcome_of(fit);
  const double evidence =
      houses_log_density(3, 2) - normal_log_pdf(0, 0, 0.5) - normal_log_pdf(0, 0, 0.25);
  CHECK(outcome.state == PPL_FIT_CONVERGED);
  CHECK(close_to(outcome.elbo, evidence, 0.05));
  OK(ppl_fit_record(fit, NULL, &json, &error));
  check_keys(json, (const char* const[]){"status", "diagnostics", "history", "settings", NULL});
  check_posterior(fit);
  check_predictions(fit);

  OK(ppl_fit_save(fit, scratch, 1, NULL, &error));
  GIVES(PPL_BAD_INPUT, ppl_fit_save(fit, scratch, 0, NULL, &error));
  ppl_fit_free(fit);
  OK(ppl_fit_load(scratch, NULL, NULL, &fit, &error));
  CHECK(outcome_of(fit).steps == outcome.steps);
  check_posterior(fit);
  ppl_fit_free(fit);

  OK(ppl_spec_for_changes(&spec, &error));
  add_houses(spec, 4, fitted_counties, 2, fitted_y);
  OK(ppl_fit_load(scratch, spec, NULL, &fit, &error));
  OK(ppl_fit_run(fit, 1, NULL, &error));
  check_posterior(fit);
  ppl_fit_free(fit);
  ppl_spec_free(spec);
}

typedef struct {
  ppl_progress last;
  int warnings;
} Watcher;

static int32_t stop_at_five(void* context, const ppl_progress* progress) {
  if (progress->reading != NULL) return progress->done > 1;
  ((Watcher*)context)->last = *progress;
  return progress->step == 5;
}

static void count_warning(void* context, const char* message) {
  if (strstr(message, "missing") != NULL) ++((Watcher*)context)->warnings;
}

static void test_monitor(void) {
  const double y[] = {1, NAN, 2, 5};
  Watcher watcher = {0};
  const ppl_monitor monitor = {.size = sizeof monitor,
                               .context = &watcher,
                               .progress = stop_at_five,
                               .warning = count_warning,
                               .interval = 0};
  ppl_spec* spec = NULL;
  ppl_fit* fit = NULL;
  double elbo = 0;
  OK(
      ppl_spec_from_toml("model.code = '''\nmu ~ Normal(0, 1)\ny ~ Normal(mu, 1)'''\n"
                         "fit = { guide = 'map', learning_rate = 0.1, init = { mu = 0 } }",
                         &spec, &error));
  OK(ppl_spec_set(spec, "fit.steps=20", &error));
  add_houses(spec, 4, fitted_counties, 2, y);
  OK(ppl_fit_create(spec, &monitor, &fit, &error));
  CHECK(watcher.warnings == 1);
  OK(ppl_fit_step(fit, &monitor, &elbo, &error));
  CHECK(close_to(elbo, 4 * normal_log_pdf(0, 0, 1) - 15, 1e-4));
  OK(ppl_fit_step(fit, NULL, NULL, &error));

  GIVES(PPL_CANCELLED, ppl_fit_run(fit, 0, &monitor, &error));
  CHECK(watcher.last.size >= sizeof watcher.last);
  CHECK(watcher.last.step == 5 && watcher.last.steps == 20);
  CHECK(watcher.last.elbo > elbo && watcher.last.elbo < 0);
  CHECK(watcher.last.attempt == 0 && watcher.last.attempts == 1);
  CHECK(outcome_of(fit).state == PPL_FIT_INTERRUPTED);
  OK(ppl_fit_run(fit, 3, NULL, &error));
  CHECK(outcome_of(fit).steps == 8);
  OK(ppl_fit_run(fit, 0, NULL, &error));
  CHECK(outcome_of(fit).state == PPL_FIT_STEP_LIMIT && outcome_of(fit).steps == 20);
  ppl_fit_free(fit);
  ppl_spec_free(spec);
}

static void test_density(const char* release) {
  char path[4096];
  ppl_spec* spec = NULL;
  ppl_density* density = NULL;
  char* json = NULL;
  double point[2], gradient[2], value = 0;
  snprintf(path, sizeof path, "%s/specs/houses.toml", release);
  OK(ppl_spec_from_file(path, &spec, &error));
  OK(ppl_spec_set(spec, "fit.init.a=[1, 4]", &error));
  OK(ppl_density_create(spec, NULL, &density, &error));
  CHECK(ppl_density_length(density) == 2);
  OK(ppl_density_describe(density, &json, &error));
  check_keys(json,
             (const char* const[]){"parts", "name", "first", "shape", "variables", "plates", NULL});
  OK(ppl_density_start(density, point, 2, &error));
  CHECK(close_to(point[0], 1, 1e-10) && close_to(point[1], 4, 1e-10));
  /* The file's counties are sorted, so Cook comes first. */
  OK(ppl_density_evaluate(density, point, 2, &value, NULL, &error));
  CHECK(close_to(value, houses_log_density(4, 1), 1e-10));
  OK(ppl_density_evaluate(density, point, 2, &value, gradient, &error));
  CHECK(close_to(gradient[0], 4, 1e-10) && close_to(gradient[1], -2, 1e-10));
  GIVES(PPL_BAD_ARGUMENT, ppl_density_start(density, point, 1, &error));
  ppl_density_free(density);
  ppl_spec_free(spec);
}

/* The status of the first call that fails in a fit of `code`. */
static ppl_status fit_status(const char* code, const char* setting) {
  Watcher watcher = {0};
  const ppl_monitor quiet = {.size = sizeof quiet, .context = &watcher, .warning = count_warning};
  ppl_spec* spec = NULL;
  ppl_fit* fit = NULL;
  OK(ppl_spec_from_code(code, &spec, &error));
  OK(ppl_spec_set(spec, setting, &error));
  ppl_status status = ppl_fit_create(spec, &quiet, &fit, &error);
  if (status == PPL_OK) status = ppl_fit_run(fit, 0, &quiet, &error);
  ppl_fit_free(fit);
  ppl_spec_free(spec);
  return status;
}

static void test_failures(void) {
  const ppl_array without_size = {0};
  ppl_data* data = NULL;
  GIVES(PPL_BAD_ARGUMENT, ppl_data_from_array(&without_size, &data, &error));
  CHECK(ppl_fit_run(NULL, 0, NULL, NULL) == PPL_BAD_ARGUMENT);
  CHECK(ppl_values_rank(NULL) == -1);
  CHECK(ppl_density_length(NULL) == -1);
  GIVES(PPL_BAD_INPUT, fit_status("x ~ NoSuchFamily(0, 1)", "fit.seed=1"));
  GIVES(PPL_FAILED, fit_status("x ~ Normal(0, 1)", "fit.device=cuda:999"));
  GIVES(PPL_DIVERGED, fit_status("x ~ Normal(0, 1)\ntarget += sqrt(-1 - x^2)", "fit.seed=1"));
  GIVES(PPL_NO_MEMORY, fit_status("x ~ Normal(0, 1)", "fit.memory='8B'"));
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  test_constants();
  if (sizeof(void*) == 8 && sizeof(long) == 8) test_layouts_on_lp64();
  test_types();
  test_matrices();
  test_labels();
  test_fit(argv[2]);
  test_monitor();
  test_density(argv[1]);
  test_failures();
  return 0;
}
