/* Fits the spec named, and prints the mean of A. */
#include <ppl/ppl.h>
#include <stdio.h>

int main(int argc, char** argv) {
  ppl_spec* spec = NULL;
  ppl_fit* fit = NULL;
  ppl_results* posterior = NULL;
  ppl_values* means = NULL;
  ppl_error* error = NULL;
  if (argc != 2) return 2;

  const int failed =
      ppl_spec_from_file(argv[1], &spec, &error) || ppl_fit_create(spec, NULL, &fit, &error) ||
      ppl_fit_run(fit, 0, NULL, &error) || ppl_fit_posterior(fit, NULL, &posterior, &error) ||
      ppl_results_get(posterior, "A", PPL_MEAN, 0, NULL, &means, &error);
  if (failed) {
    fprintf(stderr, "%s\n", ppl_error_message(error));
  } else {
    const int64_t count = ppl_values_length(means, 0) * ppl_values_length(means, 1);
    for (int64_t i = 0; i < count; ++i) printf("%a\n", ppl_values_numbers(means)[i]);
  }
  ppl_error_free(error);
  ppl_values_free(means);
  ppl_results_free(posterior);
  ppl_fit_free(fit);
  ppl_spec_free(spec);
  return failed;
}
