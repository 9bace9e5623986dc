cmake_minimum_required(VERSION 3.22)

file(STRINGS include/ppl/version.hpp version_line REGEX "version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" ppl_version "${version_line}")
# C is for FindHDF5, which compiles a probe.
project(ppl VERSION ${ppl_version} LANGUAGES C CXX)

option(PPL_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PPL_INSTALL "Give `cmake --install` something to do" ${PROJECT_IS_TOP_LEVEL})
option(PPL_UNITY "Compile the sources of a folder as one" ON)
option(PPL_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
set(PPL_SANITIZE "" CACHE STRING "What -fsanitize takes; see scripts/sanitize")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

if(PPL_SANITIZE)
  include(cmake/sanitize.cmake)
endif()

include(GNUInstallDirs)
set(public_headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

find_package(Threads REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

include(cmake/targets.cmake)

ppl_sources(core_sources src/graph src/compile src/device gpu src/data src/runtime distributions
            src/effects src/nn inference)
ppl_unite(core_sources)
add_library(ppl_core STATIC ${core_sources})
add_library(ppl::ppl ALIAS ppl_core)
ppl_product(ppl_core)
set_target_properties(ppl_core PROPERTIES EXPORT_NAME ppl)
target_include_directories(ppl_core PUBLIC ${public_headers})
if(NOT PROJECT_IS_TOP_LEVEL)
  # The other project's warnings pass over our headers.
  set_target_properties(ppl_core PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
endif()
target_link_libraries(ppl_core PRIVATE hwy::hwy spdlog::spdlog Threads::Threads ${UTF8PROC_LIBRARY} ${CMAKE_DL_LIBS})

# Code that is mapped counts as resident, so a program leaves out what it never calls.
if(PROJECT_IS_TOP_LEVEL)
  target_link_options(ppl_core INTERFACE $<BUILD_INTERFACE:LINKER:--gc-sections>)
endif()

target_link_libraries(ppl_core PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
target_compile_definitions(ppl_core PRIVATE EIGEN_NO_DEBUG)

# Every GPU module starts with this text, four parts of which the CPU compiles as code.
set(prelude_parts gpu/codegen/platform.inl src/device/formulas.inl src/device/special.inl
                  src/graph/draws.inl src/graph/iterative.inl gpu/codegen/collective.inl
                  gpu/codegen/product.inl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude_parts})
foreach(part ${prelude_parts})
  file(READ ${part} text)
  string(APPEND prelude "${text}")
endforeach()
file(CONFIGURE OUTPUT generated/gpu/codegen/prelude_text.inl CONTENT "R\"prelude(@prelude@)prelude\"\n" @ONLY)
target_include_directories(ppl_core PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_subdirectory(src/cpu)

# A project that takes ours in builds only what it links.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT PPL_INSTALL)
  set(on_demand EXCLUDE_FROM_ALL)
endif()
foreach(room src/io src/commands src/cli src/capi)
  add_subdirectory(${room} ${on_demand})
endforeach()

if(PPL_INSTALL)
  include(cmake/install.cmake)
endif()

if(PPL_BUILD_TESTS)
  enable_testing()
  foreach(room tests examples bench)
    add_subdirectory(${room})
  endforeach()
endif()
