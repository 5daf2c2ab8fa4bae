file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation ${sources})
set_target_properties(simulation PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(simulation PRIVATE $<$<CONFIG:Debug>:-O1>)
target_link_libraries(simulation PRIVATE rota_core)

add_test(NAME simulation_seeds COMMAND simulation seeds 300)
add_test(NAME simulation_boundaries COMMAND simulation boundaries 10)
add_test(NAME simulation_plants COMMAND simulation plants)
