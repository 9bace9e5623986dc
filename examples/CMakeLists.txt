# Builds NAME.cpp into examples/NAME, against the public headers alone.
function(ppl_example name)
  add_executable(example_${name} ${name}.cpp)
  ppl_strict(example_${name})
  # An example only describes its model. The library does the work.
  target_compile_options(example_${name} PRIVATE -O0)
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

ppl_example(cells ppl::io)
ppl_example(decoder ppl::workflow)  # tests/python runs it.
ppl_example(original_report ppl::ppl)
ppl_example(recovery ppl::ppl ppl_hdf5)

# Each of these fails unless it has learned what it set out to.
foreach(name hierarchical mixture topics batches autoencoder neuron forecast matching koopman)
  ppl_example(${name} ppl::ppl)
  add_test(NAME examples/${name} COMMAND example_${name})
endforeach()

set(recovered "without each gene's average: +0\\.9[89]")
ppl_output_entry(examples/cells "${recovered}" $<TARGET_FILE:example_cells>)
ppl_output_entry(examples/demo "${recovered}.*4 chains.*Reliability: good"
                 ${CMAKE_CURRENT_SOURCE_DIR}/demo.sh ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/demo)
# Adam keeps hopping around 0, by up to about its learning rate.
set(shrunk "[01]\\.[0-9]+ at the start, 0\\.0[01][0-9] at the end\n2000 steps")
ppl_output_entry(examples/original_report "${shrunk}" $<TARGET_FILE:example_original_report>)

set(standin ${PROJECT_BINARY_DIR}/tests/standin)
add_test(NAME all/original_report_on_cuda CONFIGURATIONS all
         COMMAND ${PROJECT_SOURCE_DIR}/tests/expect-output "${shrunk} took [0-9.]+ s on cuda:0"
                 $<TARGET_FILE:example_original_report> --device cuda)
set_tests_properties(all/original_report_on_cuda PROPERTIES FAIL_REGULAR_EXPRESSION "stand-in: "
                     ENVIRONMENT "PPL_CUDA_LIBRARIES=${standin};PPL_CACHE_DIR=${standin}/cache")
