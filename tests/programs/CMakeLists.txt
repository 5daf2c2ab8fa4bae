add_executable(example-executor "${PROJECT_SOURCE_DIR}/examples/library/main.cpp")
target_link_libraries(example-executor PRIVATE rota::executor)

add_executable(ledger-executor ledger_executor.cpp)
target_link_libraries(ledger-executor PRIVATE rota_executor)
