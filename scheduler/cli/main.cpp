#include "scheduler/cli/commands.hpp"

int main(int argc, char** argv) {
  rota::flags::Command program("rota", "Rota, a distributed job scheduler");
  rota::cli::add_host_commands(program);
  return rota::flags::run(program, argc, argv);
}
