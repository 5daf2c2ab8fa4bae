rota_library(rota_executor "${CMAKE_CURRENT_SOURCE_DIR}" rota_common)
add_library(rota::executor ALIAS rota_executor)
set_target_properties(rota_executor PROPERTIES EXPORT_NAME executor)
target_include_directories(rota_executor PUBLIC
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(rota_executor PUBLIC cxx_std_20)
target_link_libraries(rota_executor PRIVATE CURL::libcurl)

add_executable(rota-executor main.cpp)
target_link_libraries(rota-executor PRIVATE rota_executor)
