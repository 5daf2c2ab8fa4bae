rota_library(rota_common "${CMAKE_CURRENT_SOURCE_DIR}" fmt::fmt Threads::Threads)
target_link_libraries(rota_common PRIVATE
  Boost::url CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::yaml
  simdjson::simdjson spdlog::spdlog ${CCTZ_LIBRARY})

# The network code is compiled apart from the rest, so that two cores share the work.
file(GLOB network_sources "http/*.cpp")
file(GLOB plain_sources "*.cpp")
set_target_properties(rota_common PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${network_sources} PROPERTIES UNITY_GROUP network)
set_source_files_properties(${plain_sources} PROPERTIES UNITY_GROUP plain)
