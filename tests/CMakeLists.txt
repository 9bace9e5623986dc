find_package(doctest CONFIG REQUIRED)

add_library(ppl_test_main OBJECT main.cpp)
ppl_strict(ppl_test_main)
target_link_libraries(ppl_test_main PUBLIC doctest::doctest)
target_compile_definitions(ppl_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# Sets `variable` to the names of a folder's test files, without their extension.
function(ppl_test_names variable folder)
  ppl_sources(names ${folder})
  list(FILTER names INCLUDE REGEX "_test\\.cpp$")
  list(TRANSFORM names REPLACE "^.*/(.*)\\.cpp$" "\\1")
  set(${variable} ${names} PARENT_SCOPE)
endfunction()

# A ctest entry that runs the cases of one file.
function(ppl_test_entry entry folder name)
  add_test(NAME ${entry} COMMAND ppl_test_${folder} --source-file=*/${name}.cpp)
  set_tests_properties(${entry} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: "
                       FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endfunction()

# One program from the sources of a folder, and one ctest entry for each of its files.
function(ppl_test_folder folder)
  ppl_sources(sources ${folder})
  if(NOT sources)
    return()
  endif()
  set(target ppl_test_${folder})
  add_executable(${target} ${sources})
  ppl_internal(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE ppl_test_main ${ARGN})
  target_compile_definitions(${target} PRIVATE PPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Test code is compiled more often than it runs.
  target_compile_options(${target} PRIVATE -O0)
  ppl_test_names(names ${folder})
  foreach(name ${names})
    ppl_test_entry(${folder}/${name} ${folder} ${name})
  endforeach()
endfunction()

# A ctest entry that runs one file of Python tests.
function(ppl_pytest_entry entry file)
  add_test(NAME ${entry} COMMAND ${PROJECT_SOURCE_DIR}/scripts/pytest ${file})
  set(environment PPL_PROGRAM=$<TARGET_FILE:ppl_cli> PPL_LIBRARY=$<TARGET_FILE:ppl_capi>)
  set_tests_properties(${entry} PROPERTIES FIXTURES_REQUIRED python ENVIRONMENT "${environment}")
  # Python has no sanitizer's runtime, so it cannot load a library that needs one.
  file(STRINGS ${file} loads_library REGEX "import (ppl_svi|nbclient)|from (ppl_svi|nbclient)")
  if(PPL_SANITIZE AND loads_library)
    set_tests_properties(${entry} PROPERTIES DISABLED ON)
  endif()
endfunction()

ppl_test_folder(engine ppl::ppl hwy::hwy)
ppl_test_folder(distributions ppl::ppl)
target_sources(ppl_test_distributions PRIVATE inference/support.cpp)

ppl_test_folder(inference ppl::ppl Eigen3::Eigen)

find_package(rapidcheck CONFIG REQUIRED)
ppl_test_folder(spec ppl_spec rapidcheck)

find_package(nlohmann_json CONFIG REQUIRED)
ppl_test_folder(cli ppl::io nlohmann_json::nlohmann_json)
if(TARGET ppl_test_cli)
  add_dependencies(ppl_test_cli ppl_cli)
  target_compile_definitions(ppl_test_cli PRIVATE PPL_PROGRAM="$<TARGET_FILE:ppl_cli>")
endif()
ppl_test_folder(io ppl::io ppl_hdf5 Threads::Threads nlohmann_json::nlohmann_json)
if(PPL_SANITIZE MATCHES thread)
  # These replace `operator new`, which clashes with the one that clang++ would link in.
  set_target_properties(ppl_test_io PROPERTIES LINKER_LANGUAGE C)
endif()

ppl_test_folder(capi ppl::c Threads::Threads)

# scripts/check-install builds these as a user would. Here they are compiled for the linters' sake.
add_library(ppl_install_consumers OBJECT install/flagship.c install/flagship.cpp)
target_link_libraries(ppl_install_consumers PRIVATE ppl::ppl)

add_subdirectory(fuzz)
add_subdirectory(python)
add_subdirectory(docs)
add_subdirectory(compat)
add_subdirectory(standin)
include(cuda.cmake)
add_subdirectory(mpi)
add_subdirectory(gpu_check)
