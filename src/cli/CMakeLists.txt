find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

ppl_sources(cli_sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(ppl_cli ${cli_sources})
ppl_internal(ppl_cli)
set_target_properties(ppl_cli PROPERTIES OUTPUT_NAME ppl)
target_link_libraries(ppl_cli PRIVATE ppl_spec CLI11::CLI11 nlohmann_json::nlohmann_json)
