#include "scheduler/api/openapi.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "common/embedded.hpp"

namespace rota {
EmbeddedFiles openapi_files();
}

namespace rota::api {
namespace {

using Tree = nlohmann::ordered_json;

Tree tree_of(const YAML::Node& node) {
  Tree tree;
  if (node.IsMap()) {
    tree = Tree::object();
    for (const auto& member : node) tree[member.first.Scalar()] = tree_of(member.second);
  } else if (node.IsSequence()) {
    tree = Tree::array();
    for (const YAML::Node& item : node) tree.push_back(tree_of(item));
  } else if (node.IsScalar()) {
    // An unquoted scalar is a number or a boolean if JSON reads it as one.
    const bool typed = node.Tag() == "?" && Tree::accept(node.Scalar());
    tree = typed ? Tree::parse(node.Scalar()) : Tree(node.Scalar());
  }
  return tree;
}

template <class Visit>
void each_operation(Tree& document, Visit visit) {
  for (const auto& path : document["paths"].items()) {
    for (const auto& method : path.value().items()) {
      if (method.key() != "parameters") visit(path.key(), method.value());
    }
  }
}

void merge_fragment(Tree& document, Tree fragment) {
  if (fragment.contains("tags")) {
    const Tree tag = fragment["tags"].at(0);
    each_operation(fragment, [&](const std::string&, Tree& operation) {
      operation["tags"] = Tree::array({tag.at("name")});
      operation["responses"]["default"]["$ref"] = "#/components/responses/Problem";
    });
    document["tags"].push_back(tag);
    fragment.erase("tags");
  }
  document.update(fragment, true);
}

std::set<std::string> query_parameters(const Tree& document, const Tree& operation) {
  std::set<std::string> names;
  for (Tree parameter : operation.value("parameters", Tree::array())) {
    if (parameter.contains("$ref")) {
      parameter = document.at(Tree::json_pointer(parameter["$ref"].get<std::string>().substr(1)));
    }
    if (parameter["in"] == "query") names.insert(parameter["name"].get<std::string>());
  }
  return names;
}

void describe_access(Tree& document, const Endpoint& route) {
  std::string method(route.method);
  std::transform(method.begin(), method.end(), method.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  Tree& operation = document["paths"][std::string(route.path)][method];
  if (operation.is_null() ||
      query_parameters(document, operation) !=
          std::set<std::string>(route.parameters.begin(), route.parameters.end())) {
    throw std::logic_error(fmt::format("{} {} is not described, or with other query parameters",
                                       route.method, route.path));
  }
  const Access::Scope scope = route.access.scope;
  if (scope == Access::Scope::anyone || scope == Access::Scope::signed_in) {
    operation["x-role"] = scope == Access::Scope::anyone ? "anyone" : "signed_in";
  } else {
    operation["x-role"] = name_of(route.access.role);
    operation["x-scope"] = scope == Access::Scope::group ? "group" : "all";
  }
}

}  // namespace

std::string openapi_document(const Routes& routes) {
  Tree document = Tree::object();
  for (const EmbeddedFile& file : openapi_files()) {
    merge_fragment(document, tree_of(YAML::Load(std::string(file.content))));
  }
  for (const Endpoint& route : routes) describe_access(document, route);
  each_operation(document, [](const std::string& path, const Tree& operation) {
    if (!operation.contains("x-role"))
      throw std::logic_error(path + " is described but not served");
  });
  document["info"]["version"] = ROTA_VERSION;
  // Relative to the document itself, so that it holds behind a proxy.
  document["servers"][0]["url"] = ".";
  return document.dump();
}

}  // namespace rota::api
