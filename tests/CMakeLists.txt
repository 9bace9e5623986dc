find_package(doctest CONFIG REQUIRED)
target_compile_definitions(doctest::doctest INTERFACE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# The settings of test code, which takes longer to compile than to run.
function(ppl_test_code target)
  ppl_internal(${target})
  target_compile_definitions(${target} PRIVATE PPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_library(ppl_test_main OBJECT main.cpp)
ppl_test_code(ppl_test_main)
target_link_libraries(ppl_test_main PUBLIC doctest::doctest)

ppl_sources(support_sources support)
ppl_unite(support_sources)
add_library(ppl_test_support STATIC ${support_sources})
ppl_test_code(ppl_test_support)
target_link_libraries(ppl_test_support PUBLIC ppl::ppl doctest::doctest)

# Sets `variable` to the names of a folder's test files, without their extension.
function(ppl_test_names variable folder)
  ppl_sources(names ${folder})
  list(FILTER names INCLUDE REGEX "_test\\.cpp$")
  list(TRANSFORM names REPLACE "^.*/(.*)\\.cpp$" "\\1")
  set(${variable} ${names} PARENT_SCOPE)
endfunction()

# A ctest entry that runs the cases of one file. Further arguments go to add_test.
function(ppl_test_entry entry folder name)
  add_test(NAME ${entry} COMMAND ppl_test_${folder} --source-file=*/${name}.cpp ${ARGN})
  set_tests_properties(${entry} PROPERTIES SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endfunction()

# One program from the sources of a folder, and one ctest entry for each of its files.
function(ppl_test_folder folder)
  ppl_sources(sources ${folder})
  ppl_unite(sources)
  set(target ppl_test_${folder})
  add_executable(${target} ${sources})
  ppl_test_code(${target})
  target_link_libraries(${target} PRIVATE ppl_test_main ${ARGN})
  ppl_test_names(names ${folder})
  foreach(name ${names})
    ppl_test_entry(${folder}/${name} ${folder} ${name})
  endforeach()
endfunction()

# A ctest entry for a command that must succeed, and print something that matches `pattern`.
function(ppl_output_entry entry pattern)
  add_test(NAME ${entry} COMMAND ${PROJECT_SOURCE_DIR}/tests/expect-output "${pattern}" ${ARGN})
endfunction()

# Deals a folder's files of Python tests out to `count` ctest entries. Each process takes seconds to
# import ArviZ and anndata, so there is not one for each file. Further arguments are settings of the
# environment.
function(ppl_pytest_entries entry folder count)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/test_*.py)
  set(part 0)
  foreach(file ${files})
    # Python has no sanitizer's runtime, so it cannot load a library that needs one.
    file(STRINGS ${file} loads_library REGEX "import (ppl_svi|nbclient)|from (ppl_svi|nbclient)")
    if(NOT (PPL_SANITIZE AND loads_library))
      math(EXPR part "${part} % ${count} + 1")
      list(APPEND files_of_${part} ${file})
    endif()
  endforeach()
  set(environment PPL_PROGRAM=$<TARGET_FILE:ppl_cli> PPL_LIBRARY=$<TARGET_FILE:ppl_capi>
                  OPENBLAS_NUM_THREADS=1 ${ARGN})
  foreach(part RANGE 1 ${count})
    if(files_of_${part})
      add_test(NAME ${entry}/${part} COMMAND ${PROJECT_SOURCE_DIR}/scripts/pytest ${files_of_${part}})
      set_tests_properties(${entry}/${part} PROPERTIES FIXTURES_REQUIRED python ENVIRONMENT "${environment}")
    endif()
  endforeach()
endfunction()

ppl_test_folder(engine ppl::ppl hwy::hwy)
ppl_test_folder(distributions ppl_test_support)
ppl_test_folder(inference ppl_test_support Eigen3::Eigen)

find_package(rapidcheck CONFIG REQUIRED)
ppl_test_folder(spec ppl_workflow rapidcheck)

find_package(nlohmann_json CONFIG REQUIRED)
ppl_test_folder(workflow ppl::workflow nlohmann_json::nlohmann_json)
ppl_test_folder(cli ppl::io nlohmann_json::nlohmann_json)
add_dependencies(ppl_test_cli ppl_cli)
target_compile_definitions(ppl_test_cli PRIVATE PPL_PROGRAM="$<TARGET_FILE:ppl_cli>")

ppl_test_folder(io ppl::io ppl_hdf5 Threads::Threads nlohmann_json::nlohmann_json)
if(PPL_SANITIZE MATCHES thread)
  # These replace `operator new`, which clashes with the one that clang++ would link in.
  set_target_properties(ppl_test_io PROPERTIES LINKER_LANGUAGE C)
endif()

ppl_test_folder(capi ppl::c Threads::Threads)

# scripts/check-install builds these as a user would. The target tells the linters how to read them.
add_library(ppl_install_consumers OBJECT EXCLUDE_FROM_ALL install/flagship.c install/flagship.cpp)
target_link_libraries(ppl_install_consumers PRIVATE ppl::ppl)

add_subdirectory(fuzz)
add_subdirectory(python)
add_subdirectory(docs)
add_subdirectory(compat)
add_subdirectory(standin)
include(cuda.cmake)
add_subdirectory(mpi)
add_subdirectory(gpu_check)
