add_executable(example-executor "${PROJECT_SOURCE_DIR}/examples/library/main.cpp")
target_link_libraries(example-executor PRIVATE rota::executor)
