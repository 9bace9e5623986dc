# What each release promises to keep working. A release's folder is never edited: if one of its
# tests fails, the change broke a user's program.

# The program is built against `headers`, and run with this build's library.
function(ppl_compat_c release name headers)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  set(target ppl_compat_${release}_${name})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/c/*.c)
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_include_directories(${target} BEFORE PRIVATE ${headers})
  target_compile_options(${target} PRIVATE -O0 -Wall -Wextra -pedantic-errors)
  target_link_libraries(${target} PRIVATE ppl::c m)
  if(PPL_SANITIZE)  # The library then needs the sanitizers' runtime for C++.
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  add_test(NAME compat/${release}/${name}
           COMMAND ${target} ${folder} ${CMAKE_CURRENT_BINARY_DIR}/${target}_fit)
endfunction()

# It sees the public headers alone. Warnings are not errors, since frozen code cannot heed new ones.
function(ppl_compat_cpp release)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  set(target ppl_compat_${release}_cpp)
  ppl_sources(sources ${folder}/cpp)
  ppl_unite(sources ${folder})
  add_executable(${target} ${sources})
  target_include_directories(${target} PRIVATE ${folder})
  target_compile_definitions(${target} PRIVATE PPL_COMPAT_DIR="${folder}")
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE ppl_test_main ppl::io Eigen3::Eigen Threads::Threads)
  add_test(NAME compat/${release}/cpp COMMAND ${target})
  # Ranks that fall out of step wait for each other for ever.
  set_tests_properties(compat/${release}/cpp PROPERTIES TIMEOUT 600)
endfunction()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(release 0.1)
  add_test(NAME compat/${release}/frozen
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-frozen ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  ppl_compat_cpp(${release})
  ppl_compat_c(${release} c ${PROJECT_SOURCE_DIR}/include)
  # With the release's own copy of ppl.h, it stands for a program that is not built again.
  ppl_compat_c(${release} abi ${CMAKE_CURRENT_SOURCE_DIR}/${release}/c/released)
  ppl_pytest_entries(compat/${release}/python ${release}/python 1 MPLBACKEND=agg)
endforeach()
