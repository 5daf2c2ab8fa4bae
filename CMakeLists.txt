cmake_minimum_required(VERSION 3.25)
project(rota VERSION 0.2.0 LANGUAGES CXX)

option(ROTA_TESTS "Build the tests and benchmarks" OFF)
option(ROTA_WERROR "Treat warnings as errors" OFF)
set(ROTA_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1 -D_GLIBCXX_ASSERTIONS")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${ROTA_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC reports these inside std::string and std::optional, on correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  if(CMAKE_UNITY_BUILD)
    # This one is meant for headers, and a unity build makes every source look like one.
    add_compile_options(-Wno-subobject-linkage)
  endif()
endif()
add_link_options(LINKER:--as-needed)
if(ROTA_SANITIZE)
  add_compile_options(-fsanitize=${ROTA_SANITIZE} -fno-sanitize-recover=all
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${ROTA_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# rota_library(NAME FOLDER [LIBRARIES...]) makes the sources in a folder, and below it, a library.
function(rota_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.hpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_compile_definitions(${name} PRIVATE ROTA_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_subdirectory(common)
add_subdirectory(executor)
add_subdirectory(scheduler)
include(packaging/install.cmake)

if(ROTA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
