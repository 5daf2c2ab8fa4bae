find_package(Catch2 REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# Tests compile much faster unoptimised. What they test keeps the build's own flags.
add_library(rota_test_support STATIC support/catch_main.cpp)
target_include_directories(rota_test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_options(rota_test_support PUBLIC -O0)
target_compile_definitions(rota_test_support PUBLIC ROTA_CATCH_MAJOR=${Catch2_VERSION_MAJOR}
                           ROTA_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(rota_test_support PUBLIC Catch2::Catch2 ${RAPIDCHECK_LIBRARY})

# Each folder under unit/ is one program, test_FOLDER, that tests the library rota_FOLDER.
file(GLOB areas CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/unit" unit/*)
foreach(area IN LISTS areas)
  file(GLOB sources CONFIGURE_DEPENDS "unit/${area}/*.cpp")
  add_executable(test_${area} ${sources})
  set_target_properties(test_${area} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(test_${area} PRIVATE rota_${area} rota_test_support)
  add_test(NAME ${area} COMMAND test_${area})
endforeach()
target_compile_definitions(test_store PRIVATE ROTA_STORE_INTERNALS)

foreach(folder IN ITEMS simulation fuzz bench programs)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
