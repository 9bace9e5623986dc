# One ctest entry for each file. The environment is made once, before any of them.
set(pytest ${PROJECT_SOURCE_DIR}/scripts/pytest)
add_test(NAME python/environment COMMAND ${pytest} --version)
set_tests_properties(python/environment PROPERTIES FIXTURES_SETUP python)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME python/${name} COMMAND ${pytest} ${file})
  set_tests_properties(python/${name} PROPERTIES FIXTURES_REQUIRED python
                       ENVIRONMENT "PPL_PROGRAM=$<TARGET_FILE:ppl_cli>;PPL_LIBRARY=$<TARGET_FILE:ppl_capi>")
endforeach()
