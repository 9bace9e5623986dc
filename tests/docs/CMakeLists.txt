# The code in README.md and docs/, in the environment of tests/python.
add_test(NAME docs/code COMMAND ${PROJECT_SOURCE_DIR}/scripts/pytest ${CMAKE_CURRENT_SOURCE_DIR})
set(environment
    PPL_BUILD=${PROJECT_BINARY_DIR} PPL_LIBRARY=$<TARGET_FILE:ppl_capi>
    CC=${CMAKE_C_COMPILER} "CFLAGS=${CMAKE_C_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}"
    CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}")
set_tests_properties(docs/code PROPERTIES FIXTURES_REQUIRED python ENVIRONMENT "${environment}")

# The pages link programs with the flags of the pkg-config files, which only PPL_INSTALL writes, and
# which name no sanitizer.
if(NOT PPL_INSTALL OR PPL_SANITIZE)
  set_tests_properties(docs/code PROPERTIES DISABLED ON)
endif()
