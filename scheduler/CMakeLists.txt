rota_library(rota_core core rota_common PkgConfig::xxhash OpenSSL::Crypto ${CCTZ_LIBRARY})

rota_library(rota_store store rota_core SQLite::SQLite3 PostgreSQL::PostgreSQL)
target_compile_definitions(rota_store PRIVATE ROTA_STORE_INTERNALS)
rota_embed(rota_store migration_files "${PROJECT_SOURCE_DIR}/migrations")

rota_library(rota_runtime runtime rota_store)
rota_library(rota_alerts alerts rota_runtime CURL::libcurl)

rota_library(rota_api api rota_alerts rota_runtime nlohmann_json::nlohmann_json PkgConfig::ical
             PkgConfig::yaml)
rota_embed(rota_api openapi_files "${CMAKE_CURRENT_SOURCE_DIR}/api/openapi")
include("${PROJECT_SOURCE_DIR}/web/dashboard.cmake")

rota_library(rota_xxl_job xxl_job rota_api Boost::url PkgConfig::mariadb)
rota_library(rota_server server rota_xxl_job)
rota_library(rota_cli cli rota_server CLI11::CLI11)

add_executable(rota cli/main.cpp)
target_link_libraries(rota PRIVATE rota_cli)
