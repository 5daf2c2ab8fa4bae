cmake_minimum_required(VERSION 3.25)
project(example_executor LANGUAGES CXX)

find_package(rota REQUIRED)
add_executable(example-executor main.cpp)
target_link_libraries(example-executor PRIVATE rota::executor)
