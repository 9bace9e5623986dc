# Under scripts/sanitize these are fuzzers. In any build, a test runs each on the inputs in its
# folder: seeds, and what once failed.
string(COMPARE EQUAL "${PPL_SANITIZE}" address,undefined has_fuzzer)
foreach(library ppl_io ppl_spec)
  target_compile_options(${library} PRIVATE $<${has_fuzzer}:-fsanitize=fuzzer-no-link>)
endforeach()

foreach(parser model csv market)
  set(target ppl_fuzz_${parser})
  add_executable(${target} ${parser}.cpp $<$<NOT:${has_fuzzer}>:replay.cpp>)
  ppl_internal(${target})
  target_link_libraries(${target} PRIVATE ppl_spec)
  target_link_options(${target} PRIVATE $<${has_fuzzer}:-fsanitize=fuzzer>)
  file(GLOB inputs CONFIGURE_DEPENDS ${parser}/*)
  add_test(NAME fuzz/${parser} COMMAND ${target} ${inputs})
endforeach()
