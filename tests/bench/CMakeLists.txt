# Built by `./dev bench`, with the product's own optimisation.
add_custom_target(bench DEPENDS rota rota-executor)

function(rota_bench_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(bench ${name})
endfunction()

rota_bench_program(counting_executor rota_executor)
rota_bench_program(fill_history rota_store)
rota_bench_program(xxl_job_executor rota_common)

add_library(slow_sync MODULE EXCLUDE_FROM_ALL slow_sync.cpp)
set_target_properties(slow_sync PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
add_dependencies(bench slow_sync)
