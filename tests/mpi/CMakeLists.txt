add_executable(ppl_test_mpi ranks_test.cpp ../inference/flagship.cpp ../inference/support.cpp)
ppl_internal(ppl_test_mpi)
set_target_properties(ppl_test_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ppl_test_mpi PRIVATE ppl_test_main ppl::ppl)
target_compile_definitions(ppl_test_mpi PRIVATE PPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(ppl_test_mpi PRIVATE -O0)
add_dependencies(ppl_test_mpi ppl_standin_all)

foreach(ranks 1 2 3)
  add_test(NAME mpi/${ranks} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run -n ${ranks} $<TARGET_FILE:ppl_test_mpi>)
  set_tests_properties(mpi/${ranks} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

add_test(NAME cuda/mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run -n 2 $<TARGET_FILE:ppl_test_mpi>
         "--test-case=on the same rows*")
set_tests_properties(cuda/mpi PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT
                     "${standin_environment};PPL_TEST_DEVICE=cuda" FIXTURES_REQUIRED cuda)
