# The environment is made once, before any test.
add_test(NAME python/environment COMMAND ${PROJECT_SOURCE_DIR}/scripts/pytest --version)
set_tests_properties(python/environment PROPERTIES FIXTURES_SETUP python)

ppl_pytest_entries(python . 6)

add_test(NAME all/python COMMAND ${PROJECT_SOURCE_DIR}/scripts/pytest -m slow CONFIGURATIONS all)
set_tests_properties(all/python PROPERTIES FIXTURES_REQUIRED python ENVIRONMENT
                     "PPL_PROGRAM=$<TARGET_FILE:ppl_cli>;PPL_LIBRARY=$<TARGET_FILE:ppl_capi>")
